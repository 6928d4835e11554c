"""Criteria made of other criteria."""

from abc import abstractmethod
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Literal, TypeVar

import attrs
import numpy as np
from numpy.typing import ArrayLike
from toolz import unique

from treefold._basics.arrays import Floats
from treefold._checks.settings import is_number, must_be, one_of
from treefold.criteria.candidates import Candidates
from treefold.criteria.criterion import Criterion, Impurity, PartitionScore, Purpose
from treefold.criteria.rows import Rows, Statistics
from treefold.data.schema import Label
from treefold.errors import StrategyError

T = TypeVar("T")

is_criterion = must_be("a criterion", lambda value: isinstance(value, Criterion))


class Composite(Criterion):
    """A criterion that declares whatever the criteria inside it declare.

    >>> from treefold.criteria import GainRatio, gini
    >>> isinstance(GainRatio(gini), Composite), GainRatio(gini).task
    (True, 'classification')
    """

    @property
    @abstractmethod
    def parts(self) -> Sequence[Criterion]:
        """The criteria inside it."""

    def __attrs_post_init__(self) -> None:
        self._agreed("statistics", (part.statistics or "the default" for part in self.parts))
        _ = self.task, self.classes, self.leaf_value

    def impurity(self, statistics: Floats) -> Floats | None:
        return self.parts[0].impurity(statistics) if len(self.parts) == 1 else None

    @property
    def task(self) -> Purpose | None:
        return self._agreed("tasks", (part.task for part in self.parts))

    @property
    def classes(self) -> int | None:
        return self._agreed("numbers of classes", (part.classes for part in self.parts))

    @property
    def statistics(self) -> Statistics | None:
        return self.parts[0].statistics

    @property
    def leaf_value(self) -> Callable[[Rows], Label] | None:
        return self._agreed("leaf values", (part.leaf_value for part in self.parts))

    @property
    def native(self) -> bool:
        return all(part.native for part in self.parts)

    @property
    def by_feature(self) -> bool:
        return any(part.by_feature for part in self.parts)

    @property
    def features(self) -> Sequence[str]:
        return [name for part in self.parts for name in part.features]

    def _agreed(self, what: str, declared: Iterable[T | None]) -> T | None:
        values = [value for value in unique(declared) if value is not None]
        if len(values) > 1:
            raise StrategyError(
                f"{self!r} joins criteria with different {what}: {values[0]} and {values[1]}. "
                "Write one criterion that covers both."
            )
        return values[0] if values else None


@attrs.frozen(repr=False)
class _ScoreSum(Composite):
    terms: tuple[tuple[float, Criterion], ...]

    @property
    def parts(self) -> Sequence[Criterion]:
        return [part for _, part in self.terms]

    @property
    def concave(self) -> bool:
        return all(factor >= 0 and part.concave for factor, part in self.terms)

    @property
    def by_mean(self) -> bool:
        return all(factor >= 0 and part.by_mean for factor, part in self.terms)

    def score(self, candidates: Candidates) -> Floats:
        total = np.zeros_like(candidates.parent_weight)
        for factor, part in self.terms:
            scores = part.score(candidates)
            total += np.where(scores == -np.inf, scores, factor * scores)  # a veto stays a veto
        return total

    def __call__(self, sums: ArrayLike, /, **context: object) -> float:
        return sum(factor * part(sums, **context) for factor, part in self.terms)

    def __repr__(self) -> str:
        return " + ".join(f"{factor!r} * {part!r}" for factor, part in self.terms)


class _ImpuritySum(Impurity, _ScoreSum):
    def formula(self, statistics: Floats, /) -> Floats:
        terms = [(factor, part) for factor, part in self.terms if isinstance(part, Impurity)]
        each = [factor * part.impurity(statistics) for factor, part in terms]
        total: Floats = np.stack(each).sum(axis=0)
        return total


def weighted_sum(terms: Iterable[tuple[float, Criterion]]) -> Criterion:
    """The sum of factor × criterion; an impurity if every criterion is one."""
    flat: list[tuple[float, Criterion]] = []
    for factor, part in terms:
        if not is_number(factor) or not isinstance(part, Criterion):
            raise StrategyError(f"Cannot weigh {part!r} by {factor!r}. Write 0.5 * gini + entropy.")
        inner = part.terms if isinstance(part, _ScoreSum) else [(1.0, part)]
        flat += [(float(factor) * own, criterion) for own, criterion in inner]
    impure = all(isinstance(part, Impurity) for _, part in flat)
    return (_ImpuritySum if impure else _ScoreSum)(tuple(flat))


def reads_rows(criterion: Criterion) -> bool:
    """Whether it, or any part of it, scores raw rows and not sums."""
    if isinstance(criterion, Composite):
        return any(map(reads_rows, criterion.parts))
    return isinstance(criterion, PartitionScore)


def _pairs(
    costs: Mapping[str, float] | Iterable[tuple[str, float]],
) -> tuple[tuple[str, float], ...]:
    return tuple(dict(costs).items())


@attrs.frozen
class FeatureCost(Composite):
    """Makes some features dearer: their scores are divided by their cost, or have it subtracted.

    A feature that is not listed keeps its score.

    >>> from treefold import fit, id3, load_sample
    >>> from treefold.criteria import entropy
    >>> frugal = FeatureCost(entropy, {"outlook": 5})
    >>> fit(id3(criterion=frugal), load_sample("weather")).root.feature
    'humidity'
    """

    criterion: Criterion = attrs.field(validator=is_criterion)
    costs: tuple[tuple[str, float], ...] = attrs.field(
        converter=_pairs,
        validator=must_be("above 0", lambda costs: all(is_number(c) and c > 0 for _, c in costs)),
    )
    how: Literal["divide", "subtract"] = attrs.field(
        default="divide", kw_only=True, validator=one_of("divide", "subtract")
    )

    @property
    def parts(self) -> Sequence[Criterion]:
        return [self.criterion]

    @property
    def concave(self) -> bool:
        return self.criterion.concave

    @property
    def by_mean(self) -> bool:
        return self.criterion.by_mean

    @property
    def by_feature(self) -> bool:
        return True

    @property
    def features(self) -> Sequence[str]:
        return [name for name, _ in self.costs] + list(super().features)

    def score(self, candidates: Candidates) -> Floats:
        scores = self.criterion.score(candidates)
        if (cost := dict(self.costs).get(candidates.feature)) is None:
            return scores
        if self.how == "subtract":
            return scores - cost
        return np.where(scores > 0, scores / cost, scores * cost)
