"""Validate a data directory by Kaldi's rules.

A table that is normalized, aligned with its ids and free of invalid values is accepted in bulk.
Only the others are read again, line by line.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from itertools import pairwise
from operator import itemgetter
from typing import Annotated

from uttprep.datadir.directory import DataDir
from uttprep.datadir.index import IndexedTable
from uttprep.datadir.schema import REQUIRED_TABLES, Scope, get_spec
from uttprep.datadir.table import read_blocks
from uttprep.datadir.validation.lines import REPAIR_REMEDY, check_rows
from uttprep.datadir.validation.problems import ProblemReport
from uttprep.datadir.validation.rules import UNPRINTABLE_KIND, drops_utterances, find_violations
from uttprep.errors import DataError
from uttprep.options import Count, Options

_DROP_FALLBACK = "fix_data_dir drops the affected utterances."
_ASIDE_FALLBACK = "fix_data_dir renames this file to NAME.aside."
_RENAME_REMEDY = "Prefix each id with its speaker id, as fix_data_dir --rename-utts true does."


class ValidationOptions(Options):
    """The flags of Kaldi's validate_data_dir.sh, then our own options."""

    no_feats: Annotated[bool, "feats.scp may be absent"] = True
    no_text: Annotated[bool, "text may be absent, and its problems are only warnings"] = False
    no_wav: Annotated[bool, "wav.scp may be absent"] = False
    no_spk_sort: Annotated[bool, "ids need not sort in the order of their speakers"] = False
    non_print: Annotated[bool, "text may contain unprintable characters"] = False
    check_audio: Annotated[
        bool, "also decode each recording, run each pipe, and check the times in segments"
    ] = False
    nj: Annotated[Count, "recordings to check concurrently"] = 1
    show: Annotated[Count, "examples of each kind of problem"] = 5


