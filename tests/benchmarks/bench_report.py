"""filter_data_dir, make_report and explain_utt on a million utterances; the page in Chromium.

The tables of the earlier stages are written here, since running those would take days of audio.
Every wav.scp line names one of a few real files, so the report does read and encode speech.
"""

import importlib.util
import os
import random
import shutil
from collections import Counter

import soundfile
from harness import UTTPREP, print_result, run_benchmarks

from uttprep.datadir.table import write_lines

UTTERANCES = 1_000_000
PAGE_UTTERANCES = 100_000
BROWSER_OPTIONS = ["--disable-gpu", "--disable-background-networking", "--disable-component-update"]
TIME_INPUT = """async ([id, value]) => {
    const start = performance.now();
    Object.assign(document.getElementById(id), { value }).dispatchEvent(new Event("input"));
    await new Promise((resolve) => requestAnimationFrame(() => setTimeout(resolve)));
    return performance.now() - start;
}"""
STAGE_TABLES = {
    "raw": ["text", "utt2spk", "wav.scp"],
    "clean": ["text", "utt2spk", "wav.scp"],
    "tokenized": ["text", "utt2spk", "wav.scp", "text.original", "oov", "words"],
    "vad": ["text", "utt2spk", "wav.scp", "text.original", "oov", "words", "vad.scp"],
    "trimmed": [
        "text",
        "utt2spk",
        "wav.scp",
        "text.original",
        "oov",
        "words",
        "time_map",
        "utt2dur",
        "flags.audio",
    ],
}


def format_id(number):
    return f"speaker{number // 200:05}-common_voice_{number:08}"


def make_run(out, data, lang, count):
    """Sentences and audio are paired at random, which flags far more than a real corpus would."""
    choose = random.Random(0).choice
    sentences = (data / "text" / "news" / f"{lang}.txt").read_text("utf-8").lower().splitlines()
    sentences = [" ".join(sentence.split()) for sentence in sentences]
    files = sorted((data / "speech" / "librispeech").rglob("*.flac"))
    clips = [(path, soundfile.info(path).frames) for path in files]
    rows = [(format_id(number), *choose(clips)) for number in range(count)]
    texts = [choose(sentences) for _ in rows]
    word_counts = Counter()
    for sentence, frequency in Counter(texts).items():
        word_counts.update({w: n * frequency for w, n in Counter(sentence.split()).items()})
    words = [f"{word} {frequency}" for word, frequency in word_counts.most_common()]
    tables = {
        "text": (f"{row[0]} {text}" for row, text in zip(rows, texts, strict=True)),
        "text.original": (f"{r[0]} {t.capitalize()}" for r, t in zip(rows, texts, strict=True)),
        "utt2spk": (f"{utt} {utt[:12]}" for utt, _, _ in rows),
        "wav.scp": (f"{utt} {path}" for utt, path, _ in rows),
        "vad.scp": (f"{utt} 0.2500:0.5000 0.7500:{n / 16000:.4f}" for utt, _, n in rows),
        "time_map": (f"{u} 1 {u} 16000 {n} 0 {n} 4000:8000 12000:{n}" for u, _, n in rows),
        "utt2dur": (f"{utt} {n / 16000 - 0.5}" for utt, _, n in rows),
        "flags.audio": (f"{utt} clipping" for utt, _, _ in rows[::50]),
        "words": words,
        "oov": words[100::10],
    }
    for directory, names in STAGE_TABLES.items():
        (out / directory).mkdir(parents=True)
        for name in names:
            if not (table := out / f".{name}").exists():
                write_lines(table, tables[name])
            os.link(table, out / directory / name)


def measure_page(bench):
    """Wall time in Chromium, from navigation or keystroke until the list is laid out."""
    program = shutil.which("chromium") or shutil.which("chromium-browser")
    if not program or not importlib.util.find_spec("playwright"):
        print("skipped the page: it needs chromium and the `browser` extra")
        return
    from playwright.sync_api import sync_playwright

    out, count = bench.scratch / "page", bench.scale_count(PAGE_UTTERANCES)
    make_run(out, bench.data, "eng", count)
    bench.measure_command([*UTTPREP, "filter_data_dir", out / "trimmed", out / "final"], repeats=1)
    cost = bench.measure_command([*UTTPREP, "make_report", out], repeats=1)
    size = f"{(out / 'report.html').stat().st_size / 1e6:.1f} MB"
    print_result(f"make_report, {count:,} eng", cost, note=size)
    with sync_playwright() as driver:
        browser = driver.chromium.launch(executable_path=program, args=BROWSER_OPTIONS)
        page = browser.new_page()
        page.goto((out / "report.html").as_uri())
        page.locator("article").first.wait_for()
        print(f"page opens in {page.evaluate('performance.now()') / 1000:.2f} s (target: 3 s)")
        queries = [format_id(count - 1), "the", "said government", "absent-word", ""]
        inputs = [("search", query) for query in queries] + [("sort", "seconds -1")]
        for control, value in inputs:
            seconds = page.evaluate(TIME_INPUT, [control, value]) / 1000
            print(f"{control} {value!r}: {seconds:.3f} s (target: 0.3 s)")
    shutil.rmtree(out)


def run(bench):
    measure_page(bench)
    count = bench.scale_count(UTTERANCES)
    for lang in "eng", "fra", "cmn":
        out, label = bench.scratch / lang, f"{count:,} {lang}"
        make_run(out, bench.data, lang, count)
        filtering = [
            *UTTPREP,
            "filter_data_dir",
            "--min-duration=2",
            out / "trimmed",
            out / "final",
        ]
        print_result(f"filter_data_dir, {label}", bench.measure_command(filtering, repeats=1))
        cost = bench.measure_command([*UTTPREP, "make_report", out], repeats=1)
        megabytes = (out / "report.html").stat().st_size / 1e6
        print_result(f"make_report, {label}", cost, note=f"{megabytes:.1f} MB (target: 30 s)")
        print_result(
            "make_report, up to date", bench.measure_command([*UTTPREP, "make_report", out])
        )

        run_explain = [*UTTPREP, "explain_utt", out]
        dropped = (out / "final" / "dropped").read_text().rsplit("\n", 2)[1].split()[0]
        typo = format_id(count // 2).replace("voice", "vioce")
        for what, argv in {
            "the last id": [*run_explain, format_id(count - 1)],
            "a dropped id": [*run_explain, dropped],
            "a mistyped id": ["sh", "-c", '! "$@"', "sh", *run_explain, typo],
        }.items():
            print_result(f"explain_utt, {what}", bench.measure_command(argv), note="(target: 2 s)")
        shutil.rmtree(out)


if __name__ == "__main__":
    run_benchmarks(run)
