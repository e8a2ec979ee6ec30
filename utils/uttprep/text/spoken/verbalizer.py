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
        entries = dict(replacements or {})
        self.verbalize: Callable[[str], str] = str
        """Return the text with each written form replaced by its spoken form."""
        self.verbalize_lines: Callable[[list[str]], list[str]] = list
        """The same for many lines, but faster."""
        if language.locale:
            config = load_spoken_config(language)
            entries = apply_overrides(config, entries, language)
            scanner = LineScanner(language.locale, config, language.unspaced)
            self.verbalize, self.verbalize_lines = scanner.verbalize, scanner.verbalize_lines
        if entries := {key: words for key, words in entries.items() if key not in SEPARATOR_KEYS}:
            replace, verbalize = Replacer(entries, language.unspaced).replace_keys, self.verbalize
            self.verbalize = lambda text: AS_PRONOUNCED.decode(verbalize(replace(text)))
            self.verbalize_lines = lambda lines: list(map(self.verbalize, lines))


def load_spoken_config(language: Language) -> dict[str, Any]:
    """Merge, in order: shared.toml, the `like` language's `[spoken]` table, `language`'s own."""
    assert language.locale
    table = language.data.get("spoken") or _load_fallback_table(language.locale)
    layers = [load_language(table["like"]).data["spoken"], table] if "like" in table else [table]
    config: dict[str, Any] = {name: {} for name in _SYMBOL_TABLES}
    config["letters"] = get_letter_pattern(language.unspaced)
    for layer in _load_shared_config(), *layers:
        tables = {name: expand_keys(layer.get(name, {})) for name in _SYMBOL_TABLES}
        rules = {
            name: layer[name] + config[name] for name in _RULE_LISTS & layer.keys() & config.keys()
        }
        for symbol in tables["units"].keys() & config["attached_units"].keys():
            del config["attached_units"][symbol]
        config = merge_tables(config, layer | tables | rules)
    return config


def _load_fallback_table(locale: str) -> dict[str, Any]:
    corrections = _load_toml("icu_corrections.toml").get(locale.partition("_")[0], {})
    currencies = expand_keys(_load_shared_config()["currencies"])
    return build_fallback_config(locale, currencies, corrections)


def _load_toml(name: str) -> dict[str, Any]:
    return tomllib.loads(Path(__file__).with_name(name).read_text("utf-8"))


@cache
def _load_shared_config() -> dict[str, Any]:
    shared = _load_toml("shared.toml")
    shared["currencies"] |= {code: f"@{code.upper()}" for code in shared["currency_codes"].split()}
    return shared
