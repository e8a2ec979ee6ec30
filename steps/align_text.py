#!/usr/bin/env python3
"""Find the time of each word, and check each transcript against its audio.

Without --acoustic-model, a small model on Whisper's encoder is first adapted to the corpus, in any
language. Its units are letters, or the phones of --vocab if that is a lexicon.txt. The encoder is
downloaded on first use.

Reads:   wav.scp, segments, text; text.faked and vad.scp if present
Writes:  ctm, utt2mismatch, flags.alignment, utt2untranscribed, acoustic_model.npz
Example: uttprep align_text data/train_tok data/train_aligned
         uttprep align_text --acoustic-model facebook/wav2vec2-base-960h data/dev data/dev_aligned
"""

import logging
import math
import shutil
from collections.abc import Collection, Iterable, Iterator, Sequence
from itertools import islice
from pathlib import Path
from typing import Annotated

from uttprep.alignment.mismatch import MISMATCH_FLAG, compute_flag_threshold
from uttprep.audio.channels import ChannelOption
from uttprep.cli.script import command
from uttprep.datadir.directory import DataDir
from uttprep.datadir.table import stream_rows, write_lines
from uttprep.errors import DataError, format_count
from uttprep.jobs.task import Result, Task
from uttprep.options import Delimiter, Destination, JobOptions, Source, Syntax, Vocab
from uttprep.segmentation.options import DEFAULT_MAX_SEGMENT_DURATION, MaxSegmentDuration
from uttprep.stage.fingerprint import hash_strings, stat_file
from uttprep.stage.output import StageOutput
from uttprep.stage.recordings import (
    Recording,
    create_recording_tasks,
    create_sorted_lookup,
    measure_durations,
)
from uttprep.stage.runner import run_stage
from uttprep.workers.alignment import (
    FEATURES_DIRECTORY,
    MODEL_FILENAME,
    AlignerSettings,
    TranscriptRows,
    align_recordings,
    prepare_acoustic_model,
)

log = logging.getLogger("uttprep")

# The seconds of audio that repay the start-up of another job.
MIN_JOB_SECONDS = 400


def parse_model_name(text: str) -> Path | str:
    """A Path is an acoustic_model.npz, and a str the name or directory of a Hugging Face model."""
    return Path(text) if text.lower().endswith(".npz") or Path(text).is_file() else text


class AlignOptions(JobOptions):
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
    textgrid: Annotated[bool, "also write DST/textgrid/RECORDING.TextGrid"] = False
    only_long: Annotated[
        bool, "align only the utterances over --max-segment-duration, as segment_data requires"
    ] = False
    max_segment_duration: MaxSegmentDuration = DEFAULT_MAX_SEGMENT_DURATION
    channel: ChannelOption = None


@command(AlignOptions)
def align_text(src: Source, dst: Destination, options: AlignOptions) -> DataDir:
    data = DataDir(src, needs=[] if options.only_long else ["wav.scp", "text"])
    ctc_model = options.acoustic_model if isinstance(options.acoustic_model, str) else None
    model_names = [ctc_model] if ctc_model else options.encoder
    model_files = [path for name in model_names for path in sorted(Path(name).glob("*"))]

    def build_output(output: StageOutput) -> None:
        def create_tasks(skip: Collection[str] = ()) -> Iterator[Task[Recording[TranscriptRows]]]:
            get_text, *lookups = (
                create_sorted_lookup(data, name) for name in ("text", "text.faked", "vad.scp")
            )

            def get_transcript(key: str) -> TranscriptRows:
                if (text := get_text(key)) is None:
                    raise DataError(f"it has no line in {data.path / 'text'}")
                return TranscriptRows(text, *(lookup(key) for lookup in lookups))

            return create_recording_tasks(data, output, get_transcript, skip)

        skipped: Collection[str] = ()
        if options.only_long:
            if not (long_ids := find_long_transcripts(data, output, options.max_segment_duration)):
                log.info("no transcribed utterance is over --max-segment-duration: nothing to do")
                return
            skipped = data.segments.keys() - long_ids
        from uttprep.alignment.pronunciation import is_japanese

        sample = "".join(text[:200] for _, text in islice(stream_rows(data.path / "text"), 1000))
        vocab = Path(options.vocab) if options.vocab else None
        settings = AlignerSettings(
            "", ctc_model, options.device, vocab, options.delimiter, is_japanese(sample)
        )
        if ctc_model:
            settings = settings._replace(model_digest=hash_strings(map(stat_file, model_files)))
        else:
            model_path = Path(options.acoustic_model) if options.acoustic_model else None
            recordings = (task.arguments for task in create_tasks())
            settings = prepare_acoustic_model(
                model_path, options.encoder, recordings, settings, output, options.nj
            )
        weight = MIN_JOB_SECONDS if options.device == "cpu" else math.inf
        results = output.run_jobs(
            align_recordings, settings, create_tasks(skipped), min_job_weight=weight
        )
        shutil.rmtree(output.staging_directory / FEATURES_DIRECTORY, ignore_errors=True)
        output.omit_files([MODEL_FILENAME], "it is not the model that was used")
        write_alignments(results, output)
        if options.textgrid:
            from uttprep.alignment.textgrids import write_textgrids

            durations = {key: float(value) for key, value in list_rows(results, "reco2dur")}
            staging = output.staging_directory
            write_textgrids(data, staging / "ctm", durations, staging / "textgrid")

    return run_stage(
        "align_text",
        options,
        dst,
        build_output,
        data,
        reads_audio=True,
        uses_intervals=True,
        watch=model_files,
    )


def find_long_transcripts(data: DataDir, output: StageOutput, max_duration: float) -> set[str]:
    if not (data.has_file("text") and data.has_file("wav.scp")):
        return set()
    durations = measure_durations(data, output)
    return {key for key, text in data.text.items() if text and durations.get(key, 0) > max_duration}


def list_rows(results: Iterable[Result], name: str) -> Iterator[tuple[str, str]]:
    return (row for result in results for row in result.rows.get(name, {}).items())


def write_alignments(results: Iterable[Result], output: StageOutput) -> None:
    output.write_results(results, ["utt2mismatch", "utt2untranscribed"])
    scores = {key: float(value) for key, value in list_rows(results, "utt2mismatch")}
    # Results come by recording. Only if that is not the order of ids is the ctm held in memory.
    rows = list_rows(results, "ctm")
    ordered = rows if list(scores) == sorted(scores) else sorted(rows)
    write_lines(output.staging_directory / "ctm", (lines for _, lines in ordered if lines))
    threshold = compute_flag_threshold(scores.values())
    flags = {key: MISMATCH_FLAG for key, score in scores.items() if score > threshold}
    output.write_table("flags.alignment", flags)
    log.info(
        f"flagged {len(flags):,} of {format_count(len(scores), 'utterance')} as {MISMATCH_FLAG}: "
        f"utt2mismatch is over {threshold:.2f}"
    )


if __name__ == "__main__":
    raise SystemExit(align_text.main())
