"""A model exported by treefold. It needs only Python's standard library.

`predict(row)` gives a class or a number, and `predict_proba(row)` each class's probability in the
order of CLASSES. A row is a mapping from column names, or the values of FEATURES in order. None,
NaN and a category that training never saw count as missing.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from datetime import date, timedelta
from enum import Enum
from math import exp, inf
from numbers import Integral
from typing import Any, NamedTuple
from warnings import warn

from treefold.data.matching import (
    EXACT_INTEGERS,
    TEXT_TYPES,
    Matcher,
    Misfit,
    posix_seconds,
    time_doubt,
    time_of,
)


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
    values = {}
    for name, kind in NEEDED.items():
        cell = row[name]
        try:
            values[name] = _value(name, kind, _plain(cell))
        except Misfit as misfit:
            error = ValueError if kind == "time" else TypeError
            raise error(f"Column {name!r} has {cell!r}{misfit}") from None
    return values


def _plain(cell: Any) -> Any:
    """A cell as text, a built-in number or a date; None if it is missing."""
    if isinstance(cell, Enum) or hasattr(cell, "as_py"):
        return _plain(cell.value if isinstance(cell, Enum) else cell.as_py())
    type_name = type(cell).__name__
    # pandas' NA and NumPy's masked cannot be compared; NaN and NaT differ from themselves.
    if cell is None or type_name in ("NAType", "MaskedConstant") or cell != cell:
        return None
    if isinstance(cell, (str, date)):
        return cell
    if type_name == "datetime64":
        return cell.astype("M8[us]").item()
    if type_name == "timedelta64":
        raise Misfit(". Give a timedelta, or seconds.")
    if isinstance(cell, timedelta):
        return cell.total_seconds() + getattr(cell, "nanoseconds", 0) / 1e9
    if type_name in ("bool", "bool_"):
        return bool(cell)
    if type_name in TEXT_TYPES or not hasattr(cell, "__float__"):
        return str(cell)
    is_long = type_name == "Decimal" and EXACT_INTEGERS <= abs(cell) < 1e308 and cell == int(cell)
    return int(cell) if is_long or isinstance(cell, Integral) else float(cell)


def _value(name: str, kind: str | Matcher, value: Any) -> Any:
    """A plain value as a number, POSIX seconds or a category; None if it counts as missing."""
    doubt = None
    if value is None:
        return None
    if isinstance(kind, Matcher):
        label = value.isoformat() if isinstance(value, date) else value
        if (read := kind.category(label)) is None:
            doubt = kind.doubt(label)
    elif kind == "time":
        read = posix_seconds(value) if isinstance(value, date) else time_of(value)
        doubt = time_doubt(value) if isinstance(value, (int, float)) else None
    elif isinstance(value, (str, date)):
        raise Misfit(", but it is a column of numbers.")
    else:
        read = float(value)
    if doubt:
        warn(f"Column {name!r} has {value!r}{doubt}", stacklevel=4)
    return read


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
NEEDED: Mapping[str, str | Matcher] = {}
OFFSET: str | None = None
CLASSES: Sequence[Any] = ()
POOLING: str = "single"
DECISION: Decision | None = None
TREES: Sequence[Tree] = ()
