"""The jobs of retime_segments."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING

from uttprep.alignment.mismatch import DOUBTFUL_CONFIDENCE
from uttprep.alignment.token_boundaries import split_tokens
from uttprep.jobs.task import Job, Result
from uttprep.segmentation.cuts import PADDING
from uttprep.stage.recordings import Recording, UtteranceSegment, process_segments
from uttprep.workers.alignment import (
    AlignerSettings,
    TranscriptReader,
    format_alignment_rows,
    get_cache_path,
    load_job_model,
)
from uttprep.workers.transcript_rows import TranscriptRows

if TYPE_CHECKING:
    from uttprep.alignment.cue_search import CueMatch
    from uttprep.alignment.transcripts import AlignedTranscript
    from uttprep.audio.samples import Audio

type CueSegment = UtteranceSegment[TranscriptRows]

_MIN_CHECKED_CUES = 3
_MIN_GAIN_PER_FRAME = 0.2


def join_cues(recording: Recording[TranscriptRows]) -> Recording[TranscriptRows]:
    """One utterance for each channel: all of its audio and text, under its first cue's id."""
    segments = []
    for channel in dict.fromkeys(cue.channel for cue in recording.segments):
        cues = [cue for cue in recording.segments if cue.channel == channel]
        text = " ".join(cue.payload.text for cue in cues).strip()
        faked = " ".join(cue.payload.faked or cue.payload.text for cue in cues).strip()
        rows = TranscriptRows(text, None if faked == text else faked, None)
        segments.append(UtteranceSegment(cues[0].utterance_id, 0.0, -1.0, channel, rows))
    return recording._replace(segments=segments)


def retime_recordings(
    job: Job[AlignerSettings], recordings: Iterable[Recording[TranscriptRows]]
) -> Iterator[Result]:
    """Rows that are no table: `times`, `gaps` (cues after uncued speech) and `unmatched`."""
    from threadpoolctl import threadpool_limits

    with threadpool_limits(1):
        yield from map(_Retimer(job).retime_recording, recordings)


class _Retimer:
    def __init__(self, job: Job[AlignerSettings]) -> None:
        from uttprep.alignment.transcripts import TranscriptAligner

        self._job, self._model = job, load_job_model(job)
        self._aligner = TranscriptAligner(self._model)
        self._reader = TranscriptReader(job.settings, self._model)

    def retime_recording(self, recording: Recording[TranscriptRows]) -> Result:
        tables: dict[str, dict[str, str]] = defaultdict(dict)

        def retime_channel(audio: Audio, joined: CueSegment, *_: int) -> None:
            cues = [cue for cue in recording.segments if cue.channel == joined.channel]
            self._retime_cues(audio, cues, tables)

        causes = process_segments(joined := join_cues(recording), retime_channel)[1]
        by_channel = {each.channel: causes.get(each.utterance_id) for each in joined.segments}
        errors = {
            cue.utterance_id: cause
            for cue in recording.segments
            if (cause := by_channel[cue.channel])
        }
        dropped_count = len(tables["dropped"])
        cue_count = dropped_count + len(tables["ctm"])
        if cue_count >= _MIN_CHECKED_CUES and 2 * dropped_count > cue_count:
            cause = f"{dropped_count:,} of its {cue_count:,} cues are not in {recording.entry}"
            return Result({"unmatched": {recording.recording_id: cause}})
        return Result(tables, errors)

    def _retime_cues(
        self, audio: Audio, cues: list[CueSegment], tables: dict[str, dict[str, str]]
    ) -> None:
        from uttprep.alignment.cue_search import CueSearch, RecordingScores, TimedWords
        from uttprep.alignment.mfcc import FRAME_RATE
        from uttprep.alignment.transcripts import score_audio

        duration, spell_word = audio.frames / audio.rate, self._model.create_speller()
        words = [self._reader.read_words(cue.payload) for cue in cues]
        timed = [
            TimedWords(
                round(cue.start * FRAME_RATE),
                round((cue.end if cue.end > 0 else duration) * FRAME_RATE),
                [spell_word(word.symbols) for word in cue_words],
            )
            for cue, cue_words in zip(cues, words, strict=True)
        ]
        cache_path = get_cache_path(self._job.staging_directory, cues[0])
        blocks = score_audio(self._model, audio, 0, audio.frames, cache_path)
        scores = RecordingScores(self._model, blocks, timed)
        with scores.matrix:
            search = CueSearch(self._model, scores, timed)
            ranges = search.pad_ranges(round(PADDING * FRAME_RATE))
            for index, (key, _, _, _, (text, *_)) in enumerate(cues):
                shift = int(search.shifts[index, 1])
                first, last = ranges.get(index) or (time + shift for time in timed[index][:2])
                start, end = max(first / FRAME_RATE, 0), min(last / FRAME_RATE, duration)
                if start >= end:
                    tables["dropped"][key] = f"it is outside the audio: that lasts {duration:.1f} s"
                    continue
                if words[index]:
                    match, frames = search.matches.get(index), scores.read_blocks(first, last)
                    aligned = match and self._aligner.align_scores(
                        frames, words[index], end - start
                    )
                    if not (match and aligned) or _is_other_text(match, aligned):
                        tables["dropped"][key] = f"its words were not found near {start:.1f} s"
                        continue
                    tokens = split_tokens(text, self._job.settings.delimiter)
                    for name, row in format_alignment_rows(key, tokens, aligned).items():
                        tables[name][key] = row
                tables["times"][key] = f"{round(start, 3)} {round(end, 3)}"
        is_untranscribed, position = search.find_untranscribed(), 0
        for index, (first, last, _) in sorted(search.matches.items(), key=lambda item: item[1]):
            if position and is_untranscribed[position:first].any():
                tables["gaps"][cues[index].utterance_id] = ""
            position = max(position, last)


def _is_other_text(match: CueMatch, aligned: AlignedTranscript) -> bool:
    """A weak match with mostly doubtful words. A cue that is only partly wrong is flagged."""
    doubtful_count = sum(token.confidence < DOUBTFUL_CONFIDENCE for token in aligned.tokens)
    is_weak = match.gain < _MIN_GAIN_PER_FRAME * (match.stop - match.start)
    return is_weak and 2 * doubtful_count > len(aligned.tokens)
