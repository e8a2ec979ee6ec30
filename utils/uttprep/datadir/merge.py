"""Merge the files of several data directories."""

import shutil
from codecs import BOM_UTF8
from collections.abc import Collection, Iterable, Iterator, Sequence
from io import BytesIO
from itertools import chain, groupby
from operator import itemgetter
from pathlib import Path

from uttprep.datadir.directory import DataDir, get_first_field
from uttprep.datadir.schema import ASIDE_SUFFIX, TOKENIZER_FILENAME, WORD_COUNT_FILENAMES, get_spec
from uttprep.datadir.table import join_lines, read_blocks, write_blocks
from uttprep.datadir.word_counts import has_word_counts, write_word_counts
from uttprep.errors import DataError, format_count, format_truncated_list
from uttprep.program import log


def check_required_tables(sources: Sequence[DataDir]) -> None:
    """Kaldi would omit `text` or `wav.scp` for all sources if one of them lacks it."""
    for name in "text", "wav.scp":
        lacking = [source for source in sources if not source.has_file(name)]
        if 0 < len(lacking) < len(sources):
            raise DataError(
                f"{lacking[0].path} has no {name}, but other sources do. Add it, or add "
                f"--skip-fix true for a {name} that lists only the utterances of those sources."
            )


def merge_files(sources: Sequence[DataDir], directory: Path, extra_tables: Collection[str]) -> None:
    """Write every file except spk2utt. Tables are sorted, and duplicate lines merged."""
    names = {"utt2spk", *chain.from_iterable(source.list_files() for source in sources)}
    for name in sorted(names - {"spk2utt"}, key=lambda name: (name in WORD_COUNT_FILENAMES, name)):
        paths = [source.get_path(name) for source in sources if source.has_file(name)]
        lacking = [source for source in sources if not source.has_file(name)]
        spec = get_spec(name)
        is_table = name in extra_tables or spec.scope
        word_counts = [has_word_counts(source, name) for source in sources if not is_table]
        if word_counts and all(word_counts):
            write_word_counts(directory, [name], sources)
        elif any(word_counts):
            log.info(f"omitted {name}, because some sources have no such word counts")
        elif is_table or any(source.get_scope(name) for source in sources if source not in lacking):
            target = directory / name
            may_be_partial = spec.is_sparse or spec.on_merge != "aside"
            if lacking and not (may_be_partial or name.endswith(ASIDE_SUFFIX)):
                target = directory / (name + ASIDE_SUFFIX)
                log.warning(f"wrote {name} as {target.name}, because {lacking[0].path} has none")
            paths.insert(0, target)  # NAME.aside may already exist.
            write_blocks(
                target, _merge_rows(sources, name) if is_table else _merge_keyed_lines(paths)
            )
        elif name == TOKENIZER_FILENAME and lacking:  # Its language may not be that of the others.
            log.info(f"omitted {name}, because {lacking[0].path} has none")
        elif len({path.read_bytes().strip() for path in paths}) == 1:
            shutil.copyfile(paths[0], directory / name)
        elif name == "frame_shift" and all(source.has_file("feats.scp") for source in sources):
            raise DataError("the sources differ in frame_shift, so their features cannot be mixed.")
        else:
            log.warning(f"omitted {name}, because it differs between the sources")


def _read_lines(source: DataDir, name: str) -> Iterator[bytes]:
    """The lines of a table, or default lines if `source` does not have it."""
    if source.has_file(name):
        blocks = read_blocks(source.get_path(name))
        return chain.from_iterable(BytesIO(block.data) for block in blocks)
    if get_spec(name).on_merge == "text":
        return _read_lines(source, "text")
    if get_spec(name).on_merge != "generate":
        return iter(())
    utts = source.utterance_ids.keys
    if name == "utt2spk":
        return source.indexed_utt2spk.iter_lines()
    if name != "segments":
        return (b"%b %b\n" % (utt, utt) for utt in utts)
    ends: Iterable[bytes] = [b""] * len(utts)
    if source.has_file("utt2dur"):
        ends = source.read_indexed_table("utt2dur").iter_field(1, 2)
    return (b"%b %b 0 %b\n" % (utt, utt, end or b"-1") for utt, end in zip(utts, ends, strict=True))


def _merge_rows(sources: Iterable[DataDir], name: str) -> Iterator[bytes]:
    # Line order equals key order, because space and newline sort before all characters of an id.
    lines = sorted(chain.from_iterable(_read_lines(source, name) for source in sources))
    return join_lines(map(itemgetter(0), groupby(lines)))


def _merge_keyed_lines(paths: Iterable[Path]) -> Iterator[bytes]:
    """Merge files such as stm, which have several lines per key, with a stable sort."""
    lines: list[bytes] = []
    seen: set[bytes] = set()
    for source in filter(Path.exists, paths):
        source_lines = source.read_bytes().removeprefix(BOM_UTF8).splitlines()
        lines += (line for line in source_lines if line.strip() and line not in seen)
        seen.update(source_lines)
    lines.sort(key=lambda line: "" if line.startswith((b";;", b"#")) else get_first_field(line))
    return (line + b"\n" for line in lines)


def build_merge_error(sources: Sequence[DataDir], name: str, keys: Collection[bytes]) -> DataError:
    examples = {key.decode(): list[str]() for key in sorted(keys)[:3]}
    for source in sources:
        path = source.path / name
        origin = path if path.is_file() else f"{source.path}, which has no {name}"
        for line in map(bytes.decode, _read_lines(source, name)):
            if (key := line.split(None, 1)[0]) in examples:
                examples[key].append(f"{origin}: {line.rstrip()[:200]}")
    return DataError(
        f"the sources have conflicting values for {format_count(len(keys), 'id')} in {name}:\n"
        f"{format_truncated_list(list(chain.from_iterable(examples.values())), 10)}\n"
        "Give different utterances and recordings different ids, or remove one of each pair."
    )
