"""The output of `tokenize_text --explain`."""

from uttprep.text.markup_detection import find_markup
from uttprep.text.tokenizer import Tokenizer


def format_explanation(tokenizer: Tokenizer, line: str, markup: str | None) -> str:
    """Format the text after each pass, for each distinct spelling, and the OOV words."""
    standard, faked, markup_open = tokenizer.transcript(line)
    rows = [
        ("input", line),
        *_format_passes(tokenizer.explain(line), line),
        ("text", tokenizer.delimiter.join(standard)),
    ]
    if faked != standard:
        rows += [("", ""), *_format_passes(tokenizer.explain(line, faked=True), line)[1:]]
        rows.append(("text.faked", tokenizer.delimiter.join(faked)))
    if tokenizer.lexicon:
        rows.append(
            ("oov", " ".join(tokenizer.find_oov_tokens(dict.fromkeys(standard))) or "(none)")
        )
    if markup_open:
        rows.append(("flags", "markup_open"))
    if markup is None and (found := find_markup(line)):
        rows.append(("note", f"{found[1][0]} looks like markup; --markup {found[0]} reads it"))
    output = "\n".join(f"{name:<12}{text}".rstrip() for name, text in rows)
    return output.encode(errors="replace").decode()  # an argument may hold bytes that are not UTF-8


def _format_passes(steps: list[tuple[str, str]], line: str) -> list[tuple[str, str]]:
    before = [" ".join(line.split()), *(text for _, text in steps)]
    return [
        (f"  {name}", "(no change)" if text == previous else text)
        for (name, text), previous in zip(steps, before, strict=False)
    ]
