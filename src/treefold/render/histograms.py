"""The rows that reach a numeric split, counted in bins on each side of its cut."""

import math
from typing import NamedTuple

import numpy as np

from treefold._basics.arrays import Floats, Ints
from treefold._display.text import exact_time, short_number
from treefold.data.dataset import Dataset
from treefold.data.encoding import conform, encode_as_held
from treefold.data.schema import Column, Label, Schema, Time, Value
from treefold.errors import DataError
from treefold.model.nodes import Leaf, ThresholdSplit, children
from treefold.prediction.routing import divide, used_features
from treefold.render.bars import swatch
from treefold.render.drawing import Drawing, column, group, layers, path, rect, text
from treefold.render.palette import INK, LINE, MUTED
from treefold.render.scene import Scene

_BINS = 24
_WIDTH, _HEIGHT = 120, 32


class Histogram(NamedTuple):
    weights: Floats  # (bin, class); one column for regression
    below: int  # how many of the bins lie below the cut
    low: float
    high: float


def histograms(scene: Scene, data: object) -> dict[int, Drawing]:
    """A histogram for each numeric split that is open."""
    table = _in_schema(scene, data)
    arriving = {0: _rows_at(scene, table)}
    drawings = {}
    for position in scene.splits:
        spot, (rows, weights) = scene.spots[position], arriving.pop(position)
        if not isinstance(spot.node, Leaf):
            arriving.update(zip(spot.below, divide(spot.node, table, rows, weights), strict=True))
        if isinstance(spot.node, ThresholdSplit):
            values = table.matrix[table.schema.position(spot.node.feature)][rows]
            codes = table.y[rows] if table.classes else np.zeros(len(rows), np.int32)
            if counts := binned(values, codes, weights, spot.node.threshold):
                drawings[position] = _drawn(scene, spot.node, counts)
    return drawings


def _rows_at(scene: Scene, table: Dataset[Value]) -> tuple[Ints, Floats]:
    """The rows that reach the top of the picture, with their weights."""
    node = scene.tree.root
    reaching: tuple[Ints, Floats] = np.arange(len(table)), table.weights
    for branch in scene.at:
        assert not isinstance(node, Leaf)
        reaching = divide(node, table, *reaching)[branch]
        node = children(node)[branch]
    return reaching


def _in_schema(scene: Scene, data: object) -> Dataset[Label]:
    if not isinstance(data, Dataset):
        raise DataError(
            f"data must be a Dataset, not a {type(data).__name__}. "
            f"Make one with dataset(table, {scene.tree.schema.target!r})."
        )
    if scene.tree.classes:
        return conform(data, scene.tree.schema)
    # The target goes unused, so a boosted classifier's trees can show the classified rows.
    x = encode_as_held(data, scene.tree.schema, needed=used_features(scene.tree))
    return Dataset(Schema(scene.tree.schema.features), x, np.zeros(len(data)), data.weights)


def binned(values: Floats, codes: Ints, weights: Floats, cut: float) -> Histogram | None:
    """Equal bins with an edge at the cut, so that none mixes the two sides; None if all is flat."""
    finite = np.isfinite(values) & (weights > 0)
    if not finite.any() or not math.isfinite(cut):
        return None
    values, codes, weights = values[finite], codes[finite], weights[finite]
    low, high = min(float(values.min()), cut), max(float(values.max()), cut)
    step = (high / 2 - low / 2) / _BINS  # of halves, whose difference cannot overflow
    if step <= 0:
        return None
    steps = np.ceil((values / 2 - cut / 2) / step).astype(np.int64)
    steps = np.where(values <= cut, np.minimum(steps, 0), np.maximum(steps, 1))
    first, last = min(int(steps.min()), 0), max(int(steps.max()), 1)
    totals = np.zeros((last - first + 1, int(codes.max()) + 1))
    np.add.at(totals, (steps - first, codes), weights)
    return Histogram(totals, 1 - first, low, high)


def _drawn(scene: Scene, node: ThresholdSplit[Value], counts: Histogram) -> Drawing:
    feature = scene.tree.schema[node.feature]
    low, high = (text(end, fill=MUTED) for end in _ends(feature, counts.low, counts.high))
    width = max(_WIDTH, low.width + 12 + high.width)
    step = width / len(counts.weights)
    heights = counts.weights / counts.weights.sum(axis=1).max() * _HEIGHT
    tops = _HEIGHT - heights.cumsum(axis=1)
    bars = []
    for place, code in np.argwhere(heights > 0).tolist():
        size = (step - 0.6, heights[place, code])
        side = node.below if place < counts.below else node.above
        bar = swatch(code, *size) if scene.tree.classes else rect(*size, scene.node_colour(side))
        bars.append(bar.at(place * step + 0.3, tops[place, code]))
    cut = path(f"M0 {_HEIGHT + 2}V0l-2.5-4h5L0 0", INK, INK).at(counts.below * step, 0)
    plot = layers(*bars, rect(width, 1, LINE).at(0, _HEIGHT), cut).at(0, 6)
    return group(column(plot, layers(low, high.at(width - high.width, 0))), class_="histogram")


def _ends(feature: Column, low: float, high: float) -> tuple[str, str]:
    """The ends of the axis, as briefly as tells them apart."""
    if isinstance(feature, Time):
        first, last = exact_time(low), exact_time(high)
        days = first.partition(" ")[0], last.partition(" ")[0]
        return days if days[0] != days[1] else (first, last)
    pairs = [(short_number(low, digits), short_number(high, digits)) for digits in (3, 6, 17)]
    return next((pair for pair in pairs if pair[0] != pair[1]), pairs[-1])
