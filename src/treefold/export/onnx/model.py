"""The whole ONNX model: a named input for each column, and the outputs."""

from collections.abc import Sequence

import numpy as np

from treefold._basics.arrays import Array
from treefold.data.schema import Categorical, Column, Label, Value
from treefold.errors import FormatError
from treefold.export.members import common_type, spare_prefix, summands, used_columns
from treefold.export.onnx.graph import Graph, ModelProto, Shape
from treefold.export.onnx.outputs import Ends, answers
from treefold.export.onnx.walk import Nodes, walked
from treefold.model.ensembles import Model
from treefold.prediction.offsets import offset_of

_RESERVED = ("", "prediction", "probabilities")


def onnx_model(model: Model[Value]) -> ModelProto:
    if (offset := offset_of(model)) is not None:
        raise FormatError(
            f"An ONNX model cannot add the offset {offset!r}. Export attrs.evolve(model, "
            "offset=None), which predicts at an offset of 0; under the log link, multiply that "
            "by the exposure."
        )
    columns = _input_columns(model)
    graph, trees = Graph(spare_prefix(model.schema.names)), summands(model)
    inputs = {column.name: _input_type(column) for column in columns}
    encoded = [_encoded(graph, column, inputs[column.name]) for column in columns]
    x = graph("Concat", *(graph("Unsqueeze", each, [1]) for each in encoded), axis=1)
    nodes = Nodes.of(trees)
    entries = walked(graph, nodes, x, [model.schema.position(name) for name in inputs])
    walks = graph("Mul", graph("Shape", x, end=1), len(trees))
    outputs, codes = answers(model, Ends(graph, trees, nodes, entries, walks))
    return graph.model(inputs, _ports(graph, model, outputs, codes))


def _input_columns(model: Model[Value]) -> list[Column]:
    """A model with no splits still needs one column, to tell how many rows there are."""
    columns = used_columns(model) or list(model.schema.features[:1])
    if not columns:
        raise FormatError("An ONNX model needs an input. Give the schema at least one feature.")
    for name in (column.name for column in columns if column.name in _RESERVED):
        raise FormatError(f"An ONNX input cannot be called {name!r}. Rename the column and refit.")
    return columns


def _input_type(column: Column) -> type:
    """Strings for text, and doubles for the rest, because integers and booleans have no NaN."""
    if not isinstance(column, Categorical):
        return float
    if common_type(column.name, column.values, "ONNX") is str:
        return str
    return common_type(column.name, [0.0, *column.values], "ONNX")


def _encoded(graph: Graph, column: Column, kind: type) -> str:
    """Numbers, or the codes of categories; NaN is missing."""
    if not isinstance(column, Categorical):
        return column.name
    codes = np.arange(len(column.values), dtype=np.float64)
    return graph.looked_up(column.name, _typed(column.values, kind), codes, np.nan)


def _typed(labels: Sequence[Label], kind: type) -> Array:
    return np.array(labels, object if kind is str else kind)


def _ports(
    graph: Graph, model: Model[Value], outputs: str, codes: str
) -> dict[str, tuple[str, type, Shape]]:
    if not model.classes:
        return {"prediction": (graph("Reshape", outputs, [-1]), float, [])}
    kind, count = common_type(model.schema.target, model.classes, "ONNX"), len(model.classes)
    labels = graph("Gather", _typed(model.classes, kind), graph("Reshape", codes, [-1]))
    shares = graph("Reshape", outputs, [-1, count])
    return {"prediction": (labels, kind, []), "probabilities": (shares, float, [count])}
