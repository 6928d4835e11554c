"""The laws of an estimator."""

import pickle
import sys
import tempfile
from functools import partial
from itertools import pairwise
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from treefold._basics.arrays import Array, Bools, Floats, Ints
from treefold._checks.parts import blaming, decided, shaped
from treefold.criteria import Rows, Statistics
from treefold.data.dataset import Dataset
from treefold.data.estimator import Estimator, risks
from treefold.data.outcomes import estimating
from treefold.data.schema import Value
from treefold.errors import TreefoldError
from treefold.export.files import load, save
from treefold.fitting import fit
from treefold.prediction.predict import predict
from treefold.recipes import cart
from treefold.stopping import MaxDepth
from treefold.testing.checking import Broken, check, drawn_from


def check_estimator(
    estimator: Estimator[Any], data: Dataset[Any], *, counts_rows: bool = False, examples: int = 50
) -> None:
    """Raise an `AssertionError` with the smallest counter-example if an estimator breaks a law.

    The laws, tried on samples of the data's rows:

    - Each method gives the shape that it should. No statistic or estimate is infinite.
    - The nodes of a batch do not affect each other.
    - The order of a node's rows does not matter.
    - A weight of 2 is the same as a repeated row.
    - A row's risk is finite. It and the row's prediction owe nothing to other rows, or to weights.
    - A value is frozen and hashable, and equal numbers give equal values.
    - The parts of a pure node are pure, or at least have no less risk than it has.
    - A tree is the same after `save` and `load`, and after pickling if the class is in a module.

    Args:
        estimator: The estimator to check.
        data: Has its columns, in the target or as extra ones.
        counts_rows: Whether it is meant to count rows, and so to tell a repeat from a weight.
        examples: How many samples to try.

    >>> import attrs
    >>> from treefold import dataset
    >>> from treefold.estimators import Numbers
    >>> @attrs.frozen
    ... class Unweighted(Numbers):
    ...     def estimates(self, rows):
    ...         return [rows.totals(rows.target) / np.diff(rows.starts)]
    >>> check_estimator(Unweighted("y"), dataset({"x": [1, 2, 3], "y": [0.5, 1.0, 4.0]}, "y"))
    Traceback (most recent call last):
    AssertionError: Unweighted(column='y') breaks a law. A weight of 2 must be the same as...
    """
    data = estimating(data, estimator)
    suited: Any = data.schema.estimator
    check(estimator, partial(_laws, suited, counts_rows), drawn_from(data, max_rows=30), examples)
    try:
        _lasts(suited, data)
    except (Broken, TreefoldError) as error:
        raise AssertionError(f"{estimator!r} breaks a law. {error}") from error.__cause__


class _Node(NamedTuple):
    """All that an estimator says of one node."""

    statistics: Floats  # (statistic, row)
    estimates: Floats
    details: Floats
    is_pure: Bools


def _asked(estimator: Estimator[Any], rows: Rows) -> list[_Node]:
    count = len(rows.starts) - 1
    statistics = Statistics(estimator.statistics)(rows)
    found = blaming(estimator, lambda: np.asarray(estimator.estimates(rows)))
    shape = (max(len(found), 1) if found.ndim == 2 else 1, count)
    estimates = shaped(estimator, found, shape, "the (number, node) estimates")
    if np.isinf(estimates).any():
        raise Broken("No estimate may be infinite. Give NaN, for the parent's estimate.")
    pure = blaming(estimator, estimator.is_pure, rows)
    pure = decided(estimator, pure, (count,), "whether each node is_pure")
    given = blaming(estimator, estimator.details, rows)
    details = [()] * count if given is None else given
    if len(details) != count:
        raise Broken(f"There must be details for each of {count} nodes, not for {len(details)}.")
    return [
        _Node(statistics[:, a:b], estimates[:, node], np.ravel(details[node]), pure[node])
        for node, (a, b) in enumerate(pairwise(rows.starts.tolist()))
    ]


