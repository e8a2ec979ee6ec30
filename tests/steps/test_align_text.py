import logging
import shutil
import sys

import numpy as np
import pytest
import soundfile
import soxr

from helpers import load_table, make_directory, run_uttprep
from synthetic_speech import (
    RATE,
    Speech,
    concatenate_speech,
    synthesize_sentence,
    write_speech_directory,
)
from uttprep.annotations.ctm import read_ctm
from uttprep.annotations.textgrid import read_tiers
from uttprep.errors import DataError, UsageError
from uttprep.steps.align_text import align_text
from uttprep.steps.segment_data import segment_data

SENTENCES = {f"u{seed:02d}": synthesize_sentence(seed) for seed in range(60)}
UNSEEN = synthesize_sentence(100)


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    directory = tmp_path_factory.mktemp("trained")
    write_speech_directory(directory / "src", SENTENCES, u07=" ".join(UNSEEN.words))
    align_text(directory / "src", directory / "dst", textgrid=True)
    return directory


@pytest.fixture
def saved_model(trained):
    return {"acoustic_model": trained / "dst/acoustic_model.npz"}


def read_times(directory, key):
    return np.array(
        [(word.start, word.end) for word in read_ctm(directory / "ctm") if word.key == key]
    )


def test_training_finds_word_times_and_the_wrong_transcript(trained):
    assert load_table(trained / "dst/flags.alignment") == {"u07": "transcript_mismatch"}
    errors = [
        read_times(trained / "dst", key) - SENTENCES[key].times for key in SENTENCES if key != "u07"
    ]
    assert np.quantile(np.abs(errors), 0.9) < 0.04
    (tier,) = read_tiers((trained / "dst/textgrid/u01.TextGrid").read_text())
    assert [entry.label for entry in tier.entries if entry.label] == SENTENCES["u01"].words


def test_output_is_the_same_for_any_job_count(trained, tmp_path):
    run_uttprep("align_text", "--nj", 3, trained / "src", tmp_path / "dst")
    for name in "ctm", "utt2mismatch", "flags.alignment", "acoustic_model.npz":
        assert (tmp_path / "dst" / name).read_bytes() == (trained / "dst" / name).read_bytes()


def test_an_edit_realigns_one_utterance_and_marks_the_wrong_words(
    trained, saved_model, tmp_path, caplog
):
    caplog.set_level(logging.INFO, "uttprep")
    source = shutil.copytree(trained / "src", tmp_path / "src")
    align_text(source, tmp_path / "dst", **saved_model)
    # Training passes its features on to the jobs, and a saved model computes them again.
    assert (tmp_path / "dst/ctm").read_bytes() == (trained / "dst/ctm").read_bytes()
    old_text = " ".join(SENTENCES["u01"].words[-3:])
    (source / "text").write_text(
        (source / "text").read_text().replace(old_text, "sisisi sisisi sisisi")
    )
    align_text(source, tmp_path / "dst", **saved_model)
    assert "reusing 59 of 60" in caplog.text
    doubtful = [
        word.confidence < 0.5 for word in read_ctm(tmp_path / "dst/ctm") if word.key == "u01"
    ]
    assert not any(doubtful[:4]) and all(doubtful[5:])


@pytest.mark.parametrize("seconds", [0.001, 4, 40])
def test_degenerate_utterances_get_a_result(saved_model, tmp_path, seconds):
    samples = np.resize(UNSEEN.samples, int(seconds * RATE))
    texts = {
        "empty": "",
        "han": "你好 世界 谢谢 再见",
        "long": "mala " * 3000,
        "tags": "<unk> [noise]",
    }
    speech = dict.fromkeys(texts, Speech(samples, [], [])) | {
        "silent": UNSEEN._replace(samples=samples * 0)
    }
    source = write_speech_directory(tmp_path / "src", speech, **texts)
    align_text(source, tmp_path / "dst", **saved_model, textgrid=True)
    tokens = " ".join(load_table(source / "text").values()).split()
    assert [word.word for word in read_ctm(tmp_path / "dst/ctm")] == tokens
    assert all(word.end <= seconds + 1e-4 for word in read_ctm(tmp_path / "dst/ctm"))
    flagged = load_table(tmp_path / "dst/flags.alignment").keys()
    assert flagged >= {"long", "silent"} and (seconds < 1 or "empty" in flagged)
    assert ("tags" in flagged) == (seconds != 4)


