"""`treefold evaluate`: a saved model's quality on a file, beside a constant's."""

import argparse

import numpy as np

from treefold._basics.arrays import Array
from treefold._display.text import counted
from treefold.cli.output import say
from treefold.cli.quality import reported
from treefold.cli.reading import columns_for, opened
from treefold.data.advice import listed, option
from treefold.data.cells import raw_values
from treefold.data.dataset import Dataset
from treefold.data.encoding import encode_cells, target_columns
from treefold.data.files.parsing import guessed_cells
from treefold.data.files.sheet import Sheet, as_known, header_of
from treefold.data.schema import Categorical, Label, Numeric, Value
from treefold.data.sources import Source
from treefold.data.targets import number_target, require_complete, row_weights
from treefold.errors import DataError
from treefold.evaluation.quality import evaluate
from treefold.export.files import load
from treefold.metrics import confusion_matrix
from treefold.model.ensembles import Model
from treefold.prediction.offsets import offset_of, offsets_in
from treefold.prediction.predict import encoded, predict

_MOST_CONFUSED = 10  # classes; a wider matrix would not fit a screen


def run(options: argparse.Namespace) -> None:
    model = load(options.model)
    data = _read(model, options)
    metrics, notes = reported(options, data, [np.arange(len(data))], model.costs)
    heading = f"{counted(len(data), 'row')}; the constant is fitted to them"
    sections = ["\n".join([heading, str(evaluate(model, data, metrics=metrics)), *notes])]
    if 1 < len(model.classes) <= _MOST_CONFUSED:
        weights = None if options.weights is None else data.weights
        predicted = predict(model, data)
        matrix = confusion_matrix(data.target, predicted, classes=model.classes, weights=weights)
        sections.append(str(matrix))
    say("\n\n".join(sections))


def _read(model: Model[Value], options: argparse.Namespace) -> Dataset[Label]:
    """As for `predict`, only the columns that the model splits on are needed, in its own types."""
    file, outcomes = opened(options), target_columns(model.schema)
    header, table = header_of(file), columns_for(model, file)
    names = [column.name for column in outcomes] if options.target is None else [options.target]
    for name in (name for name in names if header.search(name) is None):
        raise DataError(
            f"The file has no column {name!r} of actual values. Name one of "
            f"{listed(header.names)} with {option('target', 'NAME')}."
        )
    if len(names) != len(outcomes):
        raise DataError(f"The model has {len(outcomes)} target columns. Leave --target out.")
    if not table.rows:
        raise DataError("The file has no rows to evaluate on.")
    targets = dict(zip(map(header.position, names), outcomes, strict=True))
    others = [header.position(name) for name in (options.weights, *options.extra) if name]
    if isinstance(file, Sheet):
        file.warn_of_totals()
        parsers = {at: as_known(column) for at, column in targets.items()}
        file = file.read(dict.fromkeys(others, guessed_cells) | parsers, ())
    y = np.column_stack([_actual(file, at, column) for at, column in targets.items()])
    weights = np.ones(file.rows)
    if options.weights:
        weights = row_weights(file.cells(at := others.pop(0)), file.origin(at))
    extra = {file.names[at]: raw_values(file.cells(at)) for at in others}
    if (offset := offset_of(model)) is not None:
        extra[offset] = offsets_in(table, model)[:, 0]
    x = encoded(model, table, options.unseen)
    return Dataset(model.schema, x, y if model.schema.outcomes else y[:, 0], weights, extra, offset)


def _actual(file: Source, at: int, column: Numeric | Categorical) -> Array:
    cells, origin = file.cells(at), file.origin(at)
    require_complete(cells, origin)
    if isinstance(column, Numeric):
        return number_target(cells, origin)
    codes = encode_cells(cells, column, origin, "missing")
    for row in np.flatnonzero(np.isnan(codes)).tolist():
        problem = f", which is not among the model's classes ({listed(column.values, 6)})."
        value = raw_values(cells).tolist()[row]
        raise origin.fault(row, value, f"{problem} Correct it, or remove the row.")
    return codes
