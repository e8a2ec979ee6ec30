#!/usr/bin/env python3
"""Export a data directory for NeMo, Lhotse, Hugging Face datasets or WeNet.

Manifests point to the audio of SRC. Audio that the toolkit could not read there, such as a pipe, an
ark entry or the mono mix of a file, is written to DST/audio. An audiofolder contains all its audio.

Reads:   wav.scp; text, text.original, utt2spk, segments, utt2channel, utt2lang and spk2gender, if
         present
Writes:  nemo: manifest.jsonl; lhotse: recordings.jsonl.gz and supervisions.jsonl.gz;
         huggingface: metadata.jsonl and audio/; wenet: data.list
Example: uttprep export_data --format nemo out/final out/nemo
"""

import sys
from argparse import Namespace
from pathlib import Path
from typing import NamedTuple

from uttprep.audio.channels import Channel, add_channel_option
from uttprep.cli.command import Command
from uttprep.cli.parser import Parser
from uttprep.cli.stage_options import add_stage_options, extract_options
from uttprep.datadir.directory import DataDir
from uttprep.errors import UsageError
from uttprep.exporters.manifests import write_export
from uttprep.exporters.registry import list_format_names
from uttprep.stage.output import DEFAULT_EXECUTION, ExecutionOptions, StageOutput
from uttprep.stage.runner import run_stage


class ExportOptions(NamedTuple):
    format: str
    text_file: str = "text"
    channel: Channel | None = None


def add_options(parser: Parser) -> None:
    parser.add_argument("src", help="data directory")
    parser.add_argument("dst", help="directory to write")
    parser.add_argument("--format", required=True, choices=list_format_names(), help="the toolkit")
    parser.add_argument(
        "--text-file",
        default="text",
        metavar="NAME",
        help="the table of SRC that gives the transcripts, such as text.original",
    )
    add_channel_option(parser)
    add_stage_options(parser, jobs=True, on_error=True)


def export_data(
    src: str | Path,
    dst: str | Path,
    options: ExportOptions,
    execution: ExecutionOptions = DEFAULT_EXECUTION,
) -> None:
    if options.format not in (names := list_format_names()):
        raise UsageError(f"unknown format {options.format!r}. Choose from {', '.join(names)}.")
    source = DataDir(src, needs=["wav.scp"] + [options.text_file] * (options.text_file != "text"))
    source.check_table_names()

    def build_output(output: StageOutput) -> None:
        write_export(source, output, options.format, options.text_file)

    run_stage(
        "export_data",
        options,
        dst,
        build_output,
        source,
        execution=execution,
        reads_audio=True,
        carry=False,
    )


def run_command(args: Namespace) -> None:
    options = extract_options(ExportOptions, args)
    export_data(args.src, args.dst, options, extract_options(ExecutionOptions, args))


COMMAND = Command("export_data", __doc__, add_options, run_command)

if __name__ == "__main__":
    sys.exit(COMMAND.main())
