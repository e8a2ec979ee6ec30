"""Write a corpus as a data directory."""

import logging
import os
import re
from collections.abc import Callable, Mapping
from contextlib import ExitStack
from functools import partial
from itertools import batched, groupby
from operator import itemgetter
from pathlib import Path

from msgspec.structs import asdict

from uttprep.audio.extensions import UNSUPPORTED_AUDIO_EXTENSIONS
from uttprep.datadir.directory import DataDir
from uttprep.datadir.schema import DROPPED_FILENAME, ORIGINAL_IDS_FILENAME
from uttprep.datadir.size import Size
from uttprep.errors import DataError, UsageError, format_count, format_truncated_list
from uttprep.importers import checks
from uttprep.importers.corpus import Corpus, ImportPlan, RecordingIds, Utterance
from uttprep.importers.files import CorpusSource
from uttprep.importers.naming import assign_ids, assign_recording_ids, assign_skipped_ids
from uttprep.importers.options import CorpusOptions, ImportOptions
from uttprep.importers.probe import is_plain_path
from uttprep.importers.transcripts import normalize_whitespace
from uttprep.options import PathArgument
from uttprep.stage.output import StageOutput
from uttprep.stage.runner import run_stage

log = logging.getLogger(__name__)

_AUDIO_DIRECTORY = "audio"
_LINK_DIRECTORY = "links"
_ROWS_PER_WRITE = 4096
_GENDERS = {
    **dict.fromkeys(["m", "male", "man", "male_masculine", "masculine"], "m"),
    **dict.fromkeys(["f", "female", "woman", "female_feminine", "feminine"], "f"),
}


def import_format(
    command: str,
    src: PathArgument | CorpusSource,
    dst: PathArgument,
    format_options: CorpusOptions,
    plan_import: Callable[[CorpusSource, ImportOptions], ImportPlan | None],
    expected: str = "a corpus",
) -> DataDir:
    """Write `dst`, unless it is up to date. `expected` describes a valid SRC."""
    source = src if isinstance(src, CorpusSource) else CorpusSource(src)
    options, destination = ImportOptions(**asdict(format_options)), Path(dst).resolve()
    if Path(source.path).resolve().is_relative_to(destination):
        raise UsageError(f"DST {dst} would replace SRC {source.path}. Choose another DST.")
    if not (plan := plan_import(source, options)):
        raise DataError(f"SRC {source.path} has the wrong format: expected {expected}.")
    watch = list(plan.watched_files)
    if plan.set_audio_directory or not all(map(is_plain_path, watch)):
        watch.append(str(destination))  # wav.scp has paths inside DST, so a moved DST is stale.

    def build_output(output: StageOutput) -> None:
        if plan.set_audio_directory:
            plan.set_audio_directory(output.staging_directory / _AUDIO_DIRECTORY)
        _write_corpus(plan.read_corpus(), output, options)

    # --segment only permits a plan, so a change of it must not make DST stale.
    return run_stage(command, options._replace(segment=False), dst, build_output, watch=watch)


def _write_corpus(corpus: Corpus, output: StageOutput, options: ImportOptions) -> None:
    if options.speaker_pattern:
        checks.apply_speaker_pattern(corpus, re.compile(options.speaker_pattern))
    if options.channel_from == "none":
        corpus.utterances = [utterance._replace(channel=None) for utterance in corpus.utterances]
    checks.remove_duplicates(corpus)
    checks.check_whole_recordings(corpus)
    checks.resolve_channels(corpus)
    checks.resolve_spans(corpus)
    recordings = assign_recording_ids(corpus)
    ids: list[str] = []
    if rejected := corpus.errors + corpus.skipped + corpus.excluded:
        ids = assign_skipped_ids(rejected, (row[0] for row in assign_ids(corpus, recordings)))
        for index, (id_, entry) in enumerate(zip(ids, rejected, strict=True)):
            report = output.fail_utterance if index < len(corpus.errors) else output.drop_utterance
            report(id_, normalize_whitespace(entry.reason))
        output.raise_if_failed()
    elif not corpus.utterances:
        raise DataError(f"there is no utterance in {corpus.root}.")
    _write_tables(corpus, recordings, output)
    if not recordings:
        output.size_out = Size(len(corpus.utterances))
    if corpus.write_extra_files:
        corpus.write_extra_files(output, recordings)
    if corpus.utterances:
        _log_warnings(corpus.utterances, output, ids[: len(ids) - len(corpus.excluded)])


