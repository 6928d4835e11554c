"""Which column of a table plays which part, worked out from the options of `dataset`."""

from collections import Counter
from collections.abc import Iterable, Mapping
from typing import TypeAlias

import attrs
import numpy as np

from treefold.data.advice import shown
from treefold.data.encoding import Frame
from treefold.data.estimator import Estimator
from treefold.data.matching import Misfit
from treefold.data.outcomes import columns_of
from treefold.data.schema import Label
from treefold.data.sources import Source
from treefold.data.values import as_label, plain
from treefold.errors import DataError

Key: TypeAlias = str | int
"""A column's name, or its position from 0."""

Keys: TypeAlias = Key | Iterable[Key]

Values: TypeAlias = Frame | Iterable[object]
"""One value for each row: a list, array or series."""

Categories: TypeAlias = Keys | Mapping[str, Iterable[object]]
"""The columns that are categorical; a mapping also gives each one's values in order."""


@attrs.frozen
class Roles:
    """Columns by position. The target, weights and offset are None if not in the table."""

    features: list[int]
    target: int | None
    weights: int | None
    offset: int | None
    extra: list[int]
    categorical: Mapping[int, list[Label] | None]
    target_order: list[Label] | None
    target_is_categorical: bool
    outcomes: list[int]  # the columns of an estimator, or of a list of targets


def is_key(value: object) -> bool:
    return isinstance(value, str | int | np.integer)


def target_name(target: object) -> str:
    """The name of a target that was given as values."""
    name = getattr(target, "name", None)
    return name if name and isinstance(name, str) else "target"


def assign_roles(
    source: Source,
    target: object,
    weights: Key | Values | None,
    offset: Key | Values | None,
    categorical: Categories,
    ignore: Keys,
    extra: Keys,
) -> Roles:
    weights_at = source.position(weights) if is_key(weights) else None
    offset_at = source.position(offset) if is_key(offset) else None
    extra_at = [source.position(key) for key in one_or_many(extra)]
    ignored = {source.position(key) for key in one_or_many(ignore)}
    outcomes = _outcomes(source, target)
    taken = {weights_at, offset_at, *extra_at, *ignored, *outcomes}
    free = [position for position in range(len(source.labels)) if position not in taken]
    target_at = source.position(target) if is_key(target) else None
    if len(outcomes) == 1 and not isinstance(target, Estimator):
        target_at, outcomes = outcomes[0], []
    if target is None and free:
        target_at = free[-1]
    if offset_at is not None and offset_at == target_at:
        raise DataError(f"Column {shown(offset)} is both the target and the offset. Name another.")
    features = [position for position in free if position != target_at]
    if not features:
        raise DataError(
            f"The table has no feature to learn from among its {len(source.labels)} column(s). "
            "It needs at least one column besides the target."
        )
    _require_distinct_names(source)

    def locate(key: object) -> int | None:
        is_outside = target_at is None and key == target_name(target)
        if (is_outside or (source.bare and key == "target")) and key not in source.names:
            return target_at
        return source.position(key)

    orders = (
        categorical if isinstance(categorical, Mapping) else dict.fromkeys(one_or_many(categorical))
    )
    declared = {
        locate(key): None if order is None else _declared_order(key, order)
        for key, order in orders.items()
    }
    return Roles(
        features,
        target_at,
        weights_at,
        offset_at,
        extra_at,
        {position: order for position, order in declared.items() if position is not None},
        declared.get(target_at),
        target_at in declared,
        outcomes,
    )


def _outcomes(source: Source, target: object) -> list[int]:
    """A list of different names of the table's columns means those columns, and not values."""
    if isinstance(target, Estimator):
        return [source.position(name) for name in columns_of(target)]
    if not isinstance(target, list | tuple) or not all(isinstance(name, str) for name in target):
        return []
    is_per_row = len(target) == source.rows
    if len(target) > len(source.labels) or len(set(target)) < len(target):
        return []
    known = [source.find(name) is not None for name in target]
    return (
        list(map(source.position, target)) if all(known) or (any(known) and not is_per_row) else []
    )


def _declared_order(name: object, order: object) -> list[Label]:
    """The values that the user listed for a column, as plain labels."""
    problem = f"The categories of {name!r} must be a list of text, numbers or booleans"
    if isinstance(order, str | set | frozenset) or not isinstance(order, Iterable):
        raise DataError(f"{problem} in order, not {shown(order)}.")
    try:
        values = [plain(value) for value in order]
    except Misfit:
        raise DataError(f"{problem}, not {shown(order)}.") from None
    if None in values:
        raise DataError(f"{problem}. Leave the missing value out: it is always allowed.")
    return [as_label(value) for value in values if value is not None]


def one_or_many(keys: object) -> list[object]:
    """An option that takes one value or several, as a list."""
    if keys is None:
        return []
    return list(keys) if isinstance(keys, Iterable) and not isinstance(keys, str) else [keys]


def _require_distinct_names(source: Source) -> None:
    if not source.bare and len(set(source.names)) < len(source.names):
        source.find(Counter(source.names).most_common(1)[0][0])
