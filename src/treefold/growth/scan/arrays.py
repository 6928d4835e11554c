"""What the scan reads and writes.

A *slot* is a feature at a node. Its rows are tallied in *groups* that no candidate divides, and a
*block* holds the groups, candidates and scores of as many slots as fit the cache:

    values       1  1  2  5  5  7  ?  ?
    groups      [0   ][1][2   ][3] missing
    cuts             0  1     2
"""

from typing import Any, NamedTuple, TypeAlias

import attrs
import numpy as np

from treefold._basics.arrays import Array, Floats, Ints
from treefold._basics.chance import Keys
from treefold._native.vectors import aligned

CUTS, PREFIXES, SUBSETS, ONE_HOT, MULTIWAY = range(5)
"""The kinds of candidates that a slot can have."""

NO_SKIP, CLASS_RUNS, SQUARES, LOGS = range(4)
"""Which cuts may be skipped: none, those inside a run of one class, or all that a running sum of
c² or c log c shows to be beaten."""

SLOT = np.dtype(
    [
        ("node", "i8"),
        ("feature", "i8"),
        ("result", "i8"),  # the split that its candidates compete for
        ("kind", "i8"),
        ("group", "i8"),  # its first
        ("groups", "i8"),  # how many; the next one holds the missing rows that are in none
        ("missing", "i8"),  # 1 if it has missing rows
        ("listed", "i8"),  # 1 if its groups came from a sorted list
        ("candidate", "i8"),  # its first
        ("candidates", "i8"),
        ("drawn", "f8"),  # with random cuts: the threshold, or which prefix is tried
    ],
    align=True,
)

CURSOR = np.dtype([("index", "i8"), ("rank", "i8"), ("slots", "i8"), ("vetoed", "i8")], align=True)
"""The next slot to feed, how many the block holds, and whether the criterion vetoed anything."""

_TABLE_NUMBERS = 2**16  # a table of sums that is larger would leave the cache
MOST_FOR_EVERY_SUBSET = 12
"""With more categories than this at a node, only the prefixes of one ordering are tried."""


class Ratio(NamedTuple):
    """Categories are ordered by tally[top] / (tally[bottom] + prior); or by NumPy, if top is -1."""

    top: int
    bottom: int
    prior: float = 0.0
    squares: int = 0  # where the node's Σwd² is, if keys far below its spread are mere noise


class Options(NamedTuple):
    """The settings of a fit, as the scan reads them."""

    categories: int  # PREFIXES, SUBSETS, ONE_HOT or MULTIWAY
    order: Ratio
    empty_branches: bool
    blend: bool
    random_cuts: bool
    counts_cuts: bool
    require_gain: bool
    min_rows: float
    min_mass: float
    mass: int  # where in a tally is what `min_mass` limits
    min_gap: float
    tolerance: float  # NaN for a share of the impurity
    formulas: Ints  # the address of each feature's native score; 0 where NumPy scores


class Job(NamedTuple):
    """A level's search. A *lane* is a run of a node's drawn features that has one result."""

    rows: Ints
    starts: Ints
    terms: Floats
    labels: Ints
    tallies: Floats
    impurity: Floats  # empty if there is none
    state: Floats  # under constraints: each node's centre, the numbers that it inherits, and zeros
    keys: Keys
    lists: Ints
    histograms: Floats  # (bin, tally), node after node; empty if they are not kept
    bins: Ints  # where each feature's are in a node's histogram, then their number
    nodes: Ints  # those to search
    drawn: Ints  # (searched node, rank) features or -1; one row if it serves them all
    lanes: Ints  # of each rank that a node must search; the rest of `drawn` is in reserve
    features: int  # how many the tree has
    most_listed: int  # categories in a split
    skip: int
    first_wins: bool  # whether a lane's first feature with a split wins, not its best


Task: TypeAlias = tuple[int, int, int, int]
"""One thread's part of a job: its first node and the end of its nodes, then likewise its ranks."""


class Block(NamedTuple):
    """One thread's buffers."""

    target: int  # the candidates at which it is full
    cursor: Array
    slots: Array
    shared: Floats  # (slot, number): the known rows' tally, the left-out rows', the node's state
    groups: Floats
    keys: Ints  # each group's code; or from a list, the items either side of its end
    order: Floats  # each category's key, and later its place in their order
    below: Floats
    above: Floats
    scores: Floats
    table: Floats  # zeros, and left so
    packed: Ints  # two rows to sort in
    items: Ints  # two sorted lists
    counts: Ints  # of a radix sort's digits
    shares: Floats  # of each entry in a running sum
    classes: Floats  # its classes' weights and terms: zeros, and left so


@attrs.frozen(eq=False)
class Blocks:
    """The blocks of a fit. A thread takes one for a task, and then adds it to those to spare."""

    target: int
    width: int  # of a tally
    state: int  # how many numbers a node inherits
    longest: int  # the most entries in a slot
    codes: int  # the most in a feature
    listed: bool  # whether any has a sorted list, and so no codes
    spare: list[Block] = attrs.field(factory=list)
    rooms: list[Any] = attrs.field(factory=list)  # likewise, the sparse feeder's own buffers

    def new(self) -> Block:
        """Pages that are never written cost nothing."""
        target, width, longest = self.target, self.width, self.longest
        most = longest if self.listed else min(longest, self.codes + 3)  # groups in a slot
        groups = 4 * target + max(most, 2 * min(most, self.codes + 1)) + 8
        candidates = target + max(2 * most, 2 ** (MOST_FOR_EVERY_SUBSET - 1)) + 8
        table = aligned(max(min(self.codes + 1, _TABLE_NUMBERS // width), 3), width)
        table[:] = 0.0
        return Block(
            target=target,
            cursor=np.zeros(1, CURSOR),
            slots=np.empty(target, SLOT),
            shared=np.empty((target, 2 * width + self.state)),
            groups=aligned(groups, width),
            keys=np.empty(groups, np.int64),
            order=np.empty(groups),
            below=aligned(candidates, width),
            above=aligned(candidates, width),
            scores=np.empty(max(candidates, longest + 1)),
            table=table,
            packed=np.empty((2, longest), np.int64),
            items=np.empty((2, longest + 1), np.uint32),
            counts=np.empty(2**11, np.int64),
            shares=np.empty(longest),
            classes=np.zeros((2, 2 * width)),
        )
