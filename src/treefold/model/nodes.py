"""The three kinds of node.

Equality, hashing, printing and pickling walk a subtree with a loop. The recursive versions that
attrs would write overflow Python's stack a few hundred levels down.
"""

from __future__ import annotations

import operator
from collections.abc import Iterable, Iterator, Sequence
from itertools import repeat, zip_longest
from numbers import Real
from typing import Any, Generic, Literal, Never, Self, TypeAlias, assert_never

import attrs

from treefold.data.schema import L, L_co, Label, Value
from treefold.errors import DataError
from treefold.model.summary import Summary, pooled

Missing: TypeAlias = int | Literal["blend"]
"""Where a missing value goes: down the branch at this position, or down all, by their weights."""


class _Subtree:
    """Value semantics for a node together with everything beneath it."""

    __slots__ = ()

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, _Subtree):
            return NotImplemented
        return self is other or all(a == b for a, b in zip_longest(_parts(self), _parts(other)))

    def __hash__(self) -> int:
        return hash(tuple(_parts(self)))

    def __repr__(self) -> str:
        return "".join(_repr_pieces(self))

    def __reduce__(self) -> tuple[object, ...]:
        return _from_parts, (list(_parts(self)),)

    def __copy__(self) -> Self:
        return self

    def __deepcopy__(self, memo: object) -> Self:
        return self


@attrs.frozen(eq=False, repr=False, getstate_setstate=False, weakref_slot=False)
class Leaf(_Subtree, Generic[L_co]):
    """Predicts `value`: a class or a number.

    >>> Leaf("yes").summary.shares
    {'yes': 1.0}
    """

    value: L_co
    summary: Summary[L_co] = attrs.field(kw_only=True)

    @summary.default
    def _certain(self) -> Summary[L_co]:
        return Summary(self.value)


def _threshold(value: float) -> float:
    if type(value) is float:
        return value
    if not isinstance(value, Real):
        raise DataError(f"A threshold is a number, not {value!r}. Give a time in POSIX seconds.")
    return float(value)


@attrs.frozen(eq=False, repr=False, getstate_setstate=False, weakref_slot=False)
class ThresholdSplit(_Subtree, Generic[L_co]):
    """Sends a row `below` if its `feature` is at most `threshold`, and otherwise `above`.

    A time's threshold is in POSIX seconds. With `threshold=inf, missing=1` the split asks only
    whether the value is missing.

    >>> ThresholdSplit("age", 18, Leaf("minor"), Leaf("adult"))
    ThresholdSplit('age', 18.0, Leaf('minor'), Leaf('adult'))
    """

    feature: str
    threshold: float = attrs.field(converter=_threshold)
    below: Node[L_co]
    above: Node[L_co]
    missing: Missing = attrs.field(default=0, kw_only=True)
    gain: float = attrs.field(default=0.0, kw_only=True)
    summary: Summary[L_co] = attrs.field(kw_only=True)

    @summary.default
    def _pooled(self) -> Summary[L_co]:
        return _summary_of(self.feature, (self.below, self.above))


def _value_set(values: Iterable[Label]) -> frozenset[Label]:
    if type(values) is frozenset:
        return values
    if isinstance(values, str) or not isinstance(values, Iterable):
        raise DataError(f"A branch takes a set of values. Write {{{values!r}}}, not {values!r}.")
    return frozenset(values)


@attrs.frozen(weakref_slot=False)
class Branch(Generic[L_co]):
    """The categories that lead to one child of a `Split`. With none, only missing values do.

    >>> Branch({"sunny"}, Leaf("no")).values
    frozenset({'sunny'})
    """

    values: frozenset[Label] = attrs.field(converter=_value_set)
    node: Node[L_co]


@attrs.frozen(eq=False, repr=False, getstate_setstate=False, weakref_slot=False)
class Split(_Subtree, Generic[L_co]):
    """Sends a row down the branch that lists its category. One not listed counts as missing.

    >>> Split("windy", (Branch({True}, Leaf("stay")), Branch({False}, Leaf("play"))))
    Split('windy', (Branch({True}, Leaf('stay')), Branch({False}, Leaf('play'))))
    """

    feature: str
    branches: tuple[Branch[L_co], ...]
    missing: Missing = attrs.field(default=0, kw_only=True)
    gain: float = attrs.field(default=0.0, kw_only=True)
    summary: Summary[L_co] = attrs.field(kw_only=True)

    @summary.default
    def _pooled(self) -> Summary[L_co]:
        self.__attrs_post_init__()
        return _summary_of(self.feature, children(self))

    def __attrs_post_init__(self) -> None:
        if type(given := self.branches) is not tuple:
            object.__setattr__(
                self, "branches", tuple(given if isinstance(given, Iterable) else ())
            )
        if not self.branches or not all(map(isinstance, self.branches, repeat(Branch))):
            raise DataError(f"The split on {self.feature!r} needs a tuple of Branch(values, node).")


