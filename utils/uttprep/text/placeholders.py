"""Sentinel characters. Cleaning removes them from the input, so the passes can use them."""

import re
from functools import lru_cache

RESERVED = "\ue000-\ue2ff"
"""The private-use characters that serve as placeholders, for regular-expression classes."""
BREAK = "\1"
"""Replaces punctuation, so that no multiword expression is joined across it."""
LINE_END = "\0"
"""Separates the lines of a batch, as a token that no pass changes or joins across."""
GLUE = "\2"
"""Attaches a kept punctuation mark to the adjacent token, after the last pass."""
GROUP_START, GROUP_END = "\ue200", "\ue201"
"""Enclose words that become one token."""


class PlaceholderCodec:
    """Maps each UTF-8 byte of a text to a private-use character, which no pass changes."""

    def __init__(self, first_code_point: int) -> None:
        code_points = range(first_code_point, first_code_point + 256)
        self._encoding = dict(enumerate(code_points))
        self._decoding = dict(zip(code_points, range(256), strict=True))
        # `re` scans fast only if the pattern starts with an unquantified class.
        char = f"[{chr(code_points[0])}-{chr(code_points[-1])}]"
        self._run = re.compile(f"({char}{char}*)")
        self.encode = lru_cache(maxsize=4096)(self._encode_token)
        self._decode_cached = lru_cache(maxsize=4096)(self._decode_run)

    def decode(self, text: str) -> str:
        if text.isascii() or not self._run.search(text):
            return text
        parts = self._run.split(text)
        parts[1::2] = map(self._decode_cached, parts[1::2])
        return "".join(parts)

    def encode_in_place(self, text: str) -> str:
        """As `encode`, but the result is part of the adjacent word and not a token of its own."""
        return text.encode().decode("latin-1").translate(self._encoding)

    def _encode_token(self, text: str) -> str:
        return f" {self.encode_in_place(text)} "

    def _decode_run(self, run: str) -> str:
        return run.translate(self._decoding).encode("latin-1").decode()


VERBATIM = PlaceholderCodec(0xE000)
"""Protects tags and SAMPA until the last pass."""
AS_PRONOUNCED = PlaceholderCodec(0xE100)
"""Protects text from the verbalizer only: the `l` of `en 2010 l(e) gars` is not a litre."""


def format_placeholders(text: str) -> str:
    """Make the output of a pass readable: `|` for breaks, and brackets around a group."""
    text = re.sub(f"{BREAK}[ {BREAK}]*", "| ", VERBATIM.decode(AS_PRONOUNCED.decode(text)))
    text = text.replace(GROUP_START, "[").replace(GROUP_END, "]").replace(GLUE, "")
    return " ".join(text.split())
