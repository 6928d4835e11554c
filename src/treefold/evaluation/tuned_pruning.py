"""Choosing the level of cost-complexity pruning by cross-validation."""

from collections.abc import Mapping, Sequence
from numbers import Integral
from typing import Literal, NamedTuple, TypeAlias, get_args

import attrs
import numpy as np

from treefold._basics.arrays import Floats, Ints
from treefold._basics.pickling import remade
from treefold._checks.settings import must_be, one_of, whole
from treefold._display.table import Tabular
from treefold.data.dataset import Dataset
from treefold.data.folds import Fold, Folds
from treefold.data.schema import L, Value
from treefold.data.splitting import k_fold, kept_folds, require_dataset
from treefold.errors import StrategyError
from treefold.evaluation.scoring import figures_of, located, one_measure, warn_by_fold
from treefold.evaluation.subtrees import losses_by_step
from treefold.fitting import Executor, GrowsTree, Run, require_learner, running
from treefold.metrics.applying import Measure, Metric
from treefold.metrics.direction import as_losses, ideal_figure
from treefold.model.flat import Flat
from treefold.model.tree import Tree, flat_form, packed_tree
from treefold.pruning.cost_complexity import Links, PruningPath, weakest_links
from treefold.pruning.cutting import cut
from treefold.pruning.outputs import Scorer
from treefold.pruning.risk import Risk

Rule: TypeAlias = Literal["minimum", "one_se"]

_MOST_TRIED = 60  # subtrees; a metric needs each one's predictions
_is_metric = must_be(
    "a function such as treefold.metrics.roc_auc", lambda m: m is None or callable(m)
)


