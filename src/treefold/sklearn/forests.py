"""Random forests and extra trees as scikit-learn estimators."""

from collections.abc import Callable, Iterable
from dataclasses import KW_ONLY, dataclass
from typing import NamedTuple, Self, cast

import attrs
import numpy as np
from sklearn.metrics import r2_score
from sklearn.utils.validation import check_is_fitted

from treefold._basics.arrays import Array, Bools, Floats, Ints
from treefold._checks.limits import MAX_ROWS
from treefold._checks.settings import is_whole
from treefold.data.advice import warn
from treefold.data.dataset import Dataset
from treefold.data.encoding import Table
from treefold.data.roles import Values
from treefold.data.schema import Categorical, Value
from treefold.ensembles.bagging import Bagging, random_forest
from treefold.ensembles.bags import checksum, tree_seeds
from treefold.ensembles.forests import join_forests
from treefold.ensembles.starting import in_terms_of
from treefold.errors import DataError, StrategyError
from treefold.growth.settings import FeatureCount
from treefold.model.costs import cheapest
from treefold.model.ensembles import Forest, Voting
from treefold.prediction.predict import predict_estimates
from treefold.prediction.predictor import costs_of
from treefold.prediction.walker import node_outputs
from treefold.sklearn.base import Classifier, Ensemble, Regressor
from treefold.sklearn.growing import Growing
from treefold.sklearn.sampling import Sampling, balanced


class _Sample(NamedTuple):
    """How to draw a tree's rows again, from the data that has this checksum."""

    sampling: Sampling
    seed: int
    checksum: int


@dataclass(eq=False, repr=False)
class _ForestEstimator(Ensemble, Growing):
    n_estimators: int = 100
    _: KW_ONLY
    bootstrap: bool = True
    max_samples: float | None = None
    oob_score: bool | Callable[[Array, Array], float] = False
    voting: Voting = "average"

    def fit(self, X: Table, y: Values, sample_weight: Values | None = None) -> Self:
        """Learn from a table, which may have text columns and missing values."""
        with self._resuming(lambda forest: len(forest.trees)) as earlier:
            self._learn(self._training(X, y, sample_weight), earlier)
        return self

    @property
    def estimators_samples_(self) -> list[Ints]:
        """The positions of the rows drawn for each tree, ascending and with their repeats."""
        check_is_fitted(self)
        drawn = (sample.sampling.times(sample.seed) for sample in self._samples)
        return [np.arange(len(times)).repeat(times) for times in drawn]

    def _learn(self, data: Dataset[Value], earlier: Forest[Value] | None = None) -> None:
        if self.oob_score and not self.bootstrap:
            raise StrategyError("oob_score=True needs bootstrap=True. Change one of them.")
        data = data if earlier is None else in_terms_of(earlier.schema, data)
        done = 0 if earlier is None else len(earlier.trees)
        sampling, mark = self._sampling(data.weights), checksum(data)
        seeds = tree_seeds(self._seed(), self.n_estimators)[done:]
        if earlier is not None and done == self.n_estimators:
            warn("warm_start adds no tree unless n_estimators is raised.")
            model = earlier
        else:
            # A row that is drawn by its weight does not also carry it.
            rows = attrs.evolve(data, weights=np.sign(data.weights)) if self.bootstrap else data
            new = self._fitted(self._bagging(data, sampling, done), rows)
            if self.bootstrap and not new.bags:
                new = attrs.evolve(new, bags=sampling.bags(data, seeds))
            model = new if earlier is None else join_forests(earlier, new)
        kept = self._samples if done else ()
        self._samples: tuple[_Sample, ...] = (*kept, *(_Sample(sampling, s, mark) for s in seeds))
        if self.oob_score:
            self._score_out_of_bag(model, data, mark)
        self.model_: Forest[Value] = model

    def _bagging(self, data: Dataset[Value], sampling: Sampling, done: int) -> Bagging:
        is_usual = sampling.is_even and sampling.draws <= sampling.rows and not sampling.balanced
        return random_forest(
            self._tree_learner(data, sampling.total),
            trees=self.n_estimators - done,
            first=done,
            max_features=None,
            sample=sampling.draws / sampling.rows if is_usual else 1.0,
            sampler=None if is_usual else sampling,
            bootstrap=self.bootstrap,
            voting=self.voting,
            seed=self._seed(),
        )

    def _sampling(self, weights: Floats) -> Sampling:
        wanted, rows = self.max_samples, int(np.count_nonzero(weights))
        whole = weights.sum() if self.bootstrap else rows
        if wanted is None:
            draws = len(weights) if self.bootstrap else rows
        elif is_whole(wanted, 1):
            draws = int(wanted)
        elif (draws := max(int(wanted * whole), 1)) < min(10, int(wanted * rows)):
            warn(
                f"max_samples={wanted} is a share of the total weight, {whole:g}, so each tree "
                f"gets {draws} of the {rows:,} rows. Give a number of rows."
            )
        if draws > (MAX_ROWS if self.bootstrap else rows):
            limit = f"limit of {MAX_ROWS:,}" if self.bootstrap else f"{rows:,}"
            raise StrategyError(
                f"max_samples={wanted} asks for {draws:,}, which is more than the {limit} rows. "
                "Give a smaller whole number."
            )
        each = getattr(self, "class_weight", None) == "balanced_subsample"
        return Sampling(weights, draws, self.bootstrap, balanced=each and self.bootstrap)

    def _score_out_of_bag(self, forest: Forest[Value], data: Dataset[Value], mark: int) -> None:
        """Every row counts once, whatever it weighs."""
        if any(sample.checksum != mark for sample in self._samples):
            raise DataError(
                "The earlier trees were grown on other rows, so none is known to be out of their "
                "bags. Give the same rows, or set oob_score=False."
            )
        unseen = (sample.sampling.times(sample.seed) == 0 for sample in self._samples)
        outputs = _mean_outputs(forest, data, unseen)
        judged = ~np.isnan(outputs[:, 0])
        if not judged.any():
            raise DataError("Every tree saw every row, so none is out of bag. Grow more trees.")
        if not judged.all():
            warn(
                f"Every tree saw {np.count_nonzero(~judged):,} of the {len(data):,} rows, so "
                "oob_score_ leaves them out. Grow more trees."
            )
        found: Array
        if self._task == "regression":
            found = self.oob_prediction_ = outputs.reshape(data.y.shape)
            actual, usual = data.y, r2_score
        else:
            shares = self.oob_decision_function_ = _by_target(outputs, data)
            found = cheapest(shares, costs_of(forest)) if data.classes else shares.argmax(axis=1)
            actual, usual = data.y.astype(np.intp), _share_right
        metric = self.oob_score if callable(self.oob_score) else usual
        self.oob_score_ = metric(actual[judged], found[judged])


