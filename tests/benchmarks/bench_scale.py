"""The recipe on a million half-second clips, one stage at a time, for each stage's peak memory."""

import os
from itertools import cycle

import soundfile
from bench_text import load_sentences
from harness import UTTPREP, print_result, run_benchmarks

from uttprep.stage.pipeline import STANDARD_STAGES

RATE = 16000


def create_corpus(bench, clip_count):
    """A Common Voice table. Its clips are hard links to about a hundred files."""
    clip_directory = bench.scratch / "corpus/clips"
    clip_directory.mkdir(parents=True)
    originals = []
    for path in sorted((bench.data / "speech/librispeech").rglob("*.flac")):
        originals.append(bench.scratch / f"{path.stem}.wav")
        soundfile.write(originals[-1], soundfile.read(path, RATE // 2, RATE)[0], RATE)
    rows = zip(range(clip_count), cycle(originals), cycle(load_sentences(bench, "eng")))
    with (table_path := bench.scratch / "corpus/validated.tsv").open("w") as table:
        table.write("client_id\tpath\tsentence\n")
        for index, original, sentence in rows:
            name = f"common_voice_en_{index:08}.wav"
            os.link(original, clip_directory / name)
            table.write(f"speaker{index // 50:06}\t{name}\t{' '.join(sentence.split())}\n")
    return table_path


def run(bench):
    clip_count = bench.scale_count(1_000_000)
    recipe = [*UTTPREP, "run", "--src", create_corpus(bench, clip_count), "--lang", "eng"]
    recipe += ["--markup", "plain", "--out", bench.scratch / "out"]
    for stage in STANDARD_STAGES.values():
        if not stage.switch:
            stage_range = ["--stage", stage.number, "--stop-stage", stage.number]
            cost = bench.measure_command([*recipe, *stage_range], repeats=1)
            print_result(
                f"{stage.command}: {clip_count:,} clips", cost, note=f"{cost.wall:.0f} s wall"
            )
    print_result("a rerun that skips every stage", bench.measure_command(recipe, repeats=1))


if __name__ == "__main__":
    run_benchmarks(run)
