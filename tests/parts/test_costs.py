"""Class weights and cost matrices."""

import attrs
import numpy as np
import pytest
from pytest import approx

from tests.growth.tables import random_table, splits
from treefold import Costs, StrategyError, c45, cart, dataset, fit, id3, predict, predict_proba

DATA = random_table(0, 150, ["real", "abcd", 6], 3, 0.1, "real")
WEIGHTS = {"p": 1, "q": 6, "r": 0.5}


@pytest.mark.parametrize("settings", [{}, {"bins": 255}, {"missing": "blend"}], ids=str)
def test_class_weights_grow_the_splits_of_weighted_rows(settings):
    data = attrs.evolve(DATA, x=np.nan_to_num(DATA.x)) if settings.get("missing") else DATA
    heavier = attrs.evolve(data, weights=data.weights * [WEIGHTS[c] for c in data.target])
    tree = fit(cart(class_weights=WEIGHTS, min_leaf=4, **settings), data)
    weighted = fit(cart(min_leaf=4, **settings), heavier)
    assert predict(tree, data).tolist() == predict(weighted, data).tolist()
    assert splits(tree) != splits(fit(cart(min_leaf=4, **settings), data))


@pytest.mark.parametrize("recipe", [cart, id3, c45])
def test_the_unit_of_the_costs_changes_nothing(recipe):
    assert splits(fit(recipe(class_weights=dict.fromkeys("pqr", 7)), DATA)) == splits(
        fit(recipe(), DATA)
    )
    cents = {label: 100 * weight for label, weight in WEIGHTS.items()}
    assert splits(fit(recipe(class_weights=cents), DATA)) == splits(
        fit(recipe(class_weights=WEIGHTS), DATA)
    )


@pytest.mark.parametrize("recipe", [cart, id3, c45])
def test_costs_decide_the_class_and_keep_the_real_rates(recipe):
    data = dataset({"x": [0] * 4}, ["good", "good", "good", "bad"])
    costs = Costs([[1, 0], [0, 5]], actual=["good", "bad"], predicted=["bad", "good"])
    tree = fit(recipe(costs=costs), data)
    assert predict(tree, data[:1]).tolist() == ["bad"]
    assert predict_proba(tree, data[:1]).tolist() == [[0.25, 0.75]]


def test_every_prediction_is_the_cheapest_by_the_trees_own_rates():
    matrix = np.array([[0, 1, 8], [3, 0, 1], [1, 4, 0]])
    tree = fit(id3(costs=Costs(matrix, actual="pqr", predicted="pqr"), min_leaf=8), DATA)
    expected = predict_proba(tree, DATA) @ matrix
    chosen = ["pqr".index(label) for label in predict(tree, DATA)]
    assert expected[np.arange(len(DATA)), chosen] == approx(expected.min(axis=1))
    assert tree.root.summary.class_weights == approx(tuple(np.bincount(DATA.y, DATA.weights)))


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"class_weights": {"p": 1, "q": 2}}, "the classes are"),
        ({"class_weights": {"p": 1, "q": 2, "r": -1}}, "-1"),
        ({"class_weights": "even"}, "even.*for every class"),
        ({"class_weights": WEIGHTS, "costs": Costs.from_class_weights(WEIGHTS)}, "not both"),
        ({"costs": [[0, 1], [1, 0]]}, "Costs"),
        ({"max_depth": 3}, r"max_depth.*stop=MaxDepth"),
        ({"min_leef": 3}, r"min_leef.*min_leaf"),
    ],
)
def test_mistakes_are_named(settings, message):
    with pytest.raises(StrategyError, match=message):
        fit(cart(**settings), DATA)
