"""A Dask frame as a data set, whose schema comes from its partitions' merged summaries."""

from collections.abc import Callable, Iterable, Sequence
from functools import partial
from itertools import compress
from typing import Any, NamedTuple, TypeVar

import attrs
import numpy as np
from toolz import identity

from treefold._checks.limits import MAX_CATEGORIES
from treefold.data.advice import Origin
from treefold.data.building import target_in
from treefold.data.cells import Cells, Coded, Numbers, as_coded, is_missing, raw_values
from treefold.data.dataset import Dataset, working_copy
from treefold.data.encoding import encode_cells, target_columns
from treefold.data.features import declared_column, inferred_column
from treefold.data.roles import Categories, Keys, Roles, assign_roles, is_key
from treefold.data.schema import Label, Numeric, Schema, Task
from treefold.data.sources import Source, source_of
from treefold.data.spread import OnWorkers
from treefold.data.targets import MOST_INTEGER_CLASSES, number_target, require_complete, row_weights
from treefold.data.values import Plain
from treefold.errors import DataError, StrategyError
from treefold.partitions.cluster import Spread, client_of

T = TypeVar("T")


class Partitioned(OnWorkers):
    """Nothing is read until the schema or the rows are needed."""

    frame: Any
    roles: Roles
    task: Task | None
    labels: type | None

    __eq__, __hash__ = object.__eq__, object.__hash__

    def __getattr__(self, name: str) -> Any:
        return self._known().schema if name == "schema" else super().__getattr__(name)

    def __len__(self) -> int:
        return sum(self._known().rows)

    def __getitem__(self, rows: object) -> Dataset[Label]:
        raise DataError(self.lack)

    def __repr__(self) -> str:
        size = f"{self.frame.npartitions:,} partitions, {len(self.roles.features):,} features"
        return f"<Dataset: {size}, target {self.frame.columns[self.roles.target]!r}>"

    def fitted(self, learner: Callable[..., Any], run: Any) -> Any:
        from treefold.partitions.learning import learned

        return learned(learner, self, run)

    def surveyed(self, executor: object) -> "Survey":
        if "survey" not in vars(self):
            vars(self)["survey"] = _survey(self, client_of(executor))
        survey: Survey = vars(self)["survey"]
        return survey

    def _known(self) -> "Survey":
        try:
            return self.surveyed(None)
        except StrategyError:
            raise DataError(f"{self.lack} Its size and schema need a running Client.") from None

    def read(
        self, client: Any, then: Callable[[int, Dataset[Label]], T], wanted: Iterable[object] = ()
    ) -> Spread[T]:
        """`then(number, rows)` of the partitions `wanted`, or of all that have rows.

        Rows of weight 0 are left out.
        """
        survey = self.surveyed(client)
        numbers = list(compress(range(len(survey.rows)), wanted or survey.rows))
        reading = partial(_read, survey.schema, self.roles, numbers, survey.rows, then)
        return Spread.of(client, [survey.parts[number] for number in numbers], reading)


class Survey(NamedTuple):
    parts: Sequence[Any]  # delayed
    rows: Sequence[int]  # in each
    schema: Schema[Label]


def partitioned(
    frame: Any, target: Any, columns: object, weights: Any, offset: object,
    categorical: Categories, ignore: Keys, extra: Keys, task: Task | None, labels: type | None,
) -> Partitioned:  # fmt: skip
    """`dataset`, for a Dask frame."""
    for name, value in {"columns": columns, "offset": offset}.items():
        if value is not None:
            raise DataError(f"{name}= does not work with a Dask frame. Leave it out.")
    for name, value in {"target": target, "weights": weights}.items():
        if not (value is None or is_key(value)):
            raise DataError(
                f"With a Dask frame, {name} must name one of its columns, not be a "
                f"{type(value).__name__}. Values can be added with frame.assign. Several targets, "
                "or an estimator such as Survival, need local rows."
            )
    roles = assign_roles(source_of(frame._meta), target, weights, None, categorical, ignore, extra)
    return Partitioned(frame=frame, roles=roles, task=task, labels=labels, offset=None)


