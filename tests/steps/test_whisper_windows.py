"""segment_data --max-gap and --join-speakers, and export_data --timestamps."""

import json
import re
from itertools import pairwise

import numpy as np
import pytest
import soundfile
from hypothesis import given
from hypothesis import strategies as st

import uttprep
from egs.example_recipes import SPEECH
from helpers import load_table, make_directory
from importers.importers import make_textgrid, make_wav
from uttprep.annotations.phrases import Phrase
from uttprep.errors import DataError
from uttprep.exporters.timestamps import insert_timestamps
from uttprep.segmentation.whisper_tokens import estimate_token_count

WINDOW_OPTIONS = {"min_segment_duration": 22, "max_segment_duration": 30, "max_gap": 5}


def write_cues(tmp_path, files=()):
    """Three cues with silence in the gaps, of which the last has another speaker."""
    soundfile.write(tmp_path / "r.wav", np.zeros(60 * 16_000), 16_000)
    tables = {
        "wav.scp": f"r {tmp_path / 'r.wav'}\n",
        "segments": "a1 r 1 3\na2 r 7.013 9\nb3 r 9 12.5\n",
        "utt2spk": "a1 a\na2 a\nb3 b\n",
        "text": "a1 pay five dollars\na2 to zoë\nb3 你好\n",
        "text.original": "a1 Pay $5\na2 to Zoë.\nb3 你好！\n",
        "vad.scp": "a1 0.5:2\na2 0:1.987\nb3 0:1 2:3\n",
    }
    return make_directory(tmp_path / "src", tables | dict(files))


def list_windows(source, **options):
    options = WINDOW_OPTIONS | {"join_speakers": True, "method": "energy"} | options
    result = uttprep.segment_data(source, source.with_name("windows"), **options)
    return list(result.read_table("utt2source").values())


def export_texts(source, **options):
    export = source.with_name("export")
    uttprep.export_data(source, export, format="nemo", timestamps=True, **options)
    lines = (export / "manifest.jsonl").read_bytes().splitlines()
    return [json.loads(line)["text"] for line in lines]


@pytest.mark.parametrize(
    ("files", "options", "expected"),
    [
        ({}, {}, ["a1 a2 b3"]),
        ({}, {"join_speakers": False}, ["a1 a2", "b3"]),
        ({}, {"max_gap": 4}, ["a1", "a2 b3"]),
        ({"utt2cue": "a1 0\na2 1\nb3 3\n"}, {}, ["a1 a2", "b3"]),
        ({"flags.alignment": "a1 transcript_mismatch\n"}, {}, ["a1", "a2 b3"]),
        ({"flags.import": "a1 uncertain_subtitle\n"}, {}, ["a1", "a2 b3"]),
        ({"text": "a1 one\na2 two\nb3 ...\n"}, {}, ["a1 a2", "b3"]),
        ({"segments": "a1 r 1 3\na2 r 4 9\nb3 r 5 6\n"}, {}, ["a1", "a2", "b3"]),
    ],
)
def test_window_contains_only_speech_that_its_text_has(tmp_path, files, options, expected):
    assert list_windows(write_cues(tmp_path, files), **options) == expected


@pytest.mark.parametrize("method", ["silero", "energy"])
def test_gap_with_speech_ends_a_window(tmp_path, method):
    source = write_cues(tmp_path)
    assert list_windows(source, method=method) == ["a1 a2 b3"]
    speech, rate = soundfile.read(SPEECH)
    soundfile.write(
        tmp_path / "r.wav", np.r_[np.zeros(4 * rate), speech[:rate], [0] * 9 * rate], rate
    )
    assert list_windows(source, method=method) == ["a1", "a2 b3"]


def test_ignored_stm_segment_ends_a_window(tmp_path):
    texts = ["0 1 one", "1 1.2", "1.2 2 two", "2 2.2 ignore_time_segment_in_scoring", "2.2 3 three"]
    files = {"r.wav": make_wav(4), "r.stm": "".join(f"r 1 ann {text}\n" for text in texts)}
    uttprep.prepare_corpus(make_directory(tmp_path / "corpus", files), tmp_path / "src")
    assert [len(sources.split()) for sources in list_windows(tmp_path / "src")] == [2, 1]


def test_interval_that_a_later_stage_dropped_ends_a_window(tmp_path):
    grid = make_textgrid({"text": [(0, 1, "one"), (1, 1.2, "oh"), (1.2, 2, "two")]})
    corpus = make_directory(tmp_path / "corpus", {"r.wav": make_wav(9), "r.TextGrid": grid})
    raw = uttprep.prepare_corpus(corpus, tmp_path / "raw")
    uttprep.filter_data_dir(raw, tmp_path / "src", min_duration=0.5)
    assert list_windows(tmp_path / "src") == ["r-00000000", "r-00001200"]


@pytest.mark.parametrize(
    ("mode", "times"),
    [
        ("none", "0.00 2.00 6.02 8.00 8.00 11.50"),
        ("edges", "0.00 1.50 5.52 7.50 7.50 10.50"),
        ("segments", "0.00 1.50 5.52 7.50 7.50 10.50"),
        ("all", "0.00 1.50 2.00 3.98 3.98 5.98"),
    ],
)
def test_timestamps_follow_trimming(tmp_path, mode, times):
    list_windows(write_cues(tmp_path))
    uttprep.trim_silence(tmp_path / "windows", trimmed := tmp_path / "trimmed", mode=mode)
    template = "<|{}|> Pay $5<|{}|><|{}|> to Zoë.<|{}|><|{}|> 你好！<|{}|>"
    assert export_texts(trimmed, text_file="text.original") == [template.format(*times.split())]


