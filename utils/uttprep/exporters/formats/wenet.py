"""WeNet's data.list, for its `raw` data type."""

from uttprep.exporters.registry import AudioFile, Entry, ExportedUtterance, ExportFormat, Labels


def create_entry(audio: AudioFile, utterance: ExportedUtterance, labels: Labels) -> Entry:
    entry: Entry = {"key": utterance.id, "wav": audio.path, "txt": labels.text}
    if audio.is_segmented:
        entry |= {"start": utterance.start, "end": utterance.end}
    # WeNet converts a `speaker` key to a tensor of integers.
    entry |= {"spk": labels.speaker, "lang": labels.language, "gender": labels.gender}
    return entry | labels.extra


FORMAT = ExportFormat("data.list", create_entry, is_always_mono=True)
