"""The learner of one tree: the engine's settings, then pruners."""

import attrs
import numpy as np

from treefold._basics.arrays import Ints
from treefold._basics.pickling import remade
from treefold._basics.recursion import run as run_recursion
from treefold._checks.parts import settings_repr
from treefold._parallel.progress import Advance, ignore
from treefold._parallel.threads import Threads
from treefold.categories.encoding import Encoder, warn_of_many_categories
from treefold.categories.sets import with_sets
from treefold.data.dataset import Dataset
from treefold.data.schema import L
from treefold.fitting import Run, running
from treefold.growth.entries import Entries
from treefold.growth.finishing import finished
from treefold.growth.formulas import checked, scored
from treefold.growth.grow import grow
from treefold.growth.level import roots
from treefold.growth.plan import Plan
from treefold.growth.planning import all_rows, in_numpy, lone_root, plan_for
from treefold.growth.settings import Growth, Unchosen
from treefold.growth.stated import stated_candidate
from treefold.growth.suiting import target_of, weighted_rows
from treefold.limiting import constrained, marked, within_leaves
from treefold.model.costs import costs_for
from treefold.model.flattening import flatten
from treefold.model.nodes import Leaf, Node, Split, ThresholdSplit
from treefold.model.tree import Tree, packed_tree
from treefold.preparing import prepared
from treefold.pruning.training import Pruners, Training, apply_pruners, in_sequence
from treefold.stopping import MaxDepth

_ROOT = np.zeros(1, np.int64)


@remade
@attrs.frozen(kw_only=True, repr=False)
class TreeLearner(Growth):
    """Grows one tree and prunes it. `id3`, `c45` and `cart` are choices of these settings.

    Attributes:
        criterion: Scores splits; by default `gini` or `variance`, to suit the target.
        stop: A rule that keeps a node from splitting. A pure node never splits.
        prune: A pruner or a sequence of them.
        tidy: Pruners that are part of the algorithm. They run first, whatever `prune` is.
        min_leaf: The fewest rows in a branch, as read by `allow`; 1, or an estimator's own.
        min_weight: The least weight in a branch.
        require_gain: Split only if the best score is above 0.
        categories: "subsets" for two sets of values, "multiway" for a branch per value, or
            "one_hot" for one value against the rest. "auto" is "subsets", but cuts a column in
            order if it is ordered or has many categories.
        empty_branches: Whether a multiway split has branches for values that no row there has.
        missing: "learn" sends missing values down the best branch; "blend" down all, in parts.
        costs: What mistakes cost, in growth, pruning and decisions; or "balanced".
        bins: Search between this many quantile bins, or stated `Edges`, not between all values.
        max_features: How many features each node draws: a count, a share, "sqrt" or "log2".
        random_cuts: Try one random split per feature, as extremely randomised trees do.
        seed: Drives those draws, and breaks ties between features at random, not by order.
        leaf_value: From a node's `Rows` to its prediction; by default the criterion's.
        threshold: Places a cut in its gap; see `treefold.hooks` for this and the next three.
        allow: Says which candidates are large enough.
        choose: Decides among the features' best splits; by default, by score.
        select: From a node's `Rows` and the features that it drew, to those worth a search.
        min_gap: Values no farther apart than this are not cut between, in exact search.
        tolerance: A fixed margin by which a score must beat an earlier one.
        max_leaves: Grow best first, to so many leaves at most.
        constraints: From `treefold.constraints`; they hold of the whole tree.

    >>> from treefold import cart
    >>> attrs.evolve(cart(min_leaf=5), categories="one_hot")
    TreeLearner(min_leaf=5, categories='one_hot')
    """

    prune: Pruners = attrs.field(default=(), converter=in_sequence)
    tidy: Pruners = attrs.field(default=(), converter=in_sequence)

    def __call__(self, data: Dataset[L], run: Run, /) -> Tree[L]:
        data = weighted_rows(data)
        learner = prepared(_drawing_by(self, run), self.prune, data)
        if isinstance(self.categories, Unchosen):
            warn_of_many_categories(data)
        with run.reporting(data.weights.sum(), "Growing") as advance:
            return _fitted_tree(learner, data, run.threads, advance=advance)

    def __repr__(self) -> str:
        return settings_repr(self)


