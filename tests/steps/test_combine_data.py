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
    write_silence,
)
from helpers import load_table, make_directory

OTHER = {"utt2spk": "bea-1 bea\n", "text": "bea-1 hello\n", "wav.scp": "bea-1 bea.wav\n"}


def combine_sources(directory, *sources, options=(), status=0):
    paths = [
        make_directory(directory / f"src{number}", files) for number, files in enumerate(sources)
    ]
    output = run_command("combine_data", *options, directory / "dst", *paths, status=status)
    return status or read_visible_files(directory / "dst"), output


def test_combine_inverts_split(tmp_path):
    files = build_corpus([4, 9, 2]) | {"flags": "s001-0002 clipping\n", "frame_shift": "0.01\n"}
    run_command("split_data", "--per-utt", make_directory(tmp_path / "src", files), 4)
    run_command("combine_data", tmp_path / "dst", *(tmp_path / "src/split4utt" / n for n in "3142"))
    assert read_visible_files(tmp_path / "dst") == files | {"dropped": ""}


def test_identical_utterances_are_merged(tmp_path):
    assert combine_sources(tmp_path, VALID, VALID)[0] == VALID | {"dropped": ""}


def test_tokenizer_options_are_kept_only_if_every_source_has_them(tmp_path):
    options = {"tokenizer.json": '{"format_version": 1, "options": {"lang": "eng"}}'}
    assert "tokenizer.json" in combine_sources(tmp_path / "a", VALID | options, OTHER | options)[0]
    assert "tokenizer.json" not in combine_sources(tmp_path / "b", VALID | options, OTHER)[0]


def test_combine_rejects_conflicting_values(tmp_path):
    _, output = combine_sources(
        tmp_path, VALID, VALID | {"wav.scp": format_table(UTTS, "other.wav")}, status=1
    )
    assert "src0/wav.scp: ann-1 a1.wav" in output
    assert "src1/wav.scp: ann-1 other.wav" in output
    assert not (tmp_path / "dst").exists()


def test_files_missing_from_some_sources(tmp_path):
    extras = dict.fromkeys(["utt2lang", "utt2uniq"], format_table(UTTS, "x"))
    files, output = combine_sources(
        tmp_path, VALID | extras | {"flags": "cy-1 x\n", "words": "a 1\n"}, OTHER
    )
    assert "wrote utt2lang as utt2lang.aside" in output
    assert files.keys() == {*VALID, "utt2lang.aside", "utt2uniq", "flags", "dropped"}
    assert load_table(tmp_path / "dst/utt2uniq")["bea-1"] == "bea-1"
    run_command("validate_data_dir", tmp_path / "dst")


@pytest.mark.parametrize(("extra", "end"), [({"utt2dur": "bea-1 7\n"}, "7"), ({}, "1.5")])
def test_segments_are_made_where_absent(extra, end, tmp_path):
    audio = write_silence(tmp_path / "bea.wav", 1.5)
    combine_sources(tmp_path, SEGMENTED, OTHER | {"wav.scp": f"bea-1 {audio}\n"} | extra)
    assert load_table(tmp_path / "dst/segments")["bea-1"] == f"bea-1 0 {end}"
    run_command("validate_data_dir", tmp_path / "dst")


def test_word_counts_are_recomputed(tmp_path):
    first = VALID | {
        "text": format_table(UTTS, "hello you"),
        "words": "hello 5\nyou 5\n",
        "oov": "you 5\n",
    }
    files, _ = combine_sources(tmp_path, first, OTHER | {"words": "hello 1\n", "oov": ""})
    assert (files["words"], files["oov"]) == ("hello 6\nyou 5\n", "you 5\n")


def test_files_of_unknown_format(tmp_path):
    first = VALID | {"ctm": "cy-1 2\ncy-1 1\nann-1 3\n", "notes": "one\n", "list": "b\na\n"}
    second = OTHER | {"ctm": "bea-1 4", "notes": "two\n", "list": "c\n"}
    files, output = combine_sources(tmp_path, first, second)
    assert files["ctm"] == "ann-1 3\nbea-1 4\ncy-1 2\ncy-1 1\n"
    assert "omitted notes, because it differs" in output
    assert (
        combine_sources(tmp_path, first, second, options=["--extra-files", "list"])[0]["list"]
        == "a\nb\nc\n"
    )


