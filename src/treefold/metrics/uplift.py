"""How well predicted effects put first the rows that a treatment helps most."""

from collections.abc import Mapping, Sequence

import attrs
import numpy as np
from numpy.typing import ArrayLike

from treefold._display.table import Tabular
from treefold.criteria import divide
from treefold.errors import DataError
from treefold.metrics.direction import more_is_better
from treefold.metrics.inputs import numbers, require_rows, row_weights


@attrs.frozen
class QiniCurve(Tabular):
    """What is gained, per row of all, by treating each top share of the rows and no others.

    >>> qini_curve([[1, 1], [0, 0], [0, 1], [0, 0]], [2, 2, 0, 0]).columns()
    {'top': (0.0, 0.5, 1.0), 'gain': (0.0, 0.5, 0.5)}
    """

    tops: tuple[float, ...]
    gains: tuple[float, ...]

    @property
    def area(self) -> float:
        """The area between the curve and the straight line of a random order."""
        return float(np.trapezoid(self.gains, self.tops) - self.gains[-1] / 2)

    def columns(self) -> Mapping[str, Sequence[object]]:
        """A row for each distinct prediction, after one for treating nobody."""
        return {"top": self.tops, "gain": self.gains}


def qini_curve(
    actual: ArrayLike, predicted: ArrayLike, *, weights: ArrayLike | None = None
) -> QiniCurve:
    """The Qini curve of a randomised trial. It ends at the average effect.

    `actual` is (row, 2): the outcome, and 1 for the treated or else 0. That is the `target` of a
    data set for `Effect`. At each top share, the gain is the total outcome of the treated there,
    less that of the controls scaled to their weight, over the weight of all the treated.

    >>> qini_curve([[1, 1], [0, 0], [0, 1], [0, 0]], [0, 0, 2, 2]).gains
    (0.0, 0.0, 0.5)
    """
    pairs, scores = numbers("actual", actual, ndim=(2,)), numbers("predicted", predicted)
    require_rows(actual=pairs, predicted=scores)
    if pairs.shape[1] != 2 or not np.isin(pairs[:, 1], (0, 1)).all():
        raise DataError(
            "actual must be (row, 2): the outcome, and a treatment of 0 or 1. Give the target of a "
            "data set for Effect."
        )
    (outcome, treated), weight = pairs.T, row_weights(weights, pairs)
    arms, rank = weight * [treated, 1 - treated], np.unique(-scores, return_inverse=True)[1]
    if not arms.any(axis=1).all():
        raise DataError("The rows are all of one arm. Give both treated rows and controls.")
    sums = [np.append(0, np.bincount(rank, terms).cumsum()) for terms in (*arms, *arms * outcome)]
    size, others, total, of_others = sums
    # Until the first control there is nothing to compare with.
    gains = (total - size * divide(of_others, others)) * (others > 0) / size[-1]
    tops = (size + others) / (size[-1] + others[-1])
    return QiniCurve(tuple(tops.tolist()), tuple(gains.tolist()))


@more_is_better
def qini(actual: ArrayLike, predicted: ArrayLike, *, weights: ArrayLike | None = None) -> float:
    """The `area` of the `qini_curve`, in the outcome's units. A constant scores 0.

    >>> qini([[1, 1], [0, 0], [0, 1], [0, 0]], [2, 2, 0, 0])
    0.125
    """
    return qini_curve(actual, predicted, weights=weights).area
