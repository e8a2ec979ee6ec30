"""The letters or phones that are pronounced for each token of a transcript."""

import re
import unicodedata
from collections.abc import Callable, Mapping, Sequence
from functools import cache
from itertools import filterfalse, pairwise
from pathlib import Path
from typing import NamedTuple

from uttprep.alignment.spelling import Symbols, split_letters
from uttprep.alignment.token_boundaries import locate_token_boundaries
from uttprep.errors import DataError
from uttprep.filesystem.text import read_text

type Pronunciations = Mapping[str, tuple[str, ...]]

_MAX_PHONE_COUNT = 500
# CMUdict's comments and Kaldi's disambiguation symbols.
_COMMENT = re.compile(r"^;;;.*|[ \t]#[ \d].*", re.MULTILINE)
_CSV_SYNTAX = re.compile('[,;"]')
_VARIANT_NUMBER = re.compile(r"(?<=.)\(\d+\)$")
_PROBABILITY = re.compile(r"[\d.]+(?:e-\d+)?")
# Stress, tone and word-position marks would split a phone into units with little data each.
_PHONE_SUFFIX = re.compile(r"(?<=.)_?\d*(?:_[BIES])?$")
_OPENING_MARKS = frozenset("«‹„“‘([¿¡")
_KANA = re.compile("[\u3041-\u30fa]")
_HAN = re.compile("[\u3400-\u9fff々]")


class PronouncedWord(NamedTuple):
    symbols: Symbols
    token_lengths: Sequence[int]
    """The length of each token of `text` that it stands for: two of them for "gonna"."""


def read_pronunciations(path: Path) -> Pronunciations:
    """The first pronunciation of each word of a lexicon.txt. A word list or words.txt has none."""
    lines = list(filter(str.strip, _COMMENT.sub(" ", read_text(path)).splitlines()))
    # Outside a CSV file, these marks belong to words, as in "1,000".
    if sum("," in line or ";" in line for line in lines) > 0.9 * len(lines):
        lines = [_CSV_SYNTAX.sub(" ", line) for line in lines]
    entries = [
        (word, tuple(map(_normalize_phone, filterfalse(_PROBABILITY.fullmatch, fields))))
        for word, *fields in filter(None, map(str.split, lines))
    ]
    phones = [phone for _, phones in entries for phone in phones]
    # The later words of "new york" in a list of expressions are long and rarely repeat.
    is_lexicon = len(set(phones)) <= _MAX_PHONE_COUNT and sum(map(len, phones)) < 3 * len(phones)
    if not is_lexicon or sum(bool(phones) for _, phones in entries) < 0.9 * len(entries):
        return {}
    return {_fold_word(word): phones for word, phones in reversed(entries) if phones}


def is_han(text: str) -> bool:
    return bool(_HAN.search(text))


def is_japanese(text: str) -> bool:
    return 4 * len(_KANA.findall(text)) > len(_HAN.findall(text))


def pronounce_tokens(
    tokens: Sequence[str], faked: str | None, pronunciations: Pronunciations, reads_kanji: bool
) -> list[PronouncedWord]:
    """`faked` is the transcript as pronounced. With `reads_kanji`, kanji become kana."""

    def pronounce_word(word: str) -> Symbols:
        if pronunciations and (phones := pronunciations.get(_fold_word(word))):
            return phones
        return _load_kanji_reader()(word) if reads_kanji and is_han(word) else split_letters(word)

    lengths = [0 if _is_punctuation(token) else len(token) for token in tokens]
    # A token of punctuation is not pronounced, so it joins the word that it belongs to.
    starts = [index for index, length in enumerate(lengths) if length]
    starts = [
        index - (index > 0 and _OPENING_MARKS.issuperset(tokens[index - 1])) for index in starts
    ]
    cuts = [0, *starts[1:], len(tokens)] if tokens else []
    if tokens and faked and faked.split() != tokens:
        boundaries = locate_token_boundaries(tokens, faked)
        certain = {boundaries[cut].offset: cut for cut in cuts if boundaries[cut].certainty}
        cuts = sorted({0, *(cut for offset, cut in certain.items() if offset), len(tokens)})
        spans = [
            faked[boundaries[a].offset : boundaries[b].offset].split() for a, b in pairwise(cuts)
        ]
    else:
        spans = [list(tokens[start:stop]) for start, stop in pairwise(cuts)]
    words = []
    for span, (start, stop) in zip(spans, pairwise(cuts), strict=True):
        parts = [pronounce_word(word) for word in span if not _is_punctuation(word)]
        symbols = [symbol for part in parts for symbol in part]
        is_letters = all(isinstance(part, str) for part in parts)
        words.append(
            PronouncedWord("".join(symbols) if is_letters else tuple(symbols), lengths[start:stop])
        )
    return words


def _is_punctuation(token: str) -> bool:
    return all(unicodedata.category(char)[0] == "P" and char not in "%&#@*§" for char in token)


@cache
def _normalize_phone(phone: str) -> str:
    return _PHONE_SUFFIX.sub("", phone, count=1)


def _fold_word(word: str) -> str:
    return unicodedata.normalize("NFC", _VARIANT_NUMBER.sub("", word)).casefold().replace("’", "'")


@cache
def _load_kanji_reader() -> Callable[[str], str]:
    try:
        import sudachipy

        tokenizer = sudachipy.Dictionary(dict="small").tokenizer()
    except ImportError:
        raise DataError(
            "Japanese kanji need readings. Run pip install 'uttprep[sudachi]', or give a "
            "lexicon.txt with their pronunciations as --vocab"
        ) from None
    return cache(
        lambda word: "".join(part.reading_form() for part in tokenizer.tokenize(word[:4000]))
    )
