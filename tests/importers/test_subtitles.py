from contextlib import suppress
from itertools import pairwise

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


def format_srt(*texts):
    return "".join(
        f"{index + 1}\n00:00:{index:02},000 --> 00:00:{index + 1:02},000\n{text}\n\n"
        for index, text in enumerate(texts)
    )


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
        (
            ["Ann: hi", "Bob: hello", "Kim, Bob: morning", "Ann: so"],
            [("Ann", "hi"), ("Bob", "hello"), ("Kim, Bob", "morning"), ("Ann", "so")],
        ),
        (
            ["Ann: Hi.", "Go on.", "Bob: Yes.", "Sure.", "Kim, Bob: Morning.", "Fine."],
            [
                *(("Ann", "Hi."), ("Ann", "Go on."), ("Bob", "Yes."), ("Bob", "Sure.")),
                *(("Kim, Bob", "Morning."), ("Kim, Bob", "Fine.")),
            ],
        ),
        (
            ["Anna: Warum?", "Ben: Tja.", "Der Grund: Es regnet."],
            [("Anna", "Warum?"), ("Ben", "Tja."), ("Ben", "Der Grund: Es regnet.")],
        ),
        (["JOHN: hello", "so", "MARY: Hi."], [("JOHN", "hello"), ("JOHN", "so"), ("MARY", "Hi.")]),
        (["La Toya: Go.", "Amy: No."] * 4, [("La Toya", "Go."), ("Amy", "No.")] * 4),
        (
            ["So.", *["Jo: Go.", "Amy: No."] * 2],
            [("", "So."), *[("Jo", "Go."), ("Amy", "No.")] * 2],
        ),
        (["Jo Li: a", "Jo Li: b"] * 2, [("Jo Li", "a"), ("Jo Li", "b")] * 2),
        (["(الولد): لا.", "نعم"], [("الولد", "لا."), ("الولد", "نعم")]),
        (["(speaker 0) hi"], [("speaker 0", "hi")]),
        (["<v Ann>Hi.", "More.", "- Yes."], [("Ann", "Hi."), ("Ann", "More."), ("", "Yes.")]),
        (
            ["<v Ann>Hi.", "Well.\n<v Bo>No.", "So."],
            [("Ann", "Hi."), ("", "Well. No."), ("Bo", "So.")],
        ),
    ],
)
def test_speaker_labels_are_not_words(texts, expected):
    assert extract_rows(*texts) == expected


@pytest.mark.parametrize(
    "texts",
    [
        ["Der Grund: Die Ernte war schlecht.", "So ist es.", "Der Grund: Es regnete."],
        ["Der Grund: Die Ernte war schlecht.", "Die Folge: Alles wird teurer."],
        ["Fazit: Gut.", "Weiter.", "Fazit: Schlecht."],
        ["Guten Tag.", *["Achtung: Es regnet.", "Nun.", "Fazit: Gut.", "Also."] * 2],
        ["Schritt 1: Waschen.", "Schritt 2: Schneiden."],
        ["Résultat : il pleut.", "Bon.", "Personne : voilà la réponse."],
        ["Внимание: Поезд отходит.", "Да.", "Внимание: Двери закрываются."],
        ["他说：“走吧。”", "她说：“好。”"],
        ["Hello.", "我们看 MRPC 时：", "很好"],
        ["We use BERT.", "BERT: A large model."],
        ["It stands for", "NASA: The space agency."],
        ["Translation: we have no money.", "Subtitles by default are off."],
        ["It runs on", "(several graphics cards at once)", "and more."],
    ],
)
def test_spoken_words_before_a_colon_or_in_parentheses_stay(texts):
    assert extract_rows(*texts) == [("", text) for text in texts]


@pytest.mark.parametrize(
    "credit",
    [
        "Subtitle: Ann Lee",
        "Translator: Ann Lee\nReviewer: Bo Kim",
        "Subtitles by the Amara.org community",
        "Sous-titres : Zoé Marchand",
        "字幕：王小明",
    ],
)
def test_credit_is_dropped_and_is_no_speaker(credit, tmp_path):
    rows, tables = import_transcript(tmp_path, "talk.srt", format_srt(credit, "Hi.", "Bye."))
    assert rows == [(1, 2, "talk", "Hi."), (2, 3, "talk", "Bye.")]
    assert "credits" in "".join(tables["dropped"].values())


