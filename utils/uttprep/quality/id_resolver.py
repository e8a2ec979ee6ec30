"""Map the ids in a user's file to the utterances of a data directory."""

import re
from collections import defaultdict
from collections.abc import Container
from functools import cached_property

from uttprep.datadir.directory import DataDir
from uttprep.datadir.schema import OLD_IDS_FILENAME, ORIGINAL_IDS_FILENAME
from uttprep.datadir.table import stream_rows

FORMER_ID_TABLES = (OLD_IDS_FILENAME, ORIGINAL_IDS_FILENAME)
SOURCE_IDS_FILENAME = "utt2source"

# segment_data names a segment SOURCE-START-END, in centiseconds.
_SEGMENT_ID = re.compile(r"(.+)-([0-9]{7,12})-([0-9]{7,12})")
_MIN_OVERLAP_CENTISECONDS = 50


class IdResolver:
    """Accepts current ids, former ids, the ids that segments were cut from, and `SET/ID`."""

    def __init__(self, data: DataDir, ids: Container[str]) -> None:
        self._data, self._ids = data, ids
        path = data.path.resolve()
        # The set is OUT/SET for OUT/SET/trimmed, or the directory itself for data/SET.
        self._set_directories = [path.parent, path]

    def resolve_id(self, name: str) -> list[str]:
        """The utterances that `name` refers to."""
        prefix, _, utt = name.partition("/")
        is_this_set = any(prefix == directory.name for directory in self._set_directories)
        return self._resolve_plain_id(name) or (self._resolve_plain_id(utt) if is_this_set else [])

    def _resolve_plain_id(self, name: str) -> list[str]:
        if name in self._ids:
            return [name]
        return self._ids_by_alias.get(name) or self._find_overlapping_segments(name)

    def is_of_another_set(self, name: str) -> bool:
        prefix, slash, _ = name.partition("/")
        return bool(slash) and prefix in self._other_sets

    @cached_property
    def _other_sets(self) -> set[str]:
        directories = self._set_directories
        siblings = {path.name for each in directories for path in each.parent.glob("*/")}
        return siblings - {directory.name for directory in directories}

    @cached_property
    def _ids_by_alias(self) -> dict[str, list[str]]:
        aliases: dict[str, list[str]] = {}
        for table in filter(self._data.has_file, [SOURCE_IDS_FILENAME, *FORMER_ID_TABLES]):
            matches = defaultdict(list)
            for utt, value in stream_rows(self._data.get_path(table)):
                for alias in value.split() if table == SOURCE_IDS_FILENAME else [value]:
                    matches[alias].append(utt)
            aliases = matches | aliases
        return aliases

    def _find_overlapping_segments(self, name: str) -> list[str]:
        """A rerun may cut at other times, so the id of an earlier segment matches by overlap."""
        if not (listed := _SEGMENT_ID.fullmatch(name)):
            return []
        start, end = int(listed[2]), int(listed[3])
        return [
            utt
            for utt in self._ids_by_alias.get(listed[1], ())
            if (current := _SEGMENT_ID.fullmatch(utt))
            and min(end, int(current[3])) - max(start, int(current[2]))
            > min(_MIN_OVERLAP_CENTISECONDS, (end - start) / 2)
        ]
