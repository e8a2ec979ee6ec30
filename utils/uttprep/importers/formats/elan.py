"""ELAN's .eaf files: one utterance per annotation of each participant's transcription tier."""

import os
import re
from bisect import bisect
from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from itertools import combinations

from uttprep.annotations.chat import remove_codes
from uttprep.annotations.cues import NO_TIME, Cue, has_words
from uttprep.annotations.elan import ElanDocument, ElanTier, MediaFile, parse_elan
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


def _read_document(path: str, options: ImportOptions) -> ElanDocument:
    return parse_elan(read_xml_text(path, options))


def read_passages(path: str, options: ImportOptions) -> list[Passage]:
    media, tiers = _read_document(path, options)
    offset = _get_media_offset(path, media)
    if not options.tier:
        selected = {tier.name: tier for tier in _select_transcript_tiers(tiers, options)}
        if not selected:
            return []
        tiers = [selected.get(tier.name, tier) for tier in tiers]
        # A silent participant still occupies a channel.
        names = [t.name for t in tiers if t.name in selected or _is_silent_participant(t, selected)]
        options = options._replace(tier=names)
    return select_tiers([(tier.name, _convert_tier(tier, offset)) for tier in tiers], options)


def _convert_tier(tier: ElanTier, offset: float) -> list[Passage]:
    # CLAN exports a CHAT main tier as `*CHI`.
    clean_text = remove_codes if tier.name.startswith("*") else partial(_PAUSE_OR_COMMENT.sub, " ")
    texts = ((start, end, clean_text(text)) for start, end, text in tier.intervals)
    cues = [
        Cue(round(start + offset, 6), round(end + offset, 6), text, location=f"tier {tier.name!r}")
        for start, end, text in texts
        if has_words(text) and not is_silence(text)
    ]
    for key, text in tier.unaligned.items():
        cues.append(
            Cue(NO_TIME, NO_TIME, text, location=f"annotation {key}", drop_reason="no time")
        )
    return [p._replace(tier=tier.name, speaker=_get_participant(tier)) for p in convert_cues(cues)]


def _is_silent_participant(tier: ElanTier, selected: Mapping[str, ElanTier]) -> bool:
    known = {"", *map(_get_participant, selected.values())}
    return not (tier.parent or tier.intervals or _get_participant(tier) in known)


def read_media_names(path: str, options: ImportOptions) -> list[str]:
    media = _read_document(path, options).media
    return [file.name for file in sorted(media, key=lambda file: not file.is_audio)]


def _get_media_offset(path: str, media: Sequence[MediaFile]) -> float:
    """The offset of the linked file that is paired with `path`."""
    directory, name = os.path.split(path)
    existing = [file for file in media if os.path.exists(os.path.join(directory, file.name))]
    media = existing or media
    media = [file for file in media if get_audio_stem(file.name) == name[:-4]] or media
    offsets = {file.offset for file in media if file.is_audio} or {file.offset for file in media}
    if len(offsets) > 1:
        raise DataError(
            "its media files have different TIME_ORIGIN values. Keep only one beside it"
        )
    return max(offsets, default=0.0)


def _get_participant(tier: ElanTier) -> str:
    """By convention, `tx@Anna` is a tier of Anna's."""
    participant = (
        "" if tier.participant.lower() in ("unknown", "***", "[none]") else tier.participant
    )
    return participant or tier.name.partition("@")[2].strip()


def _has_name_word(tier: ElanTier, pattern: re.Pattern[str], *, in_type: bool = True) -> bool:
    name = tier.name.replace(tier.participant, " ") if tier.participant else tier.name
    name = name.partition("@")[0] + f" {tier.type_name}" * in_type
    words = re.findall(r"[^\W\d_]+", normalize_name(re.sub("(?<=[a-z])(?=[A-Z])", " ", name)))
    return any(map(pattern.fullmatch, words))


