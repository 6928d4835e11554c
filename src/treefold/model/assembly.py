"""Frozen nodes from the flat form, a level at a time."""

from collections.abc import Iterable, Iterator, Sequence
from functools import reduce
from itertools import islice, repeat
from operator import attrgetter, getitem
from typing import Any, TypeVar

import numpy as np

from treefold._basics.arrays import Floats, Ints, offsets, spans
from treefold.data.schema import L, Schema
from treefold.model.bulk import many, uncollected
from treefold.model.flat import BLEND, Flat, Rules, Summaries
from treefold.model.nodes import Branch, Leaf, Missing, Node, Split, ThresholdSplit
from treefold.model.summary import Summary

T = TypeVar("T")


def root_of(flat: Flat, schema: Schema[L]) -> Node[L]:
    """The nodes that a flat tree stands for."""
    levels = reversed(list(flat.levels()))
    none: list[Node[L]] = []
    with uncollected():
        return reduce(lambda below, level: nodes_of(level, below, schema), levels, none)[0]


def nodes_of(level: Flat, below: Sequence[Node[L]], schema: Schema[L]) -> list[Node[L]]:
    """The nodes of one level, given those of the next."""
    rules = level.rules
    summaries = summaries_of(level.summaries, schema)
    first = offsets(rules.branches)
    kinds = (rules.branches > 0) * (1 + np.isnan(rules.threshold))
    at_leaf, at_threshold, at_split = ((kinds == kind).nonzero()[0] for kind in range(3))

    def shared_fields(nodes: Ints) -> dict[str, Iterable[object]]:
        return {
            "feature": _picked(schema.names, rules.feature[nodes]),
            "missing": map(_missing, rules.missing[nodes].tolist()),
            "gain": rules.gain[nodes].tolist(),
            "summary": _picked(summaries, nodes),
        }

    of_leaves = list(_picked(summaries, at_leaf))
    leaves = many(Leaf, len(at_leaf), value=[s.value for s in of_leaves], summary=of_leaves)
    thresholds = many(
        ThresholdSplit,
        len(at_threshold),
        threshold=rules.threshold[at_threshold].tolist(),
        below=_picked(below, first[at_threshold]),
        above=_picked(below, first[at_threshold] + 1),
        **shared_fields(at_threshold),
    )
    splits = []
    if len(at_split):
        branches = _branches(rules, at_split, first, below, schema)
        splits = many(Split, len(at_split), branches=branches, **shared_fields(at_split))
    by_kind: list[Iterator[Node[L]]] = [iter(leaves), iter(thresholds), iter(splits)]
    return list(map(next, _picked(by_kind, kinds)))


def summaries_of(summaries: Summaries, schema: Schema[L]) -> list[Summary[L]]:
    """Each node's `Summary`."""
    fields: dict[str, Iterable[object]]
    if schema.classes:
        weights = inherited = list(zip(*map(_shared_floats, summaries.target.T), strict=True))
        if summaries.weight.all():
            inherited = [()] * len(weights)
        else:
            zeros, filled = (0.0,) * len(schema.classes), summaries.weight.tolist()
            weights = [own if full else zeros for own, full in zip(weights, filled, strict=True)]
            inherited = [() if full else own for own, full in zip(inherited, filled, strict=True)]
        values = _picked(schema.classes, summaries.value.astype(np.intp))
        fields = {"value": values, "class_weights": weights, "inherited": inherited}
        fields |= {"mean": repeat(None), "spread": repeat(None)}
    else:
        mean, spread = map(_optional, summaries.target.T)
        fields = {"value": summaries.value.tolist(), "mean": mean, "spread": spread}
        fields |= {"class_weights": repeat(()), "inherited": repeat(())}
    return many(
        Summary,
        len(summaries.rows),
        rows=summaries.rows.tolist(),
        weight=summaries.weight.tolist(),
        classes=repeat(schema.classes),
        impurity=_optional(summaries.impurity),
        **fields,
    )


def _branches(
    rules: Rules, nodes: Ints, first: Ints, below: Sequence[Node[L]], schema: Schema[L]
) -> Iterator[tuple[Branch[L], ...]]:
    counts = rules.branches[nodes]
    branch = offsets(counts)[:-1].repeat(rules.listed[nodes]) + rules.code_branch
    order = branch.argsort(kind="stable")
    columns = _picked(schema.features, rules.feature[nodes].repeat(rules.listed[nodes]))
    values = map(getitem, map(attrgetter("values"), columns), rules.codes[order].tolist())
    sizes = np.bincount(branch, minlength=counts.sum()).tolist()
    sets = map(frozenset, map(islice, repeat(values), sizes))
    made = many(Branch, len(sizes), values=sets, node=_picked(below, spans(first[nodes], counts)))
    return map(tuple, map(islice, repeat(iter(made)), counts.tolist()))


def _picked(items: Sequence[T], positions: Ints) -> Iterator[T]:
    return map(items.__getitem__, positions.tolist())


def _missing(code: int) -> Missing:
    return "blend" if code == BLEND else code


def _optional(numbers: Floats) -> list[Any]:
    unknown = np.isnan(numbers)
    listed: list[Any] = (
        np.where(unknown, np.array(None), numbers) if unknown.any() else numbers
    ).tolist()
    return listed


def _shared_floats(numbers: Floats) -> list[float]:
    """As `tolist`, but with one object for all zeros: deep down, most classes are absent."""
    return [number or 0.0 for number in numbers.tolist()]
