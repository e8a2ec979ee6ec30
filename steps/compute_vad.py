#!/usr/bin/env python3
"""Detect the speech intervals of each utterance.

Reads:   wav.scp, segments, utt2channel, text
Writes:  vad.scp, flags.vad. An utterance with no speech is flagged, and listed as one interval.
Example: uttprep compute_vad --nj 4 data/train data/train_vad
"""

import logging
import sys
from argparse import ArgumentTypeError, Namespace
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from uttprep.audio.channels import Channel, add_channel_option
from uttprep.cli.command import Command
from uttprep.cli.parser import Parser, parse_non_negative
from uttprep.cli.stage_options import add_stage_options, extract_options
from uttprep.datadir.directory import DataDir
from uttprep.datadir.table import stream_rows
from uttprep.errors import format_count, format_option_name
from uttprep.stage.output import DEFAULT_EXECUTION, ExecutionOptions, StageOutput
from uttprep.stage.runner import run_stage
from uttprep.vad.scp import parse_intervals
from uttprep.vad.settings import DEFAULTS, METHODS, DetectorSettings
from uttprep.workers.detection.tasks import (
    GRAPH_FILENAME,
    JobSettings,
    create_tasks,
    merge_results,
    run_detection_job,
)

log = logging.getLogger("uttprep")

ARK_FILENAME = "vad.ark"
_IGNORED_OPTIONS = {
    "silero": ["energy_threshold"],
    "energy": ["model", "threshold", "max_extension"],
}


class VadOptions(NamedTuple):
    """The command's options. Times are in seconds."""

    method: str = DEFAULTS.method
    model: Path | None = DEFAULTS.model
    threshold: float = DEFAULTS.threshold
    energy_threshold: float = DEFAULTS.energy_threshold
    max_extension: float = DEFAULTS.max_extension
    min_speech: float = DEFAULTS.min_speech
    min_silence: float = DEFAULTS.min_silence
    pad_start: float = DEFAULTS.pad_start
    pad_end: float = DEFAULTS.pad_end
    channel: Channel | None = None
    format: str = "espnet"


DEFAULT_OPTIONS = VadOptions()


def compute_vad(
    source: str | Path,
    destination: str | Path,
    options: VadOptions = DEFAULT_OPTIONS,
    execution: ExecutionOptions = DEFAULT_EXECUTION,
) -> None:
    """Write `destination`: the data directory `source` with vad.scp and flags.vad."""
    data = DataDir(source, needs=["wav.scp"])
    settings = DetectorSettings(*(getattr(options, name) for name in DetectorSettings._fields))
    settings.validate()
    for name in _IGNORED_OPTIONS[settings.method]:
        if getattr(settings, name) != getattr(DEFAULTS, name):
            log.warning(f"{format_option_name(name)} has no effect with --method {settings.method}")

    def build_output(output: StageOutput) -> None:
        graph_path = output.staging_directory / GRAPH_FILENAME

        def write_graph() -> None:
            from uttprep.vad.model import load_optimized_graph

            if settings.method == "silero":
                graph_path.write_bytes(load_optimized_graph(settings.model))

        job_settings = JobSettings(settings, settings.model)
        tasks = create_tasks(data, output, settings.method)
        stored = output.run_jobs(run_detection_job, job_settings, tasks, write_graph)
        results = merge_results(stored, settings, output.failed)
        graph_path.unlink(missing_ok=True)
        tables = ["vad.scp", "flags.vad", *(["sizes"] if options.format == "kaldi" else [])]
        if count := output.write_results(results, tables)["flags.vad"]:
            log.warning(
                f"no speech in {format_count(count, 'utterance')}, kept whole: see flags.vad"
            )
        if options.format == "kaldi":
            convert_to_kaldi_format(output)

    run_stage(
        COMMAND.name,
        options,
        destination,
        build_output,
        data,
        execution=execution,
        reads_audio=True,
    )


def convert_to_kaldi_format(output: StageOutput) -> None:
    """Replace the intervals in vad.scp by pointers into an ark, and remove the table `sizes`."""
    from uttprep.vad.kaldi import append_vector, intervals_to_frames

    directory = output.staging_directory
    paths = [(directory / "vad.scp").rename(directory / "intervals"), directory / "sizes"]

    def write_vectors() -> Iterator[tuple[str, str]]:
        with (directory / ARK_FILENAME).open("wb") as ark:
            for (key, intervals), (_, size) in zip(*map(stream_rows, paths), strict=True):
                voiced = intervals_to_frames(parse_intervals(intervals), *map(int, size.split()))
                yield key, f"{output.destination / ARK_FILENAME}:{append_vector(ark, key, voiced)}"

    output.write_table("vad.scp", write_vectors())
    for path in paths:
        path.unlink()


def parse_probability(text: str) -> float:
    if not 0 < parse_non_negative(text) < 1:
        raise ArgumentTypeError(f"expected a number between 0 and 1, not {text!r}")
    return float(text)


def add_options(parser: Parser) -> None:
    parser.add_argument("src", help="data directory to read")
    parser.add_argument("dst", help="data directory to write")
    parser.add_argument(
        "--method",
        choices=METHODS,
        default=DEFAULTS.method,
        help="Silero's network, or Kaldi's energy threshold, which needs no model",
    )
    parser.add_argument(
        "--model",
        type=Path,
        metavar="FILE",
        help="the silero-vad 6.3 wheel, or its silero_vad_16k_sequence.onnx; without this, pip "
        "fetches the wheel on first use",
    )
    parser.add_argument(
        "--format",
        choices=["espnet", "kaldi"],
        default="espnet",
        help="vad.scp holds intervals in seconds, or points to a 0 or 1 for each 10 ms in an ark",
    )
    for name, parse, metavar, description in [
        ("threshold", parse_probability, "P", "silero: the probability that counts as speech"),
        ("energy-threshold", parse_non_negative, "E", "energy: Kaldi's --vad-energy-threshold"),
        (
            "max-extension",
            parse_non_negative,
            "SECONDS",
            "silero: how far from detected speech to keep audio that is about as loud; "
            "0 gives the network's own decision",
        ),
        ("min-speech", parse_non_negative, "SECONDS", "minimum duration of an isolated interval"),
        ("min-silence", parse_non_negative, "SECONDS", "minimum duration of a pause to cut"),
        ("pad-start", parse_non_negative, "SECONDS", "audio to keep before each speech interval"),
        ("pad-end", parse_non_negative, "SECONDS", "audio to keep after each speech interval"),
    ]:
        default = getattr(DEFAULTS, name.replace("-", "_"))
        parser.add_argument(
            f"--{name}", type=parse, default=default, metavar=metavar, help=description
        )
    add_channel_option(parser)
    add_stage_options(parser, jobs=True, on_error=True)


def run_command(args: Namespace) -> None:
    options, execution = extract_options(VadOptions, args), extract_options(ExecutionOptions, args)
    compute_vad(args.src, args.dst, options, execution)


COMMAND = Command("compute_vad", __doc__, add_options, run_command)

if __name__ == "__main__":
    sys.exit(COMMAND.main())
