"""The laws of a criterion."""

from collections.abc import Sequence
from functools import partial

import attrs
import numpy as np

from treefold._basics.arrays import Bools, Floats
from treefold.criteria import Candidates, Criterion, CutScore, Impurity, entropy, gini
from treefold.criteria.decorators import misdeclared
from treefold.criteria.layout import layout_of
from treefold.data.dataset import Dataset
from treefold.data.schema import Categorical, Label, Schema, Value
from treefold.errors import StrategyError
from treefold.learner import best_split
from treefold.recipes import cart
from treefold.testing.brute_force import candidates_of, first_branches
from treefold.testing.checking import Broken, Datasets, check, drawn_from
from treefold.testing.claims import cuts_both_ways, misranked, native_scores, with_spread_in
from treefold.testing.generated_data import NUMBERS, datasets

_CLOSE = 1e-7  # as a share of the largest score, or of 1; a square root of rounding error passes


def check_criterion(
    criterion: Criterion, *, data: Datasets | Dataset[Value] | None = None, examples: int = 100
) -> None:
    """Raise an `AssertionError` with the smallest counter-example if a criterion breaks a law.

    The laws, tried on every two-way split of small data sets:

    - Each score is a number or `-inf`, even where a class is absent.
    - A candidate scores the same in a batch as alone.
    - An impurity that is declared `concave` never has a negative gain.
    - A `running_sum` ranks splits as Gini or entropy does.
    - A score that is declared `by_mean` stays the same when only the branches' variances change.
    - A cut scores the same among its rows' other cuts, and other runs, as it does as a partition.
    - Native code gives the scores that NumPy gives.
    - The learner finds a split as good as a brute-force search does.

    Args:
        criterion: The criterion to check.
        data: From `datasets`, or a data set to sample rows from. By default it is generated for the
            declared task, or else for classification, with no numeric target below 0.
        examples: How many data sets to try.

    >>> from treefold.criteria import impurity
    >>> @impurity
    ... def careless_entropy(counts):
    ...     shares = counts / counts.sum(axis=0)
    ...     return -(shares * np.log2(shares)).sum(axis=0)
    >>> check_criterion(careless_entropy)
    Traceback (most recent call last):
    AssertionError: careless_entropy breaks a law. A score must be a number or -inf, but...
    """
    if not isinstance(criterion, Criterion):
        raise StrategyError(
            f"{criterion!r} is not a criterion. Decorate it with @impurity or @split_score."
        )
    if fault := misdeclared(criterion):
        raise StrategyError(fault)
    if isinstance(data, Dataset) and (estimator := data.schema.estimator):
        raise StrategyError(
            f"check_criterion takes one column of classes or numbers, not {estimator!r}. Use "
            "check_estimator."
        )
    task = criterion.task or ("regression" if criterion.by_mean else "classification")
    if task == "boosting":
        raise StrategyError(
            f"{criterion!r} is for boosting, so it has no statistics without a loss. Check a copy "
            "with task='regression' and statistics= that give each row's gradient and hessian."
        )
    if data is None:
        data = datasets(
            task=task,
            classes=criterion.classes,
            max_rows=16,
            max_features=2,
            target=NUMBERS.map(abs),
        ).map(partial(_with_features, criterion.features))
    check(criterion, partial(_laws, criterion), drawn_from(data, max_rows=10), examples)


def _with_features(names: Sequence[str], data: Dataset[Value]) -> Dataset[Label]:
    """The data with a copy of its first feature under each name that it lacks."""
    schema = data.schema
    added = [name for name in dict.fromkeys(names) if name not in schema.names]
    features = [*schema.features, *(attrs.evolve(schema.features[0], name=name) for name in added)]
    x = np.concatenate([data.x, data.x[[0] * len(added)]])
    return attrs.evolve(data, schema=Schema(features, schema.target, schema.classes), x=x)


def _laws(criterion: Criterion, data: Dataset[Value]) -> None:
    for feature, values in enumerate(data.x):
        for blend in (False, True) if np.isnan(values).any() else (False,):
            if firsts := list(first_branches(data, feature, blend=blend)):
                _Search(criterion, data, feature, blend).check(firsts)


def _differing(scores: Floats, others: Floats, slack: float) -> list[int]:
    return [int(i) for i in np.flatnonzero(~np.isclose(scores, others, rtol=0, atol=slack))]


