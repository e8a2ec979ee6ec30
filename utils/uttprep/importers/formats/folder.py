"""A directory of audio files, each with a transcript of the same stem or with none."""

import logging
import os
import re
import shlex
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import partial
from itertools import count
from pathlib import Path

from uttprep.annotations.cues import Cue
from uttprep.audio.extensions import AUDIO_EXTENSIONS
from uttprep.errors import DataError, format_count, format_truncated_list
from uttprep.importers import pairing, registry, tiers
from uttprep.importers.corpus import Corpus, ImportPlan, Passage, SkippedUtterance, Utterance
from uttprep.importers.files import CorpusSource, filter_by_extension, is_audio, is_documentation
from uttprep.importers.formats import plain_text
from uttprep.importers.options import ImportOptions
from uttprep.importers.pairing import SUBTITLE_EXTENSIONS, FilePair, pair_files
from uttprep.importers.probe import try_read_audio_info
from uttprep.importers.registry import CorpusFormat, TableFormat, TranscriptFormat, find_format
from uttprep.importers.transcripts import ENCODING_REMEDY
from uttprep.program import log

_MAX_TIER_MESSAGES = 5
_MAX_CUE_OVERRUN_SECONDS = 3.0
_WHISPER_WINDOW_SECONDS = 30.0
# Files that commonly accompany audio, and contain no transcript.
_SIDECAR_EXTENSIONS = (
    *(".jpg", ".jpeg", ".png", ".webp", ".gif", ".svg", ".npy", ".npz", ".pt", ".pkl", ".mat"),
    *(".md5", ".sha1", ".sha256", ".asd", ".pk", ".pkf", ".sfk", ".reapeaks", ".aup3", ".pitch"),
    *(".f0", ".rttm", ".uem", ".pfsx", ".info.json", ".description", ".part", ".bak", ".log"),
    *(".cue", ".m3u", ".m3u8", ".nfo", ".mfc", ".mfcc", ".fbank", ".lf0", ".h5"),
    # Praat's acoustic analyses.
    *(".pitchtier", ".intensitytier", ".durationtier", ".amplitudetier", ".formanttier"),
    *(".formant", ".formantgrid", ".intensity", ".harmonicity", ".pointprocess", ".manipulation"),
    *(".spectrum", ".spectrogram", ".ltas", ".lpc", ".cochleagram"),
)
# These may contain transcripts even if their stem matches no audio.
_DOCUMENT_EXTENSIONS = (".doc", ".docx", ".odt", ".rtf", ".xml", ".ctm", ".mlf", ".trn", ".exb")
_UNREAD_REMEDY = (
    "Convert it to text or SRT; or give --transcript-ext with its extension if it is plain text, "
    "or --transcript-ext none to import the audio alone"
)


def plan_import(source: CorpusSource, options: ImportOptions) -> ImportPlan | None:
    """If SRC is one audio or transcript file, the corpus is that file and its counterpart."""
    if source.is_file and not is_recording_file(source.path):
        return None
    root, files = source.root, source.files
    if source.is_file:
        files = sorted(name for name in os.listdir(root) if name[0] != ".")
    audio = filter_by_extension(files, AUDIO_EXTENSIONS)
    extensions: tuple[str, ...]
    if suffix := (options.transcript_ext or "").lower().lstrip("*"):
        extensions = () if suffix == "none" else (f".{suffix}" if suffix[0].isalnum() else suffix,)
        transcripts = filter_by_extension(files, extensions)
    else:
        transcripts, extensions = find_transcripts(root, files, audio)
    if not audio:
        raise DataError(f"there is no audio in {root}: no .wav, .flac, .mp3, ... file.")

    def read_corpus(_: Path) -> Corpus:
        pairs = pair_files(audio, transcripts, extensions)
        pairs = pairing.pair_by_media_names(pairs, partial(_read_media_names, root, options))
        others = sorted(set(files) - {*audio, *transcripts}) if not suffix else []
        others = [file for file in others if not is_documentation(file)]
        if source.is_file:
            pairs = [pair for pair in pairs if source.files[0] in pair.audio + pair.transcripts]
        unread = _find_unread_transcripts(pairs, others)
        if not any(pair.audio and pair.transcripts for pair in pairs):
            _check_untranscribed(pairs, unread, [] if source.is_file else others)
        if others and not source.is_file:
            log.info(f"ignored {format_count(len(others), 'file')}, such as {others[0]}")
        with deduplicate_log(tiers.log):
            return _read_pairs(root, pairs, unread, options)

    return ImportPlan([f"{root}/{file}" for file in audio + transcripts], read_corpus)


