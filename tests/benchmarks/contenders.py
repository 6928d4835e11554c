"""Each library's way to fit each kind of model, with equal settings and two threads.

A contender takes a workload and returns a function that fits. What that returns predicts. Making
the library's own form of the data is part of the fit.
"""

import importlib
import logging
from functools import partial

import numpy as np
import pandas as pd

import treefold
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


def ours(learner):
    def fitted(work):
        model = treefold.fit(learner, as_dataset(work), threads=THREADS, progress=False)
        return partial(treefold.predict, model, threads=THREADS)

    return lambda work: (work, partial(fitted, work))


def estimator(module, family, *, categories=False, **settings):
    def contender(work):
        work = work if categories else work.coded()
        kind = getattr(peer(module), family + ("Regressor" if work.is_regression else "Classifier"))
        return work, lambda: kind(**settings).fit(work.x, work.y).predict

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


def trees(learner=None, depth=None):
    stop = None if depth is None else treefold.stopping.MaxDepth(depth)
    return {
        "treefold": ours(learner or treefold.cart(stop=stop)),
        "scikit-learn": estimator("sklearn.tree", "DecisionTree", max_depth=depth, random_state=0),
        "YDF": ydf(
            "CartLearner",
            max_depth=depth + 1 if depth else -1,
            min_examples=1,
            validation_ratio=0.0,
        ),
    }


def trees_of_categories():
    """With scikit-learn twice: on the categories' codes as numbers, and on the categories."""
    own = {"categories": True, "categorical_features": "from_dtype", "random_state": 0}
    return trees() | {"scikit-learn, native": estimator("sklearn.tree", "DecisionTree", **own)}


def forests(count=100, bins=None):
    logging.getLogger("sklearnex").setLevel(logging.ERROR)
    settings = {"n_estimators": count, "n_jobs": THREADS, "random_state": 0, "max_features": "sqrt"}
    field = {
        "treefold": ours(treefold.random_forest(trees=count, bins=bins, max_features="sqrt")),
        "scikit-learn": estimator("sklearn.ensemble", "RandomForest", **settings),
    }
    if bins:
        return field | {"intelex": estimator("sklearnex.ensemble", "RandomForest", **settings)}
    options = {"max_depth": -1, "min_examples": 1, "compute_oob_performances": False}
    return field | {"YDF": ydf("RandomForestLearner", num_trees=count, **options)}


def boosters(rounds=100):
    common = {"learning_rate": 0.1, "max_depth": 6, "categories": True}
    threaded = common | {"n_estimators": rounds, "n_jobs": THREADS, "reg_lambda": 1, "max_bin": 255}
    return {
        "treefold": ours(treefold.gradient_boosting(rounds=rounds)),
        "XGBoost": estimator("xgboost", "XGB", enable_categorical=True, **threaded),
        "LightGBM": estimator(
            "lightgbm",
            "LGBM",
            num_leaves=64,
            min_child_samples=1,
            min_child_weight=1,
            verbose=-1,
            **threaded,
        ),
        "scikit-learn": estimator(
            "sklearn.ensemble",
            "HistGradientBoosting",
            max_iter=rounds,
            max_leaf_nodes=None,
            min_samples_leaf=1,
            l2_regularization=1,
            early_stopping=False,
            **common,
        ),
    }


def only(field, *names):
    return {name: field[name] for name in ("treefold", *names)}
