"""Pass 2 for the conventions of Switchboard (Mississippi State) and of Sphinx (TED-LIUM)."""

import re

from uttprep.text.placeholders import AS_PRONOUNCED, VERBATIM

_MAX_WORD_LENGTH = 200
_SWITCHBOARD_WORD = re.compile(r"(?<!\S)[^\s\[{_]*+[\[{_]\S*")
_NOT_SPEECH = re.compile(r"(?i)\[silence\]|<[be]_aside>")
_PART = r"[^\[\]]+"
# In order: the word inside the first two constructs may itself be partial.
_SWITCHBOARD_REWRITES = [
    (re.compile(r"(?i)\[laughter-(.+)\]"), r"\1"),  # said laughing
    (re.compile(r"^\[([^/]+)/.+\]"), r"\1"),  # [said/intended]
    (re.compile(r"^\{(.+)\}"), r"\1"),  # a coinage
    (re.compile(rf"^-?\[{_PART}\](?=[\w'])"), "-"),  # the beginning is not said
    (re.compile(rf"(?<=[\w'])\[{_PART}\]-?"), "-"),  # the end or the middle is not said
    (re.compile(r"(?<=[^\W\d_])_\d(?!\d)"), ""),  # a pronunciation variant
]
_SPHINX_UTTERANCE_ID = re.compile(r"(?<!\S)\([^\s()]*[-_\d][^\s()]*\)\s*$")
_SPHINX_VARIANT = re.compile(r"\((?<=\S\()\d{1,2}\)")
_SPHINX_CONTRACTION = re.compile(r"(?i) (?<=\w )(?=(?:'(?:s|t|d|m|re|ve|ll|all|am|clock)|n't)\b)")


def _parse_switchboard(text: str) -> str:
    """Keep what was said of each word, as Kaldi's Switchboard recipe does."""
    return _SWITCHBOARD_WORD.sub(_rewrite_switchboard_word, _NOT_SPEECH.sub(" ", text))


def _rewrite_switchboard_word(match: re.Match[str]) -> str:
    word = match[0]
    if len(word) > _MAX_WORD_LENGTH:
        return word
    for pattern, replacement in _SWITCHBOARD_REWRITES:
        word = pattern.sub(replacement, word)
    if word == match[0] or word == word.strip("-"):
        return word
    # The dr- of dr[ive]- is not an abbreviation, and pass 5 would remove a leading hyphen.
    if word[0] == "-" and word[1:2].isalpha():
        word = VERBATIM.encode_in_place("-") + word[1:]
    return AS_PRONOUNCED.encode(word) if re.fullmatch(r"[^\d<#]*", word) else word


def _parse_sphinx(text: str) -> str:
    """Remove variant numbers, silences and a final utterance id, and rejoin contractions."""
    text = _SPHINX_VARIANT.sub("", _SPHINX_UTTERANCE_ID.sub("", text))
    return _SPHINX_CONTRACTION.sub("", " ".join(re.sub("(?i)<sil>", " ", text).split()))


CORPUS_PARSERS = {"switchboard": _parse_switchboard, "sphinx": _parse_sphinx}
