from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st

from importers.timed import import_transcript
from uttprep import DataError
from uttprep.annotations.captions import extract_speech
from uttprep.annotations.cues import Cue
from uttprep.annotations.subtitles import parse_subrip_or_webvtt, parse_timestamp

SRT = """1
00:00:01,000 --> 00:00:02,500
<i>Good</i> morning,
{\\an8}Tom &amp; Jo.

2
00:00:03,000 --> 00:00:04,000 X1:40 X2:600
1984

3
00:00:05,000 --> 00:00:06,000
[door slams]
"""
SRT_ROWS = [(1, 2.5, "talk", "Good morning, Tom & Jo."), (3, 4, "talk", "1984")]
ROLLING = """WEBVTT
Kind: captions

00:00:00.500 --> 00:00:02.490 align:start position:0%
\x20
we<00:00:01.000><c> said</c><00:00:02.000><c> no</c>

00:00:02.490 --> 00:00:02.500 align:start position:0%
we said no
\x20

00:00:02.500 --> 00:00:03.990 align:start position:0%
we said no
no

00:00:03.990 --> 00:00:04.000 align:start position:0%
no
\x20

00:00:04.000 --> 00:00:06.000 align:start position:0%
no
no<00:00:05.000><c> [&nbsp;__&nbsp;]</c><00:00:05.500><c> way</c>
"""
ASS_HEADER = "[Script Info]\nTitle: t\n\n[Events]\nFormat: Layer, Start, End, Style, Name, Text\n"


def extract_rows(*texts):
    cues = [Cue(2 * index, 2 * index + 2, text) for index, text in enumerate(texts)]
    return [(cue.speaker, cue.text) for cue in extract_speech(cues)]


@pytest.mark.parametrize(
    "content",
    [
        SRT,
        "\ufeff" + SRT.replace("\n", "\r\n"),
        SRT.replace("\n", "\r\r\n"),
        SRT.encode("utf-16"),
        SRT.replace(",000", ".000").replace(" --> ", "->"),
        SRT.replace(" --> ", "\t-->\t"),
        SRT.replace("\n\n", "\n"),
        SRT.replace("morning,\n", "morning,\n\n"),
        "Episode one\n\n" + SRT.rstrip(),
    ],
)
def test_subrip_variants_give_the_same_rows(content, tmp_path):
    assert import_transcript(tmp_path, "talk.srt", content)[0] == SRT_ROWS


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("00:00:04,000", "00:00:0x", "talk.srt: line 7: expected 00:01"),
        ("00:00:03,000 --> 00:00:04,000 X1:40 X2:600\n", "", "line 6: cue 2 has no timing line"),
        ("00:00:04,000", "00:00:02,000", "line 7: it starts at 3 s and ends at 2 s"),
        (SRT, "only words\n", "no cue"),
    ],
)
def test_malformed_subrip_is_rejected_with_its_line(old, new, message, tmp_path):
    with pytest.raises(DataError, match=message):
        import_transcript(tmp_path, "talk.srt", SRT.replace(old, new))


def test_cue_without_duration_is_listed_in_dropped(tmp_path):
    _, tables = import_transcript(tmp_path, "talk.srt", SRT.replace("04,000", "03,000"))
    assert "line 7: its duration is 0: 1984" in "".join(tables["dropped"].values())


def test_webvtt_voices_are_speakers_and_metadata_is_not_text(tmp_path):
    content = (
        "WEBVTT - a title\n\nSTYLE\n::cue { color: red }\n\nintro\n00:01.000 --> 00:02.000 line:0\n"
        "<v.loud Ann Lee>Hi &lt;3</v>\n\nNOTE not\nspoken\n\nsecond cue\n00:02.000 --> 00:03.000\n"
        "<v Speaker 2><ruby>東<rt>ひがし</rt></ruby>へ\n\n00:03.000 --> 00:04.000\n"
        "<v Ann Lee>Yes.</v><v Bo>No.</v>\n"
    )
    assert import_transcript(tmp_path, "talk.vtt", content)[0] == [
        (1, 2, "Ann_Lee", "Hi <3"),
        (2, 3, "talk_Speaker_2", "東へ"),
        (3, 4, "talk", "Yes. No."),
    ]


