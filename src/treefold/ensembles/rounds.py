"""One round of boosting: a tree for each score, fitted to the loss's derivatives."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import count, pairwise
from typing import NamedTuple

import attrs
import numpy as np

from treefold._basics.arrays import Floats, Ints, offsets
from treefold._basics.chance import Keys, branched, drawn, key_of
from treefold._basics.recursion import run as run_recursion
from treefold._parallel.threads import Threads
from treefold.criteria import NewtonGain
from treefold.data.schema import Schema
from treefold.ensembles.scores import Scored
from treefold.growth.assembling import as_packed
from treefold.growth.binned_leaves import binned_leaves
from treefold.growth.entries import NO_LABELS, NO_WEIGHTS, Entries, Terms
from treefold.growth.gradients import Gradients
from treefold.growth.grow import grow
from treefold.growth.histogram import HistogramSearch
from treefold.growth.level import Given, roots
from treefold.growth.plan import Plan
from treefold.growth.tallying import node_tallies
from treefold.model.flat import Flat
from treefold.model.tree import Tree, flat_form, packed_tree
from treefold.prediction.batch import leaf_indices
from treefold.pruning.cutting import cut

_ROW_LOTS, _FEATURE_LOTS = 2**41, 2**42  # branches of a key that no node uses


class Round(NamedTuple):
    """A round's trees, and the training rows with those trees added in."""

    trees: Sequence[Tree[float]]
    scored: Scored


@attrs.frozen(eq=False)
class Booster:
    """What all the rounds share. Each tree's plan is `plan` with its own gradients and features."""

    plan: Plan
    newton: NewtonGain
    rate: float
    min_gain: float
    rows: int  # drawn for each round
    features: int  # drawn for each tree
    seed: int

    def rounds(self, scored: Scored, first: int = 0) -> Iterator[Round]:
        """Round after round, without end. A round's number, from `first`, decides its draws."""
        for number in count(first):
            trees, scored = self._round(scored, number)
            yield Round(trees, scored)

    def _round(self, scored: Scored, number: int) -> Round:
        key, threads = branched(key_of(self.seed), number), self.plan.threads
        terms, totals = scored.terms(threads)
        rows = drawn(branched(key, _ROW_LOTS), self.rows, len(scored.weights)).astype(np.uint32)
        entries = Entries(rows, NO_WEIGHTS, np.array([0, len(rows)]))
        scores = np.empty_like(scored.scores)
        spread = len(terms) > threads.count

        def add_tree(score: int) -> Tree[float]:
            own = Terms(terms[score], NO_LABELS, True, 4)
            tallies = totals[score, None] if self._takes_all_rows else node_tallies(entries, own)
            plan = self._plan(scored, own, branched(key, score), number == 0, spread)
            tree = self._grown(plan, Given(entries, tallies), branched(key, score))
            leaves = self._leaves(tree, plan.threads)
            if scored.loss.best_shift is not None:
                tree = self._renewed(tree, scored, rows, leaves[rows])
            values = flat_form(tree).summaries.value
            np.add(scored.scores[score], values.take(leaves), out=scores[score])
            return tree

        trees = (threads if spread else threads.alone()).map(add_tree, range(len(terms)))
        return Round(trees, attrs.evolve(scored, scores=scores))

    @cached_property
    def schema(self) -> Schema[float]:
        return Schema(self.plan.data.schema.features, self.plan.data.schema.target)

    @property
    def _takes_all_rows(self) -> bool:
        return self.rows == len(self.plan.data)

    def _plan(self, scored: Scored, terms: Terms, key: Keys, probes: bool, alone: bool) -> Plan:
        most = scored.loss.max_step

        def step(sums: Floats) -> Floats:
            return np.asarray(self.rate * self.newton.step(sums).clip(-most, most))

        return attrs.evolve(
            self.plan,
            objective=Gradients(self.plan.objective.criterion, terms, step, self.newton.l2),
            threads=self.plan.threads.alone() if alone else self.plan.threads,
            features=drawn(branched(key, _FEATURE_LOTS), self.features, len(self.plan.data.x)),
            probes=probes,
        )

    def _grown(self, plan: Plan, given: Given, key: Keys) -> Tree[float]:
        keys = key[: plan.settings.max_features is not None]  # with none, ties go by column
        _, levels = run_recursion(grow(roots(plan, given, keys), as_packed))
        tree = packed_tree(Flat.joined(levels), self.schema)
        return _without_weak_splits(tree, self.min_gain) if self.min_gain else tree

    def _leaves(self, tree: Tree[float], threads: Threads) -> Ints:
        if isinstance(self.plan.search, HistogramSearch) and self._takes_all_rows:
            return binned_leaves(self.plan.search, flat_form(tree), threads)
        return leaf_indices(tree, self.plan.data.x, threads)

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
