"""The options of filter_data_dir."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from uttprep.errors import UsageError, format_option_name


class FilterOptions(NamedTuple):
    min_duration: float | None = None
    max_duration: float | None = None
    min_speaking_rate: float | None = None
    max_speaking_rate: float | None = None
    drop_empty_text: bool = False
    drop_flags: Sequence[str] | None = None
    drop_list: Path | None = None

    def check_limits(self) -> None:
        for quantity in "duration", "speaking_rate":
            low, high = getattr(self, f"min_{quantity}"), getattr(self, f"max_{quantity}")
            if low is not None and high is not None and low > high:
                names = [format_option_name(f"{limit}_{quantity}") for limit in ("min", "max")]
                raise UsageError(f"{names[0]} {low:g} is more than {names[1]} {high:g}.")
