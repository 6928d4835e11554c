"""Rows on their way down a flat tree, one level at a time."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import NamedTuple

import attrs
import numpy as np

from treefold._basics.arrays import Bools, Floats, Ints, offsets, spans
from treefold._native.kernel import inline, kernel, signed
from treefold.data.dataset import Dataset
from treefold.data.matrices import Matrix
from treefold.data.schema import Value
from treefold.data.stored import Stored, cell_at, first_from
from treefold.model.flat import BLEND, Flat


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

    def class_totals(self, data: Dataset[Value]) -> Floats:
        """(node, class) weights."""
        totals = np.zeros((len(self.nodes), len(data.classes)))
        _add_classes(self.at, self.rows, self.weights, data.y, totals)
        return totals

    def only(self, chosen: Bools) -> "Flow":
        """The chosen nodes with their entries."""
        kept = chosen[self.at].nonzero()[0]
        return self.moved(self.nodes[chosen], (chosen.cumsum() - 1)[self.at[kept]], kept)

    def moved(self, nodes: Ints, at: Ints, origins: Ints) -> "Flow":
        """Copies of some entries, at other nodes."""
        carried = self.rows.take(origins), self.weights.take(origins), self.blended.take(origins)
        return Flow(nodes, at, *carried, origins)

    def by_node(self) -> tuple[Ints, Ints]:
        """The entries in order of node and then row, and where each node's start among them."""
        order = (self.at * (self.rows.max(initial=0) + 1) + self.rows).argsort()
        return order, offsets(np.bincount(self.at, minlength=len(self.nodes)))


def at_root(weights: Floats, roots: Sequence[int] = (0,)) -> Flow:
    """Every row that weighs anything, before the first split. `weights` may be (root, row)."""
    places = np.flatnonzero(weights != 0)
    at, rows = np.divmod(places, weights.shape[-1])
    blended = np.zeros(len(rows), np.bool_)
    return Flow(np.array(roots, np.int64), at, rows, weights.take(places), blended, rows)


@attrs.frozen(eq=False)
class Descent:
    """A tree, and the (feature, row) cells to send down it.

    A blend follows the children's weights in the tree, as in prediction. With `relearn` it follows
    the weights of the entries that have a value, as in growth. Several trees may lie end to end in
    `flat`, from their `roots`.
    """

    flat: Flat
    x: Matrix
    relearn: bool = False
    roots: Sequence[int] = (0,)

    @cached_property
    def first_child(self) -> Ints:
        earlier_roots = np.searchsorted(self.roots[1:], np.arange(len(self.flat)), side="right")
        return self.flat.first_child[:-1] + earlier_roots

    @cached_property
    def _tests(self) -> tuple[Ints, Floats, Ints, Ints, Ints, Ints]:
        rules = self.flat.rules
        return rules.feature, rules.threshold, rules.missing, offsets(rules.listed), *rules[6:]

    def flows(self, weights: Floats) -> Iterator[Flow]:
        """The flow at each depth."""
        flow = at_root(weights, self.roots)
        while len(flow.nodes):
            yield flow
            flow = self.below(flow)

    def below(self, flow: Flow) -> Flow:
        """The flow at the nodes' children. Entries at leaves end."""
        counts = self.flat.rules.branches[flow.nodes].astype(np.int64)
        first, nodes = offsets(counts), spans(self.first_child[flow.nodes], counts)
        (at, origins), known = np.empty((2, len(flow.at)), np.int64), np.zeros(len(nodes))
        whole, end = _route(
            self.x.stored, flow.nodes, first, flow.at, flow.rows, flow.weights,
            *self._tests, at, origins, known,
        )  # fmt: skip
        at, origins, torn = at[:whole], origins[:whole], origins[end:][::-1]
        if not len(torn):
            return flow.moved(nodes, at, origins)
        shares = _shares(known if self.relearn else self.flat.summaries.weight[nodes], counts)
        sizes = counts[flow.at[torn]]
        to = spans(first[flow.at[torn]], sizes)
        carried = shares[to] > 0
        to, torn = to[carried], torn.repeat(sizes)[carried]
        moved = flow.moved(nodes, np.concatenate([at, to]), np.concatenate([origins, torn]))
        moved.weights[whole:] *= shares[to]
        moved.blended[whole:] = True
        return moved


def _shares(weights: Floats, counts: Ints) -> Floats:
    """Each child's share of its siblings' weight; equal shares if they weigh nothing."""
    totals = sibling_sums(weights, counts).repeat(counts)
    shares: Floats = np.divide(weights, totals, out=1.0 / counts.repeat(counts), where=totals > 0)
    return shares


def upwards(flat: Flat) -> Iterator[tuple[slice, slice, Ints]]:
    """From the deepest splits up: a level, the next, and each node's number of children."""
    for depth in reversed(range(flat.depth)):
        start, middle, end = flat.level_starts[depth : depth + 3]
        yield slice(start, middle), slice(middle, end), flat.rules.branches[start:middle]


def sibling_sums(amounts: Floats, counts: Ints) -> Floats:
    """For nodes with `counts` children each, the sum of their children's `amounts`."""
    parents = np.arange(len(counts)).repeat(counts)
    return np.bincount(parents, amounts, len(counts)).astype(np.float64, copy=False)


@kernel
def _add_classes(at: Ints, rows: Ints, weights: Floats, y: Ints, totals: Floats) -> None:
    for entry in range(len(at)):
        totals[at[entry], y[rows[entry]]] += weights[entry]


@kernel
def _route(
    x: Stored, nodes: Ints, first: Ints, at: Ints, rows: Ints, weights: Floats,
    feature: Ints, threshold: Floats, missing: Ints, listed: Ints, codes: Ints, code_branch: Ints,
    taken: Ints, origins: Ints, known: Floats,
) -> tuple[int, int]:  # fmt: skip
    """Fill `origins` from the front with the entries that take one child, and from the back with
    those that blend, and return where the two runs end. Add up each child's `known` weight.
    """
    front, back = 0, len(at)
    for entry in range(len(at)):
        node = nodes[at[entry]]
        if feature[node] < 0:
            continue
        value, branch = cell_at(x, feature[node], rows[entry]), missing[node]
        if not np.isnan(value):
            if not np.isnan(threshold[node]):
                branch = 1 if value > threshold[node] else 0
            else:
                place = _find(codes, listed[node], listed[node + 1], signed(value))
                branch = code_branch[place] if place >= 0 else branch
        if branch == BLEND:
            back -= 1
            origins[back] = entry
        else:
            taken[front], origins[front] = first[at[entry]] + branch, entry
            known[taken[front]] += weights[entry]
            front += 1
    return front, back


@inline
def _find(codes: Ints, low: int, end: int, code: int) -> int:
    """Where `code` is in `codes[low:end]`, which ascend from 0 or more; -1 if it is not."""
    high = min(end, low + code + 1)
    if high > low and codes[high - 1] == code:  # as where every category is listed
        return high - 1
    low = first_from(codes, low, high, code)
    return low if low < end and codes[low] == code else -1
