"""Gradient boosting as scikit-learn estimators."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

import attrs

from treefold._basics.arrays import Array, Floats
from treefold.criteria import Criterion
from treefold.data.dataset import Dataset
from treefold.data.encoding import Table
from treefold.data.schema import Label
from treefold.ensembles.boosting import gradient_boosting
from treefold.evaluation.splitting import train_test_split
from treefold.fitting import fit
from treefold.growth.settings import FeatureCount
from treefold.losses import Loss, Quantile, absolute, poisson, squared
from treefold.model.ensembles import Boosted
from treefold.prediction.predict import predict_by_round, predict_scores
from treefold.sklearn.base import Classifier, Estimator, Regressor
from treefold.sklearn.parameters import named, row_count


@dataclass(kw_only=True, eq=False, repr=False)
class _BoostingEstimator(Estimator):
    loss: str | Loss | None = None
    criterion: Criterion | None = None
    n_estimators: int = 100
    learning_rate: float = 0.1
    max_depth: int | None = 6
    min_samples_leaf: float = 1
    min_child_weight: float = 1.0
    min_gain: float = 0.0
    l1_regularization: float = 0.0
    l2_regularization: float = 1.0
    subsample: float = 1.0
    max_features: FeatureCount = None
    max_bins: int | None = 255
    n_iter_no_change: int | None = None
    validation_fraction: float = 0.1

    def _losses(self) -> Mapping[str, Loss | None]:
        raise NotImplementedError

    def _learn(self, data: Dataset[Label]) -> None:
        learner = gradient_boosting(
            loss=named("loss", self.loss, self._losses()),
            criterion=self.criterion,
            rounds=self.n_estimators,
            rate=self.learning_rate,
            depth=self.max_depth or len(data),
            min_leaf=row_count(self.min_samples_leaf or 1, len(data)),
            min_child_weight=self.min_child_weight,
            min_gain=self.min_gain,
            l1=self.l1_regularization,
            l2=self.l2_regularization,
            sample=self.subsample,
            max_features=self.max_features,
            per="node",
            bins=self.max_bins,
            seed=self._seed(),
        )
        if self.n_iter_no_change is not None:
            data, held_out = train_test_split(
                data, test=self.validation_fraction, seed=learner.seed
            )
            learner = attrs.evolve(learner, validation=held_out, patience=self.n_iter_no_change)
        self.model_: Boosted[Label] = fit(learner, data, threads=self._threads())
        self.n_estimators_ = self.model_.rounds

    def _by_round(self, X: Table, probabilities: bool = False) -> Iterator[Array]:
        table, threads = self._read(X), self._threads()
        return predict_by_round(self.model_, table, probabilities=probabilities, threads=threads)


@dataclass(kw_only=True, eq=False, repr=False)
class BoostingClassifier(Classifier, _BoostingEstimator):
    """In place of `GradientBoostingClassifier`, with the defaults of `gradient_boosting`.

    `loss` and `criterion` take treefold's own. The fitted `Boosted` is `model_`.

    >>> from sklearn.datasets import load_iris
    >>> BoostingClassifier(n_estimators=5).fit(*load_iris(return_X_y=True)).model_
    <Boosted: 5 rounds, 15 trees, softmax link, target 'target'>
    """

    def _losses(self) -> Mapping[str, Loss | None]:
        return {"log_loss": None}

    def decision_function(self, X: Table) -> Floats:
        """The log-odds of the second of two classes, or else (row, class) scores."""
        table = self._read(X)
        scores = predict_scores(self.model_, table, threads=self._threads())
        if len(self.classes_) != 2:
            return scores
        return scores[:, 0] if self.model_.link == "logit" else scores[:, 1] - scores[:, 0]

    def staged_predict(self, X: Table) -> Iterator[Array]:
        """What `predict` would give after each round."""
        return (labels.astype(self.classes_.dtype, copy=False) for labels in self._by_round(X))

    def staged_predict_proba(self, X: Table) -> Iterator[Floats]:
        """What `predict_proba` would give after each round."""
        return self._by_round(X, probabilities=True)


@dataclass(kw_only=True, eq=False, repr=False)
class BoostingRegressor(Regressor, _BoostingEstimator):
    """In place of `GradientBoostingRegressor`. `alpha` is the level of `loss="quantile"`.

    >>> model = BoostingRegressor(n_estimators=1, learning_rate=1, l2_regularization=0)
    >>> model.fit([[0], [1]], [10, 20]).predict([[1]])
    array([20.])
    """

    alpha: float = 0.9

    def _losses(self) -> Mapping[str, Loss | None]:
        return {
            "squared_error": squared,
            "absolute_error": absolute,
            "quantile": Quantile(self.alpha),
            "poisson": poisson,
        }

    def staged_predict(self, X: Table) -> Iterator[Floats]:
        """What `predict` would give after each round."""
        return self._by_round(X)
