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


def test_vad_scp_reader_equals_espnet_reader(corpus, tmp_path):
    module = pytest.importorskip("espnet2.fileio.vad_scp", reason="ESPnet is not installed")
    soundfile.write(corpus / "audio/bob-2.flac", np.zeros(12345), 16000)
    run_uttprep("compute_vad", corpus, tmp_path / "vad")
    path = str(tmp_path / "vad/vad.scp")
    espnet_table, uttprep_table = module.VADScpReader(path), VADScpReader(path)
    assert len(espnet_table) == 4 and any(
        len(intervals) > 1 for intervals in uttprep_table.values()
    )
    assert dict(espnet_table) == dict(uttprep_table)
    assert (espnet_table.fname, espnet_table.dtype, espnet_table.data) == (
        uttprep_table.fname,
        uttprep_table.dtype,
        uttprep_table.data,
    )


def test_espnet_trimming_differs_by_at_most_one_sample(espnet_recipe, test_data):
    run_uttprep("prepare_librispeech", test_data / "speech/librispeech", "data/read")
    subprocess.run([ROOT / "egs/espnet/vad_based_trim.sh", "read"], check=True)
    run_uttprep("trim_silence", "data/read_vad", "data/trimmed")
    espnet_table, uttprep_table = (
        load_table("dump/raw/read/wav.scp"),
        load_table("data/trimmed/wav.scp"),
    )
    sources = load_table("data/read/wav.scp")
    assert len(espnet_table) == len(uttprep_table) == 104
    for utt, intervals in VADScpReader("data/read_vad/vad.scp").items():
        source, rate = soundfile.read(sources[utt])
        exact = [(round(start * rate), round(end * rate)) for start, end in intervals]
        # ESPnet truncates the start and the length.
        cut = [(int(a * rate), int(a * rate) + int((b - a) * rate)) for a, b in intervals]
        for path, pieces in (uttprep_table[utt], exact), (espnet_table[utt], cut):
            joined = np.concatenate([source[start:stop] for start, stop in pieces])
            assert np.array_equal(soundfile.read(path)[0], joined)
        assert np.abs(np.subtract(exact, cut)).max() <= 1


def test_finish_data_output_passes_espnet_formatting(espnet_recipe):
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
