import shutil

import numpy as np
import pytest
import soundfile

from helpers import load_table, make_directory, run_uttprep
from uttprep.datadir.directory import DataDir
from uttprep.quality.analysis import QualityAnalysis
from uttprep.quality.columns import UtteranceColumns

ENGLISH = "the quick brown fox jumps over the lazy dog"
RUSSIAN = "мы долго шли по тёмному лесу и нашли дом"
MANDARIN = "今天 天气 很好 我们 去 公园 吧"


@pytest.fixture
def compute_flags(tmp_path):
    """The flags, by row number, of tables given as lists of values. Rows last 3 s by default."""

    def analyze_tables(files=(), **columns):
        columns = {"utt2dur": [3] * len(columns["text"])} | columns
        tables = {
            name: "".join(f"{number:03} {value}\n" for number, value in enumerate(values))
            for name, values in columns.items()
        }
        data = DataDir(make_directory(tmp_path, tables | dict(files)))
        found = QualityAnalysis(UtteranceColumns(data)).flags
        return {int(utt): " ".join(names) for utt, names in found.items()}

    return analyze_tables


def format_time_map(seconds, rate=16000):
    return f"1 r {rate} {seconds * rate} 0 {seconds * rate} 0:1"


@pytest.mark.parametrize("others", [0, 1, 2, 30])
@pytest.mark.parametrize("sentence", [ENGLISH, RUSSIAN, MANDARIN])
def test_speaking_rate_outlier_is_flagged_at_any_corpus_size(compute_flags, sentence, others):
    assert compute_flags(text=[sentence] * (others + 1)) == {}
    assert compute_flags(text=[sentence * 10] + [sentence] * others) == {0: "fast_speech"}
    short = sentence[: len(sentence) // 10]
    assert compute_flags(text=[short] + [sentence] * others) == {0: "slow_speech"}


def test_speaking_rate_is_relative_to_corpus(compute_flags):
    assert compute_flags(text=[ENGLISH] * 20, utt2dur=[3] + [12] * 19) == {0: "fast_speech"}


def test_single_words_are_exempt_from_rate_flags(compute_flags):
    words, seconds = ["oh", "a", "seventeen", "yes"], [0.9, 0.8, 0.3, 1.1]
    assert compute_flags(text=words + [ENGLISH] * 20, utt2dur=seconds + [3] * 20) == {}
    assert compute_flags(text=["one " * 10] + words * 5, utt2dur=[0.4] + seconds * 5) == {
        0: "fast_speech"
    }


def test_each_language_has_its_own_rate_and_script(compute_flags):
    found = compute_flags(
        text=[ENGLISH] * 40 + [RUSSIAN] * 9 + [MANDARIN, ENGLISH],
        utt2dur=[3] * 40 + [9] * 9 + [3, 3],
        utt2lang=["en"] * 40 + ["north dialect"] * 9 + ["zh-CN", "cmn"],
    )
    assert found == {50: "other_script"}


@pytest.mark.parametrize(
    ("text", "flagged"),
    [
        ([RUSSIAN, ENGLISH, ENGLISH], [0]),
        ([RUSSIAN] * 7 + [ENGLISH] * 50, range(7)),
        ([ENGLISH.replace("a", "\u0430")] + [ENGLISH] * 20, [0]),
        ([RUSSIAN] * 10 + [ENGLISH] * 20, []),
        ([f"<unk> {MANDARIN} [noise]"] + [MANDARIN] * 20, []),
        ([ENGLISH] + [f"{MANDARIN} ok"] * 9 + [MANDARIN] * 50, [0]),
        (
            [
                "今日は東京で会議があります",
                "コンピューターゲームセンター",
                "ありがとうございましたね",
            ],
            [],
        ),
    ],
)
def test_other_scripts(compute_flags, text, flagged):
    assert compute_flags(text=text) == dict.fromkeys(flagged, "other_script")


def test_tag_counts_as_text_and_punctuation_does_not(compute_flags):
    assert compute_flags(text=["", "... ?", "[noise]", ENGLISH]) == {
        0: "empty_text",
        1: "empty_text",
    }


def test_missing_transcript_is_flagged_empty_text(compute_flags):
    assert compute_flags(text=[ENGLISH], utt2spk="ab") == {1: "empty_text"}


def test_mostly_cut_is_relative_to_corpus(compute_flags):
    assert compute_flags(text=[ENGLISH] * 2, time_map=[format_time_map(7), format_time_map(4)]) == {
        0: "mostly_cut"
    }
    maps = [format_time_map(40)] + [format_time_map(9)] * 19
    assert compute_flags(text=[ENGLISH] * 20, time_map=maps) == {0: "mostly_cut"}


def test_downsampled_rates_are_not_flagged(compute_flags):
    rates = [8000, 44100, 44100] + [48000] * 5
    columns = {"text": [ENGLISH] * 8, "time_map": [format_time_map(3, rate) for rate in rates]}
    as_found = compute_flags(**columns, utt2num_samples=[3 * rate for rate in rates])
    assert as_found == dict.fromkeys(range(3), "odd_sample_rate")
    assert compute_flags(**columns, utt2num_samples=[3 * 16000] * 8) == {0: "odd_sample_rate"}


def test_many_unknown_words(compute_flags):
    text = ["zig zag zug over the very lazy brown dog", ENGLISH + " zig"] + [ENGLISH] * 10
    assert compute_flags({"oov": "zig 2\nzag 1\nzug 1\n"}, text=text) == {0: "unknown_words"}


def test_flags_of_stages_and_users_are_merged(compute_flags):
    files = {
        "flags.vad": "000 no_speech\n",
        "flags.audio": "000 clipping no_speech\nstranger clipping\n",
        "flags.mine": "001 music\n",
        "flags.mine.bak": "001 old\n",
        "flags": "001 stale\n",
        "utt2mismatch": "001 0.5\n",
        "utt2channel": "001 1\n",
    }
    assert compute_flags(files, text=[ENGLISH] * 2) == {0: "no_speech clipping", 1: "music"}


def test_edited_intervals_clear_no_speech(compute_flags):
    files = {"flags.vad": "000 no_speech\n001 no_speech\n"}
    assert compute_flags(
        files, text=[ENGLISH] * 2, time_map=[format_time_map(4), format_time_map(3)]
    ) == {1: "no_speech"}


def test_injected_faults_in_real_speech_are_flagged(test_data, tmp_path):
    corpus = tmp_path / "corpus"
    shutil.copytree(test_data / "speech" / "librispeech", corpus, copy_function=shutil.copyfile)
    silent, clipped, long, short, foreign = sorted(corpus.rglob("*.flac"))[7::20]
    for path, gain in (silent, 0), (clipped, 20):
        samples, rate = soundfile.read(path)
        soundfile.write(path, np.clip(samples * gain, -1, 1), rate)
    for path, change in [
        (long, lambda text: " ".join([text] * 10)),
        (short, lambda text: text[: len(text) // 10]),
        (foreign, lambda text: (RUSSIAN * 20)[: len(text)]),
    ]:
        (listing,) = path.parent.glob("*.trans.txt")
        rows = load_table(listing)
        rows[path.stem] = change(rows[path.stem])
        listing.write_text("".join(f"{utt} {text}\n" for utt, text in rows.items()), "utf-8")

    run_uttprep(
        "run", "--src", corpus, "--lang", "eng", "--out", tmp_path / "out", "--stop-stage", 5
    )
    found = load_table(tmp_path / "out" / "final" / "flags")
    injected = [found.pop(path.stem) for path in (silent, clipped, long, short, foreign)]
    assert injected == ["no_speech", "clipping", "fast_speech", "slow_speech", "other_script"]
    assert len(found) <= 5
