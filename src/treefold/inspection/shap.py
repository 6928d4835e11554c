"""How much each feature moves each prediction: exact SHAP values."""

from collections.abc import Sequence
from typing import assert_never, cast

import attrs
import numpy as np

from treefold._basics.arrays import Array, Floats, frozen
from treefold._basics.pickling import remade
from treefold._display.text import exact_time
from treefold._parallel.threads import Threads
from treefold.data.dataset import Dataset
from treefold.data.encoding import Table, Unseen, encode
from treefold.data.schema import Categorical, Column, Numeric, Schema, Time, Value
from treefold.data.sources import source_of
from treefold.errors import DataError
from treefold.inspection.outputs import bare_rows, output_names, outputs_from, outputs_of_nodes
from treefold.inspection.shap_sums import Group, groups_of, shap_of_sum
from treefold.model.ensembles import Boosted, Forest, Model
from treefold.model.tree import Tree, derived
from treefold.prediction.batch import leaf_indices, threads_for
from treefold.prediction.offsets import offsets_in
from treefold.prediction.predict import predict_estimates
from treefold.prediction.predictor import can_blend, is_voted, node_votes
from treefold.prediction.routing import trees_of, used_features
from treefold.prediction.walker import node_outputs


@remade
@attrs.frozen(eq=False, repr=False)
class ShapValues:
    """The arguments of `shap.Explanation`, under its names. The arrays are read-only.

    A row's `values` and its `base_values` add up to the model's output. Where there is one output,
    the `output` axis is left out.

    Attributes:
        values: (row, feature, output).
        base_values: (row, output): the mean output over the training rows, plus the row's offset.
        data: (row, feature): the cells as the model read them, with NaN for missing.
        feature_names: The features, in order.
        output_names: The classes as text, or words for the outputs; for only one, a string.

    >>> from treefold import cart, fit, load_sample
    >>> data = load_sample("iris")
    >>> shap_values(fit(cart(), data), data)
    <ShapValues: 150 rows, 4 features, 3 outputs>
    """

    values: Floats = attrs.field(converter=frozen)
    base_values: Floats = attrs.field(converter=frozen)
    data: Array = attrs.field(converter=frozen)
    feature_names: tuple[str, ...]
    output_names: tuple[str, ...] | str | None = None

    def __repr__(self) -> str:
        axes = zip(self.values.shape, ("rows", "features", "outputs"), strict=False)
        return f"<ShapValues: {', '.join(f'{size:,} {name}' for size, name in axes)}>"


def shap_values(
    model: Model[Value], table: Table, *, unseen: Unseen = "missing", threads: int | None = None
) -> ShapValues:
    """Each feature's exact Shapley value for each row (path-dependent TreeSHAP).

    A feature that is left out sends the row down every branch, by the training weights. What is
    explained is `predict` for regression, `predict_proba` for classes, and for a boosted model
    `predict_scores`. The options are those of `predict`.

    >>> from treefold import fit, gradient_boosting, load_sample, predict_scores
    >>> data = load_sample("weather")
    >>> model = fit(gradient_boosting(rounds=5), data)
    >>> result = shap_values(model, data)
    >>> total = result.base_values + result.values.sum(axis=1)
    >>> bool(np.allclose(total, predict_scores(model, data)[:, 0]))
    True
    """
    x = _encoded_whole(model, table, unseen)
    if has_blended_votes(model, x):
        raise DataError(
            "A tree of this majority-vote forest blends a row's missing value, and that vote is "
            "no sum over features. Explain attrs.evolve(forest, voting='average') instead."
        )
    with threads_for(x.size * len(trees_of(model)), threads) as team:
        values, base = shap_of_model(model, x, team)
    bases = np.tile(base, (len(values), 1)) + offsets_in(table, model)
    names: tuple[str, ...] | str = _output_names(model, len(base))
    if len(base) == 1 and (isinstance(model, Boosted) or not model.classes):
        values, bases, names = values[:, :, 0], bases[:, 0], names[-1]
    return ShapValues(values, bases, _decoded(x, model.schema), model.schema.names, names)


