"""What the importers of subtitles, ELAN, Transcriber, CHAT and STM share."""

import re
from collections.abc import Iterable

from uttprep.annotations.cues import NO_TIME, Cue
from uttprep.errors import DataError
from uttprep.importers.corpus import Passage
from uttprep.importers.options import ImportOptions
from uttprep.importers.transcripts import read_corpus_text

_GENERIC_SPEAKER = re.compile(
    r"(?:speaker|spk|spkr|sp|s|l|loc|locuteur|person|voice|participant|unknown|man|woman|male"
    r"|female|boy|girl|child|mother|father|host|guest|caller|agent|customer|interviewer|interviewee"
    r"|investigator"
    r"|student|teacher|narrator|announcer|reporter|audience|crowd|all|both)?"
    r"[ _#-]*(?:\d{0,3}|[a-z])",
    re.IGNORECASE,
)
_XML_ENCODING = re.compile(rb"""\s*<\?xml[^>]*\sencoding\s*=\s*["']([\w.-]+)""")


def is_generic_speaker(name: str) -> bool:
    """Whether a name such as `Speaker 1` or `HOST` is another person in another recording."""
    return bool(_GENERIC_SPEAKER.fullmatch(name))


def convert_cues(cues: Iterable[Cue], local_speakers: Iterable[str] = ()) -> list[Passage]:
    """`local_speakers` are names that, like generic ones, identify nobody outside this file."""
    passages, local_names = [], set(local_speakers)
    for cue in cues:
        if cue.end < cue.start:
            raise DataError(
                f"{cue.location}: it starts at {cue.start:g} s and ends at {cue.end:g} s"
            )
        reason = cue.drop_reason or ("its duration is 0" if cue.start == cue.end else "")
        is_local = cue.speaker in local_names or is_generic_speaker(cue.speaker)
        passage = Passage(
            cue.text,
            (cue.start, cue.end) if cue.start != NO_TIME else None,
            tier=cue.speaker if is_local else "",
            speaker="" if is_local else cue.speaker,
            language=cue.language,
            gender=cue.gender,
            drop_reason=reason and f"{cue.location}: {reason}: {cue.text[:200]}",
        )
        passages.append(passage)
    return passages


def read_xml_text(path: str, options: ImportOptions) -> str:
    """Decode with the encoding that the file declares, unless --encoding overrides it."""
    encoding = options.encoding
    with open(path, "rb") as file:
        if encoding == "utf-8" and (match := _XML_ENCODING.match(file.read(200))):
            encoding = match[1].decode()
    try:
        return read_corpus_text(path, encoding)
    except LookupError, UnicodeError, TypeError:
        raise DataError(f"line 1: cannot decode it as {encoding}. Give --encoding") from None