@pytest.mark.parametrize("content", [ROLLING, ROLLING.replace("\n \n", "\n\n")])
def test_rolling_captions_give_each_word_once(content, tmp_path):
    assert import_transcript(tmp_path, "talk.en.vtt", content)[0] == [
        (0.5, 2.5, "talk", "we said no"),
        (2.5, 4, "talk", "no"),
        (4, 6, "talk", "no <unk> way"),
    ]


@pytest.mark.parametrize(
    ("texts", "expected"),
    [
        (["a b", "a b\nc d", "c d\ne"], ["a b", "c d", "e"]),
        (["a b", "a b\nc"], ["a b", "c"]),
        (["a", "a b", "a b c"], ["a", "b", "c"]),
        (["<u>a</u> b", "a <u>b</u>", "c"], ["a b", "c"]),
        (["Hello?", "<i>Hello?</i>", "c"], ["Hello?", "Hello?", "c"]),
        (["No.", "No.", "No. Stop."], ["No.", "No.", "No. Stop."]),
    ],
)
def test_only_redrawn_words_are_removed(texts, expected):
    assert [text for _, text in extract_rows(*texts)] == expected


def test_cues_that_stay_on_screen_end_where_the_next_starts():
    cues = [Cue(0, 4, "a"), Cue(2, 6, "b"), Cue(4, 8, "c")]
    assert [cue[:2] for cue in extract_speech(cues)] == [(0, 2), (2, 4), (4, 8)]


@pytest.mark.parametrize(
    ("texts", "expected"),
    [
        (
            ["So.", "JO (V.O.): Hi.", "More.", ">> Yes."],
            [("", "So."), ("JO", "Hi."), ("JO", "More."), ("", "Yes.")],
        ),
        (["Ann: Hi.", "Dr. Bo: Yes."], [("Ann", "Hi."), ("Dr. Bo", "Yes.")]),
        (["[SPEAKER_01]: hi"], [("SPEAKER_01", "hi")]),
        (["田中：はい", "佐藤：いいえ"], [("田中", "はい"), ("佐藤", "いいえ")]),
        (["- Yes.\n- No."], [("", "Yes. No.")]),
        (
            ["Remember: It is 10:30.", "He said: Go."],
            [("", "Remember: It is 10:30."), ("", "He said: Go.")],
        ),
        (["We saw", "Star Wars: A New Hope"], [("", "We saw"), ("", "Star Wars: A New Hope")]),
        (["-5 degrees"], [("", "-5 degrees")]),
    ],
)
def test_speaker_labels_are_not_words(texts, expected):
    assert extract_rows(*texts) == expected


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("(door slams) Who is it?", "Who is it?"),
        ("Thank you. (Applause)", "Thank you."),
        ("it was (laughs) fine", "it was fine"),
        ("the cat (a big one) ran", "the cat (a big one) ran"),
        ("(I told you.)", "(I told you.)"),
        ("♪ la la ♪ [inaudible]", "la la <unk>"),
        ("<ruby>東<rt><b>ひがし</b></rt>京<rt>きょう</ruby>へ", "東京へ"),
        ("I&amp;#39;m 2 < 3 <unk>", "I'm 2 < 3 <unk>"),
    ],
)
def test_sound_descriptions_are_not_words(text, expected):
    assert extract_rows(text) == [("", expected)]


def test_substation_dialogue(tmp_path):
    content = ASS_HEADER + (
        "Dialogue: 0,0:00:01.00,0:00:02.50,Main,Ann,{\\i1}Well,{note}\\Nyes\\hthen\n"
        "Dialogue: 1,0:00:01.00,0:00:02.50,Main,Ann,{\\blur2}Well,\\Nyes then\n"
        "Comment: 0,0:00:03.00,0:00:04.00,Main,,unused\n"
        "Dialogue: 0,0:00:03.00,0:00:04.00,Main,,{\\p1}m 0 0 l 9 9{\\p0}\n"
        "Dialogue: 0,0:00:05.00,0:00:06.00,Sign,,EXIT\n"
    )
    rows, tables = import_transcript(tmp_path, "talk.ass", content)
    assert rows == [(1, 2.5, "Ann", "Well, yes then")]
    assert "style Sign is on-screen text" in "".join(tables["dropped"].values())


