"""Rewrite rules of a language file: a pattern, its left context and an output template."""

import re
from collections.abc import Mapping
from functools import cached_property
from typing import Any

from uttprep.text.spoken.grammar import Grammar
from uttprep.text.spoken.patterns import MAX_CONTEXT_CHARS, Substitution

_FIELD = re.compile(r"\{(\w*)(?::(\w+) ?([^}]*))?\}")
_OPTIONAL = re.compile(r"\[([^\]]*)\]")
# A match must not end inside a number.
_NUMBER_BOUNDARY = r"(?!(?<=\d)[.,]?\d)"

type Captures = Mapping[str, str]


class RewriteRule:
    """One entry of a list of rules, such as `signs`: see docs/contributing/language-rules.md."""

    def __init__(self, entry: Mapping[str, Any], grammar: Grammar, flags: int) -> None:
        self.entry, self._grammar, self._flags = entry, grammar, flags
        self._template: str = entry.get("say", grammar.templates.get(entry.get("template", ""), ""))
        self._takes_unit = "{unit" in self._template or " unit}" in self._template

    @property
    def is_enabled(self) -> bool:
        """False if the language lacks the template, or a word of `say`, that the rule needs."""
        if "template" in self.entry and self.entry["template"] not in self._grammar.templates:
            return False
        words = re.findall(r"\{:(\w+)", self._template)
        return all(word in self._grammar.vocabulary for word in words)

    @cached_property
    def pattern(self) -> re.Pattern[str]:
        if "match" not in self.entry:
            return re.compile("")
        pattern = self._grammar.expand_pattern(self.entry["match"])
        boundaries = _NUMBER_BOUNDARY + self._grammar.boundary_pattern
        return re.compile(f"(?:{pattern}){boundaries}", self._flags)

    def apply_to_match(
        self, match: re.Match[str], min_start: int, *, checks_context: bool = True
    ) -> Substitution | None:
        """Verbalize `match` if its context matches. Text before `min_start` is already consumed."""
        text, (start, end) = match.string, match.span()
        prefix = None
        if "prefix" in self.entry:
            if not (prefix := self._search_left("prefix", text, start, min_start)):
                return None
            start = prefix.start()
        if checks_context and (
            ("before" in self.entry and not self._search_left("before", text, start))
            or ("not_before" in self.entry and self._search_left("not_before", text, start))
        ):
            return None
        fields = prefix.groupdict() | match.groupdict() if prefix else match.groupdict()
        if "rising" in self.entry:
            low, high = (self._grammar.speller.parse_value(fields[n]) for n in self.entry["rising"])
            if low >= high:
                return None
        if self._takes_unit and (unit := self._grammar.quantities.match_unit_suffix(text, end)):
            fields["unit"], end = unit
        words = self._render_template(fields, text, start, end)
        return None if words is None else Substitution(start, end, words)

    def _search_left(self, key: str, text: str, end: int, start: int = 0) -> re.Match[str] | None:
        pattern = self._grammar.compile_left_context(self.entry[key], self._flags)
        return pattern.search(text, max(start, end - MAX_CONTEXT_CHARS), end)

    @cached_property
    def _template_segments(self) -> list[tuple[bool, list[str]]]:
        """Pairs of (is_optional, [literal, name, format_name, argument, literal, ...])."""
        segments = _OPTIONAL.split(self._template)
        return [(index % 2 == 1, _FIELD.split(segment)) for index, segment in enumerate(segments)]

    def _render_template(self, fields: Captures, text: str, start: int, end: int) -> str | None:
        """Return None if a capture, form or table entry is missing, which skips the rule."""
        grammar, output = self._grammar, []
        for is_optional, pieces in self._template_segments:
            if not all(fields.get(name) for name in pieces[1::4] if name):
                if is_optional:
                    continue
                return None
            output.append(pieces[0])
            for index in range(1, len(pieces), 4):
                name, format_name, argument, literal = pieces[index : index + 4]
                words: str | None
                if not name:
                    words = grammar.vocabulary[format_name]
                elif format_name == "count":
                    noun = fields.get("unit", "") if argument == "unit" else argument
                    case = grammar.quantities.find_case(text, start)
                    words = grammar.quantities.verbalize_count(fields[name], noun, case)
                elif format_name == "agreeing":
                    words = grammar.quantities.verbalize_range_start(text, start)
                elif format_name in grammar.selectors:
                    form = grammar.select_form(format_name, text, start, end)
                    words = form and grammar.verbalize_field(name, fields[name], form, argument)
                else:
                    words = grammar.verbalize_field(name, fields[name], format_name, argument)
                if words is None:
                    return None
                output += words, literal
        return "".join(output)


def load_rules(name: str, grammar: Grammar) -> list[RewriteRule]:
    flags = re.NOFLAG if name == "word_rules" else re.IGNORECASE
    rules = (RewriteRule(entry, grammar, flags) for entry in grammar.config[name])
    return [rule for rule in rules if rule.is_enabled]


def apply_first_rule(
    rules: list[RewriteRule], text: str, index: int, min_start: int
) -> Substitution | None:
    for rule in rules:
        match = rule.pattern.match(text, index)
        if match and (substitution := rule.apply_to_match(match, min_start)):
            return substitution
    return None
