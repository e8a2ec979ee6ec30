"""Quantities: a number with its scale and unit or currency, reordered and inflected."""

import re
from collections.abc import Mapping
from typing import Any, NamedTuple

from uttprep.text.spoken.nouns import (
    NUMBER_PLACEHOLDER,
    SUBUNIT_SEPARATOR,
    NounInflector,
    SymbolTable,
)
from uttprep.text.spoken.number_words import NumberSpeller
from uttprep.text.spoken.patterns import (
    MAX_CONTEXT_CHARS,
    Substitution,
    build_boundary_pattern,
    join_pattern_lines,
)

GrammaticalCase = Mapping[str, Mapping[str, str]]
"""The substitutions of number forms and plural categories that a preceding word governs."""

_NO_CASE: GrammaticalCase = {}
_HYPHENATED: GrammaticalCase = {"plurals": {"other": "one"}}  # a 5-km race
_SCALE_PLURAL_SAMPLE = "1000"  # gives the plural category of a noun after `million`
_DASHES = ("-", "−", "–", "~", "〜", "～")
_SLASH = re.compile(" ?/ ?")


class _Amount(NamedTuple):
    range_start: str | None
    number: str
    scale: str | None
    end: int
    following_text: str = ""
    """The text after a scale word, for agreement: 200 mil personas."""


