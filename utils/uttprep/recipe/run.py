"""One call of run.sh: the command lines of each stage, and the record of the stages in OUT."""

import logging
from collections.abc import Iterator
from pathlib import Path

from uttprep.datadir.table import stream_rows
from uttprep.errors import UsageError, format_count
from uttprep.inspection.run import is_data_directory
from uttprep.recipe.plan import RunPlan
from uttprep.recipe.sets import SetPlan, adapt_to_test_set, find_skip_reason
from uttprep.stage.changes import find_changes
from uttprep.stage.edited_audio import update_durations
from uttprep.stage.pipeline import STANDARD_STAGES, Pipeline, PipelineStage, write_pipeline
from uttprep.stage.record import read_record

log = logging.getLogger(__name__)


class RecipeRun:
    def __init__(self, plan: RunPlan, script: str) -> None:
        """`script` is the path of the user's own run.sh, or empty."""
        self.plan, self._is_users_script = plan, bool(script)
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

    def should_retime(self, argv: list[str]) -> bool:
        """False if no set has cues to retime. The stage is then omitted, and not a copy."""
        plan, source_name = self.plan, self._get_last_directory()
        may_cut = plan.get_value("--trim-test-sets") == "true"
        sources = [Path(s.directory, source_name) for s in plan.sets if may_cut or not s.is_test]
        reasons = [find_skip_reason(argv, source, False) for source in sources]
        if all(reasons):
            plan.check_no_options_for(argv[0], str(reasons[0]) if reasons else "it skips test sets")
            return False
        if "--vad" in plan.values and plan.get_value("--retime") == "auto":
            raise UsageError(
                "--vad has times from the start of each cue, and retiming moves the cues. Add "
                "--retime false if they are for the given times, or --retime true if they are for "
                f"those in {plan.out}/retimed."
            )
        return True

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
        plan, first_set = self.plan, self.plan.sets[0]
        sources = [f"{s.directory}/{source_name}" if source_name else s.source for s in plan.sets]
        reasons = [find_skip_reason(argv, Path(s), "--vad" in plan.values) for s in sources]
        if all(reasons):
            plan.check_no_options_for(stage.command, str(reasons[0]))
        first_model = Path(first_set.directory, stage.directory, "acoustic_model.npz")
        if argv[0] == "align_text" and self._is_retimed():
            argv = [*argv, "--skip-retimed=true"]
        for each, source, reason in zip(plan.sets, sources, reasons, strict=True):
            words: list[str] | None = argv
            if (
                argv[0] in ("align_text", "retime_segments")
                and each != first_set
                and not first_set.is_test
            ):
                # A dev or test set may be too small to train on. The user's later option wins.
                model_options = [f"--acoustic-model={first_model}"] if first_model.is_file() else []
                words = [argv[0], *model_options, *argv[1:]]
            if reason:
                log.info(reason)
                words = None
            elif words and each.is_test:
                may_cut = plan.get_value("--trim-test-sets") == "true"
                words = adapt_to_test_set(words, Path(each.directory).name, may_cut)
            words = words or ["copy_data_dir", *plan.list_arguments("copy_data_dir")]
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
        is_checked = plan.get_value("--align") == "true" or self._is_retimed()
        if not remaining and not is_checked and all(map(Path.is_file, tables)):
            log.info("transcripts were not checked against their audio; --align true does that")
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

    def _is_retimed(self) -> bool:
        return any(stage.command == "retime_segments" for stage in self._passed + self._started)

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
