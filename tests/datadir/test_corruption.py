"""Randomly corrupted directories: the tools agree with each other, and lose no utterance."""

import re
import tempfile
from pathlib import Path

from hypothesis import given, settings
from hypothesis import strategies as st

from datadir.cases import ALL_TABLES, RECORDINGS
from datadir.tools import SEGMENTED, format_table, run_command
from helpers import load_table, make_directory

BASES = [ALL_TABLES, SEGMENTED | {"reco2dur": format_table(RECORDINGS, 9), "flags": "cy-1 x\n"}]
INSERTS = ["", " ", "\t", "\n", "\r", "\xa0", "\ufeff", "\x01", "-", "0", "z", "<s>", "\nann-1 2\n"]
edits = st.tuples(
    st.integers(0, 99), st.integers(0, 99), st.integers(0, 12), st.sampled_from(INSERTS)
)


def corrupt_files(files, edits):
    files = dict(files)
    for file_index, offset, cut, insert in edits:
        name = sorted(files)[file_index % len(files)]
        offset %= len(files[name]) + 1
        files[name] = files[name][:offset] + insert + files[name][offset + cut :]
    return files


def check_tools(files):
    with tempfile.TemporaryDirectory() as scratch:
        src, dst = make_directory(Path(scratch, "src"), files), Path(scratch, "dst")
        verdict = run_command("validate_data_dir", src, status=(0, 1))
        run_command("subset_data_dir", "--per-spk", src, 1, Path(scratch, "subset"), status=(0, 1))
        output = run_command(
            "fix_data_dir", "--rename-utts", "--max-drop", 1, src, dst, status=(0, 1)
        )
        if "is valid" in verdict:
            assert load_table(dst / "dropped") == {}
        if not dst.exists():
            assert "only 0 of" in output or "is empty" in output
            return
        run_command("validate_data_dir", dst)
        assert "nothing to fix" in run_command("fix_data_dir", dst)
        old_ids = dst / "utt2old_id"
        kept = load_table(old_ids).values() if old_ids.exists() else load_table(dst / "utt2spk")
        listed = set(re.findall(r"(?m)^([!-~]+) ", files["text"] + "\n" + files["utt2spk"]))
        assert listed <= {*kept, *load_table(dst / "dropped")}
        assert set(kept).isdisjoint(load_table(dst / "dropped"))


@settings(max_examples=100)
@given(st.sampled_from(BASES), st.lists(edits, max_size=4))
def test_fix_makes_any_directory_valid(base, edits):
    check_tools(corrupt_files(base, edits))
