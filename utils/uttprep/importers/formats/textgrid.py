"""Praat's TextGrid: one utterance per labelled interval."""

from uttprep.annotations.textgrid import INTERVAL_TIER, Tier, read_tiers
from uttprep.importers.corpus import Passage
from uttprep.importers.options import ImportOptions
from uttprep.importers.registry import TranscriptFormat
from uttprep.importers.tiers import select_tiers
from uttprep.importers.transcripts import is_silence, read_corpus_text


def read_passages(path: str, options: ImportOptions) -> list[Passage]:
    tiers = read_tiers(read_corpus_text(path, options.encoding))
    return select_tiers([(tier.name, _list_passages(tier)) for tier in tiers], options)


def _list_passages(tier: Tier) -> list[Passage] | None:
    if tier.kind != INTERVAL_TIER:
        return None
    entries = (entry for entry in tier.entries if not is_silence(entry.label))
    return [Passage(label, (start, end), tier.name) for start, end, label in entries]


FORMAT = TranscriptFormat((".textgrid",), read_passages)
