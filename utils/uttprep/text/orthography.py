"""Which characters other than letters, marks and digits belong to words."""

import re
import unicodedata

from uttprep.errors import DataError
from uttprep.text.clean import clean_text, decode_references
from uttprep.text.language import Language
from uttprep.text.lexicon import Lexicon
from uttprep.text.placeholders import RESERVED
from uttprep.text.scripts import MARKS, PRIVATE_USE, is_mark, is_word_character
from uttprep.text.spoken.numerals import has_numerals

# Read aloud in every language, so they stay if the verbalizer has no word for them.
_UNIT_SIGNS = "%‰‱٪؉؊°−"
# Only a rule file has words for these. The Burmese ones are abbreviated grammatical words.
_OTHER_SYMBOL = re.compile("[&+=@×÷±§№℃℉၌၍၎၏\u2200-\u22ff\u3380-\u33df]")  # operators and units
_INNER = "-:·‧~\u058a\u05be"  # the last two are the Armenian and Hebrew hyphens
_ATTACHED = "'\u055a↑↓↗↘‿"  # besides the modifier symbols, such as the tone marks ˥˩
_ASCII_CONSONANTS = "!?|"  # clicks and the glottal stop
_HEBREW_LETTERS = re.compile("[\u0591-\u05ea]{2}")
_RESERVED_CHARACTER = re.compile(f"[{RESERVED}]")
_PRIVATE_USE_CHARACTER = re.compile(f"[{PRIVATE_USE}]")
_find_symbols = re.compile(rf"[^\w{MARKS}'.-]").findall
_QUOTED = r"((?:[^‘’]|(?<=\w)[‘’](?=\w)){1,500}?)"
# A closing quote after punctuation is certain; any other may be a word-final apostrophe.
_CURLY_QUOTATIONS = [
    re.compile(r"‘(?<!\w‘)([^‘]{1,500}?[.,!?])’(?!\w)"),
    re.compile(rf"‘(?<!\w‘){_QUOTED}’(?!\w)"),
    re.compile(rf"‚{_QUOTED}[‘’](?!\w)"),
]


class Orthography:
    """Without a rule file the orthography is unknown, so whatever may spell a word is kept."""

    def __init__(
        self, language: Language, word_characters: str | None, vocab: Lexicon | None
    ) -> None:
        self.has_rule_file, self.has_vocab = bool(language.data), vocab is not None
        self.is_explicit = word_characters is not None
        self._uses_defaults = not (self.is_explicit or self.has_rule_file)
        words = language.data.get("words", {})
        self.inner, self.attached = _INNER + _ATTACHED, _ATTACHED
        if word_characters is not None:
            self.inner = clean_text(word_characters)
            # At the edge of a word, these are a dash, a fragment's hyphen or a full stop.
            self.attached = re.sub("[-._]", "", self.inner)
        elif self.has_rule_file:
            self.inner, self.attached = words.get("word_characters", ""), ""
        self.respellings: dict[str, str] = dict(words.get("respell", {}))
        if "fa" in (language.code, language.macrolanguage):  # typed on an Arabic keyboard
            pairs, spelling = zip("كيى", "کیی", strict=True), "".join(vocab or ())
            self.respellings = {a: b for a, b in pairs if spelling.count(a) <= spelling.count(b)}
        is_known = self.has_rule_file or vocab or language.code in ("uk", "be")
        if is_known and not (vocab and vocab.has_letter_apostrophe):
            self.respellings["ʼ"] = "'"  # in an unknown orthography it is a letter

    def keeps_symbol(self, char: str) -> bool:
        """Whether `char` stays, wherever it is, if the verbalizer had no word for it."""
        if char in _UNIT_SIGNS or (category := unicodedata.category(char)) == "Sc":
            return True
        # The symbols in a script's own block abbreviate words, such as the Sindhi ۽ (and).
        is_script_symbol = "\u0370" <= char < "\u2000" and category == "So"
        return not self.has_rule_file and (is_script_symbol or bool(_OTHER_SYMBOL.match(char)))

    def has_unverbalized_character(self, token: str) -> bool:
        """With a rule file, the only digits that stay are tone numbers, which spell a word."""
        if not self.has_rule_file and has_numerals(token):
            return True
        return any(self.keeps_symbol(c) and c not in self.inner for c in _find_symbols(token))

    def is_attached(self, char: str) -> bool:
        """Whether `char` stays at the edge of a word, as well as inside it."""
        is_modifier = unicodedata.category(char) == "Sk" and char <= "\uffff"
        return is_mark(char) or char in self.attached or (self._uses_defaults and is_modifier)

    def is_part_of_word(self, before: str, run: str, after: str) -> bool:
        """Whether all of `run` spells a word. `before` and `after` are empty at a token's edge."""
        if (before + run + after).lower() in ("l·l", "ό,τ"):
            return True  # one letter in Catalan, and the Greek word ό,τι
        if self._uses_defaults:
            if run == '"' and _HEBREW_LETTERS.fullmatch(before + after):
                return True  # typed for the gershayim of an acronym
            if not run.strip(_ASCII_CONSONANTS) and after.isascii() and after.isalpha():
                return len(run) <= 2 and (after.islower() or not before)
        is_inside = all(
            side and (is_word_character(side) or side in "'-") for side in (before, after)
        )
        return is_inside and all(char in self.inner or self.is_attached(char) for char in run)

    def clean_line(self, line: str) -> str:
        """Pass 1. Raises DataError if it would remove what may be a letter."""
        if not self.has_rule_file and (
            match := _RESERVED_CHARACTER.search(decode_references(line))
        ):
            raise DataError(
                f"the transcript has the private-use character U+{ord(match[0]):04X}, and the "
                "tokenizer reserves U+E000 to U+E2FF; replace it with a standard character or "
                "one from U+E300 to U+F8FF"
            )
        text = line.replace("\n", " ")
        # Make pairs of single curly quotes double, before cleaning makes them apostrophes.
        if "'" in self.attached and ("‘" in text or "‚" in text):
            for pattern in _CURLY_QUOTATIONS:
                text = pattern.sub(r'"\1"', text)
        text = self.filter_private_use(clean_text(text))
        for typed, letter in self.respellings.items():
            text = text.replace(typed, letter)
        return text

    def filter_private_use(self, text: str) -> str:
        """With a rule file the alphabet is known, so private-use characters become spaces."""
        return _PRIVATE_USE_CHARACTER.sub(" ", text) if self.has_rule_file else text
