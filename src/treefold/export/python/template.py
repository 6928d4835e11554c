"""A model exported by treefold. It needs only Python's standard library.

`predict(row)` gives a class or a number, and `predict_proba(row)` each class's probability in the
order of CLASSES. A row is a mapping from column names, or the values of FEATURES in order. None,
NaN and a category that training never saw count as missing.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from datetime import date, datetime, timedelta, timezone
from enum import Enum
from math import exp, inf
from numbers import Integral
from typing import Any, NamedTuple


class Leaf(NamedTuple):
    value: Any  # a number, or a position in CLASSES
    shares: Sequence[float] = ()


class Split(NamedTuple):
    feature: str
    test: float | dict[Any, int]  # branch 0 is at most a threshold; or each category's branch
    children: Sequence[int]  # positions among the tree's nodes
    missing: int | dict[int, float]  # a branch, or each branch's share of a blend


class Decision(NamedTuple):
    slack: float  # an earlier class wins unless it falls this far short of the best
    merits: Sequence[Sequence[float]] = ()  # [predicted][actual] negated costs, if there are any


class Tree(NamedTuple):
    decision: Decision | None
    nodes: Sequence[Leaf | Split]


def predict(row: Any) -> Any:
    """The class or number for one row."""
    values = _read(row)
    if DECISION is None:
        return _outputs(values)[0]
    if POOLING == "single":
        return CLASSES[_vote(TREES[0], values)]
    return CLASSES[_cheapest(_outputs(values), DECISION)]


def predict_proba(row: Any) -> list[float]:
    """Each class's probability for one row."""
    if not CLASSES:
        raise TypeError("This model predicts a number, so it has no probabilities. Use predict.")
    return _outputs(_read(row))


def _read(row: Any) -> dict[str, Any]:
    if not hasattr(row, "keys"):
        if len(row) != len(FEATURES):
            raise ValueError(f"A row with no names needs {len(FEATURES)} values, not {len(row)}.")
        row = dict(zip(FEATURES, row))  # noqa: B905
    return {name: _value(name, kind, row[name]) for name, kind in NEEDED.items()}


def _value(name: str, kind: str, cell: Any) -> Any:
    cell = cell.value if isinstance(cell, Enum) else cell
    type_name = type(cell).__name__
    # pandas' NA and NumPy's masked cannot be compared; NaN and NaT differ from themselves.
    if cell is None or type_name in ("NAType", "MaskedConstant") or cell != cell:
        return None
    if kind == "time":
        return _seconds(name, cell)
    if isinstance(cell, str) != (kind == "text") and kind != "mixed":
        raise TypeError(f"Column {name!r} has {cell!r}, but it is a {kind} column.")
    if type_name == "timedelta64":
        raise TypeError(f"Column {name!r} has {cell!r}. Give a timedelta, or seconds.")
    if isinstance(cell, timedelta):
        return cell.total_seconds()
    return cell if kind != "number" and isinstance(cell, (str, Integral)) else float(cell)


def _seconds(name: str, cell: Any) -> float:
    """POSIX seconds. A time with no zone counts as UTC."""
    if isinstance(cell, str) or type(cell).__name__ == "datetime64":
        cell = datetime.fromisoformat(str(cell))
    if not isinstance(cell, date):
        if 253_402_300_800 < abs(cell) < inf:  # past the year 9999, so probably in smaller units
            raise ValueError(f"Column {name!r} has {cell!r}. Give a time, or seconds since 1970.")
        return float(cell)
    if not isinstance(cell, datetime):
        cell = datetime(cell.year, cell.month, cell.day)
    zone = None if cell.utcoffset() is None else timezone(timedelta(0))
    microseconds: int = (cell - datetime(1970, 1, 1, tzinfo=zone)) // timedelta(microseconds=1)
    return microseconds / 1e6 + getattr(cell, "nanosecond", 0) / 1e9


def _reached(tree: Tree, values: Mapping[str, Any]) -> tuple[list[tuple[Leaf, float]], bool]:
    """The leaves that a row reaches with its share of each, and whether a split blended it."""
    reached, waiting, blended = [], [(0, 1.0)], False
    while waiting:
        position, share = waiting.pop()
        node = tree.nodes[position]
        if isinstance(node, Leaf):
            reached.append((node, share))
        elif isinstance(branch := _branch(node, values[node.feature]), int):
            waiting.append((node.children[branch], share))
        else:
            blended = True
            waiting += [(node.children[i], share * branch[i]) for i in reversed(branch)]
    return reached, blended


def _branch(node: Split, value: Any) -> int | dict[int, float]:
    if isinstance(node.test, dict):
        return node.test.get(value, node.missing)
    return node.missing if value is None else int(value > node.test)


def _mean(reached: Sequence[tuple[Leaf, float]]) -> list[float]:
    """The leaves' probabilities, or their one number, by the row's share of each."""
    totals = [0.0] * (len(reached[0][0].shares) or 1)
    for leaf, share in reached:
        for position, output in enumerate(leaf.shares or [leaf.value]):
            totals[position] += share * output
    return totals


def _vote(tree: Tree, values: Mapping[str, Any]) -> int:
    reached, blended = _reached(tree, values)
    if blended and tree.decision:
        return _cheapest(_mean(reached), tree.decision)
    return int(reached[0][0].value)


def _cheapest(shares: Sequence[float], decision: Decision) -> int:
    costed = [sum(merit * shares[i] for i, merit in enumerate(row)) for row in decision.merits]
    worth = costed or shares
    enough = max(worth) - decision.slack
    return next(position for position, each in enumerate(worth) if each >= enough)


def _outputs(values: Mapping[str, Any]) -> list[float]:
    """The probabilities, or the one number."""
    totals = [0.0] * (1 if POOLING == "logit" else len(CLASSES) or 1)
    for index, tree in enumerate(TREES):
        if POOLING == "majority":
            totals[_vote(tree, values)] += 1
        else:
            first = index % len(totals) if POOLING == "softmax" else 0
            for position, output in enumerate(_mean(_reached(tree, values)[0]), first):
                totals[position] += output
    if OFFSET is not None:
        if values[OFFSET] is None or abs(values[OFFSET]) == inf:
            raise ValueError(f"The offset {OFFSET!r} must be a finite number.")
        totals[0] += values[OFFSET]
    return _linked(totals)


def _linked(totals: list[float]) -> list[float]:
    if POOLING in ("average", "majority"):
        return [total / len(TREES) for total in totals]
    if POOLING == "log":
        return [_exp(totals[0])]
    if POOLING == "logit":
        return [1 / (1 + _exp(totals[0])), 1 / (1 + _exp(-totals[0]))]
    if POOLING == "softmax":
        top = max(totals)
        odds = [exp(total - top) for total in totals]
        whole = sum(odds)
        return [each / whole for each in odds]
    return totals


def _exp(score: float) -> float:
    try:
        return exp(score)
    except OverflowError:
        return inf


# The model. In a boosted one, the first round of trees is the intercept.
FEATURES: Sequence[str] = ()
NEEDED: Mapping[str, str] = {}
OFFSET: str | None = None
CLASSES: Sequence[Any] = ()
POOLING: str = "single"
DECISION: Decision | None = None
TREES: Sequence[Tree] = ()
