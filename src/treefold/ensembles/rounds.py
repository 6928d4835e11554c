"""The rounds of boosting: in each, a tree for each score, fitted to the loss's derivatives."""

import math
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property, partial
from itertools import pairwise
from typing import NamedTuple, TypeAlias, cast

import attrs
import numpy as np
from toolz import interleave, partition_all

from treefold._basics.arrays import Array, Floats, Ints, offsets
from treefold._basics.chance import Keys, branched, drawn, key_of
from treefold._basics.recursion import run as run_recursion
from treefold._native.kernel import kernel, prepare
from treefold.criteria import Criterion, NewtonGain
from treefold.criteria.layout import layout_for
from treefold.data.schema import Schema
from treefold.ensembles.scores import Scored, weigh
from treefold.growth.columns import Columns
from treefold.growth.entries import NO_LABELS, NO_NUMBERS, NO_TERMS, Entries, Terms, add_terms
from treefold.growth.finishing import finished
from treefold.growth.formulas import checked
from treefold.growth.gradients import GRADIENT, Gradients
from treefold.growth.grow import grow
from treefold.growth.level import NO_KEYS, Layer, roots
from treefold.growth.plan import Plan
from treefold.growth.planning import in_numpy
from treefold.limiting import constrained, within_leaves
from treefold.model.flat import Flat
from treefold.model.tree import Tree, flat_form, packed_tree
from treefold.prediction.batch import leaf_indices
from treefold.pruning.cutting import cut

ROW_LOTS, _FEATURE_LOTS = 2**41, 2**42  # branches of a key that no node uses
_BATCH_TREES, _BATCH_SCORES = 25, 2**18  # that may wait to be finished
_SHARE = 100_000  # cells in each of several trees that are worth a thread each


class Round(NamedTuple):
    """A round's trees, and if they are watched, the training rows with those trees added in."""

    trees: Sequence[Tree[float]]
    scored: Scored | None


class _Task(NamedTuple):
    """What the trees of one round share."""

    scored: Scored
    terms: Floats  # (score, row, tally)
    totals: Floats  # (score, tally) of the rows drawn
    entries: Entries
    key: Keys
    scores: Floats  # a copy, to which the trees are added


_Grown: TypeAlias = Tree[float] | Sequence[Layer]
"""A tree is left as layers, unless it must be finished to learn what it adds to a row."""


def unfitted(criterion: Criterion, newton: NewtonGain, rate: float, most: float) -> Gradients:
    """The objective of a boosted tree, still without its rows' gradients."""

    def step(sums: Floats) -> Floats:
        steps = newton.step(sums)
        return rate * (steps if most == math.inf else steps.clip(-most, most))

    return Gradients(criterion, layout_for(2), step, newton.l2, NO_TERMS, NO_NUMBERS)