def _may_be_speech(tier: ElanTier, tiers: Sequence[ElanTier]) -> bool:
    labels = [interval.label for interval in tier.intervals]
    if tier.has_vocabulary or (all(map(_REFERENCE_VALUE.fullmatch, labels)) and not tier.unaligned):
        return False
    patterns = [_OTHER_CONTENT_WORD]
    if tier.parent or any(
        _is_contained(tier, other)
        for other in tiers
        if other.name != tier.name and not other.parent
    ):
        patterns.append(_ANALYSIS_WORD)
    # Users often reuse a type for tiers of another kind, so the tier's own name takes precedence.
    in_type = not _has_name_word(tier, _TRANSCRIPT_WORD, in_type=False)
    return not any(_has_name_word(tier, pattern, in_type=in_type) for pattern in patterns)


def _is_contained(tier: ElanTier, other: ElanTier) -> bool:
    """Whether the middle of nearly every annotation of `tier` lies in one of `other`."""
    starts = [interval.start for interval in other.intervals]
    middles = ((start + end) / 2 for start, end, _ in tier.intervals)
    count = sum(
        (i := bisect(starts, time)) > 0 and time < other.intervals[i - 1].end for time in middles
    )
    return count > 0.9 * len(tier.intervals)


def _count_characters(tier: ElanTier) -> int:
    return sum(len(interval.label) for interval in tier.intervals)


def _find_candidates(
    tiers: Sequence[ElanTier], parent: ElanTier | None, depth: int = 0
) -> Iterator[ElanTier]:
    """The highest tiers that may be speech; a dependent tier only if its name says it is."""
    for tier in tiers if depth < 10 else ():
        if tier.parent != (parent and parent.name):
            continue
        if parent and not _get_participant(tier):
            tier = tier._replace(participant=_get_participant(parent))
        dependents = list(_find_candidates(tiers, tier, depth + 1))
        named = [t for t in dependents if _has_name_word(t, _TRANSCRIPT_WORD, in_type=False)]
        if not _may_be_speech(tier, tiers):
            is_segmentation = all(_REFERENCE_VALUE.fullmatch(i.label) for i in tier.intervals)
            yield from named or (dependents if is_segmentation and not parent else ())
        elif _has_name_word(tier, _TRANSCRIPT_WORD, in_type=False):
            yield tier
        else:
            yield from [t for t in named if 2 * _count_characters(t) > _count_characters(tier)] or [
                tier
            ]


def _select_transcript_tiers(tiers: Sequence[ElanTier], options: ImportOptions) -> list[ElanTier]:
    """One tier per participant. Raises DataError if the names and times leave a doubt."""
    candidates = list(_find_candidates(tiers, None))
    named = [tier for tier in candidates if _has_name_word(tier, _TRANSCRIPT_WORD, in_type=False)]
    # A tier with the times of a transcription tier annotates it, and has no other speech.
    candidates = [
        tier
        for tier in candidates
        if tier in named or not any(_compute_shared_ratio(tier, other) == 1 for other in named)
    ]
    participants = set(map(_get_participant, candidates))
    has_distinct_speakers = len(participants - {""}) == len(candidates)
    is_parallel = any(
        max(_compute_shared_ratio(a, b), _compute_shared_ratio(b, a)) > 0.5
        for a, b in combinations(candidates, 2)
    )
    is_clear = len(candidates) == 1 or has_distinct_speakers or options.speaker_from == "tier"
    if candidates and is_clear and not is_parallel:
        return candidates
    if names := [tier.name for tier in candidates or tiers if tier.intervals or tier.unaligned]:
        raise DataError(
            f"cannot tell which tiers are the transcript, of {', '.join(map(repr, names))}. Select "
            "each with --tier"
            + ", or add --speaker-from tier if each is a speaker"
            * (len(candidates) > 1 and not is_parallel)
        )
    return []


def _compute_shared_ratio(tier: ElanTier, other: ElanTier) -> float:
    """The fraction of the annotations of `tier` whose times `other` has too, to about 0.1 s."""
    spans = {(round(start, 1), round(end, 1)) for start, end, _ in other.intervals}
    shared = sum((round(start, 1), round(end, 1)) in spans for start, end, _ in tier.intervals)
    return shared / max(len(tier.intervals), 1)


FORMAT = TranscriptFormat((".eaf",), read_passages, read_media_names)
