"""A whole model as a JSON document, and back."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, assert_never

import attrs

from treefold.data.schema import Categorical, Column, Label, Numeric, Schema, Time, Value
from treefold.errors import FormatError
from treefold.export.saved import fields
from treefold.export.saved.columns import column_records, fits_columns, read_flat
from treefold.export.saved.estimators import Known, estimator_record, read_estimator
from treefold.export.saved.node_list import node_records, read_root
from treefold.model.costs import Costs, cost_matrix
from treefold.model.ensembles import Bag, Boosted, Forest, History, ListedBag, LittleBag, Model
from treefold.model.flat import Flat
from treefold.model.tree import Tree, flat_form, packed_tree

VERSION = 2  # the latest that is read
READABLE_NODES = 10_000  # nobody reads a larger tree, and columns are far quicker
_MODEL_NAMES = {Tree: "tree", Forest: "forest", Boosted: "boosted"}
_COLUMN_TYPES = {"numeric": Numeric, "time": Time, "categorical": Categorical}
_TYPE_NAMES = {kind: name for name, kind in _COLUMN_TYPES.items()}


def version_of(model: Model[Value]) -> int:
    """The earliest version that can hold the model, so that the most releases can load it."""
    is_later = isinstance(model, Boosted) and (model.offset is not None or model.outputs)
    bags = model.bags if isinstance(model, Forest) else ()
    has_new_bags = any(isinstance(bag, LittleBag | ListedBag) for bag in bags)
    return 2 if is_later or has_new_bags or model.schema.outcomes else 1


def document_of(model: Model[Value]) -> dict[str, object]:
    """The file's top-level object. Long lists are iterators, so they are never held whole."""
    own: dict[str, object]
    shared = {
        "format": "treefold",
        "version": version_of(model),
        "model": next(name for kind, name in _MODEL_NAMES.items() if isinstance(model, kind)),
        "features": map(_column_record, model.schema.features),
        "target": model.schema.target,
        "classes": model.classes,
        **_costs_record(model),
    }
    if (estimator := model.schema.estimator) is not None:
        shared["outcomes"] = map(_column_record, model.schema.outcomes)
        shared["estimator"] = estimator_record(estimator)
    match model:
        case Tree():
            if _is_large(flat_form(model)) and fits_columns(model):
                return shared | {"columns": column_records(flat_form(model))}
            return shared | {"nodes": node_records(model)}
        case Forest():
            own = {"voting": model.voting, "bags": map(attrs.asdict, model.bags)}
        case Boosted():
            history = attrs.asdict(model.history)
            own = {"link": model.link, "intercept": model.intercept, "history": history}
            own |= {} if model.offset is None else {"offset": model.offset}
            outputs = [{"name": name, "link": link} for name, link in model.outputs]
            own |= {"outputs": outputs} if outputs else {}
        case _:
            assert_never(model)
    return shared | own | {"trees": _member_records(model)}


def _is_large(flat: Flat) -> bool:
    return len(flat) > READABLE_NODES or flat.summaries.target.size > 100 * READABLE_NODES


def _column_record(column: Column) -> dict[str, object]:
    values = {"values": column.values} if isinstance(column, Categorical) else {}
    return {"name": column.name, "type": _TYPE_NAMES[type(column)], **values}


def _costs_record(model: Model[Value]) -> dict[str, object]:
    return {} if model.costs is None else {"costs": attrs.asdict(model.costs)}


def _member_records(model: Forest[Value] | Boosted[Value]) -> Iterator[dict[str, object]]:
    for tree in model.trees:
        record = _costs_record(tree)
        if tree.schema.target != model.schema.target:
            record["target"] = tree.schema.target
        if fits_columns(tree):
            yield record | {"columns": column_records(flat_form(tree))}
        else:
            yield record | {"nodes": list(node_records(tree))}


def _column(*, type: str, **parts: Any) -> Column:
    column: Column = _COLUMN_TYPES[type](**parts)
    return column


_feature = fields.either(
    "values",
    fields.record(
        {"name": fields.text, "type": fields.choice("categorical"), "values": fields.labels}
    ),
    fields.record({"name": fields.text, "type": fields.choice("numeric", "time")}),
)
_costs = fields.record(
    {"matrix": fields.list_of(fields.numbers), "actual": fields.labels, "predicted": fields.labels}
)
_BAG = dict.fromkeys(["seed", "draws", "checksum"], fields.whole)
_bag = fields.built(Bag, fields.record(_BAG))
_listed_bag = fields.built(ListedBag, fields.record(_BAG | {"times": fields.text}))
_little_bag = fields.built(LittleBag, fields.record(_BAG | {"half": fields.whole}))
_history = fields.record(
    {"loss": fields.text, "training": fields.numbers, "validation": fields.numbers}
)
_COSTS: dict[str, fields.Reader[object]] = {"costs": fields.built(Costs, _costs)}


