"""Searching for the smallest data set on which a part breaks a law."""

from collections.abc import Callable
from typing import TypeAlias

import numpy as np
from hypothesis import HealthCheck, Phase, Verbosity, given, settings
from hypothesis import strategies as st
from hypothesis.errors import Flaky

from treefold._checks.parts import name_of
from treefold._display.table import aligned
from treefold.data.dataset import Dataset
from treefold.data.schema import Categorical, Value
from treefold.errors import StrategyError
from treefold.model.wording import value_text
from treefold.testing.generated_data import require_counts

Datasets: TypeAlias = st.SearchStrategy[Dataset[Value]]


class Broken(Exception):
    """A law does not hold. The message says which, and what was seen."""


def check(
    part: object, laws: Callable[[Dataset[Value]], None], data: Datasets, examples: int
) -> None:
    """Try `laws` on generated data, and report the smallest data set that breaks one."""
    require_counts(examples=examples)
    failures: list[tuple[Dataset[Value], Exception]] = []

    @settings(
        max_examples=examples,
        derandomize=True,
        deadline=None,
        database=None,
        phases=[Phase.generate, Phase.shrink],
        report_multiple_bugs=False,
        suppress_health_check=list(HealthCheck),
        verbosity=Verbosity.quiet,
    )
    @given(data)
    def obeys(example: Dataset[Value]) -> None:
        try:
            laws(example)
        except (Broken, StrategyError) as error:
            failures[:] = [(example, error)]  # Hypothesis replays the smallest last
            raise

    try:
        obeys()
    except (Broken, StrategyError, Flaky):  # an unseeded part does not fail every time
        if not failures:
            raise
        smallest, error = failures[0]
        raise AssertionError(
            f"{name_of(part)} breaks a law. {error}\n"
            f"The smallest data found, {_target_text(smallest)}:\n{_rows_text(smallest)}"
        ) from error.__cause__


def drawn_from(data: Datasets | Dataset[Value], max_rows: int) -> Datasets:
    """A strategy as it is, or small samples of a data set's rows."""
    if isinstance(data, st.SearchStrategy):
        return data
    if not isinstance(data, Dataset) or not data.weights.any():
        raise StrategyError(f"data must be a Dataset with rows, or datasets(…), not {data!r:.60}.")
    row = st.sampled_from(np.flatnonzero(data.weights).tolist())
    sizes = st.integers(1, max_rows)
    return sizes.flatmap(lambda n: st.lists(row, min_size=n, max_size=max_rows)).map(
        data.__getitem__
    )


def _target_text(data: Dataset[Value]) -> str:
    if data.schema.estimator is not None:
        return "of those given"
    return f"with classes {data.classes!r}" if data.classes else "for regression"


def _rows_text(data: Dataset[Value]) -> str:
    columns: dict[str, list[object]] = {}
    for column, cells in zip(data.schema.features, data.x.tolist(), strict=True):
        values = column.values if isinstance(column, Categorical) else None
        columns[column.name] = [
            "?" if cell != cell else value_text(column, values[int(cell)] if values else cell)
            for cell in cells
        ]
    columns |= {name: values.tolist() for name, values in data.extra.items()}
    columns[data.schema.target] = list(map(str, data.target.tolist()))
    if (data.weights != 1).any():
        columns["(weight)"] = data.weights.tolist()
    return aligned(columns)
