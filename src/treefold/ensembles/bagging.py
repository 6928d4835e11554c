"""Forests: many trees, each grown on its own sample of the rows and features."""

import math
from collections.abc import Callable, Sequence
from functools import cached_property, partial
from typing import Any, Generic, Literal, TypeAlias, TypedDict, Unpack, get_args

import attrs
import numpy as np
from attrs.validators import optional
from toolz import concat, partition_all

from treefold._basics.arrays import Floats, Ints
from treefold._basics.chance import branched, drawn, key_of
from treefold._basics.pickling import remade
from treefold._basics.recursion import run as run_recursion
from treefold._checks.parts import blaming, name_of, settings_repr, shaped
from treefold._checks.settings import one_of, share, whole
from treefold._native.kernel import prepare
from treefold._parallel.threads import Threads
from treefold.categories.encoding import Encoder, smallest_split
from treefold.categories.sets import with_sets
from treefold.data.advice import Origin
from treefold.data.cells import Numbers
from treefold.data.dataset import Dataset
from treefold.data.matrices import Sparse, only
from treefold.data.schema import L, Value
from treefold.data.targets import row_weights
from treefold.ensembles.bags import checksum, draw_rows, times_drawn, times_in, tree_seeds
from treefold.ensembles.refitting import Filler, Refitting, divided
from treefold.errors import StrategyError
from treefold.estimation.plain import estimator_of
from treefold.fitting import GrowsTree, Run, require_learner
from treefold.growth.edges import Edges
from treefold.growth.entries import Entries
from treefold.growth.estimating import Estimating
from treefold.growth.finishing import finished
from treefold.growth.formulas import checked
from treefold.growth.grow import grow
from treefold.growth.level import roots
from treefold.growth.plan import Plan
from treefold.growth.planning import in_numpy, plan_for
from treefold.growth.resampling import resampled
from treefold.growth.settings import (
    FeatureCount,
    Unchosen,
    feature_count,
    is_feature_count,
    is_function,
)
from treefold.growth.suiting import weighted_rows
from treefold.learner import TreeLearner, completed
from treefold.model.costs import Costs, cost_matrix, costs_for
from treefold.model.ensembles import Bag, Forest, LittleBag, Voting
from treefold.model.flat import Flat
from treefold.model.tree import Tree, packed_tree
from treefold.preparing import prepared
from treefold.recipes import require_known
from treefold.stopping import MinRows

Per: TypeAlias = Literal["node", "tree"]
Sampler: TypeAlias = Callable[[Dataset[Any], int], Floats]

_BATCH_CELLS = 5_000_000  # small trees grow together, a level of all of them at a time
_BATCH_ROWS = 20_000  # with fewer, a level's fixed costs outweigh its work
_FEATURE_LOTS = 2**42


