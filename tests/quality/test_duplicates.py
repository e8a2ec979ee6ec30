import numpy as np
import pytest
import soundfile
import soxr

import uttprep
from helpers import load_table, make_directory, run_uttprep
from sounds import make_tone
from synthetic_speech import RATE, concatenate_speech, synthesize_sentence
from uttprep.audio.fingerprint import compute_fingerprint
from uttprep.audio.reader import open_audio
from uttprep.errors import DataError
from uttprep.quality.duplicates import find_duplicates

SPEECH = [synthesize_sentence(seed).samples for seed in range(8)]


def write_corpus(directory, samples_by_id, **tables):
    entries = "".join(f"{utt} {directory / utt}.wav\n" for utt in sorted(samples_by_id))
    make_directory(directory, {"wav.scp": entries, **tables})
    for utt, samples in samples_by_id.items():
        soundfile.write(directory / f"{utt}.wav", samples, RATE)
    return directory


def fingerprint_samples(path, samples, rate=RATE, **options):
    soundfile.write(path, samples, rate, **options)
    with open_audio(str(path)) as audio:
        return compute_fingerprint(audio, 0, audio.frames)


def match_rows(directory, rows, **options):
    make_directory(directory, {"table": "".join(f"{utt} {rows[utt]}\n" for utt in sorted(rows))})
    pairs = find_duplicates([directory / "table"], **options)
    return {copy.utterance_id: original.utterance_id for copy, original in pairs}


@pytest.fixture(scope="module")
def fingerprints(tmp_path_factory):
    path = tmp_path_factory.mktemp("audio") / "a.wav"
    return [fingerprint_samples(path, samples) for samples in SPEECH]


@pytest.mark.parametrize(
    ("name", "rate", "transform", "options"),
    [
        ("copy.wav", RATE, lambda samples: -0.05 * samples + 0.1, {}),
        ("copy.wav", RATE, lambda samples: np.pad(samples, (12345, 30000)), {}),
        ("copy.flac", 44100, lambda samples: np.column_stack([samples, samples]), {}),
        ("copy.wav", 8000, np.copy, {"subtype": "ULAW"}),
        ("copy.mp3", 22050, np.copy, {}),
        ("copy.ogg", 48000, np.copy, {"subtype": "OPUS"}),
    ],
)
def test_converted_copy_matches_only_its_original(
    name, rate, transform, options, fingerprints, tmp_path
):
    rows = {f"a{index}": value for index, value in enumerate(fingerprints)}
    samples = soxr.resample(transform(SPEECH[3]), RATE, rate)
    rows["b"] = fingerprint_samples(tmp_path / name, samples, rate, **options)
    assert match_rows(tmp_path, rows) == {"b": "a3"}


@pytest.mark.parametrize(
    "samples",
    [
        np.zeros(3 * RATE),
        np.zeros(10),
        np.full(3 * RATE, 0.25),
        np.eye(1, 3 * RATE, RATE)[0],
        make_tone(3, RATE),
        np.pad(make_tone(2, RATE).ravel(), RATE),
    ],
)
def test_silence_clicks_and_tones_have_no_fingerprint(samples, tmp_path):
    assert fingerprint_samples(tmp_path / "a.wav", samples) == "2:"


def test_long_recordings_with_equal_beginnings_differ_by_duration(tmp_path):
    samples = np.tile(np.concatenate(SPEECH), 4)
    lengths = {"a": 85, "b": 95, "c": 85}
    path = tmp_path / "a.wav"
    rows = {utt: fingerprint_samples(path, samples[: n * RATE]) for utt, n in lengths.items()}
    assert match_rows(tmp_path, rows) == {"c": "a"}


def test_thousands_of_copies_have_one_original(fingerprints, tmp_path):
    rows = {f"u{index:05}": fingerprints[index % 2] for index in range(20_000)}
    assert match_rows(tmp_path, rows) == {
        f"u{index:05}": f"u{index % 2:05}" for index in range(2, 20_000)
    }


def test_cuts_match_only_where_they_overlap(fingerprints, tmp_path):
    first = fingerprints[0]
    rows = {
        "a1": f"{first}@0.00-10.20",
        "a2": f"{first}@10.00-20.00",
        "b": f"{first}@12.00-19.00",
        "c": f"{first}@20.00-25.00",
    }
    assert match_rows(tmp_path, rows) == {"b": "a2"}


