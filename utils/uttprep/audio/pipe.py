"""Commands in wav.scp. sox and ffmpeg exit with 0 after reading half a file, so more is checked."""

import os
import re
import shlex
import shutil
import signal
import subprocess
import tempfile
from contextlib import ExitStack, suppress
from functools import cache, lru_cache, partial
from typing import BinaryIO

from uttprep.audio import wav
from uttprep.audio.byte_range import ByteRange, IncompleteAudioError
from uttprep.audio.containers import check_container_size, requires_ffmpeg, strip_id3_tags
from uttprep.audio.extensions import SUPPORTED_AUDIO_EXTENSIONS
from uttprep.errors import DataError

_STDERR_READ_BYTES = 1 << 20
_STDERR_TAIL_LINES = 3
_SHELL_SYNTAX = re.compile(r"[|&;<>()$`\\*?\[{~#!\n]")
_STATUS_MARKER = "\x1epipe statuses: "
_REPORT_STATUSES = f'\nset -- $? "${{PIPESTATUS[@]}}"; echo "{_STATUS_MARKER}${{*:2}}" >&2; exit $1'
# Death by SIGPIPE, and ffmpeg's status for EPIPE: the next command has read all that it needs.
_BROKEN_PIPE_STATUSES = (128 + signal.SIGPIPE, 224)
_FFMPEG_INTO_SOX_TRIM = re.compile(r"\bffmpeg\b[^|]*\|[^|]*\bsox\b[^|]*\strim\s")
# These write a placeholder for the length in a WAV header, which sox takes at face value.
_STREAM_INTO_SOX = re.compile(
    r"(?:^|[\s/|])(?:ffmpeg|avconv|mpg123|mpg321|lame|madplay|faad|oggdec|opusdec|espeak(?:-ng)?)"
    r"\s.*\|.*\bsox\s"
)
# flac checks its input itself, and the option deliberately reads a file with a wrong header.
_SKIPS_INPUT_CHECK = re.compile(r"^(?:\S*/)?flac\s|-ignore[-_]length")
_DATA_LOSS = re.compile(
    r"sox\w* FAIL (?!.*Broken pipe)|MD5 checksum mismatch|FLAC__STREAM_DECODER_ERROR"
    r"|: partial file|File ended prematurely|Error during demuxing|No space left on device"
)
_DECODING_ERROR = re.compile(
    r"Error while decoding stream|Error submitting packet to decoder|Decoding error"
)
_PREMATURE_EOF = re.compile(r"(?:premature|unexpected) (?:EOF|end of)", re.IGNORECASE)
_find_program = cache(shutil.which)


def run_pipe(command: str, stack: ExitStack) -> ByteRange:
    """Run `command` into a temporary file, which is seekable and needs no memory."""
    words = _split_words(command)
    output = stack.enter_context(tempfile.TemporaryFile(buffering=0))  # noqa: SIM115
    with tempfile.TemporaryFile(buffering=0) as log:
        status = _run_command(command, words, output, log)
        log.seek(max(0, log.tell() - _STDERR_READ_BYTES))
        stderr, _, statuses = log.read().decode(errors="replace").partition(_STATUS_MARKER)
    if status < 0:
        raise DataError(f"the pipe was killed by signal {-status}; {_format_stderr(stderr)}")
    if status and not _is_broken_pipe(command, statuses.partition("\n")[0].split(), stderr):
        raise DataError(f"the pipe failed with exit status {status}; {_format_stderr(stderr)}")

    is_streamed, has_short_data = bool(_STREAM_INTO_SOX.search(command)), False
    for word in () if _SKIPS_INPUT_CHECK.search(command) else words:
        path = word.strip("<|;")
        if path.lower().endswith(SUPPORTED_AUDIO_EXTENSIONS) and os.path.isfile(path):
            stat = os.stat(path)
            flags = _check_input_file(path, stat.st_size, (stat.st_ino, stat.st_mtime_ns))
            is_streamed, has_short_data = is_streamed or flags[0], has_short_data or flags[1]
    problem = _DATA_LOSS.search(stderr)
    if "Header missing" not in stderr:  # ffmpeg says so of the tags after an intact MP3 stream.
        problem = problem or _DECODING_ERROR.search(stderr)
    if not (is_streamed or has_short_data):
        problem = problem or _PREMATURE_EOF.search(stderr)
    if problem:
        line = stderr[stderr.rfind("\n", 0, problem.start()) + 1 :].partition("\n")[0]
        raise DataError(f"the pipe's audio is truncated or damaged; {_format_stderr(line)}")
    if not (size := os.fstat(output.fileno()).st_size):
        cause = "the pipe's output is empty: it must write audio to stdout"
        raise DataError(f"{cause}; {_format_stderr(stderr)}")
    return ByteRange(output.fileno(), 0, size, False, is_streamed, has_short_data)


def _run_command(command: str, words: list[str], output: BinaryIO, log: BinaryIO) -> int:
    call = partial(subprocess.call, stdin=subprocess.DEVNULL, stdout=output, stderr=log)
    # Starting bash would cost as much as decoding a short file.
    if words and not _SHELL_SYNTAX.search(command) and (program := _find_program(words[0])):
        with suppress(OSError):  # A script without #! needs the shell.
            return call(words, executable=program)
    return call(["bash", "-o", "pipefail", "-c", command + _REPORT_STATUSES])


def _split_words(command: str) -> list[str]:
    if any(quote in command for quote in "'\"\\"):
        with suppress(ValueError):  # bash reports the syntax error.
            return shlex.split(command)
        return []
    return [word for word in command.replace("\t", " ").split(" ") if word]


@lru_cache(maxsize=256)  # Thousands of commands may each extract a segment of one long file.
def _check_input_file(path: str, size: int, _version: tuple[int, int]) -> tuple[bool, bool]:
    """Return `is_streamed` and `has_short_data`, without decoding. Only incomplete audio fails."""
    try:
        with open(path, "rb", buffering=0) as file, ExitStack() as stack:
            data, head = strip_id3_tags(ByteRange(file.fileno(), 0, size))
            if wav.is_wav(head):
                data, _ = wav.locate_samples(data, head)
                return data.is_streamed, data.has_short_data
            if requires_ffmpeg(head):
                check_container_size(data)
            elif b"shorten" not in head:
                from uttprep.audio.sndfile import open_with_sndfile

                return False, open_with_sndfile(data, stack).has_short_data
    except IncompleteAudioError as error:
        raise DataError(f"its input {path}: {error}") from None
    except DataError, OSError:
        pass  # The command may read what we cannot.
    return False, False


def _is_broken_pipe(command: str, statuses: list[str], stderr: str) -> bool:
    """Whether commands failed only because a later one, which succeeded, stopped reading."""
    if len(statuses) < 2 or statuses[-1] != "0":
        return False
    failure_count = sum(int(status) not in (0, *_BROKEN_PIPE_STATUSES) for status in statuses)
    # Before version 7, ffmpeg exits with 1, and says why only if it is not quiet.
    is_explained = "Broken pipe" in stderr or (not stderr and _FFMPEG_INTO_SOX_TRIM.search(command))
    return failure_count <= bool(is_explained)


def _format_stderr(stderr: str) -> str:
    lines = [line.strip()[-200:] for line in stderr.strip().splitlines()[-_STDERR_TAIL_LINES:]]
    return f"stderr: {' / '.join(lines)}" if lines else "stderr is empty"
