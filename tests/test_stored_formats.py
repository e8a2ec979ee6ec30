"""What a release stored must open in every later one. Add samples here; never change one."""

import numpy as np
import pytest

from helpers import make_directory, read_all_files, run_uttprep
from uttprep import DataDir, DataError
from uttprep.alignment.model import CorpusModel
from uttprep.jobs.results import StoredResults, read_file_sizes
from uttprep.quality.baseline import read_baseline, write_baseline
from uttprep.stage.audio_stamps import check_audio_stamps
from uttprep.stage.pipeline import read_pipeline
from uttprep.stage.record import read_record
from uttprep.stage.staleness import find_edits
from uttprep.trimming.time_map import read_time_map

RECORD_1 = """{
 "format_version": 1,
 "command": "tokenize_text",
 "options": {"lang": "eng", "vocab": "5e1f"},
 "paths": {"vocab": "/corpus/lexicon.txt"},
 "inputs": "90ab",
 "files": {"text": "77c0"},
 "folders": {"audio": 2},
 "size_in": [3, 12.5],
 "size_out": [2, null],
 "dropped": 1
}
"""
RESULTS_1 = (
    "uttprep-results 1\n"
    'c0de\tok\t{"audio/a.wav": 48}\t[{"utt2dur": {"a": "1.5"}}, {}, ["audio/a.wav"], 2.0]\n'
)


def test_stage_record_1(tmp_path):
    record = read_record(make_directory(tmp_path, {".uttprep/record.json": RECORD_1}))
    assert (record.command, record.options["lang"], record.dropped) == ("tokenize_text", "eng", 1)
    assert (record.files, record.folders) == ({"text": "77c0"}, {"audio": 2})


def test_tokenizer_options_1(tmp_path):
    make_directory(tmp_path, {"tokenizer.json": '{"format_version": 1, "options": {"lang": "sv"}}'})
    assert DataDir(tmp_path).read_tokenizer_options() == {"lang": "sv"}


def test_job_results_1(tmp_path):
    [result] = StoredResults(make_directory(tmp_path, {".uttprep/all.results": RESULTS_1}))
    assert (result.rows, result.seconds) == ({"utt2dur": {"a": "1.5"}}, 2.0)
    assert read_file_sizes(tmp_path) == {"audio/a.wav": 48}


def test_time_map_1(tmp_path):
    make_directory(tmp_path, {"time_map": "a 1 rec 16000 160000 32000 48000 0:8000 16000:48000\n"})
    kept = read_time_map(tmp_path / "time_map")["a"]
    assert (kept.recording, kept.offset / kept.rate) == ("rec", 2.0)
    assert kept.intervals == [(0.0, 0.5), (1.0, 3.0)]


BASELINE_1 = (
    '{"format_version": 1, "kept_share": 0.64, "paces": {"eng": [10.9, 2.5]}, '
    '"sample_rate": 16000, "scripts": {"eng": [["Han"], ["Latin"]]}, "unknown_share": null}\n'
)


def test_baseline_version_1_round_trip(tmp_path):
    baseline = read_baseline(make_directory(tmp_path, {".uttprep/norms.json": BASELINE_1}))
    assert (baseline.speaking_rates["eng"].rate, baseline.speaking_rates["eng"].factor) == (
        10.9,
        2.5,
    )
    assert baseline.scripts["eng"].find_unexpected(("Han", "Latin", "Greek")) == ["Greek"]
    assert (baseline.sample_rate, baseline.kept_ratio) == (16000, 0.64)
    write_baseline(tmp_path, baseline)
    assert (tmp_path / ".uttprep/norms.json").read_text() == BASELINE_1


STAMP_1 = """{
 "format_version": 1,
 "report": "4:1799406208000000000",
 "tables": "ca52",
 "audio": {
  "a.wav": "5:1799406208000000000"
 }
}
"""


def test_report_with_stamp_version_1_is_rebuilt(tmp_path):
    page = '<meta name="generator" content="uttprep 0.2.0">'
    make_directory(tmp_path, {".report.json": STAMP_1, "report.html": page, "clean/text": "a x\n"})
    run_uttprep("make_report", tmp_path)
    assert "payload" in (tmp_path / "report.html").read_text("utf-8")


