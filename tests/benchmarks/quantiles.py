"""Quantile forests against the quantile-forest package, with equal settings and two threads."""

import numpy as np

import treefold
from tests.benchmarks.contenders import THREADS, peer
from tests.benchmarks.mode import TREES, takes_part
from tests.benchmarks.timing import race
from treefold.metrics import pinball_loss

ROWS, LEVELS = 20_000, [0.05, 0.5, 0.95]


def table(seed):
    """Friedman's first function, with noise that grows with a sixth feature."""
    random = np.random.default_rng(seed)
    a, b, c, d, e, noise, *_ = x = random.random((10, ROWS))
    mean = 10 * np.sin(np.pi * a * b) + 20 * (c - 0.5) ** 2 + 10 * d + 5 * e
    return x.T.copy(), random.normal(mean, 0.5 + 3 * noise)


def forests(*, with_fit):
    (x, y), (test_x, test_y) = table(0), table(1)

    def ours():
        data, learner = treefold.dataset(x, y), treefold.random_forest(trees=TREES)
        forest = treefold.fit(learner, data, threads=THREADS, progress=False)
        return lambda: treefold.predict_quantiles(forest, data, test_x, LEVELS, threads=THREADS)

    def theirs():
        kind = peer("quantile_forest").RandomForestQuantileRegressor
        forest = kind(TREES, max_features=1 / 3, n_jobs=THREADS, random_state=0).fit(x, y)
        return lambda: forest.predict(test_x, quantiles=LEVELS)

    def judge(_, found):
        covered = np.mean((found[:, 0] <= test_y) & (test_y <= found[:, -1]))
        return f"pinball {pinball_loss(test_y, found, levels=LEVELS):.4f}, covered {covered:.3f}"

    fits = {"treefold": ours, "quantile-forest": theirs}
    jobs = {
        name: (lambda name=name: fits[name]()()) if with_fit else fits[name]()
        for name in filter(takes_part, fits)
    }
    return race(jobs, judge)
