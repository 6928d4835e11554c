"""The rounds of boosting: in each, a tree for each score, fitted to the loss's derivatives."""

import math
from collections.abc import Iterator, Sequence
from functools import cached_property, partial
from itertools import pairwise
from typing import NamedTuple, cast

import attrs
import numpy as np
from toolz import concat, interleave, partition_all

from treefold._basics.arrays import Array, Floats, Ints, offsets
from treefold._basics.chance import Keys, branched, drawn, key_of
from treefold._basics.recursion import run as run_recursion
from treefold._native.kernel import kernel, prepare
from treefold.criteria import Criterion, NewtonGain
from treefold.criteria.layout import layout_for
from treefold.data.schema import Schema
from treefold.ensembles.scores import Scored, weigh
from treefold.growth.entries import NO_LABELS, NO_NUMBERS, Entries, Terms, add_terms
from treefold.growth.finishing import finished
from treefold.growth.formulas import checked
from treefold.growth.gradients import GRADIENT, Gradients
from treefold.growth.grow import grow
from treefold.growth.level import Layer, roots
from treefold.growth.plan import Plan
from treefold.growth.planning import in_numpy
from treefold.limiting import constrained, within_leaves
from treefold.model.flat import Flat
from treefold.model.tree import Tree, flat_form, packed_tree
from treefold.prediction.batch import leaf_indices
from treefold.pruning.cutting import cut

_ROW_LOTS, _FEATURE_LOTS = 2**41, 2**42  # branches of a key that no node uses
_BATCH_TREES, _BATCH_SCORES = 25, 2**18  # that may wait to be finished
_SHARE = 100_000  # cells in each of several trees that are worth a thread each


class Round(NamedTuple):
    """A round's trees, and if they are watched, the training rows with those trees added in."""

    trees: Sequence[Tree[float]]
    scored: Scored | None


def unfitted(criterion: Criterion, newton: NewtonGain, rate: float, most: float) -> Gradients:
    """The objective of a boosted tree, still without its rows' gradients."""

    def step(sums: Floats) -> Floats:
        steps = newton.step(sums)
        return rate * (steps if most == math.inf else steps.clip(-most, most))

    no_terms = Terms(NO_NUMBERS, NO_LABELS)
    return Gradients(criterion, layout_for(2), step, newton.l2, no_terms, NO_NUMBERS)


