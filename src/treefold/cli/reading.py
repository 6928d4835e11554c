"""Reading a file as the flags say that it is written."""

import argparse
from typing import Any

import attrs

from treefold.data.files.opening import Dialect, open_table
from treefold.data.files.sheet import Sheet, following
from treefold.data.schema import Numeric, Value
from treefold.data.sources import Source
from treefold.model.ensembles import Model
from treefold.prediction.offsets import offset_of
from treefold.prediction.routing import used_features

_OPTIONS = (
    "encoding",
    "separator",
    "decimal",
    "thousands",
    "date_format",
    "missing",
    "columns",
    "sheet",
)


def add_reading_flags(command: argparse.ArgumentParser) -> None:
    add = command.add_argument_group("reading the file").add_argument
    add("--sheet", metavar="NAME", help="of a workbook (default: the first)")
    add("--encoding", default="utf-8", metavar="NAME", help="such as gbk (default: utf-8)")
    add("--separator", type=_separator, metavar="C", help="(default: comma, semicolon or tab)")
    add("--decimal", metavar="C", help="the decimal mark: a point or a comma")
    add("--thousands", metavar="C", help="the mark between thousands")
    add("--date-format", metavar="FORMAT", help="such as %%d/%%m/%%Y")
    add("--missing", action="append", default=[], metavar="TEXT", help="means missing; repeatable")
    add("--columns", type=_names, metavar="A,B,...", help="names for a file with no header")


def reading_options(options: argparse.Namespace) -> dict[str, Any]:
    return {name: getattr(options, name) for name in _OPTIONS}


def opened(options: argparse.Namespace) -> Sheet | Source:
    return open_table(options.file, Dialect(**reading_options(options)))


def columns_for(model: Model[Value], file: Sheet | Source) -> Source:
    """The columns that a model needs to predict, with the model's names and types."""
    schema, needed = model.schema, set(used_features(model))
    if (offset := offset_of(model)) is not None:
        schema = attrs.evolve(schema, features=(*schema.features, Numeric(offset)))
        needed.add(offset)
    return following(file, schema, needed)


def _separator(text: str) -> str:
    return "\t" if text in ("tab", "\\t") else text


def _names(text: str) -> list[str]:
    return text.split(",")
