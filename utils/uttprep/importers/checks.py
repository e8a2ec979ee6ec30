"""Normalization of a corpus that every format needs: speakers, duplicates, spans, channels."""

import logging
import re

from uttprep.errors import DataError, format_count
from uttprep.importers.corpus import Corpus, Utterance
from uttprep.importers.files import get_audio_stem
from uttprep.importers.probe import read_audio_info, try_read_audio_info
from uttprep.importers.transcripts import normalize_whitespace

log = logging.getLogger(__name__)


def apply_speaker_pattern(corpus: Corpus, pattern: re.Pattern[str]) -> None:
    utterances, corpus.utterances = corpus.utterances, []
    for utterance in utterances:
        stem = get_audio_stem(utterance.audio)
        if (match := pattern.search(stem)) and match[1]:
            corpus.utterances.append(utterance._replace(speaker=match[1]))
        else:
            cause = f"--speaker-pattern finds no speaker in {stem!r}"
            corpus.errors.append(utterance.as_skipped(cause))


def remove_duplicates(corpus: Corpus) -> None:
    """Keep the first of identical utterances. Conflicting transcripts are all errors."""
    if len({utterance.audio for utterance in corpus.utterances}) == len(corpus.utterances):
        return
    groups: dict[object, list[Utterance]] = {}
    for u in corpus.utterances:
        groups.setdefault((u.audio, u.span, u.channel, u.name, u.speaker), []).append(u)
    corpus.utterances = []
    for first, *others in groups.values():
        if not others or len({normalize_whitespace(u.text or "") for u in [first, *others]}) == 1:
            corpus.utterances.append(first)
            corpus.skipped += [u.as_skipped(f"duplicate of {first.location}") for u in others]
            continue
        for utterance, other in [(first, others[0]), *((u, first) for u in others)]:
            cause = f"{other.location} has the same audio and a different transcript"
            corpus.errors.append(utterance.as_skipped(f"{cause}. This one is: {utterance.text}"))


def resolve_spans(corpus: Corpus) -> None:
    """If any utterance has a span, give all an explicit one: Kaldi rejects an end of -1."""
    if not (segmented := {u.audio for u in corpus.utterances if u.span}):
        return
    utterances, corpus.utterances = corpus.utterances, []
    for utterance in utterances:
        start, end = utterance.span or (0.0, -1.0)
        try:
            if not utterance.span and utterance.audio in segmented:
                raise DataError("it has no times, unlike other utterances of the same audio")
            if end < 0:
                end = read_audio_info(utterance.audio).seconds
            if not round(start, 6) < round(end, 6):
                raise DataError(f"it starts at {start:g} s and ends at {end:g} s")
        except (DataError, OSError) as error:
            corpus.errors.append(utterance.as_skipped(str(error)))
        else:
            corpus.utterances.append(utterance._replace(span=(start, end)))


def check_whole_recordings(corpus: Corpus) -> None:
    """Different transcripts that all run to the end of one recording have lost their times."""
    open_ended = [u for u in corpus.utterances if not u.span or u.span[1] < 0]
    if len({utterance.audio for utterance in open_ended}) == len(open_ended):
        return
    groups: dict[object, list[Utterance]] = {}
    for utterance in open_ended:
        groups.setdefault((utterance.audio, utterance.channel), []).append(utterance)
    rejected = set()
    for first, *others in groups.values():
        if len({normalize_whitespace(u.text or "") for u in [first, *others]}) == 1:
            continue
        for utterance, other in [(first, others[0]), *((u, first) for u in others)]:
            rejected.add(utterance)
            cause = (
                f"{other.location} has the same audio and a different transcript, and neither has "
                "an end time. If the table has times, give --start-column and --end-column"
            )
            corpus.errors.append(utterance.as_skipped(cause))
    corpus.utterances = [utterance for utterance in corpus.utterances if utterance not in rejected]


def resolve_channels(corpus: Corpus) -> None:
    """If any utterance has a channel, give all a channel that their audio has."""
    numbers = {u.channel for u in corpus.utterances if u.channel is not None}
    if not numbers:
        return
    by_audio: dict[str, set[int | None]] = {}
    for utterance in corpus.utterances:
        by_audio.setdefault(utterance.audio, set()).add(utterance.channel)
    paths = (p for p, channels in by_audio.items() if channels != {0} and p not in corpus.commands)
    counts = {path: info.channels for path in paths if (info := try_read_audio_info(path))}
    first = int(min(numbers) == 1 and 1 < max(numbers) == max(counts.values(), default=0))
    if first:
        log.info(
            f"the corpus numbers its channels from 1 to {max(numbers)}; utt2channel counts from 0"
        )
    elif numbers == {1} and max(counts.values(), default=0) > 1:
        log.info("the only channel named is 1, taken as the second. For the first, write A or 0")
    utterances, corpus.utterances = corpus.utterances, []
    for utterance in utterances:
        count, channel = counts.get(utterance.audio), utterance.channel
        if count == 1 and len(by_audio[utterance.audio] - {None}) <= 1:
            corpus.utterances.append(utterance._replace(channel=0))  # It is already split.
        elif count and channel is None:
            cause = f"it has no channel, unlike other utterances, and its audio has {count}"
            corpus.errors.append(utterance.as_skipped(cause))
        elif count and channel is not None and channel - first >= count:
            cause = (
                f"channel {channel}, counted from {first}, is not in audio with "
                f"{format_count(count, 'channel')}. To ignore channels, add --channel-from none"
            )
            corpus.errors.append(utterance.as_skipped(cause))
        else:
            corpus.utterances.append(utterance._replace(channel=(channel or first) - first))
