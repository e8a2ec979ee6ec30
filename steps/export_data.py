#!/usr/bin/env python3
"""Export a data directory for NeMo, Lhotse, Hugging Face datasets or WeNet.

Manifests point to the audio of SRC. Audio that the toolkit could not read there, such as a pipe, an
ark entry or the mono mix of a file, is written to DST/audio. An audiofolder contains all its audio.

Reads:   wav.scp; text, text.original, utt2spk, segments, utt2channel, utt2lang, spk2gender,
         utt2phrases, tokenizer.json, ctm, utt2mismatch and flags, if present
Writes:  nemo: manifest.jsonl; lhotse: recordings.jsonl.gz and supervisions.jsonl.gz;
         huggingface: metadata.jsonl and audio/; wenet: data.list
Example: uttprep export_data --format nemo out/final out/nemo
"""

from pathlib import Path
from typing import Annotated

from uttprep.audio.channels import ChannelOption
from uttprep.cli.script import command
from uttprep.datadir.directory import DataDir
from uttprep.exporters.manifests import write_export
from uttprep.exporters.registry import list_format_names
from uttprep.options import JobOptions, PathArgument, Source, Syntax
from uttprep.stage.output import StageOutput
from uttprep.stage.runner import run_stage


class ExportOptions(JobOptions):
    format: Annotated[str, "the toolkit", Syntax(choices=list_format_names())]
    text_file: Annotated[
        str, "the table of SRC that gives the transcripts, such as text.original", Syntax("NAME")
    ] = "text"
    timestamps: Annotated[bool, "put Whisper's <|0.00|> tokens around each cue or sentence"] = False
    channel: ChannelOption = None


@command(ExportOptions)
def export_data(
    src: Source, dst: Annotated[PathArgument, "directory to write"], options: ExportOptions
) -> Path:
    has_optional_text = options.text_file == "text" and not options.timestamps
    source = DataDir(
        src, needs=["wav.scp"] if has_optional_text else [options.text_file, "wav.scp"]
    )
    source.check_table_names()

    def build_output(output: StageOutput) -> None:
        write_export(source, output, options.format, options.text_file, options.timestamps)

    run_stage("export_data", options, dst, build_output, source, reads_audio=True, carry=False)
    return Path(dst)


if __name__ == "__main__":
    raise SystemExit(export_data.main())
