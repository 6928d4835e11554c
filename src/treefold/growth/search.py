"""The one interface behind exact, histogram and random search."""

from abc import ABC, abstractmethod
from typing import NamedTuple, Self

import attrs
import numpy as np

from treefold._arrays import Floats, Ints, read_only
from treefold._chance import Keys
from treefold._threads import Threads
from treefold.data.dataset import Dataset
from treefold.data.schema import Categorical, Label
from treefold.growth.entries import Entries, Groups, Slots, Terms
from treefold.growth.routing import Cells, Routing, branches_taken
from treefold.growth.tallying import branch_tallies, coded_groups
from treefold.model.flat import Rules


class Frontier(NamedTuple):
    """The nodes of one level, as a search sees them."""

    entries: Entries
    terms: Terms
    open: Ints  # the nodes that will be searched
    keys: Keys  # each node's source of randomness; empty if nothing is random
    features: Ints  # those that the tree may use, ascending


class Shortcut(NamedTuple):
    """Permission to skip cuts inside a run of one class, but for those this near either end."""

    rows: int
    weight: float


@attrs.frozen(eq=False)
class Search(ABC):
    """Tallies a level's rows in groups along each feature. A new one is made for each level."""

    cells: Cells

    @abstractmethod
    def numeric_groups(self, frontier: Frontier, slots: Slots, skip: Shortcut | None) -> Groups:
        """Groups in ascending order of value."""

    @abstractmethod
    def gap(
        self, frontier: Frontier, slots: Slots, before: Floats, after: Floats
    ) -> tuple[Floats, Floats]:
        """The values either side of a cut, from the keys of the groups before and after it."""

    def category_groups(self, frontier: Frontier, slots: Slots) -> Groups:
        """A group for each category present, with its code as its key."""
        return coded_groups(*self.cells[:2], frontier.entries, frontier.terms, slots)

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

    def effort(self, frontier: Frontier, slots: Slots) -> Ints:
        """A bound on each slot's number of groups, which is also a measure of its work."""
        return frontier.entries.sizes[slots.node]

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


def numeric_features(data: Dataset[Label]) -> Ints:
    return np.flatnonzero([not isinstance(column, Categorical) for column in data.schema.features])
