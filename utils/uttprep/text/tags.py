"""The patterns of tags such as <unk> and [noise]."""

import re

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
TIMESTAMP = r"[ ,]+(?:at )?\(?\d\d?(?::\d\d){1,2}(?:[.,]\d+)?\)?"
_TIME = f"(?:{TIMESTAMP})?"
_COMMON_TAG = r"</?[^\W\d][\w:.+-]*/?>|%(?<!\w%)(?ai:hesitation)\b|\+\+[A-Za-z][A-Za-z_-]*\+\+"
_COMMON_TAG += r"|#0(?<!\w#0)(?!\w|[.,]\d)"
PLAIN_TAG = rf"{_COMMON_TAG}|\[(?i: ?{_DESCRIBED_EVENT}{_TIME} ?)\]|\((?i:{_SOUNDS}){_TIME}\)"
_SPHINX_FILLER = r"\{[A-Z][A-Z_]*\}"
TAG_PATTERNS: dict[str | None, str] = {
    "eot": rf"{_COMMON_TAG}|\[(?ai:{_EVENTS}){_TIME}\]",
    "sphinx": rf"{PLAIN_TAG}|(?ai:{_SPHINX_FILLER})",
}
# As Kaldi's validator looks for them, with `grep -w`.
FORBIDDEN = re.compile(r"</?s>|#0(?![0-9A-Za-z_])")
_INAUDIBLE_TAG = re.compile(
    r"(?i)<(?:/.*|[sibu]|br/?|eps|blank|[be]_aside|comma|period|questionmark|exclamationpoint)>|#0"
    r"|\W*(?:sil|silence|sp|pause|no[-_]?speech|blank_audio)\W*"
)
_EVENT_SYMBOLS = r"[♪♫♬]|\*(?<!\d\*)|@(?![\w-]+\.[a-z])|\[laughter-"


def is_tag(token: str) -> bool:
    """Whether a token of tokenized text is a tag or an EOT event, and so not a spoken word."""
    return bool(re.fullmatch(rf"{TAG_PATTERNS['sphinx']}|[@*+§]", token))


def has_audible_event(transcript: str) -> bool:
    """Whether raw or tokenized text names a sound that a speech detector may miss."""
    if not re.search(r"[<\[({+*@%♪♫♬]", transcript):
        return False
    events = re.findall(f"{PLAIN_TAG}|{_SPHINX_FILLER}|(?i:{_EVENT_SYMBOLS})", transcript)
    return not all(map(_INAUDIBLE_TAG.fullmatch, events))
