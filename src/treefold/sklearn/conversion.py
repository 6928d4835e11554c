"""Fitted scikit-learn trees, forests and boosters as treefold models."""

from typing import Any

import numpy as np
from sklearn.base import is_classifier
from sklearn.ensemble import (
    ExtraTreesClassifier,
    ExtraTreesRegressor,
    GradientBoostingClassifier,
    GradientBoostingRegressor,
    HistGradientBoostingClassifier,
    HistGradientBoostingRegressor,
    RandomForestClassifier,
    RandomForestRegressor,
)
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

from treefold._basics.arrays import Ints
from treefold._checks.limits import require_depth
from treefold.data.schema import Label, Numeric, Schema, Value
from treefold.errors import DataError
from treefold.importing.boosters import boosted
from treefold.importing.rounding import float32_at_most
from treefold.model.ensembles import Forest, Model
from treefold.model.flat import Flat, Rules, Summaries, leaf_rules
from treefold.model.tree import Tree, packed_tree
from treefold.sklearn.boosters import binned_booster, exact_booster

_TREES = DecisionTreeClassifier, DecisionTreeRegressor
_FORESTS = RandomForestClassifier, RandomForestRegressor, ExtraTreesClassifier, ExtraTreesRegressor
_EXACT = GradientBoostingClassifier, GradientBoostingRegressor
_BINNED = HistGradientBoostingClassifier, HistGradientBoostingRegressor


def from_sklearn(estimator: object, *, target: str = "target") -> Model[Label]:
    """A fitted scikit-learn tree, forest or gradient boosting model, with the same predictions.

    Where scikit-learn rounds each value to float32 before it compares, every threshold moves to
    the last float64 that goes below there. Features keep their names, or are x0, x1, ...

    >>> from treefold import predict
    >>> fitted = DecisionTreeClassifier().fit([[1.0], [2.0]], ["low", "high"])
    >>> predict(from_sklearn(fitted), [[1.2], [1.8]]).tolist()
    ['low', 'high']
    """
    fitted = _checked(estimator)
    names = getattr(fitted, "feature_names_in_", [f"x{i}" for i in range(fitted.n_features_in_)])
    classes = fitted.classes_.tolist() if is_classifier(fitted) else ()
    schema: Schema[Value] = Schema(map(Numeric, map(str, names)), target, classes)
    if isinstance(fitted, _BINNED):
        return boosted(binned_booster(fitted, schema.names), target, classes)
    if isinstance(fitted, _EXACT):
        rules = [_rules(member.tree_) for member in fitted.estimators_.ravel()]
        return boosted(exact_booster(fitted, schema.names, rules), target, classes)
    if isinstance(fitted, _TREES):
        return _tree(fitted, schema)
    return Forest(tuple(_tree(member, schema) for member in fitted.estimators_))


def _checked(estimator: Any) -> Any:
    name = type(estimator).__name__
    if not isinstance(estimator, _TREES + _FORESTS + _EXACT + _BINNED):
        raise DataError(
            f"from_sklearn takes scikit-learn's decision trees, random forests, extra trees and "
            f"gradient boosting, not a {name}. Pass a pipeline's last step. treefold's own "
            "estimators have `model_`, and treefold.importing reads XGBoost's and LightGBM's."
        )
    if not any(hasattr(estimator, part) for part in ("tree_", "estimators_", "_predictors")):
        raise DataError(f"This {name} is not fitted. Call its fit first.")
    if isinstance(estimator, _EXACT + _BINNED):
        return estimator
    if estimator.n_outputs_ != 1:
        raise DataError(f"This {name} has {estimator.n_outputs_} targets. Fit one for each.")
    if getattr(estimator, "is_categorical_", None) is not None:
        raise DataError(
            f"This {name} has categorical_features, whose splits scikit-learn keeps private. "
            "Fit it on encoded columns, or fit an estimator of treefold.sklearn on the table."
        )
    return estimator


def _tree(estimator: Any, schema: Schema[Value]) -> Tree[Label]:
    nodes = estimator.tree_
    flat = Flat(_rules(nodes), _summaries(nodes, schema, estimator.criterion))
    require_depth(nodes.max_depth)
    return packed_tree(flat.take(_breadth_first(nodes)), schema)


def _breadth_first(nodes: Any) -> Ints:
    pairs = np.column_stack([nodes.children_left, nodes.children_right])
    levels = [np.zeros(1, np.intp)]
    while len(levels[-1]):
        below = pairs[levels[-1]].ravel()
        levels.append(below[below >= 0])
    return np.concatenate(levels)


def _rules(nodes: Any) -> Rules:
    rules, splits = leaf_rules(nodes.node_count), nodes.children_left >= 0
    rules.branches[splits] = 2
    rules.feature[splits] = nodes.feature[splits]
    rules.threshold[splits] = float32_at_most(nodes.threshold[splits])
    rules.missing[splits] = nodes.missing_go_to_left[splits] == 0
    risk = nodes.impurity * nodes.weighted_n_node_samples
    saved = risk - risk[nodes.children_left] - risk[nodes.children_right]
    rules.gain[splits] = (saved / nodes.weighted_n_node_samples)[splits]
    return rules


def _summaries(nodes: Any, schema: Schema[Value], criterion: object) -> Summaries:
    stored, weight = nodes.value[:, 0], nodes.weighted_n_node_samples
    if schema.classes:
        value, target = stored.argmax(axis=1).astype(np.float64), stored * weight[:, None]
        # It stores shares, so whole counts come back with rounding noise.
        whole = np.isclose(target, target.round(), rtol=1e-14, atol=0)
        target = np.where(whole, target.round(), target)
    else:
        value, target = stored[:, 0], np.full((len(weight), 2), np.nan)
        if criterion != "absolute_error":
            target[:, 0] = value
        if criterion in ("squared_error", "friedman_mse"):
            target[:, 1] = np.sqrt(np.maximum(nodes.impurity, 0))
    return Summaries(value, nodes.n_node_samples.astype(np.int64), weight, nodes.impurity, target)
