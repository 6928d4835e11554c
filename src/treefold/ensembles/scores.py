"""Rows as a loss sees them: their targets, and the scores that the trees so far give them."""

import inspect
from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import Any, Self, cast

import attrs
import numpy as np

from treefold._basics.arrays import Floats, Ints, read_only
from treefold._checks.parts import blaming, keywords_wanted, shaped
from treefold._checks.settings import is_number
from treefold._native.kernel import kernel
from treefold._native.vectors import aligned
from treefold._parallel.threads import Threads
from treefold.criteria import Rows
from treefold.data.dataset import Dataset
from treefold.data.schema import Value
from treefold.errors import DataError, StrategyError
from treefold.losses import Loss, usual_loss
from treefold.losses.intercepts import intercept_beside, score_of_mean
from treefold.losses.protocol import require_coherent
from treefold.model.tree import Tree
from treefold.prediction.batch import add_outputs

_PIECE = 40_000  # scores that stay in cache while a loss works on them
_LARGEST = 1e150  # of a target; gains hold its square


@attrs.frozen(eq=False)
class Scored:
    """`scores` are (score, row), and `y` is as the loss sees it."""

    loss: Loss
    data: Dataset[Value]
    y: Floats
    scores: Floats

    @classmethod
    def of(cls, loss: Loss, data: Dataset[Value], intercept: Sequence[float] = (0.0,)) -> Self:
        _require_suitable(loss, data)
        own = np.arange(len(data.classes))[:, None] == data.y if loss.link == "softmax" else data.y
        count = len(own) if own.ndim == 2 else len(loss.outputs) or 1
        scores = np.zeros((count, len(data))) + np.array(intercept)[:, None] + data.offsets
        return cls(loss, data, read_only(own.astype(np.float64, copy=False)), scores)

    @property
    def weights(self) -> Floats:
        return self.data.weights

    def plus(self, trees: Sequence[Tree[float]], threads: Threads) -> Self:
        """With one round's trees added in."""
        return self.at(add_outputs(trees, self.data.matrix, self.scores, threads))

    def at(self, scores: Floats) -> Self:
        return type(self)(self.loss, self.data, self.y, scores)

    def intercept(self) -> tuple[float, ...]:
        """The constants to start from. The scores so far are the offsets, or else 0."""
        if self.loss.intercept or self.loss.best_shift:
            name = "intercept" if self.loss.intercept else "best_shift"
            return self.shifts(np.arange(len(self.weights)), name)
        if self.loss.outputs:
            return (0.0,) * len(self.scores)
        y = np.atleast_2d(self.y)
        first = y[:, :1]  # taken out first, so that a constant's mean is exact
        mean = first[:, 0] + ((y - first) * self.weights).sum(axis=1) / self.weights.sum()
        if self.scores.any():
            return (intercept_beside(self.loss.link, mean[0], self.scores[0], self.weights),)
        return tuple(score_of_mean(self.loss.link, mean).tolist())

    def shifts(self, rows: Ints, name: str = "best_shift") -> tuple[float, ...]:
        """The constant for each score that the loss's function of this name gives these rows."""
        given = self._asked(getattr(self.loss, name), rows, self.weights[rows])
        shifts = tuple(given) if np.iterable(given) else (given,)
        if len(shifts) != len(self.scores) or not all(map(is_number, shifts)):
            wanted = f"{len(self.scores)} numbers" if len(self.scores) > 1 else "a number"
            raise StrategyError(f"The {name} of {self.loss!r} gave {given!r:.60}, not {wanted}.")
        return tuple(map(float, shifts))

    def terms(self, threads: Threads) -> tuple[Floats, Floats]:
        """Each (score, row)'s tally, and each score's total of them."""
        terms = aligned(self.scores.size, 4).reshape(*self.scores.shape, 4)

        def fill(rows: slice) -> Floats:
            gradient, hessian = self._derivatives(rows)
            totals = np.empty((terms.shape[0], 4))
            if not weigh(gradient, hessian, self.weights, rows.start, terms, totals):
                raise self._unusable(rows, gradient, hessian)
            return totals

        totals: Floats = np.add.reduce(threads.map(fill, self._pieces()))
        return terms, totals

    def descents(self) -> Floats:
        """The (score, row) negative gradients."""
        return -np.hstack([self._derivatives(rows)[0] for rows in self._pieces()])

    def least_hessian(self) -> float:
        """The weighted sum of the hessians, for the score that has the least."""
        parts = (self._derivatives(rows)[1] @ self.weights[rows] for rows in self._pieces())
        return float(np.sum(list(parts), axis=0).min())

    def mean_loss(self, threads: Threads) -> float:
        value = self.loss.value or usual_loss(self.loss.link).value
        assert value is not None
        if self.loss.outputs and not self.loss.value:
            raise StrategyError(
                f"{self.loss!r} has several outputs and no value to record. Declare value=, or "
                "give a metric."
            )

        def total(rows: slice) -> float:
            weights = self.weights[rows]
            with np.errstate(all="ignore"):
                losses = self._asked(value, rows)
            return float((shaped(value, losses, weights.shape, "each row's loss") * weights).sum())

        mean = float(np.sum(threads.map(total, self._pieces())) / self.weights.sum())
        if not is_number(mean):
            raise StrategyError(
                f"The mean of {self.loss!r} is {mean}. Lower the rate, or raise l2."
            )
        return mean

    def _pieces(self) -> list[slice]:
        return _pieces(*self.scores.shape, self.loss.rowwise)

    def _seen(self, rows: slice | Ints) -> Floats:
        scores = self.scores[slice(None) if self.y.ndim == 2 or self.loss.outputs else 0, rows]
        scores.flags.writeable = False
        return scores

    def _asked(self, function: Callable[..., object], rows: slice | Ints, *more: Floats) -> Any:
        """What one of the loss's functions says of some rows."""
        context = {}
        if _reads_extra(function):
            positions = np.arange(*rows.indices(len(self.data))) if type(rows) is slice else rows
            context["extra"] = Rows(self.data, cast(Ints, positions), self.weights[rows]).extra
        return blaming(self.loss, function, self.y[..., rows], self._seen(rows), *more, **context)

    def _derivatives(self, rows: slice) -> list[Floats]:
        """The (score, row) gradient and hessian, as the kernel takes them."""
        shape = self._seen(rows).shape
        with np.errstate(all="ignore"):
            answer: object = self._asked(self.loss.derivatives, rows)
        parts: list[Any]
        match answer:
            case (gradient, float() | int() | np.number() as hessian):
                parts = [gradient, np.full(shape, hessian)]
            case (gradient, hessian):
                parts = [gradient, hessian]
            case _:
                raise StrategyError(
                    f"{self.loss!r} must return a pair: the gradient and the hessian."
                )
        for index, part in enumerate(parts):
            is_plain = type(part) is np.ndarray and part.dtype == float and part.flags.carray
            if not (is_plain and part.shape == shape):
                part = shaped(self.loss, part, shape, "a derivative for each score").copy()
            parts[index] = part if len(shape) == 2 else part[None]
        return parts

    def _unusable(self, rows: slice, gradient: Floats, hessian: Floats) -> StrategyError:
        sound = (abs(gradient) < np.inf) & (hessian >= 0) & (hessian < np.inf)
        where = np.unravel_index(sound.argmin(), sound.shape)
        y = np.broadcast_to(self.y[..., rows], sound.shape)
        return StrategyError(
            f"{self.loss!r} gave the gradient {gradient[where]} and the hessian {hessian[where]} "
            f"for y = {y[where]} and score = {self.scores[:, rows][where]}. Both "
            "must be finite, and the hessian at least 0. If the score has run away, lower the rate."
        )


