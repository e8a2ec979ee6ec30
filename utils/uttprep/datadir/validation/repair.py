"""Apply a `RepairPlan`: write the files that must change for Kaldi to accept a directory."""

import filecmp
import logging
from collections.abc import Collection, Iterator
from itertools import pairwise
from pathlib import Path

from uttprep.datadir.carry import write_speaker_tables
from uttprep.datadir.schema import (
    ASIDE_SUFFIX,
    OLD_IDS_FILENAME,
    REQUIRED_TABLES,
    WORD_COUNT_FILENAMES,
    get_spec,
)
from uttprep.datadir.size import Size, measure_subset
from uttprep.datadir.subset import SubsetWriter
from uttprep.datadir.table import read_blocks, write_blocks
from uttprep.datadir.validation.repair_plan import RepairPlan
from uttprep.errors import DataError, format_count

log = logging.getLogger(__name__)

# Tried in order, until one sorts below whatever follows one speaker id inside another.
_ID_SEPARATORS = (b"-", b"+", b"%", b"!")


class Repair:
    """`write_files` writes the changed files to `directory`, and fills `written` and `removed`."""

    def __init__(self, plan: RepairPlan, directory: Path) -> None:
        self.plan, self._data, self._directory = plan, plan.data, directory
        self.written: list[str] = []
        self.removed: list[str] = []
        self._messages: list[tuple[int, str]] = []
        self._writer = SubsetWriter(plan.data, {directory: plan.kept_indices})
        for name in filter(plan.tables.__contains__, REQUIRED_TABLES):
            ids, keys = plan.tables[name].ids, plan.tables[name].unknown_keys
            self._writer.excluded_keys[ids] = [*self._writer.excluded_keys.get(ids, ()), *keys]

    def find_speaker_order_violation(self) -> str | None:
        """Describe two utterances that prevent utt2spk from being sorted by speaker too."""
        speakers, get_id = self._data.speakers, self._data.utterance_ids.get_id
        runs = () if speakers.ids.was_sorted else speakers.iter_runs(self.plan.kept_indices)
        for (speaker, before), (next_speaker, after) in pairwise(runs):
            if speaker > next_speaker:
                return (
                    f"{get_id(before[-1])} sorts before {get_id(after[0])}, but its speaker "
                    f"{speaker.decode()} sorts after {next_speaker.decode()}"
                )
        return None

    def rename_utterances(self) -> None:
        """Make `write_files` prefix each utterance id with its speaker id."""
        groups = self._data.speakers.group_indices(self.plan.kept_indices)
        for separator in _ID_SEPARATORS:
            prefixes = [speaker + separator for speaker in groups]
            if all(a < b and not b.startswith(a) for a, b in pairwise(prefixes)):
                break
        else:
            raise DataError("some speaker ids contain !, which no id can sort below. Rename them.")
        ids = self._data.utterance_ids
        new_ids = self._writer.new_ids[ids] = {
            ids.keys[index]: prefix + ids.keys[index]
            for prefix, indices in zip(prefixes, groups.values(), strict=True)
            for index in indices
        }
        old, new = (key.decode() for key in next(iter(new_ids.items())))
        self._add_note(f"renamed all utterances, such as {old} to {new}; see {OLD_IDS_FILENAME}")

    def write_files(self, partial_tables: Collection[str] = ()) -> None:
        """`partial_tables` are kept even if they lack ids."""
        plan, data, directory = self.plan, self._data, self._directory
        for (name, kind), count in plan.repair_counts.items():
            self._add_note(f"{name}: repaired {format_count(count, 'line')} ({kind})")
        if count := plan.unmeasured_count:
            segments = format_count(count, "segment")
            self._add_note(f"segments: would run pipes to replace END -1 in {segments}")
        for name, scope in plan.scopes.items():
            if reason := self._find_unusable_reason(name, name in partial_tables):
                self._writer.stream_blocks(
                    name + ASIDE_SUFFIX, read_blocks(data.get_path(name)), scope
                )
                self.removed.append(name)
                self._add_note(f"renamed {name} to {name}{ASIDE_SUFFIX}: {reason}", logging.WARNING)
            else:
                self._write_table(name)
        if new_ids := self._writer.new_ids.get(data.utterance_ids):
            write_speaker_tables(directory)
            if OLD_IDS_FILENAME not in plan.tables:
                lines = (b"%b %b\n" % (new, old) for old, new in new_ids.items())
                write_blocks(directory / OLD_IDS_FILENAME, lines)
        else:
            write_blocks(directory / "spk2utt", data.format_spk2utt(plan.kept_indices))

        names = {name for name in data.list_files() if not (directory / name).exists()}
        names -= plan.tables.keys()
        if not (plan.dropped or any(name == "text" for name, _ in plan.repair_counts)):
            names -= set(WORD_COUNT_FILENAMES)
        has_excluded_keys = any(self._writer.excluded_keys.values())
        if new_ids or plan.dropped or plan.repair_counts or has_excluded_keys:
            self._writer.write_other_files(names)
        for path in sorted(directory.iterdir()):
            if data.has_file(path.name) and filecmp.cmp(data.path / path.name, path, shallow=False):
                path.unlink()
            else:
                self.written.append(path.name)
        if plan.unmeasured_count:
            self.written = sorted({*self.written, "segments"})
        if plan.dropped:
            self._add_note(f"dropped utterances:\n{plan.summarize_drops()}", logging.WARNING)

    def format_dropped(self) -> Iterator[bytes]:
        """The lines of `dropped`."""
        return (
            b"%b %b\n" % (utt, text.encode()) for utt, text in sorted(self.plan.dropped.items())
        )

    def measure_sizes(self) -> tuple[Size, Size]:
        """The size before and after the repair."""
        after = measure_subset(self.plan.kept_indices, self.plan.tables)
        if not self.plan.dropped:
            return after, after
        before = measure_subset(self._data.all_indices, self.plan.tables)
        return Size(after.utterances + len(self.plan.dropped), before.seconds), after

    def log_messages(self) -> None:
        for level, message in sorted(self._messages, key=lambda item: item[0]):
            log.log(level, message)

    def _add_note(self, message: str, level: int = logging.INFO) -> None:
        self._messages.append((level, message))

    def _find_unusable_reason(self, name: str, may_be_partial: bool) -> str | None:
        table, scope = self.plan.tables[name], self.plan.scopes[name]
        must_be_complete = get_spec(name).rule and not (may_be_partial or get_spec(name).is_sparse)
        missing = table.missing_indices if must_be_complete else []
        violations = self.plan.violations[name]
        kept = set(
            self._writer.get_indices(self._directory, scope) if missing or violations else ()
        )
        if missing := list(filter(kept.__contains__, missing)):
            count = format_count(len(missing), scope.value)
            return f"it lacks {count}, such as {table.ids.get_id(missing[0])}"
        for index in filter(kept.__contains__, violations):
            return f"invalid line for {table.ids.get_id(index)}: {': '.join(violations[index])}"
        return None

    def _write_table(self, name: str) -> None:
        table, scope = self.plan.tables[name], self.plan.scopes[name]
        is_complete = len(self._writer.get_indices(self._directory, scope)) == len(table.ids)
        if not (table.is_verbatim and is_complete) or table.ids in self._writer.new_ids:
            self._writer.write_table(name, table, scope)
        if unused := set(table.unknown_keys) - self.plan.dropped.keys():
            count = format_count(len(unused), f"unreferenced {scope.value}")
            self._add_note(f"{name}: removed {count}, such as {min(unused).decode()}")
