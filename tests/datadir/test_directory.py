import pytest

from datadir.tools import SEGMENTED, UTTS, VALID, format_table, read_visible_files
from helpers import make_directory
from uttprep import DataDir, DataError
from uttprep.datadir.carry import carry_files, write_speaker_tables
from uttprep.datadir.schema import Scope
from uttprep.datadir.size import Size, measure_size, read_durations


def test_tables_speakers_and_segments(tmp_path):
    data = DataDir(make_directory(tmp_path, SEGMENTED))
    assert list(data.utterances) == UTTS
    assert data.spk2utt["bob"] == ["bob-1", "bob-2"]
    assert data.segments["bob-1"] == ("recA", 1.5, 4)


def test_missing_tables_have_defaults(tmp_path):
    data = DataDir(make_directory(tmp_path, {"wav.scp": "b y\na x\n", "spk2utt": "s a\n"}))
    assert data.utt2spk == {"a": "s", "b": "b"}
    assert data.segments["a"] == ("a", 0, -1)
    with pytest.raises(
        DataError, match=r"text is missing. The directory contains spk2utt, wav.scp"
    ):
        data.get_path("text")


@pytest.mark.parametrize(
    "times", ["1", "2 1", "-1 2", "0 inf", "nan 1", "0 1,5", "0 1_0", "0 1 -1", "0 1 0 0"]
)
def test_invalid_segments_are_rejected(times, tmp_path):
    with pytest.raises(DataError, match=f"a r {times}: "):
        _ = DataDir(make_directory(tmp_path, {"segments": f"a r {times}\n"})).segments


@pytest.mark.parametrize(
    ("name", "content", "scope"),
    [
        ("utt2anything", "", Scope.UTTERANCE),
        ("flags.audio", "", Scope.UTTERANCE),
        ("spk2xvector.scp", "", Scope.SPEAKER),
        ("spk2.scp", "ann-1 second.wav\n", Scope.UTTERANCE),
        ("spk2id.json", '{"ann": 1}\n', None),
        ("utt2embedding.pt", b"ann-1 \0B", None),
        ("stm", ";; a\n;; b\nrecA A\n", Scope.RECORDING),
        ("ages", "\ufeffann 30\r\n", Scope.SPEAKER),
        ("words", "ann 3\n", None),
        ("README", "Read by\nann\nand bob\n", None),
    ],
)
def test_get_scope(name, content, scope, tmp_path):
    assert DataDir(make_directory(tmp_path, SEGMENTED | {name: content})).get_scope(name) is scope


def test_audio_dropped_and_hidden_files_are_not_listed(tmp_path):
    others = dict.fromkeys(["a1.WAV", "feats.ark", "dropped", ".hidden", "split2/1/text"], "x")
    assert DataDir(make_directory(tmp_path, VALID | others)).list_files() == sorted(VALID)


def test_carry_files_removes_orphaned_ids(tmp_path):
    others = {"spk2gender": "cy m\r\nann f\r\nbob m", "rttm": "recC x\rrecA y\r", "blob": "\0\1"}
    src = DataDir(make_directory(tmp_path / "src", SEGMENTED | others))
    dst = make_directory(tmp_path / "dst", {})
    carry_files(src, dst, ["utt2spk", "wav.scp", *others], {"ann-1", "cy-1"})
    write_speaker_tables(dst)
    assert read_visible_files(dst) == {
        "utt2spk": "ann-2 ann\nbob-1 bob\nbob-2 bob\n",
        "spk2utt": "ann ann-2\nbob bob-1 bob-2\n",
        "wav.scp": "recA a.wav\nrecB b.wav\n",
        "spk2gender": "ann f\nbob m\n",
        "rttm": "recA y\r",
        "blob": "\0\1",
    }


def test_word_counts_are_recomputed_but_word_lists_are_copied(tmp_path):
    files = {"text": "1 b a b\n2 a a c\n3\n", "words": "a 3\nb 2\nc 1\n", "oov": "c\n"}
    src, dst = (
        DataDir(make_directory(tmp_path / "src", files)),
        make_directory(tmp_path / "dst", {}),
    )
    carry_files(src, dst, files, {"2"})
    assert read_visible_files(dst) == {"text": "1 b a b\n3\n", "words": "b 2\na 1\n", "oov": "c\n"}


def test_spk2utt_with_interleaved_speakers(tmp_path):
    write_speaker_tables(make_directory(tmp_path, {"utt2spk": "1 b\n2 a\n3 b\n"}))
    assert (tmp_path / "spk2utt").read_text() == "a 2\nb 1 3\n"


