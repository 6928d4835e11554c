"""Compiles the kernels that most tests use, so that the tests' processes need not each do so."""

import numpy as np

from treefold import c45, cart, dataset, fit, gradient_boosting, predict, random_forest
from treefold._native.kernel import forced

if __name__ == "__main__":
    x = np.random.default_rng(0).random((400, 3))
    with forced(compiled=True):
        for y in (x[:, 0], x[:, 0] > 0.5, (x[:, 0] * 3).astype(int)):
            for learner in (cart(), c45(), random_forest(trees=2), gradient_boosting(rounds=2)):
                if learner != c45() or y.dtype != float:
                    predict(fit(learner, dataset(x, y)), x)
