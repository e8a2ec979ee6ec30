"""The tokenizer: a pipeline of named passes, configured by a language's rule file and a lexicon."""

import re
import string
from collections.abc import Iterable
from itertools import batched, chain, filterfalse
from os import PathLike
from typing import NamedTuple

from uttprep.errors import DataError
from uttprep.filesystem.text import read_text
from uttprep.text import segmenters
from uttprep.text.casing import CaseMapper
from uttprep.text.clean import normalize_nfc
from uttprep.text.corpus_markup import CORPUS_PARSERS
from uttprep.text.eot import parse_eot
from uttprep.text.kept_punctuation import read_listed_marks, restore_spacing
from uttprep.text.language import load_language
from uttprep.text.lexicon import Lexicon, build_lexicon
from uttprep.text.markup_detection import remove_inner_brackets
from uttprep.text.multiword_expressions import ExpressionJoiner, join_groups, join_unspaced_words
from uttprep.text.options import TokenizerOptions
from uttprep.text.orthography import Orthography
from uttprep.text.placeholders import (
    AS_PRONOUNCED,
    BREAK,
    GLUE,
    GROUP_START,
    LINE_END,
    RESERVED,
    VERBATIM,
    format_placeholders,
)
from uttprep.text.protected_words import TagProtector, WordProtector
from uttprep.text.spoken.numerals import find_roman_numerals
from uttprep.text.spoken.replacements import read_replacements
from uttprep.text.spoken.verbalizer import Verbalizer
from uttprep.text.tags import FORBIDDEN
from uttprep.text.word_counts import WordCounts
from uttprep.text.word_splitter import WordSplitter

MAX_LINE_CHARACTERS = 2_000_000  # about 35 hours of speech

_LINES_PER_CALL = 100  # few enough for their tokens to stay in the processor's cache
# Passes 1 and 2 leave a plain line of these characters unchanged; a test checks it.
_INERT_CHARACTERS = f" !\"$')*,-./:;=?¡«»¿–…，。、،؟।{string.digits}{string.ascii_letters}"
_INERT_LETTERS = (
    "À-ıĴ-žА-я\u0451\u0621-\u063f\u0641-\u064a\u0904-\u0939\u093e-\u094d\u0901\u0902"
    "\u1ea0-\u1ef9\u3041-\u3096\u30a1-\u30fc\u4e00-\u9fff\uac00-\ud7a3"
)
_CJK_LETTERS, _CJK_MARKS = "\u4e00-\u9fff\u3041-\u3096\u30a1-\u30fa\u30fc", '，。、《》!?:;"'
_is_plain_cjk = re.compile(f"[{_CJK_LETTERS}{_CJK_MARKS}]*").fullmatch
_find_cjk_runs = re.compile(f"[{_CJK_LETTERS}]+").findall
# Placeholders, and what case mapping may leave outside NFC: Latin marks and some Greek letters.
_find_unfinished_character = re.compile(
    f"[\u01f0\u0300-\u036f\u0390\u03b0\u1e96-\u1e9a\u1f50-\u1fff{RESERVED}]"
).search


class Transcript(NamedTuple):
    standard: list[str]
    faked: list[str]
    markup_open: bool


class Batch(NamedTuple):
    """Many lines, each with the delimiter between its tokens. A rejected line is empty."""

    standard: list[str]
    faked: list[str]
    markup_open: list[int]
    refused: dict[int, str]
    """The error message, by line index."""


