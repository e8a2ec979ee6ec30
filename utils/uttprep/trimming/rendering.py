"""The kept ranges of a recording as a stream of 16-bit blocks, and measures of their level."""

import math
from collections.abc import Iterable, Iterator
from contextlib import suppress

import numpy as np

from uttprep.audio.samples import BLOCK_SAMPLES, Audio, Samples, to_float32, to_int16
from uttprep.audio.writer import SampleStream
from uttprep.errors import DataError
from uttprep.trimming.time_map import FrameRange

_MAX_SILENT_ENERGY_RATIO = 1e-3  # -30 dB
_END_SECONDS, _END_CONTEXT_SECONDS = 0.05, 5
_MIN_ABRUPT_POWER_RATIO = 0.1  # Most cuts at a random time exceed it, and few complete utterances.
# A plateau is three consecutive samples at the peak, or two at full scale.
_FULL_SCALE_LEVEL = 32767 / 32768
_MIN_PLATEAU_COUNT = 3
_MIN_PLATEAU_RATIO = 0.0002
# Below this level, quantization causes plateaus.
_MIN_PLATEAU_LEVEL = 0.1

# At or below this level, 16 bits keep at most 8 bits of the signal.
_MIN_LEVEL = 2.0**-8
# Above this level, float samples are on another scale, and do not merely overshoot.
_MAX_LEVEL = 2.0
_TARGET_LEVEL = 0.25
# 16-bit values in 32-bit or 24-bit PCM, and float samples on the scale of int16.
_EXACT_GAINS = (2.0**8, 2.0**16, 2.0**-15)
# The level is a peak that several windows reach, so that a click does not determine it.
_WINDOW_SAMPLES = 512
_MAX_CLICK_WINDOWS = 8


class ClippingMeter:
    """Counts plateaus at the maximum and the minimum, which need not be full scale."""

    def __init__(self, lossy: bool = False) -> None:
        self._lossy = lossy
        self._frame_count = self._plateau_count = 0
        self._exceeds_full_scale = False

    @property
    def is_clipped(self) -> bool:
        threshold = max(_MIN_PLATEAU_COUNT, _MIN_PLATEAU_RATIO * self._frame_count)
        return self._exceeds_full_scale or self._plateau_count >= threshold

    def measure_block(self, block: Samples) -> None:
        """Measure int16 or float frames."""
        self._frame_count += len(block)
        full_scale = 1 if block.dtype.kind == "f" else 32768
        samples = block.ravel()
        for find_peak in np.ndarray.argmax, np.ndarray.argmin:
            index = find_peak(samples)
            peak, rest = samples.item(index), samples[index + 1 :]
            level = abs(peak) / full_scale
            if level > 1 and self._lossy:
                # A codec turns plateaus into ripple, and makes isolated peaks overshoot.
                self._plateau_count += int(np.count_nonzero(samples * np.sign(peak) > 1))
            elif level > 1:
                self._exceeds_full_scale = True
            # Most audio reaches its peak only once, which is far cheaper to test.
            elif level >= _MIN_PLATEAU_LEVEL and len(rest) and rest.item(find_peak(rest)) == peak:
                at_peak = block == peak
                plateaus = at_peak[:-1] & at_peak[1:]
                if level < _FULL_SCALE_LEVEL:
                    plateaus = plateaus[:-1] & plateaus[1:]
                self._plateau_count += int(np.count_nonzero(plateaus))


