"""What the cluster holds during a fit, and what happens when it loses a worker."""

import os
import signal
import time

import pytest

from tests.partitions.support import (
    ON_THE_CLUSTER,
    cluster_of,
    dask,
    data_of,
    dd,
    distributed,
    mixed,
)
from treefold import TreefoldError, fit, gradient_boosting
from treefold.metrics import accuracy
from treefold.partitions import boosting

pytestmark = ON_THE_CLUSTER
FRAME = mixed(400).drop(columns="town")


def fitted(client, after_round, rounds=4, depth=2, frame=None):
    """`after_round(number)` is called on the client, as a metric is."""
    numbers = iter(range(rounds))

    def watching(actual, predicted):
        if len(actual) == len(FRAME):
            after_round(next(numbers, None))
        return accuracy(actual, predicted)

    judged = {"validation": data_of(FRAME, "two", weights=None), "metric": watching}
    frame = dd.from_pandas(FRAME, npartitions=4) if frame is None else frame
    learner = gradient_boosting(rounds=rounds, depth=depth, **judged)
    return fit(learner, data_of(frame, "two", weights=None), executor=client)


def test_the_scheduler_forgets_old_rounds(client, monkeypatch):
    def count(dask_scheduler):
        return len(dask_scheduler.tasks)

    tasks = []
    monkeypatch.setattr(boosting, "REBASE", 3)
    fitted(client, lambda _: tasks.append(client.run_on_scheduler(count)), rounds=15, depth=1)
    assert min(tasks[-4:]) <= max(tasks[:4])


def test_a_fit_outlives_a_worker(client):
    def kill(number):
        if number == 1:
            os.kill(min(before), signal.SIGKILL)

    expected, before = fitted(client, lambda _: None), set(client.run(os.getpid).values())
    assert fitted(client, kill) == expected
    client.wait_for_workers(2)
    assert set(client.run(os.getpid).values()) != before


@pytest.mark.parametrize("is_scattered", [False, True])
def test_a_fit_ends_if_its_rows_or_all_its_workers_are_lost(is_scattered):
    with cluster_of(1, processes=False) as client:
        frame = None
        if is_scattered:
            frame = dd.from_delayed(client.scatter([FRAME]), meta=FRAME, verify_meta=False)

        def close(number):
            if number == 1:
                (worker,) = client.cluster.workers.values()
                client.sync(worker.close)

        message = "could not make them again" if is_scattered else "for 2 s. It has no worker"
        patience = dask.config.set({"distributed.comm.timeouts.connect": "1s"})
        with patience, pytest.raises(TreefoldError, match=message):
            fitted(client, close, frame=frame)


def pausing(number):
    """A partition whose reading leaves the first worker short of memory, with a task in hand."""
    worker = distributed.get_worker()
    if worker.name == 0:
        worker.loop.add_callback(setattr, worker, "status", distributed.Status.paused)
        time.sleep(0.1)
    return FRAME


def test_a_fit_ends_if_a_paused_worker_holds_it_up():
    settings = {"worker.memory.pause": False, "scheduler.work-stealing": False}
    settings |= {"comm.timeouts.connect": "1s"}
    with (
        dask.config.set({f"distributed.{name}": value for name, value in settings.items()}),
        cluster_of(2, processes=False) as client,
        pytest.raises(TreefoldError, match="paused 1 of its 2 workers for lack of memory"),
    ):
        fitted(client, lambda _: None, frame=dd.from_map(pausing, range(6), meta=FRAME))


def test_a_closed_client_is_named(client):
    with distributed.Client(client.scheduler.address, set_as_default=False) as closed:
        pass
    with pytest.raises(TreefoldError, match="client is closed"):
        fitted(closed, lambda _: None)
