"""The files of SRC whose content depends on the audio's timeline: mapped, kept or omitted."""

from collections.abc import Iterator
from fnmatch import fnmatch
from itertools import groupby
from operator import attrgetter

from uttprep.annotations.ctm import format_ctm_line, read_ctm
from uttprep.datadir.directory import DataDir
from uttprep.datadir.schema import Scope
from uttprep.datadir.table import read_table, write_lines
from uttprep.errors import DataError
from uttprep.stage.output import StageOutput
from uttprep.trimming.ctm_names import CTM_NAMES_FILENAME, derive_ctm_names
from uttprep.trimming.options import TrimSettings
from uttprep.trimming.time_map import TimeMap

# spkN.scp and the like are ESPnet's audio that is aligned with wav.scp.
_OF_UTTERANCE_SAMPLES = (
    "feats.scp cmvn.* utt2num_frames speech_shape flags spk[0-9].scp noise[0-9].scp "
    f"dereverb[0-9].scp {CTM_NAMES_FILENAME}"
)
_OF_UTTERANCE_TIMES = "vad.* ctm utt2untranscribed"
_OF_RECORDING_FORMAT = "utt2fs audio_format utt2channel"
_OF_RECORDING_TIMES = "segments reco2dur reco2file_and_channel stm *.stm rttm *.rttm *.ctm"


def keeps_scoring_timeline(source: DataDir) -> bool:
    """Whether converting whole recordings keeps sclite's files valid, and the audio mono."""
    has_scoring_files = source.has_file("stm") or source.has_file("reco2file_and_channel")
    if not (has_scoring_files and source.has_file("segments")):
        return False
    pairs = {(each.recording, source.channels.get(key)) for key, each in source.segments.items()}
    return len(pairs) == len(dict(pairs))


def update_derived_files(source: DataDir, output: StageOutput, settings: TrimSettings) -> None:
    is_trimmed, writes_audio = settings.mode != "none", settings.mode != "segments"
    splits_recordings = source.has_file("segments") and not settings.writes_segments
    moves_recordings = splits_recordings or (is_trimmed and writes_audio)
    written = set()
    if names := derive_ctm_names(source):
        rows = {key: " ".join(name) for key, name in names.items() if key not in output.dropped}
        output.write_table(CTM_NAMES_FILENAME, rows)
        written.add(CTM_NAMES_FILENAME)
    if not writes_audio and source.channels and not source.has_file("utt2channel"):
        rows = {key: str(index) for key, index in source.channels.items()}
        output.write_table(
            "utt2channel", {k: v for k, v in rows.items() if k not in output.dropped}
        )
    if settings.writes_segments:
        written.add("segments")
    patterns = [
        *_OF_UTTERANCE_SAMPLES.split(),
        *_OF_UTTERANCE_TIMES.split() * is_trimmed,
        *_OF_RECORDING_FORMAT.split() * writes_audio,
        *_OF_RECORDING_TIMES.split() * moves_recordings,
    ]
    if source.has_file("ctm") and (is_trimmed or moves_recordings):
        patterns.append("ctm")
        if _map_alignment(source, output):
            written.add("ctm")
    for name in sorted(set(source.list_files()) - written):
        if any(fnmatch(name, pattern) for pattern in patterns):
            output.omit_files([name], "stale for the new audio")
        elif splits_recordings and source.get_scope(name) is Scope.RECORDING:
            output.omit_files([name], "each utterance is now a separate recording")


def _map_alignment(source: DataDir, output: StageOutput) -> bool:
    """Write `ctm` on the trimmed timeline. False if it is not a CTM of these utterances."""
    time_maps = read_table(output.staging_directory / "time_map")

    def generate_lines() -> Iterator[str]:
        for key, words in groupby(read_ctm(source.get_path("ctm")), attrgetter("key")):
            if key not in output.dropped:
                time_map = TimeMap.parse(time_maps.get(key, ""))
                for word in words:
                    start, end = time_map.to_trimmed(word.start, word.end)
                    yield format_ctm_line(word._replace(start=start, end=end))

    try:
        write_lines(output.staging_directory / "ctm", generate_lines())
    except DataError:
        (output.staging_directory / "ctm").unlink()
        return False
    return True
