"""Each library's way to fit each kind of model, with equal settings and two threads.

A contender takes a workload and returns a function that fits. What that returns predicts. Making
the library's own form of the data is part of the fit.
"""

import importlib
import logging
from functools import cache, partial

import numpy as np
import pandas as pd

import treefold
from tests.benchmarks.mode import TREES
from tests.benchmarks.workloads import Absent

THREADS = 2


def peer(module):
    try:
        return importlib.import_module(module)
    except ImportError:
        raise Absent(module) from None


def as_dataset(work):
    return treefold.dataset(
        work.x, work.y, task="regression" if work.is_regression else "classification"
    )


def ours(learner, *, nodes=False):
    def fitted(work):
        model = treefold.fit(learner, as_dataset(work), threads=THREADS, progress=False)
        if nodes:
            _ = model.root
        return partial(treefold.predict, model, threads=THREADS)

    return lambda work: (work, partial(fitted, work))


def estimator(module, family, *, categories=False, for_numbers=(), **settings):
    def contender(work):
        work = work if categories else work.coded()
        kind = getattr(peer(module), family + ("Regressor" if work.is_regression else "Classifier"))
        own = settings | dict(for_numbers if work.is_regression else ())
        return work, lambda: kind(**own).fit(work.x, work.y).predict

    return contender


def ydf(learner, **settings):
    def contender(work):
        library = peer("ydf")
        library.verbose(0)
        task = library.Task.REGRESSION if work.is_regression else library.Task.CLASSIFICATION

        def columns(x):
            items = x.items() if isinstance(x, pd.DataFrame) else enumerate(x.T)
            return {
                f"x{name}": np.asarray(c, str if c.dtype == "category" else np.float32)
                for name, c in ((name, pd.Series(column)) for name, column in items)
            }

        def fitted():
            made = getattr(library, learner)(label="y", task=task, num_threads=THREADS, **settings)
            model = made.train(columns(work.x) | {"y": work.y})
            if work.is_regression:
                return lambda x: model.predict(columns(x))
            return lambda x: model.predict_class(columns(x)).astype(int)

        return work, fitted

    return contender


@cache
def trees(depth=None):
    stop = None if depth is None else treefold.stopping.MaxDepth(depth)
    return {
        "treefold": ours(treefold.cart(stop=stop)),
        "treefold, with nodes": ours(treefold.cart(stop=stop), nodes=True),
        "scikit-learn": estimator("sklearn.tree", "DecisionTree", max_depth=depth, random_state=0),
        "YDF": ydf(
            "CartLearner",
            max_depth=depth + 1 if depth else -1,
            min_examples=1,
            validation_ratio=0.0,
        ),
    }


def native_categories(work):
    """scikit-learn's tree on the categories themselves. Elsewhere it is given their codes."""
    if "categorical_features" not in peer("sklearn.tree").DecisionTreeClassifier().get_params():
        raise Absent("a scikit-learn whose trees take categories")
    own = {"categories": True, "categorical_features": "from_dtype", "random_state": 0}
    return estimator("sklearn.tree", "DecisionTree", **own)(work)


@cache
def forests(count=TREES, bins=None):
    """Each node draws the root of the number of features for classes, and a third for numbers."""
    logging.getLogger("sklearnex").setLevel(logging.ERROR)
    settings = {"n_estimators": count, "n_jobs": THREADS, "random_state": 0}
    settings |= {"max_features": "sqrt", "for_numbers": {"max_features": 1 / 3}}
    field = {
        "treefold": ours(treefold.random_forest(trees=count, bins=bins)),
        "scikit-learn": estimator("sklearn.ensemble", "RandomForest", **settings),
    }
    if bins:
        return field | {"intelex": estimator("sklearnex.ensemble", "RandomForest", **settings)}
    options = {"max_depth": -1, "min_examples": 1, "compute_oob_performances": False}
    return field | {"YDF": ydf("RandomForestLearner", num_trees=count, **options)}


@cache
def boosters(rounds=100):
    """The rounds, rate and depth are equal, and the rest are each library's defaults."""
    same = {"n_estimators": rounds, "learning_rate": 0.1, "max_depth": 6, "n_jobs": THREADS}
    return {
        "treefold": ours(treefold.gradient_boosting(rounds=rounds)),
        "XGBoost": estimator("xgboost", "XGB", categories=True, enable_categorical=True, **same),
        "LightGBM": estimator(
            "lightgbm", "LGBM", categories=True, num_leaves=64, verbose=-1, **same
        ),
    }


def only(field, *names):
    return {name: field[name] for name in ("treefold", *names)}
