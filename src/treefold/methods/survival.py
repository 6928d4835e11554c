"""Survival trees: log-rank splits (Segal, 1988), and a Kaplan–Meier curve in each leaf."""

import math
from collections.abc import Sequence
from typing import Any, Literal, Self, overload

import attrs
import numpy as np
from numpy.typing import ArrayLike

from treefold import DataError, Forest, Label, Table, Tree
from treefold.criteria import Rows
from treefold.estimators import Bools, Estimator, Floats, leaf_means
from treefold.methods.log_rank import LogRank, kaplan_meier, life_table, padded
from treefold.methods.survival_metrics import checked_times, concordance

_KNOTS = 32
_WORDS = dict.fromkeys(["true", "t", "yes", "y"], "1") | dict.fromkeys(
    ["false", "f", "no", "n"], "0"
)


@attrs.frozen(repr=False)
class Curve:
    """A leaf's Kaplan–Meier curve. Call it with times for the chances of outliving them.

    Attributes:
        times: When it steps down, in order.
        survival: Its height from each of those times on. Before the first it is 1.
        risk: The leaf's rate of events, where that of all the training rows is about 1.

    >>> curve = Curve((2.0, 5.0), (0.75, 0.25), risk=1.5)
    >>> curve([1, 2, 9]).tolist(), curve.median, f"{curve:.3g}"
    ([1.0, 0.75, 0.25], 5.0, 'risk 1.5, median 5')
    """

    times: tuple[float, ...]
    survival: tuple[float, ...]
    risk: float

    @overload
    def __call__(self, times: float) -> float: ...
    @overload
    def __call__(self, times: Sequence[float] | Floats) -> Floats: ...
    def __call__(self, times: float | Sequence[float] | Floats) -> float | Floats:
        found = np.array((1.0, *self.survival))[np.searchsorted(self.times, times, "right")]
        return found if np.ndim(times) else float(found)

    @property
    def median(self) -> float:
        """The first time at which it is down to a half; infinite if there is none."""
        steps = zip(self.times, self.survival, strict=True)
        return next((time for time, height in steps if height <= 0.5 + 1e-12), math.inf)

    def __format__(self, spec: str) -> str:
        median = f"{self.median:g}" if self.median < math.inf else "not reached"
        return f"risk {self.risk:{spec or '.3g'}}, median {median}"

    def __repr__(self) -> str:
        return f"<Curve: {self}>"


