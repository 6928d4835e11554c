"""ROC, calibration, lift and Qini curves, alone or together."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple, TypeAlias

from treefold.errors import DataError
from treefold.metrics import CalibrationCurve, LiftCurve, QiniCurve, RocCurve
from treefold.model.wording import label_text
from treefold.render.axes import bottom_axis, plotted, round_axis
from treefold.render.drawing import (
    Drawing,
    layers,
    path,
    through,
)
from treefold.render.pens import (
    GUIDE,
    MOST_LINES,
    keyed,
    pen_of,
    points_of,
    series,
)

Curve: TypeAlias = RocCurve | CalibrationCurve | LiftCurve | QiniCurve

_SIDE = 280


class _Line(NamedTuple):
    """A curve's points, the figure that sums it up, and any tooltips for dots."""

    xs: Sequence[float]
    ys: Sequence[float]
    figure: str
    notes: Sequence[str] = ()


def curves(named: Mapping[str, Curve]) -> tuple[str, Drawing]:
    """The title and picture of curves of one kind, over the diagonal that they are judged by."""
    kinds = {(type(curve), getattr(curve, "positive", None)) for curve in named.values()}
    if (
        len(kinds) != 1
        or len(named) > MOST_LINES
        or not isinstance(next(iter(named.values())), Curve)
    ):
        raise DataError(
            f"chart draws together from 1 to {MOST_LINES} ROC, calibration, lift or Qini curves, "
            "all of one kind and for one class. Draw others apart."
        )
    ((kind, positive),) = kinds
    one, lines = label_text(str(positive)), list(map(_line, named.values()))
    title, diagonal, names = {
        RocCurve: ("ROC curve", "chance", ("false positive rate", "true positive rate")),
        CalibrationCurve: (
            "Calibration curve",
            "calibrated",
            (f"predicted probability of {one}", f"observed share of {one}"),
        ),
        LiftCurve: (
            "Lift curve",
            "chance",
            ("share of the rows, by falling score", f"share of {one} found"),
        ),
        QiniCurve: (
            "Qini curve",
            "chance",
            ("share treated, by falling predicted effect", "gain per row"),
        ),
    }[kind]
    # A rare class's probabilities are all small, so the axes end where they do.
    ends = (max(*line.xs, *line.ys) for line in lines)
    x = y = round_axis([0, 1 if kind is QiniCurve else min(max(ends), 1)], _SIDE)
    marks, keys = [GUIDE.line([(0, _SIDE), (_SIDE, 0)])], []
    if kind is QiniCurve:  # its gains are in the outcome's units
        y = round_axis([gain for line in lines for gain in line.ys], _SIDE)
        totals = dict.fromkeys(line.ys[-1] for line in lines)
        marks = [GUIDE.line(points_of(x, y, (0, 1), (0, total))) for total in totals]
    for position, (name, line) in enumerate(zip(named, lines, strict=True)):
        points, pen = points_of(x, y, line.xs, line.ys), pen_of(position)
        if not line.notes:
            points = list(dict.fromkeys((round(a, 1), round(b, 1)) for a, b in points))
        if kind is RocCurve and len(lines) == 1:
            marks.insert(
                0, path(through([*points, (_SIDE, _SIDE)]), "none", pen.colour, opacity=0.08)
            )
        marks.append(series(pen, points, line.notes))
        keys.append(pen.key(label_text(name), line.figure) if name != "" else pen.key(line.figure))
    plot = plotted(layers(*marks), x, y, names, bottom_axis(x))
    return title + "s" * (len(lines) > 1), keyed([*keys, GUIDE.key(diagonal)], plot)


def _line(curve: Curve) -> _Line:
    match curve:
        case RocCurve():
            rates = curve.false_positive_rates, curve.true_positive_rates
            return _Line(*rates, f"area under the curve {curve.auc:.3f}")
        case CalibrationCurve():
            bins = zip(curve.predicted, curve.observed, curve.weights, strict=True)
            notes = [f"predicted {p:.3g}, observed {o:.3g}, weight {w:,g}" for p, o, w in bins]
            return _Line(curve.predicted, curve.observed, f"mean gap {curve.error:.3f}", notes)
        case QiniCurve():
            return _Line(curve.tops, curve.gains, f"area over chance {curve.area:.3g}")
        case LiftCurve():
            steps = zip(curve.tops, curve.lifts, strict=True)
            notes = [f"lift {lift:.2f} in the top {100 * top:.3g}%" for top, lift in steps]
            return _Line((0, *curve.tops), (0, *curve.found), notes[0], ["", *notes])
