"""Pass 4: split at punctuation. Hyphens, apostrophes, dots and underscores are left to pass 5."""

import re
from collections import Counter
from collections.abc import Set
from itertools import takewhile

from uttprep.text.orthography import Orthography
from uttprep.text.placeholders import BREAK, LINE_END, RESERVED, VERBATIM
from uttprep.text.scripts import JOINERS, MARKS, PRIVATE_USE, is_mark

_BREAK = f" {BREAK} "
_SENTENCE_PUNCTUATION = ',;:!?"()«»‹›¿¡…–—，。、「」『』《》،؛؟۔।॥။၊។៕։՝።፣'
ARMENIAN_INTONATION = "՛՜՞"  # written over the stressed vowel, inside the word
# Latin-1 letters are listed, though \w has them, because `re` tries a list first and far faster.
# The Hebrew geresh and gershayim are punctuation to Unicode, but they spell words.
_WORD_CHARACTERS = rf" a-zA-Zà-ö{MARKS}\w.{BREAK}{LINE_END}{JOINERS}\u05f3\u05f4{PRIVATE_USE}"
_SYMBOL = f"[^{_WORD_CHARACTERS}{RESERVED}'-]"
_SYMBOL_RUN = re.compile(f"{_SYMBOL}{_SYMBOL}*")
_LEADING_JOINER = re.compile(f"(?<![^ ])[{JOINERS}]")
_DASH_OR_ELLIPSIS = re.compile(r"---*|\.\.\.*")
_HYPHEN_BEFORE_QUOTE = re.compile(r"-(?=[\"«(\[]\w)")  # anti-"war" has no word fragment
_QUOTE_BEFORE_PARTICLE = re.compile(r"['\"」』》〉](?<=\w.)(?=[가-힣])")  # Korean: '사과'를
# Digits reach this pass only if they have no certain reading; 3.5 must not become 3 5.
_NUMBER_SEPARATOR = re.compile(r"[-.,:/–'٫٬،⁄](?=\d)(?:(?<=\d.)|(?<=[-.])(?<![^ (\[\"].))")


def protect_number_separators(text: str) -> str:
    return _NUMBER_SEPARATOR.sub(lambda match: VERBATIM.encode_in_place(match[0]), text)


class PunctuationSplitter:
    def __init__(self, orthography: Orthography, listed_marks: Set[str] | None) -> None:
        """`listed_marks` are the marks to remove; None stands for all of them."""
        self._orthography = orthography
        self._listed_marks = listed_marks
        self.final_marks = frozenset(_SENTENCE_PUNCTUATION) - set(orthography.attached)
        """The marks that, after the last letter of a token, always become a break."""
        ignored = _SENTENCE_PUNCTUATION + ("" if "'" in orthography.attached else "'-")
        unusual = re.compile(rf"[^{_WORD_CHARACTERS}\s\ue200\ue201{ignored}]")
        self._find_unusual = unusual.findall

    def split_text(self, text: str) -> str:
        text = protect_number_separators(text)
        if self._listed_marks is None and not text.isascii():
            text = _QUOTE_BEFORE_PARTICLE.sub("", text)
        if "-" in text or ".." in text:
            text = _DASH_OR_ELLIPSIS.sub(_BREAK, _HYPHEN_BEFORE_QUOTE.sub(" ", text))
        text = _SYMBOL_RUN.sub(self._replace_run, text)
        return _LEADING_JOINER.sub("", text) if JOINERS[0] in text or JOINERS[1] in text else text

    def count_removed(self, before: str, after: str) -> Counter[str]:
        """Count the characters of `before`, apart from sentence punctuation, that `after` lacks."""
        characters = self._find_unusual(before)
        if characters and max(characters) >= "\ue000":  # a tag, whose brackets `after` has
            characters = self._find_unusual(VERBATIM.decode(before))
        return Counter(characters) - Counter(self._find_unusual(after) if characters else ())

    def _replace_run(self, match: re.Match[str]) -> str:
        run, text, orthography = match[0], match.string, self._orthography
        before = text[match.start() - 1 : match.start()].strip()
        after = text[match.end() : match.end() + 1].strip()
        if orthography.is_part_of_word(before, run, after):
            return run
        if before and not run.strip(ARMENIAN_INTONATION):
            return "" if self._listed_marks is None or run in self._listed_marks else run
        if orthography.has_rule_file and (before.isalpha() or after.isalpha()):
            run = run.replace("$", ",")  # the verbalizer saw no currency here: $Aix$
        start = len([*takewhile(orthography.is_attached, run)]) if before else 0
        end = len(run) - (
            len([*takewhile(orthography.is_attached, run[::-1])]) if after.strip(".") else 0
        )
        return "".join(
            char if index < start or index >= end or self._is_kept(char) else _BREAK
            for index, char in enumerate(run)
        )

    def _is_kept(self, char: str) -> bool:
        is_listed = char in (self._listed_marks or ())
        return is_mark(char) or (self._orthography.keeps_symbol(char) and not is_listed)
