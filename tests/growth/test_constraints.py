"""Monotone and interaction constraints hold of the whole model."""

import attrs
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

from tests.growth.tables import WEIGHTS, random_table, splits
from treefold import (
    DataError,
    Leaf,
    StrategyError,
    bagging,
    c45,
    cart,
    children,
    dataset,
    extra_trees,
    fit,
    gradient_boosting,
    id3,
    predict,
    predict_proba,
    random_forest,
    tuned_pruning,
)
from treefold._native.kernel import forced
from treefold._parallel.threads import Threads
from treefold.constraints import Constraint, Monotone
from treefold.criteria import absolute_error, entropy, median, poisson_deviance
from treefold.growth.planning import plan_for
from treefold.losses import Quantile, poisson, softmax
from treefold.pruning import CostComplexity
from treefold.stopping import MaxDepth

KINDS = ["real", 6, "abcd", "real"]

ANY_TARGET = [
    cart,
    lambda **own: cart(missing="blend", categories="multiway", **own),
    lambda **own: cart(bins=8, min_leaf=2, prune=CostComplexity(0.005), **own),
    lambda **own: cart(max_leaves=9, **own),
    lambda **own: tuned_pruning(cart(**own)),
    lambda **own: random_forest(cart(**own), trees=3),
    lambda **own: extra_trees(cart(**own), trees=3),
    lambda **own: gradient_boosting(rounds=4, rate=0.7, min_child_weight=0, **own),
    lambda **own: gradient_boosting(rounds=3, sample=0.7, min_gain=0.1, bins=None, **own),
    lambda **own: gradient_boosting(rounds=3, depth=None, max_leaves=5, l1=0.1, **own),
]
NUMBERS = [
    lambda **own: cart(criterion=poisson_deviance, **own),
    lambda **own: cart(criterion=absolute_error, stop=MaxDepth(3), bins=5, **own),
    lambda **own: cart(leaf_value=median, **own),
    lambda **own: gradient_boosting(rounds=3, rate=1, loss=Quantile(0.7), **own),
    lambda **own: gradient_boosting(rounds=3, loss=poisson, **own),
]
CLASSES = [
    id3,
    c45,
    lambda **own: cart(criterion=entropy, class_weights={"p": 1, "q": 5}, **own),
    lambda **own: bagging(c45(**own), trees=3, voting="majority"),
]
cases = pytest.mark.parametrize(
    ("recipe", "classes"),
    [(r, k) for k, own in ((0, NUMBERS), (2, CLASSES)) for r in ANY_TARGET + own],
)


def drawn_table(drawn, classes):
    seed, absent = drawn.draw(st.integers(0, 10**6)), drawn.draw(st.sampled_from([0, 0.2]))
    data = random_table(seed, 120, KINDS, classes, absent, drawn.draw(st.sampled_from([*WEIGHTS])))
    return attrs.evolve(data, y=abs(data.y), weights=data.weights / data.weights.mean())


def response(model, data, feature):
    """(value, row) predictions as one feature takes every value, and the others stay."""
    values = np.unique(data.x[feature][~np.isnan(data.x[feature])])
    rows = data[np.tile(np.arange(len(data)), len(values))]
    x = rows.x.copy()
    x[feature] = values.repeat(len(data))
    rows = attrs.evolve(rows, x=x)
    found = predict_proba(model, rows)[:, 1] if data.classes else predict(model, rows)
    return found.reshape(len(values), -1)


@cases
@settings(max_examples=4)
@given(drawn=st.data(), signs=st.sampled_from([(1, 1), (1, -1), (-1, 1), (-1, 0)]))
def test_a_monotone_model_never_turns_back(recipe, classes, drawn, signs):
    data = drawn_table(drawn, classes)
    model = fit(recipe(monotone={"x0": signs[0], "x1": signs[1]}), data)
    for feature, sign in enumerate(signs):
        assert (sign * np.diff(response(model, data, feature), axis=0)).min() >= -1e-12


def paths(node, above=frozenset()):
    if isinstance(node, Leaf):
        return [above]
    return [path for child in children(node) for path in paths(child, above | {node.feature})]


@cases
@settings(max_examples=2)
@given(drawn=st.data(), groups=st.sampled_from([[["x0", "x1"], ["x1", "x2"]], [["x0"]], [["x3"]]]))
def test_a_path_keeps_to_one_group(recipe, classes, drawn, groups):
    model = fit(recipe(interactions=groups, monotone={"x3": 1}), drawn_table(drawn, classes))
    rest = set(model.schema.names).difference(*groups)
    for tree in getattr(model, "trees", [model]):
        assert all(any(path <= set(g) for g in [*groups, rest]) for path in paths(tree.root))