def _reads_extra(function: Callable[..., object]) -> bool:
    plain = getattr(function, "__func__", function)
    return _has_extra(plain) if inspect.isfunction(plain) else _has_extra.__wrapped__(plain)


@lru_cache(64)  # reading a signature costs as much as a small round's derivatives
def _has_extra(function: Callable[..., object]) -> bool:
    return bool(keywords_wanted(function, ("extra",)))


@lru_cache(64)
def _pieces(scores: int, count: int, rowwise: bool) -> list[slice]:
    """An even number of equal runs of rows, or one. Threads do not decide them."""
    parts = max(round(count / max(_PIECE // scores, 256) / 2) * 2, 1) if rowwise else 1
    return [slice(count * part // parts, count * (part + 1) // parts) for part in range(parts)]


def _require_suitable(loss: Loss, data: Dataset[Value]) -> None:
    require_coherent(loss)
    target, count = data.schema.target, len(data.classes)
    suits = {"logit": count == 2, "softmax": count > 0}.get(loss.link, count == 0)
    if not suits:
        found = f"has {count} classes" if count else "is a number"
        raise StrategyError(
            f"{loss!r} has the {loss.link} link, but target {target!r} {found}. Use another loss, "
            "or read the data with task='classification' or task='regression'."
        )
    if loss.outputs and data.offset is not None:
        raise StrategyError(
            f"{loss!r} has several outputs, so the offset {data.offset!r} belongs to no one score. "
            "Keep that column as extra=, which a loss can read, or take it off the target."
        )
    if loss.link == "softmax" and data.offset is not None:
        raise StrategyError(
            f"{loss!r} has a score for each class, and adding the offset {data.offset!r} to them "
            "all would change nothing. Leave offset out, or use logistic on two classes."
        )
    least, most, (low, high) = data.y.min(), data.y.max(), loss.support
    if not count and (least <= low or most >= high):
        value, need = (least, f"more than {low}") if least <= low else (most, f"less than {high}")
        raise DataError(
            f"Target {target!r} has the value {value}, but {loss!r} needs {need}. Leave such rows "
            "out, or use another loss: Tweedie() allows 0, and squared any number."
        )
    if loss.link == "log" and least < 0:
        raise DataError(
            f"Target {target!r} has the value {least}, but {loss!r} needs 0 or more. "
            "Use the squared loss."
        )
    if (largest := abs(data.y).max() * max(data.weights.sum(), 1)) > _LARGEST:
        raise DataError(
            f"Target {target!r} times the total weight reaches {largest:g}, so its square would "
            "overflow. Divide it by a constant."
        )


@kernel
def weigh(
    gradient: Floats, hessian: Floats, weights: Floats, start: int, terms: Floats, totals: Floats
) -> bool:
    """Also say whether every derivative is usable."""
    usable = True
    for score in range(len(gradient)):
        own, weight_of = terms[score, start:], weights[start:]
        weight = slope = curve = 0.0
        for row in range(gradient.shape[1]):
            own[row, 0], own[row, 1] = 1.0, weight_of[row]
            own[row, 2] = weight_of[row] * gradient[score, row]
            own[row, 3] = weight_of[row] * hessian[score, row]
            weight, slope, curve = weight + own[row, 1], slope + own[row, 2], curve + own[row, 3]
            usable &= hessian[score, row] >= 0
        totals[score, 0], totals[score, 1] = gradient.shape[1], weight
        totals[score, 2], totals[score, 3] = slope, curve
        usable &= abs(slope) + curve < np.inf
    return usable
