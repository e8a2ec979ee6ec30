import pytest

from datadir.tools import UTTS, VALID, build_corpus, format_table, run_command
from helpers import load_table, make_directory, read_all_files, run_uttprep
from synthetic_speech import synthesize_sentence, write_speech_directory

FILES = build_corpus([1 + number * 7 % 19 for number in range(100)])
SETS = ["train", "dev", "test"]


def split_sets(directory, *options, files=FILES, name="utt2spk"):
    run_command(
        "split_train_dev_test",
        *options,
        make_directory(directory / "src", files),
        directory / "dst",
    )
    return {path.parent.name: load_table(path) for path in directory.glob(f"dst/*/{name}")}


def test_sets_are_valid_share_no_speaker_and_lose_nothing(tmp_path):
    sets = split_sets(tmp_path)
    everything = load_table(tmp_path / "src/utt2spk")
    assert sorted(utt for name in SETS for utt in sets[name]) == list(everything)
    assert sum(len(set(sets[name].values())) for name in SETS) == 100
    assert len(sets["dev"]) == len(sets["test"]) == pytest.approx(len(everything) / 10, abs=1)
    for name in SETS:
        run_command("validate_data_dir", tmp_path / "dst" / name)


def test_sizes_as_counts_and_hours(tmp_path):
    sets = split_sets(tmp_path, "--dev", "50", "--test", "0.25h", name="utt2dur")
    assert len(sets["dev"]) == pytest.approx(50, abs=1)
    assert sum(map(float, sets["test"].values())) == pytest.approx(900, abs=10)


def test_sample_depends_only_on_seed(tmp_path):
    src = make_directory(tmp_path / "src", FILES)
    for name, seed, hashing in ("a", 0, "1"), ("b", 0, "2"), ("c", 1, "1"):
        env = {"PYTHONHASHSEED": hashing}
        run_uttprep("split_train_dev_test", "--seed", seed, src, tmp_path / "dst", env=env)
        (tmp_path / "dst").rename(tmp_path / name)
    assert read_all_files(tmp_path / "a") == read_all_files(tmp_path / "b")
    assert load_table(tmp_path / "a/test/text") != load_table(tmp_path / "c/test/text")


def test_test_does_not_depend_on_dev(tmp_path):
    with_dev, without = split_sets(tmp_path), split_sets(tmp_path, "--dev", "0")
    assert without.keys() == {"train", "test"}
    assert with_dev["test"] == without["test"]


def test_three_speakers_give_one_each(tmp_path):
    sets = split_sets(tmp_path, "--test", "60%", files=VALID, name="spk2utt")
    assert [len(sets[name]) for name in SETS] == [1, 1, 1]


def test_perturbed_copies_stay_with_their_originals(tmp_path):
    files = build_corpus([2] * 30)
    utts = [line.split()[0] for line in files["utt2spk"].splitlines()]
    files["utt2uniq"] = format_table(utts, *(f"original{number % 20}" for number in range(60)))
    sets = split_sets(tmp_path, files=files, name="utt2uniq")
    assert sum(len(set(originals.values())) for originals in sets.values()) == 20


@pytest.mark.parametrize(
    ("files", "options", "status", "message"),
    [
        (build_corpus([5, 5]), [], 1, "2 speakers cannot fill 3 speaker-disjoint sets"),
        (FILES, ["--dev", "0.5", "--test", "0.6"], 1, "nothing for train"),
        (VALID, ["--dev", "1h"], 1, "utt2dur"),
        (VALID | {"wav.scp": "ann-1 a.wav\n"}, [], 1, "lacks ann-2. Run uttprep fix_data_dir"),
        (FILES, ["--dev", "1.0"], 2, "such as 0.1, 10%, 500 or 2.5h"),
        (FILES, ["--dev", "few"], 2, "such as 0.1, 10%, 500 or 2.5h"),
    ],
)
def test_invalid_arguments_are_rejected(files, options, status, message, tmp_path):
    src = make_directory(tmp_path / "src", files)
    assert message in run_command(
        "split_train_dev_test", *options, src, tmp_path / "dst", status=status
    )


def test_files_added_to_a_set_are_not_overwritten(tmp_path):
    split_sets(tmp_path)
    make_directory(tmp_path / "dst/train", {"feats.scp": "x y\n"})
    output = run_command(
        "split_train_dev_test", "--seed", 1, tmp_path / "src", tmp_path / "dst", status=1
    )
    assert "train/feats.scp" in output


@pytest.mark.parametrize(
    ("name", "line"),
    [("segments", "{} {} 0 1\n"), ("time_map", "{} 1 {} 8000 8000 0 8000 0:8000\n")],
)
def test_sets_by_recording_share_no_recording(name, line, tmp_path):
    utts = [f"u{number:02}" for number in range(40)]
    files = {
        "utt2spk": "".join(f"{utt} speaker\n" for utt in utts),
        name: "".join(line.format(utt, f"r{utt[-1]}") for utt in utts),
    }
    sets = split_sets(tmp_path, "--by", "recording", files=files)
    assert [len({utt[-1] for utt in sets[each]}) for each in SETS] == [8, 1, 1]
    sets = split_sets(tmp_path, "--by", "utterance", "--dev", "3", "--test", "1", files=files)
    assert [len(sets[each]) for each in SETS] == [36, 3, 1]


@pytest.mark.parametrize(
    ("speaker", "is_unknown"), [("u{0}{1}", True), ("r{0}", True), ("s{0}", False)]
)
def test_unknown_speakers_are_reported(speaker, is_unknown, tmp_path):
    pairs = [(recording, index) for recording in range(5) for index in range(2)]
    files = {
        "utt2spk": "".join(f"u{a}{b} {speaker.format(a, b)}\n" for a, b in pairs),
        "segments": "".join(f"u{a}{b} r{a} {b} {b + 1}\n" for a, b in pairs),
    }
    src = make_directory(tmp_path / "src", files)
    output = run_command("split_train_dev_test", src, tmp_path / "dst")
    assert ("cannot keep them apart" in output) == is_unknown


@pytest.mark.parametrize("tables", [{}, {"utt2fingerprint": "u0 1:\n"}], ids=["absent", "partial"])
def test_copies_stay_in_one_set_without_fingerprints(tables, tmp_path):
    speech = {
        f"u{index}": synthesize_sentence(seed) for index, seed in enumerate([0, 1, 2, 3, 1, 2, 3])
    }
    write_speech_directory(src := tmp_path / "src", speech)
    make_directory(src, tables)
    run_command("split_train_dev_test", "--dev", 2, "--test", 2, src, tmp_path / "dst")
    for name in SETS:
        utts = load_table(tmp_path / "dst" / name / "text").keys()
        assert all((f"u{index}" in utts) == (f"u{index + 3}" in utts) for index in (1, 2, 3))


def test_unreadable_audio_is_reported_unless_fingerprint_is_false(tmp_path):
    src = make_directory(tmp_path / "src", VALID | {"wav.scp": format_table(UTTS, "absent.wav")})
    assert "5 unreadable utterances" in run_command("split_train_dev_test", src, tmp_path / "a")
    output = run_command("split_train_dev_test", "--fingerprint", "false", src, tmp_path / "b")
    assert "unreadable utterance" not in output
