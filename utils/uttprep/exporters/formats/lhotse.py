"""Lhotse's recording and supervision manifests."""

import gzip
import json
import logging
import re
from collections import Counter
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path

from uttprep.errors import format_count
from uttprep.exporters.manifests import format_entry, open_manifest
from uttprep.exporters.registry import ExportedAudio, ExportFormat, ManifestEntry

log = logging.getLogger(__name__)

_SAMPLING_RATE = re.compile(rb'"sampling_rate": (\d+)')
_RECORDINGS, _SUPERVISIONS = "recordings.jsonl.gz", "supervisions.jsonl.gz"


def list_entries(audio: ExportedAudio) -> Iterator[ManifestEntry]:
    channels = list(range(audio.channels))
    recording: dict[str, object] = {
        "id": audio.id,
        "sources": [{"type": "file", "channels": channels, "source": audio.path}],
        "sampling_rate": audio.rate,
        "num_samples": audio.frames,
        "duration": audio.frames / audio.rate,
        "channel_ids": channels,
    }
    yield _RECORDINGS, recording
    all_channels = channels if audio.channels > 1 else 0
    for utterance in audio.utterances:
        labels = utterance.labels
        supervision: dict[str, object] = {
            "id": utterance.id,
            "recording_id": audio.id,
            "start": utterance.start,
            "duration": utterance.duration,
            "channel": all_channels if utterance.channel is None else utterance.channel,
            "text": labels.text,
            "language": labels.language,
            "speaker": labels.speaker,
            "gender": labels.gender,
        }
        if labels.words:
            items = [
                (word, round(utterance.start + start, 6), round(end - start, 6), confidence)
                for word, start, end, confidence in labels.words
            ]
            supervision["alignment"] = {"word": items}
        extra = labels._replace(words=None).format_extra_fields()
        supervision["custom"] = {key: extra[key] for key in extra if extra[key] is not None} or None
        yield _SUPERVISIONS, supervision


def unify_sample_rates(directory: Path) -> None:
    """A batch needs one rate. As after `Recording.resample`, Lhotse converts audio on loading."""
    path = directory / _RECORDINGS
    with gzip.open(path) as file:
        counts = Counter(int(rate) for line in file for rate in _SAMPLING_RATE.findall(line))
    if len(counts) < 2:
        return
    ((rate, count),) = counts.most_common(1)
    with ExitStack() as stack, gzip.open(path) as file:
        path.unlink()  # The open file stays readable.
        output = open_manifest(path, stack)
        for recording in map(json.loads, file):
            if (source_rate := recording["sampling_rate"]) != rate:
                rates = {"source_sampling_rate": source_rate, "target_sampling_rate": rate}
                frames = int(recording["duration"] * rate + 0.5)
                recording |= {"sampling_rate": rate, "num_samples": frames}
                recording["duration"] = frames / rate
                recording["transforms"] = [{"name": "Resample", "kwargs": rates}]
            output.write(f"{format_entry(recording)}\n".encode())
    resampled = format_count(counts.total() - count, "recording")
    log.info(f"Lhotse will resample {resampled} to {rate} Hz, the most common rate")


FORMAT = ExportFormat(
    (_RECORDINGS, _SUPERVISIONS),
    list_entries,
    supports_channel_index=True,
    finalize=unify_sample_rates,
)
