"""One tree as a scikit-learn estimator."""

from dataclasses import dataclass

import attrs
import numpy as np
from sklearn.base import clone
from sklearn.utils import Bunch
from sklearn.utils.validation import check_is_fitted

from treefold.data.dataset import Dataset
from treefold.data.encoding import Table
from treefold.data.roles import Values
from treefold.data.schema import Value
from treefold.fitting import fit
from treefold.growth.settings import feature_count
from treefold.model.traversal import depth, leaves
from treefold.model.tree import Tree
from treefold.pruning import pruning_path
from treefold.sklearn.base import Classifier, Regressor
from treefold.sklearn.growing import Growing


class _TreeEstimator(Growing):
    model_: Tree[Value]

    def _learn(self, data: Dataset[Value]) -> None:
        learner = self._tree_learner(data, float(data.weights.sum()))
        if learner.random_cuts or learner.max_features is not None:
            learner = attrs.evolve(learner, seed=self._seed())
        self.max_features_ = feature_count(learner.max_features, len(data.matrix))
        self.model_ = fit(learner, data, threads=self._threads())

    def get_depth(self) -> int:
        """The number of splits on the longest path."""
        check_is_fitted(self)
        return depth(self.model_)

    def get_n_leaves(self) -> int:
        """The number of leaves."""
        check_is_fitted(self)
        return len(leaves(self.model_))

    def cost_complexity_pruning_path(
        self, X: Table, y: Values, sample_weight: Values | None = None
    ) -> Bunch:
        """The `ccp_alphas` at which the tree shrinks, and its leaves' `impurities` at each."""
        grown = clone(self).set_params(ccp_alpha=0.0, prune=self._pruners(0.0))
        path = pruning_path(grown.fit(X, y, sample_weight).model_, risk="impurity")
        return Bunch(ccp_alphas=np.array(path.alphas), impurities=np.array(path.risks))


@dataclass(kw_only=True, eq=False, repr=False)
class TreeClassifier(Classifier, _TreeEstimator):
    """In place of `DecisionTreeClassifier`, with text columns and treefold's strategies.

    It takes scikit-learn's parameters, and `learner`, `criterion`, `stop` and `prune` take
    treefold's own. The fitted `Tree` is `model_`.

    >>> from sklearn.datasets import load_iris
    >>> X, y = load_iris(return_X_y=True)
    >>> TreeClassifier(criterion="entropy", max_depth=2).fit(X, y).score(X, y)
    0.96
    """


@dataclass(kw_only=True, eq=False, repr=False)
class TreeRegressor(Regressor, _TreeEstimator):
    """In place of `DecisionTreeRegressor`. The parameters are those of `TreeClassifier`.

    >>> TreeRegressor(max_depth=1).fit([["oak"], ["elm"], ["ash"]], [1, 2, 9]).predict([["elm"]])
    array([1.5])
    """
