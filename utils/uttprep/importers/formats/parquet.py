"""Parquet tables, such as Hugging Face datasets. Embedded audio is extracted to DST/audio."""

import datetime
import json
import math
import os
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from decimal import Decimal
from pathlib import Path
from typing import Any

from uttprep.errors import DataError
from uttprep.importers.corpus import Corpus, ImportPlan
from uttprep.importers.files import CorpusSource, get_audio_stem, is_audio
from uttprep.importers.ids import sanitize_id
from uttprep.importers.options import ImportOptions
from uttprep.importers.registry import CorpusFormat, TableFormat, TranscriptFormat, get_extensions
from uttprep.importers.table import records
from uttprep.importers.table.columns import get_role
from uttprep.importers.table.rows import TableImporter

_SHARD_SUFFIX = re.compile(r"([-_.]?\d+(-of-\d+)?(-[0-9a-f]{16})?)?\.parquet$", re.IGNORECASE)
_BATCH_BYTES = 1 << 23
_MAX_BATCH_ROWS = 4096
_READ_BUFFER_BYTES = 1 << 20
_MAGIC_EXTENSIONS = {b"RIFF": ".wav", b"fLaC": ".flac", b"OggS": ".ogg", b"\x1aE\xdf\xa3": ".webm"}


def plan_import(source: CorpusSource, options: ImportOptions) -> ImportPlan | None:
    """A directory is imported as Parquet unless it has audio files with other transcripts."""
    if not (shards := source.find_files((".parquet",))):
        return None
    other_types = get_extensions(TranscriptFormat) + get_extensions(TableFormat)
    if source.audio_files and source.find_files(other_types):
        return None
    if len(splits := sorted({_SHARD_SUFFIX.sub("*.parquet", shard) for shard in shards})) > 1:
        raise source.build_selection_error("several Parquet datasets", splits)
    paths = [f"{source.root}/{shard}" for shard in shards]
    column = _find_embedded_column(paths[0], options.audio_column)

    def plan_table(audio_directory: Path) -> ImportPlan:
        rows = (row for path in paths for row in _read_records(path, column, audio_directory))
        table = records.build_table(rows, "row")._replace(is_manifest=True)
        table_options = options._replace(audio_column=column or options.audio_column)
        return TableImporter(paths[0], source.root, table_options, table).plan_import()

    def extract_corpus(audio_directory: Path) -> Corpus:
        corpus = plan_table(audio_directory).read_corpus(audio_directory)
        return replace(corpus, root=str(audio_directory))

    if column:
        return ImportPlan(paths, extract_corpus, writes_audio=True)
    plan = plan_table(Path())
    return plan._replace(watched_files=[*paths, *plan.watched_files])


@contextmanager
def _open_parquet(path: str) -> Iterator[Any]:
    # Arrow's own allocator retains freed pages, which adds a third to the peak for large cells.
    os.environ.setdefault("ARROW_DEFAULT_MEMORY_POOL", "system")
    try:
        import pyarrow
        import pyarrow.parquet
    except ImportError:
        raise DataError(f"reading {path} needs pyarrow: pip install 'uttprep[parquet]'") from None
    if not os.path.isfile(path):
        raise DataError(f"{path} is a broken link or not a regular file.")
    try:
        with open(path, "rb") as file:
            yield pyarrow.parquet.ParquetFile(
                file, buffer_size=_READ_BUFFER_BYTES, pre_buffer=False
            )
    except (pyarrow.ArrowException, OSError, UnicodeDecodeError, OverflowError) as error:
        if isinstance(error, OSError) and error.errno:
            raise
        raise DataError(f"{path} is not valid Parquet ({error}). Download it again.") from None


