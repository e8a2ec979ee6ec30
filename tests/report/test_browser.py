"""The report in real Chromium."""

import shutil

import pytest

from helpers import make_directory, run_uttprep
from report.pages import find_card, list_checked_ids, list_ids, save_file, type_correction
from report.runs import HTML_TEXT, TEXTS
from synthetic_speech import synthesize_sentence, write_speech_directory
from uttprep.steps.make_report import make_report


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
    assert card.locator(".low-confidence").all_inner_texts() == ["sat", "mat"]
    assert "2 of 6 words are doubtful" in card.inner_text()
    card.locator(".wave").click()
    card.locator(".low-confidence").last.click()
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


def test_overhanging_glyph_is_not_clipped(page):
    """The scroll container of a transcript extends left of its first character."""
    inset = """(text) => {
        const range = new Range();
        range.selectNodeContents(text);
        return range.getBoundingClientRect().left - text.getBoundingClientRect().left;
    }"""
    assert find_card(page, "ann-1").locator(".text").first.evaluate(inset) >= 2


def test_coverage_mentions_no_linked_audio_if_all_is_embedded(page):
    assert page.inner_text("#coverage").endswith("8 utterances. Their audio is embedded.")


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
    assert "the rest plays" in page.inner_text("#coverage")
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


def test_keys_work_after_a_click_on_a_player(page):
    player = find_card(page, "ann-1").locator("audio").first
    for x, expected in (22, ["ann-1"]), (player.bounding_box()["width"] / 2, []):
        player.click(position={"x": x, "y": 16})
        page.keyboard.press("d")
        assert list_checked_ids(page) == expected
    assert player.evaluate("audio => audio.currentTime") > 0


def test_flag_count_excludes_selected_utterances(page):
    count = page.locator('[data-filter="flag transcript_mismatch"] b')
    assert count.inner_text() == "1"
    find_card(page, "ann-2").get_by_role("checkbox").check()
    assert count.inner_text() == "0"


def test_search_finds_typed_correction(page):
    type_correction(page, "ann-4", "A giraffe.")
    page.fill("#search", "giraffe")
    assert list_ids(page) == ["ann-4"]


def test_reload_restores_position_and_focus(page):
    for key in "jjjjj":
        page.keyboard.press(key)
    page.wait_for_function("() => scrollY > 0 && history.state.scrollY === scrollY")
    position = page.evaluate("[scrollY, document.activeElement.ariaLabel]")
    page.reload()
    list_ids(page)
    assert page.evaluate("[scrollY, document.activeElement.ariaLabel]") == position


def test_duplicate_plays_its_original_from_another_set(open_report, tmp_path):
    for name, seed in ("train", 1), ("test", 2):
        speech = {f"{name}0": synthesize_sentence(0), f"{name}1": synthesize_sentence(seed)}
        write_speech_directory(tmp_path / name, speech)
    options = "--src", tmp_path, "--sets=train test", "--lang=und", "--method=energy"
    run_uttprep("run", *options, "--out", tmp_path / "out")
    page = open_report(tmp_path / "out")
    assert "test/test0" in page.locator("#overlap").inner_text()
    original = find_card(page, "train/train0").locator(".original")
    assert "Same audio as test/test0" in original.text_content()
    source = find_card(page, "test/test0").locator("audio").first.get_attribute("src")
    assert original.locator("audio").get_attribute("src") == source
