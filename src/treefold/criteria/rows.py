"""Raw training rows, and the additive statistics that a criterion draws from them."""

from collections.abc import Callable, Mapping
from functools import partial
from typing import overload

import attrs
import numpy as np

from treefold._basics.arrays import Array, Floats, Ints
from treefold._checks.parts import Decorated, blaming, shaped
from treefold.data.dataset import Dataset, label_array
from treefold.data.schema import Label
from treefold.errors import DataError, StrategyError


class Rows:
    """Some training rows, as statistics, leaf values and partition scores see them.

    >>> from treefold import load_sample
    >>> rows = Rows(load_sample("weather"), np.array([0, 2]), np.ones(2))
    >>> rows.target.tolist(), rows.class_weights.tolist()
    (['no', 'yes'], [[1.0, 0.0], [0.0, 1.0]])
    """

    __slots__ = ("_data", "_positions", "_weight")

    def __init__(self, data: Dataset[Label], positions: Ints, weight: Floats) -> None:
        self._data, self._positions, self._weight = data, positions, weight

    def __len__(self) -> int:
        return len(self._positions)

    @property
    def target(self) -> Array:
        """Each row's class as the user wrote it, or its number."""
        y = self._data.y[self._positions]
        return label_array(self.classes)[y] if self.classes else y

    @property
    def weight(self) -> Floats:
        """Each row's weight here, which is less than its own if it was divided among branches."""
        return self._weight.copy()

    @property
    def classes(self) -> tuple[Label, ...]:
        """The data's classes; empty for regression."""
        return self._data.classes

    @property
    def class_weights(self) -> Floats:
        """(class, row): each row's weight under its own class, and 0 under the others."""
        own = np.arange(len(self.classes))[:, None] == self._data.y[self._positions]
        weights: Floats = own * self._weight
        return weights

    @property
    def extra(self) -> Mapping[str, Array]:
        """The columns that the data set keeps as `extra`."""
        return _Extra({name: values[self._positions] for name, values in self._data.extra.items()})


class _Extra(dict[str, Array]):
    def __missing__(self, name: str) -> Array:
        raise DataError(f"The data has no extra column {name!r}. Read it with extra=[{name!r}].")


@attrs.frozen(repr=False, getstate_setstate=False)
class Statistics(Decorated):
    """Turns rows into vectors that are summed per branch. `@statistics` makes one.

    >>> statistics(lambda rows: [rows.weight]).per_node
    False
    """

    function: Callable[[Rows], object]
    per_node: bool = False
    order: Callable[[Floats], Floats] | None = None

    def __call__(self, rows: Rows) -> Floats:
        """The (statistic, row) values."""
        result = blaming(self, lambda: np.asarray(self.function(rows)))
        count = len(result) if result.ndim == 2 else 1
        values = shaped(self, result, (max(count, 1), len(rows)), "an array of (statistic, row)")
        if not np.isfinite(values).all():
            statistic, row = np.argwhere(~np.isfinite(values))[0]
            raise StrategyError(
                f"{self!r} gave {values[statistic, row]} as statistic {statistic} of a row whose "
                f"target is {rows.target[row]}. Statistics must be finite."
            )
        return values


@overload
def statistics(function: Callable[[Rows], object], /) -> Statistics: ...
@overload
def statistics(
    *, per_node: bool = False, order: Callable[[Floats], Floats] | None = None
) -> Callable[[Callable[[Rows], object]], Statistics]: ...
def statistics(
    function: Callable[[Rows], object] | None = None,
    /,
    *,
    per_node: bool = False,
    order: Callable[[Floats], Floats] | None = None,
) -> Statistics | Callable[[Callable[[Rows], object]], Statistics]:
    """Declare a function from `Rows` to (statistic, row) values, weights already multiplied in.

    Args:
        function: It treats each row on its own, unless `per_node` is set.
        per_node: Call it afresh on each node's rows, so that it can centre or fit on them.
        order: From (statistic, category) sums to one key per category. A concave criterion then
            tries only the prefixes of the categories in that order.

    >>> @statistics(order=lambda sums: sums[1] / sums[0])
    ... def exposure_and_events(rows):
    ...     return [rows.weight, rows.weight * rows.target]
    >>> exposure_and_events
    exposure_and_events
    """
    declare = partial(Statistics, per_node=per_node, order=order)
    return declare if function is None else declare(function)
