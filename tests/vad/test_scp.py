import subprocess
import sys
from collections.abc import Mapping

import kaldiio
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from uttprep import DataError, VADScpReader, VADScpWriter
from uttprep.vad import scp
from uttprep.vad.kaldi import find_true_runs, get_frame_sizes, intervals_to_frames
from uttprep.vad.scp import format_intervals, parse_intervals

CLEAN = "key1 0:1.2000\nkey2 3.0000:4.5000 7.0000:9.0000\nkey3\n"
PARSED = {"key1": [(0.0, 1.2)], "key2": [(3.0, 4.5), (7.0, 9.0)], "key3": []}


@pytest.fixture
def make_reader(tmp_path):
    def write(content):
        path = tmp_path / "vad.scp"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return VADScpReader(path)

    return write


def test_reader_matches_espnet_interface(make_reader, tmp_path):
    reader = make_reader(CLEAN)
    assert isinstance(reader, Mapping)
    assert dict(reader) == PARSED
    assert (reader.fname, reader.dtype) == (tmp_path / "vad.scp", np.float32)
    assert reader.data["key2"] == "3.0000:4.5000 7.0000:9.0000"
    assert list(reader.keys()) == list(PARSED)
    assert "key3" in reader and "key4" not in reader
    with pytest.raises(KeyError):
        reader["key4"]
    assert VADScpReader(reader.fname, dtype=np.int16)["key1"] == [(0.0, 1.2)]


@pytest.mark.parametrize(
    "content",
    [
        CLEAN.encode("utf-8-sig"),
        CLEAN.encode("utf-16"),
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace(" ", "\t"),
        CLEAN.replace(" ", "   ").replace("\n", " \n\n  "),
        CLEAN.rstrip(),
    ],
)
def test_reader_accepts_encoding_and_whitespace_variants(make_reader, content):
    assert dict(make_reader(content)) == PARSED


@pytest.mark.parametrize(
    ("value", "cause"),
    [
        ("7.0000:9:0000", "not START:END"),
        ("0:1 7.0000:9:0000", "not START:END"),
        ("0,5:1", "decimal point"),
        ("1.5 2.5", "not START:END"),
        ("2:1", "starts after it ends"),
        ("-1:1", "negative"),
        ("nan:1.0", "finite"),
        ("nan:1", "finite"),
        ("0:inf", "finite"),
        ("missing.ark:12", "No such file"),
        ("vad.ark:12[0:9]", "range"),
        ("copy-vector a.ark - |", "not run"),
    ],
)
def test_invalid_line_raises_only_for_its_key(make_reader, value, cause):
    reader = make_reader(f"good 0:1\n\nbad {value}\n")
    assert reader["good"] == [(0, 1)]
    with pytest.raises(ValueError, match=rf"vad.scp line 3: bad: .*{cause}"):
        reader["bad"]


def test_check_reports_all_bad_lines(make_reader):
    with pytest.raises(DataError, match=r"(?s)2 bad lines.*line 1: a.*line 3: c"):
        make_reader("a 1\nb 0:1\nc 2:1\n").check()


def test_duplicate_key_is_rejected(make_reader):
    with pytest.raises(DataError, match=r"(?s)line 1: a 0:1.*line 3: a 2:3"):
        make_reader("a 0:1\nb\na 2:3\n")


def test_interval_limit_is_enforced(make_reader, monkeypatch):
    monkeypatch.setattr(scp, "MAX_INTERVALS", 2)
    reader = make_reader("a 0:1 2:3\nb 0:1 2:3 4:5\n")
    assert len(reader["a"]) == 2
    with pytest.raises(DataError, match="more than 2 intervals"):
        reader["b"]


def test_intervals_need_no_numpy(make_reader):
    path = str(make_reader(CLEAN).fname)
    code = f"import sys, uttprep; uttprep.VADScpReader({path!r}).check(); print(*sys.modules)"
    assert "numpy" not in subprocess.check_output([sys.executable, "-c", code], text=True).split()


times = st.integers(0, 10**9).map(lambda ticks: ticks / 10_000)
intervals = st.lists(st.tuples(times, times).map(lambda pair: tuple(sorted(pair))), max_size=4)


