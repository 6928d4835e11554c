"""Choosing a model's size by cross-validation, as `fit --tune` does."""

import attrs
import numpy as np

from treefold.data.dataset import Dataset
from treefold.data.folds import ByGroup, ByTime
from treefold.data.schema import L, Value
from treefold.data.splitting import k_fold
from treefold.ensembles.boosting import Boosting
from treefold.errors import DataError
from treefold.evaluation.scoring import located, one_measure
from treefold.evaluation.tuned_pruning import tuned_pruning
from treefold.fitting import Run
from treefold.learner import TreeLearner
from treefold.metrics import Metric
from treefold.metrics.direction import as_losses, ideal_figure
from treefold.model.ensembles import Boosted, Model

_FOLDS = 5


@attrs.frozen
class Tuned:
    """A learner that prunes a tree, or ends boosting, where `metric` is best on held-out rows."""

    learner: TreeLearner | Boosting
    metric: Metric | None
    by: ByGroup | ByTime | None
    seed: int

    def __call__(self, data: Dataset[L], run: Run, /) -> Model[L]:
        if isinstance(self.learner, Boosting):
            return self._boosted(self.learner, data, run)
        folds = self._folds(data)
        return tuned_pruning(self.learner, folds=folds, metric=self.metric, seed=self.seed)(
            data, run
        )

    def _folds(self, data: Dataset[Value]) -> int | ByGroup | ByTime:
        """Five, or as many as these rows allow, which may be one fold's share of the table."""
        used = data.weights > 0
        if self.by is None:
            return max(2, min(_FOLDS, int(used.sum())))
        values = len(set(data.extra[self.by.column][used].tolist()))
        most = values - 1 if isinstance(self.by, ByTime) else values
        if most < 2:
            raise DataError(
                f"--tune cannot make two folds by {self.by.column!r}, which has too few values in "
                f"the rows to learn from ({values}). Use a column with more values."
            )
        return attrs.evolve(self.by, folds=min(_FOLDS, most))

    def _boosted(self, learner: Boosting, data: Dataset[L], run: Run) -> Boosted[L]:
        measure = one_measure(self.metric, data)
        ideal, curves = ideal_figure(measure, data, None), []
        for fold, (train, test) in enumerate(k_fold(data, folds=self._folds(data), seed=self.seed)):
            watched = attrs.evolve(learner, validation=data[test], metric=measure.metric)
            with located(f"Fold {fold + 1}"):
                curves.append(watched(data[train], run).history.validation)
        best = as_losses(np.mean(curves, axis=0), ideal).argmin()
        return attrs.evolve(learner, rounds=int(best) + 1)(data, run)