class _Seen(NamedTuple):
    """Enough of a column's values to tell its type, and all of them if they may be categories."""

    values: dict[tuple[type, Plain], None]
    declared: bool
    ordered: bool

    def plus(self, other: "_Seen") -> "_Seen":
        """Partitions that declare different categories have no order in common."""
        if not (self.values and other.values):
            return self if self.values else other
        alike = list(self.values) == list(other.values) and self.declared and other.declared
        values = self.values if len(self.values) > MAX_CATEGORIES else self.values | other.values
        if (declared := self.declared or other.declared) and not alike:
            values = dict.fromkeys(sorted(values, key=lambda pair: (pair[0] is str, pair[1])))
        return _Seen(values, declared, alike and self.ordered and other.ordered)

    def cells(self) -> Coded:
        """Integers in one partition and floats in another are floats, as in the whole frame."""
        has_floats = any(kind is float for kind, _ in self.values)
        values: list[Any] = [value for _, value in self.values]
        values = [float(v) if has_floats and type(v) is int else v for v in values]
        return Coded(np.arange(len(values)), values, self.declared, self.ordered)


def _survey(data: Partitioned, client: Any) -> Survey:
    roles, parts = data.roles, data.frame.to_delayed()
    listed = {
        *roles.categorical,
        *[roles.target] * (data.task == "classification" or bool(data.labels)),
    }
    looking = partial(_looked_at, list(data.frame.columns), roles, listed)
    rows, seen = Spread.of(client, parts, looking).total(identity, _both)
    if not sum(rows):
        raise DataError("The table has no rows. Give it at least one row of data.")
    source = Source(
        list(data.frame.columns), 1, lambda at: seen[at].cells(), place=lambda _: "a partition"
    )
    features = [
        declared_column(source.cells(at), source.origin(at), roles.categorical[at])
        if at in roles.categorical
        else inferred_column(source.cells(at), source.origin(at))
        for at in roles.features
    ]
    schema, _ = target_in(source, roles, None, data.task, data.labels)
    return Survey(parts, rows, attrs.evolve(schema, features=features))


def _source(number: int, partition: Any) -> Source:
    return attrs.evolve(source_of(partition), place=lambda row: f"row {row} of partition {number}")


def _looked_at(
    labels: list[object], roles: Roles, listed: set[int | None], number: int, partition: Any
) -> tuple[list[int], dict[int, _Seen]]:
    source = _source(number, partition)
    if source.labels != labels:
        raise DataError(f"Partition {number} has other columns than the frame. Make them alike.")
    assert roles.target is not None
    require_complete(source.cells(roles.target), source.origin(roles.target))
    columns = (*roles.features, roles.target)
    each = {at: _seen(source.cells(at), at in listed, at == roles.target) for at in columns}
    return [source.rows], each


def _seen(cells: Cells, in_full: bool, is_target: bool) -> _Seen:
    if not (in_full or isinstance(cells, Coded)):
        known = cells.values[~is_missing(cells)]
        few = np.unique(known)[: MOST_INTEGER_CLASSES + 1] if is_target else known[:1]
        cells = type(cells)(few)
    own = as_coded(cells)
    values = own.values if own.declared else compress(own.values, own.counts().tolist())
    return _Seen(dict.fromkeys((type(v), v) for v in values), own.declared, own.ordered)


def _both(first: tuple[Any, ...], second: tuple[Any, ...]) -> tuple[Any, ...]:
    return first[0] + second[0], {at: seen.plus(second[1][at]) for at, seen in first[1].items()}


def _read(
    schema: Schema[Label], roles: Roles, numbers: Sequence[int], rows: Sequence[int],
    then: Callable[[int, Dataset[Label]], T], index: int, partition: Any,
) -> T:  # fmt: skip
    source = _source(number := numbers[index], partition)
    if source.rows != rows[number]:
        raise DataError(
            f"Partition {number} had {rows[number]:,} rows, and now has {source.rows:,}. The frame "
            "is read several times, so it must not change. Persist it, or write it to files."
        )

    def cells(at: int | None) -> tuple[Cells, Origin]:
        assert at is not None
        return source.cells(at), source.origin(at)

    def encoded(at: int | None, column: Any) -> Any:
        own, origin = cells(at)
        return encode_cells(own, column, origin, "error")

    x, weights = np.empty((len(roles.features), source.rows)), np.ones(source.rows)
    for row, at, column in zip(x, roles.features, schema.features, strict=True):
        row[:] = encoded(at, column)
    (target,) = target_columns(schema)
    y = encoded(roles.target, target) if schema.classes else number_target(*cells(roles.target))
    if roles.weights is not None and (weights := encoded(roles.weights, Numeric(""))).any():
        row_weights(Numbers(weights), source.origin(roles.weights))
    extra = {source.names[at]: raw_values(source.cells(at)) for at in roles.extra}
    data = Dataset(schema, x, y, weights, extra, origins=sum(rows[:number]) + np.arange(len(y)))
    return then(number, data if weights.all() else working_copy(data, weights.nonzero()[0]))
