"""retime_segments beside ffsubsync, on recordings of 10 minutes whose subtitles have faults.

Optional environment: UTTPREP_MBOSHI is full_corpus_newsplit/train of the Mboshi corpus, and
UTTPREP_RETIME_PARTS a subset of: librispeech iban mboshi scaling.
"""

import os
import random
import shutil
from pathlib import Path
from typing import NamedTuple

import alignment_data as corpora
import numpy as np
import soundfile
from bench_alignment import run_stage, write_corpus
from harness import UTTPREP, print_result, run_benchmarks

from uttprep.annotations.subtitles import parse_subrip_or_webvtt

WORDS_PER_CUE = 9
MAX_REFERENCE_MISMATCH = 3
# The new time of a cue's edge, given the recording's duration and a number from -1 to 1 per cue.
TIMING_FAULTS = {
    "on time": lambda time, duration, noise: time,
    "1.3 s late": lambda time, duration, noise: time + 1.3,
    "stretched by 25/24": lambda time, duration, noise: time * 25 / 24,
    "6 s later from the middle": lambda time, duration, noise: time + 6 * (time[0] > duration / 2),
    "moved at random by 1 s": lambda time, duration, noise: time + noise,
}


class Cue(NamedTuple):
    start: float
    end: float
    words: list[str]
    middles: np.ndarray | None
    """The reference time of each word; None if the text was replaced."""


def build_recording(utterances, word_times, path, seconds=600):
    """Join the first `seconds` of `utterances`, and return their cues, exactly timed."""
    ends = np.cumsum([soundfile.info(each.path).duration for each in utterances])
    selected = utterances[: ends.searchsorted(seconds) + 1]
    times, cues = corpora.join_utterances(selected, word_times, path).word_times, []
    for _, _, words in selected:
        for first in range(0, len(words), WORDS_PER_CUE):
            part = times[first : min(first + WORDS_PER_CUE, len(words))]
            text = words[first : first + WORDS_PER_CUE]
            cues.append(
                Cue(part[0, 0], max(part[-1, 1], part[0, 0] + 0.1), text, part.mean(axis=1))
            )
        times = times[len(words) :]
    return cues


def move_cues(cues, fault):
    generator, moved = random.Random(0), []
    for cue in cues:
        start, end = fault(np.array(cue[:2]), cues[-1].end, generator.uniform(-1, 1))
        moved.append(cue._replace(start=max(start, 0), end=max(end, 0.1)))
    return sorted(moved, key=lambda cue: cue.start)


