import soundfile

from helpers import ROOT
from importers.importers import run_importer
from uttprep.local.make_demo_corpus import SCRIPT

CORPUS = ROOT / "local" / "demo_corpus"


def test_demo_corpus_is_small_and_matches_generator(tmp_path):
    assert sum(path.stat().st_size for path in CORPUS.iterdir()) < 1_000_000
    result = run_importer(CORPUS, tmp_path / "raw")
    assert not result["dropped"]
    expected = {(lang, text) for (_, lang), lines in SCRIPT.items() for text, _ in lines}
    assert {(result["utt2lang"][utt], text) for utt, text in result["text"].items()} == expected


def test_pause_markers_match_synthesizer_input():
    for lines in SCRIPT.values():
        for transcript, spoken in lines:
            assert transcript.count(" + ") == spoken.count(" | "), transcript


def test_utterances_start_and_end_with_silence():
    for path in CORPUS.glob("*.flac"):
        samples, rate = soundfile.read(path)
        ends = max(abs(samples[: rate // 2]).max(), abs(samples[-rate // 2 :]).max())
        assert abs(samples).max() > 100 * ends > 0
