"""Turn a speech corpus into Kaldi data directories that are ready for ASR training."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from uttprep.datadir.directory import DataDir
    from uttprep.errors import DataError, UsageError
    from uttprep.text.tokenizer import Tokenizer
    from uttprep.trimming.intervals import trim
    from uttprep.vad.detect import detect_speech
    from uttprep.vad.scp import VADScpReader, VADScpWriter

__version__ = "0.3.0"
__all__ = [
    "DataDir",
    "DataError",
    "Tokenizer",
    "UsageError",
    "VADScpReader",
    "VADScpWriter",
    "detect_speech",
    "trim",
]

# Imported on first use, so that a text stage does not load numpy or onnxruntime.
_MODULES = {
    "DataDir": "datadir.directory",
    "DataError": "errors",
    "Tokenizer": "text.tokenizer",
    "UsageError": "errors",
    "VADScpReader": "vad.scp",
    "VADScpWriter": "vad.scp",
    "detect_speech": "vad.detect",
    "trim": "trimming.intervals",
}


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module 'uttprep' has no attribute {name!r}")
    return getattr(import_module(f"uttprep.{_MODULES[name]}"), name)
