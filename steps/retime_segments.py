#!/usr/bin/env python3
"""Move each segment to where its words are spoken, and drop those that are not.

For subtitles that are late, drift or jump. The given times are hints, and ids do not change. The
model is that of align_text, and so are the word times, scores and flags.

Reads:   wav.scp, segments, text; text.faked, reco2timing and utt2cue if present
Writes:  segments, utt2shift, dropped, ctm, utt2mismatch, flags.alignment, acoustic_model.npz
Example: uttprep retime_segments data/talks_tok data/talks_retimed
"""

from collections import Counter
from collections.abc import Iterable
from statistics import median
from typing import Annotated

from uttprep.cli.script import command
from uttprep.datadir.directory import DataDir
from uttprep.datadir.schema import SAMPLES, SPEECH, TIMES
from uttprep.errors import DataError, format_count, format_truncated_list
from uttprep.jobs.task import Result
from uttprep.options import Destination, Source
from uttprep.program import log
from uttprep.stage.output import StageOutput
from uttprep.stage.runner import run_stage
from uttprep.workers.alignment_stage import (
    ModelOptions,
    create_transcript_tasks,
    list_rows,
    write_alignments,
)


class RetimeOptions(ModelOptions):
    only_approximate: Annotated[
        bool, "retime only the recordings in reco2timing: subtitles and Whisper's output"
    ] = False


@command(RetimeOptions)
def retime_segments(src: Source, dst: Destination, options: RetimeOptions) -> DataDir:
    data = DataDir(src, needs=["wav.scp", "segments", "text"])

    def build_output(output: StageOutput) -> None:
        timing = data.read_table("reco2timing") if data.has_file("reco2timing") else {}
        selected = {
            segment.recording
            for key, segment in data.segments.items()
            if data.text.get(key) and (segment.recording in timing or not options.only_approximate)
        }
        if not selected:
            log.info("no recording has cues to retime")
            return
        from uttprep.workers.alignment import run_alignment_jobs
        from uttprep.workers.retiming import join_cues, retime_recordings

        skipped = {key for key, each in data.segments.items() if each.recording not in selected}
        tasks = list(create_transcript_tasks(data, output, skipped))
        sample = (join_cues(task.arguments) for task in tasks)
        # Wrong text is refused for each recording, so that the error can name it.
        results = run_alignment_jobs(
            retime_recordings, tasks, sample, data, options, output, checks_fit=False
        )
        drop_cues(data, results, output)
        output.omit_derived_files(SPEECH | TIMES | SAMPLES, "stale after retiming")
        output.omit_files(["reco2timing"], "the times are no longer approximate")
        write_times(data, results, output)
        write_cue_numbers(data, results, output)
        write_alignments(results, data, skipped, output)

    watch = options.list_model_files()
    return run_stage(
        "retime_segments", options, dst, build_output, data, reads_audio=True, watch=watch
    )


def drop_cues(data: DataDir, results: Iterable[Result], output: StageOutput) -> None:
    unmatched = {key: f"{key}: {cause}" for key, cause in list_rows(results, "unmatched")}
    if unmatched and output.execution.on_error != "skip":
        raise DataError(
            f"the text does not match the audio in {format_count(len(unmatched), 'recording')}:\n"
            f"{format_truncated_list(unmatched.values(), 20)}\n"
            "The text may be a translation, or that of another file. Correct it, or add "
            "--on-error skip to drop these recordings. In the recipe, --retime false keeps the "
            "given times."
        )
    for key, segment in data.segments.items():
        if cause := unmatched.get(segment.recording):
            output.fail_utterance(key, f"the text does not match the audio: {cause}")
    for key, reason in list_rows(results, "dropped"):
        output.drop_utterance(key, reason)
    if output.dropped:
        path = output.destination / "dropped"
        log.warning(f"dropped {format_count(len(output.dropped), 'cue')}: see {path}")


def write_times(data: DataDir, results: Iterable[Result], output: StageOutput) -> None:
    rows = {
        key: row for key, row in data.read_table("segments").items() if key not in output.dropped
    }
    shifts = {}
    for key, times in list_rows(results, "times"):
        recording_id, start, _, *channel = rows[key].split()
        rows[key] = " ".join([recording_id, times, *channel])
        shifts[key] = float(times.split()[0]) - float(start)
    output.write_table("segments", rows)
    output.write_table("utt2shift", {key: f"{shift:z.2f}" for key, shift in shifts.items()})
    if distances := list(map(abs, shifts.values())):
        log.info(
            f"moved {format_count(len(shifts), 'cue')} by a median of {median(distances):.2f} s, "
            f"and at most {max(distances):.2f} s"
        )


def write_cue_numbers(data: DataDir, results: Iterable[Result], output: StageOutput) -> None:
    """segment_data joins only cues with consecutive numbers, so speech without a cue takes one."""
    numbers = dict(data.read_table("utt2cue")) if data.has_file("utt2cue") else {}
    times, gaps = (dict(list_rows(results, name)) for name in ("times", "gaps"))
    cue_counts, gap_counts = Counter[object](), Counter[object]()
    for key, segment in sorted(data.segments.items(), key=lambda item: item[1].start):
        track = segment.recording, data.channels.get(key)
        gap_counts[track] += key in gaps
        if key in times:
            number = int(row) if (row := numbers.get(key, "")).isdecimal() else cue_counts[track]
            numbers[key] = str(number + gap_counts[track])
        cue_counts[track] += 1
    output.write_table("utt2cue", {k: row for k, row in numbers.items() if k not in output.dropped})


if __name__ == "__main__":
    raise SystemExit(retime_segments.main())
