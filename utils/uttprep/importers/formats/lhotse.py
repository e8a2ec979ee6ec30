"""Lhotse manifests: recordings with their supervisions, or cuts."""

import os
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

from uttprep.errors import DataError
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
_LABEL_KEYS = ("speaker", "language", "gender")
_LOCATOR_SAMPLE_SIZE = 1000

type _Object = dict[str, Any]


class _Source(NamedTuple):
    """One file or command of a recording."""

    name: str
    audio: str
    channels: list[int]
    duration: float


def plan_import(source: CorpusSource, options: ImportOptions) -> ImportPlan | None:
    manifests = _classify_manifests(source.root, source.files, options.encoding)
    if source.is_file and manifests.keys() & {"recordings", "supervisions"}:
        manifests = _find_counterpart(source, options.encoding) | manifests
    if not manifests:
        return None
    if list(manifests) == ["supervisions"]:
        raise DataError(f"{source.path}: Lhotse supervisions need recordings beside them.")
    # Cuts are derived from the other two.
    manifests.pop("cuts" if "recordings" in manifests else "supervisions", None)
    for kind, files in manifests.items():
        if len(files) > 1:
            raise source.build_selection_error(f"several Lhotse {kind} manifests", files)
    paths = {kind: f"{source.root}/{files[0]}" for kind, files in manifests.items()}
    corpus = _ManifestReader(source.root, options).read_corpus(paths)
    audio = {u.audio: None for u in corpus.utterances if u.audio not in corpus.commands}
    return ImportPlan([*paths.values(), *audio], lambda _: corpus)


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
    swapped = name.replace("recordings", "supervisions"), name.replace("supervisions", "recordings")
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

        def locate_utterance(utterance: Utterance) -> Utterance:
            audio = utterance.audio
            return utterance._replace(
                audio=audio if audio in corpus.commands else locator.find_audio(audio),
                span=utterance.span if self._is_segmented else None,
                channel=utterance.channel if self._is_multichannel else None,
            )

        if any(utterance.text is not None for utterance in corpus.utterances):
            corpus.skip_untranscribed()
        corpus.update_utterances(locate_utterance)
        return corpus

    def _read_manifest(self, path: str, add: Callable[[_Object, str], None]) -> None:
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
        recordings: dict[str, list[_Source]] = {}
        unsupervised: dict[str, str] = {}

        def add_recording(recording: _Object, location: str) -> None:
            id_, sources = str(recording["id"]), self._parse_sources(recording)
            if recordings.setdefault(id_, sources) != sources:
                del recordings[id_], unsupervised[id_]
                raise DataError(f"recording {id_} is defined twice")
            unsupervised[id_] = location

        def add_supervision(supervision: _Object, location: str) -> None:
            if not (sources := recordings.get(id_ := supervision["recording_id"])):
                raise DataError(f"there is no valid recording {id_}")
            unsupervised.pop(id_, None)
            self._add_supervision({"channel": "0"} | supervision, sources, location)

        self._read_manifest(recordings_path, add_recording)
        if supervisions_path:
            self._read_manifest(supervisions_path, add_supervision)
        for id_, location in unsupervised.items():
            if supervisions_path:
                reason = f"{location}: no supervision"
                self._corpus.skipped.append(SkippedUtterance(id_, "", reason))
                continue
            for name, _, channels, duration in recordings[id_]:
                whole = {"id": name, "start": 0, "duration": duration, "channel": channels}
                self._add_supervision(whole, recordings[id_], location)

    def _add_cut(self, cut: _Object, location: str) -> None:
        if "recording" not in cut:
            raise DataError(f"this {cut.get('type', 'cut')} has no recording. Save its audio first")
        sources = self._parse_sources(cut["recording"])
        whole = {"id": cut["id"], "start": 0, "duration": cut["duration"]}
        for supervision in cut["supervisions"] or [whole]:
            start = float(cut["start"]) + float(supervision["start"])
            defaults = {"channel": cut.get("channel", "0")}
            self._add_supervision(defaults | supervision | {"start": start}, sources, location)

    def _add_supervision(self, value: _Object, sources: list[_Source], location: str) -> None:
        start = round(float(value["start"]), 6)
        end = round(start + float(value["duration"]), 6)
        if not 0 <= start < end < 1e7:
            raise DataError(f"it starts at {start:g} s and ends at {end:g} s")
        source, channel = _select_source(sources, value["channel"])
        self._is_multichannel |= channel is not None and len(source.channels) > 1
        omitted_seconds = max(start, abs(end - source.duration))
        self._is_segmented |= omitted_seconds > _WHOLE_RECORDING_TOLERANCE_SECONDS
        text = None if value.get("text") is None else str(value["text"])
        speaker, language, gender = (str(value.get(key) or "") for key in _LABEL_KEYS)
        fields = text, location, speaker, (start, end), language, gender, channel, source.name
        self._corpus.utterances.append(Utterance(str(value["id"]), source.audio, *fields))

    def _parse_sources(self, recording: _Object) -> list[_Source]:
        for transform in recording.get("transforms") or ():
            if (name := transform["name"]) not in ("Resample", "Volume"):
                raise DataError(f"the transform {name} is not supported. Save the audio first")
        sources = []
        for source in recording["sources"]:
            kind, audio = source["type"], str(source["source"])
            if kind not in ("file", "command"):
                raise DataError(f"sources of type {kind} are not supported. Save them as files")
            if not (channels := list(map(int, source["channels"]))) or not audio:
                raise DataError("a source has no channels or no path")
            if kind == "command":
                audio = f"{' '.join(audio.splitlines()).strip()} |"
                self._corpus.commands.add(audio)
            suffix = f"-{channels[0]}" if len(recording["sources"]) > 1 else ""
            duration = float(recording["duration"])
            sources.append(_Source(f"{recording['id']}{suffix}", audio, channels, duration))
        return sources


def _select_source(sources: list[_Source], channel: Any) -> tuple[_Source, int | None]:
    """The source that has the Lhotse channel ids, and the index in it; None for all channels."""
    ids = list(map(int, channel if isinstance(channel, list) else [channel]))
    for source in sources:
        if len(ids) == 1 and ids[0] in source.channels:
            return source, source.channels.index(ids[0])
        if sorted(ids) == sorted(source.channels):
            return source, None
    raise DataError(f"channels {ids} are not one channel or one source of the recording")


FORMAT = CorpusFormat(40, plan_import)