def test_result_is_fixed_unless_skip_fix(tmp_path):
    lacking = VALID | {"text": format_table(UTTS[1:], "x")}
    assert combine_sources(tmp_path, lacking, OTHER)[0]["dropped"] == "ann-1 not in text\n"
    files, _ = combine_sources(tmp_path, lacking, OTHER, options=["--skip-fix", "true"])
    assert files["dropped"] == ""
    assert files["spk2utt"].startswith("ann ann-1 ann-2\nbea bea-1\n")


def test_conflicting_cmvn_is_renamed_aside(tmp_path):
    second = {name: text.replace("bea", "cy").replace("-1", "-2") for name, text in OTHER.items()}
    first = VALID | {"cmvn.scp": format_table(["ann", "bob", "cy"], "a.ark:1")}
    files, output = combine_sources(tmp_path, first, second | {"cmvn.scp": "cy b.ark:1\n"})
    assert "cmvn.scp" not in files
    assert "conflicting values" in output


def test_features_must_share_a_frame_shift(tmp_path):
    first = VALID | {"feats.scp": format_table(UTTS, "x"), "frame_shift": "0.01\n"}
    second = OTHER | {"feats.scp": "bea-1 x\n", "frame_shift": "0.03\n"}
    assert "frame_shift" in combine_sources(tmp_path, first, second, status=1)[1]


def test_combine_never_overwrites_source_or_unmanaged_directory(tmp_path):
    first, second = make_directory(tmp_path / "a", VALID), make_directory(tmp_path / "b", OTHER)
    run_command("combine_data", first, first, second, status=2)
    run_command("combine_data", first, second, status=1)
    assert read_visible_files(first) == VALID


def test_changed_source_is_combined_again(tmp_path):
    combine_sources(tmp_path, VALID, OTHER)
    assert "up to date" in combine_sources(tmp_path, {}, {})[1]
    assert "bea-1 bye\n" in combine_sources(tmp_path, {}, {"text": "bea-1 bye\n"})[0]["text"]


def test_result_matches_kaldi(tmp_path, kaldi_s5):
    files, _ = combine_sources(tmp_path, VALID | {"utt2uniq": format_table(UTTS, "u")}, OTHER)
    sources = tmp_path / "src0", tmp_path / "src1"
    assert run_kaldi_script(kaldi_s5, "combine_data", tmp_path / "kaldi", *sources) == 0
    assert files == read_visible_files(tmp_path / "kaldi") | {"dropped": ""}


def test_conflict_with_default_segments_shows_both_lines(tmp_path):
    _, output = combine_sources(tmp_path, SEGMENTED, VALID, status=1)
    assert "src0/segments: ann-1 " in output
    assert "src1, which has no segments: ann-1 ann-1 0 " in output


@pytest.mark.parametrize("name", ["text", "wav.scp"])
def test_combine_rejects_source_without_required_table(name, tmp_path):
    partial = {key: content for key, content in OTHER.items() if key != name}
    assert f"src1 has no {name}" in combine_sources(tmp_path, VALID, partial, status=1)[1]
    files, _ = combine_sources(tmp_path, VALID, partial, options=["--skip-fix", "true"])
    assert files[name] == VALID[name]


def test_channels_alignments_and_original_text_survive(tmp_path):
    extras = {
        "utt2channel": "bea-1 1\n",
        "ctm": "bea-1 1 0 1 hello\n",
        "text.original": "bea-1 Hello!\n",
    }
    files, _ = combine_sources(tmp_path, VALID, OTHER | extras)
    assert (files["utt2channel"], files["ctm"]) == (extras["utt2channel"], extras["ctm"])
    assert "ann-2 it is\nbea-1 Hello!\n" in files["text.original"]
    run_command("validate_data_dir", tmp_path / "dst")
