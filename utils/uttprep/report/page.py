"""Write the report. Jinja escapes every value, and the script inserts text only as text nodes."""

import base64
import os
import zlib
from collections import Counter
from collections.abc import Mapping, Sequence
from datetime import UTC, datetime
from itertools import chain
from pathlib import Path

import jinja2
import msgspec
from jinja2.environment import TemplateStream

from uttprep import __version__
from uttprep.datadir.size import sum_sizes
from uttprep.errors import DataError, format_count, format_truncated_list
from uttprep.filesystem.atomic import write_atomically
from uttprep.inspection.run import Run, SetResults
from uttprep.program import log
from uttprep.quality.drop_list import APPLIED_LIST_PATH
from uttprep.quality.flags import get_flag, sort_by_severity
from uttprep.report.details import Details, read_details
from uttprep.report.index import SetIndex
from uttprep.report.overlap import find_overlaps
from uttprep.report.selection import MAX_LISTED, Reference, rank_utterances, select_embedded
from uttprep.report.summary import SetSummary
from uttprep.stage.fingerprint import hash_strings
from uttprep.stage.output import StageOutput

_SIGNATURE = b'<meta name="generator" content="uttprep '


def write_report(run: Run, path: Path, requested_ids: Sequence[str], output: StageOutput) -> bool:
    """Returns whether all audio could be read."""
    if path.exists() and _SIGNATURE not in path.read_bytes()[:1000]:
        raise DataError(f"{path} exists, and uttprep did not write it. Move it away.")
    summaries = [SetSummary(results, _find_drop_list(run, results)) for results in run.sets]
    for summary in summaries:
        if kept := summary.listed_ids - summary.reasons.keys():
            log.warning(
                f"{summary.results.name} keeps {format_count(len(kept), 'utterance')} of "
                f"--drop-list, such as {min(kept)}: the recipe never filters a test set"
            )
    matches = {
        name: [(s, utt) for s in summaries for utt in s.resolver.list_ids(name) if s.can_show(utt)]
        for name in requested_ids
    }
    requested = [reference for references in matches.values() for reference in references]
    listed = rank_utterances(summaries, requested)
    details = read_details(select_embedded(summaries, requested, listed))
    output.size_in = sum_sizes([summary.input_size for summary in summaries])
    output.size_out = sum_sizes([summary.sizes[-1] for summary in summaries])
    page = _render_page(run, summaries, output, _encode_payload(run, summaries, listed, details))
    with write_atomically(path) as temporary_path:
        page.dump(str(temporary_path), "utf-8", "replace")

    if errors := [error for each in details.values() for error in each["errors"]]:
        log.warning(f"some audio is not in the report:\n{format_truncated_list(errors, 3)}")
    if missing := [name for name, found in matches.items() if not found or found - details.keys()]:
        log.warning(f"--show: absent, or over the size limit:\n{format_truncated_list(missing)}")
    flagged = format_count(sum(summary.flagged_count for summary in summaries), "utterance")
    embedded_count = sum(bool(each["before"] or each["after"]) for each in details.values())
    log.info(
        f"{flagged} flagged, {len(listed):,} searchable, {embedded_count} with embedded audio; "
        f"{path.stat().st_size / 1e6:.1f} MB"
    )
    return not errors


def _find_drop_list(run: Run, results: SetResults) -> Path | None:
    """The list that the set's filter applied. For a test set, which has none, the run's list."""
    paths = [each.stages[-1].path / APPLIED_LIST_PATH for each in [results, *run.sets]]
    paths += [Path(run.get_option("--drop-list"))] if results.name else []
    is_filtered = results.find_stage("filter_data_dir")
    return next(filter(Path.is_file, paths), None) if is_filtered else None


def _encode_payload(
    run: Run,
    summaries: Sequence[SetSummary],
    listed: Sequence[Reference],
    details: Mapping[Reference, Details],
) -> str:
    """The script's data, in the format that templates/payload.js describes."""
    compressor, chunks = zlib.compressobj(3), list[bytes]()
    for summary in summaries:
        ranks = {utt: rank for rank, (owner, utt) in enumerate(listed) if owner is summary}
        index = SetIndex(summary, ranks)
        header = index.serialize_index(run.directory, MAX_LISTED // len(summaries))
        header["details"] = [(utt, each) for (s, utt), each in details.items() if s is summary]
        encoded = msgspec.json.encode(header)
        parts = chain([len(encoded).to_bytes(4), encoded], index.iterate_blocks())
        chunks += map(compressor.compress, parts)
    return base64.b64encode(b"".join([*chunks, compressor.flush()])).decode()


def _render_page(
    run: Run, summaries: list[SetSummary], output: StageOutput, payload: str
) -> TemplateStream:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).with_name("templates")),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    filters = format_count, format_duration, format_percent, truncate_text
    environment.filters.update({f.__name__: f for f in filters}, format_number="{:,}".format)
    flag_counts = sum((summary.flag_counts for summary in summaries), Counter[str]())
    flag_names = {name for each in summaries for names in each.flags.values() for name in names}
    last_stages = [summary.results.stages[-1] for summary in summaries]
    timestamp = max(stage.get_path(stage.utterance_table).stat().st_mtime for stage in last_stages)
    source = run.get_option("--src") or os.path.abspath(run.directory)
    return environment.get_template("report.html").stream(
        version=__version__,
        corpus_name=Path(source).name,
        corpus_digest=hash_strings([ascii(source)])[:16],
        date=datetime.fromtimestamp(timestamp, UTC).date().isoformat(),
        summaries=summaries,
        size_in=output.size_in,
        size_out=output.size_out,
        flagged_count=sum(summary.flagged_count for summary in summaries),
        dropped_count=sum(len(summary.reasons) for summary in summaries),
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
