"""The word times and confidences that align_text wrote."""

from collections.abc import Iterator, Set
from itertools import groupby
from operator import itemgetter

from uttprep.alignment.mismatch import DOUBTFUL_CONFIDENCE
from uttprep.annotations.ctm import CtmWord, parse_ctm_line
from uttprep.datadir.directory import DataDir
from uttprep.datadir.lookup import scan_rows
from uttprep.errors import DataError


def iterate_words(data: DataDir, ids: Set[str]) -> Iterator[tuple[str, list[CtmWord]]]:
    """The words of each of `ids` in the directory's `ctm`, with times in its own audio."""
    rows = scan_rows(data.path / "ctm", ids) if ids and data.has_file("ctm") else ()
    for utt, group in groupby(rows, itemgetter(0)):
        try:
            if utt in ids:
                yield utt, [parse_ctm_line(" ".join(row)) for row in group]
        except DataError as error:
            raise DataError(f"{data.path / 'ctm'}: {error}") from None


def is_low_confidence(word: CtmWord) -> bool:
    return (confidence := word.confidence) is not None and confidence < DOUBTFUL_CONFIDENCE
