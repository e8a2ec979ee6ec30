import re

import pytest

import uttprep
from helpers import load_table, make_directory, run_uttprep


def test_the_demo_shows_text_before_and_after_and_the_seconds_trimmed(tmp_path):
    said = run_uttprep("demo", "out", cwd=tmp_path).stdout
    before, after = load_table(tmp_path / "out/raw/text"), load_table(tmp_path / "out/final/text")
    assert len(after) == len(before) >= 10
    assert re.search("Text before: +(.*)", said)[1] in before.values()
    assert re.search("Text after: +(.*)", said)[1] in after.values()
    assert not re.search(r"[\d$€(]", " ".join(after.values()))
    assert float(re.search(r"([\d.]+) s of silence trimmed", said)[1]) > 5
    assert "out/final" in said and (tmp_path / "out/report.html").is_file()


def test_demo_function_raises_the_cause(tmp_path):
    make_directory(tmp_path / "raw", {"notes": "mine\n"})
    with pytest.raises(uttprep.DataError, match="raw exists, and uttprep did not write it"):
        uttprep.demo(tmp_path)
