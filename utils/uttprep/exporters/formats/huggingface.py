"""An audiofolder for Hugging Face's `datasets`."""

from collections.abc import Iterator

from uttprep.exporters.registry import ExportedAudio, ExportFormat, ManifestEntry

_MANIFEST = "metadata.jsonl"


def list_entries(audio: ExportedAudio) -> Iterator[ManifestEntry]:
    for utterance in audio.utterances:
        labels = utterance.labels
        entry: dict[str, object] = {
            "file_name": audio.path,
            "id": utterance.id,
            "text": labels.text,
            "text_original": labels.text_original,
            "speaker": labels.speaker,
            "language": labels.language,
            "gender": labels.gender,
            "duration": utterance.duration,
        }
        yield _MANIFEST, entry


FORMAT = ExportFormat((_MANIFEST,), list_entries, is_self_contained=True)
