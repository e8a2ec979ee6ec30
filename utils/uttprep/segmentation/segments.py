"""The new utterances of segment_data, each with its own rows, made from those of its sources."""

import math
import shlex
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cache
from itertools import groupby, pairwise, product
from typing import NamedTuple

from uttprep.alignment.mismatch import MISMATCH_FLAG
from uttprep.alignment.token_boundaries import locate_token_boundaries, split_tokens
from uttprep.annotations.ctm import CtmWord, read_ctm
from uttprep.annotations.phrases import Phrase
from uttprep.datadir.directory import DataDir
from uttprep.datadir.schema import TABLES
from uttprep.errors import DataError
from uttprep.segmentation.cuts import SegmentLimits
from uttprep.segmentation.joining import TIME_TOLERANCE, JoinCandidate, find_joinable_pairs
from uttprep.segmentation.transcripts import (
    cut_between_words,
    is_unspoken,
    mark_doubtful_skips,
    split_phrases,
)
from uttprep.segmentation.whisper_tokens import TIMESTAMP_TOKEN_COUNT, estimate_token_count
from uttprep.vad.scp import Interval, load_intervals, merge_intervals

_TEXT_TABLES = [name for name, spec in TABLES.items() if spec.on_segment == "transcript"]
_MATCHED_TABLES = [name for name, spec in TABLES.items() if spec.on_segment == "match"]


class NewSegment(NamedTuple):
    """Times are in seconds from the start of the recording, in the lists too."""

    sources: list[str]
    start: float
    end: float
    texts: dict[str, str]
    words: list[CtmWord]
    speech: list[Interval]
    phrases: Sequence[Phrase] = ()


