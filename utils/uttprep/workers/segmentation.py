"""The job of segment_data: cut untranscribed utterances at their pauses."""

from collections.abc import Iterable, Iterator

from uttprep.jobs.task import Job, Result
from uttprep.segmentation.cuts import DurationLimits
from uttprep.segmentation.segments import merge_intervals
from uttprep.stage.recordings import Recording, process_segments
from uttprep.vad.scp import format_intervals, load_intervals


def cut_recordings(
    job: Job[DurationLimits], recordings: Iterable[Recording[str]]
) -> Iterator[Result]:
    from uttprep.segmentation.pauses import cut_at_pauses

    for recording in recordings:
        pieces, errors = process_segments(
            recording,
            lambda audio, segment, first, stop: cut_at_pauses(
                audio,
                first,
                stop,
                merge_intervals(
                    load_intervals(segment.payload, audio.rate) if segment.payload else []
                ),
                job.settings,
            ),
        )
        yield Result(
            {"pieces": {key: format_intervals(each) for key, each in pieces.items()}}, errors
        )
