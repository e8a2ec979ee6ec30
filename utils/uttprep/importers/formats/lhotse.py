"""Lhotse manifests: recordings with their supervisions, or cuts."""

import os
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

from uttprep.errors import DataError, format_truncated_list
from uttprep.importers.corpus import Corpus, ImportPlan, SkippedUtterance, Utterance
from uttprep.importers.files import CorpusSource, filter_by_extension
from uttprep.importers.formats.json_records import JSON_EXTENSIONS, read_values
from uttprep.importers.options import ImportOptions
from uttprep.importers.registry import CorpusFormat
from uttprep.importers.table.locate import AudioLocator

_REQUIRED_KEYS = {
    "cuts": [{"supervisions", "start", "duration"}, {"tracks", "type"}],
    "recordings": [{"sources", "sampling_rate"}],
    "supervisions": [{"id", "recording_id", "start", "duration"}],
}
# Among more JSON files than this, only those named for a manifest type are inspected.
_MAX_INSPECTED_FILES = 8
_WHOLE_RECORDING_TOLERANCE_SECONDS = 0.001
_LOCATOR_SAMPLE_SIZE = 1000


class _Source(NamedTuple):
    kind: str
    channels: list[int]
    value: str


class _Recording(NamedTuple):
    id: str
    duration: float
    sources: list[_Source]

    def get_source_name(self, source: _Source) -> str:
        return self.id if len(self.sources) == 1 else f"{self.id}-{source.channels[0]}"


def plan_import(source: CorpusSource, options: ImportOptions) -> ImportPlan | None:
    manifests = _classify_manifests(source.root, source.files, options.encoding)
    if source.is_file and manifests.keys() & {"recordings", "supervisions"}:
        manifests = _find_counterpart(source, options.encoding) | manifests
    if "recordings" in manifests:
        manifests.pop("cuts", None)  # Cuts are derived from the other two.
    elif "cuts" in manifests:
        manifests.pop("supervisions", None)
    elif "supervisions" in manifests:
        raise DataError(
            f"{source.path}: Lhotse supervisions need a recordings manifest beside them."
        )
    else:
        return None
    for kind, files in manifests.items():
        if len(files) > 1:
            raise DataError(
                f"{source.root} contains several Lhotse {kind} manifests:\n"
                f'{format_truncated_list(files)}\nGive one as SRC, or use --sets "NAME=FILE ...".'
            )
    paths = {kind: f"{source.root}/{files[0]}" for kind, files in manifests.items()}
    corpus = _ManifestReader(source.root, options).read_corpus(paths)
    audio = {utterance.audio: None for utterance in corpus.utterances}
    return ImportPlan(
        [*paths.values(), *(p for p in audio if p not in corpus.commands)], lambda: corpus
    )


def _classify_manifests(root: str, files: Sequence[str], encoding: str) -> dict[str, list[str]]:
    files = filter_by_extension(files, JSON_EXTENSIONS)
    if len(files) > _MAX_INSPECTED_FILES:
        files = [file for file in files if any(k in os.path.basename(file) for k in _REQUIRED_KEYS)]
    manifests: dict[str, list[str]] = {}
    for file in files:
        with suppress(DataError, StopIteration):
            _, first = next(read_values(f"{root}/{file}", encoding)[0])
            keys = set(first) if isinstance(first, dict) else set()
            kinds = (k for k, sets in _REQUIRED_KEYS.items() if any(s <= keys for s in sets))
            # An ordinary table may have the keys of a supervision, along with an audio path.
            if not keys & {"audio_filepath", "audio", "path", "wav", "file", "file_name"}:
                manifests.setdefault(next(kinds), []).append(file)
    return manifests


def _find_counterpart(source: CorpusSource, encoding: str) -> dict[str, list[str]]:
    name = source.files[0]
    swapped = {
        name.replace("recordings", "supervisions"),
        name.replace("supervisions", "recordings"),
    }
    siblings = [file for file in sorted(os.listdir(source.root)) if file != name]
    files = [file for file in siblings if file in swapped] or siblings
    manifests = _classify_manifests(source.root, files, encoding)
    return {kind: files for kind, files in manifests.items() if kind != "cuts"}


