"""A partition as its worker holds it during a fit, and the stand-in that the client plans by."""

from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any, NamedTuple

import attrs
import numpy as np
from dask.sizeof import sizeof
from toolz import valmap

from treefold._basics.arrays import Array, Floats, Ints, offsets, plain
from treefold._native.kernel import kernel, signed
from treefold.categories.encoding import Encoder, Encoding
from treefold.constraints import Constraint
from treefold.data.dataset import Dataset, origins
from treefold.data.levels import NO_LEVEL
from treefold.data.schema import Categorical, Label, Schema
from treefold.data.spread import Incomplete
from treefold.growth.edges import Edges, edges_in
from treefold.partitions.cluster import Spread
from treefold.partitions.frames import Partitioned
from treefold.partitions.sketches import Digest, digest_of, edges_from


class Targets(Incomplete):
    lack = "On a Dask frame, the features are kept only as bins. Name the column in extra= too."


class Counted(Incomplete):
    """A stand-in that gives the true number of rows, for settings and warnings that go by it."""

    def __len__(self) -> int:
        return int(self.fields["count"])


def _size(data: Dataset[Label]) -> int:
    cells = 0 if isinstance(data, Targets) else data.matrix.nbytes
    return cells + int(sizeof([data.y, data.weights, *data.extra.values()]))


class Shard(NamedTuple):
    data: Targets
    codes: Array  # (row, feature), as in `Columns`
    wide: Mapping[int, Ints]  # the categories of those that are still to be ordered; -1 if missing
    first: int  # its first row's position among all those that weigh something

    @classmethod
    def of(cls, data: Dataset[Label], rows: Ints, *rest: Any) -> "Shard":
        extra = valmap(lambda values: values[rows], data.extra)
        own = {"y": data.y[rows], "weights": data.weights[rows], "_origins": origins(data, rows)}
        return cls(Targets(schema=data.schema, extra=extra, offset=None, **own), *rest)

    @property
    def positions(self) -> Ints:
        return np.arange(self.first, self.first + len(self.codes))


@attrs.frozen(eq=False)
class Table:
    """The training rows, coded on their workers.

    Attributes:
        stand_in: A few rows with the true ones' categories, least and greatest values in each bin,
            and total weight in each class or mean target. So they give the same plan.
        blank: Makes numbers of its ordered categories, and gives it every level of the wide ones.
    """

    shards: Spread[Shard]
    digest: Digest
    edges: Edges
    stand_in: Dataset[Label]
    blank: Encoding

    @classmethod
    def of(
        cls, data: Partitioned, client: Any, bins: int | Edges, categories: str,
        constraints: Sequence[Constraint],
    ) -> "Table":  # fmt: skip
        schema, digest = data.surveyed(client).schema, digest_of(data, client, bins)
        edges = bins if isinstance(bins, Edges) else edges_from(digest.sketches, schema, bins)
        cuts = edges_in(edges, schema)
        encoder = Encoder.of(_stand_in(schema, digest, cuts), categories, constraints)
        rows = np.array([digest.rows.get(n, 0) for n in range(data.frame.npartitions)])
        coding = partial(_coded, cuts, list(encoder.codes), offsets(rows))
        coded = data.read(client, coding, rows.tolist()).grouped()
        ranges = coded.total(_ranges, lambda ours, theirs: np.fmin(ours, theirs))
        ends = {at: _ends(ranges[:, index], own) for index, (at, own) in enumerate(cuts.items())}
        stand_in = _stand_in(schema, digest, ends)
        levels = np.resize(np.arange(NO_LEVEL, dtype=np.uint8), len(stand_in))
        blank = Encoding(encoder.blank().numbers, dict.fromkeys(encoder.codes, levels))
        return cls(coded.map(_shard), digest, edges, stand_in, blank)

    @property
    def rows(self) -> int:
        return sum(self.digest.rows.values())

    def counted(self, stand_in: Dataset[Label]) -> Counted:
        return Counted(**attrs.asdict(stand_in, recurse=False), count=self.rows)


