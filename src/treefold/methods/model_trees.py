"""Model trees: as many linear leaves as the Bayesian information criterion allows."""

import math
from collections.abc import Iterable, Sequence
from typing import Any, Unpack

import attrs

from treefold import (
    DataError,
    Dataset,
    Node,
    Run,
    StrategyError,
    Tree,
    TreeLearner,
    as_leaf,
    cart,
    fold,
    with_children,
)
from treefold.estimators import Estimated, Settings, estimating
from treefold.methods.linear import LeastSquares, Linear
from treefold.pruning import Training


def by_information(tree: Tree[Any], training: Training[Any]) -> Tree[Any]:
    """From the leaves up, keep a subtree only if its BIC on its own rows is below its root's."""

    def best(
        node: Node[Any], below: Sequence[tuple[Node[Any], float, int]]
    ) -> tuple[Node[Any], float, int]:
        """A subtree, its squared error and its number of parameters."""
        own = node.summary
        assert isinstance(own, Estimated)
        error, size = own.risk * own.weight, len(own.value.slopes) + 3  # with its mean and its cut
        if below:
            children, errors, sizes = zip(*below, strict=True)
            more = max(sum(sizes) - size, 3)
            if sum(errors) < error * math.exp(-more * math.log(own.rows) / own.rows):
                return with_children(node, children), sum(errors), sum(sizes)
        return as_leaf(node), error, size

    return attrs.evolve(tree, root=fold(tree, best)[0])


@attrs.frozen
class ModelTree:
    """The learner that `model_tree` makes: `learner`, on the data with `LeastSquares` as target.

    >>> model_tree(min_leaf=30).learner.min_leaf
    30
    """

    learner: TreeLearner
    leaves: LeastSquares

    def __attrs_post_init__(self) -> None:
        for rule in self.learner.constraints:
            raise StrategyError(f"Linear leaves would not keep to {rule!r}. Leave that out.")

    def __call__(self, data: Dataset[Any], run: Run, /) -> Tree[Linear]:
        schema = data.schema
        if data.classes or len(schema.outcomes) > 1:
            raise DataError(
                f"model_tree learns one column of numbers, and the target {schema.target!r} is "
                "not one. Use cart(), or read whole numbers with task='regression'."
            )
        return self.learner(estimating(data, attrs.evolve(self.leaves, column=schema.target)), run)


def model_tree(
    *,
    regressors: Iterable[str] | None = None,
    ridge: float = 1.0,
    extrapolation: float | None = 0.1,
    **settings: Unpack[Settings],
) -> ModelTree:
    """A regression tree with a linear model in each leaf, pruned by BIC unless `prune` is given.

    The first keywords are those of `treefold.targets.LeastSquares`, and the rest those of `cart`.

    >>> from treefold import dataset, fit, predict
    >>> data = dataset({"x": range(40), "y": [min(3.0 * x, 61.5) for x in range(40)]}, "y")
    >>> predict(fit(model_tree(), data), {"x": [2.5, 30]}).round(9).tolist()
    [7.5, 61.5]
    """
    recipe: Settings = {"categories": "auto", "prune": by_information}
    return ModelTree(cart(**recipe | settings), LeastSquares("", regressors, ridge, extrapolation))
