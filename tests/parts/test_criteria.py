"""The four ways into a criterion, what each is shown, and criteria made of others."""

import numpy as np
import pytest
import scipy.stats
from hypothesis import given
from pytest import approx

from tests.growth.tables import random_table, splits, tables
from treefold import Leaf, StrategyError, cart, dataset, fit, gain, id3, leaves, load_sample, walk
from treefold.criteria import (
    FeatureCost,
    GainRatio,
    Tsallis,
    absolute_error,
    chi_square,
    divide,
    entropy,
    gain_ratio,
    gini,
    hellinger,
    impurity,
    misclassification,
    partition_score,
    poisson_deviance,
    split_score,
    statistics,
    twoing,
    variance,
)
from treefold.stopping import MaxDepth


def gini_of(counts):
    return 1 - ((counts / counts.sum(axis=0)) ** 2).sum(axis=0)


@split_score
def gini_from_branches(children, *, parent, weights):
    inside = sum(w * gini_of(child) for w, child in zip(weights, children, strict=True))
    return (gini_of(parent) - inside / weights.sum(axis=0)).round(12)


@impurity(statistics=lambda rows: rows.class_weights)
def gini_from_statistics(counts):
    return gini_of(counts)


@partition_score
def gini_from_rows(branches):
    counts = np.array([rows.class_weights.sum(axis=1) for rows in branches])
    inside = np.average(gini_of(counts.T), weights=counts.sum(axis=1))
    return round(gini_of(counts.sum(axis=0)) - inside, 12)


@pytest.mark.parametrize(
    "own", [impurity(gini_of), gini_from_branches, gini_from_statistics, gini_from_rows], ids=str
)
@pytest.mark.parametrize(
    "settings",
    [{}, {"missing": "blend", "categories": "multiway"}, {"bins": 4}, {"random_cuts": True}],
    ids=str,
)
def test_every_way_of_writing_gini_grows_the_same_tree(own, settings):
    data = random_table(0, 60, ["real", "abcd", 6], 3, 0.1, "real")
    expected = splits(fit(cart(**settings), data))
    assert splits(fit(cart(criterion=own, **settings), data)) == expected != []


@pytest.mark.parametrize(
    ("criterion", "sums", "expected"),
    [
        (entropy, [2, 0, 1, 1], 1.5),
        (gini, [2, 0, 1, 1], 0.625),
        (misclassification, [2, 0, 1, 1], 0.5),
        (Tsallis(1), [1, 1], np.log(2)),
        (Tsallis(3), [1, 0, 1], 0.375),
        (variance, [4, 10, 30], 1.25),
        (poisson_deviance, [2, 4, 8], 4 * np.log(2)),
        (twoing, [[3, 1, 0], [0, 1, 1]], 2 / 9 / 4 * 1.5**2),
        (hellinger, [[9, 0], [16, 5]], np.hypot(0.6, 0.2)),
        (hellinger, [[9, 0], [16, 0]], 0),
        (gain_ratio, [[2, 0], [0, 2], [0, 4]], entropy([2, 6]) / 1.5),
        (GainRatio(gini), [[2, 0], [0, 2]], 0.5),
        (chi_square, t := [[5, 1], [2, 6], [3, 3]], scipy.stats.chi2_contingency(t).statistic),
        (0.7 * gini + 0.3 * entropy, [1, 1], 0.65),
        (np.float64(2) * twoing - hellinger, [[4, 0], [0, 4]], 0.5 - np.sqrt(2)),
    ],
    ids=str,
)
def test_criteria_are_callable_on_sums(criterion, sums, expected):
    assert criterion(sums) == approx(expected)


def test_a_score_is_shown_what_it_asks_for():
    shown = []

    @split_score
    def spy(children, *, parent, weights, rows, missing, missing_weight, feature, column):
        arrays = (children, parent, weights, rows, missing, missing_weight)
        shown.append([feature, column.values, *(array[..., 0].tolist() for array in arrays)])
        return np.ones(children.shape[-1])

    data = dataset({"c": ["u", "u", "v", None]}, list("abbb"), weights=[1, 2, 4, 8])
    root = fit(id3(criterion=spy), data).root
    assert shown[0] == ["c", ("u", "v"), [[1, 2], [0, 4]], [1, 6], [3, 4], [2, 1], [0, 8], 8]
    assert root.gain == 1  # it asked about the missing rows, so it is not discounted for them


def test_regression_statistics_are_about_each_nodes_own_mean():
    parents = []

    @split_score
    def spy(children, *, parent):
        parents.extend(map(tuple, parent.T.tolist()))
        return (children[:, 1] ** 2 / children[:, 0]).sum(axis=0)

    fit(cart(criterion=spy), dataset({"x": [0, 1, 2, 3]}, [10.0, 12.0, 100.0, 104.0]))
    assert set(parents) == {(4, 0, 8291), (2, 0, 2), (2, 0, 8)}


@given(tables((2, 3)))
def test_a_criterion_never_sees_an_empty_branch(data):
    @split_score
    def lightest(children, *, rows):
        assert children.sum(axis=1).min() > 0 and rows.min() >= 1
        return children.sum(axis=1).min(axis=0)

    for recipe in (cart, id3):
        assert fit(recipe(criterion=lightest), data).root.summary.rows == len(data)


def test_a_negative_score_splits_and_a_veto_does_not():
    data = dataset({"x": [1, 2, 3, 4]}, list("abbb"))
    negative = split_score(lambda children, weights: -1 - abs(weights[0] - 2))
    assert fit(cart(criterion=negative), data).root.threshold == 2.5
    assert isinstance(fit(cart(criterion=negative, require_gain=True), data).root, Leaf)
    veto = split_score(lambda children: np.full(children.shape[-1], -np.inf))
    for criterion in (veto, gini - veto, gini + 0 * veto):
        assert isinstance(fit(cart(criterion=criterion), data).root, Leaf)


