"""`treefold fit`: learn a model from a file, and print it."""

import argparse
from collections.abc import Iterator

from treefold._display.text import counted
from treefold.cli.learners import TREES, costs_of, learner_of, require_agreement
from treefold.cli.names import positive_class
from treefold.cli.output import UsageError, check_destination, say
from treefold.cli.quality import cross_validated, metrics_named
from treefold.cli.training import description, training_data
from treefold.cli.tuning import Tuned
from treefold.data.dataset import Dataset
from treefold.data.folds import ByGroup, ByTime
from treefold.data.schema import Value
from treefold.ensembles.bagging import Bagging
from treefold.export.files import save
from treefold.export.report import rule_report
from treefold.fitting import Learner, fit
from treefold.model.ensembles import Boosted, Model
from treefold.model.traversal import leaves
from treefold.model.tree import Tree
from treefold.model.wording import label_text
from treefold.render.text import to_text


def run(options: argparse.Namespace) -> None:
    check_destination("--save", options.save, options.file)
    require_agreement(options)
    for flag in ("metric", "group", "time"):
        if getattr(options, flag) and not (options.cv or options.tune):
            raise UsageError(f"--{flag} is for cross-validation. Add --cv K or --tune.")
    data = training_data(options)
    positive, by = positive_class(options.positive, data), _division(options, data)
    plain, costs = learner_of(options, data), costs_of(options.class_weights, data)
    learner: Learner = plain
    if options.tune and not isinstance(plain, Bagging):
        judge = _judge(options, data)
        metric = metrics_named([judge], options, data, costs)[judge]
        learner = Tuned(plain, metric, by, options.seed)
    # First, so that folds that cannot be drawn are refused before any long work.
    quality = options.cv and cross_validated(learner, data, by or options.cv, options, costs)
    model = fit(learner, data)
    if options.save is not None:
        save(model, options.save)  # before any output, so that a closed pipe cannot lose it
    if options.report and isinstance(model, Tree):
        view = rule_report(model, data, about=positive).to_text(full=options.full)
    else:
        view = to_text(model, trees="all" if options.full else None, full=options.full)
    sections = [description(data), view, "\n".join(_remarks(model, options, data))]
    if quality:
        kind = "" if by is None else f" by {label_text(by.column)}"
        sections.append(f"Cross-validation over {options.cv:,} folds{kind}\n{quality}")
    say("\n\n".join(filter(None, sections)))


def _division(options: argparse.Namespace, data: Dataset[Value]) -> ByGroup | ByTime | None:
    """The column is the first extra one, as the file spells it."""
    if not (options.group or options.time):
        return None
    return (ByGroup if options.group else ByTime)(next(iter(data.extra)), options.cv or 2)


def _judge(options: argparse.Namespace, data: Dataset[Value]) -> str:
    """The metric to tune by. The error rate would prune a rare class's tree down to its root."""
    usual = "cost" if options.class_weights else "brier_score" if data.classes else "rmse"
    return str([*options.metric, usual][0])


def _remarks(
    model: Model[Value], options: argparse.Namespace, data: Dataset[Value]
) -> Iterator[str]:
    """What the flags did that the model's own text does not show, or what to try next."""
    for name, direction in options.monotone:
        positive = positive_class(options.positive, data)
        subject = "prediction" if positive is None else f"probability of {label_text(positive)}"
        yield f"The {subject} never {'falls' if direction > 0 else 'rises'} as {name} grows."
    if options.monotone and isinstance(model, Tree) and not options.report:
        yield "A figure that would break that order is clipped, and so differs from its rows' own."
    if options.tune and isinstance(model, Boosted):
        limit = " That is the most allowed, so raise --trees."
        yield (
            f"Cross-validation of {_judge(options, data)} chose {counted(model.rounds, 'round')}."
            + limit * (model.rounds == (options.trees or TREES))
        )
    elif isinstance(model, Tree):
        size = counted(count := len(leaves(model)), "leaf", "leaves")
        is_limited = options.algorithm == "c45" or options.max_depth is not None
        if options.tune:
            yield f"Cross-validation of {_judge(options, data)} chose {size}."
        elif count > 1 and not is_limited:
            yield f"The tree is fully grown, to {size}. Add --tune to prune it by cross-validation."
