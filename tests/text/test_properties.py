import re
import sys
import unicodedata
from functools import cache
from itertools import filterfalse

from hypothesis import assume, given, settings
from hypothesis import strategies as st

from uttprep import Tokenizer
from uttprep.text import clean
from uttprep.text.casing import CaseMapper
from uttprep.text.compounds import CompoundSplitter
from uttprep.text.language import list_rule_languages, load_language
from uttprep.text.lexicon import Lexicon
from uttprep.text.placeholders import BREAK

VOCAB = ("a-b", "l'a", "a.", "a.b.", "-b", "'a", "oea", "l'oe", "a_b", "中国", "中a", "ខ្ញុំ")
FRAGMENTS = [
    *"()[]{}<>/=$@*+§#~_-'’.,，:%€|\t\n\x00\x01\uf25a\u0301\u200d\u200b",
    *["a", "b", "L", "é", "œ", "İ", "ß", "中", "国", "ー", "の", "ខ", "្", "ा", "0", "12", "٣", "½"],
    *["@@", "=z=", ", T/$", "<s>", "</s>", "#0", "<unk>", "[noise]", "ipu_1", "l'", " ", " ", " "],
]
# Without a rule file, a reserved character is an error; test_orthography.py covers it.
TEXT = st.text(st.characters(exclude_categories=["Co", "Cs"]), max_size=30)
LINES = st.lists(st.sampled_from(FRAGMENTS), max_size=25).map("".join) | TEXT
LANGUAGES = st.sampled_from([*list_rule_languages(), "und", "sv"])
# No abbreviation, unit or Roman numeral is spelled with these letters.
WORDS = st.lists(st.text("əɛɔжяß", min_size=4, max_size=7), min_size=1, max_size=8)

tokenizer = cache(Tokenizer)
TOKENIZERS = st.builds(
    tokenizer,
    LANGUAGES,
    markup=st.sampled_from(["plain", "eot"]),
    vocab=st.sampled_from([None, VOCAB]),
)


@settings(max_examples=500)
@given(TOKENIZERS, LINES)
def test_any_line_gives_valid_kaldi_text(tokenizer, line):
    standard, faked, _ = tokenizer.transcript(line)
    for token in standard + faked:
        assert re.sub("[\u200c\u200d\uf25a]", "", token).isprintable()
        assert not re.search(r"\s|</?s>|#0(?!\w)", token)


@settings(max_examples=200)
@given(TOKENIZERS, st.lists(LINES, max_size=4))
def test_batch_and_explain_agree_with_tokenize(tokenizer, lines):
    batch = tokenizer.batch(lines)
    for faked, spelled in (False, batch.standard), (True, batch.faked):
        assert spelled == [" ".join(tokenizer.tokenize(line, faked=faked)) for line in lines]
        assert spelled == [tokenizer.explain(line, faked=faked)[-1][1] for line in lines]


@settings(max_examples=500)
@given(LANGUAGES, LINES)
def test_plain_output_tokenized_again_is_unchanged(lang, line):
    tokens = tokenizer(lang).tokenize(line)
    # An uncertain number may become certain once its punctuation is gone.
    assume(lang != "sv" or not any(map(tokenizer(lang).is_unverbalized, tokens)))
    assert tokenizer(lang).tokenize(" ".join(tokens)) == tokens


@settings(max_examples=300)
@given(st.sampled_from(list_rule_languages()), WORDS, st.data())
def test_plain_text_loses_no_word(lang, words, data):
    symbols = st.text('()[]{}/=$@*+§#~,.!?"« ', min_size=1, max_size=3) | st.just(" < ")
    line = "".join(data.draw(symbols) + word for word in words)
    assert [token for token in tokenizer(lang).tokenize(line) if token in words] == words


@given(WORDS, st.sampled_from("([{</$"), st.integers(0, 7))
def test_one_unclosed_bracket_loses_no_word(words, symbol, position):
    marked = [symbol * (index == position % len(words)) + word for index, word in enumerate(words)]
    assert tokenizer("und", markup="eot").transcript(" ".join(marked)) == (words, words, True)


@settings(max_examples=300)
@given(LANGUAGES, st.lists(st.sampled_from(["a", "b", "œ", "L'", "l'", "'", ".", "-"]), min_size=1))
def test_compound_fast_paths_agree_with_search(lang, parts):
    compounds = CompoundSplitter(load_language(lang), Lexicon([*VOCAB], str.lower), "_")
    token = "b" * (parts[0] == "'") + "".join(parts)
    assert compounds.split_token(token) == compounds._search_longest_parts(token)


OPTION_SETS = [
    {"punctuation": "keep"},
    {"punctuation": (",", "-", "%"), "case": "keep"},
    {"markup": "switchboard", "tags": "remove"},
    {"markup": "sphinx", "word_characters": "'-:!"},
    {"keep_tokens": (",", ".", "b"), "case": "upper", "vocab": (*VOCAB, "a:b", "a12")},
]


@settings(max_examples=400)
@given(st.sampled_from(["eng", "fra", "cmn", "und"]), st.sampled_from(OPTION_SETS), LINES)
def test_entry_points_agree_under_other_options(lang, options, line):
    assert re.sub(
        "[\u200c\u200d\uf25a]", "", tokenize_with_cache(lang, options, line)
    ).isprintable()


def tokenize_with_cache(lang, options, line):
    instance = tokenizer(lang, **options)
    output = " ".join(instance.tokenize(line))
    assert [output] == instance.batch([line]).standard == [instance.explain(line)[-1][1]]
    return output


@settings(max_examples=400)
@given(
    st.sampled_from(["eng", "fra", "ita", "und"]),
    st.sampled_from([None, VOCAB]),
    st.text("abLœा'.-_,!?:\"(«5", min_size=1, max_size=7),
)
def test_chunk_fast_paths_agree_with_passes(lang, vocab, chunk):
    splitter = tokenizer(lang, vocab=vocab)._splitter
    outputs = splitter.split_text(chunk), splitter._run_passes(chunk)
    assert len({re.sub(f"{BREAK}( {BREAK})*", BREAK, output) for output in outputs}) == 1


def test_lines_that_skip_cleaning_and_markup_need_neither():
    instance = tokenizer("eng")
    inert = list(filterfalse(instance._find_active_character, map(chr, range(0x10000))))
    for line in "".join(inert), "".join(reversed(inert)), "a".join(inert), "क".join(inert):
        assert instance._parse_markup(line) == (line, line, False)


def test_folding_keeps_length():
    everything = "".join(map(chr, range(sys.maxunicode + 1)))
    assert (
        len(CaseMapper("en").to_lower(everything))
        == len(CaseMapper("tr").to_lower(everything))
        == len(everything)
    )


def test_cleaning_fast_path_skips_only_normalized_characters():
    skipped = "".join(chr(code) for code in range(0x300) if not clean._NOT_LATIN_1.match(chr(code)))
    assert not clean._NEEDS_REPLACEMENT.search(skipped)
    assert unicodedata.is_normalized("NFC", skipped)


@settings(max_examples=200)
@given(st.text('中国人民の，。"!', max_size=10))
def test_cjk_fast_path_agrees_with_passes(line):
    vocab = ("中国", "中国人民", "人民", "国人の", "民の中", "。。")
    tokenize_with_cache("jpn", {"vocab": vocab}, line)
