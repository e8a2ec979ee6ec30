"""The result of reading a corpus, before ids are assigned."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from uttprep.errors import DataError
from uttprep.stage.output import StageOutput

# Start and end in seconds. An end of -1 is the end of the recording.
Span = tuple[float, float]


class Passage(NamedTuple):
    """The transcript of a recording, or of one `span` of it."""

    text: str
    span: Span | None = None
    tier: str = ""
    """A tier name or speaker label that is meaningful only within this recording."""
    speaker: str = ""
    """A speaker name that is valid across the corpus."""
    channel: int | None = None
    language: str = ""
    gender: str = ""
    drop_reason: str = ""
    """If set, the passage cannot be used, and is listed in `dropped`."""
    flag: str = ""
    """The row of flags.import."""


class Utterance(NamedTuple):
    """`name`, `speaker` and `recording` are spelled as in the corpus, and not yet valid ids."""

    name: str
    audio: str
    """An absolute path, or one of `Corpus.commands`."""
    text: str | None
    """None in an untranscribed corpus."""
    location: str
    """The file, and the line if there is one, for error messages."""
    speaker: str = ""
    span: Span | None = None
    language: str = ""
    gender: str = ""
    channel: int | None = None
    """Counted from 0."""
    recording: str = ""
    """Defaults to the stem of `audio`. Two names for one file give two lines of wav.scp."""
    cue_index: int | None = None
    """Its position by time in its channel of a transcript file, counting dropped cues."""
    timing: str = ""
    """The row of reco2timing."""
    parts: str = ""
    """The row of reco2parts, if `audio` is a concatenation."""
    flag: str = ""

    def as_skipped(self, reason: str) -> SkippedUtterance:
        return SkippedUtterance(self.name, self.speaker, f"{self.location}: {reason}")


class SkippedUtterance(NamedTuple):
    name: str
    speaker: str
    reason: str


# Recording ids by (`Utterance.audio`, `Utterance.recording`); empty if there is no `segments`.
RecordingIds = Mapping[tuple[str, str], str]


@dataclass
class Corpus:
    root: str
    """Ids depend only on paths relative to this directory, so they survive a move."""
    utterances: list[Utterance] = field(default_factory=list)
    skipped: list[SkippedUtterance] = field(default_factory=list)
    """Audio without a transcript and similar cases: listed in `dropped`."""
    excluded: list[SkippedUtterance] = field(default_factory=list)
    """What the corpus itself marks as unusable: listed in `dropped`, without a warning."""
    errors: list[SkippedUtterance] = field(default_factory=list)
    """These stop the import, unless `--on-error skip` is given."""
    names_are_ids: bool = False
    """Whether each `Utterance.name` is an id of the corpus, so no start time is appended."""
    keeps_valid_ids: bool = False
    """Whether ids that already meet Kaldi's rules get no speaker prefix."""
    commands: set[str] = field(default_factory=set)
    """The values of `Utterance.audio` that the corpus declares to be pipes."""
    write_extra_files: Callable[[StageOutput, RecordingIds], None] | None = None

    def skip_untranscribed(self) -> None:
        self.skipped += [u.as_skipped("no transcript") for u in self.utterances if u.text is None]
        self.utterances = [u for u in self.utterances if u.text is not None]

    def update_utterances(self, convert: Callable[[Utterance], Utterance]) -> None:
        """Replace each utterance by its conversion, or list it in `errors` if that raises."""
        utterances, self.utterances = self.utterances, []
        for utterance in utterances:
            try:
                self.utterances.append(convert(utterance))
            except (DataError, OSError) as error:
                self.errors.append(utterance.as_skipped(str(error)))


class ImportPlan(NamedTuple):
    watched_files: Iterable[str]
    """The files that the result depends on."""
    read_corpus: Callable[[Path], Corpus]
    """Called only if DST is out of date, with the directory for any audio that it writes."""
    writes_audio: bool = False
