"""Fitting a learner on partitions, once it is found to need nothing but sums of rows."""

from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import attrs

from treefold._checks.parts import keywords_wanted, name_of
from treefold.criteria.sums import reads_rows
from treefold.data.dataset import Dataset
from treefold.data.samples import load_sample
from treefold.ensembles.bagging import Bagging
from treefold.ensembles.boosting import Boosting
from treefold.errors import StrategyError
from treefold.fitting import Run
from treefold.learner import TreeLearner
from treefold.partitions.boosting import OnPartitions
from treefold.partitions.cluster import client_of
from treefold.partitions.frames import Partitioned
from treefold.partitions.shards import Table
from treefold.partitions.trees import forest, lone_tree
from treefold.pruning.training import NoTraining, Pruner, in_sequence


def learned(learner: Any, data: Partitioned, run: Run) -> object:
    if faults := [f"{name} {why}." for name, why in _faults(learner)]:
        raise StrategyError(f"This cannot be fitted on a Dask frame. {' '.join(faults)}")
    own: Any = learner.learner if isinstance(learner, Bagging) else learner
    table = Table.of(data, client_of(run.executor), own.bins, own.categories, own.constraints)
    if not isinstance(learner, Boosting):
        return (lone_tree if own is learner else forest)(learner, table, run)
    settings = attrs.asdict(learner, recurse=False)
    settings.update(bins=table.edges, held_out=None)
    if isinstance(learner.validation, Partitioned):
        settings.update(validation=table.stand_in, held_out=learner.validation)
    return OnPartitions(**settings, table=table)(table.stand_in, run)


def _faults(learner: Any) -> Iterator[tuple[str, str]]:
    """Each part that cannot work, why, and the way out. A subclass may have changed anything."""
    if type(learner) is Bagging:
        if learner.sampler is not None:
            yield "sampler", "weighs all the rows at once; use sample and bootstrap"
        if learner.group:
            yield "group", "is not supported; leave it out"
        if isinstance(learner := learner.learner, Boosting):
            yield "A forest", "needs a learner of one tree; use cart, or gradient_boosting alone"
    if type(learner) not in (TreeLearner, Boosting):
        yield name_of(learner), "needs the rows; use cart, random_forest or gradient_boosting"
        return
    if learner.bins is None:
        yield "bins=None", "sorts all the rows; give bins=255"
    yield from _of_boosting(learner) if isinstance(learner, Boosting) else _of_tree(learner)


def _of_tree(learner: TreeLearner) -> Iterator[tuple[str, str]]:
    if (criterion := learner.criterion) is not None:
        if reads_rows(criterion) or criterion.leaf_value:
            yield repr(criterion), "reads raw rows; use a criterion of sums, with no leaf_value"
        elif criterion.statistics and criterion.statistics.per_node:
            yield repr(criterion.statistics), "is per_node; make it treat each row on its own"
    for name in ("leaf_value", "select", "choose", "random_cuts"):
        if getattr(learner, name):
            yield name, "reads a node's rows; leave it out"
    if keywords_wanted(learner.threshold, ("values",)):
        yield f"threshold={name_of(learner.threshold)}", "reads a whole column; leave it out"
    if learner.missing == "blend":
        yield "missing='blend'", "is not supported; use 'learn'"
    if learner.categories == "multiway":
        yield "categories='multiway'", "is not supported; use 'auto', 'subsets' or 'one_hot'"
    for pruner in filter(_needs_rows, in_sequence([learner.tidy, learner.prune])):
        yield name_of(pruner), "needs the training rows; use CostComplexity or ReducedError"


def _of_boosting(learner: Boosting) -> Iterator[tuple[str, str]]:
    for name in ("best_shift", "intercept", "outputs"):
        if getattr(learner.loss, name, None):
            yield repr(learner.loss), f"has {name}, which needs all the rows; use another loss"
            break
    if learner.start is not None:
        yield "start", "is not supported; fit all the rounds at once"
    if not (learner.validation is None or isinstance(learner.validation, Dataset)):
        yield "A share as validation", "needs all the rows; divide them with frame.random_split"
    if learner.metric and (learner.history or isinstance(learner.validation, Partitioned)):
        yield "metric", "needs the rows that it judges; use a local validation set, and no history"


def _needs_rows(pruner: Pruner) -> bool:
    """Whether it asks for them when it prunes a small tree."""
    asked = []

    class Watched(NoTraining[Any]):
        def __getattr__(self, name: str) -> object:
            asked.append(name)
            return super().__getattr__(name)

    with suppress(Exception):
        pruner(TreeLearner()(load_sample("weather"), Run()), Watched())
    return bool(asked)
