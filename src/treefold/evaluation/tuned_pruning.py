"""Choosing the level of cost-complexity pruning by cross-validation."""

from collections.abc import Mapping, Sequence
from typing import Literal, NamedTuple, TypeAlias, get_args

import attrs
import numpy as np

from treefold._basics.arrays import Floats, Ints
from treefold._checks.settings import one_of, whole
from treefold._display.table import Tabular
from treefold.data.dataset import Dataset
from treefold.data.schema import L, Label
from treefold.data.splitting import Fold, k_fold, require_dataset
from treefold.errors import StrategyError
from treefold.fitting import Executor, GrowsTree, Run, require_learner, running
from treefold.model.tree import Tree, flat_form
from treefold.pruning.cost_complexity import PruningPath, weakest_links
from treefold.pruning.outputs import Scorer, summed
from treefold.pruning.risk import Risk

Rule: TypeAlias = Literal["minimum", "one_se"]


@attrs.frozen
class ValidatedPath(Tabular):
    """A `PruningPath` with each subtree's cross-validated error.

    Attributes:
        alphas: The least alpha that gives each subtree.
        leaves: Its number of leaves.
        risks: Its risk on the training rows.
        errors: The mean misclassification cost or squared error on the held-out rows.
        standard_errors: The standard error of that mean.
        chosen: The position of the subtree that the rule picks.

    >>> from treefold import cart, load_sample
    >>> path = validated_path(tuned_pruning(cart()), load_sample("iris"))
    >>> path.errors[path.chosen] == min(path.errors)
    True
    """

    alphas: tuple[float, ...]
    leaves: tuple[int, ...]
    risks: tuple[float, ...]
    errors: tuple[float, ...]
    standard_errors: tuple[float, ...]
    chosen: int

    def columns(self) -> Mapping[str, Sequence[object]]:
        """A row for each subtree."""
        return {
            **PruningPath(self.alphas, self.leaves, self.risks).columns(),
            "error": self.errors,
            "standard error": self.standard_errors,
            "chosen": tuple(step == self.chosen for step in range(len(self.alphas))),
        }


@attrs.frozen
class TunedPruning:
    """The learner that `tuned_pruning` makes.

    >>> from treefold import cart
    >>> attrs.evolve(tuned_pruning(cart()), folds=5).folds
    5
    """

    learner: GrowsTree = attrs.field(validator=lambda _, __, learner: require_learner(learner))
    folds: int = attrs.field(kw_only=True, validator=whole(2))
    rule: Rule = attrs.field(kw_only=True, validator=one_of(*get_args(Rule)))
    risk: Risk = attrs.field(kw_only=True, validator=one_of(*get_args(Risk)))
    seed: int = attrs.field(kw_only=True, validator=whole(0))

    def __call__(self, data: Dataset[L], run: Run, /) -> Tree[L]:
        tree = _grown(self.learner, data, run)
        links = weakest_links(tree, self.risk)
        if len(links.path.alphas) == 1:
            return links.cut_at(tree, 0.0)
        validated = _validated(self, links.path, data, run)
        return links.cut_at(tree, validated.alphas[validated.chosen])


def tuned_pruning(
    learner: GrowsTree,
    *,
    folds: int = 10,
    rule: Rule = "minimum",
    risk: Risk = "error",
    seed: int = 0,
) -> TunedPruning:
    """A learner that prunes `learner`'s tree by `CostComplexity`, at a cross-validated alpha.

    Args:
        learner: Any learner of one tree.
        folds: How many to draw; one per row if there are fewer rows.
        rule: "minimum" takes the smallest tree of least error, and "one_se" the smallest within
            one standard error of that (Breiman et al., 1984).
        risk: As for `CostComplexity`.
        seed: Decides the folds.

    >>> from treefold import cart, fit, leaves, load_sample
    >>> len(leaves(fit(tuned_pruning(cart(), rule="one_se"), load_sample("iris")))) < 9
    True
    """
    return TunedPruning(learner, folds=folds, rule=rule, risk=risk, seed=seed)


