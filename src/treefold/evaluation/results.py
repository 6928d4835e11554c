"""What cross-validation finds."""

import math
import statistics
from collections.abc import Callable, Mapping, Sequence
from itertools import combinations

import attrs
import numpy as np
from toolz import valmap

from treefold._basics.arrays import Floats
from treefold._basics.pickling import remade
from treefold._display.table import Tabular
from treefold.data.advice import listed
from treefold.errors import DataError, StrategyError
from treefold.evaluation.significance import (
    Significance,
    corrected_t_test,
    friedman_test,
    ranks,
    signed_rank_test,
)
from treefold.metrics.direction import as_losses


@attrs.frozen
class _Shown(Tabular):
    """Columns as they are shown, where that differs from what a frame gets."""

    shown: Mapping[str, Sequence[object]]

    def columns(self) -> Mapping[str, Sequence[object]]:
        return self.shown


@remade
@attrs.frozen
class CrossValidation(Tabular):
    """One learner's results, fold by fold. Printing adds their mean and spread.

    Attributes:
        metrics: The metrics' names.
        values: For each metric, its value on each fold.
        leaves: The size of each fold's model, over all its trees.
        seconds: How long each took to fit; no part of equality.
        headings: The metrics' names as they print, with the class or average that each is of.

    >>> result = CrossValidation(("accuracy",), ((0.5, 1.0),), (3, 5), (0.1, 0.1))
    >>> result.scores, result.means
    ({'accuracy': (0.5, 1.0)}, {'accuracy': 0.75})
    """

    metrics: tuple[str, ...]
    values: tuple[tuple[float, ...], ...]
    leaves: tuple[int, ...]
    seconds: tuple[float, ...] = attrs.field(eq=False)
    headings: tuple[str, ...] = attrs.field(default=(), kw_only=True, eq=False, repr=False)

    @property
    def scores(self) -> Mapping[str, tuple[float, ...]]:
        """Each metric's value on each fold."""
        return dict(zip(self.metrics, self.values, strict=True))

    @property
    def means(self) -> Mapping[str, float]:
        """Each metric's mean over the folds."""
        return valmap(_mean, self.scores)

    @property
    def spreads(self) -> Mapping[str, float]:
        """Each metric's sample standard deviation over the folds; NaN for a single fold."""
        return valmap(_spread, self.scores)

    def columns(self) -> Mapping[str, Sequence[object]]:
        """A row for each fold."""
        return {"fold": tuple(range(1, len(self.leaves) + 1)), **self._figures()}

    def __str__(self) -> str:
        folds = [*self.columns()["fold"], "mean", "spread"]
        figures = valmap(lambda column: [*column, _mean(column), _spread(column)], self._figures())
        figures["leaves"] = [round(n) if math.isfinite(n) else n for n in figures["leaves"]]
        return str(self._headed({"fold": folds, **figures}))

    def _repr_html_(self) -> str:
        return self._headed(self.columns())._repr_html_()

    def _heading(self, name: str) -> str:
        return dict(zip(self.metrics, self.headings, strict=False)).get(name, name)

    def _headed(self, columns: Mapping[str, Sequence[object]]) -> _Shown:
        return _Shown({self._heading(name): column for name, column in columns.items()})

    def _chosen(self, metric: str | None) -> str:
        if metric not in (None, *self.metrics):
            raise StrategyError(
                f"There is no metric {metric!r}. Use one of {listed(self.metrics)}."
            )
        return self.metrics[0] if metric is None else metric

    def _figures(self) -> Mapping[str, Sequence[float]]:
        return {**self.scores, "leaves": self.leaves, "seconds": self.seconds}


@remade
@attrs.frozen
class Comparison(Tabular):
    """Several learners' results on the same folds. Index it by a learner's name for its own.

    Attributes:
        names: The learners'.
        results: Each one's `CrossValidation`.
        test_ratio: The folds' test rows per training row. If None, they are taken to be k-fold.

    >>> result = CrossValidation(("accuracy",), ((0.5, 1.0),), (3, 5), (0.1, 0.1))
    >>> print(Comparison(("cart",), (result,)))
    learner  accuracy  accuracy spread  leaves  seconds
    cart       0.7500           0.3536       4   0.1000
    """

    names: tuple[str, ...]
    results: tuple[CrossValidation, ...]
    test_ratio: float | None = attrs.field(default=None, kw_only=True, eq=False, repr=False)

    def __getitem__(self, name: str) -> CrossValidation:
        return dict(zip(self.names, self.results, strict=True))[name]

    def columns(self) -> Mapping[str, Sequence[object]]:
        """A row for each learner: means and spreads, mean leaves, and the median time of a fit."""
        columns: dict[str, Sequence[object]] = {"learner": self.names}
        for metric in self.results[0].metrics:
            columns[metric] = [result.means[metric] for result in self.results]
            columns[f"{metric} spread"] = [result.spreads[metric] for result in self.results]
        columns["leaves"] = [round(_mean(result.leaves)) for result in self.results]
        columns["seconds"] = [statistics.median(result.seconds) for result in self.results]
        return columns

    def significance(self, metric: str | None = None) -> Significance:
        """The corrected resampled t-test of each pair of learners, on `metric` or the first."""
        first = self.results[0]
        name = first._chosen(metric)
        figures = np.array([result.scores[name] for result in self.results]).T
        test = f"{first._heading(name)}: corrected resampled t-test over {len(figures):,} folds"
        ratio = self.test_ratio or 1 / max(len(figures) - 1, 1)
        return _paired(test, self.names, figures, lambda gaps: corrected_t_test(gaps, ratio))

    def __str__(self) -> str:
        return str(self.results[0]._headed(self.columns()))

    def _repr_html_(self) -> str:
        return self.results[0]._headed(self.columns())._repr_html_()


