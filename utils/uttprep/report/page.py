"""Write the report. Jinja escapes every value, and the script inserts text only as text nodes."""

import base64
import logging
import os
import zlib
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from datetime import UTC, datetime
from itertools import chain
from pathlib import Path
from typing import Any

import jinja2
import msgspec

from uttprep import __version__
from uttprep.datadir.size import sum_sizes
from uttprep.errors import DataError, format_count, format_truncated_list
from uttprep.filesystem.atomic import write_atomically
from uttprep.inspection.run import Run, SetResults
from uttprep.quality.drop_list import APPLIED_LIST_PATH
from uttprep.quality.flags import get_flag, sort_by_severity
from uttprep.report.details import UtteranceDetails, choose_sample_rate, read_details
from uttprep.report.index import SetIndex
from uttprep.report.overlap import find_overlaps
from uttprep.report.selection import MAX_LISTED, RowReference, select_utterances
from uttprep.report.summary import SetSummary
from uttprep.stage.fingerprint import hash_strings
from uttprep.stage.output import StageOutput
from uttprep.stage.pipeline import read_pipeline

log = logging.getLogger(__name__)

_SIGNATURE = b'<meta name="generator" content="uttprep '


def write_report(run: Run, path: Path, requested_ids: Sequence[str], output: StageOutput) -> bool:
    """Returns whether all audio could be read."""
    if path.exists() and _SIGNATURE not in path.read_bytes()[:1000]:
        raise DataError(f"{path} exists, and uttprep did not write it. Move it away.")
    summaries = [SetSummary(results, _find_drop_list(run, results)) for results in run.sets]
    for summary in summaries:
        if kept := summary.listed_ids - summary.drops.reasons.keys():
            log.warning(
                f"{summary.results.name} keeps {format_count(len(kept), 'utterance')} of "
                f"--drop-list, such as {min(kept)}: the recipe never filters a test set"
            )
    selection = select_utterances(summaries, requested_ids)
    details = read_details(summaries, selection.embedded)
    payload = _encode_payload(run, summaries, selection.listed, details)
    with write_atomically(path) as temporary_path:
        temporary_path.write_bytes(_render_page(run, summaries, payload).encode(errors="replace"))

    if errors := [error for each in details.values() for error in each.errors]:
        log.warning(f"some audio is not in the report:\n{format_truncated_list(errors, 3)}")
    requested = selection.listed[: len(requested_ids) - len(selection.unmatched_ids)]
    omitted = [summaries[r.set_index].columns.ids[r.row] for r in requested if r not in details]
    if missing := selection.unmatched_ids + omitted:
        log.warning(f"--show: absent, or over the size limit:\n{format_truncated_list(missing)}")
    flagged = format_count(sum(len(each.remaining_flags) for each in summaries), "utterance")
    embedded_count = sum(each.seconds > 0 for each in details.values())
    megabytes = path.stat().st_size / 1e6
    log.info(
        f"{flagged} flagged, {len(selection.listed):,} searchable, {embedded_count} with embedded "
        f"audio; {megabytes:.1f} MB"
    )
    output.size_in = sum_sizes([summary.input_size for summary in summaries])
    output.size_out = sum_sizes([summary.sizes[-1] for summary in summaries])
    return not errors


def _find_drop_list(run: Run, results: SetResults) -> Path | None:
    """The list that the set's filter applied. For a test set, which has none, the run's list."""
    paths = [each.stages[-1].path / APPLIED_LIST_PATH for each in [results, *run.sets]]
    if results.name:
        paths += map(Path, read_pipeline(run.directory).options.get("--drop-list", [])[-1:])
    return (
        next(filter(Path.is_file, paths), None) if results.find_stage("filter_data_dir") else None
    )


def _encode_payload(
    run: Run,
    summaries: Sequence[SetSummary],
    listed: Sequence[RowReference],
    details: Mapping[RowReference, UtteranceDetails],
) -> str:
    """The script's data, as base64 of zlib-compressed JSON: an array with one object per set."""
    rate = choose_sample_rate(list(details.values()))
    compressor, chunks = zlib.compressobj(3), list[bytes]()
    for set_index, summary in enumerate(summaries):
        # Rows are stored in id order, which compresses best, with their rank as a column.
        ranks = {each.row: rank for rank, each in enumerate(listed) if each.set_index == set_index}
        rows = sorted(ranks)
        index = SetIndex(summary, rows).serialize_index(run.directory, MAX_LISTED // len(summaries))
        index["columns"]["rank"] = [ranks[row] for row in rows]
        index["details"] = [
            (each.history.utt, each.serialize_details(rate))
            for each in details.values()
            if each.summary is summary
        ]
        chunks += map(compressor.compress, chain([b"," if set_index else b"["], _drain_json(index)))
    return base64.b64encode(
        b"".join([*chunks, compressor.compress(b"]"), compressor.flush()])
    ).decode()


def _drain_json(mapping: dict[str, Any]) -> Iterator[bytes]:
    """Encode and remove one value at a time, so that the whole JSON is never in memory."""
    yield b"{"
    for key in list(mapping):
        value = mapping.pop(key)
        yield msgspec.json.encode(key) + b":"
        yield from _drain_json(value) if isinstance(value, dict) else [msgspec.json.encode(value)]
        if mapping:
            yield b","
    yield b"}"


def _render_page(run: Run, summaries: Sequence[SetSummary], payload: str) -> str:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).with_name("templates")),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    filters = format_count, format_duration, format_percent, truncate_text
    environment.filters.update({f.__name__: f for f in filters}, format_number="{:,}".format)
    flag_counts = sum((summary.count_flags() for summary in summaries), Counter[str]())
    flag_names = {name for each in summaries for names in each.flags.values() for name in names}
    last_stages = [summary.results.stages[-1] for summary in summaries]
    timestamp = max(stage.get_path(stage.utterance_table).stat().st_mtime for stage in last_stages)
    source = run.source or os.path.abspath(run.directory)
    return environment.get_template("report.html").render(
        version=__version__,
        corpus_name=Path(source).name,
        corpus_digest=hash_strings([ascii(source)])[:16],
        date=datetime.fromtimestamp(timestamp, UTC).date().isoformat(),
        summaries=summaries,
        size_in=sum_sizes([summary.input_size for summary in summaries]),
        size_out=sum_sizes([summary.sizes[-1] for summary in summaries]),
        flagged_count=sum(len(summary.remaining_flags) for summary in summaries),
        dropped_count=sum(summary.drops.count for summary in summaries),
        flags=[(n, flag_counts[n], get_flag(n).description) for n in sort_by_severity(flag_names)],
        overlaps=find_overlaps(summaries),
        payload=payload,
    )


def format_duration(seconds: float) -> str:
    if seconds < 3600:
        return f"{seconds:.1f} s" if seconds < 120 else f"{seconds / 60:.1f} min"
    return f"{seconds / 3600:,.{2 if seconds < 360_000 else 1}f} h"


def format_percent(part: float, total: float) -> str:
    fraction = part / total if total else 0
    return "under 0.1%" if 0 < fraction < 0.0005 else f"{fraction:.1%}".replace(".0%", "%")


def truncate_text(text: str, max_length: int) -> str:
    return text if len(text) <= max_length else f"{text[:max_length]}… ({len(text):,} characters)"
