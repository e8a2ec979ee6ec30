"""The constraints on the values of Kaldi's tables, and the repair of invalid values."""

import math
import operator
import os
import re
import unicodedata
from collections.abc import Callable, Iterator
from contextlib import suppress
from io import BytesIO
from typing import NamedTuple

from uttprep.datadir.index import IndexedTable, extract_separators, has_field_count
from uttprep.datadir.schema import REQUIRED_TABLES, TABLES, Scope, get_spec
from uttprep.datadir.table import remove_visible_ascii
from uttprep.datadir.values import parse_number, parse_segment

_CONTROLS = r"\0-\x08\x0e-\x1f\x7f-\x84\x86-\x9f\ufdd0-\ufdef\ufffe\uffff"
_UNPRINTABLE = re.compile(f"[{_CONTROLS}]")
_IRREGULAR_SPACE = re.compile(r"[^\S \t\n\x1c-\x1f]")
# Kaldi looks for these with `grep -w`, to which only ASCII letters, digits and _ join a word.
# A run counts as one, since removing its first symbol would expose the next.
_RESERVED = re.compile(r"(?<!\w)(?:</?s>|#0)+(?!\w)", re.ASCII)
_HASH_OF_DECIMAL = re.compile(r"(?<!\w)#(?=0[.,]\d)", re.ASCII)  # Kaldi rejects #0.5 too.
_DECIMAL_CHARACTERS = b"0123456789."

UNPRINTABLE_KIND = "an unprintable character"
# In seconds. Durations from a frame count or an MP3 header are this inexact.
DURATION_TOLERANCE = 0.1
OPEN_END = "a segment that ends at -1"


class Violation(NamedTuple):
    kind: str
    detail: str = ""


class TableRule(NamedTuple):
    check_value: Callable[[str], Violation | None]
    is_valid_block: Callable[[bytes], object] = lambda block: False
    """A fast path for normalized lines: true only if `check_value` accepts them all."""
    repair_value: Callable[[str], str] = lambda value: value


def describe_character(character: str) -> str:
    return f"U+{ord(character):04X} {unicodedata.name(character, '')}".rstrip()


def check_id(key: str) -> Violation | None:
    if match := _UNPRINTABLE.search(key) or _IRREGULAR_SPACE.search(key):
        return Violation("an id with an invisible character", describe_character(match[0]))
    return None


def check_line(name: str, key: str, value: str) -> Violation | None:
    if name == "text" and (match := _RESERVED.search(key)):
        return Violation("an id that contains one of Kaldi's reserved symbols", match[0])
    return (check_id(key) if name == "utt2spk" else None) or RULES[name].check_value(value)


def find_violations(name: str, table: IndexedTable) -> Iterator[tuple[int, str, Violation]]:
    """The index, value and violation of each invalid line."""
    for start, block in table.iter_blocks() if name in RULES else ():
        if not RULES[name].is_valid_block(block):
            for index, line in enumerate(BytesIO(block), start):
                key, _, value = line[:-1].decode().partition(" ")
                if key and (violation := check_line(name, key, value)):
                    yield index, value, violation


def _is_printable(block: bytes) -> bool:
    others = remove_visible_ascii(block).translate(None, b" \n").decode()
    return others.isprintable() or not (
        _UNPRINTABLE.search(others) or _IRREGULAR_SPACE.search(others)
    )


def _check_text(value: str) -> Violation | None:
    if match := _IRREGULAR_SPACE.search(value):
        return Violation("whitespace other than space or tab", describe_character(match[0]))
    if match := _RESERVED.search(value):
        return Violation("one of Kaldi's reserved symbols", match[0])
    if match := _UNPRINTABLE.search(value):  # Last, so that --non-print hides no other violation.
        return Violation(UNPRINTABLE_KIND, describe_character(match[0]))
    return None


def _is_valid_text_block(block: bytes) -> bool:
    # A search for one byte is many times faster than one for two.
    reserved = (b"#" in block and b"#0" in block) or (b">" in block and b"s>" in block)
    return not reserved and _is_printable(block)


def _repair_text(value: str) -> str:
    value = _UNPRINTABLE.sub("", " ".join(value.split()))
    return " ".join(_RESERVED.sub(" ", _HASH_OF_DECIMAL.sub("# ", value)).split())


