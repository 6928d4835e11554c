"""Multi-output trees: several columns of numbers, or of classes, learned by the same splits."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import accumulate, pairwise
from typing import Any, Literal, Self

import attrs
import numpy as np

from treefold import Label
from treefold.criteria import Criterion, Rows
from treefold.estimators import Array, Classes, Estimator, Floats, Numbers, averaged


def _names(columns: Iterable[str]) -> tuple[str, ...]:
    return (columns,) if isinstance(columns, str) else tuple(columns)


@attrs.frozen
class Several(Estimator[tuple[Label, ...]]):
    """Several targets. A split's score is the mean of theirs, as in scikit-learn.

    `dataset(table, ["a", "b"])` makes one, and finds the task. `predict` gives (row, target), and
    `predict_proba` a list with each target's (row, class) probabilities.

    >>> from treefold import cart, dataset, fit
    >>> table = {"x": [1, 1, 2], "height": [1.0, 2.0, 5.0], "weight": [10.0, 20.0, 50.0]}
    >>> fit(cart(), dataset(table, Several(["height", "weight"], "regression"))).root
    ThresholdSplit('x', 1.5, Leaf((1.5, 15.0)), Leaf((5.0, 50.0)))
    """

    names: tuple[str, ...] = attrs.field(converter=_names)
    task: Literal["classification", "regression"] = attrs.field(
        validator=attrs.validators.in_(["classification", "regression"])
    )
    classes: tuple[tuple[Label, ...], ...] = ()

    @property
    def columns(self) -> Sequence[str]:
        return self.names

    @property
    def categorical(self) -> Sequence[str]:
        return self.names if self.task == "classification" else ()

    @property
    def parts(self) -> Sequence[Estimator[Any]]:
        """An estimator for each column."""
        if self.task == "regression":
            return list(map(Numbers, self.names))
        return list(map(Classes, self.names, self.classes))

    @property
    def criterion(self) -> Criterion:
        return self.parts[0].criterion

    def suited(self, rows: Rows) -> Self:
        return attrs.evolve(self, classes=tuple(rows.of(name).classes for name in self.categorical))

    def adapted(self, criterion: Criterion, rows: Rows) -> Criterion:
        return averaged(criterion, self.parts, rows)

    def statistics(self, rows: Rows) -> Floats:
        return np.concatenate([part.statistics(rows) for part in self.parts])

    def estimates(self, rows: Rows) -> Floats:
        return np.concatenate([part.estimates(rows) for part in self.parts])

    def value(self, estimates: tuple[float, ...], details: tuple[float, ...]) -> tuple[Label, ...]:
        return tuple(part.value(estimates[own], ()) for part, own in self._places())

    def risk(self, rows: Rows, estimates: Floats) -> Floats:
        each = [part.risk(rows, estimates[own]) for part, own in self._places()]
        return np.asarray(np.mean(np.array(each), axis=0))

    def predictions(self, estimates: Floats, features: Floats) -> Array:
        each = [part.predictions(estimates[own], features) for part, own in self._places()]
        is_mixed = len({column.dtype.kind for column in each}) > 1
        return np.array(each, object if is_mixed else None).T

    def probabilities(self, estimates: Floats) -> list[object]:
        return [part.probabilities(estimates[own]) for part, own in self._places()]

    def _places(self) -> Iterator[tuple[Estimator[Any], slice]]:
        """Each part, and where its own estimates lie."""
        sizes = list(map(len, self.classes)) or [1] * len(self.names)
        for part, ends in zip(self.parts, pairwise(accumulate(sizes, initial=0)), strict=True):
            yield part, slice(*ends)
