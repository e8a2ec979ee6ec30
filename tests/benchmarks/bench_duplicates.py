"""Recall and false flags of `duplicate_audio`, and the cost of searching a million fingerprints.

DUPLICATE_CORPORA may list further directories of audio, separated by colons.
"""

import base64
import os
import subprocess
from itertools import batched
from pathlib import Path

import numpy as np
import soundfile
from harness import UTTPREP, print_result, run_benchmarks

from uttprep.audio.fingerprint import POINT_COUNT, RECORD_TYPE, VERSION

CONVERSIONS = {
    "copy.wav": [],
    "gain.wav": ["-af", "volume=-12dB"],
    "8k.wav": ["-ar", "8000"],
    "64k.mp3": ["-ar", "44100", "-b:a", "64k"],
    "24k.opus": ["-b:a", "24k"],
}
MAX_COPIED_FILES = 60


def write_tables(directory, **tables):
    directory.mkdir(exist_ok=True)
    for name, rows in tables.items():
        with (directory / name.replace("_", ".")).open("w") as file:
            file.writelines(f"{key} {value}\n" for key, value in rows)
    return directory


def find_originals(bench, paths):
    rows = [(f"u{index:06}", path) for index, path in enumerate(paths)]
    source, output = write_tables(bench.scratch / "src", wav_scp=rows), bench.scratch / "dst"
    argv = [*UTTPREP, "filter_data_dir", "--drop-flags=duplicate_audio", "--nj=1", source, output]
    bench.measure_command(argv, fresh=[output], repeats=1)
    lines = (output / "duplicates").read_text().splitlines()
    return dict([paths[int(utt[1:])] for utt in line.split()] for line in lines)


def measure_accuracy(bench, directory):
    paths = sorted(p for p in directory.rglob("*") if p.suffix in (".wav", ".flac", ".opus"))
    for index in range(5):
        paths.append(bench.scratch / f"silence{index}.wav")
        soundfile.write(paths[-1], np.zeros(48000), 16000)
    speech = [path for path in paths[:-5] if soundfile.info(path).duration >= 2] or paths[:-5]
    count = bench.scale_count(MAX_COPIED_FILES)
    copied = speech[:: max(1, len(speech) // count)][:count]
    for name, options in CONVERSIONS.items():
        copies = {bench.scratch / f"{index}-{name}": path for index, path in enumerate(copied)}
        for batch in batched(copies, 30, strict=False):
            inputs = [word for copy in batch for word in ("-i", copies[copy])]
            outputs = [w for i, copy in enumerate(batch) for w in ("-map", str(i), *options, copy)]
            subprocess.run(["ffmpeg", "-v", "error", "-y", *inputs, *outputs], check=True)
        # One kind at a time, so that a copy cannot be found through another copy.
        originals = find_originals(bench, [*copied, *copies])
        found_count = sum(originals.get(copy) == path for copy, path in copies.items())
        print(f"{directory.name}, {name}: found {found_count} of {len(copies)}", flush=True)
    flagged = [f"{a.name} = {b.name}" for a, b in find_originals(bench, paths).items()]
    print(
        f"{directory.name}: flagged {len(flagged)} of {len(paths)} unplanted",
        *flagged,
        sep="\n  ",
        flush=True,
    )


def measure_search(bench):
    """Random envelopes of similar length; 1% are noisy copies of one, and 1% are silent."""
    count, random = bench.scale_count(1_000_000), np.random.default_rng(0)
    records = np.zeros(count, RECORD_TYPE)
    records["spread"] = random.uniform(0.4, 1.2, count)
    records["slopes"] = random.integers(-100, 100, (count, POINT_COUNT), np.int8)
    records[::100] = records[0]
    records["slopes"][::100] += random.integers(-9, 9, records["slopes"][::100].shape, np.int8)
    ids = [f"speaker{index // 100:05}-{index:07}" for index in range(count)]
    encoded = (
        "" if index % 100 == 1 else base64.b64encode(records[index].tobytes()).decode()
        for index in range(count)
    )
    source = write_tables(
        bench.scratch / "large",
        utt2spk=((utt, utt[:12]) for utt in ids),
        utt2dur=((utt, 3) for utt in ids),
        text=((utt, "a transcript of an ordinary length") for utt in ids),
        utt2fingerprint=zip(ids, (f"{VERSION}:{each}" for each in encoded), strict=True),
    )
    output = bench.scratch / "large_filtered"
    cost = bench.measure_command([*UTTPREP, "filter_data_dir", source, output], fresh=[output])
    found_count = len((output / "duplicates").read_text().splitlines())
    note = f"found {found_count:,} of {(count - 1) // 100:,} copies"
    print_result(f"filter_data_dir, {count:,} fingerprints", cost, note=note)


def run(bench):
    corpora = [bench.data / "speech" / name for name in ("librispeech", "digits")]
    corpora += map(Path, filter(None, os.environ.get("DUPLICATE_CORPORA", "").split(":")))
    for directory in corpora:
        measure_accuracy(bench, directory)
    measure_search(bench)


if __name__ == "__main__":
    run_benchmarks(run)
