"""Assign utterance, speaker and recording ids to a corpus."""

import os
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, groupby, pairwise

from uttprep.importers.corpus import Corpus, RecordingIds, SkippedUtterance, Utterance
from uttprep.importers.files import get_audio_stem
from uttprep.importers.ids import (
    MAX_SPEAKER_BYTES,
    add_speaker_prefix,
    assign_speaker_ids,
    deduplicate_ids,
    sanitize_id,
)

_MAX_ID_BYTES = 240


def assign_recording_ids(corpus: Corpus) -> RecordingIds:
    if not any(utterance.span for utterance in corpus.utterances):
        return {}
    keys = sorted({(utterance.audio, utterance.recording) for utterance in corpus.utterances})
    ids = deduplicate_ids(
        [sanitize_id(name or get_audio_stem(path)) for path, name in keys],
        lambda index: os.path.relpath(keys[index][0], corpus.root) + keys[index][1],
    )
    return dict(zip(keys, ids, strict=True))


def assign_ids(corpus: Corpus, recordings: RecordingIds) -> Iterator[tuple[str, str, Utterance]]:
    """Yield (utterance id, speaker id, utterance) in id order.

    The default speaker is the recording if there are segments, and else the utterance itself.
    Ids are generated one speaker at a time: Common Voice's take 200 bytes each.
    """

    def get_name(utterance: Utterance) -> str:
        if not utterance.span or corpus.names_are_ids:
            return sanitize_id(utterance.name)
        # Eight digits of milliseconds keep a day of audio in order.
        return f"{sanitize_id(utterance.name)}-{round(utterance.span[0] * 1000):08}"

    def deduplicate_group(group: Sequence[Utterance], candidates: list[str]) -> list[str]:
        def get_key(index: int) -> str:
            path = os.path.relpath(group[index].audio, corpus.root)
            return f"{path} {group[index].span} {group[index].name}"

        return deduplicate_ids(candidates, get_key)

    utterances = corpus.utterances
    speakers = [u.speaker or recordings.get((u.audio, u.recording), "") for u in utterances]
    if corpus.names_are_ids and (order := _sort_valid_ids(corpus, speakers)):
        for index in order:
            name = utterances[index].name
            yield name, speakers[index] or name, utterances[index]
        return
    anonymous = [u for u, speaker in zip(utterances, speakers, strict=True) if not speaker]
    own_ids = deduplicate_group(anonymous, list(map(get_name, anonymous)))
    if len(anonymous) == len(utterances):
        for index in sorted(range(len(own_ids)), key=own_ids.__getitem__):
            yield own_ids[index], own_ids[index], anonymous[index]
        return

    # The trailing space distinguishes these from a real speaker of the same name.
    placeholders = (f"{id_} " for id_ in own_ids)
    speakers = [speaker or next(placeholders) for speaker in speakers]
    speaker_ids = assign_speaker_ids(set(speakers))
    speakers = [speaker_ids[speaker] for speaker in speakers]
    prefixes = {a for a, b in pairwise(sorted(speaker_ids.values())) if b.startswith(a)}
    order = sorted(range(len(speakers)), key=speakers.__getitem__)
    for speaker, indices in groupby(order, speakers.__getitem__):
        group = [utterances[index] for index in indices]
        ids = [speaker]
        if recordings or group[0].speaker:
            ids = [add_speaker_prefix(speaker, get_name(u), speaker in prefixes) for u in group]
        for id_, utterance in sorted(zip(deduplicate_group(group, ids), group, strict=True)):
            yield id_, speaker, utterance


def _sort_valid_ids(corpus: Corpus, speakers: Sequence[str]) -> list[int] | None:
    """The order of the utterances, if the corpus's own ids can be kept unchanged."""
    ids = [utterance.name for utterance in corpus.utterances]
    speakers = [speaker or id_ for speaker, id_ in zip(speakers, ids, strict=True)]
    if not (corpus.keeps_valid_ids or all(map(str.startswith, ids, speakers))):
        return None
    if any(sanitize_id(id_, _MAX_ID_BYTES) != id_ for id_ in chain(ids, set(speakers))):
        return None
    order = sorted(range(len(ids)), key=ids.__getitem__)
    is_sorted = all(ids[a] < ids[b] and speakers[a] <= speakers[b] for a, b in pairwise(order))
    return order if is_sorted else None


def assign_skipped_ids(skipped: Sequence[SkippedUtterance], used_ids: Iterable[str]) -> list[str]:
    """The id that each would have had, with a counter appended if that is in `used_ids`."""
    ids = [
        add_speaker_prefix(sanitize_id(speaker, MAX_SPEAKER_BYTES), sanitize_id(name))
        if speaker
        else sanitize_id(name)
        for name, speaker, _ in skipped
    ]
    counts = dict.fromkeys(ids, 1)
    used = {id_ for id_ in used_ids if id_ in counts or id_.rpartition(".")[0] in counts}
    for index, candidate in enumerate(ids):
        while ids[index] in used:
            counts[candidate] += 1
            ids[index] = f"{candidate}.{counts[candidate]}"
        used.add(ids[index])
    return ids
