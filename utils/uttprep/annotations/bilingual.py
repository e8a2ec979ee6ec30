"""Detect subtitles whose cues hold a line and its translation, and select one of the two."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import accumulate

from uttprep.annotations.cues import HAN, KANA, UNCERTAIN_FLAG, Cue, ends_sentence, has_words
from uttprep.errors import DataError

_LABEL_OR_DESCRIPTION = re.compile(r"\W{0,4}[(（\[【].*[)）\]】]|.*[:：]")
_ENCLOSING_MARKS = "\"'“”„‘’«»¿¡ "
# In Chinese and Japanese, each character counts as a word.
_UNSPACED = re.compile(f"[{HAN}{KANA}]")
_WORD = re.compile(rf"{_UNSPACED.pattern}|[^\W\d_{HAN}{KANA}]+")
_MIN_VOCABULARY_SIZE = 15
_MIN_WORD_PAIRS = 10


def select_language(cues: list[Cue], line_option: str | None) -> list[Cue]:
    """`line_option` is the value of --subtitle-line: `1`, `2`, `all`, or None if not given."""
    if line_option == "all":
        return cues
    split_cues = [
        (cue, [line for line in _list_lines(cue) if not _LABEL_OR_DESCRIPTION.fullmatch(line)])
        for cue in cues
    ]
    cue_count = sum(bool(lines) for _, lines in split_cues)
    pairs = {(lines[0], lines[-1]): cue for cue, lines in split_cues if len(lines) > 1}
    pair_count = sum(len(lines) > 1 for _, lines in split_cues)
    scripts = {pair: (_detect_script(pair[0]), _detect_script(pair[1])) for pair in pairs}
    mixed = Counter(both for both in scripts.values() if both[0] != both[1] and all(both))
    (top, bottom), count = mixed.most_common(1)[0] if mixed else (("", ""), 0)
    # A few lines in another script are quoted terms.
    if 2 * count <= len(pairs) or 5 * pair_count < cue_count or count < min(2, cue_count):
        top = bottom = ""
        if 4 * pair_count < 3 * cue_count:
            return cues
        is_bilingual = _compare_languages([*pairs], bool(line_option))
        if is_bilingual is None:
            return [cue._replace(flag=UNCERTAIN_FLAG) for cue in cues]
        if not is_bilingual:
            return cues
    if not line_option:
        pair = next(pair for pair in pairs if not top or scripts[pair] == (top, bottom))
        raise DataError(
            f"{pairs[pair].location}: the cues have two languages, as in {pair[0][:60]!r} and "
            f"{pair[1][:60]!r}, so one may be a translation. Select the spoken one with "
            "--subtitle-line 1 or 2; if both are spoken, add --subtitle-line all"
        )
    return list(_select_lines(cues, int(line_option) - 1, top, bottom))


def _list_lines(cue: Cue) -> list[str]:
    return [line for line in cue.text.split("\n") if has_words(line)]


def _detect_script(line: str) -> str:
    """Any script takes precedence over Latin, in which every language quotes names."""
    if re.search(f"[{KANA}]", line):
        return "KANA"
    letters = filter(str.isalpha, unicodedata.normalize("NFKC", line))
    counts = Counter(unicodedata.name(letter, "?").split()[0] for letter in letters)
    return max(counts, key=lambda script: (script != "LATIN", counts[script]), default="")


def _compare_languages(pairs: Sequence[tuple[str, str]], is_expected: bool) -> bool | None:
    """Whether the lines have two languages. None if they may, but the file is too short to tell."""
    mirrored = [first for first, second in pairs if _is_mirrored(first, second)]
    sentence_count = sum(map(ends_sentence, mirrored))
    is_parallel = 5 * len(mirrored) > 4 * len(pairs) and sentence_count > max(1, len(pairs) // 3)
    is_likely = is_parallel or is_expected
    # In one language, two occurrences of a word are as often on different lines as on the same.
    upper, lower = Counter[str](), Counter[str]()
    for pair in pairs:
        first, second = (set(_WORD.findall(line.casefold())) for line in pair)
        upper.update(first - second)
        lower.update(second - first)
    different = sum(count * lower[word] for word, count in upper.items())
    same = [sum(n * (n - 1) // 2 for n in counts.values()) for counts in (upper, lower)]
    is_small = min(len(upper), len(lower)) < _MIN_VOCABULARY_SIZE
    if not is_small and sum(same) + different >= _MIN_WORD_PAIRS:
        # Characters depend on their position in a sentence more than words do.
        ratio = 20 if _UNSPACED.match(upper.most_common(1)[0][0]) else 2 if is_likely else 6
        return (is_parallel or all(same)) and ratio * different < sum(same)
    has_shared_words = different >= max(1 + is_expected, sum(same) / 2)
    if is_likely and not has_shared_words:
        return True
    return None if is_expected or 2 * len(mirrored) >= len(pairs) > 0 else False


def _is_mirrored(first: str, second: str) -> bool:
    """A translation starts and ends as its original does. A wrapped line or a reply rarely does."""
    lines = [line.strip(_ENCLOSING_MARKS) for line in (first, second)]
    final_marks = {"" if line[-1].isalnum() else line[-1] for line in lines}
    is_turn = re.match(r"[-–—>]|[^:]{1,30}: ", second)
    return len(final_marks) == len({line[0].isupper() for line in lines}) == 1 and not is_turn


def _select_lines(cues: Sequence[Cue], index: int, top: str, bottom: str) -> Iterator[Cue]:
    """`top` and `bottom` are the scripts of the two languages; empty if they share one."""
    for cue in cues:
        lines = _list_lines(cue)
        signs = [(script == top) - (script == bottom) for script in map(_detect_script, lines)]
        if top and max(signs, default=0) > 0 > min(signs):
            scores = list(accumulate(signs))[:-1]  # Either language may be wrapped.
            boundary = scores.index(max(scores)) + 1
        elif len(lines) == 1 and top:
            boundary = int(signs[0] > 0 if signs[0] else index == 0)
        elif len(lines) % 2 == 0 and (not top or _is_copied(lines) or 0 in signs):
            boundary = len(lines) // 2
        elif top and len(set(signs)) == 1 and signs[0]:
            boundary = len(lines) if signs[0] > 0 else 0
        else:
            boundary = len(lines) * index
        if selected := (lines[:boundary], lines[boundary:])[index]:
            yield cue._replace(text="\n".join(selected))
        elif lines:
            yield cue._replace(drop_reason=f"no line is in the language of line {index + 1}")


def _is_copied(lines: Sequence[str]) -> bool:
    """Whether a name or a term was left untranslated."""
    return len({re.sub(r"\W", "", line.casefold()) for line in lines}) < len(lines)