@pytest.mark.parametrize(
    "text",
    [
        "Lavrov (the Russian foreign minister)",
        "(Generally speaking that is true.)",
        "(Speaking of which)",
        "(Smith et al. 2020)",
        "section 4 (b)",
        "(b) The second item",
        "*Now*.",
        "*Never* Again",
        "2 * 3 * 4",
        "the residual (noise) is small",
        "(lien ci-dessous). Le modèle",
        "Gut. (Das wissen wir alle)",
        "点击【设置】按钮",
        "a [SEP] token and x[0]",
        "a < b and c > d",
    ],
)
def test_spoken_asides_stay(text):
    assert extract_rows(text) == [("", text)]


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
        ("(Tür knallt) Wer da?", "Wer da?"),
        ("（ドアの音）誰？", "誰？"),
        ("(men talking in the far distance)\nWho?", "Who?"),
        ("* Musik * Hallo", "Hallo"),
        ("so *laughs* yes (clears throat) no", "so yes no"),
        ("Thanks. (Applause.)", "Thanks."),
        ("the push (mumbles) video (speaking Spanish)", "the push <unk> video <unk>"),
        ("明日(あした)は食べる（たべる）", "明日は食べる"),
        ("汉(hàn)字 한국(韓國)", "汉字 한국"),
        ("a &lt; b and c &gt; d, the &lt;b&gt; tag", "a < b and c > d, the <b> tag"),
        ("&lt;i&gt;Hi&lt;/i&gt;", "Hi"),
        ("<s>old</s> <s> and </s>.", "old s and /s."),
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


def test_webvtt_block_without_timing_is_dropped(tmp_path):
    content = (
        "WEBVTT\n\n00:01.000 --> 00:02.000\nyes\n\nstray\nwords\n\n00:03.000 --> 00:04.000\nno\n"
    )
    rows, tables = import_transcript(tmp_path, "talk.vtt", content)
    assert [row[3] for row in rows] == ["yes", "no"]
    assert "line 6: the block has no timing line: stray words" in "".join(
        tables["dropped"].values()
    )


@pytest.mark.parametrize("separator", ["", "\n", "\n\n"])
@pytest.mark.parametrize(
    ("maps", "expected"),
    [
        ([(0, 900_000), (0, 1_800_000)], [5, 15]),
        ([(0, 2**33 - 90_000), (0, 810_000)], [5, 15]),
        ([(4, 0), (2, 900_000)], [1, 13]),
        ([(9, 1_710_000), (0, 1_800_000)], [5, 15]),
    ],
)
def test_timestamp_map_is_applied(maps, expected, separator):
    content = separator.join(
        f"WEBVTT\nX-TIMESTAMP-MAP=MPEGTS:{media},LOCAL:00:00:0{local}.000\n\n"
        "00:05.000 --> 00:06.000\nyes"
        for local, media in maps
    )
    cues = parse_subrip_or_webvtt(content)
    assert [(cue.start, cue.text) for cue in cues] == [(start, "yes") for start in expected]


ENGLISH_AND_SPANISH = [
    ("the river is high this year", "el río está alto este año"),
    ("the bridge is closed to cars", "el puente está cerrado a los coches"),
    ("we walk to the market", "vamos a pie al mercado"),
    ("the bread is still warm", "el pan todavía está caliente"),
    ("we sell it to the neighbours", "lo vendemos a los vecinos"),
]


@pytest.mark.parametrize(
    "pairs",
    [
        [("你好", "Hello"), ("我们用 BERT", "We use\nBERT"), ("BERT。", "BERT.")],
        [("Привет", "Hello")],
        [("おはよう", "早上好"), ("元気ですか", "你好吗")],
        ENGLISH_AND_SPANISH,
        [("Who is it?", "¿Quién es?"), ("A friend.", "Un amigo.")],
    ],
)
def test_bilingual_cues_require_subtitle_line(pairs, tmp_path):
    content = format_srt(*map("\n".join, pairs))
    with pytest.raises(DataError, match=r"line 2: .* --subtitle-line 1 or 2"):
        import_transcript(tmp_path, "talk.srt", content)
    for value, lines in [("1", slice(1)), ("2", slice(1, 2)), ("all", slice(2))]:
        rows, _ = import_transcript(tmp_path, "talk.srt", content, "--subtitle-line", value)
        assert [row[3] for row in rows] == [" ".join(p[lines]).replace("\n", " ") for p in pairs]


@pytest.mark.parametrize("line_option", [None, "1"])
@pytest.mark.parametrize(
    "lines",
    [
        [
            f"{line.capitalize()} {end}."
            for end in ("now", "too")
            for line, _ in ENGLISH_AND_SPANISH
        ],
        [
            *("今年的河水很高", "我们不能过桥", "他们走到了市场", "面包还是很热的"),
            *("我们卖给了邻居", "他们今天不在家", "市场的人不太多", "今天我们很高兴"),
            *("桥上的车都走了", "邻居也在河边"),
        ],
    ],
)
def test_parallel_sentences_of_one_language_stay(lines, line_option):
    pairs = list(zip(lines[::2], lines[1::2], strict=True))
    cues = [Cue(2 * index, 2 * index + 1, "\n".join(pair)) for index, pair in enumerate(pairs)]
    actual = [(cue.text, cue.flag) for cue in extract_speech(cues, line_option)]
    assert actual == [(" ".join(pair), "") for pair in pairs]


