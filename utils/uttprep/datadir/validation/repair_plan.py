"""Repair the values of an invalid directory in memory, and decide which utterances to drop."""

from collections import Counter, defaultdict
from collections.abc import Container, Mapping, Sequence
from pathlib import PurePath
from unicodedata import normalize

from uttprep.datadir.directory import DataDir
from uttprep.datadir.index import IndexedTable
from uttprep.datadir.schema import REQUIRED_TABLES, Scope, get_spec
from uttprep.datadir.scp import parse_scp_entry
from uttprep.datadir.size import Size, measure_subset
from uttprep.datadir.validation.rules import (
    DURATION_TOLERANCE,
    OPEN_END,
    RULES,
    Violation,
    check_line,
    drops_utterances,
    find_violations,
)
from uttprep.datadir.values import parse_number, parse_segment
from uttprep.errors import DataError, format_count

DEFAULT_MAX_DROP = 0.5
_MAX_COMPARED_IDS = 10_000


class RepairPlan:
    def __init__(
        self,
        data: DataDir,
        extra_scopes: Mapping[str, Scope] | None = None,
        partial_tables: Container[str] = (),
        *,
        run_pipes: bool = True,
    ) -> None:
        """`extra_scopes` declares more tables. `partial_tables` are kept even if they lack ids."""
        self.data = data
        self.kept_indices: Sequence[int] = data.all_indices
        if data.has_file("segments") and not data.has_file("wav.scp"):
            raise DataError(f"{data.path} has segments, but no wav.scp for its recordings.")
        extra = {name: scope for name, scope in (extra_scopes or {}).items() if data.has_file(name)}
        scopes = dict(sorted((extra | data.list_tables()).items()))
        self.scopes = {"utt2spk": Scope.UTTERANCE} | scopes
        self.tables = {"utt2spk": data.indexed_utt2spk}
        self.tables |= {name: data.read_indexed_table(name, scopes[name]) for name in scopes}
        self._violations: dict[str, dict[int, Violation]] = {name: {} for name in self.tables}
        """For each table, the lines that cannot be repaired."""
        self.repair_counts: Counter[tuple[str, str]] = Counter()
        """The number of repaired lines, by table and kind of violation."""
        self.dropped: dict[bytes, str] = {}
        self.unmeasured_count = 0
        """The segments whose END is still -1, because `run_pipes` is false."""
        self._dropped_by_cause: dict[str, list[bytes]] = defaultdict(list)
        self._open_segments: dict[int, str] = {}

        for name in self.tables:
            self._repair_values(name)
        if self._open_segments:
            self._resolve_open_segments(run_pipes)
        if "segments" in self.tables and "utt2dur" in self.tables:
            self._update_durations()
        for name in dict.fromkeys([*REQUIRED_TABLES, *self.tables]):
            if name in self.tables and drops_utterances(name, self.scopes[name]):
                self._drop_invalid_utterances(name)
        if self.dropped:
            keys = enumerate(data.utterance_ids.keys)
            self.kept_indices = [index for index, key in keys if key not in self.dropped]
        reasons = {name: self._find_aside_reason(name, name in partial_tables) for name in scopes}
        self.aside_reasons = {name: reason for name, reason in reasons.items() if reason}
        """The tables that become NAME.aside."""

    def _repair_values(self, name: str) -> None:
        table, violations = self.tables[name], self._violations[name]
        for index, lines in table.conflicts.items():
            first, second = (line[:-1].decode().partition(" ")[2] for line in lines)
            violations[index] = Violation("conflicting values", f'"{first}" and "{second}"')
        new_values = {}
        for index, value, (kind, detail) in find_violations(name, table):
            if index in violations:
                continue
            key, repaired = table.ids.get_id(index), RULES[name].repair_value(value)
            if kind == OPEN_END:
                self._open_segments[index] = value
            elif check_line(name, key, repaired):
                violations[index] = Violation(kind, f'"{value}" {detail}'.rstrip())
            else:
                new_values[index] = repaired
                self.repair_counts[name, kind] += 1
        table.replace_values(new_values)
        if name in ("segments", "reco2file_and_channel"):
            table.normalize_separators()

    def _resolve_open_segments(self, run_pipes: bool) -> None:
        """Replace an END of -1, which Kaldi's validator rejects, by the recording's duration."""
        entries = self._get_valid_rows("wav.scp")
        durations = {key: parse_number(v) for key, v in self._get_valid_rows("reco2dur").items()}
        new_values = {}
        for index, value in self._open_segments.items():
            recording, start, _, *channel = value.split()
            if recording not in entries:
                continue  # Dropped later, for its missing recording.
            is_pipe = parse_scp_entry(entries[recording]).command is not None
            if is_pipe and not (run_pipes or recording in durations):
                self.unmeasured_count += 1
                continue
            try:
                if recording not in durations:
                    durations[recording] = _measure_duration(entries[recording])
                end = _format_seconds(durations[recording])
                parse_segment(value := " ".join([recording, start, end, *channel]))
            except ValueError as error:
                kind = f"{OPEN_END}, of unknown duration"
                self._violations["segments"][index] = Violation(kind, str(error))
            else:
                new_values[index] = value
                self.repair_counts["segments", OPEN_END] += 1
        self.tables["segments"].replace_values(new_values)

    def _update_durations(self) -> None:
        """Recompute each line of utt2dur that is missing, invalid or contradicted by segments."""
        segments, table = self.tables["segments"], self.tables["utt2dur"]
        invalid_segments, violations = self._violations["segments"], self._violations["utt2dur"]
        columns = segments.iter_field(2, 4, 5), segments.iter_field(3, 4, 5), table.iter_field(1, 2)
        new_values = {}
        for index, (start, end, old) in enumerate(zip(*columns, strict=True)):
            if not start or index in invalid_segments or (new := float(end) - float(start)) < 1e-6:
                continue
            if violations.pop(index, None) or not old or abs(float(old) - new) > DURATION_TOLERANCE:
                new_values[index] = _format_seconds(new)
                self.repair_counts["utt2dur", "differs from segments"] += 1
        table.replace_values(new_values)

    def _get_valid_rows(self, name: str) -> dict[str, str]:
        lines = enumerate(self.tables[name].iter_lines()) if name in self.tables else ()
        rows = (line[:-1].decode() for index, line in lines if index not in self._violations[name])
        return dict(row.split(" ", 1) for row in rows if row)

    def _drop_invalid_utterances(self, name: str) -> None:
        table, groups = self.tables[name], self.data.get_groups(self.scopes[name])
        violations = self._violations[name].items()
        reasons = [(index, f"{name}: {kind}", detail) for index, (kind, detail) in violations]
        if name in REQUIRED_TABLES and groups:
            cause = f"its recording is not in {name}"
            reasons += [(index, cause, table.ids.get_id(index)) for index in table.missing_indices]
        elif name in REQUIRED_TABLES:
            reasons += [(index, f"not in {name}", "") for index in table.missing_indices]
            for utt in set(table.unknown_keys) - self.dropped.keys():
                self._drop_utterance(utt, f"not in {self.data.utterance_table}", "")
        members = groups.group_indices(self.data.all_indices) if groups and reasons else None
        for row_index, cause, detail in reasons:
            for index in members[table.ids.keys[row_index]] if members else [row_index]:
                self._drop_utterance(self.data.utterance_ids.keys[index], cause, detail)

    def _drop_utterance(self, utt: bytes, cause: str, detail: str) -> None:
        reason = " ".join(f"{cause}: {detail}".split()) if detail else cause
        if utt in self.dropped:
            self.dropped[utt] += f"; {reason}"
        else:
            self.dropped[utt] = reason
            self._dropped_by_cause[cause].append(utt)

    def _find_aside_reason(self, name: str, may_be_partial: bool) -> str | None:
        table, violations, spec = self.tables[name], self._violations[name], get_spec(name)
        must_be_complete = spec.rule and not (may_be_partial or spec.is_sparse)
        if spec.is_required or not (violations or (must_be_complete and table.missing_indices)):
            return None  # The utterances with a bad line in a required table are already dropped.
        kept = set(self.data.find_indices(self.scopes[name], self.kept_indices))
        if must_be_complete and (missing := kept.intersection(table.missing_indices)):
            count = format_count(len(missing), self.scopes[name].value)
            return f"it lacks {count}, such as {table.ids.get_id(min(missing))}"
        for index in filter(kept.__contains__, violations):
            return f"invalid line for {table.ids.get_id(index)}: {': '.join(violations[index])}"
        return None

    def measure_sizes(self) -> tuple[Size, Size]:
        """The size before and after the repair."""
        after = measure_subset(self.kept_indices, self.tables)
        before = measure_subset(self.data.all_indices, self.tables) if self.dropped else after
        return Size(after.utterances + len(self.dropped), before.seconds), after

    def summarize_drops(self) -> str:
        """One line per cause, the most frequent first, and hints on mismatched ids."""
        lines = [
            f"  {format_count(len(utts), 'utterance')}, such as {min(utts).decode()} "
            f"({self.dropped[min(utts)][:200]})"
            for utts in sorted(self._dropped_by_cause.values(), key=len, reverse=True)
        ]
        for name in filter(self.tables.__contains__, REQUIRED_TABLES):
            table = self.tables[name]
            if table.missing_indices and table.unknown_keys:
                is_by_utterance = table.ids is self.data.utterance_ids
                reference = self.data.utterance_table if is_by_utterance else "segments"
                expected, actual = _find_similar_ids(table)
                lines.append(
                    f"The ids differ: {reference} has {expected}, and {name} has {actual}."
                )
                if normalize("NFC", expected) == normalize("NFC", actual):
                    lines.append("Their accents are encoded differently (Unicode NFC and NFD).")
            elif len(table.missing_indices) == len(table.ids) > 0:
                lines.append(f"{name} is empty.")
        return "\n".join(lines)

    def check_drop_ratio(self, max_drop: float) -> None:
        """Mismatched ids would empty a corpus, and are nearly always a mistake."""
        # The total is that of the longest table, so that an utterance with two ids counts once.
        total = max(
            len(table.ids) - len(table.missing_indices) + len(set(table.unknown_keys))
            for name, table in self.tables.items()
            if name in REQUIRED_TABLES and table.ids is self.data.utterance_ids
        )
        kept_count = len(self.kept_indices)
        if not kept_count or total - kept_count > max_drop * total:
            remedy = ", or add --max-drop 1 to fix_data_dir if this is intended"
            raise DataError(
                f"only {kept_count:,} of {format_count(total, 'utterance')} would be left, so "
                f"nothing was changed. These would be dropped:\n{self.summarize_drops()}\n"
                f"Correct the files{remedy if kept_count else ''}."
            )


def _format_seconds(seconds: float) -> str:
    return f"{seconds:.6f}".rstrip("0").rstrip(".")


def _measure_duration(entry: str) -> float:
    from uttprep.audio.reader import open_audio

    with open_audio(entry) as audio:
        return audio.frames / audio.rate


def _find_similar_ids(table: IndexedTable) -> tuple[str, str]:
    """A missing id and an unknown id; if possible, two that differ only in case or extension."""

    def normalize_id(key: str) -> str:
        return PurePath(normalize("NFC", key).casefold()).stem

    unknown = [key.decode() for key in sorted(table.unknown_keys)[:_MAX_COMPARED_IDS]]
    similar = {normalize_id(key): key for key in unknown}
    missing = list(map(table.ids.get_id, table.missing_indices[:_MAX_COMPARED_IDS]))
    pairs = ((key, similar[normalize_id(key)]) for key in missing if normalize_id(key) in similar)
    return next(pairs, (missing[0], unknown[0]))