def write_long_utterance(tmp_path, doubtful_index=None):
    """Twelve sentences of 4 s."""
    words = [f"w{index}" for index in range(48)]
    files = {
        "segments": "a r 0 50\n",
        "utt2spk": "a a\n",
        "vad.scp": "a 0:50\n",
        "utt2mismatch": "a 0\n",
        "text": f"a {' '.join(words)}\n",
        "text.original": "a "
        + "".join(w + (" " if i % 4 < 3 else ". ") for i, w in enumerate(words)),
        "ctm": "".join(
            f"a 1 {index + 1} 0.8 {word} {0.1 if index == doubtful_index else 1}\n"
            for index, word in enumerate(words)
        ),
    }
    return write_cues(tmp_path, files)


def test_timestamps_of_a_cut_transcript_enclose_its_sentences(tmp_path):
    list_windows(write_long_utterance(tmp_path))
    _, second = export_texts(tmp_path / "windows")
    assert second.startswith("<|0.10|> w24 w25 w26 w27<|3.90|><|4.10|> w28 w29 w30 w31<|7.90|>")


def test_doubtful_word_flags_only_its_sentence(tmp_path):
    list_windows(write_long_utterance(tmp_path, doubtful_index=25))
    (flagged,) = load_table(tmp_path / "windows/flags.alignment")
    assert load_table(tmp_path / "windows/text")[flagged] == "w24 w25 w26 w27"


def test_max_tokens_limits_joining_and_export_flags_a_window_over_448(tmp_path, caplog):
    word = "ሰላም"  # Nine tokens.
    texts = "".join(f"{key} {' '.join([word] * 20)}\n" for key in ("a1", "a2", "b3"))
    source, manifest = write_cues(tmp_path, {"text": texts}), tmp_path / "export/manifest.jsonl"
    assert list_windows(source, max_tokens=448) == ["a1", "a2 b3"]
    export_texts(tmp_path / "windows")
    assert "too_many_tokens" not in manifest.read_text("utf-8")
    assert list_windows(source) == ["a1 a2 b3"]
    export_texts(tmp_path / "windows")
    assert json.loads(manifest.read_bytes())["flags"] == ["too_many_tokens"]
    assert "--max-tokens 448" in caplog.text


def test_max_tokens_limits_the_cuts_of_a_long_transcript(tmp_path):
    assert len(list_windows(source := write_long_utterance(tmp_path))) == 2
    assert len(list_windows(source, max_tokens=50)) == 3


def test_edited_transcript_has_one_pair_of_timestamps(tmp_path):
    list_windows(write_cues(tmp_path))
    make_directory(tmp_path / "windows", {"text": "a1-0000100-0001250 another text altogether\n"})
    assert export_texts(tmp_path / "windows") == ["<|0.00|> another text altogether<|11.50|>"]


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({"segments": "a1 r 1 32\na2 r 32 33\nb3 r 33 34\n"}, "a1: it is 31.00 s long"),
        ({"text": "a1 <|en|> one\na2 two\nb3 three\n"}, "a1: its transcript contains <|en|>"),
        ({"utt2phrases": "a1 0:1:0 1:2:99\n"}, "a1: its row of utt2phrases does not match"),
        ({"utt2phrases": "a1 0:nan:0\n"}, "not START:END:OFFSET"),
    ],
)
def test_export_rejects_what_timestamps_cannot_represent(tmp_path, files, message):
    with pytest.raises(DataError, match=re.escape(message)):
        export_texts(write_cues(tmp_path, files))


@given(st.lists(st.tuples(st.floats(-1, 31), st.floats(-1, 31)), max_size=6), st.floats(0.02, 30))
def test_timestamps_are_ordered_and_on_the_grid(spans, seconds):
    text = " ".join("abcdef"[: len(spans) or 1])
    phrases = [Phrase(*span, 2 * index) for index, span in enumerate(spans)]
    fields = re.split(r"<\|(\d+\.\d[02468])\|>", insert_timestamps(text, text, phrases, seconds))
    times = list(map(float, fields[1::2]))
    assert "".join(fields[::2]) == f" {text}"
    assert all(left <= right for left, right in pairwise([0, *times, seconds + 1e-6]))
    assert all(start < end for start, end in zip(times[::2], times[1::2], strict=True))


def test_timestamps_round_trip_through_whisper_tokenizer(tmp_path):
    transformers = pytest.importorskip("transformers")
    tokenizer = transformers.WhisperTokenizer.from_pretrained("openai/whisper-tiny")
    list_windows(write_cues(tmp_path))
    (text,) = export_texts(tmp_path / "windows", text_file="text.original")
    ids = tokenizer(text, add_special_tokens=False).input_ids
    first_id = tokenizer.convert_tokens_to_ids("<|0.00|>")
    assert [each - first_id for each in ids if each >= first_id] == [0, 100, 301, 400, 400, 575]
    assert tokenizer.decode(ids, decode_with_timestamps=True) == text


def test_token_estimate_is_at_least_the_count_of_whisper_tokenizer():
    transformers = pytest.importorskip("transformers")
    tokenizer = transformers.WhisperTokenizer.from_pretrained("openai/whisper-tiny")
    for text in (
        "It costs $5.",
        "Это стоит пять рублей.",
        "यह पाँच रुपये का है।",
        "这个五块钱。",
        "ሰላም ነው",
    ):
        token_count = len(tokenizer(text, add_special_tokens=False).input_ids)
        assert estimate_token_count(text) >= token_count
