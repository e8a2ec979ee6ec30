"""Build the output of filter_data_dir: flag every utterance, and apply the drop rules."""

import math
import os
import shutil
import sys
from collections import Counter
from collections.abc import Container, Iterable, Iterator, Mapping, Sequence
from itertools import chain
from pathlib import Path

import numpy as np

from uttprep.datadir.directory import DataDir
from uttprep.datadir.schema import DUPLICATES_FILENAME, FINGERPRINTS_FILENAME
from uttprep.datadir.size import Size
from uttprep.errors import DataError, format_count, format_option_name, format_truncated_list
from uttprep.program import log
from uttprep.quality.analysis import QualityAnalysis
from uttprep.quality.baseline import write_baseline
from uttprep.quality.columns import UtteranceColumns
from uttprep.quality.drop_list import APPLIED_LIST_PATH, DROP_LIST_REASON, read_drop_list
from uttprep.quality.duplicates import find_duplicates
from uttprep.quality.durations import measure_audio
from uttprep.quality.flags import (
    FLAGS_FILENAME,
    MAX_UTTERANCE_SECONDS,
    FlagsByUtterance,
    check_unmatched_flags,
    format_drop_reason,
    sort_by_severity,
)
from uttprep.quality.id_resolver import SOURCE_IDS_FILENAME, IdResolver
from uttprep.quality.options import FilterOptions
from uttprep.quality.run_layout import PrecedingSet
from uttprep.stage.output import StageOutput

_WRONG_TEXT_FLAGS = {"empty_text", "transcript_mismatch", "fast_speech", "slow_speech"}


def filter_utterances(
    source: DataDir, output: StageOutput, options: FilterOptions, sets: Sequence[PrecedingSet]
) -> None:
    columns = UtteranceColumns(source)
    fingerprints = _complete_columns(columns, output, options)
    analysis = QualityAnalysis(columns)
    flags, reasons = analysis.flags, dict[str, str]()

    def add_reasons(rows: Iterable[tuple[str, str]]) -> None:
        for utt, reason in rows:
            reasons.setdefault(utt, reason)

    add_reasons(chain(_apply_rules(columns, flags, options), output.dropped.items()))
    if fingerprints:
        output.write_table(FINGERPRINTS_FILENAME, fingerprints)
    if is_compared := bool(fingerprints) or source.has_file(FINGERPRINTS_FILENAME):
        data = DataDir(output.staging_directory) if fingerprints else source
        originals = _find_originals(data, columns, sets, flags, reasons)
        output.write_table(DUPLICATES_FILENAME, originals)
        analysis.add_flag("duplicate_audio", originals)
        add_reasons(_apply_flags({utt: flags[utt] for utt in originals}, options))
        _warn_of_leakage({utt: originals[utt] for utt in originals.keys() - reasons.keys()}, sets)
    for utt, reason in reasons.items():
        output.drop_utterance(utt, format_drop_reason(reason, flags.get(utt, [])))
    for utt, cause in _find_inconsistent_ids(columns):
        if utt not in output.dropped:
            output.fail_utterance(utt, cause)
    output.raise_if_failed()
    kept_flags = {utt: " ".join(flags[utt]) for utt in flags.keys() - output.dropped.keys()}
    output.write_table(FLAGS_FILENAME, kept_flags)
    if fingerprints:
        kept = fingerprints.keys() - output.dropped.keys()
        output.write_table(FINGERPRINTS_FILENAME, {utt: fingerprints[utt] for utt in kept})
    _set_sizes(columns, output)
    write_baseline(output.staging_directory, analysis.baseline)
    if options.drop_list:
        shutil.copyfile(options.drop_list, output.staging_directory / APPLIED_LIST_PATH)

    counts = Counter(name for names in flags.values() for name in names)
    details = ", ".join(f"{name} {counts[name]:,}" for name in sort_by_severity(counts))
    log.info(f"flagged {format_count(len(flags), 'utterance')}{details and ': '}{details}")
    checked = {*counts, "any", *(["duplicate_audio"] if is_compared else [])}
    check_unmatched_flags(source, set(options.drop_flags or ()) - checked)
    if long_ids := [utt for utt, value in kept_flags.items() if "too_long" in value.split()]:
        is_segmented = source.has_file(SOURCE_IDS_FILENAME)
        remedy = "Lower --max-segment-duration" if is_segmented else "Add --segment true"
        remedy += ", or drop them with --drop-flags too_long"
        if os.environ.get("UTTPREP_TEST_SET") == "true":
            remedy = "A test set is cut only with --segment true --trim-test-sets true"
        log.warning(
            f"{format_count(len(long_ids), 'utterance')} over {MAX_UTTERANCE_SECONDS} s, such as "
            f"{min(long_ids)}: trainers discard such audio or run out of memory. {remedy}."
        )


def _find_originals(
    data: DataDir,
    columns: UtteranceColumns,
    sets: Sequence[PrecedingSet],
    flags: FlagsByUtterance,
    dropped: Container[str],
) -> dict[str, str]:
    """The rows of `duplicates`: the id of the original, and its set if that is another one."""
    tables = [*(each.fingerprints for each in sets), data.get_path(FINGERPRINTS_FILENAME)]
    suffixes = [*(f" {each.name}" for each in sets), ""]
    absent_ids = set(columns.extra_ids[FINGERPRINTS_FILENAME])

    def get_rank(utt: str) -> int:
        """The copy to keep is one that no rule drops, and whose transcript fits its audio."""
        flag_count = len(_WRONG_TEXT_FLAGS.intersection(flags.get(utt, ())))
        return sys.maxsize if utt in dropped or utt in absent_ids else flag_count

    return {
        duplicate.utterance_id: original.utterance_id + suffixes[original.table_index]
        for duplicate, original in find_duplicates(tables, get_rank)
        if duplicate.table_index == len(sets) and duplicate.utterance_id not in absent_ids
    }


