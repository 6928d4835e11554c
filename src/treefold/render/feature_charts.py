"""Charts of what features do to predictions: partial dependence and SHAP values."""

import math
from collections.abc import Sequence
from contextlib import suppress
from itertools import accumulate

import numpy as np

from treefold._basics.arrays import Array, Floats
from treefold._checks.settings import is_whole
from treefold._display.text import exact_time, short_number
from treefold.data.advice import listed
from treefold.data.schema import Categorical, Label, Time
from treefold.errors import DataError
from treefold.inspection.dependence import PartialDependence
from treefold.inspection.explanation_results import EnsembleExplanation
from treefold.inspection.shap import ShapValues
from treefold.model.wording import label_text, value_text
from treefold.render.axes import Axis, bottom_axis, plotted, round_axis
from treefold.render.drawing import (
    Drawing,
    column,
    dot,
    group,
    layers,
    path,
    pixels,
    rect,
    row,
    text,
)
from treefold.render.palette import FAINT, INK, LINE, MUTED, ramp_colour
from treefold.render.pens import (
    HEIGHT,
    MAIN,
    MOST_LINES,
    ROOM,
    SECOND,
    WIDTH,
    Pen,
    keyed,
    listed_rows,
    pen_of,
    points_of,
    series,
)

_MOST_FEATURES = 12
_MOST_CATEGORIES = 40
_MOST_ROWS = 500
_SWARM = 24  # pixels of height for a feature's dots
_SHADES = 8
_ACROSS = WIDTH - 60
_DAY = 86_400


def dependence(result: PartialDependence, output: Label | None) -> Drawing:
    names = [label_text(name) for name in result.outputs]
    if output is not None or (len(names) == 2 and np.allclose(np.sum(result.means, axis=0), 1)):
        shown = [_position(names, names[-1] if output is None else output)]
    else:
        shown = sorted(np.argsort(-np.ptp(result.means, axis=1), kind="stable")[:MOST_LINES])
    means, pens = [result.means[at] for at in shown], list(map(pen_of, range(len(shown))))
    is_by_category = isinstance(result.feature, Categorical)
    subject, keys = label_text(f"mean {result.subject}"), []
    if len(shown) > 1:
        for pen, at in zip(pens, shown, strict=True):
            spot = row(dot(8, pen.colour), text(names[at], room=ROOM), gap=5)
            keys.append(spot if is_by_category else pen.key(names[at]))
        keys.append(_more(len(names) - len(shown)))
    elif len(names) > 1:
        subject += f": {names[shown[0]]}"
    if is_by_category:
        return keyed(keys, _by_category(result, means, pens, subject))
    values = list(map(float, result.values))
    x, y = round_axis(values, WIDTH), round_axis(np.ravel(means).tolist(), HEIGHT)
    if isinstance(result.feature, Time):
        x = _time_axis(values[0], values[-1])
    marks = []
    for pen, own in zip(pens, means, strict=True):
        pairs = zip(values, own, strict=True)
        notes = [f"{value_text(result.feature, a)}: {short_number(b)}" for a, b in pairs]
        marks.append(series(pen, points_of(x, y, values, own), notes))
    titles = label_text(result.feature.name), subject
    return keyed(keys, plotted(layers(*marks), x, y, titles, bottom_axis(x)))


def _time_axis(first: float, last: float) -> Axis:
    unit = _DAY if last - first > 6 * _DAY else 1
    ticks = np.linspace(math.ceil(first / unit), math.floor(last / unit), 4).round() * unit
    return Axis(first, max(last, first + 1), WIDTH, [(t, exact_time(t)) for t in ticks.tolist()])


