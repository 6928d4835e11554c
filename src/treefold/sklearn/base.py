"""What all the estimators share: scikit-learn's conventions for input, fitting and predicting."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from numbers import Real
from typing import Any, Self, TypeVar, cast

import attrs
import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.utils import Tags, check_random_state, column_or_1d
from sklearn.utils.class_weight import compute_sample_weight
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted

from treefold._basics.arrays import Array, Floats
from treefold._checks.settings import is_whole
from treefold._parallel.threads import thread_count
from treefold.data.advice import Origin
from treefold.data.building import dataset
from treefold.data.cells import Numbers
from treefold.data.dataset import Dataset
from treefold.data.encoding import Table
from treefold.data.roles import Categories, Values, target_name
from treefold.data.schema import Label, Task
from treefold.data.sources import Source
from treefold.data.targets import row_weights
from treefold.errors import DataError, StrategyError
from treefold.fitting import Run, fit
from treefold.inspection.importance import gain_importance
from treefold.model.ensembles import Model
from treefold.prediction.predict import predict, predict_proba
from treefold.sklearn.parameters import require_valid
from treefold.sklearn.tables import categorical_names, checked_source, has_names, require_columns

M = TypeVar("M")


@dataclass(kw_only=True, eq=False, repr=False)
class Estimator(BaseEstimator):  # type: ignore[misc]
    """Fits the learner that its parameters describe, and keeps the frozen model as `model_`."""

    model_: Model[Label] = field(init=False)
    categorical_features: Categories | None = None
    n_jobs: int | None = None
    random_state: int | np.random.RandomState | None = None

    def _dataset(self, source: Source, y: Array, weights: Values | None) -> Dataset[Label]:
        raise NotImplementedError

    def _rows(self, source: Source, y: Array, weights: Values | None, task: Task) -> Dataset[Label]:
        categorical = categorical_names(self.categorical_features, source)
        return dataset(cast(Table, source), y, weights=weights, categorical=categorical, task=task)

    def _learn(self, data: Dataset[Label]) -> None:
        """Set `model_`, and whatever else the estimator reports."""
        raise NotImplementedError

    def fit(self, X: Table, y: Values, sample_weight: Values | None = None) -> Self:
        """Learn from a table, which may have text columns and missing values."""
        self._learn(self._training(X, y, sample_weight))
        return self

    def _training(self, X: Table, y: Values, sample_weight: Values | None) -> Dataset[Label]:
        """The rows to learn from. Whatever an earlier fit set is forgotten."""
        for name in [name for name in vars(self) if name.endswith("_") and name[0] != "_"]:
            delattr(self, name)  # nothing of an earlier fit outlives this one, even if it fails
        require_valid(self)
        if y is None:
            raise DataError(
                f"{type(self).__name__} requires y to be passed, but the target y is None."
            )
        source, target = checked_source(X), column_or_1d(y, warn=True)
        self.n_features_in_ = len(source.names)
        if has_names(source):
            self.feature_names_in_ = np.array(source.names, object)
        data = self._dataset(source, target, per_row(sample_weight, len(target)))
        if (name := target_name(y)) not in data.schema.names:
            data = attrs.evolve(data, schema=attrs.evolve(data.schema, target=name))
        return data

    @property
    def feature_importances_(self) -> Floats:
        """Each feature's share of the gain, as `gain_importance` gives it."""
        check_is_fitted(self)
        return np.array(gain_importance(self.model_).values)

    def __sklearn_is_fitted__(self) -> bool:
        """A fit that fails halfway has set other attributes, but no model."""
        return hasattr(self, "model_")

    def _read(self, X: Table) -> Table:
        check_is_fitted(self)
        return self._by_position(X, self.model_.schema.names)

    def _by_position(self, X: Table, fitted: Sequence[str]) -> Table:
        """The table with no names, once they are found to be those fitted."""
        source = checked_source(X)
        require_columns(source, fitted, hasattr(self, "feature_names_in_"), type(self).__name__)
        return cast(Table, attrs.evolve(source, labels=range(len(source.labels)), bare=True))

    def _seed(self) -> int:
        if is_whole(self.random_state, 0):
            return int(cast(int, self.random_state))
        return int(check_random_state(self.random_state).randint(2**31 - 1))

    def _threads(self) -> int:
        jobs = 1 if self.n_jobs is None else self.n_jobs
        return int(jobs if jobs > 0 else max(thread_count(None) + 1 + jobs, 1))

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags


