"""Resolve an id that the user typed: a current id, a former id, or a typo."""

from collections.abc import Collection
from pathlib import Path

from uttprep.audio.extensions import AUDIO_EXTENSIONS
from uttprep.datadir.lookup import lookup_keys, lookup_values
from uttprep.datadir.schema import DROPPED_FILENAME, OLD_IDS_FILENAME
from uttprep.errors import DataError, format_truncated_list
from uttprep.inspection.run import Run, SetResults
from uttprep.quality.id_resolver import FORMER_ID_TABLES

_MAX_SUGGESTIONS = 5


def find_imported_ids(results: SetResults, ids: Collection[str]) -> dict[str, str]:
    """For those of `ids` that fix_data_dir renamed, the id that prepare_corpus gave."""
    imported, fixed = results.find_stage("prepare_corpus"), results.find_stage("fix_data_dir")
    if not imported or not fixed:
        return {}
    oldest_ids = lookup_values(fixed.path / OLD_IDS_FILENAME, ids)
    # If the corpus had been renamed before, both tables map to its oldest ids.
    imported_ids = lookup_keys(imported.path / OLD_IDS_FILENAME, set(oldest_ids.values()))
    return {utt: imported_ids.get(oldest, [oldest])[0] for utt, oldest in oldest_ids.items()}


def find_current_ids(results: SetResults, query: str) -> list[str]:
    """The ids after fix_data_dir that `query`, a current or former id, may refer to."""
    imported, fixed = results.find_stage("prepare_corpus"), results.find_stage("fix_data_dir")
    if fixed and lookup_values(fixed.get_path(fixed.utterance_table), [query]):
        return [query]
    oldest_ids = {query: query}
    if imported:
        for table in FORMER_ID_TABLES:
            oldest_ids |= {u: u for u in lookup_keys(imported.path / table, {query}).get(query, ())}
        oldest_ids |= lookup_values(imported.path / OLD_IDS_FILENAME, oldest_ids)
    renamed = lookup_keys(fixed.path / OLD_IDS_FILENAME, set(oldest_ids.values())) if fixed else {}
    return sorted({new for utt, oldest in oldest_ids.items() for new in renamed.get(oldest, [utt])})


def suggest_ids(query: str, ids: list[str]) -> list[str]:
    """The `ids` that contain `query` or are contained in it, then the most similar ones."""
    from rapidfuzz import fuzz, process

    stem = Path(query).stem if query.lower().endswith(AUDIO_EXTENSIONS) else query
    key = "_".join(stem.lower().split())  # Importers derive an id from a file name this way.
    keys = list(map(str.lower, ids))
    partial = [i for i, other in enumerate(keys) if key in other or (other in key and other[3:])]
    partial.sort(key=lambda index: abs(len(keys[index]) - len(key)))
    similar = process.extract(key, keys, scorer=fuzz.ratio, limit=_MAX_SUGGESTIONS, score_cutoff=50)
    indices = dict.fromkeys([*partial[:_MAX_SUGGESTIONS], *(index for _, _, index in similar)])
    return [ids[index] for index in indices][:_MAX_SUGGESTIONS]


def create_unknown_id_error(run: Run, query: str) -> DataError:
    ids: list[str] = []
    for results in run.sets:
        fixed = results.find_stage("fix_data_dir") or results.stages[0]
        renaming = filter(None, [fixed, results.find_stage("segment_data")])  # Others keep ids.
        tables = [(stage, stage.utterance_table) for stage in renaming]
        tables += [(stage, DROPPED_FILENAME) for stage in results.stages[:2]]
        ids += (utt for stage, name in tables for utt, _ in stage.iterate_rows(name))
    suggestions = suggest_ids(query, ids := list(dict.fromkeys(ids)))
    heading = "The most similar ids are" if suggestions else "Its ids look like"
    examples = format_truncated_list(suggestions or ids[:3])
    return DataError(f"{run.directory} has no utterance {query!r}. {heading}:\n{examples}")
