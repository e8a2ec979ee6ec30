"""The jobs of align_text, and what those of retime_segments share with them."""

import math
import shutil
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from threadpoolctl import threadpool_limits

from uttprep.alignment import pronunciation
from uttprep.alignment.ctc import CtcModel
from uttprep.alignment.encoder import Encoder, locate_weights
from uttprep.alignment.mfcc import list_block_ranges, read_sample_blocks
from uttprep.alignment.model import CorpusModel
from uttprep.alignment.scores import AcousticModel, FrameScores, StoredScores
from uttprep.alignment.token_boundaries import split_tokens
from uttprep.alignment.training import load_seed_model
from uttprep.alignment.transcripts import Transcript, align_transcript, apply_speech_intervals
from uttprep.audio.samples import Audio
from uttprep.datadir.directory import DataDir
from uttprep.datadir.table import stream_rows
from uttprep.errors import DataError
from uttprep.jobs.task import Job, Result, Task, Worker
from uttprep.stage.fingerprint import hash_file, hash_strings, stat_file
from uttprep.stage.output import StageOutput
from uttprep.stage.recordings import process_segments
from uttprep.vad.scp import load_intervals
from uttprep.workers.alignment_stage import (
    MODEL_FILENAME,
    ModelOptions,
    TranscribedRecording,
    TranscribedSegment,
    TranscriptRows,
)
from uttprep.workers.alignment_training import (
    FEATURES_DIRECTORY,
    get_cache_path,
    train_acoustic_model,
)
from uttprep.workers.readings import ReadingChooser, read_tokenizer_settings

# The seconds of audio that repay the start-up of another job.
_MIN_JOB_SECONDS = 400


class AlignerSettings(NamedTuple):
    device: str
    vocab: Path | None
    delimiter: str
    is_japanese: bool
    tokenizer: dict[str, Any] | None
    """The options from which candidate readings are derived."""
    model_digest: str = ""
    """Identifies the model's content, so that a cached result is that of the same model."""
    ctc_model: str | None = None
    encoder_paths: tuple[Path, ...] = ()


def run_alignment_jobs(
    worker: Worker[AlignerSettings, TranscribedRecording],
    tasks: Iterable[Task[TranscribedRecording]],
    training_sample: Iterable[TranscribedRecording],
    data: DataDir,
    options: ModelOptions,
    output: StageOutput,
    checks_fit: bool = True,
) -> Iterable[Result]:
    """Copy or train the model, then run `tasks`. With `checks_fit`, training refuses wrong text."""
    text = "".join(line[:200] for _, line in islice(stream_rows(data.path / "text"), 1000))
    vocab = Path(options.vocab) if options.vocab else None
    is_japanese, tokenizer = pronunciation.is_japanese(text), read_tokenizer_settings(data)
    settings = AlignerSettings(options.device, vocab, options.delimiter, is_japanese, tokenizer)
    if isinstance(options.acoustic_model, str):
        digest = hash_strings(map(stat_file, options.list_model_files()))
        settings = settings._replace(model_digest=digest, ctc_model=options.acoustic_model)
    else:
        model_path = output.staging_directory / MODEL_FILENAME
        encoders = {name: Encoder(locate_weights(name)) for name in options.encoder}
        if options.acoustic_model:
            model = CorpusModel.read_file(options.acoustic_model).attach_encoders(encoders.values())
            shutil.copyfile(options.acoustic_model, model_path)
        else:
            seed, read_words = load_seed_model(encoders), _create_word_reader(settings)
            model = train_acoustic_model(seed, training_sample, read_words, output, checks_fit)
            model.write_file(model_path)
        paths = tuple(encoder.path for encoder in model.encoders)
        settings = settings._replace(model_digest=hash_file(model_path), encoder_paths=paths)
    weight = _MIN_JOB_SECONDS if options.device == "cpu" else math.inf
    results = output.run_jobs(worker, settings, tasks, min_job_weight=weight)
    shutil.rmtree(output.staging_directory / FEATURES_DIRECTORY, ignore_errors=True)
    output.omit_files([MODEL_FILENAME], "it is not the model that was used")
    return results


