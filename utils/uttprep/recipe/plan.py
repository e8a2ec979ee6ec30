"""What one call of run.sh will do, and whether every option of the call will take effect."""

import os
import sys
from collections.abc import Collection, Mapping
from pathlib import Path

from uttprep.errors import UsageError
from uttprep.options import Field
from uttprep.recipe.saved_options import (
    REVIEW_OPTIONS,
    merge_options,
    read_stage_records,
    recover_options,
    select_saved_options,
)
from uttprep.recipe.sets import check_set_source, escape_operand, plan_sets
from uttprep.stage.fingerprint import hash_file
from uttprep.stage.pipeline import STANDARD_STAGES, OptionValues, PipelineStage, read_pipeline

# They affect how any stage runs, so they belong to none in particular.
_EXECUTION_OPTIONS = {"--nj", "--cmd", "--on-error", "--force"}
_MODEL_OPTIONS = {"--acoustic-model", "--encoder"}
_FINAL_STAGE = STANDARD_STAGES["filter_data_dir"]
_RUN_OPTIONS_BY_COMMAND = {"prepare_corpus": "--src", "trim_silence": "--trim-test-sets"}
# These commands receive options that belong to another stage.
_BORROWED_OPTIONS = {"prepare_corpus": ["--segment"], "segment_data": ["--method", "--model"]}


class RunPlan:
    def __init__(
        self,
        command_line: OptionValues,
        config: OptionValues,
        fields: Mapping[str, Field],
        option_names: Mapping[str, Collection[str]],
    ) -> None:
        """`fields` has every option of run.sh, and `option_names` those of each command."""
        self._command_line, self._given = command_line, config | command_line
        self._fields, self._option_names = fields, option_names
        self.values = self._given
        self.out = Path(self.get_value("--out"))
        self.previous = read_pipeline(self.out)
        saved = self.previous.options or recover_options(self.out, self.previous, fields)
        self._previous_values = saved
        self.values = merge_options(self._given, saved)
        self.reused = {name: saved[name] for name in self.values if name not in self._given}
        self.saved = select_saved_options(self.values, fields)
        self.first = max(int(self.get_value("--stage")), 0)
        self.last = min(int(self.get_value("--stop-stage") or sys.maxsize), sys.maxsize)
        if self.first == 0 and not self.get_value("--src"):
            hint = f": {self.out} has not saved it. --stage 1 resumes without it." if saved else ""
            raise UsageError(f"--src is required{hint}")
        if self.first > self.last:
            raise UsageError(
                f"there is no stage from --stage {self.first} to --stop-stage {self.last}"
            )
        source, *sets = map(self.get_value, ("--src", "--sets", "--test-sets"))
        self.sets = list(plan_sets(source, escape_operand(str(self.out)), *sets))
        # A user's run.sh may have renumbered them. An optional stage shares the next one's number.
        numbers = {stage.command: stage.number for stage in self.previous.stages}
        self.stages: list[PipelineStage] = []
        for stage in reversed(STANDARD_STAGES.values()):
            default = self.stages[0].number if stage.switch else stage.number
            self.stages.insert(0, stage._replace(number=numbers.get(stage.command, default)))
        for each in self.sets if self.first == 0 else ():
            check_set_source(each, (stage.directory for stage in self.stages if stage.directory))

    def get_value(self, name: str) -> str:
        return self.values.get(name, [self._fields[name].default_text])[-1]

    def is_enabled(self, stage: PipelineStage) -> bool:
        values = [self.get_value(name) for name in stage.switch.split()]
        if "auto" in values and stage.number < self.first:
            return any(each.command == stage.command for each in self.previous.stages)
        return not stage.switch or any(value != "false" for value in values)

    def will_run(self, stage: PipelineStage) -> bool:
        return self.first <= stage.number <= self.last and self.is_enabled(stage)

    def list_arguments(self, command: str) -> list[str]:
        """The options of this run that `command` takes."""
        # Gaps in the corpus's own vad.scp are for --missing-vad to decide, not a reason to omit it.
        partial_files = dict.fromkeys(["vad.scp", *self.get_value("--partial-files").split()])
        values = self.values | {"--partial-files": [" ".join(partial_files)]}
        names = [name for name in values if name in self._option_names.get(command, ["--force"])]
        return [f"{name}={value}" for name in names for value in values[name]]

    def check_options_apply(self) -> None:
        """Raise UsageError for an option that no stage of this run would apply."""
        for name in [*self._given, *REVIEW_OPTIONS]:
            stages = self._list_stages_of(name)
            is_skipped = stages and stages[0].number < self.first and self.is_enabled(stages[0])
            if name in _MODEL_OPTIONS and is_skipped:
                del stages[1:]  # align_text keeps the alignments of retime_segments.
            is_in_range = [self.first <= stage.number <= self.last for stage in stages]
            if not stages or any(map(self.will_run, stages)):
                continue
            stage = next(filter(self.is_enabled, stages), stages[-1])
            prefix = f"{name} belongs to stage {stage.number}, {stage.command}, which"
            if not self.is_enabled(stage) and name not in stage.switch.split():
                if name in self._command_line:  # A config file may serve both kinds of run.
                    switch = stage.switch.split()[0]
                    raise UsageError(f"{prefix} does not run without {switch} true.")
            elif any(is_in_range) or self._is_applied(name, stage):
                continue
            elif stage.number < self.first:
                raise UsageError(
                    f"{prefix} --stage {self.first} skips, so its new value or content would not "
                    f"be applied. Run with --stage {stage.number}."
                )
            elif name in self._given and read_stage_records(self.out, _FINAL_STAGE):
                # Without an earlier result that would lack it, the option is saved for that stage.
                raise UsageError(
                    f"{prefix} --stop-stage {self.last} skips, so it would not be applied. "
                    "Remove one of the two options."
                )

    def check_no_options_for(self, command: str, reason: str) -> None:
        """Raise UsageError if the command line has an option that only `command` would apply."""
        for name in [name for name in self._command_line if name in self.values]:
            stages = list(filter(self.will_run, self._list_stages_of(name)))
            # Other options have no effect to lose where their text or audio is absent.
            would_matter = command == "compute_vad" or name in {*REVIEW_OPTIONS, *_MODEL_OPTIONS}
            if would_matter and [stage.command for stage in stages] == [command]:
                raise UsageError(
                    f"{name} belongs to stage {stages[0].number}, {command}, which does not run: "
                    f"{reason}. Remove the option."
                )

    def _list_stages_of(self, name: str) -> list[PipelineStage]:
        return [
            stage
            for stage in (() if name in _EXECUTION_OPTIONS else self.stages)
            if name not in _BORROWED_OPTIONS.get(stage.command, ())
            if name in self._option_names[stage.command]
            or name in (*stage.switch.split()[:1], _RUN_OPTIONS_BY_COMMAND.get(stage.command))
        ]

    def _is_applied(self, name: str, stage: PipelineStage) -> bool:
        """Whether an earlier call already ran `stage` with the current value of the option."""
        records = read_stage_records(self.out, stage)
        key = self._fields[name].name
        digests = {str(record.options.get(key)) for record in records if key in record.paths}
        if digests or name in REVIEW_OPTIONS:
            path = self.get_value(name)
            return digests == ({hash_file(Path(path))} if os.path.isfile(path) else set())
        if not self.previous.options and not (records and stage.number > 0):
            return True  # The previous value cannot be recovered.
        default = [self._fields[name].default_text]
        return self._previous_values.get(name, default) == self.saved[name]
