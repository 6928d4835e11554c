import inspect
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import make_classification
from sklearn.ensemble import (
    AdaBoostRegressor,
    ExtraTreesClassifier,
    ExtraTreesRegressor,
    RandomForestClassifier,
    RandomForestRegressor,
)
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor, ExtraTreeRegressor

from treefold import DataError, Tree, predict, predict_proba
from treefold.model.tree import flat_form
from treefold.prediction.routing import trees_of
from treefold.sklearn import from_sklearn

X, Y = make_classification(80, 4, n_informative=3, n_redundant=0, n_classes=3, random_state=0)
X *= [1e-3, 1, 1e9, 1e30]
X[::7, 1] = X[Y == 2, 3] = np.nan
WEIGHTS = np.random.default_rng(0).uniform(0.5, 2, len(X))


def boundary_rows(model):
    """Training rows with one value moved onto a threshold or a neighbour of it, or made missing."""
    moved = []
    for tree in trees_of(model):
        rules = flat_form(tree).rules
        for node in np.flatnonzero(np.isfinite(rules.threshold)):
            cut = rules.threshold[node]
            for value in (np.nextafter(cut, -np.inf), cut, np.nextafter(cut, np.inf), np.nan):
                moved.append(np.where(np.arange(4) == rules.feature[node], value, X[node % 9 :: 9]))
    return np.vstack([X, *moved])


@pytest.mark.parametrize(
    "estimator",
    [
        DecisionTreeClassifier(),
        DecisionTreeClassifier(max_leaf_nodes=6, class_weight="balanced"),
        DecisionTreeRegressor(ccp_alpha=0.01),
        ExtraTreeRegressor(),
        RandomForestClassifier(3),
        RandomForestRegressor(3),
        ExtraTreesClassifier(2, max_depth=5),
        ExtraTreesRegressor(2, max_depth=5),
    ],
    ids=repr,
)
def test_predictions_are_the_same_on_every_boundary(estimator):
    estimator.set_params(random_state=0).fit(X, Y * 10, sample_weight=WEIGHTS)
    model = from_sklearn(estimator)
    rows = boundary_rows(model)
    np.testing.assert_array_equal(predict(model, rows), estimator.predict(rows))
    if model.classes:
        np.testing.assert_allclose(predict_proba(model, rows), estimator.predict_proba(rows))


def test_names_labels_and_counts_carry_over():
    frame = pd.DataFrame({"size": [1.0, 2.0, 3.0, 4.0, 5.0]})
    tree = from_sklearn(DecisionTreeClassifier().fit(frame, list("aaabb")), target="kind")
    assert (tree.schema.names, tree.schema.target, tree.classes) == (("size",), "kind", ("a", "b"))
    assert (tree.root.summary.class_weights, tree.root.gain) == ((3, 2), pytest.approx(0.48))
    assert tree.root.threshold == pytest.approx(3.5)
    assert Tree(tree.root, tree.schema) == tree


@pytest.mark.parametrize(
    ("estimator", "words"),
    [
        (DecisionTreeClassifier(), "not fitted"),
        (AdaBoostRegressor(), "not a AdaBoostRegressor"),
        (DecisionTreeRegressor().fit([[0]], [[1, 2]]), "2 targets"),
    ],
)
def test_what_cannot_be_converted_is_refused(estimator, words):
    with pytest.raises(DataError, match=words):
        from_sklearn(estimator)


@pytest.mark.skipif(
    "categorical_features" not in inspect.signature(DecisionTreeClassifier).parameters,
    reason="this scikit-learn has no categorical splits",
)
def test_categorical_splits_are_refused():
    fitted = DecisionTreeClassifier(categorical_features=[0]).fit([[0], [1], [2]], [0, 1, 0])
    with pytest.raises(DataError, match="categorical_features"):
        from_sklearn(fitted)


def test_without_scikit_learn_the_import_names_the_extra():
    code = "import sys; sys.modules['sklearn'] = None; import treefold.sklearn"
    result = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert "MissingExtraError" in result.stderr
    assert "[sklearn]" in result.stderr
