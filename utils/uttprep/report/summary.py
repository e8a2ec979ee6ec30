"""The statistics of one set, from one pass over each of its tables."""

import heapq
from collections import Counter, defaultdict
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from uttprep.datadir.lookup import lookup_values
from uttprep.datadir.schema import DROPPED_FILENAME, DUPLICATES_FILENAME
from uttprep.datadir.size import Size, measure_size
from uttprep.inspection.run import SetResults, Stage
from uttprep.quality.baseline import read_baseline
from uttprep.quality.columns import UtteranceColumns
from uttprep.quality.drop_list import DROP_LIST_REASON, read_drop_list
from uttprep.quality.flags import parse_drop_reason, read_flags
from uttprep.quality.id_resolver import SOURCE_IDS_FILENAME, IdResolver
from uttprep.report.drops import group_by_category
from uttprep.report.histogram import build_histogram

_MAX_WORDS = 40


class OovSummary(NamedTuple):
    most_frequent: list[tuple[str, int]]
    word_count: int
    token_count: int
    corpus_token_count: int


class SetSummary:
    def __init__(self, results: SetResults, drop_list: Path | None) -> None:
        last_stage = results.stages[-1]
        self.results, self.baseline = results, read_baseline(last_stage.path)
        self.flags = read_flags(last_stage, last_stage.list_flag_tables())
        self.drops = {stage: self._read_drops(stage) for stage in results.stages}
        """By stage, and then by id, the reason."""
        self.reasons = {utt: text for rows in self.drops.values() for utt, text in rows.items()}
        self.drop_groups = [
            (s, *g) for s, rows in self.drops.items() for g in group_by_category(rows)
        ]
        self.originals: dict[str, tuple[str, str]] = {}
        """By duplicate, the set name and the id of its original."""
        filtered = results.find_last_with(DUPLICATES_FILENAME)
        self.is_audio_compared = filtered is not None
        pairs: dict[str, tuple[str, str]] = {}  # Copies share one, to save memory.
        for utt, value in filtered.iterate_rows(DUPLICATES_FILENAME) if filtered else ():
            original, _, set_name = value.partition(" ")
            self.originals[utt] = pairs.setdefault(value, (set_name or results.name, original))
        self.sizes = _measure_stages(results.stages)
        # Audio that was dropped before it was opened has no duration.
        seconds = next((size.seconds for size in self.sizes if size.seconds is not None), None)
        self.input_size = Size(
            self.sizes[0].utterances + len(self.drops[results.stages[0]]), seconds
        )
        stage = results.get_unfiltered_stage()
        self.columns = columns = UtteranceColumns(stage, count_unknown_words=False)
        self.resolver = IdResolver(stage, columns.index_by_id)
        self.listed = read_drop_list(drop_list, self.resolver, is_strict=False) if drop_list else {}
        self.listed_ids = set[str]().union(*self.listed.values())
        """The page must not contain their text or audio, even if a test set keeps them."""
        for utt, reason in self.reasons.items():
            if reason == DROP_LIST_REASON and utt not in self.listed_ids:
                self.listed[utt] = [utt]
                self.listed_ids.add(utt)
        remaining_ids = self.flags.keys() - self.reasons.keys() - self.listed_ids
        self.flagged_count = len(remaining_ids)
        self.flag_counts = Counter(name for utt in remaining_ids for name in self.flags[utt])

        durations = {"so far": columns.seconds}
        if last_stage.is_output_of("trim_silence"):
            is_kept = [utt not in self.reasons for utt in columns.ids]
            durations = {"before": columns.source_seconds, "after": columns.seconds[is_kept]}
        self.durations = build_histogram(durations)
        self.rates = build_histogram({"rate": columns.speaking_rates[columns.letter_counts > 0]})
        self.mismatches, self.shifts = map(columns.read_numbers, ["utt2mismatch", "utt2shift"])
        self.shift_histogram = build_histogram({"shift": abs(self.shifts)})
        self.mismatch_histogram = build_histogram({"mismatch": self.mismatches.clip(0)})

    def can_show(self, utt: str) -> bool:
        return utt in self.columns.index_by_id and utt not in self.listed_ids

    @cached_property
    def oov(self) -> OovSummary | None:
        if not (stage := self.results.find_last_with("oov")):
            return None
        counts, word_counts = (
            Counter({word: int(n) if n.isdecimal() else 1 for word, n in stage.iterate_rows(name)})
            for name in ("oov", "words")
        )
        listed_text = " ".join(lookup_values(stage.path / "text", self.listed_ids).values())
        counts -= Counter(listed_text.replace(stage.delimiter, " ").split())
        frequent = heapq.nsmallest(_MAX_WORDS, counts.items(), key=lambda row: (-row[1], row[0]))
        return OovSummary(frequent, len(counts), counts.total(), word_counts.total())

    @cached_property
    def segmentation(self) -> dict[str, object] | None:
        """How many utterances segment_data split and joined, and how much it excluded."""
        stage = self.results.find_stage("segment_data")
        if not (stage and stage.has_file(SOURCE_IDS_FILENAME)):
            return None
        sources = [value for utt, value in stage.iterate_rows(SOURCE_IDS_FILENAME) if value != utt]
        split, joined = [s for s in sources if " " not in s], [s for s in sources if " " in s]
        seconds, word_count = defaultdict[str, float](float), 0
        for _, value in stage.iterate_rows("excluded"):
            match value.split():
                case ["unspoken", *words]:
                    word_count += len(words)
                case [kind, start, end]:
                    seconds[kind] += float(end) - float(start)
        return {
            "cut": (len(set(split)), len(split)),
            "joined": (len(set(" ".join(joined).split())), len(joined)),
            "excluded_seconds": seconds,
            "unspoken_words": word_count,
        }

    def _read_drops(self, stage: Stage) -> dict[str, str]:
        reasons = {}
        for utt, value in stage.iterate_rows(DROPPED_FILENAME):
            reasons[utt], flags = parse_drop_reason(value)
            if flags:
                self.flags[utt] = flags
        return reasons


def _measure_stages(stages: list[Stage]) -> list[Size]:
    """Each stage's output. One that opens no audio takes its duration from the next one's input."""
    sizes: list[Size] = []
    next_input = None
    for stage in reversed(stages):
        size = Size(*stage.record.size_out) if stage.record else measure_size(stage)
        if size.seconds is None and next_input and next_input.utterances == size.utterances:
            size = next_input
        next_input = Size(*stage.record.size_in) if stage.record else None
        if next_input and next_input.seconds is None and not stage.is_output_of("trim_silence"):
            next_input = size if size.utterances == next_input.utterances else None
        sizes.insert(0, size)
    return sizes
