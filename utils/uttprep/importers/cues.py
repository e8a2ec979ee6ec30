"""What the importers of subtitles, ELAN, Transcriber, CHAT and STM share."""

from collections.abc import Iterable

from uttprep.annotations.cues import NO_TIME, Cue, compile_keywords
from uttprep.errors import DataError
from uttprep.importers.corpus import Passage


def is_generic_speaker(name: str) -> bool:
    """Whether a name such as `Speaker 1` or `HOST` is another person in another recording."""
    return bool(compile_keywords("role", r"(?:%s)?[ _#-]*(?:\d{0,3}|[a-z])").fullmatch(name))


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
            flag=cue.flag,
        )
        passages.append(passage)
    return passages
