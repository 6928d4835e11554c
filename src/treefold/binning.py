"""The edges of bins: those that a fit would find, or your own."""

from treefold._checks.settings import is_whole
from treefold._parallel.executors import Executor
from treefold._parallel.threads import Threads
from treefold.data.dataset import Dataset
from treefold.data.schema import Value
from treefold.data.spread import OnWorkers
from treefold.errors import DataError, StrategyError
from treefold.growth.columns import columns_of
from treefold.growth.edges import MAX_BINS, Edges
from treefold.growth.suiting import weighted_rows

__all__ = ["Edges", "bin_edges"]


def bin_edges(data: Dataset[Value], bins: int = 255, *, executor: Executor | None = None) -> Edges:
    """The edges that a fit with this many `bins` would use, on local rows or on a Dask frame.

    >>> from treefold import dataset
    >>> bin_edges(dataset({"x": [1, 2, 3, 4], "y": [0.5, 1.5, 2.5, 3.5]}), 2).features
    (('x', (2.0,)),)
    """
    if not isinstance(data, Dataset):
        raise DataError(f"bin_edges needs a Dataset, not a {type(data).__name__}. Use `dataset`.")
    if not is_whole(bins, 2, MAX_BINS):
        raise StrategyError(f"bins must be from 2 to {MAX_BINS:,}, not {bins!r:.60}.")
    if isinstance(data, OnWorkers):
        from treefold.partitions.sketches import digest_of, edges_from

        return edges_from(digest_of(data, executor, bins).sketches, data.schema, bins)
    columns, _ = columns_of(weighted_rows(data), Threads(), bins=bins, ranked=True, listed=False)
    return Edges(
        {
            feature.name: columns.high[own["first"] :][: own["width"]][:-1]
            for feature, own in zip(data.schema.features, columns.info, strict=True)
            if own["measured"]
        }
    )
