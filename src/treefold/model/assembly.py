"""Frozen nodes from the flat form.

Making a node costs far more than finding that an equal one exists, and the small nodes of a large
tree repeat. So equal summaries, leaves and sets of categories are made once and shared.
"""

from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from itertools import islice
from typing import Any, cast

import numpy as np

from treefold._basics.arrays import Array, Floats, Ints, offsets
from treefold._checks.parts import blaming
from treefold.data.estimator import Estimator
from treefold.data.schema import Categorical, L, Label, Schema, Value
from treefold.model.flat import BLEND, Flat, Rules, Summaries
from treefold.model.nodes import Branch, Leaf, Missing, Node, Split, ThresholdSplit
from treefold.model.summary import Estimated, Summary


def root_of(flat: Flat, schema: Schema[L]) -> Node[L]:
    """The nodes that a flat tree stands for."""
    (root,) = nodes_of(flat, (), schema)
    return root


def nodes_of(level: Flat, below: Sequence[Node[L]], schema: Schema[L]) -> list[Node[L]]:
    """The nodes of one level, given those of the next; or of the first of several levels.

    This is a fold from the last node to the first. Finished nodes queue for their parent, and in
    breadth-first order a split's children are always those that have waited longest.
    """
    rules, names = level.rules, schema.names
    every = level.summaries, np.arange(len(level))
    distinct, which = every if schema.outcomes else _distinct(level.summaries)
    summaries = summaries_of(distinct, schema)
    leaves: list[Leaf[L] | None] = [None] * len(summaries)
    sets = _sets_from_last(rules, schema)
    waiting = deque(reversed(below))
    take, put = waiting.popleft, waiting.append
    columns = (which, rules.branches, rules.feature, rules.threshold, rules.missing, rules.gain)
    for index, count, feature, threshold, code, gain in _rows(*(c[::-1] for c in columns)):
        summary = summaries[index]
        if not count:
            if (leaf := leaves[index]) is None:
                leaf = leaves[index] = Leaf(summary.value, summary=summary)
            put(leaf)
            continue
        name = names[feature]
        missing: Missing = "blend" if code == BLEND else code
        if threshold == threshold:  # not NaN
            above = take()
            put(
                ThresholdSplit(
                    name, threshold, take(), above, missing=missing, gain=gain, summary=summary
                )
            )
        else:
            branches = tuple([Branch(next(sets), take()) for _ in range(count)][::-1])
            put(Split(name, branches, missing=missing, gain=gain, summary=summary))
    return list(reversed(waiting))


def summaries_of(summaries: Summaries, schema: Schema[L]) -> list[Summary[L]]:
    """Each node's `Summary`."""
    classes = schema.classes
    shared = summaries.rows, summaries.weight, _optional(summaries.impurity)
    if (estimator := schema.estimator) is not None:
        return [
            estimated(
                estimator, own, details, rows=rows, weight=weight, impurity=impurity, risk=risk
            )
            for rows, weight, impurity, (*own, risk), details in _rows(
                *shared, summaries.target.tolist(), list(map(_unpacked, summaries.value.tolist()))
            )
        ]
    if not classes:
        numbers = _rows(*shared, summaries.value, *map(_optional, summaries.target.T))
        return [
            Summary(value, rows=rows, weight=weight, mean=mean, spread=spread, impurity=impurity)
            for rows, weight, impurity, value, mean, spread in numbers
        ]
    zeros = (0.0,) * len(classes)
    counted = zip(*map(_shared_floats, summaries.target.T), strict=True)
    return [
        Summary(
            classes[code],
            rows=rows,
            weight=weight,
            classes=classes,
            class_weights=weights if weight else zeros,
            impurity=impurity,
            inherited=() if weight else weights,
        )
        for (rows, weight, impurity, code), weights in zip(
            _rows(*shared, summaries.value.astype(np.intp)), counted, strict=True
        )
    ]


def estimated(
    estimator: Estimator[Any], estimates: Iterable[float], details: Iterable[float], **others: Any
) -> Summary[Any]:
    """A summary with the value that the estimator makes of these numbers."""
    estimates, details = tuple(estimates), tuple(details)
    value = blaming(estimator, estimator.value, estimates, details)
    blaming(estimator, hash, value)  # a value that can change would not be frozen
    return Estimated(value, estimates=estimates, details=details, **others)


def _unpacked(details: object) -> list[float]:
    return np.frombuffer(details, "<f8").tolist() if isinstance(details, bytes) else []


def _distinct(summaries: Summaries) -> tuple[Summaries, Ints]:
    """The summaries without most repeats, and each node's place among them.

    Sorting by one mixture of the fields brings equal summaries together. Neighbours are then
    compared bit for bit.
    """
    fields = [*summaries[:-1], *summaries.target.T]
    bits = [np.asarray(field, np.float64).view(np.uint64) for field in fields]
    mixture = np.zeros(len(summaries.rows), np.uint64)
    for field in bits:
        mixture = (mixture ^ field ^ field >> 32) * np.uint64(0x9E3779B97F4A7C15)
    order = mixture.argsort()
    is_new = np.arange(len(order)) == 0
    for field in bits:
        is_new[1:] |= np.diff(field[order]) != 0
    kept = order[is_new]
    in_order = kept.argsort()  # so that nodes lie in memory as they do in the tree
    place, which = np.empty_like(kept), np.empty_like(order)
    place[in_order] = np.arange(len(kept))
    which[order] = place[is_new.cumsum() - 1]
    return summaries.take(kept[in_order]), which


def _sets_from_last(rules: Rules, schema: Schema[Value]) -> Iterator[frozenset[Label]]:
    """The categories of each branch of each `Split`, from the last branch to the first."""
    counts = rules.branches * np.isnan(rules.threshold)
    branch = offsets(counts)[:-1].repeat(rules.listed) + rules.code_branch
    codes = iter(rules.codes[(-branch).argsort(kind="stable")].tolist())
    sizes = np.bincount(branch, minlength=counts.sum())

    @cache
    def values(feature: int, codes: tuple[int, ...]) -> frozenset[Label]:
        return frozenset(map(cast(Categorical, schema.features[feature]).values.__getitem__, codes))

    for feature, size in _rows(rules.feature.repeat(counts)[::-1], sizes[::-1]):
        yield values(feature, tuple(islice(codes, size)))


def _rows(*columns: Array | list[Any]) -> Iterator[tuple[Any, ...]]:
    """Arrays side by side, as built-in values that are made only as they are needed."""
    each = (c if isinstance(c, list) else np.require(c, requirements="A").data for c in columns)
    return zip(*each, strict=True)


def _optional(numbers: Floats) -> Floats | list[Any]:
    unknown = np.isnan(numbers)
    return np.where(unknown, np.array(None), numbers).tolist() if unknown.any() else numbers


def _shared_floats(numbers: Floats) -> list[float]:
    """As `tolist`, but with one object for all zeros: deep down, most classes are absent."""
    return [number or 0.0 for number in numbers.tolist()]
