import pytest

from helpers import make_directory
from uttprep.datadir.directory import DataDir
from uttprep.quality.drop_list import read_drop_list

SOURCES = {
    "a-0000000-0000500": "a",
    "a-0000500-0001200": "a",
    "a-0001200-0002000": "a",
    "b-0000000-0000300": "b c",
    "d": "d",
}


@pytest.mark.parametrize(
    ("line", "expected_indices"),
    [
        ("train/d", [4]),
        ('"train/d";noise', [4]),
        ("dev/d", []),
        pytest.param("train/" * 5000 + "d", [], id="repeated prefix"),
        ("note,ID\na,d", [4]),
        ("a", [0, 1, 2]),
        ("train/c", [3]),
        ("a-0000480-0001230", [1]),
        ("a-0000300-0001200", [0, 1]),
    ],
)
def test_resolves_set_prefixes_sources_and_earlier_segments(tmp_path, line, expected_indices):
    table = "".join(f"{utt} {sources}\n" for utt, sources in SOURCES.items())
    make_directory(tmp_path, {"train/trimmed/utt2source": table, "dev/x": "", "list": line})
    listed = read_drop_list(tmp_path / "list", DataDir(tmp_path / "train/trimmed"), SOURCES)
    assert listed == {list(SOURCES)[index] for index in expected_indices}