class QuantityVerbalizer:
    """Verbalizes `$1.5m`, `5-10 km/h`, `21 €` and `200 casas`, from the tables of a language."""

    def __init__(
        self, speller: NumberSpeller, inflector: NounInflector, config: Mapping[str, Any]
    ) -> None:
        self._speller, self._inflector, self._config = speller, inflector, config
        self._join_words = speller.join_words
        self._vocabulary: dict[str, str] = config["say"]
        self._currency_nouns = set(config["currencies"].values())

        def merge_symbols(*names: str) -> SymbolTable:
            nouns = {symbol: noun for name in names for symbol, noun in config[name].items()}
            return SymbolTable(nouns, config["letters"])

        def compile_word(pattern: str) -> re.Pattern[str]:
            boundary = build_boundary_pattern(config["letters"])
            return re.compile(f"(?:{join_pattern_lines(pattern)}){boundary}")

        self._currencies = merge_symbols("currencies")
        self._units = merge_symbols("currencies", "units", "attached_units")
        self._attached_units = merge_symbols("attached_units")
        self._per_units = merge_symbols("per_units")
        self._scales = merge_symbols("scales")
        self._money_scales = merge_symbols("scales", "money_scales")
        dash = config["patterns"]["dash"] if "to" in self._vocabulary else "(?!)"
        self._range = re.compile(f"({speller.pattern})(?:(?:{dash})({speller.pattern}))?")
        self._match_link = re.compile(f" (?:{config['written_link']})?|-").match
        self._match_scale_word = compile_word(f"(?i:{config['scale_words']})").match
        # `$5 million dollars` names its currency twice.
        self._match_currency_word = compile_word(f" ?(?i:{config['currency_words']})").match
        self._agreement = {form: compile_word(nouns) for form, nouns in config["agreement"].items()}
        self._cases: list[tuple[re.Pattern[str], re.Pattern[str], GrammaticalCase]] = []
        for case in config["cases"]:
            # `conjuncts` extends a case over a list: от 33, 34 и 39.
            before = rf"(?i)\b(?:{join_pattern_lines(case['before'])}) (?:{config['conjuncts']})\Z"
            after = join_pattern_lines(case.get("after", ""))
            self._cases.append((re.compile(before), re.compile(after), case))

    def verbalize_prefixed_amount(
        self, text: str, index: int, min_start: int
    ) -> Substitution | None:
        """Verbalize the amount at `index` if a currency precedes it, from `min_start` on."""
        separator = text[index - 1 : index]
        symbol_end = index - 1 if separator in " -−." else index
        if not (prefix := self._currencies.match_backward(text, symbol_end, min_start)):
            return None
        currency, start = prefix
        symbol = text[start:index].rstrip(" -−.")
        amount = self._parse_amount(text, index, self._money_scales)
        is_integer = amount.number.isdecimal()
        if symbol.isalpha() and (separator == "-" or (len(symbol) == 1 and is_integer)):
            return None  # an identifier, such as Q3
        if separator == "." and not symbol.isalpha() and is_integer:
            amount = amount._replace(number=f"0.{amount.number}")
        sign = self._vocabulary.get("minus") if separator in "-−" else None
        if start > min_start and text.startswith(_DASHES, start - 1):
            if start - 1 == min_start > 0:  # directly after another amount
                sign, start = self._vocabulary.get("to"), start - 1
            elif text[start - 1] in "-−" and text[max(0, start - 2) : start - 1] in " (":
                sign, start = self._vocabulary.get("minus"), start - 1
        repeated_currency = self._match_currency_word(text, amount.end)
        words = self._verbalize_amount(amount, currency, self.find_case(text, start))
        end = repeated_currency.end() if repeated_currency else amount.end
        words, end = self._append_per_unit(words, text, end)
        return Substitution(start, end, self._join_words(sign, words))

    def verbalize_suffixed_amount(self, text: str, index: int) -> Substitution | None:
        """Verbalize the amount at `index` if a scale, a unit or a currency follows it."""
        amount = self._parse_amount(text, index, self._scales)
        unit = self.match_unit_suffix(text, amount.end)
        money = amount if amount.scale else self._parse_scale(amount, text, self._money_scales)
        if money is not amount:
            currency = self.match_unit_suffix(text, money.end)
            if currency and currency[0] in self._currency_nouns:
                amount, unit = money, currency
        noun, end = unit or ("", amount.end)
        if not (noun or amount.scale or _SLASH.match(text, end)):
            return None
        case = _HYPHENATED if unit and text[amount.end] == "-" else self.find_case(text, index)
        words, end = self._append_per_unit(self._verbalize_amount(amount, noun, case), text, end)
        return Substitution(index, end, words) if end > amount.end or amount.scale else None

    def verbalize_unit_power(self, text: str, index: int, min_start: int) -> Substitution | None:
        """Verbalize a unit without a number, such as `m^2`, whose exponent is at `index`."""
        is_exponent = text[index - 1 : index] == "^" and not text[index + 1 : index + 2].isdecimal()
        if not (unit := is_exponent and self._units.match_backward(text, index + 1, min_start)):
            return None
        return Substitution(unit[1], index + 1, self._inflector.inflect_noun(unit[0], "one"))

    def verbalize_bare_number(self, text: str, index: int) -> Substitution:
        """Verbalize the number at `index` in the form that the adjacent words govern."""
        match, case = self._match_range(text, index), self.find_case(text, index)
        end = match.end(1)
        form = self._select_form(text, end + text.startswith(" ", end), "cardinal", case)
        return Substitution(index, end, self._speller.spell_number(match[1], form))

    def verbalize_range_start(self, text: str, index: int) -> str:
        """Verbalize the first number of the range at `index`, in agreement with its noun."""
        match, case = self._match_range(text, index), self.find_case(text, index)
        form = self._select_form(text, match.end() + 1, "cardinal", case)
        # The counting form is valid only directly before the noun.
        if form.startswith("counting"):
            form = _apply_case(case, "forms", "cardinal")
        return self._speller.spell_number(match[1], form)

    def match_unit_suffix(self, text: str, index: int) -> tuple[str, int] | None:
        """Return the noun and end index of the unit or currency that follows `index`."""
        link = self._match_link(text, index)
        start = link.end() if link else index
        unit = self._units.match_forward(text, start)
        if not (unit and link):
            return unit
        symbol = text[start : unit[1]]
        if link[0] == "-" and not (symbol[1:] and symbol.islower()):
            return None
        # In `in 2019 $5`, the sign belongs to the next number.
        has_next_number = text[unit[1] : unit[1] + 1].isdecimal()
        return None if has_next_number or self._attached_units.get_noun(symbol) else unit

    def verbalize_count(
        self,
        written: str,
        noun: str,
        case: GrammaticalCase = _NO_CASE,
        range_start: str | None = None,
        following_text: str = "",
    ) -> str:
        """Verbalize a number or range followed by `noun`, with agreement in both directions."""
        category = self._speller.get_plural_category(written)
        if range_start and category in self._config["count_patterns"]:
            category = "other"
        category = _apply_case(case, "plurals", category)
        name = self._inflector.inflect_noun(noun, category)
        context = self._join_words(name, following_text)
        form = self._select_form(context, 0, "counting" if name else "cardinal", case)
        words = self._speller.spell_number(written, form)
        if range_start:
            start_words = self._speller.spell_number(range_start, form)
            words = self._join_words(start_words, self._vocabulary["to"], words)
        return self._attach_noun(words, noun, category)

    def _match_range(self, text: str, index: int) -> re.Match[str]:
        match = self._range.match(text, index)
        assert match  # `index` is that of a digit.
        return match

    def _parse_amount(self, text: str, index: int, scales: SymbolTable) -> _Amount:
        match = self._match_range(text, index)
        range_start, number = (match[1], match[2]) if match[2] else (None, match[1])
        return self._parse_scale(_Amount(range_start, number, None, match.end()), text, scales)

    def _parse_scale(self, amount: _Amount, text: str, scales: SymbolTable) -> _Amount:
        index = amount.end + text.startswith((" ", "-"), amount.end)
        if word := self._match_scale_word(text, index):
            following_text = text[word.end() : word.end() + MAX_CONTEXT_CHARS].lstrip()
            return _Amount(amount.range_start, amount.number, word[0], word.end(), following_text)
        scale = scales.match_forward(text, index)
        return _Amount(amount.range_start, amount.number, *scale) if scale else amount

    def _verbalize_amount(self, amount: _Amount, noun: str, case: GrammaticalCase) -> str:
        range_start, number, scale, _, following_text = amount
        if scale:
            plural = self._speller.get_plural_category(_SCALE_PLURAL_SAMPLE)
            category = self._config["plural_after_scale"] or _apply_case(case, "plurals", plural)
            following_text = self._inflector.inflect_noun(noun, category) or following_text
            words = self.verbalize_count(number, scale, case, range_start, following_text)
            return self._attach_noun(words, noun, category)
        subunit = self._inflector.resolve_noun(noun).partition(SUBUNIT_SEPARATOR)[2]
        integer_part, _, decimals = self._speller.split_number(number)
        if not (subunit and decimals) or range_start or len(decimals.rstrip("0")) > 2:
            return self.verbalize_count(number, noun, case, range_start)
        words = self.verbalize_count(integer_part, noun, case)
        if not (cents := decimals.ljust(2, "0")[:2].lstrip("0")):
            return words
        leading = (words, self._vocabulary.get("before_cents")) if integer_part.strip("0") else ()
        return self._join_words(*leading, self.verbalize_count(cents, subunit, case))

    def _append_per_unit(self, words: str, text: str, index: int) -> tuple[str, int]:
        """Append a denominator such as `/h` or `/kg` at `index`; return the words and end index."""
        if not (slash := _SLASH.match(text, index)):
            return words, index
        if unit := self._per_units.match_forward(text, slash.end()):
            return self._attach_noun(words, unit[0], "one"), unit[1]
        if "per" not in self._vocabulary:
            return words, index
        per_words = self._join_words(words, self._vocabulary["per"])
        if unit := self._units.match_forward(text, slash.end()):
            name = self._inflector.inflect_noun(unit[0], "one")
            return self._join_words(per_words, name), unit[1]
        has_word = slash[0] == "/" and text[index + 1 : index + 2].isalpha()
        is_rate = has_word and not text[index - 1].isdecimal()
        return (per_words, slash.end()) if is_rate else (words, index)

    def _attach_noun(self, number: str, noun: str, category: str) -> str:
        template = self._inflector.get_template(noun, category)
        before, placeholder, name = template.partition(NUMBER_PLACEHOLDER)
        if not placeholder:
            return template
        name = name.lstrip()
        for number_end, noun_start, link in self._config["links"] if name else ():
            if re.search(f"(?:{number_end})$", number) and re.match(noun_start, name):
                return before + self._join_words(number, link + name)
        return before + self._join_words(number, name)

    def _select_form(self, text: str, index: int, default: str, case: GrammaticalCase) -> str:
        """Return the number form that agrees with the noun at `index`."""
        for form, nouns in self._agreement.items():
            if nouns.match(text, index):
                return _apply_case(case, "forms", form)
        return _apply_case(case, "forms", default)

    def find_case(self, text: str, index: int) -> GrammaticalCase:
        """Return the case that the context governs in the amount that starts at `index`."""
        window_start = max(0, index - MAX_CONTEXT_CHARS)
        for before, after, case in self._cases:
            if after.match(text, index) and before.search(text, window_start, index):
                return case
        return _NO_CASE


def _apply_case(case: GrammaticalCase, table: str, name: str) -> str:
    return case[table].get(name, name) if table in case else name
