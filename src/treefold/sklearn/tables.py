"""scikit-learn's conventions for tables: columns go by position, and their names are checked.

The names are read here, since a scikit-learn may not know a newer library's data frames.
"""

from collections.abc import Hashable, Mapping, Sequence
from typing import Any

import attrs
import numpy as np
from sklearn.utils import check_array

from treefold._basics.arrays import Array
from treefold._checks.settings import is_whole
from treefold.data.advice import listed, shown, warn
from treefold.data.roles import Categories, one_or_many
from treefold.data.sources import Source, source_of
from treefold.errors import DataError, StrategyError


class _CellError(DataError, TypeError):
    """scikit-learn's callers expect a `TypeError` for a cell of the wrong type."""


def checked_source(X: Any) -> Source:
    """A data frame as it is, and anything else as an array that passed scikit-learn's checks."""
    if hasattr(X, "columns"):
        return source_of(X)
    # A list stays objects: NumPy would turn its numbers into text if any cell were text.
    dtype = object if isinstance(X, list | tuple) else None
    array: Array = check_array(
        X, accept_sparse=["csc", "csr"], dtype=dtype, ensure_all_finite=False, input_name="X"
    )
    if array.dtype == object and not all(
        issubclass(t, Hashable) for t in set(map(type, array.flat))
    ):
        cell = next(cell for cell in array.flat if not isinstance(cell, Hashable))
        raise _CellError(f"X holds {shown(cell)}. Each argument must be a string or a number.")
    return source_of(array)


def has_names(source: Source) -> bool:
    """To scikit-learn, only text is a name."""
    return all(isinstance(label, str) for label in source.labels)


def require_columns(source: Source, fitted: Sequence[str], named: bool, estimator: str) -> None:
    """Refuse other columns than were fitted, in the words by which scikit-learn's users know it."""
    differ = source.names != list(fitted)
    if named and has_names(source) and differ:
        raise DataError(
            "The feature names should match those that were passed during fit.\n"
            + _difference(source.names, fitted)
        )
    if len(source.names) != len(fitted):
        raise DataError(
            f"X has {len(source.names)} features, but {estimator} is expecting {len(fitted)} "
            "features as input."
        )
    if named and not has_names(source):
        warn(f"X does not have valid feature names, but {estimator} was fitted with feature names")
    elif has_names(source) and not named:
        warn(f"X has feature names, but {estimator} was fitted without feature names")
    elif differ and set(source.names) == set(fitted):
        warn(
            f"X has the columns {listed(source.names)}, but {estimator} was fitted on "
            f"{listed(fitted)}. Labels that are not text go by position, so put them in order."
        )


def _difference(given: Sequence[str], fitted: Sequence[str]) -> str:
    odd = {
        "unseen at fit time": sorted(set(given) - set(fitted)),
        "seen at fit time, yet now missing": sorted(set(fitted) - set(given)),
    }
    text = ""
    for kind, names in odd.items():
        few = names if len(names) <= 5 else [*names[:5], "..."]
        text += "\n- ".join([f"Feature names {kind}:", *few]) + "\n" if names else ""
    return text or "Feature names must be in the same order as they were in fit.\n"


def named_targets(targets: Array, y: Any, features: Source) -> Source:
    """(row, target) values, under the names of a frame `y` unless the features have them."""
    source = source_of(targets)
    own = source_of(y) if hasattr(y, "columns") else source
    is_usable = has_names(own) and len({*own.names} - {*features.names}) == len(own.names)
    return attrs.evolve(source, labels=own.names, bare=False) if is_usable else source


def categorical_names(wanted: Any, source: Source) -> Categories:
    """`categorical_features` by name. An integer is a position, whatever the columns' labels."""

    def name(key: Any) -> str:
        is_position = is_whole(key, 0) and key < len(source.names)
        return source.names[key if is_position else source.position(key)]

    if wanted is None or (isinstance(wanted, str) and wanted == "from_dtype"):
        return ()
    if isinstance(wanted, Mapping):
        return {name(key): order for key, order in wanted.items()}
    keys = list(one_or_many(wanted))
    if not keys or not all(isinstance(key, bool | np.bool_) for key in keys):
        return list(map(name, keys))
    if len(keys) != len(source.names):
        raise StrategyError(
            f"categorical_features is a mask of {len(keys):,}, but X has {len(source.names):,} "
            "features. Give True or False for each, or their names or positions."
        )
    return [name for name, chosen in zip(source.names, keys, strict=True) if chosen]
