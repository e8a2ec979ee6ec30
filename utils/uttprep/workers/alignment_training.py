"""Encode a sample of the recordings, and adapt the seed model to it."""

import heapq
import os
import zlib
from collections import deque
from collections.abc import Callable, Iterable
from concurrent.futures import Future, ThreadPoolExecutor
from functools import cache
from itertools import islice
from pathlib import Path

import numpy as np
from threadpoolctl import threadpool_limits

from uttprep.alignment.arrays import Features
from uttprep.alignment.mfcc import BLOCK_SECONDS, read_sample_blocks
from uttprep.alignment.mismatch import MAX_STRICT_SECONDS
from uttprep.alignment.model import CorpusModel
from uttprep.alignment.pronunciation import PronouncedWord
from uttprep.alignment.spelling import Symbols, create_speller, select_units
from uttprep.alignment.training import Example, adapt_model
from uttprep.audio.samples import Audio
from uttprep.filesystem.filenames import escape_stem
from uttprep.program import log
from uttprep.stage.output import StageOutput
from uttprep.stage.recordings import process_segments
from uttprep.workers.alignment_stage import TranscribedRecording, TranscribedSegment, TranscriptRows

FEATURES_DIRECTORY = ".features"
_MAX_SECONDS, _MIN_SECONDS_PER_RECORDING = 3900, 300
_MAX_RECORDINGS = 20_000
_MAX_THREADS = 16
_MAX_FRONT_MATTER_WORDS = 5000


def get_cache_path(staging_directory: Path, utterance_id: str) -> Path:
    """Where training saves the features of an utterance's first blocks, for the jobs."""
    return staging_directory / FEATURES_DIRECTORY / f"{escape_stem(utterance_id)}.npz"


def train_acoustic_model(
    seed: CorpusModel,
    recordings: Iterable[TranscribedRecording],
    read_words: Callable[[TranscriptRows], list[PronouncedWord]],
    output: StageOutput,
    checks_fit: bool,
) -> CorpusModel:
    """The sample is `recordings` in the order of a hash of their ids."""
    selected = heapq.nsmallest(
        _MAX_RECORDINGS,
        (each for each in recordings if any(segment.payload.text for segment in each.segments)),
        lambda recording: zlib.crc32(recording.recording_id.encode()),
    )
    thread_count = min(output.execution.nj or _MAX_THREADS, os.process_cpu_count() or 1)
    pending: deque[Future[Features]] = deque()
    sample: deque[tuple[str, list[Future[Features]], list[Symbols], bool]] = deque()
    total_seconds = limit = 0.0

    def add_utterance(audio: Audio, segment: TranscribedSegment, start: int, stop: int) -> None:
        nonlocal total_seconds
        if total_seconds >= limit or not (words := read_words(segment.payload)):
            return
        duration, blocks = (stop - start) / audio.rate, []
        deferred = seed.spec.defer_features(seed.encoders, read_sample_blocks(audio, start, stop))
        for compute in islice(deferred, int((limit - total_seconds) // BLOCK_SECONDS) + 2):
            blocks.append(executor.submit(compute))
            pending.append(blocks[-1])
            # With one thread, decoding and encoding alternate, so that they share one core.
            if len(pending) > 4 * (thread_count - 1):
                pending.popleft().result()
        seconds = min(duration, BLOCK_SECONDS * len(blocks))
        if is_long := duration > MAX_STRICT_SECONDS:
            words = words[: int(1.5 * seconds / duration * len(words)) + _MAX_FRONT_MATTER_WORDS]
        sample.append((segment.utterance_id, blocks, [word.symbols for word in words], is_long))
        total_seconds += seconds

    # One BLAS thread gives the same sums on any core count.
    with threadpool_limits(1), ThreadPoolExecutor(thread_count) as executor:
        for index, recording in enumerate(selected):
            if (remaining := _MAX_SECONDS - total_seconds) <= 0:
                break
            share = max(remaining / (len(selected) - index), _MIN_SECONDS_PER_RECORDING)
            limit = total_seconds + share
            for key, cause in process_segments(recording, add_utterance)[1].items():
                output.fail_utterance(key, cause)
        output.raise_if_failed()
        log.info(f"training an acoustic model on {total_seconds / 60:.1f} minutes of audio")
        (output.staging_directory / FEATURES_DIRECTORY).mkdir()
        all_words = [word for _, _, words, _ in sample for word in words]
        units = select_units(all_words)
        spell_word, examples = cache(create_speller(units)), []
        while sample:  # Each block is freed once it is concatenated.
            key, futures, symbols, is_long = sample.popleft()
            features = [future.result() for future in futures]
            np.savez(get_cache_path(output.staging_directory, key), *features)
            spellings = list(map(spell_word, symbols))
            examples.append(Example(np.concatenate(features), spellings, is_long))
        model = adapt_model(seed, units, examples, executor, checks_fit)
    model.uses_phones = not all(isinstance(word, str) for word in all_words)
    return model
