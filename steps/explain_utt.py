#!/usr/bin/env python3
"""Show what every stage did to one utterance.

Reads:   the stage directories that `uttprep run` wrote in OUT
Example: uttprep explain_utt out 1272-128104-0000
"""

import shutil
import sys
from typing import Annotated, NamedTuple

from uttprep.annotations.ctm import CtmWord
from uttprep.cli.script import command
from uttprep.inspection.lookup import create_unknown_id_error, find_current_ids
from uttprep.inspection.run import find_run
from uttprep.inspection.timeline import TO_ASCII
from uttprep.options import Options, RunDirectory, Syntax

type UtteranceId = Annotated[str, "an utterance id", Syntax(parse=str.strip)]


class Explanation(NamedTuple):
    """docs/python.md describes the fields."""

    id: str
    set_name: str
    stages: dict[str, dict[str, str]]
    flags: list[str]
    dropped_in: str | None
    drop_reason: str | None
    words: list[CtmWord]
    segment_ids: list[str]
    description: str
    other_matches: list[Explanation]


@command(Options)
def explain_utt(out: RunDirectory, utt: UtteranceId, options: Options) -> Explanation:
    from uttprep.inspection.explanation import format_history
    from uttprep.inspection.history import read_histories

    width = min(max(shutil.get_terminal_size((100, 24)).columns, 50), 140)
    run = find_run(out)
    matches = []
    for results in run.sets:
        # The report shows SET/UTT, but a slash may also be part of an id.
        queries = {utt, utt.removeprefix(f"{results.name or run.directory.resolve().name}/")}
        ids = sorted({each for query in queries for each in find_current_ids(results, query)})
        matches += [
            Explanation(
                history.utt,
                results.name,
                {stage.name: rows for stage, rows in history.rows.items()},
                history.flags,
                history.dropped_in.name if history.dropped_in else None,
                history.drop_reason,
                history.aligned_words,
                history.segment_ids,
                format_history(results, history, width),
                [],
            )
            for history in read_histories(results, ids).values()
        ]
    if not matches:
        raise create_unknown_id_error(run, utt)
    return matches[0]._replace(other_matches=matches[1:])


@command(Options)
def run_command(out: RunDirectory, utt: UtteranceId, options: Options) -> None:
    first = explain_utt(out, utt)
    text = "\n\n".join(match.description for match in [first, *first.other_matches])
    if not (encoding := sys.stdout.encoding).lower().startswith("utf"):
        text = text.translate(TO_ASCII).encode(encoding, "backslashreplace").decode(encoding)
    print(text)


if __name__ == "__main__":
    raise SystemExit(run_command.main())
