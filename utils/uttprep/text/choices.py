"""The values that the tokenizer's options accept."""

from typing import Literal, get_args

from uttprep.errors import UsageError

Markup = Literal["plain", "eot", "switchboard", "sphinx"]
Case = Literal["lower", "upper", "keep"]
Unit = Literal["word", "char"]
Segmenter = Literal["sudachi", "pyvi"]
TagMode = Literal["keep", "remove"]
_TYPES = {"markup": Markup, "case": Case, "unit": Unit, "tags": TagMode, "segmenter": Segmenter}


def check_options(delimiter: str, word_characters: str | None, **choices: str | None) -> None:
    """Validate keywords of `Tokenizer`; None stands for a default."""
    for name, value in choices.items():
        if value is not None and value not in (allowed := get_args(_TYPES[name])):
            raise UsageError(f"{name} is {value!r}; give one of {', '.join(allowed)}")
    if not delimiter.replace("\t", "").isprintable():
        raise UsageError(f"--delimiter {delimiter!r} has a line break or a control character")
    if word_characters and not word_characters.isprintable():
        raise UsageError(f"--word-characters {word_characters!r} has a control character")
