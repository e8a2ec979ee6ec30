#!/usr/bin/env python3
"""Detect the speech intervals of each utterance.

Reads:   wav.scp, segments, utt2channel, text
Writes:  vad.scp, flags.vad, utt2fingerprint.
         An utterance with no speech is flagged, and listed as one interval.
Example: uttprep compute_vad --nj 4 data/train data/train_vad
"""

from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Literal

from msgspec.structs import asdict

from uttprep.audio.channels import ChannelOption
from uttprep.cli.script import command
from uttprep.datadir.directory import DataDir
from uttprep.datadir.schema import FINGERPRINTS_FILENAME
from uttprep.datadir.table import stream_rows
from uttprep.errors import format_count, format_option_name
from uttprep.options import Destination, JobOptions, Source
from uttprep.program import log
from uttprep.stage.output import StageOutput
from uttprep.stage.runner import run_stage
from uttprep.vad.scp import parse_intervals
from uttprep.vad.settings import DetectorModel, DetectorSettings
from uttprep.workers.detection.tasks import JobSettings, run_detection

ARK_FILENAME = "vad.ark"
_IGNORED_OPTIONS = {
    "silero": ["energy_threshold"],
    "energy": ["model", "threshold", "max_extension"],
}


class VadOptions(DetectorSettings, JobOptions):
    model: DetectorModel = None
    format: Annotated[
        Literal["espnet", "kaldi"],
        "vad.scp holds intervals in seconds, or points to a 0 or 1 for each 10 ms in an ark",
    ] = "espnet"
    channel: ChannelOption = None


@command(VadOptions)
def compute_vad(src: Source, dst: Destination, options: VadOptions) -> DataDir:
    data = DataDir(src, needs=["wav.scp"])
    settings = DetectorSettings.from_values(asdict(options))
    model = Path(options.model) if options.model else None
    for name in _IGNORED_OPTIONS[settings.method]:
        if getattr(options, name) != getattr(VadOptions(), name):
            log.warning(f"{format_option_name(name)} has no effect with --method {settings.method}")

    def build_output(output: StageOutput) -> None:
        results = run_detection(data, output, JobSettings(settings, model))
        tables = ["vad.scp", "flags.vad", FINGERPRINTS_FILENAME]
        if options.format == "kaldi":
            tables.append("sizes")
        if count := output.write_results(results, tables)["flags.vad"]:
            utterances = format_count(count, "utterance")
            log.warning(f"no speech in {utterances}, kept whole: see flags.vad")
        if options.format == "kaldi":
            convert_to_kaldi_format(output)

    return run_stage("compute_vad", options, dst, build_output, data, reads_audio=True)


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


if __name__ == "__main__":
    raise SystemExit(compute_vad.main())
