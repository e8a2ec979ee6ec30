"""Scans a line. Numbers are processed first, because their rules match adjacent abbreviations."""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import cached_property, lru_cache
from typing import Any

from uttprep.text.spoken.grammar import Grammar
from uttprep.text.spoken.numerals import NON_ASCII_NUMERALS, normalize_numerals
from uttprep.text.spoken.patterns import (
    COMBINING_MARK,
    Substitution,
    build_key_pattern,
    build_trie_pattern,
    join_pattern_lines,
    look_up_key,
)
from uttprep.text.spoken.rules import RewriteRule, apply_first_rule, load_rules

Finder = Callable[[str, int], re.Match[str] | None]
Matcher = Callable[[str, int, int], Substitution | None]
"""Parameters: text, index, and min_start (the end of the previous substitution)."""

_MAX_SIGN_CHARS = 6
_MAX_PROCLITIC_CHARS = 6
_TRIGGER_CHARS = 4
_ROMAN_STARTS = "I V X L"
_WORD_END = "\0"
# `re` scans an explicit class faster than \W.
_WORD_DELIMITER = "[ -/:-@[-`{-~¡«»¿–—…〜～]"
_find_digit = re.compile("[0-9]").search
_ADDRESS = re.compile(
    r"(?a)(?<![\w-])(?:(?:[\w-]{1,64}+\.){0,4}[\w-]{1,64}+@|www\.)"
    r"(?:[\w-]{1,63}+\.){1,4}[A-Za-z]{2,24}\b"
)
# The cleaning pass keeps this space between digits, where it is an unambiguous group separator.
_NARROW_SPACE = "\u202f"
_GROUPING_SPACE = re.compile(_NARROW_SPACE + "(?=[0-9]{3}(?![0-9]))")