def _by_category(
    result: PartialDependence, means: Sequence[Sequence[float]], pens: Sequence[Pen], subject: str
) -> Drawing:
    x, rows = round_axis(np.ravel(means).tolist(), _ACROSS), []
    for value, *own in list(zip(result.values, *means, strict=True))[:_MOST_CATEGORIES]:
        dots = (
            group(dot(8, pen.colour).at(x.place(mean) - 4, 4.5), tooltip=short_number(mean))
            for pen, mean in zip(pens, own, strict=True)
        )
        rows.append((label_text(value), layers(rect(x.length, 1, FAINT).at(0, 8), *dots)))
    assert isinstance(result.feature, Categorical)
    plot = listed_rows(rows, x, subject, _more(len(result.feature.values) - len(rows)))
    return column(text(label_text(result.feature.name), room=WIDTH), plot, gap=4, align=0)


def summary(result: ShapValues, output: Label | None) -> Drawing:
    """A dot for each row and feature, coloured by the rank of the row's value."""
    if not len(result.values):
        raise DataError("There are no rows to draw. Give shap_values some.")
    values, _, name = _one_output(result, output, abs(result.values).sum(axis=(0, 1)))
    order = np.argsort(-abs(values).mean(axis=0), kind="stable")[:_MOST_FEATURES]
    drawn = np.random.default_rng(0).permutation(len(values))[:_MOST_ROWS]
    x = round_axis([0, *values[drawn][:, order].ravel().tolist()], _ACROSS)
    rows = [
        (label_text(result.feature_names[f]), _swarm(x, values[drawn, f], result.data[drawn, f]))
        for f in order
    ]
    ramp = row(*(rect(7, 8, ramp_colour(shade / (_SHADES - 1))) for shade in range(_SHADES)))
    key = row(
        row(text("low value"), ramp, text("high"), gap=5),
        row(dot(6, LINE), text("no order, or missing"), gap=5),
        gap=14,
    )
    sample = (
        f"{len(drawn):,} of {len(values):,} rows, at random" if len(values) > len(drawn) else ""
    )
    notes = text(sample, fill=MUTED), _more(values.shape[1] - len(order))
    return listed_rows(rows, x, f"effect on {name}", key, *notes)


