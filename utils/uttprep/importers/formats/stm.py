"""NIST's STM files, as for telephone calls and TED-LIUM: one utterance per segment."""

import math
import os
import re
from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from itertools import count
from pathlib import Path
from typing import NamedTuple

from uttprep.datadir.table import write_lines
from uttprep.errors import DataError
from uttprep.importers.audio_index import AudioIndex
from uttprep.importers.corpus import Corpus, ImportPlan, RecordingIds, SkippedUtterance, Utterance
from uttprep.importers.cues import is_generic_speaker
from uttprep.importers.files import CorpusSource, list_audio_files, make_absolute
from uttprep.importers.options import ImportOptions
from uttprep.importers.registry import CorpusFormat
from uttprep.importers.transcripts import read_numbered_lines
from uttprep.stage.output import StageOutput

_GENDER_LABELS = {"m", "f", "male", "female"}
_IGNORED_SEGMENT = "ignore_time_segment_in_scoring"
_LABELS = re.compile(r"<(?!(?:unk|sil|s|\w*noise|laugh\w*)>)[^<>]*>", re.IGNORECASE)
_ALTERNATION = re.compile(r"\{([^{}/]*)/[^{}]*\}")
_MAX_ALTERNATION_DEPTH = 20
# sclite's tags follow a word after a semicolon that is not escaped.
_WORD_TAGS = re.compile(r"(?<=[^\s\\]);[^\s)}]+")
_OPTIONAL_WORD = re.compile(r"(?<!\S)\(+([^\s()]*)\)+(?!\S)|(?<!\S)(?:\(\(|\)\))(?!\S)")


class _Line(NamedTuple):
    file: str
    channel: str
    speaker: str
    span: tuple[float, float]
    gender: str
    text: str
    """The words, with the first of any alternatives."""
    location: str
    scored_fields: str
    """The original line from the speaker on."""


class _Channel(NamedTuple):
    lines: list[_Line]
    """In order of time."""
    scoring_name: tuple[str, str]
    """The file and channel in `stm` and `reco2file_and_channel`."""
    recording: str
    audio: str
    number: int
    error: str


def plan_import(source: CorpusSource, options: ImportOptions) -> ImportPlan | None:
    files = [file for file in source.files if file.lower().endswith(".stm") or file == "stm"]
    if not files or (options.transcript_ext or "stm").lower().lstrip("*.") != "stm":
        return None
    audio_root = make_absolute(str(options.audio_dir)) if options.audio_dir else source.root
    if not (audio := list_audio_files(audio_root)) and not options.audio_dir:
        audio_root = os.path.dirname(audio_root)  # As in TED-LIUM, where stm/ is beside sph/.
        audio = list_audio_files(audio_root)
    watched = [*(f"{source.root}/{file}" for file in files), *(f"{audio_root}/{a}" for a in audio)]

    def read_corpus(_: Path) -> Corpus:
        corpus, comments, lines = Corpus(audio_root), [], []
        for file in files:
            for number, line in read_numbered_lines(f"{source.root}/{file}", options.encoding):
                location = f"{file} line {number}"
                try:
                    if line.startswith(";;"):
                        comments.append(line)
                    else:
                        lines.append(parse_stm_line(line, location))
                except ValueError as error:
                    reason = f"{location}: {error}"
                    corpus.errors.append(SkippedUtterance(f"line{number}", "", reason))
        channels = list(_locate_channels(lines, AudioIndex(audio), audio_root))
        for channel in channels:
            _add_utterances(corpus, channel)
        used = {os.path.splitext(channel.audio)[0] for channel in channels}
        for file in () if source.is_file else audio:
            if (stem := os.path.splitext(f"{audio_root}/{file}")[0]) not in used:
                reason = f"no STM line for {file}"
                corpus.skipped.append(SkippedUtterance(os.path.basename(stem), "", reason))
        corpus.write_extra_files = partial(_write_scoring_files, channels, comments)
        return corpus

    return ImportPlan(watched, read_corpus)