def _with_tree(
    required: Mapping[str, fields.Reader[object]], optional: Mapping[str, fields.Reader[object]]
) -> fields.Reader[dict[str, Any]]:
    """An object that also holds one tree, in either form."""
    columns = fields.record({**required, "columns": fields.unread}, optional)
    nodes = fields.record({**required, "nodes": fields.unread}, optional)
    return fields.either("columns", columns, nodes)


_members = fields.list_of(_with_tree({}, _COSTS | {"target": fields.text}))
_SHARED: dict[str, fields.Reader[object]] = {
    "features": fields.list_of(fields.built(_column, _feature)),
    "target": fields.text,
    "classes": fields.labels,
}
_FOREST: dict[str, fields.Reader[object]] = {
    "voting": fields.text,
    "bags": fields.list_of(_bag),
}
_BOOSTED: dict[str, fields.Reader[object]] = {
    "link": fields.text,
    "intercept": fields.numbers,
    "history": fields.built(History, _history),
}
_BODIES = {
    "tree": _with_tree(_SHARED, _COSTS),
    "forest": fields.record(_SHARED | _FOREST | {"trees": _members}, _COSTS),
    "boosted": fields.record(_SHARED | _BOOSTED | {"trees": _members}, _COSTS),
}
_output = fields.built(
    lambda name, link: (name, link), fields.record({"name": fields.text, "link": fields.text})
)
_LATER_BOOSTED = fields.record(
    _SHARED | _BOOSTED | {"trees": _members},
    _COSTS | {"offset": fields.text, "outputs": fields.list_of(_output)},
)
_ESTIMATED = _COSTS | {"outcomes": _SHARED["features"], "estimator": fields.unread}
_later_bag = fields.either("half", _little_bag, fields.either("times", _listed_bag, _bag))
_LATER_FOREST = _FOREST | {"bags": fields.list_of(_later_bag)}
_LATER_BODIES = {
    "tree": _with_tree(_SHARED, _ESTIMATED),
    "forest": fields.record(_SHARED | _LATER_FOREST | {"trees": _members}, _ESTIMATED),
    "boosted": _LATER_BOOSTED,
}
_VERSIONS = {1: _BODIES, 2: _LATER_BODIES}


def model_of(document: object, known: Known) -> Model[Label]:
    """Undo `document_of`. The models' own constructors check what spans several keys."""
    version, kind, body = _opened(document)
    parts = _VERSIONS[version][kind](body, "$")
    schema = Schema(parts.pop("features"), parts.pop("target"), parts.pop("classes"))
    if (outcomes := parts.pop("outcomes", ())) or "estimator" in parts:
        names = [column.name for column in outcomes]
        estimator = read_estimator(parts.pop("estimator", None), names, known)
        schema = attrs.evolve(schema, estimator=estimator, outcomes=outcomes)
    if kind == "tree":
        return _tree(parts, "$", schema)
    members = parts.pop("trees")
    if kind == "forest":
        return Forest(_trees(members, schema), **parts)
    return Boosted(_trees(members, attrs.evolve(schema, classes=())), schema, **parts)


def _opened(document: object) -> tuple[int, str, dict[str, object]]:
    """The version, the kind of model, and the keys that follow the file's heading."""
    if not isinstance(document, dict) or document.pop("format", None) != "treefold":
        raise FormatError("It is JSON, but not a treefold model.")
    version = fields.whole(document.pop("version", None), "$.version")
    if version > VERSION:
        raise FormatError(
            f"It has format version {version}, and this release reads up to {VERSION}. "
            "Upgrade treefold."
        )
    if version < 1:
        raise fields.unexpected(version, "$.version", "at least 1")
    return version, fields.choice(*_BODIES)(document.pop("model", None), "$.model"), document


def _trees(members: Sequence[dict[str, Any]], schema: Schema[Value]) -> tuple[Tree[Any], ...]:
    return tuple(_tree(member, f"$.trees[{i}]", schema) for i, member in enumerate(members))


def _tree(record: dict[str, Any], place: str, schema: Schema[Value]) -> Tree[Label]:
    costs = record.get("costs")
    if "target" in record:
        schema = attrs.evolve(schema, target=record["target"])
    if "nodes" in record:
        return Tree(read_root(record["nodes"], f"{place}.nodes", schema), schema, costs=costs)
    if costs is not None:
        cost_matrix(costs, schema.classes)
    return packed_tree(read_flat(record["columns"], f"{place}.columns", schema), schema, costs)
