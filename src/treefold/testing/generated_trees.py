"""Hypothesis strategies for trees, and for the rows that are hardest for a given model."""

import math
from collections.abc import Sequence
from datetime import UTC, datetime, timedelta
from typing import TypeAlias, assert_never

import attrs
import numpy as np
from hypothesis import strategies as st

from treefold.data.schema import Categorical, Column, Label, Numeric, Schema, Task, Time, Value
from treefold.errors import StrategyError
from treefold.model.costs import Costs, cheapest, cost_matrix
from treefold.model.ensembles import Model
from treefold.model.nodes import Branch, Leaf, Missing, Node, Split, ThresholdSplit
from treefold.model.summary import Summary, empty_below, pooled
from treefold.model.tree import Tree, flat_form
from treefold.prediction.routing import trees_of
from treefold.testing.generated_data import NUMBERS, WEIGHTS, class_lists, require_counts

Cell: TypeAlias = Label | datetime | None

_COLUMNS = (
    Numeric("size"),
    Categorical("colour", ["blue", "green", "red", "white"]),
    Numeric("age"),
    Categorical("flag", [False, True]),
    Categorical("grade", [1, 2, 3]),
    Time("sold"),
)
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_SECONDS = st.integers(0, 8).map(lambda steps: 1_700_000_000 + steps * 21_600.5)


def trees(
    *,
    task: Task | None = None,
    schema: Schema[Value] | None = None,
    max_depth: int = 4,
    costs: bool = True,
) -> st.SearchStrategy[Tree[Label]]:
    """Trees whose summaries add up, with every kind of node and column.

    They have blends, tests of presence alone, empty leaves, unlisted categories, tied classes, and
    branches that no row can reach.

    Args:
        task: "classification" or "regression"; either if None.
        schema: The columns and classes to use, in place of generated ones and of `task`.
        max_depth: The most splits on a path.
        costs: Whether a tree of classes may have a cost matrix.

    >>> from hypothesis import given
    >>> from treefold import depth
    >>> @given(trees(max_depth=2))
    ... def test_trees_are_shallow(tree):
    ...     assert depth(tree) <= 2
    >>> test_trees_are_shallow()
    """
    require_counts(max_depth=max_depth)
    if estimator := getattr(schema, "estimator", None):
        raise StrategyError(f"trees cannot make up leaves for {estimator!r}. Use fit.")
    columns = st.lists(st.sampled_from(_COLUMNS), min_size=1, max_size=4, unique=True)
    schemas = st.builds(Schema, columns, st.just("y"), class_lists(task, None))

    @st.composite
    def generated(draw: st.DrawFn) -> Tree[Label]:
        chosen = draw(schemas) if schema is None else schema
        priced = costs and chosen.classes and draw(st.integers(0, 3)) == 3
        drawing = _Drawing(draw, chosen, draw(_costs(chosen.classes)) if priced else None)
        return Tree(drawing.node(max_depth, odds=9), chosen, costs=drawing.costs)

    return generated()


def _costs(classes: Sequence[Label]) -> st.SearchStrategy[Costs]:
    matrix = st.tuples(
        *(st.tuples(*(st.just(0.0) if a == b else WEIGHTS for b in classes)) for a in classes)
    )
    return st.builds(Costs, matrix, actual=st.just(classes), predicted=st.just(classes))


