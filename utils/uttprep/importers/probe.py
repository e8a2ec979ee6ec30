"""Read the length and layout of audio files, where a corpus cannot be interpreted without them."""

from typing import NamedTuple

from uttprep.errors import DataError


class AudioInfo(NamedTuple):
    frames: int
    rate: int
    channels: int

    @property
    def seconds(self) -> float:
        return self.frames / self.rate


def read_audio_info(path: str) -> AudioInfo:
    """`path` is never interpreted as a command or an ark entry."""
    from uttprep.audio.reader import open_audio

    if is_plain_path(path):
        with open_audio(path) as audio:
            return AudioInfo(audio.frames, audio.rate, audio.channels)
    with open(path, "rb") as file:
        return read_audio_info(f"/dev/fd/{file.fileno()}")


def try_read_audio_info(path: str) -> AudioInfo | None:
    """None for unreadable audio, which the stages that decode it report."""
    try:
        return read_audio_info(path)
    except DataError, OSError:
        return None


def is_plain_path(path: str) -> bool:
    """False if a reader of wav.scp would see a pipe, an offset, a range or another path."""
    has_offset = ":" in path and path.rpartition(":")[2].isdecimal()
    return path.isprintable() and "|" not in path and path[-1] not in "] " and not has_offset
