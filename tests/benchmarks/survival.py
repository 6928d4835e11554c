"""Survival forests against scikit-survival's, with equal settings and two threads."""

import numpy as np

import treefold
from tests.benchmarks.contenders import THREADS, peer
from tests.benchmarks.mode import takes_part
from tests.benchmarks.timing import race
from treefold.criteria import mean_shift
from treefold.targets import Survival, concordance

ROWS, TREES, MIN_LEAF = 5000, 10, 3


def patients(seed, days):
    """Ten features. A third of the rows are censored. With `days`, there are only so many times."""
    random = np.random.default_rng(seed)
    x = random.normal(size=(ROWS, 10))
    death, loss = random.exponential([np.exp(-x[:, 0] - x[:, 1] * x[:, 2]), np.full(ROWS, 2.0)])
    time = np.minimum(death, loss)
    if days:
        death, time = np.where(time < 3, death, np.inf), np.ceil(np.minimum(time, 3) / 3 * days)
    return x, time, death <= loss


def forests(days=None):
    (x, time, event), (test_x, *test_y) = patients(0, days), patients(1, days)

    def ours(criterion=None):
        table = {f"x{n}": own for n, own in enumerate(x.T)} | {"time": time, "event": event}
        learner = treefold.cart(criterion=criterion, min_leaf=MIN_LEAF)
        data = treefold.dataset(table, Survival("time", "event"))
        forest = treefold.random_forest(learner, trees=TREES)
        model = treefold.fit(forest, data, threads=THREADS, progress=False)
        return lambda rows: treefold.predict(model, rows)

    def theirs():
        forest = peer("sksurv.ensemble").RandomSurvivalForest(
            TREES, min_samples_leaf=MIN_LEAF, low_memory=True, n_jobs=THREADS, random_state=0
        )
        return forest.fit(x, peer("sksurv.util").Surv.from_arrays(event, time)).predict

    jobs = {
        "treefold": ours,
        "treefold, mean_shift": lambda: ours(mean_shift),
        "scikit-survival": theirs,
    }
    return race(
        {name: jobs[name] for name in filter(takes_part, jobs)},
        lambda _, predict: f"concordance {concordance(np.transpose(test_y), predict(test_x)):.4f}",
    )
