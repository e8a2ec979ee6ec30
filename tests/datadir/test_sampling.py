from itertools import chain

from hypothesis import given
from hypothesis import strategies as st

from uttprep.datadir.sampling import (
    partition_by_size,
    partition_equally,
    sample_evenly,
    select_by_weight,
    shuffle_keys,
)

sizes = st.lists(st.integers(1, 50), min_size=1, max_size=30)


@given(st.integers(1, 300), st.data())
def test_even_sample_has_exact_count_and_bounded_gaps(total, data):
    count = data.draw(st.integers(1, total))
    selected = sample_evenly(total, count)
    assert len(set(selected)) == count
    assert max(map(int.__sub__, [*selected, total], [0, *selected])) <= 2 * total / count + 1


@given(sizes, st.data())
def test_partitions_are_complete_and_non_empty(sizes, data):
    parts = data.draw(st.integers(1, len(sizes)))
    for ranges in partition_by_size(sizes, parts), partition_equally(len(sizes), parts):
        assert list(chain(*ranges)) == list(range(len(sizes)))
        assert len(list(filter(None, ranges))) == parts


@given(sizes, st.integers(1, 500))
def test_select_by_weight_respects_min_left(sizes, target):
    weights = dict(enumerate([*sizes, 1]))
    selected = select_by_weight(weights, target, min_left=1)
    assert 0 < len(set(selected)) == len(selected) < len(weights)
    assert sum(weights[name] for name in selected) <= max(2 * target, 1)


def test_shuffle_order_is_independent_of_other_keys():
    names = [b"%d" % number for number in range(30)]
    assert [name for name in shuffle_keys(names, 5) if name in names[:9]] == shuffle_keys(
        names[:9], 5
    )
    assert shuffle_keys(names, 5) not in (names, shuffle_keys(names, 6))