def test_cuts_of_copies_with_different_leading_silence_are_compared_by_content(tmp_path):
    samples = np.concatenate(SPEECH[:4])
    first = fingerprint_samples(tmp_path / "a.wav", samples)
    padded = fingerprint_samples(tmp_path / "b.wav", np.pad(samples, (12 * RATE, 0)))
    rows = {"a1": f"{padded}@12.00-16.00", "a2": f"{padded}@16.00-24.00"}
    rows |= {"b1": f"{first}@0.00-4.00", "b2": f"{first}@4.00-12.00", "c": first}
    assert match_rows(tmp_path, rows) == {"b1": "a1", "b2": "a2", "c": "a2"}


def test_joined_utterance_with_unique_audio_is_a_duplicate_only_of_another_set(
    fingerprints, tmp_path
):
    intro, first, second, *_ = fingerprints
    rows = {"a": f"{intro} {first}", "b": f"{intro} {second}", "c": f"{second} {first}"}
    assert match_rows(tmp_path, rows) == {"c": "a"}
    make_directory(tmp_path, {"test": f"t {intro}\n"})
    pairs = find_duplicates([tmp_path / "test", tmp_path / "table"])
    assert [(a.utterance_id, b.utterance_id) for a, b in pairs] == [("a", "t"), ("b", "t")]


def test_flagged_utterance_is_not_the_original_of_its_other_audio(fingerprints, tmp_path):
    shared, other, *_ = fingerprints
    tables = {"test": f"t {shared}\n", "train": f"a {other} {shared}\nb {other}\n"}
    make_directory(tmp_path, tables)
    pairs = find_duplicates([tmp_path / name for name in tables])
    assert [(a.utterance_id, b.utterance_id) for a, b in pairs] == [("a", "t")]


@pytest.mark.parametrize("value", ["3:", "2:AAAA", "1:AAAA", "1:é", "1:@x", "text"])
def test_invalid_fingerprint_is_rejected(value, tmp_path):
    with pytest.raises(DataError, match=r"table: a: .* format version 1"):
        match_rows(tmp_path, {"a": value})


def test_filter_decodes_audio_to_drop_duplicates_and_keeps_one(tmp_path):
    src = write_corpus(
        tmp_path / "src", {"a": SPEECH[0], "b": SPEECH[0] / 2, "c": SPEECH[0] / 3, "d": SPEECH[1]}
    )
    uttprep.filter_data_dir(src, tmp_path / "dst", drop_flags=["duplicate_audio"])
    assert load_table(tmp_path / "dst/duplicates") == {"b": "a", "c": "a"}
    assert list(load_table(tmp_path / "dst/utt2fingerprint")) == ["a", "d"]
    make_directory(tmp_path, {"drop.txt": "a\n"})
    options = {"drop_flags": ["duplicate_audio"], "drop_list": tmp_path / "drop.txt"}
    assert list(uttprep.filter_data_dir(src, tmp_path / "dst", **options).utterances) == ["b", "d"]


def test_the_first_copy_whose_transcript_fits_is_kept(tmp_path):
    flags = {"flags.alignment": "a transcript_mismatch\n", "flags.audio": "b odd_sample_rate\n"}
    src = write_corpus(tmp_path / "src", dict.fromkeys("abc", SPEECH[0]), **flags)
    kept = uttprep.filter_data_dir(src, tmp_path / "dst", drop_flags=["duplicate_audio"])
    assert list(kept.utterances) == ["b"]


def test_filter_completes_a_partial_table_and_ignores_absent_ids(fingerprints, tmp_path):
    table = f"a {fingerprints[0]}\nb {fingerprints[0]}\n"
    src = write_corpus(tmp_path / "src", dict.fromkeys("bc", SPEECH[0]), utt2fingerprint=table)
    uttprep.filter_data_dir(src, tmp_path / "dst", drop_flags=["duplicate_audio"])
    assert load_table(tmp_path / "dst/duplicates") == {"c": "b"}


def test_cut_recording_matches_its_uncut_copy(tmp_path):
    samples = concatenate_speech([synthesize_sentence(seed) for seed in range(3)]).samples
    src = write_corpus(
        tmp_path / "src", {"a": samples, "b": samples / 2, "c": np.concatenate(SPEECH[3:6])}
    )
    uttprep.compute_vad(src, tmp_path / "vad", method="energy")
    uttprep.segment_data(tmp_path / "vad", tmp_path / "cut", max_segment_duration=6)
    uttprep.trim_silence(tmp_path / "cut", tmp_path / "trimmed")
    uttprep.filter_data_dir(tmp_path / "trimmed", tmp_path / "final")
    ids = load_table(tmp_path / "final/utt2spk")
    copies = [utt for utt in ids if utt.startswith("b")]
    assert len(copies) > 1
    assert list(load_table(tmp_path / "final/duplicates")) == copies
    rows = load_table(tmp_path / "final/utt2fingerprint")
    rows["0"] = load_table(tmp_path / "vad/utt2fingerprint")["a"]
    assert match_rows(tmp_path, rows) == {utt: "0" for utt in ids if not utt.startswith("c")}


