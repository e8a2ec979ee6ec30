"""Apply a `RepairPlan`: write the files that must change for Kaldi to accept a directory."""

import filecmp
from collections.abc import Sequence
from io import BytesIO
from itertools import chain, pairwise
from pathlib import Path

from uttprep.datadir.carry import write_speaker_tables
from uttprep.datadir.directory import DataDir
from uttprep.datadir.schema import (
    ASIDE_SUFFIX,
    OLD_IDS_FILENAME,
    REQUIRED_TABLES,
    WORD_COUNT_FILENAMES,
)
from uttprep.datadir.subset import SubsetWriter
from uttprep.datadir.table import read_blocks, write_blocks
from uttprep.datadir.validation.repair_plan import RepairPlan
from uttprep.datadir.validation.rules import check_line
from uttprep.errors import DataError, format_count
from uttprep.program import log

# Tried in order, until one sorts below whatever follows one speaker id inside another.
_ID_SEPARATORS = (b"-", b"+", b"%", b"!")


def write_repair(plan: RepairPlan, directory: Path, rename_utts: bool = False) -> None:
    """Write the files that change to `directory`. The caller removes `plan.aside_reasons`."""
    data, writer = plan.data, SubsetWriter(plan.data, {directory: plan.kept_indices})
    if new_ids := _prefix_speaker_ids(plan) if rename_utts else {}:
        writer.new_ids[data.utterance_ids] = new_ids
    for (name, kind), count in plan.repair_counts.items():
        log.info(f"{name}: repaired {format_count(count, 'line')} ({kind})")
    for table in filter(None, map(plan.tables.get, REQUIRED_TABLES)):
        writer.excluded_keys[table.ids].update(table.unknown_keys)
    for name, table in plan.tables.items():
        scope = plan.scopes[name]
        if reason := plan.aside_reasons.get(name):
            blocks = read_blocks(data.get_path(name))
            lines = chain.from_iterable(
                zip(b.raw_keys, BytesIO(b.data), strict=True) for b in blocks
            )
            writer.stream_lines(name + ASIDE_SUFFIX, writer.rename_keys(lines, scope), scope)
            log.warning(f"renamed {name} to {name}{ASIDE_SUFFIX}: {reason}")
            continue
        is_complete = len(writer.get_indices(directory, scope)) == len(table.ids)
        if not (table.is_verbatim and is_complete) or table.ids in writer.new_ids:
            writer.write_table(name, table, scope)
        if unused := set(table.unknown_keys) - plan.dropped.keys():
            amount = format_count(len(unused), f"unreferenced {scope.value}")
            log.info(f"{name}: removed {amount}, such as {min(unused).decode()}")
    if new_ids:
        write_speaker_tables(directory)
        if OLD_IDS_FILENAME not in plan.tables:
            rows = (b"%b %b\n" % (new, old) for old, new in new_ids.items())
            write_blocks(directory / OLD_IDS_FILENAME, rows)
    else:
        write_blocks(directory / "spk2utt", data.format_spk2utt(plan.kept_indices))

    names = {name for name in data.list_files() if not (directory / name).exists()}
    if not (plan.dropped or any(name == "text" for name, _ in plan.repair_counts)):
        names -= set(WORD_COUNT_FILENAMES)
    if new_ids or plan.dropped or plan.repair_counts or any(writer.excluded_keys.values()):
        writer.write_other_files(names - plan.tables.keys())
    for path in list(directory.iterdir()):
        if data.has_file(path.name) and filecmp.cmp(data.path / path.name, path, shallow=False):
            path.unlink()
    if plan.dropped:
        log.warning(f"dropped utterances:\n{plan.summarize_drops()}")


def find_speaker_order_violation(data: DataDir, indices: Sequence[int]) -> str | None:
    """Describe two utterances that prevent utt2spk from being sorted by speaker too."""
    speakers, get_id = data.speakers, data.utterance_ids.get_id
    runs = () if speakers.ids.was_sorted else speakers.iter_runs(indices)
    for (speaker, before), (next_speaker, after) in pairwise(runs):
        if speaker > next_speaker:
            return (
                f"{get_id(before[-1])} sorts before {get_id(after[0])}, but its speaker "
                f"{speaker.decode()} sorts after {next_speaker.decode()}"
            )
    return None


def _prefix_speaker_ids(plan: RepairPlan) -> dict[bytes, bytes]:
    """The new id of each utterance, in the order of the new ids."""
    groups, keys = plan.data.speakers.group_indices(plan.kept_indices), plan.data.utterance_ids.keys
    for speaker_id in map(bytes.decode, groups if "text" in plan.tables else ()):
        if violation := check_line("text", speaker_id, ""):
            raise DataError(f"the speaker id {speaker_id} is {violation.kind}. Rename it.")
    for separator in _ID_SEPARATORS:
        prefixes = [speaker + separator for speaker in groups]
        if all(a < b and not b.startswith(a) for a, b in pairwise(prefixes)):
            break
    else:
        raise DataError("some speaker ids contain !, which no id can sort below. Rename them.")
    new_ids = {
        keys[index]: speaker + separator + keys[index]
        for speaker, indices in groups.items()
        for index in indices
    }
    old, new = map(bytes.decode, next(iter(new_ids.items())))
    log.info(f"renamed all utterances, such as {old} to {new}; see {OLD_IDS_FILENAME}")
    return new_ids
