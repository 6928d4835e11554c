"""A data set in which ordered columns, and those of many categories, have become numbers."""

from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Generic, Self

import attrs
import numpy as np

from treefold._basics.arrays import Array, Floats, Ints
from treefold._basics.chance import branched, key_of, uniform
from treefold.categories.orders import FOLDS, Levels, Order, class_scores, target_order
from treefold.constraints import Constraint, Monotone
from treefold.criteria import Statistics
from treefold.data.advice import option, warn
from treefold.data.dataset import Dataset
from treefold.data.levels import AS_NUMBER, NO_LEVEL
from treefold.data.rows import every_row
from treefold.data.schema import Categorical, L, Places, Value

FEW = 32  # categories; among no more than these, the best subset is worth searching for
_ROWS_EACH = 200  # with fewer to a category, the best of many subsets is mostly chance
_FOLD_LOTS, _CLASS_LOTS = 2**43, 2**44  # branches of a key that no node uses


@attrs.frozen(eq=False)
class Encoding:
    """The numbers that stand for categories while a tree grows.

    Attributes:
        numbers: For each encoded feature, each category's number, or NaN if it counts as missing.
        levels: For each feature that is ordered by the target, each training row's level.
    """

    numbers: Mapping[int, Floats]
    levels: Mapping[int, Levels]

    def training(self, data: Dataset[L]) -> Dataset[L]:
        """The rows that this was made from, to grow on."""
        if not self.numbers:
            return data
        x = data.matrix.replaced(self.levels)
        features = (
            Places(column.name) if at in self.numbers else column
            for at, column in enumerate(data.schema.features)
        )
        return attrs.evolve(data, schema=attrs.evolve(data.schema, features=features), x=x)


@attrs.frozen(eq=False, slots=False)
class Encoder(Generic[L]):
    """The columns of some training rows that are to be encoded. All of a model's trees share it.

    Attributes:
        data: The rows, none of weight 0.
        ordered: The features that have an order of their own. Their codes are their numbers.
        codes: For each other feature of many categories, its rows' codes, with -1 for missing.
    """

    data: Dataset[L]
    ordered: Sequence[int]
    codes: Mapping[int, Ints]

    @classmethod
    def of(
        cls, data: Dataset[L], categories: str | None, constraints: Sequence[Constraint] = ()
    ) -> Self:
        """Nothing is encoded unless the setting `categories` is "auto".

        A column with no order stays as it is if it is said to be monotone, and so is refused.
        """
        columns = _categorical(data) if categories == "auto" else {}
        ordered = [at for at, column in columns.items() if column.ordered]
        wide = (at for at, c in columns.items() if not c.ordered and len(c.values) > FEW)
        rules = (rule for rule in constraints if isinstance(rule, Monotone))
        monotone = {name for rule in rules for name, sign in dict(rule.directions).items() if sign}
        wide = (at for at in wide if columns[at].name not in monotone)
        codes = {at: _codes(data, at) for at in wide}
        return cls(data, ordered, {at: own for at, own in codes.items() if _in_use(own) > FEW})

    def net_of_offset(self, link: str) -> Self:
        """For boosting: order by what the offset leaves of a number, such as claims per year."""
        data = self.data
        if data.offset is None or data.classes or not self.codes:
            return self
        if link == "identity":
            return attrs.evolve(self, data=attrs.evolve(data, y=data.y - data.offsets))
        exposure = np.exp((data.offsets - data.offsets.max()).clip(-100))
        rates = attrs.evolve(data, y=data.y / exposure, weights=data.weights * exposure)
        return attrs.evolve(self, data=rates)

    def encoding(
        self, seed: int, weights: Floats | None = None, of_class: int | None = None
    ) -> Encoding:
        """The encoding for one tree, or for several that learn the same target from the same rows.

        Args:
            seed: Deals the rows into folds.
            weights: The tree's own, if it has a sample. Rows of weight 0 have no say and no level.
            of_class: Order by this class's share alone, for trees that learn only its score.
        """
        numbers = {at: np.arange(self._count(at), dtype=np.float64) for at in self.ordered}
        weights = self.data.weights if weights is None else weights
        orders = {at: self._order(at, seed, weights, of_class) for at in self.codes}
        return Encoding(
            numbers | {at: AS_NUMBER[order.of_categories] for at, order in orders.items()},
            {at: order.of_rows for at, order in orders.items()},
        )

    def blank(self) -> Encoding:
        """With every row missing in the columns that each tree orders for itself."""
        return self.encoding(0, np.zeros(len(self.data)))

    def for_scores(self, seed: int, scores: int) -> list[Encoding]:
        """For boosting: one encoding for all the trees, or one for each class that has a score."""
        if scores == 1 or not self.codes:
            return [self.encoding(seed)]
        return [self.encoding(seed, of_class=position) for position in range(scores)]

    @cached_property
    def _target(self) -> Array:
        """What orders the categories: under an estimator, the first statistic that varies."""
        if (estimator := self.data.schema.estimator) is None:
            return self.data.y
        each = Statistics(estimator.statistics)(every_row(self.data)) / self.data.weights
        return np.asarray(each[np.isclose(each, each[:, :1], atol=0).all(axis=1).argmin()])

    def _order(self, at: int, seed: int, weights: Floats, of_class: int | None) -> Order:
        count, classes = self._count(at), len(self.data.classes)
        rows = ((weights > 0) & (self.codes[at] >= 0)).nonzero()[0]
        of_rows = np.full(len(weights), NO_LEVEL, np.uint8)
        if not len(rows):
            return Order(np.full(count, NO_LEVEL, np.uint8), of_rows)
        codes, y, weights = self.codes[at][rows].astype(np.intp), self._target[rows], weights[rows]
        if of_class is not None:
            y = y == of_class
        elif classes > 2:
            y = class_scores(codes, y, weights, first_class_scores(seed, at, classes), len(y))[y]
        order = target_order(codes, count, y.astype(np.float64), weights, folds_of(seed, at, rows))
        of_rows[rows] = order.of_rows
        return Order(order.of_categories, of_rows)

    def _count(self, at: int) -> int:
        column = self.data.schema.features[at]
        assert isinstance(column, Categorical)
        return len(column.values)


