"""Map TextGrid files to the other timeline."""

from collections.abc import Iterator, Mapping
from itertools import chain
from pathlib import Path

from uttprep.annotations import textgrid
from uttprep.annotations.textgrid import INTERVAL_TIER, LabeledInterval, Tier, round_time
from uttprep.errors import DataError
from uttprep.filesystem.text import read_text
from uttprep.trimming.time_mapping import TimeMapper

type _TierParts = dict[tuple[str, str, int], list[list[LabeledInterval]]]
"""By tier kind, name and index among tiers of that name: one list for each input file."""


def map_textgrids(keys: Mapping[Path, str], mapper: TimeMapper) -> dict[str, str]:
    """From the id that each file annotates to the text of a TextGrid for each mapped id."""
    outputs: dict[str, tuple[float, _TierParts]] = {}
    for path, key in keys.items():
        try:
            durations = mapper.get_target_durations(key)
            tiers = _read_labelled_tiers(path)
            mapped = [[mapper.map_span(key, *each[:2]) for each in tier.entries] for tier in tiers]
        except DataError as error:
            mapper.errors.append(f"{path}: {str(error).removeprefix(f'{path} ')}")
            continue
        for target, duration in durations.items():
            outputs.setdefault(target, (duration, {}))
        for index, (tier, tier_spans) in enumerate(zip(tiers, mapped, strict=True)):
            tier_key = (tier.kind, tier.name, sum(other[:2] == tier[:2] for other in tiers[:index]))
            for target in durations:
                outputs[target][1].setdefault(tier_key, []).append([])
            for entry, spans in zip(tier.entries, tier_spans, strict=True):
                previous_count = mapper.written_count
                for target, start, end in spans:
                    interval = LabeledInterval(round_time(start), round_time(end), entry.label)
                    # Praat does not support intervals of zero duration.
                    if interval.start < interval.end or tier.kind != INTERVAL_TIER:
                        outputs[target][1][tier_key][-1].append(interval)
                        mapper.written_count += 1
                if mapper.written_count == previous_count:
                    reason = "in removed audio" if spans else "outside all segments"
                    location = f"{path}: {entry.label!r} at {entry.start:.2f} s in tier {tier.name}"
                    mapper.omitted.append(f"{location} is {reason}")
    return {
        target: textgrid.format_textgrid(_merge_tiers(parts), duration)
        for target, (duration, parts) in outputs.items()
    }


def _merge_tiers(tier_parts: _TierParts) -> Iterator[Tier]:
    for (kind, name, _), parts in tier_parts.items():
        merged = textgrid.pack_tiers(parts) if kind == INTERVAL_TIER else [_merge_points(parts)]
        for number, entries in enumerate(merged, 1):
            yield Tier(kind, f"{name} {number}" if number > 1 else name, entries)


def _merge_points(parts: list[list[LabeledInterval]]) -> list[LabeledInterval]:
    """Praat keeps one point per time, so the labels of coinciding points are concatenated."""
    labels: dict[float, list[str]] = {}
    for time, _, label in chain.from_iterable(parts):
        labels.setdefault(time, []).extend([label] if label else [])
    return [LabeledInterval(time, time, " ".join(each)) for time, each in labels.items()]


def _read_labelled_tiers(path: Path) -> list[Tier]:
    text = read_text(path, remedy="Save it from Praat as a text file, in UTF-8")
    tiers = textgrid.read_tiers(text)
    if textgrid.has_negative_times(text):
        raise DataError("it has negative times. Shift it to start at 0, as the audio does")
    for kind, name, entries in tiers:
        entries[:] = sorted(entry for entry in entries if entry.label or kind != INTERVAL_TIER)
        previous_end = 0.0
        for start, end, label in entries:
            if not previous_end <= start <= end:
                raise DataError(f"{label!r} at {start} s overlaps its neighbour in tier {name}")
            previous_end = end
    return tiers
