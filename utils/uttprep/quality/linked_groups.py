"""Merge the groups of utterances that share audio, so that a split keeps copies in one set."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from uttprep.datadir.directory import DataDir
from uttprep.datadir.schema import FINGERPRINTS_FILENAME, Scope
from uttprep.datadir.table import stream_rows, write_table
from uttprep.errors import DataError, format_count
from uttprep.program import log
from uttprep.stage.output import StageOutput

type Groups = Mapping[bytes, Sequence[int]]
"""Utterance indices by the id of a speaker, a recording or an utterance."""


def lacks_fingerprints(source: DataDir) -> bool:
    """Whether audio must be decoded to find all copies."""
    if not source.has_file("wav.scp"):
        return False
    name = FINGERPRINTS_FILENAME
    return not source.has_file(name) or bool(source.read_indexed_table(name).missing_indices)


def complete_fingerprints(source: DataDir, output: StageOutput, path: Path) -> None:
    """Make `source` give, from `path`, a utt2fingerprint with a row for each readable utterance."""
    from uttprep.quality.columns import UtteranceColumns
    from uttprep.quality.durations import measure_audio

    if missing := source.read_indexed_table("wav.scp", Scope.RECORDING).missing_indices:
        key = source.get_ids(Scope.RECORDING).get_id(missing[0])
        raise DataError(f"{source.path / 'wav.scp'} lacks {key}. Run uttprep fix_data_dir first.")
    name = FINGERPRINTS_FILENAME
    rows = dict(stream_rows(source.get_path(name))) if source.has_file(name) else {}
    if errors := measure_audio(UtteranceColumns(source, count_unknown_words=False), output, rows):
        count, example = format_count(len(errors), "unreadable utterance"), min(errors)
        log.warning(f"did not search for copies of {count}, such as {example}: {errors[example]}")
    write_table(path, rows)
    source.override_file(name, path)


def _list_copies(source: DataDir) -> Iterator[tuple[int, int]]:
    """Index pairs of utterances that have the same audio, by utt2uniq or by fingerprint."""
    if source.has_file("utt2uniq"):
        first_indices: dict[bytes, int] = {}
        for index, original in enumerate(source.read_indexed_table("utt2uniq").iter_field(1, 2)):
            if original and first_indices.setdefault(original, index) != index:
                yield index, first_indices[original]
    if source.has_file(FINGERPRINTS_FILENAME):
        from uttprep.quality.duplicates import find_duplicates

        for pair in find_duplicates([source.get_path(FINGERPRINTS_FILENAME)], every_match=True):
            first, second = (source.utterance_ids.indices.get(utt.encode()) for _, utt in pair)
            if first is not None and second is not None:
                yield first, second


def merge_linked_groups(source: DataDir, groups: Groups) -> Groups:
    """`groups`, with a union of those that share audio."""
    if not (pairs := list(_list_copies(source))):
        return groups
    parents = {key: key for key in groups}

    def find_root(key: bytes) -> bytes:
        while parents[key] != key:
            parents[key] = parents[parents[key]]
            key = parents[key]
        return key

    keys = {index: key for key, indices in groups.items() for index in indices}
    for copy, original in pairs:
        parents[find_root(keys[copy])] = find_root(keys[original])
    merged: dict[bytes, list[int]] = {}
    for key, indices in groups.items():
        merged.setdefault(find_root(key), []).extend(indices)
    return merged
