"""Rows on their way down a flat tree, one level at a time."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from treefold._arrays import Bools, Floats, Ints, offsets, spans
from treefold._kernel import kernel
from treefold.data.dataset import Dataset
from treefold.data.schema import Label
from treefold.model.flat import BLEND, Flat

_ENDED = -2


class Flow(NamedTuple):
    """Some nodes and the entries at them. An entry is a row, or the part of it that came here."""

    nodes: Ints  # positions in the flat form
    at: Ints  # each entry's position among `nodes`
    rows: Ints
    weights: Floats
    blended: Bools  # whether a blend lies on the entry's path
    origins: Ints  # the entry of the previous flow that it came from

    def totals(self, amounts: Floats) -> Floats:
        """The sum, at each node, of one number per entry."""
        return np.bincount(self.at, amounts, len(self.nodes)).astype(np.float64, copy=False)

    def class_totals(self, data: Dataset[Label]) -> Floats:
        """(node, class) weights."""
        shape = len(self.nodes), len(data.classes)
        cells = np.bincount(self.at * shape[1] + data.y[self.rows], self.weights, np.prod(shape))
        return cells.astype(np.float64, copy=False).reshape(shape)

    def only(self, chosen: Bools) -> "Flow":
        """The chosen nodes with their entries."""
        kept = chosen[self.at].nonzero()[0]
        at = (chosen.cumsum() - 1)[self.at[kept]]
        return Flow(
            self.nodes[chosen], at, self.rows[kept], self.weights[kept], self.blended[kept], kept
        )

    def entries_by_node(self) -> list[Ints]:
        """The entries at each node, in the order of their rows."""
        ends = np.bincount(self.at, minlength=len(self.nodes)).cumsum()
        return list(np.split(np.lexsort((self.rows, self.at)), ends[:-1]))


def at_root(weights: Floats) -> Flow:
    """Every row that weighs anything, before the first split."""
    rows = np.flatnonzero(weights)
    root, at = np.zeros(1, np.int64), np.zeros(len(rows), np.int64)
    return Flow(root, at, rows, weights[rows], np.zeros(len(rows), np.bool_), rows)


def flows(flat: Flat, x: Floats, weights: Floats, *, relearn: bool = False) -> Iterator[Flow]:
    """The flow at each depth of a tree."""
    flow = at_root(weights)
    while len(flow.nodes):
        yield flow
        flow = descend(flat, x, flow, relearn=relearn)


def descend(flat: Flat, x: Floats, flow: Flow, *, relearn: bool = False) -> Flow:
    """The flow at the nodes' children. Entries at leaves end.

    A blend follows the children's weights in the tree, as in prediction. With `relearn` it follows
    the weights of the entries that have a value, as in growth.
    """
    rules = flat.rules
    counts = rules.branches[flow.nodes].astype(np.int64)
    first, below = offsets(counts), spans(flat.first_child[flow.nodes], counts)
    taken, known = np.empty(len(flow.at), np.int64), np.zeros(len(below))
    tests = (rules.feature, rules.threshold, rules.missing, offsets(rules.listed), *rules[6:])
    _route(x, flow.nodes, first, flow.at, flow.rows, flow.weights, *tests, taken, known)

    whole, torn = (taken >= 0).nonzero()[0], (taken == BLEND).nonzero()[0]
    if not len(torn):
        return Flow(
            below, taken[whole], flow.rows[whole], flow.weights[whole], flow.blended[whole], whole
        )
    shares = _shares(known if relearn else flat.summaries.weight[below], counts)
    sizes = counts[flow.at[torn]]
    to = spans(first[flow.at[torn]], sizes)
    carried = shares[to] > 0
    origins, to = np.concatenate([whole, torn.repeat(sizes)[carried]]), to[carried]
    weights, blended = flow.weights[origins], flow.blended[origins]
    weights[len(whole) :] *= shares[to]
    blended[len(whole) :] = True
    at = np.concatenate([taken[whole], to])
    return Flow(below, at, flow.rows[origins], weights, blended, origins)


def _shares(weights: Floats, counts: Ints) -> Floats:
    """Each child's share of its siblings' weight; equal shares if they weigh nothing."""
    totals = sibling_sums(weights, counts).repeat(counts)
    shares: Floats = np.divide(weights, totals, out=1.0 / counts.repeat(counts), where=totals > 0)
    return shares


def sibling_sums(amounts: Floats, counts: Ints) -> Floats:
    """For nodes with `counts` children each, the sum of their children's `amounts`."""
    parents = np.arange(len(counts)).repeat(counts)
    return np.bincount(parents, amounts, len(counts)).astype(np.float64, copy=False)


@kernel
def _route(
    x: Floats,
    nodes: Ints,
    first: Ints,
    at: Ints,
    rows: Ints,
    weights: Floats,
    feature: Ints,
    threshold: Floats,
    missing: Ints,
    listed: Ints,
    codes: Ints,
    code_branch: Ints,
    taken: Ints,
    known: Floats,
) -> None:
    """Set the child that each entry takes, or BLEND or _ENDED, and add up each child's weight."""
    for entry in range(len(at)):
        node = nodes[at[entry]]
        if feature[node] < 0:
            taken[entry] = _ENDED
            continue
        value, branch = x[feature[node], rows[entry]], missing[node]
        if not np.isnan(value):
            if not np.isnan(threshold[node]):
                branch = 1 if value > threshold[node] else 0
            else:
                low, end = listed[node], listed[node + 1]
                high = min(end, low + int(value) + 1)  # the codes ascend from 0
                if high > low and codes[high - 1] == value:
                    low = high = high - 1
                while low < high:
                    middle = (low + high) // 2
                    low, high = (middle + 1, high) if codes[middle] < value else (low, middle)
                if low < end and codes[low] == value:
                    branch = code_branch[low]
        if branch == BLEND:
            taken[entry] = BLEND
        else:
            taken[entry] = first[at[entry]] + branch
            known[taken[entry]] += weights[entry]
