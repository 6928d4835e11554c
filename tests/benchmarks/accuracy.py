"""Held-out error with default settings: `python -m tests.benchmarks.accuracy [PART ...]`.

The parts are `peers`, `tuned` and `subsets`; by default all run. Error is log-loss, or RMSE for a
numeric target. The test rows of split `s` are `default_rng(s).random(n) < 0.25`.
"""

import os
import sys
import time
import warnings

os.environ["OMP_NUM_THREADS"] = "2"

import numpy as np
import pandas as pd

import treefold
from tests.support import NOMINAL, table_path
from treefold import Categorical, cart, extra_trees, gradient_boosting, random_forest

MAIN = ["flights", "lending_club", "chem97", "credit_g"]
OTHERS = [
    *("adult", "breast_cancer", "cpu", "diabetes", "diamonds", "iris"),
    *("labor", "penguins", "soybean", "titanic", "vote"),
]
REGRESSIONS = ("chem97", "cpu", "diamonds")


def split(name, seed=0):
    task = "regression" if name in REGRESSIONS else "classification"
    data = treefold.read_csv(table_path(name), categorical=NOMINAL.get(name, ()), task=task)
    is_test = np.random.default_rng(seed).random(len(data)) < 0.25
    return data[~is_test], data[is_test]


def error(outputs, test):
    if not test.classes:
        return np.sqrt(np.mean((outputs - test.y) ** 2))
    return -np.log(outputs[np.arange(len(test)), test.y].clip(np.finfo(float).eps)).mean()


def ours(learner):
    """A contender is a function from training and test rows to its error and its seconds."""

    def contender(train, test):
        start = time.perf_counter()
        model = treefold.fit(learner, train, threads=2, progress=False)
        seconds = time.perf_counter() - start
        predict = treefold.predict_proba if test.classes else treefold.predict
        return error(predict(model, test), test), seconds

    return contender


def peer(classifier, regressor, table_of, **settings):
    def contender(train, test):
        model, x = (classifier if test.classes else regressor)(**settings), table_of(train)
        start = time.perf_counter()
        model.fit(x, train.y)
        seconds = time.perf_counter() - start
        predict = model.predict_proba if test.classes else model.predict
        return error(predict(table_of(test)), test), seconds

    return contender


def frame(data):
    def column(feature, cells):
        if not isinstance(feature, Categorical):
            return cells
        codes = np.nan_to_num(cells, nan=-1).astype(int)
        return pd.Categorical.from_codes(codes, range(len(feature.values)))

    return pd.DataFrame(dict(enumerate(map(column, data.schema.features, data.x))))


def lightgbm(train, test):
    from lightgbm import LGBMClassifier, LGBMRegressor

    return peer(LGBMClassifier, LGBMRegressor, frame, n_jobs=2, verbose=-1)(train, test)


def sklearn_forest(train, test):
    from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor

    kinds = RandomForestClassifier, RandomForestRegressor
    return peer(*kinds, lambda data: data.x.T, n_jobs=2, random_state=0)(train, test)


def catboost(train, test):
    from catboost import CatBoostClassifier, CatBoostRegressor

    coded = [at for at, c in enumerate(train.schema.features) if isinstance(c, Categorical)]

    def table_of(data):
        return (
            pd.DataFrame(data.x.T)
            .fillna(dict.fromkeys(coded, -1))
            .astype(dict.fromkeys(coded, int))
        )

    settings = {
        "cat_features": coded,
        "thread_count": 2,
        "verbose": 0,
        "allow_writing_files": False,
    }
    return peer(CatBoostClassifier, CatBoostRegressor, table_of, **settings)(train, test)


def report(title, first, second, names, *, splits=1):
    """Both contenders on each table. `splits` are averaged over where a table is small."""
    print(f"\n{title}\n{'':16}{'error':>10}{'against':>10}{'ratio':>8}{'time ratio':>12}")
    first(*split(names[0]))  # compiles what it needs
    ratios = []
    for name in names:
        seeds = range(splits if len(split(name)[0]) < 2_000 else 1)
        found = [[contender(*split(name, s)) for contender in (first, second)] for s in seeds]
        own, other = np.mean(found, axis=0)
        ratios.append(ratio := own / other)
        print(f"{name:16}{own[0]:10.4f}{other[0]:10.4f}{ratio[0]:8.3f}{ratio[1]:12.2f}", flush=True)
    errors, times = np.exp(np.log(ratios).mean(axis=0))
    print(f"{'geometric mean':36}{errors:8.3f}{times:12.2f}")


def peers():
    report("gradient_boosting() against LightGBM", ours(gradient_boosting()), lightgbm, MAIN)
    report("random_forest() against scikit-learn", ours(random_forest()), sklearn_forest, MAIN)


def tuned():
    report("tuned_boosting() against CatBoost", ours(treefold.tuned_boosting()), catboost, MAIN)


def subsets():
    """The defaults of release 1.0.0 were today's with `categories="subsets"`."""
    for recipe, released in (
        (gradient_boosting, gradient_boosting(categories="subsets")),
        (random_forest, random_forest(cart(categories="subsets"))),
        (extra_trees, extra_trees(cart(categories="subsets"))),
    ):
        title = f'{recipe.__name__}() against categories="subsets"'
        report(title, ours(recipe()), ours(released), OTHERS, splits=10)


if __name__ == "__main__":
    warnings.simplefilter("ignore", treefold.DataWarning)
    parts = {part.__name__: part for part in (peers, tuned, subsets)}
    for name in sys.argv[1:] or parts:
        parts[name]()
