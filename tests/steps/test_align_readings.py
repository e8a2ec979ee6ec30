"""align_text chooses the reading of each number, on speech from espeak-ng."""

import re
import shutil
import subprocess

import pytest

from helpers import load_table, make_directory, run_uttprep
from report.runs import read_payload
from uttprep import align_text, tokenize_text
from uttprep.alignment.model import SEED_PATH
from uttprep.annotations.ctm import read_ctm

pytestmark = pytest.mark.skipif(not shutil.which("espeak-ng"), reason="needs espeak-ng")

UTTERANCES = {
    "affix": ("tr", "Ailesi 1996'da taşındı.", "ailesi bin dokuz yüz doksan altıda taşındı"),
    "default": ("de", "Im Zimmer 178 ist Licht.", "im zimmer einhundertachtundsiebzig ist licht"),
    "digits": ("de", "Im Zimmer 178 ist Licht.", "im zimmer eins sieben acht ist licht"),
    "edited": ("tr", "Ailesi 1986'da taşındı.", "ailesi bin dokuz yüz seksen altıda taşındı"),
    "other": ("tr", "Ailesi 1996'da taşındı.", "ailesi güneşli çarşamba sabahı taşındı"),
}


def synthesize_speech(path, lang, text):
    subprocess.run(["espeak-ng", "-v", lang, "-s", "150", "-w", path, text], check=True)


@pytest.fixture(scope="module")
def corpus(tmp_path_factory):
    directory = tmp_path_factory.mktemp("readings")
    tables = {"wav.scp": "", "text": "", "utt2lang": ""}
    for key, (lang, written, spoken) in UTTERANCES.items():
        synthesize_speech(path := directory / f"{key}.wav", lang, spoken)
        for name, value in zip(tables, (path, written, lang), strict=True):
            tables[name] += f"{key} {value}\n"
    make_directory(directory / "src", tables)
    return directory


@pytest.fixture(scope="module")
def aligned(corpus):
    (vocab := corpus / "vocab").write_text("ailesi\neins\nacht\n")
    tokenize_text(corpus / "src", corpus / "tok", lang="utt2lang", vocab=vocab, markup="eot")
    text = corpus / "tok/text"
    text.write_text(text.read_text().replace("ailesi 1986", "o 1986"))
    align_text(corpus / "tok", corpus / "dst", acoustic_model=SEED_PATH)
    return corpus / "dst"


def test_text_has_the_reading_that_was_spoken(aligned):
    for name in "text", "text.faked":
        text = load_table(aligned / name)
        for key in "affix", "default", "digits":
            assert text[key] == UTTERANCES[key][2]
    assert load_table(aligned / "utt2readings") == {
        "affix": "1996'da = bin dokuz yüz doksan altıda",
        "digits": "178 = eins sieben acht",
    }
    assert load_table(aligned / "text.original")["digits"] == UTTERANCES["digits"][1]


def test_unfitting_number_stays_flagged_and_edited_line_is_unchanged(aligned):
    text = load_table(aligned / "text")
    assert (text["other"], text["edited"]) == ("ailesi 1996'da taşındı", "o 1986'da taşındı")
    assert load_table(aligned / "flags.text") == {"other": "unverbalized"}


def test_derived_tables_match_the_new_text(aligned):
    tokens = " ".join(load_table(aligned / "text").values()).split()
    assert [word.word for word in read_ctm(aligned / "ctm")] == tokens
    assert load_table(aligned / "words") == {token: str(tokens.count(token)) for token in tokens}
    assert load_table(aligned / "oov").keys() >= {"sieben", "doksan"}
    assert "eins" not in load_table(aligned / "oov")


def test_a_reading_with_another_ending_than_the_spoken_one_is_flagged(tmp_path):
    endings = {"instrumental": "la", "locative": "da"}
    files = {"wav.scp": "", "text": ""}
    for key, ending in endings.items():
        spoken = f"ailesi bin dokuz yüz doksan{ending} taşındı"
        synthesize_speech(path := tmp_path / f"{key}.wav", "tr", spoken)
        files["wav.scp"] += f"{key} {path}\n"
        files["text"] += f"{key} Ailesi 1990'da taşındı.\n"
    tokenize_text(make_directory(tmp_path / "src", files), tmp_path / "tok", lang="tr")
    aligned = align_text(tmp_path / "tok", tmp_path / "dst", acoustic_model=SEED_PATH)
    assert set(aligned.text.values()) == {"ailesi bin dokuz yüz doksanda taşındı"}
    assert aligned.read_table("flags.alignment") == {"instrumental": "transcript_mismatch"}


def test_readings_stay_with_a_warning_if_a_file_of_the_tokenizer_is_gone(corpus, tmp_path):
    (vocab := tmp_path / "vocab").write_text("eins\n")
    tokenized = tokenize_text(corpus / "src", tmp_path / "tok", lang="utt2lang", vocab=vocab)
    vocab.unlink()
    process = run_uttprep(
        "align_text", "--acoustic-model", SEED_PATH, tokenized.path, tmp_path / "dst"
    )
    assert f"readings are not chosen, as {vocab}" in process.stderr
    assert load_table(tmp_path / "dst/text") == tokenized.text


def test_each_number_of_a_long_utterance_is_chosen(tmp_path):
    readings = ["einhundertachtundsiebzig", "eins sieben acht", "eins achtundsiebzig"] * 4
    places = "Keller Garten Turm Flur Wald Hafen Park Dorf Zug Saal Hof Markt".split()  # noqa: SIM905
    template = " ".join(f"im {place} brennt Lampe {{}} schon lange." for place in places)
    spoken = template.format(*readings)
    synthesize_speech(tmp_path / "a.wav", "de", spoken)
    files = {"wav.scp": f"a {tmp_path}/a.wav\n", "text": f"a {template.format(*[178] * 12)}\n"}
    tokenize_text(make_directory(tmp_path / "src", files), tmp_path / "tok", lang="de")
    aligned = align_text(tmp_path / "tok", tmp_path / "dst", acoustic_model=SEED_PATH)
    assert max(word.end for word in read_ctm(aligned.path / "ctm")) > 30
    assert aligned.text["a"] == spoken.lower().replace(".", "")


def test_run_counts_flags_then_explains_and_reports_each_choice(corpus, tmp_path):
    arguments = "run", "--src", corpus / "src", "--out", tmp_path, "--lang", "utt2lang"
    output = run_uttprep(*arguments, "--stop-stage", 2).stderr
    assert "flags 3 utterances as unverbalized" in output
    output = run_uttprep(*arguments, "--align", "true", "--acoustic-model", SEED_PATH).stderr
    remaining = load_table(tmp_path / "final/flags.text")
    assert "other" in remaining
    assert len(remaining) < 3
    assert re.findall(r"flags (\d) utterances? as unverbalized", output) == [str(len(remaining))]
    assert "178 = eins sieben acht" in run_uttprep("explain_utt", tmp_path, "digits").stdout
    assert "178 = eins sieben acht" in read_payload(tmp_path)[0]["columns"]["readings"]
