"""The source of a module: `template.py`, with a model in place of its last lines."""

from collections.abc import Iterator
from importlib import resources
from typing import assert_never

import numpy as np

from treefold.data.schema import Categorical, Column, Numeric, Time, Value
from treefold.errors import FormatError
from treefold.export.members import exportable, merits, slack, summands, used_columns
from treefold.export.numbering import numbered
from treefold.model.ensembles import Boosted, Forest, Model
from treefold.model.nodes import Leaf, Node, Split, ThresholdSplit
from treefold.model.tree import Tree
from treefold.model.wording import in_order
from treefold.prediction.offsets import offset_of
from treefold.prediction.one_row import leaf_shares
from treefold.prediction.routing import blend_shares


def to_python(model: Model[Value]) -> str:
    """The source of a module with `predict(row)` and `predict_proba(row)` for this model.

    The module imports only the standard library, and takes rows as `predict_one` does.

    >>> from treefold import from_dict
    >>> module = {}
    >>> exec(to_python(from_dict({"age": {"<= 17": "minor", "> 17": "adult"}})), module)
    >>> module["predict"]({"age": 30}), module["predict_proba"]([30])
    ('adult', [1.0, 0.0])
    """
    model = exportable(model, "to_python")
    offset = offset_of(model)
    lines = [
        _code(),
        f"FEATURES = {_literal(model.schema.names)}",
        "NEEDED = {",
        *(f"    {_literal(column.name)}: {_kind(column)}," for column in used_columns(model)),
        "}",
        f"OFFSET = {'None' if offset is None else _literal(offset)}",
        f"CLASSES = {_literal(model.classes)}",
        f"POOLING = {_literal(_pooling(model))}",
        f"DECISION = {_decision(model)}",
        "TREES = [",
        *(line for tree in summands(model) for line in _tree_lines(tree)),
        "]\n",
    ]
    return "\n".join(lines)


def _code() -> str:
    """The template without its model, and with the code of `matching` where it imports that."""
    template = _text("treefold.export.python", "template.py").partition("\nFEATURES: ")[0]
    head, _, rest = template.partition("\nfrom treefold.data.matching import (")
    matching = _text("treefold.data", "matching.py").partition("import annotations\n")[2]
    return head + matching + rest.partition(")\n")[2]


def _text(package: str, name: str) -> str:
    return resources.files(package).joinpath(name).read_text(encoding="utf-8")


def _kind(column: Column) -> str:
    match column:
        case Numeric():
            return repr("number")
        case Time():
            return repr("time")
        case Categorical(_, values):
            return _call("Matcher", values)
        case _:
            assert_never(column)


def _pooling(model: Model[Value]) -> str:
    match model:
        case Tree():
            return "single"
        case Forest():
            return model.voting if model.classes else "average"
        case Boosted():
            return model.link
        case _:
            assert_never(model)


def _decision(model: Model[Value]) -> str:
    if not model.classes:
        return "None"
    if model.costs is None:
        return _call("Decision", slack(model))
    return _call("Decision", slack(model), merits(model).T.tolist())


def _tree_lines(tree: Tree[Value]) -> Iterator[str]:
    yield f"    Tree({_decision(tree)}, ["
    for position, (node, children) in enumerate(numbered(tree.root)):
        yield f"        {_node(node, tuple(children), tree)},  # {position}"
    yield "    ]),"


def _node(node: Node[Value], children: tuple[int, ...], tree: Tree[Value]) -> str:
    test: object
    match node:
        case Leaf(value) if not tree.classes:
            return _call("Leaf", float(value))
        case Leaf(value):
            shares = leaf_shares(node)
            in_class_order = tuple(shares.get(label, 0.0) for label in tree.classes)
            return _call("Leaf", tree.classes.index(value), in_class_order)
        case ThresholdSplit():
            test = node.threshold
        case Split(feature, branches):
            listed = (in_order(tree.schema[feature], branch.values) for branch in branches)
            test = {value: branch for branch, values in enumerate(listed) for value in values}
        case _:
            assert_never(node)
    missing = dict(blend_shares(node)) if node.missing == "blend" else node.missing
    return _call("Split", node.feature, test, children, missing)


def _call(name: str, *arguments: object) -> str:
    return f"{name}({', '.join(map(_literal, arguments))})"


def _literal(value: object) -> str:
    """Source for plain data. Only the built-in types' own `repr` is trusted to be a literal."""
    match value:
        case np.generic():
            return _literal(value.item())
        case tuple() | list():
            return f"({', '.join(map(_literal, value))}{',' if len(value) == 1 else ''})"
        case dict():
            return "{" + ", ".join(f"{_literal(k)}: {_literal(v)}" for k, v in value.items()) + "}"
    for kind in (str, bool, int, float):
        if isinstance(value, kind):
            return kind.__repr__(value)  # an infinity is `inf`, which the module imports
    raise FormatError(f"The model holds {value!r}, which has no literal. Use text or numbers.")
