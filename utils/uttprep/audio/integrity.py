"""Truncation checks on the files that a wav.scp command reads, without decoding them."""

import os
from contextlib import ExitStack, suppress
from functools import lru_cache
from typing import NamedTuple

from uttprep.audio import wav
from uttprep.audio.byte_range import ByteRange, IncompleteAudioError
from uttprep.audio.containers import check_container_size, requires_ffmpeg, strip_id3_tags
from uttprep.errors import DataError


class InputStatus(NamedTuple):
    is_streamed: bool = False
    has_short_data: bool = False


def check_input_file(path: str) -> InputStatus:
    """Raise DataError if a decoder would read only part of `path`. Other faults are left to it."""
    if not os.path.isfile(path):
        return InputStatus()
    status = os.stat(path)
    return _check_file_version(path, status.st_size, (status.st_ino, status.st_mtime_ns))


@lru_cache(maxsize=256)  # Thousands of commands may each extract a segment of one long file.
def _check_file_version(path: str, size: int, _version: tuple[int, int]) -> InputStatus:
    with ExitStack() as stack, suppress(OSError):
        data = ByteRange(stack.enter_context(open(path, "rb", buffering=0)).fileno(), 0, size)
        data = strip_id3_tags(data)
        head = data.read(0, 1024)
        try:
            if wav.is_wav(head):
                layout = wav.read_layout(data)
                return InputStatus(layout.is_streamed, layout.has_short_data)
            if requires_ffmpeg(head):
                check_container_size(data)
            elif b"shorten" not in head:
                from uttprep.audio.sndfile import open_with_sndfile

                return InputStatus(has_short_data=open_with_sndfile(data, stack).has_short_data)
        except IncompleteAudioError as error:
            raise DataError(f"its input {path}: {error}") from None
        except DataError:
            pass
    return InputStatus()
