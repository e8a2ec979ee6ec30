#!/usr/bin/env python3
"""Run the whole recipe on a small built-in corpus.

The corpus is synthetic: English and French from text-to-speech, in enriched transcription.

Writes:  OUT/final, OUT/report.html, and a directory for each stage
Example: uttprep demo out
"""

import os
import shlex
import shutil
import subprocess
import sys
from argparse import Namespace
from pathlib import Path

from uttprep.cli.command import Command
from uttprep.cli.main import PACKAGE, RUN_SH
from uttprep.cli.parser import Parser, parse_positive_int
from uttprep.datadir.directory import DataDir
from uttprep.stage.record import read_record

CORPUS = PACKAGE / "local" / "demo_corpus" / "transcripts.tsv"


def add_options(parser: Parser) -> None:
    parser.add_argument("out", help="the output directory")
    parser.add_argument("--nj", type=parse_positive_int, default=1, help="number of parallel jobs")
    parser.add_argument(
        "--model", metavar="FILE", help="the speech detector's model, on a machine that is offline"
    )


def print_results(out: Path) -> None:
    raw, final = DataDir(out / "raw"), DataDir(out / "final")
    by_language: dict[str, list[str]] = {}
    for utt, language in final.read_table("utt2lang").items():
        by_language.setdefault(language, []).append(utt)
    examples = [
        max(utterance_ids, key=lambda utt: len(raw.text[utt]))
        for utterance_ids in by_language.values()
    ]
    for utt in examples:
        print(f"\nText before:  {raw.text[utt]}")
        print(f"Text after:   {final.text[utt]}")
        print(f"Pronounced:   {final.read_table('text.faked')[utt]}")

    record = read_record(out / "trimmed")
    if record and (before := record.size_in[1]) and (after := record.size_out[1]):
        print(f"\nAudio:        {before:.1f} s before, {after:.1f} s after", end="")
        print(f"; {before - after:.1f} s of silence trimmed")
    print(f"Results:      {out / 'final'}")
    print(f"Report:       {out / 'report.html'}")
    program = "uttprep" if shutil.which("uttprep") else str(Path(sys.executable).parent / "uttprep")
    print(f"Inspect:      {shlex.join([program, 'explain_utt', str(out), examples[0]])}")


def run_command(args: Namespace) -> int:
    options = [f"--src={CORPUS}", f"--out={args.out}", f"--nj={args.nj}"]
    options += ["--lang=utt2lang", "--markup=eot", *[f"--model={args.model}"] * bool(args.model)]
    recipe = subprocess.Popen(
        ["bash", RUN_SH, *options], env=os.environ | {"PYTHON": sys.executable}
    )
    try:
        status = recipe.wait()
    finally:
        recipe.terminate()
    if not status:
        print_results(Path(args.out))
    return status


COMMAND = Command("demo", __doc__, add_options, run_command)

if __name__ == "__main__":
    sys.exit(COMMAND.main())
