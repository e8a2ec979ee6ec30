"""The values that a stage and its workers exchange, and their JSON serialization."""

import os
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple, get_args, get_type_hints

import msgspec


class Task[Arguments](NamedTuple):
    """The smallest unit of work that is cached between runs."""

    arguments: Arguments
    weight: float = 1.0
    """Its relative cost, for load balancing."""
    stamp: str = ""
    """A fingerprint of the files that it reads; a new stamp invalidates its cached result."""


class Result(NamedTuple):
    """The output of one task."""

    rows: Mapping[str, Mapping[str, str]] = {}
    """By table name, then by key."""
    errors: Mapping[str, str] = {}
    """The cause of each failed utterance. The next run retries a task with errors."""
    files: Sequence[str] = ()
    """The files that it wrote or appended to, relative to `Job.staging_directory`."""
    seconds: float = 0.0
    """The duration of the utterances that it read."""


class Job[Settings](NamedTuple):
    """The context that all tasks of a batch share."""

    settings: Settings
    staging_directory: Path
    """Where the worker writes files. A requeued job writes them again, so it must truncate."""
    destination: Path
    """The path of `staging_directory` once it is published, for use in tables."""
    name: str
    """Unique to this batch: the name for a file that its tasks share, such as an ark."""


# A module-level generator that yields one result for each task, in order. Its two parameter
# annotations determine how settings and arguments are deserialized.
type Worker[Settings, Arguments] = Callable[[Job[Settings], Iterable[Arguments]], Iterator[Result]]


def _encode_path(value: object) -> bytes:
    if not isinstance(value, Path):
        raise TypeError(f"cannot serialize {type(value).__name__} for a job")
    return os.fsencode(value)  # A path need not be valid UTF-8.


def _decode_path(_: type, value: str) -> Path:
    return Path(os.fsdecode(msgspec.convert(value, bytes)))


encode_json = msgspec.json.Encoder(enc_hook=_encode_path).encode


def create_decoders(worker: Worker[Any, Any]) -> list[Callable[[bytes], Any]]:
    """The deserializers for the job and for the task arguments of `worker`."""
    annotations = get_type_hints(worker)
    job_name, tasks_name = worker.__code__.co_varnames[:2]
    types = annotations.get(job_name, Job), (get_args(annotations.get(tasks_name)) or [Any])[0]
    return [msgspec.json.Decoder(each, dec_hook=_decode_path).decode for each in types]
