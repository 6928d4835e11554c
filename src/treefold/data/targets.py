"""The columns beside the features: the target, the weights and the offset."""

from collections.abc import Sequence

import numpy as np

from treefold._basics.arrays import Array, Floats
from treefold._checks.limits import MAX_CLASSES
from treefold.data.advice import Origin, option, shown
from treefold.data.cells import Cells, Coded, Numbers, as_coded, is_missing
from treefold.data.encoding import encode_cells
from treefold.data.features import categories, check_text, kind_of
from treefold.data.schema import Categorical, Label, Numeric, Task
from treefold.errors import DataError

MOST_INTEGER_CLASSES = 20


def require_complete(cells: Cells, origin: Origin) -> None:
    missing = np.flatnonzero(is_missing(cells))
    if len(missing):
        raise DataError(
            f"The target {origin.name!r} is missing (empty or NaN) in {len(missing):,} "
            f"{'row' if len(missing) == 1 else 'rows'}, first in {origin.place(int(missing[0]))}. "
            "Fill it in, or remove such rows, as you would a row of totals or units."
        )


def inferred_task(cells: Cells, origin: Origin) -> Task:
    """Floats and many integers are numbers; text, booleans and a few integers are classes."""
    if isinstance(cells, Coded) and cells.declared:
        return "classification"
    kind = kind_of(cells, origin)
    if kind == "times":
        raise DataError(
            f"The target {origin.name!r} holds times. Turn them into numbers, or name another "
            f"column with {option('target', 'NAME')}."
        )
    if isinstance(cells, Numbers) and cells.values.dtype.kind == "f":
        return "regression"
    distinct = as_coded(cells)
    if kind != "numbers":
        check_text(distinct, origin, MAX_CLASSES)
        return "classification"
    is_few = len(set(distinct.values)) <= MOST_INTEGER_CLASSES
    return "classification" if is_few and float not in map(type, distinct.values) else "regression"


def class_target(
    cells: Cells, origin: Origin, order: Sequence[Label] | None
) -> tuple[Array, list[Label]]:
    """Each row's class as a position, and the classes."""
    distinct = as_coded(cells)
    classes = categories(distinct, MAX_CLASSES) if order is None else list(order)
    if len(classes) > MAX_CLASSES:
        raise DataError(
            f"The target {origin.name!r} has {len(classes):,} classes; the limit is "
            f"{MAX_CLASSES:,}. Pass {option('task', 'regression')} if they are numbers, or name "
            f"another column with {option('target', 'NAME')}."
        )
    return encode_cells(distinct, Categorical(origin.name, classes), origin, "error"), classes


def number_target(cells: Cells, origin: Origin, reader: str | None = None) -> Floats:
    """`reader` is the estimator that wants numbers, if it is not plain regression."""
    if (kind := kind_of(cells, origin)) in ("text", "times"):
        raise DataError(
            f"The target {origin.name!r} holds {kind}, but {reader or 'regression'} needs numbers. "
            f"Convert it{'' if reader else ', or pass ' + option('task', 'classification')}."
        )
    y = _floats(cells, origin)
    if not (is_finite := np.isfinite(y)).all():
        row = int(np.argmin(is_finite))
        raise origin.fault(row, float(y[row]), ", but a target must be finite. Remove the row.")
    return y


def require_labels(labels: type, classes: list[Label], name: str) -> None:
    """Check that what a model will predict has the type that the user promised."""
    for label in classes:
        if type(label) is not labels:
            raise DataError(
                f"The target {name!r} has the class {shown(label)}, but labels="
                f"{labels.__name__}. Convert the column, or leave labels out."
            )
    if not classes and labels is not float:
        raise DataError(f"Regression on {name!r} predicts floats. Pass labels=float, or omit it.")


def row_weights(cells: Cells, origin: Origin) -> Floats:
    weights = _floats(cells, origin)
    if not (is_valid := np.isfinite(weights) & (weights >= 0)).all():
        row = int(np.argmin(is_valid))
        problem = ", but a weight must be a finite number of at least 0. Use 0 to drop the row."
        raise origin.fault(row, float(weights[row]), problem)
    with np.errstate(over="ignore"):
        total = weights.sum()
    if total == 0:
        raise DataError(f"Every weight in {origin.name!r} is zero. Give some row a weight above 0.")
    if total == np.inf:
        raise DataError(f"The sum of the weights in {origin.name!r} overflows. Scale them down.")
    return weights


def row_offsets(cells: Cells, origin: Origin) -> Floats:
    offsets = _floats(cells, origin)
    if not (is_finite := np.isfinite(offsets)).all():
        row = int(np.argmin(is_finite))
        problem = ", but an offset must be a finite number. Remove rows that have no exposure."
        raise origin.fault(row, float(offsets[row]), problem)
    return offsets


def _floats(cells: Cells, origin: Origin) -> Floats:
    return encode_cells(cells, Numeric(origin.name), origin, "error").astype(np.float64)
