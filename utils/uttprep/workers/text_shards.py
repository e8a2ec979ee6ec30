"""A corpus's text in shards, so that jobs share the work and memory holds one shard."""

import logging
import re
import shutil
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Set
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

import msgspec

from uttprep.datadir.directory import DataDir
from uttprep.datadir.table import format_rows, stream_rows, stream_table, write_lines
from uttprep.datadir.word_counts import count_characters, write_characters
from uttprep.errors import DataError, UsageError, format_count
from uttprep.jobs.task import Job, Result
from uttprep.program import log
from uttprep.stage.output import StageOutput
from uttprep.stage.recordings import create_sorted_lookup
from uttprep.text.language import are_compatible, load_language
from uttprep.text.options import BY_UTTERANCE
from uttprep.text.tokenizer_cache import TokenizerCache
from uttprep.text.word_counts import WordCounts

SHARD_BYTES = 1_000_000
_SUBDIRECTORY = ".shards"


class Shard(NamedTuple):
    number: int
    transcripts: dict[str, dict[str, str]]
    """By language, then by utterance."""


def check_languages(source: DataDir, lang: str) -> None:
    """Raise DataError if utt2lang gives an utterance of `text` a language other than `lang`."""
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


def read_shards(
    source: DataDir, corrections: Mapping[str, str], lang: str, copy_path: str | Path
) -> Iterator[Shard]:
    """Read `text`, and write its sorted lines to `copy_path` on the way."""
    get_language = create_sorted_lookup(source, BY_UTTERANCE)
    shard, size = Shard(0, defaultdict(dict)), 0
    with open(copy_path, "wb") as copy:
        for block in stream_table(source.get_path("text")):
            if size >= SHARD_BYTES:
                yield shard
                shard, size = Shard(shard.number + 1, defaultdict(dict)), 0
            rows = zip(block.keys, map(corrections.get, block.keys, block.values()), strict=True)
            if lang == BY_UTTERANCE:
                for key, line in rows:
                    shard.transcripts[get_language(key) or ""][key] = line
            else:
                shard.transcripts[lang].update(rows)
            size += copy.write(block.data)
    yield shard


def tokenize_shards(job: Job[dict[str, Any]], shards: Iterable[Shard]) -> Iterator[Result]:
    """Write each shard's part of each table to a hidden subdirectory, for `merge_shards`."""
    tokenizers = TokenizerCache(job.settings)
    (job.staging_directory / _SUBDIRECTORY).mkdir(exist_ok=True)
    for shard in shards:
        errors, flags, all_counts = dict[str, str](), dict[str, str](), []
        tables = {name: list[str]() for name in tokenizers.tables}
        for lang, transcripts in shard.transcripts.items():
            try:
                load_language(lang)
            except UsageError as error:
                cause = f"has an {error}" if lang else "gives no language"
                errors |= dict.fromkeys(transcripts, f"{BY_UTTERANCE} {cause}")
                continue
            ids, tokenizer, counts = list(transcripts), tokenizers.get_tokenizer(lang), WordCounts()
            batch = tokenizer.batch(transcripts.values(), counts)
            errors |= {ids[index]: cause for index, cause in batch.refused.items()}
            flags |= {ids[index]: "markup_open" for index in batch.markup_open}
            for key, line in () if tokenizer.language.data else transcripts.items():
                if key not in errors and (numerals := tokenizer.list_roman_numerals(line)):
                    flags[key] = f"{flags.get(key, '')} unverbalized"
                    counts.roman_numerals.update(numerals)
            for rows, texts in zip(tables.values(), [batch.standard, batch.faked], strict=False):
                rows += format_rows(zip(ids, texts, strict=True))
            tokenizer.classify_words(counts)
            all_counts.append(vars(counts))
        files = {name: f"{_SUBDIRECTORY}/{shard.number}.{name}" for name in [*tables, "counts"]}
        for name, rows in tables.items():
            rows = [row for row in rows if row.partition(" ")[0] not in errors] if errors else rows
            rows = sorted(rows) if len(shard.transcripts) > 1 else rows
            write_lines(job.staging_directory / files[name], rows)
        (job.staging_directory / files["counts"]).write_bytes(msgspec.json.encode(all_counts))
        yield Result({"flags.text": flags}, errors, list(files.values()))


def merge_shards(staging_directory: Path, tables: list[str]) -> WordCounts:
    directory, totals = staging_directory / _SUBDIRECTORY, WordCounts()
    for number in range(len(list(directory.glob("*.counts")))):
        for counts in msgspec.json.decode((directory / f"{number}.counts").read_bytes()):
            for name, total in vars(totals).items():
                total.update(counts[name])
        for name in tables:
            with (staging_directory / name).open("ab") as file:
                file.write((directory / f"{number}.{name}").read_bytes())
    shutil.rmtree(directory)
    return totals


def write_text_flags(
    output: StageOutput, results: Iterable[Result], counts: WordCounts, delimiter: str
) -> None:
    """Write `characters` and flags.text. `text` is read again only if a word raises a flag."""
    from uttprep.text.rare_characters import find_confusable_words

    write_characters(output.staging_directory, characters := count_characters(counts.words))
    confusable = find_confusable_words(counts.words, characters)
    for word, count in counts.guessed.items():
        if counts.words[word] == count:  # it is never written in lower case
            confusable[word] = word.partition("'")[0].replace("ı", "i")
    rows = (row for each in results for row in each.rows["flags.text"].items())
    flags = {key: value.split() for key, value in rows}
    for flag, words in ("unverbalized", counts.unverbalized), ("rare_character", confusable):
        path = output.staging_directory / "text"
        for key in _find_utterances(path, words.keys(), characters, delimiter) if words else ():
            if flag not in flags.setdefault(key, []):
                flags[key].append(flag)
    output.write_table("flags.text", {key: " ".join(names) for key, names in flags.items()})
    examples = _list_examples(counts.unverbalized + counts.roman_numerals)
    descriptions = {
        "markup_open": "markup is left open",
        "unverbalized": f"numerals or signs stay as written ({examples}). "
        "--align true chooses a reading by the audio, and --replacements sets one",
        "rare_character": "a letter may stand for one that looks like it "
        f"({_list_examples(f'{word} for {usual}' for word, usual in confusable.items())}): "
        "see `characters`",
    }
    for flag, count in sorted(Counter(name for names in flags.values() for name in names).items()):
        # `run` repeats warnings at its end, by when align_text may have verbalized the numbers.
        level = logging.INFO if flag == "unverbalized" else logging.WARNING
        log.log(
            level, f"flagged {format_count(count, 'utterance')} as {flag}: {descriptions[flag]}"
        )


def _find_utterances(
    path: Path, words: Set[str], characters: Counter[str], delimiter: str
) -> Iterator[str]:
    """The keys of the lines with one of `words`. A line without its rarest character is skipped."""
    rarest = "".join({min(word, key=characters.__getitem__) for word in words})
    with path.open(encoding="utf-8", newline="\n") as file:
        for line in filter(re.compile(f"[{re.escape(rarest)}]").search, file):
            key, _, text = line[:-1].partition(" ")
            tokens = text.split(delimiter) if delimiter else filter(text.__contains__, words)
            if not words.isdisjoint(tokens):
                yield key


def _list_examples(words: Iterable[str]) -> str:
    return ", ".join(word[:40] for word in sorted(words)[:3])
