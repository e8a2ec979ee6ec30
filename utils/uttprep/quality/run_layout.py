"""Locate a data directory among the sets and stages of a run, from its path."""

import os
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from uttprep.stage.pipeline import PIPELINE_FILENAME
from uttprep.stage.record import read_record


class PrecedingSet(NamedTuple):
    """Another set of the run, whose copy of any shared audio is the original."""

    name: str
    fingerprints: Path
    is_held_out: bool
    """Whether it evaluates a model that the filtered set helps to train or select."""


class RunLayout:
    """A run has OUT/STAGE or OUT/SET/STAGE. Other directories may be data/SET or data/SET/STAGE."""

    def __init__(self, directory: Path) -> None:
        self._path = path = Path(os.path.abspath(directory))
        self._is_only_set = (path.parent / PIPELINE_FILENAME).is_file()
        self.is_run = self._is_only_set or (path.parent.parent / PIPELINE_FILENAME).is_file()

    def is_this_set(self, name: str) -> bool:
        if name == self._path.parent.name:
            return not self._is_only_set
        # A set may have the name of a stage directory, such as `clean`.
        is_stage_name = self.is_run or (self._path.parent.parent / name / name).is_dir()
        return name == self._path.name and not is_stage_name

    def is_other_set(self, name: str) -> bool:
        """Outside a run, where the other sets cannot be listed."""
        parents = self._path.parents[:2] if not self.is_run and name.strip(".") else ()
        return not self.is_this_set(name) and any(os.path.isdir(p / name) for p in parents)

    def list_other_sets(self) -> list[Path]:
        """The directory of the same stage in each other set of the run."""
        if not self.is_run or self._is_only_set:
            return []
        candidates = (each / self._path.name for each in self._path.parent.parent.glob("[!.]*/"))
        return sorted(path for path in candidates if path.is_dir() and path != self._path)

    @cached_property
    def siblings(self) -> list[Path]:
        """This directory and those beside it."""
        return sorted({self._path, *self._path.parent.glob("[!.]*/")})

    def list_unfiltered_stages(self) -> list[Path]:
        """This directory, and the other stages of its set that do not depend on --drop-list."""
        records = ((path, read_record(path)) for path in (self.siblings if self.is_run else ()))
        stages = (path for path, each in records if each and each.command != "filter_data_dir")
        return sorted({self._path, *stages})