@attrs.frozen(eq=False)
class Booster:
    """What all the rounds share. Each tree's plan is `plan` with its own gradients and features."""

    plans: Sequence[Plan]  # one for all the scores, or one for each
    rate: float
    min_gain: float
    rows: int  # drawn for each round
    features: int  # drawn for each tree
    seed: int
    watched: bool  # whether each round's scores are wanted, and any round may be the last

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

    @property
    def plan(self) -> Plan:
        return self.plans[0]

    @cached_property
    def schema(self) -> Schema[float]:
        return Schema(self.plan.data.schema.features, self.plan.data.schema.target)

    @cached_property
    def _all_rows(self) -> Entries:
        count = len(self.plan.data)
        return Entries(np.arange(count, dtype=np.uint32), NO_NUMBERS, np.array([0, count]))

    def _batch(self, scored: Scored, numbers: Sequence[int], native: bool) -> list[Round]:
        plans = [(p if native else in_numpy(p))._replace(checks_axes=False) for p in self.plans]
        results, stages = [], []
        for number in numbers:
            own, scored = self._round(plans, scored, number)
            results.append(own)
            stages.append(scored if self.watched or number == numbers[-1] else None)
        growths = [each for each in concat(results) if not isinstance(each, Tree)]
        shares = ((plan, growths[at :: len(plans)]) for at, plan in enumerate(plans))
        flats = interleave(finished(plan, own) for plan, own in shares if own)

        def tree(result: Tree[float] | Sequence[Layer]) -> Tree[float]:
            return result if isinstance(result, Tree) else packed_tree(next(flats), self.schema)

        return [Round(list(map(tree, own)), at) for own, at in zip(results, stages, strict=True)]

    def _round(
        self, plans: Sequence[Plan], scored: Scored, number: int
    ) -> tuple[list[Tree[float] | Sequence[Layer]], Scored]:
        """A tree is left as layers, unless it must be finished to learn what it adds to a row."""
        plan = plans[0]
        terms, totals = scored.terms(plan.threads)
        entries, scores, threads = self._all_rows, scored.scores.copy(), plan.threads
        draws_rows, draws_features = self.rows < scores.shape[1], self.features < plan.features.size
        is_random = draws_rows or draws_features or plan.settings.max_features is not None
        key = branched(key_of(self.seed), number) if is_random else np.zeros(0, np.uint64)
        if draws_rows:
            rows = drawn(branched(key, _ROW_LOTS), self.rows, scores.shape[1]).astype(np.uint32)
            entries, totals = Entries(rows, NO_NUMBERS, np.array([0, self.rows])), 0 * totals
        spread = terms.shape[0] > threads.count and plan.data.x.size >= _SHARE
        if spread or number == 0:
            inner = threads.alone() if spread else threads
            plans = [each._replace(threads=inner, checks_axes=not number) for each in plans]

        def add_tree(score: int) -> Tree[float] | Sequence[Layer]:
            plan = plans[score % len(plans)]
            own, root = Terms(terms[score], NO_LABELS), totals[score, None]
            if draws_rows:
                add_terms(own, rows.astype(np.int64), np.zeros(self.rows, np.int64), root)
            own_key: Keys = branched(key, score) if is_random else key
            features = plan.features
            if draws_features:
                features = drawn(branched(own_key, _FEATURE_LOTS), self.features, features.size)
            gradients = cast(Gradients, plan.objective).of(own, root)
            own_plan = plan._replace(objective=gradients, features=features)
            keys = own_key[: plan.settings.max_features is not None]  # with none, ties go by column
            layers = run_recursion(grow(roots(own_plan, entries, keys)))
            limited = plan.heritage or plan.settings.max_leaves or self.min_gain
            if draws_rows or limited or scored.loss.best_shift is not None:
                return self._added_by_walking(own_plan, layers, scored, entries.rows, scores[score])
            return _added_by_layers(gradients, layers, scores[score])

        each = range(terms.shape[0])
        trees = threads.map(add_tree, each) if spread else [*map(add_tree, each)]
        return trees, scored.at(scores)

    def _added_by_walking(
        self, plan: Plan, layers: Sequence[Layer], scored: Scored, rows: Ints, scores: Floats
    ) -> Tree[float]:
        tree = within_leaves(packed_tree(finished(plan, [layers])[0], self.schema), plan)
        tree = _without_weak_splits(tree, self.min_gain) if self.min_gain else tree
        leaves = leaf_indices(tree, plan.data.x, plan.threads)
        if scored.loss.best_shift is not None:
            tree = self._renewed(tree, scored, rows, leaves[rows])
        tree = constrained(tree, plan.heritage)
        scores += flat_form(tree).summaries.value.take(leaves)
        return tree

    def _renewed(self, tree: Tree[float], scored: Scored, rows: Ints, leaves: Ints) -> Tree[float]:
        """Each leaf takes its rows' best shift, and each split its children's mean."""
        flat = flat_form(tree)
        value, weight = np.zeros(len(flat)), flat.summaries.weight
        by_leaf = rows[leaves.astype(np.min_scalar_type(len(flat))).argsort(kind="stable")]
        bounds = list(pairwise(offsets(np.bincount(leaves, minlength=len(flat))).tolist()))
        ends = (flat.rules.branches == 0).nonzero()[0].tolist()
        shifts = self.plan.threads.map(
            lambda n: scored.best_shift(by_leaf[slice(*bounds[n])]), ends
        )
        value[ends] = self.rate * np.array(shifts)
        for node in flat.rules.branches.nonzero()[0][::-1]:
            below = slice(flat.first_child[node], flat.first_child[node + 1])
            value[node] = np.average(value[below], weights=weight[below])
        moments = np.column_stack([value, flat.summaries.target[:, 1]])
        summaries = flat.summaries._replace(value=value, target=moments)
        return packed_tree(Flat(flat.rules, summaries), self.schema)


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
        assert entries is not None
        if found.splits.size < plain.shape[0]:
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
