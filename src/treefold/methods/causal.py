"""Causal forests, for trials and observational data (Athey, Tibshirani and Wager, 2019)."""

import math
import warnings
from typing import TypeVar

import attrs
import numpy as np

from treefold import (
    Bagging,
    Dataset,
    DataWarning,
    Forest,
    Label,
    OutOfBag,
    Run,
    Schema,
    StrategyError,
    TreeLearner,
    cart,
    out_of_bag,
    random_forest,
)
from treefold.criteria import Rows, divide
from treefold.estimators import Floats
from treefold.methods.effect import Effect, effect_of
from treefold.methods.honest import honest
from treefold.metrics import rmse

L = TypeVar("L", bound=Label)
_LEAST = 5  # rows of the rarer arm that a leaf can expect, in the forests that centre


def centred(
    data: Dataset[L], *, trees: int = 50, seed: int = 0, run: Run | None = None
) -> Dataset[L]:
    """The data with each row's expected outcome and chance of treatment, given its features.

    They are forests' calibrated out-of-bag predictions, in extra columns that `Effect` subtracts.
    A column that is there already is kept. A `DataWarning` says if the arms overlap poorly.

    >>> from treefold import dataset
    >>> from treefold.targets import Effect
    >>> table = {"age": range(40), "mailed": [0, 1] * 20, "spent": range(40)}
    >>> list(centred(dataset(table, Effect("spent", "mailed"))).extra)
    ['expected spent', 'expected mailed']
    """
    effect, extra = _checked(data), dict(data.extra)
    share = np.average(data.target[:, 1], weights=data.weights)
    sizes = 2 * _LEAST, math.ceil(_LEAST / min(share, 1 - share))
    for name, y, size in zip(effect.columns, data.target.T, sizes, strict=True):
        if (key := f"expected {name}") not in extra:
            plain = Dataset[float](Schema(data.schema.features, name), data.matrix, y, data.weights)
            learner = _subsampled(CausalForest(cart(min_leaf=size), trees, seed=seed), data)
            found = out_of_bag(learner(plain, run or Run()), plain, metric=rmse)
            extra[key] = _calibrated(found, y, data.weights)
    chance = extra[f"expected {effect.treatment}"]
    is_alone = (chance < share / 10) | (1 - chance < (1 - share) / 10)
    if (alone := np.average(is_alone, weights=data.weights)) > 0.05:
        warnings.warn(
            f"The arms of {effect.treatment!r} overlap poorly: the features all but decide the arm "
            f"of {alone:.0%} of the rows, so their effects are borrowed from unlike rows. Leave "
            "those rows out, or any feature that was measured after the treatment.",
            DataWarning,
            stacklevel=2,
        )
    return attrs.evolve(data, extra=extra)


@attrs.frozen
class CausalForest:
    """Grows a `Forest` of honest causal trees. `causal_forest` makes one.

    >>> attrs.evolve(causal_forest(), trees=400).trees
    400
    """

    learner: TreeLearner
    trees: int
    sample: float | None = attrs.field(default=None, kw_only=True)
    centre: bool = attrs.field(default=True, kw_only=True)
    seed: int = attrs.field(default=0, kw_only=True)

    def __attrs_post_init__(self) -> None:
        sample = 0.5 if self.sample is None else self.sample
        random_forest(honest(self.learner), trees=self.trees, sample=sample, seed=self.seed)
        if sample > 0.5 or self.centre not in (True, False):
            raise StrategyError(f"{self!r} needs a sample up to 0.5, and centre True or False.")

    def __call__(self, data: Dataset[L], run: Run, /) -> Forest[L]:
        _checked(data)
        if self.centre:
            data = centred(data, trees=max(self.trees // 10, 20), seed=self.seed + 1, run=run)
        return honest(_subsampled(self, data))(data, run)


def causal_forest(
    learner: TreeLearner | None = None,
    *,
    trees: int = 200,
    sample: float | None = None,
    centre: bool = True,
    seed: int = 0,
) -> CausalForest:
    """A forest of honest trees for an `Effect`, grown so that `effect_intervals` can be asked.

    Args:
        learner: Finds each tree's splits; `cart(min_leaf=8)` unless given.
        trees: How many. More make the intervals narrower and steadier.
        sample: Each tree's share of the rows, at most 0.5. By default it is 1.8 (p/n)^0.3, for p
            features and n/2 rows in the smaller arm: intervals need a share that falls with n.
        centre: Whether the data is first `centred`. Without that, it must be a randomised trial.
        seed: Decides the samples.

    >>> from treefold import dataset, fit, predict
    >>> from treefold.targets import Effect
    >>> age, mailed = np.arange(400) // 2, np.arange(400) % 2
    >>> table = {"age": age, "mailed": mailed, "spent": 3.0 * mailed * (age < 100)}
    >>> forest = fit(causal_forest(trees=8), dataset(table, Effect("spent", "mailed")))
    >>> abs(predict(forest, {"age": [30, 170]})).round().tolist()
    [3.0, 0.0]
    """
    own = cart(min_leaf=8) if learner is None else learner
    return CausalForest(own, trees, sample=sample, centre=centre, seed=seed)


def _calibrated(found: OutOfBag, y: Floats, weights: Floats) -> Floats:
    """The line of `y` on its predictions. Their noise would otherwise shrink the effects."""
    mean, weight = np.average(y, weights=weights), weights[found.rows]
    gaps = found.predictions - np.average(found.predictions, weights=weight)
    slope = divide((weight * gaps) @ (y[found.rows] - mean), (weight * gaps) @ gaps)
    expected = np.full(len(y), mean)
    expected[found.rows] += slope.clip(0) * gaps
    return np.asarray(expected.clip(y.min(), y.max()))


def _checked(data: Dataset[L]) -> Effect:
    return effect_of(data).suited(Rows(data, np.arange(len(data)), data.weights))


def _subsampled(own: CausalForest, data: Dataset[L]) -> Bagging:
    treated, features = data.target[data.weights > 0, 1], len(data.schema.features)
    size = 2 * min(treated.sum(), len(treated) - treated.sum())
    drawn = min(math.ceil(math.sqrt(features)) + 20, features)
    return random_forest(
        own.learner,
        trees=own.trees,
        sample=own.sample or min(1.8 * float(features / size) ** 0.3, 0.5),
        bootstrap=False,
        group=2,
        max_features=getattr(own.learner, "max_features", None) or drawn,
        seed=own.seed,
    )
