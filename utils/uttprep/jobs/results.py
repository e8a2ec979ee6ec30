"""Task results on disk, and their reuse by a later run.

A results file has a version line, then one line per task with four tab-separated fields: the task
key, `ok` or `bad`, the size of each of its files as JSON, and its result as JSON.
"""

import os
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from itertools import groupby
from operator import itemgetter
from pathlib import Path

import msgspec

from uttprep.filesystem.atomic import link_or_copy, write_atomically
from uttprep.jobs.task import Result, encode_json

METADATA_DIRECTORY = ".uttprep"
MERGED_FILENAME = "all.results"
_HEADER = b"uttprep-results 1\n"
_decode_result = msgspec.json.Decoder(Result).decode
_decode_sizes = msgspec.json.Decoder(dict[str, int]).decode


class StoredResults:
    """The results of a stage in task order. Each iteration streams them from disk."""

    def __init__(self, directory: Path) -> None:
        self._directory = directory

    def __iter__(self) -> Iterator[Result]:
        for _, line in read_result_lines(self._directory):
            yield _decode_result(line.rpartition(b"\t")[2])


def encode_result(key: bytes, result: Result, directory: Path) -> bytes:
    sizes = {name: os.stat(f"{directory}/{name}").st_size for name in result.files}
    if result.errors:  # A message may quote a path that is not valid UTF-8.
        errors = {
            utterance_id: cause.encode(errors="backslashreplace").decode()
            for utterance_id, cause in result.errors.items()
        }
        result = result._replace(errors=errors)
    state = b"bad" if result.errors else b"ok"
    return b"%b\t%b\t%b\t%b\n" % (key, state, encode_json(sizes), encode_json(result))


def write_result_lines(directory: Path, filename: str, lines: Iterable[bytes]) -> None:
    with (
        write_atomically(directory / METADATA_DIRECTORY / filename) as temporary_path,
        temporary_path.open("wb") as file,
    ):
        file.write(_HEADER)
        file.writelines(lines)


def list_result_files(directory: Path) -> list[Path]:
    return sorted((directory / METADATA_DIRECTORY).glob("*.results"))


def read_result_lines(directory: Path) -> Iterator[tuple[bytes, bytes]]:
    """Each (key, line) of a published or staging directory."""
    for path in list_result_files(directory):
        yield from _read_result_file(path)


def _read_result_file(path: Path) -> Iterator[tuple[bytes, bytes]]:
    with path.open("rb") as file:
        if file.readline() == _HEADER:
            for line in file:
                yield line.partition(b"\t")[0], line


def read_file_sizes(directory: Path) -> dict[str, int]:
    """The size of each file that the tasks of `directory` wrote."""
    sizes: dict[str, int] = {}
    for _, line in read_result_lines(directory):
        sizes |= _decode_sizes(line.split(b"\t", 3)[2])
    return sizes


def merge_results(directory: Path, keys: Iterable[bytes]) -> None:
    """Merge the result files in the order of `keys`, so that the job count changes no byte."""
    paths = list_result_files(directory)
    positions = {}
    for file_index, path in enumerate(paths):
        offset = len(_HEADER)
        for key, line in _read_result_file(path):
            positions[key] = offset * len(paths) + file_index
            offset += len(line)

    def read_in_order() -> Iterator[bytes]:
        ordered = (divmod(positions[key], len(paths)) for key in keys)
        for file_index, run in groupby(ordered, itemgetter(1)):
            with paths[file_index].open("rb") as file:
                for offset, _ in run:
                    file.seek(offset)
                    yield file.readline()

    write_result_lines(directory, MERGED_FILENAME, read_in_order())
    for path in paths:
        if path.name != MERGED_FILENAME:
            path.unlink()


def reuse_results(
    previous: Path, directory: Path, pending_keys: set[bytes], edited_files: Collection[str]
) -> None:
    """Link the intact results of `previous` into `directory`, and remove their `pending_keys`."""
    stale_files: set[str] = set()
    reusable_keys = set()
    for key, line in read_result_lines(previous):
        _, state, encoded_sizes, _ = line.split(b"\t")
        sizes = _decode_sizes(encoded_sizes)
        if key in pending_keys and state == b"ok" and _is_intact(previous, sizes, edited_files):
            reusable_keys.add(key)
        else:
            stale_files.update(sizes)  # An ark must not keep an outdated entry.

    def link_reusable() -> Iterator[bytes]:
        linked: set[str] = set()
        subdirectories = {""}
        for key, line in read_result_lines(previous):
            names = _decode_sizes(line.split(b"\t", 3)[2]).keys()
            if key in reusable_keys and key in pending_keys and stale_files.isdisjoint(names):
                for name in names - linked:
                    if (parent := os.path.dirname(name)) not in subdirectories:
                        (directory / parent).mkdir(parents=True, exist_ok=True)
                        subdirectories.add(parent)
                    link_or_copy(f"{previous}/{name}", f"{directory}/{name}")
                    linked.add(name)
                pending_keys.remove(key)
                yield line

    if reusable_keys:
        write_result_lines(directory, f"{min(reusable_keys).decode()}.results", link_reusable())


def _is_intact(directory: Path, sizes: dict[str, int], edited_files: Collection[str]) -> bool:
    with suppress(OSError):
        return all(
            name not in edited_files and os.stat(f"{directory}/{name}").st_size == size
            for name, size in sizes.items()
        )
    return False
