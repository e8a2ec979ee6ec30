"""Word alignments as one TextGrid for each recording."""

from collections import defaultdict
from pathlib import Path

from uttprep.annotations import textgrid
from uttprep.annotations.ctm import read_ctm
from uttprep.annotations.textgrid import INTERVAL_TIER, LabeledInterval, Tier
from uttprep.datadir.directory import DataDir
from uttprep.filesystem.filenames import escape_stems


def write_textgrids(
    source: DataDir, ctm_path: Path, durations: dict[str, float], directory: Path
) -> None:
    """`durations` has the seconds of each recording. Each speaker has a tier of words."""
    words: dict[str, dict[str, list[LabeledInterval]]] = defaultdict(lambda: defaultdict(list))
    for key, _, start, end, word, _ in read_ctm(ctm_path):
        recording_id, offset, _ = source.segments[key]
        if end > start:
            interval = LabeledInterval(round(offset + start, 4), round(offset + end, 4), word)
            words[recording_id][source.utt2spk[key]].append(interval)
    directory.mkdir()
    stems = escape_stems(durations)
    for recording_id, duration in durations.items():
        tiers = [
            Tier(INTERVAL_TIER, f"{speaker} - words{f' {index + 1}' if index else ''}", intervals)
            for speaker, speaker_words in sorted(words[recording_id].items())
            for index, intervals in enumerate(textgrid.pack_tiers([each] for each in speaker_words))
        ]
        duration = max([duration, *(tier.entries[-1].end for tier in tiers)])
        text = textgrid.format_textgrid(tiers or [Tier(INTERVAL_TIER, "words", [])], duration)
        (directory / f"{stems.get(recording_id, recording_id)}.TextGrid").write_text(text, "utf-8")
