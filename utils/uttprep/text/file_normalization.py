"""Tokenize a plain text file of any size, in blocks of lines, keeping their order."""

import logging
import os
import signal
import sys
from collections import Counter
from collections.abc import Iterator
from contextlib import ExitStack
from functools import partial
from itertools import chain, islice
from pathlib import Path
from typing import BinaryIO, NamedTuple

from msgspec.structs import asdict

from uttprep.errors import DataError, UsageError, format_count
from uttprep.filesystem.atomic import write_atomically
from uttprep.filesystem.text import stream_text
from uttprep.text.markup_detection import MarkupDetector
from uttprep.text.options import BY_UTTERANCE, TokenizerCache, TokenizerOptions
from uttprep.text.tokenizer import MAX_LINE_CHARACTERS
from uttprep.text.word_counts import log_removed_characters
from uttprep.text.word_passes import TokenCounts

log = logging.getLogger(__name__)

_BLOCK_CHARACTERS = 1 << 19
_SERIAL_BLOCKS = 8  # a smaller input does not amortize the start-up of worker processes


class NormalizationSettings(NamedTuple):
    options: TokenizerOptions
    has_ids: bool
    faked: bool


class _Block(NamedTuple):
    first_line_number: int
    lines: list[str]


class _BlockResult(NamedTuple):
    content: bytes
    removed_characters: Counter[str]
    unclosed_line_numbers: list[int]


class _BlockNormalizer:
    def __init__(self, settings: NormalizationSettings, input_name: str) -> None:
        self._settings, self._input_name = settings, input_name
        self._tokenizer = TokenizerCache(asdict(settings.options)).get()

    def normalize_block(self, block: _Block) -> _BlockResult:
        lines, ids, counts = block.lines, [], TokenCounts(Counter(), Counter())
        if self._settings.has_ids:
            rows = [[*line.split(None, 1), "", ""] for line in lines]
            ids, lines = [row[0] for row in rows], [row[1] for row in rows]
        batch = self._tokenizer.batch(lines, counts)
        for index, cause in batch.refused.items():
            raise DataError(f"{self._input_name} line {block.first_line_number + index}: {cause}")
        outputs = batch.faked if self._settings.faked else batch.standard
        if ids:
            outputs = [
                f"{key} {line}" if line else key for key, line in zip(ids, outputs, strict=True)
            ]
        unclosed = [block.first_line_number + index for index in batch.markup_open]
        return _BlockResult("\n".join([*outputs, ""]).encode(), counts.removed, unclosed)


def normalize_file(
    input_path: str | Path,
    output_path: str | Path,
    settings: NormalizationSettings,
    job_count: int | None,
) -> None:
    if settings.options.lang == BY_UTTERANCE:
        raise UsageError(f"--lang {BY_UTTERANCE} needs a data directory: use tokenize_text.")
    output_path = "-" if str(output_path) == "/dev/stdout" else output_path  # never replace it
    input_name = "standard input" if input_path == "-" else str(input_path)
    normalizer = _BlockNormalizer(settings, input_name)
    blocks = _read_blocks("/dev/stdin" if input_path == "-" else input_path, input_name)
    if settings.options.markup is None:
        blocks = _check_markup(blocks, input_name)
    removed, unclosed, line_count = Counter[str](), list[int](), 0
    with ExitStack() as stack:
        file = _open_output(output_path, stack)
        for result in chain(
            map(
                normalizer.normalize_block,
                islice(blocks, None if job_count == 1 else _SERIAL_BLOCKS),
            ),
            _normalize_in_parallel(blocks, settings, input_name, job_count),
        ):
            file.write(result.content)
            removed += result.removed_characters
            unclosed += result.unclosed_line_numbers
            line_count += result.content.count(b"\n")
        file.flush()
    if unclosed:
        log.warning(
            f"markup is left open in {format_count(len(unclosed), 'line')}, "
            f"starting with line {unclosed[0]}"
        )
    if output_path != "-" and Path(output_path).is_file():  # log.info writes to standard output
        log_removed_characters(removed)
        log.info(f"wrote {format_count(line_count, 'line')} to {output_path}")


def _open_output(path: str | Path, stack: ExitStack) -> BinaryIO:
    if path == "-":
        return sys.stdout.buffer
    if not Path(path).exists() or Path(path).is_file():  # and not a device or a pipe
        Path(path).parent.mkdir(parents=True, exist_ok=True)
        path = stack.enter_context(write_atomically(Path(path).resolve()))
    return stack.enter_context(Path(path).open("wb"))


def _read_blocks(path: str | Path, name: str) -> Iterator[_Block]:
    line_number, pending = 1, ""
    for text in stream_text(path):
        pending += text
        if len(pending) >= _BLOCK_CHARACTERS:
            *lines, pending = pending.split("\n")
            if lines:
                yield _Block(line_number, lines)
                line_number += len(lines)
            if len(pending) > MAX_LINE_CHARACTERS:
                raise DataError(
                    f"{name} line {line_number} has over {MAX_LINE_CHARACTERS:,} characters; "
                    "split it into sentences"
                )
    if pending:
        yield _Block(line_number, pending.removesuffix("\n").split("\n"))


def _check_markup(blocks: Iterator[_Block], name: str) -> Iterator[_Block]:
    """Hold one block back, so that nothing of a small input is written before the check."""
    detector, previous = MarkupDetector(), None
    for block in blocks:
        detector.add_lines(block.lines, partial(_format_line_label, block.first_line_number))
        if previous:
            yield previous
        previous = block
    detector.raise_if_detected(name)
    if previous:
        yield previous


def _normalize_in_parallel(
    blocks: Iterator[_Block],
    settings: NormalizationSettings,
    input_name: str,
    job_count: int | None,
) -> Iterator[_BlockResult]:
    if not (first := next(blocks, None)):
        return
    from concurrent.futures import ProcessPoolExecutor
    from multiprocessing import get_context

    job_count = job_count or os.process_cpu_count() or 1
    context = get_context("fork")  # The other methods run the caller's main script again.
    with ProcessPoolExecutor(job_count, context, _start_worker, (settings, input_name)) as executor:
        yield from executor.map(
            _normalize_in_worker, chain([first], blocks), buffersize=2 * job_count
        )


_worker_normalizer: _BlockNormalizer


def _start_worker(settings: NormalizationSettings, input_name: str) -> None:
    global _worker_normalizer
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent reports the interruption
    _worker_normalizer = _BlockNormalizer(settings, input_name)


def _normalize_in_worker(block: _Block) -> _BlockResult:
    return _worker_normalizer.normalize_block(block)


def _format_line_label(first_line_number: int, index: int) -> str:
    return f"line {first_line_number + index}:"
