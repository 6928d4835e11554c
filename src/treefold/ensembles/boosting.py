"""Gradient boosting: small trees, each correcting the sum of those before it."""

from collections.abc import Iterator
from itertools import islice
from typing import Any, Literal, TypedDict, Unpack, cast

import attrs
from attrs.validators import optional
from toolz import concat

from treefold._checks.parts import name_of, settings_repr
from treefold._checks.settings import must_be, number, one_of, positive, share, whole
from treefold._parallel.threads import Threads
from treefold.criteria import Criterion, NewtonGain
from treefold.data.dataset import Dataset
from treefold.data.encoding import conform
from treefold.data.schema import L, Label
from treefold.ensembles.rounds import Booster, Round
from treefold.ensembles.scores import Scored
from treefold.errors import StrategyError
from treefold.fitting import Run
from treefold.growth.entries import NO_TERMS
from treefold.growth.gradients import Gradients
from treefold.growth.plan import Plan, search_for, weighted_rows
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
from treefold.model.costs import Costs, cost_matrix
from treefold.model.ensembles import Boosted, History
from treefold.model.tree import Tree
from treefold.recipes import ClassWeights, costs_from, require_known
from treefold.stopping import MaxDepth

_is_loss = must_be(
    "a loss from treefold.losses, or a function under @loss", lambda value: isinstance(value, Loss)
)
_is_dataset = must_be("a Dataset", lambda value: isinstance(value, Dataset))


