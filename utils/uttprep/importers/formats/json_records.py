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
    parse_constant=lambda _: None,  # Python writes a missing value of pandas as NaN.
    strict=False,
    object_pairs_hook=_reject_duplicate_keys,
)


def is_json(path: str, encoding: str) -> bool:
    head = islice(stream_lines(path, encoding, math.inf), 20)
    return bool(_FIRST_KEY.search("\n".join(head), 0, 4096))


def read_table(path: str, options: ImportOptions) -> Table:
    values, row_unit = read_values(path, options.encoding)

    def reread_records() -> Iterator[TableRecord]:
        return _list_records(read_values(path, options.encoding)[0])

    reread = reread_records if row_unit == "line" else None
    return build_table(_list_records(values), row_unit, reread)._replace(is_manifest=True)


def _list_records(values: Iterator[tuple[int, Any]]) -> Iterator[TableRecord]:
    return (record for number, value in values for record in _expand_value(number, value))


def read_values(path: str, encoding: str) -> tuple[Iterator[tuple[int, Any]], str]:
    """The numbered records, and the unit of their numbers. An invalid line gives a DataError."""
    numbered = enumerate(stream_lines(path, encoding, math.inf), 1)
    lines = ((number, line.lstrip("\ufeff")) for number, line in numbered if line.strip())
    if not (head := list(islice(lines, 2))):
        raise DataError("the file is empty")
    if len(head) > 1 and head[0][1].strip()[0] != "[" and _is_json_lines(head):
        return ((number, _parse_json(line)) for number, line in chain(head, lines)), "line"
    if isinstance(document := _parse_json(read_corpus_text(path, encoding)), DataError):
        raise document
    return enumerate(_get_records(document), 1), "object"


def _is_json_lines(head: list[tuple[int, str]]) -> bool:
    return any(isinstance(_parse_json(line), dict) for _, line in head)


def _get_records(document: Any) -> list[Any]:
    """The records of an array, of an object keyed by id, or of an object that wraps either."""
    if not isinstance(document, dict):
        return document if isinstance(document, list) else [document]
    values = list(document.values())
    if "id" in document and ("duration" in document or "type" in document):
        return [document]
    if any(get_role(key, {}) in ("audio", "text") for key in document) and any(
        isinstance(value, str) and is_audio(value) for value in values
    ):
        return [document]
    if values and all(isinstance(value, dict) for value in values):
        if len(values) == 1 and values[0] and all(isinstance(v, dict) for v in values[0].values()):
            return _get_records(values[0])
        return [
            value
            if any(get_role(name, {}) == "id" for name in value) and "id" not in value
            else {"key": key} | value
            for key, value in document.items()
        ]
    if all(isinstance(value, str) for value in values):
        if any(get_role(key, {}) in ("audio", "text", "id") for key in document):
            return [document]
        return [{"id": key, "text": text} for key, text in document.items()]
    # A single record may contain an array too, such as its words with their times.
    arrays = [value for value in values if _is_object_array(value)]
    if len(arrays) == 1 and not any(map(is_audio, flatten_record(document).values())):
        return list(arrays[0])
    return [document]


def _is_object_array(value: Any) -> bool:
    return bool(value) and isinstance(value, list) and all(isinstance(v, dict) for v in value)


def _expand_value(number: int, value: Any) -> Iterator[TableRecord]:
    """A recording without a transcript of its own gives one row for each of its `segments`."""
    if not isinstance(value, dict):
        yield TableRecord(
            number, {}, str(value) if isinstance(value, DataError) else _EXPECTED_OBJECT
        )
    elif "text" not in value and _is_object_array(segments := value.get("segments")):
        shared = {
            key: cell
            for key, cell in flatten_record(value).items()
            if get_role(key, {}) not in ("id", "start", "end", "duration")
        }
        yield from (
            TableRecord(number, shared | flatten_record(segment)) for segment in segments or ()
        )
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
