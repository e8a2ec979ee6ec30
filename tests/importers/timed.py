"""Import one timed transcript beside a recording."""

from helpers import make_directory
from importers.importers import make_wav, run_importer


def import_transcript(directory, name, content, *options, audio_name="talk.wav"):
    """The (start, end, speaker, text) rows in order of time, and all tables."""
    make_directory(directory / "src", {name: content, audio_name: make_wav(20)})
    tables = run_importer(directory / "src", directory / "dst", *options)
    rows = [
        (*map(float, value.split()[1:]), tables["utt2spk"][utt], tables["text"][utt])
        for utt, value in tables.get("segments", {}).items()
    ]
    return sorted(rows), tables
