"""The engine's slow twin: one node at a time, every candidate scored from its raw rows."""

from itertools import combinations, pairwise
from typing import NamedTuple

import numpy as np

from treefold import Categorical, Split, ThresholdSplit, children
from treefold.criteria import (
    absolute_error,
    entropy,
    gain_ratio,
    gini,
    hellinger,
    impurity,
    misclassification,
    sample_variance,
    twoing,
    variance,
)

NO_BRANCH = -1


def shares(y, w):
    return np.bincount(y, w, 7) / w.sum()


def bits(p):
    return -(p[p > 0] * np.log2(p[p > 0])).sum()


def squares(y, w):
    return (w * (y - np.average(y, weights=w)) ** 2).sum()


@impurity(task="classification")
def wavy(counts):
    """Far from concave, so that any shortcut shows."""
    return (np.sin(3 * np.pi * counts / counts.sum(axis=0)) ** 2).sum(axis=0) + gini.formula(counts)


IMPURITIES = {
    gini: lambda y, w: 1 - (shares(y, w) ** 2).sum(),
    entropy: lambda y, w: bits(shares(y, w)),
    misclassification: lambda y, w: 1 - shares(y, w).max(),
    wavy: lambda y, w: (np.sin(3 * np.pi * (p := shares(y, w))) ** 2).sum() + 1 - (p * p).sum(),
    variance: lambda y, w: squares(y, w) / w.sum(),
    sample_variance: lambda y, w: squares(y, w) / (w.sum() - 1) if w.sum() > 1 + 1e-9 else 0.0,
    absolute_error: lambda y, w: min(np.average(abs(y - centre), weights=w) for centre in y),
}


def score_of(criterion, y, w, branch):
    known, masks = branch != NO_BRANCH, [branch == b for b in set(branch.tolist()) - {NO_BRANCH}]
    sizes = np.array([w[mask].sum() for mask in masks]) / w[known].sum()
    if criterion is gain_ratio:
        return score_of(entropy, y, w, branch) / bits(np.bincount(branch + 1, w) / w.sum())
    if criterion is twoing:
        left, right = (shares(y[mask], w[mask]) for mask in masks)
        score = sizes.prod() / 4 * abs(left - right).sum() ** 2
    elif criterion is hellinger:
        spread = np.array([np.bincount(y[mask], w[mask], 2) for mask in masks]).T
        score = 0.0
        if spread.any(axis=1).all():
            score = np.linalg.norm(np.subtract(*(np.sqrt(own / own.sum()) for own in spread)))
    else:
        of = IMPURITIES[criterion]
        score = of(y[known], w[known]) - sizes @ [of(y[mask], w[mask]) for mask in masks]
    fraction = w[known].sum() / w.sum()
    return score * fraction if score > 0 else score / fraction


def threshold_candidates(x, blend):
    """Each row's branch under each candidate, in the order that wins ties."""
    absent = np.isnan(x)
    sides = [NO_BRANCH] if blend or not absent.any() else [0, 1]
    for low, _ in pairwise(np.unique(x[~absent])):
        yield from (np.where(absent, side, x > low) for side in sides)
    if not blend and absent.any() and not absent.all():
        yield absent.astype(int)


def category_candidates(x, y, w, learner, can_sort):
    codes = np.nan_to_num(x, nan=NO_BRANCH if learner.missing == "blend" else 99).astype(int)
    present = sorted(set(codes.tolist()) - {NO_BRANCH})
    if len(present) < 2:
        return []
    if learner.categories == "multiway":
        return [codes]
    if learner.categories == "one_hot":
        sets = [[code] for code in present]
    elif can_sort:
        present.sort(key=lambda code: round(np.average(y[codes == code], 0, w[codes == code]), 9))
        sets = [present[:size] for size in range(1, len(present))]
    else:
        sets = [s for size in range(1, len(present)) for s in combinations(present[1:], size)]
    return [np.where(codes == NO_BRANCH, NO_BRANCH, np.isin(codes, chosen)) for chosen in sets]


class Grown(NamedTuple):
    """A node. Each child is under the rows that go to it whole."""

    rows: np.ndarray
    weights: np.ndarray
    feature: int | None = None
    gain: float = 0.0
    below: dict | None = None


def candidates(learner, data, rows, w):
    y, can_sort = data.y[rows], learner.criterion.concave and len(data.classes) <= 2
    for feature, (column, x) in enumerate(zip(data.schema.features, data.x[:, rows], strict=True)):
        if isinstance(column, Categorical):
            found = category_candidates(x, y, w, learner, can_sort)
        else:
            found = threshold_candidates(x, learner.missing == "blend")
        for branch in found:
            masks = [branch == b for b in set(branch.tolist()) - {NO_BRANCH}]
            if all(
                mask.sum() >= learner.min_leaf and w[mask].sum() >= learner.min_weight - 1e-9
                for mask in masks
            ):
                yield score_of(learner.criterion, y, w, branch), feature, branch


def grow(learner, data, rows, w, like):
    """`like` is the engine's node. It only settles a tie between subsets of one column."""
    scored = list(candidates(learner, data, rows, w)) if np.ptp(data.y[rows]) else []
    best = max((score for score, _, _ in scored), default=-np.inf)
    if not scored or (learner.require_gain and best < 1e-11):
        return Grown(rows, w)
    (gain, feature, branch), *tied = [each for each in scored if each[0] > best - 1e-11]
    theirs = children_by_rows(like, data, rows)
    if learner.categories == "subsets" and isinstance(like, Split):
        same = (b for _, f, b in tied if f == feature and set(parts(rows, b)) == set(theirs))
        branch = next(same, branch)
    below, absent = {}, branch == NO_BRANCH
    for key, mask in parts(rows, branch).items():
        divided = np.where(absent, w * w[mask].sum() / w[~absent].sum(), w)
        below[key] = grow(
            learner, data, rows[mask | absent], divided[mask | absent], theirs.get(key)
        )
    return Grown(rows, w, feature, gain, below)


def parts(rows, branch):
    masks = [branch == b for b in sorted(set(branch.tolist()) - {NO_BRANCH})]
    return {tuple(rows[mask].tolist()): mask for mask in masks}


def children_by_rows(node, data, rows):
    """The children of an engine's node that some of `rows` go to whole, under those rows."""
    if not isinstance(node, Split | ThresholdSplit):
        return {}
    position = data.schema.names.index(node.feature)
    branch = np.array(
        [branch_of(node, data.schema.features[position], x) for x in data.x[position, rows]]
    )
    return {key: children(node)[branch[mask][0]] for key, mask in parts(rows, branch).items()}


def branch_of(node, column, x):
    if np.isnan(x):
        return NO_BRANCH if node.missing == "blend" else node.missing
    if isinstance(node, ThresholdSplit):
        return int(x > node.threshold)
    return next(
        n for n, branch in enumerate(node.branches) if column.values[int(x)] in branch.values
    )
