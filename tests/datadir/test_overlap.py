import numpy as np
import soundfile
from hypothesis import given, settings
from hypothesis import strategies as st

import uttprep
from helpers import load_table, make_directory
from uttprep.datadir.overlap import find_overlapping_speech

TURNS = st.tuples(st.integers(0, 40), st.integers(1, 20), st.sampled_from("xyz"), st.integers(0, 1))


@settings(max_examples=60)
@given(turns=st.lists(TURNS, min_size=1, max_size=10))
def test_sweep_equals_comparison_of_all_pairs(turns, tmp_path_factory):
    rows = {f"u{i}": (start, start + n, *rest) for i, (start, n, *rest) in enumerate(turns)}
    tables = {
        "segments": "".join(f"{u} r {a / 10} {b / 10} {c}\n" for u, (a, b, _, c) in rows.items()),
        "utt2spk": "".join(f"{utt} {row[2]}\n" for utt, row in rows.items()),
    }
    expected = {
        utt
        for utt, a in rows.items()
        for b in rows.values()
        if a[2] != b[2] and a[3] == b[3] and min(a[1], b[1]) - max(a[0], b[0]) > 4
    }
    data = uttprep.DataDir(make_directory(tmp_path_factory.mktemp("data"), tables))
    assert find_overlapping_speech(data) == expected


def test_flag_is_raised_before_and_after_trimming(tmp_path):
    soundfile.write(tmp_path / "r.wav", np.zeros(80000), 8000)
    tables = {
        "wav.scp": f"r {tmp_path}/r.wav\n",
        "segments": "a r 0 3\nb r 2 5\nc r 4.8 -1\nunknown r 6 8\n",
        "utt2spk": "a x\nb y\nc z\nunknown unknown\n",
    }
    src = make_directory(tmp_path / "src", tables)
    trimmed = uttprep.trim_silence(src, tmp_path / "trimmed", mode="none")
    assert not trimmed.has_file("segments")
    for source in src, trimmed:
        uttprep.filter_data_dir(source, tmp_path / "final")
        assert load_table(tmp_path / "final/flags") == dict.fromkeys("ab", "overlapping_speech")

    subset = uttprep.subset_data_dir(src, tmp_path / "subset", utterance_count=1, first=True)
    trimmed = uttprep.trim_silence(subset, tmp_path / "subset_trimmed", mode="none")
    assert trimmed.read_table("flags.overlap") == {"a": "overlapping_speech"}
