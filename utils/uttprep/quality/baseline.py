"""Corpus statistics that utterances are compared with, instead of fixed limits.

filter_data_dir saves them in DST/.uttprep/norms.json, so that a flag can be explained later
without reading the corpus again.
"""

import math
from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Literal, NamedTuple

import msgspec
import numpy as np

from uttprep.jobs.results import METADATA_DIRECTORY
from uttprep.quality.columns import FloatColumn
from uttprep.quality.letters import ScriptNames

_BASELINE_PATH = f"{METADATA_DIRECTORY}/norms.json"

MIN_SAMPLE_SIZE = 8
"""Statistics of fewer utterances than this are unreliable."""
_PRIOR_RATE = 12.0
# One or two words can be spoken at almost any rate, so ratios are smoothed.
_SMOOTHING_LETTERS = 2
_MAX_DEVIATIONS = 4 * 1.4826  # four standard deviations, in median absolute deviations
_MIN_FACTOR, _SMALL_SAMPLE_FACTOR, _MAX_FACTOR = 2.0, 2.5, 4.0
_JAPANESE_SCRIPTS = {"Han", "Hiragana", "Katakana"}


class RateBaseline(NamedTuple):
    rate: float
    """The median, in letters per second."""
    factor: float
    """The ratio of actual to expected letters, or its inverse, above which a flag is raised."""

    def compute_ratios(self, letter_counts: FloatColumn, seconds: FloatColumn) -> FloatColumn:
        """Actual over expected letter counts."""
        return (letter_counts + _SMOOTHING_LETTERS) / (self.rate * seconds + _SMOOTHING_LETTERS)

    @classmethod
    def from_sample(cls, letter_counts: FloatColumn, seconds: FloatColumn) -> RateBaseline:
        rates = letter_counts / seconds
        if len(rates) < MIN_SAMPLE_SIZE:
            # The prior stops one wrong transcript out of two or three from becoming the median.
            prior = [_PRIOR_RATE] * (2 if len(rates) == 1 else 1)
            return cls(compute_median(np.append(rates, prior)), _SMALL_SAMPLE_FACTOR)
        rate = compute_median(rates)
        ratios = cls(rate, 1).compute_ratios(letter_counts, seconds)
        factor = math.exp(_MAX_DEVIATIONS * compute_median(np.abs(np.log(ratios))))
        return cls(rate, min(max(factor, _MIN_FACTOR), _MAX_FACTOR))


class ScriptBaseline(NamedTuple):
    primary: Sequence[str]
    """The scripts of whole transcripts."""
    secondary: Sequence[str]
    """The scripts of frequent loanwords, such as Latin in Chinese."""

    def find_unexpected(self, scripts: ScriptNames) -> list[str]:
        return [
            script
            for rank, script in enumerate(scripts)
            if script not in self.primary and not (rank and script in self.secondary)
        ]

    @classmethod
    def from_sample(cls, counts: Counter[ScriptNames], declared: Sequence[str]) -> ScriptBaseline:
        """`counts` are of transcripts, and `declared` are the scripts of their language."""
        leading, trailing = Counter[str](), Counter[str]()
        for scripts, count in counts.items():
            leading.update(dict.fromkeys(scripts[:1], count))
            trailing.update(dict.fromkeys(scripts[1:], count))
        total, max_count = leading.total(), max(leading.values(), default=0)

        def select_frequent(counts: Counter[str], fraction: float) -> set[str]:
            threshold = min(max(fraction * total, MIN_SAMPLE_SIZE), total / 2)
            return {script for script, count in counts.items() if count >= threshold}

        primary = set(declared)
        if total >= MIN_SAMPLE_SIZE or not primary:
            primary |= select_frequent(leading, 0.2)
            primary |= {script for script, count in leading.items() if count == max_count}
            if "Hiragana" in select_frequent(leading + trailing, 0.2):
                primary |= _JAPANESE_SCRIPTS
        secondary = select_frequent(trailing, 0.05) if total >= MIN_SAMPLE_SIZE else set()
        return cls(sorted(primary), sorted(secondary - primary))


class CorpusBaseline(msgspec.Struct):
    speaking_rates: Mapping[str, RateBaseline] = msgspec.field(default={}, name="paces")
    """By the value in utt2lang, or under "" if there is none. So is `scripts`."""
    scripts: Mapping[str, ScriptBaseline] = {}
    sample_rate: int | None = None
    kept_ratio: float | None = msgspec.field(default=None, name="kept_share")
    unknown_ratio: float | None = msgspec.field(default=None, name="unknown_share")
    format_version: Literal[1] = 1


def compute_median(values: FloatColumn) -> float:
    """The upper median, which is always one of `values`."""
    return float(np.partition(values, len(values) // 2)[len(values) // 2])


def write_baseline(directory: Path, baseline: CorpusBaseline) -> None:
    content = msgspec.json.format(msgspec.json.encode(baseline, order="sorted"), indent=0)
    (directory / _BASELINE_PATH).write_bytes(content + b"\n")


def read_baseline(directory: Path) -> CorpusBaseline:
    """Empty if filter_data_dir has not run: flags are then shown without the comparison."""
    try:
        return msgspec.json.decode((directory / _BASELINE_PATH).read_bytes(), type=CorpusBaseline)
    except FileNotFoundError, ValueError:
        return CorpusBaseline()