def _mean_outputs(forest: Forest[Value], data: Dataset[Value], masks: Iterable[Bools]) -> Floats:
    """(row, number) estimates by the trees whose masks have the row; NaN if none has."""
    sums = np.zeros((len(data), node_outputs(forest.trees[0]).shape[1]))
    voters = np.zeros(len(data))
    for tree, mask in zip(forest.trees, masks, strict=True):
        sums[mask] += predict_estimates(Forest((tree,), voting=forest.voting), data[mask])
        voters += mask
    return sums / np.where(voters > 0, voters, np.nan)[:, None]


def _by_target(shares: Floats, data: Dataset[Value]) -> Floats:
    """Several targets' probabilities as (row, class, target), with 0 past a target's classes."""
    sizes = [len(cast(Categorical, column).values) for column in data.schema.outcomes]
    if not sizes:
        return shares
    each = np.split(shares, np.cumsum(sizes)[:-1], axis=1)
    return np.dstack([np.pad(own, [(0, 0), (0, max(sizes) - own.shape[1])]) for own in each])


def _share_right(actual: Ints, found: Ints) -> float:
    """The share of the rows in which every target is right."""
    return float((actual == found).reshape(len(actual), -1).all(axis=1).mean())


@dataclass(kw_only=True, eq=False, repr=False)
class ForestClassifier(Classifier, _ForestEstimator):
    """In place of `RandomForestClassifier`. It takes the parameters of `TreeClassifier` too.

    `splitter="random", bootstrap=False` makes extra trees. The fitted `Forest` is `model_`.

    >>> from sklearn.datasets import load_iris
    >>> ForestClassifier(10, random_state=0).fit(*load_iris(return_X_y=True)).model_
    <Forest: 10 trees, target 'target'>
    """

    max_features: FeatureCount = "sqrt"

    def _class_weighted(self, data: Dataset[Value], y: Array) -> Floats:
        """A forest balances the classes' weights, where a lone tree balances their rows."""
        if not isinstance(self.class_weight, str):
            return super()._class_weighted(data, y)
        is_later = self.class_weight == "balanced_subsample" and self.bootstrap
        return data.weights if is_later else balanced(data.y, data.weights)


@dataclass(kw_only=True, eq=False, repr=False)
class ForestRegressor(Regressor, _ForestEstimator):
    """In place of `RandomForestRegressor`: as there, every node tries all features by default.

    >>> ForestRegressor(5, bootstrap=False).fit([[0], [1]], [10, 20]).predict([[1]])
    array([20.])
    """
