"""Raw training rows, as the parts that users write see them."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import pairwise
from typing import Any, TypeVar

import numpy as np
from numpy.typing import ArrayLike

from treefold._basics.arrays import Array, Bools, Floats, Ints, read_only
from treefold.data.advice import option
from treefold.data.dataset import Dataset, label_array, origins
from treefold.data.schema import Categorical, Label, Schema, Value
from treefold.errors import DataError

T = TypeVar("T")


class Rows:
    """Some training rows: those of one node, or of several nodes end to end, none of them empty.

    >>> from treefold import load_sample
    >>> rows = Rows(load_sample("weather"), np.array([0, 2]), np.ones(2))
    >>> rows.target.tolist(), rows.class_weights.tolist()
    (['no', 'yes'], [[1.0, 0.0], [0.0, 1.0]])
    >>> rows.positions.tolist(), rows.features.shape
    ([0, 2], (4, 2))
    """

    __slots__ = ("_data", "_known", "_outcome", "_positions", "_starts", "_weight")

    def __init__(
        self, data: Dataset[Value], positions: Ints, weight: Floats, starts: Ints | None = None
    ) -> None:
        self._data, self._positions, self._weight, self._starts = data, positions, weight, starts
        self._outcome: int | None = None
        self._known: dict[object, Any] = {}

    def __len__(self) -> int:
        return len(self._positions)

    def __getitem__(self, chosen: slice | Ints | Bools) -> "Rows":
        """Some of the rows, as those of one node."""
        return like(self, self._positions[chosen], self._weight[chosen])

    @property
    def target(self) -> Array:
        """Each row's class as the user wrote it, or its number; or what its estimator says."""
        if self._outcome is None and (estimator := self.schema.estimator) is not None:
            return estimator.target(self)
        return label_array(self.classes)[self._y] if self.classes else self._y

    @property
    def weight(self) -> Floats:
        """Each row's weight here, which is less than its own if it was divided among branches."""
        return self._weight.copy()

    @property
    def classes(self) -> tuple[Label, ...]:
        """The target's classes; empty for regression."""
        if self._outcome is None:
            return self._data.classes
        column = self.schema.outcomes[self._outcome]
        return column.values if isinstance(column, Categorical) else ()

    @property
    def class_weights(self) -> Floats:
        """(class, row): each row's weight under its own class, and 0 under the others."""
        if not self.classes:
            return np.zeros((0, len(self)))
        weights: Floats = (np.arange(len(self.classes))[:, None] == self._y) * self._weight
        return weights

    @property
    def extra(self) -> Mapping[str, Array]:
        """The columns that the data set keeps as `extra`."""
        return _Extra({name: values[self._positions] for name, values in self._data.extra.items()})

    @property
    def schema(self) -> Schema[Label]:
        """The columns. While a tree grows, one that it cuts in order is numeric."""
        return self._data.schema

    @property
    def features(self) -> Floats:
        """(feature, row), as in `Dataset.x`."""
        return self._data.matrix.floats(np.arange(len(self.schema.features)), self._positions)

    def feature(self, name: str) -> Floats:
        """One of the `features`."""
        own = np.array([self.schema.position(name)])
        values: Floats = self._data.matrix.floats(own, self._positions)[0]
        return values

    @property
    def positions(self) -> Ints:
        """Where each row stands in the data set that the learner was given."""
        return origins(self._data, self._positions)

    @property
    def outcomes(self) -> Floats:
        """(outcome, row): the target's columns as numbers, or as positions among their classes."""
        y = self._data.y.take(self._positions, axis=0)
        return np.atleast_2d(y.T).astype(np.float64, order="C")

    def of(self, name: str) -> "Rows":
        """The same rows, with one of an estimator's columns as their target."""
        names = [column.name for column in self.schema.outcomes]
        if name not in (names or [self.schema.target]):
            raise DataError(f"{name!r} is no column of the target, {self.schema.target!r}.")
        rows = Rows(self._data, self._positions, self._weight, self._starts)
        rows._outcome = names.index(name) if names else None
        return rows

    @property
    def starts(self) -> Ints:
        """Where each node's rows start, then where the last one's end."""
        return np.array([0, len(self)]) if self._starts is None else read_only(self._starts)

    @property
    def node(self) -> Ints:
        """Each row's node, so that `rows.means(values)[..., rows.node]` lines up with the rows."""
        return np.arange(len(self.starts) - 1).repeat(np.diff(self.starts))

    def totals(self, values: ArrayLike) -> Floats:
        """(…, node): the plain sums of (…, row) values."""
        sums: Floats = np.add.reduceat(np.asarray(values, np.float64), self.starts[:-1], axis=-1)
        return sums

    def means(self, values: ArrayLike) -> Floats:
        """(…, node): the weighted means of (…, row) values. That of equal values is exact."""
        values = np.asarray(values, np.float64)
        first = values.take(self.starts[:-1], axis=-1)
        gaps = (values - first.repeat(np.diff(self.starts), axis=-1)) * self._weight
        return np.asarray(first + self.totals(gaps) / self.totals(self._weight))

    def once(self, function: Callable[["Rows"], T]) -> T:
        """`function(rows)`, kept for the other methods that get these rows. Do not change it."""
        if function not in self._known:
            self._known[function] = function(self)
        found: T = self._known[function]
        return found

    def by_node(self) -> Iterator["Rows"]:
        """Each node's rows. A loop over them is the slow and simple way to write a method."""
        return (self[start:end] for start, end in pairwise(self.starts.tolist()))

    @property
    def _y(self) -> Array:
        y = self._data.y if self._outcome is None else self._data.y[:, self._outcome]
        own: Array = y[self._positions]
        return own.astype(np.intp) if self._outcome is not None and self.classes else own


def like(rows: Rows, positions: Ints, weight: Floats, starts: Ints | None = None) -> Rows:
    """Other rows of the same data, with the same target."""
    others = Rows(rows._data, positions, weight, starts)
    others._outcome = rows._outcome
    return others


def joined(parts: Sequence[Rows]) -> Rows:
    """Some sets of rows end to end, as one node's."""
    positions, weights = zip(*((rows._positions, rows._weight) for rows in parts), strict=True)
    return like(parts[0], np.concatenate(positions), np.concatenate(weights))


def every_row(data: Dataset[Value]) -> Rows:
    """All of a data set's rows, as one node's."""
    return Rows(data, np.arange(len(data)), data.weights)


class _Extra(dict[str, Array]):
    def __missing__(self, name: str) -> Array:
        raise DataError(
            f"The data has no extra column {name!r}. Read it with {option('extra', name)}."
        )
