"""SubRip, WebVTT and SubStation Alpha subtitles: one utterance per cue."""

import re
from itertools import combinations

from uttprep.annotations.cues import Cue
from uttprep.errors import DataError
from uttprep.importers.corpus import Passage
from uttprep.importers.cues import convert_cues
from uttprep.importers.options import ImportOptions
from uttprep.importers.pairing import SUBTITLE_EXTENSIONS
from uttprep.importers.registry import TranscriptFormat
from uttprep.importers.tiers import select_tiers
from uttprep.importers.transcripts import read_corpus_text

_ON_SCREEN_STYLE = re.compile(
    r"(?<![a-z])(?:signs?|titles?|notes?|credits?|comments?)(?![a-z])", re.I
)


def read_passages(path: str, options: ImportOptions) -> list[Passage]:
    from uttprep.annotations.captions import extract_speech, remove_styling
    from uttprep.annotations.subtitles import parse_subrip_or_webvtt, parse_substation

    def read_speech(cues: list[Cue]) -> list[Passage]:
        return convert_cues(extract_speech(cues, options.subtitle_line))

    content = read_corpus_text(path, options.encoding)
    if not path.lower().endswith((".ass", ".ssa")):
        return read_speech(parse_subrip_or_webvtt(content))
    styles: dict[str, list[Cue]] = {}
    cues = []
    for style, cue in parse_substation(content):
        if not options.tier and _ON_SCREEN_STYLE.search(style):
            reason = f"style {style} is on-screen text, unless --tier selects it"
            cue = cue._replace(drop_reason=reason)
        cues.append(cue)
        if not cue.drop_reason:
            styles.setdefault(style, []).append(cue)
    if options.tier:
        tiers = [(style, read_speech(style_cues)) for style, style_cues in styles.items()]
        return [*select_tiers(tiers, options), *read_speech([c for c in cues if c.drop_reason])]
    if options.subtitle_line != "all":
        _check_single_language({s: list(map(remove_styling, c)) for s, c in styles.items()})
    return read_speech(cues)


def _check_single_language(styles: dict[str, list[Cue]]) -> None:
    """Bilingual subtitles have two styles with the same times and different words."""
    texts = {style: {cue[:2]: cue.text for cue in cues} for style, cues in styles.items()}
    for first, second in combinations(sorted(styles), 2):
        spans = texts[first].keys() & texts[second].keys()
        count = sum(texts[first][span] != texts[second][span] for span in spans)
        if 2 * count > max(len(styles[first]), len(styles[second])):
            raise DataError(
                f"styles {first!r} and {second!r} have different words at the same times, so one "
                "may be a translation. Select the spoken one with --tier; if both are spoken, add "
                "--subtitle-line all"
            )


FORMAT = TranscriptFormat(SUBTITLE_EXTENSIONS, read_passages, has_approximate_times=True)
