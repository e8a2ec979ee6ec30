"""The tokenizer is imported on first use, so that `--help` and a skipped stage never load it."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

from uttprep.datadir.schema import TOKENIZER_FILENAME, TOKENIZER_FORMAT_VERSION
from uttprep.errors import UsageError
from uttprep.text.options import BY_UTTERANCE, TokenizerOptions

if TYPE_CHECKING:
    from uttprep.text.tokenizer import Tokenizer


class TokenizerCache:
    """A tokenizer for each language, from the options of `tokenize_text` by their Python names.

    Those of a finished stage are `record.options | record.paths`.
    """

    def __init__(self, options: Mapping[str, Any]) -> None:
        self.settings: dict[str, Any] = {
            name: str(value.absolute()) if isinstance(value, Path) else value
            for name in (*TokenizerOptions.__struct_fields__, "tokenize")
            if (value := options.get(name)) is not None
        }
        """The same options, serializable as JSON."""
        self._is_enabled = self.settings.get("tokenize", True)
        is_eot = self._is_enabled and options.get("markup") == "eot"
        self.tables = ["text", "text.faked"] if is_eot else ["text"]
        """The output table of each spelling."""
        self._tokenizers: dict[str, Tokenizer] = {}

    def write_settings(self, directory: Path) -> None:
        """Store the options in a file that later stages carry, for `read_tokenizer_options`."""
        fields = {"format_version": TOKENIZER_FORMAT_VERSION, "options": self.settings}
        (directory / TOKENIZER_FILENAME).write_text(json.dumps(fields, indent=1) + "\n")

    def get_tokenizer(self, lang: str | None = None) -> Tokenizer:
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
