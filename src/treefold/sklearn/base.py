"""What all the estimators share: scikit-learn's conventions for input, fitting and predicting."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from numbers import Real
from typing import Any, Self, TypeVar, cast

import attrs
import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin, is_classifier
from sklearn.utils import Tags, check_random_state, column_or_1d
from sklearn.utils.class_weight import compute_sample_weight
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted

from treefold._basics.arrays import Array, Floats, Ints
from treefold._checks.settings import is_whole
from treefold._parallel.threads import thread_count
from treefold.data.advice import Origin
from treefold.data.building import dataset
from treefold.data.cells import Numbers, from_array
from treefold.data.dataset import Dataset
from treefold.data.encoding import Table
from treefold.data.roles import Categories, Values, target_name
from treefold.data.schema import Label, Task, Value
from treefold.data.targets import require_complete, row_weights
from treefold.errors import DataError, StrategyError
from treefold.fitting import Run, fit
from treefold.inspection.importance import gain_importance
from treefold.model.ensembles import Model
from treefold.prediction.leafwise import leaf_numbers
from treefold.prediction.predict import predict, predict_proba
from treefold.sklearn.parameters import require_valid
from treefold.sklearn.tables import (
    categorical_names,
    checked_source,
    has_names,
    named_targets,
    require_columns,
)

M = TypeVar("M")


@dataclass(kw_only=True, eq=False, repr=False)
class Estimator(BaseEstimator):  # type: ignore[misc]
    """Fits the learner that its parameters describe, and keeps the frozen model as `model_`."""

    model_: Model[Value] = field(init=False)
    categorical_features: Categories | None = None
    n_jobs: int | None = None
    random_state: int | np.random.RandomState | None = None

    @property
    def _task(self) -> Task:
        return "classification" if is_classifier(self) else "regression"

    def _target(self, y: Values) -> Array:
        return cast(Array, column_or_1d(y, warn=True))

    def _with_classes(self, data: Dataset[Value], y: Array) -> Dataset[Label]:
        return data

    def _learn(self, data: Dataset[Value]) -> None:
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
        source, target = checked_source(X), self._target(y)
        self.n_features_in_ = len(source.names)
        if has_names(source):
            self.feature_names_in_ = np.array(source.names, object)
        if is_classifier(self):
            if target.dtype.kind in "OU":  # NumPy cannot sort a gap among text, or makes it "nan"
                origin = Origin(target_name(y))
                for labels in np.asarray(y, object).reshape(target.shape[0], -1).T:
                    require_complete(from_array(labels, origin), origin)
            check_classification_targets(target)
        data = dataset(
            cast(Table, source),
            target if target.ndim == 1 else cast(Values, named_targets(target, y, source)),
            weights=per_row(sample_weight, len(target)),
            categorical=categorical_names(self.categorical_features, source),
            task=self._task,
        )
        if target.ndim == 1 and (name := target_name(y)) not in data.schema.names:
            data = attrs.evolve(data, schema=attrs.evolve(data.schema, target=name))
        return self._with_classes(data, target)

    @property
    def feature_importances_(self) -> Floats:
        """Each feature's share of the gain, as `gain_importance` gives it."""
        check_is_fitted(self)
        return np.array(gain_importance(self.model_).values)

    def apply(self, X: Table) -> Ints:
        """Each row's leaf in each tree, as `leaf_numbers` gives it."""
        table = self._read(X)
        return leaf_numbers(self.model_, table, threads=self._threads())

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
        tags.input_tags.allow_nan = tags.input_tags.sparse = True
        return tags


@dataclass(kw_only=True, eq=False, repr=False)
class Classifier(ClassifierMixin, Estimator):  # type: ignore[misc]
    """The classes are `classes_`, in the model's order; with several targets, a list of each's."""

    class_weight: Mapping[Any, float] | Sequence[Mapping[Any, float]] | str | None = None

    def _with_classes(self, data: Dataset[Value], y: Array) -> Dataset[Label]:
        columns = zip(np.atleast_2d(y.T), np.atleast_2d(data.y.T), strict=True)
        each = [labels[np.unique(codes, return_index=True)[1]] for labels, codes in columns]
        counts = list(map(len, each)) if isinstance(self, Ensemble) else np.array([*map(len, each)])
        self.classes_: Any = each[0] if y.ndim == 1 else each
        self.n_classes_ = len(each[0]) if y.ndim == 1 else counts
        if self.class_weight is None:
            return data
        scaled = self._class_weighted(data, y)
        return attrs.evolve(data, weights=row_weights(Numbers(scaled), Origin("class_weight")))

    def _class_weighted(self, data: Dataset[Value], y: Array) -> Floats:
        if self.class_weight == "balanced_subsample":
            raise StrategyError(
                f"{type(self).__name__}: class_weight='balanced_subsample' is for a forest's "
                "samples. Use 'balanced', or ForestClassifier."
            )
        wanted: Any = self.class_weight
        if not isinstance(wanted, str):
            each = [dict(own) for own in ([wanted] if isinstance(wanted, Mapping) else wanted)]
            if len(each) != (targets := len(np.atleast_2d(y.T))):
                raise StrategyError(
                    f"class_weight is for {len(each)} target(s), but y has {targets}. Give a list "
                    "with a dict for each, or 'balanced'."
                )
            wanted = each[0] if y.ndim == 1 else each
        return cast(Floats, data.weights * compute_sample_weight(wanted, y))

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_label = tags.target_tags.multi_output
        return tags

    def predict(self, X: Table) -> Array:
        """Each row's class, or (row, target) classes."""
        table = self._read(X)
        labels = predict(self.model_, table, threads=self._threads())
        return labels.astype(
            (self.classes_[0] if labels.ndim > 1 else self.classes_).dtype, copy=False
        )

    def predict_proba(self, X: Table) -> Any:
        """(row, class) probabilities, or a list with each target's."""
        table = self._read(X)
        return predict_proba(self.model_, table, threads=self._threads())

    def predict_log_proba(self, X: Table) -> Any:
        """The logarithm of `predict_proba`."""
        shares = self.predict_proba(X)
        with np.errstate(divide="ignore"):
            return list(map(np.log, shares)) if isinstance(shares, list) else np.log(shares)


class Regressor(RegressorMixin, Estimator):  # type: ignore[misc]
    """The target is always a number, however few its values."""

    def predict(self, X: Table) -> Floats:
        """Each row's number, or (row, target) numbers."""
        table = self._read(X)
        return predict(self.model_, table, threads=self._threads())


@dataclass(kw_only=True, eq=False, repr=False)
class Ensemble(Estimator):
    """With `warm_start`, a fit adds to the last one's model, until it has `n_estimators`."""

    warm_start: bool = False
    verbose: int = 0

    def _fitted(self, learner: Callable[[Dataset[Value], Run], M], data: Dataset[Value]) -> M:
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
            earlier, now = (
                [np.asarray(each).tolist() for each in own.get("classes_", ())]
                for own in (before, vars(self))
            )
            if earlier != now:
                raise DataError(
                    f"warm_start needs the classes {earlier} again, but y has {now}. Give rows of "
                    "each, or set warm_start=False."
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