@given(st.dictionaries(st.text("aé-_/:1語", min_size=1), intervals, max_size=4))
def test_writer_and_reader_round_trip(tmp_path_factory, table):
    path = tmp_path_factory.getbasetemp() / "new" / "vad.scp"
    with VADScpWriter(path) as writer:
        for key, value in table.items():
            writer[key] = value
    assert dict(VADScpReader(path)) == table


@given(st.text("0123456789.:-e, naif|", max_size=20))
def test_parser_returns_valid_intervals_or_data_error(value):
    try:
        parsed = scp.parse_intervals(value)
    except DataError as error:
        assert "Write" in str(error)
    else:
        assert all(0 <= start <= end for start, end in parsed)


def test_writer_formats_four_decimals_and_rejects_invalid_rows(tmp_path):
    with VADScpWriter(tmp_path / "vad.scp") as writer:
        writer["a"] = np.array([(-0.0, 1.23456)], np.float32)
        writer["b"] = []
        for key, value in [("a", []), ("c d", []), ("", []), ("e", [(2, 1)])]:
            with pytest.raises(ValueError, match=repr(key)):
                writer[key] = value
    assert (tmp_path / "vad.scp").read_text() == "a 0.0000:1.2346\nb\n"


def make_ark_reader(directory, arrays, **options):
    kaldiio.save_ark(
        str(directory / "my vad.ark"), arrays, scp=str(directory / "vad.scp"), **options
    )
    return VADScpReader(directory / "vad.scp")


@pytest.mark.parametrize(("dtype", "text"), [("f4", False), ("f8", False), ("f4", True)])
def test_reads_kaldi_format(tmp_path, dtype, text):
    arrays = {"a": np.array([0, 1, 1, 0, 0, 1], dtype), "b": np.zeros(3, dtype)}
    reader = make_ark_reader(tmp_path, arrays, text=text)
    assert dict(reader) == {"a": [(0.01, 0.03), (0.05, 0.06)], "b": []}
    assert scp.load_intervals(reader.data["a"], 22050)[0] == (220 / 22050, 660 / 22050)


@pytest.mark.parametrize(
    ("array", "options"),
    [
        (np.ones(3, "f4"), {"write_function": "pickle"}),
        (np.ones((3, 2), "f4"), {}),
        (np.ones((3, 2), "f4"), {"text": True}),
        (np.array([0.3, 1], "f4"), {}),
    ],
)
def test_ark_without_binary_vector_is_rejected(tmp_path, array, options):
    with pytest.raises(DataError, match=r"line 1: a: .*0s and 1s"):
        make_ark_reader(tmp_path, {"a": array}, **options)["a"]


@pytest.mark.filterwarnings("error")
def test_text_ark_with_value_beyond_float32_is_rejected(tmp_path):
    (tmp_path / "vad.ark").write_text("a  [ 0 1e99 ]\n")
    with pytest.raises(DataError, match="0s and 1s"):
        scp.load_intervals(f"{tmp_path}/vad.ark:2", 16000)


@pytest.mark.parametrize("text", [False, True])
def test_truncated_ark_is_rejected(tmp_path, text):
    reader = make_ark_reader(tmp_path, {"a": np.ones(5, "f4")}, text=text)
    whole = (tmp_path / "my vad.ark").read_bytes()
    for size in range(len(whole) - 1):
        (tmp_path / "my vad.ark").write_bytes(whole[:size])
        with pytest.raises(DataError, match="truncated"):
            reader["a"]


@given(st.lists(st.booleans(), max_size=300), st.sampled_from([8000, 11025, 22050, 44100, 96000]))
def test_frames_round_trip_through_four_decimals(voiced, rate):
    length, shift = get_frame_sizes(rate)
    runs = find_true_runs(np.array(voiced, bool))
    line = format_intervals((first * shift / rate, stop * shift / rate) for first, stop in runs)
    samples = length + (len(voiced) - 1) * shift
    assert intervals_to_frames(parse_intervals(line), samples, rate).tolist() == voiced
