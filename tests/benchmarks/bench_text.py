"""tokenize_text beside SPPAS 5.1.0, and its cost on large corpora, long lines and big lexicons."""

import random
import re
import sys

from harness import UTTPREP, print_result, run_benchmarks

from uttprep.text.language import list_rule_languages

# Under eot it makes both spellings, as tokenize_text does.
SPPAS = """
import sys
from sppas.src.annotations.TextNorm.normalize import TextNormalizer
from sppas.src.resources import sppasDictRepl, sppasVocabulary

resources, lang, markup, source, target = sys.argv[1:]
normalizer = TextNormalizer(sppasVocabulary(f"{resources}/{lang}.vocab", nodump=True), lang)
normalizer.set_repl(sppasDictRepl(f"{resources}/{lang}.repl", nodump=True))
normalizer.set_num(sppasDictRepl(f"{resources}/{lang}_num.repl", nodump=True))
normalizer.set_punct(sppasVocabulary(f"{resources}/Punctuations.txt", nodump=True))
actions = ["replace", "tokenize", "numbers", "lower", "punct"]
with open(source, encoding="utf-8") as lines, open(target, "w", encoding="utf-8") as out:
    for line in lines:
        utt, _, text = line.partition(" ")
        for spelling in [["std"], []] if markup == "eot" else [["std"]]:
            print(utt, *normalizer.normalize(text, spelling + actions), file=out)
"""

API = """
import sys
from uttprep import Tokenizer

tokenizer = Tokenizer(sys.argv[1], vocab=sys.argv[2])
with open(sys.argv[3], encoding="utf-8") as lines:
    for line in lines:
        tokenizer.tokenize(line.partition(" ")[2])
"""

NEWS = """
import sys, time
from uttprep import Tokenizer

tokenizer = Tokenizer(sys.argv[1], segmenter=sys.argv[2] or None)
with open(sys.argv[3], encoding="utf-8") as file:
    lines = file.read().splitlines()
start = time.process_time()
tokenizer.batch(lines)
print(time.process_time() - start)
"""


def load_sentences(bench, lang):
    """Prompts and news, with no line repeated."""
    paths = [bench.data / f"text/{kind}/{lang}.txt" for kind in ("prompts", "news")]
    lines = [line for p in paths if p.exists() for line in p.read_text("utf-8").splitlines()]
    lines = list(dict.fromkeys(lines))
    random.Random(0).shuffle(lines)
    return lines[: bench.scale_count(len(lines))]


def add_markup(lines):
    """The same sentences with markup on about one word in six."""
    rng = random.Random(0)
    forms = ["{a}({b})", "({a}){b}", "{a}({b})", "[{w},{a}]", "{w} +", "{w} =z=", "<{w},{w}s>"]
    forms += ["{w} {{rire}}", "{a}- {w}", "${w}, P/$", "{w} @"]

    def mark_word(word):
        if rng.random() > 0.25:
            return word[0]
        return rng.choice(forms).format(w=word[0], a=word[0][:-1], b=word[0][-1])

    return [re.sub(r"(?<!\S)[^\W\d]{2,}(?!\S)", mark_word, line) for line in lines]


def write_corpus(bench, name, lines):
    directory = bench.scratch / name
    directory.mkdir(exist_ok=True)
    with (directory / "text").open("w", encoding="utf-8") as file:
        file.writelines(f"utt{number:08} {line}\n" for number, line in enumerate(lines))
    return directory


def measure_stage(bench, src, *options, repeats=None):
    dst = bench.scratch / "dst"
    argv = [*UTTPREP, "tokenize_text", *options, src, dst]
    return bench.measure_command(argv, fresh=[dst], repeats=repeats)


def subtract_start_up(cost, start_up):
    return cost._replace(cpu=cost.cpu - start_up.cpu)


