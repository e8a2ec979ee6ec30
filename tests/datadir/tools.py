"""Fixtures and helpers for the tests of the data-directory commands."""

import io
import logging
import os
import signal
import subprocess
import wave
from contextlib import redirect_stderr, redirect_stdout

from uttprep.cli.main import main

VALID = {
    "utt2spk": "ann-1 ann\nann-2 ann\nbob-1 bob\nbob-2 bob\ncy-1 cy\n",
    "spk2utt": "ann ann-1 ann-2\nbob bob-1 bob-2\ncy cy-1\n",
    "text": "ann-1 good day\nann-2 it is\nbob-1 so they say\nbob-2 yes\ncy-1 no\n",
    "wav.scp": "ann-1 a1.wav\nann-2 a2.wav\nbob-1 b1.wav\nbob-2 b2.wav\ncy-1 sox c -t wav - |\n",
}
SEGMENTED = VALID | {
    "segments": "ann-1 recA 0 1.5\nann-2 recB 2 3\n"
    "bob-1 recA 1.5 4\nbob-2 recB 3 4\ncy-1 recC 0 9\n",
    "wav.scp": "recA a.wav\nrecB b.wav\nrecC c.wav\n",
}
UTTS = ["ann-1", "ann-2", "bob-1", "bob-2", "cy-1"]


def format_table(keys, *values):
    """A table's text. The last value is repeated for the remaining keys."""
    values = [*values, *[values[-1]] * len(keys)]
    return "".join(f"{key} {value}\n" for key, value in zip(keys, values, strict=False))


def build_corpus(sizes):
    """The files of a directory whose speakers have the utterance counts `sizes`."""
    speaker_ids = {
        f"s{s:03}-{n:04}": f"s{s:03}" for s, size in enumerate(sizes) for n in range(size)
    }
    speakers = sorted(set(speaker_ids.values()))
    lists = [
        " ".join(utt for utt in speaker_ids if speaker_ids[utt] == speaker) for speaker in speakers
    ]
    return {
        "utt2spk": format_table(speaker_ids, *speaker_ids.values()),
        "spk2utt": format_table(speakers, *lists),
        "text": format_table(speaker_ids, *(f"said in {utt}" for utt in speaker_ids)),
        "wav.scp": format_table(speaker_ids, *(f"{utt}.wav" for utt in speaker_ids)),
        "utt2dur": format_table(
            speaker_ids, *(1 + number * 7 % 11 for number in range(len(speaker_ids)))
        ),
        "spk2gender": format_table(speakers, "f"),
    }


def run_command(*words, status=0):
    """Run a command in this process, which is faster, and return its stdout and stderr."""
    log, output = logging.getLogger("uttprep"), io.StringIO()
    settings = log.handlers, log.propagate
    handlers = {number: signal.getsignal(number) for number in (signal.SIGINT, signal.SIGTERM)}
    try:
        with redirect_stdout(output), redirect_stderr(output):
            actual = main([*map(str, words)])
    finally:
        log.handlers, log.propagate = settings
        for number, handler in handlers.items():
            signal.signal(number, handler)
    assert actual in (status if isinstance(status, tuple) else [status]), output.getvalue()
    return output.getvalue()


def run_kaldi_script(s5, script, *words):
    """The exit status of one of Kaldi's scripts."""
    env = os.environ | {"PATH": f"{s5 / 'utils'}:{os.environ['PATH']}", "LC_ALL": "C"}
    argv = [f"utils/{script}.sh", *map(str, words)]
    return subprocess.run(argv, cwd=s5, env=env, capture_output=True, check=False).returncode


def read_visible_files(directory):
    """The files that a reader of the directory sees."""
    visible = (path for path in directory.iterdir() if not path.name.startswith("."))
    return {path.name: path.read_bytes().decode() for path in visible if path.is_file()}


def write_silence(path, seconds):
    with wave.open(str(path), "wb") as file:
        file.setparams((1, 2, 8000, 0, "NONE", ""))
        file.writeframes(bytes(2 * round(8000 * seconds)))
    return path
