import gzip
import json

import pytest

from helpers import make_directory
from importers.importers import WAV, run_importer
from uttprep.errors import DataError

LINES = b'{"key": "u", "wav": "a.wav", "txt": "yes"}\n{"key": "v", "wav": "b.wav", "txt": "no"}\n'
KEYED = {"u": {"wav": "{data_root}/a.wav", "wrd": "yes"}, "v": {"wav": "$root/b.wav", "wrd": "no"}}


@pytest.fixture
def import_file(tmp_path):
    def import_file(name, content):
        files = {name: content, "x/a.wav": WAV, "x/b.wav": WAV}
        return run_importer(make_directory(tmp_path / "corpus", files), tmp_path / "out")

    return import_file


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("m.jsonl.gz", gzip.compress(LINES, mtime=0)),
        ("data.list", LINES),
        ("m.json", json.dumps(KEYED)),
        ("m.json", json.dumps({"utts": KEYED}, indent=2)),
        ("m.json", "{\n" + ",\n".join(f'"{k}":\n{json.dumps(v)}' for k, v in KEYED.items()) + "}"),
        ("m.tsv.gz", gzip.compress(b"id\tpath\ttext\nu\ta.wav\tyes\nv\tb.wav\tno\n", mtime=0)),
    ],
    ids=range(6),
)
def test_reads_compressed_and_keyed_manifests(import_file, name, content):
    assert import_file(name, content)["text"] == {"u": "yes", "v": "no"}


def test_large_manifest_is_reread_with_keys_of_later_rows(import_file, monkeypatch):
    monkeypatch.setattr("uttprep.importers.table.records._MAX_CACHED_ROWS", 1)
    content = LINES.replace(b'"no"', b'"no", "lang": "fr"')
    assert import_file("m.jsonl", content)["utt2lang"] == {"u": "und", "v": "fr"}


def test_reads_mapping_from_audio_to_transcript(import_file):
    assert import_file("m.json", '{"a.wav": "yes", "b.wav": "1"}')["text"] == {"a": "yes", "b": "1"}


def test_reads_nested_sample_indices_and_segment_arrays(import_file):
    keyed = {"u": {"wav": {"file": "a.wav", "start": 2000, "stop": 8000}, "words": "yes"}}
    assert import_file("m.json", json.dumps(keyed))["segments"] == {"u": "a 0.25 1"}
    segments = [
        {"begin_time": 0, "end_time": 0.5, "text": "x"},
        {"begin_time": 0.5, "end_time": 1, "text": "y"},
    ]
    nested = {"name": "c", "audios": [{"path": "a.wav", "duration": 1, "segments": segments}]}
    assert list(import_file("m.json", json.dumps(nested))["segments"].values()) == [
        "a 0 0.5",
        "a 0.5 1",
    ]


def test_keeps_valid_manifest_ids_without_speaker_prefix(import_file):
    rows = [{"id": f"u{n}", "speaker": s, "wav": w, "text": ""} for n, s, w in ("1pa", "2qb")]
    assert import_file("m.json", json.dumps(rows))["utt2spk"] == {"u1": "p", "u2": "q"}
    rows[0]["speaker"] = "z"
    assert import_file("m.json", json.dumps(rows))["utt2original_id"] == {
        "q-u2": "u2",
        "z-u1": "u1",
    }


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("m.jsonl.gz", gzip.compress(LINES, mtime=0)[:-12], "truncated or damaged"),
        ("m.jsonl.gz", LINES, "truncated or damaged"),
        ("m.json", '{"a": "yes", "b": "no", "a": "oh"}', "the key 'a' occurs twice"),
        ("m.json", '{"wav": "a.wav", "offset": Infinity, "text": "x"}', "is not a time"),
        ("m.json", '{\n"u": {"wav": "a.wav"},\n}', "line 2, column"),
    ],
    ids=range(5),
)
def test_rejects_damaged_manifests(import_file, name, content, message):
    with pytest.raises(DataError, match=message):
        import_file(name, content)