def test_run_with_supplied_vad_flags_the_training_copy_and_warns(tmp_path):
    vad = {"vad.scp": "a 0.3:1.0 1.5:2.0\nb 0.3:2.0\n"}
    write_corpus(tmp_path / "src/big", {"a": SPEECH[0] / 2, "b": SPEECH[1]}, **vad)
    write_corpus(tmp_path / "src/held", {"a": SPEECH[2], "b": SPEECH[0]}, **vad)
    out = tmp_path / "out"
    options = "--src", tmp_path / "src", "--out", out, "--lang", "und", "--test-sets", "held"
    output = run_uttprep("run", *options, "--sets", "big held").stderr
    assert "audio of the set held is also in 1 utterance" in output.partition("== Warnings")[2]
    assert load_table(out / "big/final/duplicates") == {"a": "b held"}
    assert "duplicate_audio" not in (out / "held/final/flags").read_text()
    assert "1 recording" in (out / "report.html").read_text()
    assert "same audio: held/b" in run_uttprep("explain_utt", out / "big", "a").stdout

    options = *options, "--sets", "held big", "--drop-flags", "duplicate_audio", "--stage", 5
    assert "audio of the set" not in run_uttprep("run", *options).stderr
    assert list(load_table(out / "big/final/utt2spk")) == ["b"]
    assert "No two sets share audio" in (out / "report.html").read_text()


def test_dev_set_that_is_added_later_is_the_original(tmp_path):
    write_corpus(tmp_path / "src/books", {"a": SPEECH[0] / 2, "b": SPEECH[1]})
    write_corpus(tmp_path / "src/train_dev", {"c": SPEECH[0]})
    options = "run", "--out", tmp_path / "out", "--stop-stage", 5
    source = "--src", tmp_path / "src", "--lang", "und", "--method", "energy"
    run_uttprep(*options, *source, "--sets", "books", "--max-duration", 99)
    output = run_uttprep(*options, "--sets", "train_dev").stderr
    assert "books/final is older than the set train_dev" in output
    output = run_uttprep(*options, "--sets", "books train_dev", "--max-duration", "none").stderr
    assert "audio of the set train_dev is also in 1 utterance" in output
    assert "is older" not in output
    assert "--max-duration" not in (tmp_path / "out/.run.json").read_text()


@pytest.mark.parametrize("unit", ["speaker", "recording", "utterance"])
def test_split_keeps_duplicates_in_one_set(unit, fingerprints, tmp_path):
    rows = {f"u{index:02}": fingerprints[index % 8] for index in range(24)}
    tables = {
        "utt2spk": "".join(f"{utt} s{utt}\n" for utt in rows),
        "utt2fingerprint": "".join(f"{utt} {value}\n" for utt, value in rows.items()),
    }
    src = make_directory(tmp_path / "src", tables)
    sets = uttprep.split_train_dev_test(src, tmp_path / "dst", by=unit, dev="25%", test="25%")
    counts = {name: len(set(s.read_table("utt2fingerprint").values())) for name, s in sets.items()}
    assert counts == {"train": 4, "dev": 2, "test": 2}


def test_stored_fingerprint_version_1_matches_a_new_one(fingerprints, tmp_path):
    stored = (
        "1:hjoAAAAAGf76BA/94vID9N38Lv/IEUoVx9gm/NTHMjIOAfDJ"
        "ODr5x+1FJsuBCBM8RBXI6Cv48BgZ4LkPKAr7HBDn4v30zA=="
    )
    rows = {"a": f"{stored}@1.00-2.00", "b": fingerprints[0], "c": f"{fingerprints[0]}@1.00-2.00"}
    assert match_rows(tmp_path, rows | {"d": "1:"}) == {"b": "a", "c": "a"}


@pytest.mark.parametrize("fingerprint", [False, True])
def test_trimming_alone_computes_fingerprints_on_request(fingerprint, tmp_path):
    src = write_corpus(tmp_path / "src", {"a": SPEECH[0]})
    trimmed = uttprep.trim_silence(src, tmp_path / "dst", mode="none", fingerprint=fingerprint)
    assert trimmed.has_file("utt2fingerprint") == fingerprint
