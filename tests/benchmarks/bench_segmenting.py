"""egs/audiobook on one text for several files, and egs/whisper on subtitles and on a long text.

UTTPREP_SEGMENTING_PARTS selects among the names in `run`. Iban's reference word times are those of
align_text on its separate utterances.
"""

import json
import os
import re
import sys
from difflib import SequenceMatcher
from itertools import batched
from pathlib import Path

import alignment_data as corpora
import numpy as np
import soundfile
import soxr
from bench_alignment import run_stage, write_corpus
from harness import print_result, run_benchmarks

EGS = Path(__file__).parents[2] / "egs"
# The extension, sample rate and channel count of consecutive chapters.
LAYOUTS = [("wav", 16_000, 1), ("mp3", 44_100, 2), ("flac", 22_050, 1)]
CUE_WORDS = 9
PHRASE = re.compile(r"<\|([\d.]+)\|>([^<]+)<\|([\d.]+)\|>")


def run_recipe(bench, name, out, *arguments):
    argv = [EGS / name / "run.sh", *arguments, "--lang", "und", "--tokenize", "false", "--nj", 1]
    return bench.measure_command(argv, env={"PYTHON": sys.executable}, fresh=[out], repeats=1)


def read_bounds(directory):
    """The start and end of each utterance in its source recording."""
    rows = corpora.read_rows(directory / "time_map")
    bounds = {}
    for key, (_, _, rate, _, offset, _, *ranges) in rows.items():
        frames = ranges[0].partition(":")[0], ranges[-1].partition(":")[2]
        bounds[key] = [(int(offset) + int(frame)) / int(rate) for frame in frames]
    return bounds


def score_spans(spans, words, times):
    """The ratio of `words` that (start, end, words) `spans` keep, and of those in their span."""
    kept = [(word, start, end) for start, end, each in sorted(spans) for word in each]
    matcher = SequenceMatcher(None, words, [word for word, *_ in kept], autojunk=False)
    pairs = [
        (times[first + step], kept[other + step][1:])
        for first, other, size in matcher.get_matching_blocks()
        for step in range(size)
    ]
    # A word of an utterance that is too short for its text has no reference time.
    untimed_count = sum(start == end for (start, end), _ in pairs)
    inside_count = sum(low <= (a + b) / 2 <= high for (a, b), (low, high) in pairs if a < b)
    return (
        f"{len(pairs) / len(words):.2%} of words kept, {untimed_count} without a reference time; "
        f"of the others, {inside_count / (len(kept) - untimed_count):.2%} inside"
    )


def measure_book(bench, name, utterances, word_times):
    """Twelve chapters. The first and the seventh begin with speech that the text lacks."""
    (source := bench.scratch / f"{name}_book").mkdir()
    words, times, offset = [], [], 0
    for index, indices in enumerate(np.array_split(range(len(utterances) - 4), 12)):
        chapter = corpora.join_utterances(
            [utterances[each] for each in indices],
            word_times,
            bench.scratch / "chapter.wav",
            utterances[-4:] if index % 6 == 0 else (),
        )
        extension, rate, channels = LAYOUTS[index % len(LAYOUTS)]
        samples = soxr.resample(soundfile.read(chapter.utterance.path)[0], corpora.RATE, rate)
        path = source / f"part{index + 1}.{extension}"
        soundfile.write(path, np.tile(samples[:, None].clip(-1, 1), channels), rate)
        words, times = words + chapter.utterance.words, [*times, *chapter.word_times + offset]
        offset += len(samples) / rate
    lines = (" ".join(line) for line in batched(words, 12, strict=False))
    (source / "book.txt").write_text("\n".join(lines), "utf-8")
    out = bench.scratch / f"{name}_book_out"
    cost = run_recipe(bench, "audiobook", out, "--src", source, "--out", out)
    bounds, texts = read_bounds(out / "final"), corpora.read_rows(out / "final/text")
    spans = [(*bounds[key], texts[key]) for key in bounds]
    print_result(f"{name}, one text for 12 files", cost, note=score_spans(spans, words, times))


def format_subtitles(words, times):
    """Each cue has 0.1 s of padding, or half of the pause if that is less."""
    edges = np.r_[0, (times[:-1, 1] + times[1:, 0]) / 2, np.inf]
    for first in range(0, len(words), CUE_WORDS):
        stop = min(first + CUE_WORDS, len(words))
        span = max(times[first, 0] - 0.1, edges[first]), min(times[stop - 1, 1] + 0.1, edges[stop])
        start, end = (f"{time // 60:02.0f}:{time % 60:06.3f}" for time in np.round(span, 3))
        yield f"{start} --> {end}\n{' '.join(words[first:stop])}\n\n"


def measure_windows(bench, name, utterances, word_times, extension):
    (source := bench.scratch / f"{name}_{extension}").mkdir()
    recording = corpora.join_utterances(utterances, word_times, source / "talk.wav")
    words, times = recording.utterance.words, recording.word_times
    subtitles = "WEBVTT\n\n" + "".join(format_subtitles(words, times))
    (source / f"talk.{extension}").write_text(subtitles if extension == "vtt" else " ".join(words))
    out = bench.scratch / f"{name}_{extension}_out"
    cost = run_recipe(bench, "whisper", out, source, out)
    rows = list(map(json.loads, (out / "huggingface/metadata.jsonl").read_bytes().splitlines()))
    bounds, durations = read_bounds(out / "final"), [row["duration"] for row in rows]
    spans = [
        (bounds[row["id"]][0] + float(start), bounds[row["id"]][0] + float(end), text.split())
        for row in rows
        for start, text, end in PHRASE.findall(row["text"])
    ]
    note = (
        f"median {np.median(durations):.1f} s, maximum {max(durations):.2f} s; "
        f"{score_spans(spans, words, times)} their timestamps"
    )
    print_result(f"{name}, windows from .{extension}", cost, note=note)


def run(bench):
    parts = os.environ.get("UTTPREP_SEGMENTING_PARTS", "librispeech iban book vtt txt").split()
    for name in filter(parts.__contains__, ["librispeech", "iban"]):
        if name == "librispeech":
            utterances = corpora.list_librispeech(bench.data)
            ctm = bench.data / "speech/librispeech_words.ctm"
        else:
            utterances = corpora.list_iban(bench.data)[:120]  # About 20 minutes.
            ctm = run_stage(bench, "align_text", write_corpus(bench, name, utterances))[0] / "ctm"
        word_times = corpora.read_word_times(ctm)
        if "book" in parts:
            measure_book(bench, name, utterances, word_times)
        for extension in filter(parts.__contains__, ["vtt", "txt"]):
            measure_windows(bench, name, utterances, word_times, extension)


if __name__ == "__main__":
    run_benchmarks(run)
