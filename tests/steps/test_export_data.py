import json
import os
import shutil
import subprocess
import sys

import numpy as np
import pytest
import soundfile

from helpers import load_table, make_directory, read_all_files, run_uttprep
from importers.importers import run_importer
from uttprep.audio.reader import open_audio
from uttprep.errors import DataError
from uttprep.steps.export_data import export_data
from uttprep.steps.tokenize_text import tokenize_text

FORMATS = ["nemo", "lhotse", "huggingface", "wenet"]
RATE = 8000
SAMPLES = np.random.default_rng(0).integers(-9000, 9000, (2 * RATE, 2), np.int16)
LONG_ID = "z" * 128
# Text, speaker, recording, start, end and channel. `datasets` would take `test` for a split name.
UTTERANCES = {
    "ann-test-1": ('l\'été "007"', "ann", "call", 0.25, 1, 0),
    "bob-1": ("", "bob", "call", 0.5, 2, 1),
    "u3": ("1.10", "cy", "mono", 0, 2, 0),
    f"{LONG_ID}-1": ("NA", LONG_ID, "pipe", 1, 1.5, 0),
}
# The test's Python, unless another one has lhotse, datasets and torchcodec.
CONSUMER_PYTHON = os.environ.get("UTTPREP_TEST_CONSUMER_PYTHON", sys.executable)


@pytest.fixture
def source(tmp_path):
    soundfile.write(tmp_path / "call.wav", SAMPLES, RATE)
    soundfile.write(tmp_path / "mono.flac", SAMPLES[:, 0], RATE)
    formats = {"text": "{0}", "text.original": "{0}!", "utt2spk": "{1}", "segments": "{2} {3} {4}"}
    formats |= {"utt2channel": "{5}", "utt2lang": "fr"}
    files = {
        name: "".join(f"{id_} {value.format(*row)}\n" for id_, row in UTTERANCES.items())
        for name, value in formats.items()
    }
    files["spk2gender"] = f"ann f\nbob m\ncy f\n{LONG_ID} m\n"
    files["wav.scp"] = (
        f"call {tmp_path}/call.wav\nmono {tmp_path}/mono.flac\npipe cat {tmp_path}/mono.flac |\n"
    )
    return make_directory(tmp_path / "src", files)


def get_expected_samples(id_):
    *_, start, end, channel = UTTERANCES[id_]
    return SAMPLES[round(start * RATE) : round(end * RATE), channel]


def read_samples(tables, id_):
    recording, start, end = tables.get("segments", {}).get(id_, f"{id_} 0 inf").split()
    with open_audio(tables["wav.scp"][recording]) as audio:
        stop = round(min(float(end) * RATE, audio.frames))
        samples = audio.read(round(float(start) * RATE), stop, "int16")
    return (
        samples[:, int(tables["utt2channel"][id_])]
        if "utt2channel" in tables
        else samples.squeeze()
    )


def run_consumer(modules, code, directory):
    environment = os.environ | {"HF_HUB_OFFLINE": "1", "HF_HOME": str(directory.parent / "cache")}
    guard = f"import importlib.util as u, sys\nall(map(u.find_spec, {modules})) or sys.exit(77)\n"
    process = subprocess.run(
        [CONSUMER_PYTHON, "-c", guard + code, directory],
        capture_output=True,
        text=True,
        env=environment,
        check=False,
    )
    if process.returncode == 77 and sys.executable == CONSUMER_PYTHON:
        pytest.skip(f"needs {modules}")
    assert process.returncode == 0, process.stderr
    return json.loads(process.stdout)


