"""The job of segment_data: cut untranscribed utterances, and detect speech between cues."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from uttprep.jobs.task import Job, Result
from uttprep.segmentation.cuts import SegmentLimits
from uttprep.stage.recordings import Recording, UtteranceSegment, process_segments
from uttprep.vad.scp import Interval, format_intervals, load_intervals, merge_intervals

if TYPE_CHECKING:
    from uttprep.audio.samples import Audio

# Speech this close to a cue is its own: the detector lags, and a cue's times are imprecise.
_GAP_START_MARGIN, _GAP_END_MARGIN = 0.25, 0.1
MIN_CHECKED_GAP = _GAP_START_MARGIN + _GAP_END_MARGIN
_CONTEXT_SECONDS = 1.0


class SegmentSettings(NamedTuple):
    limits: SegmentLimits
    method: str
    model: Path | None


class SegmentRequest(NamedTuple):
    vad: str = ""
    gap_end: float | None = None
    """If set, the utterance is not cut: the audio from its end up to this time is checked."""


def analyze_recordings(
    job: Job[SegmentSettings], recordings: Iterable[Recording[SegmentRequest]]
) -> Iterator[Result]:
    """The `intervals` of an utterance are its pieces, or the speech in the gap after it."""
    from uttprep.segmentation.pauses import cut_at_pauses

    def analyze_segment(
        audio: Audio, segment: UtteranceSegment[SegmentRequest], first: int, stop: int
    ) -> list[Interval]:
        vad, gap_end = segment.payload
        if gap_end is not None:
            return _detect_gap_speech(audio, first, stop, gap_end, job.settings)
        speech = merge_intervals(load_intervals(vad, audio.rate) if vad else [])
        return cut_at_pauses(audio, first, stop, speech, job.settings.limits)

    for recording in recordings:
        intervals, errors = process_segments(recording, analyze_segment)
        rows = {key: format_intervals(each) for key, each in intervals.items()}
        yield Result({"intervals": rows}, errors)


def _detect_gap_speech(
    audio: Audio, first: int, stop: int, gap_end: float, settings: SegmentSettings
) -> list[Interval]:
    from uttprep.vad.detect import detect_speech

    first = max(first, stop - round(_CONTEXT_SECONDS * audio.rate))
    speech = detect_speech(
        audio.read(first, min(round(gap_end * audio.rate), audio.frames)),
        audio.rate,
        method=settings.method,
        model=settings.model,
        max_extension=0,
        min_silence=0,
        pad_start=0,
        pad_end=0,
    )
    offset = first / audio.rate
    low, high = stop / audio.rate + _GAP_START_MARGIN, gap_end - _GAP_END_MARGIN
    clipped = [(max(low, offset + start), min(high, offset + end)) for start, end in speech]
    return [(start, end) for start, end in clipped if start < end]
