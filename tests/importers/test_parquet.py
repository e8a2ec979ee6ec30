import json
from decimal import Decimal
from pathlib import Path

import pytest

from helpers import make_directory
from importers.importers import WAV, make_wav, run_importer
from uttprep.errors import DataError
from uttprep.importers.files import find_split

pyarrow = pytest.importorskip("pyarrow")
parquet = pytest.importorskip("pyarrow.parquet")


def save_parquet(path, rows, metadata=None):
    path.parent.mkdir(parents=True, exist_ok=True)
    parquet.write_table(pyarrow.Table.from_pylist(rows, metadata=metadata), path, row_group_size=2)
    return path


def make_row(seconds, path, **cells):
    return {"audio": {"bytes": make_wav(seconds), "path": path}, "text": str(seconds)} | cells


def test_extracts_each_row_to_its_own_file(tmp_path):
    names = ["a.wav", "a.wav", None, "../../b.wav", "A.flac"]
    rows = [make_row(n, name, file="/old/x.wav", speaker_id=7) for n, name in enumerate(names, 1)]
    result = run_importer(save_parquet(tmp_path / "t.parquet", rows), tmp_path / "out")
    assert len(result["text"]) == 5 and list(result["spk2utt"]) == ["7"]
    for id_, entry in result["wav.scp"].items():
        assert Path(entry).is_relative_to(tmp_path / "out" / "audio")
        assert Path(entry).read_bytes() == make_wav(int(result["text"][id_]))


def test_reads_shards_of_one_split_and_class_labels(tmp_path):
    metadata = {
        "huggingface": json.dumps({"info": {"features": {"language": {"names": ["de", "fr"]}}}})
    }
    for index, name in enumerate(
        ["train-00000-of-00002", "train-00001-of-00002", "test-00000-of-00001"]
    ):
        rows = [make_row(1, None, id=f"u{index}", language=index % 2)]
        save_parquet(tmp_path / "c" / "data" / f"{name}.parquet", rows, metadata)
    with pytest.raises(DataError, match=r"(?s)several Parquet.*data/test\*\.parquet.*--sets"):
        run_importer(tmp_path / "c", tmp_path / "out")
    result = run_importer(find_split(str(tmp_path / "c"), "train"), tmp_path / "out")
    assert result["utt2lang"] == {"u0": "de", "u1": "fr"}


def test_reads_paths_and_binary_columns(tmp_path):
    corpus = make_directory(tmp_path / "c", {"a.wav": WAV})
    save_parquet(corpus / "t.parquet", [{"path": "a.wav", "start": 0.25, "end": 1.0, "text": "x"}])
    assert list(run_importer(corpus, tmp_path / "out")["segments"].values()) == ["a 0.25 1"]
    path = save_parquet(corpus / "t.parquet", [{"id": "u", "wav": WAV, "text": "x"}])
    assert run_importer(path, tmp_path / "out", command="prepare_table")["text"] == {"u": "x"}


def test_rejects_null_audio_and_truncated_file(tmp_path):
    path = save_parquet(
        tmp_path / "t.parquet", [make_row(1, "a.wav"), {"audio": None, "text": "y"}]
    )
    with pytest.raises(DataError, match=r"t\.parquet row 2: 'audio' is empty"):
        run_importer(path, tmp_path / "out")
    path.write_bytes(path.read_bytes()[:-20])
    with pytest.raises(DataError, match="not valid Parquet"):
        run_importer(path, tmp_path / "out")
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize(
    ("values", "type_"),
    [
        ([250, 1500], pyarrow.duration("ms")),
        ([250_000_001, 1_500_000_001], pyarrow.duration("ns")),
        ([250_000, 1_500_000], pyarrow.time64("us")),
        ([Decimal("0.25"), Decimal("1.50")], pyarrow.decimal128(5, 2)),
    ],
)
def test_typed_times_give_segments(values, type_, tmp_path):
    make_directory(tmp_path / "src", {"a.wav": make_wav(3)})
    times = pyarrow.array(values, type_)
    columns = {"path": ["a.wav"], "text": ["x"], "start": times[:1], "end": times[1:]}
    parquet.write_table(pyarrow.table(columns), tmp_path / "src/t.parquet")
    result = run_importer(tmp_path / "src/t.parquet", tmp_path / "out")
    assert list(result["segments"].values()) == ["a 0.25 1.5"]


@pytest.mark.parametrize(("speakers", "features"), [([7.0, float("nan")], {}), ([0, -1], ["7"])])
def test_missing_speaker_is_no_speaker(speakers, features, tmp_path):
    rows = [make_row(1, f"{n}.wav", speaker=each) for n, each in zip("ab", speakers, strict=True)]
    info = {"info": {"features": {"speaker": {"names": features} if features else {}}}}
    path = save_parquet(tmp_path / "t.parquet", rows, {"huggingface": json.dumps(info)})
    assert list(run_importer(path, tmp_path / "out")["spk2utt"]) == ["7", "b"]
