"""Random access, in bounded memory, to a decoder that can only run from the start."""

from collections import deque
from collections.abc import Callable, Generator
from contextlib import ExitStack

import numpy as np

from uttprep.audio.byte_range import IncompleteAudioError, write_temporary_file
from uttprep.audio.samples import BLOCK_SAMPLES, Audio, PlainAudio, Samples
from uttprep.errors import DataError

# Short files are decoded once, and overlapping segments need no restart.
WINDOW_SAMPLES = 8 * BLOCK_SAMPLES
# Later passes go to a temporary file, so that no access pattern takes quadratic time.
_MAX_PASSES = 3


class SequentialAudio(Audio):
    """`decode_blocks` starts a pass over the file. Without `frames`, one pass counts them."""

    def __init__(
        self,
        decode_blocks: Callable[[], Generator[Samples]],
        rate: int,
        channels: int,
        frames: int | None,
        stack: ExitStack,
    ) -> None:
        self.rate, self.channels = rate, channels
        self._decode_blocks, self._stack = decode_blocks, stack
        self._spool: PlainAudio | None = None
        self._pass_count = 0
        self._start_pass()
        stack.callback(lambda: self._blocks.close())
        while frames is None and self._advance_window(self._window_stop):
            pass
        self.frames = self._window_stop if frames is None else frames

    def read_stored(self, start: int, stop: int) -> Samples:
        if start == stop:
            return np.empty((0, self.channels), np.int16)
        if start < self._window_start:
            sample_type = self._window[0].dtype.str
            self._blocks.close()
            self._start_pass()
            if self._pass_count > _MAX_PASSES:
                data = write_temporary_file((block.data for block in self._blocks), self._stack)
                self._spool = PlainAudio(data, self.rate, self.channels, sample_type)
        if self._spool:
            return self._spool.read_stored(start, stop)
        while self._window_stop < stop:
            if not self._advance_window(start):
                raise create_decode_error(self._window_stop / self.rate)
        parts, position = [], self._window_start
        for block in self._window:
            if position < stop and start < position + len(block):
                parts.append(block[max(0, start - position) : stop - position])
            position += len(block)
        return parts[0] if len(parts) == 1 else np.concatenate(parts)

    def _start_pass(self) -> None:
        self._blocks = self._decode_blocks()
        self._window: deque[Samples] = deque()
        self._window_start = self._window_stop = 0
        self._error: DataError | None = None
        self._pass_count += 1

    def _advance_window(self, first_needed: int) -> bool:
        """Decode one block, and evict old ones before `first_needed`. False at the end."""
        if self._error:  # A generator that has raised is exhausted.
            raise self._error
        try:
            block = next(self._blocks)
        except StopIteration:
            return False
        except DataError as error:
            self._error = error
            raise
        block.flags.writeable = False
        self._window.append(block)
        self._window_stop += len(block)
        limit = min(first_needed, self._window_stop - WINDOW_SAMPLES // self.channels)
        while len(self._window) > 1 and self._window_start + len(self._window[0]) <= limit:
            self._window_start += len(self._window.popleft())
        return True


def create_decode_error(seconds: float) -> DataError:
    return IncompleteAudioError(
        f"the audio is truncated or damaged: decoding fails near {seconds:.2f} s. "
        "Copy or download it again"
    )
