"""Detect audio that changed after its speech intervals were computed.

`.uttprep/audio_stamps` has a version line, then `RECORDING SIZE:MTIME ...` for each recording.
"""

from collections.abc import Iterator
from pathlib import Path

from uttprep.datadir.directory import DataDir
from uttprep.datadir.table import Block, read_blocks
from uttprep.errors import DataError, format_count, format_truncated_list
from uttprep.jobs.results import METADATA_DIRECTORY
from uttprep.stage.fingerprint import stat_entry

STAMPS_PATH = f"{METADATA_DIRECTORY}/audio_stamps"
_HEADER = "uttprep-audio-stamps 1\n"


def stat_table(source: DataDir, name: str) -> list[str]:
    """The stamps of the entries of an scp table, one string of lines for each block."""
    blocks = read_blocks(source.get_path(name)) if source.has_file(name) else ()
    return [
        # Intervals name no file, and failing to find 10,000 of them takes 0.1 s.
        "\n" * (len(entries) - 1)
        if name == "vad.scp" and not "".join(entries).strip("0123456789:. ")
        else "\n".join(map(stat_entry, entries))
        for entries in map(Block.values, blocks)
    ]


def _format_lines(source: DataDir, stamps: list[str]) -> Iterator[str]:
    yield _HEADER
    for block, lines in zip(read_blocks(source.get_path("wav.scp")), stamps, strict=False):
        yield from map("{} {}\n".format, block.keys, lines.split("\n"))


def write_audio_stamps(directory: Path, source: DataDir, stamps: list[str]) -> None:
    with (directory / STAMPS_PATH).open("w", encoding="utf-8") as file:
        file.writelines(_format_lines(source, stamps))


def check_audio_stamps(source: DataDir, stamps: list[str]) -> None:
    if not source.has_file(STAMPS_PATH):
        return
    with (source.path / STAMPS_PATH).open(encoding="utf-8") as file:
        different = set(_format_lines(source, stamps))
        recorded_keys = set()
        for line in file:
            if line in different:
                different.remove(line)
            else:
                recorded_keys.add(line.partition(" ")[0])
    # A missing file has no stamp, and the stage reports it as missing.
    keys = {line.partition(" ")[0] for line in different if not line.endswith(" \n")}
    if changed := sorted(keys & recorded_keys):
        raise DataError(
            f"the audio of {format_count(len(changed), 'recording')} changed after "
            f"{source.path / 'vad.scp'} was computed:\n{format_truncated_list(changed)}\n"
            "Run compute_vad again (in the recipe: --stage 3)."
        )