@remade
@attrs.frozen(kw_only=True, repr=False)
class Bagging:
    """Grows a `Forest`. `bagging`, `random_forest` and `extra_trees` are choices of these settings.

    Attributes:
        learner: Grows each tree, and prunes it on the tree's own sample.
        trees: How many.
        sample: The size of each tree's sample, as a share of the rows.
        bootstrap: Whether it is drawn with replacement. A row drawn twice weighs double.
        max_features: How many features are drawn: a count, a share, "sqrt", "log2", "auto" (the
            learner's own setting, or else √p for classes and p/3 for numbers), or None for all.
        per: Whether they are drawn at each "node" or once for each "tree".
        voting: "average" of the trees' probabilities, or a "majority" of their classes.
        seed: Decides the samples and the ties.
        sampler: From the data and a tree's seed to its rows' weights, in place of `sample` and
            `bootstrap`. The forest then has no `bags`.
        first: The number of the first tree, so that forests of one seed join into a larger one.
        group: So many trees in turn draw their samples from the same half of the rows, for the
            bootstrap of little bags. It needs `bootstrap=False` and a `sample` of at most 0.5.

    >>> attrs.evolve(random_forest(), trees=500)
    Bagging(learner=TreeLearner(categories='auto'), trees=500, max_features='auto')
    """

    learner: GrowsTree = attrs.field(validator=lambda _, __, value: require_learner(value))
    trees: int = attrs.field(default=100, validator=whole(1))
    sample: float = attrs.field(default=1.0, validator=share)
    bootstrap: bool = attrs.field(default=True, validator=one_of(True, False))
    max_features: FeatureCount | Literal["auto"] = attrs.field(
        default=None, validator=lambda *given: given[-1] == "auto" or is_feature_count(*given)
    )
    per: Per = attrs.field(default="node", validator=one_of(*get_args(Per)))
    voting: Voting = attrs.field(default="average", validator=one_of(*get_args(Voting)))
    seed: int = attrs.field(default=0, validator=whole(0))
    sampler: Sampler | None = attrs.field(default=None, validator=optional(is_function))
    first: int = attrs.field(default=0, validator=whole(0))
    group: int | None = attrs.field(default=None, validator=optional(whole(2)))

    def __attrs_post_init__(self) -> None:
        if self.group and (self.bootstrap or self.sampler or self.sample > 0.5):
            raise StrategyError("group needs bootstrap=False, sample at most 0.5, and no sampler.")

    def __call__(self, data: Dataset[L], run: Run, /) -> Forest[L]:
        data, (learner, refitting) = weighted_rows(data), _unwrapped(self.learner)
        if isinstance(learner, TreeLearner):
            learner = prepared(learner, learner.prune, data, self.trees)
        nursery = Nursery(attrs.evolve(self, learner=learner), data, refitting, run.threads)
        if run.executor is None and isinstance(learner, TreeLearner):
            _ = nursery.plan  # sorted once, by all the threads
        is_bagged = self.sampler is None and (self.bootstrap or self.group)
        bags = self._bags(nursery.draws, checksum(data) if is_bagged else 0)
        batches = list(partition_all(nursery.batch_size, bags))
        grown = run.map(Nursery.grown, nursery, batches, label="Forest", side_by_side=True)
        trees = tuple(concat(grown))
        costs = _common_costs(trees) if self.voting == "average" else None  # a vote has paid them
        return Forest(trees, voting=self.voting, costs=costs, bags=bags if is_bagged else ())

    def __repr__(self) -> str:
        return settings_repr(self)

    def _bags(self, draws: int, mark: int) -> tuple[Bag, ...]:
        seeds, size = tree_seeds(self.seed, self.first + self.trees), self.group
        return tuple(
            LittleBag(seed, draws, mark, seeds[at - at % size]) if size else Bag(seed, draws, mark)
            for at, seed in enumerate(seeds[self.first :], self.first)
        )


def _unwrapped(learner: GrowsTree) -> tuple[GrowsTree, Refitting | None]:
    """The learner to grow by, and what refits its trees if that can be done in batches."""
    if type(learner) is Refitting and isinstance(learner.learner, TreeLearner):
        return learner.learner, learner
    return learner, None


def _common_costs(trees: Sequence[Tree[Value]]) -> Costs | None:
    """Their mean, if a learner of the user's own balanced each tree's classes on its sample."""
    if all(tree.costs == trees[0].costs for tree in trees):
        return trees[0].costs
    classes = trees[0].classes
    mean = np.mean([cost_matrix(tree.costs, classes) for tree in trees], axis=0)
    return Costs(mean, actual=classes, predicted=classes)


