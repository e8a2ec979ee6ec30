"""Give each recording a file that other toolkits can read, and write one only if necessary."""

import hashlib
import os
import shutil
from collections.abc import Iterator

from uttprep.audio.channels import Channel
from uttprep.audio.reader import get_frame_range, open_audio
from uttprep.audio.samples import Audio
from uttprep.audio.wav import MAX_DATA_BYTES
from uttprep.audio.writer import AUDIO_DIRECTORY, AudioWriter
from uttprep.datadir.scp import parse_scp_entry
from uttprep.errors import DataError
from uttprep.exporters.registry import (
    AudioFile,
    ExportedUtterance,
    ExportSettings,
    Labels,
    get_format,
)
from uttprep.jobs.task import Job
from uttprep.stage.recordings import Recording
from uttprep.trimming.rendering import measure_gain, render_audio

_PORTABLE_EXTENSIONS = (".wav", ".flac", ".mp3", ".ogg", ".opus")
_MAX_LENGTH_DIFFERENCE_SECONDS = 0.01
_STEM_DIGITS = 20

type Utterances = list[tuple[ExportedUtterance, Labels]]
# The id, channel, first frame and stop frame of a file. A channel of None keeps all.
type _FileKey = tuple[str, Channel | None, int, int]


class RecordingExporter:
    """Exports one recording. `errors` and `written_files` are complete after `list_files`."""

    def __init__(self, job: Job[ExportSettings], recording: Recording[Labels]) -> None:
        self._job, self._recording, self._format = job, recording, get_format(job.settings.format)
        self.errors: dict[str, str] = {}
        self.written_files: list[str] = []

    def list_files(self) -> list[tuple[AudioFile, Utterances]]:
        try:
            with open_audio(self._recording.entry) as audio:
                return list(self._export_files(audio))
        except DataError as error:
            self.errors = {each.utterance_id: str(error) for each in self._recording.segments}
            while self.written_files:
                (self._job.staging_directory / self.written_files.pop()).unlink()
            return []

    def _group_utterances(self, audio: Audio) -> dict[_FileKey, Utterances]:
        groups: dict[_FileKey, Utterances] = {}
        for id_, start, end, channel, labels in self._recording.segments:
            try:
                audio.select_channel(channel)
                first, stop = get_frame_range(audio, start, end)
            except DataError as error:
                self.errors[id_] = str(error)
                continue
            file_channel = self._select_file_channel(audio, channel)
            key = self._recording.recording_id, file_channel, 0, audio.frames
            if self._format.is_self_contained:
                key = id_, file_channel, first, stop
            if self._format.is_self_contained and first:
                start, end = 0.0, (stop - first) / audio.rate
            elif abs(end * audio.rate - stop) > 0.5:
                end = stop / audio.rate  # Times stay as in `segments`, but within the audio.
            has_channels = audio.channels > 1 and file_channel is None
            index = channel if isinstance(channel, int) and has_channels else None
            groups.setdefault(key, []).append((ExportedUtterance(id_, start, end, index), labels))
        return groups

    def _select_file_channel(self, audio: Audio, channel: Channel | None) -> Channel | None:
        channel = self._job.settings.default_channel if channel is None else channel
        is_index = isinstance(channel, int) and self._format.supports_channel_index
        if audio.channels == 1 or is_index:
            return None
        if channel == "all":
            return "mix" if self._format.is_always_mono else None
        return channel

    def _export_files(self, audio: Audio) -> Iterator[tuple[AudioFile, Utterances]]:
        job, entry = self._job, self._recording.entry
        groups, gain = self._group_utterances(audio), measure_gain(audio)
        is_readable = gain == 1 and _is_portable(entry, audio)
        for (id_, channel, first, stop), utterances in groups.items():
            view, frames = audio.select_channel(channel), stop - first
            # `datasets` takes words such as `test` in a file name for a split, so stems are hashes.
            stem = hashlib.sha256(f"{id_} {channel}".encode()).hexdigest()[:_STEM_DIGITS]
            if not is_readable or channel is not None or frames < audio.frames:
                codec = "wav" if frames * view.channels * 2 < MAX_DATA_BYTES else "flac"
                stream = render_audio(view, [(first, stop)], audio.rate, gain)
                writer = AudioWriter(job.staging_directory, job.destination, codec, "")
                written = writer.write(stem, stem, stream)
                self.written_files.append(written.relative_path)
                path = written.relative_path if self._format.is_self_contained else written.entry
            elif self._format.is_self_contained:
                path = f"{AUDIO_DIRECTORY}/{stem}{os.path.splitext(entry)[1].lower()}"
                (target := job.staging_directory / path).parent.mkdir(exist_ok=True)
                target.unlink(missing_ok=True)  # It may be a hard link to published audio.
                shutil.copyfile(entry, target)
                self.written_files.append(path)
            else:
                path = os.path.abspath(entry)
            if channel == "mix" and (id_, None, first, stop) in groups:
                id_ += "-mix"
            layout = audio.rate, view.channels, frames
            yield AudioFile(id_, path, *layout, job.settings.is_segmented), utterances


def _is_portable(entry: str, audio: Audio) -> bool:
    """Whether `entry` is a file of which libsndfile, as most toolkits use, reads all samples."""
    if parse_scp_entry(entry).path != entry or audio.has_short_data:
        return False
    if entry.lower().endswith(".wav") and not audio.lossy:
        with open(entry, "rb", buffering=0) as file:
            header, size = file.read(8), file.seek(0, os.SEEK_END)
        # A streamed or mislabelled file needs the full check.
        if header[:4] == b"RIFF" and int.from_bytes(header[4:], "little") + 8 == size:
            return True
    if not entry.lower().endswith(_PORTABLE_EXTENSIONS):
        return False
    import soundfile

    try:
        with soundfile.SoundFile(os.fsencode(entry)) as file:
            difference = abs(file.frames - audio.frames) / audio.rate
            is_same_layout = (file.samplerate, file.channels) == (audio.rate, audio.channels)
    except soundfile.LibsndfileError:
        return False
    return is_same_layout and difference <= _MAX_LENGTH_DIFFERENCE_SECONDS
