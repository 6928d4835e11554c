"""Gradient boosting as scikit-learn estimators."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from typing import Literal, Self

import attrs
import numpy as np
from sklearn.utils import column_or_1d

from treefold._basics.arrays import Array, Floats, Ints
from treefold.criteria import Criterion
from treefold.criteria.regression import weighted_quantile
from treefold.data.building import dataset
from treefold.data.dataset import Dataset
from treefold.data.encoding import Table, conform, encode_as_held
from treefold.data.roles import Values
from treefold.data.schema import Label, Schema, Value
from treefold.data.splitting import train_test_split
from treefold.ensembles.boosting import Boosting, gradient_boosting
from treefold.ensembles.starting import in_terms_of
from treefold.errors import DataError, StrategyError
from treefold.growth.settings import FeatureCount
from treefold.growth.suiting import weighted_rows
from treefold.losses import Loss, Quantile, Tweedie, absolute, gamma, poisson, squared
from treefold.model.ensembles import Boosted
from treefold.prediction.predict import predict_by_round, predict_scores
from treefold.sklearn.base import Classifier, Ensemble, Regressor, per_row
from treefold.sklearn.constraining import Constrained
from treefold.sklearn.objectives import Huber, exponential
from treefold.sklearn.parameters import features_tried, named, row_count
from treefold.sklearn.scoring import metric_of

_MANY_ROWS, _PATIENCE = 10_000, 10  # as in HistGradientBoostingClassifier
_CRITERIA: Mapping[str, Criterion | None] = {"friedman_mse": None, "squared_error": None}


@dataclass(kw_only=True, eq=False, repr=False)
class _BoostingEstimator(Ensemble, Constrained):
    loss: str | Loss | None = None
    criterion: str | Criterion | None = None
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
    categories: Literal["auto", "subsets", "one_hot"] = "auto"
    n_iter_no_change: int | None = None
    validation_fraction: float | None = 0.1
    early_stopping: bool | Literal["auto"] | None = None
    scoring: str | Callable[..., float] | None = "loss"

    def _losses(self) -> Mapping[str, Loss | None]:
        raise NotImplementedError

    def fit(
        self,
        X: Table,
        y: Values,
        sample_weight: Values | None = None,
        *,
        X_val: Table | None = None,
        y_val: Values | None = None,
        sample_weight_val: Values | None = None,
    ) -> Self:
        """Learn from a table. Early stopping judges by `X_val` if it is given."""
        with self._resuming(lambda model: model.rounds) as earlier:
            data = self._training(X, y, sample_weight)
            if earlier is not None:
                data = in_terms_of(earlier.schema, data)
            held_out = self._validation(data.schema, X_val, y_val, sample_weight_val)
            learner = self._learner(data)
            self.do_early_stopping_ = self._stops_early(len(data), held_out is not None)
            if self.do_early_stopping_:
                learner, data = self._stopping(learner, data, held_out)
            model = earlier
            if more := self.n_estimators - (earlier.rounds if earlier else 0):
                learner = attrs.evolve(learner, rounds=more, start=earlier or _start(learner, data))
                model = self._fitted(learner, data)
            self.model_: Boosted[Value] = model
            self.n_estimators_, self.n_trees_per_iteration_ = model.rounds, len(model.intercept)
        return self

    def _learner(self, data: Dataset[Value]) -> Boosting:
        return gradient_boosting(
            loss=named("loss", self.loss, self._losses()),
            criterion=named("criterion", self.criterion, _CRITERIA),
            rate=self.learning_rate,
            depth=self.max_depth,
            max_leaves=self.max_leaf_nodes,
            constraints=self._constraints(data.schema.names),
            categories=self.categories,
            min_leaf=row_count(self.min_samples_leaf or 1, len(data)),
            min_child_weight=self.min_child_weight,
            min_gain=self.min_gain,
            l1=self.l1_regularization,
            l2=self.l2_regularization,
            sample=self.subsample,
            max_features=features_tried(self.max_features, len(data.matrix)),
            per="node",
            bins=self.max_bins,
            seed=self._seed(),
        )

    def _stops_early(self, rows: int, has_validation: bool) -> bool:
        if self.early_stopping is None:
            return has_validation or self.n_iter_no_change is not None
        if self.early_stopping == "auto":
            return rows > _MANY_ROWS
        if has_validation and not self.early_stopping:
            raise StrategyError(
                "X_val is for early stopping, which is off. Set early_stopping=True."
            )
        return bool(self.early_stopping)

    def _stopping(
        self, learner: Boosting, data: Dataset[Value], held_out: Dataset[Value] | None
    ) -> tuple[Boosting, Dataset[Label]]:
        """The learner with early stopping, and the rows that are left to learn from."""
        if held_out is None and self.validation_fraction is not None:
            data, held_out = train_test_split(
                data, test=self.validation_fraction, seed=learner.seed
            )
        held_out = weighted_rows(data if held_out is None else held_out)
        learner = attrs.evolve(
            learner, validation=held_out, patience=self.n_iter_no_change or _PATIENCE
        )
        if self.scoring != "loss":
            learner = attrs.evolve(learner, metric=metric_of(self, held_out), maximize=True)
        return learner, data

    def _validation(
        self, schema: Schema[Value], X: Table | None, y: Values | None, weights: Values | None
    ) -> Dataset[Label] | None:
        if X is None and y is None and weights is None:
            return None
        if X is None or y is None:
            raise DataError("A validation set needs both X_val and y_val. Give the other too.")
        x, target = (
            encode_as_held(self._by_position(X, schema.names), schema),
            column_or_1d(y, warn=True),
        )
        if x.shape[1] != len(target):
            raise DataError(
                f"X_val has {x.shape[1]:,} rows but y_val has {len(target):,}. Match them."
            )
        weights = per_row(weights, len(target))
        own = dataset(np.zeros((len(target), 1)), target, weights=weights, task=schema.task)
        rows = Dataset(attrs.evolve(schema, classes=own.classes), x, own.y, own.weights)
        return conform(rows, schema, "validation set", "training")

    def _by_round(self, X: Table, probabilities: bool = False) -> Iterator[Array]:
        table, threads = self._read(X), self._threads()
        return predict_by_round(self.model_, table, probabilities=probabilities, threads=threads)


def _start(learner: Boosting, data: Dataset[Value]) -> Boosted[Label] | None:
    """Huber's loss starts from the median, which outliers do not move."""
    if not isinstance(learner.loss, Huber):
        return None
    return Boosted((), data.schema, intercept=(weighted_quantile(data.y, data.weights, 0.5),))


