"""Predictions for a Dask frame: a lazy collection with the same partitions and index."""

from collections.abc import Callable, Collection
from functools import partial
from typing import Any

import numpy as np

from treefold._basics.arrays import Array
from treefold.data.spread import OnWorkers, is_dask_frame
from treefold.errors import DataError
from treefold.model.ensembles import Boosted, Model
from treefold.prediction.routing import require_model


def is_lazy(table: object) -> bool:
    return isinstance(table, OnWorkers) or is_dask_frame(table)


def lazily(verb: Callable[..., Array], model: Model[Any], table: Any, **options: Any) -> Any:
    """A series, or a frame with a column for each class, output or target."""
    import dask

    require_model(model)
    outputs = dict(model.outputs) if isinstance(model, Boosted) else ()
    names = model.classes or outputs or [column.name for column in model.schema.outcomes]
    frame = table.frame if isinstance(table, OnWorkers) else table
    options["threads"] = options["threads"] or 1  # Dask's own threads share the cores
    answer = partial(_answer, partial(verb, model, **options), model.schema.target, names)
    once = dask.delayed(_Sealed(answer), traverse=False)
    return frame.map_partitions(_apply, once, meta=answer(frame._meta), enforce_metadata=False)


class _Sealed:
    """Keeps Dask from searching the model for tasks of its own."""

    def __init__(self, answer: Callable[[Any], Any]) -> None:
        self.answer = answer


def _apply(partition: Any, sealed: _Sealed) -> Any:
    return sealed.answer(partition)


def _answer(verb: Callable[..., object], name: str, names: Collection[object], rows: Any) -> Any:
    import pandas as pd

    if not isinstance(found := verb(rows), np.ndarray):
        raise DataError(
            f"This model answers with a {type(found).__name__}, which one Dask frame cannot hold. "
            "Give it local rows, as frame.map_partitions does to a function of your own."
        )
    if found.ndim == 1:
        return pd.Series(found, rows.index, found.dtype, name)
    return pd.DataFrame(found, rows.index, list(names) if len(names) == found.shape[1] else None)
