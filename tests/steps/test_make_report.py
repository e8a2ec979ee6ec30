import base64
import html
import io
import re
import shutil

import numpy as np
import pytest
import soundfile

from helpers import load_table, make_directory, run_uttprep
from report.runs import HTML_ID, TEXTS, make_corpus, read_payload, run_recipe
from uttprep.errors import DataError
from uttprep.steps.explain_utt import explain_utt
from uttprep.steps.filter_data_dir import filter_data_dir
from uttprep.steps.make_report import make_report


@pytest.fixture(scope="module")
def finished_run(tmp_path_factory):
    directory = tmp_path_factory.mktemp("report")
    (directory / "vocab").write_text("the\ncat\nsat\non\ntwo\nmat\n")
    options = ["--vocab", directory / "vocab", "--max-speaking-rate", 100]
    corpus = make_corpus(
        directory / "corpus", TEXTS | {HTML_ID: ("eng", "The cat sat on the mat.")}
    )
    return run_recipe(corpus, directory / "out", *options)


@pytest.fixture
def out(finished_run, tmp_path):
    return shutil.copytree(finished_run, tmp_path / "out")


def read_html(out):
    return (out / "report.html").read_text("utf-8")


def read_page_text(out):
    """What a reader sees, with each run of white space as one space."""
    page = re.sub(r"(?s)<style>.*?</style>|<script.*?</script>|<[^>]*>", " ", read_html(out))
    return " ".join(html.unescape(page).split())


def list_ranked_ids(out):
    columns = [each["columns"] for each in read_payload(out)]
    return [
        utt for _, utt in sorted(r for c in columns for r in zip(c["rank"], c["id"], strict=True))
    ]


def read_details(out):
    return dict(read_payload(out)[0]["details"])


def decode_preview(preview):
    return soundfile.read(io.BytesIO(base64.b64decode(preview["url"].partition(",")[2])))[0]


def test_shows_run_statistics(finished_run):
    page = read_page_text(finished_run)
    assert "3 vad 8 0 22.4 s 4 trimmed 8 0 12.0 s 5 final 7 1 10.5 s" in page
    assert "1 too fast stage 5, filter_data_dir" in page
    assert "median 2.8 before 1.5 after" in page
    assert "zag 1 zig 1 zug 1" in page
    assert list_ranked_ids(finished_run)[0] == "ann-3"
    assert "too much text" in read_details(finished_run)["ann-3"]["evidence"]["fast_speech"]


def test_embeds_source_and_trimmed_audio(finished_run):
    details = read_details(finished_run)["ann-3"]
    before, after = decode_preview(details["before"]), decode_preview(details["after"])
    tone = 0.3 * np.sin(np.arange(44_800) * 0.1)
    assert np.abs(before - tone).max() < 0.01
    assert np.abs(after - np.r_[tone[8000:24000], tone[32000:40000]]).max() < 0.01


def test_skips_until_something_changes_and_gives_the_same_bytes(out):
    (out / "report.html").unlink()
    make_report(out)
    expected = read_html(out)
    (out / "report.html").unlink()
    assert "wrote" in run_uttprep("make_report", out, env={"PYTHONHASHSEED": "7"}).stdout
    assert read_html(out) == expected
    assert "skipped" in run_uttprep("make_report", ".", cwd=out).stdout
    make_directory(out, {"final/flags": "bob-1 no_speech clipping\n"})
    run_uttprep("make_report", out)
    assert list_ranked_ids(out)[0] == "bob-1"


def test_missing_audio_warns_and_invalidates_cache_when_restored(finished_run, out, tmp_path):
    scp = out / "vad" / "wav.scp"
    scp.write_text(
        scp.read_text().replace(str(finished_run.parent / "corpus-0.wav"), f"{tmp_path}/a.wav")
    )
    assert "a.wav: no such file" in run_uttprep("make_report", out).stderr
    assert "a.wav: no such file" in read_details(out)["ann-1"]["errors"][0]
    shutil.copyfile(finished_run.parent / "corpus-0.wav", tmp_path / "a.wav")
    run_uttprep("make_report", out)
    assert read_details(out)["ann-1"]["errors"] == []


def test_failure_preserves_previous_report(finished_run, out):
    make_directory(out, {"trimmed/utt2dur": "ann-1 long\n"})
    assert "ann-1 has the duration" in run_uttprep("make_report", out, status=1).stderr
    assert read_html(out) == read_html(finished_run)
    assert not list(out.glob("*.partial"))


def test_does_not_overwrite_foreign_file(out):
    make_directory(out, {"report.html": "<p>mine"})
    assert "uttprep did not write it" in run_uttprep("make_report", out, status=1).stderr
    assert read_html(out) == "<p>mine"


@pytest.mark.parametrize(
    "missing_stages", [["final"], ["final", "trimmed", "vad", "tokenized", "clean"]]
)
def test_incomplete_run(out, missing_stages):
    for name in missing_stages:
        shutil.rmtree(out / name)
    run_uttprep("make_report", out)
    assert "The run stops at" in read_page_text(out)
    assert len(list_ranked_ids(out)) == len(TEXTS)


def test_show_option_orders_utterances_first(out):
    process = run_uttprep("make_report", "--show", "bob-2 ann-1 nobody", out)
    assert list_ranked_ids(out)[:3] == ["bob-2", "ann-1", "ann-3"]
    assert "nobody" in process.stderr


