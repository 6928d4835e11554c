"""The flat form of a tree of nodes. An inconsistent tree is refused here, before any kernel."""

import math
from typing import Any, assert_never

import numpy as np

from treefold._limits import MAX_DEPTH
from treefold._settings import is_number, is_whole
from treefold.data.schema import Categorical, Label, Schema
from treefold.errors import DataError
from treefold.model.flat import BLEND, Flat, Rules, Summaries
from treefold.model.nodes import Leaf, Node, Split, ThresholdSplit, children


def flatten(root: Node[Label], schema: Schema[Label]) -> Flat:
    """Check `root` against `schema` and pack it."""
    nodes = _breadth_first(root)
    return Flat(_rules(nodes, schema), _summaries(nodes, schema))


def _breadth_first(root: Node[Label]) -> list[Node[Label]]:
    nodes: list[Node[Label]] = []
    level = [root]
    for _ in range(MAX_DEPTH + 1):
        for node in level:
            if not isinstance(node, Leaf | ThresholdSplit | Split):
                raise DataError(f"{node!r} is not a node. Use Leaf, ThresholdSplit or Split.")
        nodes += level
        level = [child for node in level for child in children(node)]
        if not level:
            return nodes
    raise DataError(f"The tree is more than {MAX_DEPTH:,} levels deep, the limit. Prune it.")


def _rules(nodes: list[Node[Label]], schema: Schema[Label]) -> Rules:
    fields, categories = [], []
    for node in nodes:
        match node:
            case Leaf():
                fields.append((-1, math.nan, 0, 0, 0.0, 0))
            case ThresholdSplit():
                feature = _threshold_feature(node, schema)
                fields.append((feature, node.threshold, 2, _missing(node, 2), node.gain, 0))
            case Split():
                listed, count = _categories(node, schema), len(node.branches)
                feature, missing = schema.position(node.feature), _missing(node, count)
                fields.append((feature, math.nan, count, missing, node.gain, len(listed)))
                categories += listed
            case _:
                assert_never(node)
    types = (np.int32, np.float64, np.int32, np.int32, np.float64, np.int32)
    columns = map(np.array, zip(*fields, strict=True), types)
    codes, code_branch = np.array(categories, np.int32).reshape(-1, 2).T.copy()
    return Rules._make([*columns, codes, code_branch])


def _threshold_feature(node: ThresholdSplit[Label], schema: Schema[Label]) -> int:
    feature = schema.position(node.feature)
    if isinstance(schema.features[feature], Categorical):
        raise DataError(f"Column {node.feature!r} has categories, so no threshold. Use a Split.")
    if math.isnan(node.threshold):
        raise DataError(f"A threshold on {node.feature!r} is NaN. Give a number.")
    return feature


def _categories(node: Split[Label], schema: Schema[Label]) -> list[tuple[int, int]]:
    column = schema[node.feature]
    if not isinstance(column, Categorical):
        raise DataError(f"Column {node.feature!r} has no categories. Use a ThresholdSplit.")
    if not node.branches:
        raise DataError(f"A split on {node.feature!r} has no branches. Use a Leaf.")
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


def _missing(node: ThresholdSplit[Label] | Split[Label], count: int) -> int:
    if node.missing == "blend":
        if not any(child.summary.weight > 0 for child in children(node)):
            raise DataError(
                f"A split on {node.feature!r} blends branches that weigh nothing. "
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


def _summaries(nodes: list[Node[Label]], schema: Schema[Label]) -> Summaries:
    summaries = [node.summary for node in nodes]
    try:
        value, target = (_class_targets if schema.classes else _number_targets)(nodes, schema)
        rows = np.array([summary.rows for summary in summaries], np.int64)
        weight = np.array([summary.weight for summary in summaries], np.float64)
        impurity = np.array([summary.impurity for summary in summaries], np.float64)
        flat = Summaries(np.array(value, float), rows, weight, impurity, np.array(target, float))
    except DataError:
        raise
    except (TypeError, ValueError, OverflowError, AttributeError) as error:
        raise DataError(
            f"A node's summary is not made of numbers ({error}). See Summary."
        ) from None
    for amounts in (rows, weight, *([flat.target] if schema.classes else [])):
        if not ((amounts >= 0) & (amounts < math.inf)).all():
            raise DataError("A node's rows or weights are negative or not finite. Correct them.")
    return flat


def _value(node: Node[Label]) -> Label:
    return node.value if isinstance(node, Leaf) else node.summary.value


def _number_targets(nodes: list[Node[Label]], schema: Schema[Label]) -> tuple[list[Any], list[Any]]:
    values = list(map(_value, nodes))
    for value in values:
        if not (math.isfinite(value) if type(value) is float else is_number(value)):
            raise DataError(
                f"Target {schema.target!r} is a number, but a node predicts {value!r}. "
                "Give a finite number, or list the classes in the schema."
            )
    return values, [(node.summary.mean, node.summary.spread) for node in nodes]


def _class_targets(nodes: list[Node[Label]], schema: Schema[Label]) -> tuple[list[Any], list[Any]]:
    codes = {label: code for code, label in enumerate(schema.classes)}

    def code_of(label: Label) -> int:
        if label not in codes:
            raise DataError(
                f"Target {schema.target!r} has no class {label!r}. Use one of {schema.classes!r}."
            )
        return codes[label]

    def class_weights(node: Node[Label]) -> Any:
        summary = node.summary
        weights = summary.inherited or summary.class_weights
        if summary.classes == schema.classes and len(weights) == len(codes) and any(weights):
            return weights
        row = [0.0] * len(codes)
        if any(weights):
            for label, weight in zip(summary.classes, weights, strict=True):
                row[code_of(label)] = weight
        else:
            row[value_of(node)] = summary.weight or 1.0
        return row

    def value_of(node: Node[Label]) -> int:
        # A hand-written split over float classes pools them as numbers, which names no class.
        return code_of(node.value) if isinstance(node, Leaf) else codes.get(node.summary.value, 0)

    return list(map(value_of, nodes)), list(map(class_weights, nodes))