@remade
@attrs.frozen
class ValidatedPath(Tabular):
    """A `PruningPath` with each subtree's cross-validated error.

    Attributes:
        alphas: The least alpha that gives each subtree.
        leaves: Its number of leaves.
        risks: Its risk on the training rows.
        errors: The mean misclassification cost, squared error or estimator's risk on the held-out
            rows, or the mean of the metric over the folds.
        standard_errors: The standard error of that mean.
        chosen: The position of the subtree that the rule picks.
        metric: The metric's name, if there is one.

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
    metric: str = attrs.field(default="", kw_only=True)

    def columns(self) -> Mapping[str, Sequence[object]]:
        """A row for each subtree."""
        return {
            **PruningPath(self.alphas, self.leaves, self.risks).columns(),
            self.metric or "error": self.errors,
            "standard error": self.standard_errors,
            "chosen": tuple(step == self.chosen for step in range(len(self.alphas))),
        }


@remade
@attrs.frozen
class TunedPruning:
    """The learner that `tuned_pruning` makes.

    >>> from treefold import cart
    >>> attrs.evolve(tuned_pruning(cart()), folds=5).folds
    5
    """

    learner: GrowsTree = attrs.field(validator=lambda _, __, learner: require_learner(learner))
    folds: Folds = attrs.field(kw_only=True, converter=kept_folds)
    rule: Rule = attrs.field(kw_only=True, validator=one_of(*get_args(Rule)))
    risk: Risk = attrs.field(kw_only=True, validator=one_of(*get_args(Risk)))
    seed: int = attrs.field(kw_only=True, validator=whole(0))
    metric: Metric | None = attrs.field(default=None, kw_only=True, validator=_is_metric)
    maximize: bool | None = attrs.field(
        default=None, kw_only=True, validator=one_of(None, False, True)
    )

    def __attrs_post_init__(self) -> None:
        if self.maximize is not None and self.metric is None:
            raise StrategyError("maximize is about a metric. Give metric= too, or leave it out.")

    def __call__(self, data: Dataset[L], run: Run, /) -> Tree[L]:
        metric = None if self.metric is None else one_measure(self.metric, data)
        tree = _grown(self.learner, data, run)
        links = _links(self, tree, metric)
        if len(links.path.alphas) == 1:
            return links.cut_at(tree, 0.0)
        validated = _validated(self, links.path, data, metric, run)
        return links.cut_at(tree, validated.alphas[validated.chosen])


def tuned_pruning(
    learner: GrowsTree,
    *,
    folds: Folds = 10,
    metric: Metric | None = None,
    maximize: bool | None = None,
    rule: Rule = "minimum",
    risk: Risk = "error",
    seed: int = 0,
) -> TunedPruning:
    """A learner that prunes `learner`'s tree by `CostComplexity`, at a cross-validated alpha.

    Args:
        learner: Any learner of one tree.
        folds: How many to draw (one per row if there are fewer rows), or what else `k_fold` takes.
        metric: Judges the subtrees in place of their error.
        maximize: Whether more of it is better. By default, nearer to a perfect model's is better.
        rule: "minimum" takes the smallest tree of least error, and "one_se" the smallest within
            one standard error of that (Breiman et al., 1984).
        risk: As for `CostComplexity`. With a metric of probabilities, "error" is the Brier score.
        seed: Decides the folds.

    >>> from treefold import cart, fit, leaves, load_sample
    >>> len(leaves(fit(tuned_pruning(cart(), rule="one_se"), load_sample("iris")))) < 9
    True
    """
    return TunedPruning(
        learner, folds=folds, rule=rule, risk=risk, seed=seed, metric=metric, maximize=maximize
    )


def validated_path(
    learner: GrowsTree,
    data: Dataset[Value],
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
        metric = None if tuned.metric is None else one_measure(tuned.metric, data)
        path = _links(tuned, _grown(tuned.learner, data, run), metric).path
        return _validated(tuned, path, data, metric, run)


def _grown(learner: GrowsTree, data: Dataset[L], run: Run) -> Tree[L]:
    model = learner(data, run)
    if not isinstance(model, Tree):
        raise StrategyError(
            f"tuned_pruning needs a learner of one tree, but got a {type(model).__name__}. "
            "For an ensemble of pruned trees, write bagging(tuned_pruning(cart()))."
        )
    return model


def _links(tuned: TunedPruning, tree: Tree[Value], metric: Measure | None) -> Links:
    if not (metric and metric.takes != "predictions" and tree.classes and tuned.risk == "error"):
        return weakest_links(tree, tuned.risk)
    # The error rate is blind to a split that changes only probabilities. Their squared error on
    # the training rows is the Gini impurity.
    rules, summaries = (flat := flat_form(tree)).rules, flat.summaries
    shares = summaries.target / summaries.target.sum(axis=1, keepdims=True)
    summaries = summaries._replace(impurity=1 - (shares**2).sum(axis=1))
    return weakest_links(packed_tree(Flat(rules, summaries), tree.schema), "impurity")


class _Study(NamedTuple):
    tuned: TunedPruning
    data: Dataset[Value]
    folds: tuple[Fold, ...]
    metric: Measure | None
    alphas: Floats


def _validated(
    tuned: TunedPruning, path: PruningPath, data: Dataset[Value], metric: Measure | None, run: Run
) -> ValidatedPath:
    # A subtree is best over a range of alphas. The range's geometric middle stands for it.
    roots = np.sqrt(path.alphas)
    middles = np.append(roots[:-1] * roots[1:], np.inf)
    tried = np.arange(len(roots)) if metric is None else _thinned(path)
    asked = tuned.folds
    if isinstance(asked, Integral):
        asked = max(2, min(int(asked), int(np.count_nonzero(data.weights))))
    study = _Study(tuned, data, k_fold(data, folds=asked, seed=tuned.seed), metric, middles[tried])
    if metric is None:
        errors, standard_errors = _mean_losses(study, run)
        chosen = _chosen(tuned.rule, errors, standard_errors)
    else:
        errors, standard_errors, chosen = _by_metric(study, metric, run)
    alphas, leaves, risks = (tuple(c[step] for step in tried) for c in attrs.astuple(path))
    figures = tuple(errors.tolist()), tuple(standard_errors.tolist())
    heading = "" if metric is None else metric.heading(data)
    return ValidatedPath(alphas, leaves, risks, *figures, chosen, metric=heading)


def _thinned(path: PruningPath) -> Ints:
    """Steps of the path that are evenly spread in the logarithm of the leaves."""
    if len(path.leaves) <= _MOST_TRIED:
        return np.arange(len(path.leaves))
    sizes = np.geomspace(path.leaves[0], 1, _MOST_TRIED)
    return np.unique(
        np.searchsorted(np.negative(path.leaves), -sizes).clip(max=len(path.leaves) - 1)
    )


def _chosen(rule: Rule, losses: Floats, standard_errors: Floats) -> int:
    def smallest_within(limit: float) -> int:
        scales = np.array([limit, losses[-1]])  # a larger tree's loss may be out of all proportion
        rounding = 1e-12 * abs(scales[np.isfinite(scales)]).max(initial=0)
        return int(np.flatnonzero(losses <= limit + rounding)[-1])

    best = smallest_within(losses.min())
    slack = np.nan_to_num(standard_errors[best])
    return smallest_within(losses[best] + slack) if rule == "one_se" else best


def _mean_losses(study: _Study, run: Run) -> tuple[Floats, Floats]:
    """The mean over all the held-out rows, and its standard error, at each alpha."""
    tested = np.concatenate([test for _, test in study.folds])
    weights = np.bincount(tested, study.data.weights[tested])
    errors, squares = sum(run.map(_fold_losses, study, study.folds, label="folds")) / weights.sum()
    if not np.isfinite(errors).any():
        raise StrategyError(
            f"No subtree has a finite risk on every held-out row of {study.data.schema.target!r}. "
            "Bound the risk, or give tuned_pruning a metric."
        )
    shares = weights / weights.sum()
    with np.errstate(invalid="ignore"):  # that of an infinite error is NaN
        return errors, np.sqrt(np.maximum(squares - errors**2, 0.0) * (shares @ shares))


def _fold_losses(study: _Study, fold: Fold, run: Run) -> Floats:
    """The test rows' weighted sum of losses, and of their squares, at each alpha."""
    train, test = (study.data[rows] for rows in fold)
    tree = _grown(study.tuned.learner, train, run)
    links = weakest_links(tree, study.tuned.risk)
    return losses_by_step(Scorer(tree, test), links.steps)[:, links.steps_at(study.alphas)]


