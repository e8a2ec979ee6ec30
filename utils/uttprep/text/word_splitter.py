"""Passes 4 and 5 together. They act on each chunk between spaces alone, so they are cached."""

import re
from collections.abc import Set

from uttprep.text.compounds import CompoundSplitter
from uttprep.text.kept_punctuation import attach_marks
from uttprep.text.language import Language
from uttprep.text.lexicon import LIGATURES, Lexicon
from uttprep.text.orthography import Orthography
from uttprep.text.placeholders import BREAK, LINE_END
from uttprep.text.punctuation import PunctuationSplitter, protect_number_separators
from uttprep.text.scripts import MARKS
from uttprep.text.segmenters import Segmenter, segment_text

_MAX_CACHE_ENTRIES, _MAX_CACHED_LENGTH = 1 << 16, 100
_LIGATURE_FLAG = "\3"
_LETTERS = rf"(?:[a-zA-Zà-ö{MARKS}]++|[^\W\d_])++"
_is_simple_compound = re.compile(rf"(?:{_LETTERS}(?:[-.]|'(?![가-힣]))?)++").fullmatch


def _extract_ending(word: str) -> str:
    """The part after the last hyphen or apostrophe, with final and medial sigma made equal."""
    return word.replace("'", "-").rpartition("-")[2].casefold()


class WordSplitter(dict[str, str]):
    """A bounded cache from chunks to their tokens. A hit in a dict runs no Python code."""

    def __init__(
        self,
        language: Language,
        lexicon: Lexicon,
        orthography: Orthography,
        listed_marks: Set[str] | None,
        segmenter: Segmenter | None,
    ) -> None:
        self.punctuation = PunctuationSplitter(orthography, listed_marks)
        inner = orthography.inner + ("" if orthography.has_vocab else "_")
        self._compounds = CompoundSplitter(language, lexicon, inner, orthography.attached)
        self._lexicon, self._listed_marks, self._segmenter = lexicon, listed_marks, segmenter
        self._split_compound = self._compounds.split_token
        if orthography.has_vocab and orthography.inner and not orthography.is_explicit:
            self._fallback = CompoundSplitter(language, lexicon)
            self._split_compound = self._split_into_known_words
        self.final_marks = self.punctuation.final_marks if listed_marks is None else frozenset()
        """The marks that always become a break after a letter."""
        self._trailing_marks = "".join(self.final_marks)
        self._initial_marks = self.final_marks & set('"«(¿¡')
        self._splits_compounds_only = listed_marks is None and not segmenter
        dotted_words = (key for key in lexicon.irregular_keys if key[-1] == ".")
        self._dotted_endings = set(map(_extract_ending, dotted_words))
        # An alphabetic chunk is unchanged and skips the cache, so ligatures are flagged.
        self._substitutions = [(char, _LIGATURE_FLAG + char) for char in LIGATURES]
        if segmenter:  # or a chunk would be a sentence, which never repeats
            marks = self.final_marks & set("，。")
            self._substitutions += [(mark, f" {mark} ") for mark in marks]

    def split_text(self, text: str) -> str:
        """The tokens and breaks of `text`, with one space between each two."""
        if "œ" in text or "æ" in text or "Œ" in text or "Æ" in text or self._segmenter:
            for old, new in self._substitutions:
                text = text.replace(old, new)
        text = " ".join([chunk if chunk.isalpha() else self[chunk] for chunk in text.split()])
        return segment_text(text, self._segmenter) if self._segmenter else text

    def split_at_punctuation(self, text: str) -> str:
        """Pass 4 alone."""
        text = self.punctuation.split_text(text)
        return segment_text(text, self._segmenter) if self._segmenter else text

    def split_compounds(self, text: str) -> str:
        """Pass 5 alone."""
        return " ".join(map(self._split_compound, text.split()))

    def __missing__(self, chunk: str) -> str:
        """Fast paths for the commonest shapes; a test checks that they agree with the passes."""
        word = chunk.rstrip(self._trailing_marks)
        if chunk[-1] == "." and self._ends_sentence(chunk):
            word = chunk[:-1]
        if word and word != chunk:
            tokens = f"{word if word.isalpha() else self[word]} {BREAK}"
        elif self._splits_compounds_only and _is_simple_compound(chunk):
            tokens = self._split_compound(chunk)
        elif chunk[0] in self._initial_marks and chunk[1:2].isalpha():
            tokens = f"{BREAK} {self[chunk[1:]]}"
        else:
            tokens = self._run_passes(chunk.replace(_LIGATURE_FLAG, ""))
        if len(self) >= _MAX_CACHE_ENTRIES:
            self.clear()
        if len(chunk) <= _MAX_CACHED_LENGTH:
            self[chunk] = tokens
        return tokens

    def _ends_sentence(self, chunk: str) -> bool:
        """Whether the final dot of `chunk` follows a word, and is not part of a lexicon entry."""
        stem = chunk[:-1]
        return (
            self._splits_compounds_only
            and (stem.isalpha() or ("." not in stem and bool(_is_simple_compound(chunk))))
            and _extract_ending(self._lexicon.fold(chunk)) not in self._dotted_endings
        )

    def _run_passes(self, chunk: str) -> str:
        text = self.punctuation.split_text(chunk)
        if self._segmenter:  # set Latin words apart, but leave the runs to one later call
            text = segment_text(text, list)
        tokens = self.split_compounds(text) or BREAK
        if self._listed_marks is None or chunk == LINE_END:
            return tokens
        return attach_marks(protect_number_separators(chunk), tokens, self._listed_marks) or BREAK

    def _split_into_known_words(self, token: str) -> str:
        """A hyphen or quote that may spell a word is removed only if that leaves known words."""
        tokens = self._compounds.split_token(token)
        if not self._are_known(tokens):
            parts = self._fallback.split_token(token)
            quote_count = 2 * (token[0] == token.rstrip(".")[-1:] == "'")
            if self._are_known(parts) and parts.count("'") >= token.count("'") - quote_count:
                return parts
        return tokens

    def _are_known(self, tokens: str) -> bool:
        return all(token == BREAK or token in self._lexicon for token in tokens.split())
