import gzip
import json

import pytest

from helpers import make_directory
from importers.importers import WAV, make_wav, run_importer
from uttprep.errors import DataError
from uttprep.importers.files import find_split


def make_recording(id_, *sources, **fields):
    sources = [{"type": t, "channels": c, "source": s} for t, c, s in sources]
    return {"id": id_, "sources": sources, "sampling_rate": 8000, "duration": 1.0} | fields


def make_supervision(id_, recording, start=0, duration=1, **fields):
    return {
        "id": id_,
        "recording_id": recording,
        "start": start,
        "duration": duration,
        "text": id_,
    } | fields


MONO = make_recording("m", ("file", [0], "m.wav"))
STEREO = make_recording("s", ("file", [3, 4], "s.wav"))


@pytest.fixture
def import_manifests(tmp_path):
    def import_manifests(*options, src="", **manifests):
        files = {
            f"{name}.jsonl.gz": gzip.compress("\n".join(map(json.dumps, rows)).encode())
            for name, rows in manifests.items()
        }
        files |= {"m.wav": WAV, "s.wav": make_wav(channels=2)}
        return run_importer(make_directory(tmp_path / "c", files) / src, tmp_path / "out", *options)

    return import_manifests


@pytest.mark.parametrize("src", ["", "recordings.jsonl.gz", "supervisions.jsonl.gz"])
def test_whole_recordings_need_no_segments(import_manifests, src):
    supervision = make_supervision("u", "m", speaker="p", language="fr", gender="F")
    result = import_manifests(src=src, recordings=[MONO, STEREO], supervisions=[supervision])
    assert "segments" not in result and "utt2channel" not in result
    assert (result["utt2spk"], result["utt2lang"], result["spk2gender"]) == (
        {"u": "p"},
        {"u": "fr"},
        {"p": "f"},
    )
    assert "no supervision" in result["dropped"]["s"]


def test_maps_channel_ids_to_sources(import_manifests):
    split = make_recording("r", ("file", [0], "m.wav"), ("command", [1], "cat m.wav"))
    supervisions = [
        make_supervision("a", "r", 0.25, 0.5, channel=1),
        make_supervision("b", "s", channel=[4]),
    ]
    result = import_manifests(recordings=[split, STEREO], supervisions=supervisions)
    assert result["segments"] == {"a": "r-1 0.25 0.75", "b": "s 0 1"}
    assert result["utt2channel"] == {"a": "0", "b": "1"}
    assert result["wav.scp"]["r-1"] == "cat m.wav |"


def test_supervision_times_are_relative_to_their_cut(import_manifests):
    supervisions = [make_supervision("u", "m", 0.25, 0.25)]
    cut = {
        "id": "c",
        "start": 0.5,
        "duration": 0.5,
        "supervisions": supervisions,
        "recording": MONO,
    }
    assert import_manifests(cuts=[cut])["segments"] == {"u": "m 0.75 1"}


def test_recordings_alone_are_untranscribed(import_manifests):
    result = import_manifests(recordings=[MONO, STEREO])
    assert list(result["wav.scp"]) == ["m", "s"] and "text" not in result


def test_selects_one_split(import_manifests, tmp_path):
    manifests = {f"x_recordings_{name}": [MONO] for name in ("dev", "train")}
    manifests |= {
        f"x_supervisions_{name}": [make_supervision(name, "m")] for name in ("dev", "train")
    }
    with pytest.raises(DataError, match="several Lhotse"):
        import_manifests(**manifests)
    assert list(import_manifests(src=find_split(str(tmp_path / "c"), "dev"))["text"]) == ["dev"]


@pytest.mark.parametrize(
    ("recording", "fields", "message"),
    [
        (MONO | {"transforms": [{"name": "Speed"}]}, {}, "object 1: the transform Speed"),
        (make_recording("m", ("url", [0], "s3:x")), {}, "sources of type url"),
        (make_recording("m", ("file", [0], "ls |")), {}, "no audio file 'ls |'"),
        (MONO, {"channel": 1}, r"channels \[1\] are not"),
        (MONO, {"start": -1}, "starts at -1 s"),
        (MONO, {"duration": None}, "invalid value"),
        (MONO, {"recording_id": "x"}, "no valid recording x"),
    ],
)
def test_rejects_unusable_entries(import_manifests, recording, fields, message):
    with pytest.raises(DataError, match=message):
        import_manifests(recordings=[recording], supervisions=[make_supervision("u", "m") | fields])
