import pytest

from uttprep import DataError, Tokenizer, UsageError
from uttprep.text.clean import MAX_MARKS
from uttprep.text.tokenizer import MAX_LINE_CHARACTERS


def tokenize_line(lang, line, **options):
    return " ".join(Tokenizer(lang, **options).tokenize(line))


@pytest.mark.parametrize(
    ("lang", "line", "expected"),
    [
        # Clean
        ("fra", "e\u0301te\u0301 ﬁni ＡＢ", "été fini ab"),
        ("eng", "don’t don´t don`t donʼt", "don't don't don't don't"),
        ("eng", "soft\xadware a\xa0b\u3000c\x07d\ufeff\ne", "software a b c d e"),
        ("und", "می\u200cخواهم a\u200db", "می\u200cخواهم ab"),
        ("und", "٣\u200d٣", "٣٣"),
        ("jpn", "ｺｰﾋｰ ｶﾞｽ", "コーヒー ガス"),
        ("cat", "col.lecció COL·LECCIÓ a·b", "col·lecció col·lecció a b"),
        ("eng", "Tom &amp; Jerry&#39;s&nbsp;&quot;cat&quot; A&xy;", "tom and jerry's cat a and xy"),
        ("uk", "м'яч м’яч мʼяч", "м'яч м'яч м'яч"),
        # Brackets in plain text
        ("eng", "friend(s) (s)he [T]he child(ren)", "friends she the children"),
        ("eng", "word(see) {a} ((b)) <c d>", "word see a b c d"),
        # Split
        ("eng", "a--b a—b a...b a/b a|b 😀", "a b a b a b a b a b"),
        ("he", "ג׳ירפה", "ג׳ירפה"),
        ("und", "3.5 1,000 12", "3.5 1,000 12"),
        ("el", "Ό,τι θες,ναι", "ό,τι θες ναι"),
        ("kor", "'사과'를 “배”와 사과'를", "사과를 배와 사과를"),
        # Compounds
        ("fra", "x-y-z-abat-jour", "x y z abat-jour"),
        ("fra", "L'après-midi, jusqu'à aujourd'hui.", "l' après-midi jusqu' à aujourd'hui"),
        ("fra", "va-t'en l'«ami»", "va t' en l' ami"),
        ("ita", "Senz'altro un po' 'così'", "senz' altro un po' così"),
        ("ita", "senz'İzmir", "senz' izmir"),
        ("und", "a)\u200dक", "a क"),
        ("cat", "porta'm d'anar-se'n", "porta 'm d' anar se 'n"),
        ("eng", "'Hello' dogs' o'clock 'cause", "hello dogs o'clock 'cause"),
        ("eng", 'pre- and -post - anti-"war"', "pre- and post anti war"),
        # Multiword expressions
        ("fra", "Parce qu'il, parce, que", "parce_qu' il parce que"),
        # Case
        ("tr", "İstanbul'da IŞIK", "istanbul'da ışık"),
        ("de", "Straße 23", "straße dreiundzwanzig"),
        ("ga", "Ár nAthair, an tSráid", "ár n-athair an tsráid"),
        # Tags
        ("eng", "(<UNK>), [Laughter] <s>a</s> #0 <b/>", "<UNK> [Laughter] a <b/>"),
        ("cmn", "好<unk>的[noise]", "好 <unk> 的 [noise]"),
    ],
)
def test_default_options(lang, line, expected):
    assert tokenize_line(lang, line) == expected


@pytest.mark.parametrize(
    ("lang", "vocab", "line", "expected"),
    [
        ("eng", ["well-known"], "a well-known-ish one", "a well-known ish one"),
        ("eng", ["u.s."], "the U.S. and U.K.", "the u.s. and u k"),
        ("eng", ["New_York", "new york city"], "NEW YORK city, New York", "new_york_city new_york"),
        ("eng", ["new_york"], "new. York", "new york"),
        ("eng", ["a"], "snake_case", "snake case"),
        (
            "eng",
            ["twenty-one", "thirty_two"],
            "21 or 32 or 43",
            "twenty-one or thirty_two or forty three",
        ),
        ("eng", ["HELLO", "<unk>", "NEW_YORK"], "hello new york <unk>", "HELLO NEW_YORK <unk>"),
        ("fra", ["coeur", "œuf", "oeuf"], "cœur l'œuf sœur", "coeur l' œuf sœur"),
        ("fra", ["côte_d'azur", "-t-il"], "la Côte d'Azur a-t-il", "la côte_d'azur a -t-il"),
        ("vie", ["học_sinh"], "Học sinh học", "học_sinh học"),
        ("cmn", ["北京", "北京大学", "学生"], "北京大学生北京", "北京大学 生 北京"),
        ("cmn", ["北京大学", "卡拉OK", "ab"], "北京 大学 卡拉OK a b", "北京大学 卡拉ok a b"),
        ("cmn", ["北京"], "北，京", "北 京"),
        ("khm", ["ខ", "មាន"], "ខ្ញុំមាន", "ខ្ញុំ មាន"),
    ],
)
def test_vocab_controls_splitting_and_joining(lang, vocab, line, expected):
    assert tokenize_line(lang, line, vocab=vocab) == expected


