"""ELAN's .eaf files: one utterance per annotation of each participant's transcription tier."""

import re
from bisect import bisect
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from functools import lru_cache, partial, reduce
from itertools import chain, islice
from math import inf
from operator import and_

from uttprep.annotations.chat import remove_codes
from uttprep.annotations.cues import NO_TIME, Cue, has_words
from uttprep.annotations.elan import ElanDocument, ElanTier, parse_elan
from uttprep.errors import DataError
from uttprep.importers.corpus import Passage
from uttprep.importers.cues import convert_cues, read_xml_text
from uttprep.importers.files import get_audio_stem, normalize_name
from uttprep.importers.options import ImportOptions
from uttprep.importers.registry import TranscriptFormat
from uttprep.importers.tiers import select_tiers
from uttprep.importers.transcripts import is_silence

# Words in the name of a tier or of its type. The short ones are Toolbox's and FLEx's markers.
_TRANSCRIPT_WORD = re.compile(
    r"trans[ck]ri[pbcçz]\w*|orth?ogra\w*|ortho?|utterances?|sentences?|phrases?|speech|texte?|txt|tx"
)
_OTHER_CONTENT_WORD = re.compile(
    r"transl\w*|tradu[cçzk]\w*|übersetzung|vertaling|перевод|terjemahan|free|fte?|gls|gloss\w*"
    r"|notes?|comment\w*|ref|segnum|title|gestures?|gaze|noises?|actions?"
)
# These may also be a speaker's code, as MOT is, or the only transcript.
_ANALYSIS_WORD = re.compile(
    r"words?|wd|mot|tokens?|morph\w*|mb|mor|gra|ge|pos|ps|phones?|pho|ipa|phonetic|lit|nt|com|id"
)
_REFERENCE_VALUE = re.compile(r"\S*\d\S*")
# Conversation Analysis: a timed pause, or the transcriber's comment.
_PAUSE_OR_COMMENT = re.compile(r"\(\d*\.\d*\)|\(\([^()]*\)\)")


# A file's tiers and its media are asked for in turn.
_parse_document = lru_cache(maxsize=1)(parse_elan)


def _read_document(path: str, options: ImportOptions) -> ElanDocument:
    return _parse_document(read_xml_text(path, options))


def read_passages(path: str, options: ImportOptions) -> list[Passage]:
    tiers = _read_document(path, options).tiers
    if not options.tier:
        selected = {tier.name: tier for tier in _select_transcript_tiers(tiers, options)}
        if not selected:
            return []
        tiers = [selected.get(tier.name, tier) for tier in tiers]
        # A silent participant still occupies a channel.
        known = {"", *map(_get_participant, selected.values())}
        names = [
            tier.name
            for tier in tiers
            if tier.name in selected
            or not (tier.parent or tier.intervals or _get_participant(tier) in known)
        ]
        options = options._replace(tier=names)
    return select_tiers([(tier.name, _convert_tier(tier)) for tier in tiers], options)


def _convert_tier(tier: ElanTier) -> list[Passage]:
    # CLAN exports a CHAT main tier as `*CHI`.
    clean_text = remove_codes if tier.name.startswith("*") else partial(_PAUSE_OR_COMMENT.sub, " ")
    texts = ((start, end, clean_text(text)) for start, end, text in tier.intervals)
    cues = [
        Cue(start, end, text, location=f"tier {tier.name!r}")
        for start, end, text in texts
        if has_words(text) and not is_silence(text)
    ]
    for key, text in tier.unaligned.items():
        cues.append(
            Cue(NO_TIME, NO_TIME, text, location=f"annotation {key}", drop_reason="no time")
        )
    return [p._replace(tier=tier.name, speaker=_get_participant(tier)) for p in convert_cues(cues)]


def read_media_names(path: str, options: ImportOptions) -> list[str]:
    media = _read_document(path, options).media
    return [file.name for file in sorted(media, key=lambda file: not file.is_audio)]


def read_time_offset(path: str, audio: str, options: ImportOptions) -> float:
    """The offset of the linked file that `audio` is, or was converted from."""
    media = _read_document(path, options).media
    name = normalize_name(audio.rpartition("/")[2])
    same_stem = [f for f in media if get_audio_stem(normalize_name(f.name)) == get_audio_stem(name)]
    candidates = (
        [file for file in same_stem if normalize_name(file.name) == name]
        or [file for file in same_stem if file.is_audio]
        or same_stem
        or media
    )
    if len({file.offset for file in candidates}) > 1:
        offsets = ", ".join(f"{file.name} ({file.offset:g} s)" for file in candidates)
        raise DataError(
            f"its media files have different TIME_ORIGIN values: {offsets}. Give {audio} the "
            "name of the one that it was made from"
        )
    return candidates[0].offset if candidates else 0.0


def _get_participant(tier: ElanTier) -> str:
    """By convention, `tx@Anna` is a tier of Anna's."""
    participant = (
        "" if tier.participant.lower() in ("unknown", "***", "[none]") else tier.participant
    )
    return participant or tier.name.partition("@")[2].strip()


def _has_name_word(tier: ElanTier, pattern: re.Pattern[str], *, in_type: bool = True) -> bool:
    name = tier.name.replace(tier.participant, " ") if tier.participant else tier.name
    name = name.partition("@")[0] + (f" {tier.type_name}" if in_type else "")
    words = re.findall(r"[^\W\d_]+", normalize_name(re.sub("(?<=[a-z])(?=[A-Z])", " ", name)))
    return any(map(pattern.fullmatch, words))