@attrs.frozen(eq=False, slots=False)
class Nursery(Generic[L]):
    """What a forest's trees share. An executor's worker is sent the data, and sorts it itself."""

    forest: Bagging
    data: Dataset[L]
    refitting: Refitting | None
    threads: Threads = attrs.field(factory=Threads)

    def __reduce__(self) -> tuple[object, ...]:
        return Nursery, (self.forest, self.data, self.refitting)

    @property
    def draws(self) -> int:
        return max(round(self.forest.sample * len(self.data)), 1)

    @property
    def max_features(self) -> FeatureCount:
        if self.forest.max_features != "auto":
            return self.forest.max_features
        own = (
            self.forest.learner.max_features if isinstance(self.forest.learner, TreeLearner) else 0
        )
        task = estimator_of(self.data.schema).criterion.task
        return own or (1 / 3 if task == "regression" else "sqrt")

    @property
    def batch_size(self) -> int:
        if self.forest.per == "tree" or not isinstance(self.forest.learner, TreeLearner):
            return 1
        if self.forest.learner.max_leaves is not None:  # which counts one tree's leaves
            return 1
        width = len(self.data.classes) + 4 + 4 * len(self.data.schema.outcomes)
        x = self.data.matrix
        cells = len(self.data) * (width + (0 if isinstance(x, Sparse) else len(x)))
        wanted = max(-(-self.forest.trees // 4), _BATCH_ROWS // self.draws)
        return max(min(wanted, _BATCH_CELLS // cells), 1)

    @cached_property
    def encoder(self) -> Encoder[L]:
        if not isinstance(learner := self.forest.learner, TreeLearner):
            return Encoder.of(self.data, None)
        return Encoder.of(self.data, learner.categories, learner.constraints)

    @cached_property
    def learner(self) -> TreeLearner:
        """With the forest's own settings."""
        learner = self.forest.learner
        assert isinstance(learner, TreeLearner)
        if self.encoder.codes and learner.stop is None:
            learner = attrs.evolve(learner, stop=MinRows(smallest_split(self.data)))
        if self.forest.max_features is not None:
            each_node = self.max_features if self.forest.per == "node" else None
            learner = attrs.evolve(learner, max_features=each_node)
        return learner

    @cached_property
    def plan(self) -> Plan:
        data, learner = self.encoder.blank().training(self.data), self.learner
        threads = self.threads if self.threads.pool else Threads()
        plan = plan_for(learner, data, threads, trees=self.forest.trees)
        if plan.is_compiled:
            prepare(math.inf, draw_rows)
        is_draft = self.refitting and not (learner.tidy or learner.prune)
        if is_draft and isinstance(plan.objective, Estimating):
            return plan._replace(objective=attrs.evolve(plan.objective, is_draft=True))
        return plan

    @cached_property
    def filler(self) -> Filler[L]:
        assert isinstance(self.forest.learner, TreeLearner)
        return Filler.of(self.forest.learner, self.data)

    def grown(self, bags: Sequence[Bag], run: Run) -> list[Tree[L]]:
        seeds, weights = [bag.seed for bag in bags], list(map(self._weights, bags))
        if self.refitting is None:
            return self._on(weights, seeds, run)
        both = np.array(list(map(partial(divided, self.refitting, self.data), weights, seeds)))
        return self.filler(self._on(list(both[:, 0]), seeds, run), both[:, 1])

    def _on(self, weights: Sequence[Floats], seeds: Sequence[int], run: Run) -> list[Tree[L]]:
        learner = self.forest.learner
        if not isinstance(learner, TreeLearner):
            return [self._by_any_learner(seeds[0], weights[0], run)]
        plan = self.plan._replace(threads=run.threads, features=self.features(seeds[0]))
        samples = [(own != 0).nonzero()[0] for own in weights]
        entries = Entries.of(*((rows, w[rows]) for rows, w in zip(samples, weights, strict=True)))
        encodings = list(map(self.encoder.encoding, seeds, weights))  # out of bag, no row has a say
        if self.encoder.codes:
            pairs = list(zip(encodings, samples, strict=True))
            levels = {
                feature: np.concatenate([own.levels[feature][rows] for own, rows in pairs])
                for feature in self.encoder.codes
            }
            plan = resampled(plan, entries.rows, levels)
            entries = entries._replace(rows=np.arange(len(entries.rows), dtype=np.uint32))
        keys = np.concatenate(list(map(key_of, seeds)))

        def flats(native: bool) -> list[Flat]:
            own = plan if native else in_numpy(plan)
            return finished(own, [run_recursion(grow(roots(own, entries, keys)))])

        grown, costs = checked(flats, learner.criterion), costs_for(learner.costs, self.data)
        trees = []
        for flat, encoding, own in zip(grown, encodings, weights, strict=True):
            (tree,) = with_sets(
                [packed_tree(flat, self.data.schema, costs)], encoding, self.data.schema
            )
            sample = (
                attrs.evolve(self.data, weights=own) if learner.tidy or learner.prune else self.data
            )
            trees.append(completed(learner, plan, tree, sample))
        return trees

    def _by_any_learner(self, seed: int, weights: Floats, run: Run) -> Tree[L]:
        """A feature that was not drawn is left blank, so nothing can split on it."""
        x, features = self.data.matrix, self.features(seed)
        x = x if len(features) == len(x) else only(x, np.isin(np.arange(len(x)), features))
        each_node = self.max_features if self.forest.per == "node" else None
        run = attrs.evolve(run, seed=seed, max_features=each_node)
        tree = self.forest.learner(attrs.evolve(self.data, x=x, weights=weights)[weights > 0], run)
        if not isinstance(tree, Tree):
            raise StrategyError(
                f"A forest needs a learner of one tree, such as cart(), but "
                f"{name_of(self.forest.learner)} gave {tree!r:.60}."
            )
        return tree

    def _weights(self, bag: Bag) -> Floats:
        if (sampler := self.forest.sampler) is not None:
            answer = blaming(sampler, sampler, self.data, bag.seed)
            given = shaped(sampler, answer, (len(self.data),), "a weight for each row")
            return row_weights(Numbers(given), Origin(name_of(sampler)))
        if self.forest.bootstrap or self.forest.group:
            return self.data.weights * times_in(bag, len(self.data))
        return self.data.weights * times_drawn(bag.seed, bag.draws, len(self.data), bootstrap=False)

    def features(self, seed: int) -> Ints:
        total = len(self.data.matrix)
        count = feature_count(self.max_features if self.forest.per == "tree" else None, total)
        return drawn(branched(key_of(seed), _FEATURE_LOTS), count, total)


class Settings(TypedDict, total=False):
    """The fields of `Bagging` beside its learner."""

    trees: int
    sample: float
    bootstrap: bool
    max_features: FeatureCount | Literal["auto"]
    per: Per
    voting: Voting
    seed: int
    sampler: Sampler | None
    first: int
    group: int | None


def bagging(learner: GrowsTree, **settings: Unpack[Settings]) -> Bagging:
    """Bagging (Breiman, 1996): any tree learner on bootstrap samples. See `Bagging` for keywords.

    >>> from treefold import c45, fit, load_sample
    >>> fit(bagging(c45(), trees=5), load_sample("iris"))
    <Forest: 5 trees, target 'class'>
    """
    require_known(settings, Settings.__annotations__)
    return Bagging(learner=learner, **settings)


def random_forest(
    learner: GrowsTree | None = None,
    *,
    bins: int | Edges | None = None,
    **settings: Unpack[Settings],
) -> Bagging:
    """A random forest (Breiman, 2001): bagging, with a fresh draw of features at every node.

    The learner is `cart()` unless given, and `bins` is a short way to set its own. Unless
    it was given another, its `categories` becomes "auto".

    >>> from treefold import fit, load_sample, predict_one
    >>> forest = fit(random_forest(trees=20, seed=1), load_sample("iris"))
    >>> predict_one(forest, [5.1, 3.5, 1.4, 0.2])
    'Iris-setosa'
    """
    changes = {} if bins is None else {"bins": bins}
    defaults: Settings = {"max_features": "auto"}
    return bagging(_varied(learner, changes), **defaults | settings)


def extra_trees(
    learner: TreeLearner | Refitting | None = None, **settings: Unpack[Settings]
) -> Bagging:
    """Extremely randomised trees (Geurts et al., 2006): all the rows, and one random cut a feature.

    >>> extra_trees(trees=10).learner
    TreeLearner(categories='auto', random_cuts=True)
    """
    defaults: Settings = {"max_features": "auto", "bootstrap": False}
    return bagging(_varied(learner, {"random_cuts": True}), **defaults | settings)


def _varied(learner: GrowsTree | None, changes: dict[str, Any]) -> GrowsTree:
    learner = TreeLearner() if learner is None else learner
    require_learner(learner)
    if isinstance(learner, Refitting):
        return attrs.evolve(learner, learner=_varied(learner.learner, changes))
    if isinstance(learner, TreeLearner) and isinstance(learner.categories, Unchosen):
        learner = attrs.evolve(learner, categories="auto")
    if not changes:
        return learner
    if not isinstance(learner, TreeLearner):
        raise StrategyError(
            f"Cannot set {changes} on {name_of(learner)}. Use cart(), id3() or c45()."
        )
    return attrs.evolve(learner, **changes)
