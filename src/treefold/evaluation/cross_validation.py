"""Measuring learners on rows that they did not see."""

import time
from collections.abc import Iterable, Mapping
from typing import NamedTuple, TypeAlias

import numpy as np
from toolz import frequencies, partition_all

from treefold.data.dataset import Dataset
from treefold.data.schema import Label
from treefold.data.splitting import Fold, Folds, folds_of
from treefold.errors import StrategyError
from treefold.evaluation.results import Comparison, CrossValidation
from treefold.fitting import Executor, Learner, Run, require_learner, running
from treefold.metrics import accuracy, rmse
from treefold.metrics.applying import Measure, Metric, measure, metric_name
from treefold.model.tree import flat_form
from treefold.prediction.predict import predict, predict_proba
from treefold.prediction.routing import trees_of

Metrics: TypeAlias = Metric | Iterable[Metric] | Mapping[str, Metric] | None

_OWN_COLUMNS = ("fold", "learner", "leaves", "seconds")


def cross_validate(
    learner: Learner,
    data: Dataset[Label],
    *,
    folds: Folds = 5,
    metrics: Metrics = None,
    seed: int = 0,
    threads: int | None = None,
    progress: bool | None = None,
    executor: Executor | None = None,
) -> CrossValidation:
    """Fit a learner on each fold's training rows, and measure it on the test rows.

    Args:
        learner: Any learner.
        data: The rows. Their weights count in the metrics too.
        folds: How many `k_fold` should draw, or pairs of training and test positions.
        metrics: Functions from `treefold.metrics` or your own, in a list or under names. The
            default is `accuracy`, or `rmse` for regression.
        seed: Decides the folds.
        threads: As for `fit`.
        progress: As for `fit`.
        executor: A `concurrent.futures` executor or Dask client to fit the folds on.

    >>> from treefold import cart, load_sample
    >>> cross_validate(cart(), load_sample("iris")).means["accuracy"] > 0.9
    True
    """
    return compare(
        {"": learner},
        data,
        folds=folds,
        metrics=metrics,
        seed=seed,
        threads=threads,
        progress=progress,
        executor=executor,
    ).results[0]


def compare(
    learners: Mapping[str, Learner],
    data: Dataset[Label],
    *,
    folds: Folds = 5,
    metrics: Metrics = None,
    seed: int = 0,
    threads: int | None = None,
    progress: bool | None = None,
    executor: Executor | None = None,
) -> Comparison:
    """Cross-validate several learners on the same folds. The options are `cross_validate`'s.

    >>> from treefold import cart, load_sample
    >>> from treefold.stopping import MaxDepth
    >>> result = compare({"full": cart(), "stump": cart(stop=MaxDepth(1))}, load_sample("iris"))
    >>> result["stump"].leaves, round(result["stump"].means["accuracy"], 3)
    ((2, 2, 2, 2, 2), 0.667)
    """
    if not isinstance(learners, Mapping) or not learners:
        raise StrategyError(f"compare needs named learners, {{'cart': cart()}}, not {learners!r}.")
    for learner in learners.values():
        require_learner(learner)
    drawn = folds_of(data, folds, seed)
    study = _Study(tuple(learners.values()), data, drawn, _measures(metrics, data))
    tasks = [(learner, fold) for learner in range(len(learners)) for fold in range(len(drawn))]
    with running(threads=threads, progress=progress, executor=executor) as run:
        outcomes = run.map(_outcome, study, tasks, label="folds")
    names = tuple(measure.name for measure in study.measures)
    results = (_gathered(names, own) for own in partition_all(len(drawn), outcomes))
    return Comparison(tuple(learners), tuple(results))


class _Study(NamedTuple):
    learners: tuple[Learner, ...]
    data: Dataset[Label]
    folds: tuple[Fold, ...]
    measures: tuple[Measure, ...]


class _Outcome(NamedTuple):
    scores: tuple[float, ...]
    leaves: int
    seconds: float


def _outcome(study: _Study, task: tuple[int, int], run: Run) -> _Outcome:
    learner = study.learners[task[0]]
    train, test = (study.data[rows] for rows in study.folds[task[1]])
    started = time.perf_counter()
    model = learner(train, run)
    seconds = time.perf_counter() - started
    outputs = {
        soft: (predict_proba if soft else predict)(model, test, threads=run.threads.count)
        for soft in {measure.wants_probabilities for measure in study.measures}
    }
    scores = tuple(m.of(test, outputs[m.wants_probabilities]) for m in study.measures)
    leaves = sum(np.count_nonzero(flat_form(t).rules.branches == 0) for t in trees_of(model))
    return _Outcome(scores, int(leaves), seconds)


def _gathered(names: tuple[str, ...], outcomes: tuple[_Outcome, ...]) -> CrossValidation:
    scores, leaves, seconds = zip(*outcomes, strict=True)
    return CrossValidation(names, tuple(zip(*scores, strict=True)), leaves, seconds)


def _measures(metrics: Metrics, data: Dataset[Label]) -> tuple[Measure, ...]:
    if metrics is None:
        metrics = accuracy if data.classes else rmse
    if isinstance(metrics, Mapping):
        named = list(metrics.items())
    else:
        many = isinstance(metrics, Iterable) and not isinstance(metrics, str)
        listed: Iterable[Metric] = metrics if many else [metrics]  # type: ignore[assignment,list-item]
        named = [(metric_name(metric), metric) for metric in listed]
    if not named:
        raise StrategyError("metrics is empty. Give at least one, or None for the default.")
    uses = frequencies([*_OWN_COLUMNS, *(name for name, _ in named)])
    for name in (name for name, count in uses.items() if count > 1):
        raise StrategyError(
            f"Two columns would be called {name!r}. Name the metrics: metrics={{'name': metric}}."
        )
    return tuple(measure(name, metric, data) for name, metric in named)
