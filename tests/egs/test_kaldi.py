"""Kaldi's own programs read what we write, and we read what they do."""

import shutil
import subprocess

import kaldiio
import numpy as np
import pytest
import soundfile

from helpers import ROOT, load_table, make_directory, run_uttprep

pytestmark = pytest.mark.skipif(
    not shutil.which("compute-mfcc-feats"), reason="Kaldi's programs are not on PATH"
)


def run_kaldi(*words):
    """The rows that a program prints."""
    output = subprocess.check_output(list(map(str, words)), text=True)
    return dict(line.split(None, 1) for line in output.splitlines())


def parse_numbers(rows):
    return {utt: float(value) for utt, value in rows.items()}


def count_frames(samples):
    return 1 + (int(samples) - 400) // 160


@pytest.fixture(scope="module")
def src(make_corpus, tmp_path_factory):
    """16 kHz WAV, as Kaldi needs, with our intervals."""
    directory = tmp_path_factory.mktemp("kaldi")
    corpus = make_corpus(directory / "corpus")
    make_directory(corpus, {"vad.scp": "\n".join(load_table(corpus / "text"))})
    run_uttprep("trim_silence", "--fs", 16000, corpus, directory / "whole")
    run_uttprep("compute_vad", directory / "whole", directory / "vad")
    return directory / "vad"


@pytest.mark.parametrize("audio_format", ["wav", "wav.ark"])
def test_durations_and_features_agree_with_our_tables(src, tmp_path, audio_format):
    dst = tmp_path / "with space"
    run_uttprep("trim_silence", "--audio-format", audio_format, src, dst)
    wavs, feats = f"scp:{dst}/wav.scp", f"ark:{tmp_path}/feats.ark"
    durations = parse_numbers(run_kaldi("wav-to-duration", wavs, "ark,t:-"))
    assert durations == pytest.approx(parse_numbers(load_table(dst / "utt2dur")), abs=1e-4)
    run_kaldi("compute-mfcc-feats", wavs, feats)
    expected = {
        utt: count_frames(count) for utt, count in load_table(dst / "utt2num_samples").items()
    }
    assert parse_numbers(run_kaldi("feat-to-len", feats, "ark,t:-")) == expected


def test_extract_segments_cuts_the_samples_that_mode_edges_does(src, tmp_path):
    for mode in ("segments", "edges"):
        run_uttprep("trim_silence", "--mode", mode, src, tmp_path / mode)
    listed, ark = tmp_path / "segments", tmp_path / "cut.ark"
    run_kaldi("extract-segments", f"scp:{listed}/wav.scp", listed / "segments", f"ark:{ark}")
    kaldi_samples = {utt: samples for utt, (_, samples) in kaldiio.load_ark(str(ark))}
    trimmed_paths = load_table(tmp_path / "edges/wav.scp")
    assert kaldi_samples.keys() == trimmed_paths.keys()
    for utt, path in trimmed_paths.items():
        assert np.array_equal(kaldi_samples[utt], soundfile.read(path, dtype="int16")[0])


def test_select_voiced_frames_takes_our_kaldi_format(src, tmp_path):
    run_uttprep("compute_vad", "--format", "kaldi", src, tmp_path / "vad")
    run_uttprep("trim_silence", src, tmp_path / "trimmed")
    feats, voiced = f"ark:{tmp_path}/feats.ark", f"ark:{tmp_path}/voiced.ark"
    run_kaldi("compute-mfcc-feats", f"scp:{src}/wav.scp", feats)
    run_kaldi("select-voiced-frames", feats, f"scp:{tmp_path}/vad/vad.scp", voiced)
    counts = parse_numbers(run_kaldi("feat-to-len", voiced, "ark,t:-"))
    seconds = {utt: count / 100 for utt, count in counts.items()}
    assert seconds == pytest.approx(
        parse_numbers(load_table(tmp_path / "trimmed/utt2dur")), abs=0.05
    )


def test_trim_silence_reads_kaldi_compute_vad_output(src, tmp_path):
    feats, ark, scp = f"ark:{tmp_path}/feats.ark", tmp_path / "vad.ark", tmp_path / "vad.scp"
    run_kaldi("compute-mfcc-feats", f"scp:{src}/wav.scp", feats)
    run_kaldi("compute-vad", feats, f"ark,scp:{ark},{scp}")
    run_uttprep("trim_silence", "--vad", scp, src, tmp_path / "dst")
    trimmed = load_table(tmp_path / "dst/wav.scp")
    assert len(trimmed) == 4
    for utt, voiced in kaldiio.load_ark(str(ark)):
        samples = soundfile.read(load_table(src / "wav.scp")[utt])[0][: 160 * len(voiced)]
        assert 0 < voiced.sum() < len(voiced)
        assert np.array_equal(soundfile.read(trimmed[utt])[0], samples[voiced.repeat(160) > 0])


def test_s5_example_writes_valid_features(recipe, kaldi_s5):
    for name in ("utils", "steps"):
        (recipe / name).symlink_to(kaldi_s5 / name)
    make_directory(recipe, {"conf/mfcc.conf": "--use-energy=false\n"})
    for options in ([], ["--pad-end", "0"]):
        example = ROOT / "egs/kaldi/trim_and_mfcc.sh"
        subprocess.run([example, "--lang", "eng", "--fs", "16000", *options], check=True)
        for directory in (recipe / "data/train_trimmed", recipe / "data/test_trimmed"):
            subprocess.run(["utils/validate_data_dir.sh", directory], check=True)
            counts = load_table(directory / "utt2num_samples")
            expected = {utt: count_frames(count) for utt, count in counts.items()}
            assert parse_numbers(load_table(directory / "utt2num_frames")) == expected
