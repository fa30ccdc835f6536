import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from clickwatch.trains.window import ClickWindow, Window
from clickwatch.values.clicks import CLICK, Clicks


@given(st.lists(st.tuples(st.integers(0, 20), st.integers(0, 20), st.booleans()), max_size=30))
def test_a_window_holds_what_a_list_would_and_never_overwrites_it(steps):
    dtype = np.dtype([("flag", "?"), ("number", "i8")], align=True)
    window, expected, last, given_out = Window(dtype), [], 0, []
    for old, count, as_zeros in steps:
        new = np.zeros(2 * count, dtype)[::2]
        new["number"] = 0 if as_zeros else range(last + 1, last + 1 + count)
        window.forget(min(old, len(expected)))
        window.add_zeros(count) if as_zeros else window.add(new)
        expected, last = expected[old:] + new["number"].tolist(), last + count
        given_out.append((window.records, expected))
    assert all(records["number"].tolist() == numbers for records, numbers in given_out)


def test_held_spectra_take_the_width_of_a_new_sample_rate():
    def one(*spectrum):
        return Clicks(np.zeros(1, CLICK), np.array([spectrum], np.uint8), np.empty((1, 0), np.int8))

    window = ClickWindow()
    window.add(one(1, 2))
    window.add(one(3, 4, 5))
    assert window.latest(2).spectra.tolist() == [[1, 2, 255], [3, 4, 5]]
    window.forget(1)
    window.add(one(6, 7))
    assert window.latest(2).spectra.tolist() == [[3, 4], [6, 7]]
