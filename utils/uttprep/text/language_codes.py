"""ISO 639 codes and English language names, from the tables of the iso639-lang package."""

import re
import unicodedata
from contextlib import suppress
from functools import cache
from typing import NamedTuple

from iso639 import Lang, iter_langs
from iso639.exceptions import DeprecatedLanguageValue, InvalidLanguageValue

# The member of a macrolanguage that its standard written form, and so its number words, belong to.
_STANDARD_MEMBERS = (
    "als arb azj cmn ekk gaz khk kmr lvs npi ory pbu pes plt prs quz swh uzn ydd zlm zsm"
)
# Withdrawn codes without a listed successor, and usual names that ISO 639 does not list.
_ALIASES = {
    **{"sh": "hbs", "mo": "ron", "mol": "ron", "mandarin": "cmn", "cantonese": "yue"},
    **{"greek": "ell", "farsi": "fas", "slovene": "slv", "myanmar": "mya", "nynorsk": "nno"},
    **{"bokmal": "nob", "hokkien": "nan", "taiwanese": "nan", "uyghur": "uig", "kyrgyz": "kir"},
    **{"frisian": "fry", "luganda": "lug", "sesotho": "sot", "setswana": "tsn", "sorani": "ckb"},
    **{"kurmanji": "kmr", "mboshi": "mdw", "bangla": "ben", "brazilian portuguese": "pt-br"},
    # ICU has the number words of Tagalog under the code of its standard form.
    **{"tl": "fil", "tgl": "fil"},
}


class LanguageCodes(NamedTuple):
    code: str
    """The shortest code; for the standard member of a macrolanguage, that of the macrolanguage."""
    macrolanguage: str | None


def look_up_code(code: str) -> LanguageCodes | None:
    """Resolve a lower-case code of any part of ISO 639, current or withdrawn."""
    if len(code) == 3 and "qaa" <= code <= "qtz":  # reserved for local use
        return LanguageCodes(code, None)
    try:
        language = Lang(_ALIASES.get(code, code))
    except DeprecatedLanguageValue as error:
        return look_up_code(error.change_to) if error.change_to else LanguageCodes(code, None)
    except InvalidLanguageValue:
        return None
    macrolanguage = language.macro()
    if macrolanguage and language.pt3 in _STANDARD_MEMBERS.split():
        language, macrolanguage = macrolanguage, None
    return LanguageCodes(
        _get_shortest_code(language), _get_shortest_code(macrolanguage) if macrolanguage else None
    )


def look_up_name(name: str) -> str | None:
    """The code of an English language name, in any letter case."""
    with suppress(InvalidLanguageValue, DeprecatedLanguageValue):
        return _get_shortest_code(Lang(name.title()))  # avoids building the index
    key = _fold_name(name)
    return _ALIASES.get(key) or _build_name_index().get(key)


def _get_shortest_code(language: Lang) -> str:
    return language.pt1 or language.pt3 or language.pt5 or language.pt2b


def _fold_name(name: str) -> str:
    letters = re.sub("[\u0300-\u036f]", "", unicodedata.normalize("NFD", name.casefold()))
    return " ".join(re.findall(r"\w+", letters.replace("_", " ")))


@cache
def _build_name_index() -> dict[str, str]:
    """A name without its qualifier, such as `Modern Greek`, counts if only one language has it."""
    index: dict[str, str] = {}
    unqualified: dict[str, set[str]] = {}
    for language in iter_langs():
        code = _get_shortest_code(language)
        index[_fold_name(language.name)] = code
        for name in language.name, *language.other_names():
            index.setdefault(_fold_name(name), code)
            unqualified.setdefault(_fold_name(name.partition("(")[0]), set()).add(code)
    for name, codes in unqualified.items():
        if len(codes := {code for code in codes if len(code) == 2} or codes) == 1:
            index.setdefault(name, codes.pop())
    return index
