"""What all the estimators share: scikit-learn's conventions for input, fitting and predicting."""

from collections.abc import Callable, Hashable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from numbers import Real
from typing import Any, Self, cast

import attrs
import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.utils import Tags, check_array, check_random_state, column_or_1d
from sklearn.utils.class_weight import compute_sample_weight
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from treefold._basics.arrays import Array, Floats
from treefold._checks.settings import is_whole
from treefold._parallel.threads import thread_count
from treefold.data.advice import Origin, shown
from treefold.data.building import dataset
from treefold.data.cells import Numbers
from treefold.data.dataset import Dataset
from treefold.data.encoding import Table
from treefold.data.roles import Categories, Values, target_name
from treefold.data.schema import Label
from treefold.data.sources import source_of
from treefold.data.targets import row_weights
from treefold.errors import DataError, StrategyError
from treefold.inspection.importance import gain_importance
from treefold.model.ensembles import Model
from treefold.prediction.predict import predict, predict_proba
from treefold.sklearn.parameters import require_valid


@dataclass(kw_only=True, eq=False, repr=False)
class Estimator(BaseEstimator):  # type: ignore[misc]
    """Fits the learner that its parameters describe, and keeps the frozen model as `model_`."""

    model_: Model[Label] = field(init=False)
    categorical_features: Categories | None = None
    n_jobs: int | None = None
    random_state: int | np.random.RandomState | None = None

    def _dataset(self, table: Table, y: Array, weights: Values | None) -> Dataset[Label]:
        raise NotImplementedError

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
        table = _checked_table(X)
        validate_data(self, table, y, skip_check_array=True)
        target = column_or_1d(y, warn=True)
        data = self._dataset(table, target, per_row(sample_weight, len(target)))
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
        return self._by_position(X)

    def _by_position(self, X: Table) -> Table:
        """The table with no names: scikit-learn checks them, and then goes by position."""
        table = _checked_table(X)
        validate_data(self, table, reset=False, skip_check_array=True)
        source = source_of(table)
        return cast(Table, attrs.evolve(source, labels=range(len(source.labels)), bare=True))

    def _categorical(self) -> Categories:
        """Names or positions, from those, a boolean mask or "from_dtype"."""
        wanted = self.categorical_features
        if wanted is None or (isinstance(wanted, str) and wanted == "from_dtype"):
            return ()
        is_mask = np.asarray(wanted).dtype == bool
        return np.flatnonzero(np.asarray(wanted)).tolist() if is_mask else wanted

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

    def _dataset(self, table: Table, y: Array, weights: Values | None) -> Dataset[Label]:
        check_classification_targets(y)
        categorical = self._categorical()
        data = dataset(table, y, weights=weights, categorical=categorical, task="classification")
        self.classes_: Array = y[np.unique(data.y, return_index=True)[1]]
        self.n_classes_ = len(self.classes_)
        if self.class_weight is None:
            return data
        scaled = data.weights * compute_sample_weight(self.class_weight, y)
        return attrs.evolve(data, weights=row_weights(Numbers(scaled), Origin("class_weight")))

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

    def _dataset(self, table: Table, y: Array, weights: Values | None) -> Dataset[Label]:
        return dataset(
            table, y, weights=weights, categorical=self._categorical(), task="regression"
        )

    def predict(self, X: Table) -> Floats:
        """Each row's number."""
        table = self._read(X)
        return predict(self.model_, table, threads=self._threads())


@dataclass(kw_only=True, eq=False, repr=False)
class Ensemble(Estimator):
    """With `warm_start`, a fit adds to the last one's model, until it has `n_estimators`."""

    warm_start: bool = False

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


class _CellError(DataError, TypeError):
    """scikit-learn's callers expect a `TypeError` for a cell of the wrong type."""


def _checked_table(X: Any) -> Table:
    """A data frame as it is, and anything else as an array that passed scikit-learn's checks."""
    if hasattr(X, "columns"):
        return cast(Table, X)
    # A list stays objects: NumPy would turn its numbers into text if any cell were text.
    dtype = object if isinstance(X, list | tuple) else None
    array: Array = check_array(X, dtype=dtype, ensure_all_finite=False, input_name="X")
    if array.dtype == object and not all(
        issubclass(t, Hashable) for t in set(map(type, array.flat))
    ):
        cell = next(cell for cell in array.flat if not isinstance(cell, Hashable))
        raise _CellError(f"X holds {shown(cell)}. Each argument must be a string or a number.")
    return array