def validated_path(
    learner: GrowsTree,
    data: Dataset[Label],
    *,
    threads: int | None = None,
    progress: bool | None = None,
    executor: Executor | None = None,
) -> ValidatedPath:
    """The figures by which a `tuned_pruning` learner chooses. Any other is wrapped in one.

    >>> from treefold import cart, load_sample
    >>> validated_path(cart(), load_sample("iris")).leaves
    (9, 7, 4, 3, 2, 1)
    """
    tuned = learner if isinstance(learner, TunedPruning) else tuned_pruning(learner)
    require_dataset(data)
    with running(threads=threads, progress=progress, executor=executor) as run:
        path = weakest_links(_grown(tuned.learner, data, run), tuned.risk).path
        return _validated(tuned, path, data, run)


def _grown(learner: GrowsTree, data: Dataset[L], run: Run) -> Tree[L]:
    model = learner(data, run)
    if not isinstance(model, Tree):
        raise StrategyError(
            f"tuned_pruning needs a learner of one tree, but got a {type(model).__name__}. "
            "For an ensemble of pruned trees, write bagging(tuned_pruning(cart()))."
        )
    return model


class _Study(NamedTuple):
    tuned: TunedPruning
    data: Dataset[Label]
    alphas: Floats


def _validated(
    tuned: TunedPruning, path: PruningPath, data: Dataset[Label], run: Run
) -> ValidatedPath:
    # A subtree is best over a range of alphas. The range's geometric middle stands for it.
    roots = np.sqrt(path.alphas)
    study = _Study(tuned, data, np.append(roots[:-1] * roots[1:], np.inf))
    count = max(2, min(tuned.folds, int(np.count_nonzero(data.weights))))
    folds = k_fold(data, folds=count, seed=tuned.seed)
    shares = data.weights / data.weights.sum()
    errors, squares = sum(run.map(_fold_losses, study, folds, label="folds")) / data.weights.sum()
    standard_errors = np.sqrt(np.maximum(squares - errors**2, 0.0) * (shares @ shares))

    def smallest_within(limit: float) -> int:
        return int(np.flatnonzero(errors <= limit + 1e-12 * errors.max())[-1])

    chosen = smallest_within(errors.min())
    if tuned.rule == "one_se":
        chosen = smallest_within(errors[chosen] + standard_errors[chosen])
    figures = tuple(errors.tolist()), tuple(standard_errors.tolist())
    return ValidatedPath(path.alphas, path.leaves, path.risks, *figures, chosen)


def _fold_losses(study: _Study, fold: Fold, run: Run) -> Floats:
    """The test rows' weighted sum of losses, and of their squares, at each alpha."""
    train, test = (study.data[rows] for rows in fold)
    tree = _grown(study.tuned.learner, train, run)
    links = weakest_links(tree, study.tuned.risk)
    return losses_by_step(Scorer(tree, test), links.steps)[:, links.steps_at(study.alphas)]


def losses_by_step(scorer: Scorer, steps: Ints) -> Floats:
    """(2, step): the weighted sums of losses and squared losses under each subtree of a path."""
    rows, when, outputs = _outputs_along(scorer, steps)
    count = int(steps[0]) + 1
    ends = np.append(np.where(rows[1:] == rows[:-1], when[1:], count), count)
    losses = scorer.losses(rows, outputs)
    amounts = scorer.data.weights[rows] * np.array([losses, losses**2])
    changes = [np.bincount(when, a, count + 1) - np.bincount(ends, a, count + 1) for a in amounts]
    sums: Floats = np.maximum(np.cumsum(changes, axis=1)[:, :count], 0.0)
    return sums


def _outputs_along(scorer: Scorer, steps: Ints) -> tuple[Ints, Ints, Floats]:
    """Each row with each step at which its output changes, in order, and the new output.

    A node is a leaf from its own step until its parent's. So each entry joins its row's output at
    the one step and leaves at the other, and a running sum gives every output.
    """
    count = int(steps[0]) + 1
    until = np.append(count, steps.repeat(flat_form(scorer.tree).rules.branches))
    keys, changes = [], []
    for flow in scorer.flows():
        flow = flow.only(steps[flow.nodes] < until[flow.nodes])
        nodes, parts = flow.nodes[flow.at], scorer.contributions(flow)
        keys += [flow.rows * (count + 1) + bound[nodes] for bound in (steps, until)]
        changes += [parts, -parts]
    distinct, groups = np.unique(np.concatenate(keys), return_inverse=True)
    outputs = summed(np.concatenate(changes), groups, len(distinct)).cumsum(axis=0)
    rows, when = np.divmod(distinct, count + 1)
    return rows[when < count], when[when < count], outputs[when < count]
