#!/usr/bin/env python3
"""Write an HTML page for reviewing a run: search, listen, drop utterances and correct transcripts.

Reads:   the stage directories that `uttprep run` wrote in OUT, and some utterances' audio
Writes:  OUT/report.html, one file that works offline
Example: uttprep make_report out
"""

from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

from uttprep.cli.script import command
from uttprep.datadir.schema import DROPPED_FILENAME
from uttprep.errors import format_count
from uttprep.inspection.run import find_run
from uttprep.options import Options, RunDirectory, Syntax
from uttprep.program import log
from uttprep.stage.fingerprint import stat_file
from uttprep.stage.output import StageOutput
from uttprep.stage.runner import run_stage


class ReportOptions(Options):
    show: Annotated[
        Sequence[str],
        "utterances to put first in the report, with their audio, flagged or not",
        Syntax('"UTT ..."', str.split, " "),
    ] = ()


@command(ReportOptions)
def make_report(out: RunDirectory, options: ReportOptions) -> Path:
    run = find_run(out)
    # The last stage's `dropped` lists only its own drops, so it can be empty after a loss.
    for results in run.sets:
        counts = {stage.path: stage.record.dropped for stage in results.stages if stage.record}
        if total := sum(counts.values()):
            details = (f"{n:,} in {path / DROPPED_FILENAME}" for path, n in counts.items() if n)
            log.info(f"the stages dropped {format_count(total, 'utterance')}: {', '.join(details)}")
    report = run.directory / "report.html"
    # The stage's DST has only the size and mtime of the page, and is incomplete without them.
    stamp = run.directory / ".report" / "stamp"
    if stamp.is_file() and stamp.read_text() != stat_file(report):
        stamp.unlink(missing_ok=True)

    def build_output(output: StageOutput) -> None:
        from uttprep.report.page import write_report

        is_complete = write_report(run, report, options.show, output)
        content = stat_file(report) if is_complete else "retry"
        (output.staging_directory / stamp.name).write_text(content)

    stages = [stage.path for results in run.sets for stage in results.stages]
    paths = sorted(p for each in stages for p in [*each.iterdir(), *each.glob(".*/*.json")])
    if drop_list := run.get_option("--drop-list"):
        paths.append(Path(drop_list))
    run_stage(
        "make_report", options, stamp.parent, build_output, watch=paths, parts=True, log_name=report
    )
    return report


if __name__ == "__main__":
    raise SystemExit(make_report.main())
