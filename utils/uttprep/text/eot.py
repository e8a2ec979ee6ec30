"""Pass 2: Enriched Orthographic Transcription to its standard and faked spellings.

Constructs that cannot nest are rewritten first, each in one scan; brackets are then parsed with a
stack. docs/markup.md lists them all.
"""

import re
from dataclasses import dataclass
from typing import NamedTuple

from uttprep.errors import DataError
from uttprep.text.placeholders import AS_PRONOUNCED, GROUP_END, GROUP_START, VERBATIM
from uttprep.text.scripts import is_unspaced, is_word_character
from uttprep.text.tags import FORBIDDEN

MAX_NESTING = 32

_ANY_MARKUP = re.compile(r"[()\[\]{}<>/=$@*+§#~_]")
_ANY_FLAT = re.compile("[/$@*+§#~_]")
_SPACES = re.compile("[ \t]+")
# Letters and digits of the scripts with spaces, in which a symbol inside a word is not markup.
_SPACED = r"[^\W\u0e00-\u109f\u1780-\u17ff\u3000-\U0003ffff]"
_NAME = re.compile(
    rf"\$(?<!{_SPACED}\$)(?:([^$]*?)[,，] ?[TPS] ?/? ?\$|(?![\s\d.,])([^$]+)(?<! )\$(?!\d)"
    # With spaces inside, only capitalized words tell a name from two currency signs.
    r"|(?<!\d\$)(?<!\d \$) ?([^\W\d_a-zà-ÿ][^$\d,.;:!?]{0,60}?) ?\$(?! ?\d))"
)
_OPEN_NAME = re.compile(rf"\$(?<!{_SPACED}\$)(?=[^\W\d])")
_SLASHED = re.compile(
    rf"/(?<!{_SPACED}/)(?<![/:)]/)(?=[^\s/])(?:([^/\[\]$]+)(?<! )/(?!{_SPACED}))?"
)
_LAUGHING = re.compile("@ ?@")
_LABEL = re.compile(rf"(?:ipu|gpd|gpf)_(?<!{_SPACED}..._)\d+")
_EVENT = re.compile(r"[*+§@](?:(?<!\w@)|(?![a-z0-9-]+\.[a-z]))")  # not an e-mail address's @
# The pattern starts with one character class, for which `re` has a fast scan.
_STRUCTURE = re.compile(r"([()\[\]{}<>,，=](?:(?<!=)|[^\W\d_]{1,4}=))")
_WORD_CONTINUATION = re.compile(r"(?:\([^()]{1,20}\)){0,4}['-]?(.)")
_OPENER_OF = {")": "(", "]": "[", "}": "{", ">": "<"}
_PRONOUNCED = "\ue202"  # marks a word of the faked spelling that is not written as usual


class Spellings(NamedTuple):
    standard: str
    faked: str
    is_unclosed: bool = False


def parse_eot(text: str, *, removes_events: bool = False) -> Spellings:
    if not _ANY_MARKUP.search(text):
        return Spellings(text, text)
    return _EotParser(removes_events).parse_line(text)


@dataclass(slots=True)
class _Bracket:
    symbol: str
    fragment: int
    is_comparison: bool
    height: int = 1


