"""CMU Sphinx's layout, as in AN4: etc/*.transcription, with audio under wav/."""

import os
import re
from pathlib import Path

from uttprep.errors import DataError
from uttprep.importers.audio_index import AudioIndex
from uttprep.importers.corpus import Corpus, ImportPlan, SkippedUtterance, Utterance
from uttprep.importers.files import CorpusSource, get_audio_stem, list_audio_files
from uttprep.importers.options import ImportOptions
from uttprep.importers.pairing import split_directory
from uttprep.importers.registry import CorpusFormat
from uttprep.importers.transcripts import read_numbered_lines

_LINE = re.compile(r"(?P<text>.*)\( ?(?P<name>[^()]*[^() ]) ?\)")


def plan_import(source: CorpusSource, options: ImportOptions) -> ImportPlan | None:
    if not (transcriptions := source.find_files((".transcription",))):
        return None
    root, parent_name = source.root, os.path.basename(source.root)
    if source.is_file and parent_name.lower() == "etc":
        root, transcriptions = os.path.dirname(root), [f"{parent_name}/{transcriptions[0]}"]
    audio = list_audio_files(root)

    def read_corpus(_: Path) -> Corpus:
        corpus, index = Corpus(root), AudioIndex(audio)
        for file in transcriptions:
            for number, line in read_numbered_lines(f"{root}/{file}", options.encoding):
                location = f"{file} line {number}"
                try:
                    _add_line(corpus, index, line, location)
                except DataError as error:
                    cause = f"{location}: {error}"
                    corpus.errors.append(SkippedUtterance(f"line{number}", "", cause))
        used = {utterance.audio[len(root) + 1 :] for utterance in corpus.utterances}
        # One transcription file does not cover the speakers of the others.
        directories = set(map(os.path.dirname, used if source.is_file else audio))
        corpus.skipped += [
            SkippedUtterance(*_get_name_and_speaker(file), f"no transcript for {file}")
            for file in audio
            if file not in used and os.path.dirname(file) in directories
        ]
        return corpus

    return ImportPlan([f"{root}/{file}" for file in transcriptions + audio], read_corpus)


def _get_name_and_speaker(file: str) -> tuple[str, str]:
    speaker = "".join(split_directory(file.rpartition("/")[0])[-1:])
    return get_audio_stem(file).replace(f"-{speaker}-", "-", 1), speaker


def _add_line(corpus: Corpus, index: AudioIndex, line: str, location: str) -> None:
    if not (match := _LINE.fullmatch(line)):
        raise DataError(f"expected WORDS (NAME), not {line[:80]!r}")
    if file := index.find_by_suffix(match["name"]):
        name, speaker = _get_name_and_speaker(file)
        text = re.sub("</?s>", " ", match["text"], flags=re.IGNORECASE)
        corpus.utterances.append(Utterance(name, f"{corpus.root}/{file}", text, location, speaker))
    else:
        corpus.skipped.append(SkippedUtterance(match["name"], "", f"no audio for {location}"))


FORMAT = CorpusFormat(20, plan_import)
