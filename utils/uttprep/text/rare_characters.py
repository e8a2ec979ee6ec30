"""Find the words that have a rare look-alike of one of the corpus's frequent letters."""

import re
import unicodedata
from collections import Counter, defaultdict

from uttprep.text.icu_library import compute_skeletons
from uttprep.text.scripts import is_unspaced
from uttprep.text.tags import is_tag

# Confusable letters of one alphabet, such as Hebrew ו and ן, are within a factor of 10.
_MIN_COUNT_RATIO = 20


def find_confusable_words(words: Counter[str], characters: Counter[str]) -> dict[str, str]:
    """Map each such word to its likely spelling. `characters` are the counts in `words`."""
    letters: Counter[str] = Counter()
    for char, count in characters.items():
        letters.update(
            dict.fromkeys(filter(str.isalpha, unicodedata.normalize("NFD", char)), count)
        )
    replacements = _pair_confusables(letters)
    main_script = _get_script(max(sorted(letters), key=letters.__getitem__, default=" "))
    table, found = str.maketrans(replacements), {}
    for word in words if replacements else ():
        decomposed = unicodedata.normalize("NFD", word)
        if replacements.keys().isdisjoint(decomposed) or is_tag(word):
            continue
        corrected = unicodedata.normalize("NFC", decomposed.translate(table))
        rare = next(char for char in decomposed if char in replacements)
        # A foreign word lacks the corpus's script, and a letter may be rare in its own script.
        part = next(part for part in re.split("[-':]", decomposed) if rare in part)
        is_native = main_script in map(_get_script, part) and not is_unspaced(rare)
        is_new_script = _get_script(rare) != _get_script(replacements[rare])
        if (is_native and is_new_script) or (corrected in words and word[1:]):
            found[word] = corrected
    return found


def _pair_confusables(letters: Counter[str]) -> dict[str, str]:
    """Capitals are compared too, since Cyrillic Н looks like H only before case mapping."""
    groups: defaultdict[tuple[bool, bytes], list[str]] = defaultdict(list)
    ranked = sorted(letters, key=lambda char: (-letters[char], char))
    capitals = [char for char in ranked if char.islower()]
    for is_capital, chars in (False, ranked), (True, capitals):
        skeletons = compute_skeletons([char.upper() if is_capital else char for char in chars])
        for char, skeleton in zip(chars, skeletons, strict=True):
            groups[is_capital, skeleton].append(char)
    return {
        rare: frequent
        for frequent, *others in reversed(groups.values())
        for rare in others
        if letters[frequent] >= _MIN_COUNT_RATIO * letters[rare]
        and rare.upper() != frequent.upper()
        and not (rare.isascii() and frequent.isascii())
    }


def _get_script(char: str) -> str:
    return unicodedata.name(char, "").partition(" ")[0]