def _find_embedded_column(path: str, requested: str | None) -> str | None:
    """The column that has audio files as binary values, or in the field `bytes` of a struct."""
    with _open_parquet(path) as file:
        types = {field.name: str(field.type) for field in file.schema_arrow}
    names = [n for n, type_ in types.items() if re.match(r"(struct<.*bytes: )?\w*binary", type_)]
    if requested:
        return requested if requested in names else None
    names = [name for name in names if get_role(name, {}) == "audio"] or names
    if len(names) > 1:
        raise DataError(f"{path}: {' and '.join(names)} may be audio. Give --audio-column.")
    if not names and (arrays := [n for n, type_ in types.items() if "array: list<" in type_]):
        raise DataError(
            f"{path}: {arrays[0]!r} has decoded samples, not audio files. Cast it to "
            "datasets.Audio, and save the dataset again."
        )
    return names[0] if names else None


def _read_records(path: str, column: str | None, directory: Path) -> Iterator[records.TableRecord]:
    """The audio that is embedded in `column` is extracted under `directory`."""
    name, directory = os.path.basename(path), directory / sanitize_id(Path(path).stem)
    with _open_parquet(path) as file:
        class_names = _read_class_names(file.schema_arrow.metadata or {})
        for number, row in enumerate(_stream_rows(file), 1):
            if column:
                row[column] = _extract_audio(row.get(column), directory, number)
            for key, value in row.items():
                if not isinstance(value, str):
                    row[key] = _convert_cell(value, class_names.get(key))
            yield records.TableRecord(number, records.flatten_record(row), part=name)


def _convert_cell(value: Any, class_names: Sequence[str] | None) -> Any:
    match value:
        case int() if class_names is not None:  # Hugging Face writes -1 for no label.
            return class_names[value] if 0 <= value < len(class_names) else None
        case float():  # pandas stores integers as floats where some are missing, and those as NaN.
            return None if math.isnan(value) else str(value).removesuffix(".0")
        case int() | Decimal() | datetime.time():
            return str(value)
        case datetime.timedelta():
            return records.format_duration(value)
    return value


def _stream_rows(file: Any) -> Iterator[dict[str, Any]]:
    import pyarrow

    # Python's times have no nanoseconds.
    coarser = {kind("ns"): kind("us") for kind in (pyarrow.duration, pyarrow.time64)}
    schema = pyarrow.schema(f.with_type(coarser.get(f.type, f.type)) for f in file.schema_arrow)
    for index in range(file.num_row_groups):
        group = file.metadata.row_group(index)
        batch_size = _BATCH_BYTES * group.num_rows // max(1, group.total_byte_size)
        batch_size = max(1, min(batch_size, _MAX_BATCH_ROWS))
        for batch in file.iter_batches(batch_size, [index], use_threads=False):
            yield from batch.cast(schema, safe=False).to_pylist()


def _read_class_names(metadata: dict[bytes, bytes]) -> dict[str, list[str]]:
    """Hugging Face stores a ClassLabel column, such as gender or language, as indices."""
    try:
        features = json.loads(metadata[b"huggingface"])["info"]["features"].items()
        return {key: list(map(str, value["names"])) for key, value in features if "names" in value}
    except LookupError, ValueError, TypeError, AttributeError:
        return {}


def _extract_audio(cell: Any, directory: Path, row_number: int) -> str | None:
    """Write the audio of `cell` to a new file and return its path. A cell may also be a path."""
    fields = cell if isinstance(cell, dict) else {"bytes": cell}
    name = fields["path"] if isinstance(fields.get("path"), str) else ""
    if not (content := fields.get("bytes")) or not isinstance(content, bytes):
        return name or None
    stem = get_audio_stem(name.replace("\\", "/")) or f"{directory.name}-{row_number:07}"
    extension = _MAGIC_EXTENSIONS.get(content[:4], ".m4a" if content[4:8] == b"ftyp" else ".mp3")
    extension = os.path.splitext(name)[1].lower() if is_audio(name) else extension
    if (path := directory / f"{sanitize_id(stem)}{extension}").exists():
        path = directory / str(row_number) / path.name
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content)
    return str(path)


FORMAT = CorpusFormat(45, plan_import)
