"""Letter counts and Unicode scripts of transcripts. Tags and punctuation are ignored."""

import re
import unicodedata
from functools import cache

import numpy as np
from numpy.typing import NDArray

type ScriptNames = tuple[str, ...]
"""The scripts of one transcript, most frequent first."""

_TAG = re.compile(r"<[^\s<>]+>|\[[^\s\[\]]+\]")
# A syllabic character takes as long to say as several letters. The weights give all languages
# about the same speaking rate, so that one limit applies to a multilingual corpus.
_WEIGHTS = {"Han": 3, "Hangul": 3, "Yi": 3, "Hiragana": 2, "Katakana": 2, "Ethiopic": 2}
_DIGIT_WEIGHT = 5
_COMMON_PREFIXES = {"Modifier", "Katakana-Hiragana", "Caron", "Vertical", ""}
_SCRIPT_ALIASES = {"Cjk": "Han", "Ideographic": "Han"}


@cache
def classify_character(character: str) -> tuple[str, int]:
    """The script of `character` ("" if none, or common to several) and its weight in letters."""
    if unicodedata.category(character)[0] not in "LM" and character != "〇":
        return "", _DIGIT_WEIGHT * character.isdigit()
    # unicodedata has no script property, but a letter's name begins with its script.
    name = unicodedata.name(unicodedata.normalize("NFKC", character)[0], "")
    prefix = name.partition(" ")[0].title()
    if prefix in ("Combining", "Variation"):
        return "", 0
    script = "" if prefix in _COMMON_PREFIXES else _SCRIPT_ALIASES.get(prefix, prefix)
    return script, _WEIGHTS.get(script, 1)


def measure_transcripts(text: str) -> tuple[NDArray[np.int32], list[ScriptNames]]:
    """The weighted letter count and the scripts of each newline-terminated line of `text`."""
    if "<" in text or "[" in text:
        text = _TAG.sub("", text)
    code_points = np.frombuffer(text.encode("utf-32-le"), np.uint32).astype(np.intp)
    line_starts = np.r_[0, np.flatnonzero(code_points == ord("\n"))[:-1] + 1]
    weight_tables: dict[str, NDArray[np.int32]] = {}
    histogram = np.bincount(code_points)
    for code_point in np.flatnonzero(histogram).tolist():
        script, weight = classify_character(chr(code_point))
        if script not in weight_tables:
            weight_tables[script] = np.zeros(len(histogram), np.int32)
        weight_tables[script][code_point] = weight

    # Row 0 is the script "", which the newline always has.
    names = sorted(weight_tables)
    counts = np.zeros((len(names), len(line_starts)), np.int32)
    for row, table in zip(counts, map(weight_tables.__getitem__, names), strict=True):
        if table.any():
            np.add.reduceat(table.take(code_points, mode="wrap"), line_starts, out=row)
    letter_counts = counts.sum(axis=0, dtype=np.int32)
    counts[0] = 0
    single_scripts = [(name,) if name else () for name in names]
    scripts: list[ScriptNames] = [single_scripts[row] for row in counts.argmax(axis=0).tolist()]
    mixed = np.flatnonzero(np.count_nonzero(counts, axis=0) > 1)
    for index, column in zip(mixed.tolist(), counts.T[mixed].tolist(), strict=True):
        ranked = sorted((-count, name) for count, name in zip(column, names, strict=True) if count)
        scripts[index] = tuple(name for _, name in ranked)
    return letter_counts, scripts