def _warn_of_leakage(originals: Mapping[str, str], sets: Sequence[PrecedingSet]) -> None:
    for each in sets:
        ids = [utt for utt, value in originals.items() if value.partition(" ")[2] == each.name]
        if ids and each.is_held_out:
            log.warning(
                f"audio of the set {each.name} is also in {format_count(len(ids), 'utterance')} "
                f"of this set, such as {min(ids)}. Scores on {each.name} will be too good: add "
                "--drop-flags duplicate_audio."
            )


def _set_sizes(columns: UtteranceColumns, output: StageOutput) -> None:
    """Saves `run_stage` a pass over the tables of SRC and DST."""
    if columns.data.has_file("utt2dur") and not np.isnan(columns.seconds).any():
        is_dropped = np.fromiter(map(output.dropped.__contains__, columns.ids), bool)
        both = columns.seconds, columns.seconds[~is_dropped]
        output.size_in, output.size_out = (Size(len(s), math.fsum(s.tolist())) for s in both)


def _complete_columns(
    columns: UtteranceColumns, output: StageOutput, options: FilterOptions
) -> dict[str, str] | None:
    """Read from the audio what no table gives. Returns all fingerprints, if any was computed."""
    source = columns.data
    if options.max_mismatch is not None and not source.has_file("utt2mismatch"):
        raise DataError(
            f"--max-mismatch needs {source.path / 'utt2mismatch'}. Run align_text first, or add "
            "--align true to the recipe."
        )
    has_rate_limit = (options.min_speaking_rate, options.max_speaking_rate) != (None, None)
    if has_rate_limit or options.drop_empty_text:
        source.get_path("text")
    row_count = sum(len(indices) for indices, _ in columns.iterate_blocks(FINGERPRINTS_FILENAME))
    fingerprints = None
    if options.requires_fingerprints and row_count < len(columns.ids):
        fingerprints = dict(source.read_table(FINGERPRINTS_FILENAME)) if row_count else {}
    errors = measure_audio(columns, output, fingerprints)
    if has_rate_limit or (options.min_duration, options.max_duration) != (None, None):
        if not errors and np.isnan(columns.seconds).all():
            raise DataError(f"{source.path} has no utt2dur, segments or wav.scp to give durations.")
        for utt in columns.select_ids(np.isnan(columns.seconds)):
            output.fail_utterance(utt, errors.get(utt, "no table gives its duration"))
    elif lines := [f"{utt}: {error}" for utt, error in sorted(errors.items())]:
        count = format_count(len(lines), "utterance")
        log.warning(f"cannot read the duration of {count}:\n{format_truncated_list(lines, 3)}")
    return fingerprints


def _apply_rules(
    columns: UtteranceColumns, flags: FlagsByUtterance, options: FilterOptions
) -> Iterator[tuple[str, str]]:
    """(utterance, drop reason) pairs, by rule priority. A value equal to a limit passes."""
    if options.drop_list:
        resolver = IdResolver(columns.data, set(columns.ids))
        listed = read_drop_list(Path(options.drop_list), resolver)
        yield from ((utt, DROP_LIST_REASON) for utts in listed.values() for utt in utts)
    if options.drop_empty_text:
        yield from ((utt, "empty text") for utt, names in flags.items() if "empty_text" in names)
    seconds = columns.seconds.round(9)  # 0.3 - 0.1, from `segments`, is slightly under 0.2.
    mismatches = columns.create_column()
    if options.max_mismatch is not None:
        mismatches = columns.read_numbers("utt2mismatch")
        if unscored := columns.select_ids(np.isnan(mismatches)):
            log.warning(
                f"--max-mismatch cannot check {format_count(len(unscored), 'utterance')} without a "
                f"score, such as {unscored[0]}. Run align_text, or add --align true to the recipe."
            )
    for name, values, template in (
        ("min_duration", seconds, "too short: {:g} s, under"),
        ("max_duration", seconds, "too long: {:g} s, over"),
        ("min_speaking_rate", columns.speaking_rates, "too slow: {:.4g} letters per second, under"),
        ("max_speaking_rate", columns.speaking_rates, "too fast: {:.4g} letters per second, over"),
        ("max_mismatch", mismatches, "transcript mismatch: {:g}, over"),
    ):
        if (limit := getattr(options, name)) is not None:
            mask = values < limit if name.startswith("min") else values > limit
            template += f" {format_option_name(name)} {limit:g}"
            reasons = map(template.format, values[mask].tolist())
            yield from zip(columns.select_ids(mask), reasons, strict=True)
    yield from _apply_flags(flags, options)


def _apply_flags(flags: FlagsByUtterance, options: FilterOptions) -> Iterator[tuple[str, str]]:
    if selected := options.drop_flags:
        for utt, names in flags.items():
            yield from ((utt, f"flagged {n}") for n in names if n in selected or "any" in selected)


def _find_inconsistent_ids(columns: UtteranceColumns) -> Iterator[tuple[str, str]]:
    """Utterances that a required table lacks, as after an edit. No trainer accepts them."""
    data, reference = columns.data, columns.data.utterance_table
    audio_table = "segments" if data.has_file("segments") else "wav.scp"
    for name in filter(data.has_file, sorted({"text", audio_table} - {reference})):
        is_missing = np.isnan(columns.letter_counts) | (name != "text")
        for indices, _ in columns.iterate_blocks(name) if name != "text" else ():
            is_missing[indices] = False
        for utt in columns.select_ids(is_missing):
            yield utt, f"it is in {reference} but not in {data.path / name}"
        for utt in columns.extra_ids[name]:
            yield utt, f"it is in {name} but not in {data.path / reference}"