def _write_tables(corpus: Corpus, recordings: RecordingIds, output: StageOutput) -> None:
    make_entry = partial(_make_entry, corpus, output, f"{output.staging_directory}/")
    formatters: dict[str, Callable[[str, Utterance], str]] = {}
    if recordings:
        entries = {id_: make_entry(id_, path) for (path, _), id_ in recordings.items()}
        output.write_table("wav.scp", entries)
        formatters["segments"] = lambda _, u: _format_segment(u, recordings)
    else:
        formatters["wav.scp"] = lambda id_, u: make_entry(id_, u.audio)
    if any(utterance.text is not None for utterance in corpus.utterances):
        formatters["text"] = lambda _, u: normalize_whitespace(u.text or "")
    if any(utterance.language for utterance in corpus.utterances):
        formatters["utt2lang"] = lambda _, u: (
            "_".join(normalize_whitespace(u.language).split()) or "und"
        )
    if any(utterance.channel is not None for utterance in corpus.utterances):
        formatters["utt2channel"] = lambda _, u: str(u.channel)
    if any(utterance.parts for utterance in corpus.utterances):
        books = ((id_, u) for id_, _, u in assign_ids(corpus, recordings) if u.parts)
        output.write_table(
            "reco2parts", {recordings.get((u.audio, u.recording), id_): u.parts for id_, u in books}
        )
    if cues := [utterance for utterance in corpus.utterances if utterance.has_approximate_span]:
        output.write_table(
            "reco2timing", {recordings[u.audio, u.recording]: "approximate" for u in cues}
        )
    if any(utterance.cue_index is not None for utterance in corpus.utterances):
        rows_with_ids = assign_ids(corpus, recordings)
        output.write_table(
            "utt2cue",
            ((id_, str(u.cue_index)) for id_, _, u in rows_with_ids if u.cue_index is not None),
        )
    if corpus.names_are_ids:
        formatters[ORIGINAL_IDS_FILENAME] = lambda _, u: normalize_whitespace(u.name)

    genders: dict[str, set[str]] = {}
    has_genders, is_renamed = any(utterance.gender for utterance in corpus.utterances), False
    last_speaker = ""
    with ExitStack() as stack:
        utt2spk, spk2utt, *files = (
            stack.enter_context((output.staging_directory / name).open("w", encoding="utf-8"))
            for name in ["utt2spk", "spk2utt", *formatters]
        )
        for batch in batched(assign_ids(corpus, recordings), _ROWS_PER_WRITE, strict=False):
            utt2spk.write("".join([f"{id_} {speaker}\n" for id_, speaker, _ in batch]))
            for speaker, rows in groupby(batch, itemgetter(1)):
                if speaker != last_speaker:
                    spk2utt.write(f"\n{speaker}" if last_speaker else speaker)
                    last_speaker = speaker
                spk2utt.write("".join([f" {id_}" for id_, _, _ in rows]))
            for file, format_value in zip(files, formatters.values(), strict=True):
                lines = [f"{id_} {format_value(id_, u)}".rstrip(" ") for id_, _, u in batch]
                file.write("\n".join(lines) + "\n")
            is_renamed = is_renamed or any(id_ != utterance.name for id_, _, utterance in batch)
            for speaker, gender in {(speaker, u.gender) for _, speaker, u in batch}:
                if gender:
                    genders.setdefault(speaker, set()).add(_GENDERS.get(gender.lower(), ""))
                elif has_genders:
                    genders.setdefault(speaker, set())
        spk2utt.write("\n" if last_speaker else "")
    if corpus.names_are_ids and not is_renamed:
        (output.staging_directory / ORIGINAL_IDS_FILENAME).unlink()
    _write_genders(genders, output)


def _format_segment(utterance: Utterance, recordings: RecordingIds) -> str:
    start, end = (f"{time:.6f}".rstrip("0").rstrip(".") for time in utterance.span or ())
    return f"{recordings[utterance.audio, utterance.recording]} {start} {end}"


def _make_entry(
    corpus: Corpus, output: StageOutput, staging_prefix: str, id_: str, path: str
) -> str:
    """The wav.scp value: `path`, or a symlink to it if it would be misread or executed."""
    if path.startswith(staging_prefix):
        return f"{output.destination}/{path.removeprefix(staging_prefix)}"
    if is_plain_path(path) or path in corpus.commands:
        return path
    extension = os.path.splitext(path)[1]
    link = f"{_LINK_DIRECTORY}/{id_}{extension if extension[1:].isalnum() else '.audio'}"
    (output.staging_directory / _LINK_DIRECTORY).mkdir(exist_ok=True)
    (output.staging_directory / link).symlink_to(path)
    return str(output.destination / link)


def _write_genders(genders: Mapping[str, set[str]], output: StageOutput) -> None:
    if not any(genders.values()):
        return
    if unknown_count := sum(values not in ({"m"}, {"f"}) for values in genders.values()):
        log.info(
            "omitted spk2gender: Kaldi needs m or f for every speaker, and the corpus gives "
            f"neither or both for {unknown_count:,} of {len(genders):,}"
        )
    else:
        output.write_table("spk2gender", {speaker: min(g) for speaker, g in genders.items()})


def _log_warnings(utterances: list[Utterance], output: StageOutput, dropped_ids: list[str]) -> None:
    if reasons := [f"{id_}: {output.dropped[id_]}" for id_ in sorted(dropped_ids)]:
        path = output.destination / DROPPED_FILENAME
        log.warning(f"{len(reasons):,} not imported; see {path}:\n{format_truncated_list(reasons)}")
    if utterances[0].text is None:
        log.info("found no transcripts, so there is no `text`")
    elif empty := [u.location for u in utterances if not (u.text or "").strip()]:
        log.warning(f"kept {format_count(len(empty), 'empty transcript')}, such as {empty[0]}")
    if paths := {
        u.audio for u in utterances if u.audio.lower().endswith(UNSUPPORTED_AUDIO_EXTENSIONS)
    }:
        log.warning(
            f"later stages cannot decode {format_count(len(paths), 'file')}, such as {min(paths)}. "
            "Replace each with a FLAC file of the same stem: ffmpeg -i NAME.shn NAME.flac"
        )