@pytest.mark.parametrize("name", FORMATS)
def test_round_trip_keeps_labels_times_and_samples(source, tmp_path, name):
    export_data(source, tmp_path / "export", format=name)
    tables = run_importer(tmp_path / "export", tmp_path / "imported")
    for table in "text", "utt2spk", "utt2lang", "spk2gender":
        assert tables[table] == load_table(source / table)
    for id_, (*_, start, end, _) in UTTERANCES.items():
        assert np.array_equal(read_samples(tables, id_), get_expected_samples(id_))
        assert name == "huggingface" or tables["segments"][id_].endswith(f" {start} {end}")
    if name == "lhotse":
        assert tables["utt2channel"] == load_table(source / "utt2channel")
        assert tables["segments"] == load_table(source / "segments")


@pytest.mark.parametrize("name", FORMATS)
def test_round_trip_of_untranscribed_whole_files(source, tmp_path, monkeypatch, name):
    monkeypatch.chdir(tmp_path)
    plain = make_directory(tmp_path / "plain", {"wav.scp": "a call.wav\nb mono.flac\n"})
    export_data(plain, "export", format=name)
    tables = run_importer(tmp_path / "export", tmp_path / "imported")
    assert tables["utt2spk"] == {"a": "a", "b": "b"}
    assert not {"text", "segments", "utt2channel"} & tables.keys()
    assert np.array_equal(read_samples(tables, "a"), SAMPLES.mean(axis=1).round())
    assert (tables["wav.scp"]["b"] == f"{tmp_path}/mono.flac") == (name != "huggingface")


@pytest.mark.parametrize("name", FORMATS)
@pytest.mark.parametrize("files", [{}, {"flags.audio": "a multichannel\n"}])
def test_channel_all_keeps_channels_except_for_nemo_and_wenet(source, tmp_path, name, files):
    plain = make_directory(tmp_path / "plain", {"wav.scp": f"a {tmp_path}/call.wav\n"} | files)
    options = [] if files else ["--channel=all"]
    run_uttprep("export_data", "--format", name, *options, plain, tmp_path / "export")
    samples = read_samples(run_importer(tmp_path / "export", tmp_path / "imported"), "a")
    is_mono = name in ("nemo", "wenet")
    assert np.array_equal(samples, SAMPLES.mean(axis=1).round() if is_mono else SAMPLES)


def test_lhotse_recording_with_a_mix_and_a_channel_has_two_ids(source, tmp_path):
    (source / "utt2channel").write_text("bob-1 1\n")
    export_data(source, tmp_path / "export", format="lhotse")
    segments = run_importer(tmp_path / "export", tmp_path / "imported")["segments"]
    assert (segments["ann-test-1"], segments["bob-1"]) == ("call-mix 0.25 1", "call 0.5 2")


def test_wenet_entry_has_no_speaker_key(source, tmp_path):
    export_data(source, tmp_path / "export", format="wenet")
    entry = json.loads((tmp_path / "export/data.list").read_text("utf-8").splitlines()[0])
    assert "speaker" not in entry
    assert (entry["spk"], entry["lang"]) == ("ann", "fr")


@pytest.fixture
def dated_export(source, tmp_path):
    files = {"wav.scp": f"2024-05-01T10 {tmp_path}/mono.flac\n"}
    files["utt2spk"] = "2024-05-01T10 2024-05-01\n"
    dated = make_directory(tmp_path / "dated", files)
    export_data(dated, tmp_path / "export", format="huggingface")
    return tmp_path / "export"


def test_audiofolder_with_dates_is_imported_again(dated_export, tmp_path):
    assert (dated_export / "metadata.parquet").exists()
    tables = run_importer(dated_export, tmp_path / "imported")
    assert tables["utt2spk"] == {"2024-05-01T10": "2024-05-01"}


def test_datasets_reads_dates_as_strings(dated_export):
    code = """
import json, datasets
(row,) = datasets.load_dataset("audiofolder", data_dir=sys.argv[1], split="train")
print(json.dumps([row["id"], row["speaker"]]))
"""
    values = run_consumer(["datasets", "torchcodec"], code, dated_export)
    assert values == ["2024-05-01T10", "2024-05-01"]


