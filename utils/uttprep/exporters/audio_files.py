"""Give each recording a file that other toolkits can read, and write one only if necessary."""

import hashlib
import os
import shutil
from collections.abc import Iterator, Sequence
from pathlib import Path

from uttprep.audio.channels import Channel
from uttprep.audio.gain import measure_gain
from uttprep.audio.reader import get_frame_range, open_audio
from uttprep.audio.samples import Audio
from uttprep.audio.wav import MAX_DATA_BYTES
from uttprep.audio.writer import AUDIO_DIRECTORY, AudioWriter
from uttprep.datadir.scp import parse_scp_entry
from uttprep.errors import DataError
from uttprep.exporters.registry import ExportedAudio, ExportedUtterance, ExportFormat, Labels
from uttprep.stage.recordings import Recording, UtteranceSegment
from uttprep.trimming.rendering import render_audio
from uttprep.trimming.time_map import TimeMap

_LOSSLESS_EXTENSIONS = (".wav", ".flac")
_LOSSY_EXTENSIONS = (".mp3", ".ogg", ".opus")
_MAX_LENGTH_DIFFERENCE_SECONDS = 0.01
_STEM_DIGITS = 20

type _SegmentRange = tuple[UtteranceSegment[Labels], int, int]


class RecordingExporter:
    """Exports one recording. `errors` and `written_files` are complete after `list_audio`."""

    def __init__(
        self,
        export_format: ExportFormat,
        default_channel: Channel,
        staging_directory: Path,
        destination: Path,
    ) -> None:
        self._format, self._default_channel = export_format, default_channel
        self._staging_directory, self._destination = staging_directory, destination
        self.errors: dict[str, str] = {}
        self.written_files: list[str] = []

    def list_audio(self, recording: Recording[Labels], is_segmented: bool) -> list[ExportedAudio]:
        try:
            with open_audio(recording.entry) as audio:
                ranges = list(self._list_ranges(audio, recording.segments))
                return list(self._export_ranges(audio, recording, ranges, is_segmented))
        except DataError as error:
            self.errors = {segment.utterance_id: str(error) for segment in recording.segments}
            for file in self.written_files:
                (self._staging_directory / file).unlink()
            self.written_files = []
            return []

    def _list_ranges(
        self, audio: Audio, segments: Sequence[UtteranceSegment[Labels]]
    ) -> Iterator[_SegmentRange]:
        for segment in segments:
            try:
                audio.select_channel(segment.channel)
                yield segment, *get_frame_range(audio, segment.start, segment.end)
            except DataError as error:
                self.errors[segment.utterance_id] = str(error)

    def _export_ranges(
        self,
        audio: Audio,
        recording: Recording[Labels],
        ranges: list[_SegmentRange],
        is_segmented: bool,
    ) -> Iterator[ExportedAudio]:
        gain = measure_gain(audio)
        is_readable = gain == 1 and _is_portable(recording.entry, audio)
        groups: dict[tuple[str, Channel | None], list[_SegmentRange]] = {}
        for item in ranges:
            id_ = item[0].utterance_id if self._format.is_self_contained else recording.recording_id
            groups.setdefault((id_, self._select_file_channel(audio, item[0])), []).append(item)
        for (id_, channel), group in groups.items():
            view, (first, stop) = audio.select_channel(channel), (0, audio.frames)
            if self._format.is_self_contained:
                _, first, stop = group[0]
            # `datasets` takes words such as `test` in a file name for a split, so stems are hashes.
            stem = hashlib.sha256(f"{id_} {channel}".encode()).hexdigest()[:_STEM_DIGITS]
            if not is_readable or channel is not None or stop - first < audio.frames:
                path = self._write_audio(view, stem, first, stop, gain)
            elif self._format.is_self_contained:
                path = self._copy_file(recording.entry, stem)
            else:
                path = os.path.abspath(recording.entry)
            if not self._format.is_self_contained:
                path = os.path.join(self._destination, path)
            if channel == "mix" and (id_, None) in groups:
                id_ += "-mix"
            utterances = [_create_utterance(item, first, view) for item in group]
            layout = audio.rate, view.channels, stop - first
            yield ExportedAudio(id_, path, *layout, is_segmented, utterances)

    def _select_file_channel(
        self, audio: Audio, segment: UtteranceSegment[Labels]
    ) -> Channel | None:
        """The channel to write as a mono file for `segment`, or None to keep those of `audio`."""
        channel = self._default_channel if segment.channel is None else segment.channel
        if audio.channels == 1 or (
            isinstance(channel, int) and self._format.supports_channel_index
        ):
            return None
        if channel == "all":
            return "mix" if self._format.is_always_mono else None
        return channel

    def _write_audio(self, audio: Audio, stem: str, first: int, stop: int, gain: float) -> str:
        codec = "wav" if (stop - first) * audio.channels * 2 < MAX_DATA_BYTES else "flac"
        time_map = TimeMap("", audio.rate, audio.frames, first, stop - first, ((0, stop - first),))
        stream = render_audio(audio, time_map, audio.rate, gain)
        writer = AudioWriter(self._staging_directory, self._destination, codec, "")
        self.written_files.append(writer.write(stem, stem, stream).relative_path)
        return self.written_files[-1]

    def _copy_file(self, path: str, stem: str) -> str:
        relative_path = f"{AUDIO_DIRECTORY}/{stem}{os.path.splitext(path)[1].lower()}"
        target = self._staging_directory / relative_path
        target.parent.mkdir(exist_ok=True)
        target.unlink(missing_ok=True)  # It may be a hard link to published audio.
        shutil.copyfile(path, target)
        self.written_files.append(relative_path)
        return relative_path


def _create_utterance(item: _SegmentRange, file_offset: int, audio: Audio) -> ExportedUtterance:
    """Times stay as in `segments`, except that the end is limited to the audio."""
    (segment, first, stop), rate = item, audio.rate
    if file_offset:
        start, end = 0.0, (stop - first) / rate
    else:
        start = segment.start
        end = segment.end if abs(segment.end * rate - stop) <= 0.5 else stop / rate
    channel = segment.channel if isinstance(segment.channel, int) and audio.channels > 1 else None
    return ExportedUtterance(segment.utterance_id, start, end, segment.payload, channel)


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
    if not entry.lower().endswith(_LOSSLESS_EXTENSIONS + _LOSSY_EXTENSIONS):
        return False
    import soundfile

    try:
        with soundfile.SoundFile(os.fsencode(entry)) as file:
            difference = abs(file.frames - audio.frames) / audio.rate
            is_same_layout = (file.samplerate, file.channels) == (audio.rate, audio.channels)
    except soundfile.LibsndfileError:
        return False
    return is_same_layout and difference <= _MAX_LENGTH_DIFFERENCE_SECONDS
