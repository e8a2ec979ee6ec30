"""An audiofolder for Hugging Face's `datasets`."""

import json
import re
from pathlib import Path

from uttprep.errors import DataError
from uttprep.exporters.registry import AudioFile, Entry, ExportedUtterance, ExportFormat, Labels

_MANIFEST = "metadata.jsonl"
_ISO_DATE_VALUE = re.compile(rb'": ("\d{4}-\d\d-\d\d(?:[ T][\d:.+Z-]+)?")')
# `datasets` infers column types from this many bytes, so each sparse column needs a value there.
_INFERENCE_BYTES = 10 << 20
_SPARSE_VALUE = re.compile(rb'"(mismatch": |flags": \["|words": \[{|confidence": [-\d])')


def create_entry(audio: AudioFile, utterance: ExportedUtterance, labels: Labels) -> Entry:
    return {
        "file_name": audio.path,
        "id": utterance.id,
        "text": labels.text,
        "speaker": labels.speaker,
        "language": labels.language,
        "gender": labels.gender,
        "duration": utterance.duration,
        **labels.extra,
    }


def fix_column_types(directory: Path) -> None:
    """Convert to Parquet, which has types, where `datasets` would infer a wrong one from JSON."""
    path = directory / _MANIFEST
    with path.open("rb") as file:
        match = next(filter(None, map(_ISO_DATE_VALUE.search, file)), None)
        file.seek(0)
        inferred = set(_SPARSE_VALUE.findall(file.read(_INFERENCE_BYTES) + file.readline()))
        if not match and all(inferred.issuperset(_SPARSE_VALUE.findall(line)) for line in file):
            return
    try:
        import pyarrow.json
        import pyarrow.parquet
    except ImportError:
        raise DataError(
            f"`datasets` would infer a wrong type for a date or a sparse column in {_MANIFEST}, so "
            "this export needs metadata.parquet. Run pip install 'uttprep[parquet]'"
        ) from None
    row = json.loads(match.string) if match else {}
    schema = pyarrow.schema((key, pyarrow.string()) for key in row if isinstance(row[key], str))
    options = pyarrow.json.ReadOptions(block_size=_INFERENCE_BYTES)  # A line must fit in a block.
    table = pyarrow.json.read_json(path, options, pyarrow.json.ParseOptions(schema))
    pyarrow.parquet.write_table(table, path.with_suffix(".parquet"))
    path.unlink()


FORMAT = ExportFormat(_MANIFEST, create_entry, is_self_contained=True, finalize=fix_column_types)
