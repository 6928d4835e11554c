"""Criteria as a user would write them."""

import numpy as np

from treefold.criteria import impurity, split_score


def _gini(counts):
    return 1 - ((counts / counts.sum(axis=0)) ** 2).sum(axis=0)


undeclared_gini = impurity(_gini)
concave_gini = impurity(concave=True)(_gini)


@impurity
def untraceable_gini(counts):
    """`np.asarray` needs real values."""
    return _gini(np.asarray(counts))


@split_score(classes=2)
def undeclared_hellinger(children):
    share = np.sqrt(children / children.sum(axis=0))
    return np.sqrt(((share[:, 0] - share[:, 1]) ** 2).sum(axis=0))
