import threading

import pytest
from threadpoolctl import threadpool_info

from floatlab.models.parallel import two_at_a_time


@pytest.mark.parametrize("count", [0, 1, 2, 7])
def test_results_keep_their_order(count):
    assert two_at_a_time(str, range(count)) == [str(i) for i in range(count)]


def test_two_items_run_at_once_and_blas_is_left_as_it_was():
    meeting, before = threading.Barrier(2, timeout=60), threadpool_info()
    assert sorted(two_at_a_time(lambda _: meeting.wait(), "ab")) == [0, 1]
    assert threadpool_info() == before


@pytest.mark.parametrize("items", [[0, 1], [1, 0]])
def test_an_error_in_either_thread_reaches_the_caller(items):
    with pytest.raises(ZeroDivisionError):
        two_at_a_time(lambda x: 1 / x, items)
