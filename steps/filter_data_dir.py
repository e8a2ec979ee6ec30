#!/usr/bin/env python3
"""Flag suspect utterances, and drop only those that you ask it to.

Reads:   any of text, utt2dur, segments, utt2lang, time_map, oov, utt2mismatch, flags.* and
         utt2fingerprint, also that of the run's other sets; audio only for what no table gives
Writes:  flags, dropped, duplicates
Example: uttprep filter_data_dir --min-duration 0.5 --drop-flags no_speech,empty_text \\
             data/train data/train_kept
"""

from uttprep.cli.script import command
from uttprep.datadir.directory import DataDir
from uttprep.options import Destination, Source
from uttprep.quality.options import FilterOptions
from uttprep.recipe.sets import list_preceding_sets
from uttprep.stage.output import StageOutput
from uttprep.stage.runner import run_stage


@command(FilterOptions)
def filter_data_dir(src: Source, dst: Destination, options: FilterOptions) -> DataDir:
    source = DataDir(src)
    sets = list_preceding_sets(source.path)

    def build_output(output: StageOutput) -> None:
        from uttprep.quality.filtering import filter_utterances

        filter_utterances(source, output, options, sets)

    reads_audio = not source.has_file("utt2dur")  # A segment that ends at -1 has no duration.
    reads_audio |= options.requires_fingerprints and not source.has_file("utt2fingerprint")
    watch = [each.fingerprints for each in sets]
    return run_stage(
        "filter_data_dir", options, dst, build_output, source, reads_audio=reads_audio, watch=watch
    )


if __name__ == "__main__":
    raise SystemExit(filter_data_dir.main())
