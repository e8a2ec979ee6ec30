"""The jobs of retime_segments."""

from collections import defaultdict
from collections.abc import Iterable, Iterator

import numpy as np
from threadpoolctl import threadpool_limits

from uttprep.alignment.cue_search import CueMatch, CueSearch
from uttprep.alignment.graph import GARBAGE_UNIT
from uttprep.alignment.mfcc import FRAME_RATE
from uttprep.alignment.mismatch import DOUBTFUL_CONFIDENCE
from uttprep.alignment.scores import StoredScores
from uttprep.alignment.transcripts import AlignedTranscript, Transcript, align_transcript
from uttprep.audio.samples import Audio
from uttprep.jobs.task import Job, Result
from uttprep.segmentation.cuts import PADDING
from uttprep.stage.recordings import UtteranceSegment, process_segments
from uttprep.text.tags import is_tag
from uttprep.workers.alignment import AlignerSettings, JobModel
from uttprep.workers.alignment_stage import TranscribedRecording, TranscribedSegment, TranscriptRows

_MIN_CHECKED_CUES = 3
_MIN_GAIN_PER_FRAME = 0.2
# A wrong word or two may gain up to 5 by chance, with a mismatch score too low for the flag.
_MIN_CONFIRMING_GAIN = 6


def join_cues(recording: TranscribedRecording) -> TranscribedRecording:
    """One utterance for each channel: all of its audio and text, under its first cue's id."""
    segments = []
    for channel in dict.fromkeys(cue.channel for cue in recording.segments):
        cues = [cue for cue in recording.segments if cue.channel == channel]
        text = " ".join(cue.payload.text for cue in cues).strip()
        faked = " ".join(cue.payload.faked or cue.payload.text for cue in cues).strip()
        rows = TranscriptRows(text, None if faked == text else faked)
        segments.append(UtteranceSegment(cues[0].utterance_id, 0.0, -1.0, channel, rows))
    return recording._replace(segments=segments)


def retime_recordings(
    job: Job[AlignerSettings], recordings: Iterable[TranscribedRecording]
) -> Iterator[Result]:
    """Rows that are no table: `times`, `gaps` (cues after uncued speech) and `unmatched`."""
    job_model = JobModel(job)
    with threadpool_limits(1):
        for recording in recordings:
            yield _retime_recording(job_model, recording)


def _retime_recording(job_model: JobModel, recording: TranscribedRecording) -> Result:
    tables: dict[str, dict[str, str]] = defaultdict(dict)

    def retime_channel(audio: Audio, joined: TranscribedSegment, *_: int) -> None:
        cues = [cue for cue in recording.segments if cue.channel == joined.channel]
        for name, key, row in _retime_cues(job_model, audio, cues):
            tables[name][key] = row

    causes = process_segments(joined := join_cues(recording), retime_channel)[1]
    failed = {each.channel: causes.get(each.utterance_id) for each in joined.segments}
    errors = {
        cue.utterance_id: cause for cue in recording.segments if (cause := failed[cue.channel])
    }
    dropped_count = len(tables["dropped"])
    cue_count = dropped_count + len(tables["ctm"])
    if cue_count >= _MIN_CHECKED_CUES and 2 * dropped_count > cue_count:
        cause = f"{dropped_count:,} of its {cue_count:,} cues are not in {recording.entry}"
        return Result({"unmatched": {recording.recording_id: cause}})
    return Result(tables, errors)


def _retime_cues(
    job_model: JobModel, audio: Audio, cues: list[TranscribedSegment]
) -> Iterator[tuple[str, str, str]]:
    """The table name, the key and the value of each row for the cues of one channel."""
    duration, keys = audio.frames / audio.rate, [cue.utterance_id for cue in cues]
    transcripts = [job_model.read_transcript(cue.payload) for cue in cues]
    spellings = [transcript.spellings for transcript in transcripts]
    seconds = np.array([(cue.start, cue.end if cue.end > 0 else duration) for cue in cues])
    times = np.rint(seconds * FRAME_RATE).astype(np.int64)
    blocks = job_model.score_audio(audio, keys[0], 0, audio.frames)
    scores = StoredScores(job_model.model, blocks, [word for cue in spellings for word in cue])
    search = CueSearch(scores, spellings, times)
    ranges = search.pad_ranges(round(PADDING * FRAME_RATE))
    for index, (key, transcript) in enumerate(zip(keys, transcripts, strict=True)):
        first, last = ranges.get(index) or (times[index] + search.shifts[index, 1]).tolist()
        start, end = max(first / FRAME_RATE, 0), min(last / FRAME_RATE, duration)
        if start >= end:
            yield "dropped", key, f"it is outside the audio: that lasts {duration:.1f} s"
            continue
        if transcript.words:
            match, frames = search.matches.get(index), scores.select_frames(first, last)
            aligned = match and align_transcript(frames, transcript, end - start)
            is_unconfirmed = match and _is_unconfirmed(match, transcript, scores)
            is_misplaced = is_unconfirmed and index in search.overlapping
            if not (match and aligned) or is_misplaced or _is_other_text(match, aligned):
                yield "dropped", key, f"its words were not found near {start:.1f} s"
                continue
            if is_unconfirmed:
                aligned = aligned.mark_unconfirmed(range(len(aligned.tokens)))
            yield from ((name, key, row) for name, row in aligned.format_rows(key).items())
        yield "times", key, f"{round(start, 3)} {round(end, 3)}"
    is_untranscribed, position = search.find_untranscribed(), 0
    for index, (first, last, _) in sorted(search.matches.items(), key=lambda item: item[1]):
        if position and is_untranscribed[position:first].any():
            yield "gaps", keys[index], ""
        position = max(position, last)


def _is_other_text(match: CueMatch, aligned: AlignedTranscript) -> bool:
    """A weak match with mostly doubtful words. A cue that is only partly wrong is flagged."""
    doubtful_count = sum(confidence < DOUBTFUL_CONFIDENCE for confidence in aligned.confidences)
    is_weak = match.gain < _MIN_GAIN_PER_FRAME * (match.stop - match.start)
    return is_weak and 2 * doubtful_count > len(aligned.tokens)


def _is_unconfirmed(match: CueMatch, transcript: Transcript, scores: StoredScores) -> bool:
    """Whether other speech could match as well. Digits match any sound, and a tag is no text."""
    # A CTC model gains in only one frame per label, and wrong labels lose too much to pass.
    is_weak = scores.model.topology == "hmm" and match.gain < _MIN_CONFIRMING_GAIN
    has_no_letters = max(map(max, transcript.spellings)) == GARBAGE_UNIT
    return (is_weak or has_no_letters) and not all(map(is_tag, transcript.tokens))
