"""With the same settings and exact search, the trees are XGBoost's."""

import json

import numpy as np
import pytest

from tests.ensembles.tables import numeric_table
from treefold import Leaf, dataset, fit, gradient_boosting, predict_scores

xgboost = pytest.importorskip("xgboost")

OBJECTIVES = {"numbers": "reg:squarederror", "two": "binary:logistic", "three": "multi:softprob"}
THEIR_NAMES = {"l2": "lambda", "l1": "alpha", "min_gain": "gamma", "rate": "eta"}


def assert_same_tree(ours, theirs, x):
    """Thresholds are compared by the rows that they part, as ours are rounded to be short."""
    if isinstance(ours, Leaf):
        assert ours.value == pytest.approx(theirs["leaf"], rel=1e-4, abs=1e-6)
        return
    assert ours.gain == pytest.approx(theirs["gain"], rel=1e-3, abs=1e-4)
    assert ours.feature[1:] == theirs["split"][1:]
    column = x[:, int(ours.feature[1:])]
    below = np.where(np.isnan(column), ours.missing == 0, column <= ours.threshold)
    cut, absent = np.float32(theirs["split_condition"]), theirs["missing"] == theirs["yes"]
    yes = np.where(np.isnan(column), absent, column < cut)
    same_way = (below == yes).all()
    assert same_way or (ours.threshold == np.inf and (below != yes).all())
    sides = theirs["children"] if same_way else theirs["children"][::-1]
    assert_same_tree(ours.below, sides[0], x[below])
    assert_same_tree(ours.above, sides[1], x[~below])


@pytest.mark.parametrize("kind", OBJECTIVES)
@pytest.mark.parametrize(
    ("settings", "missing", "weighted"),
    [
        ({}, 0.0, True),
        ({"l2": 5.0, "l1": 0.7, "rate": 0.3}, 0.0, True),
        ({"min_gain": 3.0, "l2": 0.0}, 0.0, True),
        ({"min_child_weight": 9.5}, 0.15, True),
        ({"depth": 2, "rate": 0.5}, 0.0, False),
    ],
)
def test_trees_and_leaves_equal_xgboosts(kind, settings, missing, weighted):
    x, y = numeric_table(400, 5, 1, kind=kind, missing=missing)
    weights = np.random.default_rng(0).uniform(0.5, 2, len(y)) if weighted else np.ones(len(y))
    settings = {"depth": 3, "rate": 0.1, "min_child_weight": 3.3} | settings
    data = dataset(x, y, columns=[f"x{i}" for i in range(5)], weights=weights)
    model = fit(gradient_boosting(rounds=6, bins=None, **settings), data)

    options = {THEIR_NAMES.get(name, name): value for name, value in settings.items()}
    options |= {"max_depth": options.pop("depth"), "objective": OBJECTIVES[kind], "nthread": 1}
    options |= {"tree_method": "exact"} | ({"num_class": 3} if kind == "three" else {})
    start = np.tile(model.intercept, (len(y), 1))
    matrix = xgboost.DMatrix(x, y, weight=weights, base_margin=start)
    theirs = xgboost.train(options, matrix, 6)

    dumps = theirs.get_dump(with_stats=True, dump_format="json")
    for tree, dump in zip(model.trees, dumps, strict=True):
        assert_same_tree(tree.root, json.loads(dump), x)
    margins = theirs.predict(matrix, output_margin=True).reshape(len(y), -1)
    np.testing.assert_allclose(predict_scores(model, data), margins, atol=1e-5)