def test_cue_without_the_selected_language_is_dropped():
    cues = [Cue(0, 1, "你好\nHello"), Cue(1, 2, "再见\nBye"), Cue(2, 3, "注释")]
    assert [(cue.text, bool(cue.drop_reason)) for cue in extract_speech(cues, "2")] == [
        ("Hello", False),
        ("Bye", False),
        ("注释", True),
    ]


@pytest.mark.parametrize("line_option", [None, "1"])
def test_wrapped_lines_of_one_language_stay(line_option):
    lines = [english for english, _ in ENGLISH_AND_SPANISH]
    pairs = list(pairwise([*lines, "so the day is over", "we go to the house"]))
    cues = [Cue(2 * index, 2 * index + 1, "\n".join(pair)) for index, pair in enumerate(pairs)]
    assert [cue.text for cue in extract_speech(cues, line_option)] == list(map(" ".join, pairs))


@pytest.mark.parametrize(
    "events",
    [
        [r"Main,,{\fscx50\fscy50}あした", "Main,,明日は"],
        ["Main,,明日は", r"Main,,{\pos(1,2)\fs20}あした"],
        ["Small,,あした", "Main,,明日は"],
        [r"Main,,明日{\fscy50}あした{\r}は"],
    ],
)
def test_half_size_reading_is_removed(events, tmp_path):
    styles = (
        "[V4+ Styles]\nFormat: Name, Fontsize, ScaleY\nStyle: Main,40,100\nStyle: Small,20,100\n"
    )
    content = styles + ASS_HEADER + "Dialogue: 0,0:00:03.00,0:00:04.00,Small,,はい\n"
    content += "".join(f"Dialogue: 0,0:00:01.00,0:00:02.00,{event}\n" for event in events)
    assert [row[3] for row in import_transcript(tmp_path, "talk.ass", content)[0]] == [
        "明日は",
        "はい",
    ]


def test_events_with_equal_times_are_one_utterance(tmp_path):
    content = ASS_HEADER + "".join(
        f"Dialogue: 0,0:00:01.00,0:00:02.00,Main,,{text}\n" for text in ["Ready?", "Not yet."]
    )
    assert import_transcript(tmp_path, "talk.ass", content)[0] == [
        (1, 2, "talk", "Ready? Not yet.")
    ]


def test_credit_line_is_split_from_the_speech_of_its_cue():
    cues = extract_speech([Cue(0, 1, "Subtitle: Ann Lee\nHello.")])
    assert [cue.text for cue in cues if not cue.drop_reason] == ["Hello."]


def test_cue_of_parentheses_at_the_length_limit_is_read():
    text = "()" * 49_999 + "a"
    assert extract_rows(text) == [("", text)]


def test_cue_over_the_length_limit_is_rejected(tmp_path):
    with pytest.raises(DataError, match="line 2: the cue has 400,000 characters; the limit is"):
        import_transcript(tmp_path, "talk.srt", format_srt("a(b)" * 100_000))


@pytest.mark.parametrize("text", ["(and then he left)", "(Thanks everyone)", "(aber nur kurz)"])
def test_short_spoken_aside_is_kept(text):
    assert extract_rows(text) == [("", text)]


@pytest.mark.parametrize(
    ("text", "expected", "is_flagged"),
    [
        ("(Absolutely) We agree.", "We agree.", True),
        ("Er war (Tür knallt) müde.", "Er war (Tür knallt) müde.", True),
        ("Er war (räuspert sich) müde.", "Er war müde.", False),
        ("(soft music) We agree.", "We agree.", False),
        ("See (b) here (if you can).", "See (b) here (if you can).", False),
    ],
)
def test_parenthesis_without_a_keyword_flags_its_cue(text, expected, is_flagged, tmp_path):
    rows, tables = import_transcript(tmp_path, "talk.srt", format_srt(text))
    assert rows[0][3] == expected
    assert list(tables.get("flags.import", {}).values()) == ["uncertain_subtitle"] * is_flagged


def test_cue_that_may_be_speech_or_a_sound_is_dropped_and_keeps_its_number(tmp_path):
    content = format_srt("Yes?", "(Absolutely)", "Good.", "(laughs)", "Bye.")
    _, tables = import_transcript(tmp_path, "talk.srt", content)
    (reason,) = tables["dropped"].values()
    assert reason.endswith("it may be a sound description or speech: (Absolutely)")
    assert list(tables["utt2cue"].values()) == ["0", "2", "3"]


@pytest.mark.parametrize(
    ("texts", "is_flagged"),
    [
        (["Good night.\nGute Nacht."], True),
        (["good night\ngute nacht", "sleep well\nschlaf gut"], True),
        (["We went\nhome.", "It was\nlate."], False),
        (["- Yes.\n- No.", "- Go.\n- Stay."], False),
    ],
)
def test_file_too_short_to_rule_out_a_translation_is_flagged(texts, is_flagged):
    cues = extract_speech([Cue(2 * index, 2 * index + 1, text) for index, text in enumerate(texts)])
    assert [bool(cue.flag) for cue in cues] == [is_flagged] * len(texts)
