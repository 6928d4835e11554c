"""Models grown on real tables, and rows of those tables with holes and new categories in them."""

from functools import cache
from random import Random

import numpy as np
import pandas as pd
import pytest
import xgboost

from tests.support import table_path
from treefold import bagging, c45, cart, dataset, fit, gradient_boosting, id3, losses, random_forest
from treefold.stopping import MaxDepth

RECIPES = {
    "cart": (cart(), "species"),
    "id3": (id3(), "species"),
    "c45": (c45(), "species"),
    "regression": (cart(min_leaf=20), "body_mass_g"),
    "forest": (random_forest(trees=3), "species"),
    "votes": (random_forest(cart(stop=MaxDepth(2)), trees=3, voting="majority"), "species"),
    "bagged c45": (bagging(c45(), trees=2), "species"),
    "boosting": (gradient_boosting(rounds=2, depth=3), "species"),
    "counts": (gradient_boosting(rounds=2, depth=3, loss=losses.poisson), "body_mass_g"),
}
fitted_models = pytest.mark.parametrize("name", RECIPES)


@cache
def fitted(name):
    """The model, its training data, and some awkward rows."""
    learner, target = RECIPES[name]
    frame, random = pd.read_csv(table_path("penguins")).dropna(subset=target), Random(0)
    data = dataset(frame, target)

    def spoilt(value):
        return random.choice([value] * 4 + [None, "new" if isinstance(value, str) else value])

    rows = frame.drop(columns=target).dropna()[::40].to_dict("records")
    return fit(learner, data), data, [{k: spoilt(v) for k, v in row.items()} for row in rows]


@cache
def boosted_twins():
    """One model as treefold and XGBoost each grow it, and its rows."""
    random = np.random.default_rng(0)
    x = random.integers(0, 8, (300, 5)).astype(float)
    y = x[:, 0] * x[:, 1] + 4 * x[:, 2] + 9 * np.sin(x[:, 3]) + random.normal(size=len(x))
    ours = fit(gradient_boosting(rounds=3, depth=3, rate=0.5, bins=None), dataset(x, y))
    settings = {"max_depth": 3, "eta": 0.5, "tree_method": "exact", "base_score": y.mean()}
    return ours, xgboost.train(settings | {"nthread": 1}, xgboost.DMatrix(x, y), 3), x
