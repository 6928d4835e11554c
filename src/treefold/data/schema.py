"""What the columns of a table are: their names, types and possible values."""

from collections import Counter
from collections.abc import Hashable, Iterable, Mapping
from functools import cached_property
from types import MappingProxyType
from typing import Any, Generic, Literal, TypeAlias, TypeVar

import attrs

from treefold._basics.pickling import remade
from treefold._checks.limits import MAX_CATEGORIES, MAX_CLASSES, MAX_COLUMNS
from treefold.data.estimator import Estimator
from treefold.data.matching import Matcher
from treefold.errors import DataError

Label: TypeAlias = str | int | float | bool
"""A class, a category, or the number that a regression predicts."""

Task: TypeAlias = Literal["classification", "regression"]

Value: TypeAlias = Any
"""What a leaf holds, where its type does not matter: a `Label`, or an estimator's own value."""

L = TypeVar("L", bound=Hashable)
L_co = TypeVar("L_co", bound=Hashable, covariant=True)
AnyLabel = TypeVar("AnyLabel", bound=Label)


def _require_distinct(owner: str, kind: str, values: tuple[Hashable, ...], limit: int) -> None:
    if len(values) > limit:
        raise DataError(f"{owner} has {len(values):,} {kind}; the limit is {limit:,}. Use fewer.")
    if len(set(values)) < len(values):
        repeated = Counter(values).most_common(1)[0][0]
        raise DataError(f"{owner} has {repeated!r} twice among its {kind}. Give each one once.")


@attrs.frozen
class Numeric:
    """A column of numbers, split at thresholds.

    >>> Numeric("age").name
    'age'
    """

    name: str


class Places(Numeric):
    """While a tree grows: categories as their places in an order, whose gaps mean nothing."""


@attrs.frozen
class Time:
    """A column of instants, held as POSIX seconds. A time with no zone counts as UTC.

    >>> Time("sold").name
    'sold'
    """

    name: str


def _labels(values: Iterable[Label]) -> tuple[Label, ...]:
    return tuple(values)


@remade
@attrs.frozen
class Categorical:
    """A column of text, booleans or other values with no arithmetic, in a fixed order.

    `ordered` says that the order means something, so that `categories="auto"` keeps to it. Only
    growth asks: a model neither saves it nor compares by it.

    >>> Categorical("size", ["small", "large"]).codes["large"]
    1
    """

    name: str
    values: tuple[Label, ...] = attrs.field(converter=_labels)
    ordered: bool = attrs.field(default=False, kw_only=True, eq=False, repr=False)

    def __attrs_post_init__(self) -> None:
        _require_distinct(f"Column {self.name!r}", "categories", self.values, MAX_CATEGORIES)

    @cached_property
    def codes(self) -> Mapping[Label, int]:
        """The position of each value."""
        return MappingProxyType({value: code for code, value in enumerate(self.values)})

    @cached_property
    def _known(self) -> frozenset[Label]:
        return frozenset(self.values)

    @cached_property
    def _matcher(self) -> Matcher:
        return Matcher(self.values)


Column: TypeAlias = Numeric | Time | Categorical


@remade
@attrs.frozen(init=False, repr=False)
class Schema(Generic[L_co]):
    """The features in order, the target's name, and its classes (none for regression).

    Attributes:
        estimator: What is estimated, if not one column's classes or mean.
        outcomes: The columns that it reads.
        leaf_value: The name of a tree's `leaf_value`, if that may not predict the target. A model
            neither saves it nor compares by it.

    >>> schema = Schema([Numeric("age"), Categorical("sex", ["f", "m"])], "risk", ["low", "high"])
    >>> schema.names, schema.task
    (('age', 'sex'), 'classification')
    >>> schema["age"]
    Numeric(name='age')
    """

    features: tuple[Column, ...]
    target: str
    classes: tuple[L_co, ...]
    estimator: Estimator[Any] | None
    outcomes: tuple[Numeric | Categorical, ...]
    leaf_value: str | None = attrs.field(eq=False)

    def __init__(
        self,
        features: Iterable[Column],
        target: str = "target",
        classes: Iterable[L_co] = (),
        *,
        estimator: Estimator[Any] | None = None,
        outcomes: Iterable[Numeric | Categorical] = (),
        leaf_value: str | None = None,
    ) -> None:
        given = tuple(features), target, tuple(classes), estimator, tuple(outcomes), leaf_value
        for name, value in zip(attrs.fields_dict(Schema), given, strict=True):
            object.__setattr__(self, name, value)
        read = [] if estimator is None else list(estimator.columns)
        names = [column.name for column in self.outcomes if not isinstance(column, Time)]
        if names != read or (estimator is not None and (self.classes or not read)):
            raise DataError(f"The outcomes must be {estimator!r}'s columns alone. Use `dataset`.")
        _require_distinct("The table", "columns", self.names, MAX_COLUMNS)
        _require_distinct(f"Target {target!r}", "classes", self.classes, MAX_CLASSES)

    def __repr__(self) -> str:
        shown = ["features", "target", "classes", *["estimator", "outcomes"] * bool(self.outcomes)]
        return f"Schema({', '.join(f'{name}={getattr(self, name)!r}' for name in shown)})"

    @property
    def task(self) -> Task:
        """Whether the target is classes, or anything else."""
        return "classification" if self.classes else "regression"

    @cached_property
    def names(self) -> tuple[str, ...]:
        """The features' names, in order."""
        return tuple(column.name for column in self.features)

    @cached_property
    def _positions(self) -> Mapping[str, int]:
        return {name: position for position, name in enumerate(self.names)}

    def position(self, feature: str) -> int:
        """Where a feature stands among the features."""
        if feature not in self._positions:
            known = ", ".join(map(repr, self.names[:12])) + (", …" if len(self.names) > 12 else "")
            raise DataError(f"There is no feature {feature!r}. Use one of {known}.")
        return self._positions[feature]

    def __getitem__(self, feature: str) -> Column:
        return self.features[self.position(feature)]
