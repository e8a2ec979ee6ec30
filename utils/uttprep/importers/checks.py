"""Normalization of a corpus that every format needs: speakers, duplicates, spans, channels."""

import re
from functools import partial

from uttprep.errors import DataError, format_count
from uttprep.importers.corpus import Corpus, Utterance
from uttprep.importers.files import get_audio_stem
from uttprep.importers.options import ImportOptions
from uttprep.importers.probe import read_audio_info, try_read_audio_info
from uttprep.importers.transcripts import normalize_whitespace
from uttprep.program import log

_NO_END_REMEDY = (
    ", and neither has an end time. If the table has times, give --start-column and --end-column"
)


def normalize_corpus(corpus: Corpus, options: ImportOptions) -> None:
    if options.speaker_pattern:
        corpus.update_utterances(partial(_match_speaker, re.compile(options.speaker_pattern)))
    if options.channel_from == "none":
        corpus.update_utterances(lambda utterance: utterance._replace(channel=None))
    if len({utterance.audio for utterance in corpus.utterances}) < len(corpus.utterances):
        _remove_duplicates(corpus)
    if numbers := {u.channel for u in corpus.utterances if u.channel is not None}:
        _resolve_channels(corpus, numbers)
    if segmented_audio := {u.audio for u in corpus.utterances if u.span}:
        corpus.update_utterances(partial(_resolve_span, segmented_audio))


def _match_speaker(pattern: re.Pattern[str], utterance: Utterance) -> Utterance:
    stem = get_audio_stem(utterance.audio)
    if not (match := pattern.search(stem)) or not match[1]:
        raise DataError(f"--speaker-pattern finds no speaker in {stem!r}")
    return utterance._replace(speaker=match[1])


def _remove_duplicates(corpus: Corpus) -> None:
    """Keep the first of identical utterances. Conflicting transcripts are all errors.

    Transcripts that run to the end of one recording conflict, whatever their names and speakers.
    """
    groups: dict[tuple[str, int | None, object], list[Utterance]] = {}
    for u in corpus.utterances:
        segment = (u.span, u.name, u.speaker) if u.span and u.span[1] >= 0 else None
        groups.setdefault((u.audio, u.channel, segment), []).append(u)
    corpus.utterances = []
    for (_, _, has_end), group in groups.items():
        has_conflict = group[1:] and len({normalize_whitespace(u.text or "") for u in group}) > 1
        originals: dict[object, Utterance] = {}
        for u in group:
            if has_conflict:
                other = group[1] if u is group[0] else group[0]
                cause = f"{other.location} has the same audio and a different transcript"
                cause += f"{'' if has_end else _NO_END_REMEDY}. This one is: {u.text}"
                corpus.errors.append(u.as_skipped(cause))
            elif (first := originals.setdefault((u.span, u.name, u.speaker), u)) is not u:
                corpus.skipped.append(u.as_skipped(f"duplicate of {first.location}"))
        corpus.utterances += originals.values()


def _resolve_span(segmented_audio: set[str], utterance: Utterance) -> Utterance:
    """Make the span explicit: Kaldi rejects an end of -1."""
    if not utterance.span and utterance.audio in segmented_audio:
        raise DataError("it has no times, unlike other utterances of the same audio")
    start, end = utterance.span or (0.0, -1.0)
    if end < 0:
        end = read_audio_info(utterance.audio).seconds
        utterance = utterance._replace(span=(start, end))
    if not round(start, 6) < round(end, 6):
        raise DataError(f"it starts at {start:g} s and ends at {end:g} s")
    return utterance


def _resolve_channels(corpus: Corpus, numbers: set[int]) -> None:
    """Give each utterance a channel that its audio has. `numbers` are those of the corpus."""
    by_audio: dict[str, set[int | None]] = {}
    for utterance in corpus.utterances:
        by_audio.setdefault(utterance.audio, set()).add(utterance.channel)
    paths = (p for p, channels in by_audio.items() if channels != {0} and p not in corpus.commands)
    counts = {path: info.channels for path in paths if (info := try_read_audio_info(path))}
    first = int(min(numbers) == 1 and 1 < max(numbers) == max(counts.values(), default=0))
    if first:
        log.info(f"the corpus numbers its channels 1 to {max(numbers)}; utt2channel counts from 0")
    elif numbers == {1} and max(counts.values(), default=0) > 1:
        log.info("the only channel named is 1, taken as the second. For the first, write A or 0")

    def resolve_channel(utterance: Utterance) -> Utterance:
        count, channel = counts.get(utterance.audio), utterance.channel
        if count == 1 and len(by_audio[utterance.audio] - {None}) <= 1:
            return utterance._replace(channel=0)  # It is already split.
        if count and channel is None:
            raise DataError(f"it has no channel, unlike others, and its audio has {count}")
        if count and channel is not None and channel - first >= count:
            raise DataError(
                f"channel {channel}, counted from {first}, is not in audio with "
                f"{format_count(count, 'channel')}. To ignore channels, add --channel-from none"
            )
        return utterance._replace(channel=(channel or first) - first)

    corpus.update_utterances(resolve_channel)
