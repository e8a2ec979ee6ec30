"""Degrades speech with noise or reverberation, and counts the words that trimming would cut.

All signals are float32 at 16 kHz. A corpus maps a name to its samples and its word intervals.
"""

import numpy as np
import soundfile
import soxr

RATE = 16_000
# The arguments of degrade_corpus, and the share of utterances that may lose a word.
CONDITIONS = {
    "clean": ({}, 0.01),
    "5 dB SNR": ({"snr": 5}, 0.02),
    "0 dB SNR": ({"snr": 0}, 0.04),
    "0.7 s reverberation": ({"reverberation": 0.7}, 0.02),
}


def read_signal(path):
    samples, rate = soundfile.read(path, dtype="float32")
    return samples if rate == RATE else soxr.resample(samples, rate, RATE)


def read_corpus(paths, ctm):
    """The audio files whose stem has words in `ctm`."""
    words = {}
    for name, _, start, duration, *_ in map(str.split, ctm.read_text().splitlines()):
        if float(duration):  # An aligner gives no duration to a word that is not spoken.
            words.setdefault(name, []).append((float(start), float(start) + float(duration)))
    paths = [path for path in sorted(paths) if path.stem in words]
    return {path.stem: (read_signal(path), words[path.stem]) for path in paths}


def compute_speech_rms(samples, words):
    """Over the words only, so that pauses do not make a given SNR easier."""
    parts = [samples[round(start * RATE) : round(end * RATE)] for start, end in words]
    return np.concatenate(parts).std()


def add_noise(samples, noise, rms, generator):
    noise = np.resize(np.roll(noise, generator.integers(len(noise))), len(samples))
    return samples + noise * np.float32(rms / noise.std())


def add_reverberation(samples, seconds, generator):
    """Convolve with exponentially decaying noise, 6 dB stronger than the direct path."""
    times = np.arange(round(seconds * RATE)) / RATE
    response = generator.normal(size=len(times)) * 10 ** (-3 * times / seconds)
    response *= 2 / np.linalg.norm(response)
    response[0] = 1
    size = 1 << (len(samples) + len(response)).bit_length()
    result = np.fft.irfft(np.fft.rfft(samples, size) * np.fft.rfft(response, size))[: len(samples)]
    return (result * samples.std() / result.std()).astype(np.float32)


def degrade_corpus(corpus, noises, snr=None, reverberation=None, seed=0):
    """Yield (samples, words). Each utterance gets a random noise clip at `snr` decibels."""
    generator = np.random.default_rng(seed)
    for samples, words in corpus.values():
        if reverberation:
            samples = add_reverberation(samples, reverberation, generator)
        if snr is not None:
            rms = compute_speech_rms(samples, words) * 10 ** (-snr / 20)
            samples = add_noise(samples, noises[generator.integers(len(noises))], rms, generator)
        yield samples, words


def compute_overlap(intervals, start, end):
    return sum(max(min(end, last) - max(start, first), 0) for first, last in intervals)


def loses_word(intervals, words):
    """Whether over half of some word is cut. An utterance with no intervals is kept whole."""
    return bool(intervals) and any(
        compute_overlap(intervals, start, end) < (end - start) / 2 for start, end in words
    )


def make_noise_gaps(corpus, noises, seconds=15):
    """Yield two utterances with noise as loud as the speech between them, and its interval."""
    clips = list(corpus.values())
    for noise, first, second in zip(noises, clips[::2], clips[1::2], strict=False):
        noise = np.resize(noise, seconds * RATE) * (compute_speech_rms(*first) / noise.std())
        start = len(first[0]) / RATE
        yield np.concatenate([first[0], noise, second[0]]), (start, start + seconds)


def make_whisper(samples, generator):
    """Replace the excitation by noise: keep each frame's spectral envelope above 300 Hz."""
    window = np.hanning(512)
    frames = np.lib.stride_tricks.sliding_window_view(np.pad(samples, 512), 512)[::128] * window
    cepstra = np.fft.irfft(np.log(np.abs(np.fft.rfft(frames)) + 1e-7))
    cepstra[:, 30:-29] = 0
    envelopes = np.exp(np.fft.rfft(cepstra).real) * np.linspace(0, 8000 / 800, 257).clip(max=1) ** 2
    excitation = np.fft.rfft(generator.normal(size=frames.shape))
    result = np.zeros(len(samples) + 1024)
    for index, frame in enumerate(np.fft.irfft(envelopes * excitation) * window):
        result[index * 128 :][:512] += frame
    return (result[512:-512] * samples.std() / result.std()).astype(np.float32)
