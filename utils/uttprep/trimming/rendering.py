"""The kept ranges of a recording as one stream of blocks, in constant memory."""

from collections.abc import Iterable, Iterator

import numpy as np

from uttprep.audio.samples import BLOCK_SAMPLES, Audio, Samples, to_float32, to_int16
from uttprep.audio.writer import SampleStream
from uttprep.errors import DataError
from uttprep.trimming.clipping import ClippingMeter
from uttprep.trimming.time_map import FrameRange, TimeMap

_MAX_SILENT_ENERGY_RATIO = 1e-3  # -30 dB


def render_audio(
    audio: Audio, time_map: TimeMap, rate: int, gain: float, meter: ClippingMeter | None = None
) -> SampleStream:
    """Stream the ranges of `time_map` through `gain` and `meter`, and resample them to `rate`."""
    # A block must still be small after upsampling.
    step = max(1, BLOCK_SAMPLES // audio.unselected.channels * min(audio.rate, rate) // rate)

    def read_block(ranges: list[FrameRange]) -> Samples:
        block = _apply_gain(audio.read_ranges(ranges), gain)
        if meter and audio.is_mix:  # Mixing hides the plateaus of a clipped channel.
            meter.measure_block(_apply_gain(audio.unselected.read_ranges(ranges), gain))
        elif meter:
            meter.measure_block(block)
        return block

    blocks: Iterable[Samples] = map(read_block, _group_ranges(time_map, step))
    if rate != audio.rate:
        if time_map.kept_seconds * rate < 1:
            raise DataError(f"less than one sample would remain at {rate} Hz. Check its intervals")
        blocks = _resample_blocks(blocks, audio.rate, rate, audio.channels)
    return SampleStream(rate, audio.channels, map(to_int16, blocks))


def is_silent_channel(audio: Audio, time_map: TimeMap) -> bool:
    """Whether a selected channel is silent, compared with the loudest channel."""
    recording = audio.unselected
    if recording.channels == audio.channels or audio.is_mix:
        return False
    energy, channel_energies = np.zeros(1), np.zeros(recording.channels)
    for ranges in _group_ranges(time_map, BLOCK_SAMPLES // recording.channels):
        for totals, source in (energy, audio), (channel_energies, recording):
            block = to_float32(source.read_ranges(ranges))
            totals += [np.einsum("i,i", column, column) for column in block.T]
    return bool(energy[0] <= _MAX_SILENT_ENERGY_RATIO * channel_energies.max())


def _apply_gain(block: Samples, gain: float) -> Samples:
    """A click may be too large to amplify, so samples are limited to twice full scale first."""
    if gain == 1:
        return block
    limit = min(2 / gain, 1e38)
    scaled: Samples = block.clip(-limit, limit) * gain
    return scaled


def _group_ranges(time_map: TimeMap, max_span: int) -> Iterator[list[FrameRange]]:
    """The ranges in frames of the recording, split and grouped to span at most `max_span`."""
    group: list[FrameRange] = []
    for range_start, range_stop in time_map.ranges:
        for start in range(time_map.offset + range_start, time_map.offset + range_stop, max_span):
            stop = min(start + max_span, time_map.offset + range_stop)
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
