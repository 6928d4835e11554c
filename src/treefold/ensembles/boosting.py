"""Gradient boosting: small trees, each correcting the sum of those before it."""

import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import partial
from typing import Literal, TypeAlias, TypedDict, Unpack, cast

import attrs
from attrs.validators import optional

from treefold._basics.pickling import remade
from treefold._checks.parts import settings_repr
from treefold._checks.settings import is_number, must_be, number, one_of, positive, share, whole
from treefold._parallel.threads import Threads
from treefold.categories.encoding import Encoder, Encoding
from treefold.categories.sets import in_rounds
from treefold.constraints import Constraint, Monotone, as_constraints
from treefold.criteria import Criterion, NewtonGain
from treefold.data.advice import warn
from treefold.data.dataset import Dataset
from treefold.data.schema import L, Label, Value
from treefold.data.weighting import balanced_weights, has_small_weights, warn_of_scale
from treefold.ensembles.rounds import Booster, Round, unfitted
from treefold.ensembles.scores import Scored
from treefold.ensembles.starting import continuing, divided, encodings_for, replayed, reweighted
from treefold.ensembles.watching import Judge, Watch, history_name
from treefold.errors import StrategyError
from treefold.fitting import Run
from treefold.growth.edges import Edges
from treefold.growth.gradients import require_of_gradients
from treefold.growth.planning import plan_for
from treefold.growth.room import warn_of_class_trees
from treefold.growth.settings import (
    FeatureCount,
    Growth,
    feature_count,
    is_bin_count,
    is_costs,
    is_criterion,
    is_feature_count,
)
from treefold.losses import Loss, logistic, softmax, squared, usual_loss
from treefold.metrics import Metric
from treefold.model.costs import Costs, cost_matrix, costs_for
from treefold.model.ensembles import Boosted
from treefold.preparing import require_plain_target
from treefold.recipes import ClassWeights, checked_weights, fields_from, require_known

_is_loss = must_be(
    "a loss from treefold.losses, or a function under @loss", lambda value: isinstance(value, Loss)
)
_is_held_out = must_be(
    "a Dataset, or a share between 0 and 1",
    lambda value: isinstance(value, Dataset) or (is_number(value) and 0 < value < 1),
)
_is_metric = must_be("a function such as treefold.metrics.roc_auc", callable)
_is_boosted = must_be("a model from gradient_boosting", lambda value: isinstance(value, Boosted))

_Factors: TypeAlias = tuple[tuple[Label, float], ...] | Literal["balanced"] | None


def _frozen_factors(weights: ClassWeights | _Factors) -> _Factors:
    if weights is None or isinstance(weights, tuple):
        return weights
    checked = checked_weights("reweight", weights)
    return checked if isinstance(checked, str) else tuple(checked.items())