class LineScanner:
    def __init__(self, config: Mapping[str, Any]) -> None:
        self._config, self.grammar = config, Grammar(config)
        self._space: str = config["space"]
        self._abbreviations: dict[str, str] = config["abbreviations"]
        self._transliteration = str.maketrans(*config["characters"])
        self.postprocess = lru_cache(maxsize=4096)(self._apply_edits)
        self._find_proclitic = re.compile(rf"(?:{config['proclitics']})\Z").search
        self._match_enclitic = re.compile(join_pattern_lines(config["enclitics"])).match
        self._signs = [s for s in [*config["currencies"], *"%‰"] if not (s[1:] or s.isalpha())]
        initials = re.escape("".join(s.strip()[0] for s in [*config["symbols"], *self._signs]))
        self._numeral_or_symbol = re.compile(f"[0-9{NON_ASCII_NUMERALS}{initials}@]")
        self._find_symbol_trigger = re.compile(f"[{initials}]").search
        self._word_rules = load_rules("word_rules", self.grammar)
        self._find_word_trigger = re.compile(self._build_word_trigger_pattern(), re.M).search

    def verbalize_text(self, text: str) -> str:
        if "@" in text or "www." in text:
            text = _ADDRESS.sub(self._verbalize_address, text)
        if self._numeral_or_symbol.search(text):
            text = self.normalize_numbers(text)
            text = self.apply_substitutions(text, self.find_numbers(text))
            if self._find_symbol_trigger(text):
                text = self._symbol_pattern.sub(self._verbalize_symbol, text)
        padded = " " + text
        if self._find_word_trigger(padded):
            substitutions = _find_substitutions(padded, self._find_word_trigger, self.match_word)
            return self.apply_substitutions(padded, substitutions).removeprefix(" ")
        return text

    def normalize_numbers(self, text: str) -> str:
        text = normalize_numerals(text)
        if _NARROW_SPACE in text:
            mark = self._config["group_marks"][:1] or " "
            text = _GROUPING_SPACE.sub(mark, text).replace(_NARROW_SPACE, " ")
        return text

    def find_numbers(self, text: str) -> Iterator[Substitution]:
        """The default reading of each number of `text`, which `normalize_numbers` returned."""
        return _find_substitutions(text, _find_digit, self._match_number)

    def find_other_readings(self, text: str) -> Iterator[Substitution]:
        """The first number of `text` by each rule that matches it, whatever precedes it."""
        if digit := _find_digit(text):
            for rule in self._number_rules["rules"] + self._number_rules["fallback_rules"]:
                match = rule.pattern.match(text, digit.start())
                if match and (substitution := rule.apply_to_match(match, 0, checks_context=False)):
                    yield substitution

    def apply_substitutions(self, text: str, substitutions: Iterable[Substitution]) -> str:
        pieces: list[str] = []
        consumed = 0
        for start, end, words in substitutions:
            # A trailing hyphen would mark the preceding word as truncated.
            before = text[consumed:start].removesuffix("-")
            pieces += self._separate_left(before), self.postprocess(words)
            consumed = end
            if enclitic := self._match_enclitic(text, end):
                consumed = enclitic.end(enclitic.lastindex) if enclitic.lastindex else end
            elif not text.startswith(("'", " "), end):
                # In unspaced scripts only a single character may join the next word: 一个.
                pieces.append(" " if words[1:] else self._space)
            if text.startswith("-", consumed) and text[consumed + 1 : consumed + 2].isalpha():
                consumed += 1
        return "".join(pieces) + text[consumed:]

    def _separate_left(self, before: str) -> str:
        """Append the space that separates `before` from a spoken form, unless it is a proclitic.

        In unspaced scripts it stops the segmenter from joining the two: 了 一百, not 了一 百.
        """
        if not before:
            return self._space
        window_start = max(0, len(before) - _MAX_PROCLITIC_CHARS)
        is_complete = before[-1] == " " or self._find_proclitic(before, window_start)
        return before if is_complete else before + " "

    def _apply_edits(self, words: str) -> str:
        for pattern, replacement in self._config["edit"]:
            words = re.sub(pattern, replacement, words)
        return words.translate(self._transliteration)

    def _match_number(self, text: str, index: int, min_start: int) -> Substitution:
        quantities, rules = self.grammar.quantities, self._number_rules
        has_sign = self._find_sign(text, max(min_start, index - _MAX_SIGN_CHARS), index)
        return (
            quantities.verbalize_prefixed_amount(text, index, min_start)
            or quantities.verbalize_unit_power(text, index, min_start)
            or (has_sign and apply_first_rule(rules["signs"], text, index, min_start))
            or apply_first_rule(rules["rules"], text, index, min_start)
            or quantities.verbalize_suffixed_amount(text, index)
            or apply_first_rule(rules["fallback_rules"], text, index, min_start)
            or quantities.verbalize_bare_number(text, index)
        )

    @cached_property
    def _number_rules(self) -> dict[str, list[RewriteRule]]:
        return {n: load_rules(n, self.grammar) for n in ("signs", "rules", "fallback_rules")}

    @cached_property
    def _find_sign(self) -> Callable[[str, int, int], re.Match[str] | None]:
        """A single search for all sign prefixes, because most numbers have none."""
        prefixes = [rule.entry["prefix"] for rule in self._number_rules["signs"]]
        return re.compile(rf"(?i:{self.grammar.build_alternation(prefixes)})\Z").search

    @cached_property
    def _symbol_pattern(self) -> re.Pattern[str]:
        """A currency sign adjacent to a letter is part of a name, or markup: `Ke$ha`."""
        letter = self._config["letters"]
        sign = f"(?<!{letter}){build_trie_pattern(self._signs)}(?!{letter})"
        return re.compile(f"{build_trie_pattern(self._config['symbols'])}|{sign}")

    def _verbalize_symbol(self, match: re.Match[str]) -> str:
        words = self._config["symbols"].get(match[0])
        if words is None:
            noun = self._config["currencies"].get(match[0]) or self._config["units"][match[0]]
            category = self.grammar.speller.get_plural_category("1000")
            words = self.grammar.inflector.inflect_noun(noun, category)
        return self._space + self.postprocess(words) + self._space

    def _verbalize_address(self, match: re.Match[str]) -> str:
        """Verbalize the separators and digits of an e-mail or web address."""
        vocabulary, spell_groups = self.grammar.vocabulary, self.grammar.speller.spell_groups
        words = match[0].replace("www.", "w w w.").replace("@", f" {vocabulary.get('at', '')} ")
        words = words.replace(".", f" {vocabulary.get('dot', '')} ")
        # Digits in an address are not quantities: the m of 3m.com is not a unit.
        return self.postprocess(re.sub("[0-9]{1,2}", lambda r: f" {spell_groups(r[0])} ", words))

    def _build_word_trigger_pattern(self) -> str:
        """Match up to the first character of an abbreviation or of the match of a word rule."""
        grammar, entries = self.grammar, [rule.entry for rule in self._word_rules]
        matches = [entry["match"] for entry in entries] + [build_key_pattern(self._abbreviations)]
        full_pattern = grammar.build_alternation(matches) + grammar.boundary_pattern
        starts = [
            start + _WORD_END * (len(start) == 1 and start.isascii())
            for entry in entries
            for start in grammar.expand_starts(entry.get("starts", _ROMAN_STARTS))
        ]
        for key in self._abbreviations:
            spellings = (key, key.capitalize(), key.upper()) if key.islower() else (key,)
            starts += (spelling + _WORD_END * key[-1].isalpha() for spelling in spellings)
        if not starts:
            return "(?!)"
        # This search runs on every line; a trie of literal prefixes rejects most words early.
        after_dot = _build_start_pattern(start[1:] for start in starts if start[0] == ".")
        others = _build_start_pattern(start for start in starts if start[0] != ".")
        lookahead = rf"(?={others}|(?<=\.){after_dot})(?={full_pattern})"
        initials = re.escape("".join(sorted({start.removeprefix(".")[0] for start in starts})))
        if self._space:
            return f"{_WORD_DELIMITER}[{initials}](?<={lookahead}.)"
        return f"[{initials}](?<![A-Za-z].)(?<={lookahead}.)"

    @cached_property
    def _abbreviation_pattern(self) -> re.Pattern[str]:
        letter = self._config["letters"]
        # Not the start of `M.D.` or `d'or`, nor the end of `U.S.` or `I'm`.
        start = rf"(?<!{COMBINING_MARK})(?<!\b{letter}\.)(?<!{letter}'(?={letter}\b))"
        end = rf"{self.grammar.boundary_pattern}(?!{COMBINING_MARK}|(?<=\.){letter}\.)"
        return re.compile(start + build_key_pattern(self._abbreviations) + end)

    def match_word(self, text: str, index: int, min_start: int) -> Substitution | None:
        if substitution := apply_first_rule(self._word_rules, text, index, min_start):
            return substitution
        match = self._abbreviation_pattern.match(text, index)
        if not (match and (words := look_up_key(self._abbreviations, match[0]))):
            return None
        return Substitution(index, match.end(), words.capitalize() if match[0].istitle() else words)


def _find_substitutions(text: str, find: Finder, match_at: Matcher) -> Iterator[Substitution]:
    """Apply `match_at` at the last character of each trigger that `find` returns."""
    consumed = index = 0
    while trigger := find(text, index):
        index = trigger.end()
        if substitution := match_at(text, index - 1, consumed):
            yield substitution
            index = consumed = substitution.end


def _build_start_pattern(starts: Iterable[str]) -> str:
    return build_trie_pattern(
        (start[:_TRIGGER_CHARS] for start in starts),
        lambda char: "(?![a-z])" if char == _WORD_END else re.escape(char),
    )