@attrs.frozen(kw_only=True, repr=False)
class Boosting:
    """Grows a `Boosted` model. `gradient_boosting` makes one.

    Attributes:
        rounds: The most rounds. Each adds a tree, or one per class under the softmax link.
        rate: The share of each step that is taken.
        depth: Of each tree.
        loss: By default `squared`, `logistic` or `softmax`, to suit the target.
        l2: Added to a node's hessian (XGBoost's lambda).
        l1: Taken off the size of its gradient (alpha).
        min_gain: A split that gains less is undone, unless a better one lies beneath it (gamma).
        min_child_weight: The least hessian in a branch.
        min_leaf: The fewest rows in a branch.
        criterion: Scores splits from (Σ gradient, Σ hessian); by default `NewtonGain`.
        categories: "subsets", or "one_hot" for one value against the rest.
        bins: Search between this many quantile bins, or with None between all values.
        sample: The share of the rows that each round draws, without replacement.
        max_features: How many features are drawn: a count, a share, "sqrt" or "log2".
        per: Whether they are drawn for each "tree" or at each "node".
        validation: Held-out rows whose loss is recorded after each round.
        patience: Stop once that loss has not fallen for so many rounds, and keep the best round.
        history: Whether to record the training loss even without `validation`.
        costs: What mistakes cost. They change decisions, never the probabilities.
        seed: Decides the draws.

    >>> attrs.evolve(gradient_boosting(), depth=3)
    Boosting(depth=3)
    """

    rounds: int = attrs.field(default=100, validator=whole(1))
    rate: float = attrs.field(default=0.1, validator=positive)
    depth: int = attrs.field(default=6, validator=whole(0))
    loss: Loss | None = attrs.field(default=None, validator=optional(_is_loss))
    l2: float = attrs.field(default=1.0, validator=number(0))
    l1: float = attrs.field(default=0.0, validator=number(0))
    min_gain: float = attrs.field(default=0.0, validator=number(0))
    min_child_weight: float = attrs.field(default=1.0, validator=number(0))
    min_leaf: int = attrs.field(default=1, validator=whole(1))
    criterion: Criterion | None = attrs.field(default=None, validator=is_criterion)
    categories: Literal["subsets", "one_hot"] = attrs.field(
        default="subsets", validator=one_of("subsets", "one_hot")
    )
    bins: int | None = attrs.field(default=cast(int | None, 255), validator=is_bin_count)
    sample: float = attrs.field(default=1.0, validator=share)
    max_features: FeatureCount = attrs.field(default=None, validator=is_feature_count)
    per: Literal["tree", "node"] = attrs.field(default="tree", validator=one_of("tree", "node"))
    validation: Dataset[Label] | None = attrs.field(default=None, validator=optional(_is_dataset))
    patience: int | None = attrs.field(default=None, validator=optional(whole(1)))
    history: bool = attrs.field(default=False, validator=one_of(False, True))
    costs: Costs | None = attrs.field(default=None, validator=is_costs)
    seed: int = attrs.field(default=0, validator=whole(0))

    def __attrs_post_init__(self) -> None:
        if self.patience is not None and self.validation is None:
            raise StrategyError("patience needs rows to judge by. Give validation= too.")
        own = self.criterion
        if own is not None and (own.task != "boosting" or own.statistics or own.leaf_value):
            raise StrategyError(
                f"{own!r} is not a score of (Σ gradient, Σ hessian) alone. Use NewtonGain, or "
                "declare your own with @split_score(task='boosting')."
            )

    def __call__(self, data: Dataset[L], run: Run, /) -> Boosted[L]:
        data = weighted_rows(data)
        if self.costs is not None:
            cost_matrix(self.costs, data.classes)
        loss = self.loss or {0: squared, 2: logistic}.get(len(data.classes), softmax)
        intercept = Scored.of(loss, data).intercept()
        held_out = None
        if self.validation is not None:
            held_out = Scored.of(
                loss, weighted_rows(conform(self.validation, data.schema)), intercept
            )
        rounds = self._booster(data, run.threads).rounds(Scored.of(loss, data, intercept))
        trees, history = self._watched(islice(rounds, self.rounds), held_out, run)
        history = attrs.evolve(history, loss=name_of(loss if loss.value else usual_loss(loss.link)))
        return Boosted(
            trees,
            data.schema,
            intercept=intercept,
            link=loss.link,
            costs=self.costs,
            history=history,
        )

    def __repr__(self) -> str:
        return settings_repr(self)

    def _booster(self, data: Dataset[Label], threads: Threads) -> Booster:
        newton = NewtonGain(l2=self.l2, l1=self.l1)
        growth = Growth(
            stop=MaxDepth(self.depth),
            min_leaf=self.min_leaf,
            min_weight=self.min_child_weight,
            require_gain=True,
            categories=self.categories,
            bins=self.bins,
            max_features=self.max_features if self.per == "node" else None,
        )
        for feature in self.criterion.features if self.criterion else ():
            data.schema.position(feature)
        unfitted = Gradients(self.criterion or newton, NO_TERMS, newton.step, self.l2)
        search = search_for(growth, data, threads, subtract=True).shared(threads)
        return Booster(
            Plan(growth, data, unfitted, search, threads),
            newton,
            self.rate,
            self.min_gain,
            rows=max(round(self.sample * len(data)), 1),
            features=feature_count(self.max_features if self.per == "tree" else None, len(data.x)),
            seed=self.seed,
        )

    def _watched(
        self, rounds: Iterator[Round], held_out: Scored | None, run: Run
    ) -> tuple[tuple[Tree[float], ...], History]:
        """The trees of the rounds worth keeping, and the losses after every round that ran."""
        kept, training, validation, best = [], [], [], 0
        with run.reporting(self.rounds, "Boosting") as advance:
            for last, (trees, scored) in enumerate(rounds):
                kept.append(trees)
                advance(1)
                if self.history or held_out:
                    training.append(scored.mean_loss(run.threads))
                if held_out:
                    held_out = held_out.plus(trees, run.threads)
                    validation.append(held_out.mean_loss(run.threads))
                    best = last if validation[last] < validation[best] else best
                    if last - best == self.patience:
                        break
        history = History(training=tuple(training), validation=tuple(validation))
        return tuple(concat(kept[: best + 1] if self.patience else kept)), history


class Settings(TypedDict, total=False):
    """The fields of `Boosting`, and `class_weights` as a short way to write `costs`."""

    rounds: int
    rate: float
    depth: int
    loss: Loss | None
    l2: float
    l1: float
    min_gain: float
    min_child_weight: float
    min_leaf: int
    criterion: Criterion | None
    categories: Literal["subsets", "one_hot"]
    bins: int | None
    sample: float
    max_features: FeatureCount
    per: Literal["tree", "node"]
    validation: Dataset[Label] | None
    patience: int | None
    history: bool
    costs: Costs | None
    class_weights: ClassWeights | None
    seed: int


def gradient_boosting(**settings: Unpack[Settings]) -> Boosting:
    """Second-order gradient boosting (Friedman, 2001; Chen and Guestrin, 2016).

    The keywords are the fields of `Boosting`, and `class_weights`.

    >>> from treefold import fit, load_sample, predict_one
    >>> model = fit(gradient_boosting(rounds=10, depth=2), load_sample("iris"))
    >>> predict_one(model, [5.1, 3.5, 1.4, 0.2])
    'Iris-setosa'
    """
    require_known(settings, Settings.__annotations__)
    fields: dict[str, Any] = dict(settings)
    fields["costs"] = costs_from(settings.get("costs"), fields.pop("class_weights", None))
    return Boosting(**fields)
