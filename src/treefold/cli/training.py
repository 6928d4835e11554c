"""The table that `fit` learns from, and the types that were found in it."""

import argparse
from collections.abc import Collection
from contextlib import nullcontext
from importlib import resources
from typing import Any, assert_never

import attrs
from toolz import valfilter

from treefold._display.table import aligned
from treefold._display.text import counted
from treefold.cli.names import feature_named
from treefold.cli.output import complain
from treefold.cli.reading import reading_options
from treefold.data.dataset import Dataset
from treefold.data.reading import read_table
from treefold.data.samples import sample_file
from treefold.data.schema import Categorical, Column, Label, Numeric, Time, Value
from treefold.model.wording import label_text


def training_data(options: argparse.Namespace) -> Dataset[Label]:
    sample, division = options.sample, options.group or options.time
    categorical: Any = dict.fromkeys(options.categorical) | valfilter(bool, dict(options.ordered))
    with resources.as_file(sample_file(sample)) if sample else nullcontext(options.file) as path:
        data: Dataset[Value] = read_table(
            path,
            options.target,
            weights=options.weights,
            categorical=categorical,
            ignore=options.ignore,
            extra=[division, *options.extra] if division else options.extra,
            task=options.task,
            **reading_options(options),
        )
    if options.target is None and len(data.classes) == 1:
        complain(
            "warning",
            f"The last column, {data.schema.target!r}, is taken as the target but has only one "
            "value. Name another with --target NAME.",
        )
    return _with_orders(data, [feature_named(name, data.schema) for name, _ in options.ordered])


def _with_orders(data: Dataset[Value], names: Collection[str]) -> Dataset[Label]:
    features = [
        attrs.evolve(own, ordered=True)
        if own.name in names and isinstance(own, Categorical)
        else own
        for own in data.schema.features
    ]
    return (
        attrs.evolve(data, schema=attrs.evolve(data.schema, features=features)) if names else data
    )


def description(data: Dataset[Value]) -> str:
    """The types that were found, so that a wrong guess is seen at once."""
    schema = data.schema
    outcome = counted(len(data.classes), "class", "classes") if data.classes else "regression"
    columns: dict[str, list[object]] = {
        "column": list(schema.names),
        "type": [_type(column) for column in schema.features],
    }
    if any(gaps := [count or None for count in data.matrix.gaps().tolist()]):
        columns["missing"] = list(gaps)
    heading = f"{counted(len(data), 'row')}; target {label_text(schema.target)} ({outcome})"
    return f"{heading}\n{aligned(columns)}"


def _type(column: Column) -> str:
    match column:
        case Numeric():
            return "number"
        case Time():
            return "time"
        case Categorical(_, [first, *_, last] as values, ordered=True):
            return f"{len(values):,} categories, from {label_text(first)} to {label_text(last)}"
        case Categorical(_, values):
            return counted(len(values), "category", "categories")
        case _:
            assert_never(column)
