import soundfile

from helpers import ROOT
from importers.importers import run_importer

CORPUS = ROOT / "local" / "demo_corpus"
ROWS = [row.split("\t") for row in (CORPUS / "transcripts.tsv").read_text("utf-8").splitlines()[1:]]


def test_demo_corpus_is_small_and_matches_its_table(tmp_path):
    assert sum(path.stat().st_size for path in CORPUS.iterdir()) < 1_000_000
    result = run_importer(CORPUS, tmp_path / "raw")
    assert not result["dropped"]
    expected = {(language, text) for _, _, language, text, _ in ROWS}
    assert {(result["utt2lang"][utt], text) for utt, text in result["text"].items()} == expected


def test_pause_markers_match_synthesizer_input():
    for *_, transcript, spoken in ROWS:
        assert transcript.count(" + ") == spoken.count(" | "), transcript


def test_utterances_start_and_end_with_silence():
    for path in CORPUS.glob("*.flac"):
        samples, rate = soundfile.read(path)
        ends = max(abs(samples[: rate // 2]).max(), abs(samples[-rate // 2 :]).max())
        assert abs(samples).max() > 100 * ends > 0