class Validator:
    def __init__(self, data: DataDir, options: ValidationOptions) -> None:
        self.data, self._options = data, options
        self.errors = ProblemReport(options.show, [UNPRINTABLE_KIND] if options.non_print else [])
        self.warnings = ProblemReport(options.show)
        """Problems that Kaldi accepts, such as an invalid line in a table that it does not know."""

    def check_directory(self) -> None:
        data = self.data
        self._check_required_files()
        try:
            utterance_count = len(data.all_indices)
        except DataError as error:
            self.errors.add(str(data.path), "its utterances cannot be listed", str(error))
            return
        if data.has_file("utt2spk"):
            self._check_utt2spk()
        if data.has_file("utt2spk") and data.has_file("spk2utt"):
            with _report_read_error("spk2utt", self.errors):
                self._check_spk2utt()
        for name, scope in data.list_tables().items():
            is_optional = not get_spec(name).rule or (name == "text" and self._options.no_text)
            problems = self.warnings if is_optional else self.errors
            with _report_read_error(name, problems):
                self._check_table(name, scope, problems)
        if len(data.speakers.ids) == 1 < utterance_count:
            remedy = "If speakers are unknown, use the utterance ids: jobs are split by speaker."
            self.warnings.add("utt2spk", "there is only one speaker", remedy)

    def _check_required_files(self) -> None:
        remedies = {"utt2spk": "fix_data_dir writes it.", "spk2utt": "fix_data_dir writes it."}
        if not self._options.no_text:
            remedies["text"] = "If there are no transcripts, add --no-text."
        if not self._options.no_feats:
            remedies["feats.scp"] = "If there are no features yet, add --no-feats."
        if self.data.has_file("segments"):
            remedies["wav.scp"] = "It must list the recordings of segments."
        elif not self._options.no_wav:
            remedies["wav.scp"] = "If there is no audio, add --no-wav."
        for name, remedy in remedies.items():
            if not self.data.has_file(name):
                self.errors.add(name, "the file is missing", remedy)

    def _check_utt2spk(self) -> None:
        table = self.data.indexed_utt2spk
        invalid_keys = _find_invalid_keys("utt2spk", table)
        if table.is_verbatim and not invalid_keys and self.data.speakers.ids.was_sorted:
            return
        path = self.data.get_path("utt2spk")
        rows = list(check_rows(path, self.errors, _DROP_FALLBACK, invalid_keys))
        if self._options.no_spk_sort:
            return
        pairs = pairwise(sorted(filter(itemgetter(3), rows), key=itemgetter(1)))
        for (_, last_utt, last_separator, last_speaker), (number, utt, separator, speaker) in pairs:
            # Kaldi's `sort -k2` includes the separator in the speaker field.
            if speaker < last_speaker or separator + speaker < last_separator + last_speaker:
                example = f"line {number}: {utt} {speaker} after {last_utt} {last_speaker}"
                if speaker < last_speaker:
                    self.errors.add("utt2spk", "not sorted by speaker", _RENAME_REMEDY, example)
                else:
                    self.errors.add("utt2spk", "a mix of tabs and spaces", REPAIR_REMEDY, example)

    def _check_spk2utt(self) -> None:
        path = self.data.get_path("spk2utt")
        content = b"".join(self.data.format_spk2utt(self.data.all_indices))
        if path.read_bytes() == content:
            return
        for _ in read_blocks(path):
            pass  # Raises DataError for a wrong encoding.
        speakers = {key: utts for key, *utts in map(str.split, content.decode().split("\n")[:-1])}
        remedy = "fix_data_dir regenerates spk2utt from utt2spk."
        for number, speaker, _, value in check_rows(path, self.errors, remedy):
            actual, expected = value.split(), speakers.pop(speaker, None)
            example = f"line {number}: {speaker}"
            if expected is None:
                self.errors.add("spk2utt", "speaker not in utt2spk", remedy, example)
            elif actual != expected:
                utt = min(set(actual).symmetric_difference(expected), default=None)
                example += f": only one file assigns it {utt}" if utt else ": different order"
                self.errors.add("spk2utt", "utterances differ from utt2spk", remedy, example)
        for speaker in speakers:
            self.errors.add("spk2utt", "speaker of utt2spk missing", remedy, speaker)

    def _check_table(self, name: str, scope: Scope, problems: ProblemReport) -> None:
        table = self.data.read_indexed_table(name, scope)
        invalid_keys = _find_invalid_keys(name, table)
        if table.is_verbatim and not invalid_keys:
            return
        fallback = _DROP_FALLBACK if drops_utterances(name, scope) else _ASIDE_FALLBACK
        if table.ids is self.data.utterance_ids:
            scope = Scope.UTTERANCE
        reference = "segments" if scope is Scope.RECORDING else self.data.utterance_table
        unknown_keys = {key.decode() for key in table.unknown_keys}
        remedy = f"Add it to {reference}. Otherwise fix_data_dir removes this line."
        rows = check_rows(self.data.get_path(name), problems, fallback, invalid_keys)
        for number, key, _, _ in rows:
            if key in unknown_keys:
                example = f"line {number}: {key}"
                problems.add(name, f"{scope.value} not in {reference}", remedy, example)
        remedy, spec = "Add its line.", get_spec(name)
        if spec.rule:
            remedy += f" Otherwise {_DROP_FALLBACK if name in REQUIRED_TABLES else _ASIDE_FALLBACK}"
        for key in () if spec.is_sparse else map(table.ids.get_id, table.missing_indices):
            problems.add(name, f"{scope.value} of {reference} missing", remedy, key)


@contextmanager
def _report_read_error(name: str, problems: ProblemReport) -> Iterator[None]:
    try:
        yield
    except DataError as error:
        problems.add(name, "the file cannot be read", str(error))


def _find_invalid_keys(name: str, table: IndexedTable) -> set[str]:
    keys = {table.ids.get_id(index) for index, _, _ in find_violations(name, table)}
    return keys | {key.decode() for key in table.duplicate_keys}
