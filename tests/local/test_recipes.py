"""The recipes under egs/, on small corpora in each layout."""

import json
import os
import subprocess
import sys

import numpy as np
import pytest
import soundfile
import soxr

from egs.example_recipes import SPEECH, run_recipe
from helpers import ROOT, load_table, make_directory
from importers.importers import make_textgrid
from sounds import encode_audio


def test_imports_librispeech(tmp_path):
    files = {
        "dev/19/5/19-5.trans.txt": "19-5-0 IT'S A LOT",
        "dev/19/5/19-5-0.flac": SPEECH.read_bytes(),
    }
    out = run_recipe("librispeech", make_directory(tmp_path / "LibriSpeech", files), tmp_path)
    assert load_table(out / "final" / "text") == {"19-5-0": "IT'S A LOT"}


@pytest.mark.parametrize(
    "path", sorted(ROOT.glob("egs/*/settings.conf")), ids=lambda p: p.parent.name
)
def test_settings_select_one_rate_and_drop_empty_utterances(path):
    settings = dict(line.split("=", 1) for line in path.read_text().splitlines() if line[0] != "#")
    expected = {"no_speech"} if path.parent.name == "uasr" else {"no_speech", "empty_text"}
    assert settings["fs"] in ("8000", "16000")
    assert expected <= set(settings["drop-flags"].split(","))


def test_imports_an4(tmp_path):
    src = tmp_path / "an4"
    for part, name in ("train", "an1-fash-b"), ("test", "an2-mmxg-b"):
        make_directory(src, {f"etc/an4_{part}.transcription": f"<s> RUBOUT A B </s> ({name})\n"})
        directory = make_directory(src / "wav" / part / name[4:8], {})
        soundfile.write(directory / f"{name}.sph", *soundfile.read(SPEECH), format="NIST")
    out = run_recipe("an4", src, tmp_path)
    assert load_table(out / "train" / "final" / "text") == {"fash-an1-b": "RUBOUT A B"}
    assert load_table(out / "test" / "final" / "utt2spk") == {"mmxg-an2-b": "mmxg"}


def test_imports_commonvoice(tmp_path):
    clips = make_directory(tmp_path / "fr" / "clips", {})
    samples, rate = soundfile.read(SPEECH)
    for part in "train", "dev", "test":
        soundfile.write(clips / f"{part}.mp3", soxr.resample(samples, rate, 48_000), 48_000)
        rows = f'client_id\tpath\tsentence\tlocale\n{"e" * 128}\t{part}.mp3\t"L’été 2\tfr\n'
        make_directory(clips.parent, {f"{part}.tsv": rows})
    out = run_recipe("commonvoice", clips.parent, tmp_path, "--lang", "fra")
    for part in "train", "dev", "test":
        assert list(load_table(out / part / "final" / "text").values()) == ["l' été deux"]
        (audio,) = load_table(out / part / "final" / "wav.scp").values()
        assert soundfile.info(audio).samplerate == 16_000


def test_whisper_recipe_exports_transcripts_as_written(tmp_path):
    samples = soxr.resample(*soundfile.read(SPEECH), 44_100)
    files = {"a.wav": encode_audio(np.c_[samples, -samples], 44_100), "a.txt": "It's $5, Mr. Lee!"}
    files |= {"empty.flac": SPEECH.read_bytes(), "empty.txt": "..."}
    files |= {"silent.wav": encode_audio(np.zeros(16_000)), "silent.txt": "Hello."}
    corpus, script = make_directory(tmp_path / "corpus", files), ROOT / "egs/whisper/run.sh"
    command = [script, corpus, tmp_path / "out", "--method", "energy", "--align", "false"]
    subprocess.run(command, env=os.environ | {"PYTHON": sys.executable}, check=True)
    row = json.loads((tmp_path / "out/huggingface/metadata.jsonl").read_text())
    info = soundfile.info(tmp_path / "out/huggingface" / row["file_name"])
    assert row["text"] == f"<|0.00|> It's $5, Mr. Lee!<|{info.frames // 320 / 50:.2f}|>"
    assert (info.samplerate, info.channels) == (16_000, 1)
    assert info.duration < soundfile.info(SPEECH).duration


def test_command_line_clears_the_rate_and_flags_of_a_recipe(tmp_path):
    files = {"a.wav": encode_audio(np.zeros(8000), 8000), "a.txt": "oui"}
    options = "--lang=fra", "--fs=none", "--drop-flags=", "--mode=segments"
    out = run_recipe("enriched", make_directory(tmp_path / "corpus", files), tmp_path, *options)
    assert load_table(out / "final/segments") == {"a": "a 0 1"}


def test_imports_enriched_transcriptions(tmp_path):
    grid = make_textgrid({"Transcription": [(0, 0.3, "#"), (0.3, 5, "l(e) p(e)tit + [il y a,ya]")]})
    files = {"Zoé/récit 1.flac": SPEECH.read_bytes(), "Zoé/récit 1.TextGrid": grid.encode("utf-16")}
    final = (
        run_recipe("enriched", make_directory(tmp_path, files), tmp_path, "--lang", "fra") / "final"
    )
    assert load_table(final / "text") == {"Zoé-récit_1-00000300": "le petit + il_y_a"}
    assert load_table(final / "text.faked") == {"Zoé-récit_1-00000300": "l ptit + ya"}
