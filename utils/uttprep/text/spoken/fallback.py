"""The `[spoken]` table of a language without a rule file, derived from ICU's data."""

import re
from collections.abc import Mapping
from typing import Any

from uttprep.text.language import merge_tables
from uttprep.text.spoken.number_words import format_icu_message, select_plural
from uttprep.text.spoken.numerals import normalize_numerals
from uttprep.text.spoken.patterns import COMBINING_MARK, build_trie_pattern, expand_keys

# With each scale, these cover the plural categories, and so the inflected forms of its word.
_SCALE_COUNTS = (1, 1.5, 2, 3, 5, 10, 11, 21, 100)
_SCALES = (10**3, 10**6, 10**9, 10**12)
_COMMON_UNITS = ("kilometer", "centimeter", "millimeter", "kilogram", "kilometer-per-hour")
_PLURAL_CATEGORIES = ("zero", "one", "two", "few", "many", "other")


def build_fallback_config(
    locale: str, currencies: Mapping[str, str], corrections: Mapping[str, Any]
) -> dict[str, Any]:
    """`currencies` is from shared.toml, and `corrections` from icu_corrections.toml."""
    samples = (format_icu_message("{n,spellout}", locale, n) for n in (1, 5, -1, 1.5, 1.25))
    one, five, minus_one, decimal, long_decimal = samples
    sample = normalize_numerals(format_icu_message("{n,number}", locale, 1234567.5))
    *_, group, mark = re.findall(r"\D+", sample)
    point = corrections.get("point")
    separator = re.fullmatch(f"{re.escape(one)}(.+){re.escape(five)}", decimal)
    # The Kazakh separator means "and tenths", so it is invalid for 1.25.
    if not point and separator and separator[1] in long_decimal:
        point = separator[1].strip()
    groups = " " if group.isspace() else group.replace("’", "'")
    # The Arabic script uses its own separators as well as the Latin ones.
    groups += "٬" if mark in ".," else "٬,"
    if mark == "," and " " not in groups:
        groups += " "
    scale_words = _list_scale_words(locale, "long")
    scales = _build_scale_table(locale, scale_words)
    # A currency follows an abbreviated scale, even one that is too ambiguous to expand.
    scale_words |= _list_scale_words(locale, "short")
    scale_words |= {word.removesuffix(".") for word in scale_words}
    scale_words -= {key.split()[0].removesuffix(".") + dot for key in scales for dot in ("", ".")}
    signs = {s: noun for s, noun in expand_keys(currencies).items() if not (s[1:] or s.isalpha())}
    config = {
        "decimal_marks": dict.fromkeys({"٫": "٫."}.get(mark, mark + "٫"), point),
        "group_marks": groups,
        "scale_words": f"(?:{build_trie_pattern(scale_words)})(?!{COMBINING_MARK})",
        "scales": scales,
        "units": _build_unit_table(locale),
        "plurals": list(_PLURAL_CATEGORIES),
        "currencies": {sign: f"{noun} {sign}" for sign, noun in signs.items()},
        # ICU falls back to the default rule set if the locale lacks this one.
        "forms": {"counting": {"icu": "cardinal-masculine"}},
        # Without a word for it, the sign stays in the text.
        "say": {"minus": minus_one.removesuffix(one).strip() if minus_one.endswith(one) else "−"},
    }
    if format_icu_message("{n,number,percent}", locale, 1).startswith("%"):
        config["patterns"] = {"leading_percent": "% ?"}
    return merge_tables(config, corrections)


def _build_unit_table(locale: str) -> dict[str, str]:
    """Map the symbols of common units in the language's own script (`км`) to their nouns."""
    table = {}
    for unit in _COMMON_UNITS:
        sample = format_icu_message(f"{{n,number,::unit/{unit} unit-width-short}}", locale, 5)
        if match := re.fullmatch(r"\d\s([^\s\x00-\u036f]{2}(?:/\w+)?)", sample):
            table[match[1]] = f"@{unit}"
    return table


def _build_scale_table(locale: str, long_words: set[str]) -> dict[str, str]:
    """Map each abbreviated scale (`млн`) to a noun with one full form per plural category."""
    counts = {select_plural(locale, count): count for count in reversed(_SCALE_COUNTS)}
    table = {}
    for scale in _SCALES:
        digits, short = _format_compact(locale, "short", 5 * scale)
        stem = short.removesuffix(".")
        # A shorter key may be a unit (Greek `εκ.`). Indian locales abbreviate other powers of ten.
        min_length = 2 if stem == short else 3
        if len(stem) < min_length or not stem.isalpha() or stem in long_words or digits != "5":
            continue
        numbers = (counts.get(category, 5) * scale for category in _PLURAL_CATEGORIES)
        words = [_format_compact(locale, "long", number)[1] for number in numbers]
        if all(words) and _format_compact(locale, "long", 5 * scale)[0] == digits:
            # A truncated word needs its dot: Czech `mil` means miles.
            needs_dot = stem != short and words[-1].startswith(stem)
            table[short if needs_dot else f"{stem} {stem}."] = f"({'|'.join(words)})"
    return table


def _format_compact(locale: str, width: str, number: float) -> tuple[str, str]:
    """Return the digits and the following word of ICU's compact notation, or empty strings."""
    sample = format_icu_message(f"{{n,number,::compact-{width} .#}}", locale, number)
    match = re.fullmatch(r"([\d.,٫]+)\s?(\D+)", sample)
    return (match[1], " ".join(match[2].split())) if match else ("", "")


def _list_scale_words(locale: str, width: str) -> set[str]:
    """Return the words that follow the digits in ICU's compact notation: `5 Millionen`."""
    words = (_format_compact(locale, width, n * s)[1] for s in _SCALES for n in _SCALE_COUNTS)
    return {word for word in words if word[1:]}
