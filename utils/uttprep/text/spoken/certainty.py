"""Without a rule file, a number stays as written unless its reading is certain."""

import datetime
import re
from functools import cached_property, lru_cache
from typing import Any

from uttprep.text.icu_library import list_rule_sets
from uttprep.text.placeholders import AS_PRONOUNCED, VERBATIM
from uttprep.text.scripts import UNSPACED
from uttprep.text.spoken.grammar import Grammar
from uttprep.text.spoken.nouns import SymbolTable
from uttprep.text.spoken.number_words import format_icu_message
from uttprep.text.spoken.numerals import NON_ASCII_NUMERALS, normalize_numerals
from uttprep.text.spoken.patterns import MAX_CONTEXT_CHARS, build_trie_pattern

OPENING_MARKS, CLOSING_MARKS = '"([{«‹»¿¡', '"()]}«»›,;:!?।॥۔،؛؟։՝።፣'
ORDINAL_DOT = VERBATIM.encode_in_place(".")
"""A dot that the later passes keep in its token."""
_NUMERAL = rf"[\d{NON_ASCII_NUMERALS}]"
_GENDERED_CARDINAL = re.compile("cardinal-(?:masculine|feminine|neuter|common|reale)")
# Other symbols this short abbreviate a word in some language: Lithuanian m., Hungarian Ft.
_AMBIGUOUS_UNIT = re.compile("(?i)(?![kcm]m|[km]g|ml|[kmgt]b|[kmg]w|hz)[a-z]{1,2}")
_IDENTIFIER = re.compile(r"0\d.*|\d{7,}(?<!000)")
_TIME = re.compile(r"(?:1?\d|2[0-4])\.[0-5]\d")
_YEAR = re.compile(r"(?:1[1-9]|20)\d\d")
_match_affix = re.compile(r"[-:'][^\W\d]").match
_match_word = re.compile(r" ([^\W\d_])").match
_match_sentence_rest = re.compile(r"\W{0,4}[\dA-Za-zÀ-ɏА-џ]").match
_find_detached_prefix = re.compile(r"[^\W\d][-\u05be\u0640] \Z").search
_find_latin_word = re.compile("[A-Za-z]{4}").search