@pytest.mark.parametrize("classes", [0, 2])
def test_a_monotone_tree_is_scikit_learns(classes):
    data = random_table(4, 3000, ["real", "real", "real"], classes, weights="real")
    data = attrs.evolve(data, x=data.x.astype(np.float32))
    kind = DecisionTreeClassifier if classes else DecisionTreeRegressor
    theirs = kind(monotonic_cst=[1, -1, 0], max_depth=5, min_samples_leaf=20, random_state=0)
    theirs.fit(data.x.T, data.y, sample_weight=data.weights)
    learner = cart(monotone={"x0": 1, "x1": -1}, stop=MaxDepth(5), min_leaf=20)
    with forced(compiled=True):
        assert plan_for(learner, data, Threads()).options.formulas.all()
        ours = fit(learner, data)
    assert {"x0", "x1"} & {split[1] for split in splits(ours)}
    expected = theirs.predict_proba(data.x.T) if classes else theirs.predict(data.x.T)
    assert (predict_proba if classes else predict)(ours, data) == pytest.approx(expected)


def test_a_true_constraint_costs_boosting_no_accuracy():
    random = np.random.default_rng(0)
    x = random.random((4000, 3))
    truth = 3 * x[:, 0] ** 2 - np.floor(3 * x[:, 1]) + np.sin(6 * x[:, 2])
    data = dataset(x, truth + random.normal(size=4000))
    free, held = (
        np.std(predict(fit(gradient_boosting(monotone=own), data[:2000]), x) - truth)
        for own in (None, {"x0": 1, "x1": -1})
    )
    assert held < free


def test_one_group_of_everything_changes_nothing():
    data = random_table(1, 200, KINDS, 3, 0.1)
    for recipe in (cart, lambda **own: random_forest(cart(**own), trees=2)):
        assert fit(recipe(interactions=[data.schema.names]), data) == fit(recipe(), data)


@attrs.frozen
class AtLeast(Constraint):
    """A user's own: no node may predict under `floor` plus a tenth for each level of depth."""

    floor: float

    def start(self, schema):
        return [self.floor]

    def inherit(self, state, feature, values, schema):
        return state + 0.1

    def value(self, state, values):
        return np.maximum(values, state[0])


def test_a_users_constraint_is_inherited():
    tree = fit(cart(constraints=AtLeast(2.0)), dataset({"x": [1, 2, 3]}, [0.0, 1.0, 9.0]))
    assert predict(tree, {"x": [1, 2, 3]}) == pytest.approx([2.2, 2.2, 9.0])


@pytest.mark.parametrize("method", ["start", "inherit", "features", "allows", "value"])
@pytest.mark.parametrize("answer", ["text", np.zeros((2, 3, 5, 7)), KeyError])
def test_a_faulty_constraint_is_named(method, answer):
    def wrong(self, *arguments):
        return {}["key"] if answer is KeyError else answer

    faulty = type("Culprit", (AtLeast,), {method: wrong})
    with pytest.raises(StrategyError, match="Culprit"):
        fit(cart(constraints=[faulty(0.0)]), random_table(1, 30, KINDS, 0))


@pytest.mark.parametrize(
    ("make", "classes", "message"),
    [
        (lambda: cart(monotone={"x2": 1}), 0, "'x2' has categories"),
        (lambda: cart(monotone={"x0": 1}), 3, "3 classes"),
        (lambda: cart(monotone={"x0": 2}), 0, "1, -1 or 0"),
        (lambda: cart(monotone=[1, 0]), 0, "feature: 1 or -1"),
        (lambda: cart(monotone={"age": 1}), 0, "age"),
        (lambda: cart(interactions=["x0", "x1"]), 0, "lists of features"),
        (lambda: cart(interactions=[["age"]]), 0, "age"),
        (lambda: cart(constraints=[Monotone]), 0, "Constraint values"),
        (lambda: gradient_boosting(loss=softmax, monotone={"x0": 1}), 2, "logistic"),
    ],
)
def test_what_cannot_hold_is_refused(make, classes, message):
    with pytest.raises((StrategyError, DataError), match=message):
        fit(make(), random_table(1, 30, KINDS, classes))
