"""Write the tables of a data directory in which new segments replace their sources."""

import heapq
from bisect import bisect_left
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial

from uttprep.alignment.mismatch import MISMATCH_FLAG, compute_flag_threshold, compute_mismatch
from uttprep.annotations.ctm import CtmWord, format_ctm_line, read_ctm
from uttprep.annotations.phrases import PHRASES_FILENAME, Phrase, format_phrases
from uttprep.datadir.directory import DataDir
from uttprep.datadir.schema import FINGERPRINTS_FILENAME, WORD_COUNT_FILENAMES, Scope, get_spec
from uttprep.datadir.table import write_lines
from uttprep.datadir.word_counts import has_word_counts, write_word_counts
from uttprep.errors import DataError
from uttprep.segmentation.segments import NewSegment
from uttprep.stage.output import StageOutput
from uttprep.vad.scp import format_intervals

SOURCES_FILENAME = "utt2source"
EXCLUDED_FILENAME = "excluded"


class SegmentWriter:
    def __init__(
        self,
        source: DataDir,
        output: StageOutput,
        segments: Sequence[NewSegment],
        durations: Mapping[str, float],
    ) -> None:
        self._source, self._output, self._durations = source, output, durations
        rounded = (
            each._replace(start=round(each.start, 4), end=round(each.end, 4)) for each in segments
        )
        self._new = dict(sorted((_format_id(segment), segment) for segment in rounded))
        replaced = {key for segment in segments for key in segment.sources}
        self._kept = dict.fromkeys(
            key for key in durations if key not in replaced and key not in output.dropped
        )
        if duplicates := self._new.keys() & self._kept.keys():
            raise DataError(f"the new segment {min(duplicates)} has the id of another utterance")

    def write_tables(self) -> None:
        source, output = self._source, self._output
        self._write_table(
            SOURCES_FILENAME, {key: key for key in self._kept}, lambda each: " ".join(each.sources)
        )
        if not self._new:
            return
        self._write_segments()
        self._write_table("utt2spk", source.utt2spk, lambda each: source.utt2spk[each.sources[0]])
        if source.has_file("text"):
            rows = source.read_table(PHRASES_FILENAME) if source.has_file(PHRASES_FILENAME) else {}
            self._write_table(PHRASES_FILENAME, rows, _format_phrases)
        if source.has_file("ctm"):
            self._write_ctm()
        if source.has_file("utt2mismatch"):
            self._write_mismatches()
        if source.has_file(FINGERPRINTS_FILENAME):
            rows = source.read_table(FINGERPRINTS_FILENAME)
            self._write_table(FINGERPRINTS_FILENAME, rows, partial(self._derive_fingerprint, rows))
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
                rows = source.read_table(name)
                self._write_table(name, rows, partial(_derive_row, name, rows))
        counted = [name for name in WORD_COUNT_FILENAMES if has_word_counts(source, name)]
        write_word_counts(output.staging_directory, counted, [source])

    def _write_table(
        self, name: str, rows: Mapping[str, str], derive_row: Callable[[NewSegment], str | None]
    ) -> None:
        table = {key: row for key, row in rows.items() if key in self._kept}
        table |= {
            key: row for key, each in self._new.items() if (row := derive_row(each)) is not None
        }
        self._output.write_table(name, table)

    def _derive_fingerprint(self, rows: Mapping[str, str], segment: NewSegment) -> str | None:
        """A cut has its source's fingerprint, which matches a copy that was cut elsewhere."""
        if len(segment.sources) > 1 or (key := segment.sources[0]) not in rows:
            return _derive_row(FINGERPRINTS_FILENAME, rows, segment)
        entries = []
        for fingerprint, _, span in (entry.partition("@") for entry in rows[key].split()):
            shift = float(span.partition("-")[0] or 0) - self._source.segments[key].start
            start, end = max(0.0, segment.start + shift), segment.end + shift
            entries.append(f"{fingerprint}@{start:.2f}-{end:.2f}")
        return " ".join(entries)

    def _write_segments(self) -> None:
        source = self._source
        if source.has_file("segments"):
            rows = source.read_table("segments")
        else:
            rows = {key: f"{key} 0 {seconds:.6f}" for key, seconds in self._durations.items()}

        def format_segment(segment: NewSegment) -> str:
            recording_id, _, _, *channel = rows[segment.sources[0]].split()
            return " ".join([recording_id, str(segment.start), str(segment.end), *channel])

        self._write_table("segments", rows, format_segment)

    def _write_ctm(self) -> None:
        def shift_words() -> Iterator[CtmWord]:
            for key, (_, start, end, _, words, *_) in self._new.items():
                for word in words:
                    first, last = (min(max(time, start), end) - start for time in word[2:4])
                    yield word._replace(key=key, start=first, end=last)

        kept = (word for word in read_ctm(self._source.get_path("ctm")) if word.key in self._kept)
        words = heapq.merge(kept, shift_words(), key=lambda word: word.key)
        write_lines(self._output.staging_directory / "ctm", map(format_ctm_line, words))

    def _write_mismatches(self) -> None:
        """A segment's score is that of its worst word, so only the doubtful part is flagged."""
        rows = self._source.read_table("utt2mismatch")
        scores = {
            key: compute_mismatch(
                min(1 if word.confidence is None else word.confidence for word in each.words)
            )
            for key, each in self._new.items()
            if each.words
        }
        table = {key: row for key, row in rows.items() if key in self._kept}
        try:
            threshold = compute_flag_threshold([*scores.values(), *map(float, table.values())])
        except ValueError as error:
            raise DataError(f"{self._source.path / 'utt2mismatch'}: {error}") from None
        self._output.write_table(
            "utt2mismatch", table | {key: f"{score:.4f}" for key, score in scores.items()}
        )
        has_flags = self._source.has_file("flags.alignment")
        flags = self._source.read_table("flags.alignment") if has_flags else {}

        def derive_flag(segment: NewSegment) -> str | None:
            if len(segment.sources) > 1:
                return _derive_row("flags.alignment", flags, segment)
            return MISMATCH_FLAG if scores.get(_format_id(segment), 0) > threshold else None

        self._write_table("flags.alignment", flags, derive_flag)


def _format_id(segment: NewSegment) -> str:
    return f"{segment.sources[0]}-{round(segment.start * 100):07d}-{round(segment.end * 100):07d}"


def _format_phrases(segment: NewSegment) -> str | None:
    origin = segment.start
    shifted = (Phrase(start - origin, end - origin, index) for start, end, index in segment.phrases)
    return format_phrases(shifted) or None


def _derive_row(name: str, rows: Mapping[str, str], segment: NewSegment) -> str | None:
    values = [rows[key] for key in segment.sources if key in rows]
    match get_spec(name).on_segment if values else "clear":
        case "clear":
            return None
        case "transcript":
            return segment.texts.get(name, "")
        case "clip" if name == "utt2dur":
            return f"{segment.end - segment.start:.4f}"
        case "clip":
            return format_intervals(_clip_speech(segment))
        case "union":
            flags = dict.fromkeys(flag for value in values for flag in value.split())
            if len(values) < len(segment.sources):
                flags.pop("no_speech", None)
            return " ".join(flags) or None
    return values[0]


def _clip_speech(segment: NewSegment) -> list[tuple[float, float]]:
    _, start, end, _, _, speech, _ = segment
    nearby = speech[max(0, bisect_left(speech, (start,)) - 1) : bisect_left(speech, (end,))]
    clipped = [(max(first, start) - start, min(last, end) - start) for first, last in nearby]
    return [each for each in clipped if each[1] - each[0] >= 0.01] or [(0, end - start)]
