"""TalkBank's CHAT files: one utterance per main tier with a time bullet."""

from uttprep.annotations.cues import NO_TIME, Cue
from uttprep.importers.corpus import Passage
from uttprep.importers.cues import convert_cues
from uttprep.importers.options import ImportOptions
from uttprep.importers.registry import TranscriptFormat
from uttprep.importers.transcripts import read_corpus_text


def _read_file(path: str, options: ImportOptions) -> tuple[str, list[Cue]]:
    from uttprep.annotations.chat import parse_chat

    return parse_chat(read_corpus_text(path, options.encoding))


def read_passages(path: str, options: ImportOptions) -> list[Passage]:
    cues = _read_file(path, options)[1]
    if cues and all(cue.start == NO_TIME for cue in cues):
        return [Passage(" ".join(cue.text for cue in cues), language=cues[0].language)]
    cues = [
        cue._replace(drop_reason="no time bullet") if cue.start == NO_TIME else cue for cue in cues
    ]
    # A code such as CHI or PAR0 is a role.
    return convert_cues(cues, local_speakers=(cue.speaker for cue in cues if cue.speaker.isupper()))


def read_media_names(path: str, options: ImportOptions) -> list[str]:
    return [_read_file(path, options)[0]]


FORMAT = TranscriptFormat((".cha",), read_passages, read_media_names)