def find_transcripts(
    root: str, files: Sequence[str], audio: Sequence[str]
) -> tuple[list[str], tuple[str, ...]]:
    """The transcript files among `files`, and the extensions by which they are paired."""
    extensions = registry.get_extensions(TranscriptFormat)
    transcripts = filter_by_extension(files, extensions)
    for definition in registry.get_formats(TranscriptFormat):
        if not (matches_content := definition.matches_content):
            continue
        candidates = filter_by_extension(files, definition.extensions)
        if matching := [file for file in candidates if matches_content(f"{root}/{file}")]:
            pairs = pair_files(audio, matching, definition.extensions)
            paired = [file for pair in pairs if pair.audio for file in pair.transcripts]
            # whisper-timestamped repeats NAME.words.json as subtitles with one word in each cue.
            stems = {file.removesuffix(".json") for file in paired if file.endswith(".words.json")}
            transcripts = [file for file in transcripts if file.rpartition(".")[0] not in stems]
            transcripts, extensions = paired + transcripts, extensions + definition.extensions
    return transcripts, extensions


def is_recording_file(path: str) -> bool:
    """Whether `path` belongs to one recording. A .txt file may be a table instead."""
    if (definition := find_format(TranscriptFormat, path)) and definition.matches_content:
        root, file = os.path.split(os.path.abspath(path))
        audio = filter_by_extension(os.listdir(root), AUDIO_EXTENSIONS)
        return bool(find_transcripts(root, [file], audio)[0])
    return is_audio(path) or (bool(definition) and path[-4:].lower() != ".txt")


@contextmanager
def deduplicate_log(logger: logging.Logger) -> Iterator[None]:
    messages: set[str] = set()

    def is_new(record: logging.LogRecord) -> bool:
        if record.getMessage() in messages or len(messages) == _MAX_TIER_MESSAGES:
            return False
        messages.add(record.getMessage())
        return True

    logger.addFilter(is_new)
    try:
        yield
    finally:
        logger.removeFilter(is_new)


def _read_media_names(root: str, options: ImportOptions, file: str) -> list[str]:
    transcript_format = find_format(TranscriptFormat, file)
    with suppress(DataError, OSError):  # It is then listed as a transcript without audio.
        if transcript_format and transcript_format.read_media_names:
            return transcript_format.read_media_names(f"{root}/{file}", options)
    return []


def _find_unread_transcripts(pairs: Sequence[FilePair], others: Sequence[str]) -> dict[str, str]:
    """For each untranscribed audio file, a file of an unsupported type that has its stem."""
    files = [f for f in others if "." in f and not f.lower().endswith(_SIDECAR_EXTENSIONS)]
    extensions = tuple({"." + file.rpartition(".")[2].lower() for file in files})
    audio = [file for pair in pairs if not pair.transcripts for file in pair.audio]
    matches = pair_files(audio, files, extensions) if audio and files else []
    return {pair.audio[0]: pair.transcripts[0] for pair in matches if all(pair)}


def _check_untranscribed(
    pairs: Sequence[FilePair], unread: dict[str, str], others: Sequence[str]
) -> None:
    if suffixes := pairing.find_transcript_suffixes(pairs):
        raise DataError(
            "no transcript has the same stem as its audio. Select their suffix with one of:\n"
            + format_truncated_list([f"--transcript-ext={shlex.quote(s)}" for s in suffixes])
        )
    if files := list(unread.values()) or filter_by_extension(others, _DOCUMENT_EXTENSIONS):
        raise DataError(f"{_describe_unread(files[0])}.")


