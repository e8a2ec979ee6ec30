"""Word segmentation for scripts that are written without spaces."""

import re
from collections.abc import Callable, Iterable, Iterator
from importlib import import_module
from types import ModuleType

from uttprep.errors import UsageError
from uttprep.text.language import Language
from uttprep.text.lexicon import IS_WORD, STARTS_LONGER_WORD, Lexicon
from uttprep.text.options import TokenizerOptions
from uttprep.text.placeholders import LINE_END
from uttprep.text.scripts import JOINERS, UNSPACED, is_mark
from uttprep.text.spoken.patterns import build_trie_pattern

Segmenter = Callable[[list[str]], list[str]]
"""Inserts spaces between the words of each run of unspaced script."""

_RUN = re.compile(f"([{UNSPACED}][{UNSPACED}{JOINERS}\u0300-\u036f]*)")
_BEFORE_LONG_VOWEL = re.compile(r" (?=ー)(?<=\S )")  # ICU separates it from hiragana
_STACKERS = "\u17d2\u1039"  # Khmer and Burmese: the next consonant is written below this one
_MAX_SUDACHI_CHARACTERS = 4000  # it refuses more than 49,149 bytes


def choose_segmenter(
    language: Language, vocab: Lexicon | None, options: TokenizerOptions
) -> Segmenter | None:
    words = language.data.get("words", {})
    if options.segmenter not in (None, *words.get("segmenters", ())):
        raise UsageError(f"--segmenter {options.segmenter} is not for {language.code}: omit it")
    if options.unit == "char":
        return segment_characters
    if options.segmenter == "sudachi":
        return _build_sudachi_segmenter()
    if not language.unspaced:
        return None
    if vocab:
        return LongestMatchSegmenter(vocab)
    return _build_icu_segmenter(language.locale or language.code, words.get("boundaries", ()))


def segment_text(text: str, segmenter: Segmenter) -> str:
    """Segment each run of unspaced script. The result has one space between each two tokens."""
    parts = _RUN.split(text)
    if len(parts) == 1:
        return text
    parts[1::2] = segmenter(parts[1::2])
    if "-" in text:
        # A word fragment keeps its hyphen; a hyphen that precedes a run marks no fragment.
        parts[:-1:2] = [between.rstrip("-") for between in parts[:-1:2]]
        for index in range(2, len(parts), 2):
            if parts[index][:2] in ("-", "- "):
                parts[index - 1 : index + 1] = parts[index - 1] + "-", parts[index][1:]
    return " ".join(filter(None, map(str.strip, parts)))


def _is_inside_cluster(run: str, index: int) -> bool:
    """Whether a boundary here would separate a letter from its vowel sign or subscript."""
    return index < len(run) and (
        is_mark(run[index]) or run[index] in JOINERS or run[index - 1] in _STACKERS
    )


def segment_characters(runs: list[str]) -> list[str]:
    return [
        "".join(c if _is_inside_cluster(run, index) else f" {c}" for index, c in enumerate(run))
        for run in runs
    ]


class LongestMatchSegmenter:
    def __init__(self, lexicon: Lexicon) -> None:
        self._words, self._get_max_length = lexicon.keys, lexicon.max_lengths.get
        self._get_pair_flags = lexicon.pair_flags.get

    def __call__(self, runs: list[str]) -> list[str]:
        return [
            " ".join(self.segment_letters([run]) if run.isalpha() else self._segment_clusters(run))
            for run in runs
        ]

    def segment_letters(self, runs: list[str]) -> list[str]:
        """The tokens of runs without marks, in which every index is a valid boundary."""
        words, get_pair_flags, tokens = self._words, self._get_pair_flags, []
        for run in runs:
            start, size = 0, len(run)
            while start < size:
                token = run[start : start + 2]
                flags = get_pair_flags(token)
                if flags is None:
                    token = run[start]
                elif flags != IS_WORD:
                    length = self._get_max_length(run[start : start + 3], 2)
                    while length > 2 and (word := run[start : start + length]) not in words:
                        length -= 1
                    if length > 2:
                        token = word
                    elif flags == STARTS_LONGER_WORD:
                        token = run[start]
                start += len(token)
                tokens.append(token)
        return tokens

    def _segment_clusters(self, run: str) -> Iterator[str]:
        start = 0
        while start < len(run):
            end = start + self._get_max_length(run[start : start + 3], 2)
            while end > start + 1 and (
                run[start:end] not in self._words or _is_inside_cluster(run, end)
            ):
                end -= 1
            while _is_inside_cluster(run, end):
                end += 1
            yield run[start:end]
            start = end


def _build_icu_segmenter(code: str, corrections: Iterable[str]) -> Segmenter:
    """Segment with ICU, then resegment each sequence of words that spells a correction."""
    from icu4py.breakers import WordBreaker
    from icu4py.locale import Locale

    locale = Locale(code)
    # Each part is a correction too, or ICU might split it when the output is tokenized again.
    corrected = {
        words.replace(" ", ""): f" {words}"
        for correction in corrections
        for words in [*correction.split(), correction]
    }
    correction_pattern = re.compile(
        f" {build_trie_pattern(corrected, lambda char: f' ?{re.escape(char)}')}(?= )"
    )

    def insert_spaces(runs: list[str]) -> list[str]:
        # One breaker for all runs: constructing it costs more than using it.
        text = " ".join(["", *WordBreaker("\n".join(runs), locale), ""])
        text = _BEFORE_LONG_VOWEL.sub("", text)
        text = correction_pattern.sub(lambda match: corrected[match[0].replace(" ", "")], text)
        return text[1:-1].split(" \n ")

    return insert_spaces


def _build_sudachi_segmenter() -> Segmenter:
    _import_extra("sudachidict_small", "sudachi")
    sudachi = _import_extra("sudachipy", "sudachi")
    tokenizer = sudachi.Dictionary(dict="small").tokenizer(sudachi.SplitMode.A)

    def insert_spaces(run: str) -> str:
        return " ".join(
            word.surface()
            for start in range(0, len(run), _MAX_SUDACHI_CHARACTERS)
            for word in tokenizer.tokenize(run[start : start + _MAX_SUDACHI_CHARACTERS])
        )

    return lambda runs: list(map(insert_spaces, runs))


def build_pyvi_joiner() -> Callable[[str], str]:
    """Joins the syllables of each Vietnamese word with underscores."""
    pyvi = _import_extra("pyvi.ViTokenizer", "pyvi")

    def join_syllables(line: str) -> str:
        tokens = line.split()
        # pyvi would split a non-alphabetic token, so a comma is substituted.
        words = pyvi.tokenize(" ".join(t if t.isalpha() else "," for t in tokens)).split()
        rest = iter(tokens)
        return " ".join("_".join([next(rest) for _ in word.split("_")]) for word in words)

    return lambda text: f" {LINE_END} ".join(map(join_syllables, text.split(LINE_END)))


def _import_extra(module: str, extra: str) -> ModuleType:
    try:
        return import_module(module)
    except ImportError:
        raise UsageError(
            f"--segmenter {extra} is not installed. Run: pip install 'uttprep[{extra}]'"
        ) from None
