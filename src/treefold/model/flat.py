"""The flat form of a tree: one array per field, for kernels and for large ensembles.

Nodes lie in breadth-first order, so a node's children are neighbours and each depth is a slice.
"""

from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple, Self

import attrs
import numpy as np
from numpy.typing import ArrayLike

from treefold._basics.arrays import Array, Floats, Ints, offsets, spans
from treefold.data.schema import Schema, Value
from treefold.errors import DataError

BLEND = -1


class Rules(NamedTuple):
    """How each of some nodes divides its rows. A leaf has no branches and feature -1."""

    feature: Ints  # int32 position in the schema
    threshold: Floats  # NaN unless the node is a ThresholdSplit
    branches: Ints  # int32 count
    missing: Ints  # int32 branch, or BLEND
    gain: Floats
    listed: Ints  # int32 count of the node's categories in the next two arrays
    codes: Ints  # int32 category codes of all nodes end to end, ascending within a node
    code_branch: Ints  # int32 branch of each

    def take(self, nodes: Ints) -> "Rules":
        kept = (
            spans(offsets(self.listed)[nodes], self.listed[nodes]) if len(self.codes) else slice(0)
        )
        return Rules._make([part[nodes] for part in self[:6]] + [part[kept] for part in self[6:]])

    @staticmethod
    def joined(parts: Iterable["Rules"]) -> "Rules":
        return Rules._make(map(np.concatenate, zip(*parts, strict=True)))

    def parts(self, bounds: Sequence[int]) -> Iterator["Rules"]:
        """Views of the nodes from each bound to the next."""
        listed = offsets(self.listed)[list(bounds)] if len(self.codes) else [0] * len(bounds)
        for (start, end), (first, last) in zip(pairwise(bounds), pairwise(listed), strict=True):
            nodes, codes = slice(start, end), slice(first, last)
            yield Rules._make([p[nodes] for p in self[:6]] + [p[codes] for p in self[6:]])


def leaf_rules(count: int) -> Rules:
    """The rules of `count` leaves, in fresh arrays."""
    feature, none = np.full(count, -1, np.int32), np.zeros(0, np.int32)
    branches, missing, listed = np.zeros((3, count), np.int32)
    threshold, gain = np.full(count, np.nan), np.zeros(count)
    return Rules(feature, threshold, branches, missing, gain, listed, none, none)


class Summaries(NamedTuple):
    """The `Summary` of each of some nodes. NaN stands for None.

    Under an estimator, `target` is each node's estimates and then its mean risk. `value` is the
    `packed_details`, or NaN if there are none.
    """

    value: Array  # a number, or a position among the classes
    rows: Ints  # int64
    weight: Floats
    impurity: Floats
    target: Floats  # (node, class) weights, an empty node's inherited; or (node, [mean, spread])

    def take(self, nodes: Ints) -> "Summaries":
        return Summaries._make(part[nodes] for part in self)


def packed_details(details: Iterable[ArrayLike]) -> Array:
    """Each node's numbers as one `bytes`, so that they are taken and joined like any field."""
    return np.array([np.asarray(own, "<f8").tobytes() for own in details], object)


def inherit_estimates(target: Floats, nodes: Ints, parents: Ints) -> None:
    """Give some nodes their parents' numbers in place of NaN."""
    target[nodes] = np.where(np.isnan(target[nodes]), target[parents], target[nodes])


def require_estimates(roots: Floats, schema: Schema[Value]) -> None:
    """A root has no parent to inherit from."""
    if np.isnan(roots).any():
        raise DataError(
            f"{schema.estimator!r} finds no estimate or risk in the rows of a whole tree. Give it "
            f"more rows, with more variety in {schema.target!r}."
        )


@attrs.frozen(eq=False)
class Flat:
    """The nodes of a tree, or of one of its levels."""

    rules: Rules
    summaries: Summaries

    def __len__(self) -> int:
        return len(self.rules.feature)

    @cached_property
    def first_child(self) -> Ints:
        """Where each node's children start, then the number of nodes."""
        return offsets(self.rules.branches) + 1

    @cached_property
    def level_starts(self) -> tuple[int, ...]:
        """Where each depth starts, then the number of nodes."""
        starts = [0, 1]
        while starts[-1] < len(self):
            starts.append(int(self.first_child[starts[-1]]))
        return tuple(starts)

    @property
    def depth(self) -> int:
        return len(self.level_starts) - 2

    def levels(self) -> Iterator["Flat"]:
        """The nodes of each depth, from the root down."""
        return self.parts(self.level_starts)

    def parts(self, bounds: Sequence[int]) -> Iterator["Flat"]:
        """Views of the nodes from each bound to the next."""
        for rules, (start, end) in zip(self.rules.parts(bounds), pairwise(bounds), strict=True):
            yield Flat(rules, Summaries._make([part[start:end] for part in self.summaries]))

    def take(self, nodes: Ints) -> "Flat":
        return Flat(self.rules.take(nodes), self.summaries.take(nodes))

    @classmethod
    def joined(cls, parts: Sequence["Flat"]) -> Self:
        """Several flat forms laid end to end."""
        summaries = map(np.concatenate, zip(*(part.summaries for part in parts), strict=True))
        return cls(Rules.joined(part.rules for part in parts), Summaries._make(summaries))

    def same_as(self, other: "Flat") -> bool:
        pairs = zip((*self.rules, *self.summaries), (*other.rules, *other.summaries), strict=True)
        return all(np.array_equal(a, b, equal_nan=a.dtype == b.dtype == float) for a, b in pairs)
