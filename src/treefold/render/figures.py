"""What a node remembers, in words and figures that every view shares."""

import math
import re
from collections.abc import Iterable
from itertools import accumulate, takewhile

from treefold._display.text import counted, exact_number, percent, short_number
from treefold.data.schema import Label, Schema, Value
from treefold.model.nodes import ThresholdSplit
from treefold.model.summary import Estimated, Summary
from treefold.model.tree import Tree
from treefold.model.wording import estimate_text, label_text
from treefold.prediction.routing import AnySplit


def is_empty(summary: Summary[Value]) -> bool:
    """Whether this is a branch that no training row took."""
    return summary.weight <= 0


def is_weighted(summary: Summary[Value]) -> bool:
    """Whether the weight says something that the number of rows does not."""
    return summary.rows > 0 and not math.isclose(summary.weight, summary.rows)


def size_text(summary: Summary[Value]) -> str:
    """`14 rows` or `14 rows, weight 9.5`; nothing for a hand-written node."""
    if not summary.rows:
        return "no rows" if is_empty(summary) else ""
    weight = f", weight {short_number(summary.weight)}" if is_weighted(summary) else ""
    return counted(summary.rows, "row") + weight


def class_shares(summary: Summary[Value]) -> dict[Label, float]:
    """The share of each class that the node's own training rows hold."""
    if not summary.rows or not summary.classes or is_empty(summary):
        return {}
    return {label: share for label, share in summary.shares.items() if share > 0}


def mix_text(summary: Summary[Value], tree: Tree[Value], is_leaf: bool, most: int = 3) -> str:
    """`yes 64%, no 36%` with the `most` largest classes, `105.6 ± 160.4`, or an estimate."""
    if isinstance(summary, Estimated):
        return "" if is_leaf else estimate_text(summary.value, tree.schema)  # a leaf has said it
    if not tree.classes:
        return mean_text(summary, tree)
    ranked = sorted(class_shares(summary).items(), key=lambda item: -item[1])
    shown = ", ".join(f"{label_text(label)} {percent(share)}" for label, share in ranked[:most])
    return f"{shown} +{len(ranked) - most} more" if len(ranked) > most else shown


def mean_text(summary: Summary[Value], tree: Tree[Value]) -> str:
    """A numeric target's mean and standard deviation, where they are known."""
    if not summary.rows or summary.mean is None:
        return ""
    spread = f" ± {short_number(summary.spread)}" if summary.spread else ""
    return target_text(summary.mean, tree) + spread


def target_text(value: Label, tree: Tree[Value]) -> str:
    """A class, an estimate, or a number with digits enough to tell it from other leaves."""
    if tree.schema.estimator is not None:
        return estimate_text(value, tree.schema)
    if tree.classes or isinstance(value, str):
        return label_text(value) if str(value).strip() else f'"{label_text(value)}"'
    whole = tree.root.summary
    if whole.spread is None and (whole.rows or whole.mean is not None):  # a boosted model's tree
        return short_number(value)
    if not (whole.rows and whole.spread and value and math.isfinite(value / whole.spread)):
        return exact_number(value)
    offset = math.log10(max(1.0, abs(value) / whole.spread))
    return short_number(value, min(4 + int(offset), 15))


def exact_text(value: Label, schema: Schema[Value]) -> str:
    """A class, a number with nothing rounded away, or an estimate with little."""
    if isinstance(value, float):
        return exact_number(value)
    return label_text(value) if schema.estimator is None else estimate_text(value, schema, 6)


def phrases(estimate: str) -> list[str]:
    """The items of a list, or the terms of a sum."""
    return re.split(r"(?<=,) | (?=[-+−] )", estimate)


def opening(estimate: str, most: int) -> str:
    """The first phrases that fit in so many characters. A cut elsewhere could split a number."""
    parts = phrases(estimate)
    starts = accumulate(parts, "{} {}".format)
    kept = [parts[0], *takewhile(lambda start: len(start) <= most, starts)][-1]
    return kept if kept == estimate else f"{kept} …"


def steps_of(value: object) -> list[tuple[float, float]]:
    """The (time, height) steps of a value that has `times` and `survival`; none of any other."""
    times, heights = (getattr(value, name, None) for name in ("times", "survival"))
    if not (isinstance(times, Iterable) and isinstance(heights, Iterable)):
        return []
    return list(zip(times, heights, strict=False))


def has_unlisted(node: AnySplit, schema: Schema[Value]) -> bool:
    """Whether some known category is on none of the branches, and so counts as missing."""
    if isinstance(node, ThresholdSplit):
        return False
    listed = sum(len(branch.values) for branch in node.branches)
    return listed < len(getattr(schema[node.feature], "values", ()))
