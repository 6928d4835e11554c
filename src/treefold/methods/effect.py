"""Causal trees: leaves that estimate a treatment's effect (Athey, Tibshirani and Wager, 2019)."""

from collections.abc import Sequence
from typing import Self

import attrs
import numpy as np

from treefold import DataError, Label
from treefold.criteria import Criterion, Rows, divide, mean_shift, split_score
from treefold.estimators import Array, Bools, Estimator, Floats

_ROUNDING = 1e-12  # a share of a sum, below which a difference is none


@split_score
def effect_shift(children: Array, *, parent: Array, weights: Array) -> object:
    """The drop in variance of the first statistic. The second is the weight of the treated."""
    treated = children[:, 1] / weights
    has_both_arms = np.minimum(treated, 1 - treated).min(axis=0) > _ROUNDING
    shift = mean_shift.formula(children[:, :1], parent=parent[:1], weights=weights)
    return np.where(has_both_arms, shift, -np.inf)


@attrs.frozen
class Effect(Estimator[float]):
    """How much a treatment changes an outcome: its mean among the treated, less among the others.

    A node's estimates are the means of w, y, w² and wy, where w and y are the treatment and the
    outcome less their expected values. The effect is the slope of y on w.

    Attributes:
        outcome: A column of numbers or booleans.
        treatment: A column of two values.
        treated: The value that marks the treated, unless that is 1 or True.
        means: Of the treatment and the outcome; `suited` notes them. They are the expected values,
            unless the data has an extra column "expected …" for either, as `centred` adds.

    >>> from treefold import cart, dataset, fit
    >>> table = {"age": [20, 20, 60, 60], "mailed": [0, 1, 0, 1], "spent": [5, 9, 50, 50]}
    >>> fit(cart(min_leaf=2), dataset(table, Effect(outcome="spent", treatment="mailed"))).root
    ThresholdSplit('age', 40.0, Leaf(4.0), Leaf(0.0))
    """

    outcome: str
    treatment: str
    treated: Label | None = None
    means: tuple[float, float] = attrs.field(default=(0.0, 0.0), kw_only=True, repr=False)

    @property
    def columns(self) -> Sequence[str]:
        return [self.outcome, self.treatment]

    @property
    def categorical(self) -> Sequence[str]:
        return [self.treatment]

    @property
    def criterion(self) -> Criterion:
        return effect_shift

    @property
    def min_leaf(self) -> int:
        return 10

    def suited(self, rows: Rows) -> Self:
        arms = list(dict.fromkeys(rows[rows.weight > 0].of(self.treatment).target.tolist()))
        if len(arms) != 2:
            raise DataError(
                f"The treatment {self.treatment!r} has {len(arms):,} arm{'s' * (len(arms) != 1)}, "
                f"{arms!r:.60}. Give rows of just two: the treated and the controls."
            )
        if set(arms) != {0, 1} if self.treated is None else self.treated not in arms:
            raise DataError(
                f"The treatment {self.treatment!r} is {arms[0]!r} or {arms[1]!r}. Say which of "
                "them marks the treated, with Effect(…, treated=…)."
            )
        for name in {f"expected {column}" for column in self.columns} & rows.extra.keys():
            if rows.extra[name].dtype.kind not in "fiub" or not np.isfinite(rows.extra[name]).all():
                raise DataError(f"The extra column {name!r} must be a finite number in every row.")
        outcome, treated = rows.means(self.target(rows).T)[:, 0].tolist()
        return attrs.evolve(self, means=(treated, outcome))

    def target(self, rows: Rows) -> Floats:
        """(row, 2): the outcome, and 1 for the treated or else 0."""
        arms = rows.of(self.treatment).classes
        is_treated = [arm == (1 if self.treated is None else self.treated) for arm in arms]
        outcomes = rows.outcomes
        outcomes[1] = outcomes[1] == (is_treated.index(True) if any(is_treated) else -1)
        return outcomes.T

    def statistics(self, rows: Rows) -> Floats:
        """Each row's pseudo-outcome, which is its pull on its node's effect; and its arm."""
        (treated, w, y), means = rows.once(self._residuals), rows.once(self._moments)
        each = *means[:2], self.predictions(means), divide(1.0, means[2] - means[0] ** 2)
        mean_w, mean_y, effect, precision = np.repeat(each, np.diff(rows.starts), axis=1)
        gap, weight = w - mean_w, rows.weight
        return np.array([weight * precision * gap * (y - mean_y - effect * gap), weight * treated])

    def estimates(self, rows: Rows) -> Floats:
        has_both_arms = rows.totals(rows.once(self._residuals)[0]) % np.diff(rows.starts) > 0
        return np.where(has_both_arms, rows.once(self._moments), np.nan)

    def predictions(self, estimates: Floats, features: Floats | None = None) -> Floats:
        w, y, ww, wy = estimates
        covariance = np.where(abs(wy - w * y) <= _ROUNDING * abs(wy), 0.0, wy - w * y)
        return divide(covariance, ww - w * w)

    def value(self, estimates: tuple[float, ...], details: tuple[float, ...]) -> float:
        return float(self.predictions(np.array(estimates)))

    def is_pure(self, rows: Rows) -> Bools:
        """Whether the outcome depends on nothing but the arm."""
        (_, _, y), means = rows.once(self._residuals), rows.once(self._moments)
        squares = rows.totals(rows.weight * y * y) / rows.totals(rows.weight)
        explained = means[1] ** 2 + self.predictions(means) * (means[3] - means[0] * means[1])
        return np.asarray(squares - explained <= _ROUNDING * squares)

    def risk(self, rows: Rows, estimates: Floats) -> Floats:
        """The R-loss (Nie and Wager, 2021). A node earns nothing by predicting the outcome."""
        _, w, y = rows.once(self._residuals)
        return np.asarray((y - w * self.predictions(estimates)) ** 2)

    def _moments(self, rows: Rows) -> Floats:
        (_, w, y), weight = rows.once(self._residuals), rows.weight
        terms = (own := weight * w), weight * y, own * w, own * y
        return np.asarray(np.array(list(map(rows.totals, terms))) / rows.totals(weight))

    def _residuals(self, rows: Rows) -> tuple[Floats, Floats, Floats]:
        """The arm, then the treatment and the outcome less their expected values."""
        (outcome, treated), extra = self.target(rows).T, rows.extra
        w = treated - extra.get(f"expected {self.treatment}", self.means[0])
        return treated, w, outcome - extra.get(f"expected {self.outcome}", self.means[1])


def effect_of(holder: object) -> Effect:
    """The estimator of a data set or model, which must be an `Effect`."""
    effect = getattr(getattr(holder, "schema", None), "estimator", None)
    if not isinstance(effect, Effect):
        raise DataError(
            f"The target of {holder!r:.80} is not a treatment's effect. Make the data with "
            "dataset(table, treefold.targets.Effect(outcome=…, treatment=…))."
        )
    return effect
