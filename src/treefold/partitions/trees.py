"""Trees and forests on partitions. A level is observed in one exchange, and searched in another."""

from collections.abc import Sequence
from functools import partial
from typing import Any, NamedTuple, cast

import attrs
import numpy as np
from toolz import concat, partition_all

from treefold._basics.arrays import Bools, Floats, Ints
from treefold._basics.chance import Keys, branched, key_of
from treefold._basics.recursion import run as run_recursion
from treefold._parallel.threads import Threads
from treefold.categories.encoding import Encoding, warn_of_many_categories
from treefold.categories.orders import FOLDS
from treefold.categories.sets import with_sets
from treefold.criteria import Rows, divide
from treefold.criteria.layout import ROWS, WEIGHT
from treefold.data.schema import Label
from treefold.ensembles.bagging import Bagging, Nursery
from treefold.ensembles.bags import ROW_LOTS, draw_rows, tree_seeds
from treefold.errors import StrategyError
from treefold.fitting import Run
from treefold.growth.entries import NO_NUMBERS, NO_TERMS, Entries
from treefold.growth.finishing import finished
from treefold.growth.formulas import checked
from treefold.growth.grow import grow
from treefold.growth.level import Level, roots
from treefold.growth.objectives import NO_NODES, Observation, Target
from treefold.growth.plan import Plan
from treefold.growth.planning import in_numpy, plan_for
from treefold.growth.settings import Unchosen
from treefold.growth.splits import Found
from treefold.learner import TreeLearner
from treefold.limiting import constrained, within_leaves
from treefold.model.costs import costs_for
from treefold.model.ensembles import Forest
from treefold.model.flat import Flat
from treefold.model.tree import Tree, packed_tree
from treefold.partitions.cluster import Spread
from treefold.partitions.kernels import Cells, Request, Route, descended, tallied
from treefold.partitions.sampling import Draw, Orderer, Orders, each_plus
from treefold.partitions.searching import Searched, on_sums
from treefold.partitions.shards import Shard, Table
from treefold.preparing import prepared
from treefold.pruning.training import NoTraining, apply_pruners

_BATCH = 2**22  # entries, or sums of categories, in the trees that grow together
_MEAN, _SPREAD = 2, 3  # among the plain numbers of a regression's node


def lone_tree(learner: TreeLearner, table: Table, run: Run) -> Tree[Label]:
    counted = table.counted(table.stand_in)
    learner = prepared(learner, learner.prune, counted)
    if isinstance(learner.categories, Unchosen):
        warn_of_many_categories(counted)
    with run.reporting(counted.weights.sum(), "Growing") as advance:
        plan = _plan(learner, table, run.threads, 1)._replace(advance=advance)
        return _grown(learner, table, plan, [_Bag(learner.seed or 0, table.rows)], None)[0]


def forest(settings: Bagging, table: Table, run: Run) -> Forest[Label]:
    learner = cast(TreeLearner, settings.learner)
    counted = table.counted(table.stand_in)
    learner = prepared(learner, learner.prune, counted, settings.trees)
    nursery = Nursery(attrs.evolve(settings, learner=learner), counted, None)
    plan = _plan(nursery.learner, table, run.threads, settings.trees)
    sums = FOLDS * (len(counted.classes) + 5) * sum(Orderer.of(table).counts.values())
    size = 1 if settings.per == "tree" or learner.max_leaves else _BATCH // (table.rows + sums)

    def bag(seed: int) -> _Bag:
        if settings.bootstrap or nursery.draws == table.rows:
            return _Bag(seed, table.rows, nursery.draws * settings.bootstrap)
        key = branched(key_of(seed), ROW_LOTS)
        return _Bag(seed, table.rows, 0, Draw.of(table, key, nursery.draws))

    trees: list[Tree[Label]] = []
    numbers = settings.first + settings.trees
    with run.reporting(settings.trees, "Forest") as advance:
        for seeds in partition_all(size or 1, tree_seeds(settings.seed, numbers)[settings.first :]):
            own = plan._replace(features=nursery.features(seeds[0]))
            keys = np.concatenate(list(map(key_of, seeds)))
            trees += _grown(learner, table, own, list(map(bag, seeds)), keys)
            advance(len(seeds))
    costs = trees[0].costs if settings.voting == "average" else None
    return Forest(tuple(trees), voting=settings.voting, costs=costs)


