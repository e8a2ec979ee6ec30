#!/usr/bin/env python3
"""Map the times of a CTM or of TextGrids between trimmed and original audio.

Reads:   DIR/time_map, or else DIR/segments;
         IN, which is a CTM, a TextGrid named ID.TextGrid, or a directory of those
Writes:  OUT, of the same kind; a directory if one TextGrid covers several utterances
Example: uttprep map_times --to original out/final trimmed.ctm original.ctm
"""

import sys
from collections.abc import Collection
from pathlib import Path
from typing import Annotated, Literal

from uttprep.cli.script import command
from uttprep.datadir.directory import DataDir
from uttprep.errors import DataError, UsageError, format_count, format_truncated_list
from uttprep.filesystem.atomic import write_atomically
from uttprep.filesystem.filenames import escape_stem, escape_stems
from uttprep.filesystem.text import stream_text
from uttprep.importers.ids import sanitize_id
from uttprep.options import Options, PathArgument, Syntax
from uttprep.program import log
from uttprep.trimming.ctm_mapping import CtmMapper, read_ctm_names
from uttprep.trimming.textgrid_mapping import map_textgrids
from uttprep.trimming.time_mapping import TimeMapper

_STDIN, _STDOUT = Path("/dev/stdin"), Path("/dev/stdout")
_STREAM_DIRECTORIES = (Path("/dev"), Path("/dev/fd"), Path("/proc/self/fd"))


class MapTimesOptions(Options):
    to: Annotated[Literal["original", "trimmed"], "the timeline of OUT"]
    relative_to: Annotated[
        Literal["recording", "utterance"],
        "where the source had `segments`, whose ids and times the original side uses",
    ] = "recording"
    id: Annotated[str | None, "the id that a single TextGrid annotates, if not its file name"] = (
        None
    )
    on_error: Annotated[
        Literal["stop", "skip"], "on bad lines or files, stop, or omit them and continue"
    ] = "stop"


@command(MapTimesOptions)
def map_times(
    directory: Annotated[
        PathArgument,
        "a data directory from trim_silence, segment_data or a later stage",
        Syntax("DIR"),
    ],
    src: Annotated[PathArgument, "the annotation to map; - for a piped CTM", Syntax("IN")],
    dst: Annotated[PathArgument, "the mapped annotation; - for stdout", Syntax("OUT")],
    options: MapTimesOptions,
) -> None:
    source, target = _STDIN if src == "-" else Path(src), _STDOUT if dst == "-" else Path(dst)
    real_source, real_target = source.resolve(), target.resolve()
    is_parent = real_target == real_source.parent and has_textgrid_suffix(real_source)
    if is_parent or real_target.is_relative_to(real_source):
        raise UsageError("OUT would replace IN, or lie among its files. Choose another OUT.")
    data, by_recording = DataDir(directory), options.relative_to == "recording"
    mapper = TimeMapper(data, options.to == "original", by_recording)
    if contains_textgrids(source):
        keys = find_textgrids(source, options.id, mapper.maps.keys() | mapper.timelines.keys())
        files = name_textgrids(map_textgrids(keys, mapper), source, target)
    else:
        names = read_ctm_names(data) if by_recording else {}
        files = {target: CtmMapper(mapper, names).map_file(source)}

    if (errors := mapper.errors) and (options.on_error == "stop" or not mapper.written_count):
        raise DataError(
            f"{format_count(len(errors), 'problem')}:\n{format_truncated_list(errors, 10)}\n"
            "Correct the cause, or add --on-error skip to omit these."
        )
    for path, text in files.items():
        write_output(path, text)
    if omitted := errors + mapper.omitted:
        log.warning(f"omitted {len(omitted):,}:\n{format_truncated_list(omitted)}")
    if count := mapper.collapsed_count:
        log.warning(f"{format_count(count, 'word')} in removed audio got a duration of 0")
    if not is_stream(target):
        labels = format_count(mapper.written_count, "label")
        log.info(f"{labels} in {options.to} time; wrote {target}")


def has_textgrid_suffix(path: Path) -> bool:
    return path.suffix.lower() == ".textgrid"


def contains_textgrids(path: Path) -> bool:
    if path.is_dir() or has_textgrid_suffix(path):
        return True
    chunks = () if is_stream(path) else stream_text(path)  # A stream can be read only once.
    return next(filter(None, chunks), "").lstrip().startswith('File type = "ooText')


def find_textgrids(source: Path, given_id: str | None, keys: Collection[str]) -> dict[Path, str]:
    """The id of each file, whose stem is the id or that of its trimmed or original audio file."""
    paths = [source]
    if source.is_dir():
        if given_id:
            raise UsageError("--id is for a single TextGrid, and IN is a directory.")
        matches = sorted(filter(has_textgrid_suffix, source.rglob("[!.]*")))
        if not (paths := [path for path in matches if path.is_file()]):
            raise DataError(f"{source} contains no file named ID.TextGrid.")
    ids = {escape_stem(key): key for key in keys} if any("~" in p.stem for p in paths) else {}
    for stem in {path.stem for path in paths}.difference(keys, ids):
        if sanitize_id(stem) in keys:
            ids[stem] = sanitize_id(stem)
    return {path: given_id or ids.get(path.stem, path.stem) for path in paths}


def name_textgrids(texts: dict[str, str], source: Path, target: Path) -> dict[Path, str]:
    """`texts` is by id. `target` is the only file, or their directory."""
    if len(texts) > 1 and has_textgrid_suffix(target):
        raise UsageError(f"this gives {len(texts):,} TextGrids, so OUT must name a directory.")
    is_file = has_textgrid_suffix(target) or not (source.is_dir() or target.is_dir())
    if is_file and len(texts) == 1:
        return {target: next(iter(texts.values()))}
    stems = escape_stems(texts)
    return {target / f"{stems.get(key, key)}.TextGrid": text for key, text in texts.items()}


def is_stream(path: Path) -> bool:
    """Such as /dev/stdout, which must not be replaced even if it is redirected to a file."""
    return path.parent in _STREAM_DIRECTORIES or path.is_fifo()


def write_output(path: Path, text: str) -> None:
    if path == _STDOUT:  # If reopened, a redirected stdout would be overwritten by later output.
        sys.stdout.buffer.write(text.encode())
    elif is_stream(path):
        with path.open("a", encoding="utf-8") as stream:
            stream.write(text)
    elif path.is_dir():
        raise UsageError(f"{path} is a directory. Name the file to write.")
    else:
        path.resolve().parent.mkdir(parents=True, exist_ok=True)
        with write_atomically(path.resolve()) as temporary_path:
            temporary_path.write_text(text, "utf-8")


if __name__ == "__main__":
    raise SystemExit(map_times.main())
