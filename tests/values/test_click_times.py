import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from clickwatch.values.click_times import Times, without

sets = st.sets(st.integers(0, 50))


def ascending(times):
    return np.array(sorted(times), np.int64)


@given(st.lists(sets), sets, st.integers(0, 50), st.integers(0, 50))
def test_times_behave_as_sets(parts, others, start, end):
    times = Times()
    for part in parts:
        times.add(ascending(part))
    expected = set().union(*parts).intersection(range(start, end)) - others
    assert without(times.between(start, end), ascending(others)).tolist() == sorted(expected)
