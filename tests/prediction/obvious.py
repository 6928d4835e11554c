"""The rules of prediction, written out slowly and recursively."""

import numpy as np

from treefold import Boosted, Forest, Leaf, ThresholdSplit, Tree, children


def branch(node, row):
    value = row[node.feature]
    if value is None:
        return node.missing
    if isinstance(node, ThresholdSplit):
        return 0 if value <= node.threshold else 1
    return next((i for i, b in enumerate(node.branches) if value in b.values), node.missing)


def leaf_output(leaf, classes):
    return np.array([leaf.summary.shares.get(c, 0.0) for c in classes] or [leaf.value])


def node_output(node, row, classes):
    if isinstance(node, Leaf):
        return leaf_output(node, classes)
    below = children(node)
    if branch(node, row) != "blend":
        return node_output(below[branch(node, row)], row, classes)
    weights = [child.summary.weight for child in below]
    return np.average([node_output(c, row, classes) for c in below], axis=0, weights=weights)


def scores(model, row):
    values = [node_output(tree.root, row, ())[0] for tree in model.trees]
    return model.intercept + np.reshape(values, (-1, len(model.intercept))).sum(axis=0)


def output(model, row):
    """Probabilities, or one number."""
    match model:
        case Tree():
            return node_output(model.root, row, model.classes)
        case Forest(voting="majority") if model.classes:
            votes = [prediction(tree, row) for tree in model.trees]
            return np.array([votes.count(label) / len(votes) for label in model.classes])
        case Forest():
            return np.mean([output(tree, row) for tree in model.trees], axis=0)
        case Boosted(link="identity"):
            return scores(model, row)
        case Boosted(link="log"):
            return np.exp(scores(model, row))
    odds = np.exp([0, *scores(model, row)] if model.link == "logit" else scores(model, row))
    return odds / odds.sum()


def prediction(model, row):
    if not model.classes:
        return output(model, row)[0]
    if isinstance(model, Tree):
        node = model.root
        while children(node) and branch(node, row) != "blend":
            node = children(node)[branch(node, row)]
        if isinstance(node, Leaf):
            return node.value
    shares = dict(zip(model.classes, output(model, row), strict=True))
    cost = model.costs.of if model.costs else lambda actual, predicted: actual != predicted
    return min(
        model.classes,
        key=lambda c: round(sum(p * cost(actual=a, predicted=c) for a, p in shares.items()), 9),
    )
