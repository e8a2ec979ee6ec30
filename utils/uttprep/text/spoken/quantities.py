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
        letter = config["letters"]
        self._speller = speller
        self._join_words = speller.join_words
        self._config = config
        self._vocabulary: dict[str, str] = config["say"]
        self._inflector = inflector
        self._currencies = SymbolTable(config["currencies"], letter)
        self._units = SymbolTable(
            config["currencies"] | config["units"] | config["attached_units"], letter
        )
        self._attached_units = SymbolTable(config["attached_units"], letter)
        self._per_units = SymbolTable(config["per_units"], letter)
        self._scales = SymbolTable(config["scales"], letter)
        self._money_scales = SymbolTable(config["scales"] | config["money_scales"], letter)
        self._currency_nouns = set(config["currencies"].values())

        def compile_word(pattern: str) -> re.Pattern[str]:
            return re.compile(f"(?:{join_pattern_lines(pattern)}){build_boundary_pattern(letter)}")

        dash = config["patterns"]["dash"] if "to" in self._vocabulary else "(?!)"
        self._match_range = re.compile(
            f"({speller.pattern})(?:(?:{dash})({speller.pattern}))?"
        ).match
        self._match_link = re.compile(f" (?:{config.get('written_link', '')})?|-").match
        self._match_scale_word = compile_word(f"(?i:{config.get('scale_words', '(?!)')})").match
        # `$5 million dollars` names its currency twice.
        self._match_currency_word = compile_word(
            f" ?(?i:{config.get('currency_words', '(?!)')})"
        ).match
        self._agreement = [
            (form, compile_word(nouns).match) for form, nouns in config.get("agreement", {}).items()
        ]
        # `conjuncts` extends a case over a list: от 33, 34 и 39.
        gap = rf" (?:{config.get('conjuncts', '')})\Z"
        self._cases: list[tuple[re.Pattern[str], re.Pattern[str], GrammaticalCase]] = [
            (
                re.compile(rf"(?i)\b(?:{join_pattern_lines(case['before'])}){gap}"),
                re.compile(join_pattern_lines(case.get("after", ""))),
                case,
            )
            for case in config.get("cases", ())
        ]

    def verbalize_prefixed_amount(
        self, text: str, index: int, min_start: int
    ) -> Substitution | None:
        """Verbalize the amount at `index` if a currency precedes it, from `min_start` on."""
        separator = text[index - 1 : index]
        prefix = self._currencies.match_backward(
            text, index - 1 if separator in " -−." else index, min_start
        )
        if not prefix:
            return None
        currency, start = prefix
        symbol = text[start:index].rstrip(" -−.")
        amount = self._parse_amount(text, index, self._money_scales)
        if symbol.isalpha() and (
            separator == "-" or (len(symbol) == 1 and amount.number.isdecimal())
        ):
            return None  # an identifier, such as Q3
        if separator == "." and not symbol.isalpha() and amount.number.isdecimal():
            amount = amount._replace(number=f"0.{amount.number}")
        sign = self._vocabulary.get("minus") if separator in "-−" else None
        if start > min_start and text.startswith(_DASHES, start - 1):
            if start - 1 == min_start > 0:  # directly after another amount
                sign, start = self._vocabulary.get("to"), start - 1
            elif text[start - 1] in "-−" and text[max(0, start - 2) : start - 1] in " (":
                sign, start = self._vocabulary.get("minus"), start - 1
        repeated_currency = self._match_currency_word(text, amount.end)
        words = self._verbalize_amount(amount, currency, self.find_case(text, start))
        words, end = self._append_per_unit(
            words, text, repeated_currency.end() if repeated_currency else amount.end
        )
        return Substitution(start, end, self._join_words(sign, words))

    def verbalize_suffixed_amount(self, text: str, index: int) -> Substitution | None:
        """Verbalize the amount at `index` if a scale, a unit or a currency follows it."""
        amount = self._parse_amount(text, index, self._scales)
        unit = self.match_unit_suffix(text, amount.end)
        if (
            not amount.scale
            and (money_amount := self._parse_scale(amount, text, self._money_scales)).scale
        ):
            currency = self.match_unit_suffix(text, money_amount.end)
            if currency and currency[0] in self._currency_nouns:
                amount, unit = money_amount, currency
        noun, end = unit or ("", amount.end)
        if not (noun or amount.scale or _SLASH.match(text, end)):
            return None
        case = _HYPHENATED if unit and text[amount.end] == "-" else self.find_case(text, index)
        words, per_unit_end = self._append_per_unit(
            self._verbalize_amount(amount, noun, case), text, end
        )
        return (
            Substitution(index, per_unit_end, words)
            if per_unit_end > amount.end or amount.scale
            else None
        )

    def verbalize_unit_power(self, text: str, index: int, min_start: int) -> Substitution | None:
        """Verbalize a unit without a number, such as `m^2`, whose exponent is at `index`."""
        unit = text[index - 1 : index] == "^" and self._units.match_backward(
            text, index + 1, min_start
        )
        if not unit or text[index + 1 : index + 2].isdecimal():
            return None
        return Substitution(unit[1], index + 1, self._inflector.inflect_noun(unit[0], "one"))

    def verbalize_bare_number(self, text: str, index: int) -> Substitution:
        """Verbalize the number at `index` in the form that the adjacent words govern."""
        match = self._match_range(text, index)
        assert match
        end = match.end(1)
        form = self._select_form(
            text, end + text.startswith(" ", end), "cardinal", self.find_case(text, index)
        )
        return Substitution(index, end, self._speller.spell_number(match[1], form))

    def verbalize_range_start(self, text: str, index: int) -> str:
        """Verbalize the first number of the range at `index`, in agreement with its noun."""
        match = self._match_range(text, index)
        assert match
        case, noun_index = self.find_case(text, index), match.end() + 1
        form = self._select_form(text, noun_index, "cardinal", case)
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
        is_detached = (
            self._attached_units.get_noun(symbol) or text[unit[1] : unit[1] + 1].isdecimal()
        )
        return None if is_detached else unit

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
        if range_start and category in self._config.get("count_patterns", ()):
            category = "other"
        category = _apply_case(case, "plurals", category)
        name = self._inflector.inflect_noun(noun, category)
        form = self._select_form(
            self._join_words(name, following_text), 0, "counting" if name else "cardinal", case
        )
        words = self._speller.spell_number(written, form)
        if range_start:
            words = self._join_words(
                self._speller.spell_number(range_start, form), self._vocabulary["to"], words
            )
        return self._attach_noun(words, noun, category)

    def _parse_amount(self, text: str, index: int, scales: SymbolTable) -> _Amount:
        match = self._match_range(text, index)
        assert match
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
        if amount.scale:
            category = self._config.get("plural_after_scale") or _apply_case(
                case, "plurals", self._speller.get_plural_category(_SCALE_PLURAL_SAMPLE)
            )
            following_text = self._inflector.inflect_noun(noun, category) or amount.following_text
            words = self.verbalize_count(
                amount.number, amount.scale, case, amount.range_start, following_text
            )
            return self._attach_noun(words, noun, category)
        subunit = self._inflector.resolve_noun(noun).partition(SUBUNIT_SEPARATOR)[2]
        integer_part, _, decimals = self._speller.split_number(amount.number)
        if not (subunit and decimals) or amount.range_start or len(decimals.rstrip("0")) > 2:
            return self.verbalize_count(amount.number, noun, case, amount.range_start)
        cents = decimals.ljust(2, "0")[:2].lstrip("0")
        main_words = (
            self.verbalize_count(integer_part, noun, case)
            if integer_part.strip("0") or not cents
            else ""
        )
        link = self._vocabulary.get("before_cents") if main_words and cents else ""
        return self._join_words(
            main_words, link, cents and self.verbalize_count(cents, subunit, case)
        )

    def _append_per_unit(self, words: str, text: str, index: int) -> tuple[str, int]:
        """Append a denominator such as `/h` or `/kg` at `index`; return the words and end index."""
        slash = _SLASH.match(text, index)
        if not slash:
            return words, index
        if per := self._per_units.match_forward(text, slash.end()):
            return self._attach_noun(words, per[0], "one"), per[1]
        if "per" not in self._vocabulary:
            return words, index
        if unit := self._units.match_forward(text, slash.end()):
            return self._join_words(
                words, self._vocabulary["per"], self._inflector.inflect_noun(unit[0], "one")
            ), unit[1]
        if (
            slash[0] == "/"
            and text[index + 1 : index + 2].isalpha()
            and not text[index - 1].isdecimal()
        ):
            return self._join_words(words, self._vocabulary["per"]), slash.end()
        return words, index

    def _attach_noun(self, number: str, noun: str, category: str) -> str:
        template = self._inflector.get_template(noun, category)
        before, placeholder, name = template.partition(NUMBER_PLACEHOLDER)
        if not placeholder:
            return template
        name = name.lstrip()
        for number_end, noun_start, link in self._config.get("links", ()) if name else ():
            if re.search(f"(?:{number_end})$", number) and re.match(noun_start, name):
                return before + self._join_words(number, link + name)
        return before + self._join_words(number, name)

    def _select_form(self, text: str, index: int, default: str, case: GrammaticalCase) -> str:
        """Return the number form that agrees with the noun at `index`."""
        for form, noun in self._agreement:
            if noun(text, index):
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