def _by_metric(study: _Study, metric: Measure, run: Run) -> tuple[Floats, Floats, int]:
    """The mean over the folds and its standard error, at each alpha, and the one to choose."""
    count, rule = len(study.folds), study.tuned.rule
    if count < 2 and rule == "one_se":
        raise StrategyError("rule='one_se' with a metric needs two or more folds. Use 'minimum'.")
    ideal = ideal_figure(metric, study.data, study.tuned.maximize)
    found = run.map(_fold_figures, study, range(count), label="folds")
    figures = np.array([[figure for figure, _ in own] for own in found])
    with np.errstate(invalid="ignore"):  # of one fold, or an infinite figure, it is NaN
        means = figures.mean(axis=0)
        standard_errors = np.sqrt(figures.var(axis=0) / (count - 1))
    chosen = _chosen(rule, as_losses(means, ideal), standard_errors)
    warn_by_fold(own[chosen][1] for own in found)
    return means, standard_errors, chosen


def _fold_figures(study: _Study, fold: int, run: Run) -> list[tuple[float, list[str]]]:
    """The metric at each alpha, with any notes on it."""
    assert study.metric is not None
    train, test = (study.data[rows] for rows in study.folds[fold])
    tree = _grown(study.tuned.learner, train, run)
    links, found = _links(study.tuned, tree, study.metric), {}
    steps = links.steps_at(study.alphas).tolist()
    for step in set(steps):
        subtree = cut(tree, links.steps <= step)
        with located(f"Fold {fold + 1}, at {links.path.leaves[step]:,} leaves") as notes:
            found[step] = figures_of(subtree, test, [study.metric], run.threads.count)[0], notes
    return [found[step] for step in steps]
