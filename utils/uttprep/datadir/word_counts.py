"""Recompute `words`, `oov` and `characters` after `text` has changed."""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence, Set
from io import BytesIO
from itertools import compress
from pathlib import Path

from uttprep.datadir.directory import DataDir
from uttprep.datadir.schema import WORD_COUNT_FILENAMES
from uttprep.datadir.table import join_lines, read_blocks, write_blocks, write_lines

_COUNT_LINE = re.compile(rb"\S+ \d+(?: U\+.*)?\n|$")
_TRANSCRIPT = re.compile(rb" (.*)")


def has_word_counts(data: DataDir, name: str) -> bool:
    """Whether `name` has `word count` lines. A word list of the same name is an ordinary file."""
    if not (name in WORD_COUNT_FILENAMES and data.has_file(name) and data.has_file("text")):
        return False
    with data.get_path(name).open("rb") as file:
        return bool(_COUNT_LINE.fullmatch(file.readline(4096)))


def write_word_counts(
    directory: Path,
    names: Sequence[str],
    sources: Sequence[DataDir],
    text: Path | None = None,
    new_oov: Sequence[bytes] = (),
) -> None:
    """Count `text`, or `directory/text`. `oov` lists those of `sources` and of `new_oov`."""
    blocks = read_blocks(text or directory / "text") if names else ()
    counts = _count_words((block.data for block in blocks), sources)
    _write_counts(directory, names, sources, counts, new_oov)


def subtract_word_counts(
    source: DataDir, directory: Path, names: Sequence[str], dropped: Set[bytes]
) -> list[str]:
    """A faster `write_word_counts` for the text of `source` without `dropped`.

    Returns the `names` that it wrote: none, unless `words` adds up to the word count of that text.
    """
    names = [name for name in names if has_word_counts(source, name)]
    if "words" not in names:
        return []
    counts: Counter[bytes] = Counter()
    for block in read_blocks(source.get_path("words")):
        if not all(map(str.isdecimal, values := block.values())):
            return []
        counts.update(dict(zip(block.raw_keys, map(int, values), strict=True)))
    word_count, removed = 0, list[bytes]()
    for block in read_blocks(source.get_path("text")):
        word_count += len(block.data) - len(block.data.replace(b" ", b""))
        if not dropped.isdisjoint(block.raw_keys):
            removed += compress(BytesIO(block.data), map(dropped.__contains__, block.raw_keys))
    removed_counts = _count_words(join_lines(removed), [source])
    if word_count != counts.total() or not removed_counts <= counts:
        return []
    _write_counts(directory, names, [source], counts - removed_counts)
    return names


def count_characters(words: Mapping[str, int]) -> Counter[str]:
    words_by_count: defaultdict[int, list[str]] = defaultdict(list)
    for word, count in words.items():
        words_by_count[count].append(word)
    totals: Counter[str] = Counter()
    for count, group in words_by_count.items():
        for char, occurrences in Counter("".join(group)).items():
            totals[char] += count * occurrences
    return totals


def write_characters(directory: Path, counts: Counter[str]) -> None:
    """Write `CHARACTER COUNT CODE_POINT NAME` lines, the most frequent first."""
    lines = (
        f"{char} {counts[char]} U+{ord(char):04X} {unicodedata.name(char, '<unnamed>')}"
        for char in sorted(counts, key=lambda char: (-counts[char], char))
    )
    write_lines(directory / "characters", lines)


def _count_words(blocks: Iterable[bytes], sources: Sequence[DataDir]) -> Counter[bytes]:
    delimiters = sorted({source.delimiter.encode() for source in sources} - {b" "})
    counts: Counter[bytes] = Counter()
    for block in blocks:
        text = b" ".join(_TRANSCRIPT.findall(block))
        for delimiter in delimiters:
            text = text.replace(delimiter, b" ")
        counts.update(text.split())
    return counts


def _write_counts(
    directory: Path,
    names: Sequence[str],
    sources: Sequence[DataDir],
    counts: Counter[bytes],
    new_oov: Sequence[bytes] = (),
) -> None:
    all_words = sorted(sorted(counts), key=counts.__getitem__, reverse=True)
    for name in names:
        words = all_words
        if name == "characters":
            decoded = {word.decode(errors="replace"): count for word, count in counts.items()}
            write_characters(directory, count_characters(decoded))
            continue
        if name == "oov":
            blocks = (block for source in sources for block in read_blocks(source.get_path(name)))
            oov_words = {word for block in blocks for word in block.raw_keys}.union(new_oov)
            words = list(filter(oov_words.__contains__, all_words))
        write_blocks(directory / name, (b"%b %d\n" % (word, counts[word]) for word in words))
