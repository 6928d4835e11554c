"""A split that the caller states, put in the form that a criterion scores."""

from collections.abc import Iterator

import numpy as np

from treefold._basics.arrays import Ints
from treefold.criteria import Candidates, Rows
from treefold.criteria.layout import ROWS
from treefold.growth.entries import add_terms
from treefold.growth.level import Level
from treefold.growth.routing import branches_taken
from treefold.growth.splits import Found
from treefold.model.flat import Rules


def stated_candidate(level: Level, rule: Rules) -> tuple[Candidates, Ints]:
    """The one candidate that a rule makes at a level's first node, and its non-empty branches."""
    plan, data, layout = level.plan, level.plan.data, level.plan.objective.layout
    taken = branches_taken(plan.columns, level.entries, Found.stated(np.zeros(1, np.int64), rule))
    count = int(rule.branches[0])  # rows to be blended are tallied as one more branch
    tallies, owners = np.zeros((count + 1, layout.width)), taken.astype(np.int64) % (count + 1)
    add_terms(level.seen.terms, np.arange(len(taken)), owners, tallies)
    filled = tallies[:count, ROWS].nonzero()[0]

    def divisions(positions: Ints) -> Iterator[tuple[Rows, Ints]]:
        yield Rows(data, *level.entries.at(0))[taken >= 0], taken[None, taken >= 0]

    candidates = Candidates(
        layout.sums(tallies[filled, :, None]),
        np.ones(1, np.int64),
        layout.sums(tallies[filled].sum(axis=0)[:, None]),
        layout.sums(tallies[count, :, None]) if tallies[count, ROWS] else None,
        data.schema.features[rule.feature[0]],
        None,
        not np.isnan(rule.threshold[0]),
        divisions=divisions,
    )
    return candidates, filled
