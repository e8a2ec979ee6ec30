import pytest
from hypothesis import given
from hypothesis import strategies as st

from uttprep.datadir import table
from uttprep.datadir.index import IdIndex, IndexedTable, UtteranceGroups

keys = st.sampled_from([b"a", b"a\x01", b"a!", b"ab", b"b", b"c", b"d", b"\xc3\xa9"])
rows = st.lists(st.tuples(keys, st.sampled_from([b"\n", b" x\n", b" y z\n"])))


@pytest.fixture(autouse=True, scope="module")
def use_small_blocks():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(table, "LINES_PER_BLOCK", 2)
        patch.setattr("uttprep.datadir.index.LINES_PER_BLOCK", 3)
        yield


@given(st.lists(keys), rows, st.booleans(), st.sets(st.integers(0, 7)))
def test_indexed_table_equals_dict(expected, rows, in_order, selected):
    ids = IdIndex(expected)
    assert ids.keys == sorted(set(expected))
    rows = sorted(rows) if in_order else rows
    actual = IndexedTable(ids, table.build_blocks(key + rest for key, rest in rows))
    first = {key: key + rest for key, rest in reversed(rows)}
    assert list(actual.iter_lines()) == [first.get(key, b"\n") for key in ids.keys]
    assert [ids.keys[index] for index in actual.missing_indices] == sorted(
        set(expected) - first.keys()
    )
    assert set(actual.unknown_keys) == first.keys() - set(expected)
    conflicting = {key for key, rest in rows if key in ids and key + rest != first[key]}
    assert {ids.keys[index] for index in actual.conflicts} == conflicting

    indices = sorted(index for index in selected if index < len(ids))
    assert b"".join(actual.select_lines(indices)) == b"".join(
        first.get(ids.keys[index], b"") for index in indices
    )


@given(st.lists(st.sampled_from([b"x", b"y", b"z", b""]), min_size=1), st.sets(st.integers(0, 20)))
def test_utterance_groups(names, selected):
    groups = UtteranceGroups(names)
    indices = sorted(index for index in selected if index < len(names))
    present = sorted({names[index] for index in indices} - {b""})
    assert [(name, list(utts)) for name, utts in groups.group_indices(indices).items()] == [
        (name, [index for index in indices if names[index] == name]) for name in present
    ]
    assert [groups.ids.keys[index] for index in groups.find_groups(indices)] == present