def parse_stm_line(line: str, location: str = "") -> _Line:
    """`FILE CHANNEL SPEAKER START END [<LABELS>] WORDS`. Raises ValueError with the cause."""
    try:
        file, channel, speaker, start_text, end_text, *words = line.split()
        start, end = (float(time.replace(",", ".")) for time in (start_text, end_text))
    except ValueError:
        raise ValueError(
            f"expected FILE CHANNEL SPEAKER START END WORDS, not {line[:80]!r}"
        ) from None
    if not 0 <= start <= end < math.inf:
        raise ValueError(f"it starts at {start:g} s and ends at {end:g} s")
    labels = words.pop(0)[1:-1].lower().split(",") if words and _LABELS.fullmatch(words[0]) else []
    if words and re.match(r"[-_]\d", words[-1].removeprefix(f"({file}")) and words[-1][0] == "(":
        words.pop()  # Sphinx's segment id, as in TED-LIUM.
    text = _WORD_TAGS.sub("", " ".join(words)).replace("\\;", ";")
    for _ in range(_MAX_ALTERNATION_DEPTH + 1):
        text, count = _ALTERNATION.subn(
            lambda m: " ".join(w for w in m[1].split() if w != "@"), text
        )
        if not count:
            break
    else:
        raise ValueError(f"its alternations are nested over {_MAX_ALTERNATION_DEPTH} deep")
    text = " ".join(_OPTIONAL_WORD.sub(r"\1", text).split())
    gender, scored_fields = min(_GENDER_LABELS & {*labels}, default=""), line.split(None, 2)[2]
    return _Line(file, channel, speaker, (start, end), gender, text, location, scored_fields)


def _locate_channels(lines: Iterable[_Line], index: AudioIndex, root: str) -> Iterator[_Channel]:
    files: dict[str, dict[str, list[_Line]]] = {}
    for line in lines:
        files.setdefault(line.file, {}).setdefault(line.channel.upper(), []).append(line)
    first_number = int(not any("0" in labels for labels in files.values()))
    for file, labels in files.items():
        for label, group in labels.items():
            number = int(label) - first_number if label.isdecimal() and len(label) < 4 else None
            if len(label) == 1 and "A" <= label <= "Z":
                number = ord(label) - ord("A")
            name = f"{file}-{group[0].channel}"
            # Kaldi accepts only A, B and 1 in reco2file_and_channel.
            scoring_name = (file, label) if label == "1" else (name, "A")
            if number in (0, 1) and set(labels) != {"1"}:
                scoring_name = file, "AB"[number]
            shared, audio, error = None, None, ""
            try:
                own_files = (index.find_by_suffix(f"{file}{mark}{label}") for mark in "_-.")
                shared = index.find_by_suffix(file)
                audio = shared or next(filter(None, own_files), None)
            except DataError as cause:
                error = str(cause)
            if shared and number is None and len(labels) > 1:
                error = (
                    f"unknown channel {group[0].channel}. Expected A, B, ... or 1, 2, ..., or one "
                    f"audio file per channel, such as {file}_{group[0].channel}.wav"
                )
            group.sort(key=lambda line: line.span[0])
            recording = name if audio and len(labels) > 1 else file
            path = f"{root}/{audio}" if audio else ""
            yield _Channel(group, scoring_name, recording, path, (shared and number) or 0, error)


def _add_utterances(corpus: Corpus, channel: _Channel) -> None:
    cue_indices, recording = count(), channel.recording
    for line in channel.lines:
        if is_generic_speaker(speaker := line.speaker):
            speaker = recording if speaker == line.channel else f"{recording} {speaker}"
        utterance = Utterance(
            recording,
            channel.audio,
            line.text,
            line.location,
            speaker,
            line.span,
            gender=line.gender,
            channel=channel.number,
            recording=recording,
            cue_index=next(cue_indices) if line.text else None,
        )
        if _IGNORED_SEGMENT in line.text.lower() or not line.text:
            corpus.excluded.append(utterance.as_skipped(line.text.lower() or "no words"))
        elif channel.error:
            corpus.errors.append(utterance.as_skipped(channel.error))
        elif not channel.audio:
            corpus.skipped.append(utterance.as_skipped(f"no audio for {line.file}"))
        else:
            corpus.utterances.append(utterance)


def _write_scoring_files(
    channels: Sequence[_Channel],
    comments: Sequence[str],
    output: StageOutput,
    recording_ids: RecordingIds,
) -> None:
    """`stm` has the original words, in the order that sclite requires."""
    lines, names = list(dict.fromkeys(comments)), {}
    for channel in sorted(channels, key=lambda channel: channel.scoring_name):
        if recording_id := recording_ids.get((channel.audio, channel.recording)):
            name = names[recording_id] = " ".join(channel.scoring_name)
            lines += dict.fromkeys(f"{name} {line.scored_fields}" for line in channel.lines)
    write_lines(output.staging_directory / "stm", lines)
    output.write_table("reco2file_and_channel", names)


FORMAT = CorpusFormat(30, plan_import)
