import pytest

from datadir.cases import ALL_TABLES, build_speaker_tables
from datadir.tools import SEGMENTED, VALID, read_visible_files, run_command, run_kaldi_script
from helpers import make_directory

AFFIXES = ["--utt-prefix", "x-", "--spk-prefix", "x-", "--utt-suffix", "_r", "--spk-suffix", "_s"]


def copy_directory(directory, files, *options):
    source = make_directory(directory / "src", files)
    run_command("copy_data_dir", *options, source, directory / "dst")
    return read_visible_files(directory / "dst")


def test_copy_without_options_only_normalizes(tmp_path):
    files = VALID | {"text": VALID["text"].replace("\n", "\r\n")}
    assert copy_directory(tmp_path, files) == VALID | {"dropped": ""}


def test_affixes_rename_ids_in_every_file(tmp_path):
    extras = {
        "ctm": "cy-1 1 0 1 cy-1\n",
        "utt2channel": "cy-1 1\n",
        "spk2age": "ann 3\nbob 4\ncy 5\n",
    }
    files = copy_directory(tmp_path, SEGMENTED | extras, *AFFIXES)
    assert files["utt2spk"].endswith("x-cy-1_r x-cy_s\n")
    assert files["utt2uniq"].endswith("x-cy-1_r cy-1\n")
    assert files["segments"].endswith("x-cy-1_r recC 0 9\n")
    assert files["spk2age"].endswith("x-cy_s 5\n")
    assert (files["ctm"], files["utt2channel"]) == ("x-cy-1_r 1 0 1 cy-1\n", "x-cy-1_r 1\n")
    assert files["wav.scp"] == SEGMENTED["wav.scp"]
    run_command("validate_data_dir", tmp_path / "dst")


def test_recordings_are_renamed_without_segments(tmp_path):
    files = copy_directory(tmp_path, ALL_TABLES, "--utt-prefix", "x-")
    assert files["reco2file_and_channel"].startswith("x-ann-1 x A\n")
    assert files["utt2uniq"].startswith("x-ann-1 en\n")
    run_command("validate_data_dir", tmp_path / "dst")


@pytest.mark.parametrize(
    ("options", "status", "message"),
    [
        (["--spk-suffix", "_a"], 1, "which Kaldi rejects"),
        (["--utt-prefix", "a b"], 2, "whitespace"),
    ],
)
def test_invalid_affix_is_rejected(options, status, message, tmp_path):
    source = make_directory(
        tmp_path / "src", build_speaker_tables(**{"s1-1": "s1", "s10-1": "s10"})
    )
    assert message in run_command(
        "copy_data_dir", *options, source, tmp_path / "dst", status=status
    )


@pytest.mark.parametrize("files", [VALID, SEGMENTED], ids=["whole", "segmented"])
def test_result_matches_kaldi(files, tmp_path, kaldi_s5):
    actual = copy_directory(tmp_path, files, *AFFIXES)
    options = [*AFFIXES, "--validate-opts", "--non-print"]
    assert (
        run_kaldi_script(kaldi_s5, "copy_data_dir", *options, tmp_path / "src", tmp_path / "kaldi")
        == 0
    )
    # Kaldi writes utt2uniq, and then moves it to .backup, because SRC has none.
    expected = read_visible_files(tmp_path / "kaldi") | {"dropped": ""}
    expected |= read_visible_files(tmp_path / "kaldi/.backup")
    assert actual == {name: text.replace(" \n", "\n") for name, text in expected.items()}
