"""Making a plan: choosing how the features are held, how splits are scored, and what is skipped."""

import math
from typing import Any

import attrs
import numpy as np

from treefold._basics.arrays import Array, Ints, offsets
from treefold._native.kernel import Kernel, prepare
from treefold._parallel.threads import Threads
from treefold.data.dataset import Dataset
from treefold.data.matrices import Sparse
from treefold.data.schema import Categorical, Value
from treefold.errors import StrategyError
from treefold.growth import columns as coding
from treefold.growth import objectives, routing
from treefold.growth.blocks import transpose_branches
from treefold.growth.columns import NO_LISTS, Columns, codes_of, columns_of
from treefold.growth.drawing import branch_keys, shuffle
from treefold.growth.edges import Edges
from treefold.growth.entries import Entries, add_terms
from treefold.growth.formulas import Scorer
from treefold.growth.histograms import fill
from treefold.growth.inheriting import Heritage
from treefold.growth.level import Level, roots
from treefold.growth.nonzeros import nonzeros_of
from treefold.growth.objectives import Objective
from treefold.growth.plan import Plan
from treefold.growth.rescoring import transpose_sums
from treefold.growth.scan import arrays
from treefold.growth.scan.arrays import Blocks, Options
from treefold.growth.scan.driver import keep_winners, scan, scan_fours
from treefold.growth.scan.sparse import feed_nonzeros
from treefold.growth.settings import Growth, UnchosenCount, feature_count
from treefold.growth.suiting import target_of
from treefold.hooks import every_branch
from treefold.stopping import alternatives
from treefold.tracing import compiled

_STEP = 5e-6  # seconds that an entry takes for one feature at one level, interpreted
_SAVED, _COMPILING = 2e-9, 3e-4  # seconds: for a number scored natively; for an instruction
_ALWAYS = 600  # instructions, in a formula that is compiled however small the fit
_NATIVE_BLOCK, _NUMPY_BLOCK = 1024, 128_000  # numbers in one branch of a block
_SPARSE_BLOCK = 2**14  # which returns to Python each time

_LESSER_KERNELS: tuple[Kernel[..., Any], ...] = (
    coding.encode_values, objectives.count_classes, objectives.centre, add_terms, shuffle,
    branch_keys, routing.halve, routing.halve_lists, routing.find_branches, fill, transpose_sums,
    transpose_branches,
)  # fmt: skip


def lone_root(settings: Growth, data: Dataset[Value], threads: Threads, depth: int = 0) -> Level:
    """The first level of one tree on all the rows, with sorted lists if they pay."""
    plan, lists = _planned(settings, data, threads, target_of(settings, data), 1, math.inf, True)
    return roots(plan, all_rows(data), depth=depth, lists=lists)


def plan_for(
    settings: Growth,
    data: Dataset[Value],
    threads: Threads,
    objective: Objective | None = None,
    trees: float = 1,
    depth: float = math.inf,
) -> Plan:
    """A plan for any rows of `data`, which has none of weight 0. It will grow so many `trees`."""
    objective = objective or target_of(settings, data)
    return _planned(settings, data, threads, objective, trees, depth, False)[0]


def in_numpy(plan: Plan) -> Plan:
    """The same plan with nothing traced."""
    options = plan.options._replace(formulas=0 * plan.options.formulas)
    blocks = attrs.evolve(plan.blocks, target=_target(plan.blocks.width, True), spare=[])
    return plan._replace(traced=plan.traced & False, native=(), options=options, blocks=blocks)