class NumberGuard:
    """Hides each uncertain number from the rules, with the characters that touch it."""

    def __init__(self, grammar: Grammar) -> None:
        speller, config = grammar.speller, grammar.config
        self._speller, self._locale, self._config = speller, speller.locale, config
        self._currencies = SymbolTable(config["currencies"], config["letters"])
        units = config["currencies"] | config["units"] | config["attached_units"] | config["scales"]
        self._units = SymbolTable(units, config["letters"])
        char = r"[^\s—…]" if speller.space else rf"(?:\d|[^\s—…{UNSPACED}])"
        gap = rf"(?<={_NUMERAL})(?:\s(?:[-–/:x×] )?(?={_NUMERAL})| (?=[%‰°]))"
        self._expression = re.compile(
            rf"(?<!{char})(?:(?!{_NUMERAL}){char})*+{_NUMERAL}(?:{char}|{gap})*+"
        )
        self._split_number = re.compile(rf"([-−]?)(\D*)({speller.pattern})(.*)").fullmatch
        zero = speller.spell_integer(0, "cardinal")
        block = max(map(ord, zero)) & ~0x7F
        own_script = "." if block < 0x300 else f"[{chr(block)}-{chr(block + 0x7F)}]"
        self._find_own_script = re.compile(own_script).search
        self._match_percent = re.compile(config["patterns"]["leading_percent"]).fullmatch
        # The contexts in which the language inflects a number, from icu_corrections.toml.
        self._find_inflection = re.compile(config["uncertain"]).search
        self._has_genders = lru_cache(maxsize=4096)(self._compare_genders)

    def protect_numbers(self, text: str) -> str:
        """Encode the uncertain numbers of `text` with AS_PRONOUNCED."""
        is_romanized = not (self._find_own_script(text) or self._config["latin"])
        is_romanized = is_romanized and bool(_find_latin_word(text))

        def protect_match(match: re.Match[str]) -> str:
            before = text[max(0, match.start() - MAX_CONTEXT_CHARS) : match.start()]
            after = text[match.end() : match.end() + MAX_CONTEXT_CHARS]
            written = normalize_numerals(match[0]).strip()
            if not any(map(str.isdecimal, written)) or (
                not is_romanized and self._is_certain(before, written, normalize_numerals(after))
            ):
                return match[0]
            written = match[0]
            if written[-2:-1].isdecimal() and written[-1] == "." and after[1:2].islower():
                written = written[:-1] + ORDINAL_DOT
            return AS_PRONOUNCED.encode_in_place(written)

        return self._expression.sub(protect_match, text)

    def _is_certain(self, before: str, written: str, after: str) -> bool:
        written = written.lstrip(OPENING_MARKS).replace("\u202f", self._config["group_marks"][:1])
        core = written.rstrip(CLOSING_MARKS + ".")
        if not (parts := self._split_number(core)):
            return False
        minus, prefix, number, suffix = parts.groups()
        if self._units.get_noun(core) or core in self._config["tables"].get("replaced", ()):
            return True  # km^2, or a number of --replacements
        after = suffix + written[len(core) :] + after
        unit_start = int(after.startswith(" "))
        unit = self._units.match_forward(after, unit_start)
        unit_end = unit[1] if unit else 0
        has_sign = self._currencies.get_noun(prefix) or self._match_percent(prefix)
        if (prefix and not has_sign) or unit_end < len(suffix) or _match_affix(after, unit_end):
            return False
        if _find_detached_prefix(before) or (minus == "-" and not unit and before[-2:-1].isalpha()):
            return False  # the hyphen of a prefix, typed with a space
        symbol = after[unit_start:unit_end]
        if _AMBIGUOUS_UNIT.fullmatch(symbol) and symbol not in self._config["scales"]:
            is_metre = symbol == "m" and after.startswith(" m") and after[2:3] != "."
            if prefix or not is_metre or _YEAR.fullmatch(number):
                return False
        digits, _, decimals = self._speller.split_number(number)
        # The mark of 1,127 may be a foreign group separator.
        is_grouping = len(decimals) == 3 and len(digits) <= 3 and digits != "0"
        if is_grouping or _IDENTIFIER.fullmatch(number):
            return False
        if self._find_inflection(f"{before}\0{core}{after}".lower()):
            return False
        if prefix or unit:
            return True
        if after.startswith(".") and _match_sentence_rest(after):
            return False  # an ordinal dot
        return not (_TIME.fullmatch(number) if decimals else self._has_forms(before, number, after))

    def _has_forms(self, before: str, number: str, after: str) -> bool:
        """Whether the whole `number` may be a year or a day, or agree with the next word."""
        value, next_word = int(self._speller.parse_value(number[:20])), _match_word(after)
        if _YEAR.fullmatch(number):
            if value == 2000:  # more often a count
                return bool(self._year_mark) and after.lstrip().startswith(self._year_mark)
            spell = self._speller.apply_rule_set
            if self._year_mark or spell(value, "numbering-year") != spell(value):
                return True
            if value % 100:
                return False
        if value <= 31 and self._find_month(f"{before}\0{after}".lower()):
            return True
        return bool(next_word) and self._has_genders(value)

    def _compare_genders(self, value: int) -> bool:
        rule_sets = filter(_GENDERED_CARDINAL.fullmatch, list_rule_sets(self._locale))
        spell = self._speller.apply_rule_set
        return any(spell(value, name) != spell(value) for name in rule_sets)

    @cached_property
    def _year_mark(self) -> str:
        """What follows the year of a date where years are ordinals: `.`, or the р of `2015 р.`."""
        date = format_icu_message("{n,date,long}", self._locale, datetime.date(2015, 5, 4))
        match = re.search(r"2015\W?(\w?)\.", date)
        return (match[1] or ".") if match else ""

    @cached_property
    def _find_month(self) -> Any:
        """Find the stem of a month name next to the number, for which NUL stands."""
        dates = (datetime.date(2015, month, 15) for month in range(1, 13))
        message = "{n,date,::MMMM} {n,date,::dMMMM}"
        samples = " ".join(format_icu_message(message, self._locale, date) for date in dates)
        names = re.findall(r"[^\s\d.,-]{3,}", samples.lower())
        stems = build_trie_pattern(name[: max(4, len(name) - 2)] for name in names)
        return re.compile(rf"\0 {stems}|(?<!\w){stems}\S{{0,3}} \0").search
