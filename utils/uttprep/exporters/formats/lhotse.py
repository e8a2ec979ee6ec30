"""Lhotse's recording and supervision manifests."""

from collections.abc import Iterator

from uttprep.exporters.registry import ExportedAudio, ExportFormat, ManifestEntry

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
        if labels.text_original is not None:
            supervision["custom"] = {"text_original": labels.text_original}
        yield _SUPERVISIONS, supervision


FORMAT = ExportFormat((_RECORDINGS, _SUPERVISIONS), list_entries, supports_channel_index=True)
