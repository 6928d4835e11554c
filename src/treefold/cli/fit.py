"""`treefold fit`: learn a model from a file, and print it."""

import argparse
from contextlib import nullcontext
from importlib import resources
from typing import assert_never

import numpy as np

from treefold._basics.arrays import Floats
from treefold._display.table import aligned
from treefold.cli.output import UsageError, check_destination, complain, say
from treefold.cli.reading import reading_options
from treefold.data.dataset import Dataset
from treefold.data.reading import read_table
from treefold.data.samples import sample_file
from treefold.data.schema import Categorical, Column, Label, Numeric, Time
from treefold.ensembles.bagging import random_forest
from treefold.ensembles.boosting import gradient_boosting
from treefold.evaluation.cross_validation import cross_validate
from treefold.export.files import save
from treefold.fitting import Learner, fit
from treefold.model.wording import label_text
from treefold.recipes import c45, cart, id3
from treefold.render.text import to_text
from treefold.stopping import MaxDepth

_RECIPES = {"id3": id3, "c45": c45, "cart": cart}

ALGORITHMS = (*_RECIPES, "forest", "boosting")


def run(options: argparse.Namespace) -> None:
    check_destination("--save", options.save, options.file)
    learner = _learner(options.algorithm, options.max_depth, options.trees, options.seed)
    data = _read(options)
    if options.target is None and len(data.classes) == 1:
        complain(
            "warning",
            f"The last column, {data.schema.target!r}, is taken as the target but has only one "
            "value. Name another with --target NAME.",
        )
    # First, so that a number of folds that cannot be drawn is refused before any long work.
    quality = options.cv and cross_validate(learner, data, folds=options.cv, seed=options.seed)
    model = fit(learner, data)
    if options.save is not None:
        save(model, options.save)  # before any output, so that a closed pipe cannot lose it
    sections = [_description(data), to_text(model)]
    if options.cv is not None:
        sections.append(f"Cross-validation\n{quality}")
    say("\n\n".join(sections))


def _learner(algorithm: str, depth: int | None, trees: int | None, seed: int) -> Learner:
    if algorithm == "boosting":
        return gradient_boosting(
            rounds=trees or 100, depth=6 if depth is None else depth, seed=seed
        )
    stop = None if depth is None else MaxDepth(depth)
    if algorithm == "forest":
        return random_forest(
            None if stop is None else cart(stop=stop), trees=trees or 100, seed=seed
        )
    if trees is not None:
        raise UsageError("--trees needs --algorithm forest or --algorithm boosting.")
    return _RECIPES[algorithm](stop=stop)


def _read(options: argparse.Namespace) -> Dataset[Label]:
    sample = options.sample
    with resources.as_file(sample_file(sample)) if sample else nullcontext(options.file) as path:
        data: Dataset[Label] = read_table(
            path,
            options.target,
            weights=options.weights,
            categorical=options.categorical,
            ignore=options.ignore,
            task=options.task,
            **reading_options(options),
        )
    return data


def _description(data: Dataset[Label]) -> str:
    """The types that were found, so that a wrong guess is seen at once."""
    schema = data.schema
    outcome = _count(len(data.classes), "class", "classes") if data.classes else "regression"
    columns: dict[str, list[object]] = {
        "column": list(schema.names),
        "type": [_type(column) for column in schema.features],
    }
    if any(gaps := [_gaps(values) for values in data.matrix]):
        columns["missing"] = list(gaps)
    heading = f"{_count(len(data), 'row', 'rows')}; target {label_text(schema.target)} ({outcome})"
    return f"{heading}\n{aligned(columns)}"


def _type(column: Column) -> str:
    match column:
        case Numeric():
            return "number"
        case Time():
            return "time"
        case Categorical(_, values):
            return _count(len(values), "category", "categories")
        case _:
            assert_never(column)


def _gaps(values: Floats) -> int | None:
    return int(np.isnan(values).sum()) or None


def _count(number: int, one: str, many: str) -> str:
    return f"{number:,} {one if number == 1 else many}"
