"""The embedded sample: audio, waveform and flag measurements of the most suspect utterances."""

from collections.abc import Callable, Sequence
from contextlib import ExitStack, suppress
from functools import cache
from typing import Any

from uttprep.audio.reader import Audio, open_audio
from uttprep.errors import DataError
from uttprep.inspection.evidence import describe_flag
from uttprep.inspection.history import AudioLocation, History, read_histories
from uttprep.inspection.timeline import compute_ticks
from uttprep.report.preview import MAX_RATE, MIN_RATE, AudioPreview
from uttprep.report.selection import Reference
from uttprep.vad.scp import Interval, load_intervals

_MAX_PREVIEW_SECONDS = 30.0
_LEAD_IN_SECONDS = 2.0
_MAX_AUDIO_BYTES = 5_000_000  # Base64 adds a third, and a small report should fit in an email.
_MAX_TICKS = 9

type Details = dict[str, Any]
"""One utterance's object for the page's script."""


def read_details(references: Sequence[Reference]) -> dict[Reference, Details]:
    """The details of as many of `references` as fit in the page."""
    histories = {
        summary: read_histories(summary.results, [utt for s, utt in references if s is summary])
        for summary in dict(references)
    }
    details, seconds = {}, 0.0
    with ExitStack() as stack:
        open_recording = cache(lambda entry: stack.enter_context(open_audio(entry)))
        for summary, utt in references:
            if (seconds + 2 * _MAX_PREVIEW_SECONDS) * MIN_RATE > _MAX_AUDIO_BYTES:
                break
            if history := histories[summary].get(utt):
                details[summary, utt] = each = _read_utterance(history, open_recording)
                each["evidence"] = {
                    flag: describe_flag(flag, history, summary.baseline) for flag in history.flags
                }
                seconds += sum(each[side].seconds for side in ("before", "after") if each[side])
    rate = MAX_RATE if seconds * MAX_RATE <= _MAX_AUDIO_BYTES else MIN_RATE
    for each in details.values():
        each |= {
            side: each[side].serialize_track(rate) for side in ("before", "after") if each[side]
        }
    return details


def _read_utterance(history: History, open_recording: Callable[[str], Audio]) -> Details:
    errors, time_map = [], history.time_map

    def read_preview(location: AudioLocation | None, window: Interval) -> AudioPreview | None:
        try:
            if location and location.is_whole_recording:  # Only segments share an open file.
                with open_audio(location.entry) as audio:
                    return AudioPreview(audio, location, window)
            return location and AudioPreview(open_recording(location.entry), location, window)
        except DataError as error:
            errors.append(str(error)[:300])
            return None

    start = time_map.intervals[0][0] if time_map else 0.0
    with suppress(DataError):  # Audio that was converted but not cut has its speech only here.
        speech = load_intervals(history.get_last("vad.scp") or "", MAX_RATE)
        start = max(start, min(speech)[0] if speech else 0.0)
    start = max(start - _LEAD_IN_SECONDS, 0)
    before = read_preview(history.source_audio, (start, start + _MAX_PREVIEW_SECONDS))
    window = 0.0, _MAX_PREVIEW_SECONDS
    if before and time_map:  # Both players cover the same words.
        window = time_map.to_trimmed(before.offset, before.offset + _MAX_PREVIEW_SECONDS)
    pronounced = history.get_last("text.faked")
    return {
        "before": before,
        "after": read_preview(history.trimmed_audio, window),
        "errors": errors,
        "pronounced": pronounced if pronounced != history.get_last("text") else None,
        "sampleRate": time_map and time_map.rate,
        "channel": history.source_audio and history.source_audio.channel,
        "kept": time_map and time_map.intervals,
        "waveform": before and before.format_svg_path(),
        "ticks": before and compute_ticks(before.seconds, _MAX_TICKS),
    }
