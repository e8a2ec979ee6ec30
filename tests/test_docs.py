import re
import runpy
import tomllib

import pytest

from helpers import ROOT

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))]


def test_the_command_reference_matches_the_parsers():
    generated = runpy.run_path(str(ROOT / "docs/write_commands.py"))["format_page"]()
    page = (ROOT / "docs/commands.md").read_text("utf-8")
    assert page == generated, "run: python docs/write_commands.py"


def list_anchors(page):
    headings = re.findall(r"(?m)^#+ (.*)", page.read_text("utf-8"))
    return [re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_resolve(page):
    prose = re.sub(r"(?s)```.*?```|`[^`\n]*`", "", page.read_text("utf-8"))
    for name, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)", prose):
        target = page.parent / name if name else page
        assert target.exists()
        assert not anchor or anchor in list_anchors(target)


def test_every_dependency_has_its_licence_listed():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    extras = project["optional-dependencies"]
    user_extras = extras.keys() - {"browser", "lint", "test", "toolkits"}
    requirements = [
        *project["dependencies"],
        *(each for key in user_extras for each in extras[key]),
    ]
    listed = set(re.findall(r"[\w-]+", (ROOT / "docs/licences.md").read_text("utf-8")))
    assert {re.match(r"[\w-]+", each)[0] for each in requirements} - listed == set()
