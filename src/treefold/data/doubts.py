"""Warnings about new rows that can be read, but probably not as the user meant."""

import numpy as np

from treefold._basics.arrays import Array
from treefold.data.advice import listed, shown, warn
from treefold.data.cells import Coded
from treefold.data.matching import time_doubt
from treefold.data.schema import Categorical, Column, Label, Time
from treefold.data.values import Plain, as_label

_MOSTLY = 0.9
_SAMPLE = 200  # the commonest unseen values, which are tried for a likeness to a category
_READ_AS_MISSING = ("", "NA", "N/A", "n/a", "#N/A", "<NA>", "None", "NULL", "null", "NaN", "nan")
"""Texts that pandas, among others, turns into missing values unless it is told not to."""


def warn_of_value(column: Column, value: Plain, read: Label | None) -> bool:
    """Warn if one value, which was read as `read`, is in doubt; and say whether it is."""
    doubt = None
    if isinstance(column, Categorical) and read is None:
        doubt = column._matcher.doubt(as_label(value))
    elif isinstance(column, Time) and isinstance(value, int | float):
        doubt = time_doubt(value)
    if doubt:
        warn(f"Column {column.name!r} has {shown(value)}{doubt}")
    return bool(doubt)


def warn_of_column(column: Column, cells: Coded, read: Array) -> None:
    """Give at most one warning about cells whose distinct values were read as these numbers."""
    if isinstance(column, Time):
        used = np.flatnonzero(cells.counts()).tolist()
        any(warn_of_value(column, cells.values[code], read[code]) for code in used)
    elif isinstance(column, Categorical) and not _warn_of_unseen(column, cells, read):
        _warn_of_lost_words(column, cells, read)


def _warn_of_unseen(column: Categorical, cells: Coded, read: Array) -> bool:
    if not (is_lost := np.isnan(read)).any():
        return False
    counts, matcher = cells.counts(), column._matcher
    lost = np.flatnonzero(is_lost & (counts > 0)).tolist()
    unseen = [code for code in lost if not matcher.is_gap(as_label(cells.values[code]))]
    rows, known = counts[unseen].sum(), counts[~is_lost].sum()
    if rows < 2 or rows <= _MOSTLY * (rows + known):
        commonest = sorted(unseen, key=counts.__getitem__, reverse=True)[:_SAMPLE]
        return any(warn_of_value(column, cells.values[code], None) for code in commonest)
    warn(
        f"Column {column.name!r} has categories that training never saw in {rows:,} of its "
        f"{rows + known:,} values, so they count as missing. It has "
        f"{listed([cells.values[code] for code in unseen[:4]], 3)}, and training had "
        f"{listed(column.values, 3) or 'none'}. Check that it is the same column, spelled alike."
    )
    return True


def _warn_of_lost_words(column: Categorical, cells: Coded, read: Array) -> None:
    words = filter(column.codes.__contains__, _READ_AS_MISSING)
    absent = [word for word in words if column.codes[word] not in read]
    if absent and (cells.codes < 0).any():
        warn(
            f"Column {column.name!r} has missing values, but never its category {absent[0]!r}, "
            "which some readers take for missing. If yours did, keep the text "
            "(keep_default_na=False in pandas), or make it missing in training too."
        )
