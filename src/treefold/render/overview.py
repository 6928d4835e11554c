"""How a model uses its trees, in a few lines."""

from collections.abc import Sequence
from typing import assert_never

from treefold._display.text import counted, exact_number
from treefold.data.schema import Label, Value
from treefold.model.ensembles import Boosted, Forest, Model
from treefold.model.tree import Tree, flat_form
from treefold.model.wording import label_text

_MOST_CLASSES = 8
_SUM = "the intercept plus one leaf from each tree"


def overview(model: Forest[Value] | Boosted[Value]) -> list[str]:
    """A heading, the trees' sizes, and how they make a prediction."""
    target = label_text(model.schema.target) + _listed(model.classes)
    trees = counted(len(model.trees), "tree")
    match model:
        case Forest():
            heading = f"Forest of {trees} for {target}"
            return [heading, *_sizes(model.trees), *_estimator(model), _pooling(model)]
        case Boosted():
            heading = f"Boosted model of {trees} in {counted(model.rounds, 'round')} for {target}"
            return [heading, *_sizes(model.trees), *_adding(model)]
        case _:
            assert_never(model)


def _listed(classes: Sequence[Label]) -> str:
    if len(classes) > _MOST_CLASSES:
        return f" ({len(classes):,} classes)"
    return f" ({', '.join(map(label_text, classes))})" if classes else ""


def _sizes(trees: Sequence[Tree[Value]]) -> list[str]:
    if not trees:
        return []
    flats = [flat_form(tree) for tree in trees]
    leaves = _range([int((flat.rules.feature < 0).sum()) for flat in flats])
    return [f"leaves per tree: {leaves}; depth: {_range([flat.depth for flat in flats])}"]


def _range(counts: Sequence[int]) -> str:
    low, high = min(counts), max(counts)
    return f"{low:,}" if low == high else f"{low:,} to {high:,}"


def _estimator(model: Model[Value]) -> list[str]:
    estimator = model.schema.estimator
    return [] if estimator is None else [f"estimator: {label_text(repr(estimator))}"]


def _pooling(forest: Forest[Value]) -> str:
    if forest.schema.estimator is not None:
        return "prediction: from the mean of the trees' estimates"
    if not forest.classes:
        return "prediction: the mean of the trees' values"
    pooled = "votes" if forest.voting == "majority" else "mean probabilities"
    return f"prediction: the {'cheapest' if forest.costs else 'top'} class by the trees' {pooled}"


def _adding(model: Boosted[Value]) -> list[str]:
    intercepts = [exact_number(number) for number in model.intercept]
    if model.outputs:
        starts = (f"{_score_name(model, at)} {number}" for at, number in enumerate(intercepts))
        return [
            "each output: its intercept plus one leaf from each of its trees",
            "intercept: " + ", ".join(starts),
        ]
    if model.link != "softmax":
        offset = [] if model.offset is None else [f"offset, added too: {label_text(model.offset)}"]
        return [f"{_score_name(model, 0)}: {_SUM}", f"intercept: {intercepts[0]}", *offset]
    named = zip(map(label_text, model.classes), intercepts, strict=True)
    return [
        "each class's softmax score: its intercept plus one leaf from each of its trees",
        "intercept: " + ", ".join(f"{label} {number}" for label, number in named),
    ]


def _score_name(model: Boosted[Value], score: int) -> str:
    if model.outputs:
        name, link = model.outputs[score]
        return f"log of {label_text(name)}" if link == "log" else label_text(name)
    match model.link:
        case "identity":
            return "prediction"
        case "log":
            return "log of the prediction"
        case "logit":
            return f"log-odds of {label_text(model.classes[1])}"
        case "softmax":
            return f"softmax score of {label_text(model.classes[score])}"
        case _:
            assert_never(model.link)


def role_of(model: Model[Value], position: int) -> list[str]:
    """What a picture of one tree must say about the model that it belongs to."""
    match model:
        case Tree():
            return ["leaves predict the class of least cost"] if model.costs else _estimator(model)
        case Forest():
            forest = f"a forest of {counted(len(model.trees), 'tree')}"
            return [f"tree {position} of {forest}", *_estimator(model), _pooling(model)]
        case Boosted():
            score = position % len(model.intercept)
            return [
                f"tree {position} of a boosted model of {counted(len(model.trees), 'tree')}",
                f"{_score_name(model, score)}: the intercept plus one leaf from each round",
                f"intercept: {exact_number(model.intercept[score])}",
            ]
        case _:
            assert_never(model)