@attrs.frozen(eq=False)
class Booster:
    """What all the rounds share. Each tree's plan is `plan` with its own gradients and features."""

    plans: Sequence[Plan]  # one for all the scores, or one for each
    with_sets: Callable[[Sequence[Tree[float]]], Sequence[Tree[float]]]  # undoes any encoding
    rate: float
    min_gain: float
    rows: int  # drawn for each round
    features: int  # drawn for each tree
    seed: int
    watched: bool  # whether each round's scores are wanted, and any round may be the last
    whole_bins: bool  # whether a cut must not part a bin's rows, even those that were not drawn

    def rounds(self, scored: Scored, numbers: range) -> Iterator[Round]:
        """A round's number decides its draws. Trees are finished for several rounds at once."""
        if self.plan.is_compiled:
            prepare(math.inf, weigh, _add_leaves)
        size = _BATCH_TREES // len(scored.scores)
        size = min(size, _BATCH_SCORES // scored.scores.size) if self.watched else size
        for batch in partition_all(max(size, 1), numbers):
            rounds = checked(partial(self._batch, scored, batch), self.plan.objective.criterion)
            scored = rounds[-1].scored or scored
            yield from rounds

    def drawing(self, plan: Plan, key: Keys, score: int) -> tuple[Plan, Keys]:
        """A tree's plan with its own features, and its root's key. With none, ties go by column."""
        if not self._is_random:
            return plan, NO_KEYS
        key = branched(key, score)
        features = drawn(branched(key, _FEATURE_LOTS), self.features, plan.features.size)
        return plan._replace(features=features), key[: plan.settings.max_features is not None]

    def trimmed(self, plan: Plan, layers: Sequence[Layer]) -> Tree[float]:
        """A tree within `max_leaves` and `min_gain`."""
        (flat,) = finished(plan, [layers])
        flat = _between_bins(flat, plan.columns) if self.whole_bins else flat
        tree = within_leaves(packed_tree(flat, self.schema), plan)
        return _without_weak_splits(tree, self.min_gain) if self.min_gain else tree

    @cached_property
    def plan(self) -> Plan:
        return self.plans[0]

    @cached_property
    def schema(self) -> Schema[float]:
        return Schema(self.plan.data.schema.features, self.plan.data.schema.target)

    @cached_property
    def _is_random(self) -> bool:
        draws = self.rows < len(self.plan.data) or self.features < self.plan.features.size
        return draws or self.plan.settings.max_features is not None

    @cached_property
    def _all_rows(self) -> Entries:
        count = len(self.plan.data)
        return Entries(np.arange(count, dtype=np.uint32), NO_NUMBERS, np.array([0, count]))

    def _batch(self, scored: Scored, numbers: Sequence[int], native: bool) -> list[Round]:
        scores, threads = len(scored.scores), self.plan.threads
        spread = scores > threads.count and math.prod(self.plan.data.matrix.shape) >= _SHARE
        plans = [
            (plan if native else in_numpy(plan))._replace(
                threads=threads.alone() if spread else threads, checks_axes=numbers[0] == 0
            )
            for plan in self.plans
        ]
        grown: list[_Grown] = []
        stages = []
        for number in numbers:
            task = self._task(scored, number)
            add = partial(self._added, plans, task)
            grown += threads.map(add, range(scores)) if spread else [*map(add, range(scores))]
            scored = scored.at(task.scores)
            del task, add  # or this round's terms would be held beside the next one's
            stages += [scored if self.watched or number == numbers[-1] else None]
        trees = self.with_sets(self._finished(plans, grown))
        return list(map(Round, partition_all(scores, trees), stages))

    def _task(self, scored: Scored, number: int) -> _Task:
        terms, totals = scored.terms(self.plan.threads)
        entries, key, count = self._all_rows, NO_KEYS, scored.weights.size
        if self._is_random:
            key = branched(key_of(self.seed), number)
        if self.rows < count:
            rows = drawn(branched(key, ROW_LOTS), self.rows, count)
            entries = Entries(rows.astype(np.uint32), NO_NUMBERS, np.array([0, self.rows]))
            totals = np.zeros_like(totals)
            for own, total in zip(terms, totals, strict=True):
                add_terms(Terms(own, NO_LABELS), rows, 0 * rows, total[None])
        return _Task(scored, terms, totals, entries, key, scored.scores.copy())

    def _added(self, plans: Sequence[Plan], task: _Task, score: int) -> _Grown:
        """Grow a score's tree, and add its values to the task's scores."""
        plan, keys = self.drawing(plans[score if plans[1:] else 0], task.key, score)
        terms, scores = Terms(task.terms[score], NO_LABELS), task.scores[score]
        gradients = cast(Gradients, plan.objective).of(terms, task.totals[score, None])
        plan = plan._replace(objective=gradients)
        layers = run_recursion(grow(roots(plan, task.entries, keys)))
        is_changed = plan.heritage or plan.settings.max_leaves or self.min_gain or self.whole_bins
        if is_changed or task.scored.loss.best_shift or self.rows < scores.size:
            return self._added_by_walking(plan, layers, task, score)
        return _added_by_layers(gradients, layers, scores)

    def _finished(self, plans: Sequence[Plan], grown: Sequence[_Grown]) -> list[Tree[float]]:
        if isinstance(grown[0], Tree):
            return cast(list[Tree[float]], grown)
        growths = cast(Sequence[Sequence[Layer]], grown)
        each = (finished(plan, growths[at :: len(plans)]) for at, plan in enumerate(plans))
        return [packed_tree(flat, self.schema) for flat in interleave(each)]

    def _added_by_walking(
        self, plan: Plan, layers: Sequence[Layer], task: _Task, score: int
    ) -> Tree[float]:
        tree = self.trimmed(plan, layers)
        leaves = leaf_indices(tree, plan.data.matrix, plan.threads)
        if task.scored.loss.best_shift is not None:
            tree = self._renewed(tree, task, score, leaves[task.entries.rows])
        tree = constrained(tree, plan.heritage)
        task.scores[score] += flat_form(tree).summaries.value.take(leaves)
        return tree

    def _renewed(self, tree: Tree[float], task: _Task, score: int, leaves: Ints) -> Tree[float]:
        """Each leaf takes its rows' best shift, and each split its children's mean."""
        flat, rows = flat_form(tree), task.entries.rows
        value, weight = np.zeros(len(flat)), flat.summaries.weight
        by_leaf = rows[leaves.astype(np.min_scalar_type(len(flat))).argsort(kind="stable")]
        bounds = list(pairwise(offsets(np.bincount(leaves, minlength=len(flat))).tolist()))
        ends = (flat.rules.branches == 0).nonzero()[0].tolist()
        shifts = self.plan.threads.map(
            lambda n: task.scored.shifts(by_leaf[slice(*bounds[n])])[score], ends
        )
        value[ends] = self.rate * np.array(shifts)
        for node in flat.rules.branches.nonzero()[0][::-1]:
            below = slice(flat.first_child[node], flat.first_child[node + 1])
            value[node] = np.average(value[below], weights=weight[below])
        moments = np.column_stack([value, flat.summaries.target[:, 1]])
        summaries = flat.summaries._replace(value=value, target=moments)
        return packed_tree(Flat(flat.rules, summaries), self.schema)


def _between_bins(flat: Flat, columns: Columns) -> Flat:
    """A cut inside a bin moves to its end, since a cluster knows a row only by its bins."""
    cuts = flat.rules.threshold.copy()
    for node in np.isfinite(cuts).nonzero()[0]:
        info = columns.info[flat.rules.feature[node]]
        own = slice(info["first"], info["first"] + info["width"])
        cuts[node] = columns.high[own][columns.low[own] <= cuts[node]].max(initial=cuts[node])
    return Flat(flat.rules._replace(threshold=cuts), flat.summaries)


def _without_weak_splits(tree: Tree[float], min_gain: float) -> Tree[float]:
    """As in XGBoost, a weak split stays if a strong one lies beneath it."""
    flat = flat_form(tree)
    strong = (flat.rules.branches > 0) & (flat.rules.gain >= min_gain)
    parent = np.arange(len(flat)).repeat(flat.rules.branches)
    for _ in range(flat.depth):
        strong[parent[strong[1:]]] = True
    return cut(tree, ~strong)


def _added_by_layers(
    gradients: Gradients, layers: Sequence[Layer], scores: Floats
) -> Sequence[Layer]:
    """Add each leaf's value to its rows' scores. The layers are returned without those rows."""
    sums = np.concatenate([layer.plain for layer in layers]).T[GRADIENT:]
    values, first = gradients.step(sums), 0
    for plain, _, _, found, _, entries in layers:
        if entries is not None:
            _add_leaves(entries, found.splits, values[first:], scores)
        first += plain.shape[0]
    return [Layer(*layer[:-1], None) for layer in layers]


@kernel
def _add_leaves(entries: Entries, splits: Array, values: Floats, scores: Floats) -> None:
    passed = 0
    for node in range(len(entries.starts) - 1):
        if passed < len(splits) and splits[passed]["node"] == node:
            passed += 1
        else:
            for row in entries.rows[entries.starts[node] : entries.starts[node + 1]]:
                scores[row] += values[node]
