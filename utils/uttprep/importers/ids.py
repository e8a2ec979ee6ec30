"""Ids that are valid, unique, stable, and sorted in the same order as their speakers.

Every character of an id is `-` or sorts after it. So `SPEAKER-NAME` sorts as SPEAKER does,
provided that no speaker id starts with another followed by `-`.
"""

import hashlib
import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Collection, Sequence

# Later stages use an id as a file name (255 bytes). Common Voice's speakers take 128 bytes.
MAX_SPEAKER_BYTES = 128
MAX_NAME_BYTES = 96
_ASCII_ID = re.compile(r"\w[\w.-]*", re.ASCII)
_NON_WORD_CHARACTER = re.compile(r"[^\w.-]")
_SEPARATOR_RUN = re.compile(r"(?<!_)_* [ _]*")
_HASH_DIGITS = 6


def sanitize_id(name: str, max_bytes: int = MAX_NAME_BYTES) -> str:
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


def deduplicate_ids(candidates: Sequence[str], get_key: Callable[[int], str]) -> list[str]:
    """Append a hash of `get_key(index)` to duplicate candidates, except one that equals its key.

    Unlike a counter, the hash never moves an id to other audio when the corpus changes.
    """
    ids = list(candidates)
    counts = Counter(candidates)
    if len(counts) == len(ids):
        return ids
    used, unchanged = set(counts), set()
    for key, index in sorted((get_key(n), n) for n, id_ in enumerate(ids) if counts[id_] > 1):
        if key == ids[index] and key not in unchanged:
            unchanged.add(key)
            continue
        while ids[index] in used:
            ids[index] += f"_{_hash_key(key)}"
        used.add(ids[index])
    return ids


def assign_speaker_ids(names: Collection[str]) -> dict[str, str]:
    """The id of each name. `jean-luc` becomes `jean_luc` only if there is also a `jean`."""
    sorted_names = sorted(names)
    candidates = [sanitize_id(name, MAX_SPEAKER_BYTES) for name in sorted_names]
    while True:
        ids = deduplicate_ids(candidates, sorted_names.__getitem__)
        id_set = set(ids)
        conflicts = [n for n, id_ in enumerate(ids) if "-" in id_ and _has_prefix_in(id_, id_set)]
        if not conflicts:
            return dict(zip(sorted_names, ids, strict=True))
        for index in conflicts:
            candidates[index] = candidates[index].replace("-", "_")


def _has_prefix_in(speaker: str, others: Collection[str]) -> bool:
    return any(speaker[: dash.start()] in others for dash in re.finditer("-", speaker))


def add_speaker_prefix(speaker: str, name: str, requires_dash: bool = False) -> str:
    """`1_a` sorts after `13_a`, so a `speaker` that is a prefix of another `requires_dash`."""
    if name.startswith(speaker):
        separator, rest = name[len(speaker) : len(speaker) + 1], name[len(speaker) + 1 :]
        if separator in ("-", "_"):
            return f"{speaker}-{rest}" if requires_dash else name
    return f"{speaker}-{name}"
