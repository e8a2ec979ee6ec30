"""Find the segments during which another speaker talks on the same channel."""

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator

from uttprep.datadir.directory import DataDir

OVERLAP_FLAG = "overlapping_speech"
# About one word. Segments that merely have generous boundaries share less.
_MAX_OVERLAP_SECONDS = 0.4

type _Turn = tuple[float, float, str, str]
"""Start, end, speaker and utterance id."""


def find_overlapping_speech(data: DataDir) -> set[str]:
    """A speaker that equals the utterance id is unknown, so its segment is ignored."""
    turns: dict[tuple[str, int | None], list[_Turn]] = defaultdict(list)
    for utt, (recording, start, end) in data.segments.items() if data.has_file("segments") else ():
        if (speaker := data.utt2spk.get(utt, utt)) != utt:
            turn = start, end if end >= 0 else math.inf, speaker, utt
            turns[recording, data.channels.get(utt)].append(turn)
    return {utt for each in turns.values() for utt in _sweep_turns(sorted(each))}


def _sweep_turns(turns: Iterable[_Turn]) -> Iterator[str]:
    """Linear however many segments are simultaneous, as each is compared with two others."""
    latest: list[tuple[float, str]] = []  # The two latest ends that have different speakers.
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