def test_channel_sample_rate_segment_and_faked_text_are_honoured(saved_model, tmp_path):
    samples = soxr.resample(np.r_[np.zeros(RATE), UNSEEN.samples], RATE, 44100)
    soundfile.write(tmp_path / "r.wav", np.c_[samples[::-1], samples], 44100)
    files = {
        "wav.scp": f"r {tmp_path / 'r.wav'}\n",
        "segments": "a r 1 -1\n",
        "utt2channel": "a 1\n",
        "text": f"a {'|'.join(['xxxxyyyyxxxx', 'yyyy', *UNSEEN.words[1:]])}\n",
        "text.faked": f"a {'|'.join(UNSEEN.words)}\n",
    }
    align_text(
        make_directory(tmp_path / "src", files), tmp_path / "dst", **saved_model, delimiter="|"
    )
    assert np.abs(read_times(tmp_path / "dst", "a")[2:] - UNSEEN.times[1:]).max() < 0.06
    assert load_table(tmp_path / "dst/flags.alignment") == {}


def test_channel_option_selects_the_aligned_channel(saved_model, tmp_path):
    soundfile.write(tmp_path / "a.wav", np.c_[UNSEEN.samples[::-1], UNSEEN.samples / 4], RATE)
    files = {"wav.scp": f"a {tmp_path / 'a.wav'}\n", "text": f"a {' '.join(UNSEEN.words)}\n"}
    source, model = make_directory(tmp_path / "src", files), saved_model["acoustic_model"]
    run_uttprep("align_text", "--channel", 1, "--acoustic-model", model, source, tmp_path / "dst")
    assert np.abs(read_times(tmp_path / "dst", "a") - UNSEEN.times).max() < 0.06
    assert load_table(tmp_path / "dst/flags.alignment") == {}


def test_lexicon_phones_replace_letters_that_say_nothing(tmp_path):
    words = sorted({word for each in SENTENCES.values() for word in each.words})
    lexicon = "".join(f"w{index} {' '.join(word.upper())}\n" for index, word in enumerate(words))
    texts = {
        key: " ".join(f"w{words.index(word)}" for word in each.words)
        for key, each in SENTENCES.items()
    }
    source = make_directory(
        write_speech_directory(tmp_path / "src", SENTENCES, **texts), {"lexicon.txt": lexicon}
    )
    align_text(source, tmp_path / "dst", vocab=source / "lexicon.txt")
    assert np.abs(read_times(tmp_path / "dst", "u03") - SENTENCES["u03"].times).max() < 0.07
    with pytest.raises(DataError, match="trained on phones"):
        align_text(source, tmp_path / "other", acoustic_model=tmp_path / "dst/acoustic_model.npz")


def test_a_long_recording_is_trained_on_and_cut_without_its_preamble_or_unspoken_text(tmp_path):
    preamble = concatenate_speech([synthesize_sentence(seed) for seed in range(200, 205)])
    chapter = concatenate_speech([preamble._replace(words=[], times=[]), *SENTENCES.values()])
    unspoken = synthesize_sentence(300, 40).words
    text = " ".join([*chapter.words[:160], *unspoken, *chapter.words[160:]])
    source = write_speech_directory(tmp_path / "src", {"a": chapter, "b": UNSEEN}, a=text)
    align_text(source, tmp_path / "aligned", only_long=True)
    assert list(load_table(tmp_path / "aligned/utt2mismatch")) == ["a"]
    segment_data(tmp_path / "aligned", destination := tmp_path / "dst")
    texts, middles = load_table(destination / "text"), np.mean(chapter.times, axis=1)
    kept = []
    for key, row in load_table(destination / "segments").items():
        recording_id, start, end = row.split()
        if recording_id == "a":
            assert float(start) > len(preamble.samples) / RATE - 0.3
            indices = np.flatnonzero((float(start) < middles) & (middles < float(end)))
            assert texts[key].split() == [chapter.words[index] for index in indices]
            kept += texts[key].split()
    assert kept == chapter.words
    assert (destination / "excluded").read_text().splitlines()[1:] == [
        f"a unspoken {' '.join(unspoken)}"
    ]
    assert load_table(destination / "flags.alignment") == {}


