"""Predictions of any model."""

from collections.abc import Callable, Hashable, Iterator
from typing import Any, TypeVar, cast, overload

import numpy as np
from numpy.typing import NDArray
from toolz import partition_all

from treefold._basics.arrays import Array, Floats
from treefold._checks.parts import blaming
from treefold._parallel.threads import thread_count
from treefold.data.encoding import (
    Row,
    RowReader,
    Table,
    Unseen,
    encode_as_held,
    row_by_name,
    row_reader,
)
from treefold.data.matrices import Held, Matrix
from treefold.data.schema import AnyLabel, Schema, Value
from treefold.errors import DataError, StrategyError
from treefold.estimation.plain import estimator_of
from treefold.model.costs import cheapest
from treefold.model.ensembles import Boosted, Model
from treefold.model.tree import derived
from treefold.prediction.batch import Block, add_outputs, each_block, threads_for
from treefold.prediction.lazily import is_lazy, lazily
from treefold.prediction.links import linked
from treefold.prediction.offsets import offsets_in
from treefold.prediction.one_row import row_prediction
from treefold.prediction.predictor import (
    block_classes,
    block_outputs,
    block_sums,
    costs_of,
    labels_of,
    model_outputs,
    model_walker,
)
from treefold.prediction.routing import require_model, used_features

A = TypeVar("A", bound=np.generic)


def predict(
    model: Model[Value], table: Table, *, unseen: Unseen = "missing", threads: int | None = None
) -> Array:
    """Each row's class or number, (row, output) if there are several, or what its estimator says.

    Columns are matched by name, or by position for a bare array, and only those that the model
    splits on need be there. A category that training never saw counts as missing, or with
    `unseen="error"` is refused. `threads` (one per core by default) never changes the result.
    A Dask frame gives a lazy Dask series or frame.

    >>> from treefold import fit, id3, load_sample
    >>> data = load_sample("weather")
    >>> predict(fit(id3(), data), data[:3]).tolist()
    ['no', 'no', 'yes']
    """
    if is_lazy(table):
        return cast(Array, lazily(predict, model, table, unseen=unseen, threads=threads))
    if isinstance(model, Boosted) and (model.offset is not None or model.outputs):
        scores = predict_scores(model, table, unseen=unseen, threads=threads)
        return decisions(model, linked(model, scores))
    x = encoded(model, table, unseen)
    if model.schema.estimator is not None:
        return predictions_from(model.schema, _estimates(model, x, threads), x)
    if not model.classes:
        return _filled(np.empty((x.shape[1], 1)), block_outputs, model, x, threads)[:, 0]
    codes = _filled(np.empty(x.shape[1], np.intp), block_classes, model, x, threads)
    return derived(model, labels_of).take(codes)


def predict_proba(
    model: Model[Value], table: Table, *, unseen: Unseen = "missing", threads: int | None = None
) -> Floats:
    """(row, class) probabilities, with the columns in the order of `model.classes`.

    Costs change what `predict` decides, but not these. The options are those of `predict`.

    >>> from treefold import fit, id3, load_sample
    >>> data = load_sample("weather")
    >>> predict_proba(fit(id3(), data), data[:1]).tolist()
    [[1.0, 0.0]]
    """
    require_model(model)
    if is_lazy(table):
        return cast(Floats, lazily(predict_proba, model, table, unseen=unseen, threads=threads))
    if (estimator := model.schema.estimator) is not None:
        estimates = predict_estimates(model, table, unseen=unseen, threads=threads)
        return cast(Floats, blaming(estimator, estimator.probabilities, estimates.T))
    if not model.classes:
        raise DataError(
            f"Target {model.schema.target!r} is a number, so it has no probabilities. Use "
            "predict, or build the data with task='classification'."
        )
    if isinstance(model, Boosted) and model.offset is not None:
        return linked(model, predict_scores(model, table, unseen=unseen, threads=threads))
    x = encoded(model, table, unseen)
    return _filled(np.empty((x.shape[1], len(model.classes))), block_outputs, model, x, threads)


@overload
def predict_one(model: Model[AnyLabel], row: Row, *, unseen: Unseen = "missing") -> AnyLabel: ...
@overload
def predict_one(model: Model[Hashable], row: Row, *, unseen: Unseen = "missing") -> Any: ...
def predict_one(model: Model[Value], row: Row, *, unseen: Unseen = "missing") -> Any:
    """What `predict` gives for one row: a mapping, or the features' values in order.

    >>> from treefold import fit, id3, load_sample
    >>> tree = fit(id3(), load_sample("weather"))
    >>> predict_one(tree, {"outlook": "sunny", "humidity": "high", "windy": None})
    'no'
    """
    require_model(model)
    is_linked = isinstance(model, Boosted) and (model.offset is not None or model.outputs)
    if is_linked or model.schema.outcomes:
        return predict(model, [row_by_name(row, model.schema)], unseen=unseen).tolist()[0]
    return row_prediction(model, derived(model, _reader_of).read(row, unseen))


