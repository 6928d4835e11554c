"""Progress bars, Ctrl-C, forks and threads."""

import io
import multiprocessing
import signal
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import attrs
import pytest

from tests.ensembles.tables import mixed_data
from treefold import cart, fit, gradient_boosting, random_forest
from treefold.criteria import Criterion, NewtonGain, gini

LEARNERS = {
    "Growing": cart(),
    "Forest": random_forest(trees=4),
    "Boosting": gradient_boosting(rounds=3),
}


class Terminal(io.StringIO):
    def isatty(self):
        return True


@pytest.mark.parametrize("label", LEARNERS)
@pytest.mark.parametrize(
    ("stream", "progress", "delay", "shown"),
    [
        (Terminal, None, 0, True),
        (Terminal, None, 1e6, False),
        (Terminal, False, 0, False),
        (io.StringIO, None, 0, False),
        (io.StringIO, True, 1e6, True),
    ],
)
def test_a_bar_shows_on_a_long_fit_in_a_terminal(
    label, stream, progress, delay, shown, monkeypatch
):
    monkeypatch.setattr(sys, "stderr", stream())
    monkeypatch.setattr("treefold._parallel.progress.DELAY", delay)
    fit(LEARNERS[label], mixed_data(40, 0), progress=progress)
    written = sys.stderr.getvalue()
    assert label in written if shown else not written


@attrs.frozen
class Interrupting(Criterion):
    """Presses Ctrl-C at its twentieth call."""

    inner: Criterion
    calls: list
    native = False

    @property
    def task(self):
        return self.inner.task

    def score(self, candidates):
        self.calls.append(None)
        if len(self.calls) == 20:
            signal.raise_signal(signal.SIGINT)
        return self.inner.score(candidates)


@pytest.mark.parametrize(
    "learner",
    [
        lambda calls: cart(criterion=Interrupting(gini, calls)),
        lambda calls: random_forest(cart(criterion=Interrupting(gini, calls)), trees=10_000),
        lambda calls: gradient_boosting(criterion=Interrupting(NewtonGain(), calls), rounds=10_000),
    ],
)
def test_ctrl_c_stops_every_thread_after_a_few_more_blocks(learner):
    signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job ignores it
    calls, before = [], threading.active_count()
    with pytest.raises(KeyboardInterrupt):
        fit(learner(calls), mixed_data(60_000, 0), threads=2)
    assert threading.active_count() == before
    assert len(calls) < 200


def models(data):
    return [fit(learner, data, threads=2) for learner in LEARNERS.values()]


@pytest.mark.skipif(not hasattr(signal, "SIGCHLD"), reason="there is no fork here")
@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_fitting_after_a_fork_gives_the_same_models():
    data = mixed_data(30_000, 1)
    expected = models(data)
    with multiprocessing.get_context("fork").Pool(1) as pool:
        assert pool.apply_async(models, (data,)).get(120) == expected


def test_fitting_from_many_threads_gives_the_same_models():
    data = mixed_data(3000, 2)
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(models, [data] * 4)) == [models(data)] * 4
