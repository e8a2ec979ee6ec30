"""What align_text and retime_segments share: model options, tasks, jobs and output tables."""

import logging
import math
import shutil
from collections.abc import Collection, Iterable, Iterator, Sequence
from itertools import islice
from pathlib import Path
from typing import Annotated

from uttprep.alignment.mismatch import MISMATCH_FLAG, compute_flag_threshold
from uttprep.audio.channels import ChannelOption
from uttprep.datadir.directory import DataDir
from uttprep.datadir.lookup import lookup_values, scan_rows
from uttprep.datadir.table import stream_rows, write_lines
from uttprep.errors import DataError, format_count
from uttprep.jobs.task import Result, Task, Worker
from uttprep.options import Delimiter, JobOptions, Syntax, Vocab
from uttprep.stage.fingerprint import hash_strings, stat_file
from uttprep.stage.output import StageOutput
from uttprep.stage.recordings import Recording, create_recording_tasks, create_sorted_lookup
from uttprep.workers.alignment import (
    FEATURES_DIRECTORY,
    MODEL_FILENAME,
    AlignerSettings,
    prepare_acoustic_model,
)
from uttprep.workers.readings import read_tokenizer_settings
from uttprep.workers.transcript_rows import TRANSCRIPT_TABLES, TranscriptRows

log = logging.getLogger(__name__)

# The seconds of audio that repay the start-up of another job.
MIN_JOB_SECONDS = 400
_TABLES = "utt2mismatch", "utt2untranscribed"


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
) -> Iterator[Task[Recording[TranscriptRows]]]:
    get_text, *lookups = (create_sorted_lookup(data, name) for name in TRANSCRIPT_TABLES)

    def get_transcript(key: str) -> TranscriptRows:
        if (text := get_text(key)) is None:
            raise DataError(f"it has no line in {data.path / 'text'}")
        return TranscriptRows(text, *(lookup(key) for lookup in lookups))

    return create_recording_tasks(data, output, get_transcript, skip)


def run_alignment_jobs(
    worker: Worker[AlignerSettings, Recording[TranscriptRows]],
    tasks: Iterable[Task[Recording[TranscriptRows]]],
    training_sample: Iterable[Recording[TranscriptRows]],
    data: DataDir,
    options: ModelOptions,
    output: StageOutput,
    checks_fit: bool = True,
) -> Iterable[Result]:
    """Prepare the model, then run `tasks`. With `checks_fit`, training refuses wrong text."""
    from uttprep.alignment.pronunciation import is_japanese

    ctc_model = options.acoustic_model if isinstance(options.acoustic_model, str) else None
    sample = "".join(text[:200] for _, text in islice(stream_rows(data.path / "text"), 1000))
    vocab = Path(options.vocab) if options.vocab else None
    settings = AlignerSettings(
        "", ctc_model, options.device, vocab, options.delimiter, is_japanese(sample), checks_fit
    )
    if ctc_model:
        digest = hash_strings(map(stat_file, options.list_model_files()))
        settings = settings._replace(model_digest=digest)
    else:
        model_path = Path(options.acoustic_model) if options.acoustic_model else None
        settings = prepare_acoustic_model(
            model_path, options.encoder, training_sample, settings, output, options.nj
        )
    settings = settings._replace(tokenizer=read_tokenizer_settings(data))
    weight = MIN_JOB_SECONDS if options.device == "cpu" else math.inf
    results = output.run_jobs(worker, settings, tasks, min_job_weight=weight)
    shutil.rmtree(output.staging_directory / FEATURES_DIRECTORY, ignore_errors=True)
    output.omit_files([MODEL_FILENAME], "it is not the model that was used")
    return results


def list_rows(results: Iterable[Result], name: str) -> Iterator[tuple[str, str]]:
    return (row for result in results for row in result.rows.get(name, {}).items())


def read_alignments(data: DataDir, keys: Collection[str]) -> Result | None:
    """The rows that `data` has for the utterances `keys`, to be written beside new ones."""
    lines: dict[str, list[str]] = {}
    for key, row in (
        scan_rows(data.get_path("ctm"), set(keys)) if keys and data.has_file("ctm") else ()
    ):
        if key in keys:
            lines.setdefault(key, []).append(f"{key} {row}")
    rows = {
        name: lookup_values(data.get_path(name), keys) for name in _TABLES if data.has_file(name)
    }
    return (
        Result(rows | {"ctm": {key: "\n".join(each) for key, each in lines.items()}})
        if keys
        else None
    )


def write_alignments(results: Iterable[Result], output: StageOutput, kept: Result | None) -> None:
    results = [*results, kept] if kept else results
    output.write_results(results, _TABLES)
    scores = {key: float(value) for key, value in list_rows(results, "utt2mismatch")}
    # Results come by recording. Only if that is not the order of ids is the ctm held in memory.
    rows = list_rows(results, "ctm")
    ordered = rows if not kept and list(scores) == sorted(scores) else sorted(rows)
    write_lines(output.staging_directory / "ctm", (lines for _, lines in ordered if lines))
    threshold = compute_flag_threshold(scores.values())
    flags = {key: MISMATCH_FLAG for key, score in scores.items() if score > threshold}
    output.write_table("flags.alignment", flags)
    log.info(
        f"flagged {len(flags):,} of {format_count(len(scores), 'utterance')} as {MISMATCH_FLAG}: "
        f"utt2mismatch is over {threshold:.2f}"
    )
