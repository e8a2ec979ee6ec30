"""The report in real Chromium."""

import shutil
from pathlib import Path

import pytest

from helpers import load_table, make_directory, run_uttprep
from report.runs import (
    ALIGNMENT,
    HTML_ID,
    HTML_TEXT,
    TEXTS,
    make_corpus,
    run_recipe,
    run_segmentation,
)
from uttprep.steps.make_report import make_report

playwright = pytest.importorskip("playwright.sync_api", reason="the `browser` extra is absent")

OFFLINE = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]


@pytest.fixture(scope="module")
def browser():
    if not (program := shutil.which("chromium") or shutil.which("chromium-browser")):
        pytest.skip("chromium is not on PATH")
    with playwright.sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=program, args=OFFLINE)


@pytest.fixture(scope="module")
def finished_run(browser, tmp_path_factory):
    directory = tmp_path_factory.mktemp("browser")
    corpus = make_directory(make_corpus(directory / "corpus"), ALIGNMENT)
    return run_recipe(corpus, directory / "out")


@pytest.fixture
def open_report(browser):
    """Opens OUT/report.html. Every test also checks that it logs nothing and stays local."""
    context, messages, requests = browser.new_context(), [], []
    context.set_default_timeout(20_000)

    def open_page(out):
        page = context.new_page()
        for event in "console", "pageerror", "dialog":
            page.on(event, lambda message: messages.append(str(message)))
        page.on("request", lambda request: requests.append(request.url))
        page.goto((out / "report.html").as_uri())
        page.locator("article").first.wait_for()
        return page

    yield open_page
    context.close()
    assert [message for message in messages if "ERR_FILE_NOT_FOUND" not in message] == []
    assert all(url.startswith(("file:", "data:", "blob:")) for url in requests)


@pytest.fixture
def page(open_report, finished_run, tmp_path):
    """A copy of the report, apart from its run."""
    shutil.copyfile(finished_run / "report.html", tmp_path / "report.html")
    return open_report(tmp_path)


def find_card(page, key):
    return page.get_by_role("article", name=key, exact=True)


def list_ids(page, selector="article"):
    page.locator("#matches", has_text="utterance").wait_for()
    return page.locator(f"{selector} .heading code").all_inner_texts()


def list_checked_ids(page):
    return sorted(list_ids(page, "article:has(:checked)"))


def save_file(page, path):
    with page.expect_download() as download:
        page.get_by_role("button", name=f"Save {path.name}").click()
    download.value.save_as(path)
    return path


def record_playback(page):
    """Collects (player label, start time) in `window.played`."""
    page.evaluate("""() => {
        window.played = [];
        const play = HTMLMediaElement.prototype.play;
        HTMLMediaElement.prototype.play = function () {
            played.push([this.ariaLabel, +this.currentTime.toFixed(2)]);
            window.player = this;
            return play.call(this);
        };
    }""")


def test_players_have_expected_durations(page):
    durations = """() => Promise.all([...document.querySelectorAll("audio")].map(async (audio) => {
        while (!audio.readyState && !audio.error) await new Promise((go) => setTimeout(go, 20));
        return audio.duration;
    }))"""
    assert page.evaluate(durations) == pytest.approx([2.8, 1.5] * len(TEXTS), abs=0.01)


def test_kept_intervals_are_shaded(page):
    wave = find_card(page, "ann-1").locator(".wave")
    box = wave.bounding_box()
    spans = [span.bounding_box() for span in wave.locator(".span").all()]
    edges = [span["x"] - box["x"] + offset for span in spans for offset in (0, span["width"])]
    seconds = [2.8 * edge / box["width"] for edge in edges]
    assert seconds == pytest.approx([0.5, 1.5, 2.0, 2.5], abs=0.01)


def test_click_on_waveform_or_word_plays_from_there(page):
    record_playback(page)
    card = find_card(page, "ann-2")
    assert card.locator(".doubtful").all_inner_texts() == ["sat", "mat"]
    assert "2 of 6 words are doubtful" in card.inner_text()
    card.locator(".wave").click()
    card.locator(".doubtful").last.click()
    page.keyboard.press("w")
    assert page.evaluate("played") == [["Before", 1.4], ["After", 1.05], ["After", 0.35]]


