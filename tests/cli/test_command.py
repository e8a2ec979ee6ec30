import os
import subprocess
import sys
from typing import Literal

import pytest

from helpers import ROOT, make_directory, run_uttprep
from uttprep.cli.main import MODULES, load_command
from uttprep.cli.parser import Parser
from uttprep.cli.recipe_parser import RecipeParser
from uttprep.errors import UsageError
from uttprep.options import create_field
from uttprep.stage.pipeline import STANDARD_STAGES


def parse_line(line):
    options = [create_field("min_gap", float, 0.0), create_field("dry_run", bool, False)]
    values = Parser("x", None, options, [create_field("src", str)]).parse_arguments(line.split())
    return values["src"], values["min_gap"], values["dry_run"]


@pytest.mark.parametrize(
    "line",
    [
        "--min-gap 2 --dry-run true a_b",
        "--min_gap=2 --dry_run=TRUE a_b",
        "--dry-run a_b --min_gap 2",
        "--dry-run false a_b --min-gap 2 --dry-run",
    ],
)
def test_kaldi_option_syntaxes_are_equivalent(line):
    assert parse_line(line) == ("a_b", 2.0, True)


@pytest.mark.parametrize("line", ["", "a b", "--dry-run=yes a", "--min 2 a", "--min-gap a"])
def test_bad_usage_points_to_the_help(line):
    with pytest.raises(UsageError, match="--help"):
        parse_line(line)


def test_a_value_may_start_with_a_hyphen():
    parser = Parser("x", None, [create_field("word_characters", str, "")])
    assert parser.parse_arguments(["--word-characters", "-:"]) == {"word_characters": "-:"}


def test_a_choice_may_be_in_any_letter_case():
    parser = Parser("x", None, [create_field("audio_format", Literal["wav", "flac"], "wav")])
    assert parser.parse_arguments(["--audio-format", "FLAC"]) == {"audio_format": "flac"}


def test_the_overview_lists_every_script():
    scripts = [*ROOT.glob("steps/*.py"), *ROOT.glob("local/*.py")]
    commands = {path.stem for path in scripts if "__main__" in path.read_text("utf-8")}
    assert commands ^ set(MODULES) == {"run", "make_demo_corpus"}  # The latter is for maintainers.
    overview = run_uttprep("--help").stdout
    assert all(f"\n  {name} " in overview for name in MODULES)


def test_a_mistyped_command_gets_a_suggestion():
    assert "Did you mean trim_silence?" in run_uttprep("trim_silense", status=2).stderr


def test_an_option_name_has_one_meaning_in_all_stages():
    """run.sh forwards an option to every stage that defines it."""
    meanings = {}
    for command in STANDARD_STAGES:
        for name, field in load_command(command).create_parser().options.items():
            meaning = field.metavar, field.default, field.help
            assert meanings.setdefault(name, meaning) == meaning, name


def test_run_forwards_every_value_of_a_repeated_option(tmp_path):
    (tmp_path / "conf").write_text("tier=carl\ntier=dora\n")
    argv = ["--src", str(tmp_path), "--out", "out", "--lang", "eng", "--config", f"{tmp_path}/conf"]

    def list_tiers(*options):
        parser = RecipeParser()
        parser.parse_call([*argv, *options])
        return parser.create_plan().list_arguments("prepare_corpus")

    assert list_tiers() == ["--tier=carl", "--tier=dora"]
    assert list_tiers("--tier", "anna", "--tier", "ben") == ["--tier=anna", "--tier=ben"]


def test_stage_whose_stdout_is_closed_early_prints_no_exception(tmp_path):
    src = make_directory(tmp_path / "src", {"text": "a one\n"})
    reader, writer = os.pipe()
    os.close(reader)
    argv = [sys.executable, "-m", "uttprep", "copy_data_dir", src, tmp_path / "dst"]
    environment = os.environ | {"PYTHONUNBUFFERED": ""}
    with open(writer, "wb") as stdout:
        process = subprocess.run(argv, stdout=stdout, stderr=subprocess.PIPE, env=environment)
    assert process.stderr == b""
    assert (tmp_path / "dst/text").exists()
