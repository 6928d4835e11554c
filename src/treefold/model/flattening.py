"""The flat form of a tree of nodes. An inconsistent tree is refused here, before any kernel."""

import math
from collections.abc import Sequence
from numbers import Real
from typing import Any, assert_never, cast

import numpy as np

from treefold._checks.limits import require_depth
from treefold._checks.settings import is_number, is_whole
from treefold.data.schema import Categorical, L, Label, Schema, Value
from treefold.errors import DataError
from treefold.model.flat import BLEND, Flat, Rules, Summaries, packed_details
from treefold.model.nodes import Leaf, Node, Split, ThresholdSplit, children
from treefold.model.summary import Estimated, Summary


def flatten(root: Node[Value], schema: Schema[Value]) -> Flat:
    """Check `root` against `schema` and pack it."""
    return packed(breadth_first(root), schema)


def packed(nodes: Sequence[Node[Value]], schema: Schema[Value]) -> Flat:
    """As `flatten`, given the `breadth_first` nodes."""
    summaries = _summaries(nodes, schema)  # first, as the rules rely on the weights
    return Flat(_rules(nodes, schema), summaries)


def breadth_first(root: Node[L]) -> list[Node[L]]:
    """The nodes in the order of the flat form."""
    nodes: list[Node[L]] = []
    level, depth = [root], 0
    while level:
        require_depth(depth)
        nodes += level
        level, depth = [child for node in level for child in children(node)], depth + 1
    return nodes


def _rules(nodes: Sequence[Node[Value]], schema: Schema[Value]) -> Rules:
    fields, categories = [], []
    for node in nodes:
        match node:
            case Leaf():
                fields.append((-1, math.nan, 0, 0, 0.0, 0))
            case ThresholdSplit():
                feature = _threshold_feature(node, schema)
                fields.append((feature, node.threshold, 2, _missing(node, 2), _gain(node), 0))
            case Split():
                listed, count = _categories(node, schema), len(node.branches)
                feature, missing = schema.position(node.feature), _missing(node, count)
                fields.append((feature, math.nan, count, missing, _gain(node), len(listed)))
                categories += listed
            case _:
                assert_never(node)
    types = (np.int32, np.float64, np.int32, np.int32, np.float64, np.int32)
    columns = map(np.array, zip(*fields, strict=True), types)
    codes, code_branch = np.array(categories, np.int32).reshape(-1, 2).T.copy()
    return Rules._make([*columns, codes, code_branch])


def _position(node: ThresholdSplit[Value] | Split[Value], schema: Schema[Value]) -> int:
    if not isinstance(node.feature, str):
        raise DataError(f"A split has the feature {node.feature!r}. Give the column's name.")
    return schema.position(node.feature)


def _gain(node: ThresholdSplit[Value] | Split[Value]) -> float:
    if (type(node.gain) is not float and not isinstance(node.gain, Real)) or math.isnan(node.gain):
        raise DataError(f"A split on {node.feature!r} has gain={node.gain!r}. Give a number.")
    return node.gain


def _threshold_feature(node: ThresholdSplit[Value], schema: Schema[Value]) -> int:
    feature = _position(node, schema)
    if isinstance(schema.features[feature], Categorical):
        raise DataError(f"Column {node.feature!r} has categories, so no threshold. Use a Split.")
    if math.isnan(node.threshold):
        raise DataError(f"A threshold on {node.feature!r} is NaN. Give a number.")
    return feature


def _categories(node: Split[Value], schema: Schema[Value]) -> list[tuple[int, int]]:
    column = schema.features[_position(node, schema)]
    if not isinstance(column, Categorical):
        raise DataError(f"Column {node.feature!r} has no categories. Use a ThresholdSplit.")
    branch_of: dict[int, int] = {}
    for position, branch in enumerate(node.branches):
        for value in branch.values:
            if value not in column.codes:
                raise DataError(
                    f"Column {node.feature!r} has no category {value!r}. "
                    "Add it to the schema or take it out of the branch."
                )
            if branch_of.setdefault(column.codes[value], position) != position:
                raise DataError(f"Two branches on {node.feature!r} list {value!r}. Keep one.")
    return sorted(branch_of.items())


