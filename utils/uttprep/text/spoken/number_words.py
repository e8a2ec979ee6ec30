"""Number spelling: ICU's rule sets, modified by the `forms` table of a language file."""

import re
from collections.abc import Container, Mapping
from datetime import date
from functools import lru_cache
from typing import Any

from icu4py.messageformat import MessageFormat

# ICU computes in doubles, which represent no larger integer exactly.
_MAX_EXACT_INTEGER = 2**53
_MAX_DIGITS = len(str(_MAX_EXACT_INTEGER))
_MAX_ICU_DECIMAL_DIGITS = 9
_INVISIBLE_CHARS = dict.fromkeys(map(ord, "\u00ad\u200b\u200e\u200f\u061c"))
_PLURAL_MESSAGE = "{n,plural,zero{zero}one{one}two{two}few{few}many{many}other{other}}"
_compile_message = lru_cache(maxsize=1024)(MessageFormat)


def format_icu_message(pattern: str, locale: str, value: float | date) -> str:
    """Format the ICU message `pattern` with `value` as its argument `n`."""
    return _compile_message(pattern, locale).format({"n": value}).translate(_INVISIBLE_CHARS)


@lru_cache(maxsize=4096)
def select_plural(locale: str, count: float) -> str:
    return format_icu_message(_PLURAL_MESSAGE, locale, count)


class NumberSpeller:
    """Spells numbers in the forms (gender, case, ordinal, ...) that a language defines."""

    def __init__(self, config: Mapping[str, Any]) -> None:
        self.locale: str = config["locale"]
        self.space: str = config["space"]
        self.forms: dict[str, Any] = dict(config["forms"])
        self._decimals_as_numbers: bool = config["decimals_as_numbers"]
        self._denominators: list[str] = config["decimal_denominators"]
        # The value is None if the language has no single word for the mark, as in Kazakh.
        self._decimal_marks: dict[str, str | None] = config["decimal_marks"]
        self.integer_pattern = _build_integer_pattern(config["group_marks"], self._decimal_marks)
        mark = "|".join(map(re.escape, self._decimal_marks)) or "(?!)"
        # In `1,2,3` no mark is a decimal mark.
        decimals = f"(?<![0-9][.,][0-9])(?:{mark})[0-9]++(?![.,][0-9])"
        self.pattern = f"{self.integer_pattern}(?:{decimals})?+"
        self._parts_pattern = f"({self.integer_pattern})(?:({mark})([0-9]+))?"
        self.spell_integer = lru_cache(maxsize=4096)(self._spell_integer)

    def join_words(self, *words: str | None) -> str:
        return self.space.join(filter(None, words))

    def split_number(self, written: str) -> tuple[str, str, str]:
        """Return the integer digits, the decimal mark and the fractional digits."""
        if written.isdecimal():
            return written, "", ""
        match = re.fullmatch(self._parts_pattern, written)
        integer_part, mark, decimals = match.groups("") if match else (written, "", "")
        return "".join(filter(str.isdecimal, integer_part)), mark, decimals

    def parse_value(self, written: str) -> float:
        integer_part, _, decimals = self.split_number(written)
        return float(f"{integer_part}.{decimals}")

    def spell_number(self, written: str, form: str = "cardinal") -> str:
        """Spell any string that `self.pattern` matches."""
        integer_part, mark, decimals = self.split_number(written)
        if not mark:
            return self._spell_digit_string(integer_part, form)
        point = self._decimal_marks[mark]
        if point is None and len(integer_part + decimals) <= _MAX_ICU_DECIMAL_DIGITS:
            return format_icu_message("{n,spellout}", self.locale, self.parse_value(written))
        before, after, *suffixes = self.forms[form].get("in_decimals", ("cardinal", "cardinal"))

        def inflect_word(word: str, count: str) -> str:
            """`()` is the first of `suffixes` after a singular `count`, else the last."""
            index = 0 if self.get_plural_category(count) == "one" else -1
            return word.replace("()", suffixes[index]) if suffixes else word

        if len(decimals) <= len(self._denominators):
            denominator = inflect_word(self._denominators[len(decimals) - 1], decimals)
            fraction = self.join_words(self._spell_digit_string(decimals, after), denominator)
        elif self._decimals_as_numbers:
            pairs = " ".join(re.findall("..?", decimals))
            fraction = self.spell_groups(
                decimals if len(decimals.lstrip("0")) <= 3 else pairs, after
            )
        else:
            fraction = self.spell_digits(decimals)
        point = point and inflect_word(point, integer_part)
        return self.join_words(self._spell_digit_string(integer_part, before), point, fraction)

    def spell_digits(self, written: str, form: str = "cardinal") -> str:
        """Spell `written` digit by digit, ignoring separators."""
        return self.space.join([self.spell_integer(int(c), form) for c in written if c.isdecimal()])

    def spell_groups(self, written: str, last_form: str = "cardinal") -> str:
        """Spell each run of digits as its leading zeros followed by a number."""
        *runs, last = re.findall("0|[0-9]+", written)
        words = [self._spell_digit_string(run, "cardinal") for run in runs]
        return self.join_words(*words, self._spell_digit_string(last, last_form))

    def get_plural_category(self, written: str) -> str:
        """Return the CLDR plural category of a noun that follows the number `written`."""
        integer_part, _, decimals = self.split_number(written)
        # The category depends on the last three digits and on whether more precede them. Trailing
        # zero decimals affect it too, and a float cannot represent those.
        count = int(integer_part) if len(integer_part) <= 3 else 1000 + int(integer_part[-3:])
        return select_plural(self.locale, count + 0.5 if decimals else count)

    def apply_rule_set(self, number: int, name: str = "numbering") -> str:
        return format_icu_message(f"{{n,spellout,%spellout-{name}}}", self.locale, number)

    def _spell_digit_string(self, digits: str, form: str) -> str:
        if len(digits) > _MAX_DIGITS or int(digits) >= _MAX_EXACT_INTEGER:
            return self.spell_digits(digits)
        return self.spell_integer(int(digits), form)

    def _spell_integer(self, number: int, form: str) -> str:
        definition = self.forms[form]
        if str(number) in definition.get("except", ()):
            return str(definition["except"][str(number)])
        limit, form_above = definition.get("above", (_MAX_EXACT_INTEGER, form))
        if number > limit:
            return self.spell_integer(number, form_above)
        scale, word = definition.get("largest_scale", (_MAX_EXACT_INTEGER, ""))
        if number >= scale:
            count, rest = divmod(number, scale)
            rest_words = self.spell_integer(rest, form) if rest else ""
            return self.join_words(self.spell_integer(count, form), word, rest_words)
        if "from" in definition:
            words = self.spell_integer(number, definition["from"])
        else:
            words = self.apply_rule_set(number, definition["icu"])
            # ICU outputs digits above the range of its rule set.
            if number > 9 and re.search(r"\d", words):
                return self.spell_digits(str(number))
        for pattern, replacement in definition.get("edit", ()):
            words = re.sub(pattern, replacement, words)
        return words