@pytest.mark.parametrize("is_joined", [False, True])
def test_training_on_wrong_transcripts_is_refused(tmp_path, is_joined):
    speech = {
        key: each._replace(words=synthesize_sentence(500 + int(key[1:])).words)
        for key, each in SENTENCES.items()
    }
    speech = {"a": concatenate_speech(list(speech.values()))} if is_joined else speech
    with pytest.raises(DataError, match=r"does not match the audio.*--acoustic-model"):
        align_text(write_speech_directory(tmp_path / "src", speech), tmp_path / "dst")
    assert not (tmp_path / "dst").exists()


@pytest.mark.parametrize(("text", "flag_count"), [("", 2), ("<unk>", 0), ("mala " * 500, 2)])
def test_corpus_without_usable_text_is_aligned_by_the_seed_model(tmp_path, text, flag_count):
    source = write_speech_directory(tmp_path / "src", {"a": UNSEEN, "b": UNSEEN}, a=text, b=text)
    align_text(source, tmp_path / "dst")
    assert len(load_table(tmp_path / "dst/flags.alignment")) == flag_count


def test_only_long_needs_no_model_for_short_utterances(tmp_path):
    source = write_speech_directory(tmp_path / "src", {"a": UNSEEN})
    align_text(source, tmp_path / "dst", only_long=True)
    assert (tmp_path / "dst/text").exists() and not (tmp_path / "dst/ctm").exists()


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"format_version": 3}, "has format version 3"),
        ({"units": np.array([{}], object)}, "is not an acoustic_model.npz"),
        ({"transitions": np.zeros((2, 2))}, "shapes do not match"),
        ({"projection": np.zeros((5, 256))}, "projection does not match"),
        ({"encoders": [["openai/whisper-tiny", "0" * 64, "384"]]}, "SHA-256 .* expected 0000"),
        ({"calibration": [np.nan, 1]}, "out of range"),
        ({"calibration": [1e-300, 1]}, "out of range"),
        ({"mfcc_offsets": []}, "first layer does not match"),
        ({"encoders": [["tiny", "0", "384"], ["base", "1", str(10**11)]]}, "first layer does not"),
        (None, "is not an acoustic_model.npz"),
    ],
)
def test_an_invalid_model_file_is_named(trained, saved_model, tmp_path, changes, message):
    path = tmp_path / "model.npz"
    path.write_bytes(saved_model["acoustic_model"].read_bytes()[:5000])
    if changes:
        with np.load(saved_model["acoustic_model"]) as arrays:
            np.savez(path, **(dict(arrays) | changes))
    with pytest.raises(DataError, match=message):
        align_text(trained / "src", tmp_path / "dst", acoustic_model=path)


def test_a_ctc_model_without_torch_names_the_extra(trained, tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "torch", None)
    with pytest.raises(UsageError, match=r"uttprep\[ctc\]"):
        align_text(trained / "src", tmp_path / "dst", acoustic_model="facebook/wav2vec2-base-960h")


def test_ctc_model_aligns_librispeech_across_windows(test_data, tmp_path):
    pytest.importorskip("transformers")
    reference = list(read_ctm(test_data / "speech/librispeech_words.ctm"))
    parts = []
    for key in list(dict.fromkeys(word.key for word in reference))[:6]:
        words = [word for word in reference if word.key == key]
        samples, _ = soundfile.read(next(test_data.glob(f"speech/librispeech/**/{key}.flac")))
        parts.append(Speech(samples, [each.word for each in words], [each[2:4] for each in words]))
    chapter = concatenate_speech([parts[0]._replace(words=[], times=[]), *parts[1:]])
    assert len(chapter.samples) > 31 * RATE
    source = write_speech_directory(tmp_path / "src", {"a": chapter})
    align_text(source, tmp_path / "dst", acoustic_model="facebook/wav2vec2-base-960h")
    assert np.quantile(np.abs(read_times(tmp_path / "dst", "a") - chapter.times), 0.9) < 0.05
    assert len(load_table(tmp_path / "dst/utt2untranscribed")["a"].split()) == 1
