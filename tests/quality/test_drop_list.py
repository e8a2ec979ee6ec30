import pytest

from helpers import make_directory
from uttprep.datadir.directory import DataDir
from uttprep.errors import DataError
from uttprep.quality.drop_list import read_drop_list
from uttprep.quality.id_resolver import IdResolver

SOURCES = {
    "a-0000000-0000500": "a",
    "a-0000500-0001200": "a",
    "a-0001200-0002000": "a",
    "b-0000000-0000300": "b c é",
    "d": "d",
}


@pytest.mark.parametrize(
    ("line", "expected_indices"),
    [
        ("train/d", [4]),
        ('"train/d";noise', [4]),
        ("dev/d", []),
        ("a-0000000-0000500 a 0 5", [0]),
        ("note,ID\na,d", [4]),
        ("Bad takes\nUtt ID\nd", [4]),
        ("id,utt_id\n1,d", [4]),
        ("d Phone, wallet, key, and bag.\nc", [3, 4]),
        ("c\nd Phone, wallet, key, and bag.", [3, 4]),
        ("e\u0301", [3]),
        ("a", [0, 1, 2]),
        ("train/c", [3]),
        ("a-0000490-0001210", [1]),
        ("a-0000470-0001200", [0, 1]),
    ],
)
def test_resolves_set_prefixes_sources_and_earlier_segments(tmp_path, line, expected_indices):
    table = "".join(f"{utt} {sources}\n" for utt, sources in SOURCES.items())
    make_directory(tmp_path, {"train/trimmed/utt2source": table, "dev/x": "", "list": line})
    resolver = IdResolver(DataDir(tmp_path / "train/trimmed"), SOURCES)
    listed = set().union(*read_drop_list(tmp_path / "list", resolver).values())
    assert listed == {list(SOURCES)[index] for index in expected_indices}


CUES = "c1 r 1 2\nc2 r 2 3\nc3 r 3.5 4\nc4 r 4 5\nlong r 10 50\nother s 1 3\n"
RETIMED_CUES = "c1 r 2 3\nc2 r 3 4\nc3 r 4.5 5\nc4 r 5 6\nlong r 11 51\nother s 1 3\n"
REJOINED = "c1 c1\nc2-0000300-0000500 c2 c3\nc4 c4\nlong long\nother other\n"


def read_run_list(directory, content, sources=REJOINED):
    """The cues were moved by a second, and then joined as in `sources`."""
    ids = [line.split()[0] for line in sources.splitlines()]
    files = {
        "out/.run.json": "",
        "out/clean/segments": CUES,
        "out/retimed/segments": RETIMED_CUES,
        "out/trimmed/utt2source": sources,
        "out/trimmed/utt2spk": "".join(f"{utt} ann\n" for utt in ids),
        "out/trimmed/dropped": "gone no audio\n",
        "list": content,
    }
    make_directory(directory, files)
    return read_drop_list(directory / "list", IdResolver(DataDir(directory / "out/trimmed")))


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("c2-0000300-0000500", {"c2": ["c2-0000300-0000500"], "c3": ["c2-0000300-0000500"]}),
        ("c1-0000100-0000300", {"c1": ["c1"], "c2": ["c2-0000300-0000500"]}),
        ("c3-0000450-0000600", {"c3": ["c2-0000300-0000500"], "c4": ["c4"]}),
        ("long-0001200-0002000", {"long-0001200-0002000": ["long"]}),
        ("gone", {"gone": []}),
        ("ann-c4", {"c4": ["c4"]}),
    ],
    ids=["joined", "joined earlier", "retimed", "no longer cut", "dropped", "speaker prefix"],
)
def test_listed_words_stay_dropped(tmp_path, line, expected):
    assert read_run_list(tmp_path, line) == expected


@pytest.mark.parametrize(
    "line",
    [
        "c9",
        "bob-c4",
        "train/c4",
        "c1-0000150-0000350",
        "long-0006000-0007000",
        "c1, c4, c9",
        pytest.param("c1-" * 50_000, id="long line"),
    ],
)
def test_rejects_line_that_no_longer_matches(tmp_path, line):
    with pytest.raises(DataError, match="line 2"):
        read_run_list(tmp_path, f"c4\n{line}\n")