def test_backup_manifest_1(tmp_path):
    original = {"text": "b x\na y\n", "utt2spk": "a a\nb b\n"}
    make_directory(tmp_path, original | {"text": "a y\nb x\n", "spk2utt": "a a\nb b\n"})
    manifest = '{"format_version": 1, "absent": ["dropped", "spk2utt"]}\n'
    make_directory(tmp_path / ".backup/1", original | {".backup.json": manifest})
    run_uttprep("fix_data_dir", "--restore", 1, tmp_path)
    files = read_all_files(tmp_path)
    assert {name: files[name].decode() for name in files if name[0] != "."} == original


PIPELINE_1 = """{
 "format_version": 1,
 "stages": [{"number": 4, "command": "align_text", "directory": "aligned", "switch": "--align"}],
 "options": {"--tier": ["anna", "ben"]}
}
"""


def test_pipeline_1(tmp_path):
    pipeline = read_pipeline(make_directory(tmp_path, {".run.json": PIPELINE_1}))
    assert pipeline[:2] == ([(4, "align_text", "aligned", "--align")], {"--tier": ["anna", "ben"]})


def test_stage_record_2(tmp_path):
    fields = '"dropped": 1, "code": "c0de", "has_errors": true, "warnings": ["no speech"]'
    content = RECORD_1.replace('version": 1', 'version": 2').replace('"dropped": 1', fields)
    record = read_record(make_directory(tmp_path, {".uttprep/record.json": content}))
    assert (record.code, record.has_errors, record.warnings) == ("c0de", True, ["no speech"])


def test_acoustic_model_1(tmp_path):
    layer = np.zeros((221, 4), np.float32)
    layer[100] = -1, -1, 1, 1  # Unit "a" is any frame whose energy is above the mean.
    arrays = {"units": ["", "a"], "transitions": np.zeros((2, 2)), "calibration": [0.8, 50]}
    np.savez(tmp_path / "model.npz", layer, format_version=1, uses_phones=False, **arrays)
    model = CorpusModel.read_file(tmp_path / "model.npz").attach_encoders()
    samples = np.random.default_rng(0).normal(0, np.repeat([0.001, 0.1, 0.2], 8000))
    ((_, columns),) = model.score_samples([samples.astype(np.float32)])
    assert (model.encoders, model.calibration.tolerance) == ([], 0.8)
    assert (columns[:20] // 2 == 0).all() and (columns[55:] // 2 == 1).all()


def test_acoustic_model_2(tmp_path):
    layers = np.arange(2 * 24 * 4, dtype=np.float16).reshape(2, 24, 4)
    arrays = {"units": ["", "a"], "transitions": np.zeros((2, 2)), "calibration": [0.8, 3]}
    arrays |= {
        "encoders": [["tiny", "ab", "4"]],
        "projection": np.ones((9, 3)),
        "mfcc_offsets": [0],
    }
    np.savez(tmp_path / "model.npz", layers, format_version=2, uses_phones=True, **arrays)
    model = CorpusModel.read_file(tmp_path / "model.npz")
    assert (model.spec.encoders, model.calibration) == ([("tiny", "ab", 4)], (0.8, 3))
    assert np.array_equal(model.networks, layers[:, None]) and model.uses_phones


def test_audio_stamps_1(tmp_path):
    files = {".uttprep/audio_stamps": "uttprep-audio-stamps 1\na 48:1000\n", "wav.scp": "a a.wav\n"}
    source = DataDir(make_directory(tmp_path, files))
    check_audio_stamps(source, ["48:1000"])
    with pytest.raises(DataError, match="1 recording changed"):
        check_audio_stamps(source, ["48:2000"])


def test_table_copies_of_stage_record_2(tmp_path):
    files = {
        ".uttprep/record.json": RECORD_1.replace('version": 1', 'version": 2'),
        "text": "a yes\nb maybe\n",
    }
    assert find_edits(DataDir(make_directory(tmp_path, files)), ["text"]) == {"text": None}
    make_directory(tmp_path, {".uttprep/tables/text": "a yes\nb no\n"})
    assert find_edits(DataDir(tmp_path), ["text"]) == {"text": {"b"}}
