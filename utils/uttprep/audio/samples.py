"""The interface of an open recording, and its implementation for uncompressed samples."""

import os
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from uttprep.audio.byte_range import ByteRange, TruncatedAudioError
from uttprep.audio.channels import Channel
from uttprep.audio.mixing import CONTEXT_WINDOWS, WINDOW_SECONDS, mix_channels
from uttprep.errors import DataError, format_count

type Samples = NDArray[Any]
type SampleType = Literal["float32", "int16"]
BLOCK_SAMPLES = 1 << 20
_FILE_SHRANK = "the file shrank while it was being read"
# glibc unmaps freed arrays, and page-faults on the next, until a larger one has been freed.
np.empty(4 * BLOCK_SAMPLES, np.float32)


class Audio(ABC):
    """An open recording. Arrays are frames x channels, and may be read-only."""

    name = ""
    rate: int
    channels: int
    frames: int
    fits_int16: bool
    """Whether reading as int16 is lossless."""
    lossy = False
    """Whether the codec is perceptual, as MP3 is."""
    has_short_data = False
    """Whether the header declares slightly more samples than the file contains."""
    declares_length = True
    """If not, a truncated file may be a valid shorter one."""
    is_mix = False

    def read(self, start: int, stop: int, dtype: SampleType = "float32") -> Samples:
        """Frames `start` up to `stop`. Ranges may be requested in any order."""
        if not 0 <= start <= stop <= self.frames:
            raise IndexError(f"frames {start} to {stop} are not within {self.frames}")
        try:
            stored = self.read_stored(start, stop)
            if stored.dtype == np.float64:
                with np.errstate(all="ignore"):  # Overflow is rejected below.
                    stored = stored.astype(np.float32)
            if stored.dtype.kind == "f" and not np.isfinite(stored).all():
                raise DataError("some samples are NaN or infinite. Export the file again")
        except (DataError, OSError) as error:
            raise prefix_error(self.name, error) from None
        return to_int16(stored) if dtype == "int16" else to_float32(stored)

    def read_ranges(self, ranges: Sequence[tuple[int, int]]) -> Samples:
        """Concatenate ascending frame ranges that span a block at most; as int16 if lossless."""
        first = ranges[0][0]
        block = self.read(first, ranges[-1][1], "int16" if self.fits_int16 else "float32")
        if len(ranges) == 1:
            return block
        return np.concatenate([block[start - first : stop - first] for start, stop in ranges])

    def read_blocks(self, dtype: SampleType = "float32") -> Iterator[Samples]:
        """All frames, in blocks of `BLOCK_SAMPLES`."""
        step = BLOCK_SAMPLES // self.channels
        for start in range(0, self.frames, step):
            yield self.read(start, min(start + step, self.frames), dtype)

    @property
    def unselected(self) -> Audio:
        """The recording with all its channels."""
        return self

    def select_channel(self, channel: Channel | None) -> Audio:
        """A mono view of one channel, or of the mix. The first mono selection is final."""
        if channel is None or channel == "all" or self.unselected is not self:
            return self
        if channel == "mix":
            return self if self.channels == 1 else _MonoView(self, channel)
        if not 0 <= channel < self.channels:
            raise DataError(
                f"{self.name} has {format_count(self.channels, 'channel')}, so there is no "
                f"channel {channel}. In --channel and utt2channel, the first is 0"
            )
        return _MonoView(self, channel)

    def check_samples(self) -> None:
        """Raise DataError for what only decoding reveals: corrupt frames and NaN."""
        for _ in self.read_blocks():
            pass

    @abstractmethod
    def read_stored(self, start: int, stop: int) -> Samples:
        """The frames as int16, int32 or float, whichever is nearest to the stored format."""


