"""The tokenizer's options, and the tokenizers that they configure.

The tokenizer itself is imported on first use, so that `--help` and a skipped stage never load it.
"""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

from msgspec.structs import asdict

from uttprep.datadir.schema import TOKENIZER_FILENAME, TOKENIZER_FORMAT_VERSION
from uttprep.errors import UsageError
from uttprep.options import Delimiter, File, JobCount, Options, Syntax, Vocab, parse_printable

if TYPE_CHECKING:
    from uttprep.text.tokenizer import Tokenizer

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
        TokenizerCache(asdict(self))


class NormalizeOptions(TokenizerOptions):
    ids: Annotated[bool, "each line begins with an id, to be kept"] = False
    faked: Annotated[bool, "with --markup eot, write what was pronounced"] = False
    nj: JobCount = None


class TokenizerCache:
    """A tokenizer for each language, from the options of `tokenize_text` by their Python names.

    From the record of a finished stage: `TokenizerCache(record.options | record.paths).get(lang)`.
    """

    def __init__(self, options: Mapping[str, Any]) -> None:
        self.settings: dict[str, Any] = {
            name: str(value.absolute()) if isinstance(value, Path) else value
            for name in (*TokenizerOptions.__struct_fields__, "tokenize")
            if (value := options.get(name)) is not None
        }
        """The same options, serializable as JSON."""
        self._is_enabled = self.settings.get("tokenize", True)
        if self._is_enabled and "lang" not in self.settings:
            raise UsageError("--lang is required: give a language code, or und for any language.")
        is_eot = self._is_enabled and options.get("markup") == "eot"
        self.tables = ["text", "text.faked"] if is_eot else ["text"]
        """The output table of each spelling."""
        self._tokenizers: dict[str, Tokenizer] = {}

    def write_settings(self, directory: Path) -> None:
        """Store the options in a file that later stages carry, for `read_tokenizer_options`."""
        fields = {"format_version": TOKENIZER_FORMAT_VERSION, "options": self.settings}
        (directory / TOKENIZER_FILENAME).write_text(json.dumps(fields, indent=1) + "\n")

    def get(self, lang: str | None = None) -> Tokenizer:
        """`lang` is the utterance's value in utt2lang; only `--lang utt2lang` looks at it."""
        from uttprep.text.language import load_language
        from uttprep.text.passthrough import PassthroughTokenizer
        from uttprep.text.tokenizer import Tokenizer

        if not self._is_enabled:
            return PassthroughTokenizer("und")
        options = {name: value for name, value in self.settings.items() if name != "tokenize"}
        is_multilingual = options["lang"] == BY_UTTERANCE
        if is_multilingual and not lang:
            raise UsageError(
                f"--lang {BY_UTTERANCE} needs SRC: use tokenize_text, or a language code."
            )
        lang = options["lang"] = lang if lang and is_multilingual else options["lang"]
        if lang not in self._tokenizers:
            supported = load_language(lang).data.get("words", {}).get("segmenters", ())
            if is_multilingual and options.get("segmenter") not in supported:
                options.pop("segmenter", None)
            for other in self._tokenizers.values():
                options["vocab"] = other.lexicon  # read once, however many languages there are
            self._tokenizers[lang] = Tokenizer(**options)
        return self._tokenizers[lang]
