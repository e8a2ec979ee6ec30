"""Find the segments during which another speaker talks on the same channel."""

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator

from uttprep.datadir.directory import DataDir
from uttprep.datadir.schema import Scope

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
    if not (recordings := data.get_groups(Scope.RECORDING)):
        return set()
    runs = data.speakers.iter_runs(range(len(data.utterance_ids)))
    pairs = {(key, speaker) for speaker, run in runs for key, _ in recordings.iter_runs(run)}
    if len(pairs) == len(dict(pairs)):  # Each recording has one speaker, as in most corpora.
        return set()
    turns: dict[tuple[bytes, int | None], list[_Turn]] = defaultdict(list)
    channels = {utt.encode(): channel for utt, channel in data.channels.items()}
    # The indexed tables need a fraction of the memory of `data.segments` and `data.utt2spk`.
    rows = map(bytes.split, data.read_indexed_table("segments").iter_lines())
    for speaker, row in zip(data.indexed_utt2spk.iter_field(1, 2), rows, strict=True):
        try:
            utt, recording, start, end = row[0], row[1], float(row[2]), float(row[3])
        except IndexError, ValueError:  # Validation reports a malformed row.
            continue
        if speaker != utt:
            turn = start, end if end >= 0 else math.inf, speaker, utt
            turns[recording, channels.get(utt)].append(turn)
    return {utt.decode() for each in turns.values() for utt in _sweep_turns(sorted(each))}


def _sweep_turns(turns: Iterable[_Turn]) -> Iterator[bytes]:
    """Linear however many segments are simultaneous, as each is compared with two others."""
    latest: list[tuple[float, bytes]] = []  # The two latest ends that have different speakers.
    unflagged: list[_Turn] = []  # All of one speaker.
    for turn in turns:
        start, end, speaker, utt = turn
        if end <= (threshold := start + _MAX_OVERLAP_SECONDS + 1e-9):
            continue
        if not latest or latest[-1][0] <= threshold:  # The usual case: all earlier turns are over.
            latest, unflagged = [(end, speaker)], [turn]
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
