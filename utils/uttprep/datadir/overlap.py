"""Find the segments during which another speaker talks on the same channel."""

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress

from uttprep.datadir.directory import DataDir

OVERLAP_FILENAME, OVERLAP_FLAG = "flags.overlap", "overlapping_speech"
# About one word. Segments that merely have generous boundaries share less.
_MAX_OVERLAP_SECONDS = 0.4

type _Turn = tuple[float, float, bytes, bytes]
"""Start, end, speaker and utterance id."""


def collect_overlap_flags(data: DataDir) -> dict[str, str]:
    """The rows of flags.overlap. A stored one stays, as a subset may lack the other speaker."""
    stored = data.read_table(OVERLAP_FILENAME) if data.has_file(OVERLAP_FILENAME) else {}
    return {**dict.fromkeys(find_overlapping_speech(data), OVERLAP_FLAG), **stored}


def find_overlapping_speech(data: DataDir) -> set[str]:
    """A speaker that equals the utterance id is unknown, so its segment is ignored."""
    if not data.has_file("segments"):
        return set()
    turns: dict[tuple[bytes, int | None], list[_Turn]] = defaultdict(list)
    # The indexed tables need a fraction of the memory of `data.segments` and `data.utt2spk`.
    fields = [data.read_indexed_table("segments").iter_field(index, 4, 5) for index in (1, 2, 3)]
    rows = zip(data.utterance_ids.keys, data.indexed_utt2spk.iter_field(1, 2), *fields, strict=True)
    for utt, speaker, recording, start, end in rows:
        with suppress(ValueError):  # Validation reports a malformed row.
            if speaker != utt:
                turn = float(start), float(end) if float(end) >= 0 else math.inf, speaker, utt
                turns[recording, data.channels.get(utt.decode())].append(turn)
    return {utt.decode() for each in turns.values() for utt in _sweep_turns(sorted(each))}


def _sweep_turns(turns: Iterable[_Turn]) -> Iterator[bytes]:
    """Linear however many segments are simultaneous, as each is compared with two others."""
    latest: list[tuple[float, bytes]] = []  # The two latest ends that have different speakers.
    unflagged: list[_Turn] = []  # All of one speaker.
    for turn in turns:
        start, end, speaker, utt = turn
        if end <= (threshold := start + _MAX_OVERLAP_SECONDS + 1e-9):
            continue
        if unflagged and unflagged[0][2] != speaker:
            yield from (each[3] for each in unflagged if each[1] > threshold)
            unflagged.clear()
        if any(time > threshold and other != speaker for time, other in latest):
            yield utt
        else:
            unflagged.append(turn)
        ends = {other: time for time, other in sorted([*latest, (end, speaker)])}
        latest = sorted((time, other) for other, time in ends.items())[-2:]
