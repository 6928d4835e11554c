"""Rules that stop a node from splitting. They join with `|`, `&` and `~`."""

import inspect
import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property

import attrs
import numpy as np

from treefold._basics.arrays import Bools, Floats, Ints
from treefold._checks.parts import Decorated, blaming, decided
from treefold._checks.settings import must_be, number, proper_share, whole
from treefold.criteria import chi_square, log_chi_square_tail
from treefold.errors import StrategyError

__all__ = [
    "MaxDepth",
    "MinGain",
    "MinRows",
    "NodeFacts",
    "Nodes",
    "NotSignificant",
    "SplitFacts",
    "Splits",
    "StoppingRule",
    "stopping_rule",
]


@attrs.frozen(eq=False)
class NodeFacts:
    """What a rule knows of a node. `impurity` is NaN if the criterion has none.

    >>> stopping_rule(lambda node: node.depth >= 2 and node.rows < 50)
    <lambda>
    """

    depth: int
    rows: int
    weight: float
    impurity: float
    statistics: Floats


@attrs.frozen(eq=False)
class SplitFacts:
    """What a rule knows of a node's best split. `children` is (branch, statistic).

    >>> stopping_rule(lambda node, split: split.weights.min() < 0.1 * node.weight)
    <lambda>
    """

    feature: str
    gain: float
    children: Floats
    weights: Floats
    rows: Floats


@attrs.frozen(eq=False)
class Nodes:
    """The `NodeFacts` of all the open nodes at one depth, with the nodes on the last axis.

    >>> class Light(StoppingRule):
    ...     def stops(self, nodes, splits):
    ...         return nodes.weight < 10
    """

    depth: int
    rows: Ints
    weight: Floats
    impurity: Floats
    statistics: Floats

    def __len__(self) -> int:
        return len(self.rows)

    def __iter__(self) -> Iterator[NodeFacts]:
        numbers = (self.rows.tolist(), self.weight.tolist(), self.impurity.tolist())
        return map(NodeFacts, [self.depth] * len(self), *numbers, self.statistics.T)


@attrs.frozen(eq=False)
class Splits:
    """The gain of each of those nodes' best split. Iterate for their `SplitFacts`.

    >>> class Lopsided(StoppingRule):
    ...     def stops(self, nodes, splits):
    ...         return [split.rows.max() > 9 * split.rows.min() for split in splits]
    """

    gain: Floats
    _facts: Callable[[], Iterator[SplitFacts]]

    def __iter__(self) -> Iterator[SplitFacts]:
        return self._facts()


def _unsearched() -> Iterator[SplitFacts]:
    raise StrategyError("A rule that sets uses_split = False cannot look at the splits.")


NO_SPLITS = Splits(np.zeros(0), _unsearched)


class StoppingRule(ABC):
    """Decides for a whole level at once. `@stopping_rule` makes one from a plain predicate.

    >>> MaxDepth(8) | MinGain(0.01) & ~MinRows(100)
    (MaxDepth(depth=8) | (MinGain(gain=0.01) & ~MinRows(rows=100)))
    """

    @abstractmethod
    def stops(self, nodes: Nodes, splits: Splits) -> Bools | Sequence[bool]:
        """For each node, whether it stays a leaf."""

    @property
    def uses_split(self) -> bool:
        """If False, the rule runs before the search and saves it."""
        return True

    def __or__(self, other: "StoppingRule") -> "StoppingRule":
        return _Either(self, other)

    def __and__(self, other: "StoppingRule") -> "StoppingRule":
        return _Both(self, other)

    def __invert__(self) -> "StoppingRule":
        return _Not(self)

    def __bool__(self) -> bool:
        raise StrategyError("Join stopping rules with |, & and ~, not with `or`, `and` and `not`.")


def verdicts(rule: StoppingRule, nodes: Nodes, splits: Splits = NO_SPLITS) -> Bools:
    """Apply a rule, and check its answer."""
    answer = blaming(rule, rule.stops, nodes, splits)
    return decided(rule, answer, (len(nodes),), "True or False for each node")


def alternatives(rule: StoppingRule | None) -> tuple[StoppingRule, ...]:
    """The rules joined by `|` in `rule`. Any one of them is a reason to stop."""
    if isinstance(rule, _Either):
        return alternatives(rule.first) + alternatives(rule.second)
    return () if rule is None else (rule,)


_is_rule = must_be("a stopping rule", lambda value: isinstance(value, StoppingRule))


@attrs.frozen(repr=False)
class _Pair(StoppingRule):
    first: StoppingRule
    second: StoppingRule = attrs.field(validator=_is_rule)

    @property
    def uses_split(self) -> bool:
        return self.first.uses_split or self.second.uses_split


