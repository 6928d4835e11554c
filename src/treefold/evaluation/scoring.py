"""A model's figures on a data set. Whatever measures a model comes through `figures_of`."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import partial
from typing import TypeAlias

from toolz import frequencies, groupby

from treefold.data.advice import listed
from treefold.data.dataset import Dataset
from treefold.data.encoding import conform
from treefold.data.schema import Value
from treefold.errors import DataError, StrategyError
from treefold.metrics import accuracy, mean_risk, rmse
from treefold.metrics.applying import Measure, Metric, measure, metric_name
from treefold.metrics.undefined import noting, undefined
from treefold.model.ensembles import Model
from treefold.prediction.leafwise import leaf_means
from treefold.prediction.predict import predict, predict_estimates, predict_proba

Metrics: TypeAlias = Metric | Iterable[Metric] | Mapping[str, Metric] | None

_OWN_COLUMNS = ("fold", "learner", "leaves", "seconds")
_ANSWERS: Mapping[str, Callable[..., object]] = {
    "predictions": predict,
    "probabilities": predict_proba,
    "y_score": predict_proba,
    "estimates": predict_estimates,
    "leaf_means": partial(partial, leaf_means),  # the metric gives the last argument
}


def figures_of(
    model: Model[Value], data: Dataset[Value], measures: Sequence[Measure], threads: int | None
) -> tuple[float, ...]:
    """Each measure of the model on these rows."""
    wanted = {measure.takes for measure in measures}
    is_alike = (model.classes, model.schema.estimator) == (data.classes, data.schema.estimator)
    if wanted != {"predictions"} and not is_alike:  # or the columns would be misread
        data = conform(data, model.schema, owner="the model")
    for own in measures:
        own.warn_of_leaves(model.schema)
    outputs = {takes: _ANSWERS[takes](model, data, threads=threads) for takes in wanted}
    return tuple(measure.of(data, outputs[measure.takes]) for measure in measures)


def measures_of(metrics: Metrics, data: Dataset[Value]) -> tuple[Measure, ...]:
    """The measures that a `metrics=` argument asks for."""
    if metrics is None and (estimator := data.schema.estimator) is not None:
        metrics = estimator.metrics or mean_risk
    named = named_metrics((accuracy if data.classes else rmse) if metrics is None else metrics)
    return tuple(measure(name, metric, data) for name, metric in named.items())


def named_metrics(
    metrics: Metric | Iterable[Metric] | Mapping[str, Metric],
) -> Mapping[str, Metric]:
    if isinstance(metrics, Mapping):
        named = list(metrics.items())
    else:
        many = isinstance(metrics, Iterable) and not isinstance(metrics, str)
        each: Iterable[Metric] = metrics if many else [metrics]  # type: ignore[assignment,list-item]
        named = [(metric_name(metric), metric) for metric in each]
    if not named:
        raise StrategyError("metrics is empty. Give at least one, or None for the default.")
    uses = frequencies([*_OWN_COLUMNS, *(name for name, _ in named)])
    for name in (name for name, count in uses.items() if count > 1):
        raise StrategyError(
            f"Two columns would be called {name!r}. Name the metrics: metrics={{'name': metric}}."
        )
    return dict(named)


def one_measure(metric: Metric | None, data: Dataset[Value]) -> Measure:
    """The measure that a `metric=` argument asks for."""
    if metric is None:
        return measures_of(None, data)[0]
    return measure(metric_name(metric), metric, data)


@contextmanager
def located(place: str) -> Iterator[list[str]]:
    """Say where a metric fails, and collect what it has to say of undefined figures."""
    try:
        with noting() as notes:
            yield notes
    except (DataError, StrategyError) as error:
        raise type(error)(f"{place}: {error}") from error


def warn_by_fold(notes: Iterable[Iterable[str]], subject: str = "") -> None:
    """Warn once of each thing that was noted on some of the folds."""
    pairs = [(note, fold) for fold, own in enumerate(notes, 1) for note in dict.fromkeys(own)]
    for note, found in groupby(lambda pair: pair[0], pairs).items():
        folds = listed([fold for _, fold in found])
        undefined(f"{'Folds' if len(found) > 1 else 'Fold'} {folds}{subject}: {note}")
