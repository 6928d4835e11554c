"""Whether columns from a file are a flat form that `flatten` could have made.

The kernels index by these arrays unchecked. Each check here may rely on those before it, so only
the first fault may be asked for.
"""

from collections.abc import Iterator

import numpy as np

from treefold._basics.arrays import Array, Bools
from treefold._checks.limits import MAX_DEPTH
from treefold.data.schema import Categorical, Schema, Value
from treefold.model.flat import BLEND, Flat, Rules, Summaries


def faults(flat: Flat, schema: Schema[Value]) -> Iterator[str]:
    """What is wrong with a flat form whose arrays have the right types and lengths."""
    yield from _shape_faults(flat)
    yield from _rule_faults(flat.rules, schema)
    yield from _summary_faults(flat.summaries, schema)
    blends = flat.rules.missing == BLEND
    if blends.any():
        splits = flat.rules.branches > 0
        totals = np.add.reduceat(flat.summaries.weight, flat.first_child[:-1][splits])
        yield from _unless(totals[blends[splits]] > 0, "a blend's branches weigh nothing")


def _unless(holds: Bools, fault: str) -> Iterator[str]:
    if not holds.all():
        yield fault


def _within(values: Array, low: float, high: float | Array) -> Bools:
    """`low <= value < high`, which is false of NaN."""
    inside: Bools = (low <= values) & (values < high)
    return inside


def _shape_faults(flat: Flat) -> Iterator[str]:
    nodes = len(flat)
    yield from _unless(flat.rules.branches >= 0, "a node has a negative number of branches")
    if flat.first_child[-1] != nodes:
        yield f"the branches do not lead to exactly the {nodes:,} nodes"
    yield from _unless(flat.first_child[:-1] > np.arange(nodes), "a node has no parent before it")
    if nodes > MAX_DEPTH and flat.depth > MAX_DEPTH:
        yield f"the tree is more than {MAX_DEPTH:,} levels deep, the limit"


def _rule_faults(rules: Rules, schema: Schema[Value]) -> Iterator[str]:
    feature, threshold, branches, missing, gain, listed, codes, code_branch = rules
    yield from _unless(_within(feature, -1, len(schema.features)), "a feature is out of range")
    # Each feature's number of categories, -1 if it has thresholds; a leaf reads the last place.
    counts = [len(c.values) if isinstance(c, Categorical) else -1 for c in schema.features]
    categories = np.array([*counts, -1], np.int32).take(feature)
    is_leaf, by_category = feature < 0, categories >= 0
    by_threshold = ~(is_leaf | by_category)
    yield from _unless(is_leaf == (branches == 0), "a leaf has branches, or a split has none")
    yield from _unless(by_threshold != np.isnan(threshold), "a threshold does not suit its node")
    yield from _unless(~by_threshold | (branches == 2), "a threshold has other than two branches")
    yield from _unless(~is_leaf | ((missing == 0) & (gain == 0)), "a leaf has a split's fields")
    yield from _unless(is_leaf | _within(missing, BLEND, branches), "`missing` is out of range")
    yield from _unless((listed == 0) | (by_category & (listed > 0)), "`listed` is out of range")
    if len(codes):
        owner = np.arange(len(listed)).repeat(listed)
        ascending = (np.diff(codes) > 0) | (np.diff(owner) > 0)
        yield from _unless(_within(codes, 0, categories[owner]), "a category is out of range")
        yield from _unless(ascending, "a node's categories are not in ascending order")
        yield from _unless(_within(code_branch, 0, branches[owner]), "a branch is out of range")


def _summary_faults(summaries: Summaries, schema: Schema[Value]) -> Iterator[str]:
    value, rows, weight, _, target = summaries
    yield from _unless(rows >= 0, "a node has a negative number of rows")
    yield from _unless(_within(weight, 0, np.inf), "a weight is negative or not finite")
    if schema.outcomes:
        yield from _unless(np.isfinite(target), "a node has an estimate that is not finite")
        return
    if not schema.classes:
        yield from _unless(np.isfinite(value), "a node predicts a number that is not finite")
        return
    is_class = _within(value, 0, len(schema.classes)) & (value == np.floor(value))
    yield from _unless(is_class, "a class is out of range")
    yield from _unless(_within(target, 0, np.inf), "a class weight is negative or not finite")
    totals = np.einsum("ij->i", target)  # several times quicker than `sum` over so short an axis
    yield from _unless((totals > 0) & (totals < np.inf), "a node's class weights give no shares")
