"""The commands as Python functions."""

import inspect
import re
import subprocess
import sys

import pytest

import uttprep
from datadir.tools import VALID
from helpers import ROOT, load_table, make_directory, read_all_files, run_uttprep
from uttprep import DataDir, DataError, UsageError
from uttprep.cli.main import MODULES, load_command

COMMANDS = [name for name in MODULES if name != "run"]


@pytest.fixture
def source(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return make_directory(tmp_path / "src", VALID)


@pytest.mark.parametrize("name", COMMANDS)
def test_every_option_of_a_command_is_a_keyword_of_its_function(name):
    parser = load_command(name).create_parser()
    options = {field.name for field in [*parser.operands, *parser.options.values()]}
    assert options - {"explain"} == set(inspect.signature(getattr(uttprep, name)).parameters)


def test_manual_names_every_export():
    page = (ROOT / "docs/python.md").read_text("utf-8")
    names = set(re.findall(r"\w+", page)) | {name for name in COMMANDS if "prepare_" in name}
    assert set(uttprep.__all__) - names == set()
    assert all(getattr(uttprep, name) for name in dir(uttprep))


def test_function_and_command_line_share_their_output(source):
    result = uttprep.tokenize_text(DataDir("src"), "dst", lang="eng", case="upper", stick=False)
    assert result.text["ann-1"] == "GOOD DAY"
    before = read_all_files(result.path)
    process = run_uttprep(
        "tokenize_text", "--lang=eng", "--case=UPPER", "--stick=false", "src", "dst"
    )
    assert "skipped" in process.stdout
    assert read_all_files(result.path) == before


def test_file_option_given_as_string_is_tracked_by_content(source, tmp_path):
    for word in "fine", "bad":
        (tmp_path / "repl.txt").write_text(f"good {word}\n")
        result = uttprep.tokenize_text("src", "dst", lang="eng", replacements="repl.txt")
        assert result.text["ann-1"] == f"{word} day"


@pytest.mark.parametrize(
    ("name", "options", "message"),
    [
        ("trim_silence", {"mode": "ALL"}, "mode: invalid choice: 'ALL'"),
        ("trim_silence", {"mode": "segments", "fs": 8000}, "takes no --fs"),
        ("trim_silence", {"channel": -1}, "channel: expected a channel index"),
        ("trim_silence", {"mdoe": "all"}, "unexpected keyword argument 'mdoe'"),
        ("compute_vad", {"pad_end": float("nan")}, "pad_end: expected a number"),
        ("compute_vad", {"nj": True}, "nj: expected an integer"),
        ("compute_vad", {"nj": 1.5}, "nj: expected an integer"),
        ("compute_vad", {"force": "no"}, "force: expected true or false"),
        ("tokenize_text", {}, "--lang is required"),
        ("tokenize_text", {"lang": ["eng"]}, "lang: expected a string"),
        ("filter_data_dir", {"drop_flags": ["no_speach"]}, "Did you mean no_speech"),
        ("export_data", {}, "missing a required .*'format'"),
        ("export_data", {"format": None}, "format: expected"),
        ("prepare_table", {"tier": "a"}, "unexpected keyword argument 'tier'"),
    ],
)
def test_invalid_option_raises_usage_error(source, tmp_path, name, options, message):
    with pytest.raises(UsageError, match=message):
        getattr(uttprep, name)("src", "dst", **options)
    assert not (tmp_path / "dst").exists()


def test_os_error_becomes_data_error(source):
    with pytest.raises(DataError, match="src/text"):
        uttprep.copy_data_dir("src", "src/text/dst")


def test_validate_data_dir_returns_problems_that_fix_data_dir_repairs(source):
    assert uttprep.validate_data_dir("src") == []
    (source / "text").write_text("".join(reversed(VALID["text"].splitlines(keepends=True))))
    [problem] = uttprep.validate_data_dir("src", show=1)
    assert (problem.file, len(problem.examples)) == ("text", 1)
    assert uttprep.validate_data_dir(uttprep.fix_data_dir("src")) == []


def test_directory_commands_return_their_parts(source):
    sets = uttprep.split_train_dev_test(src="src", dst="sets", dev=1, test=0)
    assert {name: len(data.utterances) for name, data in sets.items()} == {"train": 4, "dev": 1}
    combined = uttprep.combine_data(list(sets.values()), "all")
    assert combined.text == load_table(source / "text")
    assert [len(part.utterances) for part in uttprep.split_data("all", parts=5, per_utt=True)] == [
        1
    ] * 5
    assert list(uttprep.subset_data_dir("all", "one", utterance_count=1, last=True).text) == [
        "cy-1"
    ]


def test_explain_utt_returns_a_record(source, tmp_path):
    make_directory(source, {"wav.scp": VALID["wav.scp"].replace("sox c -t wav - |", "c.wav")})
    uttprep.run_recipe(src="src", out="out", lang="eng", case="upper", stop_stage=2)
    record = uttprep.explain_utt("out", "ann-1")
    assert (record.id, record.drop_reason, record.other_matches) == ("ann-1", None, [])
    assert [record.stages[name]["text"] for name in ("raw", "tokenized")] == [
        "good day",
        "GOOD DAY",
    ]


def test_script_on_stdin_needs_no_main_guard_and_sees_warnings(source, tmp_path):
    (tmp_path / "in").write_text("A line\n" * 2000)
    script = """
import uttprep
from uttprep.text import file_normalization
file_normalization._BLOCK_CHARACTERS = 100
uttprep.normalize_text("in", "out", lang="eng", nj=2)
uttprep.subset_data_dir("src", "dst", utt_list="in.list")
"""
    (tmp_path / "in.list").write_text("ann-1\nabsent\n")
    process = subprocess.run([sys.executable], input=script, capture_output=True, text=True)
    assert process.stderr.startswith("SRC lacks 1 utterance"), process.stderr
    assert (tmp_path / "out").read_text() == "a line\n" * 2000


def test_type_checker_knows_the_options(tmp_path):
    """Each line with an ignore must be an error of that kind, or --strict reports the ignore."""
    api = pytest.importorskip("mypy.api")
    (tmp_path / "program.py").write_text("""
from pathlib import Path
from typing import assert_type
import uttprep
from uttprep import DataDir

data = uttprep.prepare_corpus("corpus", Path("raw"), tier=["a"], text_column="x", force=True)
assert_type(uttprep.tokenize_text(data, "dst", lang="eng", vocab="words", nj=2), DataDir)
assert_type(uttprep.fix_data_dir(data), DataDir)
assert_type(uttprep.fix_data_dir(data, "dst", max_drop=1), DataDir)
assert_type(uttprep.split_data(data, parts=2), list[DataDir])
assert_type(uttprep.validate_data_dir(data)[0].count, int)
assert_type(uttprep.explain_utt("out", "id").flags, list[str])
uttprep.trim_silence(data, "dst", mode="ALL")  # type: ignore[arg-type]
uttprep.trim_silence(data, "dst", mdoe="all")  # type: ignore[call-arg]
uttprep.trim_silence(data, 3)  # type: ignore[arg-type]
uttprep.trim_silence(data)  # type: ignore[call-arg]
uttprep.export_data(data, "dst")  # type: ignore[call-arg]
uttprep.run_recipe(src=data, out="out", fs=16000, case="title")  # type: ignore[arg-type]
uttprep.trim_silense  # type: ignore[attr-defined]
""")
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(ROOT)  # The project's configuration and cache
        patch.setenv("MYPYPATH", str(ROOT / "utils"))
        output, _, status = api.run(["--strict", str(tmp_path / "program.py")])
    assert status == 0, output
