"""The job of compute_vad: recordings in, rows of vad.scp out."""

from collections.abc import Callable, Iterable, Iterator
from itertools import starmap
from typing import NamedTuple

import msgspec
import numpy as np

from uttprep.audio.fingerprint import compute_fingerprint
from uttprep.audio.samples import Audio
from uttprep.datadir.schema import FINGERPRINTS_FILENAME
from uttprep.jobs.task import Result
from uttprep.stage.recordings import Recording, UtteranceSegment, process_segments
from uttprep.vad.detect import detect_by_energy, find_intervals
from uttprep.vad.inference import BatchScorer, SpeechScores, concatenate_scores, split_into_blocks
from uttprep.vad.scp import Interval, format_intervals
from uttprep.vad.settings import DetectorSettings
from uttprep.vad.silero import SileroNetwork
from uttprep.workers.detection import PARTS_TABLE, DetectionRequest

type _Values = dict[str, str]
"""The values of one utterance, by table name."""
type _Submission = tuple[float, Callable[[], _Values]]
"""The seconds of audio, and a function that waits for the network."""
type _Part = tuple[_Utterance, bytes, bytes, bool]
"""The `SpeechScores` of one part of a long utterance, as a job stores them."""

# Results wait for about one batch of the network.
_QUEUE_SECONDS = 360
_MAX_QUEUE_LENGTH = 1000


class _Utterance(NamedTuple):
    keep_events: bool
    rate: int
    sample_count: int
    max_end: float
    fingerprint: str
    """Only the first part has one."""


def detect_in_recordings(
    recordings: Iterable[Recording[DetectionRequest]],
    settings: DetectorSettings,
    graph: bytes | None,
) -> Iterator[Result]:
    """Yield one result per recording. `graph` is None for the energy method."""
    scorer = BatchScorer(SileroNetwork(graph)) if graph else None

    def submit_segment(
        audio: Audio, segment: UtteranceSegment[DetectionRequest], start: int, stop: int
    ) -> _Submission:
        request, rate, length = segment.payload, audio.rate, stop - start
        # ESPnet truncates the times of a segment, so it may read one sample less, and it crashes
        # on an END past its last sample. trim_silence treats an END this close to the end as that.
        espnet_stop = stop if segment.end == -1 else min(int(segment.end * rate), stop)
        max_end = min(length, espnet_stop - int(segment.start * rate)) * 10_000 // rate / 10_000
        fingerprint = "" if request.part_index else compute_fingerprint(audio, start, stop)
        utterance = _Utterance(request.keep_events, rate, length, max_end, fingerprint)
        seconds = length / rate / request.part_count
        if not scorer:
            values = _format_values(utterance, detect_by_energy(audio, start, stop, settings))
            return seconds, lambda: values
        blocks = request.select_part(split_into_blocks(audio, start, stop))
        pending = scorer.submit_audio(audio, blocks, start)
        if request.part_count > 1:
            return seconds, lambda: _encode_part(utterance, scorer.collect_scores(pending))
        return seconds, lambda: _format_scores(utterance, scorer.collect_scores(pending), settings)

    queue, queued_seconds = [], 0.0
    for recording in recordings:
        submissions, errors = process_segments(recording, submit_segment)
        queue.append((submissions, errors))
        queued_seconds += sum(seconds for seconds, _ in submissions.values())
        if queued_seconds >= _QUEUE_SECONDS or len(queue) >= _MAX_QUEUE_LENGTH:
            yield from starmap(_collect_result, queue)
            queue, queued_seconds = [], 0.0
    yield from starmap(_collect_result, queue)


def merge_parts(key: str, encoded_parts: Iterable[str], settings: DetectorSettings) -> Result:
    """Return the rows of one long utterance, given the stored scores of its parts in order."""
    parts = [msgspec.json.decode(encoded, type=_Part) for encoded in encoded_parts]
    scores = [
        SpeechScores(np.frombuffer(probabilities, "<f4"), np.frombuffer(levels, "<f4"), stationary)
        for _, probabilities, levels, stationary in parts
    ]
    values = _format_scores(parts[0][0], concatenate_scores(scores), settings)
    return Result({name: {key: value} for name, value in values.items()})


def _collect_result(submissions: dict[str, _Submission], errors: dict[str, str]) -> Result:
    rows: dict[str, dict[str, str]] = {}
    for key, (_, collect_values) in submissions.items():
        for name, value in collect_values().items():
            rows.setdefault(name, {})[key] = value
    return Result(rows, errors, (), sum(seconds for seconds, _ in submissions.values()))


def _encode_part(utterance: _Utterance, scores: SpeechScores) -> _Values:
    probabilities, levels = (values.astype("<f4").tobytes() for values in scores[:2])
    part: _Part = utterance, probabilities, levels, scores.is_stationary
    return {PARTS_TABLE: msgspec.json.encode(part).decode()}


def _format_scores(
    utterance: _Utterance, scores: SpeechScores, settings: DetectorSettings
) -> _Values:
    duration = utterance.sample_count / utterance.rate
    intervals = find_intervals(scores, duration, settings, utterance.keep_events)
    return _format_values(utterance, intervals)


def _format_values(utterance: _Utterance, intervals: list[Interval]) -> _Values:
    _, rate, sample_count, max_end, fingerprint = utterance
    clamped = [(min(start, max_end), min(end, max_end)) for start, end in intervals]
    values = {"vad.scp": format_intervals(clamped or [(0, max_end)])}
    values |= {"sizes": f"{sample_count} {rate}", FINGERPRINTS_FILENAME: fingerprint}
    return values if intervals else values | {"flags.vad": "no_speech"}