class _EotParser:
    """Builds both spellings as lists of fragments; a closing bracket rewrites its contents."""

    def __init__(self, removes_events: bool) -> None:
        self.removes_events = removes_events
        self.standard: list[str] = []
        self.faked: list[str] = []
        self.commas: list[int] = []
        self.stack: list[_Bracket] = []
        self.depth = {"(": 0, "[": 0, "{": 0, "<": 0}
        self.is_unclosed = False

    def parse_line(self, text: str) -> Spellings:
        if "  " in text or "\t" in text:
            text = _SPACES.sub(" ", text)
        if _ANY_FLAT.search(text):
            text = self._rewrite_flat_constructs(text)
        end = 0
        for index, fragment in enumerate(_STRUCTURE.split(text)):
            end += len(fragment)
            if index % 2 == 0:
                if fragment:
                    self._append_fragment(fragment, fragment)
            elif fragment in ",，":
                self.commas.append(len(self.standard))
                self._append_fragment(fragment, fragment)
            elif fragment[0] == "=":
                self._append_fragment(" ", f" {fragment[1:-1]}{_PRONOUNCED} ")
            elif fragment in _OPENER_OF:
                self._close_bracket(fragment, text, end)
            else:
                self._open_bracket(fragment, text[end : end + 1])
        while self.stack:
            self._discard_unclosed_bracket()
        return Spellings(
            "".join(self.standard), _protect_pronounced_words("".join(self.faked)), self.is_unclosed
        )

    def _rewrite_flat_constructs(self, text: str) -> str:
        if "$" in text:
            text, unclosed = _OPEN_NAME.subn(" ", _NAME.sub(_rewrite_name, text))
            self.is_unclosed |= unclosed > 0
        if "/" in text:
            text = _SLASHED.sub(self._rewrite_slashes, text)
        if "@" in text:
            symbols = _LAUGHING.findall(text)
            if len(symbols) > 1:
                text = _LAUGHING.sub(" ", text, len(symbols) // 2 * 2)
            self.is_unclosed |= "@@" in text  # whereas a lone `@ @` is two laughs
            text = text.replace("@@", " ")
        if "_" in text:
            text = _LABEL.sub(" ", text)
        text = text.replace("#", " ").replace("~", " ")
        return _EVENT.sub(
            " " if self.removes_events else lambda event: VERBATIM.encode(event[0]), text
        )

    def _rewrite_slashes(self, match: re.Match[str]) -> str:
        inside, start = match[1], match.start()
        if inside is None:
            self.is_unclosed |= start == 0 or match.string[start - 1] in " ,"
            return "/"
        if "," in inside or "，" in inside:
            return f"<{inside}>"
        if any(map(is_unspaced, inside)):
            return match[0]
        phones = "".join(filter(str.isprintable, VERBATIM.decode(inside).replace(" ", "")))
        token = f"/{phones}/"
        return match[0] if FORBIDDEN.search(token) else VERBATIM.encode(token)

    def _append_fragment(self, standard: str, faked: str) -> None:
        self.standard.append(standard)
        self.faked.append(faked)

    def _open_bracket(self, symbol: str, following: str) -> None:
        is_comparison = symbol == "<" and not following.isalpha()
        self.stack.append(_Bracket(symbol, len(self.standard), is_comparison))
        self.depth[symbol] += 1
        fallback = symbol if is_comparison else " "
        self._append_fragment(fallback, fallback)

    def _pop_bracket(self, levels_closed: int) -> _Bracket:
        bracket = self.stack.pop()
        self.depth[bracket.symbol] -= 1
        if self.stack:
            self.stack[-1].height = max(self.stack[-1].height, bracket.height + levels_closed)
        return bracket

    def _discard_unclosed_bracket(self) -> None:
        self.is_unclosed |= not self._pop_bracket(0).is_comparison

    def _close_bracket(self, symbol: str, text: str, end: int) -> None:
        if not self.depth[_OPENER_OF[symbol]]:
            self.is_unclosed |= symbol != ">"
            self._append_fragment(symbol, symbol)
            return
        while self.stack[-1].symbol != _OPENER_OF[symbol]:
            self._discard_unclosed_bracket()
        bracket = self._pop_bracket(1)
        if bracket.height > MAX_NESTING:
            raise DataError(f"brackets are nested more than {MAX_NESTING} deep; remove some")
        start, commas = bracket.fragment, []
        while self.commas and self.commas[-1] > start:
            commas.append(self.commas.pop())
        if symbol == ")":
            rewritten = self._rewrite_parentheses(start, text, end)
        elif commas:
            rewritten = self._rewrite_alternatives(symbol, start, commas[::-1])
        elif symbol == ">":
            opener, closer = "<>" if bracket.is_comparison else "  "
            standard, faked = self._join_fragments(start, len(self.standard))
            rewritten = opener + standard + closer, opener + faked + closer
        else:
            rewritten = " ", " "
        del self.standard[start:], self.faked[start:]
        self._append_fragment(*rewritten)

    def _join_fragments(self, start: int, end: int) -> tuple[str, str]:
        return "".join(self.standard[start + 1 : end]), "".join(self.faked[start + 1 : end])

    def _rewrite_parentheses(self, start: int, text: str, end: int) -> tuple[str, str]:
        before = self.standard[start - 1][-2:].rstrip("'-")[-1:] if start else ""
        after = _WORD_CONTINUATION.match(text, end)
        if any(map(is_word_character, before + (after[1] if after else ""))):
            return self._join_fragments(start, len(self.standard))[0], _PRONOUNCED
        return " ", " "

    def _rewrite_alternatives(self, symbol: str, start: int, commas: list[int]) -> tuple[str, str]:
        end = len(self.standard)
        commas = [comma for comma in commas if not self._is_inside_number(comma)] or commas
        standard, faked = self._join_fragments(start, commas[0])
        if symbol == "]":
            faked = self._join_fragments(commas[0], (*commas, end)[1])[1]
            faked = " ".join(word + _PRONOUNCED for word in faked.split())
            if " " in standard.strip():
                standard = f"{GROUP_START} {standard} {GROUP_END}"
        return f" {standard} ", f" {faked} "

    def _is_inside_number(self, comma: int) -> bool:
        before, after = self.standard[comma - 1], "".join(self.standard[comma + 1 : comma + 2])
        return before[-1:].isdigit() and after[:1].isdigit()


def _rewrite_name(match: re.Match[str]) -> str:
    has_suffix = match.string.startswith(("'", "-"), match.end())  # $Paul$'s
    return f" {match[1] or match[2] or match[3] or ''}{'' if has_suffix else ' '}"


def _protect_pronounced_words(faked: str) -> str:
    if _PRONOUNCED not in faked:
        return faked
    words = faked.split(" ")
    for index, word in enumerate(words):
        if _PRONOUNCED in word:
            word = word.replace(_PRONOUNCED, "")
            words[index] = AS_PRONOUNCED.encode(word) if word.isalpha() else word
    return " ".join(words)