class Segmenter:
    """Collects `segments`, and the lines of `excluded`, whose times are also the recording's."""

    def __init__(
        self, source: DataDir, durations: Mapping[str, float], limits: SegmentLimits, delimiter: str
    ) -> None:
        self.source, self.durations = source, durations
        self.segments: list[NewSegment] = []
        self.excluded: list[str] = []
        self.long_ids = [key for key in durations if durations[key] > limits.maximum + 1e-6]
        self._limits, self._delimiter = limits, delimiter
        self._words: dict[str, list[CtmWord]] = {}
        # Cached, because `has_file` makes a system call.
        self.read_table = cache(lambda n: source.read_table(n) if source.has_file(n) else {})

    def list_joinable_pairs(
        self, max_gap: float, join_speakers: bool
    ) -> list[tuple[JoinCandidate, JoinCandidate]]:
        tracks: dict[tuple[str, int | None], list[JoinCandidate]] = {}
        can_join = self._limits.minimum and self.source.has_file("segments")
        for key, duration in self.durations.items() if can_join else ():
            recording_id, start, _ = self.source.segments[key]
            kind = (
                join_speakers or self.source.utt2spk.get(key, key),
                # The speech of a cue with no words would be missing from the joined text.
                any(map(str.isalnum, text := self.get_row("text", key))),
                # Dropping a flagged cue must not drop its neighbours.
                MISMATCH_FLAG in self.get_row("flags.alignment", key),
                self.get_row("flags.import", key),
                *(self.get_row(name, key) for name in _MATCHED_TABLES),
            )
            index = int(row) if (row := self.get_row("utt2cue", key)).isdecimal() else None
            track = tracks.setdefault((recording_id, self.source.channels.get(key)), [])
            token_count = estimate_token_count(f" {text}") + TIMESTAMP_TOKEN_COUNT
            track.append(JoinCandidate(start, start + duration, key, kind, index, token_count))
        return [pair for cues in tracks.values() for pair in find_joinable_pairs(cues, max_gap)]

    def get_row(self, name: str, key: str) -> str:
        return self.read_table(name).get(key, "")

    def load_words(self, cue_groups: Iterable[list[JoinCandidate]]) -> None:
        """Read the lines of `ctm` that belong to utterances that are cut or joined."""
        keys = {*self.long_ids, *(cue.utterance_id for group in cue_groups for cue in group)}
        for word in read_ctm(self.source.get_path("ctm")) if self.source.has_file("ctm") else ():
            if word.key in keys:
                offset = self.source.segments[word.key].start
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
        # Loose cue times leave parts of words at the edges of a gap.
        for left, right in pairwise(cues):
            if (margin := min(right.start - left.end, TIME_TOLERANCE / 2)) > 0:
                speech += [(left.end, left.end + margin), (right.start - margin, right.start)]
        phrases, offset = [], 0
        for cue in cues:
            if text := self.get_row("text", cue.utterance_id):
                phrases.append(Phrase(cue.start, cue.end, offset))
                offset += len(text + self._delimiter)
        bounds, speech = (cues[0].start, cues[-1].end), merge_intervals(speech)
        self.segments.append(NewSegment(keys, *bounds, texts, words, speech, phrases))

    def add_untranscribed_cuts(self, key: str, pieces: Sequence[Interval]) -> None:
        """`pieces` are in seconds from the start of the utterance."""
        offset, speech = self.source.segments[key].start, self._read_intervals("vad.scp", key)
        for start, end in pieces:
            self.segments.append(NewSegment([key], offset + start, offset + end, {}, [], speech))
        for (_, start), (end, _) in pairwise([(0, 0), *pieces, (self.durations[key], 0)]):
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
        offset = self.source.segments[key].start
        bounds = offset, offset + self.durations[key]
        if not (pieces := cut_between_words(words, spellings, untranscribed, bounds, self._limits)):
            return False
        speech = self._read_intervals("vad.scp", key)
        starts_sentence = [boundary.ends_sentence for boundary in spellings[0]]
        for start, end, indices in pieces:
            rows = {"text": self._delimiter.join(tokens[indices])}
            for name, found in boundaries.items():
                row = texts[name][found[indices.start].offset : found[indices.stop].offset]
                rows[name] = row.strip().removesuffix(self._delimiter.strip()).rstrip()
            phrases = split_phrases(words[indices], starts_sentence[indices], self._delimiter)
            segment = NewSegment([key], start, end, rows, words[indices], speech, phrases)
            self.segments.append(segment)
        parts = self.get_row("reco2parts", self.source.segments[key].recording)
        exclusions = _list_exclusions(key, words, untranscribed, parts)
        self.excluded += [line for _, line in sorted(exclusions)]
        return True

    def _read_intervals(self, name: str, key: str) -> list[Interval]:
        try:
            row = self.get_row(name, key)
            intervals = load_intervals(row, 16_000) if row else []
        except DataError as error:
            raise DataError(f"{self.source.path / name}: {key}: {error}") from None
        offset = self.source.segments[key].start
        return merge_intervals([(offset + start, offset + end) for start, end in intervals])


def _list_exclusions(
    key: str, words: Sequence[CtmWord], untranscribed: Sequence[Interval], parts: str
) -> Iterator[tuple[float, str]]:
    """`parts` is the recording's row of reco2parts. An interval has one line per file."""
    try:
        fields = shlex.split(parts) or ["0", ""]
        files = list(zip(pairwise([*map(float, fields[::2]), math.inf]), fields[1::2], strict=True))
    except ValueError:
        raise DataError("its row of reco2parts is not START FILE [START FILE ...]") from None
    for (start, end), ((offset, limit), file) in product(untranscribed, files):
        if (first := max(start, offset)) < (last := min(end, limit)):
            position = file and f" {shlex.quote(file)} {first - offset:.2f} {last - offset:.2f}"
            yield first, f"{key} untranscribed {first:.2f} {last:.2f}{position}"
    for is_excluded, group in groupby(words, is_unspoken):
        if is_excluded and (run := list(group)):
            yield run[0].start, f"{key} unspoken {' '.join(word.word for word in run)}"
