"""Turn a speech corpus into Kaldi data directories that are ready for ASR training."""

from functools import cache
from importlib import import_module
from typing import TYPE_CHECKING

__version__ = "0.4.1"

# The public names. `__getattr__` performs each import on first use, so that a text stage does not
# load numpy or onnxruntime.
if TYPE_CHECKING:
    from uttprep.cli.run_recipe import run_recipe as run_recipe
    from uttprep.datadir.directory import DataDir as DataDir
    from uttprep.errors import DataError as DataError
    from uttprep.errors import UsageError as UsageError
    from uttprep.local.demo import demo as demo
    from uttprep.local.prepare_an4 import prepare_an4 as prepare_an4
    from uttprep.local.prepare_corpus import prepare_corpus as prepare_corpus
    from uttprep.local.prepare_folder import prepare_folder as prepare_folder
    from uttprep.local.prepare_librispeech import prepare_librispeech as prepare_librispeech
    from uttprep.local.prepare_table import prepare_table as prepare_table
    from uttprep.steps.align_text import align_text as align_text
    from uttprep.steps.combine_data import combine_data as combine_data
    from uttprep.steps.compute_vad import compute_vad as compute_vad
    from uttprep.steps.copy_data_dir import copy_data_dir as copy_data_dir
    from uttprep.steps.explain_utt import explain_utt as explain_utt
    from uttprep.steps.export_data import export_data as export_data
    from uttprep.steps.filter_data_dir import filter_data_dir as filter_data_dir
    from uttprep.steps.fix_data_dir import fix_data_dir as fix_data_dir
    from uttprep.steps.make_report import make_report as make_report
    from uttprep.steps.map_times import map_times as map_times
    from uttprep.steps.normalize_text import normalize_text as normalize_text
    from uttprep.steps.retime_segments import retime_segments as retime_segments
    from uttprep.steps.segment_data import segment_data as segment_data
    from uttprep.steps.split_data import split_data as split_data
    from uttprep.steps.split_train_dev_test import split_train_dev_test as split_train_dev_test
    from uttprep.steps.subset_data_dir import subset_data_dir as subset_data_dir
    from uttprep.steps.tokenize_text import tokenize_text as tokenize_text
    from uttprep.steps.trim_silence import trim_silence as trim_silence
    from uttprep.steps.validate_data_dir import validate_data_dir as validate_data_dir
    from uttprep.text.tokenizer import Tokenizer as Tokenizer
    from uttprep.trimming.intervals import trim as trim
    from uttprep.vad.detect import detect_speech as detect_speech
    from uttprep.vad.scp import VADScpReader as VADScpReader
    from uttprep.vad.scp import VADScpWriter as VADScpWriter
else:

    @cache
    def _read_exports() -> dict[str, str]:
        """The module of each name that is imported above."""
        import ast

        with open(__file__, "rb") as file:
            nodes = ast.walk(ast.parse(file.read()))
        imports = (node for node in nodes if isinstance(node, ast.ImportFrom))
        return {name.asname: node.module for node in imports for name in node.names if name.asname}

    def __getattr__(name: str) -> object:
        if name == "__all__":
            return list(_read_exports())
        if name not in _read_exports():
            raise AttributeError(f"module 'uttprep' has no attribute {name!r}")
        return getattr(import_module(_read_exports()[name]), name)

    def __dir__() -> list[str]:
        return [*_read_exports(), "__version__"]