def test_filter_stops_playback(page):
    record_playback(page)
    find_card(page, "ann-1").locator(".wave").click(position={"x": 1, "y": 5})
    page.evaluate("player.loop = true")
    page.locator('[data-filter="flag fast_speech"]').click()
    assert page.evaluate("player.paused")


def test_transcripts_are_shown_as_text(page):
    for utt, (_, text) in TEXTS.items():
        assert find_card(page, utt).locator(".text").first.inner_text() == text.strip()
    assert HTML_TEXT in page.inner_text("body")
    assert page.evaluate("[window.ran, document.images.length]") == [None, 0]
    assert find_card(page, "bob-2").locator(".text").first.get_attribute("lang") == "zh"


def test_search_and_sort(page):
    assert "holds all 8 utterances" in page.inner_text("#coverage")
    for query, expected in {
        "BOB-2": ["bob-2"],
        "zug mat": ["ann-4"],
        '"two mats"': ["ann-1"],
        "e\u0301te\u0301": ["bob-1"],
        "天气": ["bob-2"],
        "l’été": ["bob-1"],
        "absent (": [],
    }.items():
        page.fill("#search", query)
        assert list_ids(page) == expected
    page.fill("#search", "")
    page.select_option("#sort", label="Highest mismatch first")
    assert list_ids(page)[:3] == ["ann-2", "bob-1", "ann-1"]
    page.select_option("#sort", label="Fastest first")
    assert list_ids(page)[0] == "ann-3"


def test_bulk_drop_clear_and_undo(page):
    page.locator('[data-filter="flag fast_speech"]').click()
    flagged = sorted(list_ids(page))
    assert "ann-3" in flagged
    assert "ann-1" not in flagged
    page.get_by_role("button", name="Drop all").click()
    page.get_by_role("button", name="Clear").click()
    assert list_checked_ids(page) == []
    page.get_by_role("button", name="Undo").click()
    assert list_checked_ids(page) == flagged


def test_selection_survives_reload_and_back_in_its_own_run(
    page, open_report, finished_run, tmp_path
):
    expected = ["ann-1", "ann-3", "bob-2"]
    for utt in expected:
        find_card(page, utt).get_by_role("checkbox").check()
    page.reload()
    assert list_checked_ids(page) == expected
    page.fill("#search", "ann-")
    page.goto(make_directory(tmp_path, {"other.html": "other"}).as_uri() + "/other.html")
    page.go_back()
    assert list_checked_ids(page) == expected[:2]
    assert save_file(page, tmp_path / "drop.txt").read_text().split() == expected
    assert list_checked_ids(open_report(finished_run)) == []


def test_keyboard_review(page, tmp_path):
    record_playback(page)
    ids = list_ids(page)
    for key in "jdjjdkdup":
        page.keyboard.press(key)
    assert list_checked_ids(page) == sorted([ids[0], ids[2]])
    assert page.evaluate("played") == [["After", 0]]
    with page.expect_download() as download:
        page.keyboard.press("s")
    assert download.value.suggested_filename == "drop.txt"


@pytest.mark.parametrize("width", [340, 1400])
def test_no_overflow_and_focus_is_never_behind_the_bar(page, width):
    page.set_viewport_size({"width": width, "height": 700})
    assert page.evaluate("document.documentElement.scrollWidth") <= width
    page.focus("#search")
    for _ in range(2):
        page.keyboard.press("Tab")
    assert page.evaluate("document.activeElement.id") == "save-drops"
    page.locator("article input").last.focus()
    for key in ["Shift+Tab"] * 25 + ["k"] * 3:
        page.keyboard.press(key)
        assert page.evaluate("""document.activeElement.getBoundingClientRect().top
            >= document.getElementById("bar").getBoundingClientRect().bottom""")