def _plan(learner: TreeLearner, table: Table, threads: Threads, trees: int) -> Plan:
    data, learner = table.blank.training(table.stand_in), attrs.evolve(learner, bins=table.edges)
    return on_sums(plan_for(learner, data, threads, trees=trees * table.rows / len(data)))


class _Bag(NamedTuple):
    """A tree's sample: so many `draws` with replacement, or a `draw` without, or every row."""

    seed: int
    rows: int
    draws: int = 0
    draw: Draw | None = None

    def of(self, shard: Shard) -> tuple[Ints, Floats]:
        times = np.full(len(shard.codes), int(not self.draws))
        draw_rows(branched(key_of(self.seed), ROW_LOTS), self.draws, self.rows, shard.first, times)
        rows = (times if self.draw is None else self.draw.among(shard.positions)).nonzero()[0]
        return rows, shard.data.weights[rows] * times[rows]


def _grown(
    learner: TreeLearner, table: Table, plan: Plan, bags: Sequence[_Bag], keys: Keys | None
) -> list[Tree[Label]]:
    """Some trees, a level of all of them at a time."""
    shards, schema, seeds = table.shards, table.stand_in.schema, [bag.seed for bag in bags]
    samples, orderer = shards.map(partial(_sampled, bags)), Orderer.of(table)
    encodings: Sequence[Encoding] = [table.blank] * len(bags)
    if orderer.counts:
        sums = samples.total(partial(_sums, orderer, seeds), each_plus, shards)
        each = map(
            partial(orderer.ordered, table.blank), seeds, partition_all(len(orderer.counts), sums)
        )
        encodings, orders = zip(*each, strict=True)
        shards = samples.map(partial(_resampled, orders), shards)
    target = cast(Any, plan.objective)
    planting = partial(_planted, attrs.evolve(target, data=None), bool(orderer.counts))
    rows = _Rows(shards, samples.map(planting, shards))

    def flats(native: bool) -> list[Flat]:
        own = plan if native else in_numpy(plan)
        return finished(own, [run_recursion(grow(roots(own, rows, keys)))])

    trees = []
    for flat, encoding in zip(checked(flats, learner.criterion), encodings, strict=True):
        tree = packed_tree(flat, schema, costs_for(learner.costs, table.stand_in))
        tree = within_leaves(with_sets([tree], encoding, schema)[0], plan)
        tree = apply_pruners([learner.tidy, learner.prune], tree, NoTraining())
        trees.append(constrained(tree, plan.heritage))
    return trees


class _Part(NamedTuple):
    """A partition's part of a level."""

    target: Target
    entries: Entries
    seen: Observation

    @classmethod
    def of(cls, target: Target, entries: Entries) -> "_Part":
        return cls(target, entries, target.observe(entries, None, Threads()))


class _Totals(NamedTuple):
    """Of an `Observation`."""

    plain: Floats
    tallies: Floats
    doubtful: Bools


@attrs.frozen(eq=False)
class _Rows(Searched):
    shards: Spread[Shard]
    parts: Spread[_Part]

    def observe(self, plan: Plan, above: Found | None) -> Observation:
        target = cast(Target, plan.objective)
        plus = partial(_both, bool(plan.data.classes), target.layout.count)
        plain, tallies, doubtful = self.parts.total(_totals, plus)
        mixed = (plain[:, 2:] > 0).sum(axis=1) > 1 if plan.data.classes else plain[:, _SPREAD] > 0
        if _is_centred(target):
            squares = plain[:, WEIGHT] * plain[:, _SPREAD] ** 2
            tallies = np.column_stack([plain[:, :2], 0 * squares, squares])
        doubtful = doubtful & ~mixed if target.statistics else NO_NODES
        impurity = target.impurities(tallies)
        return Observation(NO_TERMS, tallies, mixed, impurity, plain, NO_NUMBERS, doubtful)

    def descend(self, plan: Plan, found: Found) -> "_Rows":
        step = partial(_descended, Route(found.splits, found.listed, plan.bins))
        return _Rows(self.shards, self.parts.map(step, self.shards))

    def cells(self, level: Level, request: Request) -> Cells:
        means = level.seen.plain[request.nodes, _MEAN]
        return self.parts.total(partial(_cells, request, means), Cells.plus, self.shards)


