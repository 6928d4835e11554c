import attrs
import numpy as np
import pytest
from sklearn.metrics import mean_pinball_loss

from tests.estimators.own import columns
from treefold import (
    DataError,
    Leaf,
    bagging,
    cart,
    children,
    dataset,
    extra_trees,
    fit,
    forest_weights,
    gradient_boosting,
    honest,
    in_bag,
    leaf_numbers,
    load_sample,
    model_tree,
    out_of_bag,
    predict,
    predict_proba,
    predict_quantiles,
    random_forest,
    walk,
)
from treefold._native.kernel import forced
from treefold.metrics import pinball_loss
from treefold.sklearn import ForestRegressor

DATA = dataset(columns(), "y", weights=np.arange(60) % 4 * 0.7)
NEW = columns(25, seed=1)
LEVELS = [0.9, 0.0, 0.25, 1.0, 0.5]
LEARNERS = {
    "one tree": cart(min_leaf=4),
    "bootstrap": random_forest(trees=5),
    "blended": bagging(cart(min_leaf=3, missing="blend"), trees=3),
    "empty branches": bagging(cart(categories="multiway", missing="blend"), trees=4),
    "all the rows": extra_trees(cart(min_leaf=3), trees=3),
    "little bags": random_forest(trees=4, group=2, bootstrap=False, sample=0.4),
}


def obvious_quantiles(weights, y, levels):
    def one(own, level):
        return min(value for value in y[own > 0] if own[y <= value].sum() >= level - 1e-12)

    return [[one(own, level) for level in levels] for own in weights]


@pytest.mark.parametrize("name", LEARNERS)
def test_weights_give_the_predictions_and_the_quantiles(name):
    model = fit(LEARNERS[name], DATA)
    weights = forest_weights(model, DATA, NEW)
    assert weights.min() == 0 and not weights[:, DATA.weights == 0].any()
    assert np.allclose(weights.sum(axis=1), 1)
    assert np.allclose(weights @ DATA.target, predict(model, NEW))
    found = predict_quantiles(model, DATA, NEW, LEVELS)
    assert found.tolist() == obvious_quantiles(weights, DATA.target, LEVELS)


def test_the_cases_above_have_blended_rows_and_empty_leaves():
    assert leaf_numbers(fit(LEARNERS["blended"], DATA), NEW).min() == -1
    trees = fit(LEARNERS["empty branches"], DATA).trees
    assert any(not node.summary.rows for tree in trees for _, node in walk(tree))


def test_weights_give_the_probabilities():
    data = load_sample("penguins")[::4]
    forest = fit(random_forest(trees=4), data)
    is_of = data.target[:, None] == np.array(data.classes, object)
    assert np.allclose(forest_weights(forest, data, data) @ is_of, predict_proba(forest, data))


def test_counts_are_those_that_grew_the_trees():
    forest = fit(random_forest(trees=4), DATA)
    counts = in_bag(forest, DATA)
    assert counts.shape == (60, 4) and not counts[DATA.weights == 0].any()
    for tree, own in zip(forest.trees, counts.T, strict=True):
        assert tree.root.summary.value == pytest.approx(
            np.average(DATA.target, weights=own * DATA.weights)
        )
    unseen = (counts == 0).any(axis=1) & (DATA.weights > 0)
    assert np.array_equal(np.flatnonzero(unseen), out_of_bag(forest, DATA).rows)
    whole = fit(extra_trees(trees=2), DATA)
    assert in_bag(whole, DATA).T.tolist() == [np.sign(DATA.weights).tolist()] * 2


def test_unbagged_weights_are_of_any_rows_and_empty_leaves_ask_their_ancestors():
    forest = fit(random_forest(trees=3, bootstrap=False, sample=0.5), DATA)
    held = dataset(columns(12, seed=2), "y", weights=np.arange(1, 13))
    expected = np.zeros((25, 12))
    for tree in forest.trees:
        ends = [address for address, node in walk(tree) if not children(node)]
        theirs = [ends[number] for number in leaf_numbers(tree, held)]
        for row, number in enumerate(leaf_numbers(tree, NEW)):
            address = ends[number]
            while not any(near := [own[: len(address)] == address for own in theirs]):
                address = address[:-1]
            expected[row] += held.weights * near / (held.weights @ near) / 3
    assert np.allclose(forest_weights(forest, held, NEW, bagged=False), expected)


