"""The text that explain_utt prints: one utterance's history as labelled rows."""

import textwrap
from collections.abc import Iterator, Sequence
from pathlib import Path

from uttprep.datadir.lookup import lookup_values
from uttprep.datadir.schema import OLD_IDS_FILENAME
from uttprep.errors import DataError, UsageError, format_count
from uttprep.inspection.evidence import describe_flag
from uttprep.inspection.history import AudioLocation, History, is_low_confidence, read_histories
from uttprep.inspection.run import SetResults
from uttprep.inspection.timeline import draw_axis, draw_intervals, find_gaps
from uttprep.quality.baseline import read_baseline
from uttprep.quality.id_resolver import FORMER_ID_TABLES
from uttprep.stage.pipeline import STANDARD_STAGES
from uttprep.stage.record import Record
from uttprep.text.tokenizer_cache import TokenizerCache
from uttprep.vad.scp import Interval, load_intervals

type Rows = Iterator[tuple[str, str]]

_MAX_LISTED_ITEMS = 12
_LABEL_WIDTH = 15
# Paths and timelines.
_UNWRAPPED_LABELS = ("audio", "now at", "speech", "kept", "kept in", "added stage", "")


def format_history(results: SetResults, history: History, terminal_width: int) -> str:
    width = terminal_width - _LABEL_WIDTH - 3
    sections = {
        "Source": _describe_source(results, history),
        "Text": _describe_text(results, history),
        "Audio": _describe_audio(results, history, width),
        "Alignment": _describe_alignment(history),
        "Segments": _describe_segments(results, history),
        "Result": _describe_result(results, history),
    }
    paragraphs = [history.utt]
    for heading, rows in sections.items():
        if lines := [_format_row(label, text or "(empty)", width) for label, text in rows]:
            paragraphs.append("\n".join([heading, *lines]))
    return "\n\n".join(paragraphs)


def _format_row(label: str, text: str, width: int) -> str:
    # Control characters are escaped, so that a transcript cannot send commands to the terminal.
    text = "".join(ascii(c)[1:-1] if c < " " or "\x7f" <= c <= "\x9f" else c for c in text)
    if label not in _UNWRAPPED_LABELS:
        text = textwrap.fill(text, width, break_on_hyphens=False, break_long_words=False)
    return f"  {label}".ljust(_LABEL_WIDTH) + text.replace("\n", "\n" + " " * _LABEL_WIDTH)


def _describe_source(results: SetResults, history: History) -> Rows:
    if results.name:
        yield "set", results.name
    for utt in dict.fromkeys(map(history.get_last, reversed(FORMER_ID_TABLES))):
        if utt and utt != history.utt:
            yield "former id", utt
    if history.source_ids:
        yield "joined from" if history.source_ids[1:] else "cut from", " ".join(history.source_ids)
    for label, table in ("speaker", "utt2spk"), ("language", "utt2lang"):
        if value := history.get_last(table):
            yield label, value
    if history.source_audio:
        yield "audio", _format_location(history.source_audio)
    for stage, shift in history.get_values("utt2shift").items():
        if stage.command == "retime_segments":
            start, end = (history.get_first("segments") or "").split()[1:3]
            yield "retimed", f"its start moved by {shift} s; it was given as {start} s to {end} s"
    if time_map := history.time_map:
        yield "length", f"{time_map.source_seconds:.2f} s at {time_map.rate:,} Hz"


def _describe_text(results: SetResults, history: History) -> Rows:
    previous = None
    original = history.get_last("text.original")
    if original is not None and original not in (history.get_first("text"), history.correction):
        yield "original", original
    for stage, text in history.get_values("text").items():
        if previous is None:
            yield f"in {stage.name}" if history.source_ids else "as given", text
        elif stage.record and stage.record.command == "tokenize_text":
            if history.correction:
                yield "corrected", history.correction
            yield from _describe_passes(stage.record, history, history.correction or previous, text)
        elif text != previous:
            yield f"in {stage.name}", text
        previous = text
    for reading in filter(None, (history.get_first("utt2readings") or "").split(" | ")):
        yield "by the audio", reading
    if (pronounced := history.get_last("text.faked")) is not None and pronounced != previous:
        yield "pronounced", pronounced
    if results.find_last_with("oov") and any(s.is_output_of("tokenize_text") for s in history.rows):
        words = " ".join(dict.fromkeys(history.unknown_words))
        yield "unknown", words or "(the lexicon has every word)"


def _describe_passes(record: Record, history: History, line: str, stored: str) -> Rows:
    """Only the result is stored, so the tokenizer runs again with the stage's options."""
    try:
        tokenizers = TokenizerCache(record.options | record.paths)
        passes = tokenizers.get_tokenizer(history.get_last("utt2lang")).explain(line)
    except (DataError, UsageError, OSError) as error:
        yield from [("tokenized", stored), ("note", f"the passes cannot be shown: {error}")]
        return
    line = " ".join(line.split())
    for name, text in passes:
        if text != line:
            yield f"  {name}", text
        line = text
    yield "tokenized", stored
    if line != stored:
        yield "note", "the passes now give other text: a table, an option's file or uttprep changed"


