"""Recordings with their segments: the tasks of stages that read audio, and their iterator."""

from collections.abc import Callable, Collection, Iterator
from contextlib import suppress
from typing import TYPE_CHECKING, NamedTuple

from uttprep.audio.channels import Channel
from uttprep.datadir.directory import DataDir
from uttprep.datadir.table import stream_rows
from uttprep.datadir.utterance import measure_duration
from uttprep.errors import DataError
from uttprep.jobs.task import Task
from uttprep.stage.fingerprint import stat_entry
from uttprep.stage.output import StageOutput

if TYPE_CHECKING:
    from uttprep.audio.samples import Audio

# Estimates for load balancing, where no table has the duration.
_BYTES_PER_SECOND = 32_000
_DEFAULT_DURATION_SECONDS = 10.0
_UTTERANCE_OVERHEAD_SECONDS = 1.0


class UtteranceSegment[Payload](NamedTuple):
    utterance_id: str
    start: float
    end: float
    """-1 is the end of the recording."""
    channel: Channel | None
    """Its own channel, from utt2channel or `segments`, or else the value of --channel."""
    payload: Payload
    """Stage-specific data, such as speech intervals or a transcript."""


class Recording[Payload](NamedTuple):
    recording_id: str
    entry: str
    """The value in wav.scp."""
    segments: list[UtteranceSegment[Payload]]
    """In order of start time."""


type SegmentProcessor[Payload, Value] = Callable[
    [Audio, UtteranceSegment[Payload], int, int], Value
]


def process_segments[Payload, Value](
    recording: Recording[Payload], process: SegmentProcessor[Payload, Value]
) -> tuple[dict[str, Value], dict[str, str]]:
    """Open a recording once, and call `process(audio, segment, first_frame, stop_frame)` on each.

    `audio` has only the channel of the segment, if that has one.
    Returns the values and the messages of each DataError, both by utterance id.
    """
    from uttprep.audio.reader import get_frame_range, open_audio

    values, errors = {}, {}
    try:
        with open_audio(recording.entry) as audio:
            for segment in recording.segments:
                try:
                    frame_range = get_frame_range(audio, segment.start, segment.end)
                    view = audio.select_channel(segment.channel)
                    values[segment.utterance_id] = process(view, segment, *frame_range)
                except DataError as error:
                    errors[segment.utterance_id] = str(error)
    except DataError as error:
        return {}, {segment.utterance_id: str(error) for segment in recording.segments}
    return values, errors


def create_recording_tasks[Payload](
    source: DataDir,
    output: StageOutput,
    get_payload: Callable[[str], Payload],
    skip: Collection[str] = (),
) -> Iterator[Task[Recording[Payload]]]:
    """One task for each recording. Use `lambda _: None` for `get_payload` if there is none.

    `get_payload` receives utterance ids in sorted order. An utterance fails if it has no audio, or
    if `get_payload` raises DataError.
    """
    channels = source.channels

    def create_segment(key: str, start: float, end: float) -> Iterator[UtteranceSegment[Payload]]:
        try:
            if key not in skip:
                channel = channels.get(key, output.channel)
                yield UtteranceSegment(key, start, end, channel, get_payload(key))
        except DataError as error:
            output.fail_utterance(key, str(error))

    grouped: dict[str, list[UtteranceSegment[Payload]]] = {}
    if has_segments := source.has_file("segments"):
        _fail_missing_utterances(source, output, "segments")
        for key, (recording_id, start, end) in source.segments.items():
            grouped.setdefault(recording_id, []).extend(create_segment(key, start, end))
    else:
        _fail_missing_utterances(source, output, "wav.scp")
    duration_table = "reco2dur" if has_segments else "utt2dur"
    get_duration = create_sorted_lookup(source, duration_table)
    for recording_id, entry in stream_rows(source.get_path("wav.scp")):
        if has_segments:
            segments = sorted(grouped.pop(recording_id, ()), key=lambda segment: segment.start)
        else:
            segments = list(create_segment(recording_id, 0.0, -1.0))
        if segments:
            stamp = stat_entry(entry)
            duration = _estimate_duration(get_duration(recording_id), entry, stamp)
            weight = sum(
                _UTTERANCE_OVERHEAD_SECONDS + (end - start if end > 0 else duration)
                for _, start, end, _, _ in segments
            )
            yield Task(Recording(recording_id, entry, segments), weight, stamp)
    for recording_id, segments in grouped.items():
        for segment in segments:
            cause = f"recording {recording_id} is not in {source.path / 'wav.scp'}"
            output.fail_utterance(segment.utterance_id, cause)


def measure_durations(source: DataDir, output: StageOutput) -> dict[str, float]:
    """Exact seconds by utterance id. An utterance whose audio cannot be opened fails instead."""
    durations = {}
    for key in source.segments:
        try:
            durations[key] = measure_duration(source, key)
        except DataError as error:
            output.fail_utterance(key, str(error))
    return durations


def create_sorted_lookup(source: DataDir, name: str) -> Callable[[str], str | None]:
    """Look up ascending keys in a table in constant memory. A missing key or table gives None."""
    iterator = iter(stream_rows(source.get_path(name)) if source.has_file(name) else ())
    row: tuple[str, str] | None = ("", "")

    def get_value(key: str) -> str | None:
        nonlocal row
        while row and row[0] < key:
            row = next(iterator, None)
        return row[1] if row and row[0] == key else None

    return get_value


def _fail_missing_utterances(source: DataDir, output: StageOutput, name: str) -> None:
    if (utterance_table := source.utterance_table) != name:
        get_value = create_sorted_lookup(source, name)
        for key, _ in stream_rows(source.get_path(utterance_table)):
            if get_value(key) is None:
                cause = f"it is in {utterance_table} but not in {source.path / name}"
                output.fail_utterance(key, cause)


def _estimate_duration(duration: str | None, entry: str, stamp: str) -> float:
    """The approximate duration of a recording, without opening it."""
    if duration:
        with suppress(ValueError):
            return float(duration)
    if not stamp or entry.rpartition(":")[2].isdigit():
        return _DEFAULT_DURATION_SECONDS
    return max(int(part.partition(":")[0]) for part in stamp.split()) / _BYTES_PER_SECOND
