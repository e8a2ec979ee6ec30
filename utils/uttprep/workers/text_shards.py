"""A corpus's text in shards, so that jobs share the work and memory holds one shard."""

import logging
import os
import shutil
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from uttprep.datadir.directory import DataDir
from uttprep.datadir.schema import WORDS
from uttprep.datadir.table import Block, format_rows, stream_rows, stream_table, write_lines
from uttprep.datadir.word_counts import count_characters, write_characters
from uttprep.errors import DataError, UsageError, format_count
from uttprep.jobs.task import Job, Result
from uttprep.stage.output import StageOutput
from uttprep.stage.recordings import create_sorted_lookup
from uttprep.text.language import are_compatible, load_language
from uttprep.text.options import BY_UTTERANCE, TokenizerCache
from uttprep.text.word_counts import WordCounts

log = logging.getLogger(__name__)

SHARD_BYTES = 1_000_000
ORIGINAL_TEXT = "text.original"
_SUBDIRECTORY = ".shards"


class Shard(NamedTuple):
    number: int
    utterance_ids: list[str]
    lines: list[str]
    languages: list[str]
    """The value of utt2lang for each line; empty unless `--lang utt2lang` is given."""


def check_languages(source: DataDir, lang: str) -> None:
    """Raise DataError if utt2lang gives an utterance of `text` a language other than `lang`."""
    if not source.has_file(BY_UTTERANCE):
        return
    path, language, labels = source.get_path(BY_UTTERANCE), load_language(lang), set()
    has_transcript = create_sorted_lookup(source, "text")
    for key, label in stream_rows(path):
        if label in labels or has_transcript(key) is None:
            continue
        labels.add(label)
        with suppress(UsageError):  # a label may name a dialect or an accent
            if not are_compatible(load_language(label), language):
                raise DataError(
                    f"{path} gives the language {label} to {key}, but --lang is {lang}, whose "
                    f"number words would be wrong there. Give --lang {BY_UTTERANCE}, or correct "
                    "the table."
                )


def write_original_text(
    source: DataDir, output: StageOutput, corrections: Mapping[str, str]
) -> None:
    """Apply `corrections` and drops to the copy that `read_shards` made, or to SRC's own."""
    has_original = source.has_file(ORIGINAL_TEXT)
    path = source.get_path(ORIGINAL_TEXT if has_original else "text")
    if corrections:
        output.omit_derived_files(WORDS, "stale after --text-corrections")
    if corrections or (output.dropped and not has_original):
        rows = ((key, corrections.get(key, line)) for key, line in stream_rows(path))
        output.write_table(ORIGINAL_TEXT, (row for row in rows if row[0] not in output.dropped))


def read_shards(
    source: DataDir, output: StageOutput, corrections: Mapping[str, str], *, with_languages: bool
) -> Iterator[Shard]:
    """Read `text`, and copy it to text.original on the way unless SRC has that."""
    copy_path = None if source.has_file(ORIGINAL_TEXT) else output.staging_directory / ORIGINAL_TEXT
    get_language = create_sorted_lookup(source, BY_UTTERANCE) if with_languages else None
    shard, size = Shard(0, [], [], []), 0
    for block in _copy_blocks(stream_table(source.get_path("text")), copy_path):
        if size >= SHARD_BYTES:
            yield shard
            shard, size = Shard(shard.number + 1, [], [], []), 0
        shard.utterance_ids.extend(block.keys)
        lines = block.values()
        shard.lines.extend(map(corrections.get, block.keys, lines) if corrections else lines)
        if get_language:
            shard.languages.extend(get_language(key) or "" for key in block.keys)
        size += len(block.data)
    yield shard


def _copy_blocks(blocks: Iterator[Block], path: Path | None) -> Iterator[Block]:
    with open(path or os.devnull, "wb") as file:
        for block in blocks:
            file.write(block.data)
            yield block


def tokenize_shards(job: Job[dict[str, Any]], shards: Iterable[Shard]) -> Iterator[Result]:
    tokenizers = TokenizerCache(job.settings)
    return (_tokenize_shard(shard, tokenizers, job.staging_directory) for shard in shards)


