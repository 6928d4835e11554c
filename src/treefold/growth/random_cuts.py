"""The search of extremely randomised trees: one uniformly random threshold per feature."""

from typing import Self

import attrs
import numpy as np

from treefold._basics.arrays import Floats, Ints, offsets
from treefold._basics.chance import branched, uniform
from treefold._native.kernel import at, kernel
from treefold.data.dataset import Dataset
from treefold.data.schema import Label
from treefold.growth.entries import Groups, Slots
from treefold.growth.search import Frontier, Search, Shortcut, category_codes, plain_cells
from treefold.model.flat import leaf_rules

_LARGEST = np.finfo(np.float64).max


@attrs.frozen(eq=False)
class RandomSearch(Search):
    """Two groups, either side of the drawn threshold, whose bits are their key."""

    @classmethod
    def of(cls, data: Dataset[Label]) -> Self:
        cells = plain_cells(data)
        return cls(cells, category_codes(data, cells.widths))

    def numeric_groups(self, frontier: Frontier, slots: Slots, skip: Shortcut | None) -> Groups:
        count, entries = len(slots.node), frontier.entries
        low, high = np.empty((2, count))
        _find_range(self.cells.matrix, entries.rows, entries.starts, *slots, low, high)
        share = uniform(branched(frontier.keys[slots.node], -1 - slots.feature))
        cut = low.clip(-_LARGEST, _LARGEST) * (1 - share) + high.clip(-_LARGEST, _LARGEST) * share
        cut = np.where((low <= cut) & (cut < high), cut, low)
        three = np.full(count, 3, np.int32)  # below, above and missing
        rules = leaf_rules(count)._replace(
            feature=slots.feature.astype(np.int32), threshold=cut, branches=three, missing=three - 1
        )
        tallies = self.branch_tallies(frontier, slots.node, rules)
        sizes = (low <= high).astype(np.int64) + (low < high)
        known, keys = tallies[::3] + tallies[1::3], cut.repeat(3).view(np.int64)
        return Groups(slots, offsets(three)[:-1], sizes, tallies, keys, known, tallies[2::3].copy())

    def gap(
        self, frontier: Frontier, features: Ints, before: Ints, after: Ints
    ) -> tuple[Floats, Floats]:
        cut = before.view(np.float64)
        return cut, np.nextafter(cut, np.inf)


@kernel
def _find_range(
    matrix: Floats, rows: Ints, starts: Ints, nodes: Ints, features: Ints, low: Floats, high: Floats
) -> None:
    for slot in range(len(nodes)):
        column, least, most = matrix[features[slot]], np.inf, -np.inf
        for entry in range(starts[nodes[slot]], starts[nodes[slot] + 1]):
            value = column[rows[at(entry)]]
            least = value if value < least else least
            most = value if value > most else most
        low[slot], high[slot] = least, most
