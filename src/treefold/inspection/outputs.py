"""What a model says of rows as (row, output) numbers, which can be averaged and explained."""

from typing import cast

import numpy as np

from treefold._basics.arrays import Floats
from treefold._checks.parts import blaming
from treefold.data.schema import Categorical, Label, Schema
from treefold.errors import DataError
from treefold.estimation.plain import estimator_of
from treefold.metrics.applying import is_of_classes
from treefold.model.ensembles import Boosted, Model
from treefold.prediction.predict import predictions_from


def outputs_from(schema: Schema[Label], estimates: Floats, x: Floats) -> Floats:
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


def output_names(model: Model[Label], count: int) -> tuple[Label, ...]:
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
