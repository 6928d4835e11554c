"""The engine's form of some splits: what the scan finds, and what rows are routed by."""

from collections.abc import Sequence
from typing import NamedTuple, cast

import numpy as np

from treefold._basics.arrays import Array, Bools, Floats, Ints, offsets, spans
from treefold.model.flat import Rules

HEAVIEST = -2
"""As a split's `missing`: no row here was missing, so such values will follow the most weight."""

UNSPLIT, CONSTANT = -1, -2
"""As a result's `feature`: no candidate has been allowed so far; there has not even been one."""

SPLIT = np.dtype(
    [
        ("score", "f8"),
        ("bar", "f8"),  # what a later candidate must score to win
        ("low", "f8"),  # the greatest value below the cut; inf on presence alone; NaN on categories
        ("high", "f8"),  # the least value above it
        ("start", "i8"),  # of its categories in `Found.listed`
        ("listed", "i4"),  # how many those are
        ("node", "i4"),
        ("feature", "i4"),
        ("code", "i4"),  # of `low`; -1 if rows are to be compared by value
        ("branches", "i4"),
        ("missing", "i4"),  # a branch, BLEND or HEAVIEST
        ("cuts", "i4"),  # how many candidates were allowed, if they were counted
        ("swapped", "i4"),  # 1 if the criterion saw the two branches in the other order
    ],
    align=True,
)

NO_CATEGORIES: Ints = np.zeros((0, 2), np.int32)


class Found(NamedTuple):
    """Some splits, each at a node of one level."""

    splits: Array  # a SPLIT for each
    sums: Floats  # (split, number): its two branches' tallies, then what its candidates shared
    listed: Ints  # (category, [code, branch]): those with rows at the node, ascending in each split

    def take(self, chosen: Ints) -> "Found":
        splits, sums = self.splits.take(chosen), self.sums.take(chosen, axis=0)
        if not self.listed.size:
            return Found(splits, sums, self.listed)
        counts = splits["listed"]
        listed = self.listed.take(spans(splits["start"], counts), axis=0)
        splits["start"] = counts.cumsum() - counts
        return Found(splits, sums, listed)

    def where(self, kept: Bools) -> "Found":
        chosen = kept.nonzero()[0]
        return self if chosen.size == kept.size else self.take(chosen)

    @classmethod
    def joined(cls, parts: Sequence["Found"]) -> "Found":
        """The parts end to end. None may have gaps between its splits' categories."""
        parts = [part for part in parts if part.splits.size]
        if len(parts) < 2:
            return parts[0] if parts else NO_SPLITS
        splits = np.frombuffer(
            bytearray().join([cast(bytes, part.splits) for part in parts]), SPLIT
        )
        splits["start"] = offsets(splits["listed"])[:-1]
        sums = np.concatenate([part.sums for part in parts])
        return cls(splits, sums, np.concatenate([part.listed for part in parts]))

    @classmethod
    def stated(cls, nodes: Ints, rules: Rules) -> "Found":
        """Rules that no search found, such as those of a finished tree. They have no sums."""
        splits = np.zeros(len(nodes), SPLIT)
        splits["node"], splits["code"], splits["start"] = nodes, -1, offsets(rules.listed)[:-1]
        splits["low"] = rules.threshold
        for name in ("feature", "branches", "missing", "listed"):
            splits[name] = getattr(rules, name)
        listed = np.column_stack([rules.codes, rules.code_branch]).astype(np.int32)
        return cls(splits, np.zeros((len(nodes), 0)), listed)


NO_SPLITS = Found(np.zeros(0, SPLIT), np.zeros((0, 0)), NO_CATEGORIES)
