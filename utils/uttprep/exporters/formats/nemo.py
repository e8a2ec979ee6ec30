"""NVIDIA NeMo's ASR manifest."""

from uttprep.exporters.registry import AudioFile, Entry, ExportedUtterance, ExportFormat, Labels


def create_entry(audio: AudioFile, utterance: ExportedUtterance, labels: Labels) -> Entry:
    return {
        "audio_filepath": audio.path,
        "offset": utterance.start if audio.is_segmented else None,
        "duration": utterance.duration,
        "text": labels.text,
        "id": utterance.id,
        "speaker": labels.speaker,
        "lang": labels.language,
        "gender": labels.gender,
        **labels.extra,
    }


FORMAT = ExportFormat("manifest.jsonl", create_entry, is_always_mono=True)
