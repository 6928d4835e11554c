"""scikit-learn's gradient boosting, in the terms common to other libraries' boosters."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from sklearn.dummy import DummyClassifier, DummyRegressor

from treefold.data.schema import Label
from treefold.importing.boosters import Booster, labels_of, unsupported
from treefold.importing.records import Fork, Record
from treefold.model.ensembles import Link
from treefold.model.flat import Rules

_LINKS: dict[str, tuple[Link, float]] = {
    "IdentityLink": ("identity", 1.0),
    "LogLink": ("log", 1.0),
    "LogitLink": ("logit", 1.0),
    "HalfLogitLink": ("logit", 2.0),
    "MultinomialLogit": ("softmax", 1.0),
}


def exact_booster(fitted: Any, names: Sequence[str], rules: Sequence[Rules]) -> Booster:
    """A `GradientBoosting` estimator, given the rules of each of its trees."""
    start = fitted.init_
    is_dummy = isinstance(start, DummyClassifier | DummyRegressor)
    if start != "zero" and (not is_dummy or start.strategy == "stratified"):
        raise unsupported(f"init={start!r:.60}", "Start from a constant, as by default.")
    link, scale = _link(fitted)
    row = np.zeros((1, len(names)), np.float32)
    intercept = (fitted._raw_predict_init(row)[0] * scale).tolist()
    members = zip(fitted.estimators_.ravel(), rules, strict=True)
    trees = [_exact_records(member.tree_, own) for member, own in members]
    return Booster(names, {}, trees, [fitted.learning_rate * scale] * len(trees), intercept, link)


def _exact_records(nodes: Any, rules: Rules) -> list[Record]:
    weights = nodes.weighted_n_node_samples
    children = zip(nodes.children_left.tolist(), nodes.children_right.tolist(), strict=True)
    tests = rules.feature.tolist(), rules.threshold.tolist()
    forks = map(Fork, *tests, children, rules.missing.tolist(), (rules.gain * weights).tolist())
    splits = (fork if fork.feature >= 0 else None for fork in forks)
    sizes = nodes.n_node_samples.tolist(), weights.tolist()
    return list(map(Record, nodes.value[:, 0, 0].tolist(), *sizes, splits))


def binned_booster(fitted: Any, names: Sequence[str]) -> Booster:
    """A `HistGradientBoosting` estimator. Its trees number the categorical features first."""
    order = list(range(len(names)))
    categories: dict[int, dict[int, Label]] = {}
    if fitted.is_categorical_ is not None:
        order.sort(key=lambda feature: not fitted.is_categorical_[feature])
        known = fitted._preprocessor.named_transformers_["encoder"].categories_
        for feature, values in zip(order, known, strict=False):
            present = [value for value in values if value == value]  # not NaN
            owner = f"the categories of {names[feature]!r}"
            categories[feature] = dict(enumerate(labels_of(present, owner)))
    link, scale = _link(fitted)
    trees = [_binned_records(tree, order) for own in fitted._predictors for tree in own]
    intercept = (fitted._baseline_prediction[0] * scale).tolist()
    return Booster(names, categories, trees, [scale] * len(trees), intercept, link)


def _binned_records(tree: Any, order: Sequence[int]) -> list[Record]:
    records = []
    for fields in tree.nodes.tolist():
        node = dict(zip(tree.nodes.dtype.names, fields, strict=True))
        test = node["num_threshold"]
        if node["is_categorical"]:
            words = tree.raw_left_cat_bitsets[node["bitset_idx"]].tolist()
            test = frozenset(code for code in range(256) if words[code // 32] >> code % 32 & 1)
        children, missing = (node["left"], node["right"]), 1 - node["missing_go_to_left"]
        fork = Fork(order[node["feature_idx"]], test, children, missing, node["gain"])
        count = node["count"]
        records.append(
            Record(node["value"], count, float(count), None if node["is_leaf"] else fork)
        )
    return records


def _link(fitted: Any) -> tuple[Link, float]:
    """The link, and what the scores are multiplied by before it."""
    if (name := type(fitted._loss.link).__name__) not in _LINKS:
        raise unsupported(f"a loss with the link {name}", "Use one of scikit-learn's own losses.")
    return _LINKS[name]