def _create_word_reader(
    settings: AlignerSettings, model: AcousticModel | None = None
) -> Callable[[TranscriptRows], list[pronunciation.PronouncedWord]]:
    """`model` is None before training."""
    vocab = settings.vocab if model is None or model.uses_phones else None
    pronunciations = pronunciation.read_pronunciations(vocab) if vocab else {}
    if model and model.uses_phones and not pronunciations:
        raise DataError("--acoustic-model was trained on phones. Pass its lexicon.txt as --vocab")
    has_han_units = model and any(map(pronunciation.is_han, model.units))

    def read_words(rows: TranscriptRows) -> list[pronunciation.PronouncedWord]:
        is_japanese = settings.is_japanese or pronunciation.is_japanese(rows.text)
        tokens = split_tokens(rows.text, settings.delimiter)
        faked = " ".join(split_tokens(rows.faked or "", settings.delimiter))
        reads_kanji = is_japanese and not has_han_units
        return pronunciation.pronounce_tokens(tokens, faked, pronunciations, reads_kanji)

    return read_words


class JobModel:
    """The acoustic model of a job, and the conversion of text and audio to its units."""

    def __init__(self, job: Job[AlignerSettings]) -> None:
        self._settings, self._directory = job.settings, job.staging_directory
        self.model: AcousticModel
        if job.settings.ctc_model:
            self.model = CtcModel(job.settings.ctc_model, job.settings.device)
        else:
            model = CorpusModel.read_file(job.staging_directory / MODEL_FILENAME)
            self.model = model.attach_encoders(map(Encoder, job.settings.encoder_paths))
        self._read_words = _create_word_reader(job.settings, self.model)
        self._spell_word = self.model.create_speller()

    def read_transcript(self, rows: TranscriptRows) -> Transcript:
        tokens, words = split_tokens(rows.text, self._settings.delimiter), self._read_words(rows)
        return Transcript(tokens, words, [self._spell_word(word.symbols) for word in words])

    def score_audio(self, audio: Audio, key: str, start: int, stop: int) -> Iterator[FrameScores]:
        """Each block of the utterance `key`. Those that training saved are not encoded again."""
        model, sample_blocks = self.model, read_sample_blocks(audio, start, stop)
        cache_path = get_cache_path(self._directory, key)
        if not (isinstance(model, CorpusModel) and cache_path.exists()):
            yield from model.score_samples(sample_blocks)
            return
        with np.load(cache_path) as cached:
            yield from map(model.score_features, cached.values())
            if len(cached) < len(list_block_ranges(start, stop, audio.rate)):
                deferred = model.spec.defer_features(model.encoders, sample_blocks)
                for compute_features in islice(deferred, len(cached), None):
                    yield model.score_features(compute_features())


def align_recordings(
    job: Job[AlignerSettings], recordings: Iterable[TranscribedRecording]
) -> Iterator[Result]:
    job_model = JobModel(job)
    chooser = ReadingChooser(
        job.settings.tokenizer, job.settings.delimiter, job_model.read_transcript
    )

    def align_segment(
        audio: Audio, segment: TranscribedSegment, start: int, stop: int
    ) -> tuple[dict[str, str], float, float]:
        key, rows, seconds = segment.utterance_id, segment.payload, (stop - start) / audio.rate
        blocks = job_model.score_audio(audio, key, start, stop)
        if speech := load_intervals(rows.vad, audio.rate) if rows.vad else []:
            blocks = apply_speech_intervals(blocks, speech)
        transcript, spans = job_model.read_transcript(rows), chooser.find_spans(rows)
        # Another reading may need any unit.
        scores = StoredScores(job_model.model, blocks, None if spans else transcript.spellings)
        changed, unconfirmed = chooser.choose_readings(scores, rows, spans) if spans else ({}, [])
        if changed:
            spoken = TranscriptRows(changed["text"], changed.get("text.faked"))
            transcript = job_model.read_transcript(spoken)
        aligned = align_transcript(scores, transcript, seconds).mark_unconfirmed(unconfirmed)
        return changed | aligned.format_rows(key), seconds, audio.frames / audio.rate

    with threadpool_limits(1):
        for recording in recordings:
            values, errors = process_segments(recording, align_segment)
            tables: dict[str, dict[str, str]] = defaultdict(dict)
            for key, (rows, _, recording_seconds) in values.items():
                tables["reco2dur"][recording.recording_id] = str(recording_seconds)
                for name, row in rows.items():
                    tables[name][key] = row
            yield Result(tables, errors, (), sum(value[1] for value in values.values()))
