#!/usr/bin/env python3
"""Cut long utterances at pauses, and join short neighbours of one speaker.

A transcribed utterance is cut between the words of `ctm`, which align_text writes. Speech that its
text lacks and text that is not spoken are left out, and listed in `excluded`.

Reads:   wav.scp, segments; vad.scp, text, ctm and utt2untranscribed if present
Writes:  segments, utt2source, excluded, and each utterance table for the new segments
Example: uttprep segment_data --max-segment-duration 15 data/aligned data/segmented
"""

import logging
import sys
from argparse import Namespace
from pathlib import Path
from typing import NamedTuple

from uttprep.audio.channels import Channel, add_channel_option
from uttprep.cli.command import Command
from uttprep.cli.parser import Parser, parse_non_negative
from uttprep.cli.stage_options import add_stage_options, extract_options
from uttprep.datadir.directory import DataDir
from uttprep.datadir.table import write_lines
from uttprep.errors import DataError, UsageError, format_count, format_truncated_list
from uttprep.segmentation.cuts import DurationLimits
from uttprep.segmentation.options import (
    DEFAULT_MAX_SEGMENT_DURATION,
    add_delimiter_option,
    add_max_duration_option,
)
from uttprep.segmentation.segments import Segmenter
from uttprep.segmentation.tables import EXCLUDED_FILENAME, SegmentWriter
from uttprep.stage.durations import read_durations
from uttprep.stage.output import DEFAULT_EXECUTION, ExecutionOptions, StageOutput
from uttprep.stage.recordings import create_recording_tasks
from uttprep.stage.runner import run_stage
from uttprep.vad.scp import parse_intervals
from uttprep.workers.segmentation import cut_recordings

log = logging.getLogger("uttprep")


class SegmentOptions(NamedTuple):
    max_segment_duration: float = DEFAULT_MAX_SEGMENT_DURATION
    min_segment_duration: float = 2.0
    delimiter: str = " "
    channel: Channel | None = None


DEFAULT_OPTIONS = SegmentOptions()


def segment_data(
    source: str | Path,
    destination: str | Path,
    options: SegmentOptions = DEFAULT_OPTIONS,
    execution: ExecutionOptions = DEFAULT_EXECUTION,
) -> None:
    """Write `destination`: the data directory `source` with utterances of bounded duration."""
    check_limits(options)
    data = DataDir(source, needs=["wav.scp"])
    limits = DurationLimits(options.min_segment_duration, options.max_segment_duration)

    def build_output(output: StageOutput) -> None:
        durations = read_durations(data, output)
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

    run_stage(
        COMMAND.name,
        options,
        destination,
        build_output,
        data,
        execution=execution,
        reads_audio=True,
        uses_intervals=True,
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


def check_limits(options: SegmentOptions | Namespace) -> None:
    if options.min_segment_duration > options.max_segment_duration:
        raise UsageError(
            f"--min-segment-duration {options.min_segment_duration:g} is above "
            f"--max-segment-duration {options.max_segment_duration:g}"
        )


def add_options(parser: Parser) -> None:
    parser.add_argument("src", help="data directory to read")
    parser.add_argument("dst", help="data directory to write")
    add_max_duration_option(parser)
    parser.add_argument(
        "--min-segment-duration",
        type=parse_non_negative,
        default=DEFAULT_OPTIONS.min_segment_duration,
        metavar="SECONDS",
        help="a shorter utterance is joined to a neighbour where possible; 0 joins none",
    )
    add_delimiter_option(parser)
    add_channel_option(parser)
    add_stage_options(parser, jobs=True, on_error=True)
    parser.checks.append(check_limits)


def run_command(args: Namespace) -> None:
    options = extract_options(SegmentOptions, args)
    segment_data(args.src, args.dst, options, extract_options(ExecutionOptions, args))


COMMAND = Command("segment_data", __doc__, add_options, run_command)

if __name__ == "__main__":
    sys.exit(COMMAND.main())
