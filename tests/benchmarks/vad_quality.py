"""Measures of the detector on public speech, for both its tests and its benchmark."""

import numpy as np
import soundfile


def read_clips(directory, pattern):
    """Samples and rate, by name."""
    paths = sorted(directory.rglob(pattern))
    return {path.stem: soundfile.read(path, dtype="int16") for path in paths}


def make_frame_mask(intervals, samples, rate):
    """Whether each 10 ms lies in an interval."""
    mask = np.zeros(len(samples) * 100 // rate, bool)
    for start, end in intervals:
        mask[round(start * 100) : round(end * 100)] = True
    return mask


def concatenate_masks(clips, speech):
    return np.concatenate([make_frame_mask(speech[name], *clip) for name, clip in clips.items()])


def read_speaker_turns(rttm):
    turns = {}
    for _, name, _, start, length, *_ in map(str.split, rttm.read_text().splitlines()):
        turns.setdefault(name, []).append((float(start), float(start) + float(length)))
    return turns


def compute_f1(actual, reference):
    return 2 * (actual & reference).sum() / (actual.sum() + reference.sum())


def compute_miss_rate(actual, reference):
    return (reference & ~actual).sum() / reference.sum()


def attenuate_40_db(samples, click_samples=0):
    """40 dB down, still in 16 bits, with a full-scale click in the middle."""
    quiet = np.rint(samples / 100).astype(np.int16)
    quiet[len(quiet) // 2 :][:click_samples] = np.resize([32767] * 8 + [-32768] * 8, click_samples)
    return quiet


def make_word_list(clips, pause):
    """Clips of one rate as one recording, with pauses, and the interval of each."""
    [rate] = {rate for _, rate in clips.values()}
    pieces = [np.pad(samples, (0, round(pause * rate))) for samples, _ in clips.values()]
    edges = np.cumsum([0, *map(len, pieces)]) / rate
    return np.concatenate(pieces), list(zip(edges[:-1], edges[1:] - pause, strict=True))


def count_missed_words(speech, words):
    return sum(not any(a < end and start < b for a, b in speech) for start, end in words)


def make_stationary_noises(seconds, rate=16_000):
    """Each at 0 dB RMS."""
    time = np.arange(round(seconds * rate)) / rate
    frequencies = np.fft.rfftfreq(len(time), 1 / rate).clip(20)
    white = np.fft.rfft(np.random.default_rng(0).normal(size=len(time)))
    shapes = {
        "hiss": 1,
        "pink": frequencies**-0.5,
        "brown": 1 / frequencies,
        "rumble": abs(frequencies - 350) < 250,
    }
    sounds = {name: np.fft.irfft(white * shape) for name, shape in shapes.items()}
    sounds["tone"] = np.sin(2 * np.pi * 440 * time)
    sounds["hum"] = sum(np.sin(2 * np.pi * 50 * n * time) / n for n in range(1, 8))
    return {name: sound / sound.std() for name, sound in sounds.items()}
