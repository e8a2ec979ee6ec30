"""SubRip, WebVTT and SubStation Alpha subtitles: one utterance per cue."""

import re
from collections import Counter
from itertools import combinations

from uttprep.annotations.cues import Cue, has_words
from uttprep.errors import DataError
from uttprep.importers.corpus import Passage
from uttprep.importers.cues import convert_cues
from uttprep.importers.options import ImportOptions
from uttprep.importers.registry import TranscriptFormat
from uttprep.importers.tiers import select_tiers
from uttprep.importers.transcripts import read_corpus_text

_ON_SCREEN_STYLE = re.compile(
    r"(?<![a-z])(?:signs?|titles?|notes?|credits?|comments?)(?![a-z])", re.I
)


def read_passages(path: str, options: ImportOptions) -> list[Passage]:
    from uttprep.annotations.captions import extract_speech, remove_styling
    from uttprep.annotations.subtitles import parse_subrip_or_webvtt, parse_substation

    content = read_corpus_text(path, options.encoding)
    if not path.lower().endswith((".ass", ".ssa")):
        return convert_cues(extract_speech(parse_subrip_or_webvtt(content)))
    styles: dict[str, list[Cue]] = {}
    on_screen = []
    for style, cue in parse_substation(content):
        if not options.tier and _ON_SCREEN_STYLE.search(style):
            cue = cue._replace(
                drop_reason=f"style {style} is on-screen text, unless --tier selects it"
            )
        if not cue.drop_reason:
            styles.setdefault(style, []).append(cue)
        elif has_words((cue := remove_styling(cue)).text):
            on_screen.append(cue._replace(text=" ".join(cue.text.split())))
    if options.tier:
        tiers = [(style, convert_cues(extract_speech(cues))) for style, cues in styles.items()]
        return [*select_tiers(tiers, options), *convert_cues(on_screen)]
    _check_single_language({s: list(map(remove_styling, cues)) for s, cues in styles.items()})
    return convert_cues(
        [*extract_speech([c for cues in styles.values() for c in cues]), *on_screen]
    )


def _check_single_language(styles: dict[str, list[Cue]]) -> None:
    """Bilingual subtitles have two styles with the same times and different words."""
    texts: dict[tuple[float, float], dict[str, str]] = {}
    for style, cues in styles.items():
        for cue in cues:
            texts.setdefault((cue.start, cue.end), {})[style] = cue.text
    pairs = (
        pair for by_style in texts.values() for pair in combinations(sorted(by_style.items()), 2)
    )
    counts = Counter((first[0], second[0]) for first, second in pairs if first[1] != second[1])
    for (first, second), count in counts.items():
        if 2 * count > max(len(styles[first]), len(styles[second])):
            raise DataError(
                f"styles {first!r} and {second!r} have different words at the same times, so one "
                "may be a translation. Select the spoken one with --tier"
            )


FORMAT = TranscriptFormat((".srt", ".vtt", ".ass", ".ssa"), read_passages)
