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
from pathlib import Path
from typing import Annotated, Any

from msgspec.structs import asdict

from uttprep.cli.main import PACKAGE, RUN_SH
from uttprep.cli.script import command
from uttprep.datadir.directory import DataDir
from uttprep.errors import DataError, UsageError
from uttprep.options import Count, File, Options, PathArgument
from uttprep.stage.record import read_record

CORPUS = PACKAGE / "local" / "demo_corpus" / "transcripts.tsv"
_RECIPE_OPTIONS: dict[str, Any] = {"src": CORPUS, "lang": "utt2lang", "markup": "eot"}

type OutputDirectory = Annotated[PathArgument, "the output directory"]


class DemoOptions(Options):
    nj: Annotated[Count, "number of parallel jobs"] = 1
    model: Annotated[File | None, "the speech detector's model, for an offline machine"] = None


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


@command(DemoOptions)
def demo(out: OutputDirectory, options: DemoOptions) -> DataDir:
    from uttprep.cli.run_recipe import run_recipe

    return run_recipe(out=out, **_RECIPE_OPTIONS, **asdict(options))


@command(DemoOptions)
def run_command(out: OutputDirectory, options: DemoOptions) -> None:
    """run.sh writes to the terminal itself, so that it shows progress and the cause of an error."""
    values = {"out": out, **_RECIPE_OPTIONS, **asdict(options)}
    argv = [f"--{name}={value}" for name, value in values.items() if value]
    recipe = subprocess.Popen(["bash", RUN_SH, *argv], env=os.environ | {"PYTHON": sys.executable})
    try:
        status = recipe.wait()
    finally:
        recipe.terminate()
    if status:
        raise (UsageError if status == 2 else DataError)(f"run.sh exited with status {status}")
    print_results(Path(out))


if __name__ == "__main__":
    raise SystemExit(run_command.main())
