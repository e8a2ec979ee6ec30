"""The embedded sample: audio, waveform and flag measurements of the most suspect utterances."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from uttprep.errors import DataError
from uttprep.inspection.evidence import describe_flag
from uttprep.inspection.history import AudioLocation, History, read_histories
from uttprep.inspection.timeline import compute_ticks
from uttprep.report.preview import MAX_RATE, MIN_RATE, AudioPreview, PreviewReader
from uttprep.report.selection import RowReference
from uttprep.report.summary import SetSummary
from uttprep.vad.scp import Interval, load_intervals

_MAX_PREVIEW_SECONDS = 30.0
_LEAD_IN_SECONDS = 2.0
_MAX_AUDIO_BYTES = 5_000_000  # Base64 adds a third, and a small report should fit in an email.
_MAX_TICKS = 9


@dataclass
class UtteranceDetails:
    summary: SetSummary
    history: History
    before: AudioPreview | None = None
    after: AudioPreview | None = None
    errors: list[str] = field(default_factory=list)
    """Why a preview is missing."""

    @property
    def seconds(self) -> float:
        return sum(preview.seconds for preview in (self.before, self.after) if preview)

    def read_previews(self, reader: PreviewReader) -> None:
        def try_read(location: AudioLocation | None, window: Interval) -> AudioPreview | None:
            try:
                return reader.read_preview(location, window) if location else None
            except DataError as error:
                self.errors.append(str(error))
                return None

        start = max(self._find_speech_start() - _LEAD_IN_SECONDS, 0)
        self.before = try_read(self.history.source_audio, (start, start + _MAX_PREVIEW_SECONDS))
        window = 0.0, _MAX_PREVIEW_SECONDS
        if self.before and self.history.time_map:  # Both players cover the same words.
            start = self.before.offset_seconds
            window = self.history.time_map.to_trimmed(start, start + _MAX_PREVIEW_SECONDS)
        self.after = try_read(self.history.trimmed_audio, window)

    def _find_speech_start(self) -> float:
        """Audio that was converted but not cut has its speech only in vad.scp."""
        time_map = self.history.time_map
        starts = [time_map.intervals[0][0] if time_map else 0.0]
        with suppress(DataError):
            speech = load_intervals(self.history.get_last("vad.scp") or "", MAX_RATE)
            starts.append(min(speech)[0] if speech else 0.0)
        return max(starts)

    def serialize_details(self, rate: int) -> dict[str, Any]:
        history, before, time_map = self.history, self.before, self.history.time_map
        pronounced = history.get_last("text.faked")
        return {
            "evidence": {
                f: describe_flag(f, history, self.summary.baseline) for f in history.flags
            },
            "errors": [error[:300] for error in self.errors],
            "pronounced": pronounced if pronounced != history.get_last("text") else None,
            "sampleRate": time_map and time_map.rate,
            "channel": history.source_audio and history.source_audio.channel,
            "kept": time_map and time_map.intervals,
            "waveform": before and before.format_svg_path(),
            "ticks": before and compute_ticks(before.seconds, _MAX_TICKS),
            "before": _serialize_preview(before, rate),
            "after": _serialize_preview(self.after, rate),
        }


def read_details(
    summaries: Sequence[SetSummary], references: Sequence[RowReference]
) -> dict[RowReference, UtteranceDetails]:
    """The details of as many of `references` as fit in the page."""
    ids = {each: summaries[each.set_index].columns.ids[each.row] for each in references}
    histories = [
        read_histories(summary.results, [ids[each] for each in ids if each.set_index == index])
        for index, summary in enumerate(summaries)
    ]
    details, seconds = {}, 0.0
    with PreviewReader() as reader:
        for reference, utt in ids.items():
            if (seconds + 2 * _MAX_PREVIEW_SECONDS) * MIN_RATE > _MAX_AUDIO_BYTES:
                break
            if history := histories[reference.set_index].get(utt):
                details[reference] = UtteranceDetails(summaries[reference.set_index], history)
                details[reference].read_previews(reader)
                seconds += details[reference].seconds
    return details


def choose_sample_rate(details: Sequence[UtteranceDetails]) -> int:
    """The highest rate at which all previews fit in the page."""
    seconds = sum(each.seconds for each in details)
    return MAX_RATE if seconds * MAX_RATE <= _MAX_AUDIO_BYTES else MIN_RATE


def _serialize_preview(preview: AudioPreview | None, rate: int) -> dict[str, Any] | None:
    return preview and {
        "url": preview.encode_data_url(rate),
        "offset": preview.offset_seconds,
        "seconds": preview.seconds,
        "totalSeconds": preview.utterance_seconds,
    }
