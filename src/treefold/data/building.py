"""Making a `Dataset` from a table in memory."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any, overload

import attrs
import numpy as np

from treefold._basics.arrays import Array, Floats
from treefold.data.advice import Origin, listed, warn
from treefold.data.cells import Cells, has_huge_integers, raw_values, row_count
from treefold.data.dataset import Dataset
from treefold.data.encoding import Table
from treefold.data.estimator import Estimator
from treefold.data.features import declared_column, encode_training, inferred_column
from treefold.data.identifiers import warn_of_row_numbers
from treefold.data.matching import EXACT_INTEGERS
from treefold.data.matrices import Matrix, Sparse
from treefold.data.narrowing import narrowed
from treefold.data.outcomes import Given, columns_of, read_outcomes, several, suited
from treefold.data.roles import Categories, Key, Keys, Roles, Values, assign_roles, target_name
from treefold.data.schema import AnyLabel, Column, L, Label, Numeric, Schema, Task, Value
from treefold.data.sources import Source, column_cells, source_of
from treefold.data.spread import is_dask_frame
from treefold.data.targets import (
    class_target,
    inferred_task,
    number_target,
    require_complete,
    require_labels,
    row_offsets,
    row_weights,
)
from treefold.errors import DataError


@overload
def dataset(
    table: Table,
    target: Estimator[L],
    *,
    columns: Iterable[str] | None = None,
    weights: Key | Values | None = None,
    offset: Key | Values | None = None,
    categorical: Categories = (),
    ignore: Keys = (),
    extra: Keys = (),
    task: Task | None = None,
    labels: None = None,
) -> Dataset[L]: ...
@overload
def dataset(
    table: Table,
    target: Key | Values | None = None,
    *,
    columns: Iterable[str] | None = None,
    weights: Key | Values | None = None,
    offset: Key | Values | None = None,
    categorical: Categories = (),
    ignore: Keys = (),
    extra: Keys = (),
    task: Task | None = None,
    labels: None = None,
) -> Dataset[Label]: ...
@overload
def dataset(
    table: Table,
    target: Key | Values | None = None,
    *,
    columns: Iterable[str] | None = None,
    weights: Key | Values | None = None,
    offset: Key | Values | None = None,
    categorical: Categories = (),
    ignore: Keys = (),
    extra: Keys = (),
    task: Task | None = None,
    labels: type[AnyLabel],
) -> Dataset[AnyLabel]: ...
def dataset(
    table: Table,
    target: Key | Values | Estimator[Any] | None = None,
    *,
    columns: Iterable[str] | None = None,
    weights: Key | Values | None = None,
    offset: Key | Values | None = None,
    categorical: Categories = (),
    ignore: Keys = (),
    extra: Keys = (),
    task: Task | None = None,
    labels: type | None = None,
) -> Dataset[Value]:
    """Copy a table into a `Dataset`, finding each column's type.

    Args:
        table: A pandas, polars or Arrow frame, a NumPy array, a SciPy sparse matrix, a mapping of
            columns, or a list of rows that are dicts or lists.
        target: A column's name or position (the last one by default), or one value per row.
            A list of names, or (row, target) values, makes several targets. An `Estimator`, such
            as `Survival`, names its own columns.
        columns: Names for a table that has none; otherwise they are x0, x1, ...
        weights: A column's name or position, or one weight per row.
        offset: Likewise, a known part of each row's score in boosting, such as the logarithm
            of its exposure. The model then needs that column to predict.
        categorical: Columns whose values are categories even if they are numbers. A mapping
            also gives each column's values, or the target's classes, in order.
        ignore: Columns to leave out.
        extra: Columns that are not features but are kept, for criteria that ask for them.
        task: By default text, booleans and up to 20 distinct integers are classes, and other
            numbers make a regression.
        labels: The type of the classes, checked here and known to the type checker.

    >>> data = dataset({"age": [31, None, 58], "sex": ["m", "f", "f"], "ill": ["no", "no", "yes"]})
    >>> data.schema.features
    (Numeric(name='age'), Categorical(name='sex', values=('f', 'm')))
    >>> dataset([[1.5, 0], [2.5, 1]], [10.0, 20.0], columns=["size", "floor"])
    <Dataset: 2 rows, 2 features, target 'target' (regression)>
    """
    if isinstance(table, Dataset):
        raise DataError("The table is a Dataset already. Use it as it is.")
    if is_dask_frame(table):
        from treefold.partitions.frames import partitioned

        _require_known(task, labels)
        parts = target, columns, weights, offset, categorical, ignore, extra
        return partitioned(table, *parts, task, labels)
    source = source_of(table)
    _require_rows(source)
    if columns is not None:
        source = _renamed(source, columns)
    roles = assign_roles(source, target, weights, offset, categorical, ignore, extra)
    return build(source, roles, target, weights, offset, task, labels)


def build(
    source: Source,
    roles: Roles,
    target: object,
    weights: object,
    offset: object,
    task: Task | None,
    labels: type | None,
) -> Dataset[Label]:
    """Check and copy each column for its role. `target`, `weights` and `offset` may be values."""
    _require_rows(source)
    _require_known(task, labels)
    if given := _outcome_cells(source, roles, target):
        schema, y = _estimated(source, roles, target, given, task, labels)
    else:
        schema, y = target_in(source, roles, target, task, labels)
    features, x = _features(source, roles)
    extra = {source.names[at]: raw_values(source.cells(at)) for at in roles.extra}
    offsets = _offsets(source, roles, offset)
    data = Dataset(
        attrs.evolve(schema, features=features),
        x,
        y,
        _weights(source, roles, weights),
        extra | offsets,
        next(iter(offsets), None),
    )
    warn_of_row_numbers(data)
    return suited(data)


def _require_known(task: object, labels: object) -> None:
    if task not in (None, "classification", "regression"):
        raise DataError(f"task must be 'classification' or 'regression', not {task!r}.")
    if labels not in (None, str, int, float, bool):
        raise DataError(f"labels must be the type str, int, float or bool, not {labels!r}.")


def _require_rows(source: Source) -> None:
    if not source.rows:
        raise DataError("The table has no rows. Give it at least one row of data.")


def _renamed(source: Source, columns: Iterable[str]) -> Source:
    names = [columns] if isinstance(columns, str) else list(columns)
    if not source.bare:
        raise DataError("The table names its own columns. Leave columns out; ignore drops some.")
    if len(names) != len(source.labels):
        raise DataError(
            f"columns has {len(names):,} names ({listed(names)}) but the table has "
            f"{len(source.labels):,} columns. Give one name for each."
        )
    return attrs.evolve(source, labels=names, bare=False)


def target_in(
    source: Source, roles: Roles, target: object, task: Task | None, labels: type | None
) -> tuple[Schema[Label], Array]:
    cells, origin = _target_cells(source, roles, target)
    require_complete(cells, origin)
    if task is None and roles.target_is_categorical:
        task = "classification"
    elif task is None and labels is not None:
        task = "regression" if labels is float else "classification"
    if (task or inferred_task(cells, origin)) == "classification":
        y, classes = class_target(cells, origin, roles.target_order)
    else:
        y, classes = number_target(cells, origin), []
    if labels is not None:
        require_labels(labels, classes, origin.name)
    return Schema((), origin.name, classes), y


def _outcome_cells(source: Source, roles: Roles, target: object) -> Given:
    """The columns of an estimator or of several targets, by name. One plain target has none."""
    if roles.outcomes:
        names = columns_of(target) if isinstance(target, Estimator) else None
        names = names or [source.names[at] for at in roles.outcomes]
        each = ((source.cells(at), source.origin(at)) for at in roles.outcomes)
        return dict(zip(names, each, strict=True))
    shape: tuple[int, ...] = getattr(target, "shape", ())
    if isinstance(target, list | tuple):
        shape = np.array(target[:1], object).shape
    if len(shape) != 2 or shape[1] < 2:
        return {}
    own = source_of(target)
    names = [f"target{at}" for at in range(shape[1])] if own.bare else own.names
    for name in () if own.bare else names:
        own.find(name)  # refuses a name that stands twice
        if name in own.labels:  # and is no mere number
            _warn_of_leak(source, roles, name, names)
    return {
        name: (_beside(source, own.fetch(at), Origin(name)), Origin(name))
        for at, name in enumerate(names)
    }


def _estimated(
    source: Source, roles: Roles, target: object, given: Given, task: Task | None,
    labels: type | None,
) -> tuple[Schema[Label], Array]:  # fmt: skip
    if labels is not None or (task is not None and isinstance(target, Estimator)):
        unused = "task" if labels is None else "labels"
        raise DataError(f"{unused} does not apply to the target {listed([*given])}. Leave it out.")
    pairs = zip(given, roles.outcomes, strict=False)
    orders = {name: roles.categorical[at] for name, at in pairs if at in roles.categorical}
    estimator = target if isinstance(target, Estimator) else several(given, orders, task)
    outcomes, y = read_outcomes(estimator, given, orders)
    return Schema((), ", ".join(given), estimator=estimator, outcomes=outcomes), y


def _target_cells(source: Source, roles: Roles, target: object) -> tuple[Cells, Origin]:
    if roles.target is not None:
        origin = Origin("target") if source.bare else source.origin(roles.target)
        return column_cells(source.fetch(roles.target), origin), origin
    origin = Origin(target_name(target))
    _warn_of_leak(source, roles, origin.name, origin.name)
    return _beside(source, target, origin), origin


def _warn_of_leak(source: Source, roles: Roles, name: str, target: object) -> None:
    if source.find(name) in roles.features:
        warn(
            f"The target is named {name!r}, and so is a feature. If they are the same "
            f"column, pass target={target!r} so that the tree cannot see the answer."
        )


def _weights(source: Source, roles: Roles, weights: object) -> Floats:
    if roles.weights is not None:
        return row_weights(source.cells(roles.weights), source.origin(roles.weights))
    if weights is None:
        return np.ones(source.rows)
    origin = Origin("weights", source.place)
    return row_weights(_beside(source, weights, origin), origin)


def _offsets(source: Source, roles: Roles, offset: object) -> dict[str, Floats]:
    """The offset under its name, or nothing. One given as values is named "offset"."""
    if roles.offset is not None:
        origin = source.origin(roles.offset)
        return {origin.name: row_offsets(source.cells(roles.offset), origin)}
    if offset is None:
        return {}
    # A series' own name is no guide: np.log(frame["exposure"]) is still called "exposure".
    origin = Origin("offset", source.place)
    if source.find(origin.name) is not None:
        raise DataError(
            "An offset given as values is named 'offset', and so is a column. Pass "
            "offset='offset' if they are the same, or rename the column."
        )
    return {origin.name: row_offsets(_beside(source, offset, origin), origin)}


def _beside(source: Source, values: object, origin: Origin) -> Cells:
    """A column that was given apart from the table."""
    cells = column_cells(list(values) if isinstance(values, Iterator) else values, origin)
    if row_count(cells) != source.rows:
        raise DataError(
            f"The table has {source.rows:,} rows but {origin.name!r} has {row_count(cells):,} "
            "values. Give one for each row."
        )
    return cells


def _features(source: Source, roles: Roles) -> tuple[list[Column], Matrix]:
    features: list[Column] = [Numeric(source.names[at]) for at in roles.features]
    if source.sparse is not None:
        return features, _sparse_features(source, source.sparse, roles)
    table = source.matrix
    if table is not None and has_huge_integers(table):
        table = None  # each column is then checked for integers that floats would merge

    def parts() -> Iterator[tuple[Array, Sequence[int], Sequence[int]]]:
        """Those of a table of numbers are copied together, and any other on its own."""
        plain = {}
        for feature, at in enumerate(roles.features):
            if table is not None and at not in roles.categorical:
                plain[at] = feature
                continue
            cells, origin = source.cells(at), source.origin(at)
            if at in roles.categorical:
                features[feature] = declared_column(cells, origin, roles.categorical[at])
            else:
                features[feature] = inferred_column(cells, origin)
            yield encode_training(cells, features[feature], origin)[:, None], [0], [feature]
        if table is not None and plain:
            yield table, list(plain), list(plain.values())

    return features, narrowed(parts(), len(features))


def _sparse_features(source: Source, sparse: Sparse, roles: Roles) -> Sparse:
    for at in (at for at in roles.features if at in roles.categorical):
        raise DataError(
            f"Column {source.names[at]!r} of a sparse table cannot be categorical. Leave it as "
            "numbers, or give each of its categories a column of zeros and ones."
        )
    array = sparse.array
    huge = array.indptr.searchsorted(np.flatnonzero(abs(array.data) >= EXACT_INTEGERS), "right") - 1
    if len(huge) and np.asarray(source.fetch(0)).dtype.kind in "iu":
        for at in np.intersect1d(huge, roles.features).tolist():
            inferred_column(source.cells(at), source.origin(at))  # refuses those that floats merge
    is_whole = len(roles.features) == len(sparse)
    return sparse if is_whole else Sparse(array[:, roles.features])
