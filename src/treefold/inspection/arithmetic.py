"""One split's score, term by term."""

import html
from collections.abc import Iterator, Mapping, Sequence

import attrs
import numpy as np

from treefold._basics.arrays import Floats
from treefold._display.abridging import Abridger
from treefold._display.table import Tabular
from treefold._display.text import short_number
from treefold.criteria import Candidates, Criterion, GainRatio, Impurity, entropy, gini
from treefold.data.dataset import Dataset
from treefold.data.schema import Value
from treefold.errors import DataError
from treefold.growth.formulas import scored
from treefold.growth.level import Level
from treefold.growth.stated import stated_candidate
from treefold.inspection.nodewise import (
    conditions,
    final_rules,
    level_at,
    offered,
    replay_plan,
    warn_of_orders,
)
from treefold.learner import TreeLearner
from treefold.model.flat import Rules
from treefold.model.flattening import flatten
from treefold.model.nodes import Leaf
from treefold.model.traversal import subtree
from treefold.model.tree import Tree
from treefold.model.wording import label_text

_FIRST = np.zeros(1, np.int64)


@attrs.frozen
class Arithmetic(Tabular):
    """One split's score, worked out. The table has a row for each branch that has rows.

    Attributes:
        feature: The one that is split.
        branches: Their conditions.
        weights: Their weights.
        statistics: Their sums by name: class weights, or Σw, Σwd and Σwd².
        steps: The lines of the calculation.
        score: Its result.

    >>> from treefold import fit, id3, load_sample
    >>> data = load_sample("weather")
    >>> arithmetic(fit(id3(), data), id3(), data, "windy").weights
    (8.0, 6.0)
    """

    feature: str
    branches: tuple[str, ...]
    weights: tuple[float, ...]
    statistics: tuple[tuple[str, tuple[float, ...]], ...]
    steps: tuple[str, ...]
    score: float

    def columns(self) -> Mapping[str, Sequence[object]]:
        """The columns branch and weight, then one for each statistic."""
        sums = {f"[{name}]": values for name, values in self.statistics}
        return {"branch": self.branches, "weight": self.weights, **sums}

    def __str__(self) -> str:
        short = Abridger()
        steps = short.series(list(map(short.passage, self.steps)), 100, "steps")
        return "\n".join([Tabular.__str__(self), "", *steps, *short.note("the field steps")])

    def _repr_html_(self) -> str:
        return f"<pre>{html.escape(str(self))}</pre>"


def arithmetic(
    tree: Tree[Value],
    learner: TreeLearner,
    data: Dataset[Value],
    feature: str | None = None,
    *,
    at: Sequence[int] = (),
) -> Arithmetic:
    """How the split at an address came by its score; or how a named feature's best split did.

    >>> from treefold import fit, id3, load_sample
    >>> data = load_sample("weather")
    >>> print(*arithmetic(fit(id3(), data), id3(), data, "windy").steps, sep="\\n")
    entropy(all) = −5/14 log₂(5/14) − 9/14 log₂(9/14) = 0.9403
    entropy(windy = FALSE) = −2/8 log₂(2/8) − 6/8 log₂(6/8) = 0.8113
    entropy(windy = TRUE) = −3/6 log₂(3/6) − 3/6 log₂(3/6) = 1
    gain = 0.9403 − (8/14 × 0.8113 + 6/14 × 1) = 0.04813
    """
    level = level_at(tree, replay_plan(tree, learner, data), at)
    rule = _own_rule(tree, at) if feature is None else _best_rule(level, feature)
    candidate, filled = stated_candidate(level, rule)
    name = label_text(candidate.feature)
    if len(filled) < 2:
        raise DataError(f"The split on {name!r} divides none of these rows. Name another feature.")
    criterion, wording = level.plan.objective.criterion, next(conditions(level, _FIRST, rule))
    branches = tuple(f"{name} {wording[branch]}" for branch in filled)
    sums = map(tuple, candidate.children[..., 0].T.tolist())
    with np.errstate(all="ignore"):
        return Arithmetic(
            candidate.feature,
            branches,
            tuple(candidate.weights[:, 0].tolist()),
            tuple(zip(_statistic_names(level, candidate), sums, strict=True)),
            tuple(_steps(criterion, candidate, branches)),
            float(scored(criterion, candidate)[0]),
        )


def _own_rule(tree: Tree[Value], at: Sequence[int]) -> Rules:
    if isinstance(node := subtree(tree, at), Leaf):
        raise DataError(f"The node at {tuple(at)} is a leaf. Name a feature to try there.")
    return flatten(node, tree.schema).rules.take(_FIRST)


def _best_rule(level: Level, feature: str) -> Rules:
    warn_of_orders(level.plan, [feature])
    found, _ = offered(level)
    own = (found.splits["feature"] == level.plan.data.schema.position(feature)).nonzero()[0]
    if not len(own):
        raise DataError(f"Feature {feature!r} has no split at this node. `gains` shows which do.")
    return final_rules(level, found.take(own))


def _statistic_names(level: Level, candidate: Candidates) -> list[str]:
    if level.plan.objective.criterion.statistics is not None or level.plan.data.schema.outcomes:
        return [f"statistic {index}" for index in range(candidate.children.shape[1])]
    return list(map(label_text, level.plan.data.classes)) or ["Σw", "Σwd", "Σwd²"]


def _steps(criterion: Criterion, candidate: Candidates, branches: Sequence[str]) -> Iterator[str]:
    score = short_number(scored(criterion, candidate)[0])
    weights, left_out = candidate.weights[:, 0], candidate.missing_weight[0]
    match criterion:
        case GainRatio(of):
            yield from _steps(of, candidate, branches)
            sizes, gain = np.append(weights, left_out), short_number(scored(of, candidate)[0])
            yield f"split information = {_worked(entropy, sizes)}"
            yield f"gain ratio = {gain} / {short_number(entropy(sizes))} = {score}"
        case Impurity():
            parent, parts = candidate.parent[:, 0], candidate.children[..., 0]
            for name, sums in zip(
                ("known" if left_out else "all", *branches), (parent, *parts), strict=True
            ):
                yield f"{criterion!r}({name}) = {_worked(criterion, sums)}"
            shares = _fractions(weights)
            terms = (
                f"{s} × {short_number(criterion(p))}" for s, p in zip(shares, parts, strict=True)
            )
            drop = f"{short_number(criterion(parent))} − ({' + '.join(terms)})"
            known = _fractions(np.array([weights.sum(), left_out]))[0]
            yield f"gain = {f'{known} × ({drop})' if left_out else drop} = {score}"
        case _:
            yield f"{criterion!r} = {score}"


def _worked(impurity: Impurity, sums: Floats) -> str:
    """The two formulas that students do by hand are written out."""
    value, shares = short_number(impurity(sums)), _fractions(sums)
    if impurity is entropy:
        return f"−{' − '.join(f'{share} log₂({share})' for share in shares)} = {value}"
    if impurity is gini:
        return f"1 − {' − '.join(f'({share})²' for share in shares)} = {value}"
    return value


def _fractions(weights: Floats) -> list[str]:
    return [f"{short_number(weight)}/{short_number(weights.sum())}" for weight in weights if weight]
