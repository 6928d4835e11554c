import math

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from treefold import Boosted, Costs, Forest, Leaf, Numeric, Schema, StrategyError, Tree, predict
from treefold.model.costs import cheapest, cost_matrix

SCHEMA = Schema([Numeric("x")], "y", ["bad", "good"])
COSTS = Costs([[1, 0], [0, 5]], actual=["good", "bad"], predicted=["bad", "good"])


def test_each_axis_is_read_in_its_own_order():
    assert COSTS.of(actual="bad", predicted="good") == 5
    assert cost_matrix(COSTS, ["bad", "good"]).tolist() == [[0, 5], [1, 0]]
    assert cost_matrix(
        Costs.from_class_weights({"good": 1, "bad": 5}), SCHEMA.classes
    ).tolist() == [
        [0, 5],
        [1, 0],
    ]


def test_arrays_give_the_same_value_as_lists():
    axes = {"actual": np.array(COSTS.actual), "predicted": np.array(COSTS.predicted)}
    assert repr(Costs(np.array([[1, 0], [0, 5]]), **axes)) == repr(COSTS)


@given(
    arrays(np.int64, (5, 3), elements=st.integers(0, 4)),
    arrays(np.int64, (3, 3), elements=st.integers(0, 3)),
    st.sampled_from([1e-9, 0.1, 1e9]),
)
def test_the_first_cheapest_class_wins_in_any_unit(counts, costs, unit):
    assert cheapest(counts * 0.1, costs * unit).tolist() == (counts @ costs).argmin(axis=1).tolist()
    assert cheapest(counts * unit).tolist() == counts.argmax(axis=1).tolist()


def test_costs_decide_for_an_ensemble_but_a_leaf_keeps_its_value():
    good, bad = (Tree(Leaf(label), SCHEMA, costs=COSTS) for label in ("good", "bad"))

    def decisions(costs):
        boosted = Boosted([], SCHEMA, intercept=[1.0], link="logit", costs=costs)
        models = Forest([good, good, bad], costs=costs), boosted, good
        return [predict(model, [[0]]).item() for model in models]

    assert decisions(None) == ["good", "good", "good"]
    assert decisions(COSTS) == ["bad", "bad", "good"]


def priced(matrix, actual="ab", predicted="ab"):
    return Costs(matrix, actual=actual, predicted=predicted)


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (lambda: priced([[0, 1], [1, 0]], predicted="ac"), "each class once"),
        (lambda: priced([[0, 1], [1, 0]], "aa", "aa"), "each class once"),
        (lambda: priced([[0, 1], [1, 0]], {"a", "b"}), "no order"),
        (lambda: priced([0, 1]), "2 rows of 2"),
        (lambda: priced([[0, 1], [1]]), "2 rows of 2"),
        (lambda: priced(pd.DataFrame([[0, 1], [1, 0]])), "to_numpy"),
        (lambda: priced([[0, -1], [1, 0]]), "not -1"),
        (lambda: priced([[0, math.inf], [1, 0]]), "not inf"),
        (lambda: priced([[0, "1"], [1, 0]]), "not '1'"),
        (lambda: COSTS.of(actual="fair", predicted="good"), "no class 'fair'"),
        (lambda: Tree(Leaf("bad"), SCHEMA, costs=[[0, 1], [1, 0]]), r"must be Costs\("),
        (lambda: Tree(Leaf("bad"), SCHEMA, costs=priced([[0, 1], [1, 0]])), "the classes are"),
        (lambda: Forest([Tree(Leaf(1.0), Schema([]))], costs=COSTS), "target is a number"),
    ],
)
def test_faulty_costs_are_refused(call, words):
    with pytest.raises(StrategyError, match=words):
        call()
