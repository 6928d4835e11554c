"""`treefold show`: print, draw or export a saved model."""

import argparse
import sys
from collections.abc import Callable

from treefold.cli.output import UsageError, check_destination, say, write
from treefold.data.schema import Label
from treefold.export.files import load
from treefold.export.onnx.entry import to_onnx
from treefold.export.python.source import to_python
from treefold.export.rules import to_rules
from treefold.export.sql.query import to_sql
from treefold.model.ensembles import Model
from treefold.model.tree import Tree
from treefold.render.dot import to_dot
from treefold.render.page import to_html
from treefold.render.svg import to_svg
from treefold.render.text import to_text

_PICTURES: dict[str, Callable[..., str]] = {"svg": to_svg, "html": to_html, "dot": to_dot}
_FORMATS_OF_FLAGS = {
    "max_depth": ["text"],
    "max_leaves": [*_PICTURES],
    "dialect": ["sql"],
    "table": ["sql"],
}

FORMATS = ("text", *_PICTURES, "rules", "sql", "python", "onnx")


def run(options: argparse.Namespace) -> None:
    check_destination("--output", options.output, options.model)
    for name, formats in _FORMATS_OF_FLAGS.items():
        if getattr(options, name) is not None and options.format not in formats:
            raise UsageError(f"--{name.replace('_', '-')} needs --format {' or '.join(formats)}.")
    if options.format == "onnx" and options.output is None and sys.stdout.isatty():
        raise UsageError("ONNX is not text. Name a file with --output.")
    content = _content(_chosen(load(options.model), options.tree), options)
    if options.format in ("text", "rules") and options.output is None:
        say(str(content))
    else:
        write(content, options.output)


def _chosen(model: Model[Label], number: int | None) -> Model[Label]:
    if number is None:
        return model
    trees = (model,) if isinstance(model, Tree) else model.trees
    if number >= len(trees):
        raise UsageError(f"--tree must be from 0 to {len(trees) - 1} for this model, not {number}.")
    return trees[number]


def _content(model: Model[Label], options: argparse.Namespace) -> str | bytes:
    match options.format:
        case "text":
            return to_text(model, max_depth=options.max_depth, full=True)
        case "sql":
            return to_sql(model, table=options.table or "data", dialect=options.dialect or "sqlite")
        case "python":
            return to_python(model)
        case "onnx":
            return bytes(to_onnx(model).SerializeToString())
    if not isinstance(model, Tree):
        raise UsageError(f"--format {options.format} shows one tree. Pick one, as in --tree 0.")
    if options.format == "rules":
        return to_rules(model).to_text(full=True)
    size = {} if options.max_leaves is None else {"max_leaves": options.max_leaves}
    return _PICTURES[options.format](model, **size)
