import shutil

import pytest

from helpers import make_directory
from report.runs import ALIGNMENT, make_corpus, run_recipe

OFFLINE = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]


@pytest.fixture(scope="session")
def browser():
    playwright = pytest.importorskip("playwright.sync_api", reason="the `browser` extra is absent")
    if not (program := shutil.which("chromium") or shutil.which("chromium-browser")):
        pytest.skip("chromium is not on PATH")
    with playwright.sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=program, args=OFFLINE)


@pytest.fixture(scope="session")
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