@attrs.frozen
class Survival(Estimator[Curve]):
    """The time to an event, which some rows were not followed long enough to see.

    `predict` gives a risk, higher for sooner. It is the events of a leaf over those that the
    `baseline` expects of its rows, with one added to each (LeBlanc and Crowley, 1992).

    Attributes:
        time: The column that says how long each row was followed.
        event: The column that says whether that ended in the event: 1, true or yes if so.
        occurred: The label that means the event, if it is another. All others are censored.
        baseline: (time, cumulative hazard) at some quantiles of the events. `dataset` fills it in.

    >>> from treefold import cart, dataset, fit
    >>> table = {"dose": [1, 1, 2, 2], "days": [3, 5, 8, 9], "died": [1, 1, 0, 0]}
    >>> fit(cart(min_leaf=2), dataset(table, Survival(time="days", event="died"))).root.below
    Leaf(<Curve: risk 1.64, median 3>)
    """

    time: str
    event: str
    occurred: Label | None = None
    baseline: tuple[tuple[float, float], ...] = attrs.field(default=(), repr=False, kw_only=True)

    criterion = LogRank()
    metrics = (concordance,)
    min_leaf = 7

    @property
    def columns(self) -> Sequence[str]:
        return self.time, self.event

    @property
    def categorical(self) -> Sequence[str]:
        return (self.event,)

    def target(self, rows: Rows) -> Floats:
        """(row, 2): the time, and 1 for an event or 0 for a censored row."""
        meant = "1" if self.occurred is None else _plain(self.occurred)
        is_event = np.array([_plain(label) == meant for label in rows.of(self.event).classes])
        time, code = rows.outcomes
        return np.array([time, is_event[code.astype(np.intp)]]).T

    def suited(self, rows: Rows) -> Self:
        (time, event), labels = self.target(rows).T, rows.of(self.event).classes
        values = ", ".join(map(repr, labels[:5])) + ", …" * (len(labels) > 5)
        if time.min() < 0:
            raise DataError(
                f"The time {self.time!r} is {time.min():g} at position "
                f"{rows.positions[time.argmin()]}, but must be 0 or more. Mend or remove the row."
            )
        if self.occurred is None and not {*map(_plain, labels)} <= {"0", "1"}:
            raise DataError(
                f"The event {self.event!r} has the values {values}, not 0 and 1. Say which means "
                "the event, as in Survival(…, occurred='dead'), or occurred=2 for R's 1 and 2."
            )
        times, events, survivors, *_ = life_table(time, event, rows.weight)
        if not len(steps := np.flatnonzero(events)):
            raise DataError(
                f"{self.event!r} has no events in rows that have weight. Its values are {values}. "
                "Give some rows with events, or say which value means one with occurred=."
            )
        hazard = (events[steps] / (events + survivors)[steps]).cumsum()
        below = events[steps].cumsum()
        knots = np.unique(below.searchsorted(np.linspace(0, below[-1], _KNOTS)))
        pairs = zip(times[steps[knots]].tolist(), hazard[knots].tolist(), strict=True)
        return attrs.evolve(self, baseline=tuple(pairs))

    def statistics(self, rows: Rows) -> ArrayLike:
        """The log-rank score, which orders categories and is what `mean_shift` splits by."""
        event, expected = self._expected(rows)
        return [rows.weight * (event - expected)]

    def is_pure(self, rows: Rows) -> Bools:
        return np.asarray(super().is_pure(rows) | (rows.totals(self.target(rows)[:, 1]) == 0))

    def estimates(self, rows: Rows) -> ArrayLike:
        events, expected = rows.totals(rows.weight * self._expected(rows))
        one = np.minimum(rows.totals(rows.weight) / np.diff(rows.starts), 1)  # less for light rows
        return [(events + one) / (expected + one)]

    def details(self, rows: Rows) -> list[Floats]:
        """Each node's times, then its chances of survival."""
        (time, event), curves = self.target(rows).T, {}
        for cells, real in padded(rows.starts):
            table = life_table(time[cells], event[cells], rows.weight[cells] * real)
            both = np.stack([table.times, kaplan_meier(table.events, table.survivors)], axis=1)
            for first, own, drops in zip(cells[:, 0], both, table.events > 0, strict=True):
                curves[first] = own[:, drops].ravel()
        return [curves[first] for first in rows.starts[:-1]]

    def value(self, estimates: tuple[float, ...], details: tuple[float, ...]) -> Curve:
        return Curve(details[: len(details) // 2], details[len(details) // 2 :], *estimates)

    def risk(self, rows: Rows, estimates: Floats) -> ArrayLike:
        """The Poisson deviance of each row's event."""
        event, expected = self._expected(rows)
        mean = estimates[0] * expected
        return np.asarray(2 * (mean - event - event * np.log(mean)))

    def _expected(self, rows: Rows) -> Floats:
        """(2, row): each row's event, and how many the baseline expects in its time, never 0."""
        time, event = self.target(rows).T
        knots, hazard = np.array(self.baseline).T
        return np.array([event, np.interp(time, knots, hazard)])


def _plain(label: Label) -> str:
    word = str(label).strip().casefold().removesuffix(".0")
    return _WORDS.get(word, word)


def predict_survival(
    model: Tree[Any] | Forest[Any],
    table: Table,
    times: ArrayLike,
    *,
    unseen: Literal["missing", "error"] = "missing",
    threads: int | None = None,
) -> Floats:
    """(row, time): each row's chance of outliving each time. A forest averages its curves.

    >>> from treefold import cart, dataset, fit
    >>> table = {"dose": [1, 1, 2, 2], "days": [3, 5, 8, 9], "died": [1, 1, 0, 0]}
    >>> tree = fit(cart(min_leaf=2), dataset(table, Survival("days", "died")))
    >>> predict_survival(tree, {"dose": [1, 2]}, [1, 4, 6]).tolist()
    [[1.0, 0.5, 0.0], [1.0, 1.0, 1.0]]
    """
    if not isinstance(model, Tree | Forest) or not isinstance(model.schema.estimator, Survival):
        raise DataError(
            f"{model!r:.60} has no curves. Fit it with Survival(time, event) as target."
        )
    asked = checked_times(times)
    return leaf_means(model, table, lambda curve: curve(asked), unseen=unseen, threads=threads)
