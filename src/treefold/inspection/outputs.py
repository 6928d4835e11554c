"""What a model says of rows as (row, output) numbers, which can be averaged and explained."""

from typing import Any, cast

import numpy as np

from treefold._basics.arrays import Floats
from treefold._checks.parts import blaming
from treefold.data.dataset import Dataset
from treefold.data.schema import Categorical, Label, Schema, Value
from treefold.errors import DataError, FormatError
from treefold.estimation.plain import estimator_of
from treefold.metrics.applying import is_of_classes
from treefold.model.ensembles import Boosted, Model
from treefold.model.tree import Tree
from treefold.prediction.one_row import Values, row_matrix, row_prediction
from treefold.prediction.predict import predict, predictions_from
from treefold.prediction.walker import node_outputs


def outputs_from(schema: Schema[Value], estimates: Floats, x: Floats) -> Floats:
    """The predictions that (row, number) estimates stand for, or for classes the probabilities."""
    estimator = estimator_of(schema)
    if is_of_classes(schema):
        each = blaming(estimator, estimator.probabilities, estimates.T)
        return np.hstack(each) if isinstance(each, list) else cast(Floats, each)
    predictions = predictions_from(schema, estimates, x)
    if predictions.dtype.kind not in "biuf":
        raise DataError(
            f"{estimator!r} predicts no numbers to average. Use permutation_importance."
        )
    return predictions.reshape(len(estimates), -1 if len(estimates) else 1).astype(np.float64)


def outputs_of_nodes(tree: Tree[Value]) -> Floats:
    """(node, output): what each node would say as a leaf. The estimator must read no features."""
    estimates = node_outputs(tree)
    if tree.schema.estimator is None:
        return estimates
    return outputs_from(tree.schema, estimates, np.empty((0, len(estimates))))


def node_predictions(tree: Tree[Value]) -> Floats | None:
    """What each node would predict as a leaf, if that is one number and the same for every row."""
    if is_of_classes(tree.schema) or estimator_of(tree.schema).features:
        return None
    try:
        outputs = outputs_of_nodes(tree)
    except (DataError, FormatError):  # they are no numbers, or the estimator's code was not loaded
        return None
    return outputs[:, 0] if outputs.shape[1] == 1 else None


def bare_rows(schema: Schema[Value], x: Floats) -> Dataset[Label]:
    """Encoded (feature, row) cells as a table to predict."""
    return Dataset(Schema(schema.features), x, np.zeros(x.shape[1]), np.ones(x.shape[1]))


def prediction_for(model: Model[Value], row: Values) -> Any:
    """What `predict_one` gives for an encoded row, under an estimator or not."""
    if model.schema.estimator is None:
        return row_prediction(model, row)
    return predict(model, bare_rows(model.schema, row_matrix(model.schema, row))).tolist()[0]


def output_names(model: Model[Value], count: int) -> tuple[Label, ...]:
    """The classes, or words for each of so many outputs."""
    schema = model.schema
    if isinstance(model, Boosted) and model.outputs:
        return tuple(dict(model.outputs))
    if not schema.outcomes:
        return model.classes or (schema.target,)
    names = [column.name for column in schema.outcomes]
    if is_of_classes(schema):
        columns = (column for column in schema.outcomes if isinstance(column, Categorical))
        names = [f"{column.name} = {value}" for column in columns for value in column.values]
    if len(names) == count:
        return tuple(names)
    return ("prediction",) if count == 1 else tuple(f"prediction {n}" for n in range(count))
