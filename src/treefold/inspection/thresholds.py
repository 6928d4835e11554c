"""The score of every threshold of one feature at one node."""

from collections.abc import Mapping, Sequence

import attrs
import numpy as np

from treefold._display.table import Tabular, aligned
from treefold.data.dataset import Dataset
from treefold.data.schema import Categorical, Column, Value
from treefold.errors import DataError
from treefold.growth.search import every_candidate
from treefold.inspection.nodewise import final_rules, level_at, permitted, replay_plan
from treefold.learner import TreeLearner
from treefold.model.tree import Tree
from treefold.model.wording import value_text


@attrs.frozen
class ThresholdScores(Tabular):
    """Every cut of one numeric feature at one node, in ascending order.

    Attributes:
        column: The feature.
        thresholds: The cuts; inf is the split on presence alone.
        scores: The criterion's; -inf where the learner does not allow the cut.
        missing: Where each sends the node's missing values: "below", "above" or "blend". It is
            empty if there are none. A learner that places them tries each cut both ways.

    >>> from treefold import Numeric
    >>> print(ThresholdScores(Numeric("x"), (1.5, 2.5), (0.25, 0.5)))
    threshold   score
    1.5        0.2500
    2.5        0.5000
    """

    column: Column
    thresholds: tuple[float, ...]
    scores: tuple[float, ...]
    missing: tuple[str, ...] = ()

    def columns(self) -> Mapping[str, Sequence[object]]:
        """The columns threshold, score and, if any value is missing, missing."""
        extra = {"missing": self.missing} if self.missing else {}
        return {"threshold": self.thresholds, "score": self.scores, **extra}

    def __str__(self) -> str:
        cuts = [value_text(self.column, threshold) for threshold in self.thresholds]
        return aligned({**self.columns(), "threshold": cuts})


def threshold_scores(
    tree: Tree[Value],
    learner: TreeLearner,
    data: Dataset[Value],
    feature: str,
    *,
    at: Sequence[int] = (),
) -> ThresholdScores:
    """The score of every threshold that the learner could try for a feature at an address.

    >>> from treefold import dataset, fit, id3
    >>> data = dataset({"x": [1, 2, 3], "y": ["a", "a", "b"]})
    >>> print(threshold_scores(fit(id3(), data), id3(), data, "x"))
    threshold   score
    1.5        0.2516
    2.5        0.9183
    """
    level = level_at(tree, replay_plan(tree, learner, data), at)
    if isinstance(column := tree.schema[feature], Categorical):
        raise DataError(f"Feature {feature!r} has categories, not thresholds. Use `arithmetic`.")
    found = every_candidate(level, tree.schema.position(feature))
    rules, splits = final_rules(level, found), found.splits
    scores = np.where(permitted(level, found) & (splits["cuts"] > 0), splits["score"], -np.inf)
    absent = np.isnan(
        level.plan.data.matrix[tree.schema.position(feature)][level.entries.rows]
    ).any()
    missing = tuple(("below", "above", "blend")[side] for side in rules.missing if absent)
    return ThresholdScores(column, tuple(rules.threshold.tolist()), tuple(scores.tolist()), missing)
