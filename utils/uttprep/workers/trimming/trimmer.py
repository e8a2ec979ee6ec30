"""Trim one recording: from the intervals of its utterances to their audio and table rows."""

import math
import os
from collections import defaultdict
from collections.abc import Iterable, Iterator

from uttprep.audio.fingerprint import compute_fingerprint
from uttprep.audio.samples import Audio
from uttprep.audio.writer import MAX_QUEUED_SAMPLES, AudioWriter, SampleStream
from uttprep.datadir.schema import FINGERPRINTS_FILENAME
from uttprep.jobs.task import Job, Result
from uttprep.stage.recordings import Recording, UtteranceSegment, process_segments
from uttprep.trimming.intervals import convert_intervals
from uttprep.trimming.options import GAIN_ROWS, TrimRequest, TrimSettings
from uttprep.trimming.rendering import (
    ClippingMeter,
    has_abrupt_end,
    is_silent_channel,
    measure_gain,
    render_audio,
)
from uttprep.trimming.time_map import FrameRange, TimeMap
from uttprep.vad.kaldi import get_frame_sizes

type _Segment = UtteranceSegment[TrimRequest]


class Trimmer:
    def __init__(self, job: Job[TrimSettings]) -> None:
        self._settings = settings = job.settings
        self._writer = None
        if settings.mode != "segments":
            directories = job.staging_directory, job.destination
            self._writer = AudioWriter(*directories, settings.audio_format, job.name)

    def trim_recordings(self, recordings: Iterable[Recording[TrimRequest]]) -> Iterator[Result]:
        """The files of the results are complete once the iterator is exhausted."""
        yield from map(self._trim_recording, recordings)
        if self._writer:
            self._writer.write_queued_files()

    def _trim_recording(self, recording: Recording[TrimRequest]) -> Result:
        self._recording_id = recording.recording_id
        self._rows: defaultdict[str, dict[str, str]] = defaultdict(dict)
        self._files: dict[str, None] = {}
        self._gain: float | None = None
        self._converted_frames = 0
        durations, errors = process_segments(recording, self._trim_utterance)
        if durations and not self._writer:
            directory = "" if recording.entry.endswith("|") else os.getcwd()
            self._rows["wav.scp"][self._recording_id] = os.path.join(directory, recording.entry)
        if durations and self._gain and self._gain != 1:
            self._rows[GAIN_ROWS][self._recording_id] = f"{20 * math.log10(self._gain):+.1f}"
        return Result(dict(self._rows), errors, list(self._files), sum(durations.values()))

    def _trim_utterance(self, audio: Audio, segment: _Segment, offset: int, stop: int) -> float:
        """Add the utterance's rows, and return its untrimmed duration."""
        settings, key, length = self._settings, segment.utterance_id, stop - offset
        if self._writer and segment.channel is None:
            audio = audio.select_channel("mix")
        ranges = _find_speech_ranges(segment, audio.rate, offset, stop)
        has_speech = bool(ranges) or segment.payload.intervals is None
        ranges = ranges or [(0, length)]
        if settings.mode != "all":
            ranges = [(ranges[0][0], ranges[-1][1])]
        source = self._recording_id, audio.rate, audio.frames
        time_map = TimeMap(*source, offset, length, tuple(ranges))
        ranges = [(offset + first, offset + last) for first, last in ranges]
        fingerprint = segment.payload.fingerprint
        if not fingerprint and settings.computes_fingerprints:
            fingerprint = compute_fingerprint(audio, offset, stop)
        has_speech = has_speech and not is_silent_channel(audio, ranges)
        if self._gain is None:
            self._gain = measure_gain(audio) if self._writer else 1.0

        meter, rate = ClippingMeter(audio.lossy), settings.fs or audio.rate
        if settings.writes_segments:
            for _ in render_audio(audio, ranges, audio.rate, self._gain, meter).blocks:
                pass
            frames = self._write_segment(audio, segment, *ranges[0], rate)
        else:
            stream = render_audio(audio, ranges, rate, self._gain, meter)
            is_short = length * audio.channels * rate < MAX_QUEUED_SAMPLES * audio.rate
            frames = self._write_audio(key, segment.payload.stem or key, stream, is_short)
        rows = self._rows
        rows["time_map"][key] = str(time_map)
        if fingerprint:
            rows[FINGERPRINTS_FILENAME][key] = fingerprint
        rows["utt2num_samples"][key] = str(frames)
        rows["utt2dur"][key] = format_frame_time(frames, rate)
        may_be_truncated = ranges[-1][1] == audio.frames and not audio.unselected.declares_length
        flags = {
            "abrupt_end": may_be_truncated and has_speech and has_abrupt_end(audio, offset),
            "clipping": meter.is_clipped,
            "multichannel": audio.channels > 1,
            "no_speech": not has_speech,
            "short_data": audio.unselected.has_short_data and stop == audio.frames,
        }
        if names := [name for name, is_set in flags.items() if is_set]:
            rows["flags.audio"][key] = " ".join(names)
        return length / audio.rate

    def _write_audio(self, key: str, stem: str, stream: SampleStream, is_short: bool) -> int:
        assert self._writer
        if is_short and self._settings.audio_format == "wav":
            entry, relative_path, frames = self._writer.queue_wav(stem, stream)
        else:
            entry, relative_path, frames = self._writer.write(key, stem, stream)
        self._rows["wav.scp"][key], self._files[relative_path] = entry, None
        return frames

    def _write_segment(
        self, audio: Audio, segment: _Segment, first: int, stop: int, rate: int
    ) -> int:
        """Add a row of `segments` for the source frames `first` to `stop`; return its length."""
        name, channel_field = self._recording_id, ""
        if self._writer:
            if not self._converted_frames:
                stream = render_audio(audio, [(0, audio.frames)], rate, self._gain or 1)
                stem = segment.payload.stem or name
                self._converted_frames = self._write_audio(name, stem, stream, is_short=False)
            first, stop = (round(frame * rate / audio.rate) for frame in (first, stop))
            stop = min(max(stop, first + 1), self._converted_frames)
        elif isinstance(segment.channel, int):
            channel_field = f" {segment.channel}"  # Kaldi reads this, and not utt2channel.
        times = f"{format_frame_time(first, rate)} {format_frame_time(stop, rate)}"
        self._rows["segments"][segment.utterance_id] = f"{name} {times}{channel_field}"
        return stop - first


def _find_speech_ranges(segment: _Segment, rate: int, offset: int, stop: int) -> list[FrameRange]:
    intervals, in_kaldi_frames, *_ = segment.payload
    if intervals and in_kaldi_frames:
        scale = 100 * get_frame_sizes(rate)[1] / rate
        intervals = [(start * scale, end * scale) for start, end in intervals]
    overshoot = max(0, segment.end - stop / rate)
    return convert_intervals(intervals or (), rate, stop - offset, overshoot)


def format_frame_time(frame: int, rate: int) -> str:
    """Seconds that convert back to `frame`, whether by rounding (Kaldi) or truncation (kaldiio)."""
    seconds = round(frame / rate, 7)
    if int(seconds * rate) < frame:
        seconds += 1e-7
    return f"{seconds:.7f}".rstrip("0").rstrip(".")