def _output_names(model: Model[Value], count: int) -> tuple[str, ...]:
    if not isinstance(model, Boosted) or model.link == "softmax":
        return tuple(map(str, output_names(model, count)))
    linked = model.outputs or [(str([model.schema.target, *model.classes][-1]), model.link)]
    prefixes = {"log": "log of ", "logit": "log-odds of "}
    return tuple(prefixes.get(link, "") + name for name, link in linked)


def shap_of_model(model: Model[Value], x: Floats, threads: Threads) -> tuple[Floats, Floats]:
    """The (row, feature, output) values for an encoded matrix, and each output's base value."""
    if (estimator := model.schema.estimator) is not None and estimator.features:
        raise _not_a_sum(estimator)
    sums = derived(model, _sums_of)
    width = 1 if isinstance(model, Boosted) else outputs_of_nodes(trees_of(model)[0]).shape[1]
    parts = [shap_of_sum(groups, x, width, threads) for groups in sums]
    values = parts[0] if len(parts) == 1 else np.concatenate(parts, axis=2)
    base = np.concatenate([sum((g.expected for g in gs), np.zeros(width)) for gs in sums])
    if estimator is not None and x.shape[1]:
        rows = bare_rows(model.schema, x)
        whole = outputs_from(model.schema, predict_estimates(model, rows), x)
        if not np.allclose(base + values.sum(axis=1), whole, 1e-9, 1e-9 * abs(whole).max()):
            raise _not_a_sum(estimator)
    return values, base + model.intercept if isinstance(model, Boosted) else base


def _not_a_sum(estimator: object) -> DataError:
    return DataError(
        f"SHAP values need a prediction that is a mean of the leaves' own, which that of "
        f"{estimator!r:.80} is not. Use partial_dependence or permutation_importance."
    )


def has_blended_votes(model: Model[Value], x: Floats) -> bool:
    """Whether some tree's vote on some row comes from a blend of leaves."""
    blending = filter(can_blend, trees_of(model)) if is_voted(model) else ()
    return any((leaf_indices(tree, x, Threads()) < 0).any() for tree in blending)


def _sums_of(model: Model[Value]) -> Sequence[Sequence[Group]]:
    """The sums of trees that make the model's outputs: one, or one for each boosted score."""
    match model:
        case Tree():
            return [groups_of([model], [outputs_of_nodes(model)])]
        case Forest():
            output = node_votes if is_voted(model) else outputs_of_nodes
            return [groups_of(model.trees, [output(t) / len(model.trees) for t in model.trees])]
        case Boosted():
            count = len(model.intercept)
            by_score = (model.trees[score::count] for score in range(count))
            return [groups_of(trees, list(map(node_outputs, trees))) for trees in by_score]
        case _:
            assert_never(model)


def _encoded_whole(model: Model[Value], table: Table, unseen: Unseen) -> Floats:
    """As for `predict`, but with the unused features that the table has: plots show them too."""
    used, source = used_features(model), source_of(table)
    needed = None if source.bare else used.union(source.names)
    readable = table if isinstance(table, Dataset) else cast(Table, source)
    return encode(readable, model.schema, needed=needed, unseen=unseen)


def _decoded(x: Floats, schema: Schema[Value]) -> Array:
    if all(isinstance(column, Numeric) for column in schema.features):
        return x.T.copy()
    return np.column_stack(list(map(_cells, schema.features, x)))


def _cells(column: Column, values: Floats) -> Array:
    cells, present = values.astype(object), ~np.isnan(values)
    if isinstance(column, Categorical):
        cells[present] = np.array(column.values, object)[values[present].astype(np.intp)]
    elif isinstance(column, Time):
        cells[present] = list(map(exact_time, values[present].tolist()))
    return cells