@pytest.mark.parametrize(
    ("lang", "options", "line", "expected"),
    [
        ("fra", {"stick": False}, "parce que", "parce que"),
        ("fra", {"case": "keep"}, "Parce Que L'Été", "Parce_Que L' Été"),
        ("fra", {"case": "upper", "markup": "eot"}, "été <unk> /a~/", "ÉTÉ <unk> /a~/"),
        ("eng", {"case": "lower", "vocab": ["HELLO"]}, "Hello", "hello"),
        ("eng", {"keep_tokens": ["!SIL", "{LG}", "C3"]}, "!SIL a{LG}, C3", "!SIL a {LG} C3"),
        ("eng", {"keep_tokens": ["OK", "<s>"]}, "<s> OK OKAY", "OK okay"),
        ("cmn", {}, "我们用Mac Book学习", "我们 用 mac book 学习"),
        ("cmn", {"unit": "char"}, "我们用Mac Book", "我 们 用 mac book"),
        ("khm", {"unit": "char"}, "ខ្ញុំមាន", "ខ្ញុំ មា ន"),
        ("yue", {}, "佢哋而家喺度", "佢哋 而家 喺度"),
        ("jpn", {}, "天気について", "天気 に つい て"),
    ],
)
def test_options_change_tokenization(lang, options, line, expected):
    assert tokenize_line(lang, line, **options) == expected


def test_tokenizers_share_a_lexicon_where_letter_case_agrees():
    lexicon = Tokenizer("eng", vocab=["Işık_var"]).lexicon
    assert Tokenizer("fra", vocab=lexicon).lexicon is lexicon
    assert tokenize_line("tr", "ışık var", vocab=lexicon) == "ışık_var"


def test_replacements_override_spoken_forms_and_may_give_tags(tmp_path):
    (tmp_path / "repl").write_text("% pct\nuh <filler>\n")
    assert tokenize_line("eng", "uh 5%", replacements=tmp_path / "repl") == "<filler> five pct"


@pytest.mark.parametrize(
    ("lang", "segmenter", "module", "line", "expected"),
    [
        ("jpn", "sudachi", "sudachipy", "本を読みました。", "本 を 読み まし た"),
        ("vie", "pyvi", "pyvi", "Học sinh <unk> đi học.", "học_sinh <unk> đi học"),
    ],
)
def test_optional_segmenters(lang, segmenter, module, line, expected):
    pytest.importorskip(module)
    batch = Tokenizer(lang, segmenter=segmenter).batch([line, "", line])
    assert batch.standard == [expected, "", expected]


@pytest.mark.parametrize(
    ("lang", "options", "message"),
    [
        ("xx", {}, "unknown language 'xx'"),
        ("eng", {"markup": "toe"}, "choose from plain, eot"),
        ("eng", {"segmenter": "pyvi"}, "not for eng"),
    ],
)
def test_invalid_options_are_rejected(lang, options, message):
    with pytest.raises(UsageError, match=message):
        Tokenizer(lang, **options)


@pytest.mark.parametrize(
    ("line", "message"),
    [
        pytest.param("a" * (MAX_LINE_CHARACTERS + 1), "split it into utterances", id="long line"),
        pytest.param("a" + "\u0301\u0323" * MAX_MARKS, "combining marks", id="many marks"),
    ],
)
def test_lines_beyond_limits_are_rejected(line, message):
    with pytest.raises(DataError, match=message):
        tokenize_line("eng", line)
    batch = Tokenizer("eng").batch(["A", line, "B"])
    assert batch.standard == ["a", "", "b"]
    assert message in batch.refused[1]


def test_explain_names_each_pass():
    assert Tokenizer("fra", markup="eot").explain("J’ai 2 p(e)tits, parce que", faked=True) == [
        ("clean", "J'ai 2 p(e)tits, parce que"),
        ("markup", "J'ai 2 ptits, parce que"),
        ("speak", "J'ai deux ptits, parce que"),
        ("split", "J'ai deux ptits | parce que"),
        ("compounds", "J' ai deux ptits | parce que"),
        ("stick", "J' ai deux ptits | parce_que"),
        ("case", "j' ai deux ptits parce_que"),
    ]


def test_ligatures_are_respelled_at_any_position():
    tokenizer = Tokenizer("fra", vocab=["oeuf", "soeur", "coeur", "nœud"])
    tokens = tokenizer.tokenize("œuf sœur, le nœud\td'un demi-cœur et l'œuf cœur")
    assert " ".join(tokens) == "oeuf soeur le nœud d' un demi coeur et l' oeuf coeur"
