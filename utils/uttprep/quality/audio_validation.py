"""Check the audio of a data directory."""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from multiprocessing.pool import ThreadPool

from tqdm import tqdm

from uttprep.audio.samples import Audio
from uttprep.datadir.directory import DataDir
from uttprep.datadir.table import read_rows
from uttprep.datadir.validation.problems import ProblemReport
from uttprep.datadir.validation.rules import DURATION_TOLERANCE
from uttprep.datadir.values import parse_number, parse_segment
from uttprep.errors import DataError
from uttprep.stage.recordings import Recording, UtteranceSegment, process_segments

# The payload of a segment is its duration according to utt2dur.
type _Duration = float | None


def check_audio(data: DataDir, thread_count: int, problems: ProblemReport) -> None:
    durations = {}
    channels: Mapping[str, int] = {}
    for utt, value in _read_rows(data, "utt2dur"):
        with suppress(ValueError):
            durations[utt] = parse_number(value)
    try:
        channels = data.channels
    except DataError as error:
        if not problems:
            problems.add("utt2channel", "the channels cannot be read", str(error))
    entries = {key: entry for key, entry in _read_rows(data, "wav.scp") if entry}
    recordings = [Recording[_Duration](key, entry, []) for key, entry in entries.items()]
    segments = {recording.recording_id: recording.segments for recording in recordings}
    spans = _read_rows(data, "segments")
    for utt, value in spans if data.has_file("segments") else ((k, f"{k} 0 -1") for k in entries):
        with suppress(ValueError, KeyError):
            key, start, end = parse_segment(value)
            segments[key].append(
                UtteranceSegment(utt, start, end, channels.get(utt), durations.get(utt))
            )
    # Threads suffice, because pipes, decoders and disk reads release the GIL.
    with ThreadPool(thread_count) as pool:
        results = (pool.imap if thread_count > 1 else map)(_check_recording, recordings)
        for errors in tqdm(results, total=len(recordings), disable=None, leave=False, delay=0.5):
            for name, description, example in errors:
                problems.add(name, description, "", example)


def _read_rows(data: DataDir, name: str) -> Iterator[tuple[str, str]]:
    """The readable rows of a table, whose errors `Validator` reports."""
    with suppress(DataError):
        yield from read_rows(data.get_path(name))


def _check_recording(recording: Recording[_Duration]) -> list[tuple[str, str, str]]:
    """The file name, description and example of each problem."""
    problems = []

    def check_segment(
        audio: Audio, segment: UtteranceSegment[_Duration], first: int, stop: int
    ) -> None:
        duration = (stop - first) / audio.rate
        if not segment.utterance_id:
            audio.check_samples()
        elif segment.payload and abs(segment.payload - duration) > DURATION_TOLERANCE:
            example = f"{segment.utterance_id}: {segment.payload:g} s, not {duration:.3f} s"
            problems.append(("utt2dur", "a duration that differs from the audio", example))

    recording.segments.append(UtteranceSegment("", 0.0, -1.0, None, None))  # All of the recording.
    _, errors = process_segments(recording, check_segment)
    if error := errors.get(""):
        return [("wav.scp", "unreadable audio", f"{recording.recording_id}: {error}")]
    description = "a segment or channel outside its audio"
    return problems + [("segments", description, ": ".join(row)) for row in errors.items()]