@attrs.frozen
class _Drawing:
    draw: st.DrawFn
    schema: Schema[Value]
    costs: Costs | None

    def node(self, depth: int, odds: int = 1) -> Node[Label]:
        """A subtree that some rows reached; a split at `odds` to 1."""
        if not (depth and self.schema.features and self.draw(st.integers(0, odds))):
            return self.leaf()
        column = self.draw(st.sampled_from(self.schema.features))
        presence = self.draw(st.integers(0, 7)) == 7
        groups = self.groups(column, presence) if isinstance(column, Categorical) else None
        count = 2 if groups is None else len(groups)
        below, summary = self.children(count, depth - 1)
        choices: list[Missing] = [1] if presence else [*range(count), "blend", "blend"]
        missing, gain = self.draw(st.sampled_from(choices)), self.draw(st.integers(0, 16)) / 16
        if groups is not None:
            branches = tuple(map(Branch, groups, below))
            return Split(column.name, branches, missing=missing, gain=gain, summary=summary)
        threshold = math.inf if presence else self.draw(_thresholds(column))
        return ThresholdSplit(
            column.name, threshold, *below, missing=missing, gain=gain, summary=summary
        )

    def children(self, count: int, depth: int) -> tuple[list[Node[Label]], Summary[Label]]:
        """Some subtrees, perhaps with an empty leaf among them, and their parent's summary."""
        gap = self.draw(st.integers(0, 5 * count))
        has_gap = count > 1 and gap > 4 * count
        below = [self.node(depth) for _ in range(count - has_gap)]
        summary = self.decided(pooled([node.summary for node in below]))
        if has_gap:
            below.insert(gap % count, Leaf(summary.value, summary=empty_below(summary)))
        return below, summary

    def groups(self, column: Categorical, presence: bool) -> list[list[Label]]:
        if presence or not column.values:
            return [list(column.values), []]
        values = self.draw(st.permutations(column.values))
        if len(values) > 2 and self.draw(st.booleans()):
            values = values[:-1]
        count = self.draw(st.integers(min(2, len(values)), min(4, len(values))))
        return [values[branch::count] for branch in range(count)]

    def leaf(self) -> Leaf[Label]:
        classes, scale = self.schema.classes, self.draw(WEIGHTS)
        summary: Summary[Value]
        if classes:
            counts = self.draw(st.tuples(*[st.integers(0, 4)] * len(classes)))
            counts = counts if any(counts) else (1, *counts[1:])
            rows, weights = sum(counts), tuple(count * scale for count in counts)
            summary = Summary(
                classes[0], rows=rows, weight=rows * scale, classes=classes, class_weights=weights
            )
        else:
            rows, mean = self.draw(st.integers(1, 6)), self.draw(NUMBERS)
            spread = self.draw(st.integers(0, 4)) / 2 if rows > 1 else 0.0
            summary = Summary(mean, rows=rows, weight=rows * scale, mean=mean, spread=spread)
        summary = self.decided(summary)
        return Leaf(summary.value, summary=summary)

    def decided(self, summary: Summary[Value]) -> Summary[Label]:
        """The summary with the cheapest class, and with its Gini index or variance."""
        classes = self.schema.classes
        if not classes:
            return attrs.evolve(summary, impurity=(summary.spread or 0.0) ** 2)
        costs = None if self.costs is None else cost_matrix(self.costs, classes)
        value = classes[cheapest(np.array([summary.class_weights]), costs)[0]]
        gini = 1 - math.fsum(share**2 for share in summary.shares.values())
        return attrs.evolve(summary, value=value, impurity=gini)


def _thresholds(column: Column) -> st.SearchStrategy[float]:
    if isinstance(column, Time):
        return _SECONDS
    return NUMBERS | st.sampled_from([0.1, 0.15, 1e-9, 1 / 3, 1_700_000_000.5, -1e300])


def rows(model: Model[Value]) -> st.SearchStrategy[dict[str, Cell]]:
    """Rows for a model: its thresholds and their float neighbours, missing and unseen values.

    A time is a `datetime` in UTC, and its neighbours are a microsecond away.

    >>> from hypothesis import given, strategies as st
    >>> from treefold import predict_one
    >>> @given(trees(task="classification"), st.data())
    ... def test_predictions_are_classes(tree, data):
    ...     assert predict_one(tree, data.draw(rows(tree))) in tree.classes
    >>> test_predictions_are_classes()
    """
    rules = [flat_form(tree).rules for tree in trees_of(model)]

    def cells(position: int, column: Column) -> st.SearchStrategy[Cell]:
        cuts = {t for r in rules for t in r.threshold[r.feature == position].tolist()}
        values = _hard_values(column, sorted(filter(math.isfinite, cuts)))
        return st.sampled_from([*values, *[None] * (1 + len(values) // 5)])

    features = enumerate(model.schema.features)
    return st.fixed_dictionaries({column.name: cells(i, column) for i, column in features})


def _hard_values(column: Column, cuts: Sequence[float]) -> list[Cell]:
    match column:
        case Numeric():
            near = [math.nextafter(t, to) for t in cuts for to in (t, -math.inf, math.inf)]
            return [0.0, *near, -100.0, 100.0]
        case Time():
            instants = [_EPOCH + timedelta(seconds=t) for t in cuts if abs(t) < 6e10]
            steps = [timedelta(microseconds=step) for step in (0, -1, 1)]
            return [_EPOCH, *(instant + step for instant in instants for step in steps)]
        case Categorical():
            return [*column.values, *_unseen(column.values)]
        case _:
            assert_never(column)


def _unseen(values: Sequence[Label]) -> list[Label]:
    """A value of the column's own type that it does not list, if there is one."""
    kinds = set(map(type, values))
    spares: tuple[Label, ...] = ("unseen", 999, 999.5, False, True)
    return [spare for spare in spares if type(spare) in kinds and spare not in values][:1]
