"""The job of compute_vad: recordings in, rows of vad.scp out."""

from collections.abc import Callable, Iterable, Iterator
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
from uttprep.workers.detection.request import PARTS_TABLE, DetectionRequest

type _TableRows = dict[str, dict[str, str]]

# Results wait for about one batch of the network.
_QUEUE_SECONDS = 360
_MAX_QUEUE_LENGTH = 1000


class _UtteranceInfo(NamedTuple):
    key: str
    request: DetectionRequest
    rate: int
    sample_count: int
    espnet_sample_count: int
    """ESPnet truncates the times of a segment, so it may read one sample less."""
    fingerprint: str
    """Only the first part has one."""


class _Part(NamedTuple):
    """The scores of one part of a long utterance, as a job stores them."""

    utterance: _UtteranceInfo
    probabilities: bytes
    levels: bytes
    is_stationary: bool


class _Submission(NamedTuple):
    seconds: float
    collect_rows: Callable[[], _TableRows]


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
        request = segment.payload
        espnet_stop = stop if segment.end == -1 else min(int(segment.end * audio.rate), stop)
        sample_counts = (
            stop - start,
            min(stop - start, espnet_stop - int(segment.start * audio.rate)),
        )
        fingerprint = "" if request.part_index else compute_fingerprint(audio, start, stop)
        utterance = _UtteranceInfo(
            segment.utterance_id, request, audio.rate, *sample_counts, fingerprint
        )
        seconds = (stop - start) / audio.rate / request.part_count
        if not scorer:
            intervals = detect_by_energy(audio, start, stop, settings)
            return _Submission(seconds, lambda: _format_rows(utterance, intervals))
        blocks = request.select_part(split_into_blocks(audio, start, stop))
        pending = scorer.submit_audio(audio, blocks, start)
        return _Submission(
            seconds, lambda: _format_scores(utterance, scorer.collect_scores(pending), settings)
        )

    queue, queued_seconds = [], 0.0
    for recording in recordings:
        submissions, errors = process_segments(recording, submit_segment)
        seconds = sum(submission.seconds for submission in submissions.values())
        queue.append((submissions.values(), errors, seconds))
        queued_seconds += seconds
        if queued_seconds >= _QUEUE_SECONDS or len(queue) >= _MAX_QUEUE_LENGTH:
            yield from (_collect_result(*entry) for entry in queue)
            queue, queued_seconds = [], 0.0
    yield from (_collect_result(*entry) for entry in queue)


def merge_parts(encoded_parts: Iterable[str], settings: DetectorSettings) -> Result:
    """Return the rows of one long utterance, given the stored scores of its parts in order."""
    parts = [msgspec.json.decode(encoded, type=_Part) for encoded in encoded_parts]
    scores = [
        SpeechScores(np.frombuffer(probabilities, "<f4"), np.frombuffer(levels, "<f4"), stationary)
        for _, probabilities, levels, stationary in parts
    ]
    utterance = parts[0].utterance
    utterance = utterance._replace(request=DetectionRequest(utterance.request.keep_events))
    return Result(_format_scores(utterance, concatenate_scores(scores), settings))


def _collect_result(
    submissions: Iterable[_Submission], errors: dict[str, str], seconds: float
) -> Result:
    rows: _TableRows = {}
    for submission in submissions:
        for name, row in submission.collect_rows().items():
            rows.setdefault(name, {}).update(row)
    return Result(rows, errors, (), seconds)


def _format_scores(
    utterance: _UtteranceInfo, scores: SpeechScores, settings: DetectorSettings
) -> _TableRows:
    if utterance.request.part_count > 1:
        probabilities, levels = (values.astype("<f4").tobytes() for values in scores[:2])
        part = _Part(utterance, probabilities, levels, scores.is_stationary)
        return {PARTS_TABLE: {utterance.key: msgspec.json.encode(part).decode()}}
    duration = utterance.sample_count / utterance.rate
    intervals = find_intervals(scores, duration, settings, utterance.request.keep_events)
    return _format_rows(utterance, intervals)


def _format_rows(utterance: _UtteranceInfo, intervals: list[Interval]) -> _TableRows:
    key, _, rate, sample_count, espnet_sample_count, fingerprint = utterance
    # ESPnet crashes on an END past its last sample, so the limit is rounded down to four decimals.
    # trim_silence treats an END this close to the end of the utterance as the end.
    limit = espnet_sample_count * 10_000 // rate / 10_000
    clamped = [(min(start, limit), min(end, limit)) for start, end in intervals] or [(0.0, limit)]
    rows = {"vad.scp": {key: format_intervals(clamped)}, "sizes": {key: f"{sample_count} {rate}"}}
    rows[FINGERPRINTS_FILENAME] = {key: fingerprint}
    return rows if intervals else rows | {"flags.vad": {key: "no_speech"}}
