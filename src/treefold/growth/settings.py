"""Everything that says how a tree is grown."""

import math
from collections.abc import Callable, Iterable, Sequence
from typing import Literal, TypeAlias, cast

import attrs
from attrs.validators import optional

from treefold._basics.arrays import Bools, Floats
from treefold._checks.settings import is_number, is_whole, must_be, number, one_of, whole
from treefold.constraints import Constraint, as_constraints
from treefold.criteria import Candidates, Criterion, Rows
from treefold.data.schema import Label
from treefold.fitting import FeatureCount as FeatureCount
from treefold.growth.edges import MAX_BINS, Edges
from treefold.hooks import Offers, every_branch, midpoint
from treefold.model.costs import Costs
from treefold.stopping import StoppingRule

Categories: TypeAlias = Literal["auto", "subsets", "multiway", "one_hot"]
MissingRule: TypeAlias = Literal["learn", "blend"]


class Unchosen(str):
    """A default that can be told from the same word chosen by the user, which a forest obeys."""


class UnchosenCount(int):
    """Likewise a count, which gives way to an estimator's own."""


SUBSETS_BY_DEFAULT = cast(Categories, Unchosen("subsets"))

is_function = must_be("a function", callable)
is_criterion = must_be(
    "a criterion from treefold.criteria, or a function under @impurity or @split_score",
    lambda value: value is None or isinstance(value, Criterion),
)
is_costs = optional(
    must_be("a Costs value", lambda v: isinstance(v, Costs) or str(v) == "balanced")
)
is_bin_count = optional(
    must_be(
        f"from 2 to {MAX_BINS:,}, or treefold.binning.Edges",
        lambda bins: isinstance(bins, Edges) or is_whole(bins, 2, MAX_BINS),
    )
)
is_feature_count = must_be(
    "a count, a share up to 1.0, 'sqrt', 'log2' or None",
    lambda n: n in (None, "sqrt", "log2") or is_whole(n, 1) or (is_number(n, 0, 1) and n > 0),
)


@attrs.frozen(kw_only=True, repr=False)
class Growth:
    """The settings that the engine reads. `TreeLearner` describes each."""

    criterion: Criterion | None = attrs.field(default=None, validator=is_criterion)
    stop: StoppingRule | None = attrs.field(
        default=None,
        validator=must_be(
            "a rule such as MaxDepth(3), or a function under @stopping_rule",
            lambda value: value is None or isinstance(value, StoppingRule),
        ),
    )
    min_leaf: int = attrs.field(default=UnchosenCount(1), validator=whole(1))
    min_weight: float = attrs.field(default=0.0, validator=number(0))
    require_gain: bool = attrs.field(default=False, validator=one_of(False, True))
    categories: Categories = attrs.field(
        default=SUBSETS_BY_DEFAULT, validator=one_of("auto", "subsets", "multiway", "one_hot")
    )
    empty_branches: bool = attrs.field(default=True, validator=one_of(False, True))
    missing: MissingRule = attrs.field(default="learn", validator=one_of("learn", "blend"))
    costs: Costs | Literal["balanced"] | None = attrs.field(default=None, validator=is_costs)
    bins: int | Edges | None = attrs.field(default=None, validator=is_bin_count)
    max_features: FeatureCount = attrs.field(default=None, validator=is_feature_count)
    random_cuts: bool = attrs.field(default=False, validator=one_of(False, True))
    seed: int | None = attrs.field(default=None, validator=optional(whole(0)))
    leaf_value: Callable[[Rows], Label] | None = attrs.field(
        default=None, validator=optional(is_function)
    )
    threshold: Callable[..., Floats] = attrs.field(default=midpoint, validator=is_function)
    allow: Callable[[Candidates, int], Bools] = attrs.field(
        default=every_branch, validator=is_function
    )
    choose: Callable[[Offers], Floats] | None = attrs.field(
        default=None, validator=optional(is_function)
    )
    select: Callable[[Rows, Sequence[str]], Iterable[str]] | None = attrs.field(
        default=None, validator=optional(is_function)
    )
    min_gap: float = attrs.field(default=0.0, validator=number(0))
    tolerance: float | None = attrs.field(default=None, validator=optional(number(0)))
    max_leaves: int | None = attrs.field(default=None, validator=optional(whole(1)))
    constraints: tuple[Constraint, ...] = attrs.field(default=(), converter=as_constraints)


def feature_count(setting: FeatureCount, features: int) -> int:
    """How many of `features` a `max_features` setting draws."""
    match setting:
        case None:
            count = features
        case "sqrt":
            count = math.isqrt(features)
        case "log2":
            count = features.bit_length() - 1
        case _:
            count = int(setting if is_whole(setting, 1) else setting * features + 1e-9)
    return min(max(count, 1), features)
