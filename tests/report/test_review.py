"""Drops and corrections in real Chromium, across tabs and reruns."""

from pathlib import Path

import pytest

from helpers import load_table, run_uttprep
from report.pages import find_card, list_checked_ids, save_file, type_correction, wait_for_counts
from report.runs import HTML_ID, TEXTS, make_corpus, read_payload, run_recipe, run_segmentation


@pytest.fixture
def out(finished_run, tmp_path):
    return run_recipe(finished_run.with_name("corpus"), tmp_path / "out")


@pytest.fixture
def drops(tmp_path):
    return tmp_path / "drop.txt"


@pytest.fixture
def corrections(tmp_path):
    return tmp_path / "corrections.txt"


def toggle_drop(page, key):
    find_card(page, key).get_by_role("checkbox").click()


def test_drop_list_and_corrections_round_trip(open_report, out, tmp_path):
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


def test_two_tabs_across_a_rerun(open_report, out, drops, corrections):
    old_tab = open_report(out)
    toggle_drop(old_tab, "ann-1")
    toggle_drop(old_tab, "ann-2")
    type_correction(old_tab, "bob-1", "Un.")
    save_file(old_tab, corrections)
    drops.write_text(save_file(old_tab, drops).read_text() + "bob-3\n")
    type_correction(old_tab, "bob-1", "Deux.")
    run_uttprep("run", "--out", out, "--drop-list", drops, "--text-corrections", corrections)

    new_tab = open_report(out)
    wait_for_counts(old_tab, 3, 1)
    toggle_drop(new_tab, "ann-1")
    wait_for_counts(old_tab, 2, 1)
    toggle_drop(old_tab, "ann-4")
    for tab in new_tab, old_tab:
        wait_for_counts(tab, 3, 1)
        assert list_checked_ids(tab) == ["ann-2", "ann-4", "bob-3"]
        assert save_file(tab, drops).read_text() == "ann-2\nann-4\nbob-3\n"
        assert save_file(tab, corrections).read_text() == "bob-1 Deux.\n"


def test_tabs_keep_each_others_keystrokes_and_undo_only_their_own(
    open_report, finished_run, corrections
):
    tabs, ids = [open_report(finished_run) for _ in range(2)], ["ann-1", "ann-2"]
    for tab, utt in zip(tabs, ids, strict=True):
        type_correction(tab, utt, "")
    for characters in zip("First tab.", "Other tab.", strict=True):
        for tab, character in zip(tabs, characters, strict=True):
            tab.keyboard.type(character)
    assert save_file(tabs[0], corrections).read_text() == "ann-1 First tab.\nann-2 Other tab.\n"
    tabs[0].get_by_role("button", name="Undo").click()
    wait_for_counts(tabs[1], 0, 1)
    assert save_file(tabs[1], corrections).read_text() == "ann-2 Other tab.\n"


def test_correction_survives_drop_and_restore(open_report, out, drops, corrections):
    page = open_report(out)
    type_correction(page, "ann-1", "Ça, a secret.")
    toggle_drop(page, "ann-1")
    save_file(page, drops)
    save_file(page, corrections)
    run_uttprep("run", "--out", out, "--drop-list", drops, "--text-corrections", corrections)
    assert "secret" not in str(read_payload(out))
    page.reload()
    assert save_file(page, corrections).read_text("utf-8") == "ann-1 Ça, a secret.\n"

    page.evaluate("localStorage.clear()")  # As in another reviewer's browser.
    page.reload()
    toggle_drop(page, "ann-1")
    save_file(page, drops)
    assert "secret" not in save_file(page, corrections).read_text()
    run_uttprep("run", "--out", out)
    assert load_table(out / "final/text.original")["ann-1"] == "Ça, a secret."
    page.reload()
    assert save_file(page, corrections).read_text("utf-8") == "ann-1 Ça, a secret.\n"

    find_card(page, "ann-1").get_by_role("button", name="Restore original").click()
    assert find_card(page, "ann-1").get_by_role("textbox").input_value() == TEXTS["ann-1"][1]
    assert save_file(page, corrections).read_text() == ""


