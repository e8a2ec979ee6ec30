import pytest

from uttprep.datadir.scp import ScpEntry, parse_scp_entry


@pytest.mark.parametrize(
    ("value", "expected"),
    [
        ("/audio/a b.wav", ScpEntry("/audio/a b.wav")),
        ("10:30.wav", ScpEntry("10:30.wav")),
        ("a.ark:٣", ScpEntry("a.ark:٣")),
        ("sox a:1 -t wav - |", ScpEntry(command="sox a:1 -t wav - ")),
        ("|", ScpEntry(command="")),
        ("a:b.ark:0", ScpEntry("a:b.ark", offset=0)),
        ("a.ark:12[0:9,3:5]", ScpEntry("a.ark", offset=12, matrix_range="0:9,3:5")),
    ],
)
def test_parse_scp_entry(value, expected):
    assert parse_scp_entry(value) == expected


def test_existing_file_with_numeric_suffix_is_a_path(tmp_path):
    path = tmp_path / "take:2"
    path.touch()
    assert parse_scp_entry(str(path)) == ScpEntry(str(path))