@remade
@attrs.frozen(kw_only=True, repr=False)
class Boosting:
    """Grows a `Boosted` model. `gradient_boosting` makes one.

    Attributes:
        rounds: The most new rounds. Each adds a tree, or one for each class or output.
        rate: The share of each step that is taken.
        depth: Of each tree, or None for no limit.
        loss: By default `squared`, `logistic` or `softmax`, to suit the target.
        l2: Added to a node's hessian (XGBoost's lambda).
        l1: Taken off the size of its gradient (alpha).
        min_gain: A split that gains less is undone, unless a better one lies beneath it (gamma).
        min_child_weight: The least hessian in a branch.
        min_leaf: The fewest rows in a branch.
        criterion: Scores splits from (Σ gradient, Σ hessian); by default `NewtonGain`.
        categories: "auto", "subsets" or "one_hot", as for `TreeLearner`.
        bins: Search between this many quantile bins or stated `Edges`; with None, all values.
        sample: The share of the rows that each round draws, without replacement.
        max_features: How many features are drawn: a count, a share, "sqrt" or "log2".
        per: Whether they are drawn for each "tree" or at each "node".
        validation: Rows whose loss is recorded after each round, or a share to hold out.
        patience: Stop once that has not improved for so many rounds, and keep the best round.
        metric: Recorded and watched in place of the loss.
        maximize: Whether more of it is better. By default, nearer to a perfect model's is better.
        history: Whether to record the training rows' figure in any case.
        start: An earlier model, to which the rounds are added.
        costs: What mistakes cost. They change decisions, never the probabilities.
        reweight: A factor for each class's weights, or "balanced". It changes the fit.
        seed: Decides the draws.
        max_leaves: Of each tree, which then grows best first.
        constraints: From `treefold.constraints`. They hold of each tree, and so of their sum.

    >>> attrs.evolve(gradient_boosting(), depth=3)
    Boosting(depth=3)
    """

    rounds: int = attrs.field(default=100, validator=whole(1))
    rate: float = attrs.field(default=0.1, validator=positive)
    depth: int | None = attrs.field(default=cast(int | None, 6), validator=optional(whole(0)))
    loss: Loss | None = attrs.field(default=None, validator=optional(_is_loss))
    l2: float = attrs.field(default=1.0, validator=number(0))
    l1: float = attrs.field(default=0.0, validator=number(0))
    min_gain: float = attrs.field(default=0.0, validator=number(0))
    min_child_weight: float = attrs.field(default=1.0, validator=number(0))
    min_leaf: int = attrs.field(default=1, validator=whole(1))
    criterion: Criterion | None = attrs.field(default=None, validator=is_criterion)
    categories: Literal["auto", "subsets", "one_hot"] = attrs.field(
        default="auto", validator=one_of("auto", "subsets", "one_hot")
    )
    bins: int | Edges | None = attrs.field(default=cast(int | None, 255), validator=is_bin_count)
    sample: float = attrs.field(default=1.0, validator=share)
    max_features: FeatureCount = attrs.field(default=None, validator=is_feature_count)
    per: Literal["tree", "node"] = attrs.field(default="tree", validator=one_of("tree", "node"))
    validation: Dataset[Value] | float | None = attrs.field(
        default=None, validator=optional(_is_held_out)
    )
    patience: int | None = attrs.field(default=None, validator=optional(whole(1)))
    metric: Metric | None = attrs.field(default=None, validator=optional(_is_metric))
    maximize: bool | None = attrs.field(default=None, validator=one_of(None, False, True))
    history: bool = attrs.field(default=False, validator=one_of(False, True))
    start: Boosted[Value] | None = attrs.field(default=None, validator=optional(_is_boosted))
    costs: Costs | Literal["balanced"] | None = attrs.field(default=None, validator=is_costs)
    reweight: _Factors = attrs.field(default=None, converter=_frozen_factors)
    seed: int = attrs.field(default=0, validator=whole(0))
    max_leaves: int | None = attrs.field(default=None, validator=optional(whole(1)))
    constraints: tuple[Constraint, ...] = attrs.field(default=(), converter=as_constraints)

    def __attrs_post_init__(self) -> None:
        if self.patience is not None and self.validation is None:
            raise StrategyError("patience needs rows to judge by. Give validation= too.")
        if self.metric is not None and self.validation is None and not self.history:
            raise StrategyError("metric needs rows to judge. Give validation= or history=True too.")
        if self.maximize is not None and self.metric is None:
            raise StrategyError("maximize is about a metric. Give metric= too, or leave it out.")
        if self.criterion is not None:
            require_of_gradients(self.criterion)

    def __call__(self, data: Dataset[L], run: Run, /) -> Boosted[L]:
        require_plain_target(data)
        warn_of_class_trees(data, self.rounds)
        loss = self.loss or {0: squared, 2: logistic}.get(len(data.classes), softmax)
        start = cast(Boosted[L] | None, self.start)
        if start is not None:
            data = continuing(start, data, loss, stated=self.loss is not None)
        data, held_out = divided(data, self.validation, self.seed)
        if (costs := costs_for(self.costs, data)) is not None:
            cost_matrix(costs, data.classes)
        factors = self._class_factors(data)
        rows = reweighted(data, factors)
        if start is None:
            intercept, named = Scored.of(loss, rows).intercept(), tuple(dict(loss.outputs).items())
            start = Boosted((), data.schema, intercept=intercept, link=loss.link, outputs=named)
        start = attrs.evolve(start, costs=costs, offset=data.offset)
        scored = Scored.of(loss, rows, start.intercept)
        self._check_scale(rows, scored)
        if loss.needs_early_stopping and self.patience is None:
            warn(
                f"{loss!r} needs early stopping: without it the model is far surer of new rows "
                "than it should be. Give validation=0.2 and patience=10, and try depth=2."
            )
        validation = None
        if held_out is not None:
            first = self._judged(loss, held_out, factors, start.intercept)
            validation = Judge.of(start, held_out, self.metric), first
        is_recorded = self.history or (validation and self.metric is None)
        watch = Watch(
            training=Judge.of(start, data, self.metric) if is_recorded else None,
            validation=validation,
            patience=self.patience,
            ideal=validation[0].ideal(self.maximize) if validation and self.patience else 0.0,
            given=start.rounds,
        )
        encoder = Encoder.of(rows, self.categories, self.constraints)
        encodings = encodings_for(encoder, scored, self.seed)
        rounds = self._rounds(start, rows, encodings, scored, run.threads)
        trees, history = watch.over(rounds, start.rounds + self.rounds, run)
        name = history_name(loss if loss.value else usual_loss(loss.link), self.metric)
        return attrs.evolve(start, trees=trees, history=attrs.evolve(history, loss=name))

    def __repr__(self) -> str:
        return settings_repr(self)

    def _booster(
        self, data: Dataset[Value], encodings: Sequence[Encoding], loss: Loss, threads: Threads
    ) -> Booster:
        newton = NewtonGain(l2=self.l2, l1=self.l1)
        growth = Growth(
            min_leaf=self.min_leaf,
            min_weight=self.min_child_weight,
            require_gain=True,
            categories=self.categories,
            bins=self.bins,
            max_features=self.max_features if self.per == "node" else None,
            max_leaves=self.max_leaves,
            constraints=self.constraints,
        )
        if loss.link == "softmax" and any(isinstance(c, Monotone) for c in self.constraints):
            raise StrategyError(
                f"{loss!r} has a score for each class, so no one score can be monotone. With two "
                "classes, use the logistic loss; with more, learn one class against the rest."
            )
        if loss.outputs and any(isinstance(c, Monotone) for c in self.constraints):
            raise StrategyError(
                f"{loss!r} has several outputs, and monotone would bind them all. Leave it out, or "
                "learn one number with a loss such as squared."
            )
        depth = math.inf if self.depth is None else self.depth
        for feature in self.criterion.features if self.criterion else ():
            data.schema.position(feature)
        objective = unfitted(self.criterion or newton, newton, self.rate, loss.max_step)
        trees = self.rounds * (
            len(data.classes) if loss.link == "softmax" else len(loss.outputs) or 1
        )
        return Booster(
            [
                plan_for(growth, e.training(data), threads, objective, trees, depth)
                for e in encodings
            ],
            partial(in_rounds, encodings=encodings, schema=data.schema),
            self.rate,
            self.min_gain,
            rows=max(round(self.sample * len(data)), 1),
            features=feature_count(
                self.max_features if self.per == "tree" else None, len(data.matrix)
            ),
            seed=self.seed,
            watched=self.history or self.validation is not None,
            whole_bins=isinstance(self.bins, Edges) and self.sample < 1,
        )

    def _rounds(
        self,
        start: Boosted[Value],
        data: Dataset[Value],
        encodings: Sequence[Encoding],
        scored: Scored,
        threads: Threads,
    ) -> Iterator[Round]:
        """The rounds of `start`, then the new ones."""
        for earlier in replayed(start, scored, threads):
            scored = earlier.scored or scored
            yield earlier
        numbers = range(start.rounds, start.rounds + self.rounds)
        yield from self._booster(data, encodings, scored.loss, threads).rounds(scored, numbers)

    def _judged(
        self, loss: Loss, data: Dataset[Value], factors: Mapping[Label, float] | None,
        intercept: Sequence[float],
    ) -> Scored:  # fmt: skip
        """The validation rows before any tree."""
        return Scored.of(loss, reweighted(data, factors), intercept)

    def _class_factors(self, data: Dataset[Value]) -> dict[Label, float] | None:
        if self.reweight is None:
            return None
        return balanced_weights(data) if isinstance(self.reweight, str) else dict(self.reweight)

    def _check_scale(self, data: Dataset[Value], scored: Scored) -> None:
        if has_small_weights(data):
            limits = {"min_child_weight": self.min_child_weight, "l2": self.l2}
            limits |= {"l1": self.l1, "min_gain": self.min_gain}
            named = {f"{name}={limit:g}": limit for name, limit in limits.items()}
            warn_of_scale(data, self.sample * scored.least_hessian(), for_counts=named, stated={})


