"""A model's quality beside that of a constant."""

import math
from collections.abc import Mapping, Sequence

import attrs
import numpy as np

from treefold._display.table import Tabular
from treefold.data.dataset import Dataset
from treefold.data.encoding import conform
from treefold.data.folds import Fold
from treefold.data.schema import Numeric, Schema, Value
from treefold.data.splitting import require_dataset
from treefold.errors import DataError, StrategyError
from treefold.evaluation.scoring import Metrics, figures_of, measures_of
from treefold.fitting import fit
from treefold.learner import TreeLearner
from treefold.metrics import Metric, accuracy, log_loss, mae, r2, rmse, roc_auc
from treefold.metrics.applying import Measure
from treefold.metrics.undefined import noting
from treefold.model.costs import Costs
from treefold.model.ensembles import Boosted, Model
from treefold.prediction.routing import require_model
from treefold.recipes import cart
from treefold.stopping import MaxDepth


def constant(*, costs: Costs | None = None) -> TreeLearner:
    """The learner to beat: one leaf, with the classes' shares or the target's mean.

    >>> from treefold import cross_validate, load_sample
    >>> round(cross_validate(constant(), load_sample("iris")).means["accuracy"], 3)
    0.333
    """
    return cart(stop=MaxDepth(0), costs=costs, categories="subsets")  # so that no column warns


@attrs.frozen
class Evaluation(Tabular):
    """A model's figures and a constant's, each a tuple in the order of `metrics`.

    Attributes:
        metrics: The metrics' names.
        values: The model's figures.
        constants: The constant's; NaN where a metric has no value for a constant.
        headings: The names as they print, with the class or average that each is of.

    >>> Evaluation(("f1",), (0.9,), (0.4,), ("f1 (macro)",)).scores
    {'f1': 0.9}
    """

    metrics: tuple[str, ...]
    values: tuple[float, ...]
    constants: tuple[float, ...]
    headings: tuple[str, ...]

    @property
    def scores(self) -> Mapping[str, float]:
        """The model's figure by metric."""
        return dict(zip(self.metrics, self.values, strict=True))

    def columns(self) -> Mapping[str, Sequence[object]]:
        """A row for each metric."""
        return {"metric": self.headings, "model": self.values, "constant": self.constants}


def evaluate(
    model: Model[Value],
    data: Dataset[Value],
    *,
    metrics: Metrics = None,
    threads: int | None = None,
) -> Evaluation:
    """Measure a model on some rows, beside the `constant` that is fitted to those very rows.

    `metrics` is as for `cross_validate`. The default is `accuracy`, `log_loss` and `roc_auc`, or
    for regression `rmse`, `mae` and `r2`; the last of each needs targets that differ. An
    estimator has its own.

    >>> from treefold import load_sample
    >>> iris = load_sample("iris")
    >>> print(evaluate(fit(cart(), iris[::2]), iris[1::2], metrics=accuracy))
    metric     model  constant
    accuracy  0.9467    0.3333
    """
    require_model(model)
    require_dataset(data)
    if not data.weights.any():
        raise DataError("There are no rows to evaluate on. Give some that weigh more than 0.")
    data = conform(data, model.schema, owner="the model")
    measures = measures_of(usual_metrics(data) if metrics is None else metrics, data)
    return Evaluation(
        tuple(measure.name for measure in measures),
        figures_of(model, data, measures, threads),
        tuple(_of_constant(model, data, measure, threads) for measure in measures),
        tuple(measure.heading(data) for measure in measures),
    )


def usual_metrics(data: Dataset[Value]) -> list[Metric]:
    """The metrics that say most about a model, of those that these rows define."""
    if data.schema.estimator is not None:
        return [measure.metric for measure in measures_of(None, data)]
    usual: list[Metric] = [accuracy, log_loss, roc_auc] if data.classes else [rmse, mae, r2]
    return usual if np.ptp(data.y[data.weights > 0]) else usual[:-1]


def _of_constant(
    model: Model[Value], data: Dataset[Value], measure: Measure, threads: int | None
) -> float:
    if isinstance(model, Boosted) and model.offset is not None:
        # The offset is known without any feature.
        return _figure(attrs.evolve(model, trees=()), data, measure, threads)
    every = np.arange(len(data))
    return constant_figure(data, (every, every), measure, threads)


def constant_figure(
    data: Dataset[Value], fold: Fold, measure: Measure, threads: int | None = None
) -> float:
    """On a fold's test rows, the figure of the best constant for its training rows."""
    costs = None
    if data.schema.estimator is None:
        schema = Schema([Numeric("")], data.schema.target, data.classes)
        data = attrs.evolve(data, schema=schema, x=np.zeros((1, len(data))), offset=None)
        costs = measure.settings.get("costs")
    plain = fit(constant(costs=costs if isinstance(costs, Costs) else None), data[fold[0]])
    return _figure(plain, data[fold[1]], measure, threads)


def _figure(
    plain: Model[Value], data: Dataset[Value], measure: Measure, threads: int | None
) -> float:
    try:
        with noting(), np.errstate(all="ignore"):
            return figures_of(plain, data, [measure], threads)[0]
    except StrategyError:  # as for a correlation
        return math.nan
