"""The `dropped` tables of a set's stages, grouped by reason."""

import re
from dataclasses import dataclass, field
from functools import lru_cache

from uttprep.datadir.schema import DROPPED_FILENAME
from uttprep.datadir.table import read_blocks
from uttprep.inspection.run import SetResults, Stage
from uttprep.quality.drop_list import DROP_LIST_REASON
from uttprep.quality.flags import FlagsByUtterance, parse_drop_reason

_MAX_EXAMPLES = 3
_MAX_CATEGORIES = 12
# A path, a pipe or a line number, with which many reasons begin.
_LOCATION = re.compile(r"(?:(?:.*?\||[/.~][^:]*(?::\d+)?|\S+(?: line \d+)?|line \d+): )+")
_CLAUSE_END = re.compile(r"[:.] ")
_VALUE = re.compile(r"""(?<!\w)(?:'[^']*'|"[^"]*")|[^\s(]*[/\d][^\s),]*""")


@dataclass
class DropGroup:
    stage: Stage
    category: str
    count: int = 0
    examples: list[tuple[str, str]] = field(default_factory=list)


class DropSummary:
    def __init__(self, results: SetResults) -> None:
        self.groups: list[DropGroup] = []
        self.reasons: dict[str, str] = {}
        self.flags: FlagsByUtterance = {}
        """Of the utterances that filter_data_dir dropped."""
        self.listed_ids: set[str] = set()
        """Those that --drop-list dropped."""
        for stage in results.stages:
            if stage.has_file(DROPPED_FILENAME):
                self._read_stage(stage)
        self.count = sum(group.count for group in self.groups)

    def _read_stage(self, stage: Stage) -> None:
        groups: dict[str, DropGroup] = {}
        for block in read_blocks(stage.get_path(DROPPED_FILENAME)):
            for utt, value in block.rows():
                reason, flags = parse_drop_reason(value)
                self.reasons[utt] = reason
                if flags:
                    self.flags[utt] = flags
                if reason == DROP_LIST_REASON:
                    self.listed_ids.add(utt)
                category = categorize_reason(reason)
                if category not in groups and len(groups) >= _MAX_CATEGORIES:
                    category = "other reasons"
                group = groups.setdefault(category, DropGroup(stage, category))
                group.count += 1
                if group.count <= _MAX_EXAMPLES:
                    group.examples.append((utt, reason))
        self.groups += sorted(groups.values(), key=lambda group: -group.count)


@lru_cache(maxsize=1 << 16)
def categorize_reason(reason: str) -> str:
    """`reason` without its utterance-specific parts: paths, values and the remedy."""
    location = _LOCATION.match(reason := reason[:1000])
    clause = _CLAUSE_END.split(reason[location.end() :] if location else reason, maxsplit=1)[0]
    return _VALUE.sub("…", clause)[:200] or "no reason given"
