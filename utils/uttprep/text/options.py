"""The tokenizer's command-line options, and the tokenizers that they configure.

The tokenizer itself is imported on first use, so that `--help` and a skipped stage never load it.
"""

from argparse import ArgumentTypeError, Namespace
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from uttprep.cli.parser import Parser, parse_boolean
from uttprep.errors import UsageError
from uttprep.text.choices import CASES, MARKUPS, SEGMENTERS, TAG_MODES, UNITS, check_options

if TYPE_CHECKING:
    from uttprep.text.tokenizer import Tokenizer

BY_UTTERANCE = "utt2lang"
"""The value of --lang that takes each utterance's language from the table of this name."""


class TokenizerOptions(NamedTuple):
    lang: str | None = None
    markup: str | None = None
    vocab: Path | None = None
    replacements: Path | None = None
    keep_tokens: Path | None = None
    case: str | None = None
    unit: str = "word"
    stick: bool = True
    segmenter: str | None = None
    punctuation: str | Path = "remove"
    delimiter: str = " "
    word_characters: str | None = None
    tags: str = "keep"
    tokenize: bool = True
    text_corrections: Path | None = None


def add_tokenizer_options(parser: Parser) -> None:
    parser.checks.append(_check_arguments)
    add = parser.add_argument
    add(
        "--lang",
        type=_parse_language,
        help="required: an ISO 639 code, a locale or an English name, such as eng, pt-BR or Iban; "
        f"und leaves digits; {BY_UTTERANCE} takes each utterance's language from that table",
    )
    add(
        "--markup",
        choices=MARKUPS,
        help="plain keeps the words in brackets; eot reads Enriched Orthographic Transcription; "
        "switchboard and sphinx read those corpora's conventions "
        "(default: plain, but stop if the text has markup)",
    )
    add("--vocab", type=Path, metavar="FILE", help="a word list, a lexicon.txt or a words.txt")
    add(
        "--replacements",
        type=Path,
        metavar="FILE",
        help="`key value` lines that override the built-in spoken forms",
    )
    add("--keep-tokens", type=Path, metavar="FILE", help="more tags to leave as they are")
    add(
        "--case",
        choices=CASES,
        help="letter case (default: lower, or upper where --vocab is all upper case)",
    )
    add(
        "--unit",
        choices=UNITS,
        default="word",
        help="char splits scripts that have no spaces into characters",
    )
    add(
        "--stick",
        type=parse_boolean,
        default=True,
        help="join the runs of words that the lexicon has",
    )
    add(
        "--segmenter",
        choices=SEGMENTERS,
        help="find words with an extra: sudachi for jpn, pyvi for vie",
    )
    add(
        "--punctuation",
        type=_parse_punctuation,
        default="remove",
        metavar="remove|keep|FILE",
        help="keep leaves marks where they were written; FILE lists the only marks to remove",
    )
    add("--delimiter", default=" ", metavar="TEXT", help="written between tokens")
    add(
        "--word-characters",
        metavar="CHARACTERS",
        help="the symbols that stay when attached to a word (default: by language)",
    )
    add(
        "--tags",
        choices=TAG_MODES,
        default="keep",
        help="what to do with <unk>, [noise] and the like",
    )


def _check_arguments(args: Namespace) -> None:
    TokenizerCache(vars(args))


def _parse_punctuation(value: str) -> str | Path:
    return value if value in ("remove", "keep") else Path(value)


def _parse_language(code: str) -> str:
    from uttprep.text.language import load_language

    try:
        if code != BY_UTTERANCE:
            load_language(code)
    except UsageError as error:
        raise ArgumentTypeError(str(error)) from None
    return code


class TokenizerCache:
    """A tokenizer for each language, from the options of `tokenize_text` by their Python names.

    From the record of a finished stage: `TokenizerCache(record.options | record.paths).get(lang)`.
    """

    def __init__(self, options: Mapping[str, Any]) -> None:
        self.settings: dict[str, Any] = {
            name: str(value.absolute()) if isinstance(value, Path) else value
            for name in TokenizerOptions._fields
            if (value := options.get(name)) is not None and name != "text_corrections"
        }
        """The same options, serializable as JSON."""
        check_options(self.settings.get("delimiter", " "), self.settings.get("word_characters"))
        self.is_enabled: bool = self.settings.get("tokenize", True)
        if self.is_enabled and "lang" not in self.settings:
            raise UsageError("--lang is required: give a language code, or und for any language.")
        is_eot = self.is_enabled and options.get("markup") == "eot"
        self.tables = ["text", "text.faked"] if is_eot else ["text"]
        """The output table of each spelling."""
        self._tokenizers: dict[str, Tokenizer] = {}

    def get(self, lang: str | None = None) -> Tokenizer:
        """`lang` is the utterance's value in utt2lang; only `--lang utt2lang` looks at it."""
        from uttprep.text.language import load_language
        from uttprep.text.passthrough import PassthroughTokenizer
        from uttprep.text.tokenizer import Tokenizer

        if not self.is_enabled:
            return PassthroughTokenizer()
        options = {name: value for name, value in self.settings.items() if name != "tokenize"}
        is_multilingual = options["lang"] == BY_UTTERANCE
        if is_multilingual and not lang:
            raise UsageError(f"--lang {BY_UTTERANCE} needs a data directory. Give a language code.")
        lang = options["lang"] = lang if lang and is_multilingual else options["lang"]
        if lang not in self._tokenizers:
            supported = load_language(lang).data.get("words", {}).get("segmenters", ())
            if is_multilingual and options.get("segmenter") not in supported:
                options.pop("segmenter", None)
            for other in self._tokenizers.values():
                options["vocab"] = other.lexicon  # read once, however many languages there are
            self._tokenizers[lang] = Tokenizer(**options)
        return self._tokenizers[lang]