@pytest.mark.parametrize(
    ("files", "seconds"),
    [
        (VALID, None),
        (SEGMENTED, 15),
        (SEGMENTED | {"utt2dur": format_table(UTTS, 0.5)}, 15),
        (VALID | {"utt2dur": format_table(UTTS, 0.5)}, 2.5),
        (VALID | {"utt2dur": format_table(UTTS[1:], 0.5)}, None),
        (SEGMENTED | {"segments": SEGMENTED["segments"].replace("9", "9 1")}, 15),
        (SEGMENTED | {"segments": "a r 0 -1\n"}, None),
        (VALID | {"utt2dur": format_table(UTTS, "1,5")}, None),
        (VALID | {"utt2dur": format_table(UTTS, "inf", "-inf")}, None),
    ],
)
def test_measure_size(files, seconds, tmp_path):
    assert measure_size(DataDir(make_directory(tmp_path, files))) == Size(5, seconds)


def test_channels_come_from_utt2channel_and_segments(tmp_path):
    files = {"segments": "a r 0 1 1\nb r 0 1\nc r 1 2\n", "utt2channel": "b\tB\r\n"}
    data = DataDir(make_directory(tmp_path, files))
    assert data.channels == {"a": 1, "b": 1}
    assert data.segments["a"] == ("r", 0, 1)


@pytest.mark.parametrize(
    ("content", "message"),
    [("a 0\n", "a has channel 0 in .* but 1 in"), ("a -1\n", "a -1: expected")],
)
def test_invalid_channels_are_rejected(content, message, tmp_path):
    data = DataDir(make_directory(tmp_path, {"segments": "a r 0 1 1\n", "utt2channel": content}))
    with pytest.raises(DataError, match=message):
        _ = data.channels


def test_alignment_files_and_stm_are_carried_by_id(tmp_path):
    files = {
        "utt2spk": "a a\nb b\n",
        "segments": "a call-A 0 1 0\nb call-B 0 1 1\n",
        "reco2file_and_channel": "call-A call A\ncall-B call B\n",
        "stm": ";; header\ncall A a 0 1 yes\ncall B b 0 1 no\n",
        "text.original": "b No.\na Yes!\n",
        "ctm": "a 1 0 1 yes\nb 1 0 0.5 no\nb 1 0.5 0.5 no\n",
        "utt2mismatch": "a 0.1\n",
    }
    source = DataDir(make_directory(tmp_path / "src", files))
    carry_files(source, make_directory(tmp_path / "dst", {}), files, {"a"})
    assert read_visible_files(tmp_path / "dst") == {
        "utt2spk": "b b\n",
        "segments": "b call-B 0 1 1\n",
        "reco2file_and_channel": "call-B call B\n",
        "stm": ";; header\ncall B b 0 1 no\n",
        "text.original": "b No.\n",
        "ctm": "b 1 0 0.5 no\nb 1 0.5 0.5 no\n",
        "utt2mismatch": "",
    }


@pytest.mark.parametrize("words", ["a 3\nb 2\nc 1\n", "a 9\n", "a 3\nb 2\nx 1\n"])
def test_word_counts_equal_a_recount_even_if_stale(words, tmp_path):
    files = {"text": "2 a a c\n1 b a b\n", "words": words, "oov": "a 3\n"}
    source = DataDir(make_directory(tmp_path / "src", files))
    carry_files(source, make_directory(tmp_path / "dst", {}), files, {"2"})
    expected = {"text": "1 b a b\n", "words": "b 2\na 1\n", "oov": "a 1\n"}
    assert read_visible_files(tmp_path / "dst") == expected


def test_durations_prefer_segments_and_fill_open_ends_from_utt2dur(tmp_path):
    files = {"segments": "a r 0 1\nb r 1 -1 0\nc r 2 -1\n", "utt2dur": "b 4\na 9\n"}
    data = DataDir(make_directory(tmp_path, files | {"reco2dur": "c 7\nr 5\n"}))
    assert list(read_durations(data)) == pytest.approx([1, 4, float("nan")], nan_ok=True)


@pytest.mark.parametrize("value", ["1,5", "nan", "-1", "1 2", "", "1e99"])
def test_read_durations_rejects_invalid_value(tmp_path, value):
    data = DataDir(make_directory(tmp_path, {"text": "a x\nb y\n", "utt2dur": f"a 1\nb {value}\n"}))
    with pytest.raises(DataError, match=f"b has the duration '{value}'"):
        read_durations(data)
