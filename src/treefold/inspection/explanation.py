"""Why a model predicts what it does for one row."""

from collections.abc import Iterator, Mapping
from typing import Literal, overload

import attrs

from treefold._parallel.threads import Threads
from treefold.data.encoding import Row, Unseen, encode_row, row_by_name
from treefold.data.schema import L, Label, Schema, Value
from treefold.data.values import as_label, plain
from treefold.errors import DataError
from treefold.inspection.explanation_results import (
    Contribution,
    EnsembleExplanation,
    Route,
    Step,
    TreeExplanation,
)
from treefold.inspection.outputs import node_predictions, prediction_for
from treefold.inspection.shap import has_blended_votes, shap_of_model
from treefold.model.ensembles import Boosted, Forest, Model
from treefold.model.nodes import Leaf, Node, Split, children
from treefold.model.tree import Tree
from treefold.model.wording import branch_conditions, in_order, is_presence_test, label_text
from treefold.prediction.links import require_one_output
from treefold.prediction.offsets import offsets_in
from treefold.prediction.one_row import Values, row_matrix, row_outputs
from treefold.prediction.predictor import is_voted
from treefold.prediction.routing import AnySplit, branch_shares, listed_branch, used_features


@overload
def explain(model: Tree[L], row: Row, *, unseen: Unseen = "missing") -> TreeExplanation[L]: ...
@overload
def explain(
    model: Forest[L] | Boosted[L], row: Row, *, unseen: Unseen = "missing"
) -> EnsembleExplanation[L]: ...
def explain(
    model: Model[L], row: Row, *, unseen: Unseen = "missing"
) -> TreeExplanation[L] | EnsembleExplanation[L]:
    """The reasons for `predict_one(model, row)`. Print the result.

    For a tree they are the splits that the row passes, and for an ensemble its SHAP values.

    >>> from treefold import fit, id3, load_sample
    >>> tree = fit(id3(), load_sample("weather"))
    >>> print(explain(tree, {"outlook": "sunny", "humidity": "high", "windy": None}))
    play: no (probability 100%)
      outlook = sunny
      humidity = high
      → no (3 training rows: no 100%)
    """
    require_one_output(model, "explain")
    needed = used_features(model)
    cells = {str(name): cell for name, cell in row_by_name(row, model.schema).items()}
    if isinstance(model, Boosted) and model.offset is not None:
        start = model.intercept[0] + offsets_in([cells], model).item()
        model = attrs.evolve(model, intercept=(start,), offset=None)
    values = encode_row(cells, model.schema, needed=needed, unseen=unseen)
    own = {name: _own_value(cells[name]) if v is None else v for name, v in values.items()}
    prediction = prediction_for(model, values)
    shares = tuple(row_outputs(model, values)[0].tolist()) if model.classes else ()
    if isinstance(model, Tree):
        return TreeExplanation(prediction, shares, tuple(_routes(model, values, own)), model.schema)
    output, base, amounts = _attribution(model, values, prediction)
    moved = (Contribution(name, own[name], amounts[name]) for name in values if amounts[name])
    ranked = tuple(sorted(moved, key=lambda contribution: -abs(contribution.amount)))
    return EnsembleExplanation(prediction, shares, output, base, ranked, model.schema)


def _own_value(cell: object) -> Label | None:
    """A cell that the model reads as missing: None, or a category that it never saw."""
    value = plain(cell)
    return None if value is None else as_label(value)


def _routes(tree: Tree[L], values: Values, own: Values) -> Iterator[Route[L]]:
    steps: list[Step] = []
    waiting: list[tuple[Node[L], float, int, list[Step]]] = [(tree.root, 1.0, 0, [])]
    while waiting:
        node, share, depth, last = waiting.pop()
        steps[depth:] = last
        if isinstance(node, Leaf):
            yield Route(tuple(steps), node, share)
            continue
        for step in reversed(_steps(node, tree.schema, values[node.feature], own[node.feature])):
            waiting.append((children(node)[step.branch], share * step.share, len(steps), [step]))


def _steps(
    node: AnySplit, schema: Schema[Value], value: Label | None, own: Label | None
) -> list[Step]:
    def listed(branch: int) -> tuple[Label, ...]:
        if not isinstance(node, Split) or is_presence:
            return ()
        return tuple(in_order(schema[node.feature], node.branches[branch].values))

    conditions, is_presence = branch_conditions(node, schema), is_presence_test(node, schema)
    fallback: Literal["missing", "unseen", "unlisted"] | None = None
    if listed_branch(node, value) is None:
        fallback = "missing" if own is None else "unseen" if value is None else "unlisted"
    blended = fallback is not None and node.missing == "blend"
    return [
        Step(node.feature, own, conditions[i], i, fallback, blended, share, categories=listed(i))
        for i, share in branch_shares(node, value)
    ]


def _attribution(
    model: Forest[L] | Boosted[L], values: Values, prediction: L
) -> tuple[str, float, Mapping[str, float]]:
    """What is explained, its base value, and each feature's SHAP value."""
    x = row_matrix(model.schema, values)
    if isinstance(model, Forest) and has_blended_votes(model, x):
        model = attrs.evolve(model, voting="average")
    amounts, bases = shap_of_model(model, x, Threads())
    if (estimator := model.schema.estimator) and node_predictions(model.trees[0]) is None:
        raise DataError(
            f"explain takes a forest that predicts one number, and that of {estimator!r} does "
            "not. Use shap_values, or explain one of its trees."
        )
    output = model.classes.index(prediction) if model.classes else 0
    sign = 1.0
    if isinstance(model, Boosted) and model.link == "logit":
        output, sign = 0, 1.0 if output else -1.0
    by_name = zip(model.schema.names, (sign * amounts[0, :, output]).tolist(), strict=True)
    return _output_name(model, prediction), sign * float(bases[output]), dict(by_name)


def _output_name(model: Forest[L] | Boosted[L], prediction: L) -> str:
    if model.schema.estimator is not None:
        return "prediction"
    subject = label_text(prediction if model.classes else model.schema.target)
    if isinstance(model, Boosted):
        names = {"identity": "", "log": "log of ", "logit": "log-odds of ", "softmax": "score of "}
        return names[model.link] + subject
    if is_voted(model):
        return f"share of votes for {subject}"
    return f"mean probability of {subject}" if model.classes else subject
