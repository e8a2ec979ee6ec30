"""LibriSpeech: READER-CHAPTER.trans.txt beside the audio, and SPEAKERS.TXT."""

import os

from uttprep.importers.audio_index import AudioIndex
from uttprep.importers.corpus import Corpus, ImportPlan, SkippedUtterance, Utterance
from uttprep.importers.files import CorpusSource, get_audio_stem
from uttprep.importers.options import ImportOptions
from uttprep.importers.registry import CorpusFormat
from uttprep.importers.transcripts import read_numbered_lines


def plan_import(source: CorpusSource, options: ImportOptions) -> ImportPlan | None:
    if source.is_file or not (chapters := source.find_files((".trans.txt",))):
        return None
    speaker_files = [f"{path}/SPEAKERS.TXT" for path in (source.root, os.path.dirname(source.root))]
    watched = [*speaker_files, *(f"{source.root}/{f}" for f in chapters + source.audio_files)]
    speaker_file = next(filter(os.path.isfile, speaker_files), None)
    return ImportPlan(watched, lambda _: _read_corpus(source, chapters, speaker_file, options))


def _read_corpus(
    source: CorpusSource, chapters: list[str], speaker_file: str | None, options: ImportOptions
) -> Corpus:
    lines = read_numbered_lines(speaker_file, options.encoding) if speaker_file else ()
    rows = (line.split("|") for _, line in lines)  # READER | SEX | ...
    genders = {row[0].strip(): row[1].strip() for row in rows if len(row) > 1}
    root, audio = source.root, source.audio_files
    corpus, index, unused = Corpus(root), AudioIndex(audio), dict.fromkeys(audio)
    for chapter in chapters:
        directory = chapter[: chapter.rfind("/") + 1]
        for number, line in read_numbered_lines(f"{root}/{chapter}", options.encoding):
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
        reason = f"no transcript for {file}"
        corpus.skipped.append(SkippedUtterance(get_audio_stem(file), "", reason))
    return corpus


FORMAT = CorpusFormat(10, plan_import)
