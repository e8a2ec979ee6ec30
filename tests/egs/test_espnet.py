"""ESPnet's own code reads what we write."""

import os
import subprocess
from pathlib import Path

import numpy as np
import pytest
import soundfile

from helpers import ROOT, load_table, run_uttprep
from uttprep import VADScpReader


@pytest.fixture
def espnet_recipe(recipe):
    if not (root := os.environ.get("ESPNET_ROOT")):
        pytest.skip("ESPNET_ROOT is unset, so ESPnet's scripts are not at hand")
    for name in ("utils", "scripts", "pyscripts"):
        (recipe / name).symlink_to(Path(root, "egs2/TEMPLATE/asr1", name))
    return recipe


def test_their_reader_gives_the_values_that_ours_does(corpus, tmp_path):
    module = pytest.importorskip("espnet2.fileio.vad_scp", reason="ESPnet is not installed")
    soundfile.write(corpus / "audio/bob-2.flac", np.zeros(12345), 16000)
    run_uttprep("compute_vad", corpus, tmp_path / "vad")
    path = str(tmp_path / "vad/vad.scp")
    theirs, ours = module.VADScpReader(path), VADScpReader(path)
    assert len(theirs) == 4 and any(len(intervals) > 1 for intervals in ours.values())
    assert dict(theirs) == dict(ours)
    assert (theirs.fname, theirs.dtype, theirs.data) == (ours.fname, ours.dtype, ours.data)


def test_their_trimming_by_our_intervals_is_ours_to_within_a_sample(espnet_recipe, test_data):
    run_uttprep("prepare_librispeech", test_data / "speech/librispeech", "data/read")
    subprocess.run([ROOT / "egs/espnet/vad_based_trim.sh", "read"], check=True)
    run_uttprep("trim_silence", "data/read_vad", "data/ours")
    theirs, ours = load_table("dump/raw/read/wav.scp"), load_table("data/ours/wav.scp")
    sources = load_table("data/read/wav.scp")
    assert len(theirs) == len(ours) == 104
    for utt, intervals in VADScpReader("data/read_vad/vad.scp").items():
        source, rate = soundfile.read(sources[utt])
        exact = [(round(start * rate), round(end * rate)) for start, end in intervals]
        # ESPnet truncates the start and the length.
        cut = [(int(a * rate), int(a * rate) + int((b - a) * rate)) for a, b in intervals]
        for path, pieces in (ours[utt], exact), (theirs[utt], cut):
            joined = np.concatenate([source[start:stop] for start, stop in pieces])
            assert np.array_equal(soundfile.read(path)[0], joined)
        assert np.abs(np.subtract(exact, cut)).max() <= 1


def test_the_data_sh_example_gives_sets_that_their_next_stage_takes(espnet_recipe):
    example = [ROOT / "egs/espnet/finish_data.sh", "--lang", "eng", "--audio-format", "flac"]
    subprocess.run(example, check=True)
    for name in ("train_trimmed", "dev_trimmed", "test_trimmed"):
        copy = ["utils/copy_data_dir.sh", "--validate_opts", "--non-print"]
        subprocess.run([*copy, f"data/{name}", f"dump/{name}"], check=True)
        format_wav = ["scripts/audio/format_wav_scp.sh", "--nj", "1", "--audio-format", "flac"]
        subprocess.run([*format_wav, f"data/{name}/wav.scp", f"dump/{name}"], check=True)
        assert load_table(f"dump/{name}/utt2num_samples") == load_table(
            f"data/{name}/utt2num_samples"
        )
