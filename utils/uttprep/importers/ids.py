"""Assign ids that are valid, unique, stable, and sorted in the same order as their speakers.

Every character of an id is `-` or sorts after it. So `SPEAKER-NAME` sorts as SPEAKER does,
provided that no speaker id starts with another followed by `-`.
"""

import hashlib
import os
import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from itertools import chain, groupby, pairwise

from uttprep.importers.corpus import Corpus, RecordingIds, SkippedUtterance, Utterance
from uttprep.importers.files import get_audio_stem

# Later stages use an id as a file name (255 bytes). Common Voice's speakers take 128 bytes.
_MAX_SPEAKER_BYTES = 128
_MAX_NAME_BYTES = 96
_MAX_ID_BYTES = 240
_ASCII_ID = re.compile(r"\w[\w.-]*", re.ASCII)
_NON_WORD_CHARACTER = re.compile(r"[^\w.-]")
_SEPARATOR_RUN = re.compile(r"(?<!_)_* [ _]*")
_HASH_DIGITS = 6


def sanitize_id(name: str, max_bytes: int = _MAX_NAME_BYTES) -> str:
    """Keep letters, marks and digits of any script, `_`, `.` and `-`; replace the rest by `_`."""
    if len(name) <= max_bytes and _ASCII_ID.fullmatch(name):
        return name
    name = unicodedata.normalize("NFC", name)
    spaced = _NON_WORD_CHARACTER.sub(
        lambda match: match[0] if unicodedata.category(match[0])[0] == "M" else " ", name
    )
    id_ = _SEPARATOR_RUN.sub("_", spaced.lstrip(" .-").rstrip()) or _hash_key(name)
    if len(id_.encode()) <= max_bytes:
        return id_
    prefix = id_.encode()[: max_bytes - _HASH_DIGITS - 1].decode(errors="ignore")
    return f"{prefix}_{_hash_key(name)}"


def _hash_key(key: str) -> str:
    return hashlib.sha256(key.encode(errors="surrogatepass")).hexdigest()[:_HASH_DIGITS]


def _deduplicate_ids[T](ids: list[str], items: list[T], get_key: Callable[[T], str]) -> list[str]:
    """Append a hash of its item's key to each duplicate id, except one that equals that key.

    Unlike a counter, the hash never moves an id to other audio when the corpus changes.
    """
    counts = Counter(ids)
    if len(counts) == len(ids):
        return ids
    ids, used, unchanged = ids.copy(), set(counts), set()
    duplicates = ((get_key(items[n]), n) for n, id_ in enumerate(ids) if counts[id_] > 1)
    for key, index in sorted(duplicates):
        if key == ids[index] and key not in unchanged:
            unchanged.add(key)
            continue
        while ids[index] in used:
            ids[index] += f"_{_hash_key(key)}"
        used.add(ids[index])
    return ids


def _assign_speaker_ids(names: Collection[str]) -> dict[str, str]:
    """The id of each name. `jean-luc` becomes `jean_luc` only if there is also a `jean`."""
    sorted_names = sorted(names)
    candidates = [sanitize_id(name, _MAX_SPEAKER_BYTES) for name in sorted_names]
    while True:
        ids = _deduplicate_ids(candidates, sorted_names, str)
        id_set = set(ids)
        conflicts = [n for n, id_ in enumerate(ids) if "-" in id_ and _has_prefix_in(id_, id_set)]
        if not conflicts:
            return dict(zip(sorted_names, ids, strict=True))
        for index in conflicts:
            candidates[index] = candidates[index].replace("-", "_")


def _has_prefix_in(speaker: str, others: Collection[str]) -> bool:
    return any(speaker[: dash.start()] in others for dash in re.finditer("-", speaker))


def _add_speaker_prefix(speaker: str, name: str, requires_dash: bool = False) -> str:
    """`1_a` sorts after `13_a`, so a `speaker` that is a prefix of another `requires_dash`."""
    if name.startswith(speaker):
        separator, rest = name[len(speaker) : len(speaker) + 1], name[len(speaker) + 1 :]
        if separator in ("-", "_"):
            return f"{speaker}-{rest}" if requires_dash else name
    return f"{speaker}-{name}"


def assign_recording_ids(corpus: Corpus) -> RecordingIds:
    if not any(utterance.span for utterance in corpus.utterances):
        return {}
    keys = sorted({(utterance.audio, utterance.recording) for utterance in corpus.utterances})
    ids = [sanitize_id(name or get_audio_stem(path)) for path, name in keys]
    ids = _deduplicate_ids(ids, keys, lambda key: os.path.relpath(key[0], corpus.root) + key[1])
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

    def get_key(utterance: Utterance) -> str:
        return f"{os.path.relpath(utterance.audio, corpus.root)} {utterance.span} {utterance.name}"

    utterances = corpus.utterances
    speakers = [u.speaker or recordings.get((u.audio, u.recording), "") for u in utterances]
    if corpus.names_are_ids and (order := _sort_valid_ids(corpus, speakers)):
        for index in order:
            name = utterances[index].name
            yield name, speakers[index] or name, utterances[index]
        return
    anonymous = [u for u, speaker in zip(utterances, speakers, strict=True) if not speaker]
    own_ids = _deduplicate_ids(list(map(get_name, anonymous)), anonymous, get_key)
    if len(anonymous) == len(utterances):
        for index in sorted(range(len(own_ids)), key=own_ids.__getitem__):
            yield own_ids[index], own_ids[index], anonymous[index]
        return

    # The trailing space distinguishes these from a real speaker of the same name.
    placeholders = (f"{id_} " for id_ in own_ids)
    speakers = [speaker or next(placeholders) for speaker in speakers]
    speaker_ids = _assign_speaker_ids(set(speakers))
    speakers = [speaker_ids[speaker] for speaker in speakers]
    prefixes = {a for a, b in pairwise(sorted(speaker_ids.values())) if b.startswith(a)}
    order = sorted(range(len(speakers)), key=speakers.__getitem__)
    for speaker, indices in groupby(order, speakers.__getitem__):
        group = [utterances[index] for index in indices]
        ids = [speaker]
        if recordings or group[0].speaker:
            ids = [_add_speaker_prefix(speaker, get_name(u), speaker in prefixes) for u in group]
        ids = _deduplicate_ids(ids, group, get_key)
        for id_, utterance in sorted(zip(ids, group, strict=True)):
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
        _add_speaker_prefix(sanitize_id(speaker, _MAX_SPEAKER_BYTES), sanitize_id(name))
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