def test_nemo_entry_and_text_file_option(source, tmp_path):
    def export_entry(text_file="text"):
        export_data(source, tmp_path / "export", format="nemo", text_file=text_file)
        return json.loads((tmp_path / "export/manifest.jsonl").read_text("utf-8").splitlines()[2])

    expected = {"audio_filepath": f"{tmp_path}/mono.flac", "offset": 0, "duration": 2, "id": "u3"}
    expected |= {"speaker": "cy", "lang": "fr", "gender": "f"}
    assert export_entry() == expected | {"text": "1.10", "text_original": "1.10!"}
    assert export_entry("text.original") == expected | {"text": "1.10!"}


@pytest.mark.parametrize("name", ["lhotse", "huggingface"])
def test_output_does_not_depend_on_job_count(source, tmp_path, name):
    outputs = []
    for job_count in 1, 2:
        export_data(source, tmp_path / "export", format=name, nj=job_count)
        files = read_all_files(tmp_path / "export")
        outputs.append({path: content for path, content in files.items() if path[0] != "."})
        (tmp_path / "export").rename(tmp_path / str(job_count))
    assert outputs[0] == outputs[1]


def test_bad_utterances_stop_the_export_or_are_dropped(source, tmp_path):
    (tmp_path / "call.wav").write_bytes((tmp_path / "call.wav").read_bytes()[:9000])
    (source / "text").write_text("ann-test-1 a\nbob-1 b\nu3 c\n")
    with pytest.raises(DataError, match=r"(?s)3 bad.*truncated.*it is not in .*text"):
        export_data(source, tmp_path / "export", format="wenet")
    export_data(source, tmp_path / "export", format="wenet", on_error="skip")
    assert len(load_table(tmp_path / "export/dropped")) == 3
    assert json.loads((tmp_path / "export/data.list").read_text())["key"] == "u3"


def test_lhotse_validates_the_export_and_loads_its_audio(source, tmp_path):
    export_data(source, tmp_path / "export", format="lhotse")
    code = """
import json, lhotse
recordings = lhotse.load_manifest(f"{sys.argv[1]}/recordings.jsonl.gz")
supervisions = lhotse.load_manifest(f"{sys.argv[1]}/supervisions.jsonl.gz")
lhotse.validate_recordings_and_supervisions(recordings, supervisions, read_data=True)
cuts = lhotse.CutSet.from_manifests(recordings, supervisions)
print(json.dumps({
    s.id: [s.text, s.speaker, s.text_original, (cut.load_audio() * 32768).tolist()]
    for cut in cuts.trim_to_supervisions(keep_overlapping=False)
    for s in cut.supervisions
}))
"""
    assert run_consumer(["lhotse"], code, tmp_path / "export") == {
        id_: [text, speaker, f"{text}!", [get_expected_samples(id_).tolist()]]
        for id_, (text, speaker, *_) in UTTERANCES.items()
    }


def test_datasets_loads_the_audiofolder(source, tmp_path):
    export_data(source, tmp_path / "export", format="huggingface")
    code = """
import json, datasets
(dataset,) = datasets.load_dataset("audiofolder", data_dir=sys.argv[1]).values()
read = lambda row: (row["audio"].get_all_samples().data[0] * 32768).tolist()
print(json.dumps({row["id"]: [row["text"], row["speaker"], read(row)] for row in dataset}))
"""
    assert run_consumer(["datasets", "torchcodec"], code, tmp_path / "export") == {
        id_: [text, speaker, get_expected_samples(id_).tolist()]
        for id_, (text, speaker, *_) in UTTERANCES.items()
    }


WORD = {"word": "NA", "start": 0.1, "end": 0.3, "confidence": 0.75}


