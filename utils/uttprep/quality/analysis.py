"""Compute the flags of a data directory from its tables and its own statistics."""

import math
from bisect import bisect_left
from collections import Counter

import numpy as np

from uttprep.datadir.overlap import OVERLAP_FLAG, find_overlapping_speech
from uttprep.errors import UsageError
from uttprep.quality.baseline import (
    MIN_SAMPLE_SIZE,
    CorpusBaseline,
    RateBaseline,
    ScriptBaseline,
    compute_median,
    estimate_rate_baseline,
    estimate_script_baseline,
)
from uttprep.quality.columns import UtteranceColumns
from uttprep.quality.flags import (
    MAX_UTTERANCE_SECONDS,
    list_flag_tables,
    read_flags,
    sort_by_severity,
)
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
        stage_flags = read_flags(data, list_flag_tables(data))
        self.flags = {
            utt: stage_flags[utt] for utt in filter(stage_flags.__contains__, columns.ids)
        }
        del stage_flags
        self._add_flag("empty_text", np.flatnonzero(columns.is_empty_text))
        self._add_flag("too_long", np.flatnonzero(columns.seconds.round(9) > MAX_UTTERANCE_SECONDS))
        if overlapping := find_overlapping_speech(data):
            self._add_flag(
                OVERLAP_FLAG, np.flatnonzero([utt in overlapping for utt in columns.ids])
            )
        groups = columns.group_by_language().items()
        self.baseline = CorpusBaseline(
            {language: self._check_speaking_rates(indices) for language, indices in groups},
            {language: self._check_scripts(indices, language) for language, indices in groups},
            self._check_sample_rates(),
            self._check_kept_fractions() if data.has_file("time_map") else None,
            self._check_unknown_words() if data.has_file("oov") and data.has_file("text") else None,
        )
        self.flags = {
            utt: sort_by_severity(names) if names[1:] else names
            for utt, names in self.flags.items()
            if names
        }

    def _add_flag(self, name: str, indices: Indices) -> None:
        names = [name]
        for utt in map(self._columns.ids.__getitem__, indices.tolist()):
            self.flags[utt] = self.flags[utt] + names if utt in self.flags else names

    def _check_speaking_rates(self, indices: Indices) -> RateBaseline:
        indices = indices[self._columns.speaking_rates[indices] > 0]
        letter_counts, seconds = (
            self._columns.letter_counts[indices],
            self._columns.seconds[indices],
        )
        baseline = estimate_rate_baseline(letter_counts, seconds)
        ratios = baseline.compute_ratios(letter_counts, seconds)
        excess = letter_counts - baseline.rate * seconds
        is_fast = (excess > _MIN_EXCESS_LETTERS) & (ratios > baseline.factor)
        is_slow = (-excess > baseline.rate * _MIN_EXCESS_SECONDS) & (ratios < 1 / baseline.factor)
        self._add_flag("fast_speech", indices[is_fast])
        self._add_flag("slow_speech", indices[is_slow])
        return baseline

    def _check_scripts(self, indices: Indices, language: str) -> ScriptBaseline:
        try:
            declared_scripts = load_language(language).data.get("scripts", ()) if language else ()
        except UsageError:
            declared_scripts = ()  # utt2lang may contain any label, such as a dialect's name.
        scripts = self._columns.scripts[indices].tolist()
        counts = Counter(scripts)
        baseline = estimate_script_baseline(counts, declared_scripts)
        if unexpected := set(filter(baseline.find_unexpected, counts)):
            self._add_flag("other_script", indices[[names in unexpected for names in scripts]])
        return baseline

    def _check_sample_rates(self) -> int | None:
        source_rates = self._columns.source_rates
        rates, counts = np.unique(source_rates[source_rates > 0], return_counts=True)
        if len(rates) < 2:
            return int(rates[0]) if len(rates) else None
        mode = max(zip(counts, rates, strict=True))[1]
        # A corpus may mix 44.1 and 48 kHz, which are equivalent once resampled to 16 kHz.
        is_odd = (rates < self._find_output_rate()) | (counts < 0.02 * counts.sum())
        odd_rates = rates[is_odd & (rates != mode)]
        self._add_flag("odd_sample_rate", np.flatnonzero(np.isin(source_rates, odd_rates)))
        return int(mode)

    def _find_output_rate(self) -> float:
        """The directory's sample rate less a rounding margin, or infinity if it has several."""
        sample_counts, seconds = (
            self._columns.read_numbers("utt2num_samples"),
            self._columns.seconds,
        )
        is_known = np.isfinite(sample_counts) & (seconds > 0)
        rates = sample_counts[is_known] / seconds[is_known]
        return 0.99 * rates.min() if len(rates) and rates.max() < 1.02 * rates.min() else math.inf

    def _check_kept_fractions(self) -> float | None:
        fractions = self._columns.seconds / self._columns.source_seconds
        if not len(known := fractions[fractions >= 0]):
            return None
        median = compute_median(known)
        # In a corpus of single words in long clips, most of every clip is cut.
        threshold = 0.5 if len(known) < MIN_SAMPLE_SIZE else min(max(0.6 * median, 0.05), 0.5)
        self._add_flag("mostly_cut", np.flatnonzero(fractions < threshold))
        # An utterance without speech is never cut, so a cut one has manually edited intervals.
        for utt, names in self.flags.items():
            if "no_speech" in names and fractions[bisect_left(self._columns.ids, utt)] < 0.99:
                self.flags[utt] = [name for name in names if name != "no_speech"]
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
        self._add_flag(
            "unknown_words", np.flatnonzero(unknown_counts >= np.max(thresholds, axis=0))
        )
        return float(unknown_counts.sum() / (word_counts.sum() or 1))
