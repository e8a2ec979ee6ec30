"""Corpora with planted faults for the alignment benchmark and tests, and their scoring."""

import random
from collections import defaultdict
from difflib import SequenceMatcher
from pathlib import Path
from typing import NamedTuple

import numpy as np
import soundfile

RATE = 16_000
EDITS = "deletion", "insertion", "replacement"
FAULT_KINDS = [("swap", 0), *((edit, word_count) for word_count in (1, 3) for edit in EDITS)]
UNSPOKEN = (np.nan, np.nan)


class Utterance(NamedTuple):
    key: str
    path: Path
    words: list[str]


class JoinedRecording(NamedTuple):
    utterance: Utterance
    preamble_seconds: float
    word_times: np.ndarray
    """The reference start and end of each word; NaN if it is not spoken."""


def list_iban(data):
    lines = (data / "speech/iban/transcripts.tsv").read_text("utf-8").splitlines()[1:]
    rows = (line.split("\t") for line in lines)
    return [
        Utterance(name[:-5], data / "speech/iban" / name, text.split()) for name, _, text in rows
    ]


def list_librispeech(data):
    return [
        Utterance(key, path.with_name(f"{key}.flac"), words)
        for path in sorted((data / "speech/librispeech").rglob("*.trans.txt"))
        for key, *words in map(str.split, path.read_text().splitlines())
        if path.with_name(f"{key}.flac").exists()
    ]


def list_mboshi(directory, half, count=760):
    """40 minutes of half 0, which is for tuning, or of half 1."""
    paths = sorted(directory.glob("*.wav"))
    random.Random(0).shuffle(paths)
    return sorted(
        Utterance(path.stem, path, path.with_suffix(".mb.cleaned").read_text("utf-8").split())
        for path in paths[half::2][:count]
    )


def list_hindi(directory):
    """A line of text.txt has an id, sometimes the speaker's gender as F or M, and the words."""
    return [
        Utterance(key, audio, words[words[0] in "FM" :])
        for path in sorted(directory.glob("*/text.txt"))
        for key, *words in filter(None, map(str.split, path.read_text("utf-8-sig").splitlines()))
        if words and (audio := path.with_name(f"{key}.mp3")).exists()
    ]


def convert_to_wav(utterances, directory):
    directory.mkdir(parents=True)
    for key, path, _ in utterances:
        soundfile.write(directory / f"{key}.wav", *soundfile.read(path))
    return [each._replace(path=directory / f"{each.key}.wav") for each in utterances]


def write_data_directory(directory, utterances, has_text=True):
    directory.mkdir(parents=True, exist_ok=True)
    rows = sorted(utterances)
    (directory / "wav.scp").write_text("".join(f"{key} {path}\n" for key, path, _ in rows))
    if has_text:
        lines = (" ".join([key, *words]) + "\n" for key, _, words in rows)
        (directory / "text").write_text("".join(lines), "utf-8")
    return directory


def read_rows(path):
    return {key: fields for key, *fields in map(str.split, path.read_text("utf-8").splitlines())}


def read_word_times(path):
    times = defaultdict(list)
    for key, _, start, duration, *_ in map(str.split, path.read_text("utf-8").splitlines()):
        times[key].append((float(start), float(start) + float(duration)))
    return times


def edit_words(words, other_words, edit, word_count, generator):
    """A single word that is deleted, inserted or replaced has three letters or more."""

    def choose_start(candidates):
        starts = range(len(candidates) - word_count + 1)
        return generator.choice([i for i in starts if word_count > 1 or len(candidates[i]) > 2])

    start, first = choose_start(words), choose_start(other_words)
    inserted = [] if edit == "deletion" else other_words[first : first + word_count]
    return words[:start] + inserted + words[start + word_count * (edit != "insertion") :]


def corrupt_transcripts(utterances, seed, fraction=0.15):
    """The utterances with `fraction` of their transcripts corrupted, and the kind of each fault."""
    generator, corrupted, kinds = random.Random(seed), list(utterances), {}
    candidates = [
        index
        for index, (_, _, words) in enumerate(utterances)
        if len(words) > 3 and max(map(len, words)) > 2
    ]
    for number, index in enumerate(generator.sample(candidates, round(fraction * len(utterances)))):
        key, path, original = utterances[index]
        kinds[key] = edit, word_count = FAULT_KINDS[(number + seed) % len(FAULT_KINDS)]
        others = [utterances[i].words for i in candidates if utterances[i].words != original]
        words = original
        if edit == "swap":
            words = min(others, key=lambda other: abs(len("".join(other)) - len("".join(original))))
        while words == original:
            words = edit_words(original, generator.choice(others), edit, word_count, generator)
        corrupted[index] = Utterance(key, path, words)
    return corrupted, kinds


def join_utterances(utterances, word_times, path, preamble=(), unspoken=()):
    """One recording: 20 s of `preamble`, then `utterances`. `unspoken` words go in mid-text."""
    words, times = [], []
    with soundfile.SoundFile(path, "w", RATE, 1) as file:
        if preamble:
            file.write(
                np.concatenate([soundfile.read(each.path)[0] for each in preamble])[: 20 * RATE]
            )
        preamble_seconds = file.frames / RATE
        for index, (key, source, spoken) in enumerate(utterances):
            if index == len(utterances) // 2:
                words, times = [*words, *unspoken], times + [UNSPOKEN] * len(unspoken)
            words += spoken
            times += [(file.frames / RATE + a, file.frames / RATE + b) for a, b in word_times[key]]
            file.write(soundfile.read(source, dtype="int16")[0])
    return JoinedRecording(Utterance(path.stem, path, words), preamble_seconds, np.array(times))


def score_segments(directory, recordings):
    """The share of spoken words kept, the share of kept words whose segment holds their audio,
    and the most seconds kept of any preamble."""
    segments, texts = read_rows(directory / "segments"), read_rows(directory / "text")
    excluded = [line.split() for line in (directory / "excluded").read_text("utf-8").splitlines()]
    spoken_count = kept_spoken = kept_count = correct_count = max_preamble = 0
    for (key, _, words), preamble_seconds, times in recordings:
        bounds = {
            name: (float(a), float(b)) for name, (source, a, b) in segments.items() if source == key
        }
        kept = [(word, bounds[name]) for name in bounds for word in texts[name]]
        unspoken_count = sum(len(row) - 2 for row in excluded if row[:2] == [key, "unspoken"])
        assert len(kept) + unspoken_count == len(words)
        matcher = SequenceMatcher(None, words, [word for word, _ in kept], autojunk=False)
        for first, other_first, size in matcher.get_matching_blocks():
            for middle, (_, (start, end)) in zip(
                times[first : first + size].mean(axis=1), kept[other_first:], strict=False
            ):
                kept_spoken += not np.isnan(middle)
                correct_count += start <= middle <= end
        spoken_count += np.isfinite(times[:, 0]).sum()
        kept_count += len(kept)
        overlap = sum(max(0, min(end, preamble_seconds) - start) for start, end in bounds.values())
        max_preamble = max(max_preamble, overlap)
    return kept_spoken / spoken_count, correct_count / kept_count, max_preamble


def count_cut_words(directory, word_times):
    """How many words are not wholly inside one segment, and the longest segment's duration."""
    bounds = np.array([row[1:] for row in read_rows(directory / "segments").values()], float)
    is_inside = (bounds[:, 0] <= word_times[:, :1]) & (word_times[:, 1:] <= bounds[:, 1])
    return int((~is_inside.any(axis=1)).sum()), np.diff(bounds).max()
