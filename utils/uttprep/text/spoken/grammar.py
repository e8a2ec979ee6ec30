"""The definitions that the rules of a language refer to: patterns, tables, forms and selectors."""

import re
from collections.abc import Mapping
from functools import cache, cached_property
from itertools import filterfalse
from typing import Any

from uttprep.text.spoken.nouns import NounInflector
from uttprep.text.spoken.number_words import NumberSpeller
from uttprep.text.spoken.numerals import parse_roman_numeral
from uttprep.text.spoken.patterns import (
    MAX_CONTEXT_CHARS,
    build_boundary_pattern,
    build_trie_pattern,
    expand_keys,
    join_pattern_lines,
)
from uttprep.text.spoken.quantities import QuantityVerbalizer

_NAMED_PATTERN = re.compile(r"(?<!\?P)<([a-z_]+)([0-9]?)>")
_GROUP_NAME = re.compile(r"\(\?P<\w+>")


class Grammar:
    def __init__(self, config: Mapping[str, Any]) -> None:
        self.config = config
        self.speller = speller = NumberSpeller(config)
        self.inflector = NounInflector(speller, config)
        self.boundary_pattern = build_boundary_pattern(config["letters"])
        self.vocabulary: dict[str, str] = config["say"]
        self.templates: dict[str, str] = config["templates"]
        self.selectors: dict[str, list[dict[str, str]]] = config["selectors"]
        self.compile_left_context = cache(self._compile_left_context)
        self._compile_right_context = cache(lambda p: re.compile(self.expand_pattern(p), re.I))
        self._tables = {name: _build_table(rows) for name, rows in config["tables"].items()}
        self._patterns: dict[str, str] = {
            "integer": speller.integer_pattern,
            "number": speller.pattern,
            "unspaced_letter": "(?!)" if speller.space else r"[^\W\da-z]|[ា-៓]",
            **{name: join_pattern_lines(pattern) for name, pattern in config["patterns"].items()},
        }

    @cached_property
    def quantities(self) -> QuantityVerbalizer:
        return QuantityVerbalizer(self.speller, self.inflector, self.config)

    def expand_pattern(self, pattern: str) -> str:
        """Replace each `<name>` with its pattern. The first occurrence is a named group."""
        captured_names = set()

        def build_group(match: re.Match[str]) -> str:
            name = match[1] + match[2]
            opening = "(?:" if name in captured_names else f"(?P<{name}>"
            captured_names.add(name)
            return f"{opening}{_NAMED_PATTERN.sub(build_group, self._get_pattern(match[1]))})"

        # Digits are ASCII by now, and `re` compiles the escape faster than the class.
        return _NAMED_PATTERN.sub(build_group, pattern).replace("[0-9]", r"\d")

    def build_alternation(self, patterns: list[str]) -> str:
        """Match any of `patterns`, without capturing groups."""
        return _GROUP_NAME.sub("(?:", self.expand_pattern(f"(?:{'|'.join(patterns) or '(?!)'})"))

    def expand_starts(self, starts: str) -> list[str]:
        """Split the `starts` of a word rule. `<name>` stands for the spellings in that table."""

        def list_spellings(match: re.Match[str]) -> str:
            return " ".join(match[1] + key for key in self.config["tables"][match[2]])

        return re.sub(r"(\.?)<(\w+)>", list_spellings, starts).split()

    def select_form(self, selector: str, text: str, start: int, end: int) -> str | None:
        """Return the `form` of the first entry whose context matches around `text[start:end]`."""
        window_start = max(0, start - MAX_CONTEXT_CHARS)
        for entry in self.selectors[selector]:
            before, after = entry.get("before"), entry.get("after")
            if after and not self._compile_right_context(after).match(text, end):
                continue
            if not before or self.compile_left_context(before).search(text, window_start, start):
                return entry["form"]
        return None

    def verbalize_field(
        self, name: str, written: str, format_name: str | None, argument: str
    ) -> str | None:
        """Render the field `{name:format_name argument}`; None if `written` has no spoken form."""
        base_name = name.rstrip("0123456789")
        format_name = format_name or (base_name if base_name in self._tables else "cardinal")
        if format_name in self._tables:
            return self._tables[format_name].get(written.lower().lstrip("0"))
        match format_name:
            case "text":
                return written
            case "letters":
                return " ".join(filter(str.isalpha, written))
            case "digits":
                return self.speller.spell_digits(written, argument or "cardinal")
            case "groups":
                return self.speller.spell_groups(written)
            case "pairs":
                return self.speller.spell_groups(" ".join(re.findall("[0-9]{1,2}", written)))
            case "parts":
                parts = re.findall("[0-9]+", written)
                spoken = (self.verbalize_field("", part, argument, "") or "" for part in parts)
                space = self.speller.space
                return (space + self.vocabulary.get("dot", "") + space).join(spoken)
            case "name":
                return self.inflector.inflect_noun(written, argument)
        if written[0].isdecimal():
            return self.speller.spell_number(written, format_name)
        value = parse_roman_numeral(written)
        return self.speller.spell_integer(value, format_name) if value else None

    def _get_pattern(self, name: str) -> str:
        if name not in self._patterns:
            spellings = filterfalse(str.isdecimal, self._tables[name])
            self._patterns[name] = build_trie_pattern(spellings)
        return self._patterns[name]

    def _compile_left_context(self, pattern: str, flags: int = re.IGNORECASE) -> re.Pattern[str]:
        return re.compile(rf"{self.boundary_pattern}(?:{self.expand_pattern(pattern)})\Z", flags)


def _build_table(rows: list[str] | Mapping[str, str]) -> dict[str, str]:
    """A list row maps each of its spellings, and its 1-based index, to its first spelling."""
    if isinstance(rows, list):
        rows = {f"{row} {n}": row.split()[0].replace("_", " ") for n, row in enumerate(rows, 1)}
    return {key.lower(): words for key, words in expand_keys(rows).items()}
