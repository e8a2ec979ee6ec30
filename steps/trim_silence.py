#!/usr/bin/env python3
"""Remove the silence from each utterance, guided by vad.scp.

Reads:   wav.scp, vad.scp (or --vad; neither with --mode none); segments, utt2channel and ctm
         where they exist
Writes:  audio/, wav.scp, utt2dur, utt2num_samples, time_map (for map_times),
         flags.audio (clipping, multichannel, no_speech, short_data);
         with --mode segments, segments and no audio
Example: uttprep trim_silence --fs 16000 --audio-format flac data/train_vad data/train_trimmed
"""

import logging
import sys
from argparse import ArgumentTypeError, Namespace
from collections import Counter
from pathlib import Path

from uttprep.audio.channels import add_channel_option
from uttprep.audio.source import SAMPLE_RATES
from uttprep.cli.command import Command
from uttprep.cli.parser import Parser
from uttprep.cli.stage_options import add_stage_options, extract_options
from uttprep.datadir.directory import DataDir
from uttprep.datadir.table import stream_rows
from uttprep.errors import DataError, UsageError, format_count, format_truncated_list
from uttprep.stage.output import DEFAULT_EXECUTION, ExecutionOptions, StageOutput
from uttprep.stage.recordings import create_recording_tasks
from uttprep.stage.runner import run_stage
from uttprep.trimming.options import GAIN_ROWS, TrimOptions, TrimSettings
from uttprep.workers.trimming import trim_recordings
from uttprep.workers.trimming.derived_files import keeps_scoring_timeline, update_derived_files
from uttprep.workers.trimming.requests import RequestFactory, list_vad_arks

log = logging.getLogger("uttprep")

_TABLES = ["wav.scp", "utt2dur", "utt2num_samples", "time_map", "flags.audio", GAIN_ROWS]


def trim_silence(
    src: str | Path,
    dst: str | Path,
    options: TrimOptions,
    execution: ExecutionOptions = DEFAULT_EXECUTION,
) -> None:
    check_options(options)
    if not str(Path(dst).resolve()).replace("\t", " ").isprintable():
        raise UsageError(f"DST {dst!r} has characters that wav.scp cannot contain. Rename it.")
    source, arks = DataDir(src, needs=["wav.scp"]), []
    if options.mode == "none":
        options = options._replace(vad=None)
    elif options.vad or source.has_file("vad.scp"):
        arks = list_vad_arks(options.vad or source.get_path("vad.scp"))
    else:
        raise DataError(
            f"{src} has no vad.scp. Run uttprep compute_vad first, give --vad, or use --mode none."
        )

    def build_output(output: StageOutput) -> None:
        write_trimmed_directory(source, output, options)

    run_stage(
        COMMAND.name,
        options,
        dst,
        build_output,
        source,
        execution=execution,
        reads_audio=True,
        uses_intervals=options.mode != "none" and not options.vad,
        watch=arks,
    )


def write_trimmed_directory(source: DataDir, output: StageOutput, options: TrimOptions) -> None:
    converts_recordings = options.mode == "none" and keeps_scoring_timeline(source)
    settings = TrimSettings(options.mode, options.audio_format, options.fs, converts_recordings)
    requests = RequestFactory(source, options, converts_recordings)
    tasks = create_recording_tasks(source, output, requests.create_request)
    results = output.run_jobs(trim_recordings, settings, tasks)
    output.write_results(results, _TABLES + ["segments"] * settings.writes_segments)
    update_derived_files(source, output, settings)
    if options.vad:
        output.omit_files(["flags.vad"], "--vad gave other intervals")
    if requests.missing_count:
        count = format_count(requests.missing_count, "utterance")
        log.warning(f"kept {count} untrimmed, for lack of a line in {requests.vad_path}")
    log_findings(output.staging_directory, options)


def log_findings(directory: Path, options: TrimOptions) -> None:
    if gains := [f"{key}: {gain} dB" for key, gain in stream_rows(directory / GAIN_ROWS)]:
        count = format_count(len(gains), "recording")
        log.info(f"applied a gain to {count}, to fit 16 bits:\n{format_truncated_list(gains)}")
    (directory / GAIN_ROWS).unlink()
    rows = stream_rows(directory / "flags.audio")
    if flags := Counter(flag for _, value in rows for flag in value.split()):
        counts = ", ".join(f"{count:,} {flag}" for flag, count in sorted(flags.items()))
        log.info(f"kept, and flagged in flags.audio: {counts}")
    if flags["multichannel"] and options.channel != "all":
        log.warning(
            f"{format_count(flags['multichannel'], 'utterance')} with several channels, of which "
            "Kaldi reads only the first, since --mode segments writes no audio. Use --mode edges "
            "to write the mono mix"
        )


def add_options(parser: Parser) -> None:
    parser.add_argument("src", help="data directory to read")
    parser.add_argument("dst", help="data directory to write")
    parser.add_argument(
        "--vad", type=Path, metavar="FILE", help="speech intervals to use instead of SRC/vad.scp"
    )
    parser.add_argument(
        "--mode",
        choices=["all", "edges", "segments", "none"],
        default="all",
        help="remove all silence; only leading and trailing silence; the same, by writing "
        "`segments` and no audio; or nothing, which only converts the audio",
    )
    parser.add_argument(
        "--audio-format",
        choices=["wav", "flac", "wav.ark", "flac.ark"],
        default="wav",
        help="always 16-bit; Kaldi reads wav and wav.ark",
    )
    parser.add_argument("--fs", type=parse_sample_rate, metavar="HZ", help="resample: 16000 or 16k")
    add_channel_option(parser)
    parser.add_argument(
        "--missing-vad",
        choices=["error", "keep"],
        default="error",
        help="an utterance with no line in vad.scp is an error, or is kept whole",
    )
    add_stage_options(parser, jobs=True, on_error=True)
    parser.checks.append(lambda args: check_options(extract_options(TrimOptions, args)))


def check_options(options: TrimOptions) -> None:
    converts = options.fs or options.channel not in (None, "all") or options.audio_format != "wav"
    if options.mode == "segments" and converts:
        raise UsageError(
            "--mode segments writes no audio, so it takes no --fs, --channel or --audio-format. "
            "Use --mode edges to write the same ranges as audio."
        )


def parse_sample_rate(text: str) -> int:
    try:
        if (rate := round(float(text.lower().replace("k", "e3")), 6)) in SAMPLE_RATES:
            return int(rate)
    except ValueError:
        pass
    raise ArgumentTypeError(
        f"expected {SAMPLE_RATES[0]} to {SAMPLE_RATES[-1]} Hz, such as 16000, not {text!r}"
    )


def run_command(args: Namespace) -> None:
    options, execution = extract_options(TrimOptions, args), extract_options(ExecutionOptions, args)
    trim_silence(args.src, args.dst, options, execution)


COMMAND = Command("trim_silence", __doc__, add_options, run_command)

if __name__ == "__main__":
    sys.exit(COMMAND.main())