def _build_integer_pattern(group_marks: str, decimal_marks: Container[str]) -> str:
    """Match grouped or ungrouped digits. Bounded repeats limit the cost of a failed match."""
    alternatives = []
    for mark in dict.fromkeys(group_marks + ",."):
        # A mark outside `group_marks` is unambiguous as a group separator only if it repeats.
        min_groups = 1 if mark in group_marks else 2
        no_more_groups = "" if mark == " " else f"(?!{re.escape(mark)}[0-9])"
        group = f"(?:{re.escape(mark)}[0-9]{{3}})"
        alternatives.append(f"{group}{{{min_groups},7}}(?![0-9]){no_more_groups}")
    if "," in group_marks and "," not in decimal_marks:
        alternatives.append("(?:,[0-9]{2}){1,3},[0-9]{3}(?![0-9])")  # lakhs and crores
    # A final 000 is unambiguous, even after a mark outside `group_marks`.
    if " " not in group_marks:
        alternatives.append("(?: [0-9]{3}){0,3} 000(?![0-9])")
    if "," not in group_marks:
        alternatives.append(",000(?![0-9])")
    if "." not in group_marks and "," in decimal_marks:
        alternatives.append(r"\.000(?![0-9])")
    return f"(?>[1-9][0-9]{{0,2}}(?:{'|'.join(alternatives)})|[0-9]+)"
