"""The two passes of align_text over recordings: training on a sample, and the alignment jobs."""

import heapq
import logging
import os
import shutil
import zlib
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from uttprep.alignment.token_boundaries import split_tokens
from uttprep.annotations.ctm import CtmWord, format_ctm_line
from uttprep.errors import DataError
from uttprep.filesystem.filenames import escape_stem
from uttprep.jobs.task import Job, Result
from uttprep.stage.fingerprint import hash_file
from uttprep.stage.output import StageOutput
from uttprep.stage.recordings import Recording, UtteranceSegment, process_segments
from uttprep.vad.scp import format_intervals, load_intervals
from uttprep.workers.readings import ReadingChooser
from uttprep.workers.transcript_rows import TranscriptRows

if TYPE_CHECKING:
    from uttprep.alignment.model import AcousticModel, CorpusModel
    from uttprep.alignment.pronunciation import PronouncedWord
    from uttprep.alignment.transcripts import AlignedTranscript
    from uttprep.audio.samples import Audio

log = logging.getLogger(__name__)

MODEL_FILENAME = "acoustic_model.npz"
FEATURES_DIRECTORY = ".features"
MAX_TRAINING_SECONDS = 3900
_MIN_SECONDS_PER_RECORDING = 300
_MAX_TRAINING_RECORDINGS = 20_000
_MAX_TRAINING_THREADS = 16


class AlignerSettings(NamedTuple):
    model_digest: str
    """Identifies the model's content, so that a cached result is that of the same model."""
    ctc_model: str | None
    device: str
    vocab: Path | None
    delimiter: str
    is_japanese: bool
    checks_fit: bool = True
    encoder_paths: tuple[str, ...] = ()
    tokenizer: dict[str, Any] | None = None
    """The options from which candidate readings are derived."""


class TranscriptReader:
    """Turns the rows of `text` into pronounced words."""

    def __init__(self, settings: AlignerSettings, model: AcousticModel | None) -> None:
        from uttprep.alignment.pronunciation import is_han, read_pronunciations

        uses_vocab = settings.vocab and (model is None or model.uses_phones)
        self._pronunciations = (
            read_pronunciations(settings.vocab) if settings.vocab and uses_vocab else {}
        )
        if model and model.uses_phones and not self._pronunciations:
            raise DataError(
                "--acoustic-model was trained on phones. Pass its lexicon.txt as --vocab"
            )
        self._has_han_units = bool(model and any(map(is_han, model.units)))
        self._settings = settings

    def read_words(self, transcript: TranscriptRows) -> list[PronouncedWord]:
        from uttprep.alignment.pronunciation import is_japanese, pronounce_tokens

        text, faked = transcript.text, transcript.faked
        delimiter = self._settings.delimiter
        reads_kanji = (self._settings.is_japanese or is_japanese(text)) and not self._has_han_units
        faked = faked and " ".join(split_tokens(faked, delimiter))
        return pronounce_tokens(
            split_tokens(text, delimiter), faked, self._pronunciations, reads_kanji
        )


def _train_acoustic_model(
    seed: CorpusModel,
    recordings: Iterable[Recording[TranscriptRows]],
    settings: AlignerSettings,
    output: StageOutput,
    job_count: int | None,
) -> None:
    """Write MODEL_FILENAME: `seed`, adapted to recordings in the order of a hash of their ids."""
    from concurrent.futures import ThreadPoolExecutor

    from threadpoolctl import threadpool_limits

    from uttprep.alignment.transcripts import TrainingSample

    thread_count = min(job_count or _MAX_TRAINING_THREADS, os.process_cpu_count() or 1)
    executor = ThreadPoolExecutor(thread_count)
    reader, sample = TranscriptReader(settings, None), TrainingSample(seed, executor, thread_count)
    selected = heapq.nsmallest(
        _MAX_TRAINING_RECORDINGS,
        (each for each in recordings if any(segment.payload.text for segment in each.segments)),
        lambda recording: zlib.crc32(recording.recording_id.encode()),
    )
    limit = 0.0
    (output.staging_directory / FEATURES_DIRECTORY).mkdir()

    def add_utterance(
        audio: Audio, segment: UtteranceSegment[TranscriptRows], start: int, stop: int
    ) -> None:
        if sample.seconds < limit and (words := reader.read_words(segment.payload)):
            sample.add_utterance(
                audio,
                start,
                stop,
                words,
                limit - sample.seconds,
                get_cache_path(output.staging_directory, segment),
            )

    # One BLAS thread gives the same sums on any core count.
    with threadpool_limits(1), executor:
        for index, recording in enumerate(selected):
            if (remaining := MAX_TRAINING_SECONDS - sample.seconds) <= 0:
                break
            limit = sample.seconds + max(
                remaining / (len(selected) - index), _MIN_SECONDS_PER_RECORDING
            )
            for key, cause in process_segments(recording, add_utterance)[1].items():
                output.fail_utterance(key, cause)
        output.raise_if_failed()
        log.info(f"training an acoustic model on {sample.seconds / 60:.1f} minutes of audio")
        sample.train_model(settings.checks_fit).write_file(
            output.staging_directory / MODEL_FILENAME
        )


