"""Case mapping, tailored for Turkic languages, Greek and Irish."""

import re
from collections.abc import Callable, Container, Iterator
from itertools import filterfalse

_TURKIC_CODES = {"tr", "az", "crh", "gag"}
_GREEK_CAPITALS = str.maketrans("ΆΈΉΊΌΎΏ", "ΑΕΗΙΟΥΩ", "\u0301")
# Without its capital, a mutation needs a hyphen: nAthair is father, but nathair is snake.
_IRISH_MUTATION = re.compile(r"\b[nt](?=[AEIOUÁÉÍÓÚ])")

_CONSONANT = "[^aeıiouöüə]"
_WORD_WITH_CAPITAL_I = re.compile(r"\b((?<=\w'))?[^\W\dI]*+I[^\W\d]*(?=('\w*|))")
# Few Turkic words start with ı. They go on with ğ, ş or a second ı, or have one of these stems.
_NATIVE_START = re.compile(
    rf"ı(?:$|{_CONSONANT}{{0,2}}[ğşçñ]|{_CONSONANT}{{1,2}}ı|hl|lga|r(?:a[kq]|[gkqz]|ma[kğq])"
    r"|s(?:ka|konto|la[hkt]|lan..|mar|pa[nr]|rar|ta[km])|z[bg]a)"
)
# They have no w, and no ı beside a vowel, after e, o or u, or before a suffix with a front vowel.
_FOREIGN_SEQUENCE = re.compile(
    rf"w|ı[aeıou]|aı|[eou]{_CONSONANT}*+ı|ı[^aeıiouöüə']*+'{_CONSONANT}*+[ei]"
)
_ASCII_CAPITALS = re.compile(r"\b(?<!\w')([A-Z]{2,})\b(?:'\w+)?")


def _lower_dotted(text: str) -> str:
    # str.lower maps İ to i + U+0307, which would change the length of the text.
    return text.replace("İ", "i").lower()


def _lower_turkic_word(match: re.Match[str], known_words: Container[str] = ()) -> str:
    """A capital I stands for ı in a Turkic word, and for i in a foreign one."""
    word, is_suffix, suffix = match[0], match[1] is not None, match[2]
    dotted, dotless = _lower_dotted(word), _lower_dotted(word.replace("I", "ı"))
    if (dotted in known_words) != (dotless in known_words):
        return dotted if dotted in known_words else dotless
    if is_suffix and word.isupper():
        return dotless
    if word[0] == "I" and not _NATIVE_START.match(dotless):
        return dotted
    is_foreign = word.isascii() and _FOREIGN_SEQUENCE.search(dotless + suffix)
    return dotted if is_foreign else dotless


def _lower_turkic(text: str, known_words: Container[str] = ()) -> str:
    text = _WORD_WITH_CAPITAL_I.sub(lambda match: _lower_turkic_word(match, known_words), text)
    return _lower_dotted(text)


class CaseMapper:
    def __init__(self, code: str) -> None:
        self._is_turkic = code in _TURKIC_CODES
        self._is_greek, self._is_irish = code == "el", code == "ga"
        self.to_lower: Callable[[str], str] = _lower_turkic if self._is_turkic else _lower_dotted

    def get_function(self, case: str, known_words: Container[str]) -> Callable[[str], str]:
        """The mapping for a value of `--case`. `known_words` are in lower case."""
        if case == "lower" and self._is_turkic:
            return lambda text: _lower_turkic(text, known_words)
        if case == "lower" and self._is_irish:
            return lambda text: self.to_lower(_IRISH_MUTATION.sub(r"\g<0>-", text))
        return {"lower": self.to_lower, "upper": self._to_upper}.get(case, str)

    def find_guessed_words(self, lines: list[str], known_words: Container[str]) -> Iterator[str]:
        """The ASCII words in capitals that are mapped to ı, although they may be foreign: FIFA."""
        for line in filterfalse(str.isupper, lines) if self._is_turkic else ():
            for match in _ASCII_CAPITALS.finditer(line):
                word = _lower_turkic(match[0], known_words)
                if "ı" in (stem := word[: len(match[1])]) and stem not in known_words:
                    yield word

    def _to_upper(self, text: str) -> str:
        text = (text.replace("i", "İ") if self._is_turkic else text).upper()
        return text.translate(_GREEK_CAPITALS) if self._is_greek else text