def render_audio(
    audio: Audio,
    ranges: list[FrameRange],
    rate: int,
    gain: float,
    meter: ClippingMeter | None = None,
) -> SampleStream:
    """Stream ascending `ranges` through `gain` and `meter` in constant memory, at `rate`."""
    # A block must still be small after upsampling.
    step = max(1, BLOCK_SAMPLES // audio.unselected.channels * min(audio.rate, rate) // rate)

    def read_block(group: list[FrameRange]) -> Samples:
        block = _apply_gain(audio.read_ranges(group), gain)
        if meter and audio.is_mix:  # Mixing hides the plateaus of a clipped channel.
            meter.measure_block(_apply_gain(audio.unselected.read_ranges(group), gain))
        elif meter:
            meter.measure_block(block)
        return block

    blocks: Iterable[Samples] = map(read_block, _group_ranges(ranges, step))
    if rate != audio.rate:
        if sum(stop - start for start, stop in ranges) * rate < audio.rate:
            raise DataError(f"less than one sample would remain at {rate} Hz. Check its intervals")
        blocks = _resample_blocks(blocks, audio.rate, rate, audio.channels)
    return SampleStream(rate, audio.channels, map(to_int16, blocks))


def measure_gain(audio: Audio) -> float:
    """A power of two for the whole recording: 1 unless 16 bits would be silent or saturated."""
    audio = audio.unselected
    if audio.fits_int16 or audio.lossy:
        return 1.0
    click_count = min(_MAX_CLICK_WINDOWS, audio.frames * audio.channels // _WINDOW_SAMPLES // 8)
    largest, is_integer = np.zeros(click_count + 1, np.float32), False
    with suppress(DataError):  # Bad samples fail only the utterances that contain them.
        is_integer = audio.read_stored(0, 1).dtype.kind == "i"
        for block in audio.read_blocks():
            starts = np.arange(0, block.size, _WINDOW_SAMPLES)
            peaks = np.maximum.reduceat(np.abs(block.ravel()), starts)
            largest = np.sort(np.concatenate([largest, peaks]))[-len(largest) :]
            if is_integer and largest[0] > _MIN_LEVEL:
                break
    level, peak = float(largest[0]), float(largest[-1])
    if not level or _MIN_LEVEL < level <= _MAX_LEVEL:
        return 1.0
    for gain in _EXACT_GAINS:
        if (is_integer or gain < 1) and level * gain > _MIN_LEVEL and peak * gain <= 1:
            return gain
    return 2.0 ** min(120, math.floor(math.log2(_TARGET_LEVEL / level)))


def is_silent_channel(audio: Audio, ranges: list[FrameRange]) -> bool:
    """Whether a selected channel is silent, compared with the loudest channel."""
    recording = audio.unselected
    if recording.channels == audio.channels or audio.is_mix:
        return False
    energy, channel_energies = np.zeros(1), np.zeros(recording.channels)
    for group in _group_ranges(ranges, BLOCK_SAMPLES // recording.channels):
        for totals, source in (energy, audio), (channel_energies, recording):
            block = to_float32(source.read_ranges(group))
            totals += [np.einsum("i,i", column, column) for column in block.T]
    return bool(energy[0] <= _MAX_SILENT_ENERGY_RATIO * channel_energies.max())


def has_abrupt_end(audio: Audio, start: int) -> bool:
    """Whether the recording ends nearly as loud as it is after frame `start`, as within a word."""
    length = min(_END_CONTEXT_SECONDS * audio.rate, BLOCK_SAMPLES // audio.channels)
    context = audio.read(max(start, audio.frames - length), audio.frames).astype(float)
    end = context[-round(_END_SECONDS * audio.rate) :]
    return bool(end.var() > _MIN_ABRUPT_POWER_RATIO * context.var())


def _apply_gain(block: Samples, gain: float) -> Samples:
    """A click may be too large to amplify, so samples are limited to twice full scale first."""
    if gain == 1:
        return block
    limit = min(2 / gain, 1e38)
    scaled: Samples = block.clip(-limit, limit) * gain
    return scaled


def _group_ranges(ranges: list[FrameRange], max_span: int) -> Iterator[list[FrameRange]]:
    """Split and group `ranges`, so that each group spans at most `max_span`."""
    group: list[FrameRange] = []
    for range_start, range_stop in ranges:
        for start in range(range_start, range_stop, max_span):
            stop = min(start + max_span, range_stop)
            if group and stop - group[0][0] > max_span:
                yield group
                group = []
            group.append((start, stop))
    yield group


def _resample_blocks(
    blocks: Iterable[Samples], input_rate: int, output_rate: int, channels: int
) -> Iterator[Samples]:
    import soxr

    # In float, because soxr dithers int16 with a seed from the clock.
    stream = soxr.ResampleStream(input_rate, output_rate, channels, "float32")
    for block in blocks:
        yield stream.resample_chunk(to_float32(block))
    yield stream.resample_chunk(np.empty((0, channels), np.float32), last=True)
