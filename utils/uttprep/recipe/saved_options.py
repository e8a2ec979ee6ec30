"""The options of a run: those of the call, and those that earlier calls saved in OUT."""

import os
import re
from collections.abc import Mapping
from pathlib import Path

from uttprep.errors import DataError, UsageError, format_option_name
from uttprep.options import Field
from uttprep.stage.pipeline import OptionValues, Pipeline, PipelineStage
from uttprep.stage.record import Record, read_record

REVIEW_OPTIONS = ("--drop-list", "--text-corrections")
_CLEARABLE_PREFIXES = (*REVIEW_OPTIONS, "--min-", "--max-")
# These describe one call, and not the result.
_TRANSIENT_OPTIONS = {"--out", "--stage", "--stop-stage", "--force"}


def merge_options(given: OptionValues, saved: OptionValues) -> OptionValues:
    """`given` over `saved`. --src keeps only the saved review. `none` clears that, or a limit."""
    reviews = {name: saved[name] for name in REVIEW_OPTIONS if name in saved and name not in given}
    old_source, source = saved.get("--src", [""])[-1], given.get("--src", [""])[-1]
    for name, (*_, path) in reviews.items():
        if not os.path.isfile(path):
            raise DataError(
                f"the saved {name} {path} no longer exists. "
                f"Give its new path with {name}, or clear it with {name} none."
            )
        # Another corpus may use the same ids for other utterances.
        if source and old_source and os.path.realpath(source) != os.path.realpath(old_source):
            raise UsageError(
                f"the saved {name} {path} is a review of {old_source}, not of {source}. "
                f"Give {name} again to apply it, or clear it with {name} none."
            )
    return {
        name: values
        for name, values in ((reviews if source else saved) | given).items()
        if not name.startswith(_CLEARABLE_PREFIXES) or values[-1].lower() != "none"
    }


def select_saved_options(values: OptionValues, fields: Mapping[str, Field]) -> OptionValues:
    """Paths become absolute, since a later call may have another working directory."""

    def resolve_value(name: str, value: str) -> str:
        may_be_path = name in fields and re.search("SRC|FILE|DIR", fields[name].metavar)
        return os.path.abspath(value) if may_be_path and os.path.exists(value) else value

    return {
        name: [resolve_value(name, value) for value in values[name]]
        for name in sorted(values.keys() - _TRANSIENT_OPTIONS)
    }


def read_stage_records(output_directory: Path, stage: PipelineStage) -> list[Record]:
    """One for each set in which the stage's command ran."""
    patterns = (stage.directory, f"*/{stage.directory}") if stage.directory else ()
    paths = sorted(path for pattern in patterns for path in output_directory.glob(pattern))
    return [each for each in map(read_record, paths) if each and each.command == stage.command]


def recover_options(
    output_directory: Path, pipeline: Pipeline, fields: Mapping[str, Field]
) -> OptionValues:
    """The options in the records of the stages, for an OUT that has no saved options."""
    values = {}
    # A test set's filter ran without options, so the options of all sets are merged.
    for stage in pipeline.stages[1:]:
        for record in read_stage_records(output_directory, stage):
            for key, value in (record.options | record.paths).items():
                field = fields.get(name := format_option_name(key))
                if field and value not in (None, field.default, []):
                    try:
                        values[name] = field.format_texts(value)
                    except ValueError as error:
                        raise DataError(f"{record.command} stored {name}: {error}") from None
    first_name = pipeline.stages[0].directory
    names = sorted(path.parent.name for path in output_directory.glob(f"*/{first_name}"))
    if names and not (output_directory / first_name).exists():
        names.sort(key=lambda name: "train" not in name)  # The first set trains the aligner.
        values["--sets"] = fields["--sets"].format_texts(names)
    return values
