"""What stays the same while trees grow: settings bound to data, worked out once for a fit."""

from collections.abc import Callable
from typing import NamedTuple

from treefold._basics.arrays import Array, Bools, Floats, Ints
from treefold._parallel.progress import Advance, ignore
from treefold._parallel.threads import Threads
from treefold.data.dataset import Dataset
from treefold.data.schema import Value
from treefold.growth.columns import Columns
from treefold.growth.formulas import Scorer
from treefold.growth.inheriting import Heritage
from treefold.growth.nonzeros import Nonzeros
from treefold.growth.objectives import Objective
from treefold.growth.scan.arrays import Blocks, Options
from treefold.growth.settings import Growth
from treefold.stopping import StoppingRule


class Plan(NamedTuple):
    """All the trees of an ensemble share one, but for their features and gradients."""

    settings: Growth
    data: Dataset[Value]
    table: Dataset[Value]  # all the training rows: `data`, unless that is resampled
    objective: Objective
    threads: Threads
    features: Ints  # those that the tree may use, ascending
    draws: int  # how many of them a node draws
    depth: float  # at which nodes are no longer searched
    node_rules: tuple[StoppingRule, ...]  # that stop a node before the search
    split_rules: tuple[StoppingRule, ...]  # and after it
    heritage: Heritage | None  # if there are constraints

    columns: Columns
    distinct: dict[int, Floats]  # the values of each feature that a threshold hook has asked for
    most_categories: int
    halves: bool  # whether every split has two branches, and sends each row down one
    binned: bool  # whether histograms may be kept
    by_row: Array  # if so, the codes as (row, feature)
    bins: Ints  # and where each feature's bins are in a histogram, then their number

    scan: Callable[..., int]
    is_compiled: bool
    scorer: Scorer
    traced: Bools  # for each feature, whether its scoring formula could be traced
    native: tuple[object, ...]  # keeps the compiled formulas alive; empty if NumPy scores all
    options: Options
    skip: int  # which shortcut of `scan.skipping` applies, if any
    each_feature: bool  # whether each feature's best split is needed, and not just the best
    blocks: Blocks

    nonzeros: Nonzeros | None = None  # if the table is sparse
    advance: Advance = ignore  # told the weight that ends in each level's leaves
    checks_axes: bool = True  # whether to test the criterion at the root for a forgotten `axis=`
