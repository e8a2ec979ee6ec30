"""Map TextGrid files to the other timeline."""

from dataclasses import dataclass, field
from pathlib import Path

from uttprep.annotations.textgrid import (
    INTERVAL_TIER,
    LabeledInterval,
    Tier,
    has_negative_times,
    read_tiers,
    round_time,
)
from uttprep.errors import DataError
from uttprep.filesystem.text import read_text
from uttprep.trimming.time_mapping import TimeMapper, TimeMappingStatistics, TimeSpan


@dataclass
class MappedTextGrid:
    duration: float
    entries: dict[tuple[str, str, int], list[list[LabeledInterval]]] = field(default_factory=dict)
    """By tier kind, name and index among tiers of that name: one list for each input file."""

    def merge_tiers(self) -> list[Tier]:
        tiers = []
        for (kind, name, _), parts in self.entries.items():
            merge = _merge_intervals if kind == INTERVAL_TIER else _merge_points
            for number, entries in enumerate(merge(parts), 1):
                tiers.append(Tier(kind, f"{name} {number}" if number > 1 else name, entries))
        return tiers


def map_textgrid(
    path: Path,
    key: str,
    mapper: TimeMapper,
    outputs: dict[str, MappedTextGrid],
    statistics: TimeMappingStatistics,
) -> None:
    """Add the labels of `path`, which annotates `key`, to the `outputs` that they map to."""
    try:
        durations = mapper.get_target_durations(key)
        tiers = _read_labelled_tiers(path)
        mapped = [[mapper.map_span(TimeSpan(key, *e[:2])) for e in tier.entries] for tier in tiers]
    except DataError as error:
        statistics.errors.append(f"{path}: {str(error).removeprefix(f'{path} ')}")
        return
    for target, duration in durations.items():
        outputs.setdefault(target, MappedTextGrid(duration))
    for index, (tier, tier_spans) in enumerate(zip(tiers, mapped, strict=True)):
        entries: dict[str, list[LabeledInterval]] = {target: [] for target in durations}
        for entry, spans in zip(tier.entries, tier_spans, strict=True):
            previous_count = statistics.written_count
            for target, start, end in spans:
                interval = LabeledInterval(round_time(start), round_time(end), entry.label)
                # Praat does not support intervals of zero duration.
                if interval.start < interval.end or tier.kind != INTERVAL_TIER:
                    entries[target].append(interval)
                    statistics.written_count += 1
            if statistics.written_count == previous_count:
                reason = "in removed audio" if spans else "outside all segments"
                location = f"{path}: {entry.label!r} at {entry.start:.2f} s in tier {tier.name}"
                statistics.omitted.append(f"{location} is {reason}")
        tier_key = (tier.kind, tier.name, sum(other[:2] == tier[:2] for other in tiers[:index]))
        for target, intervals in entries.items():
            outputs[target].entries.setdefault(tier_key, []).append(intervals)


def _merge_intervals(parts: list[list[LabeledInterval]]) -> list[list[LabeledInterval]]:
    """Utterances that overlap in their recording need separate tiers."""
    tiers: list[list[LabeledInterval]] = []
    for part in sorted(filter(None, parts)):
        if available := next((tier for tier in tiers if tier[-1].end <= part[0].start), None):
            available.extend(part)
        else:
            tiers.append(list(part))
    return tiers or [[]]


def _merge_points(parts: list[list[LabeledInterval]]) -> list[list[LabeledInterval]]:
    """Praat keeps one point per time, so the labels of coinciding points are concatenated."""
    labels: dict[float, list[str]] = {}
    for part in parts:
        for time, _, label in part:
            labels.setdefault(time, []).append(label)
    return [
        [LabeledInterval(time, time, " ".join(filter(None, each))) for time, each in labels.items()]
    ]


def _read_labelled_tiers(path: Path) -> list[Tier]:
    text = read_text(path, remedy="Save it from Praat as a text file, in UTF-8")
    tiers = read_tiers(text)
    if has_negative_times(text):
        raise DataError("it has negative times. Shift it to start at 0, as the audio does")
    return [tier._replace(entries=_sort_labelled_entries(tier)) for tier in tiers]


def _sort_labelled_entries(tier: Tier) -> list[LabeledInterval]:
    entries = sorted(entry for entry in tier.entries if entry.label or tier.kind != INTERVAL_TIER)
    previous_end = 0.0
    for start, end, label in entries:
        if not previous_end <= start <= end:
            raise DataError(f"{label!r} at {start} s overlaps its neighbour in tier {tier.name}")
        previous_end = end
    return entries
