"""Warning of columns that only name the rows, which a tree would learn by heart."""

import re

import numpy as np

from treefold._basics.arrays import Array, Floats
from treefold.data.advice import option, warn
from treefold.data.dataset import Dataset
from treefold.data.schema import Categorical, Label, Numeric

_MANY_CATEGORIES = 1_000
_FEWEST_NAMED, _FEWEST_UNNAMED = 4, 10  # rows; fewer are all different by chance
_BEYOND_COUNTING = 10_000  # neither a year nor the start of a toy range

_IDENTIFIER = re.compile(r"(?:^|[\W_])(?i:id|uid|pk|rowid|userid)(?:$|[\W_])|[a-z](?:Id|ID)$")
_COUNTER = re.compile(r"(?:^|[\W_])(?:index|idx|key|no|nr|number|row|serial)$|^unnamed|^#?$", re.I)
_TIME = re.compile(
    r"(?:^|[\W_])age|year|month|week|day|date|hour|minute|second|time|period|step|epoch", re.I
)
_PLACEHOLDER = re.compile(r"(?:[a-z]|col|column|feature|var)?[\W_]?\d*", re.I)


def warn_of_categories(column: Categorical, codes: Array) -> None:
    """Warn if there are very many categories, or about one for each row."""
    if len(column.values) < 10:
        return
    present = codes[~np.isnan(codes)].astype(np.intp)
    used = np.count_nonzero(np.bincount(present))
    if used > _MANY_CATEGORIES or used >= max(10, 0.9 * len(present)):
        _warn(column.name, f"{used:,} categories in {len(present):,} rows")


def warn_of_row_numbers(data: Dataset[Label]) -> None:
    """Warn of each column of different whole numbers that seems to number the rows.

    A sorted measurement looks the same, so there must be a second sign: the column's name, or
    that it counts up by one through rows that are sorted by class.
    """
    if len(data) < _FEWEST_NAMED:
        return
    with np.errstate(invalid="ignore", over="ignore"):
        first = data.x[:, :_FEWEST_NAMED]
        whole = (first == first.round()).all(axis=1) & (first[:, 1:] != first[:, :-1]).all(axis=1)
        for at in whole.nonzero()[0].tolist():
            column = data.schema.features[at]
            if isinstance(column, Numeric) and _numbers_rows(column.name, data.x[at], data):
                _warn(column.name, f"a different whole number in each of {len(data):,} rows")


def _numbers_rows(name: str, values: Floats, data: Dataset[Label]) -> bool:
    if _IDENTIFIER.search(name):
        return _are_whole(values) and len(np.unique(values)) == len(values)
    if len(data) < _FEWEST_UNNAMED or values[1] <= values[0]:
        return False
    if _COUNTER.search(name):
        return _are_whole(values) and bool((np.diff(values) > 0).all())
    if values[-1] - values[0] != len(values) - 1 or len(data.x) == 1 or _TIME.search(name):
        return False
    is_toy = _PLACEHOLDER.fullmatch(name) and values[0] < _BEYOND_COUNTING
    return not is_toy and bool((np.diff(values) == 1).all()) and _is_sorted_by_class(data)


def _are_whole(values: Floats) -> bool:
    return bool((values == values.round()).all())


def _is_sorted_by_class(data: Dataset[Label]) -> bool:
    return bool(0 < np.count_nonzero(np.diff(data.y)) < len(data.classes))


def _warn(name: str, holds: str) -> None:
    warn(
        f"Column {name!r} has {holds}, so a tree can use it to learn the rows by heart. "
        f"If it is an identifier, pass {option('ignore', name)}."
    )
