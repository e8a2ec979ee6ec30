"""Build the manifests of an export format, one task per recording."""

import gzip
import io
import json
import math
import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack
from itertools import groupby, pairwise
from operator import attrgetter
from pathlib import Path

from uttprep.annotations.ctm import read_ctm
from uttprep.annotations.phrases import PHRASES_FILENAME, parse_phrases
from uttprep.audio.channels import Channel
from uttprep.datadir.directory import DataDir
from uttprep.datadir.size import Size
from uttprep.datadir.table import stream_rows
from uttprep.datadir.utterance import measure_duration
from uttprep.errors import DataError, format_count
from uttprep.exporters.registry import Entry, ExportSettings, Labels, get_format
from uttprep.exporters.timestamps import has_too_many_tokens, insert_timestamps
from uttprep.jobs.task import Job, Result
from uttprep.program import log
from uttprep.quality.flags import FLAGS_FILENAME, list_flag_tables, read_flags
from uttprep.segmentation.whisper_tokens import MAX_TOKENS
from uttprep.stage.output import StageOutput
from uttprep.stage.recordings import Recording, create_recording_tasks, create_sorted_lookup
from uttprep.text.options import BY_UTTERANCE

# Seconds of audio. Most recordings are only opened, which is far cheaper than decoding.
_MIN_JOB_WEIGHT = 100_000
_GZIP_LEVEL = 4
# These end a line for str.splitlines, so they stay escaped.
_LINE_SEPARATOR = re.compile("[\x85\u2028\u2029]")
_encode_json = json.JSONEncoder(ensure_ascii=False).encode


def write_export(
    source: DataDir, output: StageOutput, format_name: str, text_file: str, has_timestamps: bool
) -> None:
    get_labels, overlong_ids = _create_label_lookup(source, text_file), list[str]()
    if has_timestamps:
        get_labels = _wrap_with_timestamps(get_labels, source, overlong_ids)
    tasks = create_recording_tasks(source, output, get_labels)
    settings = ExportSettings(
        format_name, source.has_file("segments"), _get_default_channel(source)
    )
    results = output.run_jobs(export_recordings, settings, tasks, min_job_weight=_MIN_JOB_WEIGHT)
    export_format = get_format(format_name)
    filenames = export_format.filename, *export_format.audio_manifests
    utterance_count = file_count = 0
    with ExitStack() as stack:
        files = {n: open_manifest(output.staging_directory / n, stack) for n in filenames}
        for result in results:
            for name, rows in result.rows.items():
                files[name].write("".join(f"{line}\n" for line in rows.values()).encode())
            utterance_count += len(result.rows.get(export_format.filename, ()))
            file_count += len(result.files)
    export_format.finalize(output.staging_directory)
    if file_count:
        log.info(f"wrote {format_count(file_count, 'audio file')} to {output.destination}/audio")
    if overlong_ids:
        log.warning(
            f"flagged {format_count(len(overlong_ids), 'transcript')} `too_many_tokens`, such as "
            f"{overlong_ids[0]}. Run segment_data with --max-tokens {MAX_TOKENS}"
        )
    output.verbatim = True  # DST is not a data directory.
    output.size_out = Size(utterance_count, output.seconds_read)


def export_recordings(
    job: Job[ExportSettings], recordings: Iterable[Recording[Labels]]
) -> Iterator[Result]:
    from uttprep.exporters.audio_files import RecordingExporter

    export_format = get_format(job.settings.format)
    for recording in recordings:
        exporter = RecordingExporter(job, recording)
        files = exporter.list_files()
        utterances = [(file, *each) for file, group in files for each in group]
        entries = {export_format.filename: [export_format.create_entry(*u) for u in utterances]}
        for name, create_entry in export_format.audio_manifests.items():
            entries[name] = [create_entry(file) for file, _ in files]
        rows = {
            name: {str(index): format_entry(entry) for index, entry in enumerate(each)}
            for name, each in entries.items()
        }
        seconds = sum(utterance.duration for _, utterance, _ in utterances)
        yield Result(rows, exporter.errors, exporter.written_files, seconds)


def _get_default_channel(source: DataDir) -> Channel:
    """Only `trim_silence --channel all` writes files that are flagged `multichannel`."""
    if source.has_file("segments") or not source.has_file("flags.audio"):
        return "mix"
    rows = stream_rows(source.get_path("flags.audio"))
    return "all" if any("multichannel" in flags.split() for _, flags in rows) else "mix"


