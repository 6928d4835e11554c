"""`treefold show`: print, draw or export a saved model."""

import argparse
import sys
from collections.abc import Callable
from typing import Any

from treefold.cli.names import class_named, require_classes
from treefold.cli.output import UsageError, check_destination, complain, say, write
from treefold.data.advice import options_as_flags
from treefold.data.schema import Label, Value
from treefold.export.files import load
from treefold.export.onnx.entry import to_onnx
from treefold.export.python.source import to_python
from treefold.export.report import rule_report
from treefold.export.rules import to_rules
from treefold.export.sql.query import to_sql
from treefold.model.ensembles import Model
from treefold.model.traversal import leaves
from treefold.model.tree import Tree
from treefold.model.wording import label_text
from treefold.render.dot import to_dot
from treefold.render.page import to_html
from treefold.render.svg import to_svg
from treefold.render.text import to_text

_PICTURES: dict[str, Callable[..., str]] = {"svg": to_svg, "html": to_html, "dot": to_dot}
_FORMATS_OF_FLAGS = {
    "max_depth": ["text"],
    "max_leaves": [*_PICTURES],
    "trees": ["text"],
    "full": ["text", "rules", "report"],
    "positive": ["report"],
    **{name: ["sql"] for name in ("dialect", "table", "schema", "keep", "leaf")},
    **{name: ["sql"] for name in ("probabilities", "probability")},
}

FORMATS = ("text", *_PICTURES, "rules", "report", "sql", "python", "onnx")


def run(options: argparse.Namespace) -> None:
    check_destination("--output", options.output, options.model)
    for name, formats in _FORMATS_OF_FLAGS.items():
        value = getattr(options, name)
        if value is not False and value not in (None, []) and options.format not in formats:
            raise UsageError(f"--{name.replace('_', '-')} needs --format {' or '.join(formats)}.")
    if options.format == "onnx" and options.output is None and sys.stdout.isatty():
        raise UsageError("ONNX is not text. Name a file with --output.")
    content = _content(_chosen(load(options.model), options.tree), options)
    if options.format in ("text", "rules", "report") and options.output is None:
        say(str(content))
    else:
        write(content, options.output)


def _chosen(model: Model[Value], number: int | None) -> Model[Label]:
    if number is None:
        return model
    trees = (model,) if isinstance(model, Tree) else model.trees
    if number >= len(trees):
        raise UsageError(f"--tree must be from 0 to {len(trees) - 1} for this model, not {number}.")
    return trees[number]


def _content(model: Model[Value], options: argparse.Namespace) -> str | bytes:
    match options.format:
        case "text":
            trees: Any = "all" if options.full and options.trees is None else options.trees
            with options_as_flags(False):  # programs read this text, so its last line stays too
                return to_text(model, max_depth=options.max_depth, trees=trees, full=True)
        case "sql":
            return _query(model, options)
        case "python":
            return to_python(model)
        case "onnx":
            return bytes(to_onnx(model).SerializeToString())
    if not isinstance(model, Tree):
        raise UsageError(f"--format {options.format} shows one tree. Pick one, as in --tree 0.")
    if options.format == "rules":
        return to_rules(model).to_text(full=True)
    if options.format == "report":
        return _report(model, options)
    size = {} if options.max_leaves is None else {"max_leaves": options.max_leaves}
    return _PICTURES[options.format](model, **size)


def _report(tree: Tree[Value], options: argparse.Namespace) -> str:
    """A model file does not say which columns had missing values, so no rule speaks of them."""
    text = options.positive
    about = None if text is None else class_named("--positive", text, tree.schema)
    report = rule_report(tree, about=about, missing=False).to_text(full=options.full)
    return f"{report}\n\nTo see which rule a row with an empty cell meets, use --format rules."


def _query(model: Model[Value], options: argparse.Namespace) -> str:
    named = {class_named("--probability", c, model.schema): name for c, name in options.probability}
    if options.probabilities:
        require_classes("--probabilities", model.schema)
        named = {label: f"probability_{label}" for label in model.classes} | named
    query = to_sql(
        model,
        table=[*filter(None, [options.schema]), options.table or "data"],
        dialect=options.dialect or "sqlite",
        keep=options.keep,
        probabilities=named or False,
        leaf=options.leaf,
    )
    if isinstance(model, Tree) and len(model.classes) > 1 and not named:
        first, *others = {leaf.value for leaf in leaves(model)}
        if not others:
            complain(
                "warning",
                f"Every leaf predicts {label_text(first)}, so the query does too. Add "
                "--probabilities to get each class's probability.",
            )
    return query
