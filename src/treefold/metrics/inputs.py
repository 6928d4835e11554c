"""Checking the arrays that a metric is given."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from treefold._basics.arrays import Array, Floats, Ints
from treefold.data.schema import Label
from treefold.errors import DataError

_LABEL_TYPES = (str, int, float, np.bool_, np.integer, np.floating)


class Coded(NamedTuple):
    """Columns of labels, as positions among their classes."""

    classes: tuple[Label, ...]
    codes: tuple[Ints, ...]


def coded(classes: Sequence[Label] | None, **columns: object) -> Coded:
    """Equally long columns under the given classes, or under their own labels in order."""
    lists = {name: _labels(name, column) for name, column in columns.items()}
    require_rows(**lists)
    found = {name: _distinct(name, labels) for name, labels in lists.items()}
    if classes is None:
        _require_comparable(found)
        classes = sorted(set().union(*found.values()), key=lambda v: (isinstance(v, str), v))
    positions = {
        label: code for code, label in enumerate(_distinct("classes", _labels("classes", classes)))
    }
    if len(positions) < len(classes):
        raise DataError(f"classes={classes!r} lists a class twice. Give each one once.")
    for name, labels in found.items():
        for label in (label for label in labels if label not in positions):
            raise DataError(f"{name} has {label!r}, which is not among the classes {classes!r}.")
    codes = (np.fromiter(map(positions.__getitem__, labels), np.intp) for labels in lists.values())
    return Coded(tuple(positions), tuple(codes))


def position_of(positive: Label, classes: tuple[Label, ...]) -> int:
    if positive not in classes:
        raise DataError(f"positive={positive!r} is not a class. Use one of {classes!r}.")
    return classes.index(positive)


def numbers(name: str, values: ArrayLike, *, ndim: tuple[int, ...] = (1,)) -> Floats:
    """An array of finite numbers."""
    try:
        array = np.asarray(values, np.float64)
    except (TypeError, ValueError) as error:
        raise DataError(
            f"{name} must be numbers ({error}). For classes, use a metric such as accuracy."
        ) from None
    _require_shape(name, array, ndim)
    for place in np.argwhere(~np.isfinite(array)):
        raise DataError(f"{name} has {array[tuple(place)]} at row {place[0]}. Leave such rows out.")
    return array


def row_weights(weights: ArrayLike | None, actual: Array) -> Floats:
    """A weight for each row; 1 by default."""
    if weights is None:
        return np.ones(len(actual))
    array = numbers("weights", weights)
    require_rows(actual=actual, weights=array)
    if array.min() < 0 or not array.any():
        raise DataError(f"weights must be 0 or more and not all 0, but the least is {array.min()}.")
    return array


def require_rows(**columns: Array | list[Label]) -> None:
    lengths = {name: len(column) for name, column in columns.items()}
    if len(set(lengths.values())) > 1 or 0 in lengths.values():
        told = " and ".join(f"{name} has {count:,}" for name, count in lengths.items())
        raise DataError(f"A metric needs the same rows in each array, at least one, but {told}.")


def _labels(name: str, column: object) -> list[Label]:
    array = np.asarray(column, object)  # or NumPy would turn a mixed list into text
    _require_shape(name, array, (1,))
    labels: list[Label] = array.tolist()
    return labels


def _require_shape(name: str, array: Array, ndim: tuple[int, ...]) -> None:
    if array.ndim not in ndim:
        advice = "Give it one entry for each row."
        if name == "predicted" and array.ndim == 2:
            advice += (
                " To judge one of several outputs, wrap the metric: lambda actual, predicted: "
                "rmse(actual, predicted[:, 0])."
            )
        raise DataError(f"{name} has shape {array.shape}. {advice}")


def _distinct(name: str, labels: list[Label]) -> list[Label]:
    """The labels as plain values, each once, in order of first appearance."""
    if all(issubclass(kind, _LABEL_TYPES) for kind in set(map(type, labels))):
        distinct = list(dict.fromkeys(labels))
        if all(label == label for label in distinct):
            return [label.item() if isinstance(label, np.generic) else label for label in distinct]
    row = next(i for i, v in enumerate(labels) if not isinstance(v, _LABEL_TYPES) or v != v)
    raise DataError(f"{name} has {labels[row]!r} at row {row}, which is no class. Leave it out.")


def _require_comparable(found: dict[str, list[Label]]) -> None:
    """Refuse "1" against 1, or probabilities against classes: they would only ever be wrong."""

    def kind(label: Label) -> str:
        return "text" if isinstance(label, str) else "fraction" if label % 1 else "whole"

    actual, predicted = found["actual"], found.get("predicted", [])
    kinds = set(map(kind, actual))
    if kinds == {"fraction"}:
        kinds.add("whole")
    for label in (label for label in predicted if kind(label) not in kinds):
        raise DataError(
            f"predicted has {label!r}, but actual has classes such as {actual[0]!r}. "
            "Give both as the same labels, or list them all in classes=."
        )
