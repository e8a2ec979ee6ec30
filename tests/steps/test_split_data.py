import os
import random

import pytest

from datadir.tools import (
    SEGMENTED,
    UTTS,
    VALID,
    build_corpus,
    format_table,
    read_visible_files,
    run_command,
    run_kaldi_script,
)
from helpers import load_table, make_directory, run_uttprep


def read_parts(directory):
    return [
        read_visible_files(directory / str(n))
        for n in range(1, len(list(directory.glob("[0-9]*"))) + 1)
    ]


def test_parts_are_valid_and_concatenate_to_source(tmp_path):
    files = build_corpus([9, 1, 1, 1, 3, 3, 4, 5])
    run_command("split_data", make_directory(tmp_path, files), 3)
    parts = read_parts(tmp_path / "split3")
    assert [part["text"].count("\n") for part in parts] == [9, 9, 9]
    assert {name: "".join(part[name] for part in parts) for name in parts[0]} == files
    assert sorted(os.listdir(tmp_path / "split3")) == [".uttprep", "1", "2", "3"]
    for number in "123":
        run_command("validate_data_dir", tmp_path / "split3" / number)


def test_per_utt_splits_speakers_and_recordings(tmp_path):
    others = {"flags": "cy-1 clipping\n", "stm": ";; x\nrecB A\nrecC A\n", "frame_shift": "0.01\n"}
    run_command(
        "split_data",
        "--per-utt",
        make_directory(tmp_path, SEGMENTED | others | {"oov": "no 1\nday 1\n"}),
        2,
    )
    first, second = read_parts(tmp_path / "split2utt")
    assert first["spk2utt"] == "ann ann-1 ann-2\nbob bob-1\n"
    assert first["wav.scp"] == "recA a.wav\nrecB b.wav\n"
    assert second["wav.scp"] == "recB b.wav\nrecC c.wav\n"
    assert (first["flags"], second["flags"]) == ("", others["flags"])
    assert (first["stm"], second["stm"]) == (";; x\nrecB A\n", others["stm"])
    assert first["frame_shift"] == second["frame_shift"] == "0.01\n"
    assert (first["oov"], second["oov"]) == ("day 1\n", "no 1\n")


def test_interleaved_speakers_are_not_split(tmp_path):
    run_command(
        "split_data", make_directory(tmp_path, VALID | {"utt2spk": format_table(UTTS, *"babab")}), 2
    )
    assert [part["spk2utt"] for part in read_parts(tmp_path / "split2")] == [
        "a ann-2 bob-2\n",
        "b ann-1 bob-1 cy-1\n",
    ]


def test_split_reruns_only_after_a_change(tmp_path):
    run_command("split_data", make_directory(tmp_path, VALID), 2)
    assert "up to date" in run_command("split_data", tmp_path, 2)
    run_command("split_data", make_directory(tmp_path, {"text": format_table(UTTS, "new")}), 2)
    assert set(load_table(tmp_path / "split2/2/text").values()) == {"new"}


@pytest.mark.parametrize(
    ("files", "words", "message"),
    [
        (VALID, [4], "3 speakers cannot fill 4 parts"),
        (VALID, ["--per-utt", 6], "5 utterances cannot fill 6 parts"),
        (VALID | {"text": VALID["text"] + "ann-1 other\n"}, [2], "line 6: ann-1 other"),
        (VALID | {"utt2spk": VALID["utt2spk"] + "zed\n"}, [2], "no valid line for zed"),
    ],
)
def test_rejected_split_writes_nothing(files, words, message, tmp_path):
    assert message in run_command("split_data", make_directory(tmp_path, files), *words, status=1)
    assert sorted(os.listdir(tmp_path)) == sorted(files)


def test_ids_that_only_some_tables_have_are_reported(tmp_path):
    output = run_command(
        "split_data",
        make_directory(tmp_path, VALID | {"text": format_table([*UTTS[1:], "z"], "x")}),
        2,
    )
    assert "lacks 1 id, such as ann-1" in output
    assert "omitted 1 unknown id" in output


@pytest.mark.parametrize("seed", range(6))
def test_parts_match_kaldi(seed, tmp_path, kaldi_s5):
    generator = random.Random(seed)
    files = build_corpus([generator.choice([1, 2, 5, 40]) for _ in range(generator.randint(9, 40))])
    flags, count = ["--per-utt"] * (seed == 0), generator.randint(2, 9)
    run_command("split_data", *flags, make_directory(tmp_path / "ours", files), count)
    assert (
        run_kaldi_script(
            kaldi_s5, "split_data", *flags, make_directory(tmp_path / "kaldi", files), count
        )
        == 0
    )
    name = f"split{count}{'utt' * len(flags)}"
    assert read_parts(tmp_path / "ours" / name) == read_parts(tmp_path / "kaldi" / name)


def test_rebuilding_source_removes_stale_split(tmp_path):
    src, dst = make_directory(tmp_path / "src", {"text": "a x\nb y\nc z\n"}), tmp_path / "dst"
    run_uttprep("filter_data_dir", src, dst)
    run_uttprep("split_data", dst, 2)
    make_directory(src, {"text": "a x\nb y\n"})
    assert "split2" in run_uttprep("filter_data_dir", src, dst, status=1).stderr
    run_uttprep("filter_data_dir", "--force", "true", src, dst)
    assert not (dst / "split2").exists()


@pytest.mark.parametrize(
    ("words", "output_directory", "expected"),
    [
        (["split_data", "src", 2], "src/split2", {}),
        (["subset_data_dir", "--first", "src", 3, "dst"], "dst", {"bob-2": "not chosen"}),
        (["copy_data_dir", "--spk-prefix", "x", "src", "dst"], "dst", {}),
    ],
)
def test_utterance_missing_from_utt2spk_is_listed_in_dropped(
    words, output_directory, expected, tmp_path, monkeypatch
):
    files = VALID | {"utt2spk": VALID["utt2spk"].replace("cy-1 cy\n", "")}
    make_directory(tmp_path / "src", files)
    monkeypatch.chdir(tmp_path)
    run_command(*words)
    dropped = load_table(tmp_path / output_directory / "dropped")
    assert dropped == expected | {"cy-1": "not in utt2spk"}
