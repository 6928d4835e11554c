"""What the exports that predict need to know about a model."""

from collections.abc import Iterable, Sequence

import attrs
import numpy as np

from treefold._basics.arrays import Floats
from treefold.data.estimator import Estimator
from treefold.data.schema import Column, Label, Numeric, Schema, Value
from treefold.errors import FormatError
from treefold.export.saved.estimators import Unknown
from treefold.inspection.outputs import node_predictions
from treefold.model.costs import TIE, cost_matrix
from treefold.model.ensembles import Boosted, Forest, Model
from treefold.model.flat import Flat
from treefold.model.nodes import Leaf
from treefold.model.tree import Tree, flat_form, packed_tree
from treefold.prediction.links import require_one_output
from treefold.prediction.offsets import offset_of
from treefold.prediction.predictor import can_blend
from treefold.prediction.routing import trees_of, used_features


def exportable(model: Model[Value], export: str) -> Model[Label]:
    """The model itself, or under an estimator the regression model that predicts as it does.

    There is one if a leaf predicts one number, and either nothing is averaged or the estimator
    keeps the default `predictions`, which are the estimates themselves.
    """
    trees = trees_of(model)
    if (estimator := model.schema.estimator) is None:
        return model
    if isinstance(estimator, Unknown):
        estimator.predictions()  # which says how to load it
    numbers = [own for own in map(node_predictions, trees) if own is not None]
    if not numbers or not all(np.isfinite(own).all() for own in numbers):
        raise FormatError(
            f"{export} needs one finite number in each leaf, which {estimator!r} does not "
            "give. Deploy the model with save and load."
        )
    is_averaged = len(trees) > 1 or can_blend(trees[0])
    if is_averaged and type(estimator).predictions is not Estimator.predictions:
        raise FormatError(
            f"{export} would average the leaves' predictions, but {estimator!r} makes its own "
            "from their mean estimates. Export one tree that does not blend missing values, or "
            "deploy the model with save and load."
        )
    schema: Schema[Value] = Schema(model.schema.features, model.schema.target)
    plain = [_predicting(tree, own, schema) for tree, own in zip(trees, numbers, strict=True)]
    return plain[0] if isinstance(model, Tree) else Forest(tuple(plain))


def _predicting(tree: Tree[Value], numbers: Floats, schema: Schema[Value]) -> Tree[Label]:
    flat, unknown = flat_form(tree), np.full((len(numbers), 2), np.nan)
    summaries = flat.summaries._replace(value=numbers.copy(), target=unknown)
    return packed_tree(Flat(flat.rules, summaries), schema)


def summands(model: Model[Value]) -> tuple[Tree[Label], ...]:
    """The trees whose outputs add up. A boosted model's intercept is a first round of leaves."""
    if not isinstance(model, Boosted):
        return trees_of(model)
    require_one_output(model, "This export")
    schema = attrs.evolve(model.schema, classes=())
    return (*(Tree(Leaf(float(start)), schema) for start in model.intercept), *model.trees)


def used_columns(model: Model[Value]) -> list[Column]:
    """The features that are split on, and then the offset if there is one."""
    used, offset = used_features(model), offset_of(model)
    features = [column for column in model.schema.features if column.name in used]
    return features if offset is None else [*features, Numeric(offset)]


def merits(model: Model[Value]) -> Floats:
    """(actual, predicted) negated costs. The class of most merit under a row's shares wins."""
    if model.costs is None:
        return np.eye(len(model.classes))
    return -cost_matrix(model.costs, model.classes)


def slack(model: Model[Value]) -> float:
    """How far short of the best merit an earlier class may fall and still win."""
    return TIE * (1.0 if model.costs is None else max(map(max, model.costs.matrix)))


def common_type(owner: str, values: Sequence[Label], target: str) -> type:
    """The one of str, bool, int and float that a typed column of these values has."""
    if all(isinstance(value, str) for value in values):
        return str
    if all(isinstance(value, bool | np.bool_) for value in values):
        return bool
    if not any(isinstance(value, str) for value in values):
        whole = [int(value) for value in values if isinstance(value, int | np.integer)]
        kind, limit = (int, 2**63 - 1) if len(whole) == len(values) else (float, 2**53)
        if all(abs(value) <= limit for value in whole):
            return kind
    raise FormatError(
        f"{owner!r} mixes text with numbers, or has integers too large for {target}. "
        "Convert the column to text and fit again, or use to_python."
    )


def spare_prefix(names: Iterable[str]) -> str:
    """The start of generated names that are none of the user's `names`."""
    return "_" * (1 + max((len(name) - len(name.lstrip("_")) for name in names), default=0))
