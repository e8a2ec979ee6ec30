"""How often align_text chooses the reading of a number that was spoken, and what that costs.

Synthetic speech needs espeak-ng. UTTPREP_PIPER is a piper command with its voice, such as
"piper -m en_US-john-medium.onnx", and UTTPREP_HINDI the corpus/data of Hindi-Speech-Corpus.
The sentences are model-written. UTTPREP_TUNING=1 selects the numbers and voices used for tuning.
"""
# ruff: noqa: E501

import os
import random
import shlex
import subprocess
from pathlib import Path

from alignment_data import list_librispeech
from harness import UTTPREP, print_result, run_benchmarks

from uttprep import DataDir, Tokenizer
from uttprep.text.spoken.number_words import format_icu_message

IS_TUNING = bool(os.environ.get("UTTPREP_TUNING"))
# None of these espeak-ng variants spoke for the seed model.
VARIANTS = ["Alex", "Andy", "Denis"] if IS_TUNING else ["Gene", "Lee", "Hugo", "shelby", "victor"]
# Each sentence has a range of numbers, and ways to say one: a format whose fields are ICU's rule
# sets, `digits` or `pairs`. The first is the tokenizer's default, where it has one.
SENTENCES = {
    "eng": [
        ("The old bridge was finished in {} after a long delay.", 1101, 1899, ["{numbering-year}", "{numbering-verbose}"]),
        ("They counted {} people near the station.", 101, 999, ["{numbering}", "{numbering-verbose}"]),
        ("Please go to gate {} before noon.", 121, 989, ["{numbering}", "{pairs}", "{digits}"]),
        ("She moved to the coast in {} with her family.", 2001, 2009, ["{numbering}", "{numbering-verbose}"]),
        ("Our team wrote {} letters that winter.", 1101, 1999, ["{numbering-year}", "{numbering}"]),
    ],
    "deu": [
        ("Die Kirche wurde {} nach langer Zeit fertig.", 1501, 1899, ["{numbering-year}", "{numbering}"]),
        ("Bitte gehen Sie in Zimmer {} am Ende des Flurs.", 121, 989, ["{numbering}", "{digits}", "{pairs}"]),
        ("Am Abend kamen {} Gäste in die Stadt.", 1101, 1499, ["{numbering}", "{numbering-year}"]),
    ],
    "rus": [
        ("Мы вчера видели {} машин около дома.", 25, 99, ["{numbering}", "{cardinal-masculine-genitive}"]),
        ("Он живёт в квартире {} уже давно.", 121, 989, ["{numbering}", "{digits}"]),
        ("Скоро придёт автобус {} и мы поедем.", 11, 99, ["{numbering}", "{ordinal-masculine}"]),
    ],
    "swe": [
        ("Huset byggdes {} av en rik familj.", 1501, 1999, ["{numbering}", "{numbering-year}"]),
        ("Vi träffas den {} maj vid stationen.", 3, 31, ["{numbering}", "{ordinal-feminine}"]),
        ("Hon bor i rum {} nära trappan.", 123, 989, ["{numbering}", "{digits}", "{pairs}"]),
    ],
    "fin": [
        ("Kokous pidetään {} päivän kuluttua.", 3, 99, ["{numbering}", "{cardinal-genitive}"]),
        ("Hän oli kilpailussa {}. mutta tyytyväinen.", 3, 40, ["{ordinal}", "{ordinal-essive}"]),
        ("Menkää huoneeseen {} heti aamulla.", 123, 989, ["{numbering}", "{digits}"]),
    ],
    "tur": [
        ("Ailesi {}'da bu şehre taşındı.", 0, 0, ["{numbering}da", "{digits}da"]),
        ("Yarışı {}. sırada bitirdi ve sevindi.", 3, 99, ["{ordinal}"]),
        ("Lütfen {} numaralı odaya gidin.", 123, 989, ["{numbering}", "{digits}", "{pairs}"]),
    ],
}  # fmt: skip
# ICU has none of these forms, so each number should stay flagged.
UKRAINIAN_FORMS = {
    "Ми переїхали до міста у {} році разом.": {2015: "дві тисячі п'ятнадцятому", 2003: "дві тисячі третьому", 1991: "тисяча дев'ятсот дев'яносто першому", 2020: "дві тисячі двадцятому"},
    "Свято відбудеться {} травня біля річки.": {4: "четвертого", 12: "дванадцятого", 27: "двадцять сьомого", 9: "дев'ятого"},
    "Гості приїхали із {} країн світу.": {5: "п'яти", 40: "сорока", 17: "сімнадцяти", 8: "восьми"},
}  # fmt: skip


