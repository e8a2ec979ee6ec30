"""Estimate Whisper's token count without its vocabulary, which would have to be downloaded."""

import re

MAX_TOKENS = 448
SPECIAL_TOKEN_COUNT = 4
"""Start of transcript, language, task and end of text."""
TIMESTAMP_TOKEN_COUNT = 2
"""Around each phrase."""
# Tokens per character in the scripts that the vocabulary covers, rounded up.
_ASCII_TOKEN_RATE = 0.5
_TOKEN_RATES = {
    re.compile("[\0-\x7f]"): _ASCII_TOKEN_RATE,
    re.compile("[\u0370-\u052f\u0590-\u06ff]"): 0.75,  # Greek, Cyrillic, Hebrew, Arabic
    # Accented Latin, Devanagari, Tamil, Thai
    re.compile("[\x80-\u024f\u1e00-\u1eff\u0900-\u097f\u0b80-\u0bff\u0e00-\u0e7f]"): 1.4,
    re.compile("[\u3000-\u30ff\u4e00-\u9fff\uac00-\ud7a3]"): 1.5,  # Kana, Han, Hangul
}


def estimate_token_count(text: str) -> float:
    """Errs on the high side. In any other script, each byte may be a token."""
    if text.isascii():
        return _ASCII_TOKEN_RATE * len(text)
    total = 0.0
    for characters, rate in _TOKEN_RATES.items():
        text, count = characters.subn("", text)
        total += rate * count
    return total + len(text.encode())