def _describe_unread(file: str) -> str:
    kind = file.rpartition(".")[2]
    return f"{file} may be a transcript, but .{kind} files are not supported. {_UNREAD_REMEDY}"


def _read_pairs(
    root: str, pairs: Sequence[FilePair], unread: dict[str, str], options: ImportOptions
) -> Corpus:
    corpus = Corpus(root)
    is_transcribed = any(pair.transcripts for pair in pairs)
    is_transcribed |= (options.transcript_ext or "none").lower() != "none"
    paths = [(pair.audio or pair.transcripts)[0].rpartition("/") for pair in pairs]
    speakers = pairing.get_directory_speakers({path[0] for path in paths}, options.speaker_from)
    for pair, (directory, _, file) in zip(pairs, paths, strict=True):
        name, speaker = file.rpartition(".")[0], speakers[directory]
        skip = partial(SkippedUtterance, name, speaker)
        for other in pair.audio[1:]:
            corpus.excluded.append(skip(f"{other} is another format of {pair.audio[0]}"))
        if not pair.audio:
            corpus.skipped += [skip(f"no audio for {each}") for each in pair.transcripts]
        elif pair.audio[0] in unread:
            corpus.errors.append(skip(_describe_unread(unread[pair.audio[0]])))
        elif is_transcribed and not pair.transcripts:
            corpus.skipped.append(skip(f"no transcript for {pair.audio[0]}"))
        else:
            try:
                _add_recording(corpus, pair, name, speaker, options)
            except (DataError, OSError) as error:
                corpus.errors.append(skip(str(error)))
    if corpus.errors and not all((u.text or "").isascii() for u in corpus.utterances):
        # Naming another encoding would garble the files that were decoded correctly.
        remedy = f"Convert this file to {options.encoding}, the encoding of the others"
        errors = corpus.errors
        errors[:] = [e._replace(reason=e.reason.replace(ENCODING_REMEDY, remedy)) for e in errors]
    if options.speaker_from == "folder" and (nested := [s for s in speakers.values() if "/" in s]):
        log.info(
            f"each directory such as {min(nested)} is a separate speaker. If its parent is the "
            "speaker, add --speaker-from top-folder"
        )
    return corpus


def _add_recording(
    corpus: Corpus, pair: FilePair, name: str, directory_speaker: str, options: ImportOptions
) -> None:
    audio = f"{corpus.root}/{pair.audio[0]}"
    if not os.path.isfile(audio):
        raise DataError(f"{pair.audio[0]} is a broken link or not a regular file")
    if not pair.transcripts:
        corpus.utterances.append(Utterance(name, audio, None, pair.audio[0], directory_speaker))
        return
    file, passages = _read_best_transcript(corpus.root, pair, options)
    if not passages:
        reason = f"no interval of {pair.transcripts[0]} has words"
        corpus.skipped.append(SkippedUtterance(name, directory_speaker, reason))
    if timing := "approximate" if _has_approximate_times(file) else "":
        is_whisper = not file.lower().endswith(SUBTITLE_EXTENSIONS)
        passages = _clip_final_cues(passages, audio, is_whisper)
    kept = [passage for passage in passages if not passage.drop_reason]
    has_several_tiers = len({passage.tier for passage in kept}) > 1
    if options.channel_from == "tier" and has_several_tiers and None in (p.channel for p in kept):
        raise DataError(f"{file} has no order of tiers, so --channel-from tier cannot apply")
    # The name of bilingual subtitles does not say which line has that language.
    is_bilingual = options.subtitle_line in ("1", "2")
    file_language = "" if is_bilingual else pairing.get_subtitle_language(file, name)
    cue_counters = defaultdict[int | None, Iterator[int]](count)
    for passage in sorted(passages, key=lambda passage: (passage.span or (0,))[0]):
        text, span, tier, speaker, channel, language, gender, drop_reason, flag = passage
        if options.speaker_from == "tier" and tier:
            speaker = tier
        elif not speaker or options.speaker_from in ("top-folder", "none"):
            speaker = directory_speaker
            if has_several_tiers:
                speaker = f"{directory_speaker or name} {tier}"
        fields = speaker, span, language or file_language, gender, channel
        utterance = Utterance(name, audio, text, file, *fields, flag=flag)
        index = next(cue_counters[channel])
        if span:
            utterance = utterance._replace(cue_index=index, timing=timing)
        if drop_reason:
            corpus.skipped.append(utterance.as_skipped(drop_reason))
        else:
            corpus.utterances.append(utterance)