def _may_be_speech(tier: ElanTier, roots: Sequence[ElanTier]) -> bool:
    labels = [interval.label for interval in tier.intervals]
    if tier.has_vocabulary or (all(map(_REFERENCE_VALUE.fullmatch, labels)) and not tier.unaligned):
        return False
    # Users often reuse a type for tiers of another kind, so the tier's own name takes precedence.
    in_type = not _has_name_word(tier, _TRANSCRIPT_WORD, in_type=False)
    if _has_name_word(tier, _OTHER_CONTENT_WORD, in_type=in_type):
        return False
    return not _has_name_word(tier, _ANALYSIS_WORD, in_type=in_type) or not (
        tier.parent or any(_is_contained(tier, root) for root in roots if root.name != tier.name)
    )


def _is_contained(tier: ElanTier, other: ElanTier) -> bool:
    """Whether the middle of nearly every annotation of `tier` lies in one of `other`."""
    middles = ((start + end) / 2 for start, end, _ in tier.intervals)
    outside = (
        True
        for time in middles
        if not (index := bisect(other.intervals, (time, inf)))
        or time >= other.intervals[index - 1].end
    )
    allowed_count = (len(tier.intervals) - 1) // 10
    return bool(tier.intervals) and not any(islice(outside, allowed_count, None))


def _count_characters(tier: ElanTier) -> int:
    return sum(len(interval.label) for interval in tier.intervals)


def _find_candidates(
    children: Mapping[str | None, list[ElanTier]], parent: ElanTier | None, depth: int = 0
) -> Iterator[ElanTier]:
    """The highest tiers that may be speech; a dependent tier only if its name says it is."""
    for tier in children[parent.name if parent else None] if depth < 10 else ():
        if parent and not _get_participant(tier):
            tier = tier._replace(participant=_get_participant(parent))
        dependents = list(_find_candidates(children, tier, depth + 1))
        named = [t for t in dependents if _has_name_word(t, _TRANSCRIPT_WORD, in_type=False)]
        if not _may_be_speech(tier, children[None]):
            is_segmentation = all(_REFERENCE_VALUE.fullmatch(i.label) for i in tier.intervals)
            yield from named or (dependents if is_segmentation and not parent else ())
        elif _has_name_word(tier, _TRANSCRIPT_WORD, in_type=False):
            yield tier
        else:
            complete = [t for t in named if 2 * _count_characters(t) > _count_characters(tier)]
            yield from complete or [tier]


def _select_transcript_tiers(tiers: Sequence[ElanTier], options: ImportOptions) -> list[ElanTier]:
    """One tier per participant. Raises DataError if the names and times leave a doubt."""
    children: dict[str | None, list[ElanTier]] = defaultdict(list)
    for tier in tiers:
        children[tier.parent].append(tier)
    candidates = _remove_annotation_tiers(list(_find_candidates(children, None)))
    participants = set(map(_get_participant, candidates))
    has_distinct_speakers = len(participants - {""}) == len(candidates)
    is_parallel = _has_parallel_tiers(candidates)
    is_clear = len(candidates) == 1 or has_distinct_speakers or options.speaker_from == "tier"
    if candidates and is_clear and not is_parallel:
        return candidates
    if names := [tier.name for tier in candidates or tiers if tier.intervals or tier.unaligned]:
        remedy = "Select each with --tier"
        if len(candidates) > 1 and not is_parallel:
            remedy += ", or add --speaker-from tier if each is a speaker"
        raise DataError(
            f"cannot tell which tiers are the transcript, of {', '.join(map(repr, names))}. "
            + remedy
        )
    return []


def _get_spans(tier: ElanTier) -> set[tuple[int, int]]:
    """In tenths of a second."""
    return {(round(10 * start), round(10 * end)) for start, end, _ in tier.intervals}


def _remove_annotation_tiers(tiers: Sequence[ElanTier]) -> list[ElanTier]:
    """A tier with the times of a transcription tier annotates it, and has no other speech."""
    named = {tier.name for tier in tiers if _has_name_word(tier, _TRANSCRIPT_WORD, in_type=False)}
    tier_masks: dict[tuple[int, int], int] = defaultdict(int)
    for index, tier in enumerate(tiers):
        for span in _get_spans(tier) if tier.name in named else ():
            tier_masks[span] |= 1 << index
    return [
        tier
        for tier in tiers
        if tier.name in named
        or not tier.intervals
        or not reduce(and_, map(tier_masks.__getitem__, _get_spans(tier)))
    ]


def _has_parallel_tiers(tiers: Sequence[ElanTier]) -> bool:
    """Whether most annotations of one tier have the times of those of another."""
    indices_by_span: dict[tuple[int, int], list[int]] = defaultdict(list)
    for index, tier in enumerate(tiers):
        spans = _get_spans(tier)
        shared_counts = Counter(chain.from_iterable(map(indices_by_span.__getitem__, spans)))
        for other, count in shared_counts.items():
            if 2 * count > min(len(tier.intervals), len(tiers[other].intervals)):
                return True
        for span in spans:
            indices_by_span[span].append(index)
    return False


FORMAT = TranscriptFormat((".eaf",), read_passages, read_media_names, read_time_offset)