class _MonoView(Audio):
    def __init__(self, parent: Audio, channel: int | Literal["mix"]) -> None:
        self._parent, self._channel = parent, channel
        self.name, self.rate, self.frames = parent.name, parent.rate, parent.frames
        self.channels, self.lossy, self.is_mix = 1, parent.lossy, channel == "mix"
        self.fits_int16 = parent.fits_int16 and not self.is_mix

    @property
    def unselected(self) -> Audio:
        return self._parent

    def read_stored(self, start: int, stop: int) -> Samples:
        if start == stop:
            return np.empty((0, 1), np.int16)
        # In blocks, so that memory does not grow with the number of unselected channels.
        step = max(1, BLOCK_SAMPLES // self._parent.channels)
        blocks = [self._read_block(i, min(i + step, stop)) for i in range(start, stop, step)]
        return (blocks[0] if len(blocks) == 1 else np.concatenate(blocks)).reshape(-1, 1)

    def _read_block(self, start: int, stop: int) -> Samples:
        if self._channel != "mix":
            return self._parent.read_stored(start, stop)[:, self._channel].copy()
        # Windows are shorter for a large microphone array, so that their context fits in memory.
        window = min(round(WINDOW_SECONDS * self.rate), BLOCK_SAMPLES // self._parent.channels)
        first = max(0, start // window - CONTEXT_WINDOWS) * window
        last = min(self.frames, ((stop - 1) // window + CONTEXT_WINDOWS) * window)
        mix = mix_channels(to_float32(self._parent.read_stored(first, last)), window)
        return mix[start - first : stop - first]


class PlainAudio(Audio):
    """Interleaved PCM or float samples that fill `data`."""

    def __init__(self, data: ByteRange, rate: int, channels: int, sample_type: str) -> None:
        self._data = data
        self._dtype = np.dtype(sample_type)
        self._frame_bytes = channels * self._dtype.itemsize
        self.rate, self.channels = rate, channels
        self.frames = data.size // self._frame_bytes
        self.fits_int16 = self._dtype.itemsize <= 2

    def check_samples(self) -> None:
        if self._dtype.kind == "f":
            super().check_samples()

    def read_ranges(self, ranges: Sequence[tuple[int, int]]) -> Samples:
        if self._dtype != np.int16:
            return super().read_ranges(ranges)
        # The stored bytes need no conversion, so each range is read directly into the result.
        samples = np.empty((sum([stop - start for start, stop in ranges]), self.channels), np.int16)
        buffer, (fd, offset, *_) = samples.data.cast("B"), self._data
        try:
            for start, stop in ranges:
                size = (stop - start) * self._frame_bytes
                if os.preadv(fd, [buffer[:size]], offset + start * self._frame_bytes) < size:
                    raise TruncatedAudioError(_FILE_SHRANK)
                buffer = buffer[size:]
        except (DataError, OSError) as error:
            raise prefix_error(self.name, error) from None
        return samples

    def read_stored(self, start: int, stop: int) -> Samples:
        size = (stop - start) * self._frame_bytes
        content = self._data.read(start * self._frame_bytes, size)
        if len(content) < size:
            raise TruncatedAudioError(_FILE_SHRANK)
        samples: Samples
        if self._dtype.itemsize == 1:
            samples = (np.frombuffer(content, np.uint8).astype(np.int16) - 128) << 8
        elif self._dtype.itemsize == 3:
            # Each sample is read with the preceding byte, which is then masked off.
            samples = np.ndarray(size // 3, "<i4", b"\0" + content, strides=(3,)) & -256
        else:
            samples = np.frombuffer(content, self._dtype)
        return samples.reshape(-1, self.channels)


def to_float32(samples: Samples) -> Samples:
    """Full scale becomes 1."""
    if samples.dtype.kind == "f":
        return samples.astype(np.float32, copy=False)
    scaled = samples.astype(np.float32)
    scaled *= 2.0 ** (1 - 8 * samples.dtype.itemsize)
    return scaled


def to_int16(samples: Samples) -> Samples:
    """Round to the nearest value, and saturate."""
    if samples.dtype == np.int16:
        return samples
    scaled = to_float32(samples).clip(-1, 32767 / 32768)
    scaled *= 32768
    rounded: Samples = np.rint(scaled, out=scaled).astype(np.int16)
    return rounded


def prefix_error(entry: str, error: DataError | OSError) -> DataError:
    cause = f"cannot be read: {error.strerror}" if isinstance(error, OSError) else error
    return DataError(f"{entry}: {cause}")