def test_drop_list_and_corrections_round_trip(open_report, finished_run, tmp_path):
    out = run_recipe(finished_run.with_name("corpus"), tmp_path / "out")
    page = open_report(out)
    for utt in "ann-4", HTML_ID:
        find_card(page, utt).get_by_role("checkbox").check()
    find_card(page, "ann-1").get_by_role("button", name="Correct").click()
    find_card(page, "ann-1").get_by_role("textbox").fill("The dog sat,\non 3 mats.")
    drops, corrections = (save_file(page, tmp_path / n) for n in ("drop.txt", "corrections.txt"))
    run_uttprep("run", "--out", out, "--drop-list", drops, "--text-corrections", corrections)
    assert load_table(out / "final/dropped").keys() == {"ann-4", HTML_ID}
    assert load_table(out / "final/text")["ann-1"] == "the dog sat on three mats"
    assert load_table(out / "final/text.original")["ann-1"] == "The dog sat, on 3 mats."

    page.evaluate("localStorage.clear()")  # The new page must not need it.
    page.reload()
    assert list_checked_ids(page) == ["ann-4", HTML_ID]
    assert find_card(page, "ann-4").locator("audio, .text").count() == 0
    find_card(page, "ann-4").get_by_role("checkbox").uncheck()
    find_card(page, "bob-1").get_by_role("checkbox").check()
    assert save_file(page, drops).read_text("utf-8").split() == ["bob-1", HTML_ID]
    assert save_file(page, corrections).read_text() == "ann-1 The dog sat, on 3 mats.\n"


def test_id_in_two_sets_is_dropped_from_one(open_report, tmp_path):
    for name in "train", "dev":
        make_corpus(tmp_path / "corpus" / name, {u: TEXTS[u] for u in ("ann-1", "ann-2")})
    out = run_recipe(tmp_path / "corpus", tmp_path / "out", "--sets", "train dev")
    page = open_report(out)
    find_card(page, "dev/ann-1").get_by_role("checkbox").check()
    assert list_checked_ids(page) == ["ann-1"]
    drops = save_file(page, tmp_path / "drop.txt")
    assert run_uttprep("run", "--out", out, "--stage=5", "--drop-list", drops).stderr == ""
    assert list(load_table(out / "dev/final/dropped")) == ["ann-1"]
    assert load_table(out / "train/final/dropped") == {}


def test_pages_and_audio_from_the_run_directory(open_report, finished_run, tmp_path):
    audio = tmp_path / "out/a #1%é.wav"
    ids = [f"u{index:03}" for index in range(120)]
    files = {
        "segments": "".join(f"{utt} r 1 1.3\n" for utt in ids),
        "text": "".join(f"{utt} word{utt}\n" for utt in ids),
        "wav.scp": f"r {audio}\n",
    }
    make_directory(tmp_path / "out/vad", files)
    shutil.copyfile(finished_run.with_name("corpus-0.wav"), audio)
    make_report(tmp_path / "out")
    page = open_report(tmp_path / "out")
    page.get_by_role("button", name="Next page").click()
    assert list_ids(page) == ids[20:40]
    record_playback(page)
    page.keyboard.press("p")
    page.wait_for_function("() => player.paused && player.played.length")
    start, end = page.evaluate("[player.played.start(0), player.currentTime]")
    assert start == pytest.approx(1, abs=0.01)
    assert 1.3 <= end < 2.7

    audio.unlink()
    page.fill("#search", "wordu119")
    page.keyboard.press("Enter")
    page.keyboard.press("p")
    page.get_by_text("Open this page in the run's directory").wait_for()


def test_segment_edits_its_source_and_survives_new_cut_times(open_report, tmp_path):
    out = run_segmentation(tmp_path)
    make_report(out)
    page, segment_id = open_report(out), list(load_table(out / "final/text"))[-1]
    find_card(page, segment_id).get_by_role("button", name="Correct").click()
    page.keyboard.type("Other half.")
    corrections = save_file(page, tmp_path / "corrections.txt")
    assert corrections.read_text() == "long First part. Other half.\n"

    find_card(page, segment_id).get_by_role("checkbox").check()
    drops, new_id = save_file(page, tmp_path / "drop.txt"), f"{segment_id[:-4]}2999"
    for path in filter(Path.is_file, [*out.glob("segmented/*"), *out.glob("trimmed/*")]):
        path.write_text(path.read_text().replace(f"{segment_id} ", f"{new_id} "))
    run_uttprep("filter_data_dir", "--drop-list", drops, out / "trimmed", out / "final")
    make_report(out)
    page.reload()
    assert list_checked_ids(page) == [new_id]
    assert save_file(page, drops).read_text().split() == [new_id]