class _ManifestReader:
    def __init__(self, root: str, options: ImportOptions) -> None:
        self._options = options
        self._corpus = Corpus(root, names_are_ids=True, keeps_valid_ids=True)
        self._is_segmented = self._is_multichannel = False

    def read_corpus(self, paths: Mapping[str, str]) -> Corpus:
        corpus = self._corpus
        if "cuts" in paths:
            self._read_manifest(paths["cuts"], self._add_cut)
        else:
            self._read_recordings(paths["recordings"], paths.get("supervisions"))
        files = [u.audio for u in corpus.utterances[:_LOCATOR_SAMPLE_SIZE]]
        directory = os.path.dirname(next(iter(paths.values())))
        locator = AudioLocator(directory, corpus.root, self._options.audio_dir, files)
        utterances, corpus.utterances = corpus.utterances, []
        is_transcribed = any(utterance.text is not None for utterance in utterances)
        for utterance in utterances:
            if is_transcribed and utterance.text is None:
                corpus.skipped.append(utterance.as_skipped("no transcript"))
                continue
            try:
                if (audio := utterance.audio) not in corpus.commands:
                    audio = locator.find_audio(audio)
            except DataError as error:
                corpus.errors.append(utterance.as_skipped(str(error)))
                continue
            span = utterance.span if self._is_segmented else None
            channel = utterance.channel if self._is_multichannel else None
            corpus.utterances.append(utterance._replace(audio=audio, span=span, channel=channel))
        return corpus

    def _read_manifest(self, path: str, add: Callable[[dict[str, Any], str], None]) -> None:
        values, unit = read_values(path, self._options.encoding)
        for number, value in values:
            location = f"{os.path.basename(path)} {unit} {number}"
            try:
                if isinstance(value, DataError):
                    raise value
                add(value, location)
                continue
            except DataError as error:
                cause = str(error)
            except KeyError as error:
                cause = f"the key {error} is missing"
            except (TypeError, ValueError, AttributeError) as error:
                cause = f"invalid value ({error})"
            name = str(value.get("id", "")) if isinstance(value, dict) else ""
            error_entry = SkippedUtterance(name or f"line{number}", "", f"{location}: {cause}")
            self._corpus.errors.append(error_entry)

    def _read_recordings(self, recordings_path: str, supervisions_path: str | None) -> None:
        recordings: dict[str, _Recording] = {}
        unsupervised: dict[str, str] = {}

        def add_recording(value: dict[str, Any], location: str) -> None:
            recording = _parse_recording(value)
            if recordings.setdefault(recording.id, recording) != recording:
                del recordings[recording.id], unsupervised[recording.id]
                raise DataError(f"recording {recording.id} is defined twice")
            unsupervised[recording.id] = location

        def add_supervision(value: dict[str, Any], location: str) -> None:
            if not (recording := recordings.get(value["recording_id"])):
                raise DataError(f"there is no valid recording {value['recording_id']}")
            unsupervised.pop(recording.id, None)
            self._add_supervision({"channel": "0"} | value, recording, 0.0, location)

        self._read_manifest(recordings_path, add_recording)
        if supervisions_path:
            self._read_manifest(supervisions_path, add_supervision)
        for id_, location in unsupervised.items():
            if supervisions_path:
                self._corpus.skipped.append(
                    SkippedUtterance(id_, "", f"{location}: no supervision")
                )
                continue
            for source in (recording := recordings[id_]).sources:
                name = recording.get_source_name(source)
                whole = {"id": name, "start": 0, "duration": recording.duration}
                self._add_supervision(
                    whole | {"channel": source.channels}, recording, 0.0, location
                )

    def _add_cut(self, cut: dict[str, Any], location: str) -> None:
        if "recording" not in cut:
            raise DataError(f"this {cut.get('type', 'cut')} has no recording. Save its audio first")
        recording = _parse_recording(cut["recording"])
        whole = {"id": cut["id"], "start": 0, "duration": cut["duration"]}
        for supervision in cut["supervisions"] or [whole]:
            supervision = {"channel": cut.get("channel", "0")} | supervision
            self._add_supervision(supervision, recording, float(cut["start"]), location)

    def _add_supervision(
        self, value: Mapping[str, Any], recording: _Recording, offset: float, location: str
    ) -> None:
        """`offset` is the start of the enclosing cut, to which a supervision's time is relative."""
        start = round(offset + float(value["start"]), 6)
        end = round(start + float(value["duration"]), 6)
        if not 0 <= start < end < 1e7:
            raise DataError(f"it starts at {start:g} s and ends at {end:g} s")
        source, channel = _select_source(recording, value["channel"])
        audio = source.value
        if source.kind == "command":
            audio = f"{' '.join(audio.splitlines()).strip()} |"
            self._corpus.commands.add(audio)
        self._is_multichannel |= channel is not None and len(source.channels) > 1
        if max(start, abs(end - recording.duration)) > _WHOLE_RECORDING_TOLERANCE_SECONDS:
            self._is_segmented = True
        name = recording.get_source_name(source)
        text = None if value.get("text") is None else str(value["text"])
        speaker, language, gender = (
            str(value.get(k) or "") for k in ("speaker", "language", "gender")
        )
        self._corpus.utterances.append(
            Utterance(
                str(value["id"]),
                audio,
                text,
                location,
                speaker,
                (start, end),
                language,
                gender,
                channel,
                name,
            )
        )


def _parse_recording(value: Mapping[str, Any]) -> _Recording:
    for transform in value.get("transforms") or ():
        if transform["name"] not in ("Resample", "Volume"):
            raise DataError(
                f"the transform {transform['name']} is not supported. Save the audio first"
            )
    sources = [
        _Source(source["type"], list(map(int, source["channels"])), str(source["source"]))
        for source in value["sources"]
    ]
    for source in sources:
        if source.kind not in ("file", "command"):
            raise DataError(f"sources of type {source.kind} are not supported. Save them as files")
        if not source.channels or not source.value:
            raise DataError("a source has no channels or no path")
    return _Recording(str(value["id"]), float(value["duration"]), sources)


def _select_source(recording: _Recording, channel: Any) -> tuple[_Source, int | None]:
    """The source that has the Lhotse channel ids, and the index in it; None for all channels."""
    ids = list(map(int, channel if isinstance(channel, list) else [channel]))
    for source in recording.sources:
        if len(ids) == 1 and ids[0] in source.channels:
            return source, source.channels.index(ids[0])
        if sorted(ids) == sorted(source.channels):
            return source, None
    raise DataError(f"channels {ids} are not one channel or one source of recording {recording.id}")


FORMAT = CorpusFormat(40, plan_import)
