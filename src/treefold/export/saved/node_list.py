"""A tree as a readable list of nodes that name their children by position."""

import math
from collections.abc import Iterator, Sequence
from typing import Any, assert_never

import attrs

from treefold._checks.limits import MAX_MODEL_BYTES
from treefold.data.schema import Label, Schema, Value
from treefold.errors import FormatError
from treefold.export.numbering import numbered
from treefold.export.saved import fields
from treefold.model.assembly import estimated
from treefold.model.nodes import Branch, Leaf, Missing, Node, Split, ThresholdSplit
from treefold.model.summary import Summary
from treefold.model.tree import Tree, flat_form
from treefold.model.wording import in_order


def node_records(tree: Tree[Value]) -> Iterator[dict[str, object]]:
    """One object for each node, breadth first."""
    _require_room(len(flat_form(tree)), "The tree", tree.schema)
    for node, children in numbered(tree.root):
        record: dict[str, object]
        match node:
            case Leaf(value):
                record = {} if tree.schema.outcomes else {"value": value}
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


def _summary_record(summary: Summary[Value], schema: Schema[Value]) -> dict[str, object]:
    implied: dict[str, object] = {"classes": schema.classes if summary.class_weights else ()}
    implied |= {"class_weights": (), "inherited": ()}
    implied |= {"details": (), "value": summary.value} if schema.outcomes else {}
    parts = attrs.asdict(summary, recurse=False).items()
    return {name: part for name, part in parts if part is not None and part != implied.get(name)}


def _missing(value: object, place: str) -> Missing:
    return "blend" if value == "blend" else fields.whole(value, place)


_summary = fields.record(
    {"value": fields.label, "rows": fields.whole, "weight": fields.number},
    {"classes": fields.labels, "class_weights": fields.numbers, "inherited": fields.numbers}
    | dict.fromkeys(("mean", "spread", "impurity"), fields.number),
)
_estimated = fields.record(
    {
        "estimates": fields.numbers,
        "risk": fields.number,
        "rows": fields.whole,
        "weight": fields.number,
    },
    {"details": fields.numbers, "impurity": fields.number},
)
_SPLIT: dict[str, fields.Reader[object]] = {
    "feature": fields.text,
    "children": fields.list_of(fields.whole),
    "missing": _missing,
    "gain": fields.number,
}


def _nodes(schema: Schema[Value]) -> fields.Reader[tuple[dict[str, Any], ...]]:
    """Under an estimator, a value is not written: it follows from the summary."""
    summary = {"summary": _estimated if schema.outcomes else _summary}
    split = fields.either(
        "categories",
        fields.record({**_SPLIT, **summary, "categories": fields.list_of(fields.labels)}),
        fields.record({**_SPLIT, **summary, "threshold": fields.number}),
    )
    leaf = fields.record(summary if schema.outcomes else {"value": fields.label, **summary})
    return fields.list_of(fields.either("feature", split, leaf))


def read_root(value: object, place: str, schema: Schema[Value]) -> Node[Label]:
    """Undo `node_records`. `Tree` then checks the nodes against the schema."""
    records = _nodes(schema)(value, place)
    _require_room(len(records), place, schema)
    unclaimed: dict[int, Node[Value]] = {}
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


def _require_room(nodes: int, place: str, schema: Schema[Value]) -> None:
    """A short file must not unfold into more class weights than the longest could hold."""
    if nodes * len(schema.classes) * 8 > MAX_MODEL_BYTES:
        raise FormatError(f"{place} has too many nodes for {len(schema.classes):,} classes.")


def _summary_of(record: dict[str, Any], place: str, schema: Schema[Value]) -> Summary[Label]:
    if schema.estimator is not None:
        return estimated(
            schema.estimator, record.pop("estimates"), record.pop("details", ()), **record
        )
    if not schema.classes and type(record["value"]) is int:
        fields.number(record["value"], f"{place}.summary.value")
    classes = record.setdefault("classes", schema.classes if "class_weights" in record else ())
    for name in ("class_weights", "inherited"):
        if name in record and len(record[name]) != len(classes):
            raise FormatError(f"{place}.summary.{name} must have one weight for each class.")
        if sum(record.get(name, ())) == math.inf:
            raise FormatError(f"{place}.summary.{name} are too large to add up.")
    return Summary(**record)


def _node(record: dict[str, Any], below: Sequence[Node[Value]], place: str) -> Node[Label]:
    if "feature" not in record:
        return Leaf(record.get("value", record["summary"].value), summary=record["summary"])
    if "threshold" in record and len(below) == 2:
        return ThresholdSplit(below=below[0], above=below[1], **record)
    if "categories" in record and len(below) == len(listed := record.pop("categories")):
        return Split(branches=tuple(map(Branch, listed, below)), **record)
    raise FormatError(f"{place} must have one child for each branch, not {len(below):,}.")
