"""The encoded bytes of one audio file, which may be part of a larger file."""

import os
import tempfile
from collections.abc import Buffer, Iterable
from contextlib import ExitStack
from typing import NamedTuple, Self

from uttprep.errors import DataError

COPY_BUFFER_BYTES = 1 << 20
# Some recorders declare a little more data than they write.
MAX_SHORTFALL_SECONDS = 0.1
FFMPEG_PIPE_REMEDY = "Use a pipe in wav.scp: ffmpeg -v error -i FILE -f wav - |"


class IncompleteAudioError(DataError):
    """A decoder that does not check would silently return only part of the audio."""


class TruncatedAudioError(IncompleteAudioError):
    def __init__(self, detail: str) -> None:
        super().__init__(f"the audio is truncated: {detail}. Copy or download it again")


class ConcatenatedAudioError(IncompleteAudioError):
    def __init__(self) -> None:
        super().__init__(
            "the file contains several streams, of which decoders read only one. "
            "If files were joined with cat, join them with sox or ffmpeg instead"
        )


class ByteRange(NamedTuple):
    """`size` bytes of an open file, from `offset`."""

    fd: int
    offset: int
    size: int
    in_ark: bool = False
    is_streamed: bool = False
    """Whether the length in its WAV header is, or may derive from, a placeholder."""
    has_short_data: bool = False
    """Whether it, or the file that it was converted from, has a tolerated shortfall."""

    def read(self, start: int, count: int) -> bytes:
        count = min(count, self.size - start)
        return os.pread(self.fd, count, self.offset + start) if count > 0 else b""

    def skip_bytes(self, count: int) -> Self:
        return self._replace(offset=self.offset + count, size=self.size - count)

    def find(self, marker: bytes, start: int) -> int:
        """The index of the first `marker` at or after `start`, or -1."""
        for position in range(start, self.size, COPY_BUFFER_BYTES):
            if (index := self.read(position, COPY_BUFFER_BYTES + len(marker)).find(marker)) >= 0:
                return position + index
        return -1

    def extract_file(self, stack: ExitStack) -> ByteRange:
        """The same bytes as a whole file. Decoders' I/O callbacks would swallow SIGINT."""
        if not self.offset and self.size == os.fstat(self.fd).st_size:
            return self
        starts = range(0, self.size, COPY_BUFFER_BYTES)
        return write_temporary_file((self.read(each, COPY_BUFFER_BYTES) for each in starts), stack)


def write_temporary_file(buffers: Iterable[Buffer], stack: ExitStack) -> ByteRange:
    file = stack.enter_context(tempfile.TemporaryFile())  # noqa: SIM115
    file.writelines(buffers)
    file.flush()
    return ByteRange(file.fileno(), 0, file.tell())
