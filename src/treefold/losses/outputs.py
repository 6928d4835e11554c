"""Losses with several outputs, such as the parameters of a distribution."""

import math

import attrs
import numpy as np

from treefold._basics.arrays import Floats
from treefold.data.schema import L
from treefold.errors import DataError
from treefold.losses.protocol import Derivatives, loss
from treefold.model.ensembles import Boosted, History


def _surprise(y: Floats, score: Floats) -> Floats:
    mean, log_spread = score
    losses: Floats = log_spread + (((y - mean) / np.exp(log_spread)) ** 2 + math.log(math.tau)) / 2
    return losses


def _moments(y: Floats, score: Floats, weights: Floats) -> tuple[float, float]:
    mean = float(np.average(y, weights=weights))
    return mean, math.log(np.average((y - mean) ** 2, weights=weights) or 1e-30) / 2


@loss(
    outputs={"mean": "identity", "spread": "log"},
    value=_surprise,
    intercept=_moments,
    rowwise=True,
    needs_early_stopping=True,
)
def normal(y: Floats, score: Floats) -> Derivatives:
    """The negative log likelihood of a normal distribution, with its mean and standard deviation.

    The mean takes the natural gradient, so no setting depends on the target's units. The spread's
    hessian lies midway between the observed and the expected, which keeps every step below 1.
    Stop early, by `validation` and `patience`: a mean that overfits makes the spread too narrow.

    >>> from treefold import dataset, fit, gradient_boosting, predict
    >>> shots = dataset({"far": [0, 0, 1, 1], "miss": [4.0, 6.0, 2.0, 12.0]})
    >>> learner = gradient_boosting(loss=normal, rounds=200, validation=shots, patience=10)
    >>> predict(fit(learner, shots), {"far": [0, 1]}).round(2)
    array([[5., 1.],
           [7., 5.]])
    """
    mean, log_spread = score
    squares = ((y - mean) / np.exp(log_spread)) ** 2
    return np.stack([mean - y, 1 - squares]), np.stack([np.ones_like(y), 1 + squares])


def one_output(model: Boosted[L], name: str) -> Boosted[L]:
    """The ordinary boosted model that predicts just one of a model's `outputs`.

    >>> from treefold import dataset, fit, gradient_boosting
    >>> learner = gradient_boosting(loss=normal, rounds=1, validation=0.5, patience=10)
    >>> one_output(fit(learner, dataset({"x": [0, 1], "y": [0.5, 1.5]})), "spread")
    <Boosted: 1 round, 1 tree, log link, target 'y'>
    """
    links = dict(model.outputs) if isinstance(model, Boosted) else {}
    if name not in links:
        raise DataError(f"{model!r:.100} has no output {name!r}. It has {list(links) or 'none'}.")
    at = list(links).index(name)
    trees, intercept = model.trees[at :: len(links)], (model.intercept[at],)
    return attrs.evolve(
        model, trees=trees, intercept=intercept, link=links[name], outputs=(), history=History()
    )
