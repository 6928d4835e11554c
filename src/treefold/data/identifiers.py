"""Warning of columns that only name the rows, which a tree would learn by heart."""

import re
from functools import lru_cache

import numpy as np

from treefold._basics.arrays import Array
from treefold.data.advice import option, warn
from treefold.data.dataset import Dataset
from treefold.data.matrices import Sparse
from treefold.data.schema import Categorical, Numeric, Value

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


def warn_of_row_numbers(data: Dataset[Value]) -> None:
    """Warn of each column of different whole numbers that seems to number the rows.

    A sorted measurement looks the same, so there must be a second sign: the column's name, or
    that it counts up by one through rows that are sorted by class.
    """
    if len(data) < _FEWEST_NAMED or isinstance(data.matrix, Sparse):
        return
    with np.errstate(invalid="ignore", over="ignore"):
        first, last = data.matrix.floats(np.arange(len(data.matrix)), np.array([0, -1])).T
        counts_up = (last - first == len(data) - 1).tolist()
        for at, column in enumerate(data.schema.features):
            is_suspect = counts_up[at] or _is_named_like_one(column.name)
            if is_suspect and isinstance(column, Numeric) and _numbers_rows(column.name, at, data):
                _warn(column.name, f"a different whole number in each of {len(data):,} rows")


@lru_cache(4096)
def _is_named_like_one(name: str) -> bool:
    return bool(_IDENTIFIER.search(name) or _COUNTER.search(name))


def _numbers_rows(name: str, at: int, data: Dataset[Value]) -> bool:
    values = data.matrix[at]
    if not (values == values.round()).all():
        return False
    if _IDENTIFIER.search(name):
        return len(np.unique(values)) == len(values)
    if len(data) < _FEWEST_UNNAMED or not (np.diff(values) > 0).all():
        return False
    if _COUNTER.search(name):
        return True
    is_toy = len(data.matrix) == 1 or (
        _PLACEHOLDER.fullmatch(name) and values[0] < _BEYOND_COUNTING
    )
    return not is_toy and not _TIME.search(name) and _is_sorted_by_class(data)


def _is_sorted_by_class(data: Dataset[Value]) -> bool:
    return bool(0 < np.count_nonzero(np.diff(data.y)) < len(data.classes))


def _warn(name: str, holds: str) -> None:
    warn(
        f"Column {name!r} has {holds}, so a tree can use it to learn the rows by heart. "
        f"If it is an identifier, pass {option('ignore', name)}."
    )
