"""The flags that say how a file is written, shared by `fit` and `predict`."""

import argparse
from typing import Any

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


def _separator(text: str) -> str:
    return "\t" if text in ("tab", "\\t") else text


def _names(text: str) -> list[str]:
    return text.split(",")
