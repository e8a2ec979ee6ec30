"""What the recipe does with each standard command, besides forwarding its options."""

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

_REASON_BY_MISSING_TABLE = {
    "reco2timing": "there are no subtitles to retime",
    "segments": "there are no transcribed segments to retime",
    "text": "there is no text, so no transcripts to process",
    "wav.scp": "there is no wav.scp, so no audio to process",
}


class Policy(NamedTuple):
    inputs: Sequence[str] = ()
    """Without one of these tables, the stage only copies."""
    is_detector: bool = False
    """It also only copies if the corpus or --vad supplies vad.scp."""
    is_retimer: bool = False
    """It is omitted if it would only copy every set, and conflicts with a supplied --vad."""
    is_aligner: bool = False
    """Later sets use the acoustic model of the first, as they may be too small to train on."""
    test_set_note: str = ""
    """How it treats a test set, for the log; empty if like any other set."""
    adapt_to_test_set: Callable[[list[str]], list[str] | None] = lambda _: None
    """Its command line for a test set, from that for other sets. None: it only copies."""
    is_filter: bool = False
    """--trim-test-sets does not change how it treats a test set."""
    argument_after: Mapping[str, str] = {}
    """An argument to add if an earlier stage ran the command in its key."""

    def find_skip_reason(self, source: Path, has_vad_option: bool = False) -> str | None:
        """Why the data in `source` leaves the stage nothing to do."""
        tables = {"text", "wav.scp"}  # If `source` is missing, the stage reports that.
        if source.is_dir():
            tables = {name for name in self.inputs if _has_rows(source / name)}
        for name in self.inputs:
            if name not in tables:
                return _REASON_BY_MISSING_TABLE[name]
        if self.is_detector and (has_vad_option or (source / "vad.scp").exists()):
            return "using the supplied vad.scp, so the detector does not run"
        return None


_RETIMING = Policy(
    ["segments", "text", "wav.scp"], is_retimer=True, is_aligner=True, test_set_note="not retimed"
)
_ALIGNMENT = Policy(
    ["text", "wav.scp"], is_aligner=True, argument_after={"retime_segments": "--skip-retimed=true"}
)
# The key is a command, or a command and an argument with which it has another policy.
_POLICIES = {
    "tokenize_text": Policy(["text"]),
    "retime_segments": _RETIMING,
    "retime_segments --only-approximate=true": _RETIMING._replace(
        inputs=["reco2timing", *_RETIMING.inputs]
    ),
    "compute_vad": Policy(["wav.scp"], is_detector=True),
    "align_text": _ALIGNMENT,
    "align_text --only-long=true": _ALIGNMENT._replace(test_set_note="not segmented"),
    "segment_data": Policy(["wav.scp"], test_set_note="not segmented"),
    "trim_silence": Policy(
        ["wav.scp"],
        test_set_note="converted but not cut",
        adapt_to_test_set=lambda argv: [*argv, "--mode=none"],
    ),
    "filter_data_dir": Policy(
        test_set_note="not filtered",
        adapt_to_test_set=lambda argv: argv[:1] + [w for w in argv if w.startswith("--force=")],
        is_filter=True,
    ),
}


def get_policy(command: str, *arguments: str) -> Policy:
    keys = [*(f"{command} {argument}" for argument in arguments), command]
    return next((_POLICIES[key] for key in keys if key in _POLICIES), Policy())


def _has_rows(path: Path) -> bool:
    return path.is_file() and path.stat().st_size > 0