def test_hand_edits_override_saved_edits(open_report, out, corrections):
    page = open_report(out)
    for utt in "ann-1", "ann-2":
        type_correction(page, utt, "Typed.")
    save_file(page, corrections).write_text("ann-1 Edited.\nann-3 Added.\n")
    type_correction(page, "ann-4", "Unsaved.")
    run_uttprep("run", "--out", out, "--text-corrections", corrections)
    page.reload()
    expected = "ann-1 Edited.\nann-3 Added.\nann-4 Unsaved.\n"
    assert save_file(page, corrections).read_text() == expected


def test_save_merges_hand_edits_without_a_rerun(page, corrections):
    for utt in "ann-1", "ann-2", "bob-1":
        type_correction(page, utt, "Typed.")
    save_file(page, corrections).write_text("ann-1,Edited.\n")
    page.evaluate("dispatchEvent(new Event('blur'))")
    type_correction(page, "bob-1", "Retyped.")
    page.get_by_role("button", name="Save corrections.txt").click()
    page.get_by_label("The edited file").set_input_files(corrections)
    page.get_by_text("Not saved: line 1 is not an id").wait_for()

    corrections.write_text(
        "\ufeffann-1 Edited.\r\n\r\n# note\r\nann-3 Added.\r\nbob-1 Typed.", "utf-8"
    )
    with page.expect_download() as download:
        page.get_by_label("The edited file").set_input_files(corrections)
    assert download.value.path().read_text() == "ann-1 Edited.\nann-3 Added.\nbob-1 Retyped.\n"


def test_storage_version_1_is_migrated_once(page, drops, corrections):
    page.evaluate("""() => localStorage.setItem(
        `uttprep ${document.getElementById("utterances").dataset.corpus} ${location.pathname}`,
        '{"version":1,"added":["ann-1","bob-2"],"removed":[],"corrections":[["ann-2","Old."]]}',
    )""")
    page.reload()
    toggle_drop(page, "ann-1")
    page.reload()
    assert save_file(page, drops).read_text() == "bob-2\n"
    assert save_file(page, corrections).read_text() == "ann-2 Old.\n"


def test_edits_stay_in_memory_if_storage_is_full(page, drops):
    page.evaluate("() => { Storage.prototype.setItem = () => { throw new Error('full') } }")
    toggle_drop(page, "ann-1")
    assert "cannot store" in page.inner_text("#notice")
    assert save_file(page, drops).read_text() == "ann-1\n"


def test_segments_stay_dropped_with_new_boundaries(open_report, tmp_path, drops, corrections):
    out = run_segmentation(tmp_path)
    run_uttprep("make_report", out)
    page, (joined_id, first_id, second_id) = open_report(out), load_table(out / "final/text")
    find_card(page, second_id).get_by_role("button", name="Correct").click()
    page.keyboard.type("Other half.")
    assert save_file(page, corrections).read_text() == "long First part. Other half.\n"
    toggle_drop(page, joined_id)
    toggle_drop(page, second_id)
    expected = ["cue-1", "cue-2", second_id]
    assert save_file(page, drops).read_text().split() == expected

    run_uttprep("segment_data", "--min-segment-duration=0", out / "vad", out / "segmented")
    new_id = f"{second_id[:-4]}2999"
    for path in filter(Path.is_file, out.glob("segmented/*")):
        path.write_text(path.read_text().replace(f"{second_id} ", f"{new_id} "))
    run_uttprep("trim_silence", out / "segmented", out / "trimmed")
    run_uttprep("filter_data_dir", "--drop-list", drops, out / "trimmed", out / "final")
    assert list(load_table(out / "final/text")) == [first_id]
    run_uttprep("make_report", out)
    page.reload()
    assert list_checked_ids(page) == ["cue-1", "cue-2", new_id]
    assert save_file(page, drops).read_text().split() == expected
    toggle_drop(page, new_id)
    assert save_file(page, drops).read_text().split() == ["cue-1", "cue-2"]