@pytest.fixture
def audited_source(source, tmp_path):
    (source / "utt2lang").unlink()
    tokenize_text(source, tmp_path / "tokenized", lang="fra", tokenize=False)
    files = {
        "ctm": f"{LONG_ID}-1 1 0.1 0.2 NA 0.75\nann-test-1 1 0 0.5 été\n",
        "utt2mismatch": f"{LONG_ID}-1 2\n",
        "flags": f"{LONG_ID}-1 clipping too_long\n",
    }
    return make_directory(
        shutil.copytree(
            tmp_path / "tokenized", tmp_path / "audited", ignore=shutil.ignore_patterns(".*")
        ),
        files,
    )


@pytest.mark.parametrize(("name", "manifest"), [("nemo", "manifest.jsonl"), ("wenet", "data.list")])
def test_entry_has_language_words_mismatch_and_flags(audited_source, tmp_path, name, manifest):
    export_data(audited_source, tmp_path / "export", format=name)
    first, *_, last = map(json.loads, (tmp_path / "export" / manifest).read_bytes().splitlines())
    expected = {"lang": "fra", "words": [WORD], "mismatch": 2, "flags": ["too_long", "clipping"]}
    assert {key: last[key] for key in expected} == expected
    assert (first["words"][0]["word"], first["flags"], "mismatch" in first) == ("été", [], False)
    tables = run_importer(tmp_path / "export", tmp_path / "imported")
    assert tables["text"] == load_table(audited_source / "text")


def test_flags_of_an_alignment_after_filtering_are_exported(audited_source, tmp_path):
    make_directory(audited_source, {"flags.alignment": f"{LONG_ID}-1 transcript_mismatch\n"})
    export_data(audited_source, tmp_path / "export", format="nemo")
    last = json.loads((tmp_path / "export/manifest.jsonl").read_bytes().splitlines()[-1])
    assert last["flags"] == ["transcript_mismatch", "too_long", "clipping"]


def test_lhotse_loads_language_alignment_mismatch_and_flags(audited_source, tmp_path):
    export_data(audited_source, tmp_path / "export", format="lhotse")
    code = """
import json, lhotse
*_, s = lhotse.load_manifest(f"{sys.argv[1]}/supervisions.jsonl.gz")
(item,) = s.alignment["word"]
print(json.dumps([s.language, item.symbol, item.start, item.end, item.score, s.mismatch, s.flags]))
"""
    values = run_consumer(["lhotse"], code, tmp_path / "export")
    assert values == ["fra", "NA", 1.1, 1.3, 0.75, 2, ["too_long", "clipping"]]


def test_datasets_loads_language_words_mismatch_and_flags(audited_source, tmp_path):
    export_data(audited_source, tmp_path / "exports/small", format="huggingface")
    # `datasets` infers types from the first 10 MiB, and only one row has the sparse columns.
    soundfile.write(tmp_path / "short.wav", SAMPLES[:4000, 0], RATE)
    ids = [f"u{index:03}" for index in range(120)]
    for id_ in ids[50], ids[-1]:
        files = {"ctm": "1 0.1 0.2 NA 0.75", "utt2mismatch": "2", "flags": "clipping too_long"}
        files = {name: f"{id_} {value}\n" for name, value in files.items()}
        values = {"wav.scp": tmp_path / "short.wav", "utt2lang": "fra", "text": "x" * 100_000}
        files |= {name: "".join(f"{key} {values[name]}\n" for key in ids) for name in values}
        large = make_directory(tmp_path / id_, files)
        export_data(large, tmp_path / "exports" / id_, format="huggingface")
    code = """
import glob, json, datasets
rows = []
for path in glob.glob(f"{sys.argv[1]}/*/"):
    dataset = datasets.load_dataset("audiofolder", data_dir=path, split="train")
    rows += dataset.select_columns(["language", "words", "mismatch", "flags"]).to_list()
print(json.dumps(rows))
"""
    rows = run_consumer(["datasets", "torchcodec"], code, tmp_path / "exports")
    expected = {
        "language": "fra",
        "words": [WORD],
        "mismatch": 2,
        "flags": ["too_long", "clipping"],
    }
    assert (len(rows), [row for row in rows if row["mismatch"]]) == (244, [expected] * 3)