def _repair_gender(value: str) -> str:
    return value[0].lower() if value.lower() in ("m", "male", "f", "female") else value


def _check_speaker(value: str) -> Violation | None:
    return check_id(value.replace(" ", "")) or (
        None if len(value.split()) == 1 else Violation("not UTTERANCE SPEAKER")
    )


def _check_audio_entry(value: str) -> Violation | None:
    if value.startswith("~"):
        return Violation("a path that starts with ~")
    return None if value else Violation("no path or command after the id")


def _is_valid_wav_block(block: bytes) -> bool:
    tilde = b"~" in block and b" ~" in block
    return not tilde and b"\n\n" not in b"\n" + extract_separators(block)


def _check_segment(value: str) -> Violation | None:
    try:
        segment = parse_segment(value)
    except ValueError as error:
        return Violation("an invalid segment", str(error))
    return Violation(OPEN_END) if segment.end == -1 else check_id(segment.recording)


def _is_valid_segments_block(block: bytes) -> bool:
    if not (has_field_count(block, 4) and _is_printable(block)):
        return False
    fields = block.split()
    starts, ends = _parse_decimals(fields[2::4]), _parse_decimals(fields[3::4])
    return bool(starts and ends) and all(map(operator.lt, starts, ends))


def _parse_decimals(fields: list[bytes]) -> list[float]:
    """The fields as finite numbers, or [] unless they consist of digits and a point."""
    try:
        numbers = [] if b"".join(fields).strip(_DECIMAL_CHARACTERS) else list(map(float, fields))
    except ValueError:
        return []
    return numbers if sum(numbers) < math.inf else []


def _build_number_rule(
    expected: str, low: float, high: float = math.inf, *, is_integer: bool = False
) -> TableRule:
    def check_value(value: str) -> Violation | None:
        with suppress(ValueError):
            number = parse_number(value)
            if low < number < high and (not is_integer or number.is_integer()):
                return None
        return Violation(f"not {expected}")

    def is_valid_block(block: bytes) -> bool:
        numbers = _parse_decimals(block.split()[1::2]) if has_field_count(block, 2) else []
        in_range = bool(numbers) and low < min(numbers) and max(numbers) < high
        return in_range and (not is_integer or all(map(float.is_integer, numbers)))

    return TableRule(check_value, is_valid_block)


def _build_pattern_rule(pattern: str, expected: str) -> TableRule:
    return TableRule(
        lambda value: None if re.fullmatch(pattern, value) else Violation(f"not {expected}"),
        lambda block: re.fullmatch(rf"(?:\S++ (?:{pattern})\n|\n)*+", block.decode()),
    )


# By `TableSpec.rule`. The values of a table with the rule `any` are not checked.
_RULES_BY_NAME: dict[str | None, TableRule] = {
    "speaker": TableRule(
        _check_speaker, lambda block: has_field_count(block, 2) and _is_printable(block)
    ),
    "text": TableRule(_check_text, _is_valid_text_block, _repair_text),
    "audio": TableRule(_check_audio_entry, _is_valid_wav_block, os.path.expanduser),
    "segment": TableRule(_check_segment, _is_valid_segments_block),
    "duration": _build_number_rule("a number of seconds above 0, such as 1.5", 0),
    "count": _build_number_rule("an integer above 0", 0, is_integer=True),
    "warp": _build_number_rule("a number between 0.5 and 1.5", 0.5, 1.5),
    "gender": _build_pattern_rule("m|f", "m or f")._replace(repair_value=_repair_gender),
    # Kaldi accepts channel 1 with a warning.
    "file_and_channel": _build_pattern_rule(
        r"\S+[ \t]+[AB1]", "RECORDING FILE A, or RECORDING FILE B"
    ),
    "channel": _build_pattern_rule("[0-9]{1,3}|[ABab]", "a channel number, counted from 0"),
}
RULES = {name: rule for name, spec in TABLES.items() if (rule := _RULES_BY_NAME.get(spec.rule))}


def drops_utterances(name: str, scope: Scope) -> bool:
    """Whether an invalid line drops its utterances. Otherwise the table becomes NAME.aside."""
    return name in REQUIRED_TABLES or bool(get_spec(name).rule and scope is Scope.UTTERANCE)
