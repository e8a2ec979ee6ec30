"""Write several recordings as one file."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from uttprep.audio.gain import measure_gain
from uttprep.audio.reader import open_audio
from uttprep.audio.samples import Samples
from uttprep.audio.wav import MAX_DATA_BYTES
from uttprep.audio.writer import AudioWriter, SampleStream
from uttprep.trimming.rendering import render_audio
from uttprep.trimming.time_map import TimeMap


def concatenate_audio(paths: Sequence[str], directory: Path, stem: str) -> tuple[str, list[float]]:
    """Return a mono file at the highest sample rate of `paths`, and the seconds of each."""
    rate, durations = 0, []
    for path in paths:
        with open_audio(path) as audio:
            rate = max(rate, audio.rate)
            durations.append(audio.frames / audio.rate)

    def generate_blocks() -> Iterator[Samples]:
        for path in paths:
            with open_audio(path) as audio:
                whole = TimeMap("", audio.rate, audio.frames, 0, audio.frames, ((0, audio.frames),))
                view = audio.select_channel("mix")
                yield from render_audio(view, whole, rate, measure_gain(audio)).blocks

    codec = "wav" if (sum(durations) + 1) * rate * 2 < MAX_DATA_BYTES else "flac"
    stream = SampleStream(rate, 1, generate_blocks())
    return AudioWriter(directory, directory, codec, "").write(stem, stem, stream).entry, durations
