"""The `uttprep` command: `uttprep NAME ...` runs the script of that name."""

import atexit
import gc
import os
import sys
from collections.abc import Sequence
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING

from uttprep import __version__
from uttprep.errors import format_suggestion

if TYPE_CHECKING:
    from uttprep.cli.script import Script

PACKAGE = Path(__file__).parent.parent
RUN_SH = PACKAGE / "run.sh"

# Scripts are imported on demand, so that a command does not load the others.
COMMANDS = {
    "Whole recipe": ["run", "local.demo"],
    "Import": [
        "local.prepare_corpus",
        "local.prepare_folder",
        "local.prepare_table",
        "local.prepare_librispeech",
        "local.prepare_an4",
    ],
    "Stages": [
        "steps.validate_data_dir",
        "steps.fix_data_dir",
        "steps.tokenize_text",
        "steps.retime_segments",
        "steps.compute_vad",
        "steps.align_text",
        "steps.segment_data",
        "steps.trim_silence",
        "steps.filter_data_dir",
    ],
    "Export and plain text": ["steps.export_data", "steps.normalize_text"],
    "Inspection": ["steps.make_report", "steps.explain_utt", "steps.map_times"],
    "Data directories": [
        "steps.copy_data_dir",
        "steps.split_data",
        "steps.subset_data_dir",
        "steps.split_train_dev_test",
        "steps.combine_data",
    ],
}
MODULES = {module.rpartition(".")[2]: module for group in COMMANDS.values() for module in group}


def main(argv: Sequence[str] | None = None) -> int:
    word, *rest = (sys.argv[1:] if argv is None else argv) or [""]
    name = word.replace("-", "_")
    if word in ("-h", "--help", "help"):
        print(format_overview())
        return 0
    if word == "--version":
        print(f"uttprep {__version__}")
        return 0
    if name == "run":
        os.execvpe("bash", ["bash", str(RUN_SH), *rest], os.environ | {"PYTHON": sys.executable})
    if name in MODULES:
        atexit.register(gc.freeze)  # The collection at exit costs 15 ms and frees nothing of use.
        gc.disable()  # Imports create no garbage, and trigger collections.
        command = load_command(name)
        gc.freeze()
        gc.enable()
        return command.main(rest)
    hint = format_suggestion(word, MODULES, "`uttprep --help` lists the commands.")
    error = f"uttprep: error: unknown command {word!r}. {hint}"
    print(error if word else format_overview(), file=sys.stderr)
    return 2


def load_command(name: str) -> Script[..., object]:
    """A script defines `run_command` if its command line does more than call its function."""
    module = vars(import_module(f"uttprep.{MODULES[name]}"))
    command: Script[..., object] = module.get("run_command") or module[name]
    return command


def format_overview() -> str:
    lines = [
        "usage: uttprep COMMAND [options] ...",
        "",
        "Turn a speech corpus into Kaldi data directories that are ready for ASR training.",
    ]
    for title, modules in COMMANDS.items():
        lines += ["", f"{title}:"]
        lines += [f"  {module.rpartition('.')[2]:<22}{_read_summary(module)}" for module in modules]
    return "\n".join([*lines, "", "Start with `uttprep demo out`. Every command has --help."])


def _read_summary(module: str) -> str:
    """The first line of a script's documentation, which follows its `#!` line."""
    path = RUN_SH if module == "run" else PACKAGE / f"{module.replace('.', '/')}.py"
    return path.read_text("utf-8").split("\n", 2)[1].strip('#" ')
