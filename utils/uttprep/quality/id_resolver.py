"""Map the ids in a user's file to the utterances of a data directory."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Container, Iterable, Iterator
from functools import cached_property
from pathlib import Path

from uttprep.datadir.directory import DataDir
from uttprep.datadir.schema import DROPPED_FILENAME, OLD_IDS_FILENAME, ORIGINAL_IDS_FILENAME
from uttprep.datadir.table import read_blocks, stream_rows
from uttprep.quality.run_layout import RunLayout
from uttprep.quality.segment_ids import SegmentId, Track, parse_segment_id, read_tracks

FORMER_ID_TABLES = (OLD_IDS_FILENAME, ORIGINAL_IDS_FILENAME)
SOURCE_IDS_FILENAME = "utt2source"
_MAX_ID_CHARACTERS = 1000

type Matches = dict[str, list[str]]
"""Current utterances by anchor: an id that keeps its meaning when segments are joined again.

The anchors of a joined segment are its sources. That of an utterance which an earlier stage
dropped has no utterances.
"""


class IdResolver:
    """Accepts current ids, former ids, the sources of segments, earlier segments, and `SET/ID`."""

    def __init__(self, data: DataDir, ids: Container[str] | None = None) -> None:
        self.data, self.layout = data, RunLayout(data.path)
        self.ids = _read_keys([data.get_path(data.utterance_table)]) if ids is None else ids

    def resolve_id(self, name: str) -> Matches:
        if len(name) > _MAX_ID_CHARACTERS:
            return {}
        prefix, _, utt = name.partition("/")
        if matches := utt and self.layout.is_this_set(prefix) and self._resolve_plain_id(utt):
            return matches
        return self._resolve_plain_id(name)

    def list_ids(self, name: str) -> list[str]:
        return sorted({utt for utts in self.resolve_id(name).values() for utt in utts})

    def is_known(self, name: str) -> bool:
        """Whether `name` refers to an utterance of this set or of another."""
        prefix, _, utt = name.partition("/")
        return bool(
            self.resolve_id(name)
            or (utt and self.layout.is_other_set(prefix))
            or any(resolver.resolve_id(name) for resolver in self.other_sets)
        )

    @cached_property
    def other_sets(self) -> list[IdResolver]:
        return [IdResolver(DataDir(path)) for path in self.layout.list_other_sets()]

    def _resolve_plain_id(self, name: str) -> Matches:
        if matches := self._match_ids([name]) or self._match_ids(self._find_renamed_ids(name)):
            return matches
        if (segment := parse_segment_id(name)) and (matches := self._match_segment(name, segment)):
            return matches
        if (composed := unicodedata.normalize("NFC", name)) != name:  # As from a macOS file name.
            return self._resolve_plain_id(composed)
        return {name: []} if name in self._dropped_ids else {}

    def _match_ids(self, names: Iterable[str]) -> Matches:
        matches: Matches = {}
        for name in names:
            if name in self.ids:
                sources = self._sources.get(name, "").split()
                matches |= {anchor: [name] for anchor in (sources if sources[1:] else [name])}
            elif name in self._ids_by_source:
                matches[name] = self._ids_by_source[name]
        return matches

    def _find_renamed_ids(self, name: str) -> Iterator[str]:
        yield from self._ids_by_former_id.get(name, ())
        # Release 0.1.0 gave a speaker prefix to ids that are now imported unchanged.
        for dash in re.finditer("-", name):
            speaker, rest = name[: dash.start()], name[dash.end() :]
            for candidate in rest, f"{speaker}_{rest}":
                utts = self._match_ids([candidate]).get(candidate)
                if utts and self.data.utt2spk.get(utts[0]) == speaker:
                    yield candidate

    def _match_segment(self, name: str, segment: SegmentId) -> Matches:
        """The utterances that now have the words of an earlier segment, if that is certain."""
        if not self._match_ids([segment.source]):
            segment = segment._replace(source=next(self._find_renamed_ids(segment.source), ""))
        tracks = [table[segment.source] for table in self._tracks if segment.source in table]
        for sources in filter(None, map(segment.list_joined_sources, tracks)):
            return {source: [] for source in sources} | self._match_ids(sources)
        utts = self._ids_by_source.get(segment.source, [segment.source])
        cuts = {u: parse_segment_id(u) for u in utts if self._sources.get(u) == segment.source != u}
        if tracks:
            is_cut = any(segment.is_inside(track[segment.source]) for track in tracks)
        else:  # In a run, it is a whole recording, which cannot have been joined.
            is_cut = self.layout.is_run or bool(cuts)
        utts = [u for u in utts if u in self.ids and segment.has_overlap(cuts.get(u) or segment)]
        return {name: utts} if is_cut and utts else {}

    @cached_property
    def _tracks(self) -> list[dict[str, Track]]:
        return list(read_tracks(self.layout.siblings))

    @cached_property
    def _sources(self) -> dict[str, str]:
        path = self.data.path / SOURCE_IDS_FILENAME
        return dict(stream_rows(path)) if path.is_file() else {}

    @cached_property
    def _ids_by_source(self) -> dict[str, list[str]]:
        ids = defaultdict(list)
        for utt, sources in self._sources.items():
            for source in sources.split() if utt in self.ids else ():
                ids[source].append(utt)
        return dict(ids)

    @cached_property
    def _ids_by_former_id(self) -> dict[str, list[str]]:
        """A joined segment has the former id of its first source only, so SRC is not enough."""
        stages = self.layout.list_unfiltered_stages() if self._sources else []
        unsegmented = [path for path in stages if not (path / SOURCE_IDS_FILENAME).is_file()]
        ids: dict[str, list[str]] = {}
        for directory in [*unsegmented[:1], self.data.path]:
            for path in filter(Path.is_file, map(directory.joinpath, FORMER_ID_TABLES)):
                table = defaultdict(list)
                for utt, former_id in stream_rows(path):
                    table[former_id].append(utt)
                ids = table | ids
        return ids

    @cached_property
    def _dropped_ids(self) -> set[str]:
        return _read_keys(path / DROPPED_FILENAME for path in self.layout.list_unfiltered_stages())


def _read_keys(paths: Iterable[Path]) -> set[str]:
    blocks = (block for path in paths if path.is_file() for block in read_blocks(path))
    return {key for block in blocks for key in block.keys}
