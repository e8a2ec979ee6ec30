"""Group a stage's dropped utterances by reason."""

import re
from collections.abc import Mapping
from functools import lru_cache

_MAX_CATEGORIES = 12
# A path, a pipe or a line number, with which many reasons begin.
_LOCATION = re.compile(r"(?:(?:.*?\||[/.~][^:]*(?::\d+)?|\S+(?: line \d+)?|line \d+): )+")
_CLAUSE_END = re.compile(r"[:.] ")
_VALUE = re.compile(r"""(?<!\w)(?:'[^']*'|"[^"]*")|[^\s(]*[/\d][^\s),]*""")


def group_by_category(reasons: Mapping[str, str]) -> list[tuple[str, list[str]]]:
    """Each category with its ids, the largest first."""
    groups: dict[str, list[str]] = {}
    for utt, reason in reasons.items():
        category = categorize_reason(reason)
        if category not in groups and len(groups) >= _MAX_CATEGORIES:
            category = "other reasons"
        groups.setdefault(category, []).append(utt)
    return sorted(groups.items(), key=lambda group: -len(group[1]))


@lru_cache(maxsize=1 << 16)
def categorize_reason(reason: str) -> str:
    """`reason` without its utterance-specific parts: paths, values and the remedy."""
    location = _LOCATION.match(reason := reason[:1000])
    clause = _CLAUSE_END.split(reason[location.end() :] if location else reason, maxsplit=1)[0]
    return _VALUE.sub("…", clause)[:200] or "no reason given"