def _is_centred(target: Target) -> bool:
    return not target.data.classes and target.statistics is None


def _sampled(bags: Sequence[_Bag], shard: Shard) -> Entries:
    return Entries.of(*(bag.of(shard) for bag in bags))


def _sums(orderer: Orderer, seeds: Sequence[int], samples: Entries, shard: Shard) -> list[Floats]:
    each = (orderer.sums(seed, shard, *_sample(samples, at)) for at, seed in enumerate(seeds))
    return list(concat(each))


def _sample(samples: Entries, tree: int) -> tuple[Ints, Floats]:
    rows, weights = samples.at(tree)
    return rows.astype(np.int64), weights


def _resampled(orders: Sequence[Orders], samples: Entries, shard: Shard) -> Shard:
    """Each tree has its own copy of its rows, with its own levels."""
    codes = [own.codes(shard, _sample(samples, at)[0]) for at, own in enumerate(orders)]
    return Shard.of(shard.data, samples.rows, np.concatenate(codes), {}, shard.first)


def _planted(target: Target, is_resampled: bool, samples: Entries, shard: Shard) -> _Part:
    if is_resampled:
        samples = samples._replace(rows=np.arange(len(samples.rows), dtype=np.uint32))
    target = attrs.evolve(target, data=shard.data)
    if (statistics := target.statistics) and (few := min(len(samples.rows) // 2, 64)):
        rows = Rows(shard.data, samples.rows, samples.weights)
        if not np.allclose(statistics(rows[:few]), statistics(rows)[:, :few], 1e-9, 0):
            raise StrategyError(
                f"{statistics!r} gives a row other statistics among other rows, so partitions "
                "cannot add them up. Make it treat each row on its own."
            )
    return _Part.of(target, samples)


def _descended(route: Route, part: _Part, shard: Shard) -> _Part:
    return _Part.of(part.target, descended(shard.codes, part.entries, route))


def _totals(part: _Part) -> _Totals:
    seen = part.seen
    return _Totals(
        seen.plain, seen.tallies, seen.doubtful if seen.doubtful.size else seen.mixed & False
    )


def _both(has_classes: bool, count: int, first: _Totals, second: _Totals) -> _Totals:
    """Means and spreads are pooled as by Chan, Golub and LeVeque, which loses no precision."""
    plain, a, b = first.plain + second.plain, first.plain, second.plain
    with np.errstate(all="ignore"):
        this, that = (t[:, 2 : 2 + count] / t[:, WEIGHT, None] for t in (first[1], second[1]))
        differ = ~np.isclose(this, that, 1e-9, 0).all(axis=1) & (a[:, ROWS] * b[:, ROWS] > 0)
    if not has_classes:
        ours, theirs = (divide(own[:, WEIGHT], plain[:, WEIGHT]) for own in (a, b))
        gap = b[:, _MEAN] - a[:, _MEAN]
        plain[:, _MEAN] = a[:, _MEAN] + gap * theirs
        within = ours * a[:, _SPREAD] ** 2 + theirs * b[:, _SPREAD] ** 2
        plain[:, _SPREAD] = np.sqrt(within + (ours * gap) * (theirs * gap))
    return _Totals(plain, first.tallies + second.tallies, first.doubtful | second.doubtful | differ)


def _cells(request: Request, means: Floats, part: _Part, shard: Shard) -> Cells:
    """A regression's terms are about the partition's own means, and are moved to the whole's."""
    cells = tallied(shard.codes, part.entries, part.seen.terms, False, request)
    if _is_centred(part.target):
        gaps = part.seen.plain[request.nodes, _MEAN] - means
        gap = gaps[request.nodes.searchsorted(cells.places // request.bins[-1])]
        _, weight, first, second = cells.tallies.T
        second += gap * (2 * first + gap * weight)
        first += gap * weight
    return cells
