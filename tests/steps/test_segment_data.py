from itertools import pairwise

import numpy as np
import pytest
import soundfile

from helpers import load_table, make_directory, read_all_files, run_uttprep
from synthetic_speech import (
    RATE,
    Speech,
    concatenate_speech,
    synthesize_sentence,
    write_speech_directory,
)
from uttprep.errors import DataError, UsageError
from uttprep.steps.segment_data import segment_data

SILENCE = Speech(np.zeros(30 * RATE), [], [])


def read_bounds(directory):
    return [
        tuple(map(float, row.split()[1:3])) for row in load_table(directory / "segments").values()
    ]


@pytest.mark.parametrize("vad", [None, "0:500"])
def test_untranscribed_audio_is_cut_outside_words_where_vad_shows_no_pause(tmp_path, vad):
    speech = concatenate_speech([synthesize_sentence(seed) for seed in range(20)])
    source = write_speech_directory(tmp_path / "src", {"a": speech})
    (source / "text").unlink()
    make_directory(source, {"vad.scp": f"a {vad}\n"} if vad else {})
    segment_data(source, tmp_path / "dst", max_segment_duration=10)
    bounds = read_bounds(tmp_path / "dst")
    assert (bounds[0][0], bounds[-1][1]) == (0, pytest.approx(len(speech.samples) / RATE, abs=1e-3))
    assert all(left[1] == right[0] for left, right in pairwise(bounds))
    assert all(2 <= end - start <= 10 for start, end in bounds)
    assert not any(first < end < last for _, end in bounds for first, last in speech.times)


def test_channel_option_selects_the_channel_whose_pauses_are_cut(tmp_path):
    speech = concatenate_speech([synthesize_sentence(seed) for seed in range(10)])
    soundfile.write(tmp_path / "a.wav", np.c_[speech.samples[::-1], speech.samples / 20], RATE)
    source = make_directory(tmp_path / "src", {"wav.scp": f"a {tmp_path / 'a.wav'}\n"})
    run_uttprep("segment_data", "--channel=1", "--max-segment-duration=6", source, tmp_path / "dst")
    ends = [end for _, end in read_bounds(tmp_path / "dst")]
    assert len(ends) > 3
    assert not any(first < end < last for end in ends for first, last in speech.times)


def test_long_pauses_are_excluded_and_each_segment_has_its_own_rows(tmp_path):
    source = write_speech_directory(tmp_path / "src", {"call": SILENCE})
    (source / "text").unlink()
    files = {
        "segments": "a call 2 28\nb call 0 3\n",
        "utt2spk": "a s\nb t\n",
        "utt2channel": "a 0\nb 0\n",
        "utt2dur": "a 26\nb 3\n",
        "vad.scp": "a 1:4 5:6 20:25\nb 0:3\n",
        "flags.text": "a markup_open\n",
        "feats.scp": "a x.ark:1\nb x.ark:9\n",
        "stm": "call 1 s 2 28 hello\n",
    }
    run_uttprep("segment_data", make_directory(source, files), destination := tmp_path / "dst")
    first, second = "a-0000270-0000830", "a-0002170-0002730"
    expected = {
        "segments": {first: "call 2.7 8.3", second: "call 21.7 27.3", "b": "call 0 3"},
        "utt2source": {first: "a", second: "a", "b": "b"},
        "spk2utt": {"s": f"{first} {second}", "t": "b"},
        "utt2channel": {first: "0", second: "0", "b": "0"},
        "utt2dur": {first: "5.6000", second: "5.6000", "b": "3"},
        "vad.scp": {first: "0.3000:3.3000 4.3000:5.3000", second: "0.3000:5.3000", "b": "0:3"},
        "flags.text": {first: "markup_open", second: "markup_open"},
        "stm": {"call": "1 s 2 28 hello"},
    }
    assert {name: load_table(destination / name) for name in expected} == expected
    assert (destination / "excluded").read_text().splitlines() == [
        "a no_speech 2.00 2.70",
        "a no_speech 8.30 21.70",
        "a no_speech 27.30 28.00",
    ]
    assert not (destination / "feats.scp").exists()


@pytest.fixture
def aligned(tmp_path):
    tokens = ["pay", "five", "dollars", "not", "said", "then", "go"]
    times = ["5 1 {} 1", "6 1 {} 1", "7 1 {} 1", "8 0 {} 0", "8 0 {} 0", "9 2 {} 0.1", "11 1 {} 1"]
    files = {
        "text.original": 'a "Pay $5!" Not said. Then, go.\n',
        "text.faked": "a pay five bucks not said then g\n",
        "ctm": "".join(
            f"a 1 {row.format(token)}\n" for row, token in zip(times, tokens, strict=True)
        ),
        "utt2untranscribed": "a 0.5:4.8 8.4:8.6\n",
        "utt2mismatch": "a 9\n",
        "flags.alignment": "a transcript_mismatch\n",
        "words": "".join(f"{token} 1\n" for token in tokens),
    }
    return make_directory(
        write_speech_directory(tmp_path / "src", {"a": SILENCE}, a=" ".join(tokens)), files
    )


