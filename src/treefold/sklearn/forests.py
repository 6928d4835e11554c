"""Random forests and extra trees as scikit-learn estimators."""

from dataclasses import KW_ONLY, dataclass
from typing import Self

import attrs
import numpy as np

from treefold._basics.arrays import Floats
from treefold._checks.settings import is_whole
from treefold.data.advice import warn
from treefold.data.dataset import Dataset
from treefold.data.encoding import Table
from treefold.data.roles import Values
from treefold.data.schema import Label
from treefold.ensembles.bagging import Bagging, random_forest
from treefold.ensembles.forests import join_forests, out_of_bag
from treefold.ensembles.starting import in_terms_of
from treefold.errors import StrategyError
from treefold.fitting import fit
from treefold.growth.settings import FeatureCount
from treefold.model.ensembles import Forest, Voting
from treefold.sklearn.base import Classifier, Ensemble, Regressor
from treefold.sklearn.growing import Growing


@dataclass(eq=False, repr=False)
class _ForestEstimator(Ensemble, Growing):
    n_estimators: int = 100
    _: KW_ONLY
    bootstrap: bool = True
    max_samples: float | None = None
    oob_score: bool = False
    voting: Voting = "average"

    def fit(self, X: Table, y: Values, sample_weight: Values | None = None) -> Self:
        """Learn from a table, which may have text columns and missing values."""
        with self._resuming(lambda forest: len(forest.trees)) as earlier:
            self._learn(self._training(X, y, sample_weight), earlier)
        return self

    def _learn(self, data: Dataset[Label], earlier: Forest[Label] | None = None) -> None:
        if earlier is not None:
            data = in_terms_of(earlier.schema, data)
        if self.oob_score and not self.bootstrap:
            raise StrategyError("oob_score=True needs bootstrap=True. Change one of them.")
        sample = self._sample(int(np.count_nonzero(data.weights)))
        learner = random_forest(
            self._tree_learner(data, sample),
            trees=self.n_estimators,
            max_features=None,
            sample=sample,
            bootstrap=self.bootstrap,
            voting=self.voting,
            seed=self._seed(),
        )
        self.model_: Forest[Label] = self._grown(learner, data, earlier)
        if self.oob_score:
            self._score_out_of_bag(data)

    def _grown(
        self, learner: Bagging, data: Dataset[Label], earlier: Forest[Label] | None
    ) -> Forest[Label]:
        if earlier is None:
            return fit(learner, data, threads=self._threads())
        done = len(earlier.trees)
        if done == learner.trees:
            warn("warm_start adds no tree unless n_estimators is raised.")
            return earlier
        rest = attrs.evolve(learner, trees=learner.trees - done, seed=learner.seed + (done << 32))
        return join_forests(earlier, fit(rest, data, threads=self._threads()))

    def _sample(self, rows: int) -> float:
        if self.max_samples is None or not is_whole(self.max_samples, 1):
            return self.max_samples or 1.0
        if self.max_samples > rows:
            raise StrategyError(
                f"max_samples={self.max_samples} is more than the {rows:,} rows. Give fewer."
            )
        return self.max_samples / rows

    def _score_out_of_bag(self, data: Dataset[Label]) -> None:
        found = out_of_bag(self.model_, data)
        known = found.probabilities if data.classes else found.predictions
        outputs: Floats = np.full((len(data), *known.shape[1:]), np.nan)
        outputs[found.rows] = known
        self.oob_score_ = found.score
        setattr(self, "oob_decision_function_" if data.classes else "oob_prediction_", outputs)


@dataclass(kw_only=True, eq=False, repr=False)
class ForestClassifier(Classifier, _ForestEstimator):
    """In place of `RandomForestClassifier`. It takes the parameters of `TreeClassifier` too.

    `splitter="random", bootstrap=False` makes extra trees. The fitted `Forest` is `model_`.

    >>> from sklearn.datasets import load_iris
    >>> ForestClassifier(10, random_state=0).fit(*load_iris(return_X_y=True)).model_
    <Forest: 10 trees, target 'target'>
    """

    max_features: FeatureCount = "sqrt"


@dataclass(kw_only=True, eq=False, repr=False)
class ForestRegressor(Regressor, _ForestEstimator):
    """In place of `RandomForestRegressor`: as there, every node tries all features by default.

    >>> ForestRegressor(5, bootstrap=False).fit([[0], [1]], [10, 20]).predict([[1]])
    array([20.])
    """
