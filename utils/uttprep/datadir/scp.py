"""The value of a line in wav.scp, feats.scp or vad.scp: what Kaldi calls an rxfilename."""

import os
import re
from typing import NamedTuple

_ARK_POINTER = re.compile(r"(.+):([0-9]{1,18})(?:\[([0-9:, ]*)\])?")


class ScpEntry(NamedTuple):
    """Either `command` is set, or `path` is; an ark entry has an `offset` too."""

    path: str = ""
    command: str | None = None
    offset: int | None = None
    matrix_range: str | None = None
    """The rows and columns in `ARK:OFFSET[0:9,3:5]`, without the brackets."""


def parse_scp_entry(value: str) -> ScpEntry:
    """Parse `PATH`, `COMMAND |` or `ARK:OFFSET[RANGE]`. An existing file `a:1` is a `PATH`."""
    if value.endswith("|"):
        return ScpEntry(command=value[:-1])
    if ":" in value and (match := _ARK_POINTER.fullmatch(value)) and not os.path.exists(value):
        return ScpEntry(match[1], offset=int(match[2]), matrix_range=match[3])
    return ScpEntry(value)
