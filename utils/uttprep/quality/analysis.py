"""Compute the flags of a data directory from its tables and its own statistics."""

from bisect import bisect_left
from collections import Counter
from collections.abc import Iterable
from itertools import repeat
from typing import Any

import numpy as np
from numpy.typing import NDArray

from uttprep.datadir.overlap import OVERLAP_FLAG, find_overlapping_speech
from uttprep.errors import UsageError
from uttprep.quality.baseline import (
    MIN_SAMPLE_SIZE,
    CorpusBaseline,
    RateBaseline,
    ScriptBaseline,
    compute_median,
)
from uttprep.quality.columns import UtteranceColumns
from uttprep.quality.flags import MAX_UTTERANCE_SECONDS, add_flags, list_flag_tables, read_flags
from uttprep.quality.unknown_words import Indices
from uttprep.text.language import load_language

# Smaller differences from the expected amount of text are never flagged.
_MIN_EXCESS_LETTERS = 8
_MIN_EXCESS_SECONDS = 1.0
_MIN_UNKNOWN_WORDS = 3
# Counted as known words, so that unknown words cannot be the baseline of a tiny corpus.
_SMOOTHING_WORDS = 50


class QualityAnalysis:
    """The `flags` of each flagged utterance, and the `baseline` that they are relative to."""

    def __init__(self, columns: UtteranceColumns) -> None:
        self._columns, data = columns, columns.data
        self.flags = read_flags(data, list_flag_tables(data))
        for utt in self.flags.keys() - columns.ids:
            del self.flags[utt]
        self.add_flag("empty_text", columns.is_empty_text)
        self.add_flag("too_long", columns.seconds.round(9) > MAX_UTTERANCE_SECONDS)
        self.add_flag(OVERLAP_FLAG, find_overlapping_speech(data))
        groups = columns.group_by_language().items()
        self.baseline = CorpusBaseline(
            {language: self._check_speaking_rates(indices) for language, indices in groups},
            {language: self._check_scripts(indices, language) for language, indices in groups},
            self._check_sample_rates(),
            self._check_kept_fractions() if data.has_file("time_map") else None,
            self._check_unknown_words() if data.has_file("oov") and data.has_file("text") else None,
        )

    def add_flag(self, name: str, rows: NDArray[Any] | Iterable[str]) -> None:
        """`rows` is a mask, an array of indices, or ids."""
        ids = self._columns.select_ids(rows) if isinstance(rows, np.ndarray) else rows
        add_flags(self.flags, zip(ids, repeat(name)))

    def _check_speaking_rates(self, indices: Indices) -> RateBaseline:
        columns = self._columns
        indices = indices[columns.speaking_rates[indices] > 0]
        letter_counts, seconds = columns.letter_counts[indices], columns.seconds[indices]
        baseline = RateBaseline.from_sample(letter_counts, seconds)
        ratios = baseline.compute_ratios(letter_counts, seconds)
        excess = letter_counts - baseline.rate * seconds
        is_fast = (excess > _MIN_EXCESS_LETTERS) & (ratios > baseline.factor)
        is_slow = (-excess > baseline.rate * _MIN_EXCESS_SECONDS) & (ratios < 1 / baseline.factor)
        self.add_flag("fast_speech", indices[is_fast])
        self.add_flag("slow_speech", indices[is_slow])
        return baseline

    def _check_scripts(self, indices: Indices, language: str) -> ScriptBaseline:
        try:
            declared_scripts = load_language(language).data.get("scripts", ()) if language else ()
        except UsageError:
            declared_scripts = ()  # utt2lang may contain any label, such as a dialect's name.
        scripts = self._columns.scripts[indices].tolist()
        counts = Counter(scripts)
        baseline = ScriptBaseline.from_sample(counts, declared_scripts)
        if unexpected := set(filter(baseline.find_unexpected, counts)):
            self.add_flag("other_script", indices[[names in unexpected for names in scripts]])
        return baseline

    def _check_sample_rates(self) -> int | None:
        columns = self._columns
        rates, counts = np.unique(
            columns.source_rates[columns.source_rates > 0], return_counts=True
        )
        if len(rates) < 2:
            return int(rates[0]) if len(rates) else None
        mode = max(zip(counts, rates, strict=True))[1]
        is_odd = rates != mode
        # A corpus may mix 44.1 and 48 kHz, which are equivalent once resampled to 16 kHz.
        output_rates = columns.compute_rates(columns.read_numbers("utt2num_samples"))
        output_rates = output_rates[np.isfinite(output_rates)]
        if len(output_rates) and output_rates.max() < 1.02 * output_rates.min():
            is_odd &= (rates < 0.99 * output_rates.min()) | (counts < 0.02 * counts.sum())
        self.add_flag("odd_sample_rate", np.isin(columns.source_rates, rates[is_odd]))
        return int(mode)

    def _check_kept_fractions(self) -> float | None:
        fractions = self._columns.seconds / self._columns.source_seconds
        if not len(known := fractions[fractions >= 0]):
            return None
        median = compute_median(known)
        # In a corpus of single words in long clips, most of every clip is cut.
        threshold = 0.5 if len(known) < MIN_SAMPLE_SIZE else min(max(0.6 * median, 0.05), 0.5)
        self.add_flag("mostly_cut", fractions < threshold)
        # An utterance without speech is never cut, so a cut one has manually edited intervals.
        for utt in [utt for utt, names in self.flags.items() if "no_speech" in names]:
            is_cut = fractions[bisect_left(self._columns.ids, utt)] < 0.99
            if is_cut and (names := [name for name in self.flags.pop(utt) if name != "no_speech"]):
                self.flags[utt] = names
        return median

    def _check_unknown_words(self) -> float:
        word_counts, unknown_counts = self._columns.word_counts, self._columns.unknown_counts
        fraction = unknown_counts.sum() / (word_counts.sum() + _SMOOTHING_WORDS)
        expected = word_counts * fraction
        thresholds = [
            word_counts / 3,
            word_counts.clip(1, _MIN_UNKNOWN_WORDS),
            expected + 3 * np.sqrt(expected * (1 - fraction)),
        ]
        self.add_flag("unknown_words", unknown_counts >= np.max(thresholds, axis=0))
        return float(unknown_counts.sum() / (word_counts.sum() or 1))
