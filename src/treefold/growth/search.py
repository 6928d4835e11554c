"""The one interface behind exact, histogram and random search."""

from abc import ABC, abstractmethod
from functools import cached_property
from typing import NamedTuple, Self

import attrs
import numpy as np

from treefold._basics.arrays import Array, Floats, Ints, read_only
from treefold._basics.chance import Keys
from treefold._parallel.threads import Threads
from treefold.data.dataset import Dataset
from treefold.data.schema import Categorical, Label
from treefold.growth.entries import Entries, Groups, Slots, Terms
from treefold.growth.gathering import Source, gathered
from treefold.growth.routing import Cells, Routing, branches_taken
from treefold.growth.tallying import branch_tallies
from treefold.model.flat import Rules


class Frontier(NamedTuple):
    """The nodes of one level, as a search sees them."""

    entries: Entries
    terms: Terms
    open: Ints  # the nodes that will be searched
    keys: Keys  # each node's source of randomness; empty if nothing is random
    features: Ints  # those that the tree may use, ascending


class Guide(NamedTuple):
    """Permission to skip the cuts that a running sum shows to be beaten."""

    logs: bool  # whether a class's term is c log c, and not c²
    totals: Floats  # (node, tally)
    contest: bool  # whether a cut may be beaten by another feature's


class Shortcut(NamedTuple):
    """Permission to skip cuts inside a run of one class, but for those this near either end."""

    rows: int
    weight: float
    guide: Guide | None = None


@attrs.frozen(eq=False)
class Search(ABC):
    """Tallies a level's rows in groups along each feature. A new one is made for each level."""

    cells: Cells
    codes: Array
    """(feature, row) categories or bins, for the features that have a width."""

    @abstractmethod
    def gap(
        self, frontier: Frontier, features: Ints, before: Ints, after: Ints
    ) -> tuple[Floats, Floats]:
        """The values either side of a cut, from the keys of the groups before and after it."""

    def source(self, frontier: Frontier, slots: Slots) -> Source:
        """What the kernels gather these slots' groups from."""
        return Source(self.codes, self.cells.widths)

    def category_groups(self, frontier: Frontier, slots: Slots) -> Groups:
        """A group for each category present, with its code as its key."""
        most = int(self.extent(frontier, slots)[0].sum())
        return gathered(self.source(frontier, slots), frontier.entries, frontier.terms, slots, most)

    def numeric_groups(self, frontier: Frontier, slots: Slots, skip: Shortcut | None) -> Groups:
        """Groups in ascending order of value."""
        return self.category_groups(frontier, slots)

    def extent(self, frontier: Frontier, slots: Slots) -> tuple[Ints, Ints]:
        """For each slot: a bound on its number of groups, and a measure of its work."""
        sizes, widths = frontier.entries.sizes[slots.node], self.cells.widths[slots.feature]
        most = np.where(widths > 0, np.minimum(sizes, widths), sizes)
        return most, most + (sizes >> 1) + 10

    @cached_property
    def most_codes(self) -> int:
        return int(self.cells.widths.max(initial=0))

    def shared(self, threads: Threads) -> Self:
        """With whatever many trees have in common worked out once."""
        return self

    def at_roots(self, frontier: Frontier, threads: Threads) -> Self:
        """The search for a first level."""
        return self

    def below(
        self, above: Frontier, routing: Routing, frontier: Frontier, threads: Threads
    ) -> Self:
        """The search for the next level."""
        return self

    @property
    def tracks_entries(self) -> bool:
        """Whether `below` needs to know where each entry went."""
        return False

    def in_cell_units(self, rules: Rules) -> Rules:
        """The rules with thresholds that can be compared with `cells`."""
        return rules

    def branch_tallies(self, frontier: Frontier, nodes: Ints, rules: Rules) -> Floats:
        """(branch, tally) for each rule at its node, end to end, without rows to be blended."""
        taken = branches_taken(self.cells, frontier.entries, nodes, self.in_cell_units(rules))
        return branch_tallies(frontier.entries, frontier.terms, nodes, taken, rules.branches)


def plain_cells(data: Dataset[Label]) -> Cells:
    """The data's own values."""
    widths = [len(c.values) if isinstance(c, Categorical) else 0 for c in data.schema.features]
    return Cells(read_only(data.x), np.array(widths, np.int64), np.full(len(widths), np.nan))


def category_codes(data: Dataset[Label], widths: Ints, most: int = 0) -> Array:
    """(feature, row) codes, in a type that also holds `most`. Numeric features' are left at 0."""
    codes = np.zeros(data.x.shape, np.min_scalar_type(int(widths.max(initial=most))))
    for feature in widths.nonzero()[0].tolist():
        codes[feature] = np.fmin(data.x[feature], widths[feature])
    return codes
