"""The rows that a local fit would draw, and the orders of categories that it would find."""

import math
from collections.abc import Mapping, Sequence
from functools import partial
from operator import add
from typing import NamedTuple

import numpy as np

from treefold._basics.arrays import Array, Bools, Floats, Ints
from treefold._basics.chance import Keys, branched, uniform
from treefold.categories.encoding import Encoding, first_class_scores, folds_of
from treefold.categories.orders import FOLDS, Levels, class_scores, order_from, standardised
from treefold.data.levels import AS_NUMBER, NO_LEVEL
from treefold.partitions.shards import Shard, Table


class Draw(NamedTuple):
    """Rows drawn without replacement: those whose keys are the least."""

    key: Keys
    last: np.uint64

    @classmethod
    def of(cls, table: Table, key: Keys, count: int) -> "Draw":
        """Keys are uniform, so only those within ten deviations of their expected place travel."""
        margin = 10 * math.sqrt(count) + 100
        near = partial(_near, key, (count - margin) / table.rows, (count + margin) / table.rows)
        below, keys = zip(*table.shards.total(near, add), strict=True)
        return cls(key, np.sort(np.concatenate(keys))[count - sum(below) - 1])

    def among(self, positions: Ints) -> Bools:
        return branched(self.key, positions) <= self.last


def _near(key: Keys, low: float, high: float, shard: Shard) -> list[tuple[int, Keys]]:
    lots = uniform(keys := branched(key, shard.positions))
    return [(int((lots < low).sum()), keys[(low <= lots) & (lots <= high)])]


class Orders(NamedTuple):
    """For each wide feature, the level of the rows in each (fold, category)."""

    seed: int
    of_cells: Mapping[int, Levels]

    def codes(self, shard: Shard, rows: Ints) -> Ints:
        """Some rows' codes, with their levels in."""
        codes = shard.codes.take(rows, axis=0)
        for at, levels in self.of_cells.items():
            own, folds = shard.wide[at][rows], folds_of(self.seed, at, shard.first + rows)
            codes[:, at] = np.where(own < 0, NO_LEVEL, levels[folds, own])
        return codes


class Orderer(NamedTuple):
    """Sums the target by fold and category, on a scale where no square overflows."""

    counts: Mapping[int, int]  # of each wide feature's categories
    classes: int
    mean: float
    largest: float
    weight: float

    @classmethod
    def of(cls, table: Table) -> "Orderer":
        data, counts = (
            table.stand_in,
            {at: len(table.blank.numbers[at]) for at in table.blank.levels},
        )
        scale = float(data.y[0]), table.digest.largest or 1.0, data.weights.sum() / table.rows
        return cls(counts, len(data.classes), *scale)

    def sums(self, seed: int, shard: Shard, rows: Ints, weights: Floats) -> list[Floats]:
        """For each feature, (number, fold, category): rows, Σw², and each class's Σw or Σwdⁿ."""
        sums: list[Array] = []
        for at, count in self.counts.items():
            known = shard.wide[at][rows] >= 0
            own, w, size = rows[known], weights[known] / self.weight, FOLDS * count
            cells = folds_of(seed, at, shard.first + own) * count + shard.wide[at][own]
            y = shard.data.y[own]
            gaps = (
                ()
                if self.classes
                else [w * ((y - self.mean) / self.largest) ** n for n in range(3)]
            )
            parts = [np.bincount(cells, terms, size) for terms in (None, w * w, *gaps)]
            if self.classes:
                parts.append(np.bincount(cells + size * y.astype(np.intp), w, size * self.classes))
            sums.append(np.concatenate(parts).reshape(-1, FOLDS, count))
        return sums

    def ordered(
        self, blank: Encoding, seed: int, sums: Sequence[Floats], of_class: int | None = None
    ) -> tuple[Encoding, Orders]:
        pairs = zip(self.counts, sums, strict=True)
        levels = {at: self._levels(seed, at, own, of_class) for at, own in pairs}
        numbers = {at: AS_NUMBER[own[0]] for at, own in levels.items()}
        of_cells = {at: own[1] for at, own in levels.items()}
        return Encoding({**blank.numbers, **numbers}, blank.levels), Orders(seed, of_cells)

    def _levels(
        self, seed: int, at: int, sums: Floats, of_class: int | None
    ) -> tuple[Levels, Levels]:
        rows, squares, rest = sums[0].sum(), sums[1].sum(axis=0), sums[2:]
        totals = rest.sum(axis=(1, 2))
        if not rows:
            nothing = np.full(sums.shape[1:], NO_LEVEL, np.uint8)
            return nothing[0], nothing
        if not self.classes:
            shift = totals[1] / totals[0]
            return order_from(
                rest[0], rest[1] - shift * rest[0], squares, totals[2] - shift * totals[1]
            )
        scores: Floats = np.arange(self.classes, dtype=np.float64)
        if of_class is not None:
            scores = 1.0 * (scores == of_class)
        elif self.classes > 2:
            classes, codes = (weights := rest.sum(axis=1)).nonzero()
            start = first_class_scores(seed, at, self.classes)
            scores = class_scores(codes, classes, weights[classes, codes], start, rows)
        gaps = standardised(scores * (totals > 0), totals)
        return order_from(rest.sum(axis=0), np.tensordot(gaps, rest, 1), squares, gaps**2 @ totals)


def each_plus(first: Sequence[Floats], second: Sequence[Floats]) -> list[Floats]:
    return list(map(add, first, second))
