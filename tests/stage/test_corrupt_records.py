"""record.json and .run.json with a value of the wrong type or form."""

import json

import pytest

from helpers import make_directory
from uttprep import DataError, tokenize_text
from uttprep.cli.recipe_parser import RecipeParser
from uttprep.stage.pipeline import read_pipeline
from uttprep.stage.record import RECORD_PATH, read_record


def write_modified_record(directory, changes):
    source = make_directory(directory / "src", {"text": "a x\n"})
    destination = tokenize_text(source, directory / "tokenized", tokenize=False).path
    path = destination / RECORD_PATH
    path.write_text(json.dumps(json.loads(path.read_text()) | changes))
    return destination


@pytest.mark.parametrize(
    "changes",
    [
        {"format_version": "2"},
        {"options": None},
        {"folders": True},
        {"folders": {"..": 1}},
        {"files": {"a/b": "77c0"}},
        {"paths": {"vocab": "\ud800"}},
        {"size_in": ["x", None]},
    ],
)
def test_invalid_record_raises_data_error(tmp_path, changes):
    with pytest.raises(DataError, match="is corrupt"):
        read_record(write_modified_record(tmp_path, changes))


def test_invalid_option_in_record_raises_data_error(tmp_path):
    write_modified_record(tmp_path, {"options": {"lang": {"a": 1}}})
    parser = RecipeParser()
    parser.parse_call(["--out", str(tmp_path), "--stage", "3"])
    with pytest.raises(DataError, match="--lang"):
        parser.create_plan()


@pytest.mark.parametrize(
    "changes",
    [
        {"stages": [{"number": "1", "command": "x", "directory": "x"}]},
        {"stages": [{"number": 1, "command": "x", "directory": "../x"}]},
        {"options": {"--src": []}},
        {"options": {"--src": ["\0"]}},
    ],
)
def test_invalid_pipeline_raises_data_error(tmp_path, changes):
    fields = {"format_version": 1, "stages": [], "options": {}} | changes
    with pytest.raises(DataError, match="is corrupt"):
        read_pipeline(make_directory(tmp_path, {".run.json": json.dumps(fields)}))
