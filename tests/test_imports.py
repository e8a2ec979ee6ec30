"""Imports run one way, as docs/contributing/architecture.md lists them, and heavy ones are lazy."""

import ast
import re
import subprocess
import sys
from graphlib import TopologicalSorter

from helpers import ROOT
from uttprep.cli.main import MODULES

HEAVY_LIBRARIES = "av filelock icu4py jinja2 numba numpy onnxruntime praatio pyarrow soundfile"
SOURCES = {
    ".".join(path.relative_to(base).with_suffix("").parts): path
    for base, pattern in [
        (ROOT / "utils/uttprep", "*.py"),
        (ROOT / "utils/uttprep", "*/**/*.py"),
        (ROOT, "steps/*.py"),
        (ROOT, "local/*.py"),
    ]
    for path in base.glob(pattern)
    if not path.stem.startswith("__")
}


def list_imports(module):
    for node in ast.walk(ast.parse(SOURCES[module].read_bytes())):
        if isinstance(node, ast.ImportFrom) and node.module.startswith("uttprep."):
            name = node.module.removeprefix("uttprep.")
            yield from {name, *(f"{name}.{each.name}" for each in node.names)} & SOURCES.keys()


def test_no_module_imports_from_a_layer_above_it():
    page = (ROOT / "docs/contributing/architecture.md").read_text("utf-8")
    rows = page.partition("| Layer |")[2].partition("\n\n")[0].splitlines()[2:]
    depth = {
        name: number
        for number, row in enumerate(rows)
        for name in re.findall(r"`(\w+)`", row.split("|")[1])
    }
    upward = [
        f"{module} imports {other}"
        for module in SOURCES
        for other in list_imports(module)
        if "cli" not in (packages := (other.split(".")[0], module.split(".")[0]))
        and depth[packages[0]] < depth[packages[1]]
    ]
    assert upward == []


def test_only_scripts_import_cli():
    library = [module for module in SOURCES if not module.startswith(("steps.", "local.", "cli."))]
    pairs = [(module, other) for module in library for other in list_imports(module)]
    assert [pair for pair in pairs if pair[1].startswith("cli.")] == []


def test_no_script_imports_another():
    scripts = {module for module in SOURCES if module.startswith(("steps.", "local."))}
    assert {script for script in scripts if scripts.intersection(list_imports(script))} == set()


def test_no_imports_form_a_cycle():
    order = TopologicalSorter({module: set(list_imports(module)) for module in SOURCES})
    assert len(list(order.static_order())) == len(SOURCES)


def test_loading_the_scripts_loads_no_heavy_library():
    scripts = ", ".join(f"uttprep.{module}" for module in MODULES.values() if module != "run")
    code = f"import sys, {scripts}; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not set(HEAVY_LIBRARIES.split()).intersection(loaded)


def test_no_test_module_imports_a_package_that_the_checkout_shadows():
    """`python -m pytest` puts the checkout's steps/ and local/ before those of tests/."""
    pattern = re.compile(r"^\s*(?:from|import) (?:steps|local)\b", re.MULTILINE)
    assert [path for path in ROOT.glob("tests/**/*.py") if pattern.search(path.read_text())] == []
