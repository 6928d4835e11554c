"""Whether learners differ by more than chance."""

import html
import math
from collections.abc import Mapping, Sequence

import attrs
import numpy as np

from treefold._basics.arrays import Floats
from treefold._display.table import Tabular
from treefold._display.text import one_line
from treefold.criteria import log_chi_square_tail


@attrs.frozen
class Significance(Tabular):
    """Two-sided tests of each pair of learners.

    Attributes:
        test: What was tested, and how.
        pairs: The two learners' names.
        differences: The mean of the first one's figure less the second's.
        p_values: Each pair's, as if it were the only one tested.
        overall: On several tables, Friedman's p-value for all the learners being alike.

    >>> Significance("", (("a", "b"), ("a", "c")), (0.1, 0.2), (0.04, 0.01)).adjusted
    (0.04, 0.02)
    """

    test: str
    pairs: tuple[tuple[str, str], ...]
    differences: tuple[float, ...]
    p_values: tuple[float, ...]
    overall: float | None = None

    @property
    def adjusted(self) -> tuple[float, ...]:
        """The p-values with Holm's (1979) allowance for the number of pairs."""
        order = np.argsort(self.p_values)
        scaled = np.take(self.p_values, order) * np.arange(len(order), 0, -1)
        return tuple(np.maximum.accumulate(scaled).clip(max=1.0)[order.argsort()].tolist())

    def columns(self) -> Mapping[str, Sequence[object]]:
        """A row for each pair."""
        return {
            "first": [first for first, _ in self.pairs],
            "second": [second for _, second in self.pairs],
            "difference": self.differences,
            "p": self.p_values,
            "adjusted p": self.adjusted,
        }

    def __str__(self) -> str:
        return f"{self._caption()}\n{super().__str__()}"

    def _repr_html_(self) -> str:
        return f"<p>{html.escape(self._caption())}</p>{super()._repr_html_()}"

    def _caption(self) -> str:
        overall = (
            "" if self.overall is None else f"; Friedman's test of all: p = {self.overall:.4g}"
        )
        return one_line(self.test) + overall


def corrected_t_test(differences: Floats, overlap: float) -> float:
    """Nadeau and Bengio's (2003) p-value. `overlap` is the test rows per training row."""
    if not np.ptp(differences):
        return float(differences[0] == 0)
    freedom, scaled = len(differences) - 1, differences / abs(differences).max()
    squared_t = scaled.mean() ** 2 / (scaled.var(ddof=1) * (1 / len(scaled) + overlap))
    return _incomplete_beta(float(freedom / (freedom + squared_t)), freedom / 2, 0.5)


def signed_rank_test(differences: Floats) -> float:
    """Wilcoxon's exact p-value. Zeros are dropped, and equal sizes share their ranks."""
    kept = differences[differences != 0]
    doubled = (2 * ranks(abs(kept))).astype(np.int64)
    tail = min(doubled[kept > 0].sum(), doubled[kept < 0].sum())
    chances = np.append(1.0, np.zeros(tail))  # of each sum of ranks, if each sign is a coin's toss
    for rank in doubled:
        chances = (chances + np.append(np.zeros(rank), chances)[: tail + 1]) / 2
    return min(1.0, 2 * float(chances.sum()))


def friedman_test(figures: Floats) -> float:
    """Friedman's p-value for (table, learner) figures, by chi-squared and allowing for ties."""
    freedom = figures.shape[1] - 1
    centred = np.array([ranks(row) for row in figures]) - (freedom + 2) / 2
    if not centred.sum(axis=0).any():
        return 1.0
    statistic = freedom * float((centred.sum(axis=0) ** 2).sum() / (centred**2).sum())
    return math.exp(log_chi_square_tail(statistic, freedom))


def ranks(figures: Floats) -> Floats:
    """From 1 for the least. Figures that agree to ten digits share the mean of their ranks."""
    rounded = [float(f"{figure:.9e}") for figure in figures]
    _, places, counts = np.unique(rounded, return_inverse=True, return_counts=True)
    means: Floats = (counts.cumsum() - (counts - 1) / 2)[places]
    return means


def _incomplete_beta(x: float, a: float, b: float) -> float:
    """The regularised function, by its hypergeometric series on the side where that converges."""
    if x > (a + 1) / (a + b + 2):
        return 1 - _incomplete_beta(1 - x, b, a)
    total, term, n = 0.0, 1.0, 0
    while term > 1e-17 * total:
        total, term, n = total + term, term * x * (a + b + n) / (a + 1 + n), n + 1
    log_beta = math.lgamma(a) + math.lgamma(b) - math.lgamma(a + b)
    return x and math.exp(a * math.log(x) + b * math.log1p(-x) - log_beta) * total / a
