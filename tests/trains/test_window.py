import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from clickwatch.trains.window import Window


@given(st.lists(st.tuples(st.integers(0, 20), st.integers(0, 20)), max_size=30))
def test_a_window_holds_what_a_list_would(slides):
    window, expected, last = Window(np.dtype([("flag", "?"), ("number", "i8")], align=True)), [], 0
    for old, new in slides:
        numbers = window.slide(min(old, len(expected)), new)["number"]
        assert numbers.tolist() == expected[old:] + [0] * new
        numbers[len(numbers) - new :] = range(last + 1, last + 1 + new)
        expected, last = numbers.tolist(), last + new
