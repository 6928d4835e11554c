"""Measuring learners on rows that they did not see."""

import time
from collections.abc import Mapping
from typing import NamedTuple, overload

import numpy as np
from toolz import partition_all

from treefold.data.dataset import Dataset
from treefold.data.folds import Fold, Folds
from treefold.data.schema import Value
from treefold.data.splitting import kept_folds, repeated_folds, require_dataset
from treefold.errors import DataError, StrategyError
from treefold.evaluation.results import Benchmark, Comparison, CrossValidation
from treefold.evaluation.scoring import (
    Metrics,
    figures_of,
    located,
    measures_of,
    named_metrics,
    warn_by_fold,
)
from treefold.fitting import Executor, Learner, Run, require_learner, running
from treefold.metrics.applying import Measure
from treefold.metrics.direction import ideal_figure
from treefold.model.tree import flat_form
from treefold.prediction.routing import trees_of


def cross_validate(
    learner: Learner,
    data: Dataset[Value],
    *,
    folds: Folds = 5,
    repeats: int = 1,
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
        folds: How many to draw, or anything else that `k_fold` takes.
        repeats: How many times to draw them, each time with the next seed.
        metrics: Functions from `treefold.metrics` or your own, in a list or under names. The
            default is `accuracy`, `rmse` for regression, or an estimator's own.
        seed: Decides the folds.
        threads: As for `fit`.
        progress: As for `fit`.
        executor: A `concurrent.futures` executor or Dask client to fit the folds on.

    >>> from treefold import cart, load_sample
    >>> cross_validate(cart(), load_sample("iris")).means["accuracy"] > 0.9
    True
    """
    require_dataset(data)
    return compare(
        {"": learner},
        data,
        folds=folds,
        repeats=repeats,
        metrics=metrics,
        seed=seed,
        threads=threads,
        progress=progress,
        executor=executor,
    ).results[0]


@overload
def compare(
    learners: Mapping[str, Learner],
    data: Dataset[Value],
    *,
    folds: Folds = ...,
    repeats: int = ...,
    metrics: Metrics = ...,
    seed: int = ...,
    threads: int | None = ...,
    progress: bool | None = ...,
    executor: Executor | None = ...,
) -> Comparison: ...
@overload
def compare(
    learners: Mapping[str, Learner],
    data: Mapping[str, Dataset[Value]],
    *,
    folds: Folds = ...,
    repeats: int = ...,
    metrics: Metrics = ...,
    seed: int = ...,
    threads: int | None = ...,
    progress: bool | None = ...,
    executor: Executor | None = ...,
) -> Benchmark: ...
def compare(
    learners: Mapping[str, Learner],
    data: Dataset[Value] | Mapping[str, Dataset[Value]],
    *,
    folds: Folds = 5,
    repeats: int = 1,
    metrics: Metrics = None,
    seed: int = 0,
    threads: int | None = None,
    progress: bool | None = None,
    executor: Executor | None = None,
) -> Comparison | Benchmark:
    """Cross-validate several learners on the same folds, of one data set or of several by name.

    The options are those of `cross_validate`.

    >>> from treefold import cart, load_sample
    >>> from treefold.stopping import MaxDepth
    >>> result = compare({"full": cart(), "stump": cart(stop=MaxDepth(1))}, load_sample("iris"))
    >>> result["stump"].leaves, round(result["stump"].means["accuracy"], 3)
    ((2, 2, 2, 2, 2), 0.667)
    >>> result.significance().p_values[0] < 0.01
    True
    """
    if not isinstance(learners, Mapping) or not learners:
        raise StrategyError(f"compare needs named learners, {{'cart': cart()}}, not {learners!r}.")
    for learner in learners.values():
        require_learner(learner)
    metrics = None if metrics is None else named_metrics(metrics)
    if isinstance(data, Mapping):
        studies = _studies(learners, data, kept_folds(folds), repeats, metrics, seed)
    else:
        drawn = repeated_folds(data, folds, repeats, seed)
        studies = [_Study(dict(learners), data, drawn, measures_of(metrics, data))]
    with running(threads=threads, progress=progress, executor=executor) as run:
        comparisons = tuple(_comparison(study, run) for study in studies)
    if not isinstance(data, Mapping):
        return comparisons[0]
    ideals = (tuple(_ideal(measure, s.data) for measure in s.measures) for s in studies)
    return Benchmark(tuple(data), comparisons, tuple(ideals))


class _Study(NamedTuple):
    learners: Mapping[str, Learner]
    data: Dataset[Value]
    folds: tuple[Fold, ...]
    measures: tuple[Measure, ...]
    table: str = ""

    def subject(self, learner: str) -> str:
        """Words to follow "Fold 3" in a message."""
        table = f" of {self.table!r}" if self.table else ""
        return table + (f", for {learner!r}" if learner else "")


class _Outcome(NamedTuple):
    scores: tuple[float, ...]
    leaves: int
    seconds: float
    notes: list[str]


def _studies(
    learners: Mapping[str, Learner],
    tables: Mapping[str, Dataset[Value]],
    folds: Folds,
    repeats: int,
    metrics: Metrics,
    seed: int,
) -> list[_Study]:
    """All are checked before any is run."""
    studies = []
    for name, data in tables.items():
        with located(f"Table {name!r}"):
            drawn = repeated_folds(data, folds, repeats, seed)
            studies.append(_Study(dict(learners), data, drawn, measures_of(metrics, data), name))
    if len({tuple(measure.name for measure in study.measures) for study in studies}) != 1:
        raise DataError("compare needs one or more tables, all with the same kind of target.")
    return studies


def _comparison(study: _Study, run: Run) -> Comparison:
    tasks = [(name, fold) for name in study.learners for fold in range(len(study.folds))]
    outcomes = run.map(_outcome, study, tasks, label=study.table or "folds")
    names = tuple(measure.name for measure in study.measures)
    headings = tuple(measure.heading(study.data) for measure in study.measures)
    results = []
    for name, own in zip(study.learners, partition_all(len(study.folds), outcomes), strict=True):
        scores, leaves, seconds, notes = zip(*own, strict=True)
        warn_by_fold(notes, study.subject(name))
        values = tuple(zip(*scores, strict=True))
        results.append(CrossValidation(names, values, leaves, seconds, headings=headings))
    trained, tested = (sum(map(len, side)) for side in zip(*study.folds, strict=True))
    return Comparison(tuple(study.learners), tuple(results), test_ratio=tested / trained)


def _outcome(study: _Study, task: tuple[str, int], run: Run) -> _Outcome:
    name, fold = task
    train, test = (study.data[rows] for rows in study.folds[fold])
    started = time.perf_counter()
    model = study.learners[name](train, run)
    seconds = time.perf_counter() - started
    with located(f"Fold {fold + 1}{study.subject(name)}") as notes:
        scores = figures_of(model, test, study.measures, run.threads.count)
    leaves = sum(np.count_nonzero(flat_form(t).rules.branches == 0) for t in trees_of(model))
    return _Outcome(scores, int(leaves), seconds, notes)


def _ideal(measure: Measure, data: Dataset[Value]) -> float | None:
    try:
        return ideal_figure(measure, data, None)
    except (DataError, StrategyError):
        return None
