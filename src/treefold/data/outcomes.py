"""Reading the columns that an estimator asks for."""

from collections.abc import Hashable, Mapping, Sequence
from typing import Any, TypeVar

import attrs
import numpy as np

from treefold._basics.arrays import Floats
from treefold._checks.parts import blaming
from treefold.data.advice import Origin, listed
from treefold.data.cells import Cells
from treefold.data.dataset import Dataset
from treefold.data.encoding import outcome_cells, target_columns
from treefold.data.estimator import Estimator
from treefold.data.rows import every_row
from treefold.data.schema import Categorical, Label, Numeric, Schema, Task
from treefold.data.targets import class_target, inferred_task, number_target, require_complete
from treefold.errors import DataError, StrategyError

V = TypeVar("V", bound=Hashable)
Given = Mapping[str, tuple[Cells, Origin]]
Orders = Mapping[str, Sequence[Label] | None]


def columns_of(estimator: Estimator[Any]) -> list[str]:
    """An estimator's columns, once it is found to be a value that has some."""
    columns = blaming(estimator, lambda: estimator.columns)
    names = [] if isinstance(columns, str) else list(columns)
    if not names or not all(isinstance(name, str) for name in names):
        raise StrategyError(f"{estimator!r} has columns={columns!r}. Give a list of their names.")
    if len(set(names)) < len(names):
        raise DataError(f"{estimator!r} reads a column twice: {listed(names)}. Name each once.")
    if not isinstance(estimator, Hashable) or not attrs.has(type(estimator)):
        raise StrategyError(f"{type(estimator).__name__} is not a value. Put @attrs.frozen on it.")
    try:
        hash(estimator)
    except TypeError as error:
        raise StrategyError(
            f"{estimator!r:.80} has a field that can change ({error}). Give it a tuple instead."
        ) from None
    return names


def several(given: Given, orders: Orders, task: Task | None) -> Estimator[Any]:
    """The estimator of several columns, all of classes or all of numbers."""
    from treefold.methods.several import Several

    for cells, origin in given.values():
        require_complete(cells, origin)
    tasks = {
        name: task or ("classification" if name in orders else inferred_task(*column))
        for name, column in given.items()
    }
    numbers = [name for name in given if tasks[name] == "regression"]
    declared = [name for name in given if name not in numbers and not _holds_numbers(*given[name])]
    if numbers and (mixed := declared + [name for name in given if name in orders and not task]):
        raise DataError(
            f"The target {numbers[0]!r} is a number, but {mixed[0]!r} has classes. Fit a model for "
            "each kind, or pass task='classification'."
        )
    return Several(tuple(given), "regression" if numbers else "classification")


def _holds_numbers(cells: Cells, origin: Origin) -> bool:
    try:
        number_target(cells, origin)
    except DataError:
        return False
    return True


def read_outcomes(
    estimator: Estimator[Any], given: Given, orders: Orders
) -> tuple[list[Numeric | Categorical], Floats]:
    """The estimator's columns, and their (row, outcome) numbers or codes."""
    columns: list[Numeric | Categorical] = []
    each = []
    for name, (cells, origin) in given.items():
        require_complete(cells, origin)
        if name in estimator.categorical:
            y, classes = class_target(cells, origin, orders.get(name))
            columns.append(Categorical(name, classes))
        else:
            y = number_target(cells, origin, reader=type(estimator).__name__)
            columns.append(Numeric(name))
        each.append(y)
    return columns, np.column_stack(each).astype(np.float64, copy=False)


def suited(data: Dataset[Any]) -> Dataset[Any]:
    """The data set with its estimator as that suits itself to the rows."""
    if (estimator := data.schema.estimator) is None:
        return data
    bound = blaming(estimator, estimator.suited, every_row(data))
    if not isinstance(bound, Estimator):
        raise StrategyError(
            f"{estimator!r}.suited returned {bound!r:.60}. End it with return self."
        )
    if bound == estimator:
        return data
    return attrs.evolve(data, schema=attrs.evolve(data.schema, estimator=bound))


def estimating(data: Dataset[Any], estimator: Estimator[V]) -> Dataset[V]:
    """The same rows with another estimator, which reads the target's columns or extra ones.

    >>> from treefold import dataset
    >>> from treefold.targets import Several
    >>> data = dataset({"x": [1, 2], "a": [0.5, 1.5], "b": [2.0, 4.0]}, "b", extra=["a"])
    >>> estimating(data, Several(["a", "b"], "regression")).target.tolist()
    [[0.5, 2.0], [1.5, 4.0]]
    """
    if not isinstance(data, Dataset) or not isinstance(estimator, Estimator):
        raise DataError(
            f"Expected a Dataset and an Estimator, not {data!r:.40}, {estimator!r:.40}."
        )
    names = columns_of(estimator)
    given = {name: (outcome_cells(data, name), Origin(name)) for name in names}
    orders = {c.name: c.values for c in target_columns(data.schema) if isinstance(c, Categorical)}
    outcomes, y = read_outcomes(estimator, given, orders)
    schema: Schema[Any] = Schema(
        data.schema.features, ", ".join(names), estimator=estimator, outcomes=outcomes
    )
    return suited(attrs.evolve(data, schema=schema, y=y))
