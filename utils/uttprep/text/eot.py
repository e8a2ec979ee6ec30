"""Pass 2: Enriched Orthographic Transcription to its standard and faked spellings.

Constructs that cannot nest are rewritten first, each in one scan; brackets are then parsed with a
stack. docs/markup.md lists them all.
"""

import re
from dataclasses import dataclass
from itertools import filterfalse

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


def parse_eot(text: str, *, removes_events: bool) -> tuple[str, str, bool]:
    """The standard spelling, the faked one, and whether a construct is unclosed."""
    if not _ANY_MARKUP.search(text):
        return text, text, False
    return _EotParser().parse_line(text, removes_events)


@dataclass(slots=True)
class _Bracket:
    symbol: str
    fragment: int
    is_comparison: bool
    height: int = 1


class _EotParser:
    """Builds a list of (standard, faked) fragments; a closing bracket rewrites its contents."""

    def __init__(self) -> None:
        self.fragments: list[tuple[str, str]] = []
        self.commas: list[int] = []
        self.stack: list[_Bracket] = []
        self.depth = {"(": 0, "[": 0, "{": 0, "<": 0}
        self.is_unclosed = False

    def parse_line(self, text: str, removes_events: bool) -> tuple[str, str, bool]:
        if "  " in text or "\t" in text:
            text = _SPACES.sub(" ", text)
        if _ANY_FLAT.search(text):
            text = self._rewrite_flat_constructs(text)
            text = _EVENT.sub(" " if removes_events else lambda m: VERBATIM.encode(m[0]), text)
        end = 0
        for index, part in enumerate(_STRUCTURE.split(text)):
            end += len(part)
            if index % 2 == 0:
                if part:
                    self.fragments.append((part, part))
            elif part in ",，":
                self.commas.append(len(self.fragments))
                self.fragments.append((part, part))
            elif part[0] == "=":
                self.fragments.append((" ", f" {part[1:-1]}{_PRONOUNCED} "))
            elif part in _OPENER_OF:
                self.fragments.append(self._close_bracket(part, text, end))
            else:
                is_comparison = part == "<" and not text[end : end + 1].isalpha()
                self.stack.append(_Bracket(part, len(self.fragments), is_comparison))
                self.depth[part] += 1
                self.fragments.append((part, part) if is_comparison else (" ", " "))
        self.is_unclosed |= not all(bracket.is_comparison for bracket in self.stack)
        standard, faked = _join_fragments(self.fragments)
        return standard, _protect_pronounced_words(faked), self.is_unclosed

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
        return text.replace("#", " ").replace("~", " ")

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

    def _close_bracket(self, symbol: str, text: str, end: int) -> tuple[str, str]:
        """Remove the fragments of the bracket, and return the one that replaces them."""
        opener = _OPENER_OF[symbol]
        if not self.depth[opener]:
            self.is_unclosed |= symbol != ">"
            return symbol, symbol
        height = 1
        while True:
            bracket = self.stack.pop()
            self.depth[bracket.symbol] -= 1
            height = max(height, bracket.height)
            if bracket.symbol == opener:
                break
            self.is_unclosed |= not bracket.is_comparison
        if height > MAX_NESTING:
            raise DataError(f"brackets are nested more than {MAX_NESTING} deep; remove some")
        if self.stack:
            self.stack[-1].height = max(self.stack[-1].height, height + 1)
        start, commas = bracket.fragment, []
        while self.commas and self.commas[-1] > start:
            commas.append(self.commas.pop() - start - 1)
        contents = self.fragments[start + 1 :]
        del self.fragments[start:]
        if symbol == ")":
            before = self.fragments[-1][0][-2:].rstrip("'-")[-1:] if start else ""
            after = _WORD_CONTINUATION.match(text, end)
            if any(map(is_word_character, before + (after[1] if after else ""))):
                return _join_fragments(contents)[0], _PRONOUNCED
        elif commas:
            return _rewrite_alternatives(symbol, contents, commas[::-1])
        elif symbol == ">":
            left, right = "<>" if bracket.is_comparison else "  "
            return _join_fragments([(left, left), *contents, (right, right)])
        return " ", " "


def _join_fragments(fragments: list[tuple[str, str]]) -> tuple[str, str]:
    return "".join([pair[0] for pair in fragments]), "".join([pair[1] for pair in fragments])


def _rewrite_alternatives(
    symbol: str, fragments: list[tuple[str, str]], commas: list[int]
) -> tuple[str, str]:
    def is_inside_number(comma: int) -> bool:
        before, after = fragments[comma - 1 : comma], fragments[comma + 1 : comma + 2]
        return bool(before and after) and before[0][0][-1:].isdigit() and after[0][0][:1].isdigit()

    first, second, *_ = *(list(filterfalse(is_inside_number, commas)) or commas), len(fragments)
    standard, faked = _join_fragments(fragments[:first])
    if symbol == "]":
        words = _join_fragments(fragments[first + 1 : second])[1].split()
        faked = " ".join(word + _PRONOUNCED for word in words)
        if " " in standard.strip():
            standard = f"{GROUP_START} {standard} {GROUP_END}"
    return f" {standard} ", f" {faked} "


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