def _describe_audio(results: SetResults, history: History, width: int) -> Rows:
    time_map, speech = history.time_map, None
    if (value := _find_vad_value(results, history)) is not None:
        try:
            speech = load_intervals(value, time_map.rate if time_map else 16000)
        except DataError as error:
            yield "speech", f"vad.scp cannot be read: {error}"
    seconds = time_map.source_seconds if time_map else history.seconds
    seconds = seconds or max((end for _, end in speech or ()), default=0)
    if speech and "no_speech" in history.flags:
        speech = []  # vad.scp covers the whole utterance then, because ESPnet needs an interval.
    if seconds and speech is not None:
        yield "speech", draw_intervals(speech, seconds, width)
    if time_map:
        yield "kept", draw_intervals(time_map.intervals, seconds, width)
    if seconds and (time_map or speech is not None):
        yield "", draw_axis(seconds, width)
    if speech is not None:
        yield "speech at", _format_intervals(speech)
    if time_map:
        yield "cut at", _format_intervals(find_gaps(time_map.intervals, seconds))
        fraction = time_map.kept_seconds / seconds
        yield "left", f"{time_map.kept_seconds:.2f} s of {seconds:.2f} s ({fraction:.0%})"
    if history.trimmed_audio:
        yield "now at", _format_location(history.trimmed_audio)


def _describe_alignment(history: History) -> Rows:
    if score := history.get_last("utt2mismatch"):
        yield "mismatch", f"{score} (flagged from about 1)"
    if history.aligned_words:
        labels = []
        for word in filter(is_low_confidence, history.aligned_words):
            time = f"{word.start:.2f} s" if word.end > word.start else "not spoken"
            labels.append(f"{word.word} ({time})")
        yield "doubtful", _join_truncated(labels, ", ") or "no word"


def _describe_segments(results: SetResults, history: History) -> Rows:
    segments = read_histories(results, history.segment_ids) if history.segment_ids else {}
    for utt, segment in segments.items():
        audio = segment.source_audio
        details = [f"{audio.start:g}-{audio.end:g} s"] if audio else []
        details += [f"dropped: {segment.drop_reason}"] if segment.dropped_in else segment.flags
        label = "joined into" if segment.source_ids[1:] else "segment"
        yield label, f"{utt} ({', '.join(details)})"
    yield from (("excluded", exclusion) for exclusion in history.exclusions)


def _describe_result(results: SetResults, history: History) -> Rows:
    last_stage = results.stages[-1]
    for stage in history.rows:
        if stage.command not in STANDARD_STAGES:
            yield "added stage", f"{stage.number}, {stage.command}: {stage.path}"
    if history.segment_ids:
        yield "replaced by", f"{format_count(len(history.segment_ids), 'segment')}, listed above"
        return
    baseline = read_baseline(last_stage.path)
    if rate := history.speaking_rate:
        rates = baseline.speaking_rates.get(history.get_last("utt2lang") or "")
        median = f"; the median is {rates.rate:.1f}" if rates else ""
        yield "rate", f"{rate:.1f} letters per second{median}"
    for flag in history.flags:
        yield "flag", f"{flag} ({describe_flag(flag, history, baseline)})"
    if history.rows and not history.flags:
        yield "flags", "none"
    if dropping := history.dropped_in:
        yield "dropped", f"in stage {dropping.number}, {dropping.command}: {history.drop_reason}"
    elif last_stage in history.rows:
        yield "kept in", str(last_stage.path)
    else:
        yield "missing", f"from {last_stage.path}, and no stage dropped it: was a table edited?"
    yield from (("note", warning) for warning in results.list_warnings())


def _find_vad_value(results: SetResults, history: History) -> str | None:
    """The file of --vad overrides the corpus's vad.scp."""
    stage = results.find_stage("trim_silence")
    if not (path := stage and stage.record and stage.record.paths.get("vad")):
        return history.get_last("vad.scp")
    old_id = history.get_last(OLD_IDS_FILENAME) or history.utt
    values = lookup_values(Path(path), [history.utt, old_id])
    return values.get(history.utt, values.get(old_id))


def _format_location(audio: AudioLocation) -> str:
    end = f"{audio.end:g} s" if audio.end > 0 else "its end"
    channel = "" if audio.channel is None else f", channel {audio.channel}"
    times = "" if audio.is_whole_recording else f", from {audio.start:g} s to {end}"
    return audio.entry + channel + times


def _format_intervals(intervals: Sequence[Interval]) -> str:
    items = [f"{start:.2f}-{end:.2f}" for start, end in intervals]
    return _join_truncated(items, "  ", " s") if items else "nowhere"


def _join_truncated(items: list[str], separator: str, unit: str = "") -> str:
    omitted_count = len(items) - _MAX_LISTED_ITEMS
    suffix = f", and {omitted_count:,} more" if omitted_count > 0 else ""
    return separator.join(items[:_MAX_LISTED_ITEMS]) + unit + suffix
