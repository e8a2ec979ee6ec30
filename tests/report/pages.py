"""Actions on the report in a browser."""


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
        if page.get_by_role("dialog").is_visible():
            page.get_by_role("button", name="No, save").click()
    download.value.save_as(path)
    return path


def type_correction(page, key, text):
    card = find_card(page, key)
    if not card.get_by_role("textbox").count():
        card.get_by_role("button", name="Correct").click()
    card.get_by_role("textbox").fill(text)


def wait_for_counts(page, drop_count, correction_count):
    page.get_by_text(f"{drop_count} to drop, {correction_count} corrected").wait_for()
