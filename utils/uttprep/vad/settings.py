"""The detector's options and their defaults."""

import math
from pathlib import Path
from typing import NamedTuple

from uttprep.errors import UsageError

METHODS = ("silero", "energy")


class DetectorSettings(NamedTuple):
    """Times are in seconds."""

    method: str = "silero"
    model: Path | None = None
    threshold: float = 0.4
    energy_threshold: float = 5.0
    max_extension: float = 2.0
    min_speech: float = 0.06
    min_silence: float = 0.6
    pad_start: float = 0.15
    pad_end: float = 0.15

    def validate(self) -> None:
        if self.method not in METHODS:
            raise UsageError(f"method must be {' or '.join(METHODS)}, not {self.method!r}")
        if not 0 < self.threshold < 1:
            raise UsageError(f"threshold must be between 0 and 1, not {self.threshold}")
        for name in self._fields[3:]:
            if not 0 <= getattr(self, name) < math.inf:
                raise UsageError(f"{name} must be 0 or more, not {getattr(self, name)}")


DEFAULTS = DetectorSettings()
