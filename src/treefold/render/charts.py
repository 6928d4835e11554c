"""Small charts of results."""

import math
from collections.abc import Mapping
from typing import TypeAlias

import attrs

from treefold._display.text import counted, short_number
from treefold.data.schema import Label, Value
from treefold.errors import DataError, StrategyError
from treefold.evaluation.tuned_pruning import ValidatedPath
from treefold.inspection.dependence import PartialDependence
from treefold.inspection.explanation_results import EnsembleExplanation
from treefold.inspection.importance import Importances
from treefold.inspection.shap import ShapValues
from treefold.metrics import CalibrationCurve, LiftCurve, QiniCurve, RocCurve
from treefold.model.ensembles import Boosted, History
from treefold.model.wording import label_text
from treefold.pruning.cost_complexity import PruningPath
from treefold.render.axes import Axis, bottom_axis, plotted, round_axis, tick_labels
from treefold.render.curve_charts import Curve, curves
from treefold.render.drawing import (
    LARGE,
    NOTHING,
    Drawing,
    column,
    document,
    layers,
    path,
    rect,
    text,
    through,
)
from treefold.render.feature_charts import dependence, explained, row_waterfall, summary
from treefold.render.palette import INK, MUTED
from treefold.render.pens import (
    GUIDE,
    HEIGHT,
    MAIN,
    SECOND,
    WIDTH,
    keyed,
    listed_rows,
    points_of,
    series,
    upright,
)

_MOST_BARS = 20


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


Drawable: TypeAlias = (
    Importances
    | PruningPath
    | ValidatedPath
    | History
    | Boosted[Value]
    | Curve
    | Mapping[str, Curve]
    | PartialDependence
    | ShapValues
    | EnsembleExplanation[Label]
)


def chart(result: Drawable, *, row: int | None = None, output: Label | None = None) -> Chart:
    """Draw a result.

    Args:
        result: Importances, a pruning path, a boosted model or its history, a partial dependence,
            SHAP values, an ensemble's explanation of a row, or a ROC, calibration, lift or Qini
            curve. A mapping from names to curves of one kind draws them together.
        row: Of SHAP values, the position of one row to draw as a waterfall.
        output: Of SHAP values or a partial dependence, the class to draw.

    >>> from treefold import cart, fit, load_sample
    >>> from treefold.pruning import pruning_path
    >>> drawn = chart(pruning_path(fit(cart(), load_sample("iris"))))
    >>> drawn, drawn.svg[:4]
    (<Chart: Pruning path>, '<svg')
    """
    if row is not None and not isinstance(result, ShapValues):
        raise StrategyError("row= is for the result of shap_values. Leave it out.")
    if output is not None and not isinstance(result, ShapValues | PartialDependence):
        raise StrategyError("output= is for SHAP values or a partial dependence. Leave it out.")
    match result:
        case Importances():
            title, body = "Feature importance", _importances(result)
        case PruningPath() | ValidatedPath():
            title, body = "Pruning path", _pruning(result)
        case History():
            title, body = "Boosting history", _history(result, kept=None)
        case Boosted():
            title, body = "Boosting history", _history(result.history, kept=result.rounds)
        case RocCurve() | CalibrationCurve() | LiftCurve() | QiniCurve():
            title, body = curves({"": result})
        case Mapping():
            title, body = curves(result)
        case PartialDependence():
            title, body = "Partial dependence", dependence(result, output)
        case ShapValues() if row is None:
            title, body = "SHAP values", summary(result, output)
        case ShapValues():
            title, body = f"SHAP values of row {row}", row_waterfall(result, row or 0, output)
        case EnsembleExplanation():
            title, body = "SHAP values of a row", explained(result)
        case _:
            raise DataError(
                f"chart cannot draw a {type(result).__name__}. Give it importances, a pruning "
                "path, a boosted model or its history, a partial dependence, SHAP values, or a "
                "ROC, calibration, lift or Qini curve; `to_svg` draws a tree."
            )
    return Chart(
        title, document(column(text(title, LARGE, bold=True), body, gap=4, align=0), title)
    )


def _importances(result: Importances) -> Drawing:
    spreads = result.spreads or (0.0,) * len(result.values)
    ranked = sorted(zip(result.features, result.values, spreads, strict=True), key=lambda r: -r[1])
    shown = ranked[:_MOST_BARS]
    ends = [value + side * spread for _, value, spread in shown for side in (-1, 1)]
    x = round_axis([0, *ends], WIDTH - 100)
    decimals = max(0, 2 - math.floor(math.log10(max(-x.low, x.high))))
    bars = [(label_text(name), _bar(x, value, spread, decimals)) for name, value, spread in shown]
    notes = [
        "lines: ± one standard deviation" if result.spreads else "",
        f"{len(ranked) - len(shown):,} more not shown" if len(ranked) > len(shown) else "",
    ]
    return listed_rows(bars, x, "", text("; ".join(filter(None, notes)), fill=MUTED))


