"""`treefold predict`: a saved model's predictions for a file, as CSV."""

import argparse
import re
from collections.abc import Iterable, Iterator
from functools import lru_cache

import numpy as np

from treefold._basics.arrays import Array
from treefold.cli.output import UsageError, check_destination, complain, write
from treefold.cli.reading import columns_for, opened
from treefold.data.files.parsing import text_cells
from treefold.data.files.sheet import Sheet, as_labels, header_of
from treefold.data.schema import Label, Value
from treefold.data.sources import Source
from treefold.export.files import load
from treefold.export.sql.query import leaf_names
from treefold.inspection.outputs import output_names
from treefold.metrics.applying import is_of_classes
from treefold.model.ensembles import Boosted, Model
from treefold.prediction.leafwise import leaf_numbers
from treefold.prediction.predict import predict, predict_proba

_FORMULA = re.compile(r"\s*[-+=@＝＋－＠]\s*\S|[\t\r]")
_SIGNED_NUMBER = re.compile(r"[-+](\d+\.?\d*|\.\d+)([eE][-+]?\d+)?")
# A spreadsheet may split at semicolons or tabs too, and would then see a new cell's start.
_NEEDS_QUOTES = re.compile(r'[,;"\t\r\n]|^\s|\s$|^$')


def run(options: argparse.Namespace) -> None:
    check_destination("--output", options.output, options.model, options.file)
    model = load(options.model)
    if options.probabilities and not is_of_classes(model.schema):
        raise UsageError("The model predicts numbers, not classes. Leave --probabilities out.")
    table = columns_for(model, file := opened(options))
    named = list(_predictions(model, predict(model, table, unseen=options.unseen)))
    if isinstance(file, Sheet):
        file.warn_of_totals()
        if not options.keep:
            _warn_of_blank_rows(file)
    if options.probabilities:
        named += _probabilities(model, predict_proba(model, table))
    if options.leaf:
        numbers = np.atleast_2d(leaf_numbers(model, table).T).tolist()
        named += zip(leaf_names(model, True), (map(str, own) for own in numbers), strict=True)
    names, columns = zip(*_kept(file, options.keep).items(), *named, strict=True)
    lines = [map(csv_field, names), *zip(*columns, strict=True)]
    write("\n".join(map(",".join, lines)), options.output)


def _predictions(model: Model[Value], found: Array) -> Iterator[tuple[str, Iterable[str]]]:
    """The column `prediction`, or one for each output."""
    columns, names = np.atleast_2d(found.T), ["prediction"]
    if found.ndim > 1:
        outputs = dict(model.outputs) if isinstance(model, Boosted) else {}
        own = [*outputs, *(column.name for column in model.schema.outcomes)]
        names = [f"prediction_{name}" for name in own]
    field = repr if found.dtype.kind == "f" else lru_cache(None, typed=True)(csv_field)
    for name, column in zip(names, columns.tolist(), strict=True):
        yield name, map(field, column)


def _probabilities(model: Model[Value], found: Array) -> Iterator[tuple[str, Iterable[str]]]:
    shares = np.hstack(found) if isinstance(found, list) else found
    for name, column in zip(output_names(model, shares.shape[1]), shares.T.tolist(), strict=True):
        yield f"probability_{name}", map(repr, column)


def _kept(file: Sheet | Source, names: Iterable[str]) -> dict[str, Iterable[str]]:
    """Columns of the input as cells to write, by name."""
    parsers = {header_of(file).position(name): text_cells for name in names}
    if not parsers:
        return {}
    source = file.read(parsers, ()) if isinstance(file, Sheet) else file
    kept: dict[str, Iterable[str]] = {}
    for at in parsers:
        cells = as_labels(source.cells(at))
        fields = [csv_field(str(text)) for text in cells.values]
        kept[source.names[at]] = cells.spread(fields, "", object)
    return kept


def _warn_of_blank_rows(sheet: Sheet) -> None:
    if (line := sheet.first_inner_blank()) is not None:
        complain(
            "warning",
            f"Line {line} is blank and gets no prediction, so the output does not line up with "
            "the file. Pass --keep NAME to copy a column that tells the rows apart.",
        )


def csv_field(label: Label) -> str:
    """A label as a cell. Text that a spreadsheet would run gets its mark for text, `'`."""
    text = str(label)
    if isinstance(label, str) and _FORMULA.match(text) and not _SIGNED_NUMBER.fullmatch(text):
        text = f"'{text}"
    return '"' + text.replace('"', '""') + '"' if _NEEDS_QUOTES.search(text) else text
