"""Tokenize a plain text file of any size, in blocks of lines, keeping their order."""

import os
import signal
import sys
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from itertools import chain, islice
from pathlib import Path
from typing import BinaryIO

from msgspec.structs import asdict

from uttprep.datadir.table import format_rows
from uttprep.errors import DataError, format_count
from uttprep.filesystem.atomic import write_atomically
from uttprep.filesystem.text import stream_text
from uttprep.program import log
from uttprep.text.markup_detection import MarkupDetector
from uttprep.text.options import NormalizeOptions
from uttprep.text.tokenizer import MAX_LINE_CHARACTERS
from uttprep.text.tokenizer_cache import TokenizerCache
from uttprep.text.word_counts import WordCounts, log_removed_characters

_BLOCK_CHARACTERS = 1 << 19
_SERIAL_BLOCKS = 8  # a smaller input does not amortize the start-up of worker processes

type _Block = tuple[range, list[str]]
"""Line numbers, and their lines."""
type _Output = tuple[bytes, Counter[str], list[int]]
"""The lines to write, the removed characters, and the numbers of the lines with open markup."""


def normalize_file(input_path: str, output_path: str, options: NormalizeOptions) -> None:
    tokenizer = TokenizerCache(asdict(options)).get_tokenizer()
    input_name = "standard input" if input_path == "-" else input_path

    def normalize_block(block: _Block) -> _Output:
        (numbers, lines), counts = block, WordCounts()
        rows = [[*line.split(None, 1), "", ""] for line in lines] if options.ids else []
        batch = tokenizer.batch([row[1] for row in rows] or lines, counts)
        for index, cause in batch.refused.items():
            raise DataError(f"{input_name} line {numbers[index]}: {cause}")
        outputs = batch.faked if options.faked else batch.standard
        if options.ids:
            outputs = list(format_rows(zip((row[0] for row in rows), outputs, strict=True)))
        content = "\n".join([*outputs, ""]).encode()
        return content, counts.removed, [numbers[index] for index in batch.markup_open]

    blocks = _read_blocks("/dev/stdin" if input_path == "-" else input_path, input_name)
    if options.markup is None:
        blocks = _check_markup(blocks, input_name)
    removed, unclosed, line_count = Counter[str](), list[int](), 0
    is_stdout = output_path in ("-", "/dev/stdout")  # never replace it, even if it is a file
    with ExitStack() as stack:
        file = sys.stdout.buffer if is_stdout else _open_output(Path(output_path), stack)
        for content, characters, numbers in _map_blocks(normalize_block, blocks, options.nj):
            file.write(content)
            removed += characters
            unclosed += numbers
            line_count += content.count(b"\n")
        file.flush()
    if unclosed:
        log.warning(
            f"markup is left open in {format_count(len(unclosed), 'line')}, "
            f"starting with line {unclosed[0]}"
        )
    if not is_stdout and Path(output_path).is_file():  # log.info writes to standard output
        log_removed_characters(removed)
        log.info(f"wrote {format_count(line_count, 'line')} to {output_path}")


def _open_output(path: Path, stack: ExitStack) -> BinaryIO:
    if not path.exists() or path.is_file():  # and not a device or a pipe
        path.parent.mkdir(parents=True, exist_ok=True)
        path = stack.enter_context(write_atomically(path.resolve()))
    return stack.enter_context(path.open("wb"))


def _read_blocks(path: str, name: str) -> Iterator[_Block]:
    number, pending = 1, ""
    for text in stream_text(path):
        pending += text
        if len(pending) >= _BLOCK_CHARACTERS:
            *lines, pending = pending.split("\n")
            yield range(number, number + len(lines)), lines
            number += len(lines)
            if len(pending) > MAX_LINE_CHARACTERS:
                raise DataError(
                    f"{name} line {number} has over {MAX_LINE_CHARACTERS:,} characters; "
                    "split it into sentences"
                )
    if pending:
        lines = pending.removesuffix("\n").split("\n")
        yield range(number, number + len(lines)), lines


def _check_markup(blocks: Iterator[_Block], name: str) -> Iterator[_Block]:
    """Hold one block back, so that nothing of a small input is written before the check."""
    detector, previous = MarkupDetector("line {}:"), list[_Block]()
    for block in blocks:
        detector.add_lines(*block)
        yield from previous
        previous = [block]
    detector.raise_if_detected(name)
    yield from previous


def _map_blocks(
    function: Callable[[_Block], _Output], blocks: Iterator[_Block], job_count: int | None
) -> Iterator[_Output]:
    yield from map(function, islice(blocks, None if job_count == 1 else _SERIAL_BLOCKS))
    if first := next(blocks, None):
        from concurrent.futures import ProcessPoolExecutor
        from multiprocessing import get_context

        job_count = job_count or os.process_cpu_count() or 1
        # Other start methods would run the caller's main script again, and pickle `function`.
        with ProcessPoolExecutor(
            job_count, get_context("fork"), _start_worker, (function,)
        ) as pool:
            yield from pool.map(_call_in_worker, chain([first], blocks), buffersize=2 * job_count)


_worker_function: Callable[[_Block], _Output]


def _start_worker(function: Callable[[_Block], _Output]) -> None:
    global _worker_function
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent reports the interruption
    _worker_function = function


def _call_in_worker(block: _Block) -> _Output:
    return _worker_function(block)
