"""The client's side of a level: it asks the workers for tables, and has the scan search them."""

from abc import abstractmethod
from collections.abc import Iterator
from functools import partial
from itertools import pairwise
from typing import Any, NoReturn

import attrs
import numpy as np

from treefold._basics.arrays import Floats, Ints
from treefold.criteria import Candidates
from treefold.criteria.layout import ROWS
from treefold.errors import StrategyError
from treefold.growth.choosing import best_splits, drawn_at
from treefold.growth.entries import NO_TERMS, Entries
from treefold.growth.formulas import Scorer
from treefold.growth.level import Level, Remote
from treefold.growth.objectives import Observation
from treefold.growth.plan import Plan
from treefold.growth.splits import Found
from treefold.partitions.kernels import Cells, Request

MOST_NUMBERS = 2**22
"""In the tables that are asked for, or searched, at a time."""


class Searched(Remote):
    """Rows on workers, of which the scan sees only tables."""

    @abstractmethod
    def cells(self, level: Level, request: Request) -> Cells: ...

    def best_splits(self, level: Level) -> Found:
        """A node that its drawn features cannot split is searched again with all, to draw on."""
        plan, nodes = level.plan, level.open
        if level.histograms.size or not nodes.size:
            return best_splits(_without_rows(level))
        drawn = np.sort(drawn_at(level, nodes, plan.draws))
        found = Found.joined(list(self._batches(level, nodes, drawn)))
        if plan.draws >= plan.features.size:
            return found
        unsplit = np.setdiff1d(nodes, found.splits["node"])
        found = Found.joined([found, *self._batches(level, unsplit, plan.features[None])])
        return found.take(found.splits["node"].argsort())

    def _batches(self, level: Level, nodes: Ints, features: Ints) -> Iterator[Found]:
        bins, width = level.plan.bins, level.plan.objective.layout.width
        rows, each = level.seen.plain[nodes, ROWS].astype(np.int64), int(bins[-1])
        sizes = np.minimum(np.diff(bins)[features], rows[:, None]).sum(axis=1) * width
        firsts = np.flatnonzero(np.diff((sizes.cumsum() - sizes) // MOST_NUMBERS, prepend=-1))
        step = max(MOST_NUMBERS // (each * width), 1)
        tables = np.zeros((min(step, len(nodes)) * each, width))
        for first, end in pairwise([*firsts.tolist(), len(nodes)]):
            own = features[first:end] if len(features) > 1 else features
            cells = self.cells(level, Request(nodes[first:end], own, bins, width))
            for some in (nodes[at : min(at + step, end)] for at in range(first, end, step)):
                span = slice(*cells.places.searchsorted([some[0] * each, (some[-1] + 1) * each]))
                owners, places = np.divmod(cells.places[span], each)
                places += some.searchsorted(owners) * each
                tables[places] = cells.tallies[span]
                found = best_splits(_without_rows(_only(level, some, tables[: len(some) * each])))
                tables[places] = 0.0
                found.splits["node"] = some[found.splits["node"]]
                yield found


def on_sums(plan: Plan) -> Plan:
    """A plan of a stand-in's, made to search the true rows' tables."""
    return plan._replace(scorer=_OfSums(*attrs.astuple(plan.scorer, recurse=False)), skip=0)


class _OfSums(Scorer):
    def candidates(self, *arguments: Any, **_: Any) -> Candidates:
        refusal = partial(refuse_rows, self.objective.criterion)
        branches, runs, shared, feature = arguments[:4]
        return super().candidates(branches, runs, shared, feature, refusal, refusal)


def refuse_rows(criterion: object, *_: object) -> NoReturn:
    raise StrategyError(
        f"{criterion!r} reads raw rows, but those of a Dask frame stay on their workers. Use a "
        "criterion of sums, under @impurity or @split_score."
    )


def _only(level: Level, nodes: Ints, histograms: Floats) -> Level:
    """Some nodes as a level of their own."""

    def own(each: Any) -> Any:
        return each[nodes] if isinstance(each, np.ndarray) and len(each) else each

    seen, keys, state = Observation(*map(own, level.seen)), own(level.keys), own(level.state)
    every = np.arange(len(nodes))
    return level._replace(seen=seen, open=every, keys=keys, state=state, histograms=histograms)


def _without_rows(level: Level) -> Level:
    """With histograms, the scan reads of the entries only how many categories they can have."""
    starts = np.arange(len(level.seen.mixed) + 1) * max(level.plan.most_categories, 1)
    entries = Entries(np.zeros(starts[-1], np.uint32), np.ones(starts[-1]), starts)
    return level._replace(entries=entries, seen=level.seen._replace(terms=NO_TERMS))
