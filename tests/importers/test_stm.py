import pytest

from helpers import make_directory
from importers.importers import make_wav
from uttprep import DataError
from uttprep.importers.formats.stm import parse_stm_line
from uttprep.local.prepare_corpus import prepare_corpus

STM = """;; LABEL "O" "Overall" "All"
call {B} bo 2.5 4 <O,male> {{ um / uh }} (yes)
call {A} ann 0 2.5 <O,female> hello
call {A} gap 2.5 4 IGNORE_TIME_SEGMENT_IN_SCORING
"""
STEREO = {"call.wav": make_wav(4, channels=2)}


def import_stm(directory, content, audio=STEREO, source="src"):
    make_directory(directory / "src", audio | {"stm/ref.stm": content})
    return prepare_corpus(directory / source, directory / "dst")


@pytest.mark.parametrize("labels", ["AB", "ab", "12", "01"])
@pytest.mark.parametrize("source", ["src", "src/stm", "src/stm/ref.stm"])
def test_each_speaker_gets_a_channel(labels, source, tmp_path):
    data = import_stm(tmp_path, STM.format(A=labels[0], B=labels[1]), source=source)
    assert list(data.text.values()) == ["hello", "um yes"]
    assert list(data.channels.values()) == [0, 1]
    assert data.read_table("spk2gender") == {"ann": "f", "bo": "m"}
    names = data.read_table("reco2file_and_channel")
    assert [names[segment.recording] for segment in data.segments.values()] == ["call A", "call B"]
    lines = STM.format(A="A", B="B").splitlines()
    assert data.get_path("stm").read_text().splitlines() == [lines[0], *lines[2:], lines[1]]
    assert "ignore_time_segment_in_scoring" in (data.path / "dropped").read_text()


def test_channels_in_separate_files(tmp_path):
    audio = dict.fromkeys(["call_A.wav", "call-B.wav"], make_wav(4))
    data = import_stm(tmp_path, STM.format(A="A", B="B"), audio)
    assert [path.rpartition("/")[2] for path in data.wav_scp.values()] == list(audio)
    assert list(data.channels.values()) == [0, 0]


def test_mono_audio_accepts_one_channel_only(tmp_path):
    audio = {"call.wav": make_wav(4)}
    data = import_stm(tmp_path, STM.format(A="1", B="1"), audio)
    assert data.read_table("reco2file_and_channel") == {"call": "call 1"}
    with pytest.raises(DataError, match=r"ref.stm line 2: channel 1, counted from 0, is not in"):
        import_stm(tmp_path, STM.format(A="A", B="B"), audio)


@pytest.mark.parametrize("line", ["call A ann hello there you", "call A ann 2 1 a", "call A 0 1"])
def test_malformed_line_is_rejected(line, tmp_path):
    with pytest.raises(DataError, match=r"ref.stm line 2: "):
        import_stm(tmp_path, f"call A ann 0 1 a\n{line}\n")


@pytest.mark.parametrize(
    ("words", "expected"),
    [
        ("<unk> a", "<unk> a"),
        ("<NA> <unk> a", "<unk> a"),
        ("{ @ / x } a { { b c / d } / e }", "a b c"),
        ("(%hesitation) (( so )) the(2) {BREATH} (call-0-1-F0)", "%hesitation so the(2) {BREATH}"),
        ("we were (calling)", "we were calling"),
        ("they (call)", "they call"),
        ("i've;tag1;tag2 (uh;fp) a\\;b so; yes", "i've uh a;b so; yes"),
    ],
)
def test_scoring_markup_is_removed(words, expected):
    assert parse_stm_line(f"call 1 ann 0 1 {words}").text == expected


def test_deeply_nested_alternations_are_rejected():
    with pytest.raises(ValueError, match="nested over 20 deep"):
        parse_stm_line("call 1 ann 0 1 " + "{ " * 20_000 + "a" + " / b }" * 20_000)
