"""The seed model on a few seconds of speech per speaker."""

import shutil

import pytest

from helpers import ROOT, load_table
from uttprep import align_text, prepare_corpus, tokenize_text


@pytest.fixture(scope="module")
def demo(tmp_path_factory):
    directory = tmp_path_factory.mktemp("demo")
    raw = prepare_corpus(ROOT / "local/demo_corpus/transcripts.tsv", directory / "raw")
    return tokenize_text(raw, directory / "tokenized", lang="utt2lang", markup="eot").path


def align_with_texts(demo, directory, texts):
    source = shutil.copytree(demo, directory / "src", ignore=shutil.ignore_patterns("text*", ".*"))
    (source / "text").write_text("".join(f"{key} {text}\n" for key, text in texts.items()))
    return set(load_table(align_text(source, directory / "dst").path / "flags.alignment"))


def test_swapped_transcript_is_flagged_among_12_utterances(demo, tmp_path):
    texts = load_table(demo / "text")
    *_, donor, swapped = texts
    flagged = align_with_texts(demo, tmp_path, texts | {swapped: texts[donor]})
    assert swapped in flagged and len(flagged) <= 2


def test_every_transcript_is_flagged_if_all_are_wrong(demo, tmp_path):
    keys, texts = zip(*load_table(demo / "text").items(), strict=True)
    rotated = dict(zip(keys, texts[1:] + texts[:1], strict=True))
    assert align_with_texts(demo, tmp_path, rotated) == set(keys)
