import numpy as np
import pytest

from treefold import (
    DataError,
    cart,
    dataset,
    fit,
    leaves,
    predict,
    predict_one,
    predict_proba,
    read_csv,
)
from treefold.criteria import absolute_error, entropy, gini, how_it_runs, poisson_deviance, variance
from treefold.pruning import CostComplexity, ReducedError

trees = pytest.importorskip("sklearn.tree")

RANDOM = np.random.default_rng(0)
X = RANDOM.normal(size=(200, 3)).astype(np.float32)
Y = np.exp(X[:, :2] / 2 + X[:, 2:] / 3 + RANDOM.normal(0, 0.3, (200, 2)))
LABELS = np.column_stack([np.digitize(Y[:, 0], [0.8, 1.4]), Y[:, 1] > 1])
WEIGHTS = RANDOM.uniform(0.5, 2, 200)


@pytest.mark.parametrize(
    ("criterion", "name"),
    [
        (variance, "squared_error"),
        (absolute_error, "absolute_error"),
        (poisson_deviance, "poisson"),
    ],
)
def test_several_numbers_give_scikit_learns_tree(criterion, name):
    peer = trees.DecisionTreeRegressor(criterion=name, min_samples_leaf=8).fit(X, Y, WEIGHTS)
    tree = fit(cart(criterion=criterion, min_leaf=8), dataset(X, Y, weights=WEIGHTS))
    assert len(leaves(tree)) == peer.get_n_leaves()
    assert np.allclose(predict(tree, X), peer.predict(X))


@pytest.mark.parametrize("criterion", [gini, entropy])
def test_several_classes_give_scikit_learns_pruned_tree(criterion):
    peer = trees.DecisionTreeClassifier(
        criterion=repr(criterion), min_samples_leaf=8, ccp_alpha=0.005
    )
    peer.fit(X, LABELS, WEIGHTS)
    learner = cart(criterion=criterion, min_leaf=8, prune=CostComplexity(0.005, risk="impurity"))
    tree = fit(learner, data := dataset(X, LABELS, weights=WEIGHTS))
    assert np.array_equal(predict(tree, X), peer.predict(X))
    assert all(map(np.allclose, predict_proba(tree, X), peer.predict_proba(X)))
    assert how_it_runs(criterion, data) == "native"


def test_a_list_of_names_means_those_columns(tmp_path):
    table = {"x": [1, 2], "size": ["s", "l"], "new": [1, 0]}
    (path := tmp_path / "t.csv").write_text("x,size,new\n1,s,1\n2,l,0\n")
    data = dataset(table, ["size", "new"])
    assert data == read_csv(path, ["size", "new"])
    assert data.target.tolist() == [["s", 1], ["l", 0]]
    assert predict_one(fit(cart(), data), {"x": 2}) == ["l", 0]
    assert dataset(table, ["size"]) == dataset(table, "size")
    assert dataset(table, ["a", "b"]).classes == ("a", "b")
    assert dataset(table, ["size", "size"]).classes == ("size",)


def test_whole_numbers_beside_fractions_are_numbers():
    data = dataset({"x": [1, 2, 3], "a": [1, 2, 3], "b": [0.5, 1.5, 2.5]}, ["a", "b"])
    assert data.schema.estimator.task == "regression"


@pytest.mark.parametrize(
    ("target", "words"),
    [
        (["a", "b"], "'a' is a number, but 'b' has classes"),
        (["a", "z"], "no column 'z'"),
        (["a", "c"], "'c' is missing"),
    ],
)
def test_targets_that_do_not_go_together_are_refused(target, words):
    with pytest.raises(DataError, match=words):
        dataset({"x": [1, 2, 3], "a": [0.5, 1, 2], "b": list("pqp"), "c": [1.5, None, 2]}, target)


def test_a_validation_set_is_matched_by_labels_not_codes():
    table = {"x": [1, 2, 3, 4], "a": list("ppqq"), "b": list("rrss")}
    held = dataset(table, ["b", "a"], categorical={"a": ["q", "p"]})
    assert len(leaves(fit(cart(prune=ReducedError(held)), dataset(table, ["a", "b"])))) == 2
