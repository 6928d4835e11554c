"""Leaves that hold linear models, and splits that judge how well those fit."""

import math
from collections.abc import Callable, Iterable, Sequence
from itertools import combinations_with_replacement, pairwise
from numbers import Real
from typing import NamedTuple, Self

import attrs
import numpy as np

from treefold import Categorical, DataError, Numeric, StrategyError
from treefold.criteria import Criterion, Rows, Statistics, divide, impurity
from treefold.estimators import Array, Bools, Estimator, Floats
from treefold.metrics import mae, r2, rmse

_MOST = 1000  # regressors; each node solves a system of that size
_SEARCHED = 8  # the most regressors whose slopes a candidate split may change
_TINY = 1e-10  # a share of a variance that counts as none


@attrs.frozen
class Linear:
    """A leaf's equation.

    Attributes:
        intercept: Its value where every feature is 0.
        slopes: (feature, slope), for those that are not 0.
        low: The least that it predicts.
        high: The most.

    >>> f"{Linear(1.5, (('age', 0.25), ('debt', -2 / 3)), low=0, high=20):.2g}"
    '1.5 + 0.25 × age − 0.67 × debt'
    """

    intercept: float
    slopes: tuple[tuple[str, float], ...]
    low: float
    high: float

    def __format__(self, spec: str) -> str:
        spec = spec or ".4g"
        terms = (f" {'+−'[b < 0]} {abs(b):{spec}} × {name}" for name, b in self.slopes)
        return f"{self.intercept:{spec}}{''.join(terms)}"

    def __str__(self) -> str:
        return format(self)


def unexplained(sums: Array) -> object:
    """The mean squared error of a least-squares fit, from the sums of products of 1, y and each x.

    Gaussian elimination takes out one regressor after another, and leaves the squares of y.
    """
    size, weight = math.isqrt(2 * len(sums)), sums[0]
    cells = dict(zip(combinations_with_replacement(range(size), 2), sums, strict=True))
    for pivot in (0, *range(2, size)):
        rest = [1, *range(max(pivot + 1, 2), size)]
        inverse = 1 / (cells[pivot, pivot] + (pivot > 0) * 1e-7 * weight)  # even if collinear
        line = {i: cells[min(i, pivot), max(i, pivot)] for i in rest}
        ratios = {i: line[i] * inverse for i in rest}
        for i, j in combinations_with_replacement(rest, 2):
            cells[i, j] = cells[i, j] - ratios[i] * line[j]
    return np.maximum(cells[1, 1] / weight, 0.0)


def _mean_residual(sums: Floats) -> Floats:
    return divide(sums[1], sums[0])


def _names(given: Iterable[str] | None) -> tuple[str, ...] | None:
    return None if given is None else (given,) if isinstance(given, str) else tuple(given)


class _Fits(NamedTuple):
    """Some nodes' fits. The columns are the target and then the regressors."""

    cells: Floats  # (column, row), standardised within each node; 0 if missing
    means: Floats  # (column, node)
    scales: Floats  # (column, node)
    slopes: Floats  # (regressor, node), standardised
    left: Floats  # (node,): one less the adjusted R²


