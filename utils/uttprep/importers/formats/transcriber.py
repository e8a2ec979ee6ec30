"""Transcriber's .trs files: one utterance per speaker between two synchronization points."""

from uttprep.annotations.cues import Cue
from uttprep.importers.corpus import Passage
from uttprep.importers.cues import convert_cues, read_xml_text
from uttprep.importers.options import ImportOptions
from uttprep.importers.registry import TranscriptFormat


def _read_file(path: str, options: ImportOptions) -> tuple[str, list[Cue], list[str]]:
    from uttprep.annotations.transcriber import parse_transcriber

    return parse_transcriber(read_xml_text(path, options))


def read_passages(path: str, options: ImportOptions) -> list[Passage]:
    _, cues, local_speakers = _read_file(path, options)
    return convert_cues(cues, local_speakers)


def read_media_names(path: str, options: ImportOptions) -> list[str]:
    return [_read_file(path, options)[0]]


FORMAT = TranscriptFormat((".trs",), read_passages, read_media_names)
