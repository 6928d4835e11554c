"""Turning cuts of encoded columns back into splits on sets of the user's own values.

With a feature's categories sorted by their numbers, those that can reach a node are one run, and
the node's threshold divides it. Only that run is listed:

    sorted categories   f  c  a  g  b  e  d
    root                f  c  a  g | b  e  d
    its first child     f | c  a  g

A category that is not listed counts as missing. So a long run need not list the side that missing
values take, and where none can arrive they are sent to the longer side.
"""

from collections.abc import Sequence
from typing import NamedTuple

import attrs
import numpy as np
from toolz import interleave

from treefold._basics.arrays import Bools, Floats, Ints, offsets, spans
from treefold.categories.encoding import Encoding
from treefold.data.schema import L, Schema, Value
from treefold.model.flat import BLEND, Flat, Rules
from treefold.model.tree import Tree, flat_form, packed_tree
from treefold.model.wording import READABLE_SET


class _Reach(NamedTuple):
    """What can arrive at each of some nodes: `low < number <= high`, and perhaps missing values."""

    low: Floats
    high: Floats
    missing: Bools


def with_sets(
    trees: Sequence[Tree[L]], encoding: Encoding, schema: Schema[Value]
) -> Sequence[Tree[L]]:
    """Trees grown under `encoding`, as trees on the features of `schema` that predict the same."""
    if not encoding.numbers or not trees:
        return trees
    flats = list(map(flat_form, trees))
    starts = offsets(np.array(list(map(len, flats))))
    rules = _translated(Rules.joined(flat.rules for flat in flats), starts, encoding)
    own = attrs.evolve(trees[0].schema, features=schema.features)
    return [
        packed_tree(Flat(part, flat.summaries), own, tree.costs)
        for part, flat, tree in zip(rules.parts(starts.tolist()), flats, trees, strict=True)
    ]


def in_rounds(
    trees: Sequence[Tree[L]], encodings: Sequence[Encoding], schema: Schema[Value]
) -> tuple[Tree[L], ...]:
    """`with_sets` for trees that were grown under each of some encodings in turn."""
    step = len(encodings)
    each = (with_sets(trees[at::step], own, schema) for at, own in enumerate(encodings))
    return tuple(interleave(each))


def _translated(rules: Rules, starts: Ints, encoding: Encoding) -> Rules:
    """The rules of trees laid end to end, whose roots are at `starts`."""
    nodes = np.isin(rules.feature, list(encoding.numbers)).nonzero()[0]
    reach = _reach(rules, starts[:-1], nodes)
    in_order, (first, middle, end) = _runs(encoding, rules.take(nodes), reach)

    long = end - first > READABLE_SET
    missing = np.where(long & ~reach.missing, end - middle > middle - first, rules.missing[nodes])
    first = np.where(long & (missing == 0), middle, first)
    end = np.where(long & (missing == 1), middle, end)

    # Sorting one key of node, code and branch puts each node's codes in ascending order.
    sizes = np.column_stack([middle - first, end - middle]).ravel()
    shift = max(map(len, encoding.numbers.values())).bit_length() + 1
    kind = np.uint32 if len(nodes) << shift < 2**32 else np.uint64
    sides = ((np.arange(len(nodes)) << shift)[:, None] + [0, 1]).astype(kind)
    keys = (in_order << 1).astype(kind)[spans(first, end - first)] + sides.repeat(sizes)
    keys.sort()
    added = (keys & kind(2**shift - 1)).astype(np.int32)

    listed, threshold, missing_of = (
        rules.listed.copy(),
        rules.threshold.copy(),
        rules.missing.copy(),
    )
    listed[nodes], threshold[nodes], missing_of[nodes] = end - first, np.nan, missing
    is_kept = (rules.listed > 0).repeat(listed)
    both = np.empty(len(is_kept), np.int32)
    both[is_kept], both[~is_kept] = rules.codes << 1 | rules.code_branch, added
    return rules._replace(
        threshold=threshold,
        missing=missing_of,
        listed=listed,
        codes=both >> 1,
        code_branch=both & 1,
    )


def _reach(rules: Rules, roots: Ints, nodes: Ints) -> _Reach:
    """Climb from all the nodes at once, noting the splits on each one's own feature."""
    is_child = np.ones(len(rules.feature), np.bool_)
    is_child[roots] = False
    parent, branch = np.full((2, len(is_child)), -1)
    parent[is_child] = np.arange(len(is_child)).repeat(rules.branches)
    branch[is_child] = spans(np.zeros_like(rules.branches), rules.branches)

    low, high = np.full(len(nodes), -np.inf), np.full(len(nodes), np.inf)
    missing = np.ones(len(nodes), np.bool_)
    climbing, at, feature = np.arange(len(nodes)), nodes, rules.feature[nodes]
    while (going := is_child[at]).any():
        climbing, below = climbing[going], at[going]
        at = parent[below]
        same = (rules.feature[at] == feature[climbing]).nonzero()[0]
        own, split, side = climbing[same], at[same], branch[below[same]]
        low[own] = np.maximum(low[own], np.where(side == 1, rules.threshold[split], -np.inf))
        high[own] = np.minimum(high[own], np.where(side == 0, rules.threshold[split], np.inf))
        missing[own] &= (rules.missing[split] == side) | (rules.missing[split] == BLEND)
    return _Reach(low, high, missing)


def _runs(encoding: Encoding, cuts: Rules, reach: _Reach) -> tuple[Ints, Ints]:
    """All the features' codes in order, and where each cut's run starts, divides and ends."""
    limits = np.array([reach.low, cuts.threshold.clip(reach.low, reach.high), reach.high])
    bounds, start = np.zeros(limits.shape, np.int64), 0
    orders = [numbers.argsort() for numbers in encoding.numbers.values()]  # NaN comes last
    for (feature, numbers), order in zip(encoding.numbers.items(), orders, strict=True):
        own = cuts.feature == feature
        bounds[:, own] = start + numbers[order].searchsorted(limits[:, own], side="right")
        start += len(order)
    return np.concatenate(orders), bounds
