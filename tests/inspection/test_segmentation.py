"""Utterances that segment_data split or joined, in explain_utt and in the report."""

import re

import pytest

from helpers import load_table
from report.runs import read_payload, run_segmentation
from uttprep.steps.explain_utt import explain_utt
from uttprep.steps.filter_data_dir import filter_data_dir
from uttprep.steps.make_report import make_report


@pytest.fixture(scope="module")
def out(tmp_path_factory):
    return run_segmentation(tmp_path_factory.mktemp("segmentation"))


def get_explanation(out, utt):
    return re.sub(" +", " ", explain_utt(out, utt).description)


def test_explains_sources_and_segments(out):
    joined, first, second = load_table(out / "final/text")
    source = get_explanation(out, "long")
    assert re.search(rf"segment {first} .*\n segment {second} ", source)
    assert "replaced by 2 segments" in source
    assert f"joined into {joined} " in get_explanation(out, "cue-2")
    assert "joined from cue-1 cue-2\n" in get_explanation(out, joined)
    segment = get_explanation(out, second)
    assert "cut from long\n" in segment
    assert "original Second half.\n" in segment
    assert f"kept in {out}/final" in segment


def test_report_counts_segments_and_withholds_source_of_dropped_one(out, tmp_path):
    make_report(out)
    page = (out / "report.html").read_text("utf-8")
    assert "1 utterance cut into 2 segments" in page
    assert "2 utterances joined into 1 segment" in page
    [payload] = read_payload(out)
    assert payload["columns"]["sources"] == [["cue-1", "cue-2"], ["long"], ["long"]]
    assert dict(payload["transcripts"])["long"] == "First part. Second half."

    (tmp_path / "drop.txt").write_text(payload["columns"]["id"][2])
    filter_data_dir(out / "trimmed", out / "final", drop_list=tmp_path / "drop.txt")
    make_report(out)
    assert "First part." in str(read_payload(out))
    assert "second half" not in str(read_payload(out)).lower()