class Settings(TypedDict, total=False):
    """The fields of `Boosting`, and short ways to write `costs` and `constraints`."""

    rounds: int
    rate: float
    depth: int | None
    loss: Loss | None
    l2: float
    l1: float
    min_gain: float
    min_child_weight: float
    min_leaf: int
    criterion: Criterion | None
    categories: Literal["auto", "subsets", "one_hot"]
    bins: int | Edges | None
    sample: float
    max_features: FeatureCount
    per: Literal["tree", "node"]
    validation: Dataset[Value] | float | None
    patience: int | None
    metric: Metric | None
    maximize: bool | None
    history: bool
    start: Boosted[Value] | None
    costs: Costs | None
    class_weights: ClassWeights | None
    reweight: ClassWeights | None
    seed: int
    max_leaves: int | None
    constraints: Iterable[Constraint]
    monotone: Mapping[str, int] | None
    interactions: Iterable[Iterable[str]] | None


def gradient_boosting(**settings: Unpack[Settings]) -> Boosting:
    """Second-order gradient boosting (Friedman, 2001; Chen and Guestrin, 2016).

    The keywords are the fields of `Boosting`, `class_weights`, `monotone` and `interactions`.

    >>> from treefold import fit, load_sample, predict_one
    >>> model = fit(gradient_boosting(rounds=10, depth=2), load_sample("iris"))
    >>> predict_one(model, [5.1, 3.5, 1.4, 0.2])
    'Iris-setosa'
    """
    require_known(settings, Settings.__annotations__)
    return Boosting(**fields_from(settings))