def _laws(estimator: Estimator[Any], counts_rows: bool, data: Dataset[Value]) -> None:
    def rows(at: Ints, times: Floats | float = 1.0, starts: Ints | None = None) -> Rows:
        return Rows(data, at, data.weights[at] * times, starts)

    def alone(at: Ints, times: Array | float = 1.0) -> _Node:
        return _asked(estimator, rows(at, times))[0]

    every = np.arange(count := len(data))
    starts = np.unique([0, count // 4, count // 2, count])
    parts = np.split(every, starts[1:-1])
    with np.errstate(all="ignore"):
        whole, batch = alone(every), _asked(estimator, rows(every, starts=starts))
        for part, node in zip(parts, batch, strict=True):
            _require_same("The nodes of a batch must not affect each other", alone(part), node)
        turned = alone(order := np.roll(every[::-1], count // 3))
        moved = whole._replace(statistics=whole.statistics[:, order])
        _require_same("The order of a node's rows must not matter", moved, turned)
        heavy, repeated = alone(every, 2.0 - every % 2), alone(np.append(every, every[::2]))
        sums = repeated.statistics[:, :count].copy()
        sums[:, ::2] += repeated.statistics[:, count:]
        repeated = repeated._replace(statistics=sums)
        if not counts_rows:
            _require_same("A weight of 2 must be the same as a repeated row", heavy, repeated)
        if np.isnan(whole.estimates).any():
            return
        _value_laws(estimator, whole)
        filled = [np.where(np.isnan(n.estimates), whole.estimates, n.estimates) for n in batch]
        own = np.array(filled).T.repeat(np.diff(starts), axis=1)
        _row_laws(estimator, rows(every), rows(every[-1:], 3.0), own)
        if whole.is_pure and not all(node.is_pure for node in batch):
            before, after = (
                risks(estimator, rows(every), estimates) @ data.weights
                for estimates in (whole.estimates[:, None].repeat(count, axis=1), own)
            )
            if after < before and not _is_close(after, before):
                raise Broken(
                    f"The parts of a pure node must be pure, or gain nothing, but cuts before the "
                    f"rows {starts[1:-1].tolist()} take the risk from {before:g} to {after:g}."
                )


def _row_laws(estimator: Estimator[Any], rows: Rows, last: Rows, estimates: Floats) -> None:
    def predictions(own: Rows) -> Array:
        features = np.array(list(map(own.feature, estimator.features))).reshape(-1, len(own))
        found = blaming(estimator, estimator.predictions, estimates[:, -len(own) :], features)
        if np.shape(found)[:1] != (len(own),):
            raise Broken(f"Predictions must have the rows first, not the shape {np.shape(found)}.")
        return np.asarray(found)

    if not np.isfinite(each := risks(estimator, rows, estimates)).all():
        raise Broken(f"Each row's risk must be finite, but they are {each.tolist()}.")
    for name, among, apart in (
        ("risk", each[-1], risks(estimator, last, estimates[:, -1:])[0]),
        ("prediction", predictions(rows)[-1], predictions(last)[0]),
    ):
        if not _is_close(among, apart):
            raise Broken(
                f"A row's {name} must owe nothing to other rows or to weights, but the last row's "
                f"is {among}, and {apart} if it is alone and three times as heavy."
            )


def _value_laws(estimator: Estimator[Any], node: _Node) -> None:
    numbers = tuple(node.estimates.tolist()), tuple(map(float, node.details))
    value, again = (blaming(estimator, estimator.value, *numbers) for _ in range(2))
    try:
        is_steady = hash(value) == hash(again) and value == again
    except TypeError as error:
        raise Broken(
            f"A value must be hashable ({error}). Use tuples, and @attrs.frozen."
        ) from None
    if not is_steady:
        raise Broken(f"Equal numbers must give equal values, but {value!r} is not {again!r}.")
    for name in [*getattr(value, "__dict__", ()), *getattr(value, "__slots__", ())]:
        try:
            setattr(value, name, getattr(value, name))
        except (AttributeError, TypeError):
            continue
        raise Broken(f"A value must be frozen, but its {name} can be set. Use @attrs.frozen.")


def _lasts(estimator: Estimator[Any], data: Dataset[Value]) -> None:
    tree = fit(cart(stop=MaxDepth(2)), data, threads=1, progress=False)
    kind, copies = type(estimator), {}
    if getattr(sys.modules.get(kind.__module__), kind.__name__, None) is kind:
        try:
            copies["pickling"] = pickle.loads(pickle.dumps(tree))
        except (pickle.PickleError, AttributeError, TypeError) as error:
            raise Broken(f"It must pickle ({error}). Give it plain settings.") from error
    with tempfile.TemporaryDirectory() as folder:
        save(tree, path := Path(folder) / "tree.json")
        copies["save and load"] = load(path, estimators=[kind])
    for way, copy in copies.items():
        if copy != tree or not _is_close(predict(copy, data), predict(tree, data)):
            raise Broken(
                f"A tree must be the same after {way}, but its estimator came back as "
                f"{copy.schema.estimator!r}. Keep all of its settings in fields, as tuples."
            )


def _require_same(law: str, first: _Node, second: _Node) -> None:
    for name, ours, theirs in zip(_Node._fields, first, second, strict=True):
        if not _is_close(ours, theirs):
            raise Broken(f"{law}, but {name} gave {ours.tolist()} and then {theirs.tolist()}.")


def _is_close(first: object, second: object) -> bool:
    """But for rounding, which is judged by the largest of the numbers, or by 1."""
    ours, theirs = np.asarray(first), np.asarray(second)
    if ours.shape != theirs.shape or "f" not in (ours.dtype.kind, theirs.dtype.kind):
        return np.array_equal(ours, theirs)
    scale = abs(ours[np.isfinite(ours)]).max(initial=1.0)
    return np.allclose(ours, theirs, rtol=1e-6, atol=1e-9 * scale, equal_nan=True)
