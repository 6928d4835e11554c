"""Small charts of results."""

import math
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import attrs

from treefold._display.text import short_number
from treefold.data.schema import Label
from treefold.errors import DataError
from treefold.evaluation.tuned_pruning import ValidatedPath
from treefold.inspection.importance import Importances
from treefold.metrics.ranking import RocCurve
from treefold.model.ensembles import Boosted, History
from treefold.model.wording import label_text
from treefold.pruning.cost_complexity import PruningPath
from treefold.render.axes import Axis, bottom_axis, plotted, round_axis, tick_labels
from treefold.render.drawing import (
    LARGE,
    NOTHING,
    Drawing,
    Point,
    column,
    document,
    dot,
    flowed,
    group,
    layers,
    path,
    rect,
    row,
    text,
    through,
)
from treefold.render.figures import counted
from treefold.render.palette import INK, MUTED, PAPER, class_colour

_WIDTH, _HEIGHT = 420, 220
_MOST_BARS = 20
_MOST_DOTS = 30


@attrs.frozen(repr=False)
class Chart:
    """A picture that shows itself in a notebook. `svg` is the text of an SVG file.

    >>> Chart("ROC curve", "<svg/>")
    <Chart: ROC curve>
    """

    title: str
    svg: str

    def __repr__(self) -> str:
        return f"<Chart: {self.title}>"

    def _repr_svg_(self) -> str:
        return self.svg


def chart(
    result: Importances | PruningPath | ValidatedPath | History | Boosted[Label] | RocCurve,
) -> Chart:
    """Draw importances, a pruning path, a boosted model's loss by round, or a ROC curve.

    >>> from treefold import cart, fit, load_sample
    >>> from treefold.pruning import pruning_path
    >>> drawn = chart(pruning_path(fit(cart(), load_sample("iris"))))
    >>> drawn, drawn.svg[:4]
    (<Chart: Pruning path>, '<svg')
    """
    match result:
        case Importances():
            title, body = "Feature importance", _importances(result)
        case PruningPath() | ValidatedPath():
            title, body = "Pruning path", _pruning(result)
        case History():
            title, body = "Boosting history", _history(result, kept=None)
        case Boosted():
            title, body = "Boosting history", _history(result.history, kept=result.rounds)
        case RocCurve():
            title, body = "ROC curve", _roc(result)
        case _:
            raise DataError(
                f"chart cannot draw a {type(result).__name__}. Give it importances, a pruning "
                "path, a boosted model or its history, or a ROC curve; `to_svg` draws a tree."
            )
    return Chart(
        title, document(column(text(title, LARGE, bold=True), body, gap=4, align=0), title)
    )


class _Pen(NamedTuple):
    """How a line is drawn. Lines differ in their dashes as well as their colours."""

    colour: str
    dashes: str | None = None
    width: float = 1.8

    def line(self, points: Iterable[Point]) -> Drawing:
        style = {"stroke_width": self.width, "stroke_dasharray": self.dashes}
        return path(through(points), self.colour, "none", stroke_linejoin="round", **style)

    def key(self, name: str) -> Drawing:
        sample = layers(Drawing(20, 2), self.line([(0, 1), (20, 1)]))
        return row(sample, text(name), gap=5)


_MAIN, _SECOND, _GUIDE = _Pen(class_colour(0)), _Pen(class_colour(5), "6 3"), _Pen(MUTED, "2 3", 1)


def _points(x: Axis, y: Axis, xs: Iterable[float], ys: Iterable[float]) -> list[Point]:
    pairs = zip(xs, ys, strict=False)
    return [(x.place(a), y.length - y.place(b)) for a, b in pairs if not math.isnan(a + b)]


def _keyed(keys: Sequence[Drawing], plot: Drawing) -> Drawing:
    return column(flowed(keys, plot.width, gap=14), plot, gap=6, align=0)


def _importances(result: Importances) -> Drawing:
    spreads = result.spreads or (0.0,) * len(result.values)
    ranked = sorted(zip(result.features, result.values, spreads, strict=True), key=lambda r: -r[1])
    shown = ranked[:_MOST_BARS]
    ends = [value + side * spread for _, value, spread in shown for side in (-1, 1)]
    x = round_axis([0, *ends], _WIDTH - 100)
    decimals = max(0, 2 - math.floor(math.log10(max(-x.low, x.high))))
    names = [text(label_text(feature), room=200) for feature, _, _ in shown]
    left = max((name.width for name in names), default=0) + 10
    bars = [
        layers(name.at(left - 10 - name.width, 0), _bar(x, value, spread, decimals).at(left, 0))
        for name, (_, value, spread) in zip(names, shown, strict=True)
    ]
    notes = [
        "lines: ± one standard deviation" if result.spreads else "",
        f"{len(ranked) - len(shown):,} more not shown" if len(ranked) > len(shown) else "",
    ]
    note = text("; ".join(filter(None, notes)), fill=MUTED)
    return column(*bars, bottom_axis(x).at(left, 0), note.at(left, 0), gap=3, align=0)


