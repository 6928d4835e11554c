"""Nothing that public attributes lead to, from any kind of public value, can be edited."""

import inspect
import pickle
from collections.abc import Mapping, MutableMapping, MutableSequence, MutableSet

import attrs
import numpy as np
import pytest
from scipy import sparse

import treefold as tf
from tests.release import values
from tests.release.values import CLASSES, COLUMNS, NUMBERS
from treefold import binning, constraints, metrics, targets

NOT_VALUES = {tf.Run}  # it lends threads


def later_values():
    """The kinds that came after 1.0.0, and values made from lists that their caller still has."""
    tree, y = tf.fit(tf.cart(), CLASSES), CLASSES.target
    shares = tf.predict_proba(tree, CLASSES)[:, 1]
    trial = COLUMNS | {"y": NUMBERS.y, "flag": [0, 1] * 6}
    kinds = [["y", "flag"], targets.Survival("y", "flag"), targets.Effect("y", "flag")]
    others = [tf.dataset(trial, kind, ignore=["note"]) for kind in kinds]
    tables = tf.compare({"a": tf.cart(), "b": tf.constant()}, {"t": CLASSES, "u": CLASSES}, folds=2)
    large = np.arange(2**18, dtype=np.float32).reshape(-1, 64) % 7
    return [
        *others,
        *(tf.fit(tf.random_forest(trees=2), data) for data in others),
        tf.dataset(sparse.eye_array(12), y),
        tf.dataset(large, large[:, 0]),
        *(tf.adaboost(), tf.tuned_boosting(), tf.causal_forest(), tf.honest(tf.cart())),
        *(tf.ctree(), tf.model_tree(), tf.fit(tf.model_tree(), NUMBERS)),
        tf.cart(monotone={"size": 1}, interactions=[["size"]], class_weights={"a": 1, "b": 2}),
        tf.cart(constraints=[constraints.Monotone({"size": 1})], prune=[tf.pruning.MergeAlike()]),
        tf.gradient_boosting(reweight={"a": 1, "b": 2}, loss=tf.losses.normal),
        binning.Edges({"size": [1, 2]}),
        tf.tuned_pruning(tf.cart(), folds=[(np.arange(6), np.arange(6, 12))]),
        tf.tuned_boosting(folds=tf.ByGroup("note")),
        tf.tuned_boosting(folds=tf.ByTime("day")),
        *(tables, tables.significance(), tf.evaluate(tree, CLASSES), tf.rule_report(tree)),
        tf.partial_dependence(tree, CLASSES, "size"),
        tf.changed_rows(tree, tf.collapse(tree, ()), CLASSES),
        tf.chart(metrics.lift_curve(y, shares)),
        metrics.calibration_curve(y, shares),
    ]


def is_writable(value):
    if isinstance(value, np.ndarray):
        return value.flags.writeable
    return isinstance(value, MutableMapping | MutableSequence | MutableSet) or sparse.issparse(
        value
    )


def is_shared(value, again):
    if isinstance(value, np.ndarray):
        return np.shares_memory(value, again)
    return value is again


def parts_of(value):
    if isinstance(value, Mapping):
        return dict(value)
    if isinstance(value, tuple | list):
        return dict(enumerate(value))
    if sparse.issparse(value):
        return {name: getattr(value, name) for name in ("data", "indices", "indptr")}
    if not type(value).__module__.startswith("treefold") or inspect.isclass(value):
        return {}
    return {name: getattr(value, name) for name in dir(value) if not name.startswith("_")}


def editable(value, again, path, seen):
    """Paths to what is writable. What each access makes afresh is the caller's own."""
    if id(value) in seen:
        return
    seen[id(value)] = value
    if is_writable(value) and is_shared(value, again):
        yield path
    if attrs.has(type(value)):
        for field in attrs.fields(type(value)):
            with pytest.raises(AttributeError):
                setattr(value, field.name, None)
    twins = parts_of(again)
    for name, part in parts_of(value).items():
        yield from editable(part, twins[name], f"{path}.{name}", seen)


def test_no_public_value_can_be_edited_even_after_pickling():
    made = [*values.learners(), *values.models(), *values.results(), *later_values()]
    seen, found = {}, []
    for value in [*made, *pickle.loads(pickle.dumps(made))]:
        found += editable(value, value, type(value).__name__, seen)
    assert not found, "\n".join(found)
    public = [getattr(tf, name) for name in tf.__all__]
    classes = {own for own in public if inspect.isclass(own) and attrs.has(own)}
    assert classes - set(map(type, seen.values())) == NOT_VALUES


def test_the_walk_finds_what_is_writable():
    result = tf.Importances(["a"], np.ones(1))
    assert len(list(editable(result, result, "", {}))) == 2
