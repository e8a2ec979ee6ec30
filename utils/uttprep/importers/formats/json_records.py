"""JSON Lines, as in NeMo's and WeNet's manifests; a JSON array; and a JSON object keyed by id."""

import json
import math
import re
from collections import Counter
from collections.abc import Iterator
from itertools import chain, islice
from typing import Any

from uttprep.errors import DataError
from uttprep.importers.files import is_audio
from uttprep.importers.options import ImportOptions
from uttprep.importers.registry import TableFormat
from uttprep.importers.table.columns import Table, get_role
from uttprep.importers.table.records import TableRecord, build_table, flatten_record
from uttprep.importers.transcripts import read_corpus_text, stream_lines

JSON_EXTENSIONS = tuple(e + gz for e in (".jsonl", ".ndjson", ".json") for gz in ("", ".gz"))
_FIRST_KEY = re.compile(r'^[ \t]*(?:\[\s*)?\{\s*"[^"\n]*"\s*:', re.MULTILINE)
_SEGMENT_ROLES = ("id", "start", "end", "duration")
_EXPECTED_OBJECT = 'expected an object, such as {"audio_filepath": "a.wav", "text": "yes"}'


def _reject_duplicate_keys(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    if len(result := dict(pairs)) < len(pairs):
        key = Counter(key for key, _ in pairs).most_common(1)[0][0]
        raise DataError(f"the key {key[:80]!r} occurs twice in one object")
    return result


# Numbers stay strings: the transcript 1.10 is not 1.1.
_DECODER = json.JSONDecoder(
    parse_float=str,
    parse_int=str,
    parse_constant=lambda name: None if name == "NaN" else name,  # NaN is a null of pandas.
    strict=False,
    object_pairs_hook=_reject_duplicate_keys,
)


def is_json(path: str, encoding: str) -> bool:
    head = islice(stream_lines(path, encoding, math.inf), 20)
    return bool(_FIRST_KEY.search("\n".join(head), 0, 4096))


def read_table(path: str, options: ImportOptions) -> Table:
    def read_records() -> Iterator[TableRecord]:
        return _expand_values(read_values(path, options.encoding)[0])

    values, row_unit = read_values(path, options.encoding)
    reread = read_records if row_unit == "line" else None
    return build_table(_expand_values(values), row_unit, reread)._replace(is_manifest=True)


def read_values(path: str, encoding: str) -> tuple[Iterator[tuple[int, Any]], str]:
    """The numbered records, and the unit of their numbers. An invalid line gives a DataError."""
    numbered = enumerate(stream_lines(path, encoding, math.inf), 1)
    lines = ((number, line.lstrip("\ufeff")) for number, line in numbered if line.strip())
    if not (head := list(islice(lines, 2))):
        raise DataError("the file is empty")
    may_be_lines = len(head) > 1 and head[0][1].strip()[:1] != "["
    if may_be_lines and any(isinstance(_parse_json(line), dict) for _, line in head):
        return ((number, _parse_json(line)) for number, line in chain(head, lines)), "line"
    if isinstance(document := _parse_json(read_corpus_text(path, encoding)), DataError):
        raise document
    return enumerate(_get_records(document), 1), "object"


def _get_records(document: Any) -> list[Any]:
    """The records of an array, of an object keyed by id, or of an object that wraps either."""
    if not isinstance(document, dict):
        return document if isinstance(document, list) else [document]
    values, roles = list(document.values()), _list_roles(document)
    names_audio = any(isinstance(value, str) and is_audio(value) for value in values)
    is_lhotse = "id" in document and ("duration" in document or "type" in document)
    if is_lhotse or (names_audio and roles & {"audio", "text"}):
        return [document]
    if values and all(isinstance(value, dict) for value in values):
        if len(values) == 1 and values[0] and all(isinstance(v, dict) for v in values[0].values()):
            return _get_records(values[0])
        return [
            value if "id" in _list_roles(value) and "id" not in value else {"key": key} | value
            for key, value in document.items()
        ]
    if all(isinstance(value, str) for value in values) and not roles & {"audio", "text", "id"}:
        return [{"id": key, "text": text} for key, text in document.items()]
    # A single record may contain an array too, such as its words with their times.
    arrays = [value for value in values if _is_object_array(value)]
    if len(arrays) == 1 and not any(map(is_audio, flatten_record(document).values())):
        return list(arrays[0])
    return [document]


def _list_roles(record: dict[str, Any]) -> set[str]:
    return {get_role(key, {}) for key in record}


def _is_object_array(value: Any) -> bool:
    return bool(value) and isinstance(value, list) and all(isinstance(v, dict) for v in value)


def _expand_values(values: Iterator[tuple[int, Any]]) -> Iterator[TableRecord]:
    """A recording without a transcript of its own gives one row for each of its `segments`."""
    for number, value in values:
        if not isinstance(value, dict):
            cause = str(value) if isinstance(value, DataError) else _EXPECTED_OBJECT
            yield TableRecord(number, {}, cause)
        elif "text" not in value and _is_object_array(value.get("segments")):
            cells = flatten_record(value)
            shared = {key: cells[key] for key in cells if get_role(key, {}) not in _SEGMENT_ROLES}
            for segment in value["segments"]:
                yield TableRecord(number, shared | flatten_record(segment))
        else:
            yield TableRecord(number, flatten_record(value))


def _parse_json(text: str) -> Any:
    try:
        return _DECODER.decode(text)
    except json.JSONDecodeError as error:
        line = f"line {error.lineno}, " if "\n" in text else ""
        return DataError(f"invalid JSON ({error.msg}: {line}column {error.colno})")
    except DataError as error:
        return error
    except RecursionError:
        return DataError("the JSON is nested too deeply")


FORMAT = TableFormat((*JSON_EXTENSIONS, "data.list"), read_table)