def _drawing_by(learner: TreeLearner, run: Run) -> TreeLearner:
    """With the seed and the draw of features that a forest hands to a learner of the user's own."""
    if run.max_features is not None:
        learner = attrs.evolve(learner, max_features=run.max_features)
    is_random = learner.seed is not None or learner.max_features or learner.random_cuts
    if run.seed is None or not is_random:
        return learner
    is_own = learner.seed not in (None, run.seed)
    return attrs.evolve(learner, seed=run.seed ^ (learner.seed or 0) * is_own)


def _fitted_tree(
    learner: TreeLearner,
    data: Dataset[L],
    threads: Threads,
    *,
    depth: int = 0,
    features: Ints | None = None,
    advance: Advance = ignore,
) -> Tree[L]:
    """Plan, grow, finish and prune one tree. Its root is at `depth`, and it may use `features`."""
    # Under categories="auto" some categories grow as numbers, which `with_sets` turns back.
    encoding = Encoder.of(data, learner.categories, learner.constraints).encoding(learner.seed or 0)

    def grown(native: bool) -> Tree[L]:
        level = lone_root(learner, encoding.training(data), threads, depth)
        plan = (level.plan if native else in_numpy(level.plan))._replace(advance=advance)
        plan = plan if features is None else plan._replace(features=features)
        growing = grow(level._replace(plan=plan))
        del level  # so that the root's sorted lists can be freed
        (flat,) = finished(plan, [run_recursion(growing)])
        (tree,) = with_sets([packed_tree(flat, data.schema, costs)], encoding, data.schema)
        return completed(learner, plan, tree, data)

    costs = None if data.schema.outcomes else costs_for(learner.costs, data)
    return checked(grown, learner.criterion)  # natively, and again in NumPy if the two disagree


def completed(learner: TreeLearner, plan: Plan, tree: Tree[L], data: Dataset[L]) -> Tree[L]:
    """A tree as it was grown on `data`, then limited, pruned and constrained."""
    tree = marked(within_leaves(tree, plan), learner)
    if learner.tidy or learner.prune:
        tree = apply_pruners([learner.tidy, learner.prune], tree, training_of(learner, data))
    return constrained(tree, plan.heritage)


def training_of(learner: TreeLearner, data: Dataset[L]) -> Training[L]:
    """What the learner would give a pruner of a tree grown on `data`."""
    data = weighted_rows(data)
    target = target_of(learner, data)
    return Training(data, summaries=lambda *at: target.summaries_at(Entries(*at)))


def regrow(learner: TreeLearner, data: Dataset[L], depth: int) -> Node[L]:
    """A grown and pruned subtree for `data`, whose root stands at `depth` in a larger tree."""
    data = weighted_rows(data)
    with running() as run:
        return _fitted_tree(learner, data, run.threads, depth=depth).root


def best_split(
    learner: TreeLearner, data: Dataset[L], feature: str
) -> ThresholdSplit[L] | Split[L] | None:
    """The best split of one feature, over leaves, whether or not the learner would make it."""
    data, only = weighted_rows(data), np.array([data.schema.position(feature)])
    stump = attrs.evolve(learner, stop=MaxDepth(1), require_gain=False, choose=None)
    stump = attrs.evolve(stump, max_leaves=None, constraints=(), select=None)
    stump = attrs.evolve(stump, prune=None, tidy=None)
    root = _fitted_tree(stump, data, Threads(), features=only).root
    return None if isinstance(root, Leaf) else root


def score_split(learner: TreeLearner, data: Dataset[L], split: Node[L]) -> float:
    """What the criterion makes of a given split of all the rows; 0 if it divides none."""
    data = weighted_rows(data)
    plan = plan_for(attrs.evolve(learner, random_cuts=True), data, Threads())  # which sorts nothing
    level = roots(plan, all_rows(data))
    candidate, filled = stated_candidate(level, flatten(split, data.schema).rules.take(_ROOT))
    with np.errstate(all="ignore"):
        return float(scored(plan.objective.criterion, candidate)[0]) if len(filled) > 1 else 0.0
