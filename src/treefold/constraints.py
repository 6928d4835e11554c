"""Constraints on a whole tree, kept by a state that each node inherits from its parent.

A node's *value* is its number, the probability of the second of two classes, or in boosting its
step. With more classes there is none, and it is NaN.
"""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping
from functools import lru_cache

import attrs
import numpy as np

from treefold._basics.arrays import Bools, Floats, Ints
from treefold._checks.settings import must_be
from treefold.data.advice import worded
from treefold.data.schema import Categorical, Column, Schema, Value
from treefold.errors import StrategyError

__all__ = ["Constraint", "Interactions", "Monotone"]


class Constraint(ABC):
    """Gives each node a state, which may limit its features, its splits and its value.

    A state is a vector of numbers. Every method takes many nodes at once, on the last axis.

    >>> from treefold import cart, depth, fit, load_sample
    >>> class EachOnce(Constraint):  # no feature twice on a path
    ...     def start(self, schema):
    ...         return np.ones(len(schema.features))
    ...     def inherit(self, state, feature, values, schema):
    ...         return state * (np.arange(len(state))[:, None] != feature)
    ...     def features(self, state, schema):
    ...         return state > 0
    >>> depth(fit(cart(constraints=[EachOnce()]), load_sample("iris")))
    4
    """

    @abstractmethod
    def start(self, schema: Schema[Value]) -> Floats:
        """The root's (state,). This is also the place to refuse data that does not suit."""

    @abstractmethod
    def inherit(
        self, state: Floats, feature: Ints, values: Floats, schema: Schema[Value]
    ) -> Floats:
        """The children's (branch, state, split); or (state, split), if they are all alike.

        Args:
            state: (state, split) of the nodes that split.
            feature: The position of the feature that each splits.
            values: (branch, split): the children's, as `value` leaves them under the parent's
                state. A split with fewer branches than others is padded with NaN.
            schema: The data's.
        """

    def features(self, state: Floats, schema: Schema[Value]) -> Bools | None:
        """(feature, node): which may be searched. By default, all."""
        return None

    def allows(self, state: Floats, column: Column, values: Floats) -> Bools | None:
        """Which candidates of one feature may be made, from their (branch, candidate) values.

        It is traced with the criterion, so it runs natively if it is plain NumPy. None allows all.
        """
        return None

    def value(self, state: Floats, values: Floats) -> Floats:
        """What nodes predict, from the (…, node) values that their rows suggest."""
        return values


def _pairs(given: Mapping[str, int] | Iterable[tuple[str, int]]) -> tuple[tuple[str, int], ...]:
    try:
        return tuple(dict(given).items())
    except (TypeError, ValueError):
        raise StrategyError(f"monotone is {given!r:.60}. Give {{feature: 1 or -1}}.") from None


@attrs.frozen
class Monotone(Constraint):
    """The value never falls (1), or never rises (-1), as a feature grows and all else stays.

    The state is a node's least and greatest value. A split of such a feature divides that range
    midway between its children's values, so everything beneath them stays in order.

    >>> from treefold import cart
    >>> cart(monotone={"income": 1}).constraints
    (Monotone(directions=(('income', 1),)),)
    """

    directions: tuple[tuple[str, int], ...] = attrs.field(
        converter=_pairs,
        validator=must_be("1, -1 or 0 each", lambda own: all(d in (1, -1, 0) for _, d in own)),
    )

    def start(self, schema: Schema[Value]) -> Floats:
        for name, direction in self.directions:
            if isinstance(schema[name], Categorical) and direction:
                way = worded("categories='auto'", "--ordered NAME")
                raise StrategyError(
                    f"Column {name!r} has categories, so nothing can be monotone in it. Give it "
                    f"as numbers, or as ordered categories with {way}."
                )
            if len(schema.classes) > 2 and direction:
                raise StrategyError(
                    f"Target {schema.target!r} has {len(schema.classes)} classes, so no one "
                    f"number can be monotone in {name!r}. Learn one class against the rest."
                )
        return np.array([-np.inf, np.inf])

    def inherit(
        self, state: Floats, feature: Ints, values: Floats, schema: Schema[Value]
    ) -> Floats:
        directions = np.zeros(len(schema.features))
        for name, direction in self.directions:
            directions[schema.position(name)] = direction
        rising, falling = directions[feature] > 0, directions[feature] < 0
        middle = (values[0] / 2 + values[1] / 2).clip(*state)
        children = state[None].repeat(len(values), axis=0)
        children[0, 1, rising] = children[1, 0, rising] = middle[rising]
        children[0, 0, falling] = children[1, 1, falling] = middle[falling]
        return children

    def allows(self, state: Floats, column: Column, values: Floats) -> Bools | None:
        if not (direction := dict(self.directions).get(column.name)):
            return None
        lesser, greater = values if direction > 0 else values[::-1]
        in_order: Bools = (state[0] <= lesser) & (lesser <= greater) & (greater <= state[1])
        return in_order

    def value(self, state: Floats, values: Floats) -> Floats:
        return values.clip(*state)


def _groups(given: Iterable[Iterable[str]]) -> tuple[tuple[str, ...], ...]:
    groups = list(given) if isinstance(given, Iterable) else [""]
    if any(isinstance(group, str) or not isinstance(group, Iterable) for group in groups):
        raise StrategyError(
            f"interactions is {given!r:.60}. Give lists of features, such as [['a', 'b'], ['c']]."
        )
    return tuple(map(tuple, groups))


@attrs.frozen
class Interactions(Constraint):
    """The features on any path all belong to one group. Those in no group form one more.

    The state says which groups hold every feature on the path so far.

    >>> from treefold import cart
    >>> cart(interactions=[["age", "sex"]]).constraints
    (Interactions(groups=(('age', 'sex'),)),)
    """

    groups: tuple[tuple[str, ...], ...] = attrs.field(converter=_groups)

    def start(self, schema: Schema[Value]) -> Floats:
        return np.ones(len(_membership(self.groups, schema)))

    def inherit(
        self, state: Floats, feature: Ints, values: Floats, schema: Schema[Value]
    ) -> Floats:
        return state * _membership(self.groups, schema)[:, feature]

    def features(self, state: Floats, schema: Schema[Value]) -> Bools:
        return _membership(self.groups, schema).T @ state > 0


@lru_cache(4)
def _membership(groups: tuple[tuple[str, ...], ...], schema: Schema[Value]) -> Floats:
    """(group, feature)."""
    members = np.zeros((len(groups) + 1, len(schema.features)))
    for own, group in zip(members, groups, strict=False):
        own[list(map(schema.position, group))] = 1.0
    members[-1] = ~members.any(axis=0)
    return members


def constraints_from(
    constraints: Iterable[Constraint],
    monotone: Mapping[str, int] | None,
    interactions: Iterable[Iterable[str]] | None,
) -> tuple[Constraint, ...]:
    """With the two built-in ones, if their short forms are given."""
    return (
        *as_constraints(constraints),
        *([] if monotone is None else [Monotone(monotone)]),
        *([] if interactions is None else [Interactions(interactions)]),
    )


def as_constraints(given: Constraint | Iterable[Constraint]) -> tuple[Constraint, ...]:
    listed = tuple(given) if isinstance(given, Iterable) else (given,)
    if not all(isinstance(each, Constraint) for each in listed):
        raise StrategyError(
            f"constraints is {given!r:.60}. Give a list of treefold.constraints.Constraint values."
        )
    return listed
