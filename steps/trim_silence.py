#!/usr/bin/env python3
"""Remove the silence from each utterance, guided by vad.scp.

Reads:   wav.scp, vad.scp (or --vad; neither with --mode none); segments, utt2channel and ctm
         where they exist
Writes:  audio/, wav.scp, utt2dur, utt2num_samples, time_map (for map_times),
         flags.audio (abrupt_end, clipping, multichannel, no_speech, short_data), flags.overlap;
         with --mode segments, segments and no audio
Example: uttprep trim_silence --fs 16000 --audio-format flac data/train_vad data/train_trimmed
"""

from collections import Counter
from pathlib import Path

from uttprep.cli.script import command
from uttprep.datadir.directory import DataDir
from uttprep.datadir.overlap import OVERLAP_FILENAME, collect_overlap_flags
from uttprep.datadir.schema import FINGERPRINTS_FILENAME
from uttprep.datadir.table import stream_rows
from uttprep.errors import DataError, UsageError, format_count, format_truncated_list
from uttprep.options import Destination, Source
from uttprep.program import log
from uttprep.stage.output import StageOutput
from uttprep.stage.recordings import create_recording_tasks
from uttprep.stage.runner import run_stage
from uttprep.trimming.options import GAIN_ROWS, TrimOptions, TrimSettings
from uttprep.workers.trimming.derived_files import keeps_scoring_timeline, update_derived_files
from uttprep.workers.trimming.tasks import RequestFactory, list_vad_arks, trim_recordings

_TABLES = ["wav.scp", "utt2dur", "utt2num_samples", "time_map", "flags.audio", GAIN_ROWS]


@command(TrimOptions)
def trim_silence(src: Source, dst: Destination, options: TrimOptions) -> DataDir:
    if not str(Path(dst).resolve()).replace("\t", " ").isprintable():
        raise UsageError(f"DST {dst!r} has characters that wav.scp cannot contain. Rename it.")
    source, arks = DataDir(src, needs=["wav.scp"]), []
    if options.mode == "none":
        options.vad = None
    elif options.vad or source.has_file("vad.scp"):
        arks = list_vad_arks(Path(options.vad or source.get_path("vad.scp")))
    else:
        raise DataError(
            f"{src} has no vad.scp. Run uttprep compute_vad first, give --vad, or use --mode none."
        )

    def build_output(output: StageOutput) -> None:
        write_trimmed_directory(source, output, options)

    return run_stage(
        "trim_silence",
        options,
        dst,
        build_output,
        source,
        reads_audio=True,
        uses_intervals=options.mode != "none" and not options.vad,
        watch=arks,
    )


def write_trimmed_directory(source: DataDir, output: StageOutput, options: TrimOptions) -> None:
    converts_recordings = options.mode == "none" and keeps_scoring_timeline(source)
    settings = TrimSettings(
        options.mode, options.audio_format, options.fs, converts_recordings, options.fingerprint
    )
    requests = RequestFactory(source, options, converts_recordings)
    tasks = create_recording_tasks(source, output, requests.create_request)
    results = output.run_jobs(trim_recordings, settings, tasks)
    tables = [*_TABLES, "segments"] if settings.writes_segments else [*_TABLES]
    if options.fingerprint or source.has_file(FINGERPRINTS_FILENAME):
        tables.append(FINGERPRINTS_FILENAME)
    output.write_results(results, tables)
    update_derived_files(source, output, settings)
    if source.has_file("segments"):  # DST may have no `segments` to find overlaps in.
        rows = collect_overlap_flags(source)
        output.write_table(OVERLAP_FILENAME, {k: rows[k] for k in rows if k not in output.dropped})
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
    if not options.fs:
        rates = {int(value.split(None, 3)[2]) for _, value in stream_rows(directory / "time_map")}
        if len(rates) > 1:
            listed = ", ".join(map(str, sorted(rates)))
            log.warning(f"the sample rates differ ({listed} Hz), and trainers take one. Add --fs")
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


if __name__ == "__main__":
    raise SystemExit(trim_silence.main())
