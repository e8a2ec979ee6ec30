"""An audiofolder for Hugging Face's `datasets`."""

import json
import re
from collections.abc import Iterator
from pathlib import Path

from uttprep.errors import DataError
from uttprep.exporters.registry import ExportedAudio, ExportFormat, ManifestEntry

_MANIFEST = "metadata.jsonl"
_ISO_DATE_VALUE = re.compile(rb'": ("\d{4}-\d\d-\d\d(?:[ T][\d:.+Z-]+)?")')


def list_entries(audio: ExportedAudio) -> Iterator[ManifestEntry]:
    for utterance in audio.utterances:
        labels = utterance.labels
        entry: dict[str, object] = {
            "file_name": audio.path,
            "id": utterance.id,
            "text": labels.text,
            "text_original": labels.text_original,
            "speaker": labels.speaker,
            "language": labels.language,
            "gender": labels.gender,
            "duration": utterance.duration,
        }
        yield _MANIFEST, entry


def preserve_date_strings(directory: Path) -> None:
    """`datasets` converts a JSON string such as 2024-05-01 to a timestamp. Parquet has types."""
    path = directory / _MANIFEST
    with path.open("rb") as file:
        if not (match := next(filter(None, map(_ISO_DATE_VALUE.search, file)), None)):
            return
    try:
        import pyarrow.json
        import pyarrow.parquet
    except ImportError:
        raise DataError(
            f"`datasets` would read {match[1].decode()} in {_MANIFEST} as a timestamp, so this "
            "export needs metadata.parquet. Run pip install 'uttprep[parquet]'"
        ) from None
    schema = pyarrow.Table.from_pylist([json.loads(match.string)]).schema
    table = pyarrow.json.read_json(path, parse_options=pyarrow.json.ParseOptions(schema))
    pyarrow.parquet.write_table(table, path.with_suffix(".parquet"))
    path.unlink()


FORMAT = ExportFormat(
    (_MANIFEST,), list_entries, is_self_contained=True, finalize=preserve_date_strings
)
