#!/usr/bin/env python3
"""Write an HTML page for reviewing a run: search, listen, drop utterances and correct transcripts.

Reads:   the stage directories that `uttprep run` wrote in OUT, and some utterances' audio
Writes:  OUT/report.html, one file that works offline
Example: uttprep make_report out
"""

import logging
import sys
from argparse import Namespace
from collections.abc import Sequence
from pathlib import Path

from uttprep.cli.command import Command
from uttprep.cli.parser import Parser
from uttprep.datadir.schema import DROPPED_FILENAME
from uttprep.errors import format_count
from uttprep.filesystem.locks import lock_directory
from uttprep.inspection.run import find_run
from uttprep.report.stamp import check_replaceable, hash_inputs, is_up_to_date, write_stamp
from uttprep.stage.code_digest import hash_code

log = logging.getLogger("uttprep")


def add_options(parser: Parser) -> None:
    parser.add_argument("out", help="the --out directory of `uttprep run`")
    parser.add_argument(
        "--show",
        type=str.split,
        default=[],
        metavar='"UTT ..."',
        help="utterances to put first in the report, with their audio, flagged or not",
    )


def make_report(out: str | Path, show: Sequence[str] = ()) -> None:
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
        digest = hash_inputs(run, [hash_code(), *show])
        if is_up_to_date(report, digest):
            log.info(f"skipped, as {report} is up to date")
            return
        from uttprep.report.page import write_report

        check_replaceable(report)
        write_stamp(report, digest, write_report(run, report, show))


def run_command(args: Namespace) -> None:
    make_report(args.out, args.show)


COMMAND = Command("make_report", __doc__, add_options, run_command)

if __name__ == "__main__":
    sys.exit(COMMAND.main())
