#!/usr/bin/env python3
"""Find the time of each word, and check each transcript against its audio.

Without --acoustic-model, a small model on Whisper's encoder is first adapted to the corpus, in any
language. Its units are letters, or the phones of --vocab if that is a lexicon.txt. The encoder is
downloaded on first use.

Reads:   wav.scp, segments, text; text.faked, vad.scp, text.original, tokenizer.json if present
Writes:  ctm, utt2mismatch, flags.alignment, utt2untranscribed, acoustic_model.npz;
         text and utt2readings, if a number was spoken in another way than `text` has it
Example: uttprep align_text data/train_tok data/train_aligned
         uttprep align_text --acoustic-model facebook/wav2vec2-base-960h data/dev data/dev_aligned
"""

from collections.abc import Iterable
from typing import Annotated

from uttprep.cli.script import command
from uttprep.datadir.directory import DataDir
from uttprep.datadir.table import stream_rows
from uttprep.errors import format_count
from uttprep.jobs.task import Result
from uttprep.options import Destination, Source
from uttprep.program import log
from uttprep.segmentation.options import DEFAULT_MAX_SEGMENT_DURATION, MaxSegmentDuration
from uttprep.stage.output import StageOutput
from uttprep.stage.recordings import measure_durations
from uttprep.stage.runner import run_stage
from uttprep.workers.alignment_stage import (
    MODEL_FILENAME,
    ModelOptions,
    create_transcript_tasks,
    list_rows,
    write_alignments,
)


class AlignOptions(ModelOptions):
    textgrid: Annotated[bool, "also write DST/textgrid/RECORDING.TextGrid"] = False
    only_long: Annotated[
        bool, "align only the utterances over --max-segment-duration, as segment_data requires"
    ] = False
    skip_retimed: Annotated[
        bool | None,
        "keep the word times and scores from retime_segments, and align only the rest. The default "
        "is true, unless --acoustic-model or --encoder is given",
    ] = None
    max_segment_duration: MaxSegmentDuration = DEFAULT_MAX_SEGMENT_DURATION


@command(AlignOptions)
def align_text(src: Source, dst: Destination, options: AlignOptions) -> DataDir:
    data = DataDir(src, needs=[] if options.only_long else ["wav.scp", "text"])

    def build_output(output: StageOutput) -> None:
        retimed = find_retimed_ids(data, options)
        skipped = set(retimed)
        if options.only_long:
            long_ids = find_long_transcripts(data, output, options.max_segment_duration)
            if not long_ids:
                log.info("no transcribed utterance is over --max-segment-duration: nothing to do")
                return
            skipped |= data.segments.keys() - long_ids
        results: Iterable[Result] = ()
        if not retimed or data.segments.keys() - skipped:
            from uttprep.workers.alignment import align_recordings, run_alignment_jobs
            from uttprep.workers.readings import write_readings

            model_options = options
            if 2 * len(retimed) > len(data.utterance_ids) and data.has_file(MODEL_FILENAME):
                model_options = options._replace(acoustic_model=data.get_path(MODEL_FILENAME))
            sample = (task.arguments for task in create_transcript_tasks(data, output, retimed))
            tasks = create_transcript_tasks(data, output, skipped)
            results = run_alignment_jobs(
                align_recordings, tasks, sample, data, model_options, output
            )
            write_alignments(results, data, retimed, output)
            write_readings(data, output, results)
        if retimed:
            log.info(f"kept the alignments of {format_count(len(retimed), 'retimed cue')}")
        if options.textgrid:
            from uttprep.alignment.textgrids import write_textgrids
            from uttprep.audio.reader import open_audio

            durations = {key: float(value) for key, value in list_rows(results, "reco2dur")}
            for key in {data.segments[key].recording for key in retimed}:
                with open_audio(data.wav_scp[key]) as audio:
                    durations[key] = audio.frames / audio.rate
            staging = output.staging_directory
            ctm_path = staging / "ctm" if (staging / "ctm").exists() else data.get_path("ctm")
            write_textgrids(data, ctm_path, durations, staging / "textgrid")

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


def find_retimed_ids(data: DataDir, options: AlignOptions) -> set[str]:
    """The cues whose alignment is kept. An edit of a cue's text or times removes its score."""
    has_model = bool(options.acoustic_model or options.encoder)
    is_enabled = not has_model if options.skip_retimed is None else options.skip_retimed
    if not (is_enabled and all(map(data.has_file, ["utt2shift", "utt2mismatch", "ctm"]))):
        return set()
    keys = data.read_table("utt2shift").keys() & data.read_table("utt2mismatch").keys()
    if data.has_file("text.original") and not options.only_long:
        from uttprep.text.spoken.numerals import has_numerals

        # The readings of numbers are still to be chosen.
        rows = stream_rows(data.get_path("text.original"))
        keys -= {key for key, line in rows if has_numerals(line)}
    return keys


def find_long_transcripts(data: DataDir, output: StageOutput, max_duration: float) -> set[str]:
    if not (data.has_file("text") and data.has_file("wav.scp")):
        return set()
    durations = measure_durations(data, output)
    return {key for key, text in data.text.items() if text and durations.get(key, 0) > max_duration}


if __name__ == "__main__":
    raise SystemExit(align_text.main())
