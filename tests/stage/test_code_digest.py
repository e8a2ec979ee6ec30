import shutil

import pytest

from uttprep.stage import code_digest

STAGES = ["prepare_corpus", "tokenize_text", "compute_vad", "trim_silence"]


@pytest.mark.parametrize(
    ("changed_file", "expected"),
    [
        ("text/languages/eng.toml", ["tokenize_text"]),
        ("vad/graph.py", ["compute_vad"]),
        ("trimming/rendering.py", ["trim_silence"]),
        ("report/templates/report.html", []),
        ("importers/formats/librispeech.py", ["prepare_corpus"]),
        ("datadir/table.py", STAGES),
    ],
)
def test_a_file_invalidates_only_the_stages_that_use_it(
    changed_file, expected, tmp_path, monkeypatch
):
    package = shutil.copytree(code_digest._PACKAGE, tmp_path / "uttprep")
    monkeypatch.setattr(code_digest, "_PACKAGE", package)

    def hash_stages():
        return {name: code_digest.hash_code(next(package.glob(f"*/{name}.py"))) for name in STAGES}

    before = hash_stages()
    with (package / changed_file).open("a") as file:
        file.write("\n")
    assert [name for name, digest in hash_stages().items() if digest != before[name]] == expected
