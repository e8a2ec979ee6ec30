"""The durations that tables give."""

import math
import operator
from contextlib import suppress

# In order of precedence: utt2dur is derived, and may be stale.
DURATION_TABLES = ("segments", "utt2dur")


def parse_durations(name: str, block: bytes) -> list[float]:
    """One for each line: NaN if it is blank or an open segment, and infinity if it is invalid."""
    fields, line_count = block.split(), block.count(b"\n")
    with suppress(ValueError):  # A fast path for valid lines of the usual field count.
        if (
            name != "segments"
            and len(fields) == 2 * line_count
            and math.isfinite(sum(durations := list(map(float, fields[1::2]))))
        ):
            return durations
        if name == "segments" and len(fields) == 4 * line_count:
            ends, starts = map(float, fields[3::4]), map(float, fields[2::4])
            if min(durations := list(map(operator.sub, ends, starts))) > 0:
                return durations
    return [_parse_duration(name, line.split()) for line in block.splitlines()]


def _parse_duration(name: str, fields: list[bytes]) -> float:
    try:
        if not fields or (name == "segments" and float(fields[3]) == -1):
            return math.nan
        if name == "segments":
            return float(fields[3]) - float(fields[2])
        return math.inf if math.isnan(seconds := float(b" ".join(fields[1:]))) else seconds
    except ValueError, IndexError:
        return math.inf
