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
from helpers import load_table, make_directory


@pytest.mark.parametrize(
    ("words", "selected"),
    [
        ([2], ["ann-2", "cy-1"]),
        ([5], UTTS),
        (["--first", 2], UTTS[:2]),
        (["--last", 2], UTTS[3:]),
        (["--shortest", 3], ["ann-1", "ann-2", "bob-2"]),
        (["--per-spk", 1], ["ann-1", "bob-1", "cy-1"]),
        (["--per-spk", 9], UTTS),
    ],
)
def test_selection_methods(words, selected, tmp_path):
    dst = tmp_path / "dst"
    run_command(
        "subset_data_dir", *words[:-1], make_directory(tmp_path / "src", SEGMENTED), words[-1], dst
    )
    assert list(load_table(dst / "text")) == selected
    assert sorted([*selected, *load_table(dst / "dropped")]) == UTTS
    run_command("validate_data_dir", dst)


@pytest.mark.parametrize(
    ("option", "content"),
    [
        ("--utt-list", "\ufeffbob-2\r\n\r\nbob-1 and more\r\nzed"),
        ("--spk-list", "zed\r\nbob\r\nbob\r\n".encode("utf-16")),
    ],
)
def test_id_list_options(option, content, tmp_path):
    make_directory(tmp_path, {"list": content})
    src = make_directory(tmp_path / "src", VALID | {"flags": "ann-1 x\nbob-1 y\n"})
    output = run_command("subset_data_dir", option, tmp_path / "list", src, tmp_path / "dst")
    assert load_table(tmp_path / "dst/spk2utt") == {"bob": "bob-1 bob-2"}
    assert load_table(tmp_path / "dst/flags") == {"bob-1": "y"}
    assert "\n  zed" in output


def test_subset_reruns_after_change_and_never_replaces_source(tmp_path):
    src = make_directory(tmp_path / "src", VALID)
    run_command("subset_data_dir", src, 1, tmp_path / "dst")
    assert "up to date" in run_command("subset_data_dir", src, 1, tmp_path / "dst")
    run_command(
        "subset_data_dir",
        make_directory(src, {"text": format_table(UTTS, "new")}),
        1,
        tmp_path / "dst",
    )
    assert load_table(tmp_path / "dst/text") == {"cy-1": "new"}
    assert "would replace SRC" in run_command("subset_data_dir", src, 1, tmp_path, status=2)


def test_speakers_option_samples_whole_speakers_by_seed(tmp_path):
    src = make_directory(tmp_path / "src", build_corpus([3] * 20))
    samples = []
    for seed in 0, 1, 0:
        run_command("subset_data_dir", "--speakers", "--seed", seed, src, 10, tmp_path / "dst")
        samples.append(load_table(tmp_path / "dst/spk2utt"))
        assert [len(utts.split()) for utts in samples[-1].values()] == [3] * 4
    assert samples[0] == samples[2] != samples[1]


@pytest.mark.parametrize(
    ("words", "status", "message"),
    [
        (["src", 6], 1, "has only 5 utterances"),
        (["--shortest", "src", 2], 1, "a complete utt2num_frames or segments or utt2dur"),
        (["--utt-list", "src/spk2utt", "src"], 1, "it has ann, and SRC has ann-1"),
        (["--first", "--last", "src", 2], 2, "mutually exclusive"),
        (["src"], 2, "give SRC N DST"),
        (["--utt-list", "src/text", "src", 2], 2, "give SRC N DST"),
    ],
)
def test_invalid_arguments_are_rejected(words, status, message, tmp_path, monkeypatch):
    make_directory(tmp_path / "src", VALID | {"utt2dur": format_table(UTTS[1:], 1)})
    monkeypatch.chdir(tmp_path)
    assert message in run_command("subset_data_dir", *words, "dst", status=status)
    assert not (tmp_path / "dst").exists()


@pytest.mark.parametrize("flags", [[], ["--first"], ["--last"], ["--per-spk"]])
@pytest.mark.parametrize("count", [1, 7, 60])
def test_selection_matches_kaldi(flags, count, tmp_path, kaldi_s5):
    src = make_directory(tmp_path / "src", build_corpus([30, 1, 7, 15, 22]))
    run_command("subset_data_dir", *flags, src, count, tmp_path / "ours")
    assert (
        run_kaldi_script(kaldi_s5, "subset_data_dir", *flags, src, count, tmp_path / "kaldi") == 0
    )
    ours, expected = read_visible_files(tmp_path / "ours"), read_visible_files(tmp_path / "kaldi")
    assert {name: ours[name] for name in expected} == {
        name: text.replace(" \n", "\n") for name, text in expected.items()
    }


@pytest.mark.parametrize(
    ("old", "new", "status", "message"),
    [
        ("", "", 0, "2 utterances (9.0 s) out"),
        ("\n", " \r\n", 0, "2 utterances"),
        ("s000-0001 ", "s000-0001  ", 0, "2 utterances"),
        ("s000-0005 ", "s000-00050 ", 0, "lacks 1 id, such as s000-0005"),
        ("in s000-0005", "\0", 1, "NUL bytes"),
        ("s000-0005 ", "s000-0001 ", 1, "conflicting values"),
        ("in s000-0008\n", "in s000-0008\ns000-0001 other\n", 1, "conflicting values"),
        ("s000-0008 said in s000-0008\n", "", 0, "lacks 1 id, such as s000-0008"),
    ],
)
def test_small_subset_normalizes_and_checks_whole_tables(old, new, status, message, tmp_path):
    files = build_corpus([9])
    src = make_directory(tmp_path / "src", files | {"text": files["text"].replace(old, new)})
    dst = tmp_path / "dst"
    assert message in run_command("subset_data_dir", "--first", src, 2, dst, status=status)
    if not status:
        assert read_visible_files(dst).items() > build_corpus([2]).items()
