"""Lhotse's recording and supervision manifests."""

import gzip
import json
import re
from collections import Counter
from contextlib import ExitStack
from operator import itemgetter
from pathlib import Path

from uttprep.errors import format_count
from uttprep.exporters.manifests import format_entry, open_manifest
from uttprep.exporters.registry import AudioFile, Entry, ExportedUtterance, ExportFormat, Labels
from uttprep.program import log

_SAMPLING_RATE = re.compile(rb'"sampling_rate": (\d+)')
_get_word_fields = itemgetter("word", "start", "end", "confidence")
_RECORDINGS = "recordings.jsonl.gz"


def create_recording(audio: AudioFile) -> Entry:
    channels = list(range(audio.channels))
    return {
        "id": audio.id,
        "sources": [{"type": "file", "channels": channels, "source": audio.path}],
        "sampling_rate": audio.rate,
        "num_samples": audio.frames,
        "duration": audio.frames / audio.rate,
        "channel_ids": channels,
    }


def create_supervision(audio: AudioFile, utterance: ExportedUtterance, labels: Labels) -> Entry:
    all_channels = list(range(audio.channels)) if audio.channels > 1 else 0
    custom = {key: value for key, value in labels.extra.items() if value is not None}
    items = [
        (word, round(utterance.start + start, 6), round(end - start, 6), confidence)
        for word, start, end, confidence in map(_get_word_fields, custom.pop("words", ()))
    ]
    return {
        "id": utterance.id,
        "recording_id": audio.id,
        "start": utterance.start,
        "duration": utterance.duration,
        "channel": all_channels if utterance.channel is None else utterance.channel,
        "text": labels.text,
        "language": labels.language,
        "speaker": labels.speaker,
        "gender": labels.gender,
        "alignment": {"word": items} if items else None,
        "custom": custom or None,
    }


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
    "supervisions.jsonl.gz",
    create_supervision,
    {_RECORDINGS: create_recording},
    supports_channel_index=True,
    finalize=unify_sample_rates,
)
