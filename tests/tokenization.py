"""A helper that the tokenizer's tests share."""

from uttprep import Tokenizer


def tokenize_line(lang, line, **options):
    """The tokens of `line`, after checking that all entry points agree on them."""
    tokenizer = Tokenizer(lang, **options)
    output = " ".join(tokenizer.tokenize(line))
    assert tokenizer.batch([line, line]).standard == [output, output]
    assert tokenizer.explain(line)[-1][1] == output
    return output
