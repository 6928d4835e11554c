"""What cross-validation finds."""

import math
import statistics
from collections.abc import Mapping, Sequence

import attrs
from toolz import valmap

from treefold._display.table import Tabular, aligned


@attrs.frozen
class CrossValidation(Tabular):
    """One learner's results, fold by fold. Printing adds their mean and spread.

    Attributes:
        metrics: The metrics' names.
        values: For each metric, its value on each fold.
        leaves: The size of each fold's model, over all its trees.
        seconds: How long each took to fit; no part of equality.

    >>> result = CrossValidation(("accuracy",), ((0.5, 1.0),), (3, 5), (0.1, 0.1))
    >>> result.scores, result.means
    ({'accuracy': (0.5, 1.0)}, {'accuracy': 0.75})
    """

    metrics: tuple[str, ...]
    values: tuple[tuple[float, ...], ...]
    leaves: tuple[int, ...]
    seconds: tuple[float, ...] = attrs.field(eq=False)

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
        return aligned({"fold": folds, **figures})

    def _figures(self) -> Mapping[str, Sequence[float]]:
        return {**self.scores, "leaves": self.leaves, "seconds": self.seconds}


@attrs.frozen
class Comparison(Tabular):
    """Several learners' results on the same folds. Index it by a learner's name for its own.

    >>> result = CrossValidation(("accuracy",), ((0.5, 1.0),), (3, 5), (0.1, 0.1))
    >>> print(Comparison(("cart",), (result,)))
    learner  accuracy  accuracy spread  leaves  seconds
    cart       0.7500           0.3536       4   0.1000
    """

    names: tuple[str, ...]
    results: tuple[CrossValidation, ...]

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


def _mean(values: Sequence[float]) -> float:
    return sum(values) / len(values)


def _spread(values: Sequence[float]) -> float:
    mean, freedom = _mean(values), len(values) - 1
    return math.hypot(*(v - mean for v in values)) / math.sqrt(freedom) if freedom else math.nan