def test_sets_are_compared(tmp_path):
    make_corpus(tmp_path / "corpus" / "train")
    test = {"ann-9": ("eng", "THE CAT SAT ON THE MAT!"), "kim-1": ("eng", "Nothing like the rest.")}
    make_corpus(tmp_path / "corpus" / "test", test)
    out = run_recipe(tmp_path / "corpus", tmp_path / "out", "--sets", "train test")
    shared = "1 speaker , in 50% of test ann 1 sentence , in 50% of test the cat sat on the mat"
    assert f"train and test no recording {shared}" in read_page_text(out)
    assert {"ann-3", "kim-1"} <= set(list_ranked_ids(out))
    assert re.search(r"set +test\n", run_uttprep("explain_utt", out, "kim-1").stdout)
    assert (
        explain_utt(out, "test/kim-1").id == explain_utt(out / "test", "test/kim-1").id == "kim-1"
    )
    with pytest.raises(DataError, match="no utterance 'train/kim-1'"):
        explain_utt(out, "train/kim-1")


def test_size_limit_keeps_audio_of_rare_flag(tmp_path):
    soundfile.write(tmp_path / "long.wav", np.random.default_rng(0).uniform(-1, 1, 8000 * 70), 8000)
    ids = [f"u{number:04}" for number in range(700)]
    columns = {"text": "<語> " * 500, "utt2spk": "s", "segments": "r 1 69", "flags": "no_speech"}
    files = {name: "".join(f"{u} {value}\n" for u in ids) for name, value in columns.items()}
    files["flags"] = files["flags"].replace("u0699 no_speech", "u0699 markup_open")
    for name in "vad", "final":
        make_directory(tmp_path / "out" / name, files | {"wav.scp": f"r {tmp_path}/long.wav\n"})
    run_uttprep("make_report", tmp_path / "out")
    assert (tmp_path / "out" / "report.html").stat().st_size < 10e6
    assert len(list_ranked_ids(tmp_path / "out")) == 700
    preview = read_details(tmp_path / "out")["u0699"]["before"]
    assert (preview["seconds"], preview["totalSeconds"]) == (30, 68)


def test_names_corpus_and_date(finished_run):
    assert re.search(r"<title>corpus, \d{4}-\d\d-\d\d: uttprep report", read_html(finished_run))


def test_listed_utterance_has_only_its_id_in_the_page(out, tmp_path):
    (tmp_path / "drop.txt").write_text("ann-4\n")
    filter_data_dir(out / "trimmed", out / "final", drop_list=tmp_path / "drop.txt")
    make_report(out, show=["ann-4"])
    [payload] = read_payload(out)
    assert payload.pop("listedIds") == ["ann-4"]
    assert payload.pop("anchors") == [["ann-4", ["ann-4"]]]
    assert not re.search(r"ann-4|(?i:zig zag)", str(payload))
    assert "zug" not in read_page_text(out)


@pytest.mark.parametrize("sets", ["train test", "test"])
def test_listed_test_utterance_is_kept_and_withheld(tmp_path, sets):
    for name in sets.split():
        make_corpus(tmp_path / "corpus" / name, {u: TEXTS[u] for u in ("ann-2", "ann-4")})
    make_directory(tmp_path, {"drop.txt": "ann-4\n", "vocab": "the\n"})
    options = ["--sets", sets, "--drop-list", tmp_path / "drop.txt", "--vocab", tmp_path / "vocab"]
    out = run_recipe(tmp_path / "corpus", tmp_path / "out", *options)
    assert "ann-4" in load_table(out / "test/final/text")
    payload = read_payload(out)[0]
    assert (payload["name"], payload["listedIds"]) == ("test", ["ann-4"])
    assert list(dict(payload["details"])) == ["ann-2"]
    assert "zug" not in str(payload | {"details": None}).lower()
    assert "zug" not in read_page_text(out)


def test_index_limit_keeps_the_most_suspect(out, monkeypatch):
    monkeypatch.setattr("uttprep.report.selection.MAX_LISTED", 2)
    make_report(out, show=["bob-1"])
    assert list_ranked_ids(out) == ["bob-1", "ann-3"]


def read_single_preview(directory, samples, tables):
    soundfile.write(directory / "a.wav", samples, 8000)
    make_directory(directory / "out/vad", {"wav.scp": f"a {directory}/a.wav\n"} | tables)
    make_report(directory / "out")
    return read_details(directory / "out")["a"]["before"]


TONE = 0.3 * np.sin(np.arange(8000) * 0.3)


@pytest.mark.parametrize(
    ("gains", "tables", "expected_gain"),
    [
        ((1, -1), {}, 1),
        ((1, 0), {}, 0.5),
        ((1, 0.25), {"utt2channel": "a 1\n"}, 0.25),
        ((1, 0.25), {"segments": "a a 0 1 1\n"}, 0.25),
    ],
)
def test_preview_selects_or_mixes_channels(tmp_path, gains, tables, expected_gain):
    preview = read_single_preview(tmp_path, np.outer(TONE, gains), tables)
    assert abs(decode_preview(preview)) == pytest.approx(abs(TONE) * expected_gain, abs=0.01)


def test_preview_begins_near_the_first_speech(tmp_path):
    samples = np.r_[np.zeros(40 * 8000), TONE, np.zeros(40 * 8000)]
    preview = read_single_preview(tmp_path, samples, {"vad.scp": "a 40:41\n"})
    assert preview["offset"] == 38
    assert decode_preview(preview)[16000:24000] == pytest.approx(TONE, abs=0.01)
