"""Summaries for hand-written nodes, once the schema says what the leaves' values are.

A node does not know its schema, so a split pools `Leaf(1)` and `Leaf(2)` as classes and `Leaf(1.0)`
and `Leaf(2.0)` as numbers. The schema may say otherwise, or have an estimator.
"""

from collections.abc import Iterator, Sequence
from numbers import Real
from typing import Any

import attrs
import numpy as np

from treefold.data.estimator import Estimator
from treefold.data.schema import L, Schema, Value
from treefold.errors import DataError, StrategyError
from treefold.model.assembly import estimated
from treefold.model.nodes import Leaf, Node, children, own_summary, with_children
from treefold.model.summary import Estimated, Summary, pooled


def is_mispooled(node: Node[Value], schema: Schema[Value]) -> bool:
    """Whether a node's summary was made for another kind of target."""
    if not isinstance(node.summary, Summary):
        return False
    if schema.estimator is not None:
        return not isinstance(node.summary, Estimated) or own_summary(node) is not node.summary
    if isinstance(node, Leaf):
        return False
    return node.summary.mean is not None if schema.classes else bool(node.summary.classes)


def repooled(nodes: Sequence[Node[L]], schema: Schema[Value]) -> Node[L]:
    """The root of these breadth-first nodes, with such ones and all above them summed up afresh."""
    fresh: dict[int, Node[L]] = {}
    for node in reversed(nodes):
        below = [fresh[id(child)] for child in children(node)]
        new = with_children(node, below)
        if new is not node or is_mispooled(node, schema):
            parts = list(map(own_summary, below))
            if schema.estimator is None:
                summary = pooled(parts, schema.task)
            elif parts:
                summary = _pooled(schema.estimator, parts)
            else:
                summary = _of_value(schema.estimator, own_summary(node))
            new = attrs.evolve(new, summary=summary)
        fresh[id(node)] = new
    return fresh[id(nodes[0])]


def _pooled(estimator: Estimator[Any], parts: Sequence[Any]) -> Summary[Any]:
    """The parts' mean estimates and risk, with the heaviest one's details."""
    weights = np.array([part.weight for part in parts])
    if len({len(part.estimates) for part in parts}) > 1:
        raise DataError(f"The leaves have unequal numbers of estimates for {estimator!r}.")
    numbers = [(*part.estimates, part.risk) for part in parts]
    *means, risk = np.average(numbers, axis=0, weights=weights if weights.any() else None).tolist()
    size = {"rows": sum(part.rows for part in parts), "weight": float(weights.sum())}
    return estimated(estimator, means, parts[int(weights.argmax())].details, risk=risk, **size)


def _of_value(estimator: Estimator[Any], given: Summary[Any]) -> Summary[Any]:
    """A written value will do if the numbers in it are the estimates that it is made of."""
    try:
        numbers = _numbers_in(given.value)
        summary = estimated(estimator, numbers, (), rows=given.rows, weight=given.weight)
        if summary.value == given.value and summary.estimates:  # type: ignore[attr-defined]
            return summary
    except StrategyError:
        pass
    raise DataError(
        f"The leaf {given.value!r:.60} does not tell the estimates of {estimator!r}. Take leaves "
        "from a fitted tree, or give one an Estimated summary."
    )


def _numbers_in(value: object) -> Iterator[float]:
    if isinstance(value, Real):
        yield float(value)
    elif isinstance(value, tuple) or attrs.has(type(value)):
        for part in value if isinstance(value, tuple) else attrs.astuple(value):  # type: ignore[arg-type]
            yield from _numbers_in(part)