def _swarm(x: Axis, amounts: Floats, cells: Array) -> Drawing:
    """Dots that would hide each other spread out on both sides of the line."""
    places = np.array(list(map(x.place, amounts.tolist())))
    bins = (places // 3).astype(np.int64)
    nth = np.tril(bins[:, None] == bins, -1).sum(axis=1)
    steps = (nth + 1) // 2 * (-1) ** nth
    heights = _SWARM / 2 + steps * min(2.5, (_SWARM / 2 - 2) / max(abs(steps).max(), 1))
    shades, dots = _shades(cells), []
    for shade in np.unique(shades).tolist():
        spots = zip(places[shades == shade], heights[shades == shade], strict=True)
        steps_text = "".join(f"M{pixels(left)} {pixels(top)}h.1" for left, top in spots)
        colour = LINE if shade < 0 else ramp_colour(shade / (_SHADES - 1))
        dots.append(path(steps_text, colour, stroke_width=3.5, stroke_linecap="round", opacity=0.8))
    zero = rect(1, _SWARM, LINE).at(x.place(0) - 0.5, 0)
    return layers(Drawing(x.length, _SWARM), zero, group(layers(*dots), class_="marks"))


def _shades(cells: Array) -> Array:
    """From 0 for the least value up, and -1 for what has no order."""
    present = np.array([cell == cell for cell in cells])
    shades, own = np.full(len(cells), -1), cells[present]
    with suppress(ValueError):
        own = own.astype("datetime64[us]" if str in map(type, own) else np.float64)
        _, at, counts = np.unique(own, return_inverse=True, return_counts=True)
        ranks = counts.cumsum() - counts / 2
        if len(ranks) > 1:
            shades[present] = ((ranks - ranks[0]) / np.ptp(ranks) * (_SHADES - 1)).round()[at]
    return shades


def row_waterfall(result: ShapValues, position: int, output: Label | None) -> Drawing:
    if not is_whole(position, 0, len(result.values) - 1):
        raise DataError(f"row={position!r} is not among {len(result.values):,} rows. Count from 0.")
    totals = result.base_values[position] + result.values[position].sum(axis=0)
    values, bases, name = _one_output(result, output, totals)
    cells = zip(result.feature_names, result.data[position].tolist(), strict=True)
    labels = [_cell(feature, cell if cell == cell else None) for feature, cell in cells]
    return _waterfall(bases[position], list(zip(labels, values[position], strict=True)), name)


def explained(result: EnsembleExplanation[Label]) -> Drawing:
    parts = []
    for part in result.contributions:
        own, value = result.schema[part.feature], part.value
        value = value_text(own, value) if isinstance(own, Time) and value is not None else value
        parts.append((_cell(part.feature, value), part.amount))
    return _waterfall(result.base, parts, result.output)


def _cell(feature: str, value: Label | None) -> str:
    if value is None:
        return label_text(f"{feature} is missing")
    return label_text(
        f"{feature} = {short_number(value, 6) if isinstance(value, float) else value}"
    )


def _waterfall(base: float, parts: Sequence[tuple[str, float]], name: str) -> Drawing:
    """From the mean output to the row's, by a bar for each feature, largest first."""
    moved = sorted((part for part in parts if part[1]), key=lambda part: -abs(part[1]))
    shown, rest = moved[:_MOST_FEATURES], [amount for _, amount in moved[_MOST_FEATURES:]]
    shown += [(f"{len(rest):,} more", math.fsum(rest))] if rest else []
    levels = list(accumulate((amount for _, amount in shown), initial=base))
    x = round_axis(levels, _ACROSS)
    digits = len(x.ticks[-1][1]) if max(-x.low, x.high) > 100 * (x.high - x.low) else 2

    def bar(start: float, end: float, colour: str, figure: str) -> Drawing:
        left, right = sorted((x.place(start), x.place(end)))
        link = rect(1, 20, LINE).at(x.place(start) - 0.5, -5)
        body = rect(max(right - left, 2), 13, colour).at(left - (right - left < 2), 2)
        return layers(link, group(body, class_="marks"), text(figure).at(right + 6, 0))

    rows = [
        (
            label,
            bar(
                start,
                start + amount,
                (MAIN if amount < 0 else SECOND).colour,
                "+" * bool(amount > 0) + short_number(amount, 3),
            ),
        )
        for (label, amount), start in zip(shown, levels, strict=False)
    ]
    first, last = (
        bar(level, level, INK, short_number(level, digits + 2)) for level in (base, levels[-1])
    )
    return listed_rows([("on average", first), *rows, ("this row", last)], x, name)


def _one_output(
    result: ShapValues, output: Label | None, sizes: Floats
) -> tuple[Floats, Floats, str]:
    """Its values, bases and name. The default is the second of two classes, the first of two
    other outputs, or the largest of more.
    """
    names = result.output_names
    if result.values.ndim == 2:
        name = label_text(str(names or "the output"))
        if output is not None and name != f"log-odds of {label_text(output)}":
            raise DataError(
                f"These SHAP values are only of {name}. Leave output= out. Of two boosted classes "
                "they are the second's. The first's are the same with the opposite sign, and to "
                "draw those, fit with categorical={target: [second, first]}."
            )
        return result.values, result.base_values, name
    each = [label_text(name) for name in names or range(len(sizes))]
    usual = int(np.allclose(result.values.sum(axis=2), 0) if len(each) == 2 else sizes.argmax())
    at = usual if output is None else _position(each, output)
    return result.values[:, :, at], result.base_values[:, at], f"the output for {each[at]}"


def _position(names: Sequence[str], output: Label) -> int:
    if label_text(output) not in names:
        raise DataError(f"There is no output {output!r}. Use one of {listed(names)}.")
    return names.index(label_text(output))


def _more(count: int) -> Drawing:
    return text(f"{count:,} more not shown" if count else "", fill=MUTED)
