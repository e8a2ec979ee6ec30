"""Tags such as <unk> and [noise], which no pass changes."""

import re
from collections.abc import Container, Iterable

from uttprep.text.clean import clean_text
from uttprep.text.placeholders import VERBATIM
from uttprep.text.scripts import is_unspaced, is_word_character

_EVENTS = (
    "applause|background|beep|breath|breathing|click|cough|coughing|crosstalk|cry|disfluency|filler"
    "|foreign|hesitation|inaudible|laugh|laughing|laughs|laughter|lipsmack|mouth|music|noise|nsn"
    "|oov|overlap|pause|sigh|sil|silence|smack|sneeze|sniff|spn|static|throat|unintelligible|unk"
    "|unknown|(?:background|vocalized|vocalised|spoken)[-_]noise|no[-_]speech"
)
# What subtitles and transcription services describe. In EOT these are comments.
_SOUNDS = (
    "applause|laughter|laughs|laughing|cross-?talk|inaudible|unintelligible|indistinct"
    "|indiscernible|incomprehensible|cheering|clear(?:s|ing)[ _]throat"
    "|(?:chuckl|giggl|sneez|inhal|exhal|mumbl)(?:es|ing)"
    "|(?:cough|sigh|sniff|gasp|groan|grunt|yawn|scream|scoff)(?:s|ing)|sobs|sobbing"
    "|applaudissements|rires|aplausos|risas|risos|applausi|risate|applaus|gelächter"
    "|аплодисменты|смех|拍手|掌声|笑声|笑|박수|웃음"
)
_DESCRIBED_EVENT = (
    "(?:(?:audience|background|crowd|all|both|lip|loud|soft|non|phone|upbeat|dramatic)[-_ ]){0,2}"
    f"(?:{_EVENTS}|{_SOUNDS}|chuckle|giggle|gasp|groan|grunt|yawn|inhale|exhale|clapping|crying"
    "|chatter|babble|bleep|noises|ringing|rings|singing|speech|unclear|blank_audio"
    "|musique|música|musica|musik|muziek|muzyka|музыка|音楽|音乐|음악)"
    "(?:[-_ ](?:playing|plays|continues|noise|chatter|speech|language|softly|loudly))?"
)
_TIMESTAMP = re.compile(r"[ ,]+(?:at )?\(?\d\d?(?::\d\d){1,2}(?:[.,]\d+)?\)?")
_TIME = f"(?:{_TIMESTAMP.pattern})?"
_COMMON_TAG = r"</?[^\W\d][\w:.+-]*/?>|%(?<!\w%)(?ai:hesitation)\b|\+\+[A-Za-z][A-Za-z_-]*\+\+"
_COMMON_TAG += r"|#0(?<!\w#0)(?!\w|[.,]\d)"
_PLAIN_TAG = rf"{_COMMON_TAG}|\[(?i: ?{_DESCRIBED_EVENT}{_TIME} ?)\]|\((?i:{_SOUNDS}){_TIME}\)"
_SPHINX_FILLER = r"\{[A-Z][A-Z_]*\}"
_TAG_PATTERNS = {
    "eot": rf"{_COMMON_TAG}|\[(?ai:{_EVENTS}){_TIME}\]",
    "sphinx": rf"{_PLAIN_TAG}|(?ai:{_SPHINX_FILLER})",
}
_find_tag_initial = re.compile(r"[<\[({#+%]").search
# As Kaldi's validator looks for them, with `grep -w`.
FORBIDDEN = re.compile(r"</?s>|#0(?![0-9A-Za-z_])")
_INAUDIBLE_TAG = re.compile(
    r"(?i)<(?:/.*|[sibu]|br/?|eps|blank|[be]_aside|comma|period|questionmark|exclamationpoint)>|#0"
    r"|\W*(?:sil|silence|sp|pause|no[-_]?speech|blank_audio)\W*"
)
_EVENT_SYMBOLS = r"[♪♫♬]|\*(?<!\d\*)|@(?![\w-]+\.[a-z])|\[laughter-"
# These marks also occur inside numbers and abbreviations, which are verbalized first.
_AMBIGUOUS_MARKS = ".,:/'-"