@attrs.frozen
class LeastSquares(Estimator[Linear]):
    """A column of numbers as a linear function of some features, by ridge regression in each node.

    A node's estimates are its intercept, its two limits, its slopes, and what each regressor adds
    if it is missing or infinite, which is its slope times its mean there.

    Attributes:
        column: The target.
        regressors: The features in the equations; by default, all that are numbers.
        ridge: The penalty on standardised slopes, as a multiple of the regressors per row times the
            share of the variance that is unexplained. So an exact fit is not shrunk.
        extrapolation: How far a prediction may lie outside the range of its leaf's targets, as a
            share of that range; None for no limit.

    >>> from treefold import cart, dataset, fit, leaves
    >>> table = {"x": range(-20, 20), "y": [abs(x + 0.5) * 2 for x in range(-20, 20)]}
    >>> [str(leaf.value) for leaf in leaves(fit(cart(), dataset(table, LeastSquares("y"))))]
    ['-1 − 2 × x', '1 + 2 × x']
    """

    column: str
    regressors: tuple[str, ...] | None = attrs.field(default=None, converter=_names)
    ridge: float = 1.0
    extrapolation: float | None = 0.1

    def __attrs_post_init__(self) -> None:
        margin = 0 if self.extrapolation is None else self.extrapolation
        for name, value in ("ridge", self.ridge), ("extrapolation", margin):
            if not (isinstance(value, Real) and 0 <= value < math.inf):
                raise StrategyError(f"{name} must be a finite number of 0 or more, not {value!r}.")

    @property
    def columns(self) -> Sequence[str]:
        return [self.column]

    @property
    def features(self) -> Sequence[str]:
        return self.regressors or ()

    @property
    def criterion(self) -> Criterion:
        own = Statistics(self.statistics, order=_mean_residual)
        return impurity(unexplained, task="regression", statistics=own)

    @property
    def min_leaf(self) -> int:
        return max(2 * len(self.features) + 2, 10)

    @property
    def metrics(self) -> Sequence[Callable[..., float]]:
        return rmse, mae, r2

    def suited(self, rows: Rows) -> Self:
        for name in (n for n in self.features if isinstance(rows.schema[n], Categorical)):
            raise DataError(f"The regressor {name!r} has categories. Leave it to the splits.")
        numbers = (column.name for column in rows.schema.features if isinstance(column, Numeric))
        own = attrs.evolve(self, regressors=numbers) if self.regressors is None else self
        if (count := len(own.features)) > _MOST:
            raise DataError(f"There are {count:,} regressors; the limit is {_MOST:,}. Name fewer.")
        return own

    def statistics(self, rows: Rows) -> Floats:
        """The products of 1, the residual, and the regressors that matter most in the node."""
        fits, node = rows.once(self._fits), rows.node
        y, x = fits.cells[0], fits.cells[1:]
        residual = (y - (fits.slopes[:, node] * x).sum(axis=0)) * fits.scales[0, node]
        if len(x) > _SEARCHED:
            strongest = np.argsort(-abs(fits.slopes), axis=0, kind="stable")[:_SEARCHED]
            x = np.take_along_axis(x, np.sort(strongest, axis=0)[:, node], axis=0)
        pairs, weight = combinations_with_replacement([1.0, residual, *x], 2), rows.weight
        return np.array([weight * a * b for a, b in pairs])

    def is_pure(self, rows: Rows) -> Bools:
        return rows.once(self._fits).left < _TINY

    def estimates(self, rows: Rows) -> Floats:
        fits, y, starts = rows.once(self._fits), rows.target, rows.starts[:-1]
        slopes = divide(fits.slopes * fits.scales[0], fits.scales[1:])
        usual = slopes * fits.means[1:]
        intercept = fits.means[0] - usual.sum(axis=0)
        limits = np.minimum.reduceat(y, starts), np.maximum.reduceat(y, starts)
        return np.array([intercept, *limits, *slopes, *usual])

    def value(self, estimates: tuple[float, ...], details: tuple[float, ...]) -> Linear:
        slopes = (pair for pair in zip(self.features, estimates[3:], strict=False) if pair[1])
        return Linear(estimates[0], tuple(slopes), *map(float, self._limits(np.array(estimates))))

    def predictions(self, estimates: Floats, features: Floats) -> Floats:
        (slopes, usual), known = np.split(estimates[3:], 2), np.isfinite(features)
        terms = np.where(known, slopes * np.where(known, features, 0.0), usual)
        return np.asarray(np.clip(estimates[0] + terms.sum(axis=0), *self._limits(estimates)))

    def risk(self, rows: Rows, estimates: Floats) -> Floats:
        return np.asarray((rows.target - self.predictions(estimates, self._cells(rows)[1:])) ** 2)

    def _limits(self, estimates: Floats) -> tuple[Floats, Floats]:
        low, high = estimates[1:3]
        margin = math.inf if self.extrapolation is None else self.extrapolation * (high - low)
        return low - margin, high + margin

    def _cells(self, rows: Rows) -> Floats:
        return np.array([rows.target, *map(rows.feature, self.features)])

    def _fits(self, rows: Rows) -> _Fits:
        cells, node, starts = self._cells(rows), rows.node, rows.starts
        cells[unknown := ~np.isfinite(cells)] = np.nan
        low, high = (np.nan_to_num(f.reduceat(cells, starts[:-1], 1)) for f in (np.fmin, np.fmax))
        cells = np.where(unknown, 0.0, divide(cells - low[:, node], (high - low)[:, node]))
        means = divide(rows.means(cells), rows.means(~unknown))
        cells = np.where(unknown, 0.0, cells - means[:, node])
        spreads = np.sqrt(rows.means(cells**2))
        cells = divide(cells, spreads[:, node])
        shares = cells * (rows.weight / rows.totals(rows.weight)[node])
        gram = np.array([shares[:, a:b] @ cells[:, a:b].T for a, b in pairwise(starts.tolist())])
        sizes, axes = np.linalg.eigh(gram[:, 1:, 1:])
        pulls = np.einsum("nra,nr->na", axes, gram[:, 0, 1:]) * (sizes > _TINY)
        count, rank = np.maximum(rows.totals(rows.weight), np.diff(starts)), (sizes > _TINY).sum(1)
        whole, free = gram[:, 0, 0], count - rank - 1
        left = (whole - divide(pulls**2, sizes).sum(axis=1)) * divide(count - 1, free)
        left = np.where(free > 0, left.clip(0, whole), whole)
        penalty = self.ridge * left * rank / count
        slopes = np.einsum("nra,na->rn", axes, divide(pulls, sizes + penalty[:, None]))
        slopes[abs(slopes) < _TINY] = 0.0
        return _Fits(cells, low + means * (high - low), spreads * (high - low), slopes, left)
