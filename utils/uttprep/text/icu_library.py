"""The two functions of ICU's C API that icu4py links but does not wrap."""

import ctypes
from functools import cache
from typing import Any

import icu4py
import icu4py.messageformat

_UNUM_SPELLOUT, _UNUM_PUBLIC_RULESETS = 5, 7
_BUFFER_BYTES = 1 << 14


@cache
def list_rule_sets(locale: str) -> list[str]:
    """The spellout rule sets of `locale` without their prefix: `ordinal-feminine`, ..."""
    formatter = _call_icu("unum_open", _UNUM_SPELLOUT, None, 0, locale.encode(), None, opens=True)
    buffer = ctypes.create_string_buffer(_BUFFER_BYTES)
    length = _call_icu(
        "unum_getTextAttribute", formatter, _UNUM_PUBLIC_RULESETS, buffer, _BUFFER_BYTES // 2
    )
    _call_icu("unum_close", formatter)
    names = buffer.raw[: 2 * length].decode("utf-16").split(";")
    return [name.removeprefix("%spellout-") for name in names if name.startswith("%spellout-")]


def compute_skeletons(texts: list[str]) -> list[bytes]:
    """The UTS #39 skeleton of each of `texts`. Confusable texts have equal skeletons."""
    checker, buffer = (
        _call_icu("uspoof_open", opens=True),
        ctypes.create_string_buffer(_BUFFER_BYTES),
    )
    skeletons = []
    for text in texts:
        _call_icu("uspoof_getSkeletonUTF8", checker, 0, text.encode(), -1, buffer, _BUFFER_BYTES)
        skeletons.append(buffer.value)
    _call_icu("uspoof_close", checker)
    return skeletons


def _call_icu(name: str, *arguments: object, opens: bool = False) -> Any:
    """Append the status argument. `opens` marks a function that returns a handle."""
    function = _load_library()[f"{name}_{icu4py.icu_version_info[0]}"]
    function.restype = ctypes.c_void_p if opens else ctypes.c_int32
    status = ctypes.c_int()
    result = function(*arguments, ctypes.byref(status))
    if status.value > 0:
        raise RuntimeError(f"ICU's {name} failed with UErrorCode {status.value}")
    return ctypes.c_void_p(result) if opens else result


@cache
def _load_library() -> ctypes.CDLL:
    # The extension's handle also resolves the symbols of the libraries that it links.
    return ctypes.CDLL(icu4py.messageformat.__file__)
