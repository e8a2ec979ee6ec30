"""What commands and jobs share: logging, signal handling and the exit status."""

import logging
import os
import signal
import sys
from collections.abc import Callable
from typing import NoReturn

from uttprep.errors import DataError, UsageError, format_os_error

log = logging.getLogger("uttprep")
"""The logger of the package."""

# Jobs provide the parallelism; an idle BLAS thread pool only costs CPU time at start-up.
DEFAULT_ENVIRONMENT = {"OPENBLAS_NUM_THREADS": "1"}


def run_reporting_errors(name: str, action: Callable[[], int | None]) -> int:
    """Exit status 0 on success, 1 for bad data or a failed job, 2 for bad usage; no traceback."""
    _configure_process(name)
    try:
        status = action() or 0
        print(end="", flush=True)  # Logging ignores a closed pipe, which would then fail at exit.
        return status
    except (UsageError, DataError) as error:
        log.error(f"error: {error}")
        return 2 if isinstance(error, UsageError) else 1
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # as after `| head`
        return 1
    except OSError as error:
        log.error(f"error: {format_os_error(error)}")
        return 1
    except MemoryError:
        log.error("error: out of memory. Allow more, lower --nj, or process the corpus in parts.")
        return 1
    except KeyboardInterrupt:
        log.error("interrupted; run the same command again to resume")
        return 130


def _raise_interrupt(*_: object) -> NoReturn:
    # Ctrl-C arrives from both the terminal and run.sh; the second must not abort the clean-up.
    for signal_number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(signal_number, lambda *_: None)
    raise KeyboardInterrupt


def _configure_process(name: str) -> None:
    """Log to the terminal and to $UTTPREP_LOG, and make signals unwind the stack."""
    for variable, value in DEFAULT_ENVIRONMENT.items():
        os.environ.setdefault(variable, value)
    for signal_number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(signal_number, _raise_interrupt)

    stdout_handler, stderr_handler = map(logging.StreamHandler, (sys.stdout, sys.stderr))
    stdout_handler.addFilter(lambda record: record.levelno < logging.WARNING)
    stderr_handler.setLevel(logging.WARNING)
    log.handlers = [stdout_handler, stderr_handler]
    if path := os.environ.get("UTTPREP_LOG"):
        log.addHandler(logging.FileHandler(path, encoding="utf-8", errors="backslashreplace"))
    if path := os.environ.get("UTTPREP_WARNINGS"):  # run.sh repeats them in its last lines.
        log.addHandler(logging.FileHandler(path, "a", "utf-8", True, "backslashreplace"))
        log.handlers[-1].addFilter(lambda record: record.levelno == logging.WARNING)
    for handler in log.handlers:
        handler.setFormatter(logging.Formatter(f"{name}: %(message)s"))
    log.setLevel(logging.INFO)
    log.propagate = False
    logging.raiseExceptions = False  # A log on a full disk must not mask the original error.
