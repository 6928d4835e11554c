"""The additive statistics that a criterion draws from raw training rows."""

from collections.abc import Callable
from functools import partial
from typing import Any, TypeVar, overload

import attrs
import numpy as np

from treefold._basics.arrays import Floats
from treefold._checks.parts import Decorated, blaming, keywords_wanted, name_of, shaped
from treefold.data.rows import Rows as Rows
from treefold.errors import StrategyError

F = TypeVar("F", bound=Callable[..., object])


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


def values_by_node(leaf_value: Callable[..., Any], rows: Rows) -> list[Any]:
    """What a `leaf_value` gives for each node: in one call, if it has a parameter `starts`."""
    if keywords_wanted(leaf_value, ("starts",)):
        found = blaming(leaf_value, lambda: np.asarray(leaf_value(rows, starts=rows.starts)))
        if found.shape[-1:] != (nodes := len(rows.starts) - 1,):
            raise StrategyError(
                f"{name_of(leaf_value)} returned shape {found.shape} for {nodes} runs of rows. "
                "With a parameter `starts`, it must give a value for each."
            )
        return list(found.T.tolist())
    return [blaming(leaf_value, leaf_value, own) for own in rows.by_node()]


def predicts_target(leaf_value: F) -> F:
    """Declare that a `leaf_value` predicts the target itself, so that its error means something.

    Pruning and scoring warn of any other in regression, since it may estimate something else.

    >>> @predicts_target
    ... def midrange(rows):
    ...     return (rows.target.min() + rows.target.max()) / 2
    >>> midrange.predicts_target
    True
    """
    vars(leaf_value).update(predicts_target=True)
    return leaf_value
