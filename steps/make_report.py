#!/usr/bin/env python3
"""Write an HTML page for reviewing a run: search, listen, drop utterances and correct transcripts.

Reads:   the stage directories that `uttprep run` wrote in OUT, and some utterances' audio
Writes:  OUT/report.html, one file that works offline
Example: uttprep make_report out
"""

import logging
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

from uttprep.cli.script import command
from uttprep.datadir.schema import DROPPED_FILENAME
from uttprep.errors import format_count
from uttprep.filesystem.locks import lock_directory
from uttprep.inspection.run import find_run
from uttprep.options import Options, RunDirectory, Syntax
from uttprep.report.stamp import check_replaceable, hash_inputs, is_up_to_date, write_stamp
from uttprep.stage.code_digest import hash_code

log = logging.getLogger("uttprep")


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
        if counts := {
            s.path: s.record.dropped for s in results.stages if s.record and s.record.dropped
        }:
            details = ", ".join(f"{n:,} in {path / DROPPED_FILENAME}" for path, n in counts.items())
            log.info(
                f"the stages dropped {format_count(sum(counts.values()), 'utterance')}: {details}"
            )
    report = run.directory / "report.html"
    with lock_directory(report):
        digest = hash_inputs(run, [hash_code(), *options.show])
        if is_up_to_date(report, digest):
            log.info(f"skipped, as {report} is up to date")
            return report
        from uttprep.report.page import write_report

        check_replaceable(report)
        write_stamp(report, digest, write_report(run, report, options.show))
    return report


if __name__ == "__main__":
    raise SystemExit(make_report.main())
