"""XGBoost's models, read from the JSON or UBJSON that it saves."""

import json
import math
import re
from collections.abc import Iterable, Sequence
from itertools import chain, pairwise
from typing import Any

import numpy as np
from toolz import groupby

from treefold._basics.arrays import Floats
from treefold._checks.limits import MAX_CATEGORIES, MAX_CLASSES, MAX_COLUMNS
from treefold.data.advice import listed, warn
from treefold.data.schema import Label
from treefold.errors import DataError, FormatError
from treefold.importing import boosters, ubjson
from treefold.importing.boosters import Booster, Categories, unsupported
from treefold.importing.records import Fork, Record, Span
from treefold.importing.rounding import float32_at_most
from treefold.model.ensembles import Boosted, Link

_OBJECTIVES: dict[Link, str] = {
    "identity": "reg:squarederror reg:linear reg:squaredlogerror reg:pseudohubererror "
    "reg:absoluteerror reg:quantileerror binary:logitraw rank:pairwise rank:ndcg rank:map",
    "log": "count:poisson reg:gamma reg:tweedie survival:cox survival:aft",
    "logit": "binary:logistic reg:logistic",
    "softmax": "multi:softprob multi:softmax",
}
_LINKS = {name: link for link, names in _OBJECTIVES.items() for name in names.split()}
SPARE_CODES = 256


def from_xgboost(
    source: object,
    *,
    target: str = "target",
    classes: Iterable[object] | None = None,
    features: Iterable[str] | None = None,
    categories: Categories | None = None,
    missing: float | None = None,
) -> Boosted[Label]:
    """An XGBoost model, with the same predictions and SHAP values.

    Args:
        source: A `Booster`, a fitted estimator, or the name or bytes of a JSON or UBJSON file.
        target: The target's name.
        classes: The labels of the classes 0, 1, …
        features: The features' names, in place of the model's own or of x0, x1, …
        categories: For any column, its categories in the order of their codes.
        missing: The number that stood for a missing value. Only an estimator remembers it.

    >>> from xgboost import XGBClassifier
    >>> fitted = XGBClassifier(n_estimators=3).fit([[1.0], [2.0]], [0, 1])
    >>> from_xgboost(fitted, target="risk", classes=["low", "high"])
    <Boosted: 3 rounds, 3 trees, logit link, target 'risk'>
    """
    held: Any = source
    if is_estimator := hasattr(held, "get_booster"):
        boosters.require_fitted(held)
        classes = getattr(held, "classes_", None) if classes is None else classes
        missing = held.missing if missing is None else missing
        held = held.get_booster()
    gap = _gap(missing)
    is_object = hasattr(held, "save_raw")
    saved = held.save_raw("ubj") if is_object else held
    with boosters.reading(source, "XGBoost"), np.errstate(all="ignore"):
        learner = _learner(boosters.contents(saved, "XGBoost"))
        # An estimator predicts with the best round and a Booster with all, and so do their files.
        stops = is_estimator if is_object else "scikit_learn" in learner["attributes"]
        booster = _booster(learner, stops, gap, features, categories)
        return boosters.boosted(booster, target, classes)


def _learner(data: bytes) -> Any:
    is_binary = re.match(rb"\{[iUIlL]", data)
    is_text = re.match(rb'(\xef\xbb\xbf)?\s*\{\s*"', data)
    document = ubjson.decoded(data) if is_binary else json.loads(data) if is_text else {}
    if "attributes" not in (learner := document.get("learner", ())):
        raise FormatError(
            "It is not a model in XGBoost's JSON or UBJSON. Write one with "
            "save_model('model.json'); a dump or the old binary format will not do."
        )
    return learner


def _booster(
    learner: Any,
    stops: bool,
    gap: Span | None,
    features: Iterable[str] | None,
    categories: Categories | None,
) -> Booster:
    settings, kind = learner["learner_model_param"], learner["gradient_booster"]
    if kind["name"] == "gblinear":
        raise unsupported("the booster gblinear", "Train with booster='gbtree'.")
    if (link := _LINKS.get(objective := learner["objective"]["name"])) is None:
        raise unsupported(f"the objective {objective}", "For two classes, use binary:logistic.")
    if (targets := int(settings.get("num_target", 1))) > 1 and link == "logit":
        raise unsupported(f"{targets} targets of classes", "Train a model for each.")
    width, scores = int(settings["num_feature"]), max(int(settings["num_class"]), targets, 1)
    if width > MAX_COLUMNS or scores > MAX_CLASSES:
        raise FormatError(f"The limits are {MAX_COLUMNS:,} features and {MAX_CLASSES:,} classes.")
    model = kind.get("gbtree", kind)["model"]
    order = _order(model, scores, learner["attributes"].get("best_iteration") if stops else None)
    trees = [_records(model["trees"][index], gap) for index in order]
    drops = kind.get("weight_drop") or model.get("weight_drop") or [1.0] * len(model["trees"])
    names = boosters.feature_names(learner.get("feature_names", ()), width, features)
    labels = boosters.given_categories(categories, names)
    forks = (r.fork for r in chain(*trees) if r.fork and isinstance(r.fork.test, frozenset))
    by_feature = groupby(lambda fork: fork.feature, forks)
    stored = model.get("cats", {}).get("enc") or [{}] * width
    declared = (i for i, own in enumerate(learner.get("feature_types", ())) if own == "c")
    coded = []
    for i in sorted({*declared, *by_feature}):
        own = _stored_categories(names[i], stored[i], is_needed=i not in labels)
        boosters.require_agreement(names[i], own, labels.get(i, {}))
        known = labels.get(i) or dict(enumerate(own))
        labels[i] = _covering(names[i], known, by_feature.get(i, []))
        coded += [] if known else [names[i]]
    if coded and learner.get("feature_names"):  # so it was probably trained on a frame
        warn(
            f"XGBoost has not kept the categories of {listed(coded)}, as happens after save_best, "
            "in a slice, and before version 3.1. Unless the cells are the codes 0, 1, …, "
            "predictions will be wrong. Give each column's categories, as with "
            f"categories={{{coded[0]!r}: frame[{coded[0]!r}].cat.categories}}."
        )
    base = np.broadcast_to(_single(json.loads(settings["base_score"])), scores)
    intercept = _margins(link, base).tolist()
    return Booster(names, labels, trees, _single(drops)[order].tolist(), intercept, link)