def format_entry(entry: Entry) -> str:
    line = _encode_json({key: value for key, value in entry.items() if value is not None})
    return _LINE_SEPARATOR.sub(lambda match: f"\\u{ord(match[0]):04x}", line)


def _create_label_lookup(source: DataDir, text_file: str) -> Callable[[str], Labels]:
    """The lookup takes utterance ids in sorted order. A partial table gives empty labels."""
    names = text_file, "text.original", "utt2spk", "utt2lang", "utt2mismatch"
    get_text, get_original, get_speaker, get_language, get_mismatch = (
        create_sorted_lookup(source, n) for n in names
    )
    has_text, has_original, has_speakers, has_languages, _ = map(source.has_file, names)
    has_original &= text_file != "text.original"
    genders = source.read_table("spk2gender") if source.has_file("spk2gender") else None

    language = "und" if has_languages else None
    if (lang := source.read_tokenizer_options().get("lang")) not in (None, "und", BY_UTTERANCE):
        language = lang
    flag_tables = list_flag_tables(source)
    if source.has_file(FLAGS_FILENAME):  # It overrides `no_speech`, but may precede an alignment.
        flag_tables = [FLAGS_FILENAME, *(name for name in flag_tables if name != "flags.vad")]
    flags = read_flags(source, flag_tables)
    has_words = has_text and source.has_file("ctm")
    get_words = _create_word_lookup(source.get_path("ctm")) if has_words else None

    def get_labels(id_: str) -> Labels:
        if (text := get_text(id_)) is None and has_text:
            raise DataError(f"it is not in {source.path / text_file}. Run uttprep fix_data_dir")
        speaker = (get_speaker(id_) if has_speakers else source.utt2spk.get(id_)) or id_
        extra = {
            "text_original": (get_original(id_) or "") if has_original else None,
            "mismatch": _parse_mismatch(get_mismatch(id_)),
            "flags": flags.get(id_, []) if flag_tables else None,
            # pyarrow cannot infer one type from empty lists and lists of objects.
            "words": (get_words(id_) or None) if get_words else None,
        }
        gender = None if genders is None else genders.get(speaker, "")
        return Labels(text, speaker, get_language(id_) or language, gender, extra)

    return get_labels


def _parse_mismatch(value: str | None) -> float | None:
    try:
        return float(value) if value and math.isfinite(float(value)) else None
    except ValueError:
        raise DataError(f"its score in utt2mismatch, {value!r}, is not a number") from None


def _create_word_lookup(path: Path) -> Callable[[str], list[Entry]]:
    """The lookup takes ids in sorted order, so that a sorted `ctm` need not fit in memory."""
    get_key = attrgetter("key")
    is_sorted = sum(a > b for a, b in pairwise(map(get_key, read_ctm(path)))) == 0
    groups = groupby(read_ctm(path) if is_sorted else sorted(read_ctm(path), key=get_key), get_key)
    group = next(groups, None)

    def get_words(id_: str) -> list[Entry]:
        nonlocal group
        while group and group[0] < id_:
            group = next(groups, None)
        words = group[1] if group and group[0] == id_ else ()
        return [
            {"word": w.word, "start": w.start, "end": round(w.end, 6), "confidence": w.confidence}
            for w in words
        ]

    return get_words


def _wrap_with_timestamps(
    get_labels: Callable[[str], Labels], source: DataDir, overlong_ids: list[str]
) -> Callable[[str], Labels]:
    get_text, get_phrases = (create_sorted_lookup(source, n) for n in ("text", PHRASES_FILENAME))

    def get_timed_labels(id_: str) -> Labels:
        labels, phrases = get_labels(id_), parse_phrases(get_phrases(id_) or "")
        text, seconds = get_text(id_) or "", measure_duration(source, id_)
        text = insert_timestamps(labels.text or "", text, phrases, seconds)
        if has_too_many_tokens(text):
            overlong_ids.append(id_)
            labels.extra["flags"] = [*(labels.extra["flags"] or ()), "too_many_tokens"]
        return labels._replace(text=text)

    return get_timed_labels


def open_manifest(path: Path, stack: ExitStack) -> io.BufferedIOBase:
    file = stack.enter_context(path.open("wb"))
    if path.suffix != ".gz":
        return file
    # Without a timestamp, the same input gives the same bytes.
    return stack.enter_context(gzip.GzipFile("", "wb", _GZIP_LEVEL, file, mtime=0))
