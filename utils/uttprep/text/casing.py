"""Case mapping, tailored for Turkic languages, Greek and Irish."""

import re
from collections.abc import Callable, Container

_TURKIC_CODES = {"tr", "az", "crh", "gag"}
_GREEK_CAPITALS = str.maketrans("ΆΈΉΊΌΎΏ", "ΑΕΗΙΟΥΩ", "\u0301")
# Without its capital, a mutation needs a hyphen: nAthair is father, but nathair is snake.
_IRISH_MUTATION = re.compile(r"\b[nt](?=[AEIOUÁÉÍÓÚ])")

# By vowel harmony, a Turkic word with an initial ı goes on with a or ı: Indiana and Iowa do not.
_FOREIGN_CAPITAL_I = re.compile(r"\bI(?=[b-df-hj-np-tv-z]*[eiou])")
_CAPITAL_I_WORD = re.compile(r"\bI[^\W\d]+")


class CaseMapper:
    def __init__(self, code: str) -> None:
        self._is_turkic = code in _TURKIC_CODES
        self._is_greek, self._is_irish = code == "el", code == "ga"

    def get_function(self, case: str, known_words: Container[str] = ()) -> Callable[[str], str]:
        """The mapping for a value of `--case`. `known_words` are in lower case."""

        def lower_known_word(match: re.Match[str]) -> str:
            dotless, dotted = (letter + self.to_lower(match[0][1:]) for letter in "ıi")
            if (dotless in known_words) == (dotted in known_words):
                return match[0]
            return dotless if dotless in known_words else dotted

        if case == "lower" and self._is_turkic:
            return lambda text: self.to_lower(_CAPITAL_I_WORD.sub(lower_known_word, text))
        if case == "lower" and self._is_irish:
            return lambda text: self.to_lower(_IRISH_MUTATION.sub(r"\g<0>-", text))
        to_upper = self.to_upper if self._is_turkic or self._is_greek else str.upper
        return {"lower": self.to_lower, "upper": to_upper}.get(case, str)

    def to_lower(self, text: str) -> str:
        if self._is_turkic:
            text = _FOREIGN_CAPITAL_I.sub("i", text).replace("I", "ı")
        # str.lower maps İ to i + U+0307, which would change the length of the text.
        return text.replace("İ", "i").lower()

    def to_upper(self, text: str) -> str:
        text = (text.replace("i", "İ") if self._is_turkic else text).upper()
        return text.translate(_GREEK_CAPITALS) if self._is_greek else text
