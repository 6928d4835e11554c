"""A plan for samples of another's rows, in which each tree has its own values for some features."""

from collections.abc import Mapping

import attrs
import numpy as np
from toolz import valmap

from treefold._basics.arrays import Ints
from treefold.data.dataset import origins
from treefold.data.levels import AS_NUMBER, NO_LEVEL
from treefold.growth.columns import Columns, codes_of, packed_codes
from treefold.growth.objectives import OfData
from treefold.growth.plan import Plan


def resampled(plan: Plan, rows: Ints, levels: Mapping[int, Ints]) -> Plan:
    """The plan whose data is these `rows`, end to end. Nothing is sorted again.

    `levels` has new values for some numeric features: bytes, with `NO_LEVEL` for missing.
    """
    data, old = plan.data, plan.columns
    x, info = data.matrix.take(rows).replaced(levels), old.info.copy()
    coded = (info["start"] >= 0).nonzero()[0].tolist()
    changed = [feature for feature in coded if feature in levels]
    info["width"][changed], info["first"][changed] = NO_LEVEL, len(old.low)
    codes = [levels[f] if f in levels else codes_of(old, f).take(rows) for f in coded]
    packed, info["start"][coded], info["shift"][coded] = packed_codes(codes)
    low, high = (np.append(values, AS_NUMBER[:-1]) for values in (old.low, old.high))
    extra = valmap(lambda column: column[rows], data.extra)
    y, weights = data.y[rows], data.weights[rows]
    data = attrs.evolve(data, x=x, y=y, weights=weights, extra=extra, origins=origins(data, rows))
    assert isinstance(plan.objective, OfData)
    return plan._replace(
        data=data,
        objective=attrs.evolve(plan.objective, data=data),
        columns=Columns(x.stored, info, packed, low, high),
        blocks=attrs.evolve(plan.blocks, codes=max(plan.blocks.codes, NO_LEVEL), spare=[]),
    )
