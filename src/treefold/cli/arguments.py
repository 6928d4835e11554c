"""The commands and their flags."""

import argparse
from collections.abc import Callable
from typing import NoReturn, get_args

from treefold.cli import fit, predict, show
from treefold.cli.output import UsageError, say
from treefold.cli.reading import add_reading_flags
from treefold.data.samples import SAMPLES
from treefold.data.schema import Task
from treefold.data.values import Unseen
from treefold.export.sql.dialects import DialectName


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise UsageError(f"{message}. See {self.prog} --help.")


class _Version(argparse.Action):
    """Looks the version up only when asked, since that takes as long as a small fit."""

    def __call__(self, parser: argparse.ArgumentParser, *_: object, **__: object) -> None:
        from importlib.metadata import version

        say(f"treefold {version('treefold')}")
        parser.exit()


def parser() -> argparse.ArgumentParser:
    top = _Parser(
        prog="treefold",
        description="Grow, use and show decision trees.",
        epilog="Try: treefold fit --sample penguins",
    )
    top.add_argument("--version", action=_Version, nargs=0, help="show the version and exit")
    commands = top.add_subparsers(required=True, metavar="{fit,predict,show}")
    for name, summary, add_flags, run in (
        ("fit", "learn a model from a table, and print it", _fit_flags, fit.run),
        ("predict", "write a saved model's predictions as CSV", _predict_flags, predict.run),
        ("show", "print, draw or export a saved model", _show_flags, show.run),
    ):
        command = commands.add_parser(name, help=summary, description=summary, allow_abbrev=False)
        add_flags(command)
        command.set_defaults(run=run)
    return top


def _fit_flags(command: argparse.ArgumentParser) -> None:
    table = command.add_mutually_exclusive_group(required=True)
    table.add_argument("file", nargs="?", metavar="FILE", help="a CSV, Parquet or Excel file")
    table.add_argument("--sample", choices=SAMPLES, help="a table that comes with treefold")
    add = command.add_argument
    add("--target", metavar="NAME", help="the column to predict (default: the last)")
    add("--algorithm", choices=fit.ALGORITHMS, default="cart", help="(default: cart)")
    add("--max-depth", type=_whole(0), metavar="N", help="the most splits above a leaf")
    add("--trees", type=_whole(1), metavar="N", help="trees, or boosting rounds (default: 100)")
    add("--cv", type=_whole(2), metavar="K", help="also report quality over K folds")
    add("--seed", type=_whole(0), default=0, metavar="N", help="for samples and folds (default: 0)")
    add("--save", metavar="MODEL", help="write the model to this file")
    add = command.add_argument_group("columns").add_argument
    add("--task", choices=get_args(Task), help="(default: by the target's values)")
    add("--weights", metavar="NAME", help="the column that holds each row's weight")
    for flag, meaning in (("--categorical", "of categories"), ("--ignore", "to leave out")):
        add(
            flag,
            action="append",
            default=[],
            metavar="NAME",
            help=f"a column {meaning}; repeatable",
        )
    add_reading_flags(command)


def _predict_flags(command: argparse.ArgumentParser) -> None:
    add = command.add_argument
    add("model", metavar="MODEL", help="a file from fit --save")
    add("file", metavar="FILE", help="a table with the columns that the model splits on")
    add("--probabilities", action="store_true", help="add a column for each class")
    add("--keep", action="append", default=[], metavar="NAME", help="copy a column; repeatable")
    add("--unseen", choices=get_args(Unseen), default="missing", help="what a new category is")
    add("--output", metavar="FILE", help="write here instead of to standard output")
    add_reading_flags(command)


def _show_flags(command: argparse.ArgumentParser) -> None:
    add = command.add_argument
    add("model", metavar="MODEL", help="a file from fit --save")
    add("--format", choices=show.FORMATS, default="text", help="(default: text)")
    add("--tree", type=_whole(0), metavar="N", help="show one tree of an ensemble, from 0")
    add("--max-depth", type=_whole(0), metavar="N", help="for text: fold what lies deeper")
    add("--max-leaves", type=_whole(1), metavar="N", help="for svg, html, dot: fold the rest")
    add("--dialect", choices=get_args(DialectName), help="for sql (default: sqlite)")
    add("--table", metavar="NAME", help="for sql: the table to select from (default: data)")
    add("--output", metavar="FILE", help="write here instead of to standard output")


def _whole(least: int) -> Callable[[str], int]:
    def convert(text: str) -> int:
        if not (text.isdecimal() and len(text) < 19 and int(text) >= least):
            raise argparse.ArgumentTypeError(
                f"give a whole number of at least {least}, not {text!r}"
            )
        return int(text)

    return convert
