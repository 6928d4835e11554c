"""The hooks of a `TreeLearner` that are not criteria, with the default and C4.5's for each.

| Hook | Function | Decides |
| --- | --- | --- |
| `threshold` | `(low, high) -> cut`, arrays; may ask for `values` | where a cut falls in its gap |
| `allow` | `(candidates, min_leaf) -> booleans` | which candidates are large enough |
| `select` | `(rows, features) -> features`, names, for one node | which features are searched |
| `choose` | `(offers) -> merit` | which feature's best split wins |
"""

import attrs
import numpy as np

from treefold._basics.arrays import Bools, Floats, Ints
from treefold.criteria import Candidates, divide, entropy
from treefold.data.schema import Categorical, Column

__all__ = ["Offers", "c45_choice", "c45_sizes", "every_branch", "midpoint", "observed_value"]

WEKA_SMALL = 1e-6
"""Weka counts numbers this close as equal."""


def midpoint(low: Floats, high: Floats) -> Floats:
    """Midway, rounded to about a thousandth of the gap so as to be short; low <= cut < high.

    >>> midpoint(np.array([0.1, -np.inf]), np.array([0.2, 5.0])).tolist()
    [0.15, 0.0]
    """
    with np.errstate(all="ignore"):
        middle = low / 2 + high / 2
        digits = 3 - np.floor(np.log10(high - low))
        power = 10.0 ** abs(digits)
        up, down = np.where(digits < 0, 1.0, power), np.where(digits > 0, 1.0, power)
        cut: Floats = np.rint(middle * up / down) * down / up
        if not ((low <= cut) & (cut < high)).all():  # infinite ends, or no float between them
            for other in (middle, 0.0, low, high - abs(high) - 1, np.nextafter(high, low)):
                cut = np.where((low <= cut) & (cut < high) & np.isfinite(cut), cut, other)
    return cut + 0.0


def observed_value(low: Floats, high: Floats, *, values: Floats) -> Floats:
    """C4.5's threshold: the largest of the column's sorted training `values` up to the midpoint.

    >>> observed_value(np.array([1.0]), np.array([9.0]), values=np.array([1.0, 4.0, 6.0, 9.0]))
    array([4.])
    """
    with np.errstate(invalid="ignore"):
        middle = np.fmax(low / 2 + high / 2 + WEKA_SMALL, low)
    cut = values[values.searchsorted(middle, side="right") - 1]
    return np.where(cut < high, cut, low)


def every_branch(candidates: Candidates, min_leaf: int) -> Bools:
    """The default size limit: each branch has at least `min_leaf` rows.

    >>> from treefold import cart
    >>> cart().allow is every_branch
    True
    """
    enough: Bools = candidates.rows.min(axis=0) >= min_leaf
    return enough


def c45_sizes(candidates: Candidates, min_leaf: int) -> Bools:
    """C4.5's size limit: two branches weigh `min_leaf`, or more either side of a threshold.

    There the limit is a tenth of the known weight per class, kept between `min_leaf` and 25.

    >>> from treefold import c45
    >>> c45().allow is c45_sizes
    True
    """
    least = np.full_like(candidates.parent_weight, min_leaf)
    if candidates.numeric:
        tenth = 0.1 * candidates.parent_weight / candidates.children.shape[1]
        least = np.where(tenth < min_leaf + WEKA_SMALL, min_leaf, np.minimum(tenth, 25))
        least[candidates.rows.sum(axis=0) < 2 * least - WEKA_SMALL] = np.inf
    enough: Bools = (candidates.weights > least - WEKA_SMALL).sum(axis=0) >= 2
    return enough


@attrs.frozen(eq=False)
class Offers:
    """Each feature's best split at each of some nodes, for a `choose` hook.

    The hook returns a (feature, node) merit: the largest wins, and `-inf` is a veto.

    Attributes:
        columns: The features.
        score: (feature, node), or `-inf` where the feature has no split or was not drawn.
        cuts: (feature, node): how many candidates were allowed.
        children: (branch, statistic, feature, node), padded with zeros.
        weights: (branch, feature, node), padded with zeros.
        missing_weight: (feature, node): the weight in no branch.
        training_rows: The size of the whole training set.

    >>> from treefold import fit, id3, load_sample
    >>> def fewest_branches(offers):
    ...     return offers.score - (offers.weights > 0).sum(axis=0)
    >>> fit(id3(choose=fewest_branches), load_sample("weather")).root.feature
    'humidity'
    """

    columns: tuple[Column, ...]
    score: Floats
    cuts: Ints
    children: Floats
    weights: Floats
    missing_weight: Floats
    training_rows: int


def c45_choice(offers: Offers) -> Floats:
    """C4.5's choice: the best gain ratio among the features of at least average gain.

    A threshold first pays log₂(cuts) / weight. Columns with very many categories stay out of the
    average.

    >>> from treefold import c45
    >>> c45().choose is c45_choice
    True
    """
    values = np.array(
        [[len(c.values) if isinstance(c, Categorical) else 0] for c in offers.columns]
    )
    sizes = np.concatenate([offers.weights, offers.missing_weight[None]])
    weight = sizes.sum(axis=0)
    penalty = np.where(values == 0, divide(np.log2(np.maximum(offers.cuts, 1)), weight), 0.0)
    valid = np.isfinite(offers.score) & ((values > 0) | (offers.score - penalty >= WEKA_SMALL))
    gain = np.where(valid, offers.score - penalty, 0.0)
    many = values >= 0.3 * offers.training_rows - WEKA_SMALL
    counted = valid & (~many | many.all())
    average = divide((gain * counted).sum(axis=0), counted.sum(axis=0))
    ratio = divide(gain, entropy.formula(sizes + (weight == 0)))
    eligible = valid & counted.any(axis=0) & (gain >= average - 1e-3) & (ratio > WEKA_SMALL)
    return np.where(eligible, ratio, -np.inf)