def predict_estimates(
    model: Model[Value], table: Table, *, unseen: Unseen = "missing", threads: int | None = None
) -> Floats:
    """(row, number): the estimates of the leaves that each row reaches, averaged over the trees.

    For plain classes they are the probabilities, and for a plain number the prediction.

    >>> from treefold import cart, dataset, fit
    >>> data = dataset({"x": [0, 1], "a": ["p", "q"], "b": ["r", "r"]}, ["a", "b"])
    >>> predict_estimates(fit(cart(), data), data).tolist()
    [[1.0, 0.0, 1.0], [0.0, 1.0, 1.0]]
    """
    if isinstance(model, Boosted):
        return linked(model, predict_scores(model, table, unseen=unseen, threads=threads))
    return _estimates(model, encoded(model, table, unseen), threads)


def _estimates(model: Model[Value], x: Held, threads: int | None) -> Floats:
    width = derived(model, model_outputs).shape[1]
    return _filled(np.empty((x.shape[1], width)), block_outputs, model, x, threads)


def predictions_from(schema: Schema[Value], estimates: Floats, x: Held) -> Array:
    """What the schema's estimator makes of (row, number) estimates and (feature, row) cells."""
    estimator = estimator_of(schema)
    read = np.array(list(map(schema.position, estimator.features)), np.intp)
    features = x.floats(read) if isinstance(x, Matrix) else x[read]
    found = np.asarray(blaming(estimator, estimator.predictions, estimates.T, features))
    if found.shape[:1] != (len(estimates),):
        raise StrategyError(
            f"{estimator!r} gave predictions of shape {found.shape} for {len(estimates)} rows. "
            "The rows must come first."
        )
    return found


def _reader_of(model: Model[Value]) -> RowReader:
    return row_reader(model.schema, used_features(model))


def predict_scores(
    model: Boosted[Value], table: Table, *, unseen: Unseen = "missing", threads: int | None = None
) -> Floats:
    """A boosted model's (row, score) sums before the link: its intercept, leaves and offset.

    >>> from treefold import fit, gradient_boosting, load_sample
    >>> data = load_sample("iris")
    >>> predict_scores(fit(gradient_boosting(rounds=2), data), data).shape
    (150, 3)
    """
    _require_boosted(model, "predict_scores")
    x = encoded(model, table, unseen)
    sums = _filled(np.empty((x.shape[1], len(model.intercept))), block_sums, model, x, threads)
    return sums if model.offset is None else sums + offsets_in(table, model)


def predict_by_round(
    model: Boosted[Value],
    table: Table,
    *,
    probabilities: bool = False,
    unseen: Unseen = "missing",
    threads: int | None = None,
) -> Iterator[Array]:
    """What `predict` would give after each round; with `probabilities`, what `predict_proba` would.

    >>> from treefold import fit, gradient_boosting, load_sample
    >>> data = load_sample("iris")
    >>> model = fit(gradient_boosting(rounds=3), data)
    >>> [len(labels) for labels in predict_by_round(model, data)]
    [150, 150, 150]
    """
    _require_boosted(model, "predict_by_round")
    if probabilities and not model.classes:
        raise DataError(f"Target {model.schema.target!r} is a number, so it has no probabilities.")
    # Checked and copied now: the caller may change the table before the last round is asked for.
    x, offsets = encoded(model, table, unseen), offsets_in(table, model)
    x = x if isinstance(x, Matrix) else x.copy()
    rounds = _round_outputs(model, x, offsets, thread_count(threads))
    return rounds if probabilities else (decisions(model, outputs) for outputs in rounds)


def decisions(model: Model[Value], outputs: Floats) -> Array:
    """The classes or numbers that (row, class) probabilities or (row, output) numbers stand for."""
    if not model.classes:
        return outputs[:, 0].copy() if outputs.shape[1] == 1 else outputs
    return derived(model, labels_of).take(cheapest(outputs, derived(model, costs_of)))


def encoded(model: Model[Value], table: Table, unseen: Unseen) -> Held:
    """The table as a (feature, row) matrix, read for the columns that the model splits on."""
    needed = used_features(model)
    return encode_as_held(table, model.schema, needed=needed, unseen=unseen)


def _filled(
    result: NDArray[A],
    answer: Callable[[Model[Value], Block], Array],
    model: Model[Value],
    x: Held,
    threads: int | None,
) -> NDArray[A]:
    def fill(rows: slice, block: Block) -> None:
        result[rows] = answer(model, block)

    walker = derived(model, model_walker)
    with threads_for(len(result) * len(walker.roots), threads) as team:
        each_block(walker, x, team, fill, width=len(model.classes))
    return result


def _round_outputs(
    model: Boosted[Value], x: Held, offsets: Floats, threads: int
) -> Iterator[Floats]:
    scores = np.array(model.intercept, np.float64)[:, None].repeat(x.shape[1], axis=1)
    for trees in partition_all(len(scores), model.trees):
        with threads_for(scores.size, threads) as team:
            scores = add_outputs(trees, x, scores, team)
        yield linked(model, np.ascontiguousarray(scores.T) + offsets)


def _require_boosted(model: object, verb: str) -> None:
    if not isinstance(model, Boosted):
        raise DataError(
            f"{verb} needs a model from gradient_boosting, not a {type(model).__name__}. "
            "Use predict or predict_proba."
        )
