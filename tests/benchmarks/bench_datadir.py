"""The data-directory tools beside Kaldi's scripts, on a million utterances in six files."""

import os
import random
import shutil
from functools import partial

from harness import UTTPREP, print_result, run_benchmarks

UTTERANCES = 1_000_000
UTTERANCES_PER_SPEAKER = 200


def make_tables(count, seed=0):
    """Lines by file name. Speakers differ in size, and one word in fifty has an accent."""
    generator = random.Random(seed)
    words = [
        "".join(generator.choices("etaoinshrdlucmfwyp", k=generator.randint(2, 8)))
        for _ in range(5000)
    ]
    words[::50] = [word + "é" for word in words[::50]]
    speakers = range(max(64, count // UTTERANCES_PER_SPEAKER))
    speaker_numbers = sorted(
        generator.choices(speakers, [generator.uniform(0.2, 1.8) for _ in speakers], k=count)
    )
    rows = [
        (f"spk{speaker_number:05}-{number:07}", f"spk{speaker_number:05}")
        for number, speaker_number in enumerate(speaker_numbers)
    ]
    return {
        "utt2spk": [f"{utt} {speaker}" for utt, speaker in rows],
        "text": [
            f"{utt} {' '.join(generator.choices(words, k=generator.randint(4, 22)))}"
            for utt, _ in rows
        ],
        "wav.scp": [f"{utt} /corpus/audio/{speaker}/{utt}.wav" for utt, speaker in rows],
        "utt2dur": [f"{utt} {generator.uniform(1, 15):.3f}" for utt, _ in rows],
        "spk2gender": [
            f"spk{speaker_number:05} {'mf'[speaker_number % 2]}"
            for speaker_number in sorted(set(speaker_numbers))
        ],
    }


def write_dir(directory, tables):
    by_speaker = {}
    for utt, speaker in map(str.split, tables["utt2spk"]):
        by_speaker.setdefault(speaker, [speaker]).append(utt)
    directory.mkdir(parents=True)
    for name, lines in (tables | {"spk2utt": map(" ".join, by_speaker.values())}).items():
        (directory / name).write_text("".join(line + "\n" for line in lines), "utf-8")


def make_inputs(directory, count):
    tables = make_tables(count)
    write_dir(directory / "clean", tables)
    for half, digits in ("even", "02468"), ("odd", "13579"):  # so that the halves interleave
        kept = {name: [x for x in lines if x[7] in digits] for name, lines in tables.items()}
        write_dir(directory / half, kept)
    generator = random.Random(1)
    for lines in tables.values():
        generator.shuffle(lines)
    del tables["text"][: count // 100]
    write_dir(directory / "shuffled", tables)


def run(bench):
    count = bench.scale_count(UTTERANCES)
    make_inputs(bench.scratch, count)
    work, out = bench.scratch / "work", bench.scratch / "out"
    if bench.kaldi:
        (bench.scratch / "utils").symlink_to(bench.kaldi / "egs/wsj/s5/utils")
    env = {"PATH": f"{bench.scratch / 'utils'}:{os.environ['PATH']}", "LC_ALL": "C"}

    no_audio = ["--fingerprint", "false"]  # The paths in wav.scp do not exist.
    # --non-print spares Kaldi a check, which it cannot make where C.UTF-8 has another name.
    cases = [
        ("validate", "validate_data_dir", ["--no-feats", "--non-print", work], "clean", 4),
        ("fix, clean", "fix_data_dir", [work], "clean", 4),
        ("fix, shuffled with 1% missing", "fix_data_dir", [work], "shuffled", 2),
        ("split in 32", "split_data", [work, 32], "clean", 4),
        ("combine two", "combine_data", [out, work, "odd"], "even", 4),
        ("subset, a tenth", "subset_data_dir", [work, count // 10, out], "clean", 2),
        ("fix into a copy", "fix_data_dir", [work, out], "clean", None),
        ("train, dev and test", "split_train_dev_test", [*no_audio, work, out], "clean", None),
    ]
    for label, command, words, source, target in cases:
        copy = partial(shutil.copytree, bench.scratch / source, work)
        measure = partial(
            bench.measure_command, fresh=[work, out], before=copy, cwd=bench.scratch, env=env
        )
        ours = measure([*UTTPREP, command, *words])
        peer = bench.kaldi and target and measure([f"utils/{command}.sh", *words], repeats=1)
        note = f"peer {peer.megabytes:.0f} MB" if peer else ""
        print_result(f"{label}: {count:,} utterances", ours, peer and peer.cpu, target, note)


if __name__ == "__main__":
    run_benchmarks(run)