def _bar(x: Axis, value: float, spread: float, decimals: int) -> Drawing:
    start, end = sorted((x.place(0), x.place(value)))
    low, high = x.place(value - spread), x.place(value + spread)
    figure = f"{value:,.{decimals}f}" if decimals < 7 and abs(value) < 1e15 else f"{value:.2e}"
    return layers(
        rect(max(end - start, 0.8), 13, MAIN.colour).at(start, 2),
        rect(high - low, 1.4, INK).at(low, 7.8) if spread else NOTHING,
        text(figure, fill=MUTED).at(max(end, high) + 5, 0),
    )


def _pruning(result: PruningPath | ValidatedPath) -> Drawing:
    """Risk against size, on a log scale because most of the change comes among the small trees."""
    sizes = [math.log(count) for count in result.leaves]
    highs = _error_bounds(result, +1) if isinstance(result, ValidatedPath) else []
    x = Axis(-0.08, max(sizes, default=0) + 0.08, WIDTH, ())
    metric = label_text(result.metric) if isinstance(result, ValidatedPath) else ""
    lows = _error_bounds(result, -1) if isinstance(result, ValidatedPath) else []
    y = round_axis([*lows, *highs] if metric else [0, *result.risks, *highs], HEIGHT)
    steps = list(zip(result.leaves, result.alphas, strict=True))
    notes = [f"{counted(count, 'leaf', 'leaves')}, alpha {alpha!r}" for count, alpha in steps]
    # The training risk is not on a metric's scale.
    marks = [] if metric else [series(MAIN, points_of(x, y, sizes, result.risks), notes)]
    keys = [] if metric else [MAIN.key("training")]
    if isinstance(result, ValidatedPath):
        band = points_of(x, y, sizes, highs) + points_of(x, y, sizes, lows)[::-1]
        marks += [
            path(through(band), "none", SECOND.colour, fill_opacity=0.15),
            upright(x, y, sizes[result.chosen]),
            series(SECOND, points_of(x, y, sizes, result.errors), notes),
        ]
        chosen = f"chosen: {counted(result.leaves[result.chosen], 'leaf', 'leaves')}"
        keys += [SECOND.key("cross-validated ± standard error"), GUIDE.key(chosen)]
    labels = [
        column(text(f"{count:,}"), text(short_number(alpha, 2), fill=MUTED), gap=-1)
        for count, alpha in steps
    ]
    first = [result.chosen] if isinstance(result, ValidatedPath) else []
    order = [*first, 0, *reversed(range(len(steps)))]
    under = tick_labels(x, [(sizes[step], labels[step]) for step in order])
    names = "leaves (log scale), and the least alpha that gives them", metric or "risk"
    return keyed(keys, plotted(layers(*marks), x, y, names, under))


def _error_bounds(result: ValidatedPath, side: int) -> list[float]:
    pairs = zip(result.errors, result.standard_errors, strict=True)
    return [error + side * (0 if math.isnan(slack) else slack) for error, slack in pairs]


def _history(history: History, kept: int | None) -> Drawing:
    curves = {"training": (MAIN, history.training), "validation": (SECOND, history.validation)}
    rounds = range(1, max(len(history.training), len(history.validation)) + 1)
    if not rounds:
        raise DataError(
            "There is no history to draw. Give gradient_boosting history=True or validation=."
        )
    x = round_axis([0, len(rounds)], WIDTH, finest=1)
    y = round_axis([*history.training, *history.validation], HEIGHT)
    marks, keys = [], []
    for name, (pen, losses) in curves.items():
        if losses:
            notes = (f"round {n}: {short_number(loss)}" for n, loss in enumerate(losses, 1))
            marks.append(series(pen, points_of(x, y, rounds, losses), notes))
            keys.append(pen.key(name))
    if kept is not None and kept < len(rounds):
        marks.append(upright(x, y, kept))
        keys.append(GUIDE.key(f"kept: {counted(kept, 'round')}"))
    names = "round", f"{label_text(history.loss)} loss".strip()
    return keyed(keys, plotted(layers(*marks), x, y, names, bottom_axis(x)))
