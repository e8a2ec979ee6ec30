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
from collections.abc import Collection
from typing import Annotated

from uttprep.cli.script import command
from uttprep.datadir.directory import DataDir
from uttprep.options import Destination, Source
from uttprep.segmentation.options import DEFAULT_MAX_SEGMENT_DURATION, MaxSegmentDuration
from uttprep.stage.output import StageOutput
from uttprep.stage.recordings import measure_durations
from uttprep.stage.runner import run_stage
from uttprep.workers.alignment import align_recordings
from uttprep.workers.alignment_stage import (
    ModelOptions,
    create_transcript_tasks,
    list_rows,
    run_alignment_jobs,
    write_alignments,
)

log = logging.getLogger("uttprep")


class AlignOptions(ModelOptions):
    textgrid: Annotated[bool, "also write DST/textgrid/RECORDING.TextGrid"] = False
    only_long: Annotated[
        bool, "align only the utterances over --max-segment-duration, as segment_data requires"
    ] = False
    max_segment_duration: MaxSegmentDuration = DEFAULT_MAX_SEGMENT_DURATION


@command(AlignOptions)
def align_text(src: Source, dst: Destination, options: AlignOptions) -> DataDir:
    data = DataDir(src, needs=[] if options.only_long else ["wav.scp", "text"])

    def build_output(output: StageOutput) -> None:
        skipped: Collection[str] = ()
        if options.only_long:
            if not (long_ids := find_long_transcripts(data, output, options.max_segment_duration)):
                log.info("no transcribed utterance is over --max-segment-duration: nothing to do")
                return
            skipped = data.segments.keys() - long_ids
        sample = (task.arguments for task in create_transcript_tasks(data, output))
        tasks = create_transcript_tasks(data, output, skipped)
        results = run_alignment_jobs(align_recordings, tasks, sample, data, options, output)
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
        watch=options.list_model_files(),
    )


def find_long_transcripts(data: DataDir, output: StageOutput, max_duration: float) -> set[str]:
    if not (data.has_file("text") and data.has_file("wav.scp")):
        return set()
    durations = measure_durations(data, output)
    return {key for key, text in data.text.items() if text and durations.get(key, 0) > max_duration}


if __name__ == "__main__":
    raise SystemExit(align_text.main())
