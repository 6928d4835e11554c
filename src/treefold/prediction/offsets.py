"""The offsets that a boosted model adds to its scores, read from the rows to predict."""

import numpy as np

from treefold._basics.arrays import Floats
from treefold.data.advice import worded
from treefold.data.dataset import Dataset
from treefold.data.encoding import Table
from treefold.data.schema import Value
from treefold.data.sources import source_of
from treefold.data.targets import row_offsets
from treefold.errors import DataError
from treefold.model.ensembles import Boosted, Model


def offset_of(model: Model[Value]) -> str | None:
    """The name of the column that the model adds to its score, if it has one."""
    return model.offset if isinstance(model, Boosted) else None


def offsets_in(table: Table, model: Model[Value]) -> Floats:
    """(row, 1) offsets: a `Dataset`'s own, or the column that the model names; else a lone 0."""
    if (name := offset_of(model)) is None:
        return np.zeros((1, 1))
    if isinstance(table, Dataset) and table.offset is not None:
        return table.offsets[:, None]
    source = source_of(table)
    if not source.rows:
        return np.zeros((0, 1))
    if source.bare or (position := source.find(name)) is None:
        others = (
            ", give a Dataset made with offset=, or predict at an offset of 0 with "
            "attrs.evolve(model, offset=None)"
        )
        raise DataError(
            f"The model was fitted with the offset {name!r}, and the rows have no such column. "
            f"Add it by name{worded(others, '')}."
        )
    return row_offsets(source.cells(position), source.origin(position))[:, None]
