"""Exact TreeSHAP as an integral, for a block of rows at a time.

On the path to a leaf, let `known[j]` be the share of the row that gets past the splits on feature
j if j is known (1 or 0, or a fraction under a blend), and `hidden[j]` the share if it is not (the
training weights'). With f_j(t) = t known[j] + (1 - t) hidden[j], the leaf adds to feature i

    output · ∫₀¹ slope_i(t) ∏_j f_j(t) dt,    slope_i = (known[i] - hidden[i]) / f_i

The integrand is a polynomial, so a few Gauss-Legendre points give the integral exactly. Each branch
credits its feature with all the leaves beneath it, times the change that it makes to the slope; for
a feature that recurs on a path, those changes add up to the last slope. One pass over the nodes
therefore serves all leaves. Rows are the last axis of every array, so the loops are vectorised.
"""

import numpy as np

from treefold._basics.arrays import Array, Floats, Ints
from treefold._native.kernel import at, inline, kernel
from treefold.model.flat import BLEND

NEGLIGIBLE = 1e-300  # a smaller f has no finite inverse, and its subtree counts for nothing


@inline
def _enter(
    points: Floats,
    hidden: Floats,
    known: Floats,
    inverse: Floats,
    product: Floats,
    depth: np.uint64,
    earlier: np.uint64,
) -> None:
    """Swap, in the product, the f that the feature had at depth `earlier` for its new one."""
    above = depth - at(1)
    for q in range(len(points)):
        t = points[q]
        rest = (1.0 - t) * hidden[depth]
        for row in range(known.shape[1]):
            f = t * known[depth, row] + rest
            inverse[depth, q, row] = 1.0 / f if f > NEGLIGIBLE else 0.0
        for row in range(known.shape[1]):
            f = t * known[depth, row] + rest
            product[depth, q, row] = product[above, q, row] * (f * inverse[earlier, q, row])


@inline
def _leave(
    hidden: Floats,
    known: Floats,
    inverse: Floats,
    beneath: Floats,
    depth: np.uint64,
    earlier: np.uint64,
    credit: Floats,
) -> None:
    """Credit the feature for the subtree at `depth`, and add the subtree to its parent."""
    above, now, before = depth - at(1), hidden[depth], hidden[earlier]
    for k in range(beneath.shape[1]):
        for q in range(beneath.shape[2]):
            for row in range(known.shape[1]):
                change = (known[depth, row] - now) * inverse[depth, q, row]
                change -= (known[earlier, row] - before) * inverse[earlier, q, row]
                credit[k, row] += beneath[depth, k, q, row] * change
            for row in range(known.shape[1]):
                beneath[above, k, q, row] += beneath[depth, k, q, row]


@kernel
def add_shap(
    forks: Array,
    features: Ints,
    shares: Floats,
    outputs: Floats,
    roots: Ints,
    taken: Ints,
    points: Floats,
    path: Ints,
    latest: Ints,
    hidden: Floats,
    known: Floats,
    inverse: Floats,
    product: Floats,
    beneath: Floats,
    values: Floats,
) -> None:
    """Add some trees' SHAP values to the (feature, output, row) `values`.

    `path` is (depth, [node, next branch, `latest` before]), and `latest` the depth of the last
    branch on each feature. The rest of the scratch has one entry for each depth; that of depth 0
    stands for "no split yet": all ones, but the quadrature's weights in `product`.
    """
    rows = known.shape[1]
    for root in roots:
        depth, path[0, 0], path[0, 1] = 0, root, 0
        while depth or path[0, 1] < forks[root]["branches"]:
            node, branch = path[depth, 0], path[depth, 1]
            if branch == forks[node]["branches"]:
                feature, earlier = features[path[depth - 1, 0]], path[depth, 2]
                _leave(hidden, known, inverse, beneath, at(depth), at(earlier), values[feature])
                latest[feature] = earlier
                depth -= 1
                continue
            path[depth, 1] += 1
            depth += 1
            child, earlier = forks[node]["first"] + branch, latest[features[node]]
            path[depth, 0], path[depth, 1], path[depth, 2] = child, 0, earlier
            latest[features[node]] = depth

            share, here = shares[child], at(depth)
            hidden[here] = hidden[earlier] * share
            for row in range(rows):
                way = taken[at(node), row]
                passed = share if way == BLEND else 1.0 if way == branch else 0.0
                known[here, row] = known[at(earlier), row] * passed
            _enter(points, hidden, known, inverse, product, here, at(earlier))
            for k in range(outputs.shape[1]):
                output = 0.0 if forks[child]["branches"] else outputs[child, k]
                for q in range(len(points)):
                    for row in range(rows):
                        beneath[here, k, q, row] = output * product[here, q, row]
