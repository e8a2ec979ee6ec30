"""The measurements behind an utterance's flag, beside the corpus baseline."""

from uttprep.inspection.history import History, is_low_confidence
from uttprep.quality.baseline import CorpusBaseline
from uttprep.quality.flags import get_flag
from uttprep.quality.letters import classify_character, measure_transcripts

_MAX_EXAMPLE_LETTERS = 8


def describe_flag(flag: str, history: History, baseline: CorpusBaseline) -> str:
    measurements = _format_measurements(flag, history, baseline)
    return ": ".join(filter(None, [get_flag(flag).description, measurements]))


def _format_measurements(flag: str, history: History, baseline: CorpusBaseline) -> str | None:
    text, language = history.get_last("text") or "", history.get_last("utt2lang") or ""
    rates, scripts = baseline.speaking_rates.get(language), baseline.scripts.get(language)
    time_map, text_scripts = history.time_map, measure_transcripts(f"{text}\n")[1][0]
    match flag:
        case "fast_speech" | "slow_speech" if rates and (rate := history.speaking_rate):
            return f"{rate:.1f} letters per second; the median is {rates.rate:.1f}"
        case "other_script" if scripts and (names := scripts.find_unexpected(text_scripts)):
            letters = [c for c in dict.fromkeys(text) if classify_character(c)[0] in names]
            if len(letters) > _MAX_EXAMPLE_LETTERS:
                letters[_MAX_EXAMPLE_LETTERS:] = ["…"]
            expected = " or ".join(scripts.primary)
            return f"{' and '.join(names)} ({' '.join(letters)}); expected {expected}"
        case "transcript_mismatch" if history.aligned_words:
            low_count = sum(map(is_low_confidence, history.aligned_words))
            return f"{low_count} of {len(history.aligned_words)} words are doubtful"
        case "duplicate_audio":
            return history.duplicate_of
        case "too_long" if history.seconds:
            return f"{history.seconds:.1f} s; `run --segment true` cuts it"
        case "mostly_cut" if time_map and baseline.kept_ratio:
            fraction = time_map.kept_seconds / time_map.source_seconds
            return f"{fraction:.0%} was kept; the median is {baseline.kept_ratio:.0%}"
        case "odd_sample_rate" if time_map and baseline.sample_rate:
            return f"{time_map.rate:,} Hz; most utterances have {baseline.sample_rate:,} Hz"
        case "unknown_words" if baseline.unknown_ratio is not None:
            counts = f"{len(history.unknown_words)} of {history.word_count}"
            return f"{counts}; the corpus has {baseline.unknown_ratio:.1%}"
    return None
