import sys
import threading
import weakref
from concurrent.futures import CancelledError

import numpy as np
import pytest

from treefold._parallel.threads import is_abandoned, started

WAIT = 60  # seconds before a test that would hang fails


@pytest.mark.parametrize("count", [1, 2, 5])
@pytest.mark.parametrize("size", [0, 1, 2, 40])
def test_nested_maps_keep_their_order(count, size):
    with started(count) as threads:
        rows = threads.map(lambda i: threads.map(lambda j: (i, j), range(3)), range(size))
    assert rows == [[(i, j) for j in range(3)] for i in range(size)]


def test_workers_start_when_needed_serve_every_map_and_end_with_the_call():
    before, together = set(threading.enumerate()), threading.Barrier(3, timeout=WAIT)

    def meet(_):
        together.wait()
        return threading.current_thread()

    with started(3) as threads:
        threads.map(str, [1])
        assert threads.pool and not threads.alone().pool
        assert set(threading.enumerate()) <= before
        assert len({each for _ in range(20) for each in threads.map(meet, range(3))}) == 3
    assert set(threading.enumerate()) <= before


@pytest.mark.parametrize("error", [ValueError, KeyboardInterrupt])
def test_a_workers_error_reaches_the_caller_and_no_further_item_starts(error):
    caller, together, begun = threading.current_thread(), threading.Barrier(2, timeout=WAIT), []
    worker_is_free = threading.Barrier(2, timeout=WAIT)

    def item(index):
        begun.append(index)
        together.wait()
        if threading.current_thread() is not caller:
            raise error
        threads.map(lambda _: worker_is_free.wait(), range(2))

    with started(2) as threads:
        with pytest.raises(error):
            threads.map(item, range(50))
        assert sorted(begun) == [0, 1]
        assert threads.map(abs, [-1, -2]) == [1, 2]


def test_work_inside_an_item_gives_up_with_the_call():
    caller, together, seen = threading.current_thread(), threading.Barrier(2, timeout=WAIT), []

    def item(_):
        seen.append(is_abandoned())
        together.wait()
        if threading.current_thread() is caller:
            raise KeyboardInterrupt
        threads.abandoned.wait(WAIT)
        with pytest.raises(CancelledError):
            threads.alone().map(seen.append, ["started"])
        seen.append(is_abandoned())

    with pytest.raises(KeyboardInterrupt), started(2) as threads:
        threads.map(item, range(2))
    assert seen == [False, False, True]


def test_an_idle_worker_keeps_no_result_alive():
    together, freed = threading.Barrier(2, timeout=WAIT), threading.Event()
    with started(2) as threads:
        results = threads.map(lambda _: np.zeros(together.wait()), range(2))
        weakref.finalize(results[0], freed.set)
        del results
        assert freed.wait(WAIT)


def test_a_map_of_two_items_makes_few_calls():
    events = []
    with started(2) as threads:
        threads.map(float, (1, 2))
        sys.setprofile(lambda frame, event, arg: events.append(event))
        threads.map(float, (1, 2))
        sys.setprofile(None)
    assert 3 < events.count("call") + events.count("c_call") <= 10
