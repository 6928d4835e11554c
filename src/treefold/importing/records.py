"""A tree as other libraries hold it, a list of records, and the nodes that it stands for."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from itertools import count
from math import inf
from typing import NamedTuple

import attrs

from treefold._basics.recursion import Recursion, run
from treefold.data.schema import Label
from treefold.errors import DataError
from treefold.model.nodes import Branch, Leaf, Node, Split, ThresholdSplit
from treefold.model.summary import Summary
from treefold.model.wording import READABLE_SET

MAX_REPEATS = 50_000  # nodes in one tree
TRACE = 2.0**-40  # of a repeat's weight: too little to move a SHAP value, yet it keeps its shares


class Span(NamedTuple):
    """The numbers above `low`, up to and including `high`."""

    low: float = -inf
    high: float = inf

    def within(self, other: "Span") -> "Span":
        return Span(max(self.low, other.low), min(self.high, other.high))

    def meets(self, other: "Span") -> bool:
        return max(self.low, other.low) < min(self.high, other.high)


class Fork(NamedTuple):
    """Values at most `test`, or codes in it, take the first child; those in `gap` are missing."""

    feature: int
    test: float | frozenset[int]
    children: tuple[int, int]
    missing: int
    gain: float
    gap: Span | None = None

    def side(self, value: float) -> int:
        if self.gap and self.gap.low < value <= self.gap.high:
            return self.missing
        return int(
            value not in self.test if isinstance(self.test, frozenset) else value > self.test
        )


class Record(NamedTuple):
    """One node. `weight` is what the source's SHAP values count, and `rows` is 0 if unknown."""

    value: float
    rows: int
    weight: float
    fork: Fork | None = None


class _Path(NamedTuple):
    """What the splits above a node have settled."""

    spans: Mapping[int, Span]  # of the features that have a gap
    repeated: frozenset[int]  # the features whose gap made this subtree a repeat

    def narrowed(self, fork: Fork, span: Span, *, repeat: bool = False) -> "_Path":
        if fork.gap is None:
            return self
        spans = {**self.spans, fork.feature: self.span(fork).within(span)}
        return _Path(spans, self.repeated | {fork.feature} if repeat else self.repeated)

    def span(self, fork: Fork) -> Span:
        return self.spans.get(fork.feature, Span())


def root_of(
    records: Sequence[Record],
    names: Sequence[str],
    categories: Mapping[int, Mapping[int, Label]],
    scale: float,
) -> Node[float]:
    """The first record's subtree, given the label of each code and a factor for the leaves."""
    forks = [record.fork for record in records if record.fork]
    parents = Counter(child for fork in forks for child in fork.children)
    if not all(0 < child < len(records) and times == 1 for child, times in parents.items()):
        raise ValueError("its nodes do not form a tree")
    if not all(0 <= fork.feature < len(names) for fork in forks):
        raise ValueError("a split's feature is out of range")
    reader = _Reader(records, names, categories, scale, count())
    root: Node[float] = run(reader.node(0, records[0].weight, _Path({}, frozenset())))
    return root


@attrs.frozen
class _Reader:
    records: Sequence[Record]
    names: Sequence[str]
    categories: Mapping[int, Mapping[int, Label]]
    scale: float
    repeats: Iterator[int]

    def node(self, index: int, weight: float, path: _Path) -> Recursion[Node[float]]:
        value, rows, own, fork = self.records[index]
        if path.repeated:
            rows = 0
            if next(self.repeats) > MAX_REPEATS:
                raise DataError(
                    "The model takes a number for missing (zero_as_missing, or missing=), and one "
                    f"tree would need over {MAX_REPEATS:,} more nodes to say so. Put NaN in that "
                    "number's place and train without the setting, or grow shallower trees."
                )
        if fork is None:
            value *= self.scale
            return Leaf(value, summary=Summary(value, rows=rows, weight=weight, mean=value))
        if fork.feature in path.repeated and (side := _settled(fork, path.span(fork))) is not None:
            settled: Node[float] = yield self.node(fork.children[side], weight, path)
            return settled
        sides = []
        for side, child in enumerate(fork.children):
            share = self.records[child].weight * (weight / own if own else 1.0)
            if fork.gap is None or fork.feature in self.categories:
                sides.append((yield self.node(child, share, path)))
            else:
                sides.append((yield self.beside_gap(fork, side, share, path)))
        return self.split(fork, sides, rows, weight)

    def beside_gap(
        self, fork: Fork, side: int, weight: float, path: _Path
    ) -> Recursion[Node[float]]:
        """One side of a threshold, with any values that count as missing sent the other way.

        Thresholds cut the gap out, which takes a repeat of both subtrees. The weight stays with the
        original, so a repeat counts only when its feature is known, and can drop splits on it.
        """
        assert fork.gap and not isinstance(fork.test, frozenset)
        path = path.narrowed(fork, Span(low=fork.test) if side else Span(high=fork.test))
        if side == fork.missing:
            whole: Node[float] = yield self.node(fork.children[side], weight, path)
            return whole
        span, (low, high) = path.span(fork), fork.gap
        pieces = [(Span(high=low), side), (fork.gap, fork.missing), (Span(low=high), side)]
        pieces = [piece for piece in pieces if span.meets(piece[0])]
        if not span.meets(fork.gap):
            pieces = [(span, side)]
        elif len(pieces) == 1:
            pieces.append((Span(low=high), side))
        original = max(place for place, piece in enumerate(pieces) if piece[1] == side)
        nodes = []
        for place, (piece, taken) in enumerate(pieces):
            below = path.narrowed(fork, piece, repeat=place != original)
            share = weight if place == original else (weight or 1.0) * TRACE
            nodes.append((yield self.node(fork.children[taken], share, below)))
        joined: Node[float] = nodes.pop()
        for node, (piece, _) in reversed(list(zip(nodes, pieces, strict=False))):
            rows = node.summary.rows + joined.summary.rows
            cut = fork._replace(test=piece.high, gain=0.0)
            joined = self.split(
                cut, [node, joined], rows, node.summary.weight + joined.summary.weight
            )
        return joined

    def split(self, fork: Fork, sides: list[Node[float]], rows: int, weight: float) -> Node[float]:
        first, second = (side.summary for side in sides)
        total = first.weight + second.weight
        value = first.value + (second.value - first.value) * (second.weight / total if total else 0)
        summary = Summary(value, rows=rows, weight=weight, mean=value)
        name, missing, gain = self.names[fork.feature], fork.missing, fork.gain
        if (labels := self.categories.get(fork.feature)) is None:
            if isinstance(fork.test, frozenset):
                raise ValueError(f"a split lists categories of {name!r}, which has none")
            below, above = sides
            return ThresholdSplit(
                name, fork.test, below, above, missing=missing, gain=gain, summary=summary
            )
        sets: tuple[set[Label], ...] = set(), set()
        for code, label in labels.items():
            sets[fork.side(code)].add(label)
        if len(labels) > READABLE_SET:
            sets[missing].clear()
        branches = tuple(
            Branch(frozenset(own), node) for own, node in zip(sets, sides, strict=True)
        )
        return Split(name, branches, missing=missing, gain=gain, summary=summary)


def _settled(fork: Fork, span: Span) -> int | None:
    """The side that every value in a span takes, if they all take one."""
    assert not isinstance(fork.test, frozenset)
    ends = (fork.test, span.high, *(fork.gap or ()))
    sides = {fork.side(end) for end in ends if span.low < end <= span.high}
    return sides.pop() if len(sides) == 1 else None