@dataclass(kw_only=True, eq=False, repr=False)
class Classifier(ClassifierMixin, Estimator):  # type: ignore[misc]
    """The classes are `classes_`, in the order of `model_.classes`."""

    class_weight: Mapping[Any, float] | str | None = None

    def _dataset(self, source: Source, y: Array, weights: Values | None) -> Dataset[Label]:
        check_classification_targets(y)
        data = self._rows(source, y, weights, "classification")
        self.classes_: Array = y[np.unique(data.y, return_index=True)[1]]
        self.n_classes_ = len(self.classes_)
        if self.class_weight is None:
            return data
        scaled = self._class_weighted(data, y)
        return attrs.evolve(data, weights=row_weights(Numbers(scaled), Origin("class_weight")))

    def _class_weighted(self, data: Dataset[Label], y: Array) -> Floats:
        if self.class_weight == "balanced_subsample":
            raise StrategyError(
                f"{type(self).__name__}: class_weight='balanced_subsample' is for a forest's "
                "samples. Use 'balanced', or ForestClassifier."
            )
        wanted = self.class_weight
        factors = compute_sample_weight(dict(wanted) if isinstance(wanted, Mapping) else wanted, y)
        return cast(Floats, data.weights * factors)

    def predict(self, X: Table) -> Array:
        """Each row's class."""
        table = self._read(X)
        labels = predict(self.model_, table, threads=self._threads())
        return labels.astype(self.classes_.dtype, copy=False)

    def predict_proba(self, X: Table) -> Floats:
        """(row, class) probabilities."""
        table = self._read(X)
        return predict_proba(self.model_, table, threads=self._threads())

    def predict_log_proba(self, X: Table) -> Floats:
        """The logarithm of `predict_proba`."""
        with np.errstate(divide="ignore"):
            return np.log(self.predict_proba(X))


class Regressor(RegressorMixin, Estimator):  # type: ignore[misc]
    """The target is always a number, however few its values."""

    def _dataset(self, source: Source, y: Array, weights: Values | None) -> Dataset[Label]:
        return self._rows(source, y, weights, "regression")

    def predict(self, X: Table) -> Floats:
        """Each row's number."""
        table = self._read(X)
        return predict(self.model_, table, threads=self._threads())


@dataclass(kw_only=True, eq=False, repr=False)
class Ensemble(Estimator):
    """With `warm_start`, a fit adds to the last one's model, until it has `n_estimators`."""

    warm_start: bool = False
    verbose: int = 0

    def _fitted(self, learner: Callable[[Dataset[Label], Run], M], data: Dataset[Label]) -> M:
        return fit(learner, data, threads=self._threads(), progress=bool(self.verbose) or None)

    @contextmanager
    def _resuming(self, count: Callable[[Any], int]) -> Iterator[Any]:
        """The model to add to, or None. If adding to it fails, the estimator stays as it was."""
        if not (self.warm_start and hasattr(self, "model_")):
            self.__dict__.pop("_first_seed", None)
            yield None
            return
        require_valid(self)
        if self.n_estimators < (done := count(self.model_)):
            raise StrategyError(
                f"n_estimators={self.n_estimators} is fewer than the {done} fitted already. "
                "Give more, or set warm_start=False."
            )
        before = dict(vars(self))
        try:
            yield self.model_
            if not np.array_equal(before.get("classes_", ()), getattr(self, "classes_", ())):
                raise DataError(
                    f"warm_start needs the classes {before['classes_'].tolist()} again, but y has "
                    f"{self.classes_.tolist()}. Give rows of each, or set warm_start=False."
                )
        except BaseException:
            self.__dict__.update(before)
            raise

    def _seed(self) -> int:
        """Drawn once for a model, so that a warm start holds out the same rows."""
        if "_first_seed" not in vars(self):
            self._first_seed = super()._seed()
        return self._first_seed


def per_row(weights: Values | None, rows: int) -> Values | None:
    """One weight for all the rows as a list, since `dataset` would take it for a column."""
    return [weights] * rows if isinstance(weights, Real | str) else weights
