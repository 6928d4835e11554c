"""How a model's mean prediction changes with one feature (Friedman, 2001)."""

from collections.abc import Iterable, Mapping, Sequence
from typing import cast

import attrs
import numpy as np

from treefold._basics.arrays import Floats
from treefold._checks.settings import is_whole
from treefold._display.table import Tabular
from treefold.data.dataset import Dataset
from treefold.data.encoding import Table, encode
from treefold.data.roles import one_or_many
from treefold.data.schema import Categorical, Column, Label, Schema, Time, Value
from treefold.data.sources import source_of
from treefold.errors import DataError, StrategyError
from treefold.inspection.outputs import output_names, outputs_from
from treefold.metrics.applying import is_of_classes
from treefold.model.ensembles import Model
from treefold.model.wording import value_text
from treefold.prediction.offsets import offset_of, offsets_in
from treefold.prediction.predict import predict_estimates
from treefold.prediction.routing import used_features


@attrs.frozen
class PartialDependence(Tabular):
    """The mean prediction when every row is given each of some values of a feature.

    Attributes:
        feature: The column.
        values: Its numbers, POSIX seconds or categories.
        subject: Words for what is predicted.
        outputs: The classes, or else words for each number that is predicted.
        means: For each output, its mean at each value.

    >>> from treefold import Numeric
    >>> print(PartialDependence(Numeric("age"), (20.0, 60.0), "pay", ("pay",), ((1.5, 2.5),)))
        age     pay
    20.0000  1.5000
    60.0000  2.5000
    """

    feature: Column
    values: tuple[Label, ...]
    subject: str
    outputs: tuple[Label, ...]
    means: tuple[tuple[float, ...], ...]

    def columns(self) -> Mapping[str, Sequence[object]]:
        """A row for each value, and a column for each output."""
        values = self.values
        if isinstance(self.feature, Time):
            values = tuple(value_text(self.feature, value) for value in values)
        names = list(map(str, self.outputs))
        if len({self.feature.name, *names}) <= len(names):
            names = [f"mean of {output!r}" for output in self.outputs]
        return {self.feature.name: values, **dict(zip(names, self.means, strict=True))}


def partial_dependence(
    model: Model[Value],
    table: Table,
    feature: str,
    *,
    values: int | Iterable[object] = 30,
    threads: int | None = None,
) -> PartialDependence:
    """The mean of `predict`, or for classes `predict_proba`, as one feature is varied in all rows.

    Args:
        model: Any model.
        table: The rows to average over. A `Dataset`'s weights count.
        feature: Its name.
        values: The values to try, or at most how many: the commonest categories, or numbers at
            evenly spaced quantiles.
        threads: As for `predict`.

    >>> from treefold import fit, id3, load_sample
    >>> data = load_sample("weather")
    >>> print(partial_dependence(fit(id3(), data), data, "humidity"))
    humidity      no     yes
    high      0.5000  0.5000
    normal    0.1429  0.8571
    """
    needed = used_features(model) | {feature}
    column, position = model.schema[feature], model.schema.position(feature)
    rows = _rows(model, table, needed)
    tried, x, means = _grid(column, rows.x[position, rows.weights > 0], values), rows.x.copy(), []
    for value in tried:
        x[position] = value
        estimates = predict_estimates(model, attrs.evolve(rows, x=x), threads=threads)
        outputs = outputs_from(model.schema, estimates, x)
        means.append(np.average(outputs, axis=0, weights=rows.weights))
    shown = tried.tolist()
    if isinstance(column, Categorical):
        shown = [column.values[int(code)] for code in shown]
    subject = f"probability of {model.schema.target}" if model.classes else model.schema.target
    if model.schema.outcomes:
        subject = "probability" if is_of_classes(model.schema) else "prediction"
    return PartialDependence(
        column,
        tuple(shown),
        subject,
        output_names(model, len(means[0])),
        tuple(map(tuple, np.transpose(means).tolist())),
    )


def _rows(model: Model[Value], table: Table, needed: frozenset[str]) -> Dataset[Label]:
    """Any table as a data set of the model's features, with a target that means nothing."""
    if not isinstance(table, Dataset):
        table = cast(Table, source_of(table))  # an iterator can be read only once
    x, offset = encode(table, model.schema, needed=needed), offset_of(model)
    x = np.where(np.isin(model.schema.names, list(needed))[:, None], x, np.nan)
    weights = table.weights if isinstance(table, Dataset) else np.ones(x.shape[1])
    if not weights.any():
        raise DataError("There are no rows to average over. Give some that weigh more than 0.")
    extra = {} if offset is None else {offset: offsets_in(table, model)[:, 0]}
    schema: Schema[Value] = Schema(model.schema.features, model.schema.target)
    return Dataset(schema, x, np.zeros(len(weights)), weights, extra, offset)


def _grid(column: Column, cells: Floats, values: int | Iterable[object]) -> Floats:
    """The values to try, in order and encoded."""
    if isinstance(values, Iterable):
        given = {column.name: one_or_many(values)}
        tried: Floats = np.unique(encode(given, Schema([column]), unseen="error"))
        if not len(tried) or not np.isfinite(tried).all():
            raise DataError(f"Give one or more values of {column.name!r}, none of them missing.")
        return tried
    if not is_whole(values, 1):
        raise StrategyError(f"values must be a list, or a whole number above 0, not {values!r}.")
    cells = cells[np.isfinite(cells)]
    distinct, counts = np.unique(cells, return_counts=True)
    if not len(distinct):
        raise DataError(f"Column {column.name!r} is missing in every row. Give values=[…] to try.")
    if isinstance(column, Categorical) or len(distinct) <= values:
        return np.sort(distinct[np.argsort(-counts, kind="stable")[:values]])
    return np.unique(np.quantile(cells, (np.arange(values) + 0.5) / values, method="inverted_cdf"))