def _target(width: int, uses_numpy: bool) -> int:
    return max(_NUMPY_BLOCK // width, 1000) if uses_numpy else max(_NATIVE_BLOCK // width, 32)


def all_rows(data: Dataset[Value]) -> Entries:
    """One node that holds every row."""
    rows = np.arange(len(data), dtype=np.uint32)
    return Entries(rows, data.weights.copy(), np.array([0, len(data)]))


def _planned(
    settings: Growth, data: Dataset[Value], threads: Threads, objective: Objective,
    trees: float, depth: float, lone: bool,
) -> tuple[Plan, Ints]:  # fmt: skip
    """The plan, and the root's sorted lists if the tree is `lone` and keeps any."""
    if data.schema.estimator is not None and isinstance(settings.min_leaf, UnchosenCount):
        settings = attrs.evolve(settings, min_leaf=data.schema.estimator.min_leaf)
    count, rules = len(data.matrix), alternatives(settings.stop)
    draws = feature_count(settings.max_features, count)
    steps = trees * len(data) * draws * min(depth, math.log2(len(data) + 1))
    own_scan = scan_fours if objective.layout.width == 4 else scan
    is_compiled = _prepared(steps * _STEP * _effort(settings, data, objective), own_scan)

    blend = settings.missing == "blend" and bool(data.matrix.gaps().any())
    has_sets = any(isinstance(column, Categorical) for column in data.schema.features)
    multiway = has_sets and settings.categories == "multiway"
    exact = settings.bins is None and not settings.random_cuts
    listed = lone and exact and not (blend or multiway or settings.min_gap) and 3 * draws > count
    ranked, nonzeros, lists = not settings.random_cuts, None, NO_LISTS
    if isinstance(data.matrix, Sparse):
        if isinstance(settings.bins, Edges):
            raise StrategyError("Edges cannot be stated for a sparse table. Give bins a count.")
        columns, nonzeros = nonzeros_of(data.matrix, data.weights, settings.bins, ranked)
        prepare(math.inf if is_compiled else 0, feed_nonzeros)
    else:
        columns, lists = columns_of(data, threads, bins=settings.bins, ranked=ranked, listed=listed)
    widths = columns.info["width"]
    binned = objective.by_row and settings.bins is not None and nonzeros is None

    heritage = Heritage.of(settings.constraints, data.schema) if settings.constraints else None
    judge = heritage if heritage and heritage.judges else None
    scorer = Scorer(objective, settings, data.schema.features, blend, judge)
    records = scorer.records() if objective.criterion.native else [None] * count
    distinct = {id(record): record for record in records if record}
    repays = max(steps * objective.layout.width * _SAVED / _COMPILING, _ALWAYS) * is_compiled
    code = {key: compiled(record) for key, record in distinct.items() if record.size <= repays}
    formulas = np.array([code[id(r)].address if id(r) in code else 0 for r in records], np.int64)
    options = _options(settings, objective, formulas, exact)
    uses_numpy = not formulas.all() or (has_sets and options.order.top < 0)
    width, traced = objective.layout.width, np.array([r is not None for r in records], bool)
    widest, bins = int(widths.max(initial=0)), offsets(widths + 1)
    target = _target(width, uses_numpy)
    target = target if nonzeros is None else max(target, _SPARSE_BLOCK // width)
    plan = Plan(
        settings, data, data, objective, threads,
        features=np.arange(count),
        draws=draws,
        depth=depth,
        node_rules=tuple(r for r in rules if not r.uses_split),
        split_rules=tuple(rule for rule in rules if rule.uses_split),
        heritage=heritage,
        columns=columns,
        distinct={},
        most_categories=int((widths * columns.info["categorical"]).max(initial=-1) + 1) * has_sets,
        halves=not blend and not multiway,
        binned=binned,
        scan=own_scan,
        is_compiled=is_compiled,
        by_row=_by_row(columns) if binned else columns.codes,
        bins=bins,
        scorer=scorer,
        traced=traced,
        native=tuple(code.values()),
        options=options,
        nonzeros=nonzeros,
        skip=arrays.NO_SKIP if judge or nonzeros else _skip(settings, objective),
        each_feature=(settings.choose, settings.tolerance) != (None, None),
        blocks=Blocks(target, width, scorer.inherited, len(data), widest, bool(lists.size)),
    )  # fmt: skip
    return plan, lists


def _effort(settings: Growth, data: Dataset[Value], objective: Objective) -> float:
    """A step's cost beside the usual: it grows with a tally's width, and with subsets to try."""
    sizes = [len(c.values) for c in data.schema.features if isinstance(c, Categorical)]
    every_subset = settings.categories in ("auto", "subsets") and not objective.prefixes_suffice
    subsets = sum(2 ** min(size, arrays.MOST_FOR_EVERY_SUBSET) for size in sizes) * every_subset
    return objective.layout.width / 4 * (1 + float(subsets) / (140 * max(len(data.matrix), 1)))


def _prepared(seconds: float, own_scan: Kernel[..., int]) -> bool:
    """Whether a fit runs compiled. Kernels that it never calls are not compiled."""
    decided = prepare(seconds, own_scan, keep_winners, coding.flag_values)
    return decided and prepare(math.inf, *_LESSER_KERNELS)


def _options(settings: Growth, objective: Objective, formulas: Ints, exact: bool) -> Options:
    prefixes = settings.random_cuts or objective.prefixes_suffice
    kinds = {"one_hot": arrays.ONE_HOT, "multiway": arrays.MULTIWAY}
    return Options(
        categories=kinds.get(settings.categories, arrays.PREFIXES if prefixes else arrays.SUBSETS),
        order=objective.category_order,
        empty_branches=bool(settings.empty_branches),
        blend=settings.missing == "blend",
        random_cuts=bool(settings.random_cuts),
        counts_cuts=settings.choose is not None,
        require_gain=bool(settings.require_gain),
        min_rows=float(settings.min_leaf if settings.allow is every_branch else 1),
        min_mass=float(settings.min_weight * (1 - 1e-11) or -np.inf),  # allowing for rounding
        mass=objective.mass,
        min_gap=float(settings.min_gap if exact else 0),
        tolerance=float(np.nan if settings.tolerance is None else settings.tolerance),
        formulas=formulas,
    )


def _skip(settings: Growth, objective: Objective) -> int:
    """If anything but scores and `min_leaf` decides, a cut that cannot be best may still matter."""
    criterion, classes = objective.criterion, objective.counts_classes
    hooked = settings.allow is not every_branch or settings.choose or settings.tolerance is not None
    if hooked or settings.min_weight or settings.min_gap or not (classes and criterion.concave):
        return arrays.NO_SKIP
    sums = {"squares": arrays.SQUARES, "logs": arrays.LOGS} if classes > 2 else {}
    return sums.get(criterion.running_sum or "", arrays.CLASS_RUNS)


def _by_row(columns: Columns) -> Array:
    """The codes as (row, feature), from which histograms are filled."""
    kind = np.min_scalar_type(columns.info["width"].max())
    places: Array = np.empty((columns.x.size, len(columns.info)), kind)
    each = [codes_of(columns, feature) for feature in range(places.shape[1])]
    step = max(2**18 // max(len(each), 1), 1024)  # rows that stay in the cache
    for rows in (slice(first, first + step) for first in range(0, len(places), step)):
        for feature, codes in enumerate(each):
            places[rows, feature] = codes[rows]
    return places
