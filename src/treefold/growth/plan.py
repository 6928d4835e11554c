"""What stays the same while a tree grows."""

from collections.abc import Callable
from functools import cache

import attrs
import numpy as np

from treefold._basics.arrays import Bools, Floats, Ints
from treefold._parallel.progress import Advance, ignore
from treefold._parallel.threads import Threads
from treefold.criteria import Criterion, gini, variance
from treefold.data.dataset import Dataset
from treefold.data.schema import Categorical, L, Label
from treefold.errors import DataError, StrategyError
from treefold.growth.entries import Plane
from treefold.growth.histogram import HistogramSearch
from treefold.growth.objectives import Objective, Target
from treefold.growth.presorted import PresortedSearch
from treefold.growth.random_cuts import RandomSearch
from treefold.growth.ranked import MOST_ROWS, RankedSearch
from treefold.growth.search import Search
from treefold.growth.settings import Growth, feature_count, only_scores_decide
from treefold.growth.sieve.probing import RunningSum, plane_of, running_sum_of
from treefold.model.costs import cost_matrix, costs_for


@attrs.frozen(eq=False)
class Plan:
    """Settings bound to data. All the trees of an ensemble share one search, and so one sort."""

    settings: Growth
    data: Dataset[Label]
    objective: Objective
    search: Search
    threads: Threads
    features: Ints = attrs.field()
    """Those that the tree may use, ascending."""
    advance: Advance = ignore
    """Told the weight that ends in each level's leaves."""
    probes: bool = True
    """Whether to test the criterion at the root for a forgotten `axis=`."""
    sorted_values: Callable[[int], Floats] = attrs.field()
    categorical: Bools = attrs.field()
    most_categories: int = attrs.field()
    plane: Plane | None = attrs.field()
    """The two sums that the criterion depends on, if it is concave and there are such."""
    running_sum: RunningSum | None = attrs.field()
    """What guides the search among many classes, if anything may."""
    sifts: bool = attrs.field()
    """Whether a shortlist may stand for all the candidates."""

    @most_categories.default
    def _widest(self) -> int:
        return int(self.search.cells.widths[self.categorical].max(initial=0))

    @plane.default
    def _plane(self) -> Plane | None:
        return plane_of(self.objective)

    @running_sum.default
    def _running_sum(self) -> RunningSum | None:
        found = running_sum_of(self.objective) if only_scores_decide(self.settings) else None
        return found if found and not self._blends else None

    @sifts.default
    def _sifts(self) -> bool:
        settings = self.settings
        in_two = settings.categories == "subsets" or not self.most_categories
        plain = only_scores_decide(settings) and not settings.random_cuts
        return self.plane is not None and plain and in_two and not self._blends

    @property
    def _blends(self) -> bool:
        return self.settings.missing == "blend" and bool(np.isnan(self.data.x).any())

    @categorical.default
    def _kinds(self) -> Bools:
        return np.array([isinstance(c, Categorical) for c in self.data.schema.features], bool)

    @features.default
    def _all_features(self) -> Ints:
        return np.arange(len(self.data.x))

    @sorted_values.default
    def _sorting(self) -> Callable[[int], Floats]:
        x = self.data.x
        return cache(lambda feature: np.unique(x[feature][~np.isnan(x[feature])]))


def plan_for(settings: Growth, data: Dataset[Label], threads: Threads) -> Plan:
    """The plan for learning the data's own target. `data` has no row of weight 0."""
    objective = target_of(settings, data)
    # Sums of whole numbers subtract exactly; other class weights would leave specks behind.
    subtract = (
        bool(data.classes)
        and objective.criterion.statistics is None
        and (settings.costs, settings.max_features) == (None, None)
        and settings.bins is not None
        and bool((data.weights == data.weights.round()).all())
    )
    return Plan(settings, data, objective, search_for(settings, data, threads, subtract), threads)


def search_for(settings: Growth, data: Dataset[Label], threads: Threads, subtract: bool) -> Search:
    if settings.random_cuts:
        return RandomSearch.of(data)
    if settings.bins is not None:
        return HistogramSearch.of(data, settings.bins, threads, subtract=subtract)
    draws_few = 3 * feature_count(settings.max_features, len(data.x)) <= len(data.x)
    if draws_few and len(data) <= MOST_ROWS and not settings.min_gap:
        return RankedSearch.of(data, threads)
    return PresortedSearch.of(data, settings.min_gap)


def target_of(settings: Growth, data: Dataset[Label]) -> Target:
    """The objective that these settings give, once they are found to suit the data."""
    criterion = settings.criterion or (gini if data.classes else variance)
    require_suitable(criterion, data)
    if (costs := costs_for(settings.costs, data)) is not None:
        cost_matrix(costs, data.classes)
    return Target(criterion, data, costs, settings.leaf_value or criterion.leaf_value)


def require_suitable(criterion: Criterion, data: Dataset[Label]) -> None:
    schema = data.schema
    task = criterion.task or ("classification" if criterion.classes else schema.task)
    if task == "boosting":
        raise StrategyError(f"{criterion!r} scores gradients. Give it to gradient_boosting.")
    if task != schema.task:
        usual = "gini or entropy" if data.classes else "variance"
        raise StrategyError(
            f"{criterion!r} is for {task}, but target {schema.target!r} was read for "
            f"{schema.task}. Use criterion={usual}, or read the data with task={task!r}."
        )
    if criterion.classes not in (None, len(data.classes)):
        raise StrategyError(
            f"{criterion!r} is for {criterion.classes} classes, but target {schema.target!r} has "
            f"{len(data.classes)}. Use another criterion, such as gini."
        )
    for feature in criterion.features:
        schema.position(feature)


def weighted_rows(data: Dataset[L]) -> Dataset[L]:
    """The data without its rows of weight 0, which must shape nothing, not even a threshold."""
    if not len(data):
        raise DataError("The data has no rows to learn from. Give at least one.")
    lightest, total = data.weights.min(), data.weights.sum()
    if not (lightest >= 0 and 0 < total < np.inf):
        raise DataError(
            f"The least weight is {lightest} and their sum is {total}. "
            "Give weights of 0 or more, not all 0, with a finite sum."
        )
    low, high = (0, len(data.classes) - 1) if data.classes else (-1e308, 1e308)
    if not low <= data.y.min() <= data.y.max() <= high:
        raise DataError(
            f"Target {data.schema.target!r} is out of range. Make the data with `dataset`."
        )
    return data if lightest > 0 else data[data.weights > 0]
