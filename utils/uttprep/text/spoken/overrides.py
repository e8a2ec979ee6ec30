"""User replacements for context-dependent items: separators, units and number words.

Text substitution would break the rules: `$5` must be reordered, and an entry for `1` must not
affect `1st`. These entries therefore override the language's tables.
"""

import re
from collections.abc import Mapping
from typing import Any

from uttprep.text.spoken.nouns import SUBUNIT_SEPARATOR, NounInflector, SymbolTable
from uttprep.text.spoken.number_words import NumberSpeller
from uttprep.text.spoken.numerals import has_numerals, normalize_numerals
from uttprep.text.spoken.replacements import EMPTY_REPLACEMENT, SEPARATOR_KEYS

# Characters that the tables parse as a suffix, a subunit, a field or an ICU noun.
_TABLE_SYNTAX = re.compile(r"[(){}\[\]/@]")


def apply_overrides(config: dict[str, Any], entries: Mapping[str, str]) -> dict[str, str]:
    """Store the context-dependent `entries` in `config`, and return the remaining entries."""
    if not entries:
        return {}
    speller = NumberSpeller(config)
    inflector = NounInflector(speller, config)
    table_names = ("currencies", "units", "attached_units")
    symbols = {name: SymbolTable(config[name], config["letters"]) for name in table_names}
    remaining, number_words = {}, {}
    for key, words in entries.items():
        symbol = normalize_numerals(key)
        table = next((name for name in table_names if symbols[name].get_noun(symbol)), None)
        if key in SEPARATOR_KEYS and not has_numerals(words):
            _set_separator(config, SEPARATOR_KEYS[key], words)
        elif words == EMPTY_REPLACEMENT or has_numerals(words) or _TABLE_SYNTAX.search(words):
            remaining[key] = words
        elif re.fullmatch("0|[1-9][0-9]*", symbol):
            # SPPAS's files list the components of number words: `100 hundred`.
            if not (speller.space + speller.spell_number(symbol)).endswith(speller.space + words):
                number_words[symbol] = words
        elif table:
            noun = inflector.resolve_noun(symbols[table].get_noun(symbol) or "")
            if words not in (inflector.inflect_noun(noun, c) for c in ("one", "many", "other")):
                subunit = "".join(noun.partition(SUBUNIT_SEPARATOR)[1:])
                config[table] = config[table] | {symbol: words + subunit}
            if symbol[1:] or not symbol.isalpha():  # also applies without a number
                config["abbreviations" if symbol[0].isalpha() else "symbols"][symbol] = words
        else:
            remaining[key] = words
    if number_words:
        _set_numbers(config, number_words)
    return remaining


def _set_separator(config: dict[str, Any], mark: str, word: str) -> None:
    config["decimal_marks"] = {k: v for k, v in config["decimal_marks"].items() if k != mark}
    config["group_marks"] = config["group_marks"].replace(mark, "")
    if word == EMPTY_REPLACEMENT:
        config["group_marks"] += mark
    else:
        config["decimal_marks"][mark] = word
        if config["decimal_denominators"]:  # "three comma twenty-five" has no "hundredths"
            config |= {"decimal_denominators": [], "decimals_as_numbers": True}


def _set_numbers(config: dict[str, Any], words: Mapping[str, str]) -> None:
    """Override the cardinal forms with `words`, and the year reading of a bare number."""
    forms = dict(config["forms"])
    for name in "cardinal", "counting":
        forms[name] = forms[name] | {"except": {**forms[name].get("except", {}), **words}}
    config["forms"] = forms
    config["tables"] = config["tables"] | {"replaced": words}
    bare_number_rule = {"match": "(?P<replaced>[1-9][0-9]*+)", "say": "{replaced}"}
    config["fallback_rules"] = [bare_number_rule, *config["fallback_rules"]]