def compare_with_sppas(bench, lang, markup, target):
    """Start-up is the cost of a one-word corpus, and is taken off both sides."""
    lines = (
        add_markup(load_sentences(bench, lang)) if markup == "eot" else load_sentences(bench, lang)
    )
    word, whole = write_corpus(bench, "word", ["a"]), write_corpus(bench, "whole", lines)
    resources = bench.data / "sppas"
    options = ["--lang", lang, "--vocab", resources / f"{lang}.vocab"]
    options += ["--markup", "eot"] if markup == "eot" else []
    start, total = (
        measure_stage(bench, src, *options, repeats=3 * bench.repeats) for src in (word, whole)
    )
    peer_start = peer_work = None
    if bench.peer_python:
        argv = [bench.peer_python, "-c", SPPAS, resources, lang, markup]
        peer_start, peer_total = (
            bench.measure_command([*argv, src / "text", bench.scratch / "sppas.txt"]).cpu
            for src in (word, whole)
        )
        peer_work = peer_total - peer_start
    work = subtract_start_up(total, start)
    rate = f"{len(lines) / work.cpu:,.0f} lines/s"
    print_result(
        f"{lang} {markup}, {len(lines):,} lines, start-up apart", work, peer_work, target, rate
    )
    print_result(f"{lang} {markup}, start-up", start, peer_start, 2)
    if markup == "plain":
        argv = [sys.executable, "-c", API, lang, resources / f"{lang}.vocab"]
        start, total = (
            bench.measure_command([*argv, src / "text"], repeats=3 * bench.repeats)
            for src in (word, whole)
        )
        print_result(
            f"{lang} through Tokenizer.tokenize, start-up apart",
            subtract_start_up(total, start),
            peer_work,
            target,
        )


def measure_languages(bench):
    """The news is the same 1,000 sentences in each language. It is timed in the process, since
    start-up would take longer."""
    runs = [(lang, "") for lang in ["eng", *(x for x in list_rule_languages() if x != "eng")]]
    english_seconds = None
    for lang, segmenter in [*runs, ("jpn", "sudachi"), ("vie", "pyvi")]:
        argv = [sys.executable, "-c", NEWS, lang, segmenter, bench.data / f"text/news/{lang}.txt"]
        costs = [bench.measure_command(argv, repeats=1) for _ in range(bench.repeats)]
        cost = min(cost._replace(cpu=float(cost.output)) for cost in costs)
        english_seconds = english_seconds or cost.cpu
        note = f"{1000 / cost.cpu:,.0f} lines/s, {english_seconds / cost.cpu:.0%} of English's"
        print_result(f"{lang} {segmenter}".strip() + ", news", cost, note=note)


def measure_plain_files(bench):
    lines, path = load_sentences(bench, "eng"), bench.scratch / "plain.txt"
    argv = [*UTTPREP, "normalize_text", "--lang", "eng", path, bench.scratch / "normalized.txt"]
    for count in 1, bench.scale_count(1_000_000):
        path.write_text(
            "".join(f"{lines[index % len(lines)]}\n" for index in range(count)), "utf-8"
        )
        print_result(f"normalize_text, {count:,} lines", bench.measure_command([*argv, "--nj=1"]))


def measure_scaling(bench):
    lines = load_sentences(bench, "fra")
    for markup, text in ("plain", " ".join(lines)), ("eot", " ".join(add_markup(lines))):
        options = ["--lang", "fra", "--markup", markup]
        start = measure_stage(bench, write_corpus(bench, "word", ["a"]), *options)
        for size in len(text) // 10, len(text):
            cost = measure_stage(bench, write_corpus(bench, "line", [text[:size]]), *options)
            print_result(
                f"one {markup} line of {size:,} characters, start-up apart",
                subtract_start_up(cost, start),
            )
    for count in bench.scale_count(100_000), bench.scale_count(1_000_000):
        src = write_corpus(bench, "large", (lines[index % len(lines)] for index in range(count)))
        for nj in 1, 2:
            cost = measure_stage(bench, src, "--lang", "fra", "--nj", nj, repeats=1)
            print_result(f"fra, {count:,} lines, --nj {nj}", cost, note=f"{cost.wall:.1f} s wall")


def measure_large_lexicon(bench):
    rng, lexicon = random.Random(0), bench.scratch / "lexicon.txt"
    lines = load_sentences(bench, "eng")
    words = sorted(set(re.findall("[a-z]+", " ".join(lines))))
    src = write_corpus(bench, "whole", lines)
    for count in bench.scale_count(100_000), bench.scale_count(1_000_000):
        synthetic_words = (
            rng.choice(["", "", "", "", "-", "_"]).join(rng.sample(words, 2)) for _ in range(count)
        )
        with lexicon.open("w") as file:
            file.writelines(
                f"{word} {' '.join(word.upper())}\n" for word in [*words, *synthetic_words]
            )
        print_result(
            f"eng, lexicon.txt of {count:,} words",
            measure_stage(bench, src, "--lang=eng", "--vocab", lexicon),
        )


def run(bench):
    compare_with_sppas(bench, "eng", "plain", 25)
    compare_with_sppas(bench, "fra", "plain", 25)
    compare_with_sppas(bench, "cmn", "plain", 18)
    compare_with_sppas(bench, "fra", "eot", 10)
    measure_languages(bench)
    measure_scaling(bench)
    measure_plain_files(bench)
    measure_large_lexicon(bench)


if __name__ == "__main__":
    run_benchmarks(run)