def is_tag(token: str) -> bool:
    """Whether a token of tokenized text is a tag or an EOT event, and so not a spoken word."""
    return bool(re.fullmatch(rf"{_TAG_PATTERNS['sphinx']}|[@*+§]", token))


def has_audible_event(transcript: str) -> bool:
    """Whether raw or tokenized text names a sound that a speech detector may miss."""
    if not re.search(r"[<\[({+*@%♪♫♬]", transcript):
        return False
    events = re.findall(f"{_PLAIN_TAG}|{_SPHINX_FILLER}|(?i:{_EVENT_SYMBOLS})", transcript)
    return not all(map(_INAUDIBLE_TAG.fullmatch, events))


class TagProtector:
    def __init__(
        self,
        keep_tokens: Iterable[str],
        markup: str,
        replacement_keys: Container[str],
        *,
        removes_tags: bool,
    ) -> None:
        self._pattern = _TAG_PATTERNS.get(markup, _PLAIN_TAG)
        self._replacement_keys = replacement_keys
        self._removes_tags = removes_tags
        kept = (token for token in keep_tokens if token.isprintable())
        self._listed_tokens = {
            clean_text(token): token for token in kept if not FORBIDDEN.search(token)
        }
        self._listed_tokens.pop("", None)
        self._lengths = sorted({len(token) for token in self._listed_tokens}, reverse=True)
        self.initials = "".join(sorted({token[0] for token in self._listed_tokens}))
        """The first character of each of `keep_tokens`."""
        self._initial = re.compile(f"[{re.escape(self.initials)}]") if self.initials else None

    def protect_tags(self, text: str, *, is_verbalized: bool = False) -> str:
        """Encode the tags in cleaned `text` as placeholders; remove those that Kaldi forbids."""
        if self._initial:
            text = self._protect_listed_tokens(text, self._initial, is_verbalized)
        if _find_tag_initial(text):
            text = re.sub(self._pattern, lambda tag: self._protect_tag(tag[0], is_verbalized), text)
        return text

    def _protect_tag(self, tag: str, is_verbalized: bool) -> str:
        keys = self._replacement_keys
        if not is_verbalized and (tag in keys or tag.lower() in keys):
            return tag
        if self._removes_tags or FORBIDDEN.fullmatch(tag):
            return " "
        if " " in tag or "," in tag:
            tag = tag[0] + "_".join(_TIMESTAMP.sub("", tag[1:-1]).split()) + tag[-1]
        return VERBATIM.encode(tag)

    def _protect_listed_tokens(
        self, text: str, initial: re.Pattern[str], is_verbalized: bool
    ) -> str:
        parts: list[str] = []
        position = 0
        for match in initial.finditer(text):
            start = match.start()
            if start < position or is_inside_word(text, start):
                continue
            for length in self._lengths:
                token = text[start : start + length]
                end = start + len(token)
                if token in self._listed_tokens and not is_inside_word(text, end):
                    if is_verbalized or not _may_be_verbalized(text, start, end):
                        parts += text[position:start], VERBATIM.encode(self._listed_tokens[token])
                        position = end
                    break
        return "".join(parts) + text[position:]


def _may_be_verbalized(text: str, start: int, end: int) -> bool:
    """Whether the span is a mark or symbol that belongs to a number or an abbreviation."""
    token, neighbours = text[start:end], text[max(0, start - 1) : start] + text[end : end + 1]
    if any(map(is_word_character, token)) or not neighbours.strip():
        return False
    return token in _AMBIGUOUS_MARKS or any(map(str.isdigit, neighbours))


def is_inside_word(text: str, index: int) -> bool:
    return 0 < index < len(text) and all(
        is_word_character(char) and not is_unspaced(char) for char in text[index - 1 : index + 1]
    )
