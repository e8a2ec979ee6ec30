"""LibriSpeech: READER-CHAPTER.trans.txt beside the audio, and SPEAKERS.TXT."""

import os
from collections.abc import Mapping, Sequence

from uttprep.audio.extensions import AUDIO_EXTENSIONS
from uttprep.importers.audio_index import AudioIndex
from uttprep.importers.corpus import Corpus, ImportPlan, SkippedUtterance, Utterance
from uttprep.importers.files import CorpusSource, get_audio_stem
from uttprep.importers.options import ImportOptions
from uttprep.importers.registry import CorpusFormat
from uttprep.importers.transcripts import read_numbered_lines


def plan_import(source: CorpusSource, options: ImportOptions) -> ImportPlan | None:
    if source.is_file or not (chapters := source.find_files((".trans.txt",))):
        return None
    root, audio = source.root, source.find_files(AUDIO_EXTENSIONS)
    speaker_files = [os.path.join(path, "SPEAKERS.TXT") for path in (root, os.path.dirname(root))]

    def read_corpus() -> Corpus:
        path = next(filter(os.path.isfile, speaker_files), None)
        genders = _read_genders(path, options.encoding) if path else {}
        return _read_chapters(root, chapters, audio, genders, options.encoding)

    return ImportPlan([*speaker_files, *(f"{root}/{f}" for f in chapters + audio)], read_corpus)


def _read_genders(path: str, encoding: str) -> dict[str, str]:
    """Lines are `READER | SEX | ...`."""
    rows = (line.split("|") for _, line in read_numbered_lines(path, encoding))
    return {row[0].strip(): row[1].strip() for row in rows if len(row) > 1}


def _read_chapters(
    root: str, chapters: list[str], audio: Sequence[str], genders: Mapping[str, str], encoding: str
) -> Corpus:
    corpus, index, unused = Corpus(root), AudioIndex(audio), dict.fromkeys(audio)
    for chapter in chapters:
        directory = chapter[: chapter.rfind("/") + 1]
        for number, line in read_numbered_lines(f"{root}/{chapter}", encoding):
            name, _, text = line.partition(" ")
            reader, location = name.partition("-")[0], f"{chapter} line {number}"
            if file := index.find_by_path(directory + name):
                unused.pop(file, None)
                gender = genders.get(reader, "")
                utterance = Utterance(name, f"{root}/{file}", text, location, reader, gender=gender)
                corpus.utterances.append(utterance)
            else:
                corpus.skipped.append(SkippedUtterance(name, "", f"no audio for {location}"))
    for file in unused:
        corpus.skipped.append(
            SkippedUtterance(get_audio_stem(file), "", f"no transcript for {file}")
        )
    return corpus


FORMAT = CorpusFormat(10, plan_import)
