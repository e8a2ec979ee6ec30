"""WeNet's data.list, for its `raw` data type."""

from collections.abc import Iterator

from uttprep.exporters.registry import ExportedAudio, ExportFormat, ManifestEntry

_MANIFEST = "data.list"


def list_entries(audio: ExportedAudio) -> Iterator[ManifestEntry]:
    for utterance in audio.utterances:
        labels = utterance.labels
        entry: dict[str, object] = {"key": utterance.id, "wav": audio.path, "txt": labels.text}
        if audio.is_segmented:
            entry |= {"start": utterance.start, "end": utterance.end}
        entry |= {
            "spk": labels.speaker,  # WeNet converts a `speaker` key to a tensor of integers.
            "lang": labels.language,
            "gender": labels.gender,
            **labels.format_extra_fields(),
        }
        yield _MANIFEST, entry


FORMAT = ExportFormat((_MANIFEST,), list_entries, is_always_mono=True)