def _missing(node: ThresholdSplit[Value] | Split[Value], count: int) -> int:
    if node.missing == "blend":
        if not 0 < (total := sum(child.summary.weight for child in children(node))) < math.inf:
            raise DataError(
                f"A split on {node.feature!r} blends branches that weigh {total:g} in all. "
                "Send missing values down one branch."
            )
        return BLEND
    if (
        not (type(node.missing) is int or is_whole(node.missing, 0))
        or not 0 <= node.missing < count
    ):
        raise DataError(
            f"A split on {node.feature!r} has missing={node.missing!r}. "
            f"Give a branch from 0 to {count - 1}, or 'blend'."
        )
    return node.missing


def _summaries(nodes: Sequence[Node[Value]], schema: Schema[Value]) -> Summaries:
    summaries = [node.summary for node in nodes]
    for summary in (each for each in summaries if not isinstance(each, Summary)):
        raise DataError(f"A node has summary={summary!r:.60}. Give a Summary, or leave it out.")
    try:
        targets = _class_targets if schema.classes else _number_targets
        value, target = (_estimates if schema.outcomes else targets)(nodes, schema)
        value = value if isinstance(value, np.ndarray) else np.array(value, float)
        rows = np.array([summary.rows for summary in summaries]).astype(np.int64, casting="safe")
        weight = np.array([summary.weight for summary in summaries]).astype(float, casting="safe")
        impurity = np.array([summary.impurity for summary in summaries], np.float64)
        flat = Summaries(value, rows, weight, impurity, np.array(target, float))
    except DataError:
        raise
    except (TypeError, ValueError, OverflowError) as error:
        raise DataError(
            f"A node's value or summary has a field of the wrong type ({error}). See Summary."
        ) from None
    with np.errstate(over="ignore", invalid="ignore"):
        counted = [flat.target, flat.target.sum(axis=1)] if schema.classes else []
    for amounts in (rows, weight, *counted):
        if not ((amounts >= 0) & (amounts < math.inf)).all():
            raise DataError("A node's rows or weights are negative or not finite. Correct them.")
    return flat


def _value(node: Node[Value]) -> Value:
    return node.value if isinstance(node, Leaf) else node.summary.value


def _estimates(nodes: Sequence[Node[Value]], schema: Schema[Value]) -> tuple[Any, list[Any]]:
    """`Tree` has given every node an `Estimated` summary."""
    summaries = cast(list[Estimated[Value]], [node.summary for node in nodes])
    target = [(*summary.estimates, summary.risk) for summary in summaries]
    if len(set(map(len, target))) > 1 or not np.isfinite(target).all():
        raise DataError(f"Every node needs equally many finite estimates of {schema.target!r}.")
    has_details = any(summary.details for summary in summaries)
    details = packed_details(summary.details for summary in summaries)
    return details if has_details else [math.nan] * len(nodes), target


def _number_targets(
    nodes: Sequence[Node[Value]], schema: Schema[Value]
) -> tuple[list[Any], list[Any]]:
    values = list(map(_value, nodes))
    for value in values:
        if not (math.isfinite(value) if type(value) is float else is_number(value)):
            raise DataError(
                f"Target {schema.target!r} is a number, but a node predicts {value!r}. "
                "Give a finite number, or list the classes in the schema."
            )
    return values, [(node.summary.mean, node.summary.spread) for node in nodes]


def _class_targets(
    nodes: Sequence[Node[Value]], schema: Schema[Value]
) -> tuple[list[Any], list[Any]]:
    codes = {label: code for code, label in enumerate(schema.classes)}

    def code_of(label: Label) -> int:
        if label not in codes:
            raise DataError(
                f"Target {schema.target!r} has no class {label!r}. Use one of {schema.classes!r}."
            )
        return codes[label]

    def class_weights(node: Node[Value]) -> Any:
        summary = node.summary
        weights = summary.inherited or summary.class_weights
        if summary.classes == schema.classes and any(weights):
            return weights
        row = [0.0] * len(codes)
        if any(weights):
            for label, weight in zip(summary.classes, weights, strict=True):
                row[code_of(label)] += weight
        else:
            row[code_of(_value(node))] = summary.weight or 1.0
        return row

    return [code_of(_value(node)) for node in nodes], list(map(class_weights, nodes))
