"""The jobs of compute_vad, and what they exchange with the submitting process."""

from typing import NamedTuple

# The table of a result that contains the scores of one part of a long utterance.
PARTS_TABLE = "parts"


class DetectionRequest(NamedTuple):
    """What a job needs to know about an utterance. A change invalidates its cached result."""

    keep_events: bool = False
    part_index: int = 0
    part_count: int = 1

    def select_part[Item](self, items: list[Item]) -> list[Item]:
        start = len(items) * self.part_index // self.part_count
        return items[start : len(items) * (self.part_index + 1) // self.part_count]
