"""NIST's STM files, as for telephone calls and TED-LIUM: one utterance per segment."""

import os
from collections.abc import Collection, Sequence
from functools import partial
from itertools import count

from uttprep.annotations.stm import IGNORED_SEGMENT, StmSegment, parse_stm_line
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


class _Channel:
    """The lines of one channel of one file."""

    def __init__(self, file: str, label: str) -> None:
        self.file, self.label = file, label
        self.lines: list[tuple[StmSegment, str, str]] = []
        """Each segment, with its location and its original line."""
        self.audio = ""
        self.index = 0
        self.recording = file
        self.scoring_name = file, label
        """The file and channel in `stm` and `reco2file_and_channel`."""


def plan_import(source: CorpusSource, options: ImportOptions) -> ImportPlan | None:
    files = [file for file in source.files if file.lower().endswith(".stm") or file == "stm"]
    if not files or (options.transcript_ext or "stm").lower().lstrip("*.") != "stm":
        return None
    audio_root = make_absolute(str(options.audio_dir)) if options.audio_dir else source.root
    if not (audio := list_audio_files(audio_root)) and not options.audio_dir:
        audio_root = os.path.dirname(audio_root)  # As in TED-LIUM, where stm/ is beside sph/.
        audio = list_audio_files(audio_root)
    watched = [*(f"{source.root}/{file}" for file in files), *(f"{audio_root}/{a}" for a in audio)]
    return ImportPlan(watched, partial(_read_corpus, source, files, audio_root, audio, options))


def _read_corpus(
    source: CorpusSource,
    files: Sequence[str],
    audio_root: str,
    audio: Sequence[str],
    options: ImportOptions,
) -> Corpus:
    corpus, comments = Corpus(audio_root), []
    by_file: dict[str, dict[str, _Channel]] = {}
    for file in files:
        for number, line in read_numbered_lines(f"{source.root}/{file}", options.encoding):
            location = f"{file} line {number}"
            if line.startswith(";;"):
                comments.append(line)
                continue
            try:
                segment = parse_stm_line(line)
            except ValueError as error:
                corpus.errors.append(SkippedUtterance(f"line{number}", "", f"{location}: {error}"))
                continue
            labels, label = by_file.setdefault(segment.file, {}), segment.channel.upper()
            channel = labels.setdefault(label, _Channel(segment.file, segment.channel))
            channel.lines.append((segment, location, line))
    index = AudioIndex(audio)
    first_number = int(not any("0" in labels for labels in by_file.values()))
    channels = [channel for labels in by_file.values() for channel in labels.values()]
    for channel in channels:
        cause = ""
        try:
            _locate_channel(channel, by_file[channel.file], first_number, index, audio_root)
        except DataError as error:
            cause = str(error)
        _add_utterances(corpus, channel, cause)
    if not source.is_file:
        used = {os.path.splitext(channel.audio)[0] for channel in channels}
        corpus.skipped += [
            SkippedUtterance(os.path.basename(stem), "", f"no STM line for {file}")
            for file in audio
            if (stem := os.path.splitext(f"{audio_root}/{file}")[0]) not in used
        ]
    corpus.write_extra_files = partial(_write_scoring_files, channels, comments)
    return corpus


def _locate_channel(
    channel: _Channel, labels: Collection[str], first_number: int, index: AudioIndex, root: str
) -> None:
    """Set the audio file, channel index and names of `channel`. `labels` are those of its file."""
    file, label = channel.file, channel.label.upper()
    number = int(label) - first_number if label.isdecimal() and len(label) < 4 else None
    if len(label) == 1 and "A" <= label <= "Z":
        number = ord(label) - ord("A")
    # Kaldi accepts only A, B and 1 in reco2file_and_channel.
    if number in (0, 1) and set(labels) != {"1"}:
        channel.scoring_name = file, "AB"[number]
    elif label != "1":
        channel.scoring_name = f"{file}-{channel.label}", "A"
    own_files = (index.find_by_suffix(f"{file}{separator}{label}") for separator in "_-.")
    shared_file = index.find_by_suffix(file)
    if not (found := shared_file or next(filter(None, own_files), None)):
        return
    channel.audio = f"{root}/{found}"
    if len(labels) > 1:
        channel.recording = f"{file}-{channel.label}"
        if shared_file and number is None:
            raise DataError(
                f"unknown channel {channel.label}. Expected A, B, ... or 1, 2, ..., or one audio "
                f"file per channel, such as {file}_{channel.label}.wav"
            )
    channel.index = (shared_file and number) or 0


def _add_utterances(corpus: Corpus, channel: _Channel, error: str) -> None:
    cue_indices = count()
    for segment, location, _ in sorted(channel.lines, key=lambda row: row[0].start):
        speaker = segment.speaker
        if is_generic_speaker(speaker):
            speaker = (
                f"{channel.recording} {speaker}" if speaker != channel.label else channel.recording
            )
        utterance = Utterance(
            channel.recording,
            channel.audio,
            segment.text,
            location,
            speaker,
            (segment.start, segment.end),
            gender=min(_GENDER_LABELS.intersection(segment.labels), default=""),
            channel=channel.index,
            recording=channel.recording,
            cue_index=next(cue_indices) if segment.text else None,
        )
        if IGNORED_SEGMENT in segment.text.lower() or not segment.text:
            corpus.excluded.append(utterance.as_skipped(segment.text.lower() or "no words"))
        elif error:
            corpus.errors.append(utterance.as_skipped(error))
        elif not channel.audio:
            corpus.skipped.append(utterance.as_skipped(f"no audio for {channel.file}"))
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
            rows = sorted(channel.lines, key=lambda row: row[0].start)
            lines += dict.fromkeys(f"{name} {line.split(None, 2)[2]}" for _, _, line in rows)
    write_lines(output.staging_directory / "stm", lines)
    output.write_table("reco2file_and_channel", names)


FORMAT = CorpusFormat(30, plan_import)
