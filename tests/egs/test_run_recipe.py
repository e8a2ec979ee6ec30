"""`run_recipe`, the Python function that calls run.sh."""

import logging

import pytest

from uttprep import DataError, UsageError
from uttprep.cli.recipe_parser import RecipeParser
from uttprep.cli.run_recipe import RunOptions, run_recipe
from uttprep.errors import format_option_name


def test_run_recipe_returns_the_last_directory_of_the_first_set(make_corpus, tmp_path, caplog):
    for name in ("Ann's set, 1", "dev"):
        make_corpus(tmp_path / name)
    out = tmp_path / "my out"
    caplog.set_level(logging.INFO, "uttprep")
    options = {"sets": ["Ann's set, 1", "dev"], "tokenize": False, "fs": None}
    tokenized = run_recipe(src=tmp_path, out=out, stop_stage=2, **options)
    assert tokenized.path == out / "Ann's set, 1/tokenized"
    assert "== Stage 2: tokenize_text" in caplog.messages
    final = run_recipe(out=out, method="energy", drop_flags=["empty_text", "no_speech"])
    assert final.path == out / "Ann's set, 1/final" and final.text["ann-1"] == "It cost $5."


@pytest.mark.parametrize(
    ("options", "error_type", "cause"),
    [
        ({"colour": "blue"}, UsageError, "colour"),
        ({"pad_end": -1}, UsageError, "--pad-end"),
        ({"fs": [8000, 16000]}, UsageError, "--fs: expected one value"),
        ({"out": None}, UsageError, "^--out is required"),
        ({"src": "nowhere"}, DataError, "nowhere does not exist"),
        ({"method": "energy"}, DataError, "bob-1"),
    ],
)
def test_run_recipe_raises_the_cause(corpus, tmp_path, options, error_type, cause):
    (corpus / "audio/bob-1.flac").unlink()
    with pytest.raises(error_type, match=cause):
        run_recipe(**{"src": corpus, "lang": "eng", "out": tmp_path / "out"} | options)


def test_run_recipe_has_a_keyword_for_every_option_of_run():
    assert RecipeParser().options.keys() <= {*map(format_option_name, RunOptions.__struct_fields__)}


def test_run_recipe_takes_out_from_a_config_file(corpus, tmp_path):
    (tmp_path / "conf").write_text(f"src={corpus}\nout={tmp_path}/out\nstop_stage=0\n")
    assert run_recipe(config=tmp_path / "conf").path == tmp_path / "out/raw"
