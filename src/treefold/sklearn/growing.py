"""scikit-learn's parameters for growing a tree, as a `TreeLearner`."""

import operator
from collections.abc import Mapping
from dataclasses import dataclass
from functools import reduce
from typing import Any, Literal, cast

import attrs
from sklearn.utils import Tags, check_array, column_or_1d
from sklearn.utils.validation import check_is_fitted

from treefold._basics.arrays import Array, Bools
from treefold.criteria import Criterion, absolute_error, entropy, gini, variance
from treefold.data.dataset import Dataset
from treefold.data.roles import Values
from treefold.data.schema import Value
from treefold.growth.settings import Categories, FeatureCount
from treefold.learner import TreeLearner
from treefold.pruning import CostComplexity
from treefold.pruning.training import Pruners
from treefold.recipes import cart
from treefold.sklearn.base import Ensemble
from treefold.sklearn.constraining import Constrained
from treefold.sklearn.objectives import HalfPoisson, with_deviations
from treefold.sklearn.parameters import features_tried, named, row_count
from treefold.stopping import MaxDepth, MinRows, Nodes, Splits, StoppingRule

_CRITERIA: Mapping[str, Mapping[str, Criterion]] = {
    "classification": {"gini": gini, "entropy": entropy, "log_loss": entropy},
    "regression": {
        "squared_error": variance,
        "friedman_mse": variance,
        "absolute_error": absolute_error,
        "poisson": HalfPoisson(),
    },
}


@attrs.frozen
class _MinTotalGain(StoppingRule):
    """A split whose gain times its node's weight is less than `total` is not made."""

    total: float

    def stops(self, nodes: Nodes, splits: Splits) -> Bools:
        return splits.gain * nodes.weight < self.total * (1 - 1e-11)


@dataclass(kw_only=True, eq=False, repr=False)
class Growing(Constrained):
    """What trees and forests share. A parameter left at its default leaves `learner` as it is."""

    learner: TreeLearner | None = None
    criterion: str | Criterion | None = None
    stop: StoppingRule | None = None
    prune: Pruners = None
    splitter: Literal["best", "random"] = "best"
    max_depth: int | None = None
    min_samples_split: float = 2
    min_samples_leaf: float | None = None
    min_weight_fraction_leaf: float = 0.0
    min_impurity_decrease: float = 0.0
    max_features: FeatureCount = None
    ccp_alpha: float = 0.0
    max_bins: int | None = None
    categories: Categories | None = None

    @property
    def n_outputs_(self) -> int:
        """The number of targets."""
        check_is_fitted(self)
        return len(self.model_.schema.outcomes) or 1

    def _target(self, y: Values) -> Array:
        target: Array = check_array(
            y, ensure_2d=False, dtype=None, ensure_all_finite=False, input_name="y"
        )
        if target.ndim == 2 and target.shape[1] > 1:
            return target
        return cast(Array, column_or_1d(y, warn=isinstance(self, Ensemble)))

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = True
        return tags

    def _tree_learner(self, data: Dataset[Value], weight: float) -> TreeLearner:
        """The learner of one tree, whose rows of `data` have a total of `weight`."""
        learner = cart() if self.learner is None else self.learner
        changes: dict[str, Any] = {
            "criterion": named("criterion", self.criterion, _CRITERIA[self._task]),
            "stop": self._stop(learner, len(data), weight),
            "prune": self._pruners(self.ccp_alpha) if self.ccp_alpha else self.prune,
            "random_cuts": self.splitter == "random" or None,
            "min_leaf": self.min_samples_leaf and row_count(self.min_samples_leaf, len(data)),
            "min_weight": self.min_weight_fraction_leaf * weight or None,
            "max_features": features_tried(self.max_features, len(data.matrix)),
            "bins": self.max_bins,
            "categories": self.categories,
            "max_leaves": self.max_leaf_nodes,
            "constraints": (*learner.constraints, *self._constraints(data.schema.names)),
        }
        return attrs.evolve(learner, **{k: v for k, v in changes.items() if v is not None})

    def _stop(self, learner: TreeLearner, rows: int, weight: float) -> StoppingRule | None:
        rules = [rule for rule in (learner.stop, self.stop) if rule is not None]
        if self.max_depth is not None:
            rules.append(MaxDepth(self.max_depth))
        if (fewest := row_count(self.min_samples_split, rows)) > 2:
            rules.append(MinRows(fewest))
        if self.min_impurity_decrease:
            rules.append(_MinTotalGain(self.min_impurity_decrease * weight))
        return reduce(operator.or_, rules) if rules else None

    def _pruners(self, alpha: float) -> Pruners:
        """With those that `ccp_alpha` needs. They leave each node with an impurity."""
        learner = cart() if self.learner is None else self.learner
        is_absolute = (self.criterion or learner.criterion) in ("absolute_error", absolute_error)
        return [
            with_deviations if is_absolute else None,
            CostComplexity(alpha, risk="impurity") if alpha else None,
            learner.prune if self.prune is None else self.prune,
        ]
