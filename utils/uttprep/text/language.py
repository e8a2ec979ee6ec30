"""Resolve a language code to its rule file, languages/<code>.toml, or to ICU's locale data."""

import os
import re
import tomllib
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Any

from uttprep.errors import UsageError

_RULE_DIRECTORY = Path(__file__).with_name("languages")
_TAG = re.compile(r"[a-z]{2,3}(-[a-z0-9]{1,8}){0,5}")
_SHORT_NAME = re.compile(r"[A-Z][a-z](?:[a-z]|[a-z]?[-.].*[a-z])")
_NO_LANGUAGE = "qaa"  # reserved for private use, so ICU has no data for it
_UNDETERMINED = {"und", "mul", "mis", "zxx"}
_REGION_NAMES = {"brazil": "br", "portugal": "pt", "hong kong": "hk", "taiwan": "tw"}
_UNSPACED = {"th", "lo", "my", "tts", "sou"}  # the other languages whose words ICU can find
_FOREIGN_NUMBER_WORDS = {"ht"}  # ICU falls back to French for Haitian Creole


@dataclass(frozen=True)
class Language:
    code: str
    """The name of its file, such as `fra`; without a file, its shortest code (`sv`, `iba`)."""
    locale: str | None
    """The ICU locale of its number words. None where ICU has none, as for `und` or Zulu."""
    unspaced: bool = False
    data: dict[str, Any] = field(default_factory=dict, compare=False, repr=False)
    macrolanguage: str | None = None
    """For a language without a file, the `code` of the macrolanguage that includes it."""


def list_rule_languages() -> list[str]:
    return sorted(path.stem for path in _RULE_DIRECTORY.glob("*.toml"))


@cache
def load_language(code: str) -> Language:
    """The language of an ISO 639 code, a locale (`fr_CA.UTF-8`) or an English name, in any case."""
    label = code.strip()
    tag = label.partition(".")[0].partition("@")[0].lower().replace("_", "-")
    language = None
    if tag == "und":
        language = Language("und", None)
    elif _TAG.fullmatch(tag):
        # Mon and Ho-Chunk are names; the codes mon and ho are other languages.
        is_name = _SHORT_NAME.fullmatch(label) and tag not in _load_aliases()
        language = (is_name and _load_from_name(label)) or _load_from_tag(tag)
    if language := language or (_load_from_name(label) if len(label) > 1 else None):
        return language
    raise UsageError(
        f"unknown language {code!r}. Give an ISO 639 code (eng, de, iba), a locale (pt-BR), an "
        "English name (Swahili), or und for any language"
    )


def are_compatible(first: Language, second: Language) -> bool:
    """Whether the two may label the same text, as `ar` and `ary` or `und` and `eng` may."""
    if first.code == second.code or _UNDETERMINED & {first.code, second.code}:
        return True
    return first.macrolanguage == second.code or second.macrolanguage == first.code


def merge_tables(table: Mapping[str, Any], overrides: Mapping[str, Any]) -> dict[str, Any]:
    """Copy `table` and apply `overrides`. Tables in both are merged, one level down."""
    both = {key for key in overrides if isinstance(table.get(key), dict)}
    return {**table, **overrides, **{key: table[key] | overrides[key] for key in both}}


def _load_from_file(tag: str) -> Language | None:
    code, rest = tag if tag in list_rule_languages() else None, tag
    while rest and code is None:
        code = _load_aliases().get(rest)
        rest = rest.rpartition("-")[0]
    if code is None:
        return None
    data = tomllib.loads(_read_rule_file(code))
    for names, region in data.get("regions", {}).items():
        if set(names.split()) & set(tag.split("-")[1:]):
            data["locale"] = region.pop("locale", data["locale"])
            data["spoken"] = merge_tables(data["spoken"], region)
    return Language(code, data["locale"], data.get("unspaced", False), data)


def _read_rule_file(code: str) -> str:
    return (_RULE_DIRECTORY / f"{code}.toml").read_text(encoding="utf-8")


@cache
def _load_aliases() -> dict[str, str]:
    # Only the keys above each file's first table are parsed: the tables are long.
    return {
        alias: code
        for code in list_rule_languages()
        for alias in (code, *tomllib.loads(_read_rule_file(code).partition("\n[")[0])["aliases"])
    }


def _load_from_name(name: str) -> Language | None:
    """A qualifier that ISO 639 does not list may be a region: `English (US)`."""
    from uttprep.text.language_codes import look_up_name

    if code := look_up_name(name):
        return _load_from_tag(code)
    base, _, qualifier = name.removesuffix(")").partition("(")
    if not (qualifier and (code := look_up_name(base.strip()))):
        return None
    region = _REGION_NAMES.get(qualifier.lower(), qualifier.lower())
    return _load_from_tag(f"{code}-{region}" if re.fullmatch("[a-z]{2}", region) else code)


def _load_from_tag(tag: str) -> Language | None:
    primary, *subtags = tag.split("-")
    if primary in ("zh", "ar", "ms") and subtags and re.fullmatch("[a-z]{3}", subtags[0]):
        member = _load_from_tag("-".join(subtags).removeprefix("min-"))  # zh-nan, zh-min-nan
        if member and are_compatible(member, load_language(primary)):
            return member
    if language := _load_from_file(tag):
        is_romanized = "latn" in subtags and "Latin" not in language.data["scripts"]
        return Language(language.code, None) if is_romanized else language

    from uttprep.text.language_codes import look_up_code

    if not (codes := look_up_code(primary)):
        return None
    tag = "-".join([codes.code, *subtags])
    if codes.code != primary and _load_from_file(tag):
        return _load_from_tag(tag)
    macrolanguage = _load_aliases().get(codes.macrolanguage or "", codes.macrolanguage)
    is_unspaced = codes.code in _UNSPACED or codes.macrolanguage == "zh"
    return Language(codes.code, _find_icu_locale(tag), is_unspaced, macrolanguage=macrolanguage)


def _find_icu_locale(tag: str) -> str | None:
    """ICU falls back to the default locale for an unknown language, so compare the two."""
    from icu4py.locale import Locale
    from icu4py.messageformat import MessageFormat

    def spell_sample(locale: str) -> str:
        return MessageFormat("{n,spellout}", locale).format({"n": 21_345})

    code = Locale(tag).language
    default_locale = next(filter(None, map(os.getenv, ("LC_ALL", "LC_MESSAGES", "LANG"))), "C")
    spelled = spell_sample(tag)
    is_fallback = code != Locale(default_locale).language and spelled == spell_sample(_NO_LANGUAGE)
    is_foreign = code in _FOREIGN_NUMBER_WORDS or spelled == spell_sample("en")
    return None if is_fallback or is_foreign or re.search(r"\d", spelled) else tag.replace("-", "_")
