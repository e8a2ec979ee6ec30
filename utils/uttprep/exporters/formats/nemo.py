"""NVIDIA NeMo's ASR manifest."""

from collections.abc import Iterator

from uttprep.exporters.registry import ExportedAudio, ExportFormat, ManifestEntry

_MANIFEST = "manifest.jsonl"


def list_entries(audio: ExportedAudio) -> Iterator[ManifestEntry]:
    for utterance in audio.utterances:
        labels = utterance.labels
        entry: dict[str, object] = {
            "audio_filepath": audio.path,
            "offset": utterance.start if audio.is_segmented else None,
            "duration": utterance.duration,
            "text": labels.text,
            "id": utterance.id,
            "speaker": labels.speaker,
            "lang": labels.language,
            "gender": labels.gender,
            **labels.format_extra_fields(),
        }
        yield _MANIFEST, entry


FORMAT = ExportFormat((_MANIFEST,), list_entries, is_always_mono=True)
