"""From the leaves that rows reach to a model's probabilities and predictions."""

from collections.abc import Sequence
from typing import assert_never

import attrs
import numpy as np

from treefold.data.schema import Value
from treefold.export.members import merits, slack
from treefold.export.onnx.graph import Graph
from treefold.export.onnx.walk import Entries, Nodes
from treefold.model.ensembles import Boosted, Forest, Link, Model
from treefold.model.tree import Tree
from treefold.prediction.batch import outputs_of
from treefold.prediction.predictor import is_voted


@attrs.frozen
class Ends:
    """Where `walks`, one for each row in each of the `trees`, have ended."""

    graph: Graph
    trees: Sequence[Tree[Value]]
    nodes: Nodes
    entries: Entries
    walks: str

    def outputs(self) -> str:
        """(row, tree, class) probabilities, or (row, tree, 1) numbers."""
        graph, entries, table = self.graph, self.entries, outputs_of(self.trees)
        outputs, width = graph("Gather", table, entries.node), table.shape[1]
        if self.nodes.can_blend:
            parts = graph("Mul", outputs, graph("Unsqueeze", entries.share, [1]))
            places = graph("Expand", graph("Unsqueeze", entries.walk, [1]), [1, width])
            zeros = graph("Expand", 0.0, graph("Concat", self.walks, [width], axis=0))
            outputs = graph("ScatterElements", zeros, places, parts, reduction="add")
        return graph("Reshape", outputs, [-1, len(self.trees), width])

    def classes(self, shares: str) -> str:
        """(row, tree) positions of the class that each tree predicts, given its `outputs`."""
        graph, entries, shape = self.graph, self.entries, [-1, len(self.trees)]
        codes = graph("Gather", self.nodes.flat.summaries.value.astype(np.int64), entries.node)
        if not self.nodes.can_blend:
            return graph("Reshape", codes, shape)
        marked, blank = graph("Where", entries.blended, -1, codes), graph("Expand", 0, self.walks)
        codes = graph("Reshape", graph("ScatterElements", blank, entries.walk, marked), shape)
        return graph("Where", graph("Less", codes, 0), cheapest(graph, shares, self.trees), codes)


def answers(model: Model[Value], ends: Ends) -> tuple[str, str]:
    """The model's (row, 1, class or 1) outputs, and (row, 1) classes' positions or "" for none."""
    graph, each = ends.graph, ends.outputs()
    match model:
        case Tree():
            return each, ends.classes(each) if model.classes else ""
        case Forest():
            if is_voted(model):
                voted = graph("Unsqueeze", ends.classes(each), [2])
                each = graph.cast(graph("Equal", voted, np.arange(len(model.classes))), float)
            count = np.full(len(model.classes) or 1, float(len(model.trees)))
            outputs = graph("Div", _summed(graph, each), count)
        case Boosted():
            by_round = graph("Reshape", each, [-1, 1 + model.rounds, len(model.intercept)])
            outputs = _linked(graph, model.link, _summed(graph, by_round))
        case _:
            assert_never(model)
    return outputs, cheapest(graph, outputs, [model]) if model.classes else ""


def _summed(graph: Graph, terms: str) -> str:
    """The sum along axis 1. Unlike ReduceSum, CumSum adds in order, as `predict` does."""
    return graph("Gather", graph("CumSum", terms, 1), [-1], axis=1)


def _linked(graph: Graph, link: Link, scores: str) -> str:
    match link:
        case "identity":
            return scores
        case "log":
            return graph("Exp", scores)
        case "logit":
            return graph("Softmax", graph("Mul", scores, np.array([0.0, 1.0])))
        case "softmax":
            return graph("Softmax", scores)
        case _:
            assert_never(link)


def cheapest(graph: Graph, shares: str, deciders: Sequence[Model[Value]]) -> str:
    """(row, decider) first classes of least expected cost, from (row, decider, class) shares."""
    worth = shares
    if any(decider.costs for decider in deciders):
        matrices = np.array(list(map(merits, deciders)))
        worth = graph("Squeeze", graph("MatMul", graph("Unsqueeze", shares, [2]), matrices), [2])
    allowance = np.array(list(map(slack, deciders)))[:, None]
    enough = graph("Sub", graph("ReduceMax", worth, [2]), allowance)
    wins = graph.cast(graph("GreaterOrEqual", worth, enough), np.int32)
    return graph("ArgMax", wins, axis=2, keepdims=0)