def test_compiled_code_in_many_blocks_agrees():
    forest, many = fit(LEARNERS["blended"], DATA), columns(7000, seed=3)
    with forced(compiled=True):
        found = predict_quantiles(forest, DATA, many, LEVELS, threads=2)
    last = {name: own[-20:] for name, own in many.items()}
    expected = obvious_quantiles(forest_weights(forest, DATA, last), DATA.target, LEVELS)
    assert found[-20:].tolist() == expected


def test_intervals_cover_and_follow_the_noise():
    random = np.random.default_rng(0)
    x = random.random((1200, 2))
    y = 5 * x[:, 0] + random.normal(size=1200) * np.where(x[:, 1] > 0.5, 3, 0.5)
    data, x, y = dataset(x[:600], y[:600]), x[600:], y[600:]
    forest = fit(random_forest(cart(min_leaf=10), trees=10, max_features=2), data)
    low, high = predict_quantiles(forest, data, x, [0.1, 0.9]).T
    assert 0.72 < np.mean((low <= y) & (y <= high)) < 0.85
    assert np.mean((high - low)[x[:, 1] > 0.5]) > 2 * np.mean((high - low)[x[:, 1] < 0.5])


def test_other_shapes_of_question():
    tree = fit(model_tree(), DATA)
    assert predict_quantiles(tree, DATA, NEW, 0.5).shape == (25, 1)
    assert predict_quantiles(tree, DATA, DATA[:0], LEVELS).shape == (0, 5)
    assert forest_weights(tree, DATA, DATA[:0]).shape == (0, 60)
    leaf = attrs.evolve(fit(cart(), DATA), root=Leaf(0.0))
    assert np.allclose(forest_weights(leaf, DATA, NEW, bagged=False), DATA.weights / 63)


@pytest.mark.parametrize(
    ("learner", "training", "words"),
    [
        (random_forest(trees=2), DATA[::-1], "not the rows"),
        (random_forest(trees=2), columns(), "training Dataset"),
        (extra_trees(trees=2), dataset(columns(seed=1), "y", weights=DATA.weights), "no record"),
        (extra_trees(trees=2, sample=0.5), DATA, "bagged=False"),
        (gradient_boosting(rounds=1), DATA, "not a Boosted"),
    ],
)
def test_a_sample_that_is_not_known_is_refused(learner, training, words):
    model = fit(learner, DATA)
    with pytest.raises(DataError, match=words):
        in_bag(model, training)
    with pytest.raises(DataError, match=words):
        predict_quantiles(model, training, NEW, 0.5)


def test_samples_that_were_halved_or_drawn_by_weight_are_told_from_others():
    with pytest.raises(DataError, match="honest forest"):
        forest_weights(fit(random_forest(honest(cart()), trees=2), DATA), DATA, NEW)
    x, y = DATA.matrix[0][:, None], DATA.target
    forest = ForestRegressor(3).fit(x, y, sample_weight=DATA.weights).model_
    data = dataset(x, y, weights=DATA.weights)
    assert np.allclose(forest_weights(forest, data, x) @ y, predict(forest, x))


def test_bad_levels_classes_and_huge_results_are_refused():
    tree, iris = fit(cart(), DATA), load_sample("iris")
    for levels in ([], [5, 95], [np.nan], "0.5", None, [[0.5]]):
        with pytest.raises(DataError, match="levels must be from 0 to 1"):
            predict_quantiles(tree, DATA, NEW, levels)
    with pytest.raises(DataError, match="'class' is not one"):
        predict_quantiles(fit(cart(), iris), iris, iris, 0.5)
    large = DATA[np.arange(30_000) % 60]
    with pytest.raises(DataError, match=r"30,000 × 30,000 .* in pieces"):
        forest_weights(tree, large, large)


def test_the_pinball_loss_is_scikit_learns_over_the_levels():
    y, weights, *guesses = np.random.default_rng(0).random((4, 30))
    each = [
        mean_pinball_loss(y, guess, alpha=level, sample_weight=weights)
        for guess, level in zip(guesses, [0.1, 0.7], strict=True)
    ]
    found = pinball_loss(y, np.transpose(guesses), levels=[0.1, 0.7], weights=weights)
    assert found == pytest.approx(np.mean(each))
    with pytest.raises(DataError, match="2 columns, but levels"):
        pinball_loss(y, np.transpose(guesses))
