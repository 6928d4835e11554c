"""Tracing a criterion, so that the engine can call it as native code."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, NoReturn

import attrs

from treefold._basics.arrays import Floats
from treefold.criteria.candidates import Candidates, Sums
from treefold.criteria.criterion import Criterion
from treefold.criteria.layout import Layout, layout_of
from treefold.data.dataset import Dataset
from treefold.data.rows import Rows, every_row
from treefold.data.schema import Categorical, Column, Value
from treefold.errors import StrategyError
from treefold.tracing import Record, Untraceable, trace

_steady: set[Record] = set()  # records that have come out alike twice running


@attrs.frozen(eq=False, repr=False)
class _StandIns(Candidates):
    """Candidates whose arrays are stand-ins, in which each candidate has its own parent."""

    def __len__(self) -> int:
        return len(self._known.weight)

    @property
    def partitions(self) -> Iterator[tuple[Rows, ...]]:
        _refuse(self._known, "reading the raw rows")

    def _each(self, per_run: Floats) -> Floats:
        return per_run.copy()


def _refuse(sums: Sums, operation: str, *_: object) -> NoReturn:
    weight: Any = sums.weight
    raise weight.tape.refuse(operation)


def traced(
    score: Callable[[Candidates], Floats],
    layout: Layout,
    *,
    column: Column | None,
    numeric: bool,
    blend: bool,
    then: Callable[[Floats, Candidates, Floats, Floats], Floats] | None = None,
    inherited: int = 0,
) -> Record:
    """The arithmetic of `score` on splits with two branches, or else `Untraceable`.

    `then` may change the scores. It is also given the candidates, their (branch, tally, candidate),
    and the numbers that their node has `inherited`. The shared numbers are the tally of the known
    rows, that of the rows left out, and then those.
    """
    width = layout.width
    unused: Any = None

    def formula(branches: Floats, shared: Floats) -> Floats:
        known = layout.views(shared[:width])
        left_out = layout.views(shared[width : 2 * width]) if blend else None
        sums = layout.views(branches)
        in_order = partial(
            _refuse, known, "reading the raw rows, once for all the cuts of a feature"
        )
        candidates = _StandIns(sums, unused, known, left_out, column, unused, numeric, in_order)
        scores, state = score(candidates), shared[2 * width :] if inherited else unused
        return then(scores, candidates, branches, state) if then else scores

    record = trace(formula, width, 2 * width + inherited)
    if record not in _steady:
        if trace(formula, width, 2 * width + inherited) != record:
            raise Untraceable("arithmetic that differs from one call to the next")
        if len(_steady) >= 256:
            _steady.clear()
        _steady.add(record)
    return record


def how_it_runs(criterion: Criterion, data: Dataset[Value]) -> str:
    """Either "native", or "NumPy" with the operation and the line that need real arrays.

    Whatever the answer, NumPy scores multiway splits, and tables too small to repay compiling.

    >>> from treefold import load_sample
    >>> from treefold.criteria import gini, impurity
    >>> how_it_runs(gini, load_sample("iris"))
    'native'
    >>> how_it_runs(impurity(lambda counts: counts.argmax(axis=0)), load_sample("iris"))
    'NumPy: argmax (it has no native form), at ...:1'
    """
    if not isinstance(criterion, Criterion) or not isinstance(data, Dataset):
        raise StrategyError(
            f"how_it_runs takes a criterion and a data set, not {criterion!r:.60} and {data!r:.60}."
        )
    if not criterion.native:
        return "NumPy: it is declared native=False"
    if data.schema.estimator is not None:
        criterion = data.schema.estimator.adapted(criterion, every_row(data))
    layout = layout_of(criterion, data)
    uses = dict.fromkeys(
        (column if criterion.by_feature else None, not isinstance(column, Categorical))
        for column in data.schema.features
    )
    try:
        for column, numeric in uses:
            traced(criterion.score, layout, column=column, numeric=numeric, blend=False)
    except Untraceable as refusal:
        return f"NumPy: {refusal}"
    return "native"