def test_every_spelling_is_cut_to_match_and_the_rest_is_listed(aligned, tmp_path):
    segment_data(aligned, destination := tmp_path / "dst")
    assert read_bounds(destination) == [(4.9, 8.2), (8.8, 12.3)]
    expected = {
        "text": ["pay five dollars", "then go"],
        "text.original": ['"Pay $5!"', "Then, go."],
        "text.faked": ["pay five bucks", "then g"],
        "utt2mismatch": ["0.0000", "3.0000"],
    }
    assert {name: list(load_table(destination / name).values()) for name in expected} == expected
    assert list(load_table(destination / "flags.alignment")) == ["a-0000880-0001230"]
    assert (destination / "ctm").read_text().splitlines()[
        3
    ] == "a-0000880-0001230 1 0.20 2.00 then 0.1"
    assert (
        destination / "excluded"
    ).read_text() == "a untranscribed 0.50 4.80\na unspoken not said\na untranscribed 8.40 8.60\n"
    assert "said" not in load_table(destination / "words")
    run_uttprep("validate_data_dir", destination)


@pytest.mark.parametrize("position", [0, 12, 25])
@pytest.mark.parametrize("skipped_count", [3, 8])
def test_words_that_a_stretched_neighbour_may_cover_are_flagged(tmp_path, position, skipped_count):
    rows = [
        f"{1 + index} {0.9 if index == min(position, 24) else 0.3} one 1" for index in range(25)
    ]
    rows[position:position] = [f"{1 + position} 0 two 0"] * skipped_count
    text = " ".join(row.split()[2] for row in rows)
    files = {"ctm": "".join(f"a 1 {row}\n" for row in rows), "utt2mismatch": "a 1.2\n"}
    source = make_directory(write_speech_directory(tmp_path / "src", {"a": SILENCE}, a=text), files)
    segment_data(source, destination := tmp_path / "dst")
    (key,) = load_table(destination / "flags.alignment")
    _, start, end = load_table(destination / "segments")[key].split()
    assert float(start) < 1.5 + min(position, 24) < float(end)
    assert load_table(destination / "text")[key].count("two") == (3 if skipped_count == 3 else 0)


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({"ctm": ""}, "has no lines in ctm. Run uttprep align_text"),
        ({"text": "a an edited transcript\n"}, "has other words in ctm than in text"),
        ({"text": "a x y\n", "ctm": "a 1 5 1 x\na 1 0 1 y\n"}, "out of order"),
    ],
)
def test_a_long_transcript_is_never_cut_without_a_matching_ctm(aligned, tmp_path, files, message):
    with pytest.raises(DataError, match=message):
        segment_data(make_directory(aligned, files), tmp_path / "dst")


def test_an_utterance_with_no_spoken_word_is_kept_whole(aligned, tmp_path, caplog):
    segment_data(
        make_directory(aligned, {"text": "a x\n", "ctm": "a 1 0 0 x 0\n"}), tmp_path / "dst"
    )
    assert load_table(tmp_path / "dst/flags.alignment") == {"a": "transcript_mismatch"}
    assert "no part of the text was found" in caplog.text


def test_cues_are_joined_within_a_speaker_and_channel(tmp_path):
    files = {
        "segments": "a1 r 1 2\na2 r 2.2 3.5\na3 r 3.5 4\n",
        "utt2spk": "a1 a\na2 a\na3 a\n",
        "utt2channel": "a1 0\na2 0\na3 1\n",
        "text": "a1 one\na2 two\na3 three\n",
        "text.original": "a1 One,\na2 2.\na3 3\n",
        "vad.scp": "a1 0:1\na2 0.1:1\na3 0:0.5\n",
        "ctm": "a1 1 0 1 one\na2 1 0.1 0.5 two\na3 1 0 0.5 three\n",
    }
    source = make_directory(write_speech_directory(tmp_path / "src", {"r": SILENCE}), files)
    segment_data(source, destination := tmp_path / "dst")
    key = "a1-0000100-0000350"
    assert load_table(destination / "utt2source") == {key: "a1 a2", "a3": "a3"}
    assert load_table(destination / "text.original") == {key: "One, 2.", "a3": "3"}
    assert load_table(destination / "vad.scp")[key] == "0.0000:1.2000 1.3000:2.2000"  # with the gap
    assert (destination / "ctm").read_text().splitlines()[1] == f"{key} 1 1.30 0.50 two"


def test_short_utterances_are_carried_unchanged(tmp_path):
    source = write_speech_directory(tmp_path / "src", {"a": synthesize_sentence(0)})
    segment_data(make_directory(source, {"feats.scp": "a x.ark:1\n"}), tmp_path / "dst")
    files = read_all_files(tmp_path / "dst")
    assert "segments" not in files and files["utt2source"] == b"a a\n"
    assert all(files[name] == (source / name).read_bytes() for name in ("text", "feats.scp"))


def test_minimum_above_maximum_is_rejected(tmp_path):
    with pytest.raises(UsageError, match="--min-segment-duration 5 is more than"):
        segment_data(tmp_path, tmp_path / "dst", max_segment_duration=3, min_segment_duration=5)
