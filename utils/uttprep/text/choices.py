"""The values that the tokenizer's options accept."""

from uttprep.errors import UsageError

MARKUPS = ("plain", "eot", "switchboard", "sphinx")
CASES = ("lower", "upper", "keep")
UNITS = ("word", "char")
SEGMENTERS = ("sudachi", "pyvi")
TAG_MODES = ("keep", "remove")
_CHOICES = {
    "markup": MARKUPS,
    "case": CASES,
    "unit": UNITS,
    "tags": TAG_MODES,
    "segmenter": SEGMENTERS,
}


def check_options(delimiter: str, word_characters: str | None, **choices: str | None) -> None:
    """Validate keywords of `Tokenizer`; None stands for a default."""
    for name, value in choices.items():
        if value is not None and value not in _CHOICES[name]:
            raise UsageError(f"{name} is {value!r}; give one of {', '.join(_CHOICES[name])}")
    if not delimiter.replace("\t", "").isprintable():
        raise UsageError(f"--delimiter {delimiter!r} has a line break or a control character")
    if word_characters and not word_characters.isprintable():
        raise UsageError(f"--word-characters {word_characters!r} has a control character")