class _Either(_Pair):
    def stops(self, nodes: Nodes, splits: Splits) -> Bools:
        return verdicts(self.first, nodes, splits) | verdicts(self.second, nodes, splits)

    def __repr__(self) -> str:
        return f"({self.first!r} | {self.second!r})"


class _Both(_Pair):
    def stops(self, nodes: Nodes, splits: Splits) -> Bools:
        return verdicts(self.first, nodes, splits) & verdicts(self.second, nodes, splits)

    def __repr__(self) -> str:
        return f"({self.first!r} & {self.second!r})"


@attrs.frozen(repr=False)
class _Not(StoppingRule):
    rule: StoppingRule

    @property
    def uses_split(self) -> bool:
        return self.rule.uses_split

    def stops(self, nodes: Nodes, splits: Splits) -> Bools:
        return ~verdicts(self.rule, nodes, splits)

    def __repr__(self) -> str:
        return f"~{self.rule!r}"


@attrs.frozen(repr=False, getstate_setstate=False)
class _Predicate(Decorated, StoppingRule):
    function: Callable[..., bool]

    @cached_property
    def uses_split(self) -> bool:
        parameters = inspect.signature(self.function).parameters.values()
        return sum(parameter.default is parameter.empty for parameter in parameters) > 1

    def stops(self, nodes: Nodes, splits: Splits) -> Sequence[bool]:
        return list(map(self.function, *([nodes, splits] if self.uses_split else [nodes])))


def stopping_rule(
    predicate: Callable[[NodeFacts], bool] | Callable[[NodeFacts, SplitFacts], bool], /
) -> StoppingRule:
    """Make a rule of a predicate on a node, or on a node and its best split.

    >>> from treefold import cart, fit, leaves, load_sample
    >>> @stopping_rule
    ... def nearly_pure(node):
    ...     return node.statistics.max() >= 0.9 * node.weight
    >>> len(leaves(fit(cart(stop=nearly_pure), load_sample("iris"))))
    3
    """
    return _Predicate(predicate)


@attrs.frozen
class MaxDepth(StoppingRule):
    """No path has more than `depth` splits.

    >>> from treefold import cart, depth, fit, load_sample
    >>> depth(fit(cart(stop=MaxDepth(2)), load_sample("iris")))
    2
    """

    depth: int = attrs.field(validator=whole(0))
    uses_split = False

    def stops(self, nodes: Nodes, splits: Splits) -> Bools:
        return np.full(len(nodes), nodes.depth >= self.depth)


@attrs.frozen
class MinRows(StoppingRule):
    """A node with fewer than `rows` rows is not split.

    >>> from treefold import cart, fit, load_sample
    >>> fit(cart(stop=MinRows(15)), load_sample("weather")).root
    Leaf('yes')
    """

    rows: int = attrs.field(validator=whole(0))
    uses_split = False

    def stops(self, nodes: Nodes, splits: Splits) -> Bools:
        return nodes.rows < self.rows


@attrs.frozen
class MinGain(StoppingRule):
    """A split that scores less than `gain` is not made.

    >>> from treefold import fit, id3, load_sample
    >>> fit(id3(stop=MinGain(0.25)), load_sample("weather")).root
    Leaf('yes')
    """

    gain: float = attrs.field(validator=number())

    def stops(self, nodes: Nodes, splits: Splits) -> Bools:
        return splits.gain < self.gain - 1e-11 * abs(self.gain)


@attrs.frozen
class NotSignificant(StoppingRule):
    """Stops unless a χ² test finds class to depend on branch at level `alpha` (Quinlan, 1986).

    It reads the statistics as class counts, and makes no correction for the search.

    >>> from treefold import fit, id3, load_sample
    >>> fit(id3(stop=NotSignificant(0.05)), load_sample("weather")).root
    Leaf('yes')
    """

    alpha: float = attrs.field(default=0.05, validator=proper_share)

    def stops(self, nodes: Nodes, splits: Splits) -> Sequence[bool]:
        return [self._p_value(split) > self.alpha for split in splits]

    def _p_value(self, split: SplitFacts) -> float:
        if split.children.min() < 0 or not np.allclose(split.children.sum(axis=1), split.weights):
            raise StrategyError(f"{self!r} needs class counts. For other statistics, use MinGain.")
        counts = split.children[split.weights > 0][:, split.children.any(axis=0)]
        freedom = (counts.shape[0] - 1) * (counts.shape[1] - 1)
        return math.exp(log_chi_square_tail(chi_square(counts), freedom))
