"""Causal forests against EconML's, on the simulations of Wager and Athey (2018)."""

from functools import partial
from typing import NamedTuple

import numpy as np

import treefold
from tests.benchmarks.contenders import THREADS, peer
from tests.benchmarks.mode import QUICK
from tests.benchmarks.timing import entered, race
from treefold.targets import Effect


class Study(NamedTuple):
    x: np.ndarray
    treated: np.ndarray
    y: np.ndarray
    test_x: np.ndarray
    effects: np.ndarray  # at test_x


def confounded(x):
    """The chance of treatment, the mean outcome and the effect."""
    first = x[:, 0]
    return (1 + 20 * first * (1 - first) ** 3) / 4, 2 * first - 1, 0 * first


def smooth(x):
    return 0.5, 0.0, (1 + 1 / (1 + np.exp(-20 * (x[:, :2] - 1 / 3)))).prod(axis=1)


def spiked(x):
    return 0.5, 0.0, (2 / (1 + np.exp(-12 * (x[:, :2] - 1 / 2)))).prod(axis=1)


ROWS = {confounded: 500, smooth: 5000, spiked: 10_000}


def study(design, features, seed, rows=None):
    random, rows = np.random.default_rng(seed), rows or ROWS[design]
    x, test_x = random.random((rows, features)), random.random((500, features))
    chance, mean, effect = design(x)
    treated = random.random(rows) < chance
    y = mean + (treated - 0.5) * effect + random.normal(size=rows)
    return Study(x, treated, y, test_x, design(test_x)[2])


def as_dataset(work):
    columns = {f"x{at}": column for at, column in enumerate(work.x.T)}
    return treefold.dataset(columns | {"w": work.treated, "y": work.y}, Effect("y", "w"))


def ours(work, centre=True):
    """Fits, and returns a function that gives the effects and their (row, 2) intervals."""
    data, learner = as_dataset(work), treefold.causal_forest(centre=centre)
    forest = treefold.fit(learner, data, threads=THREADS, progress=False)
    return lambda x: (treefold.predict(forest, x), treefold.effect_intervals(forest, data, x))


def econml(work):
    forest = peer("econml.grf").CausalForest(200, n_jobs=THREADS, random_state=0)
    forest.fit(work.x, work.treated * 1.0, work.y)

    def answers(x):
        effects, *ends = forest.predict(x, interval=True, alpha=0.05)
        return effects[:, 0], np.hstack(ends)

    return answers


def quality(fitted, work):
    """The mean squared error, the share of the 95% intervals that hold the effect, and a width."""
    effects, ends = fitted(work)(work.test_x)
    covered = (ends[:, 0] <= work.effects) & (work.effects <= ends[:, 1])
    return np.mean((effects - work.effects) ** 2), covered.mean(), np.diff(ends).mean()


def against_econml(design, features):
    """Each has 200 trees and its own defaults. EconML's forest does not centre."""
    field = {
        "treefold": lambda _: ours,
        "treefold, not centred": lambda _: partial(ours, centre=False),
        "EconML": lambda _: peer("econml.grf") and econml,
    }
    count = (3 if QUICK else 10) * (4 if design is confounded else 1)
    studies, field = [study(design, features, seed) for seed in range(count)], entered(field, None)

    def judge(name, _):
        figures = np.mean([quality(field[name], work) for work in studies], axis=0)
        return "MSE {:.4f}, coverage {:.3f}, width {:.2f}".format(*figures)

    return race({name: partial(fitted, studies[0]) for name, fitted in field.items()}, judge)


CAUSAL = {
    f"causal forest, {design.__name__}, {count} features": partial(against_econml, design, count)
    for design, counts in ((confounded, (2, 10)), (smooth, (2, 8)), (spiked, (2, 8)))
    for count in counts
}
