"""Write a corpus as a data directory."""

import os
from collections.abc import Callable
from contextlib import ExitStack
from functools import partial
from itertools import batched, groupby
from operator import attrgetter, countOf, itemgetter
from pathlib import Path

from msgspec.structs import asdict

from uttprep.audio.extensions import UNSUPPORTED_AUDIO_EXTENSIONS
from uttprep.datadir.directory import DataDir
from uttprep.datadir.schema import DROPPED_FILENAME, ORIGINAL_IDS_FILENAME
from uttprep.datadir.size import Size
from uttprep.errors import DataError, UsageError, format_count, format_truncated_list
from uttprep.importers.checks import normalize_corpus
from uttprep.importers.corpus import Corpus, ImportPlan, RecordingIds, Utterance
from uttprep.importers.files import CorpusSource, filter_by_extension
from uttprep.importers.ids import assign_ids, assign_recording_ids, assign_skipped_ids
from uttprep.importers.options import CorpusOptions, ImportOptions
from uttprep.importers.probe import is_plain_path
from uttprep.importers.transcripts import normalize_whitespace
from uttprep.options import PathArgument
from uttprep.program import log
from uttprep.stage.output import StageOutput
from uttprep.stage.runner import run_stage

_ROWS_PER_WRITE = 4096
_GENDERS = {
    **dict.fromkeys(["m", "male", "man", "male_masculine", "masculine"], "m"),
    **dict.fromkeys(["f", "female", "woman", "female_feminine", "feminine"], "f"),
}

type _Formatter = Callable[[str, Utterance], object]
"""Takes an id and its utterance, and returns their value in a table, or None for no row."""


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
    if plan.writes_audio or not all(map(is_plain_path, watch)):
        watch.append(str(destination))  # wav.scp has paths inside DST, so a moved DST is stale.

    def build_output(output: StageOutput) -> None:
        corpus = plan.read_corpus(output.staging_directory / "audio")
        normalize_corpus(corpus, options)
        _write_corpus(corpus, output)

    # --segment only permits a plan, so a change of it must not make DST stale.
    return run_stage(command, options._replace(segment=False), dst, build_output, watch=watch)


def _write_corpus(corpus: Corpus, output: StageOutput) -> None:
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
    formatters = _select_formatters(corpus, recordings, output)
    if recordings:
        examples = sorted({recordings[u.audio, u.recording]: u for u in corpus.utterances}.items())
        for name in formatters.keys() & {"wav.scp", "reco2parts", "reco2timing"}:
            format_value = formatters.pop(name)
            rows = ((id_, str(value)) for id_, u in examples if (value := format_value(id_, u)))
            output.write_table(name, rows)
    else:
        output.size_out = Size(len(corpus.utterances))
    _write_utterance_tables(corpus, recordings, formatters, output)
    if corpus.write_extra_files:
        corpus.write_extra_files(output, recordings)
    if corpus.utterances:
        _log_warnings(corpus.utterances, output, ids[: len(ids) - len(corpus.excluded)])


def _select_formatters(
    corpus: Corpus, recordings: RecordingIds, output: StageOutput
) -> dict[str, _Formatter]:
    """A table is written only if its field of `Utterance` is set in some utterance."""

    def format_segment(_: str, utterance: Utterance) -> str:
        start, end = (f"{time:.6f}".rstrip("0").rstrip(".") for time in utterance.span or ())
        return f"{recordings[utterance.audio, utterance.recording]} {start} {end}"

    def format_language(_: str, utterance: Utterance) -> str:
        return normalize_whitespace(utterance.language).replace(" ", "_") or "und"

    tables: dict[str, tuple[str, _Formatter]] = {
        "segments": ("span", format_segment),
        "text": ("text", lambda _, u: normalize_whitespace(u.text or "")),
        "utt2lang": ("language", format_language),
        "utt2channel": ("channel", lambda _, u: u.channel),
        "utt2cue": ("cue_index", lambda _, u: u.cue_index),
        "flags.import": ("flag", lambda _, u: u.flag or None),
        "reco2parts": ("parts", lambda _, u: u.parts or None),
        "reco2timing": ("timing", lambda _, u: u.timing or None),
    }
    formatters: dict[str, _Formatter] = {"wav.scp": partial(_make_entry, corpus, output)}
    for name, (field, format_value) in tables.items():
        default = Utterance._field_defaults.get(field)
        if countOf(map(attrgetter(field), corpus.utterances), default) < len(corpus.utterances):
            formatters[name] = format_value
    if corpus.names_are_ids:
        formatters[ORIGINAL_IDS_FILENAME] = lambda _, u: normalize_whitespace(u.name)
    return formatters


def _write_utterance_tables(
    corpus: Corpus, recordings: RecordingIds, formatters: dict[str, _Formatter], output: StageOutput
) -> None:
    """All are written in one pass, because the ids are too large to hold in memory."""
    genders: dict[str, set[str]] = {}
    has_genders = any(utterance.gender for utterance in corpus.utterances)
    is_renamed, last_speaker = False, ""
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
                lines = [
                    f"{id_} {value}\n" if value != "" else f"{id_}\n"
                    for id_, _, utterance in batch
                    if (value := format_value(id_, utterance)) is not None
                ]
                file.write("".join(lines))
            is_renamed = is_renamed or any(id_ != utterance.name for id_, _, utterance in batch)
            for speaker, label in {(s, u.gender) for _, s, u in batch} if has_genders else ():
                values = genders.setdefault(speaker, set())
                if label:
                    values.add(_GENDERS.get(label.lower(), ""))
        spk2utt.write("\n" if last_speaker else "")
    if corpus.names_are_ids and not is_renamed:
        (output.staging_directory / ORIGINAL_IDS_FILENAME).unlink()
    if has_genders:
        _write_genders(genders, output)


def _make_entry(corpus: Corpus, output: StageOutput, id_: str, utterance: Utterance) -> str:
    """The wav.scp value: the audio path, or a symlink to it if it would be misread or executed."""
    path = utterance.audio
    if (relative := path.removeprefix(f"{output.staging_directory}/")) != path:
        return f"{output.destination}/{relative}"
    if is_plain_path(path) or path in corpus.commands:
        return path
    extension = os.path.splitext(path)[1]
    link = f"links/{id_}{extension if extension[1:].isalnum() else '.audio'}"
    (output.staging_directory / link).parent.mkdir(exist_ok=True)
    (output.staging_directory / link).symlink_to(path)
    return str(output.destination / link)


def _write_genders(genders: dict[str, set[str]], output: StageOutput) -> None:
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
    if paths := {*filter_by_extension((u.audio for u in utterances), UNSUPPORTED_AUDIO_EXTENSIONS)}:
        log.warning(
            f"later stages cannot decode {format_count(len(paths), 'file')}, such as {min(paths)}. "
            "Replace each with a FLAC file of the same stem: ffmpeg -i NAME.shn NAME.flac"
        )