def _stand_in(schema: Schema[Label], digest: Digest, ends: Mapping[int, Floats]) -> Dataset[Label]:
    columns = [
        (np.arange(len(c.values)) if c.ordered else sketch.values)
        if isinstance(c, Categorical)
        else ends[at]
        for at, (c, sketch) in enumerate(zip(schema.features, digest.sketches, strict=True))
    ]
    widths = [len(c.values) for c in schema.features if isinstance(c, Categorical)]
    size = max(*map(len, columns), *widths, len(schema.classes), NO_LEVEL) + 3
    x = np.full((len(columns), size), np.nan)
    for row, values in zip(x, columns, strict=True):
        row[: len(values)] = values
    if schema.classes:
        y = np.resize(digest.totals.nonzero()[0], size)
        weights = digest.totals[y] / np.bincount(y)[y]
    else:
        y = np.full(size, digest.totals[1] / digest.totals[0])
        weights = np.full(size, digest.totals[0] / size)
    return Dataset(schema, x, y, weights, valmap(lambda one: one.repeat(size), digest.extra))


def _ends(ranges: Floats, edges: Floats) -> Floats:
    """Each bin's least and greatest value. One that no row is in gets a value too."""
    inside = np.append(edges, np.inf)
    low, high = ranges[0, : len(inside)], -ranges[1, : len(inside)]
    return np.where(low <= high, [low, high], inside).ravel()


def _coded(
    cuts: Mapping[int, Floats], wide: Sequence[int], starts: Ints, number: int, data: Dataset[Label]
) -> tuple[Shard, Floats]:
    """Also the (least or negated greatest, numeric feature, bin) values."""
    features = enumerate(data.schema.features)
    widths = {at: len(c.values) for at, c in features if isinstance(c, Categorical)}
    widths |= dict.fromkeys(wide, NO_LEVEL) | {at: len(own) + 1 for at, own in cuts.items()}
    codes = np.empty((len(widths), len(data)), np.min_scalar_type(max(widths.values())))
    ranges = np.full((2, len(cuts), max((widths[at] for at in cuts), default=0)), np.inf)
    for index, (at, edges) in enumerate(cuts.items()):
        padded = np.pad(
            edges, (0, 2 ** len(edges).bit_length() - len(edges)), constant_values=np.inf
        )
        find_bins(
            plain(data.matrix[at]),
            padded,
            widths[at],
            codes[at],
            ranges[0, index],
            ranges[1, index],
        )
    for at in widths.keys() - cuts.keys():
        codes[at] = np.fmin(data.matrix[at], widths[at])
    raw = {at: np.nan_to_num(data.matrix[at], nan=-1).astype(np.int32) for at in wide}
    rows, first = np.arange(len(data)), int(starts[number])
    return Shard.of(data, rows, np.ascontiguousarray(codes.T), raw, first), ranges


@kernel
def find_bins(
    values: Floats, edges: Floats, width: int, codes: Array, low: Floats, negated_high: Floats
) -> None:
    """Binary searches with no jump, among a power of two of edges, a step of many at a time."""
    steps = signed(np.log2(len(edges)) + 0.5)
    for first in range(0, len(values), 1024):
        some, own = values[first : first + 1024], codes[first : first + 1024]
        for row in range(len(some)):
            own[row] = 0
        for shift in range(steps - 1, -1, -1):
            for row in range(len(some)):
                code = signed(own[row])
                own[row] = code + (signed(edges[code + (1 << shift) - 1] < some[row]) << shift)
        for row in range(len(some)):
            value, code = some[row], signed(own[row])
            if value == value:
                low[code], negated_high[code] = (
                    min(low[code], value),
                    min(negated_high[code], -value),
                )
            else:
                own[row] = width


def _shard(coded: tuple[Shard, Floats]) -> Shard:
    return coded[0]


def _ranges(coded: tuple[Shard, Floats]) -> Floats:
    return coded[1]


sizeof.register(Dataset, _size)
