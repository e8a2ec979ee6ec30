"""The importers, from scratch and up to date, and the exporters. All audio is one short clip."""

import csv
import hashlib
import json
import os
import random
import shutil
import wave

from harness import UTTPREP, print_result, run_benchmarks

SPEAKER_SIZE = 200
GRID_SIZE = 500
MAX_HARD_LINKS = 60_000
PARQUET_CLIP_BYTES = 400_000
COMMON_VOICE_HEADER = "client_id path sentence_id sentence up_votes age gender locale segment"


def write_clips(paths):
    """Hard links to 1.5 s of silence."""
    original = None
    for index, path in enumerate(paths):
        if index % MAX_HARD_LINKS:
            os.link(original, path)
            continue
        with wave.open(str(original := path), "wb") as file:
            file.setparams((1, 2, 16_000, 0, "NONE", ""))
            file.writeframes(bytes(48_000))


def write_corpora(directory, count, sentences):
    """The same utterances in each layout. Returns the SRC of each."""
    rows = [
        (f"{n // SPEAKER_SIZE}", f"{n // SPEAKER_SIZE}-1-{n:07}", sentences[n % len(sentences)])
        for n in range(count)
    ]
    for speaker, name, text in rows:
        chapter = directory / "libri" / speaker / "1"
        if not chapter.exists():
            chapter.mkdir(parents=True)
            (directory / "folder" / speaker).mkdir(parents=True)
        with (chapter / f"{speaker}-1.trans.txt").open("a", encoding="utf-8") as file:
            file.write(f"{name} {text}\n")
        (directory / "folder" / speaker / f"{name}.txt").write_text(text, "utf-8")
    write_clips(directory / f"libri/{speaker}/1/{name}.wav" for speaker, name, _ in rows)
    write_clips(directory / f"folder/{speaker}/{name}.wav" for speaker, name, _ in rows)

    listed = [(speaker, f"folder/{speaker}/{name}.wav", text) for speaker, name, text in rows]
    with (directory / "list.csv").open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows([("speaker", "file", "text"), *listed])
    objects = ({"audio_filepath": path, "duration": 1.5, "text": text} for _, path, text in listed)
    (directory / "list.jsonl").write_text("\n".join(map(json.dumps, objects)))
    write_textgrids(directory / "grids", [text for _, _, text in rows])
    return {
        "directory of .txt": directory / "folder",
        "directory of TextGrids": directory / "grids",
        "LibriSpeech": directory / "libri",
        "NeMo manifest": directory / "list.jsonl",
        "CSV": directory / "list.csv",
    }


def write_textgrids(directory, texts):
    directory.mkdir()
    for first in range(0, len(texts), GRID_SIZE):
        batch = [text.replace('"', '""') for text in texts[first : first + GRID_SIZE]]
        header = f'"ooTextFile"\n"TextGrid"\n0\n{GRID_SIZE}\n<exists>\n1\n"IntervalTier"\n"text"\n'
        intervals = (
            f'intervals [{n + 1}]:\n xmin = {n}\n xmax = {n + 1}\n text = "{text}"\n'
            for n, text in enumerate(batch)
        )
        content = f"{header}0\n{GRID_SIZE}\n{len(batch)}\n{''.join(intervals)}"
        (directory / f"{first}.TextGrid").write_text(content, "utf-8")
        (directory / f"{first}.wav").touch()


def write_common_voice(directory, count, sentences):
    (directory / "clips").mkdir(parents=True)
    names = [f"common_voice_fr_{17_000_000 + n}.mp3" for n in range(count)]
    write_clips(directory / "clips" / name for name in names)
    with (directory / "train.tsv").open("w", encoding="utf-8") as file:
        print(*COMMON_VOICE_HEADER.split(), sep="\t", file=file)
        for index, name in enumerate(names):
            client = hashlib.sha512(b"%d" % (index // 50)).hexdigest()
            sentence = sentences[index % len(sentences)][:70]
            cells = (
                client,
                name,
                f"{index:064}",
                sentence,
                2,
                "twenties",
                "male_masculine",
                "fr",
                "",
            )
            print(*cells, sep="\t", file=file)
    return directory / "train.tsv"


def write_parquet(path, count, row_group_size):
    import pyarrow.parquet

    generator = random.Random(0)
    schema = pyarrow.Table.from_pylist([{"audio": {"bytes": b"", "path": ""}, "text": ""}]).schema
    with pyarrow.parquet.ParquetWriter(path, schema) as writer:
        for first in range(0, count, row_group_size):
            rows = [
                {
                    "audio": {"bytes": generator.randbytes(PARQUET_CLIP_BYTES), "path": f"{n}.mp3"},
                    "text": "a",
                }
                for n in range(first, min(count, first + row_group_size))
            ]
            writer.write_table(pyarrow.Table.from_pylist(rows, schema))
    return path


def measure_import(bench, label, src, count):
    command = [*UTTPREP, "prepare_corpus", src, bench.scratch / "raw"]
    fresh = bench.measure_command(command, fresh=[command[-1]])
    assert f"{count:,} utterances in" in fresh.output, fresh.output
    rerun = bench.measure_command(command)
    print_result(f"{label}, {count:,} utterances", fresh, note=f"skipped in {rerun.cpu:.2f} s")


def measure_exports(bench, count):
    for name in "nemo", "wenet", "lhotse", "huggingface":
        dst = bench.scratch / "export"
        command = [*UTTPREP, "export_data", "--nj", 1, "--format", name, bench.scratch / "raw", dst]
        print_result(
            f"export to {name}, {count:,} utterances", bench.measure_command(command, fresh=[dst])
        )
        if name == "lhotse":
            shutil.move(dst, bench.scratch / "lhotse")
    measure_import(bench, "Lhotse manifests", bench.scratch / "lhotse", count)


def run(bench):
    sentences = (bench.data / "text" / "news" / "fra.txt").read_text("utf-8").splitlines()
    count = bench.scale_count(100_000)
    for label, src in write_corpora(bench.scratch / "corpora", count, sentences).items():
        measure_import(bench, label, src, count)
    measure_exports(bench, count)
    count = bench.scale_count(1_000_000)
    measure_import(
        bench, "Common Voice", write_common_voice(bench.scratch / "cv", count, sentences), count
    )
    count = bench.scale_count(5000)
    for group_size in 100, count:
        src = write_parquet(bench.scratch / "data.parquet", count, group_size)
        measure_import(bench, f"Parquet, {group_size:,} rows per group", src, count)


if __name__ == "__main__":
    run_benchmarks(run)
