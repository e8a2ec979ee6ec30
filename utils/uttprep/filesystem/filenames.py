"""File names for ids, which may contain anything but whitespace."""

import hashlib
import re
from collections import Counter
from collections.abc import Iterable
from itertools import pairwise

# ASCII only, since locales and file systems disagree on the bytes of other characters.
_SAFE_STEM = re.compile(r"\w[\w.+,=@-]{0,199}", re.ASCII)
_UNSAFE_CHARACTERS = re.compile(r"\W+", re.ASCII)


def escape_stems(ids: Iterable[str]) -> dict[str, str]:
    """A stem for each id that is unsafe, or that collides on a case-insensitive file system.

    `ids` is iterated twice. Only a hash of each is held, so that a table can be streamed.
    """
    hashes = sorted(map(hash, map(str.lower, ids)))
    repeated = {first for first, second in pairwise(hashes) if first == second}
    candidates = {
        key for key in ids if hash(key.lower()) in repeated or not _SAFE_STEM.fullmatch(key)
    }
    counts = Counter(map(str.lower, candidates))
    return {
        key: escape_stem(key)
        for key in candidates
        if counts[key.lower()] > 1 or not _SAFE_STEM.fullmatch(key)
    }


def escape_stem(key: str) -> str:
    """No safe id contains `~`, and the digest keeps escaped ids distinct."""
    digest = hashlib.sha256(key.encode()).hexdigest()[:20]
    return f"{_UNSAFE_CHARACTERS.sub('_', key)[:80]}~{digest}"
