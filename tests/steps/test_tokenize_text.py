import pytest

import uttprep
from helpers import load_table, make_directory, read_all_files, run_uttprep
from uttprep.stage.record import read_record
from uttprep.text.tokenizer_cache import TokenizerCache
from uttprep.workers.text_shards import SHARD_BYTES


@pytest.fixture
def tokenize(tmp_path):
    def run_stage(files, *options, dst="dst", status=0):
        src = make_directory(tmp_path / "src", files)
        process = run_uttprep("tokenize_text", *options, src, tmp_path / dst, status=status)
        assert (tmp_path / dst).exists() == (status == 0)
        return tmp_path / dst, process.stdout + process.stderr

    return run_stage


def test_plain_text_in_any_order_with_other_files_carried(tokenize):
    files = {"text": "b The cat, the dog.\r\nc\r\na\t2 Cats\r\n", "utt2x": "a 1\nb 2\nc 3\n"}
    dst, output = tokenize(files, "--lang", "en")
    assert (dst / "text").read_text() == "a two cats\nb the cat the dog\nc\n"
    assert (dst / "words").read_text() == "the 2\ncat 1\ncats 1\ndog 1\ntwo 1\n"
    names = {path.name for path in dst.iterdir()}
    assert names == {
        "text",
        "text.original",
        "words",
        "characters",
        "flags.text",
        "tokenizer.json",
        "utt2x",
        "utt2spk",
        "spk2utt",
        "dropped",
        ".uttprep",
    }
    assert "3 utterances in, 3 utterances out" in output


def test_enriched_text_in_each_utterances_language(tokenize):
    text = "a 2 p(e)tits\nb 2 [going to,gonna]\nc il dit {bon\n"
    files = {"text": text, "utt2lang": "a fr\nb eng\nc fra\nd eng\n"}
    dst, output = tokenize(files, "--lang", "utt2lang", "--markup", "eot")
    assert (dst / "text").read_text() == "a deux petits\nb two going_to\nc il dit bon\n"
    assert (dst / "text.faked").read_text() == "a deux ptits\nb two gonna\nc il dit bon\n"
    assert load_table(dst / "flags.text") == {"c": "markup_open"}
    assert "flagged 1 utterance as markup_open" in output


def test_bad_utterances_are_reported_together_or_skipped(tokenize):
    text = f"a oui\nb {'{' * 40}x{'}' * 40}\nc non\nd si\n"
    files = {"text": text, "utt2lang": "a fr\nb fr\nc xx\n"}
    options = ["--lang", "utt2lang", "--markup", "eot"]
    _, output = tokenize(files, *options, status=1)
    assert "b: brackets are nested" in output
    assert "c: utt2lang has an unknown language 'xx'" in output
    assert "d: utt2lang gives no language" in output
    dst, _ = tokenize(files, *options, "--on-error", "skip")
    assert load_table(dst / "text") == load_table(dst / "text.faked") == {"a": "oui"}
    assert load_table(dst / "text.original") == {"a": "oui"}
    assert list(load_table(dst / "dropped")) == ["b", "c", "d"]


def test_a_lexicon_gives_oov_and_a_changed_one_redoes_the_stage(tokenize, tmp_path):
    vocab, files = tmp_path / "lexicon.txt", {"text": "a new york is big, big\n"}
    vocab.write_text("<unk> SPN\nNEW_YORK N Y\nIS I Z\n")
    dst, output = tokenize(files, "--lang", "eng", "--vocab", vocab)
    assert load_table(dst / "text") == {"a": "NEW_YORK IS BIG BIG"}
    assert load_table(dst / "oov") == {"BIG": "2"}
    assert "50.0% of tokens" in output
    assert "skipped" in tokenize(files, "--lang", "eng", "--vocab", vocab)[1]

    record = read_record(dst)
    rebuilt = TokenizerCache(record.options | record.paths).get_tokenizer()
    assert rebuilt.tokenize("New York") == ["NEW_YORK"]

    vocab.write_text("big\nYork\n")
    dst, output = tokenize(files, "--lang", "eng", "--vocab", vocab)
    assert load_table(dst / "oov") == {"is": "1", "new": "1"}
    assert "1 word only in another letter case" in output


def test_stale_derived_tables_are_omitted(tokenize):
    files = {"text": "a Oui\n", "text.faked": "a ui\n", "oov": "x 1\n", "words": "x 1\n"}
    dst, output = tokenize(files, "--lang", "fra")
    assert "oov, text.faked" in output
    assert load_table(dst / "words") == {"oui": "1"}


def test_markup_in_over_one_percent_of_lines_requires_markup_option(tokenize):
    lines = ["a l(e) p(e)tit\n", *(f"b{number:02} oui\n" for number in range(99))]
    tokenize({"text": "".join(lines)}, "--lang", "fra", dst="few")
    files = {"text": "".join(lines[:-1])}
    _, output = tokenize(files, "--lang", "fra", status=1)
    assert "a l(e) p(e)tit" in output
    assert "--markup eot" in output
    dst, _ = tokenize(files, "--lang", "fra", "--markup", "plain")
    assert load_table(dst / "text")["a"] == "le petit"