def _bar(x: Axis, value: float, spread: float, decimals: int) -> Drawing:
    start, end = sorted((x.place(0), x.place(value)))
    low, high = x.place(value - spread), x.place(value + spread)
    figure = f"{value:,.{decimals}f}" if decimals < 7 and abs(value) < 1e15 else f"{value:.2e}"
    return layers(
        rect(max(end - start, 0.8), 13, _MAIN.colour).at(start, 2),
        rect(high - low, 1.4, INK).at(low, 7.8) if spread else NOTHING,
        text(figure, fill=MUTED).at(max(end, high) + 5, 0),
    )


def _pruning(result: PruningPath | ValidatedPath) -> Drawing:
    """Risk against size, on a log scale because most of the change comes among the small trees."""
    sizes = [math.log(count) for count in result.leaves]
    highs = _error_bounds(result, +1) if isinstance(result, ValidatedPath) else []
    x = Axis(-0.08, max(sizes, default=0) + 0.08, _WIDTH, ())
    y = round_axis([0, *result.risks, *highs], _HEIGHT)
    steps = list(zip(result.leaves, result.alphas, strict=True))
    notes = [f"{counted(count, 'leaf', 'leaves')}, alpha {alpha!r}" for count, alpha in steps]
    marks = [_series(_MAIN, _points(x, y, sizes, result.risks), notes)]
    keys = [_MAIN.key("training")]
    if isinstance(result, ValidatedPath):
        band = _points(x, y, sizes, highs) + _points(x, y, sizes, _error_bounds(result, -1))[::-1]
        marks += [
            path(through(band), "none", _SECOND.colour, fill_opacity=0.15),
            _upright(x, y, sizes[result.chosen]),
            _series(_SECOND, _points(x, y, sizes, result.errors), notes),
        ]
        chosen = f"chosen: {counted(result.leaves[result.chosen], 'leaf', 'leaves')}"
        keys += [_SECOND.key("cross-validated ± standard error"), _GUIDE.key(chosen)]
    labels = [
        column(text(f"{count:,}"), text(short_number(alpha, 2), fill=MUTED), gap=-1)
        for count, alpha in steps
    ]
    first = [result.chosen] if isinstance(result, ValidatedPath) else []
    order = [*first, 0, *reversed(range(len(steps)))]
    under = tick_labels(x, [(sizes[step], labels[step]) for step in order])
    names = "leaves (log scale), and the least alpha that gives them", "risk"
    return _keyed(keys, plotted(layers(*marks), x, y, names, under))


def _error_bounds(result: ValidatedPath, side: int) -> list[float]:
    pairs = zip(result.errors, result.standard_errors, strict=True)
    return [error + side * slack for error, slack in pairs]


def _series(pen: _Pen, points: Sequence[Point], notes: Iterable[str]) -> Drawing:
    """A line with a dot, and its tooltip, at each point if they are few."""
    dots = [
        group(dot(6, pen.colour, stroke=PAPER).at(x - 3, y - 3), tooltip=note)
        for (x, y), note in zip(points if len(points) <= _MOST_DOTS else (), notes, strict=False)
    ]
    return layers(pen.line(points), *dots)


def _upright(x: Axis, y: Axis, number: float) -> Drawing:
    return _GUIDE.line([(x.place(number), 0), (x.place(number), y.length)])


def _history(history: History, kept: int | None) -> Drawing:
    curves = {"training": (_MAIN, history.training), "validation": (_SECOND, history.validation)}
    rounds = range(1, max(len(history.training), len(history.validation)) + 1)
    if not rounds:
        raise DataError(
            "There is no history to draw. Give gradient_boosting history=True or validation=."
        )
    x = round_axis([0, len(rounds)], _WIDTH, finest=1)
    y = round_axis([*history.training, *history.validation], _HEIGHT)
    marks, keys = [], []
    for name, (pen, losses) in curves.items():
        if losses:
            notes = (f"round {n}: {short_number(loss)}" for n, loss in enumerate(losses, 1))
            marks.append(_series(pen, _points(x, y, rounds, losses), notes))
            keys.append(pen.key(name))
    if kept is not None and kept < len(rounds):
        marks.append(_upright(x, y, kept))
        keys.append(_GUIDE.key(f"kept: {counted(kept, 'round')}"))
    names = "round", f"{label_text(history.loss)} loss".strip()
    return _keyed(keys, plotted(layers(*marks), x, y, names, bottom_axis(x)))


def _roc(curve: RocCurve) -> Drawing:
    axis = round_axis([0, 1], 280)
    points = _points(axis, axis, curve.false_positive_rates, curve.true_positive_rates)
    visible = list(dict.fromkeys((round(x, 1), round(y, 1)) for x, y in points))
    area = path(through([*visible, (axis.length, axis.length)]), "none", _MAIN.colour, opacity=0.08)
    marks = layers(area, _GUIDE.line([(0, axis.length), (axis.length, 0)]), _MAIN.line(visible))
    names = "false positive rate", "true positive rate"
    keys = [_MAIN.key(f"area under the curve {curve.auc:.3f}"), _GUIDE.key("chance")]
    return _keyed(keys, plotted(marks, axis, axis, names, bottom_axis(axis)))