def replace_texts(cues, utterances, fraction):
    """Each replacement has as many words, in sequence from the last quarter of `utterances`."""
    generator, replaced = random.Random(0), list(cues)
    words = [word for each in utterances[-len(utterances) // 4 :] for word in each.words]
    for index in generator.sample(range(len(cues)), round(fraction * len(cues))):
        first = generator.randrange(len(words) - WORDS_PER_CUE)
        text = words[first : first + len(cues[index].words)]
        replaced[index] = cues[index]._replace(words=text, middles=None)
    return replaced


def write_subtitles(path, cues):
    def format_time(time):
        minutes, seconds = divmod(round(time, 3), 60)
        return f"{minutes // 60:02.0f}:{minutes % 60:02.0f}:{seconds:06.3f}".replace(".", ",")

    blocks = (
        f"{index}\n{format_time(cue.start)} --> {format_time(cue.end)}\n{' '.join(cue.words)}\n\n"
        for index, cue in enumerate(cues, 1)
    )
    path.write_text("".join(blocks).lower(), "utf-8")


def import_cues(bench, directory, cues):
    write_subtitles(directory / "talk.srt", cues)
    raw = bench.scratch / "raw"
    bench.measure_command([*UTTPREP, "prepare_corpus", directory, raw], fresh=[raw], repeats=1)
    return raw


def read_bounds(directory, raw):
    """The start and end of each kept cue, and the flagged cues, by index in the subtitles."""
    indices = {key: int(row[0]) for key, row in corpora.read_rows(raw / "utt2cue").items()}
    segments = corpora.read_rows(directory / "segments")
    bounds = {indices[key]: (float(start), float(end)) for key, (_, start, end) in segments.items()}
    return bounds, {indices[key] for key in corpora.read_rows(directory / "flags.alignment")}


def score_bounds(cues, bounds):
    """The fraction of spoken words that is kept, and of kept words that is in its segment."""
    spoken = {index: cue.middles for index, cue in enumerate(cues) if cue.middles is not None}
    inside = [
        bounds[index][0] <= middle <= bounds[index][1]
        for index in spoken.keys() & bounds.keys()
        for middle in spoken[index]
    ]
    return f"{len(inside) / sum(map(len, spoken.values())):.1%} kept, {np.mean(inside):.1%} inside"


def run_ffsubsync(bench, directory, cues):
    output = bench.scratch / "synchronized.srt"
    program = Path(bench.peer_python).with_name("ffsubsync")
    argv = [program, directory / "talk.wav", "-i", directory / "talk.srt", "-o", output]
    bench.measure_command(argv, repeats=1)
    moved = parse_subrip_or_webvtt(output.read_text("utf-8"))
    # It omits the cues that it moves to before the start.
    return score_bounds(cues, dict(enumerate((c[:2] for c in moved), len(cues) - len(moved))))


def measure_corpus(bench, name, utterances, word_times):
    (directory := bench.scratch / name).mkdir()
    exact = build_recording(utterances, word_times, directory / "talk.wav")
    _, baseline = run_stage(bench, "align_text", import_cues(bench, directory, exact))
    print_result(f"{name}, align_text", baseline, note=f"{len(exact)} cues")
    conditions = {label: move_cues(exact, fault) for label, fault in TIMING_FAULTS.items()}
    conditions["a tenth replaced"] = replace_texts(exact, utterances, 0.1)
    conditions["all replaced"] = replace_texts(exact, utterances, 1)
    model = bench.scratch / "model.npz"
    for label, cues in conditions.items():
        raw = import_cues(bench, directory, cues)
        # Training ignores the times, so the same text in the same order gives the same model.
        is_trained = label != "on time" and [c.words for c in cues] == [c.words for c in exact]
        options = ["--acoustic-model", model] if is_trained else []
        try:
            retimed, cost = run_stage(bench, "retime_segments", raw, *options)
        except SystemExit as refusal:
            print(f"{name}, {label}: stopped: {str(refusal).splitlines()[-2]}")
            continue
        if label == "on time":
            shutil.copyfile(retimed / "acoustic_model.npz", model)
        bounds, flagged = read_bounds(retimed, raw)
        replaced = {index for index, cue in enumerate(cues) if cue.middles is None}
        note = f"{score_bounds(cues, bounds)}, {len(flagged - replaced)} right cues flagged"
        if replaced:
            dropped_count, flagged_count = len(replaced - bounds.keys()), len(replaced & flagged)
            note += f"; of {len(replaced)}, {dropped_count} dropped and {flagged_count} flagged"
        elif bench.peer_python:
            note += f"; ffsubsync {run_ffsubsync(bench, directory, cues)}"
        print_result(f"{name}, {label}{', saved model' if options else ''}", cost, note=note)


def measure_scaling(bench, utterances, word_times):
    (directory := bench.scratch / "hours").mkdir()
    for hours in 1, bench.scale_count(10):
        exact = build_recording(
            utterances * hours, word_times, directory / "talk.wav", 3600 * hours
        )
        cues = move_cues(exact, TIMING_FAULTS["stretched by 25/24"])
        retimed, cost = run_stage(
            bench, "retime_segments", raw := import_cues(bench, directory, cues)
        )
        note = score_bounds(cues, read_bounds(retimed, raw)[0])
        print_result(f"{hours} hours, {len(cues)} cues, stretched", cost, note=note)
    shutil.rmtree(directory)


def align_reference(bench, utterances):
    """The utterances and their word times, without those whose own transcript is grossly wrong."""
    aligned, _ = run_stage(bench, "align_text", write_corpus(bench, "reference", utterances))
    scores = corpora.read_rows(aligned / "utt2mismatch")
    matching = [each for each in utterances if float(scores[each.key][0]) < MAX_REFERENCE_MISMATCH]
    return matching, corpora.read_word_times(aligned / "ctm")


def run(bench):
    parts = os.environ.get("UTTPREP_RETIME_PARTS", "librispeech iban mboshi scaling").split()
    if "librispeech" in parts:
        word_times = corpora.read_word_times(bench.data / "speech/librispeech_words.ctm")
        measure_corpus(bench, "librispeech", corpora.list_librispeech(bench.data), word_times)
    iban = corpora.list_iban(bench.data)
    if "iban" in parts:
        measure_corpus(bench, "Iban", *align_reference(bench, iban[200:300]))
    if "mboshi" in parts and (directory := os.environ.get("UTTPREP_MBOSHI")):
        mboshi = corpora.list_mboshi(Path(directory).resolve(), half=1, count=260)
        measure_corpus(bench, "Mboshi", *align_reference(bench, mboshi))
    if "scaling" in parts:
        measure_scaling(bench, *align_reference(bench, iban))


if __name__ == "__main__":
    run_benchmarks(run)