def test_output_is_independent_of_nj(tokenize, tmp_path):
    count = 2 * SHARD_BYTES // 500
    files = {"text": "".join(f"u{n:05} {'Abcdefghi ' * 50}{'x' * (n % 7)}\n" for n in range(count))}
    dst, _ = tokenize(files, "--lang", "eng")
    serial_files = read_all_files(dst.rename(tmp_path / "alone"))
    assert read_all_files(tokenize(files, "--lang", "eng", "--nj", "2")[0]) == serial_files
    assert load_table(dst / "words")["abcdefghi"] == str(50 * count)
    assert len(load_table(dst / "text")) == count


def test_successful_shards_of_failed_run_are_reused(tokenize):
    good = "".join(f"u{n:05} {'Abcdefghi ' * 50}\n" for n in range(2 * SHARD_BYTES // 500))
    tokenize({"text": f"{good}z {'(' * 40}{')' * 40}\n"}, "--lang=eng", "--markup=eot", status=1)
    dst, output = tokenize({"text": f"{good}z Ok\n"}, "--lang=eng", "--markup=eot")
    assert "reusing 1 of 2" in output
    assert (dst / "text").read_text() == good.lower().replace(" \n", "\n") + "z ok\n"


def test_empty_text_gives_empty_tables(tokenize):
    dst, _ = tokenize({"text": ""}, "--lang", "eng")
    assert (dst / "text").read_text() == (dst / "words").read_text() == ""


@pytest.mark.parametrize(
    ("options", "status", "message"),
    [
        (["--lang", "xx"], 2, "unknown language 'xx'"),
        ([], 2, "--lang"),
        (["--lang", "eng", "--segmenter", "pyvi", "--nj", "2"], 2, "not for eng"),
        (["--lang", "eng", "--explain", "a"], 2, "no SRC or DST"),
        (["--lang", "eng", "--vocab", "absent"], 1, "--vocab absent: no such file"),
        (["--lang", "utt2lang"], 1, "utt2lang is missing"),
    ],
)
def test_invalid_options_are_rejected(tokenize, options, status, message):
    assert message in tokenize({"text": "a b\n"}, *options, status=status)[1]


def test_explain_prints_passes_oov_and_flags(tmp_path):
    (tmp_path / "vocab").write_text("deux\n")
    options = ["--lang", "fra", "--markup", "eot", "--vocab", tmp_path / "vocab"]
    output = run_uttprep("tokenize_text", *options, "--explain", "2 p(e)tits {").stdout
    rows = [" ".join(line.split()) for line in output.splitlines()]
    assert {"speak deux petits", "text deux petits", "text.faked deux ptits"} < set(rows)
    assert rows[-2:] == ["oov petits", "flags markup_open"]


def test_explain_reports_unparsed_markup():
    assert "--markup eot" in run_uttprep("tokenize_text", "--lang=fra", "--explain=p(e)tit").stdout


def test_original_text_is_saved_once_and_follows_corrections(tokenize, tmp_path):
    dst, _ = tokenize({"text": "b Two, 2!\r\na  One.\r\n"}, "--lang", "eng")
    assert (dst / "text.original").read_text() == "a One.\nb Two, 2!\n"
    files = {"text": "a one\nb two\n", "text.original": "a One.\nb Two!\n"}
    dst, _ = tokenize(files, "--lang", "eng")
    assert (dst / "text.original").read_text() == files["text.original"]
    (tmp_path / "corrections").write_text("b Just 3.\n")
    dst, _ = tokenize(files, "--lang", "eng", "--text-corrections", tmp_path / "corrections")
    assert load_table(dst / "text") == {"a": "one", "b": "just three"}
    assert load_table(dst / "text.original") == {"a": "One.", "b": "Just 3."}


def test_tokenize_false_removes_only_what_kaldi_forbids(tokenize):
    text = "a <s> “Hi”,\u00a0p(e)tit 5% #0 #05 </s>\n"
    dst, _ = tokenize({"text": text, "utt2lang": "a fr\n"}, "--tokenize", "false")
    assert load_table(dst / "text") == {"a": "“Hi”, p(e)tit 5% #05"}
    assert (dst / "text.original").read_text("utf-8") == text


def test_utt2lang_that_contradicts_lang_is_rejected(tokenize):
    files = {"text": "a 2 cats\nb il a 2 chats\n", "utt2lang": "a English\nb fr\n"}
    assert "--lang utt2lang" in tokenize(files, "--lang", "eng", status=1)[1]
    tokenize(files | {"utt2lang": "a en-GB\nb northern\nc fr\n"}, "--lang", "eng")


def test_switchboard_markup_is_named(tokenize):
    files = {"text": "a an ele[phant]- [laughter-really] because_1\n"}
    assert "--markup switchboard" in tokenize(files, "--lang", "eng", status=1)[1]


def test_log_counts_removed_and_unspoken_characters(tokenize):
    dst, output = tokenize({"text": "a 50% a/b, c/d\n"}, "--lang", "iba", "--delimiter", "|")
    assert load_table(dst / "text") == {"a": "50%|a|b|c|d"}
    assert load_table(dst / "words")["50%"] == "1"
    assert "removed characters: / (2)" in output
    assert "flagged 1 utterance as unverbalized" in output


@pytest.mark.parametrize("delimiter", ["|", " | "])
def test_later_stages_count_words_by_the_delimiter(tmp_path, delimiter):
    text = "a zig zag zug day\nb good night\n" + "".join(f"c{n} good day\n" for n in range(10))
    make_directory(tmp_path, {"vocab": "good\nday\n", "drop": "b\n"})
    source, out = make_directory(tmp_path / "src", {"text": text}), tmp_path / "out"
    final = uttprep.run_recipe(
        src=source,
        out=out,
        lang="eng",
        delimiter=delimiter,
        vocab=tmp_path / "vocab",
        drop_list=tmp_path / "drop",
    )
    assert final.read_table("oov") == {"zag": "1", "zig": "1", "zug": "1"}
    assert final.read_table("words") == {"day": "11", "good": "10", **final.read_table("oov")}
    assert final.read_table("flags") == {"a": "unknown_words"}
    assert "|" not in final.read_table("characters")
    assert "3 of 4" in uttprep.explain_utt(out, "a").description


def format_tables(rows):
    """`rows` has the language and the transcript of each utterance."""
    return {
        name: "".join(f"{key} {row[index]}\n" for key, row in rows.items())
        for index, name in enumerate(["utt2lang", "text"])
    }


def test_digits_and_signs_are_flagged_unless_they_spell_a_word_or_a_tag(tokenize):
    rows = {
        "a": ("hun", "2015-ben"),
        "b": ("hun", "15 sziget <noise2>"),
        "c": ("iba", "5 ari"),
        "d": ("yue", "nei5 hou2"),
        "e": ("mlt", "$5"),
        "f": ("und", "ka=nere"),
        "g": ("eng", "the 5th, 50% @"),
    }
    dst, output = tokenize(format_tables(rows), "--lang", "utt2lang")
    assert load_table(dst / "flags.text") == dict.fromkeys("acef", "unverbalized")
    assert "--align true" in output


def test_unambiguous_roman_numeral_is_flagged_without_a_rule_file(tokenize):
    rows = {
        "a": ("hun", "a XIX. században"),
        "b": ("ukr", "XX століття, 2 книги"),
        "c": ("zul", "Elizabeth II"),
        "d": ("ron", "vii mâine, XL, CD, V. Ion"),
        "e": ("ron", "CÂND VII?"),
        "f": ("eng", "Henry VIII"),
    }
    dst, output = tokenize(format_tables(rows), "--lang", "utt2lang")
    assert load_table(dst / "flags.text") == dict.fromkeys("abc", "unverbalized")
    assert "XIX" in output


def test_rare_look_alike_is_flagged_and_characters_are_counted(tokenize):
    text = "".join(f"a{index:02} mέ ngε na na\n" for index in range(30))
    dst, output = tokenize({"text": f"{text}b mɛ́\nc tɛ\nd ŋ\n"}, "--lang", "und")
    assert load_table(dst / "flags.text") == dict.fromkeys("bc", "rare_character")
    assert load_table(dst / "characters")["ɛ"] == "2 U+025B LATIN SMALL LETTER OPEN E"
    assert "tɛ for tε" in output


def test_foreign_word_is_not_a_rare_look_alike(tokenize):
    text = "".join(f"a{index:02} хорошее место\n" for index in range(30))
    dst, _ = tokenize({"text": f"{text}b open-офис\nc мeсто\n"}, "--lang", "rus")
    assert load_table(dst / "flags.text") == {"c": "rare_character"}


def test_turkish_capitals_are_flagged_unless_the_corpus_has_them_in_lower_case(tokenize):
    text = "a FIFA'nın kararı\nb KAPI açık\nc kapı\nd YAZ SAYISI\ne Instagram ve CIA\n"
    dst, output = tokenize({"text": text}, "--lang", "tr")
    assert load_table(dst / "flags.text") == {"a": "rare_character"}
    assert "fıfa'nın for fifa" in output


def test_words_are_flagged_with_an_empty_delimiter(tokenize):
    dst, _ = tokenize({"text": "a 51 ari\nb ari <noise5>\n"}, "--lang=iba", "--delimiter=")
    assert load_table(dst / "flags.text") == {"a": "unverbalized"}


@pytest.mark.parametrize(
    "options", ['{"lang": {}}', '{"delimiter": 1}', '{"vocab": "/\\u0000"}', '{"stick": ""}', "[]"]
)
def test_tokenizer_json_with_an_invalid_value_is_rejected(tmp_path, options):
    make_directory(tmp_path, {"tokenizer.json": f'{{"format_version": 1, "options": {options}}}'})
    with pytest.raises(uttprep.DataError, match="is corrupt"):
        uttprep.DataDir(tmp_path).read_tokenizer_options()
