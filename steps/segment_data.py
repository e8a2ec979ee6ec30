#!/usr/bin/env python3
"""Cut long utterances at pauses, and join short neighbours of one speaker.

A transcribed utterance is cut between the words of `ctm`, which align_text writes. Speech that its
text lacks and text that is not spoken are left out, and listed in `excluded`.

Reads:   wav.scp, segments; vad.scp, text, ctm and utt2untranscribed if present
Writes:  segments, utt2source, excluded, and each utterance table for the new segments
Example: uttprep segment_data --max-segment-duration 15 data/aligned data/segmented
"""

import logging
from typing import Annotated

from uttprep.audio.channels import ChannelOption
from uttprep.cli.script import command
from uttprep.datadir.directory import DataDir
from uttprep.datadir.table import write_lines
from uttprep.errors import DataError, format_count, format_truncated_list
from uttprep.options import Delimiter, Destination, JobOptions, Seconds, Source
from uttprep.segmentation.cuts import DurationLimits
from uttprep.segmentation.options import DEFAULT_MAX_SEGMENT_DURATION, MaxSegmentDuration
from uttprep.segmentation.segments import Segmenter
from uttprep.segmentation.tables import EXCLUDED_FILENAME, SegmentWriter
from uttprep.stage.output import StageOutput
from uttprep.stage.recordings import create_recording_tasks, measure_durations
from uttprep.stage.runner import run_stage
from uttprep.vad.scp import parse_intervals
from uttprep.workers.segmentation import cut_recordings

log = logging.getLogger("uttprep")


class SegmentOptions(JobOptions):
    max_segment_duration: MaxSegmentDuration = DEFAULT_MAX_SEGMENT_DURATION
    min_segment_duration: Annotated[
        Seconds, "a shorter utterance is joined to a neighbour where possible; 0 joins none"
    ] = 2.0
    delimiter: Delimiter = " "
    channel: ChannelOption = None

    def check_conflicts(self) -> None:
        self.check_range("segment_duration")


@command(SegmentOptions)
def segment_data(src: Source, dst: Destination, options: SegmentOptions) -> DataDir:
    data = DataDir(src, needs=["wav.scp"])
    limits = DurationLimits(options.min_segment_duration, options.max_segment_duration)

    def build_output(output: StageOutput) -> None:
        durations = measure_durations(data, output)
        segmenter = Segmenter(data, durations, limits, options.delimiter)
        untranscribed = {key for key in segmenter.long_ids if not segmenter.get_row("text", key)}
        tasks = create_recording_tasks(
            data,
            output,
            lambda key: segmenter.get_row("vad.scp", key),
            data.segments.keys() - untranscribed,
        )
        for result in output.run_jobs(cut_recordings, limits, tasks):
            for key, pieces in result.rows["pieces"].items():
                segmenter.add_untranscribed_cuts(key, parse_intervals(pieces))
        output.seconds_read = sum(durations.values())
        segmenter.load_words()
        unaligned = []
        for key in segmenter.long_ids:
            try:
                if key not in untranscribed and not segmenter.cut_transcript(key):
                    unaligned.append(key)
            except DataError as error:
                output.fail_utterance(key, str(error))
        output.raise_if_failed()
        for cues in segmenter.cue_groups:
            segmenter.join_cues(cues)
        SegmentWriter(data, output, segmenter.segments, durations).write_tables()
        excluded = sorted(segmenter.excluded, key=lambda line: line.partition(" ")[0])
        write_lines(output.staging_directory / EXCLUDED_FILENAME, excluded)
        log_summary(segmenter, unaligned)

    return run_stage(
        "segment_data", options, dst, build_output, data, reads_audio=True, uses_intervals=True
    )


def log_summary(segmenter: Segmenter, unaligned: list[str]) -> None:
    cut_count = len(segmenter.long_ids) - len(unaligned)
    joined_count = sum(map(len, segmenter.cue_groups))
    log.info(
        f"cut {format_count(cut_count, 'long utterance')}, and joined {joined_count:,} short ones "
        f"into {len(segmenter.cue_groups):,}"
    )
    rows = [line.split()[1:] for line in segmenter.excluded]
    seconds = sum(float(row[2]) - float(row[1]) for row in rows if row[0] == "untranscribed")
    word_count = sum(len(row) - 1 for row in rows if row[0] == "unspoken")
    if seconds or word_count:
        log.info(
            f"left out {seconds:.1f} s of untranscribed speech and "
            f"{format_count(word_count, 'unspoken word')}: see `{EXCLUDED_FILENAME}`"
        )
    if unaligned:
        log.warning(
            f"{format_count(len(unaligned), 'long utterance')} kept whole, as no part of the text "
            f"was found in the audio. Check the text of:\n{format_truncated_list(unaligned)}"
        )


if __name__ == "__main__":
    raise SystemExit(segment_data.main())
