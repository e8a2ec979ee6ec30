"""The parts of trim_silence that depend on the stage and job mechanism."""

from collections.abc import Iterable, Iterator

from uttprep.jobs.task import Job, Result
from uttprep.stage.recordings import Recording
from uttprep.trimming.options import TrimRequest, TrimSettings


def trim_recordings(
    job: Job[TrimSettings], recordings: Iterable[Recording[TrimRequest]]
) -> Iterator[Result]:
    from uttprep.workers.trimming.trimmer import Trimmer

    return map(Trimmer(job).trim_recording, recordings)