def _order(model: Any, scores: int, best: str | None) -> list[int]:
    """The trees that predict, taking the scores in turn. Parallel trees are saved side by side."""
    owners, settings = model["tree_info"], model["gbtree_model_param"]
    if not len(owners) == len(model["trees"]) == int(settings["num_trees"]):
        raise ValueError("some of its trees are absent")
    if best is not None:
        size = scores * int(settings.get("num_parallel_tree", 1))
        starts = model.get("iteration_indptr") or range(0, len(owners) + 1, size)
        owners = owners[: starts[int(best) + 1]]
    by_score = groupby(owners.__getitem__, range(len(owners)))
    if owners and set(by_score) != set(range(scores)):
        if len(by_score) == 1 and _has_vectors(model["trees"][0]):
            raise unsupported("multi_strategy='multi_output_tree'", "Use 'one_output_per_tree'.")
        raise ValueError("its trees do not suit its classes")
    return list(chain(*zip(*map(by_score.get, sorted(by_score)), strict=True)))


def _has_vectors(tree: Any) -> bool:
    return int(tree["tree_param"].get("size_leaf_vector", 1)) > 1


def _records(tree: Any, gap: Span | None) -> list[Record]:
    numbers = _single(tree["split_conditions"])  # a leaf's value, or a split's bound
    parts = ("categories_nodes", "categories_segments", "categories_sizes")
    sets = {
        node: frozenset(map(int, tree["categories"][start : start + size]))
        for node, start, size in zip(*(tree.get(part, ()) for part in parts), strict=True)
    }
    fields = zip(
        *(
            tree[key]
            for key in ("left_children", "right_children", "split_indices", "default_left")
        ),
        *(_single(tree[key]).tolist() for key in ("loss_changes", "sum_hessian")),
        tree.get("split_type") or [0] * len(numbers),
        numbers.tolist(),
        _below(numbers).tolist(),
        strict=True,
    )
    records: list[Record] = []
    for left, right, feature, default_left, gain, cover, by_category, value, threshold in fields:
        if left == -1:
            fork = None
        elif by_category:  # the listed ones go right
            fork = Fork(feature, sets[len(records)], (right, left), int(default_left), gain, gap)
        else:
            fork = Fork(feature, threshold, (left, right), 1 - default_left, gain, gap)
        records.append(Record(value, 0, cover, fork))
    return records


def _single(numbers: object) -> Floats:
    """Decimals as the float32 values that they stand for."""
    return np.array(numbers, np.float32, ndmin=1).astype(np.float64)


def _below(bounds: Floats) -> Floats:
    """For each float32 t, the largest float64 x with float32(x) < t."""
    return float32_at_most(np.nextafter(bounds, -np.inf))


def _gap(missing: float | None) -> Span | None:
    """The values that equal `missing` in float32."""
    if not isinstance(missing, int | float | np.number | None):
        raise DataError(f"`missing` must be a number, not {missing!r:.60}.")
    if missing is None or math.isnan(missing):
        return None
    return Span(_below(_single(missing)).item(), float32_at_most(_single(missing)).item())


def _margins(link: Link, base: Floats) -> Floats:
    """`base_score` is saved as a prediction, but under softmax as a score."""
    if link == "logit":
        share = np.clip(base.astype(np.float32), 1e-6, 1 - 1e-6)
        return _single(-np.log(1 / share - 1))
    return np.log(base) if link == "log" else base


def _stored_categories(name: str, stored: Any, *, is_needed: bool) -> Sequence[Label]:
    values = stored.get("values", [])
    if "offsets" not in stored:
        return list(map(int, values))
    if all(0 <= byte < 128 for byte in values):
        text = bytes(values).decode()
        return [text[start:end] for start, end in pairwise(stored["offsets"])]
    if is_needed:  # from pandas it counts characters but cuts bytes, and the result can look sound
        raise DataError(
            f"The categories of {name!r} are not all ASCII, and XGBoost may have garbled them. "
            f"Give them, as with categories={{{name!r}: frame[{name!r}].cat.categories}}."
        )
    return ()


def _covering(name: str, known: dict[int, Label], forks: Sequence[Any]) -> dict[int, Label]:
    """A column's categories, or if nothing names them, its codes.

    XGBoost saves only the codes that a split lists. The others need listing too, if a split sends
    them one way and missing values the other.
    """
    used = frozenset[int]().union(*(fork.test for fork in forks))
    if known:
        boosters.require_codes(name, known, used)
        return known
    count = max(used, default=0) + 1
    if any(fork.missing == 0 for fork in forks):
        count = max(2 * count, SPARE_CODES)
    if count > MAX_CATEGORIES:
        raise FormatError(f"Column {name!r} needs over {MAX_CATEGORIES:,} codes, the limit.")
    return {code: code for code in range(count)}