def _has_approximate_times(file: str) -> bool:
    definition = find_format(TranscriptFormat, file)
    return bool(definition and definition.has_approximate_times)


def _clip_final_cues(passages: list[Passage], audio: str, is_whisper: bool) -> list[Passage]:
    """A subtitle stays on screen after its speech, so the last may outlast the audio.

    Whisper pads its last window with silence, and may invent words there. Any other overrun means
    that the audio is truncated or another edit, which remains an error.
    """
    if not (info := try_read_audio_info(audio)):
        return passages
    duration, clipped = round(info.seconds, 3), []
    for passage in passages:
        if passage.span and not passage.drop_reason:
            start, end = passage.span
            if start < duration and end <= duration + _MAX_CUE_OVERRUN_SECONDS:
                passage = passage._replace(span=(start, min(end, duration)))
            elif is_whisper and end <= duration + _WHISPER_WINDOW_SECONDS:
                reason = f"the segment ends at {end:g} s, the audio at {duration:g} s"
                passage = passage._replace(drop_reason=f"{reason}: {passage.text[:200]}")
            else:
                return passages
        clipped.append(passage)
    return clipped


def _read_best_transcript(
    root: str, pair: FilePair, options: ImportOptions
) -> tuple[str, list[Passage]]:
    """Of several transcripts with the same words, the one with times, and then with speakers."""
    files = pair.transcripts
    versions = [(file, _read_transcript(root, file, pair.audio[0], options)) for file in files]
    if len(versions) == 1:
        return versions[0]
    texts = {_join_words(passages) for _, passages in versions}
    if len(texts) > 1 and any(map(_has_approximate_times, files)):
        from uttprep.annotations.captions import extract_speech

        # Whisper's .txt has the same labels and sound descriptions as its other files.
        texts = set()
        for _, passages in versions:
            lines = passages[0].text.split("\n") if passages and not passages[0].span else []
            cues = [Cue(2 * index, 2 * index + 1, line) for index, line in enumerate(lines)]
            texts.add(_join_words(extract_speech(cues) if cues else passages))
    if len(texts) > 1:
        raise DataError(f"{' and '.join(files)} differ. Select one with --transcript-ext")
    return max(versions, key=lambda version: _rank_detail(version[1]))


def _join_words(passages: Sequence[Passage | Cue]) -> str:
    return re.sub(r"\W+", "", "".join(passage.text for passage in passages)).casefold()


def _rank_detail(passages: Sequence[Passage]) -> tuple[bool, bool, bool]:
    has_speakers = any(passage.tier or passage.speaker for passage in passages)
    return any(p.span for p in passages), has_speakers, any(p.language for p in passages)


def _read_transcript(root: str, file: str, audio: str, options: ImportOptions) -> list[Passage]:
    transcript_format = find_format(TranscriptFormat, file) or plain_text.FORMAT
    matches_content = transcript_format.matches_content
    is_table = transcript_format is plain_text.FORMAT and find_format(TableFormat, file)
    if is_table or (matches_content and not matches_content(f"{root}/{file}")):
        raise DataError(
            f"{file} is a table, not a transcript. Join such files into one table with an audio "
            "column, and give that as SRC"
        )
    path, read_offset = f"{root}/{file}", transcript_format.read_time_offset
    try:
        passages = transcript_format.read_passages(path, options)
        offset = read_offset(path, audio, options) if read_offset else 0
    except DataError as error:
        raise DataError(str(error) if file in str(error) else f"{file}: {error}") from None
    for index, passage in enumerate(passages if offset else ()):
        if passage.span:
            start, end = (round(time + offset, 6) for time in passage.span)
            passages[index] = passage._replace(span=(start, end))
    return passages


FORMAT = CorpusFormat(100, plan_import)