Node: TypeAlias = Leaf[L_co] | ThresholdSplit[L_co] | Split[L_co]
"""Any node, and so any subtree."""


def children(node: Node[L]) -> tuple[Node[L], ...]:
    """A node's children, in branch order.

    >>> children(ThresholdSplit("x", 0, Leaf("a"), Leaf("b")))
    (Leaf('a'), Leaf('b'))
    """
    match node:
        case Leaf():
            return ()
        case ThresholdSplit():
            return node.below, node.above
        case Split():
            return tuple([branch.node for branch in node.branches])
        case _:
            raise _not_a_node(node)


def _not_a_node(value: Never) -> DataError:
    """As with `assert_never`, the type checker sees to it that no kind of node comes here."""
    return DataError(
        f"A {type(value).__name__} is not a node. Use a Leaf, a split or a tree's `root`."
    )


def with_children(node: Node[L], nodes: Sequence[Node[L]]) -> Node[L]:
    """The same split over other children; the node itself if they are the ones it has.

    >>> with_children(ThresholdSplit("x", 0, Leaf("a"), Leaf("b")), [Leaf("b"), Leaf("a")])
    ThresholdSplit('x', 0.0, Leaf('b'), Leaf('a'))
    """
    if len(nodes) != len(below := children(node)):
        raise DataError(
            f"The node has {len(below)} branches, not {len(nodes)}. Give a node for each."
        )
    if all(map(operator.is_, below, nodes)):
        return node
    return _from_part(_part(node), nodes)


def as_leaf(node: Node[L]) -> Leaf[L]:
    """The leaf that would stand in a node's place.

    >>> as_leaf(ThresholdSplit("x", 0, Leaf(1.0), Leaf(2.0)))
    Leaf(1.5)
    """
    match node:
        case Leaf():
            return node
        case ThresholdSplit() | Split():
            return Leaf(node.summary.value, summary=node.summary)
        case _:
            raise _not_a_node(node)


def own_summary(node: Node[L]) -> Summary[L]:
    """A node's summary, with a leaf's own value even if that was changed by `attrs.evolve`."""
    if isinstance(node, Leaf) and node.value != node.summary.value:
        return attrs.evolve(node.summary, value=node.value)
    return node.summary


def _summary_of(feature: str, nodes: Sequence[Node[L]]) -> Summary[L]:
    for node in nodes:
        if not isinstance(node, _Subtree):
            raise DataError(f"The split on {feature!r} has the child {node!r}. Wrap it in Leaf(…).")
    return pooled(list(map(own_summary, nodes)))


_Part: TypeAlias = tuple[Any, ...]  # one node without its children: how many they are, then fields


def _part(node: Node[Value]) -> _Part:
    match node:
        case Leaf():
            return 0, node.value, node.summary
        case ThresholdSplit():
            return 2, node.feature, node.threshold, node.missing, node.gain, node.summary
        case Split():
            values = tuple([branch.values for branch in node.branches])
            return len(values), node.feature, values, node.missing, node.gain, node.summary
        case _:
            assert_never(node)


def _from_part(part: _Part, nodes: Sequence[Node[L]]) -> Node[L]:
    if not nodes:
        return Leaf(part[1], summary=part[2])
    _, feature, test, missing, gain, summary = part
    if isinstance(test, tuple):
        branches = tuple(map(Branch, test, nodes))
        return Split(feature, branches, missing=missing, gain=gain, summary=summary)
    below, above = nodes
    return ThresholdSplit(feature, test, below, above, missing=missing, gain=gain, summary=summary)


def _parts(root: Any) -> Iterator[_Part]:
    waiting = [root]
    while waiting:
        node = waiting.pop()
        yield _part(node)
        waiting.extend(children(node))


def _from_parts(parts: Sequence[_Part]) -> Node[Label]:
    """Undo `_parts`. Pickles name this function."""
    built: list[Node[Value]] = []
    for part in reversed(parts):
        first = len(built) - part[0]
        built[first:] = [_from_part(part, built[first:])]
    return built[0]


def _repr_pieces(root: Any) -> Iterator[str]:
    waiting: list[Node[Value] | Branch[Value] | str] = [root]
    while waiting:
        match item := waiting.pop():
            case str():
                yield item
            case Leaf(value):
                yield f"Leaf({value!r})"
            case ThresholdSplit(feature, threshold, below, above):
                yield f"ThresholdSplit({feature!r}, {threshold!r}, "
                waiting += [_closing(item.missing), above, ", ", below]
            case Split(feature, branches):
                yield f"Split({feature!r}, ("
                listed = [piece for branch in branches for piece in (", ", branch)][1:]
                waiting += [_closing(item.missing), ")" if branches[1:] else ",)", *listed[::-1]]
            case Branch(values, node):
                shown = ", ".join(sorted(map(repr, values)))
                yield f"Branch({{{shown}}}, " if values else "Branch(set(), "
                waiting += [")", node]


def _closing(missing: Missing) -> str:
    return ")" if missing == 0 else f", missing={missing!r})"
