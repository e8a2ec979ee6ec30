"""Write the tables of a data directory in which new segments replace their sources."""

import heapq
from bisect import bisect_left
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property

from uttprep.alignment.mismatch import MISMATCH_FLAG, compute_flag_threshold, compute_mismatch
from uttprep.annotations.ctm import CtmWord, format_ctm_line, read_ctm
from uttprep.annotations.phrases import PHRASES_FILENAME, Phrase, format_phrases
from uttprep.datadir.schema import FINGERPRINTS_FILENAME, WORD_COUNT_FILENAMES, Scope, get_spec
from uttprep.datadir.table import write_lines
from uttprep.datadir.word_counts import has_word_counts, write_word_counts
from uttprep.errors import DataError
from uttprep.segmentation.segments import NewSegment, Segmenter
from uttprep.stage.output import StageOutput
from uttprep.vad.scp import Interval, format_intervals


class SegmentWriter:
    def __init__(self, segmenter: Segmenter, output: StageOutput) -> None:
        self._segmenter, self._source, self._output = segmenter, segmenter.source, output
        new = [s._replace(start=round(s.start, 4), end=round(s.end, 4)) for s in segmenter.segments]
        self._new = dict(sorted(zip(map(_format_id, new), new, strict=True)))
        replaced = {key for segment in new for key in segment.sources}
        self._kept = segmenter.durations.keys() - replaced - output.dropped.keys()
        if duplicates := self._kept & self._new.keys():
            raise DataError(f"the new segment {min(duplicates)} has the id of another utterance")

    def write_tables(self) -> None:
        source, output, durations = self._source, self._output, self._segmenter.durations
        self._write_table("utt2source", {key: key for key in durations})
        if not self._new:
            return
        self._write_table("utt2spk", source.utt2spk)
        if not source.has_file("segments"):
            self._write_table("segments", {k: f"{k} 0 {durations[k]:.6f}" for k in durations})
        for name, origin in (PHRASES_FILENAME, "text"), ("flags.alignment", "utt2mismatch"):
            if source.has_file(origin):
                self._write_table(name, self._segmenter.read_table(name))
        if source.has_file("ctm"):
            kept = (word for word in read_ctm(source.get_path("ctm")) if word.key in self._kept)
            words = heapq.merge(kept, self._shift_words(), key=lambda word: word.key)
            write_lines(output.staging_directory / "ctm", map(format_ctm_line, words))
        for name in source.list_files():
            if (output.staging_directory / name).exists() or name in WORD_COUNT_FILENAMES:
                continue
            spec = get_spec(name)
            # Without `segments`, files that are keyed by recording have the utterances' ids.
            is_by_recording = name.rpartition(".")[2] in ("stm", "rttm")
            is_by_utterance = not is_by_recording and source.get_scope(name) is Scope.UTTERANCE
            if spec.on_segment == "omit" or (is_by_utterance and not spec.scope):
                output.omit_files([name], "stale after segmenting")
            elif is_by_utterance:
                self._write_table(name, source.read_table(name))
        counted = [name for name in WORD_COUNT_FILENAMES if has_word_counts(source, name)]
        write_word_counts(output.staging_directory, counted, [source])

    def _write_table(self, name: str, rows: Mapping[str, str]) -> None:
        table = {key: row for key, row in rows.items() if key in self._kept}
        for key, segment in self._new.items():
            values = [rows[source] for source in segment.sources if source in rows]
            if (row := self._derive_row(name, values, segment)) is not None:
                table[key] = row
        self._output.write_table(name, table)

    def _derive_row(self, name: str, values: list[str], segment: NewSegment) -> str | None:
        """`values` are the rows that the sources of `segment` have in the table `name`."""
        sources, start, end, texts, words, speech, phrases = segment
        is_cut, rule = len(sources) == 1, get_spec(name).on_segment
        if name == PHRASES_FILENAME:
            return format_phrases(Phrase(a - start, b - start, i) for a, b, i in phrases) or None
        if name == "utt2mismatch":
            return f"{_compute_score(words):.4f}" if words else None
        if name == "flags.alignment" and is_cut and self._source.has_file("utt2mismatch"):
            return MISMATCH_FLAG if _compute_score(words) > self._flag_threshold else None
        if not values or rule == "clear":
            return None
        if name == "segments":
            recording_id, _, _, *channel = values[0].split()
            return " ".join([recording_id, str(start), str(end), *channel])
        if name == "utt2source":
            return " ".join(sources)
        if name == "utt2dur":
            return f"{end - start:.4f}"
        if name == FINGERPRINTS_FILENAME and is_cut:
            offset = self._source.segments[sources[0]].start
            return " ".join(_cut_fingerprint(e, segment, offset) for e in values[0].split())
        if rule == "transcript":
            return texts.get(name, "")
        if rule == "clip":
            return format_intervals(_clip_speech(speech, start, end))
        if rule == "union":
            flags = dict.fromkeys(flag for value in values for flag in value.split())
            if len(values) < len(sources):
                flags.pop("no_speech", None)
            return " ".join(flags) or None
        return values[0]

    @cached_property
    def _flag_threshold(self) -> float:
        scores = [_compute_score(each.words) for each in self._new.values() if each.words]
        rows = self._source.read_table("utt2mismatch")
        try:
            return compute_flag_threshold(scores + [float(rows[k]) for k in self._kept & {*rows}])
        except ValueError as error:
            raise DataError(f"{self._source.path / 'utt2mismatch'}: {error}") from None

    def _shift_words(self) -> Iterator[CtmWord]:
        for key, (_, start, end, _, words, *_) in self._new.items():
            for word in words:
                first, last = (min(max(time, start), end) - start for time in word[2:4])
                yield word._replace(key=key, start=first, end=last)


def _format_id(segment: NewSegment) -> str:
    return f"{segment.sources[0]}-{round(segment.start * 100):07d}-{round(segment.end * 100):07d}"


def _compute_score(words: Sequence[CtmWord]) -> float:
    """A segment's mismatch is that of its worst word, so only the doubtful part is flagged."""
    confidences = (word.confidence for word in words)
    return compute_mismatch(min((each for each in confidences if each is not None), default=1))


def _cut_fingerprint(entry: str, segment: NewSegment, source_start: float) -> str:
    """A cut has its source's fingerprint, which matches a copy that was cut elsewhere."""
    fingerprint, _, span = entry.partition("@")
    shift = float(span.partition("-")[0] or 0) - source_start
    return f"{fingerprint}@{max(0.0, segment.start + shift):.2f}-{segment.end + shift:.2f}"


def _clip_speech(speech: list[Interval], start: float, end: float) -> list[Interval]:
    nearby = speech[max(0, bisect_left(speech, (start,)) - 1) : bisect_left(speech, (end,))]
    clipped = [(max(first, start) - start, min(last, end) - start) for first, last in nearby]
    return [each for each in clipped if each[1] - each[0] >= 0.01] or [(0, end - start)]