@statistics
def arms(rows):
    treated = rows.extra["treated"]
    return rows.weight * [treated, treated * rows.target, 1 - treated, (1 - treated) * rows.target]


def effect(rows):
    sums = arms(rows).sum(axis=1)
    return divide(sums[1], sums[0]) - divide(sums[3], sums[2])


@split_score(statistics=arms, leaf_value=effect)
def uplift(children):
    effects = divide(children[:, 1], children[:, 0]) - divide(children[:, 3], children[:, 2])
    return np.where(children[:, ::2].min(axis=(0, 1)) > 0, np.ptp(effects, axis=0), -np.inf)


@pytest.mark.parametrize("bins", [None, 8])
def test_extra_columns_reach_statistics_and_leaf_values(bins):
    rich, young, treated = np.indices((2, 2, 2)).reshape(3, -1).repeat(3, axis=1)
    columns = {"rich": rich, "young": young, "treated": treated}
    data = dataset(columns, 50.0 * rich + 3 * young * treated, extra=["treated"])
    data = data[np.random.default_rng(0).permutation(24)]
    root = fit(cart(criterion=uplift, require_gain=True, bins=bins), data).root
    assert (root.feature, root.gain) == ("young", 3)
    assert [leaf.value for leaf in leaves(root)] == [0, 3]


def test_per_node_statistics_are_worked_out_from_each_nodes_rows():
    seen = []

    @statistics(per_node=True)
    def centred(rows):
        seen.append(sorted(rows.target.tolist()))
        gap = rows.target - np.average(rows.target, weights=rows.weight)
        return rows.weight * [gap**0, gap, gap**2]

    data = random_table(1, 80, ["real", "abcd"], 0, 0.1, "real")
    tree = fit(cart(criterion=impurity(variance.formula, statistics=centred), min_leaf=5), data)
    assert splits(tree) == splits(fit(cart(min_leaf=5), data))
    assert sorted(data.y.tolist()) in seen
    assert {node.summary.rows for _, node in walk(tree)} == set(map(len, seen))


def test_an_order_for_categories_finds_the_best_subset_of_many():
    rates = np.random.default_rng(0).choice([1.0, 9.0], 40)
    data = dataset({"c": [f"c{n:02}" for n in range(40)] * 2}, np.tile(rates, 2))
    assert sorted(leaf.value for leaf in leaves(fit(cart(criterion=poisson_deviance), data))) == [
        1,
        9,
    ]


def test_absolute_error_ignores_an_outlier_and_predicts_medians():
    data = dataset({"x": [0] * 3 + [1] * 5}, [0.0, 1, 2, 10, 11, 12, 13, 9000])
    assert [leaf.value for leaf in leaves(fit(cart(criterion=absolute_error), data))] == [1, 12]


def test_a_sum_of_criteria_scores_the_sum():
    weather = load_sample("weather")
    for first, second in ((gini, entropy), (gini, chi_square), (gain_ratio, gini_from_rows)):
        parts = [gain(part, weather, "windy").score for part in (first, second)]
        both = gain(0.7 * first - 2 * second, weather, "windy").score
        assert both == approx(0.7 * parts[0] - 2 * parts[1])


def test_a_sum_allows_shortcuts_only_if_it_is_concave():
    assert (gini + 2 * entropy).concave
    assert not (gini - entropy).concave
    assert not (gini + gain_ratio).concave


@pytest.mark.parametrize(("how", "expected"), [("divide", 0.2467 / 1.25), ("subtract", -1.0033)])
def test_a_feature_cost_lowers_that_features_score_alone(how, expected):
    weather, dear = load_sample("weather"), FeatureCost(entropy, {"outlook": 1.25}, how=how)
    assert gain(dear, weather, "outlook").score == approx(expected, abs=1e-4)
    assert gain(dear, weather, "windy") == gain(entropy, weather, "windy")
    root = fit(id3(criterion=dear, stop=MaxDepth(1)), weather).root
    assert root.feature == {"divide": "outlook", "subtract": "humidity"}[how]


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: gini + variance, "different tasks"),
        (lambda: variance + poisson_deviance, "different statistics"),
        (lambda: gini + 1, "Cannot weigh"),
        (lambda: gini * entropy, "Cannot weigh"),
        (lambda: np.nan * gini, "Cannot weigh"),
        (lambda: GainRatio(twoing), "an impurity"),
        (lambda: FeatureCost(gini, {"x": 0}), "above 0"),
        (lambda: Tsallis(0), "q"),
        (lambda: impurity(gini_of, task="ranking"), "ranking"),
        (lambda: impurity(gini_of, concave="no"), "concave"),
        (lambda: impurity(gini_of, leaf_value=3), "leaf_value"),
        (lambda: impurity(convex=True)(gini_of), "convex.*concave"),
        (lambda: impurity("classification"), "Expected a function"),
        (lambda: split_score(lambda children, parents: 0), "parents.*parent, weights"),
        (lambda: entropy(["a", "b"]), "class_counts"),
        (lambda: entropy([[1, 2], [3, 4]]), "statistic"),
        (lambda: entropy([3, -1]), "-1"),
        (lambda: twoing([[1, 0], [0, 1], [1, 1]]), "two branches"),
        (lambda: hellinger([[1, 0, 4], [0, 1, 2]]), "2 classes"),
        (lambda: absolute_error([1, 2]), "gain"),
    ],
)
def test_mistakes_are_named(make, message):
    with pytest.raises(StrategyError, match=message):
        make()
