"""One call of run.sh: the command lines of each stage, and the record of the stages in OUT."""

from collections.abc import Iterator
from pathlib import Path

from uttprep.datadir.schema import DUPLICATES_FILENAME
from uttprep.datadir.table import stream_rows
from uttprep.errors import UsageError, format_count
from uttprep.inspection.run import is_data_directory
from uttprep.program import log
from uttprep.quality.run_layout import RunLayout
from uttprep.recipe.plan import RunPlan
from uttprep.recipe.policy import get_policy
from uttprep.recipe.sets import SetPlan, list_preceding_sets
from uttprep.stage.edits import find_changes, update_durations
from uttprep.stage.pipeline import STANDARD_STAGES, Pipeline, PipelineStage, write_pipeline
from uttprep.stage.record import read_record


class RecipeRun:
    def __init__(self, plan: RunPlan, script: str) -> None:
        """`script` is the path of the user's own run.sh, or empty."""
        self.plan, self._is_users_script = plan, bool(script)
        self._may_cut_test_sets = plan.get_value("--trim-test-sets") == "true"
        recorded = plan.previous.stages
        self._passed = [stage for stage in recorded if stage.number < plan.first]
        self._pending = [stage for stage in recorded if stage.number >= plan.first]
        self._started: list[PipelineStage] = []
        custom = [stage for stage in recorded if stage not in STANDARD_STAGES.values()]
        self._script = script or (plan.previous.script if custom else "")
        omitted = [stage for stage in custom if plan.first <= stage.number <= plan.last]
        if omitted and self._script and not script and plan.get_value("--force") != "true":
            raise UsageError(
                f"{plan.out} was made by {self._script}, whose stage {omitted[0].number}, "
                f"{omitted[0].command}, is not in this recipe. Run that script with these "
                "options, or add --force true to continue without its stages."
            )

    def is_omitted(self, argv: list[str]) -> bool:
        """Whether `argv` would retime, and no set has cues for it."""
        plan, policy, source_name = self.plan, get_policy(*argv), self._get_last_directory()
        if not policy.is_retimer:
            return False
        sets = [each for each in plan.sets if self._may_cut_test_sets or not each.is_test]
        reasons = [policy.find_skip_reason(Path(each.directory, source_name)) for each in sets]
        if all(reasons):
            plan.check_no_options_for(argv[0], str(reasons[0]) if reasons else "it skips test sets")
            return True
        if "--vad" in plan.values and plan.get_value("--retime") == "auto":
            raise UsageError(
                "--vad has times from the start of each cue, and retiming moves the cues. Add "
                "--retime false if they are for the given times, or --retime true if they are for "
                f"those in {plan.out}/retimed."
            )
        return False

    def start_stage(self, stage: PipelineStage) -> str:
        """Record `stage` after those before it, and return the name of its source directory."""
        name = stage.directory
        if "/" in name or name.startswith(".") or name == "log":
            raise UsageError(f"run_stage: NAME {name!r} is not a valid directory name.")
        if name and name in (each.directory for each in self._started):
            raise UsageError(f"run_stage: two stages have the NAME {name!r}.")
        keys = [each.directory or each.command for each in self._pending]
        if (name or stage.command) in keys:  # Those before it are no longer in run.sh, or disabled.
            del self._pending[: keys.index(name or stage.command) + 1]
        self._passed = [each for each in self._passed if not name or each.directory != name]
        source_name = self._get_last_directory()
        for each in self.plan.sets if source_name and not self._started else ():
            # The stage that wrote it does not run, so it cannot account for edited audio itself.
            source = Path(each.directory, source_name).resolve()
            if (record := read_record(source)) and record.folders:
                update_durations(source, find_changes(source, record).edited)
        self._started.append(stage)
        self._write_pipeline()
        return source_name

    def list_set_commands(
        self, stage: PipelineStage, argv: list[str], source_name: str
    ) -> Iterator[tuple[SetPlan, list[str]]]:
        """The command line for each set. It is lazy, as a set may use the first one's output."""
        plan, first_set, policy = self.plan, self.plan.sets[0], get_policy(*argv)
        sources = [f"{s.directory}/{source_name}" if source_name else s.source for s in plan.sets]
        reasons = [policy.find_skip_reason(Path(s), "--vad" in plan.values) for s in sources]
        if all(reasons):
            plan.check_no_options_for(stage.command, str(reasons[0]))
        argv = argv + [word for key, word in policy.argument_after.items() if self._has_run(key)]
        model = Path(first_set.directory, stage.directory, "acoustic_model.npz")
        shares_model = policy.is_aligner and not first_set.is_test
        note = policy.test_set_note if policy.is_filter or not self._may_cut_test_sets else ""
        copy_argv = ["copy_data_dir", *plan.list_arguments("copy_data_dir")]
        for each, source, reason in zip(plan.sets, sources, reasons, strict=True):
            words = argv
            if reason:
                log.info(reason)
                words = copy_argv
            elif each.is_test and note:
                log.info(f"{Path(each.directory).name} is a test set, so it is {note}")
                words = policy.adapt_to_test_set(argv) or copy_argv
            elif shares_model and each != first_set and model.is_file():
                words = [argv[0], f"--acoustic-model={model}", *argv[1:]]  # A later option wins.
            yield each, [*words, source, f"{each.directory}/{stage.directory}"]

    def finish_run(self) -> None:
        """Forget the recorded stages that run.sh no longer has, and log the closing lines."""
        plan = self.plan
        if not self._started:
            if self._is_users_script:  # Its block need not call run_stage.
                return
            raise UsageError(f"there is no stage from --stage {plan.first} on")
        self._pending = [stage for stage in self._pending if stage.number > plan.last]
        self._write_pipeline()
        name = self._get_last_directory()
        remaining = [stage.directory for stage in self._pending if stage.directory]
        tables = (Path(plan.sets[0].directory, name, table) for table in ("text", "wav.scp"))
        is_checked = plan.get_value("--align") == "true" or self._has_run("retime_segments")
        if not remaining and not is_checked and all(map(Path.is_file, tables)):
            log.info("transcripts were not checked against their audio; --align true does that")
        _warn_of_uncompared_sets(Path(plan.sets[0].directory, name))
        for directory in (each.directory for each in plan.sets):
            self._log_unverbalized(Path(directory, name, "flags.text"))
            if not remaining:
                log.info(f"done; the data directory is {directory}/{name}")
                continue
            log.info(f"stopped after stage {plan.last}, at {directory}/{name}")
            if Path(directory, remaining[-1]).is_dir():
                log.info(f"{directory}/{remaining[-1]} is still that of an earlier run")

    def _log_unverbalized(self, path: Path) -> None:
        rows = stream_rows(path) if path.is_file() else ()
        if count := sum("unverbalized" in flags.split() for _, flags in rows):
            verb = "found no" if self.plan.get_value("--align") == "true" else "chooses a"
            log.warning(
                f"{path} flags {format_count(count, 'utterance')} as unverbalized: a digit or sign "
                f"stays. --align true {verb} reading by the audio; --replacements sets one"
            )

    def _has_run(self, command: str) -> bool:
        return any(stage.command == command for stage in self._passed + self._started)

    def _get_last_directory(self) -> str:
        """Ignores output in another format, such as that of export_data."""
        for stage in reversed(self._passed + self._started):
            path = Path(self.plan.sets[0].directory, stage.directory)
            if stage.directory and (is_data_directory(path) or not path.exists()):
                return stage.directory
        return ""

    def _write_pipeline(self) -> None:
        stages = self._passed + self._started + self._pending
        write_pipeline(self.plan.out, Pipeline(stages, self.plan.saved, self._script))


def _warn_of_uncompared_sets(directory: Path) -> None:
    """`directory` is the last stage of a set. Another set of OUT may be from an earlier call."""
    for other in RunLayout(directory).list_other_sets():
        source = other.with_name(STANDARD_STAGES["trim_silence"].directory)
        path = other / DUPLICATES_FILENAME
        for each in list_preceding_sets(source) if path.exists() else ():
            if each.is_held_out and each.fingerprints.stat().st_mtime > path.stat().st_mtime:
                log.warning(
                    f"{other} is older than the set {each.name}, and may have its audio. To "
                    "compare them, list both in --sets"
                )
