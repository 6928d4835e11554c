"""Bins whose edges are stated, and not found from the rows."""

from collections.abc import Iterable, Mapping

import attrs
import numpy as np

from treefold._basics.arrays import Floats
from treefold.data.advice import listed
from treefold.data.schema import Numeric, Schema, Time, Value
from treefold.errors import StrategyError

MAX_BINS = 65_535

_Pairs = tuple[tuple[str, tuple[float, ...]], ...]


def _ascending(edges: Mapping[str, Iterable[float]] | _Pairs) -> _Pairs:
    pairs = [(n, np.array([*own] if np.iterable(own) else None)) for n, own in dict(edges).items()]
    for name, own in pairs:
        is_list = own.ndim == 1 and own.dtype.kind in "fiu" and len(own) < MAX_BINS
        if not (is_list and (own < np.append(own[1:], np.inf)).all()):
            raise StrategyError(
                f"The edges of {name!r} are {dict(edges)[name]!r:.60}. Give a list of fewer than "
                f"{MAX_BINS:,} different numbers, in ascending order."
            )
    return tuple((name, tuple(own.astype(float).tolist())) for name, own in pairs)


@attrs.frozen(repr=False)
class Edges:
    """A value for `bins`: each numeric feature's edges. A value on an edge is in the bin below it.

    Times are in POSIX seconds. Categories are never binned.

    >>> from treefold import cart, dataset, fit
    >>> data = dataset({"age": [10, 17, 19, 40], "ill": ["no", "yes", "yes", "yes"]})
    >>> fit(cart(bins=Edges({"age": [18, 65]})), data).root.threshold
    18.0
    """

    features: _Pairs = attrs.field(converter=_ascending)

    def __repr__(self) -> str:
        return f"<Edges of {listed([name for name, _ in self.features], 4)}>"


def edges_in(edges: Edges, schema: Schema[Value]) -> dict[int, Floats]:
    """By the features' positions."""
    stated = dict(edges.features)
    wanted = {c.name: at for at, c in enumerate(schema.features) if type(c) in (Numeric, Time)}
    if odd := sorted(stated.keys() ^ wanted.keys()):
        raise StrategyError(
            f"The edges and the data's numeric features differ in {listed(odd)}. Give edges for "
            "each of those features, and for no other."
        )
    return {at: np.array(stated[name], float) for name, at in wanted.items()}