def prepare_acoustic_model(
    model_path: Path | None,
    encoder_names: Sequence[str],
    recordings: Iterable[Recording[TranscriptRows]],
    settings: AlignerSettings,
    output: StageOutput,
    job_count: int | None,
) -> AlignerSettings:
    """Copy or train MODEL_FILENAME, download its encoders, and return the settings of the jobs."""
    from uttprep.alignment.encoder import Encoder, locate_weights
    from uttprep.alignment.model import CorpusModel
    from uttprep.alignment.training import load_seed_model

    staged_path = output.staging_directory / MODEL_FILENAME
    encoders = {name: Encoder(locate_weights(name)) for name in encoder_names}
    if model_path:
        model = CorpusModel.read_file(model_path).attach_encoders(list(encoders.values()))
        shutil.copyfile(model_path, staged_path)
    else:
        model = load_seed_model(encoders)
        _train_acoustic_model(model, recordings, settings, output, job_count)
    paths = tuple(str(encoder.path) for encoder in model.encoders)
    return settings._replace(model_digest=hash_file(staged_path), encoder_paths=paths)


def load_job_model(job: Job[AlignerSettings]) -> AcousticModel:
    from uttprep.alignment.ctc import CtcModel
    from uttprep.alignment.encoder import Encoder
    from uttprep.alignment.model import CorpusModel

    if job.settings.ctc_model:
        return CtcModel(job.settings.ctc_model, job.settings.device)
    encoders = [Encoder(Path(path)) for path in job.settings.encoder_paths]
    return CorpusModel.read_file(job.staging_directory / MODEL_FILENAME).attach_encoders(encoders)


def align_recordings(
    job: Job[AlignerSettings], recordings: Iterable[Recording[TranscriptRows]]
) -> Iterator[Result]:
    from threadpoolctl import threadpool_limits

    from uttprep.alignment.transcripts import TranscriptAligner

    settings, model = job.settings, load_job_model(job)
    aligner, reader = TranscriptAligner(model), TranscriptReader(settings, model)
    chooser = ReadingChooser(settings.tokenizer, settings.delimiter, aligner, reader.read_words)

    def align_segment(
        audio: Audio, segment: UtteranceSegment[TranscriptRows], start: int, stop: int
    ) -> tuple[dict[str, str], float, float]:
        speech = load_intervals(segment.payload.vad, audio.rate) if segment.payload.vad else []
        cache_path = get_cache_path(job.staging_directory, segment)
        blocks = aligner.score_frames(audio, start, stop, speech, cache_path)
        seconds = (stop - start) / audio.rate
        blocks, transcript, rows = chooser.choose_readings(blocks, segment.payload, seconds)
        aligned = aligner.align_scores(blocks, reader.read_words(transcript), seconds)
        tokens = split_tokens(transcript.text, settings.delimiter)
        rows |= format_alignment_rows(segment.utterance_id, tokens, aligned)
        return rows, seconds, audio.frames / audio.rate

    with threadpool_limits(1):
        for recording in recordings:
            values, errors = process_segments(recording, align_segment)
            tables: dict[str, dict[str, str]] = {}
            for key, (rows, _, recording_seconds) in values.items():
                tables["reco2dur"] = {recording.recording_id: str(recording_seconds)}
                for name, row in rows.items():
                    tables.setdefault(name, {})[key] = row
            yield Result(tables, errors, (), sum(value[1] for value in values.values()))


def get_cache_path(staging_directory: Path, segment: UtteranceSegment[TranscriptRows]) -> Path:
    return staging_directory / FEATURES_DIRECTORY / f"{escape_stem(segment.utterance_id)}.npz"


def format_alignment_rows(
    key: str, tokens: list[str], aligned: AlignedTranscript
) -> dict[str, str]:
    lines = (
        # A confidence of exactly 0 is reserved for a word that is not spoken.
        format_ctm_line(
            CtmWord(key, "1", start, end, token, f"{confidence and max(confidence, 0.001):.3f}")
        )
        for token, (start, end, confidence) in zip(tokens, aligned.tokens, strict=True)
    )
    rows = {"ctm": "\n".join(lines), "utt2mismatch": f"{aligned.mismatch:.4f}"}
    if aligned.untranscribed:
        rows["utt2untranscribed"] = format_intervals(aligned.untranscribed)
    return rows
