"""Hypothesis strategies for small data sets."""

import math
from collections.abc import Mapping
from typing import get_args

import numpy as np
from hypothesis import strategies as st

from treefold._checks.settings import is_whole
from treefold.data.dataset import Dataset
from treefold.data.schema import Categorical, Column, Label, Numeric, Schema, Task
from treefold.errors import StrategyError

# Few values make ties; eighths add up exactly, so that ties stay ties.
NUMBERS = st.integers(0, 4).map(float) | st.integers(-80, 80).map(lambda eighths: eighths / 8)
WEIGHTS = st.sampled_from([1.0, 2.0, 0.5, 3.0, 0.25])


def datasets(
    *,
    task: Task | None = None,
    classes: int | None = None,
    max_rows: int = 30,
    max_features: int = 4,
    numeric: bool = True,
    categorical: bool = True,
    missing: bool = True,
    weighted: bool = True,
    target: st.SearchStrategy[float] = NUMBERS,
    extra: Mapping[str, st.SearchStrategy[Label]] | None = None,
) -> st.SearchStrategy[Dataset[Label]]:
    """Small data sets, full of ties, in which a declared class or category may never occur.

    Args:
        task: "classification" or "regression"; either if None.
        classes: How many classes are declared; 2 to 4 if None.
        max_rows: The most rows; there is at least one.
        max_features: The most features; there is at least one.
        numeric: Whether a feature may be numeric.
        categorical: Whether a feature may be categorical.
        missing: Whether a feature may have missing values.
        weighted: Whether rows may have weights other than 1, all above 0.
        target: The values of a numeric target.
        extra: The values of each extra column.

    >>> from hypothesis import given
    >>> @given(datasets(classes=2, weighted=False))
    ... def test_rows_weigh_one(data):
    ...     assert data.weights.sum() == len(data)
    >>> test_rows_weigh_one()
    """
    require_counts(max_rows=max_rows, max_features=max_features)
    if not (numeric or categorical):
        raise StrategyError("datasets needs numeric=True, categorical=True or both.")
    kinds = [kind for kind, wanted in ((False, numeric), (True, categorical)) if wanted]
    targets = class_lists(task, classes)

    @st.composite
    def generated(draw: st.DrawFn) -> Dataset[Label]:
        labels = draw(targets)
        chosen = draw(st.lists(st.sampled_from(kinds), min_size=1, max_size=max_features))
        features: list[Column] = [
            Categorical(f"x{i}", "pqrst"[: draw(st.integers(2, 5))]) if kind else Numeric(f"x{i}")
            for i, kind in enumerate(chosen)
        ]
        cells = [_cells(column, missing and draw(st.booleans())) for column in features]
        row = st.tuples(
            st.tuples(*cells),
            st.integers(0, len(labels) - 1) if labels else target,
            WEIGHTS if weighted and draw(st.booleans()) else st.just(1.0),
            *(extra or {}).values(),
        )
        at_least = draw(st.integers(1, max_rows))  # Hypothesis's own lists are mostly very short
        table = draw(st.lists(row, min_size=at_least, max_size=max_rows))
        x, y, weights, *others = zip(*table, strict=True)
        columns = dict(zip(extra or {}, map(np.array, others), strict=True))
        schema = Schema(features, "y", labels)
        return Dataset(schema, np.array(x).T, np.array(y), np.array(weights), columns)

    return generated()


def _cells(column: Column, missing: bool) -> st.SearchStrategy[float]:
    if isinstance(column, Categorical):
        known = st.integers(0, len(column.values) - 1).map(float)
    else:
        known = NUMBERS
    if not missing:
        return known
    return st.builds(lambda cell, die: math.nan if die == 3 else cell, known, st.integers(0, 3))


def class_lists(task: Task | None, count: int | None) -> st.SearchStrategy[tuple[Label, ...]]:
    """The classes of a target: none for regression."""
    if task not in (None, *get_args(Task)) or (task == "regression" and count is not None):
        raise StrategyError(
            f"task={task!r} with classes={count!r} describes no target. Give "
            "task='classification', with or without classes, or task='regression' alone."
        )
    if count is not None:
        require_counts(classes=count)
    by_task = {"classification": [2, 3, 4], "regression": [0], None: [2, 0, 3, 0, 4]}
    counts = st.sampled_from(by_task[task] if count is None else [count])
    return counts.map(lambda n: tuple(chr(97 + i) if n <= 26 else f"c{i}" for i in range(n)))


def require_counts(**counts: int) -> None:
    for name, count in counts.items():
        if not is_whole(count, 1):
            raise StrategyError(f"{name} must be a whole number of at least 1, not {count!r}.")
