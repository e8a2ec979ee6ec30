"""The tokenizer pass that converts numbers, symbols, units and abbreviations to words."""

import tomllib
from collections.abc import Callable, Mapping
from functools import cache
from pathlib import Path
from typing import Any

from uttprep.text.language import Language, load_language, merge_tables
from uttprep.text.placeholders import AS_PRONOUNCED
from uttprep.text.spoken.fallback import build_fallback_config
from uttprep.text.spoken.overrides import apply_overrides
from uttprep.text.spoken.patterns import expand_keys, get_letter_pattern
from uttprep.text.spoken.replacements import SEPARATOR_KEYS, Replacer
from uttprep.text.spoken.scanner import LineScanner

_SYMBOL_TABLES = (
    *("units", "attached_units", "currencies", "per_units", "scales", "money_scales"),
    *("symbols", "abbreviations"),
)
_RULE_LISTS = {"signs", "rules", "fallback_rules", "word_rules"}


class Verbalizer:
    """Verbalizes cleaned text. If `language.locale` is None, only `replacements` apply."""

    def __init__(self, language: Language, replacements: Mapping[str, str] | None = None) -> None:
        self.replacements = entries = dict(replacements or {})
        self.scanner: LineScanner | None = None
        self._latin: dict[str, str] = {}
        self._protectors: list[Callable[[str], str]] = []
        if language.locale:
            config = load_spoken_config(language)
            entries = apply_overrides(config, entries)
            self.scanner, self._latin = LineScanner(config), config["latin"]
            if not language.data:
                from uttprep.text.spoken.certainty import NumberGuard

                self._protectors.append(NumberGuard(self.scanner.grammar).protect_numbers)
        if entries := {key: words for key, words in entries.items() if key not in SEPARATOR_KEYS}:
            self._protectors.insert(0, Replacer(entries, language.unspaced).replace_keys)
        self._scan: Callable[[str], str] = self.scanner.verbalize_text if self.scanner else str
        self.verbalize_text = self._verbalize_protected if self._protectors else self._scan
        """Return the text with each written form replaced by its spoken form."""

    def _verbalize_protected(self, text: str) -> str:
        return self.restore_text(text, self._scan(self.protect_text(text)))

    def protect_text(self, text: str) -> str:
        """Encode what the rules must not read: replacements, and uncertain numbers."""
        for protect in self._protectors:
            text = protect(text)
        return text

    def restore_text(self, line: str, verbalized: str) -> str:
        """Decode `verbalized`. If the language has two alphabets, use that of `line`."""
        latin = self._latin
        if latin and latin.keys().isdisjoint(line.lower()) and any(map(str.isalpha, line)):
            verbalized = verbalized.translate(str.maketrans(latin))
        return AS_PRONOUNCED.decode(verbalized)


def load_spoken_config(language: Language) -> dict[str, Any]:
    """Merge, in order: shared.toml, the `like` language's `[spoken]` table, `language`'s own."""
    assert language.locale
    shared = _load_shared_config()
    if not (table := language.data.get("spoken")):
        corrections = _load_toml("icu_corrections.toml").get(language.locale.partition("_")[0], {})
        table = build_fallback_config(language.locale, shared["currencies"], corrections)
    layers = [load_language(table["like"]).data["spoken"], table] if "like" in table else [table]
    config: dict[str, Any] = {name: {} for name in _SYMBOL_TABLES}
    config["letters"] = get_letter_pattern(language.unspaced)
    for layer in shared, *layers:
        tables = {name: expand_keys(layer.get(name, {})) for name in _SYMBOL_TABLES}
        rules = {name: layer.get(name, []) + config.get(name, []) for name in _RULE_LISTS}
        for symbol in tables["units"].keys() & config["attached_units"].keys():
            del config["attached_units"][symbol]
        config = merge_tables(config, layer | tables | rules)
    return config | {"locale": language.locale, "space": "" if language.unspaced else " "}


def _load_toml(name: str) -> dict[str, Any]:
    return tomllib.loads(Path(__file__).with_name(name).read_text("utf-8"))


@cache
def _load_shared_config() -> dict[str, Any]:
    shared = _load_toml("shared.toml")
    shared["currencies"] |= {code: f"@{code.upper()}" for code in shared["currency_codes"].split()}
    return shared
