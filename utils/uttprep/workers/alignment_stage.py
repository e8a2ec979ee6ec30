"""What align_text and retime_segments share: model options, tasks and output tables.

The scripts import this module on start-up, so it must not import the aligner, which needs numba.
"""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from pathlib import Path
from typing import Annotated, NamedTuple

from uttprep.alignment.mismatch import MISMATCH_FLAG, compute_flag_threshold
from uttprep.audio.channels import ChannelOption
from uttprep.datadir.directory import DataDir
from uttprep.datadir.lookup import lookup_values, scan_rows
from uttprep.datadir.table import write_lines
from uttprep.errors import DataError, format_count
from uttprep.jobs.task import Result, Task
from uttprep.options import Delimiter, JobOptions, Syntax, Vocab
from uttprep.program import log
from uttprep.stage.output import StageOutput
from uttprep.stage.recordings import (
    Recording,
    UtteranceSegment,
    create_recording_tasks,
    create_sorted_lookup,
)

MODEL_FILENAME = "acoustic_model.npz"
_INPUT_TABLES = "text", "text.faked", "vad.scp", "text.original", "utt2lang", "flags.text"
_OUTPUT_TABLES = "utt2mismatch", "utt2untranscribed"


class TranscriptRows(NamedTuple):
    """An utterance's row in each of _INPUT_TABLES."""

    text: str
    faked: str | None = None
    vad: str | None = None
    original: str | None = None
    language: str | None = None
    flags: str | None = None


type TranscribedRecording = Recording[TranscriptRows]
type TranscribedSegment = UtteranceSegment[TranscriptRows]


def parse_model_name(text: str) -> Path | str:
    """A Path is an acoustic_model.npz, and a str the name or directory of a Hugging Face model."""
    return Path(text) if text.lower().endswith(".npz") or Path(text).is_file() else text


class ModelOptions(JobOptions):
    acoustic_model: Annotated[
        Path | str | None,
        "skip training: an acoustic_model.npz or, with the ctc extra, the name or directory of a "
        "Hugging Face CTC model",
        Syntax("FILE|NAME", parse_model_name),
    ] = None
    encoder: Annotated[
        Sequence[str],
        "a Whisper model to compute features with: a name such as openai/whisper-base, which is "
        "used beside the default openai/whisper-tiny, or a directory with its model.safetensors",
        Syntax("NAME|DIR"),
    ] = ()
    device: Annotated[str, "the torch device of a CTC model, such as cuda"] = "cpu"
    vocab: Vocab = None
    delimiter: Delimiter = " "
    channel: ChannelOption = None

    def list_model_files(self) -> list[Path]:
        names = [self.acoustic_model] if isinstance(self.acoustic_model, str) else self.encoder
        return [path for name in names for path in sorted(Path(name).glob("*"))]


def create_transcript_tasks(
    data: DataDir, output: StageOutput, skip: Collection[str] = ()
) -> Iterator[Task[TranscribedRecording]]:
    get_text, *lookups = (create_sorted_lookup(data, name) for name in _INPUT_TABLES)

    def get_transcript(key: str) -> TranscriptRows:
        if (text := get_text(key)) is None:
            raise DataError(f"it has no line in {data.path / 'text'}")
        return TranscriptRows(text, *(lookup(key) for lookup in lookups))

    return create_recording_tasks(data, output, get_transcript, skip)


def list_rows(results: Iterable[Result], name: str) -> Iterator[tuple[str, str]]:
    return (row for result in results for row in result.rows.get(name, {}).items())


def write_alignments(
    results: Iterable[Result], data: DataDir, kept_ids: set[str], output: StageOutput
) -> None:
    """Write the rows of `results`, and those that `data` has for `kept_ids`."""
    if kept_ids:
        kept = {name: lookup_values(data.path / name, kept_ids) for name in _OUTPUT_TABLES}
        lines = defaultdict(list)
        for key, row in scan_rows(data.get_path("ctm"), kept_ids) if data.has_file("ctm") else ():
            if key in kept_ids:
                lines[key].append(f"{key} {row}")
        kept["ctm"] = {key: "\n".join(each) for key, each in lines.items()}
        results = [*results, Result(kept)]
    output.write_results(results, _OUTPUT_TABLES)
    scores = {key: float(value) for key, value in list_rows(results, "utt2mismatch")}
    # Results come by recording. Only if that is not the order of ids is the ctm held in memory.
    rows = list_rows(results, "ctm")
    ordered = rows if not kept_ids and list(scores) == sorted(scores) else sorted(rows)
    write_lines(output.staging_directory / "ctm", (lines for _, lines in ordered if lines))
    threshold = compute_flag_threshold(scores.values())
    flags = {key: MISMATCH_FLAG for key, score in scores.items() if score > threshold}
    output.write_table("flags.alignment", flags)
    log.info(
        f"flagged {len(flags):,} of {format_count(len(scores), 'utterance')} as {MISMATCH_FLAG}: "
        f"utt2mismatch is over {threshold:.2f}"
    )
