"""numba compilation that does not depend on a writable or intact cache."""

from collections.abc import Callable
from functools import wraps
from pickle import UnpicklingError
from typing import Any, cast

import numba


def compile_kernel[F: Callable[..., Any]](function: F) -> F:
    """Compile `function` on its first call, caching the code beside its file or per user."""
    try:
        kernel = numba.njit(cache=True, nogil=True)(function)
    except RuntimeError:  # Neither directory is writable.
        return cast(F, numba.njit(nogil=True)(function))

    @wraps(function)
    def call_kernel(*arguments: Any, **keywords: Any) -> Any:
        # These errors come from the cache, before the kernel has modified any argument.
        try:
            return kernel(*arguments, **keywords)
        except EOFError, UnpicklingError:  # A truncated file. recompile() resets the cache index.
            kernel.recompile()
        except OSError:  # A full disk. The compiled code is in memory.
            pass
        return kernel(*arguments, **keywords)

    return cast(F, call_kernel)