@attrs.frozen
class _Search:
    """The splits of one feature, under one rule for missing values."""

    criterion: Criterion
    data: Dataset[Value]
    feature: int
    blend: bool

    def check(self, firsts: Sequence[Bools]) -> None:
        alone = np.concatenate([self.scores([first]) for first in firsts])
        slack = _CLOSE * abs(alone[np.isfinite(alone)]).max(initial=1.0)
        together = self.scores(firsts)
        for i in _differing(together, alone, slack):
            raise Broken(
                f"A candidate must score the same in a batch as alone, but {self.shown(firsts[i])} "
                f"scores {together[i]} and {alone[i]}. Check every sum and max for its axis=."
            )
        if isinstance(self.criterion, Impurity) and self.criterion.concave and alone.min() < -slack:
            raise Broken(
                "A concave impurity has no negative gain, but "
                f"{self.shown(firsts[int(alone.argmin())])} gains {alone.min()}. "
                "Take away concave=True, or correct the formula."
            )
        if self.criterion.running_sum and self.data.classes:
            self.check_running_sum(firsts, together, slack)
        if self.criterion.by_mean and not self.data.classes:
            self.check_by_mean(firsts, together, slack)
        if isinstance(self.criterion, CutScore):
            self.check_cuts(self.criterion, slack)
        self.check_native(firsts, together, slack)
        if np.ptp(self.data.y) > 0:  # a pure node is never searched
            self.check_learner(firsts, alone, slack)

    def check_running_sum(self, firsts: Sequence[Bools], scores: Floats, slack: float) -> None:
        model = gini if self.criterion.running_sum == "squares" else entropy
        gains = model.score(self.candidates(firsts))
        if pair := misranked(scores, gains, slack):
            i, j = pair
            raise Broken(
                f"running_sum={self.criterion.running_sum!r} must rank splits as {model!r} does, "
                f"but {self.shown(firsts[i])} and {self.shown(firsts[j])} score {scores[i]} and "
                f"{scores[j]} where it gives {gains[i]} and {gains[j]}. Take away running_sum."
            )

    def check_by_mean(self, firsts: Sequence[Bools], scores: Floats, slack: float) -> None:
        for branch in range(2):
            moved = with_spread_in(branch, self.candidates(firsts))
            with np.errstate(all="ignore"):
                others = self.criterion.score(moved)
            for i in _differing(scores, others, slack):
                raise Broken(
                    "by_mean=True must depend only on the branches' weights and means, but "
                    f"{self.shown(firsts[i])} scores {scores[i]}, and {others[i]} as "
                    f"{moved.children[..., i].tolist()} with {moved.rows[:, i].tolist()} rows. "
                    "Take away by_mean=True."
                )

    def check_cuts(self, criterion: CutScore, slack: float) -> None:
        order = self.data.x[self.feature].argsort(kind="stable")
        with np.errstate(all="ignore"):
            in_runs, parted = cuts_both_ways(criterion, self.data, order)
        for i in _differing(in_runs, parted, slack):
            cut, targets = i % (len(order) - 1) + 1, self.data.target[order].tolist()
            raise Broken(
                f"A cut must score as its partition does, but {targets[:cut]} against "
                f"{targets[cut:]} scores {in_runs[i]} as a cut and {parted[i]} as a partition. "
                "Score i is that of the cut after row i, and each run must be scored on its own."
            )

    def check_native(self, firsts: Sequence[Bools], scores: Floats, slack: float) -> None:
        layout = layout_of(self.criterion, self.data)
        native = native_scores(self.criterion, self.candidates(firsts), layout, blend=self.blend)
        if native is None:
            return
        for i in _differing(scores, native, slack):
            raise Broken(
                f"Native code must agree with NumPy, but {self.shown(firsts[i])} scores "
                f"{native[i]} natively and {scores[i]} in NumPy. The formula may magnify "
                "rounding, or depend on more than its arguments. Declare native=False."
            )

    def check_runs(self, firsts: Sequence[Bools], scores: Floats, slack: float) -> None:
        """On large tables the learner skips a cut that lies inside a run of one class."""
        values, criterion = self.data.x[self.feature], self.criterion
        numeric = not isinstance(self.data.schema.features[self.feature], Categorical)
        if not (criterion.concave and self.data.classes and numeric) or criterion.statistics:
            return
        for i in range(1, len(np.unique(values[~np.isnan(values)])) - 2):
            between, sides = self.data.y[firsts[i + 1] & ~firsts[i - 1]], scores[[i - 1, i + 1]]
            if not np.ptp(between) and sides.min() > -np.inf and scores[i] > sides.max() + slack:
                raise Broken(
                    f"The learner must find the best split, but concave=True lets it skip "
                    f"{self.shown(firsts[i])}, which scores {scores[i]} inside a run of one class "
                    f"where its neighbours score {sides.tolist()}. Take concave=True away."
                )

    def check_learner(self, firsts: Sequence[Bools], scores: Floats, slack: float) -> None:
        self.check_runs(firsts, scores, slack)
        column, sure = self.data.schema.features[self.feature], scores
        if isinstance(column, Categorical):  # the learner may put either group first
            left_out = np.isnan(self.data.x[self.feature]) & self.blend
            mirrored = self.scores([~first & ~left_out for first in firsts])
            scores, sure = np.maximum(scores, mirrored), np.minimum(scores, mirrored)
        learner = cart(criterion=self.criterion, missing="blend" if self.blend else "learn")
        split = best_split(learner, self.data, column.name)
        found = -np.inf if split is None else split.gain
        if not sure.max() - slack <= found <= scores.max() + slack:
            raise Broken(
                f"The learner must find the best split, but on {column.name!r} its best scores "
                f"{found} where {self.shown(firsts[int(sure.argmax())])} scores {sure.max()}. The "
                "usual causes are a false concave=True, and statistics that need per_node=True."
            )

    def scores(self, firsts: Sequence[Bools]) -> Floats:
        with np.errstate(all="ignore"):
            scores = self.criterion.score(self.candidates(firsts))
        for i in np.flatnonzero(~(scores < np.inf)).tolist():
            raise Broken(
                f"A score must be a number or -inf, but {self.shown(firsts[i])} scores "
                f"{scores[i]}. For 0 / 0 and 0 log 0, use divide and xlog2 from treefold.criteria."
            )
        return scores

    def candidates(self, firsts: Sequence[Bools]) -> Candidates:
        return candidates_of(self.criterion, self.data, self.feature, firsts, blend=self.blend)

    def shown(self, first: Bools) -> str:
        """A split as its (branch, statistic) sums."""
        return f"the split {self.candidates([first]).children[..., 0].tolist()}"