class Tokenizer:
    """Turns a line of a transcript into tokens. The options are those of `tokenize_text`.

    >>> Tokenizer("fra", markup="eot").tokenize("l(e) p(e)tit", faked=True)
    ['l', 'ptit']
    """

    def __init__(
        self,
        lang: str,
        *,
        markup: str = "plain",
        vocab: str | PathLike[str] | Iterable[str] | None = None,
        replacements: str | PathLike[str] | None = None,
        keep_tokens: str | PathLike[str] | Iterable[str] | None = None,
        case: str | None = None,
        unit: str = "word",
        stick: bool = True,
        segmenter: str | None = None,
        punctuation: str | PathLike[str] | Iterable[str] = "remove",
        delimiter: str = " ",
        word_characters: str | None = None,
        tags: str = "keep",
    ) -> None:
        self.language = language = load_language(lang)
        values = {"lang": lang, "markup": markup, "case": case, "unit": unit, "tags": tags}
        values |= {"segmenter": segmenter, "word_characters": word_characters}
        self._options = options = TokenizerOptions.from_values(values | {"delimiter": delimiter})
        self.delimiter = delimiter
        self._case_mapper = mapper = CaseMapper(language.code)
        self.lexicon = None if vocab is None else build_lexicon(vocab, mapper.to_lower)
        """The words of `vocab`, if it was given."""
        built_in_words = language.data.get("words", {}).get("known", [])
        self._known_words = lexicon = self.lexicon or Lexicon(built_in_words, mapper.to_lower)
        default_case = "upper" if lexicon.is_upper_case else "lower"
        self._apply_case = mapper.get_function(case or default_case, lexicon.keys)

        entries = {} if replacements is None else read_replacements(replacements)
        if isinstance(keep_tokens, str | PathLike):
            keep_tokens = read_text(keep_tokens).split()
        self._orthography = Orthography(language, word_characters, self.lexicon)
        self._tags = TagProtector(keep_tokens or (), entries, options)
        self._words = WordProtector(lexicon, entries, self._apply_case if case else None)
        self._find_active_character = re.compile(self._build_activity_pattern()).search

        self.verbalizer = Verbalizer(language, entries)
        self._has_late_tags = bool(entries or self._tags.index.triggers)
        listed_marks = read_listed_marks(punctuation)
        self._keeps_marks = listed_marks is not None
        self._needs_finishing = self._has_late_tags or self._keeps_marks or markup != "plain"

        split_runs = segmenters.choose_segmenter(language, self.lexicon, options)
        self._splitter = splitter = WordSplitter(
            language, lexicon, self._orthography, listed_marks, split_runs
        )
        self._join_syllables = segmenters.build_pyvi_joiner() if segmenter == "pyvi" else str
        # If the output has one letter case, its tokens are their own keys.
        self._fold = lexicon.fold if case == "keep" else self._apply_case
        expressions = [key for key in lexicon.irregular_keys if "_" in key] if stick else []
        self._expressions = ExpressionJoiner(expressions, splitter.split_compounds, self._fold)
        self._longest_match = None
        self._joins_unspaced = stick and bool(self.lexicon) and language.unspaced and unit == "word"
        if isinstance(split_runs, segmenters.LongestMatchSegmenter) and not expressions:
            self._longest_match = split_runs if splitter.final_marks >= set(_CJK_MARKS) else None

    def tokenize(self, line: str, *, faked: bool = False) -> list[str]:
        """The tokens in standard spelling, or as they were pronounced."""
        text = line.replace("’", "'")
        if self._find_active_character(text) or len(line) > MAX_LINE_CHARACTERS:
            text = self.parse_line(line, faked=faked)
        return self.split_verbalized(line, self.verbalizer.verbalize_text(text))

    def parse_line(self, line: str, *, faked: bool = False) -> str:
        """The output of the passes before the verbalizer."""
        standard, pronounced, _ = self._parse_markup(line)
        return pronounced if faked else standard

    def split_verbalized(self, line: str, text: str) -> list[str]:
        """Run the passes after the verbalizer on `text`, which is its output for `line`."""
        if self._needs_finishing:
            text = self._finish_verbalization(line, text)
        return self._split_tokens(text)

    def transcript(self, line: str) -> Transcript:
        """Both spellings, and whether markup was left open."""
        is_unclosed = self._options.markup == "eot" and self._parse_markup(line)[2]
        return Transcript(self.tokenize(line), self.tokenize(line, faked=True), is_unclosed)

    def batch(self, lines: Iterable[str], counts: WordCounts | None = None) -> Batch:
        """As `transcript` for each line, but faster: later passes process many lines per call.

        `counts`, if given, is updated from the standard spelling.
        """
        lines = list(lines)
        texts = [line.replace("’", "'") for line in lines]
        faked_texts, markup_open, refused = {}, [], {}
        for index, text in enumerate(texts):
            if self._find_active_character(text) or len(text) > MAX_LINE_CHARACTERS:
                try:
                    texts[index], faked, is_unclosed = self._parse_markup(lines[index])
                except DataError as error:
                    texts[index], lines[index], refused[index] = "", "", str(error)
                    continue
                if faked != texts[index]:
                    faked_texts[index] = faked
                if is_unclosed:
                    markup_open.append(index)
        standard = self._tokenize_texts(lines, texts, counts)
        outputs = self._tokenize_texts([lines[i] for i in faked_texts], [*faked_texts.values()])
        batch = Batch(standard, standard.copy(), markup_open, refused)
        for index, output in zip(faked_texts, outputs, strict=True):
            batch.faked[index] = output
        if counts:
            counts.guessed.update(
                self._case_mapper.find_guessed_words(texts, self._known_words.keys)
            )
        return batch

    def explain(self, line: str, *, faked: bool = False) -> list[tuple[str, str]]:
        """The name of each pass and the text after it, in which `|` stands for punctuation."""
        parsed = self.parse_line(line, faked=faked)
        verbalized = self._finish_verbalization(line, self.verbalizer.verbalize_text(parsed))
        words = self._splitter.split_text(verbalized)
        outputs = {
            "clean": self._orthography.clean_line(line),
            "markup": parsed,
            "speak": verbalized,
            "split": self._splitter.split_at_punctuation(verbalized),
            "compounds": words,
            "stick": " ".join(self._join_tokens(self._join_syllables(words), is_folded=False)),
        }
        passes = [(name, format_placeholders(text)) for name, text in outputs.items()]
        return [*passes, ("case", self.delimiter.join(self._split_tokens(verbalized)))]

    def find_oov_tokens(self, tokens: Iterable[str]) -> list[str]:
        """The tokens that `vocab` lacks in any letter case; none if there is no `vocab`."""
        return [token for token in tokens if token not in self.lexicon] if self.lexicon else []

    def is_unverbalized(self, token: str) -> bool:
        """Whether `token` has a digit or a spoken symbol, and is not a tag or a known word."""
        if token.isalpha() or not self._orthography.has_unverbalized_character(token):
            return False
        is_event = self._options.markup == "eot" and token in "@+§"
        is_known = token in self._known_words and any(map(str.isalpha, token))
        is_protected = self._tags.protect_tags(token, is_verbalized=True) != token
        return not (is_event or is_known or is_protected)

    def list_roman_numerals(self, line: str) -> list[str]:
        """Those that stay as letters for lack of a rule file, and that the user did not list."""
        if self.language.data or not find_roman_numerals(line):
            return []
        numerals = find_roman_numerals(self.verbalizer.protect_text(self.parse_line(line)))
        return [numeral for numeral in numerals if numeral not in self._known_words]

    def classify_words(self, counts: WordCounts) -> None:
        """Derive the counts of unverbalized, unknown and misspelled words from `counts.words`."""
        words = counts.words
        counts.unverbalized.update(filter(self.is_unverbalized, filterfalse(str.isalpha, words)))
        inexact = self.lexicon.find_inexact_words(words) if self.lexicon else set()
        counts.oov.update({word: words[word] for word in self.find_oov_tokens(inexact)})
        counts.spelling_mismatches.update(inexact.difference(counts.oov))

    def _build_activity_pattern(self) -> str:
        """A character class that only lines which `_parse_markup` leaves unchanged lack."""
        if self._options.markup != "plain":
            return "(?s:.)"
        active = self._tags.index.triggers + self._words.index.triggers
        active += "".join(min(key, key=str.isalpha) for key in self._orthography.respellings)
        inert = "".join(char for char in _INERT_CHARACTERS if char not in active)
        letters = "" if re.search(f"[{_INERT_LETTERS}]", active) else _INERT_LETTERS
        return f"[^{re.escape(inert)}{letters}]"

    def _parse_markup(self, line: str) -> tuple[str, str, bool]:
        """Run the clean and markup passes. Return both spellings and whether markup is unclosed."""
        if len(line) > MAX_LINE_CHARACTERS:
            raise DataError(
                f"the transcript has {len(line):,} characters and the limit is "
                f"{MAX_LINE_CHARACTERS:,}; split it into utterances"
            )
        text, markup = self._orthography.clean_line(line), self._options.markup
        if markup in CORPUS_PARSERS:
            text = CORPUS_PARSERS[markup](text)
        text = self._words.protect_words(self._tags.protect_tags(text))
        if markup == "eot":
            return parse_eot(text, removes_events=self._options.tags == "remove")
        text = remove_inner_brackets(text)
        return text, text, False

    def _finish_verbalization(self, line: str, text: str) -> str:
        if self._has_late_tags:  # a replacement that is a tag, or a mark among `keep_tokens`
            text = self._tags.protect_tags(text, is_verbalized=True)
        text = AS_PRONOUNCED.decode(text)
        if not self._keeps_marks:
            return text
        return restore_spacing(self._orthography.filter_private_use(line), text, self._known_words)

    def _tokenize_texts(
        self, lines: list[str], texts: list[str], counts: WordCounts | None = None
    ) -> list[str]:
        texts = list(map(self.verbalizer.verbalize_text, texts))
        if self._needs_finishing:
            texts = list(map(self._finish_verbalization, lines, texts))
        outputs: list[str] = []
        for group in batched(texts, _LINES_PER_CALL, strict=False):
            text = f" {LINE_END} ".join(group)
            token_lists = list(map(self._split_tokens, group if self._longest_match else [text]))
            output = LINE_END.join(map(" ".join, token_lists))
            outputs += map(str.strip, output.split(LINE_END))
            if counts:
                counts.words.update(chain.from_iterable(token_lists))
                counts.removed.update(self._splitter.punctuation.count_removed(text, output))
                del counts.words[LINE_END]
        if self.delimiter == " ":
            return outputs
        return [output.replace(" ", self.delimiter) for output in outputs]

    def _split_tokens(self, text: str) -> list[str]:
        """Run passes 4 to 7. Case is mapped before joining, so that the text is split only once."""
        # Fast path: longest match leaves nothing to join, and these scripts have no case.
        if self._longest_match and _is_plain_cjk(text):
            return self._longest_match.segment_letters(_find_cjk_runs(text))
        text = self._apply_case(self._join_syllables(self._splitter.split_text(text)))
        tokens = self._join_tokens(text.replace(BREAK, ""), self._fold is self._apply_case)
        if text.isascii() or not _find_unfinished_character(text):
            return tokens
        text = " ".join(tokens)
        if GLUE not in text:
            return VERBATIM.decode(normalize_nfc(text)).split()
        text = text.replace(f" {GLUE}", "").replace(f"{GLUE} ", "").replace(GLUE, "")
        # The kept marks may have completed a token that Kaldi forbids.
        text = VERBATIM.decode(normalize_nfc(text))
        return FORBIDDEN.sub(lambda match: match[0].strip("#</>"), text).split()

    def _join_tokens(self, text: str, is_folded: bool) -> list[str]:
        """Pass 6. Nothing is joined across a BREAK or an empty token."""
        tokens = text.split(" ")
        self._expressions.join_in_place(tokens, is_folded)
        if self._joins_unspaced:
            join_unspaced_words(tokens, self._known_words)
        if GROUP_START not in text:
            return list(filter(None, tokens))
        text = join_groups(" ".join(tokens))
        if self._options.unit == "char":  # split the joined groups again
            text = segmenters.segment_text(text, segmenters.segment_characters)
        return text.split()
