"""Boosting on partitions. The scores stay on the workers, and a level is one exchange."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cached_property, partial, reduce
from operator import add
from typing import Any, NamedTuple, Self, cast

import attrs
import numpy as np
from dask.sizeof import sizeof

from treefold._basics.arrays import Floats, Ints
from treefold._basics.chance import Keys, branched, key_of
from treefold._basics.recursion import run as run_recursion
from treefold._parallel.threads import Threads
from treefold.categories.encoding import Encoding
from treefold.criteria.layout import ROWS
from treefold.data.dataset import Dataset
from treefold.data.encoding import conform
from treefold.data.schema import Label, Schema
from treefold.ensembles.boosting import Boosting
from treefold.ensembles.rounds import ROW_LOTS, Booster, Round
from treefold.ensembles.scores import Scored
from treefold.ensembles.starting import reweighted
from treefold.errors import StrategyError
from treefold.growth.entries import NO_ENTRIES, NO_LABELS, NO_NUMBERS, NO_TERMS, Entries, Terms
from treefold.growth.formulas import checked
from treefold.growth.gradients import Gradients
from treefold.growth.grow import grow
from treefold.growth.histograms import NO_HISTOGRAMS
from treefold.growth.level import Level, roots
from treefold.growth.objectives import Observation
from treefold.growth.plan import Plan
from treefold.growth.planning import in_numpy
from treefold.growth.splits import Found
from treefold.limiting import constrained
from treefold.losses import Loss
from treefold.model.ensembles import Boosted
from treefold.model.tree import Tree, flat_form
from treefold.partitions.cluster import Spread
from treefold.partitions.frames import Partitioned
from treefold.partitions.kernels import Cells, Request, Route, add_leaves, descended, tallied
from treefold.partitions.sampling import Draw, Orderer, Orders, each_plus
from treefold.partitions.searching import MOST_NUMBERS, Searched, on_sums
from treefold.partitions.shards import Shard, Table, Targets

REBASE = 100
"""Rounds after which scores are summed afresh, so that Dask can forget how the last came about."""

TASK_ROWS, _MOST_LAG = 1_500_000, 6  # so many rows go down a split in the time that a task costs

_Factors = Mapping[Label, float] | None


@attrs.frozen(kw_only=True, repr=False)
class OnPartitions(Boosting):
    """It is given the table's stand-in as its data, and as `validation` if that is `held_out`."""

    table: Table
    held_out: Partitioned | None

    def _rounds(
        self, start: Boosted[Label], data: Dataset[Label], encodings: Sequence[Encoding],
        scored: Scored, threads: Threads,
    ) -> Iterator[Round]:  # fmt: skip
        table, count = self.table, len(scored.scores)
        factors = self._class_factors(table.stand_in)
        shards = table.shards.map(partial(_reweighted, factors)) if factors else table.shards
        encodings, coded = _encoded(table, shards, self.seed, count)
        booster = self._booster(data, encodings, scored.loss, threads)
        drawn, plans = max(round(self.sample * table.rows), 1), list(map(on_sums, booster.plans))
        first = shards.map(partial(_scored, scored.loss, start.intercept))
        scores = _Scores.beside(scored, first, _plus_routes, coded)
        lag = min(TASK_ROWS * len(shards.groups) // table.rows, _MOST_LAG)
        for number in range(self.rounds):
            key = branched(key_of(self.seed), number)
            draw = Draw.of(table, branched(key, ROW_LOTS), drawn) if drawn < table.rows else None
            task = scores.now.map(partial(_derived, draw), shards)
            rows = [_Rows(coded[score % len(coded)], task, score, lag) for score in range(count)]
            growing = partial(_grown, booster, plans, rows, key)
            trees = checked(growing, booster.plan.objective.criterion)
            scores = scores.after(
                [_step(tree, plans[at % len(plans)]) for at, tree in enumerate(trees)]
            )
            plans = [plan._replace(checks_axes=False) for plan in plans]
            yield Round(booster.with_sets(trees), scores)

    def _judged(
        self, loss: Loss, data: Dataset[Label], factors: _Factors, intercept: Sequence[float]
    ) -> Scored:
        local, client = super()._judged(loss, data, factors, intercept), self.table.shards.client
        if self.held_out is None:
            return local
        judging = partial(_held_out, data.schema, loss, factors, intercept)
        return _Scores.beside(local, self.held_out.read(client, judging).grouped(), _plus_trees, [])

    def _check_scale(self, data: Dataset[Label], scored: Scored) -> None:
        super()._check_scale(self.table.counted(data), scored)


@attrs.frozen(eq=False)
class _Scores(Scored):
    """`adding(rounds, scored, *inputs)` adds some rounds' trees to one partition's scores."""

    first: Spread[Scored | None]
    now: Spread[Scored | None]
    adding: Callable[..., Scored | None]
    inputs: Sequence[Spread[Shard]]
    rounds: tuple[object, ...] = ()

    @classmethod
    def beside(cls, local: Scored, first: Spread[Any], *rest: Any) -> Self:
        return cls(local.loss, local.data, local.y, local.scores, first, first, *rest)

    def after(self, trees: object) -> Self:
        rounds = (*self.rounds, trees)
        base, new = (self.now, rounds[-1:]) if len(rounds) % REBASE else (self.first, rounds)
        now = base.map(partial(self.adding, new), *self.inputs)
        return attrs.evolve(self, now=now, rounds=rounds)

    def plus(self, trees: Sequence[Tree[float]], threads: Threads) -> Self:
        return self.after(trees)

    def mean_loss(self, threads: Threads) -> float:
        total, weight = self.now.total(_loss, add)
        if not weight:
            raise StrategyError("Every weight in the validation set is zero. Give some a weight.")
        return float(total / weight)


def _size(scored: Scored) -> int:
    return scored.scores.nbytes + (
        0 if isinstance(scored.data, Targets) else int(sizeof(scored.data))
    )


class _Task(NamedTuple):
    """A partition's part of a round."""

    terms: Floats  # (score, row, tally)
    entries: Entries


@attrs.frozen(eq=False, slots=False)
class _Rows(Searched):
    """A level's entries are kept by tasks of their own only if that costs less than to repeat them.

    Attributes:
        lag: How many levels' splits the rows may go down afresh for each table.
        kept: The entries of some level above; none for the root's.
        routes: The splits since then.
    """

    shards: Spread[Shard]
    task: Spread[_Task]
    score: int
    lag: int
    kept: Sequence[Spread[Entries]] = ()
    routes: Sequence[Route] = ()
    root: Floats = NO_HISTOGRAMS

    @cached_property
    def start(self) -> tuple[Sequence[Spread[Entries]], Sequence[Route]]:
        """`kept` and `routes`, within the lag. A level that is never searched never asks."""
        if len(self.routes) <= self.lag:
            return self.kept, self.routes
        return [self.task.map(partial(_descended, self.routes), self.shards, *self.kept)], ()

    def observe(self, plan: Plan, above: Found | None) -> Observation:
        return plan.objective.observe(NO_ENTRIES, above, plan.threads)

    def descend(self, plan: Plan, found: Found) -> "_Rows":
        (kept, routes), route = self.start, Route(found.splits, found.listed, plan.bins)
        return attrs.evolve(self, kept=kept, routes=(*routes, route))

    def histograms(self, plan: Plan, seen: Observation, found: Found, above: Floats) -> Floats:
        """Only the smaller of two children is filled; the other is their parent's less that."""
        if not self.routes:
            return self.root
        if not above.size or len(seen.plain) * plan.bins[-1] * 4 > MOST_NUMBERS:
            return NO_HISTOGRAMS
        sizes = seen.plain[:, ROWS].reshape(-1, 2)
        smaller = 2 * np.arange(len(sizes)) + sizes.argmin(axis=1)
        below = self.tables(plan, smaller, len(seen.plain))
        parents = above.reshape(-1, *below.shape[1:])
        for parent, node in zip(found.splits["node"].tolist(), smaller.tolist(), strict=True):
            np.subtract(parents[parent], below[node], out=below[node ^ 1])
        return below.reshape(-1, 4)

    def tables(self, plan: Plan, nodes: Ints, count: int) -> Floats:
        """(node, bin, tally), with zeros for all but `nodes`."""
        cells = self._cells(Request(nodes, plan.features[None], plan.bins, 4))
        tables = np.zeros((count * plan.bins[-1], 4))
        tables.view("V32")[cells.places] = cells.tallies.view("V32")
        return tables.reshape(count, -1, 4)

    def cells(self, level: Level, request: Request) -> Cells:
        return self._cells(request)

    def _cells(self, request: Request) -> Cells:
        kept, routes = self.start
        filling = partial(_cells, request, self.score, routes)
        return self.task.total(filling, Cells.plus, self.shards, *kept)


def _grown(
    booster: Booster, plans: Sequence[Plan], rows: Sequence[_Rows], key: Keys, native: bool
) -> list[Tree[float]]:
    """A round's trees. Threads let one tree's tables be filled while another's are searched."""

    def tree(own: _Rows) -> Tree[float]:
        plan = plans[own.score % len(plans)]
        plan, keys = booster.drawing(plan if native else in_numpy(plan), key, own.score)
        (root,), first = own.tables(plan, np.zeros(1, np.int64), 1), plan.features[0]
        total = root[None, plan.bins[first] : plan.bins[first + 1]].sum(axis=1)
        gradients = cast(Gradients, plan.objective).of(NO_TERMS, total)
        plan = plan._replace(objective=gradients, threads=plan.threads.alone())
        layers = run_recursion(grow(roots(plan, attrs.evolve(own, root=root), keys)))
        return constrained(booster.trimmed(plan, layers), plan.heritage)

    return booster.plan.threads.map(tree, rows)


def _encoded(
    table: Table, shards: Spread[Shard], seed: int, scores: int
) -> tuple[Sequence[Encoding], Sequence[Spread[Shard]]]:
    """One encoding and the rows in it, or one for each class that has a score."""
    if not (orderer := Orderer.of(table)).counts:
        return [table.blank], [shards]
    sums = shards.total(partial(_sums, orderer, seed), each_plus)
    classes = range(scores) if scores > 1 else [None]
    each = [orderer.ordered(table.blank, seed, sums, own) for own in classes]
    return [own[0] for own in each], [shards.map(partial(_recoded, own[1])) for own in each]


def _step(tree: Tree[float], plan: Plan) -> tuple[Route, Floats]:
    """A finished tree's splits in terms of codes, and its nodes' values."""
    flat, info = flat_form(tree), plan.columns.info
    found = Found.stated(nodes := flat.rules.branches.nonzero()[0], flat.rules.take(nodes))
    for split in (split for split in found.splits if not split["listed"]):
        high = plan.columns.high[info["first"][split["feature"]] :][
            : info["width"][split["feature"]]
        ]
        split["code"] = high.searchsorted(split["low"], side="right") - 1
    return Route(found.splits, found.listed, plan.bins), flat.summaries.value


def _reweighted(factors: Mapping[Label, float], shard: Shard) -> Shard:
    each = np.array([factors[label] for label in shard.data.classes], np.float64)
    weights = shard.data.weights * each[shard.data.y]
    return shard._replace(data=Targets(**shard.data.fields | {"weights": weights}))


def _sums(orderer: Orderer, seed: int, shard: Shard) -> list[Floats]:
    return orderer.sums(seed, shard, np.arange(len(shard.codes)), shard.data.weights)


def _recoded(orders: Orders, shard: Shard) -> Shard:
    return shard._replace(codes=orders.codes(shard, np.arange(len(shard.codes))), wide={})


def _scored(loss: Loss, intercept: Sequence[float], shard: Shard) -> Scored:
    return Scored.of(loss, shard.data, intercept)


def _held_out(
    schema: Schema[Label], loss: Loss, factors: _Factors,
    intercept: Sequence[float], number: int, data: Dataset[Label],
) -> Scored | None:  # fmt: skip
    data = conform(data, schema, "validation set", "training")
    return Scored.of(loss, reweighted(data, factors), intercept) if len(data) else None


def _plus_routes(rounds: Sequence[Sequence[Any]], scored: Scored, *shards: Shard) -> Scored:
    scores = scored.scores.copy()
    for steps in rounds:
        for score, (route, values) in enumerate(steps):
            add_leaves(shards[score % len(shards)].codes, route, values, scores[score])
    return scored.at(scores)


def _plus_trees(rounds: Sequence[Sequence[Tree[float]]], scored: Scored | None) -> Scored | None:
    for trees in rounds:
        scored = scored and scored.plus(trees, Threads())
    return scored


def _loss(scored: Scored | None) -> Floats:
    return (
        np.array([scored.mean_loss(Threads()), 1]) * scored.weights.sum() if scored else np.zeros(2)
    )


def _derived(draw: Draw | None, scored: Scored, shard: Shard) -> _Task:
    terms, count = scored.terms(Threads())[0], len(shard.codes)
    if not scored.loss.rowwise and (few := min(count // 2, 64)):
        alone = attrs.evolve(scored, y=scored.y[..., :few], scores=scored.scores[:, :few])
        if not np.allclose(alone.terms(Threads())[0], terms[:, :few], 1e-9, 0):
            raise StrategyError(
                f"{scored.loss!r} gives a row other derivatives among other rows, so partitions "
                "cannot add them up. Make it treat each row on its own."
            )
    rows = np.arange(count, dtype=np.uint32)
    rows = rows if draw is None else rows[draw.among(shard.positions)]
    return _Task(terms, Entries(rows, NO_NUMBERS, np.array([0, len(rows)])))


def _descended(routes: Sequence[Route], task: _Task, shard: Shard, *kept: Entries) -> Entries:
    return reduce(partial(descended, shard.codes), routes, kept[0] if kept else task.entries)


def _cells(
    request: Request, score: int, routes: Sequence[Route], task: _Task, shard: Shard, *kept: Entries
) -> Cells:
    entries, terms = _descended(routes, task, shard, *kept), Terms(task.terms[score], NO_LABELS)
    return tallied(shard.codes, entries, terms, True, request)


sizeof.register(Scored, _size)
