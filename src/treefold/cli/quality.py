"""The metrics that the command reports, always beside a constant's figures."""

import argparse
import inspect
from collections.abc import Sequence
from functools import partial

import numpy as np

from treefold._basics.arrays import Ints
from treefold._display.table import aligned
from treefold.cli.names import positive_class
from treefold.cli.output import UsageError
from treefold.cli.parts import metric_named
from treefold.data.dataset import Dataset
from treefold.data.folds import Folds
from treefold.data.schema import Value
from treefold.data.splitting import k_fold
from treefold.evaluation.cross_validation import cross_validate
from treefold.evaluation.quality import constant_figure, usual_metrics
from treefold.evaluation.scoring import measures_of
from treefold.fitting import Learner
from treefold.metrics import Metric
from treefold.metrics.applying import metric_name
from treefold.model.costs import Costs


def metrics_named(
    names: Sequence[str], options: argparse.Namespace, data: Dataset[Value], costs: Costs | None
) -> dict[str, Metric]:
    """Each one is given the class of interest and the costs, if it has a parameter for them."""
    known = {"positive": positive_class(options.positive, data), "costs": costs}
    known["pos_label"] = known["positive"] if len(data.classes) == 2 else None  # scikit-learn's
    if "cost" in names and costs is None:
        raise UsageError("--metric cost needs a model that is fitted with --class-weights.")
    metrics: dict[str, Metric] = {}
    for name in dict.fromkeys(names):
        metric = metric_named(name)
        wanted = inspect.signature(metric).parameters if inspect.isfunction(metric) else {}
        fixed = {key: value for key, value in known.items() if key in wanted and value is not None}
        metrics[name] = partial(metric, **fixed) if fixed else metric
    return metrics


def reported(
    options: argparse.Namespace, data: Dataset[Value], tests: Sequence[Ints], costs: Costs | None
) -> tuple[dict[str, Metric], list[str]]:
    """The metrics asked for, then the usual ones that all the `tests` define; and any note."""
    if data.schema.estimator is not None:
        usual = {metric_name(metric): metric for metric in usual_metrics(data)}
        return metrics_named(options.metric, options, data, costs) | usual, []
    if not data.classes:
        always, if_varied = ["rmse", "mae"], ["r2"]
    elif positive_class(options.positive, data) is None:
        always, if_varied = ["accuracy", "log_loss"], ["roc_auc"]
    else:
        always = ["accuracy", "log_loss"]
        if_varied = ["roc_auc", "average_precision", "lift", "recall"]
    names = [*options.metric, *["cost"] * (costs is not None), *always]
    kinds = min(len(np.unique(data.y[rows][data.weights[rows] > 0])) for rows in tests)
    if kinds >= max(2, len(data.classes)):
        return metrics_named(names + if_varied, options, data, costs), []
    rows = "Some fold's rows" if len(tests) > 1 else "The rows"
    fault = "lack a class" if len(data.classes) > 1 else "all have one target"
    notes = [f"{rows} {fault}, so there is no {if_varied[0]}."] * (if_varied[0] not in names)
    return metrics_named(names, options, data, costs), notes


def cross_validated(
    learner: Learner,
    data: Dataset[Value],
    folds: Folds,
    options: argparse.Namespace,
    costs: Costs | None,
) -> str:
    """Each metric's mean and spread over the folds, and the mean of a constant on the same ones."""
    drawn = k_fold(data, folds=folds, seed=options.seed)
    metrics, notes = reported(options, data, [test for _, test in drawn], costs)
    result = cross_validate(learner, data, folds=drawn, metrics=metrics)
    constants = [
        np.mean([constant_figure(data, fold, measure) for fold in drawn]).item()
        for measure in measures_of(metrics, data)
    ]
    means, spreads = list(result.means.values()), list(result.spreads.values())
    table = {"metric": result.headings, "model": means, "constant": constants, "spread": spreads}
    return "\n".join([aligned(table), *notes])
