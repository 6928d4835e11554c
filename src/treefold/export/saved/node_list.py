"""A tree as a readable list of nodes that name their children by position."""

import math
from collections.abc import Iterator, Sequence
from typing import Any, assert_never

import attrs

from treefold._checks.limits import MAX_MODEL_BYTES
from treefold.data.schema import Label, Schema
from treefold.errors import FormatError
from treefold.export.numbering import numbered
from treefold.export.saved import fields
from treefold.model.nodes import Branch, Leaf, Missing, Node, Split, ThresholdSplit
from treefold.model.summary import Summary
from treefold.model.tree import Tree
from treefold.model.wording import in_order


def node_records(tree: Tree[Label]) -> Iterator[dict[str, object]]:
    """One object for each node, breadth first."""
    for node, children in numbered(tree.root):
        record: dict[str, object]
        match node:
            case Leaf(value):
                record = {"value": value}
            case ThresholdSplit(feature, threshold):
                record = {"feature": feature, "threshold": threshold}
            case Split(feature, branches):
                listed = [in_order(tree.schema[feature], branch.values) for branch in branches]
                record = {"feature": feature, "categories": listed}
            case _:
                assert_never(node)
        if not isinstance(node, Leaf):
            record |= {"children": list(children), "missing": node.missing, "gain": node.gain}
        yield record | {"summary": _summary_record(node.summary, tree.schema)}


def _summary_record(summary: Summary[Label], schema: Schema[Label]) -> dict[str, object]:
    implied = {"classes": schema.classes if summary.class_weights else ()}
    implied |= {"class_weights": (), "inherited": ()}
    parts = attrs.asdict(summary, recurse=False).items()
    return {name: part for name, part in parts if part is not None and part != implied.get(name)}


def _missing(value: object, place: str) -> Missing:
    return "blend" if value == "blend" else fields.whole(value, place)


_summary = fields.record(
    {"value": fields.label, "rows": fields.whole, "weight": fields.number},
    {"classes": fields.labels, "class_weights": fields.numbers, "inherited": fields.numbers}
    | dict.fromkeys(("mean", "spread", "impurity"), fields.number),
)
_SPLIT: dict[str, fields.Reader[object]] = {
    "feature": fields.text,
    "children": fields.list_of(fields.whole),
    "missing": _missing,
    "gain": fields.number,
    "summary": _summary,
}
_nodes = fields.list_of(
    fields.either(
        "feature",
        fields.either(
            "categories",
            fields.record(_SPLIT | {"categories": fields.list_of(fields.labels)}),
            fields.record(_SPLIT | {"threshold": fields.number}),
        ),
        fields.record({"value": fields.label, "summary": _summary}),
    )
)


def read_root(value: object, place: str, schema: Schema[Label]) -> Node[Label]:
    """Undo `node_records`. `Tree` then checks the nodes against the schema."""
    records = _nodes(value, place)
    if len(records) * len(schema.classes) * 8 > MAX_MODEL_BYTES:
        raise FormatError(f"{place} has too many nodes for {len(schema.classes):,} classes.")
    unclaimed: dict[int, Node[Label]] = {}
    for position in reversed(range(len(records))):
        record, here = records[position], f"{place}[{position}]"
        try:
            below = [unclaimed.pop(child) for child in record.pop("children", ())]
        except KeyError as child:
            raise FormatError(
                f"{here} has the child {child}, but a child must be a later one of the "
                f"{len(records):,} nodes, and have no other parent."
            ) from None
        summary = _summary_of(record.pop("summary"), here, schema)
        unclaimed[position] = _node(record | {"summary": summary}, below, here)
    if len(unclaimed) != 1:
        raise FormatError(f"{place} must hold one tree, not {len(unclaimed):,}.")
    return unclaimed[0]


def _summary_of(record: dict[str, Any], place: str, schema: Schema[Label]) -> Summary[Label]:
    classes = record.setdefault("classes", schema.classes if "class_weights" in record else ())
    for name in ("class_weights", "inherited"):
        if name in record and len(record[name]) != len(classes):
            raise FormatError(f"{place}.summary.{name} must have one weight for each class.")
        if sum(record.get(name, ())) == math.inf:
            raise FormatError(f"{place}.summary.{name} are too large to add up.")
    return Summary(**record)


def _node(record: dict[str, Any], below: Sequence[Node[Label]], place: str) -> Node[Label]:
    if "value" in record:
        return Leaf(**record)
    if "threshold" in record and len(below) == 2:
        return ThresholdSplit(below=below[0], above=below[1], **record)
    if "categories" in record and len(below) == len(listed := record.pop("categories")):
        return Split(branches=tuple(map(Branch, listed, below)), **record)
    raise FormatError(f"{place} must have one child for each branch, not {len(below):,}.")
