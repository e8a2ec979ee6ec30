#!/usr/bin/env python3
"""Show what every stage did to one utterance.

Reads:   the stage directories that `uttprep run` wrote in OUT
Example: uttprep explain_utt out 1272-128104-0000
"""

import shutil
import sys
from argparse import Namespace
from pathlib import Path

from uttprep.cli.command import Command
from uttprep.cli.parser import Parser
from uttprep.inspection.lookup import create_unknown_id_error, find_current_ids
from uttprep.inspection.run import find_run
from uttprep.inspection.timeline import TO_ASCII


def add_options(parser: Parser) -> None:
    parser.add_argument("out", help="the --out directory of `uttprep run`")
    parser.add_argument("utt", help="an utterance id")


def explain_utt(out: str | Path, utt: str, terminal_width: int = 100) -> str:
    from uttprep.inspection.explanation import format_history
    from uttprep.inspection.history import read_histories

    run = find_run(out)
    explanations = [
        format_history(results, history, terminal_width)
        for results in run.sets
        for history in read_histories(results, find_current_ids(results, utt)).values()
    ]
    if not explanations:
        raise create_unknown_id_error(run, utt)
    return "\n\n".join(explanations)


def run_command(args: Namespace) -> None:
    width = min(max(shutil.get_terminal_size((100, 24)).columns, 50), 140)
    text, encoding = explain_utt(args.out, args.utt.strip(), width), sys.stdout.encoding
    if not encoding.lower().startswith("utf"):
        text = text.translate(TO_ASCII).encode(encoding, "backslashreplace").decode(encoding)
    print(text)


COMMAND = Command("explain_utt", __doc__, add_options, run_command)

if __name__ == "__main__":
    sys.exit(COMMAND.main())
