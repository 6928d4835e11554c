import attrs
import numpy as np
import pytest
from sklearn.datasets import make_classification
from sklearn.ensemble import RandomForestClassifier

from tests.prediction.fitted import boosted_twins
from tests.prediction.generated import random_model
from treefold import (
    DataError,
    Leaf,
    Numeric,
    Schema,
    StrategyError,
    ThresholdSplit,
    Tree,
    c45,
    children,
    dataset,
    fit,
    gain_importance,
    gradient_boosting,
    metrics,
    permutation_importance,
    random_forest,
    walk,
)
from treefold.sklearn import from_sklearn

SCHEMA = Schema([Numeric("idle"), Numeric("x")], "y", ["a", "b"])
TREE = Tree(ThresholdSplit("x", 0, Leaf("a"), Leaf("b")), SCHEMA)
X = np.linspace(-1, 1, 400)
COLUMNS = {"x": X, "idle": X, "y": np.where(X > 0, "b", "a")}
DATA = dataset(COLUMNS)


def test_a_split_counts_for_its_gain_times_its_weight():
    model = random_model("tree", 2)
    totals = dict.fromkeys(model.schema.names, 0.0)
    for node in (node for _, node in walk(model) if children(node)):
        totals[node.feature] += node.gain * node.summary.weight
    found = gain_importance(model)
    assert found.features == tuple(totals)
    np.testing.assert_allclose(found.values, np.array([*totals.values()]) / sum(totals.values()))


def test_gain_importance_equals_scikit_learns():
    forest = RandomForestClassifier(5, random_state=0).fit(*make_classification(random_state=0))
    for fitted in (forest, forest.estimators_[0]):
        found = gain_importance(from_sklearn(fitted)).values
        np.testing.assert_allclose(found, fitted.feature_importances_, atol=1e-12)


def test_a_boosted_models_gain_importance_equals_xgboosts():
    ours, theirs, _ = boosted_twins()
    totals = theirs.get_score(importance_type="total_gain")
    expected = np.array([totals.get(f"f{i}", 0) for i in range(5)])
    np.testing.assert_allclose(gain_importance(ours).values, expected / expected.sum(), rtol=1e-4)


@pytest.mark.parametrize("learner", [c45(), random_forest(trees=5), gradient_boosting(rounds=9)])
def test_both_measures_find_the_feature_that_matters(learner):
    random = np.random.default_rng(0)
    columns = {"noise": random.random(120), "shop": random.choice(["n", "s", "w"], 120)}
    data = dataset(columns | {"y": columns["shop"] == "s"})
    model = fit(learner, data[:80])
    for noise, shop in (
        gain_importance(model).values,
        permutation_importance(model, data[80:]).values,
    ):
        assert shop > 0.25 > abs(noise)


def test_a_model_with_no_gain_has_no_important_feature():
    assert gain_importance(Tree(Leaf("a"), SCHEMA)).values == (0, 0)


def error_rate(actual, predicted):
    return np.mean(actual != predicted)


def brier(actual, probabilities):
    return np.mean((probabilities[:, 1] - (actual == "b")) ** 2)


@pytest.mark.parametrize("metric", [None, metrics.roc_auc, error_rate, brier])
def test_harm_is_positive_for_scores_and_losses_alike(metric):
    found = permutation_importance(TREE, DATA, metric=metric)
    assert found.values == (0, pytest.approx(0.5, abs=0.05))
    assert found.spreads[0] == 0 < found.spreads[1] < 0.1


def test_a_feature_that_misleads_has_negative_importance():
    wrong = Tree(ThresholdSplit("x", 0, Leaf("b"), Leaf("a")), SCHEMA)
    for metric in (None, error_rate):
        assert permutation_importance(wrong, DATA, metric=metric).values[1] < -0.4


def test_regression_is_judged_by_rmse():
    root = ThresholdSplit("x", 0, Leaf(0.0), Leaf(2.0))
    tree = Tree(root, attrs.evolve(SCHEMA, classes=()))
    found = permutation_importance(tree, dataset(COLUMNS | {"y": 2.0 * (X > 0)}))
    assert found.values[1] == pytest.approx(2**0.5, abs=0.1)


def test_row_weights_count():
    only_first = dataset(COLUMNS, weights=np.eye(len(X))[0])
    assert permutation_importance(TREE, only_first, repeats=1).values[1] in (0, 1)


def test_the_seed_decides_the_shuffles():
    first, again, other = (permutation_importance(TREE, DATA, seed=seed) for seed in (1, 1, 2))
    assert first == again != other
    assert list(first.to_frame().columns) == ["feature", "importance", "spread"]


@pytest.mark.parametrize(
    ("data", "options", "error", "words"),
    [
        (COLUMNS, {}, DataError, "needs a Dataset"),
        (DATA[:0], {}, DataError, "rows in it"),
        (DATA, {"repeats": 0}, StrategyError, "repeats"),
        (DATA, {"seed": None}, StrategyError, "seed"),
        (DATA, {"metric": "accuracy"}, StrategyError, "is a function"),
        (DATA, {"metric": lambda actual, predicted: np.inf}, StrategyError, "before any shuffle"),
    ],
)
def test_a_wrong_argument_is_named(data, options, error, words):
    with pytest.raises(error, match=words):
        permutation_importance(TREE, data, **options)
