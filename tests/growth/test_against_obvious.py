"""The engine grows the tree that the obvious recursion grows."""

import attrs
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pytest import approx

from tests.growth import obvious
from tests.growth.tables import random_table, tables
from treefold import Leaf, ThresholdSplit, cart, children, fit, predict
from treefold.criteria import (
    absolute_error,
    entropy,
    gain_ratio,
    gini,
    hellinger,
    misclassification,
    sample_variance,
    twoing,
    variance,
)


def assert_summary(summary, y, w, classes, criterion):
    assert (summary.rows, summary.weight) == (len(y), approx(w.sum()))
    if classes:
        totals = np.bincount(y, w, len(classes))
        assert summary.class_weights == approx(tuple(totals))
        assert summary.value == classes[np.argmax(totals > totals.max() - 1e-9 * w.sum())]
    else:
        assert summary.mean == approx(np.average(y, weights=w))
        assert summary.spread == approx(np.sqrt(obvious.squares(y, w) / w.sum()))
    if criterion is absolute_error:
        assert np.average(abs(y - summary.value), weights=w) == approx(
            obvious.IMPURITIES[criterion](y, w)
        )
    elif criterion in obvious.IMPURITIES:
        assert classes or summary.value == summary.mean
        assert summary.impurity == approx(obvious.IMPURITIES[criterion](y, w))


def assert_same(node, grown, learner, data):
    assert_summary(node.summary, data.y[grown.rows], grown.weights, data.classes, learner.criterion)
    assert isinstance(node, Leaf) == (grown.feature is None)
    if isinstance(node, Leaf):
        return
    assert node.feature == data.schema.names[grown.feature]
    assert node.gain == approx(grown.gain, abs=1e-9)
    below, x = obvious.children_by_rows(node, data, grown.rows), data.x[grown.feature, grown.rows]
    assert set(below) == set(grown.below)
    if isinstance(node, ThresholdSplit) and node.threshold < np.inf:
        low, high = x[x <= node.threshold].max(), x[x > node.threshold].min()
        assert node.threshold == approx((low + high) / 2, abs=(high - low) / 500)
    if learner.missing == "blend":
        assert node.missing == "blend"
    elif not np.isnan(x).any():
        weights = np.array([child.summary.weight for child in children(node)])
        assert node.missing == np.argmax(weights > weights.max() - 1e-9)
    for key, child in below.items():
        assert_same(child, grown.below[key], learner, data)


def assert_engine_is_obvious(learner, data):
    root = fit(learner, data).root
    grown = obvious.grow(learner, data, np.arange(len(data)), data.weights, root)
    assert_same(root, grown, learner, data)


def learners(criterion):
    binary = ["subsets", "one_hot"]
    return st.builds(
        cart,
        criterion=st.just(criterion),
        categories=st.sampled_from(binary if criterion is twoing else [*binary, "multiway"]),
        missing=st.sampled_from(["learn", "blend"]),
        min_leaf=st.sampled_from([1, 1, 2, 4]),
        min_weight=st.sampled_from([0.0, 0.0, 0.0, 0.5, 3.0]),
        require_gain=st.booleans(),
        empty_branches=st.booleans(),
        bins=st.sampled_from([None, None, 64]),
    )


@pytest.mark.parametrize(
    ("criterion", "classes"),
    [
        (gini, (2,)),
        (gini, (3, 6)),
        (entropy, (2, 3)),
        (misclassification, (2, 3)),
        (obvious.wavy, (2, 3)),
        (gain_ratio, (2, 3)),
        (twoing, (2, 4)),
        (hellinger, (2,)),
        (variance, (0,)),
        (sample_variance, (0,)),
        (absolute_error, (0,)),
    ],
    ids=str,
)
@settings(max_examples=30)
@given(drawn=st.data())
def test_small_tables(criterion, classes, drawn):
    data = drawn.draw(tables(classes, most_rows=14 if criterion is absolute_error else 26))
    assert_engine_is_obvious(drawn.draw(learners(criterion)), data)


@pytest.mark.parametrize("classes", [0, 2, 3])
@pytest.mark.parametrize("missing", ["learn", "blend"])
def test_levels_of_many_nodes(classes, missing):
    data = random_table(classes, 250, [8, "abcd", 12, 5], classes, 0.05, "whole")
    criterion = gini if classes else variance
    assert_engine_is_obvious(cart(criterion=criterion, missing=missing, min_leaf=3), data)


@pytest.mark.parametrize("classes", [0, 2, 3])
def test_bins_are_an_exact_search_of_quantiles(classes):
    data = random_table(1, 320, ["real", "real", "real"], classes)
    octiles = attrs.evolve(data, x=data.x.argsort().argsort() // 40)
    binned, exact = fit(cart(bins=8), data), fit(cart(), octiles)
    assert predict(binned, data).tolist() == approx(predict(exact, octiles).tolist())
    assert binned.root.gain == approx(exact.root.gain)