def test_substation_word_highlighting_gives_each_word_once(tmp_path):
    texts = [r"{\c&HFF&}we{\r} said no", r"we {\c&HFF&}said{\r} no", r"we said {now\c&HFF&}no"]
    content = ASS_HEADER + "".join(
        f"Dialogue: 0,0:00:0{index}.00,0:00:0{index + 1}.00,Main,,{text}\n"
        for index, text in enumerate(texts)
    )
    assert import_transcript(tmp_path, "talk.ass", content)[0] == [(0, 3, "talk", "we said no")]


def test_interleaved_layers_give_each_caption_once():
    cues = [Cue(1, 2, "yes", "Ann"), Cue(1, 2, "no", "Ben")]
    assert extract_speech(cues * 2) == cues


@pytest.mark.parametrize("options", [(), ("--tier", "Main")])
@pytest.mark.parametrize("effect", ["Banner;20", "Scroll up;0;0;5", "fx"])
def test_substation_effect_is_on_screen_text(effect, options, tmp_path):
    content = (
        "[Events]\nDialogue: 0,0:00:01:50,0:00:02:00,Main,,0,0,0,,yes\n"
        f"Dialogue: 0,0:00:03.00,0:00:09.00,Main,,0,0,0,{effect},{{\\an8}}Storm\\Nwarning\n"
    )
    rows, tables = import_transcript(tmp_path, "talk.ass", content, *options)
    assert [(start, end, text) for start, end, _, text in rows] == [(1.5, 2, "yes")]
    assert "on-screen text: Storm warning" in "".join(tables["dropped"].values())


def test_webvtt_text_after_a_line_of_spaces_is_not_a_comment():
    content = "WEBVTT\n\n00:01.000 --> 00:02.000\n \nNOTE THE DATE\n\nNOTE a comment\n"
    assert [cue.text for cue in parse_subrip_or_webvtt(content)] == ["\nNOTE THE DATE"]


def test_bilingual_substation_requires_tier(tmp_path):
    content = ASS_HEADER + "".join(
        f"Dialogue: 0,0:00:01.00,0:00:02.00,{row}\n" for row in ["EN,,yes", "FR,,oui"]
    )
    with pytest.raises(DataError, match="may be a translation"):
        import_transcript(tmp_path, "talk.ass", content)
    assert import_transcript(tmp_path, "talk.ass", content, "--tier", "FR")[0][0][3] == "oui"


@pytest.mark.parametrize(
    ("text", "seconds"),
    [("01:02.500", 62.5), ("1:00:02,5", 3602.5), ("00:00:02:500", 2.5), ("100:00:00", 360000)],
)
def test_parse_timestamp(text, seconds):
    assert parse_timestamp(text) == seconds


@given(st.lists(st.lists(st.sampled_from(["a", "b", "7"]), min_size=1, max_size=3), min_size=4))
def test_rolling_round_trip(lines):
    lines = [" ".join(words) for words in lines]
    cues = []
    for index, line in enumerate(lines):
        cues.append(Cue(index, index + 0.99, f"{lines[index - 1] if index else ''}\n<c>{line}</c>"))
        cues.append(Cue(index + 0.99, index + 1, line))
    assert " ".join(cue.text for cue in extract_speech(cues)) == " ".join(lines)


@given(st.lists(st.sampled_from([*ROLLING.split("\n"), *SRT.split("\n"), "A:", ">>", "(", "NOTE"])))
def test_any_line_order_gives_cues_or_data_error(lines):
    with suppress(DataError):
        cues = extract_speech(parse_subrip_or_webvtt("\n".join(lines)))
        assert not any("-->" in cue.text or "<c>" in cue.text for cue in cues)


@pytest.mark.parametrize(("end", "expected"), [(22, 20), (30, 30)])
def test_last_cue_is_clipped_only_if_it_slightly_outlasts_the_audio(tmp_path, end, expected):
    rows, _ = import_transcript(tmp_path, "talk.srt", f"1\n00:00:18,000 --> 00:00:{end},000\nBye\n")
    assert rows == [(18, expected, "talk", "Bye")]
