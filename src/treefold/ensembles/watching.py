"""Judging each round of boosting by its loss or a metric, and stopping early."""

import math
from collections.abc import Iterator, Sequence
from typing import Self

import attrs
import numpy as np
from toolz import concat

from treefold._checks.parts import name_of
from treefold._parallel.threads import Threads
from treefold.data.dataset import Dataset
from treefold.data.schema import Value
from treefold.ensembles.rounds import Round
from treefold.ensembles.scores import Scored
from treefold.errors import StrategyError
from treefold.fitting import Run
from treefold.metrics.applying import Measure, Metric, measure, metric_name
from treefold.metrics.direction import perfect_score
from treefold.model.ensembles import Boosted, History
from treefold.model.tree import Tree
from treefold.prediction.links import linked
from treefold.prediction.predict import decisions


@attrs.frozen(eq=False)
class Judge:
    """Gives a set of rows a figure: its mean loss, or a metric of what `model` would predict."""

    model: Boosted[Value]
    data: Dataset[Value]
    metric: Measure | None

    @classmethod
    def of(cls, model: Boosted[Value], data: Dataset[Value], metric: Metric | None) -> Self:
        if metric is None:
            return cls(model, data, None)
        return cls(model, data, measure(metric_name(metric), metric, data))

    def __call__(self, scored: Scored, threads: Threads) -> float:
        if self.metric is None:
            return scored.mean_loss(threads)
        outputs = linked(self.model, np.ascontiguousarray(scored.scores.T))
        soft = self.metric.takes != "predictions"
        figure = self.metric.of(self.data, outputs if soft else decisions(self.model, outputs))
        if not math.isfinite(figure):
            raise StrategyError(f"The metric {self.metric.name} is {figure}. Use a finite one.")
        return figure

    def ideal(self, maximize: bool | None) -> float:
        """The figure to get near."""
        if self.metric is None or maximize is not None:
            return math.inf if maximize else -math.inf
        return perfect_score(self.metric, self.data)


@attrs.frozen(eq=False, kw_only=True)
class Watch:
    """What is recorded after each round, and when to stop.

    Attributes:
        training: Judges the training rows, if their figures are wanted.
        validation: The held-out rows' judge, and those rows before any tree.
        patience: How many rounds may pass with no better figure.
        ideal: Of two figures, the nearer to this is better.
        given: How many of the rounds are an earlier model's, which are always kept.
    """

    training: Judge | None
    validation: tuple[Judge, Scored] | None
    patience: int | None
    ideal: float
    given: int

    def over(
        self, rounds: Iterator[Round], most: int, run: Run
    ) -> tuple[tuple[Tree[float], ...], History]:
        """The trees of the rounds worth keeping, and the figures after every round that ran."""
        kept: list[Sequence[Tree[float]]] = []
        training, validation, best = [], [], 0
        judge, held_out = self.validation or (None, None)
        with run.reporting(most, "Boosting") as advance:
            for last, (trees, scored) in zip(range(most), rounds, strict=False):
                kept.append(trees)
                advance(1)
                if self.training and scored:
                    training.append(self.training(scored, run.threads))
                if judge and held_out:
                    held_out = held_out.plus(trees, run.threads)
                    validation.append(judge(held_out, run.threads))
                    if last < self.given or self._beats(validation[last], validation[best]):
                        best = last
                    if last - best == self.patience:
                        break
        history = History(training=tuple(training), validation=tuple(validation))
        return tuple(concat(kept[: best + 1] if self.patience else kept)), history

    def _beats(self, new: float, old: float) -> bool:
        # On one side of the ideal, figures are compared directly: it may be far off, or infinite.
        if min(new, old) >= self.ideal:
            return new < old
        if max(new, old) <= self.ideal:
            return new > old
        return abs(new - self.ideal) < abs(old - self.ideal)


def history_name(loss: object, metric: Metric | None) -> str:
    """What a history holds. It always ends with the loss's name."""
    return name_of(loss) if metric is None else f"{metric_name(metric)} under {name_of(loss)}"
