"""16-bit WAV or FLAC, as one file per utterance or as entries of an ark."""

import errno
import os
import tempfile
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from uttprep.audio import wav
from uttprep.audio.byte_range import COPY_BUFFER_BYTES
from uttprep.audio.samples import Samples
from uttprep.errors import DataError

AUDIO_DIRECTORY = "audio"
MAX_QUEUED_SAMPLES = 1 << 19
_MAX_FLAC_CHANNELS = 8
_FLAC_LENGTH_OFFSET = 21
# As `flac -3`: on speech, nearly as small as the default and faster.
_FLAC_COMPRESSION_LEVEL = 3 / 8
# kaldiio's framing of a FLAC file: a magic string, the width of the size, and the size.
_ARK_MAGIC, _ARK_SIZE_BYTES = b"AUDIO\x08", 8


class SampleStream(NamedTuple):
    rate: int
    channels: int
    blocks: Iterable[Samples]
    """C-contiguous int16 frames."""


class WrittenAudio(NamedTuple):
    entry: str
    """The value for wav.scp."""
    relative_path: str
    frames: int


class AudioWriter:
    """Writes to `directory`, which will be renamed `destination`. Failed writes are rolled back."""

    def __init__(
        self, directory: Path, destination: Path, audio_format: str, ark_name: str
    ) -> None:
        self._directory, self._destination = str(directory), str(destination)
        self._codec, _, ark_suffix = audio_format.partition(".")
        self._ark_path = ark_suffix and f"{AUDIO_DIRECTORY}/{ark_name}.{audio_format}"
        self._queue: list[tuple[str, SampleStream]] = []
        self._queued_samples = 0
        (directory / AUDIO_DIRECTORY).mkdir(exist_ok=True)
        if self._ark_path:  # A requeued job starts again.
            (directory / self._ark_path).unlink(missing_ok=True)

    def write(self, key: str, stem: str, stream: SampleStream) -> WrittenAudio:
        relative_path = self._ark_path or f"{AUDIO_DIRECTORY}/{stem}.{self._codec}"
        path = f"{self._directory}/{relative_path}"
        flags = os.O_RDWR | os.O_CREAT | (0 if self._ark_path else os.O_EXCL)
        try:
            fd = os.open(path, flags, 0o666)
        except FileExistsError:
            os.unlink(path)  # Not truncated, since it may be a hard link to published audio.
            fd = os.open(path, flags, 0o666)
        previous_size = offset = 0
        try:
            if self._ark_path:
                previous_size = os.fstat(fd).st_size
                offset = _write_all(fd, f"{key} ".encode(), previous_size)
            frames = self._encode_stream(fd, offset, stream)
        except DataError:
            os.ftruncate(fd, previous_size)
            if not previous_size:
                os.unlink(path)
            raise
        finally:
            os.close(fd)
        suffix = f":{offset}" if self._ark_path else ""
        return WrittenAudio(f"{self._destination}/{relative_path}{suffix}", relative_path, frames)

    def queue_wav(self, stem: str, stream: SampleStream) -> WrittenAudio:
        """As `write`, but deferred. Creating files in bursts keeps CPU caches warm."""
        if self._queued_samples > MAX_QUEUED_SAMPLES:
            self.write_queued_files()
        blocks, relative_path = list(stream.blocks), f"{AUDIO_DIRECTORY}/{stem}.wav"
        frames = sum(map(len, blocks))
        self._queue.append((stem, SampleStream(stream.rate, stream.channels, blocks)))
        self._queued_samples += frames * stream.channels
        return WrittenAudio(f"{self._destination}/{relative_path}", relative_path, frames)

    def write_queued_files(self) -> None:
        for stem, stream in self._queue:
            self.write(stem, stem, stream)
        self._queue, self._queued_samples = [], 0

    def _encode_stream(self, fd: int, offset: int, stream: SampleStream) -> int:
        if self._codec == "wav":
            return _write_wav(fd, offset, stream)
        if not self._ark_path:
            return _write_flac(fd, stream)
        # libsndfile writes FLAC only from the start of a file.
        with tempfile.TemporaryFile(dir=self._directory) as spool:
            frames = _write_flac(spool.fileno(), stream)
            size = spool.seek(0, os.SEEK_END)
            offset = _write_all(fd, _ARK_MAGIC + size.to_bytes(_ARK_SIZE_BYTES, "little"), offset)
            spool.seek(0)
            while data := spool.read(COPY_BUFFER_BYTES):
                offset = _write_all(fd, data, offset)
        return frames


def _write_all(fd: int, data: bytes | memoryview, offset: int) -> int:
    """Return the offset after `data`. A full disk causes a partial write before it fails."""
    while data:
        count = os.pwrite(fd, data, offset)
        data, offset = data[count:], offset + count
    return offset


def _write_wav(fd: int, offset: int, stream: SampleStream) -> int:
    buffers = (block.data.cast("B") for block in stream.blocks if len(block))
    first = next(buffers, memoryview(b""))
    # Most utterances are one block, which then takes one system call with its header.
    header, size = wav.pack_header(stream.rate, stream.channels, len(first)), len(first)
    if (count := os.pwritev(fd, [header, first], offset)) < len(header) + size:
        _write_all(fd, (header + first)[count:], offset + count)
    for buffer in buffers:
        _write_all(fd, buffer, offset + len(header) + size)
        if (size := size + len(buffer)) > wav.MAX_DATA_BYTES:
            raise DataError(
                "it is too long for a WAV file (4 GiB). Use --audio-format flac, or `segments`"
            )
    if size > len(first):
        _write_all(fd, wav.pack_header(stream.rate, stream.channels, size), offset)
    return size // (2 * stream.channels)


def _write_flac(fd: int, stream: SampleStream) -> int:
    # Imported here so that writing WAV does not load libsndfile.
    from soundfile import LibsndfileError

    from uttprep.audio.sndfile import SequentialFile

    if stream.channels > _MAX_FLAC_CHANNELS:
        raise DataError(
            f"it has {stream.channels} channels, and FLAC supports {_MAX_FLAC_CHANNELS}. "
            "Use --audio-format wav, or --channel"
        )
    try:
        layout, level = (stream.rate, stream.channels, "PCM_16"), _FLAC_COMPRESSION_LEVEL
        flac = SequentialFile(os.dup(fd), "w", *layout, format="FLAC", compression_level=level)
    except LibsndfileError:
        raise DataError(f"FLAC does not support {stream.rate} Hz. Use --fs, or WAV") from None
    frames = 0
    # soundfile asserts on a partial write, and ignores a failure on closing.
    with suppress(LibsndfileError, AssertionError), flac:
        for block in filter(len, stream.blocks):
            frames += len(block)
            flac.buffer_write(block.data, "int16")
    # The encoder writes the length last, and only on success.
    if int.from_bytes(os.pread(fd, 5, _FLAC_LENGTH_OFFSET)) % 2**36 != frames:
        raise OSError(errno.EIO, "a FLAC file could not be written completely. Is the disk full?")
    return frames
