"""A table made ready for learning."""

from collections.abc import Mapping, Sequence
from functools import partial
from types import MappingProxyType
from typing import Generic

import attrs
import numpy as np
from toolz import valmap

from treefold._basics.arrays import Array, Bools, Floats, Ints, read_only
from treefold.data.matrices import Matrix, as_matrix
from treefold.data.schema import Categorical, L, L_co, Schema, Value
from treefold.errors import DataError


def label_array(labels: Sequence[Value]) -> Array:
    """Labels as an array that gives each back unchanged: text and mixed types stay objects."""
    kinds = set(map(type, labels))
    if len(kinds) == 1 and str not in kinds and (typed := np.array(labels)).tolist() == [*labels]:
        return typed
    return np.array(labels, dtype=object)


@attrs.frozen(eq=False, repr=False)
class Dataset(Generic[L_co]):
    """Rows to learn from, in read-only arrays. `dataset` and `read_csv` make one.

    Attributes:
        schema: The columns' names, types and values.
        matrix: What was given as `x`. `dataset` keeps a large table's columns in the narrowest
            types that hold them, and a sparse table sparse. `matrix[feature]` is one as floats.
        y: Each row's position in `classes`, or its number for regression. With an estimator,
            (row, outcome) of those.
        weights: Each row's weight.
        extra: Columns that are not features, for criteria that ask for them.
        offset: The name of the column of `extra` that boosting adds to each row's score.

    >>> from treefold import load_sample
    >>> data = load_sample("weather")
    >>> len(data), data.classes
    (14, ('no', 'yes'))
    >>> data[[0, 2]].target.tolist()
    ['no', 'yes']
    """

    schema: Schema[L_co]
    matrix: Matrix = attrs.field(alias="x", converter=as_matrix)
    y: Array
    weights: Floats
    extra: Mapping[str, Array] = attrs.field(factory=dict)
    offset: str | None = None
    _origins: Ints | None = attrs.field(default=None, kw_only=True)

    __match_args__ = ("schema", "x", "y", "weights", "extra", "offset")

    def __attrs_post_init__(self) -> None:
        arrays = {
            "y": np.ascontiguousarray(self.y, np.int32 if self.classes else np.float64),
            "weights": np.ascontiguousarray(self.weights, np.float64),
        }
        for name, array in arrays.items():
            object.__setattr__(self, name, read_only(array))
        object.__setattr__(self, "extra", MappingProxyType(valmap(read_only, self.extra)))
        shapes = {self.weights.shape, *(c.shape for c in self.extra.values())}
        outcomes = (len(self.schema.outcomes),) if self.schema.outcomes else ()
        if (
            shapes != {self.matrix.shape[1:]}
            or self.y.shape != self.weights.shape + outcomes
            or self.matrix.shape != (len(self.schema.features), len(self))
        ):
            raise DataError("The arrays do not match the schema or each other. Use `dataset`.")
        if self.offset is not None and self.offset not in self.extra:
            raise DataError(f"The offset {self.offset!r} is not among extra. Use `dataset`.")
        self._require_codes()

    def _require_codes(self) -> None:
        """Kernels use codes as indices unchecked, so a hand-made one must be in range."""
        coded: list[tuple[str, Array, Sequence[Value]]]
        coded = [(self.schema.target, self.y, self.classes)] if self.classes else []
        for columns, cells in (
            (self.schema.features, self.matrix),
            (self.schema.outcomes, self.y.T),
        ):
            for row, column in enumerate(columns):
                if isinstance(column, Categorical):
                    coded.append((column.name, cells[row], column.values))
        for name, codes, values in coded:
            if (codes < 0).any() or (codes >= len(values)).any():
                raise DataError(
                    f"Column {name!r} has a code outside its {len(values):,} values. Use `dataset`."
                )

    @property
    def x(self) -> Floats:
        """(feature, row) floats: numbers, POSIX seconds or category codes; NaN is missing.

        Unless they are held so, they are made when first asked for, and then kept.
        """
        return self.matrix.dense

    @property
    def classes(self) -> tuple[L_co, ...]:
        """The classes in order; empty for regression."""
        return self.schema.classes

    @property
    def target(self) -> Array:
        """Each row's class as the user wrote it, or its number; or what its estimator says."""
        if self.schema.estimator is not None:
            from treefold.data.rows import every_row

            return every_row(self).target
        return label_array(self.classes)[self.y] if self.classes else self.y

    @property
    def offsets(self) -> Floats:
        """Each row's offset; 0 if there is none."""
        if self.offset is None:
            return np.zeros(len(self))
        return np.asarray(self.extra[self.offset], np.float64)

    def __len__(self) -> int:
        return len(self.y)

    def __getitem__(self, rows: slice | Sequence[int] | Ints | Bools) -> "Dataset[L_co]":
        """Some of the rows, by position, slice or mask, under the same schema."""
        try:
            index = rows if isinstance(rows, slice) or len(rows) else slice(0)
            picked = np.arange(len(self))[index if isinstance(index, slice) else np.asarray(index)]
        except (IndexError, TypeError) as error:
            raise DataError(
                f"Cannot take these of the {len(self):,} rows ({error}). "
                "Give a slice, a list of positions from 0, or one boolean per row."
            ) from None
        extra = valmap(lambda column: column[picked], self.extra)
        x = self.matrix.take(picked)
        y, weights = self.y[picked], self.weights[picked]
        return Dataset(self.schema, x, y, weights, extra, self.offset)

    def __eq__(self, other: object) -> bool:
        return (
            isinstance(other, Dataset)
            and (self.schema, self.offset) == (other.schema, other.offset)
            and self.matrix == other.matrix
            and list(self.extra) == list(other.extra)
            and all(
                np.array_equal(ours, theirs, equal_nan=ours.dtype.kind == theirs.dtype.kind == "f")
                for ours, theirs in zip(self._arrays(), other._arrays(), strict=True)
            )
        )

    def __hash__(self) -> int:
        return hash((self.schema, len(self)))

    def __reduce__(self) -> tuple[object, ...]:
        fields = self.schema, self.matrix, self.y, self.weights, dict(self.extra), self.offset
        return partial(Dataset, origins=self._origins), fields

    def __repr__(self) -> str:
        outcome = f"{len(self.classes)} classes" if self.classes else "regression"
        outcome = outcome if self.schema.estimator is None else type(self.schema.estimator).__name__
        size = f"{len(self):,} rows, {len(self.schema.features):,} features"
        offset = "" if self.offset is None else f", offset {self.offset!r}"
        return f"<Dataset: {size}, target {self.schema.target!r} ({outcome}){offset}>"

    def _arrays(self) -> tuple[Array, ...]:
        return (self.y, self.weights, *self.extra.values())


def origins(data: Dataset[Value], rows: Ints) -> Ints:
    """Where some rows stood before a learner took its `working_copy`."""
    return rows.astype(np.int64) if data._origins is None else data._origins[rows]


def working_copy(data: Dataset[L], rows: Ints) -> Dataset[L]:
    """Some of the rows, which remember their `origins`."""
    return attrs.evolve(data[rows], origins=origins(data, rows))
