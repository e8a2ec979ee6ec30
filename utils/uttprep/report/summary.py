"""The statistics of one set, from one pass over each of its tables."""

import heapq
from collections import Counter
from pathlib import Path
from typing import NamedTuple

import numpy as np

from uttprep.datadir.lookup import lookup_values
from uttprep.datadir.schema import DUPLICATES_FILENAME
from uttprep.datadir.size import Size, measure_size
from uttprep.datadir.table import stream_rows
from uttprep.inspection.run import SetResults, Stage
from uttprep.inspection.segmentation import count_segmentation
from uttprep.quality.baseline import read_baseline
from uttprep.quality.columns import UtteranceColumns
from uttprep.quality.drop_list import read_drop_list
from uttprep.quality.flags import read_flags
from uttprep.quality.id_resolver import IdResolver, Matches
from uttprep.report.drops import DropSummary
from uttprep.report.histogram import build_histogram

_MAX_WORDS = 40


class OovSummary(NamedTuple):
    most_frequent: list[tuple[str, int]]
    word_count: int
    token_count: int
    corpus_token_count: int


class SetSummary:
    def __init__(self, results: SetResults, drop_list: Path | None = None) -> None:
        last_stage = results.stages[-1]
        self.results = results
        self.baseline = read_baseline(last_stage.path)
        self.drops = DropSummary(results)
        self.flags = read_flags(last_stage, last_stage.list_flag_tables()) | self.drops.flags
        self.originals: dict[str, tuple[str, str]] = {}
        """By duplicate, the set name and the id of its original."""
        filtered = results.find_last_with(DUPLICATES_FILENAME)
        self.is_audio_compared = filtered is not None
        for utt, value in stream_rows(filtered.get_path(DUPLICATES_FILENAME)) if filtered else ():
            original, _, set_name = value.partition(" ")
            self.originals[utt] = set_name or results.name, original
        self.sizes = _measure_stages(results.stages)
        segmented = results.find_stage("segment_data")
        self.segmentation = count_segmentation(segmented) if segmented else None
        self.columns = columns = UtteranceColumns(
            results.get_unfiltered_stage(), count_unknown_words=False
        )
        self.listed: Matches = {}
        if drop_list:
            resolver = IdResolver(columns.data, columns.index_by_id)
            self.listed = read_drop_list(drop_list, resolver, is_strict=False)
        resolved_ids = set[str]().union(*self.listed.values())
        self.listed |= {utt: [utt] for utt in self.drops.listed_ids - resolved_ids}
        self.listed_ids = resolved_ids | self.drops.listed_ids
        """The page must not contain their text or audio, even if a test set keeps them."""
        self.oov = _summarize_oov(results, self.listed_ids)
        self.remaining_flags = {
            utt: names
            for utt, names in self.flags.items()
            if utt not in self.drops.reasons and utt not in self.listed_ids
        }

        durations = {"so far": columns.seconds}
        if last_stage.is_output_of("trim_silence"):
            is_kept = [utt not in self.drops.reasons for utt in columns.ids]
            durations = {"before": columns.source_seconds, "after": columns.seconds[is_kept]}
        self.durations = build_histogram(durations)
        rates = columns.speaking_rates
        self.rates = build_histogram({"rate": rates[rates > 0]})
        self.mismatches = columns.read_numbers("utt2mismatch")
        self.shifts = columns.read_numbers("utt2shift")
        self.shift_histogram = build_histogram({"shift": np.abs(self.shifts)})
        self.mismatch_histogram = build_histogram({"mismatch": self.mismatches.clip(0)})
        self.rate_deviations = np.zeros(len(columns.ids))
        """The absolute log2 ratio of each utterance's actual to expected letter count."""
        for language, indices in columns.group_by_language().items():
            if baseline := self.baseline.speaking_rates.get(language):
                indices = indices[rates[indices] > 0]
                ratios = baseline.compute_ratios(
                    columns.letter_counts[indices], columns.seconds[indices]
                )
                self.rate_deviations[indices] = np.abs(np.log2(ratios))

    @property
    def input_size(self) -> Size:
        """Audio that was dropped before it was opened has no duration."""
        seconds = next((size.seconds for size in self.sizes if size.seconds is not None), None)
        first_stage = self.results.stages[0]
        dropped_count = sum(
            group.count for group in self.drops.groups if group.stage is first_stage
        )
        return Size(self.sizes[0].utterances + dropped_count, seconds)

    def count_flags(self) -> Counter[str]:
        """Among the utterances that are neither dropped nor listed."""
        return Counter(name for names in self.remaining_flags.values() for name in names)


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


def _summarize_oov(results: SetResults, listed_ids: set[str]) -> OovSummary | None:
    if not (stage := results.find_last_with("oov")):
        return None

    def read_counts(name: str) -> dict[str, int]:
        rows = stage.read_table(name).items() if stage.has_file(name) else ()
        return {word: int(count) if count.isdecimal() else 1 for word, count in rows}

    listed_text = " ".join(lookup_values(stage.path / "text", listed_ids).values())
    listed_words = listed_text.replace(stage.delimiter, " ").split()
    counts = Counter(read_counts("oov")) - Counter(listed_words)
    frequent = heapq.nsmallest(_MAX_WORDS, counts.items(), key=lambda row: (-row[1], row[0]))
    return OovSummary(
        frequent, len(counts), sum(counts.values()), sum(read_counts("words").values())
    )