@attrs.frozen
class Benchmark(Tabular):
    """The same learners' results on several tables. Index it by a table's name for its own.

    Attributes:
        tables: The tables' names.
        comparisons: Each one's `Comparison`.
        ideals: For each table and metric, what perfect predictions score; None if not known.

    >>> from treefold import cart, compare, constant, load_sample
    >>> tables = {name: load_sample(name) for name in ("iris", "penguins")}
    >>> compare({"cart": cart(), "constant": constant()}, tables).ranks()
    {'cart': 1.0, 'constant': 2.0}
    """

    tables: tuple[str, ...]
    comparisons: tuple[Comparison, ...]
    ideals: tuple[tuple[float | None, ...], ...] = attrs.field(repr=False)

    def __getitem__(self, table: str) -> Comparison:
        return dict(zip(self.tables, self.comparisons, strict=True))[table]

    def columns(self) -> Mapping[str, Sequence[object]]:
        """A row for each table and learner, with the columns of a `Comparison`."""
        each = [comparison.columns() for comparison in self.comparisons]
        columns = {name: [cell for own in each for cell in own[name]] for name in each[0]}
        return {"table": [t for t in self.tables for _ in self.comparisons[0].names], **columns}

    def ranks(
        self, metric: str | None = None, *, maximize: bool | None = None
    ) -> Mapping[str, float]:
        """Each learner's mean rank over the tables, from 1 for the best."""
        name, means = self._means(metric)
        ideals = [own[self._first.metrics.index(name)] for own in self.ideals]
        if maximize is not None:
            ideals = [math.inf if maximize else -math.inf] * len(means)
        if None in ideals:
            raise StrategyError(
                f"Cannot tell if more {name} is better. Give maximize=True or False."
            )
        each = [
            ranks(as_losses(row, ideal or 0.0)) for row, ideal in zip(means, ideals, strict=True)
        ]
        return dict(zip(self.comparisons[0].names, np.mean(each, axis=0).tolist(), strict=True))

    def significance(self, metric: str | None = None) -> Significance:
        """Wilcoxon's test of each pair's means over the tables, and Friedman's of three or more."""
        name, means = self._means(metric)
        test = f"{self._heading(name)}: Wilcoxon signed-rank test over {len(means):,} tables"
        found = _paired(test, self.comparisons[0].names, means, signed_rank_test)
        return attrs.evolve(found, overall=friedman_test(means) if means.shape[1] > 2 else None)

    def __str__(self) -> str:
        return str(self._headed())

    def _repr_html_(self) -> str:
        return self._headed()._repr_html_()

    def _headed(self) -> _Shown:
        return _Shown({self._heading(name): column for name, column in self.columns().items()})

    @property
    def _first(self) -> CrossValidation:
        return self.comparisons[0].results[0]

    def _heading(self, name: str) -> str:
        each = dict.fromkeys(own.results[0]._heading(name) for own in self.comparisons)
        return " or ".join(each)

    def _means(self, metric: str | None) -> tuple[str, Floats]:
        name = self._first._chosen(metric)
        return name, np.array([[r.means[name] for r in own.results] for own in self.comparisons])


def _paired(
    test: str, names: Sequence[str], figures: Floats, p_value: Callable[[Floats], float]
) -> Significance:
    """Test each pair of the learners, whose figures are the columns."""
    if min(figures.shape) < 2 or not np.isfinite(figures).all():
        raise DataError(
            f"Cannot test {test}. It needs finite figures of two or more learners, on two or more "
            "folds or tables."
        )
    gaps = [
        np.where(abs(a - b) > 1e-12 * abs(a), a - b, 0.0) for a, b in combinations(figures.T, 2)
    ]
    means = tuple(float(gap.mean()) for gap in gaps)
    return Significance(test, tuple(combinations(names, 2)), means, tuple(map(p_value, gaps)))


def _mean(values: Sequence[float]) -> float:
    return sum(values) / len(values)


def _spread(values: Sequence[float]) -> float:
    mean, freedom = _mean(values), len(values) - 1
    spread = math.hypot(*(v - mean for v in values)) / math.sqrt(freedom) if freedom else math.nan
    return 0.0 if spread < 1e-15 * abs(mean) else spread  # which is only rounding
