"""Complete the output of a stage with the files of its source."""

import shutil
from collections.abc import Collection, Set
from contextlib import suppress
from io import BytesIO
from itertools import compress
from pathlib import Path

from uttprep.datadir.directory import DataDir
from uttprep.datadir.schema import WORDS, Scope, get_scope_by_name, get_spec
from uttprep.datadir.subset import SubsetWriter
from uttprep.datadir.table import (
    Block,
    UnsortedTableError,
    read_blocks,
    read_sorted_blocks,
    stream_table,
    write_blocks,
    write_lines,
    write_table,
)
from uttprep.datadir.word_counts import subtract_word_counts
from uttprep.program import log


def carry_files(
    source: DataDir, directory: Path, names: Collection[str], dropped: Set[str]
) -> None:
    """Stream `names` without the `dropped` utterances. Tables are normalized and sorted."""
    excluded, writer = {utt.encode() for utt in dropped}, None
    if dropped:
        kept = [index for index, key in enumerate(source.utterance_ids.keys) if key not in excluded]
        writer = SubsetWriter(source, {directory: kept})
        writer.excluded_keys[source.utterance_ids] = excluded
    other_names = []
    for name in names:
        if scope := get_scope_by_name(name):
            removed_keys = writer.get_routes(scope).keys() if writer else excluded
            for read in read_sorted_blocks, stream_table:
                with suppress(UnsortedTableError):
                    blocks = read(source.get_path(name))
                    write_blocks(directory / name, (_remove_lines(b, removed_keys) for b in blocks))
                    break
        elif writer and _has_dropped_words(source, name, dropped):
            log.info(f"omitted {name}: it has the words of dropped utterances")
        elif writer:
            other_names.append(name)
        else:
            shutil.copyfile(source.get_path(name), directory / name)
    if writer:
        counted = (
            subtract_word_counts(source, directory, other_names, excluded)
            if "text" in names
            else []
        )
        writer.write_other_files([name for name in other_names if name not in counted])


def _remove_lines(block: Block, keys: Set[bytes]) -> bytes:
    if not keys or keys.isdisjoint(block.raw_keys):
        return block.data
    return b"".join(compress(BytesIO(block.data), [key not in keys for key in block.raw_keys]))


def _has_dropped_words(source: DataDir, name: str, dropped: Set[str]) -> bool:
    """Whether `name` transcribes whole recordings, of which one loses only some utterances."""
    if WORDS not in get_spec(name).derives_from or not source.has_file("segments"):
        return False
    pairs = {(segment.recording, key in dropped) for key, segment in source.segments.items()}
    return len(pairs) > len(dict(pairs)) and source.get_scope(name) is not Scope.UTTERANCE


def write_speaker_tables(directory: Path) -> None:
    """Write spk2utt from utt2spk, and utt2spk if it is missing."""
    data = DataDir(directory)
    if not data.has_file("utt2spk") and not data.has_file("spk2utt"):
        blocks = read_blocks(data.get_path(data.utterance_table))
        write_lines(directory / "utt2spk", (f"{utt} {utt}" for b in blocks for utt in b.keys))
        shutil.copyfile(directory / "utt2spk", directory / "spk2utt")
        return
    if not data.has_file("utt2spk"):
        write_table(directory / "utt2spk", data.utt2spk)
    write_blocks(directory / "spk2utt", data.format_spk2utt(range(len(data.utterance_ids))))