@dataclass(kw_only=True, eq=False, repr=False)
class BoostingClassifier(Classifier, _BoostingEstimator):
    """In place of `GradientBoostingClassifier`, with the defaults of `gradient_boosting`.

    `loss` and `criterion` take treefold's own. The fitted `Boosted` is `model_`.

    >>> from sklearn.datasets import load_iris
    >>> BoostingClassifier(n_estimators=5).fit(*load_iris(return_X_y=True)).model_
    <Boosted: 5 rounds, 15 trees, softmax link, target 'target'>
    """

    def _losses(self) -> Mapping[str, Loss | None]:
        return {"log_loss": None, "exponential": exponential}

    def decision_function(self, X: Table) -> Floats:
        """The log-odds of the second of two classes, or else (row, class) scores.

        Under the exponential loss it is half of the log-odds.
        """
        table = self._read(X)
        scores = predict_scores(self.model_, table, threads=self._threads())
        if len(self.classes_) != 2:
            return scores
        if self.loss == "exponential":
            return scores[:, 0] / 2
        return scores[:, 0] if self.model_.link == "logit" else scores[:, 1] - scores[:, 0]

    def apply(self, X: Table) -> Ints:
        """(row, round, score) leaves."""
        found = super().apply(X)
        return found.reshape(len(found), self.model_.rounds, len(self.model_.intercept))

    def staged_predict(self, X: Table) -> Iterator[Array]:
        """What `predict` would give after each round."""
        return (labels.astype(self.classes_.dtype, copy=False) for labels in self._by_round(X))

    def staged_predict_proba(self, X: Table) -> Iterator[Floats]:
        """What `predict_proba` would give after each round."""
        return self._by_round(X, probabilities=True)


@dataclass(kw_only=True, eq=False, repr=False)
class BoostingRegressor(Regressor, _BoostingEstimator):
    """In place of `GradientBoostingRegressor`.

    `alpha` is the level of `loss="quantile"` or `"huber"`, and `power` that of `loss="tweedie"`.

    >>> model = BoostingRegressor(n_estimators=1, learning_rate=1, l2_regularization=0)
    >>> model.fit([[0], [1]], [10, 20]).predict([[1]])
    array([20.])
    """

    alpha: float = 0.9
    power: float = 1.5

    def _losses(self) -> Mapping[str, Loss | None]:
        return {
            "squared_error": squared,
            "absolute_error": absolute,
            "huber": Huber(self.alpha),
            "quantile": Quantile(self.alpha),
            "poisson": poisson,
            "gamma": gamma,
            "tweedie": {1.0: poisson, 2.0: gamma}.get(self.power) or Tweedie(self.power),
        }

    def staged_predict(self, X: Table) -> Iterator[Floats]:
        """What `predict` would give after each round."""
        return self._by_round(X)
