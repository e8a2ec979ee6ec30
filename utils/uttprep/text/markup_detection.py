"""Pass 2 for plain text, and detection of transcription markup in it."""

import re
from collections import Counter
from collections.abc import Collection, Iterable
from itertools import compress

from uttprep.errors import DataError, format_count

_MAX_MARKUP_RATIO = 0.01
_LOWER = "[a-zß-öø-ÿœā-žа-яα-ω]"
_LETTER = r"[^\W\d_]"
# Optional suffixes in plain text: ami(e)s, friend(s), Lehrer(innen).
_SUFFIXES = "[nlt]?es?|[nlt]?s|[aio]s?|n|x|en|in|innen|ren|ies|rice|trice"
_SUFFIX = rf"(?<={_LETTER}{{3}}\()(?:{_SUFFIXES})\)s?(?!\w)"
# friend(s), (s)he, [T]he; but three letters may well be a word with no space typed before it.
_INSIDE_WORD = re.compile(
    rf"[(\[](?:(?<={_LOWER}.)|(?<=\b[A-Z].)|(?={_LETTER}+[)\]]{_LOWER}))"
    rf"({_LOWER}{{1,2}}|{_SUFFIXES}|[A-Z](?=.{_LOWER}))[)\]]"
)
_MAY_BE_MARKUP = re.compile(r"[(\[{<=$@_]")
_EOT_CONSTRUCT = re.compile(
    rf"\((?!{_SUFFIX})"
    rf"(?:(?<={_LOWER}\(){_LOWER}{{1,4}}\)|(?!s\)he|re\)){_LOWER}{{1,4}}\){_LOWER})"
    rf"|\[{_LETTER}[^\[\],]*, ?(?:{_LETTER}|/)[^\[\],]*\]"
    rf"|<{_LETTER}[^<>,]*,[^<>]+>"
    rf"|\{{{_LETTER}[^{{}}]*\}}"
    rf"|=(?<!\S=){_LETTER}=(?!\S)"
    rf"|\$(?<!\w\$){_LETTER}[^$]*(?<=[^\s\d])\$(?!\d)"
    r"|@ ?@|(?:ipu|gpd|gpf)_\d"
)
# The more specific first: {BREATH} would also be an EOT comment.
_CONSTRUCTS = {
    "switchboard": re.compile(
        r"(?i)\[(?:(?<=[a-z']\[)[a-z']+\]-(?!\w)|(?<=-\[)(?<!\S-\[)[a-z']+\][a-z]|laughter-[a-z]"
        r"|(?<!\S\[)[a-z']+'[a-z]*/[a-z']+\])|_(?<=[a-z]_)(?<!ipu_|gpd_|gpf_)1(?!\S)"
    ),
    "sphinx": re.compile(r"\((?<=[A-Za-z']\()[2-9]\)(?!\S)|\{[A-Z]{2,}\}"),
    "eot": _EOT_CONSTRUCT,
}


def remove_inner_brackets(text: str) -> str:
    """Remove brackets around a few letters of a word without splitting the word."""
    return _INSIDE_WORD.sub(r"\1", text) if "(" in text or "[" in text else text


def find_markup(line: str) -> tuple[str, re.Match[str]] | None:
    """Find a construct that plain text does not contain, and the name of its markup."""
    if _MAY_BE_MARKUP.search(line):
        for markup, pattern in _CONSTRUCTS.items():
            if match := pattern.search(line):
                return markup, match
    return None


class MarkupDetector:
    """Prevents transcripts with markup from being read as plain, and their comments as speech."""

    def __init__(self, label_format: str = "{}") -> None:
        self._label_format, self._line_count = label_format, 0
        self._markup_counts: Counter[str] = Counter()
        self._examples: dict[str, str] = {}

    def add_lines(self, labels: Iterable[object], lines: Collection[str]) -> None:
        self._line_count += len(lines)
        for label, line in compress(
            zip(labels, lines, strict=True), map(_MAY_BE_MARKUP.search, lines)
        ):
            if found := find_markup(line):
                markup, start = found[0], max(0, found[1].start() - 60)
                self._markup_counts[markup] += 1
                excerpt = ("..." if start else "") + line[start : start + 200]
                self._examples.setdefault(markup, f"{self._label_format.format(label)} {excerpt}")

    def raise_if_detected(self, source: object) -> None:
        if self._markup_counts.total() > _MAX_MARKUP_RATIO * self._line_count:
            [(markup, _)] = self._markup_counts.most_common(1)
            raise DataError(
                f"{source} has transcription markup in {self._markup_counts.total():,} of "
                f"{format_count(self._line_count, 'line')}, such as:\n  {self._examples[markup]}\n"
                f"Add --markup {markup} to read it, or --markup plain to keep bracketed words."
            )
