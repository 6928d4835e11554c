"""The commands and their flags."""

import argparse
from collections.abc import Callable
from typing import NoReturn, TypeAlias, get_args

from treefold.cli import evaluate, fit, predict, show
from treefold.cli.converters import class_weight, direction, ordering, renaming, tree_count, whole
from treefold.cli.learners import ALGORITHMS
from treefold.cli.output import UsageError, say
from treefold.cli.parts import CRITERIA, METRICS
from treefold.cli.reading import add_reading_flags
from treefold.data.samples import SAMPLES
from treefold.data.schema import Task
from treefold.data.values import Unseen
from treefold.export.sql.dialects import DialectName
from treefold.growth.settings import Categories

_Add: TypeAlias = Callable[..., object]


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
    commands = top.add_subparsers(required=True, metavar="{fit,predict,show,evaluate}")
    for name, summary, add_flags, run in (
        ("fit", "learn a model from a table, and print it", _fit_flags, fit.run),
        ("predict", "write a saved model's predictions as CSV", _predict_flags, predict.run),
        ("show", "print, draw or export a saved model", _show_flags, show.run),
        ("evaluate", "measure a saved model on a table", _evaluate_flags, evaluate.run),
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
    add("--seed", type=whole(0), default=0, metavar="N", help="for samples and folds (default: 0)")
    add("--save", metavar="MODEL", help="write the model to this file")
    add("--report", action="store_true", help="print the tree as ranked rules, with their lift")
    add("--full", action="store_true", help="print every tree, and shorten nothing")
    _learner_flags(command.add_argument_group("the learner").add_argument)
    quality = command.add_argument_group("cross-validation")
    add = quality.add_argument
    add("--cv", type=whole(2), metavar="K", help="also report quality over K folds")
    add("--tune", action="store_true", help="choose the pruning, or the rounds of boosting")
    _metric_flags(add)
    add = quality.add_mutually_exclusive_group().add_argument
    add("--group", metavar="NAME", help="keep each value of this column within one fold")
    add("--time", metavar="NAME", help="test only on rows that are later by this column")
    add = command.add_argument_group("columns").add_argument
    add("--task", choices=get_args(Task), help="(default: by the target's values)")
    _many(add, "--categorical", "NAME", "a column of categories")
    _many(add, "--ordered", "NAME[=A,B,...]", "categories in sorted order, or this one", ordering)
    _many(add, "--ignore", "NAME", "a column to leave out")
    _column_flags(add)
    add_reading_flags(command)


def _learner_flags(add: _Add) -> None:
    add("--algorithm", choices=ALGORITHMS, default="cart", help="(default: cart)")
    add("--max-depth", type=whole(0), metavar="N", help="the most splits above a leaf")
    add("--min-leaf", type=whole(1), metavar="N", help="the fewest rows in a leaf")
    add("--trees", type=whole(1), metavar="N", help="trees, or boosting rounds (default: 100)")
    add("--criterion", metavar="NAME", help=f"{', '.join(CRITERIA)}, or your own as module:name")
    add("--categories", choices=get_args(Categories), help="how to split a column of categories")
    _many(add, "--class-weights", "CLASS=W", "a mistake's cost on it, or balanced", class_weight)
    _many(add, "--monotone", "NAME=up|down", "the only way to go as a column grows", direction)


def _metric_flags(add: _Add) -> None:
    _many(add, "--metric", "NAME", f"{', '.join(METRICS)}, or your own as module:name")
    add("--positive", metavar="CLASS", help="the class of interest (default: the rarer of two)")


def _column_flags(add: _Add) -> None:
    add("--weights", metavar="NAME", help="the column that holds each row's weight")
    _many(add, "--extra", "NAME", "no feature, but read by your own criterion or metric")


def _applying_flags(add: _Add, needs: str) -> None:
    add("model", metavar="MODEL", help="a file from fit --save")
    add("file", metavar="FILE", help=f"a table with {needs} that the model splits on")
    add("--unseen", choices=get_args(Unseen), default="missing", help="what a new category is")


def _result_flags(add: _Add) -> None:
    add("--probabilities", action="store_true", help="add a column for each class")
    add("--leaf", action="store_true", help="add the number of each row's leaf")
    _many(add, "--keep", "NAME", "copy a column, such as a key")


def _predict_flags(command: argparse.ArgumentParser) -> None:
    add = command.add_argument
    _applying_flags(add, "the columns")
    _result_flags(add)
    add("--output", metavar="FILE", help="write here instead of to standard output")
    add_reading_flags(command)


def _evaluate_flags(command: argparse.ArgumentParser) -> None:
    add = command.add_argument
    _applying_flags(add, "the target and the columns")
    add("--target", metavar="NAME", help="the column of actual values (default: the model's)")
    _metric_flags(add)
    _column_flags(add)
    add_reading_flags(command)


def _show_flags(command: argparse.ArgumentParser) -> None:
    add = command.add_argument
    add("model", metavar="MODEL", help="a file from fit --save")
    add("--format", choices=show.FORMATS, default="text", help="(default: text)")
    add("--tree", type=whole(0), metavar="N", help="show one tree of an ensemble, from 0")
    add("--trees", type=tree_count, metavar="N|all", help="for text: how many of them to print")
    add("--max-depth", type=whole(0), metavar="N", help="for text: fold what lies deeper")
    add("--max-leaves", type=whole(1), metavar="N", help="for svg, html, dot: fold the rest")
    add("--positive", metavar="CLASS", help="for report: the class to rank by (default: the rarer)")
    add("--full", action="store_true", help="for text, report: shorten nothing")
    add("--output", metavar="FILE", help="write here instead of to standard output")
    add = command.add_argument_group("for sql").add_argument
    add("--dialect", choices=get_args(DialectName), help="(default: sqlite)")
    add("--table", metavar="NAME", help="the table to select from (default: data)")
    add("--schema", metavar="NAME", help="the schema or database that holds it")
    _result_flags(add)
    _many(add, "--probability", "CLASS=NAME", "add one class's column, so named", renaming)


def _many(
    add: _Add, flag: str, metavar: str, meaning: str, convert: Callable[[str], object] = str
) -> None:
    text = f"{meaning}; repeatable"
    add(flag, action="append", default=[], type=convert, metavar=metavar, help=text)
