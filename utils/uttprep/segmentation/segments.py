"""The new utterances of segment_data, each with its own rows, made from those of its sources."""

from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from itertools import groupby, pairwise
from typing import NamedTuple

from uttprep.alignment.token_boundaries import locate_token_boundaries, split_tokens
from uttprep.annotations.ctm import CtmWord, read_ctm
from uttprep.datadir.directory import DataDir
from uttprep.datadir.schema import TABLES
from uttprep.errors import DataError
from uttprep.segmentation.cuts import DurationLimits
from uttprep.segmentation.joining import JoinCandidate, group_short_cues
from uttprep.segmentation.transcripts import cut_between_words, is_unspoken, mark_doubtful_skips
from uttprep.vad.scp import Interval, load_intervals

_TEXT_TABLES = [name for name, spec in TABLES.items() if spec.on_segment == "transcript"]
_MATCHED_TABLES = [name for name, spec in TABLES.items() if spec.on_segment == "match"]


class NewSegment(NamedTuple):
    """Times are in seconds from the start of the recording, in `words` and `speech` too."""

    sources: list[str]
    start: float
    end: float
    texts: dict[str, str]
    words: list[CtmWord]
    speech: list[Interval]


class Segmenter:
    """Collects `segments`, and the lines of `excluded`, whose times are also the recording's."""

    def __init__(
        self,
        source: DataDir,
        durations: Mapping[str, float],
        limits: DurationLimits,
        delimiter: str,
    ) -> None:
        self.segments: list[NewSegment] = []
        self.excluded: list[str] = []
        self._source, self._durations = source, durations
        self._limits, self._delimiter = limits, delimiter
        self._words: dict[str, list[CtmWord]] = {}

    @cached_property
    def long_ids(self) -> list[str]:
        return [
            key for key, seconds in self._durations.items() if seconds > self._limits.maximum + 1e-6
        ]

    @cached_property
    def cue_groups(self) -> list[list[JoinCandidate]]:
        tracks: dict[tuple[str, int | None], list[JoinCandidate]] = {}
        for key, duration in self._durations.items() if self._source.has_file("segments") else ():
            recording_id, start, _ = self._source.segments[key]
            # The speech of a cue with an empty transcript would be missing from the joined text.
            kind = [self._source.utt2spk.get(key, key), bool(self.get_row("text", key))]
            kind += [self.get_row(name, key) for name in _MATCHED_TABLES]
            track = tracks.setdefault((recording_id, self._source.channels.get(key)), [])
            track.append(JoinCandidate(start, start + duration, key, tuple(kind)))
        return [group for cues in tracks.values() for group in group_short_cues(cues, self._limits)]

    def get_row(self, name: str, key: str) -> str:
        return self._source.read_table(name).get(key, "") if self._source.has_file(name) else ""

    def load_words(self) -> None:
        """Read the lines of `ctm` that belong to utterances that are cut or joined."""
        keys = {*self.long_ids, *(cue.utterance_id for group in self.cue_groups for cue in group)}
        for word in read_ctm(self._source.get_path("ctm")) if self._source.has_file("ctm") else ():
            if word.key in keys:
                offset = self._source.segments[word.key].start
                shifted = word._replace(start=word.start + offset, end=word.end + offset)
                self._words.setdefault(word.key, []).append(shifted)

    def join_cues(self, cues: Sequence[JoinCandidate]) -> None:
        keys = [cue.utterance_id for cue in cues]
        texts = {}
        for name in _TEXT_TABLES:
            separator = " " if name == "text.original" else self._delimiter
            texts[name] = separator.join(filter(None, (self.get_row(name, key) for key in keys)))
        # A ctm that covers only some of the cues would not match the joined text.
        has_words = all(key in self._words for key in keys)
        words = [word for key in keys if has_words for word in self._words[key]]
        speech = [each for key in keys for each in self._read_intervals("vad.scp", key)]
        # The detector never saw the gaps, and loose cue times leave parts of words in them.
        gaps = [(left.end, right.start) for left, right in pairwise(cues) if left.end < right.start]
        speech = merge_intervals(speech + gaps)
        self.segments.append(NewSegment(keys, cues[0].start, cues[-1].end, texts, words, speech))

    def add_untranscribed_cuts(self, key: str, pieces: Sequence[Interval]) -> None:
        """`pieces` are in seconds from the start of the utterance."""
        offset, speech = self._source.segments[key].start, self._read_intervals("vad.scp", key)
        for start, end in pieces:
            self.segments.append(NewSegment([key], offset + start, offset + end, {}, [], speech))
        for (_, start), (end, _) in pairwise([(0, 0), *pieces, (self._durations[key], 0)]):
            if end - start >= 0.01:
                self.excluded.append(f"{key} no_speech {offset + start:.2f} {offset + end:.2f}")

    def cut_transcript(self, key: str) -> bool:
        """False if none of its words was found in the audio, so that it cannot be cut."""
        words, text = self._words.get(key, []), self.get_row("text", key)
        tokens = split_tokens(text, self._delimiter)
        if [word.word for word in words] != tokens:
            problem = "has other words in ctm than in text" if words else "has no lines in ctm"
            raise DataError(
                f"it is transcribed and over {self._limits.maximum:g} s long, but {problem}. "
                "Run uttprep align_text first"
            )
        if any(right.start < left.end - 0.011 for left, right in pairwise(words)):
            raise DataError("its words in ctm overlap or are out of order. Run uttprep align_text")
        texts = {name: row for name in _TEXT_TABLES[1:] if (row := self.get_row(name, key))}
        boundaries = {name: locate_token_boundaries(tokens, row) for name, row in texts.items()}
        spellings = [*boundaries.values()] or [locate_token_boundaries(tokens, " ".join(tokens))]
        untranscribed = self._read_intervals("utt2untranscribed", key)
        words = mark_doubtful_skips(words, untranscribed)
        offset = self._source.segments[key].start
        bounds = offset, offset + self._durations[key]
        if not (pieces := cut_between_words(words, spellings, untranscribed, bounds, self._limits)):
            return False
        speech = self._read_intervals("vad.scp", key)
        for start, end, indices in pieces:
            rows = {"text": self._delimiter.join(tokens[indices])}
            for name, found in boundaries.items():
                row = texts[name][found[indices.start].offset : found[indices.stop].offset]
                rows[name] = row.strip().removesuffix(self._delimiter.strip()).rstrip()
            self.segments.append(NewSegment([key], start, end, rows, words[indices], speech))
        self.excluded += [line for _, line in sorted(_list_exclusions(key, words, untranscribed))]
        return True

    def _read_intervals(self, name: str, key: str) -> list[Interval]:
        try:
            row = self.get_row(name, key)
            intervals = load_intervals(row, 16_000) if row else []
        except DataError as error:
            raise DataError(f"{self._source.path / name}: {key}: {error}") from None
        offset = self._source.segments[key].start
        return merge_intervals([(offset + start, offset + end) for start, end in intervals])


def merge_intervals(intervals: Sequence[Interval]) -> list[Interval]:
    merged: list[Interval] = []
    for start, end in sorted(intervals):
        if merged and start <= merged[-1][1] + 1e-6:
            merged[-1] = merged[-1][0], max(end, merged[-1][1])
        else:
            merged.append((start, end))
    return merged


def _list_exclusions(
    key: str, words: Sequence[CtmWord], untranscribed: Sequence[Interval]
) -> Iterator[tuple[float, str]]:
    for start, end in untranscribed:
        yield start, f"{key} untranscribed {start:.2f} {end:.2f}"
    for is_excluded, group in groupby(words, is_unspoken):
        if is_excluded and (run := list(group)):
            yield run[0].start, f"{key} unspoken {' '.join(word.word for word in run)}"
