from itertools import accumulate, pairwise

from hypothesis import given
from hypothesis import strategies as st

from uttprep.jobs.dispatch import partition_tasks


@given(st.lists(st.floats(0, 1e4), min_size=1, max_size=40), st.integers(1, 8))
def test_partition_covers_all_tasks_and_no_job_exceeds_the_mean_by_over_one_task(weights, count):
    sizes = partition_tasks(weights, count)
    assert sum(sizes) == len(weights) and min(sizes) >= 1
    assert len(sizes) == min(count, len(weights))
    loads = [sum(weights[start:stop]) for start, stop in pairwise(accumulate(sizes, initial=0))]
    assert max(loads) <= sum(weights) / len(sizes) + max(weights) + 1e-6