class NumberForms(dict):
    def __init__(self, locale, number):
        self.locale, self.number = locale, number

    def __missing__(self, name):
        digits = str(self.number)
        groups = {"digits": digits, "pairs": [digits[:-2], digits[-2:]]}.get(name)
        if groups:
            groups = [part for g in groups for part in (g if g[0] == "0" else [g])]
            return " ".join(NumberForms(self.locale, int(g))["numbering"] for g in groups)
        return format_icu_message(f"{{n,spellout,%spellout-{name}}}", self.locale, self.number)


def synthesize_corpus(directory, lang, count, piper):
    """Return rows of (audio, written, spoken). Every other number is said in a further way."""
    rng, locale, rows = random.Random(lang * (1 + IS_TUNING)), Tokenizer(lang).language.locale, []
    directory.mkdir()
    for index in range(count):
        sentence, low, high, ways = SENTENCES[lang][index // 2 % len(SENTENCES[lang])]
        number = rng.randint(low, high) or rng.randrange(1906, 1999, 10)
        way = rng.choice(ways[1:] or ways) if index % 2 else ways[0]
        words = way.format_map(NumberForms(locale, number))
        spoken = sentence.replace("{}.", "{}").replace("{}'da", "{}").format(words)
        path = synthesize_speech(directory / f"{index}.wav", spoken, locale, rng, piper)
        rows.append((path, sentence.format(number), spoken))
    return rows


def synthesize_missing_forms(directory):
    directory.mkdir()
    rng, rows = random.Random(IS_TUNING), []
    for sentence, forms in UKRAINIAN_FORMS.items():
        for number, words in forms.items():
            spoken = sentence.format(words)
            path = synthesize_speech(directory / f"{number}.wav", spoken, "uk", rng)
            rows.append((path, sentence.format(number), spoken))
    return rows


def synthesize_speech(path, text, locale, rng, piper=None):
    voice = f"{locale}+{rng.choice(VARIANTS)}"
    argv = ["espeak-ng", "-v", voice, "-s", str(rng.randint(140, 185)), "-w", path]
    argv = [*shlex.split(piper), "-f", path] if piper else argv
    subprocess.run(argv, input=text, text=True, capture_output=True, check=True)
    return path


def rewrite_as_digits(lang, utterances):
    """Return rows of (audio, written, spoken), with digits wherever the default is right."""
    tokenizer = Tokenizer(lang)
    numbers = {" ".join(tokenizer.tokenize(str(n))): str(n) for n in range(2100, -1, -1)}
    rows = []
    for path, text in utterances:
        words, written = tokenizer.tokenize(text), []
        spoken = " ".join(words)
        while words:
            size = next((n for n in range(6, 0, -1) if " ".join(words[:n]) in numbers), 1)
            written.append(numbers.get(" ".join(words[:size]), words[0]))
            words = words[size:]
        is_right = " ".join(tokenizer.tokenize(" ".join(written))) == spoken
        rows.append((path, " ".join(written) if is_right else spoken, spoken))
    return rows


def align_corpus(bench, name, lang, rows):
    """Return the cost of align_text, and the tokenized and the aligned directory."""
    source, tokenized, aligned = (bench.scratch / f"{name}.{n}" for n in ("in", "tok", "out"))
    source.mkdir()
    for column, table in enumerate(["wav.scp", "text"]):
        lines = (f"u{index:04} {row[column]}\n" for index, row in enumerate(rows))
        (source / table).write_text("".join(lines), "utf-8")
    bench.measure_command([*UTTPREP, "tokenize_text", "--lang", lang, source, tokenized], repeats=1)
    argv = [*UTTPREP, "align_text", "--nj=1", tokenized, aligned]
    return bench.measure_command(argv, repeats=1), tokenized, aligned


def count_right(directory, lang, rows):
    """Spaces are not compared: the audio cannot tell where a compound number has them."""
    tokenize = Tokenizer(lang).tokenize
    texts = DataDir(directory).text.values()
    return sum(
        text.replace(" ", "") == "".join(tokenize(spoken)).replace("-", "")
        for text, (*_, spoken) in zip(texts, rows, strict=True)
    )


def measure_synthetic(bench, name, lang, piper=None):
    rows = synthesize_corpus(bench.scratch / name, lang, bench.scale_count(30), piper)
    cost, *directories = align_corpus(bench, name, lang, rows)
    before, after = (count_right(directory, lang, rows) for directory in directories)
    print_result(name, cost, note=f"right: {before} of {len(rows)} by default, {after} by audio")


def measure_real(bench, name, lang, utterances):
    rows = rewrite_as_digits(lang, utterances)
    cost, _, aligned = align_corpus(bench, name, lang, rows)
    count = sum(word.isdecimal() for _, written, _ in rows for word in written.split())
    choices = (
        DataDir(aligned).read_table("utt2readings") if (aligned / "utt2readings").exists() else {}
    )
    replaced = sum(value.count(" = ") for value in choices.values())
    print_result(name, cost, note=f"{replaced} of {count} right defaults replaced")


def measure_cost(bench, lang):
    """Without tokenizer.json, align_text chooses no readings."""
    lines = (bench.data / f"text/news/{lang}.txt").read_text("utf-8").splitlines()
    rng, locale = random.Random(0), Tokenizer(lang).language.locale
    rows = [
        (synthesize_speech(bench.scratch / f"{lang}{index}.wav", line, locale, rng), line)
        for index, line in enumerate(rng.sample(lines, bench.scale_count(50)))
    ]
    cost, tokenized, aligned = align_corpus(bench, f"{lang}-news", lang, rows)
    (tokenized / "tokenizer.json").unlink()
    argv = [*UTTPREP, "align_text", "--nj=1", tokenized, aligned]
    plain = bench.measure_command(argv, fresh=[aligned], repeats=1)
    print_result(f"{lang}, news", cost, note=f"{cost.cpu / plain.cpu - 1:+.0%} for choosing")


def run(bench):
    for lang in SENTENCES:
        measure_synthetic(bench, f"{lang}, espeak-ng", lang)
    rows = synthesize_missing_forms(bench.scratch / "ukr")
    cost, _, aligned = align_corpus(bench, "ukr", "ukr", rows)
    count = len(DataDir(aligned).read_table("flags.text"))
    print_result("ukr, no right candidate", cost, note=f"{count} of {len(rows)} stay flagged")
    if piper := os.environ.get("UTTPREP_PIPER"):
        measure_synthetic(bench, "eng, Piper", "eng", piper)
    utterances = [(path, " ".join(words)) for _, path, words in list_librispeech(bench.data)]
    measure_real(bench, "librispeech", "eng", utterances)
    if hindi := os.environ.get("UTTPREP_HINDI"):
        utterances = [
            (audio, text)
            for path in sorted(Path(hindi).glob("*/text.txt"))
            for key, _, text in (line.partition(" ") for line in path.read_text().splitlines())
            if (audio := path.with_name(f"{key}.mp3")).exists()
        ]
        measure_real(bench, "Hindi", "hin", utterances)
    measure_cost(bench, "eng")


if __name__ == "__main__":
    run_benchmarks(run)
