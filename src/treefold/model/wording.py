"""Branches and estimates in the user's terms. Every view words them through here."""

import math
from collections.abc import Iterable, Sequence
from contextlib import suppress
from typing import assert_never

from treefold._display.abridging import Abridger
from treefold._display.text import exact_number, exact_time, one_line, short_number
from treefold.data.schema import Categorical, Column, Label, Schema, Time, Value
from treefold.model.nodes import Split, ThresholdSplit

READABLE_SET = 64  # categories; a split of more may leave those of one branch unlisted


def label_text(label: Value) -> str:
    """A class, category or name, on one line."""
    return one_line(str(label))


def value_text(column: Column, value: Label) -> str:
    """A threshold or a cell of `column`, unrounded."""
    if isinstance(column, Categorical) or isinstance(value, str):
        return label_text(value)
    return exact_time(value) if isinstance(column, Time) else exact_number(value)


def estimate_text(value: object, schema: Schema[Value], digits: int = 3) -> str:
    """An estimator's value or prediction: `1.5`, `height 1.5, weight 15`, or as it formats itself.

    A tuple's items go under their fields' names, or the targets' if there is one item for each.
    """

    def text(item: object) -> str:
        if isinstance(item, float):
            return short_number(item, digits)
        if isinstance(item, tuple | list):
            return f"({', '.join(map(text, item))})"
        with suppress(TypeError, ValueError):  # it has no format of its own, or not that one
            if not isinstance(item, Label) and (own := format(item, spec)) != spec:  # as a date's
                return own
        return str(item)

    spec = f".{digits}g"
    if not isinstance(value, tuple | list):
        return one_line(text(value))
    with suppress(TypeError, ValueError):
        return one_line(format(value, spec))
    targets = [column.name for column in schema.outcomes if type(value) in (tuple, list)]
    if len(names := getattr(value, "_fields", targets)) != len(value):
        return one_line(text(value))
    return one_line(", ".join(map("{} {}".format, names, map(text, value))))


def in_order(column: Column, values: Iterable[Label]) -> list[Label]:
    """A branch's categories in their column's order."""
    assert isinstance(column, Categorical)
    return sorted(values, key=column.codes.__getitem__)


def is_presence_test(node: ThresholdSplit[Value] | Split[Value], schema: Schema[Value]) -> bool:
    """Whether the split asks only if the value is missing: no down branch 0, yes down branch 1."""
    match node:
        case ThresholdSplit():
            return node.threshold == math.inf and node.missing == 1
        case Split():
            column = schema[node.feature]
            sizes = [len(branch.values) for branch in node.branches]
            whole = isinstance(column, Categorical) and sizes == [len(column.values), 0]
            return whole and node.missing == 1
        case _:
            assert_never(node)


def takes_the_rest(node: Split[Value], branch: int, column: Column) -> bool:
    """Whether a branch lists nothing, but takes many categories along with missing values."""
    assert isinstance(column, Categorical)
    if node.branches[branch].values or node.missing != branch:
        return False
    listed = sum(len(other.values) for other in node.branches)
    return READABLE_SET < len(column.values) > listed


def branch_conditions(
    node: ThresholdSplit[Value] | Split[Value], schema: Schema[Value], short: Abridger | None = None
) -> list[str]:
    """What follows the feature's name on each branch: `≤ 2.45`, `= red`, `is missing`, …"""
    if is_presence_test(node, schema):
        return ["is not missing", "is missing"]
    column = schema[node.feature]
    match node:
        case ThresholdSplit():
            threshold = value_text(column, node.threshold)
            return [f"≤ {threshold}", f"> {threshold}"]
        case Split():
            return [
                "is anything else"
                if takes_the_rest(node, position, column)
                else category_condition(in_order(column, branch.values), short)
                for position, branch in enumerate(node.branches)
            ]
        case _:
            assert_never(node)


def category_condition(values: Sequence[Label], short: Abridger | None = None) -> str:
    """`= red` or `in {red, "a,b"}`; a value that would blur the list is quoted."""
    short = short or Abridger(full=True)
    texts = [short.name(label_text(value)) for value in values]
    if len(texts) < 2:
        return f"= {texts[0]}" if texts else "is missing"
    return (
        "in {"
        + short.listing([f'"{t}"' if set(t) & set(",{}") or not t else t for t in texts])
        + "}"
    )
