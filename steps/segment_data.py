#!/usr/bin/env python3
"""Cut long utterances at pauses, and join short neighbours.

A transcribed utterance is cut between the words of `ctm`, which align_text writes. Speech that its
text lacks and text that is not spoken are left out, and listed in `excluded`.

Reads:   wav.scp, segments; vad.scp, text, ctm, utt2cue and utt2untranscribed if present
Writes:  segments, utt2source, utt2phrases, excluded, and each utterance table for the new segments
Example: uttprep segment_data --max-segment-duration 15 data/aligned data/segmented
"""

import sys
from pathlib import Path
from typing import Annotated

from uttprep.audio.channels import ChannelOption
from uttprep.cli.script import command
from uttprep.datadir.directory import DataDir
from uttprep.datadir.table import write_lines
from uttprep.errors import DataError, format_count, format_truncated_list
from uttprep.options import Count, Delimiter, Destination, JobOptions, Seconds, Source
from uttprep.program import log
from uttprep.segmentation.cuts import SegmentLimits
from uttprep.segmentation.joining import TIME_TOLERANCE, group_short_cues
from uttprep.segmentation.options import DEFAULT_MAX_SEGMENT_DURATION, MaxSegmentDuration
from uttprep.segmentation.segments import Segmenter
from uttprep.segmentation.tables import SegmentWriter
from uttprep.segmentation.whisper_tokens import SPECIAL_TOKEN_COUNT, TIMESTAMP_TOKEN_COUNT
from uttprep.stage.output import StageOutput
from uttprep.stage.recordings import create_recording_tasks, measure_durations
from uttprep.stage.runner import run_stage
from uttprep.vad.scp import parse_intervals
from uttprep.vad.settings import DetectorMethod, DetectorModel
from uttprep.workers.segmentation import (
    MIN_CHECKED_GAP,
    SegmentRequest,
    SegmentSettings,
    analyze_recordings,
)


class SegmentOptions(JobOptions):
    max_segment_duration: MaxSegmentDuration = DEFAULT_MAX_SEGMENT_DURATION
    min_segment_duration: Annotated[
        Seconds, "a shorter utterance is joined to a neighbour where possible; 0 joins none"
    ] = 2.0
    max_gap: Annotated[
        Seconds, "join across a pause of up to this long; over 0.5, gaps are checked for speech"
    ] = TIME_TOLERANCE
    join_speakers: Annotated[bool, "join different speakers too; utt2spk has the first"] = False
    max_tokens: Annotated[
        Count | None, "limit new segments to an estimated N tokens of Whisper, such as 448"
    ] = None
    method: DetectorMethod = "silero"
    model: DetectorModel = None
    delimiter: Delimiter = " "
    channel: ChannelOption = None

    def check_conflicts(self) -> None:
        self.check_range("segment_duration")


@command(SegmentOptions)
def segment_data(src: Source, dst: Destination, options: SegmentOptions) -> DataDir:
    data = DataDir(src, needs=["wav.scp"])
    max_tokens = (options.max_tokens or sys.maxsize) - SPECIAL_TOKEN_COUNT - TIMESTAMP_TOKEN_COUNT
    limits = SegmentLimits(options.min_segment_duration, options.max_segment_duration, max_tokens)

    def build_output(output: StageOutput) -> None:
        durations = measure_durations(data, output)
        segmenter = Segmenter(data, durations, limits, options.delimiter)
        untranscribed = {key for key in segmenter.long_ids if not segmenter.get_row("text", key)}
        pairs = segmenter.list_joinable_pairs(options.max_gap, options.join_speakers)
        requests = {
            left.utterance_id: SegmentRequest(gap_end=right.start)
            for left, right in pairs
            if options.max_gap > TIME_TOLERANCE and right.start - left.end > MIN_CHECKED_GAP
        }
        requests |= {
            key: SegmentRequest(segmenter.get_row("vad.scp", key)) for key in untranscribed
        }
        skipped = data.segments.keys() - requests.keys()
        tasks = create_recording_tasks(data, output, requests.__getitem__, skipped)
        model = Path(options.model) if options.model else None
        settings, before_speech = SegmentSettings(limits, options.method, model), set()
        for result in output.run_jobs(analyze_recordings, settings, tasks):
            for key, intervals in result.rows["intervals"].items():
                if key in untranscribed:
                    segmenter.add_untranscribed_cuts(key, parse_intervals(intervals))
                elif intervals:
                    before_speech.add(key)
        output.seconds_read = sum(durations.values())
        joinable = (
            (left, right)
            for left, right in pairs
            if left.utterance_id not in before_speech
            and output.failed.keys().isdisjoint([left.utterance_id, right.utterance_id])
        )
        cue_groups = list(group_short_cues(joinable, limits))
        segmenter.load_words(cue_groups)
        unaligned = []
        for key in segmenter.long_ids:
            try:
                if key not in untranscribed and not segmenter.cut_transcript(key):
                    unaligned.append(key)
            except DataError as error:
                output.fail_utterance(key, str(error))
        output.raise_if_failed()
        for cues in cue_groups:
            segmenter.join_cues(cues)
        SegmentWriter(segmenter, output).write_tables()
        excluded = sorted(segmenter.excluded, key=lambda line: line.partition(" ")[0])
        write_lines(output.staging_directory / "excluded", excluded)
        log_summary(segmenter, unaligned, list(map(len, cue_groups)))
        if before_speech:
            log.info(f"found speech in {format_count(len(before_speech), 'gap')} between cues")

    return run_stage(
        "segment_data", options, dst, build_output, data, reads_audio=True, uses_intervals=True
    )


def log_summary(segmenter: Segmenter, unaligned: list[str], group_sizes: list[int]) -> None:
    cut_count = len(segmenter.long_ids) - len(unaligned)
    log.info(
        f"cut {format_count(cut_count, 'long utterance')}, and joined {sum(group_sizes):,} short "
        f"ones into {len(group_sizes):,}"
    )
    rows = [line.split()[1:] for line in segmenter.excluded]
    seconds = sum(float(row[2]) - float(row[1]) for row in rows if row[0] == "untranscribed")
    word_count = sum(len(row) - 1 for row in rows if row[0] == "unspoken")
    if seconds or word_count:
        log.info(
            f"left out {seconds:.1f} s of untranscribed speech and "
            f"{format_count(word_count, 'unspoken word')}: see `excluded`"
        )
    if unaligned:
        log.warning(
            f"{format_count(len(unaligned), 'long utterance')} kept whole, as no part of the text "
            f"was found in the audio. Check the text of:\n{format_truncated_list(unaligned)}"
        )


if __name__ == "__main__":
    raise SystemExit(segment_data.main())