def _tokenize_shard(shard: Shard, tokenizers: TokenizerCache, staging_directory: Path) -> Result:
    """Write the shard's part of each table to a hidden subdirectory, for `merge_shards`."""
    errors: dict[str, str] = {}
    flags: dict[str, str] = {}
    counts = WordCounts()
    tables: dict[str, list[tuple[str, str]]] = {name: [] for name in tokenizers.tables}
    groups = _group_by_language(shard, errors)
    for lang, (ids, lines) in groups.items():
        batch = counts.tokenize_lines(lines, tokenizers.get(lang))
        errors.update({ids[index]: cause for index, cause in batch.refused.items()})
        flags.update({ids[index]: "markup_open" for index in batch.markup_open})
        for rows, spelling in zip(tables.values(), [batch.standard, batch.faked], strict=False):
            rows += zip(ids, spelling, strict=True)
    (staging_directory / _SUBDIRECTORY).mkdir(exist_ok=True)
    files = {name: f"{_SUBDIRECTORY}/{shard.number}.{name}" for name in [*tables, "counts"]}
    for name, rows in tables.items():
        rows = [row for row in rows if row[0] not in errors] if errors else rows
        rows = sorted(rows) if len(groups) > 1 else rows
        write_lines(staging_directory / files[name], format_rows(rows))
    counts.save_json(staging_directory / files["counts"])
    return Result({"flags.text": flags}, errors, list(files.values()))


def merge_shards(staging_directory: Path, tables: list[str]) -> WordCounts:
    directory, counts = staging_directory / _SUBDIRECTORY, WordCounts()
    for number in range(len(list(directory.glob("*.counts")))):
        counts.add_json(directory / f"{number}.counts")
        for name in tables:
            with (staging_directory / name).open("ab") as file:
                file.write((directory / f"{number}.{name}").read_bytes())
    shutil.rmtree(directory)
    return counts


def write_text_flags(
    output: StageOutput, results: Iterable[Result], counts: WordCounts, delimiter: str
) -> None:
    """Write `characters` and flags.text. `text` is read again only if a word raises a flag."""
    from uttprep.text.rare_characters import find_confusable_words

    write_characters(output.staging_directory, characters := count_characters(counts.words))
    confusable = find_confusable_words(counts.words, characters)
    words_by_flag = {
        "unverbalized": counts.unverbalized.keys(),
        "rare_character": confusable.keys(),
    }
    flags = {key: [flag] for each in results for key, flag in each.rows["flags.text"].items()}
    for flag, words in words_by_flag.items():
        for key, text in stream_rows(output.staging_directory / "text") if words else ():
            if not words.isdisjoint(text.split(delimiter)):
                flags.setdefault(key, []).append(flag)
    output.write_table("flags.text", {key: " ".join(names) for key, names in flags.items()})
    descriptions = {
        "markup_open": "markup is left open",
        "unverbalized": f"digits or signs stay as written ({_list_examples(counts.unverbalized)}). "
        "--align true chooses a reading by the audio, and --replacements sets one",
        "rare_character": "a rare letter looks like a frequent one "
        f"({_list_examples(f'{word} for {usual}' for word, usual in confusable.items())}): "
        "see `characters`",
    }
    for flag, count in sorted(Counter(name for names in flags.values() for name in names).items()):
        # `run` repeats warnings at its end, by when align_text may have verbalized the numbers.
        level = logging.INFO if flag == "unverbalized" else logging.WARNING
        log.log(
            level, f"flagged {format_count(count, 'utterance')} as {flag}: {descriptions[flag]}"
        )


def _list_examples(words: Iterable[str]) -> str:
    return ", ".join(word[:40] for word in sorted(words)[:3])


def _group_by_language(
    shard: Shard, errors: dict[str, str]
) -> dict[str, tuple[list[str], list[str]]]:
    if not shard.languages:
        return {"": (shard.utterance_ids, shard.lines)} if shard.lines else {}
    groups: dict[str, dict[str, str]] = {}
    for key, line, lang in zip(shard.utterance_ids, shard.lines, shard.languages, strict=True):
        groups.setdefault(lang, {})[key] = line
    for lang in list(groups):
        try:
            load_language(lang)
        except UsageError as error:
            cause = f"has an {error}" if lang else "gives no language"
            errors.update(dict.fromkeys(groups.pop(lang), f"{BY_UTTERANCE} {cause}"))
    return {lang: (list(rows), list(rows.values())) for lang, rows in groups.items()}
