"""Boosting that chooses its own settings, by rows that it holds out."""

from itertools import zip_longest
from typing import TypeAlias

import attrs
import numpy as np
from toolz import concat, partition_all

from treefold._basics.chance import branched, key_of
from treefold._checks.parts import settings_repr
from treefold._checks.settings import whole
from treefold.data.dataset import Dataset
from treefold.data.folds import Fold, Folds
from treefold.data.schema import L, Value
from treefold.data.splitting import k_fold, kept_folds
from treefold.ensembles.boosting import Boosting
from treefold.errors import DataError
from treefold.fitting import Run
from treefold.growth.suiting import weighted_rows
from treefold.model.ensembles import Boosted, History
from treefold.model.flat import Flat
from treefold.model.tree import Tree, flat_form, packed_tree
from treefold.preparing import require_plain_target

_FOLDS = 5
_BOLD = Boosting(rounds=1_000, l2=2.0, max_features=0.5, per="node")
_CAUTIOUS = attrs.evolve(_BOLD, l2=10.0, max_features=1 / 3, sample=0.8)
_PILOT = attrs.evolve(_BOLD, rounds=300)
_FEW_ROUNDS = 50  # a pilot that is at its best sooner has begun to fit noise
_AIM = 150  # rounds; the rate is set so that about so many are needed

_Job: TypeAlias = tuple[Boosting, Dataset[L], tuple[Fold, ...]]


@attrs.frozen(kw_only=True, repr=False)
class TunedBoosting:
    """Grows a `Boosted` model with settings of its own choice. `tuned_boosting` makes one.

    Attributes:
        folds: Anything that `k_fold` takes; by default five, alike in their targets.
        seed: Decides the folds and the draws.

    >>> attrs.evolve(tuned_boosting(), seed=1)
    TunedBoosting(seed=1)
    """

    folds: Folds | None = attrs.field(default=None, converter=attrs.converters.optional(kept_folds))
    seed: int = attrs.field(default=0, validator=whole(0))

    def __call__(self, data: Dataset[L], run: Run, /) -> Boosted[L]:
        require_plain_target(data)
        if self.folds is None:
            data = weighted_rows(data)
            folds, trial = _dealt(data, self.seed), 0
        else:
            folds = k_fold(data, folds=self.folds, seed=self.seed)
            trial = len(folds) - 1  # of folds in time, the one with most to learn from
        pilot = attrs.evolve(_PILOT, seed=self.seed)
        rounds = _stopped_early((pilot, data, folds), trial, run).rounds
        learner = attrs.evolve(
            _CAUTIOUS if rounds < _FEW_ROUNDS else _BOLD,
            rate=max(pilot.rate * rounds / _AIM, 0.04),
            seed=self.seed,
        )
        job: _Job[L] = (learner, data, folds)
        return _mean(
            run.map(_stopped_early, job, range(len(folds)), label="Folds", side_by_side=True)
        )

    def __repr__(self) -> str:
        return settings_repr(self)


def tuned_boosting(*, folds: Folds | None = None, seed: int = 0) -> TunedBoosting:
    """Gradient boosting that chooses its own rate, rounds and penalties.

    A pilot run finds how soon the held-out loss stops falling, which sets the rate and the
    penalties. Five models then each hold out a fifth of the rows to stop by. The result is their
    mean, so that every row is learned from. With `folds`, such as `ByGroup("customer")`, there is
    a model for each of those.

    >>> from treefold import fit, load_sample, predict_one
    >>> predict_one(fit(tuned_boosting(), load_sample("iris")[50:]), [7.2, 3.0, 6.1, 2.3])
    'Iris-virginica'
    """
    return TunedBoosting(folds=folds, seed=seed)


def _dealt(data: Dataset[Value], seed: int) -> tuple[Fold, ...]:
    """Rows are dealt in the order of their targets, so the folds are alike."""
    if len(data) < _FOLDS:
        raise DataError(
            f"tuned_boosting needs {_FOLDS} rows to hold some out, but the data has "
            f"{len(data)}. Use gradient_boosting()."
        )
    order = np.lexsort((branched(key_of(seed), np.arange(len(data))), data.y))
    dealt = order.argsort() % _FOLDS
    return tuple((np.flatnonzero(dealt != n), np.flatnonzero(dealt == n)) for n in range(_FOLDS))


def _stopped_early(job: _Job[L], fold: int, run: Run) -> Boosted[L]:
    learner, data, folds = job
    (train, test), seed = folds[fold], learner.seed * len(folds) + fold
    learner = attrs.evolve(learner, validation=data[test], patience=30, seed=seed)
    return learner(data[train], run)


def _mean(models: list[Boosted[L]]) -> Boosted[L]:
    """One model whose score is the mean of theirs. Their rounds take turns."""
    each = (partition_all(len(model.intercept), model.trees) for model in models)
    trees = concat(concat(zip_longest(*each, fillvalue=())))
    return attrs.evolve(
        models[0],
        trees=tuple(_scaled(tree, 1 / len(models)) for tree in trees),
        intercept=tuple(np.mean([model.intercept for model in models], axis=0).tolist()),
        history=History(),
    )


def _scaled(tree: Tree[float], factor: float) -> Tree[float]:
    flat = flat_form(tree)
    value, target = flat.summaries.value * factor, flat.summaries.target * factor
    return packed_tree(
        Flat(flat.rules, flat.summaries._replace(value=value, target=target)), tree.schema
    )
