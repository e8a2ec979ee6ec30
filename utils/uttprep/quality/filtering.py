"""Build the output of filter_data_dir: flag every utterance, and apply the drop rules."""

import logging
import math
import shutil
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from uttprep.datadir.directory import DataDir
from uttprep.datadir.size import Size
from uttprep.errors import DataError, format_count, format_option_name, format_truncated_list
from uttprep.quality.analysis import QualityAnalysis
from uttprep.quality.baseline import write_baseline
from uttprep.quality.columns import UtteranceColumns
from uttprep.quality.drop_list import APPLIED_LIST_PATH, DROP_LIST_REASON, read_drop_list
from uttprep.quality.durations import fill_missing_durations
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
from uttprep.stage.output import StageOutput

log = logging.getLogger(__name__)


def filter_utterances(source: DataDir, output: StageOutput, options: FilterOptions) -> None:
    columns = _read_columns(source, output, options)
    analysis = QualityAnalysis(columns)
    flags, reasons = analysis.flags, dict[str, str]()
    for utt, reason in [*_apply_rules(columns, flags, options), *output.dropped.items()]:
        reasons.setdefault(utt, reason)
    for utt, reason in reasons.items():
        output.drop_utterance(utt, format_drop_reason(reason, flags.get(utt, [])))
    for utt, cause in _find_inconsistent_ids(columns):
        if utt not in output.dropped:
            output.fail_utterance(utt, cause)
    output.raise_if_failed()
    kept_flags = {utt: " ".join(flags[utt]) for utt in flags.keys() - output.dropped.keys()}
    output.write_table(FLAGS_FILENAME, kept_flags)
    _set_sizes(columns, output)
    write_baseline(output.staging_directory, analysis.baseline)
    if options.drop_list:
        shutil.copyfile(options.drop_list, output.staging_directory / APPLIED_LIST_PATH)

    counts = Counter(name for names in flags.values() for name in names)
    details = ", ".join(f"{name} {counts[name]:,}" for name in sort_by_severity(counts))
    log.info(f"flagged {format_count(len(flags), 'utterance')}{details and ': '}{details}")
    check_unmatched_flags(source, set(options.drop_flags or ()) - {*counts, "any"})
    if long_ids := [utt for utt, value in kept_flags.items() if "too_long" in value.split()]:
        is_segmented = source.has_file(SOURCE_IDS_FILENAME)
        remedy = (
            "Lower --max-segment-duration" if is_segmented else "Add --segment true to cut them"
        )
        log.warning(
            f"{format_count(len(long_ids), 'utterance')} over {MAX_UTTERANCE_SECONDS} s, such as "
            f"{min(long_ids)}: trainers discard such audio or run out of memory. {remedy}, or "
            "drop them with --drop-flags too_long."
        )


def _set_sizes(columns: UtteranceColumns, output: StageOutput) -> None:
    """Saves `run_stage` a pass over the tables of SRC and DST."""
    if columns.data.has_file("utt2dur") and not np.isnan(columns.seconds).any():
        is_dropped = np.fromiter(map(output.dropped.__contains__, columns.ids), bool)
        kept = columns.seconds[~is_dropped]
        output.size_in, output.size_out = (
            Size(len(s), math.fsum(s.tolist())) for s in (columns.seconds, kept)
        )


def _read_columns(source: DataDir, output: StageOutput, options: FilterOptions) -> UtteranceColumns:
    has_rate_limit = (options.min_speaking_rate, options.max_speaking_rate) != (None, None)
    if has_rate_limit or options.drop_empty_text:
        source.get_path("text")
    columns = UtteranceColumns(source)
    errors = fill_missing_durations(columns, output)
    if has_rate_limit or (options.min_duration, options.max_duration) != (None, None):
        if not errors and np.isnan(columns.seconds).all():
            raise DataError(f"{source.path} has no utt2dur, segments or wav.scp to give durations.")
        for utt in columns.select_ids(np.isnan(columns.seconds)):
            output.fail_utterance(utt, errors.get(utt, "no table gives its duration"))
    elif lines := [f"{utt}: {error}" for utt, error in sorted(errors.items())]:
        count = format_count(len(lines), "utterance")
        log.warning(f"cannot read the duration of {count}:\n{format_truncated_list(lines, 3)}")
    return columns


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
    for name, values, template in (
        ("min_duration", seconds, "too short: {:g} s, under"),
        ("max_duration", seconds, "too long: {:g} s, over"),
        ("min_speaking_rate", columns.speaking_rates, "too slow: {:.4g} letters per second, under"),
        ("max_speaking_rate", columns.speaking_rates, "too fast: {:.4g} letters per second, over"),
    ):
        if (limit := getattr(options, name)) is not None:
            mask = values < limit if name.startswith("min") else values > limit
            template += f" {format_option_name(name)} {limit:g}"
            reasons = map(template.format, values[mask].tolist())
            yield from zip(columns.select_ids(mask), reasons, strict=True)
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
