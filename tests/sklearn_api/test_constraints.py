"""`monotonic_cst`, `interaction_cst`, `max_leaf_nodes` and `categories`."""

import numpy as np
import pandas as pd
import pytest
from sklearn.ensemble import HistGradientBoostingRegressor
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

from treefold import StrategyError, leaves
from treefold.sklearn import (
    BoostingClassifier,
    BoostingRegressor,
    ForestClassifier,
    ForestRegressor,
    TreeClassifier,
    TreeRegressor,
)

random = np.random.default_rng(0)
X = pd.DataFrame(random.integers(8, size=(120, 3)).astype(float), columns=list("abc"))
Y = (X.a * (X.b - 2) / 4 + X.a * X.c / 5 - X.b + 3 * random.normal(size=120)).to_numpy()
CLASSES = np.where(np.median(Y) < Y, "yes", "no")
FEW = {"n_estimators": 2, "random_state": 0}


@pytest.mark.parametrize(
    ("ours", "theirs", "y"),
    [(TreeRegressor, DecisionTreeRegressor, Y), (TreeClassifier, DecisionTreeClassifier, CLASSES)],
)
def test_a_monotone_tree_is_scikit_learns(ours, theirs, y):
    def outputs(kind, **more):
        model = kind(max_depth=3, min_samples_leaf=8, random_state=0, **more).fit(X, y)
        return getattr(model, "predict_proba", model.predict)(X)

    expected = outputs(theirs, monotonic_cst=[1, 1, 0])
    assert not np.allclose(outputs(ours), expected)
    assert outputs(ours, monotonic_cst=np.array([1, 1, 0])) == pytest.approx(expected)
    assert outputs(ours, monotonic_cst={"b": 1, "a": 1}) == pytest.approx(expected)


@pytest.mark.parametrize(
    "control",
    [
        {"max_leaf_nodes": 4},
        {"interaction_cst": "no_interactions"},
        {"interaction_cst": "pairwise"},
        {"interaction_cst": [{0, 2}]},
        {"monotonic_cst": {"b": 1}},
    ],
    ids=str,
)
def test_boosting_is_scikit_learns(control):
    shared = {"max_depth": 3, "min_samples_leaf": 8, "l2_regularization": 0.0}
    shared |= {"learning_rate": 0.5, "max_leaf_nodes": None}
    expected = HistGradientBoostingRegressor(max_iter=2, **shared | control).fit(X, Y).predict(X)
    found = BoostingRegressor(**FEW | shared | control).fit(X, Y).predict(X)
    assert found == pytest.approx(expected, abs=1e-5)
    assert not np.allclose(BoostingRegressor(**FEW | shared).fit(X, Y).predict(X), expected)


@pytest.mark.parametrize("kind", [ForestClassifier, BoostingClassifier])
def test_an_ensemble_keeps_all_the_limits(kind):
    limits = {"monotonic_cst": [0, 1, 0], "interaction_cst": [[0, 1]], "max_leaf_nodes": 4}
    model = kind(**FEW | limits).fit(X, CLASSES)
    rising = [model.predict_proba(X.assign(b=float(b)))[:, 1] for b in range(8)]
    assert (np.diff(rising, axis=0) >= 0).all()
    assert max(len(leaves(tree)) for tree in model.model_.trees) == 4


@pytest.mark.parametrize("kind", [ForestRegressor, BoostingRegressor])
def test_categories_can_be_chosen(kind):
    def sizes(**chosen):
        table = pd.DataFrame({"k": list("pqrs") * 5})
        model = kind(max_depth=1, **FEW | chosen).fit(table, [0.0, 0, 9, 9] * 5).model_
        return min(len(branch.values) for branch in model.trees[0].root.branches)

    assert (sizes(), sizes(categories="one_hot")) == (2, 1)


@pytest.mark.parametrize(
    ("name", "value"),
    [
        *(("monotonic_cst", bad) for bad in ([1], [2, 0, 0], {"z": 1}, 1, "abc", [[1]] * 3)),
        *(("interaction_cst", bad) for bad in ("all", [0, 1], [[3]], [[-1]], [["a"]], 1)),
    ],
)
def test_a_bad_constraint_is_refused_by_its_name(name, value):
    with pytest.raises(StrategyError, match=name):
        TreeRegressor(**{name: value}).fit(X, Y)
