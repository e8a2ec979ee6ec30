import json

import pytest

from helpers import make_directory
from importers.importers import make_wav, run_importer
from importers.timed import import_transcript
from uttprep import DataError

SEGMENTS = [(0, 1.5, ' "Hello," she said.'), (1.5, 3, " [Music]"), (3, 4.25, " Bye, then.")]
ROWS = [(0, 1.5, "talk", '"Hello," she said.'), (3, 4.25, "talk", "Bye, then.")]
RECORDS = [{"start": start, "end": end, "text": text} for start, end, text in SEGMENTS]
JSON = json.dumps({"text": "", "segments": RECORDS, "language": "en"})
TSV = "start\tend\ttext\n" + "".join(
    f"{start * 1000:.0f}\t{end * 1000:.0f}\t{text.strip()}\n" for start, end, text in SEGMENTS
)
SRT = "".join(
    f"{number}\n00:00:{start:06.3f} --> 00:00:{end:06.3f}\n{text}\n\n"
    for number, (start, end, text) in enumerate(SEGMENTS, 1)
)
WHISPER_CPP = {
    "result": {"language": "en"},
    "transcription": [
        {"offsets": {"from": start * 1000, "to": end * 1000}, "text": text}
        for start, end, text in SEGMENTS
    ],
}


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("talk.json", JSON),
        ("talk.json", JSON.replace('"start"', '"avg_logprob": NaN, "start"').encode("utf-16")),
        ("talk.wav.json", json.dumps(WHISPER_CPP)),
        ("talk.wav.words.json", JSON),
        ("talk.tsv", TSV),
        ("talk.tsv", "Episode 1\t\t\t\r\n" + TSV.replace("\n", "\tchecked\r\n")),
        ("talk.tsv", "start\tend\ttext\n" + "".join("{}\t{}\t{}\n".format(*s) for s in SEGMENTS)),
    ],
)
def test_whisper_output_gives_segments(name, content, tmp_path):
    rows, tables = import_transcript(tmp_path, name, content)
    assert rows == ROWS
    assert tables["reco2timing"] == {"talk": "approximate"}
    assert run_importer(tmp_path / "src" / name, tmp_path / "one")["text"] == tables["text"]


def test_all_output_formats_side_by_side_are_one_transcript(tmp_path):
    files = {"talk.tsv": TSV, "talk.srt": SRT, "talk.vtt": f"WEBVTT\n\n{SRT}"}
    files["talk.txt"] = "".join(f"{text.strip()}\n" for _, _, text in SEGMENTS)
    make_directory(tmp_path / "src", files)
    rows, tables = import_transcript(tmp_path, "talk.json", JSON)
    assert rows == ROWS
    assert set(tables["utt2lang"].values()) == {"en"}
    assert not tables.get("dropped")


def test_corrected_subtitles_beside_json_require_transcript_ext(tmp_path):
    make_directory(tmp_path / "src", {"talk.srt": SRT.replace("Bye", "Hi")})
    with pytest.raises(DataError, match=r"differ\. Select one with --transcript-ext"):
        import_transcript(tmp_path, "talk.json", JSON)
    assert import_transcript(tmp_path, "talk.json", JSON, "--transcript-ext", "json")[0] == ROWS


def test_whisperx_speakers_belong_to_their_recording(tmp_path):
    segments = [record | {"speaker": f"SPEAKER_0{i}"} for i, record in enumerate(RECORDS)]
    content = json.dumps({"segments": segments, "word_segments": [], "language": "en"})
    rows, tables = import_transcript(tmp_path, "talk.json", content)
    assert [row[2] for row in rows] == ["talk_SPEAKER_00", "talk_SPEAKER_02"]
    assert "utt2lang" not in tables


def test_json_metadata_beside_a_transcript_is_ignored(tmp_path):
    make_directory(tmp_path / "src", {"talk.json": '{"segments": [{"start": 0, "end": 1}]}'})
    _, tables = import_transcript(tmp_path, "talk.txt", "yes")
    assert list(tables["text"].values()) == ["yes"]


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("talk.json", JSON[:-30], "talk.json: invalid Whisper JSON"),
        ("talk.json", JSON.replace('"end": 3,', ""), "segment 2: expected the times"),
        ("talk.json", json.dumps(WHISPER_CPP | {"params": {"translate": True}}), "a translation"),
        ("talk.tsv", TSV.replace("4250", "x"), "line 4: expected START END TEXT"),
    ],
)
def test_unusable_output_is_rejected_with_its_cause(name, content, message, tmp_path):
    with pytest.raises(DataError, match=message):
        import_transcript(tmp_path, name, content)


def test_segment_in_the_padding_after_the_audio_is_dropped(tmp_path):
    rows, tables = import_transcript(tmp_path, "talk.tsv", f"{TSV}19000\t49000\tso so so\n")
    assert rows == ROWS
    assert "ends at 49 s, the audio at 20 s" in "".join(tables["dropped"].values())


def test_cue_indices_show_a_dropped_cue_and_timing_omits_exact_recordings(tmp_path):
    make_directory(tmp_path / "src", {"b.wav": make_wav(2), "b.txt": "0.00\t1.00\texact\n"})
    content = "start\tend\ttext\n0\t1000\ta\n1000\t1000\tb\n1000\t2000\tc\n2000\t3000\td\n"
    _, tables = import_transcript(tmp_path, "talk.tsv", content)
    indices = {tables["text"][utterance]: index for utterance, index in tables["utt2cue"].items()}
    assert indices == {"a": "0", "c": "2", "d": "3", "exact": "0"}
    assert list(tables["reco2timing"]) == ["talk"]