def folds_of(seed: int, feature: int, rows: Ints) -> Ints:
    key = branched(branched(key_of(seed), feature), _FOLD_LOTS)
    return (uniform(branched(key, rows)) * FOLDS).astype(np.intp)


def first_class_scores(seed: int, feature: int, classes: int) -> Floats:
    key = branched(branched(key_of(seed), feature), _CLASS_LOTS)
    return uniform(branched(key, np.arange(classes)))


def smallest_split(data: Dataset[Value]) -> int:
    """The fewest rows that a forest splits, unless told, if a column is ordered by the target.

    A split of fewer would list hundreds of categories on the word of a handful of rows. And leaves
    that are all pure leave a rare class with a probability of 0 for many new rows. A small
    table has no rows to spare, so the limit is at most a hundredth of them.
    """
    return min(len(data) // 100, 20)


def warn_of_many_categories(data: Dataset[Value]) -> None:
    """Speak up about a column among whose subsets a tree would find one that fits by chance."""
    for at, column in _categorical(data).items():
        if len(column.values) <= FEW:
            continue
        used = _in_use(_codes(data, at))
        if used > FEW and len(data) < _ROWS_EACH * used:
            warn(  # in words that are the same for every fold, so that Python shows them once
                f"Column {column.name!r} has {len(column.values):,} categories with under "
                f"{_ROWS_EACH} rows for each, so a tree will find subsets of them that fit only by "
                f"chance. Pass {option('categories', 'auto')} to cut them in order, or "
                f"{option('categories', 'subsets')} to confirm."
            )


def _categorical(data: Dataset[Value]) -> dict[int, Categorical]:
    return {at: c for at, c in enumerate(data.schema.features) if isinstance(c, Categorical)}


def _codes(data: Dataset[Value], at: int) -> Ints:
    codes: Ints = np.nan_to_num(data.matrix[at], nan=-1).astype(np.int32)
    return codes


def _in_use(codes: Ints) -> int:
    return int(np.count_nonzero(np.bincount(codes + 1)[1:]))
