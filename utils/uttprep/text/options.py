"""The options of tokenize_text and normalize_text."""

from pathlib import Path
from typing import Annotated, Literal

from uttprep.errors import UsageError
from uttprep.options import Delimiter, File, JobCount, Options, Syntax, Vocab, parse_printable

BY_UTTERANCE = "utt2lang"
"""The value of --lang that takes each utterance's language from the table of this name."""


def _parse_language(code: str) -> str:
    from uttprep.text.language import load_language

    if code != BY_UTTERANCE:
        load_language(code)
    return code


def _parse_punctuation(value: str) -> str | Path:
    return value if value in ("remove", "keep") else Path(value)


class TokenizerOptions(Options):
    lang: Annotated[
        str | None,
        "required: an ISO 639 code, a locale or an English name, such as eng, pt-BR or Iban; "
        f"und leaves digits; {BY_UTTERANCE} takes each utterance's language from that table",
        Syntax(parse=_parse_language),
    ] = None
    markup: Annotated[
        Literal["plain", "eot", "switchboard", "sphinx"] | None,
        "plain keeps the words in brackets; eot reads Enriched Orthographic Transcription; "
        "switchboard and sphinx read those corpora's conventions "
        "(default: plain, but stop if the text has markup)",
    ] = None
    vocab: Vocab = None
    replacements: Annotated[
        File | None, "`key value` lines that override the built-in spoken forms"
    ] = None
    keep_tokens: Annotated[File | None, "more tags to leave as they are"] = None
    case: Annotated[
        Literal["lower", "upper", "keep"] | None,
        "letter case (default: lower, or upper where --vocab is all upper case)",
    ] = None
    unit: Annotated[
        Literal["word", "char"], "char splits scripts that have no spaces into characters"
    ] = "word"
    stick: Annotated[bool, "join the runs of words that the lexicon has"] = True
    segmenter: Annotated[
        Literal["sudachi", "pyvi"] | None, "find words with an extra: sudachi for jpn, pyvi for vie"
    ] = None
    punctuation: Annotated[
        str | Path,
        "keep leaves marks where they were written; FILE lists the only marks to remove",
        Syntax("remove|keep|FILE", _parse_punctuation),
    ] = "remove"
    delimiter: Delimiter = " "
    word_characters: Annotated[
        str | None,
        "the symbols that stay when attached to a word (default: by language)",
        Syntax("CHARACTERS", parse_printable),
    ] = None
    tags: Annotated[Literal["keep", "remove"], "what to do with <unk>, [noise] and the like"] = (
        "keep"
    )

    def check_conflicts(self) -> None:
        if self.lang is None and getattr(self, "tokenize", True):
            raise UsageError("--lang is required: give a language code, or und for any language.")


class NormalizeOptions(TokenizerOptions):
    ids: Annotated[bool, "each line begins with an id, to be kept"] = False
    faked: Annotated[bool, "with --markup eot, write what was pronounced"] = False
    nj: JobCount = None
