"""Risks that are negative, huge or undefined, as log-likelihoods are."""

import attrs
import numpy as np
import pytest

from tests.estimators.own import Remembering, columns
from treefold import StrategyError, cart, dataset, fit, leaves, tuned_pruning, validated_path
from treefold.pruning import CostComplexity, PrePruning, ReducedError

TABLE = columns(90)


@attrs.frozen
class Shifted(Remembering):
    shift: float = 0.0

    def risk(self, rows, estimates):
        return super().risk(rows, estimates) + self.shift


@attrs.frozen
class Fragile(Remembering):
    """A leaf of one row has the risk `failure` on any other."""

    failure: float = 0.0

    def estimates(self, rows):
        return [rows.means(rows.target), np.diff(rows.starts)]

    def risk(self, rows, estimates):
        squares = super().risk(rows, estimates)
        return np.where((estimates[1] < 1.5) & (squares > 1e-12), self.failure, squares)


def path_of(estimator):
    return validated_path(tuned_pruning(cart(), folds=3), dataset(TABLE, estimator))


def test_a_constant_in_the_risk_changes_no_tuning():
    plain, shifted = path_of(Shifted("y")), path_of(Shifted("y", shift=-100))
    assert shifted.chosen == plain.chosen < len(plain.leaves) - 1
    assert np.add(shifted.errors, 100) == pytest.approx(plain.errors)
    assert shifted.standard_errors == pytest.approx(plain.standard_errors)


@pytest.mark.parametrize("pruner", [ReducedError, PrePruning])
@pytest.mark.parametrize("shift", [100, -100])
def test_a_split_that_ties_on_validation_goes(pruner, shift):
    estimator = Shifted("y", shift=shift)
    validation = dataset({"x": [1], "y": [0.5]}, estimator)
    data = dataset({"x": [1, 2], "y": [0.0, 2.0]}, estimator)
    assert len(leaves(fit(cart(prune=pruner(validation)), data))) == 1


@pytest.mark.parametrize("failure", [1e30, np.inf, np.nan])
def test_a_small_leaf_that_fails_spoils_no_smaller_tree(failure):
    mild, found = path_of(Fragile("y", failure=1e4)), path_of(Fragile("y", failure=failure))
    assert found.chosen == mild.chosen < len(mild.leaves) - 1
    assert found.errors[found.chosen :] == pytest.approx(mild.errors[mild.chosen :])
    assert found.errors[0] > 1e20


def test_a_risk_that_is_never_finite_is_refused():
    @attrs.frozen
    class Seen(Remembering):
        def estimates(self, rows):
            return [rows.means(rows.target), np.maximum.reduceat(rows.target, rows.starts[:-1])]

        def risk(self, rows, estimates):
            return np.where(
                rows.target > estimates[1] + 1e-9, np.inf, super().risk(rows, estimates)
            )

    with pytest.raises(StrategyError, match="No subtree has a finite risk"):
        path_of(Seen("y"))
    with pytest.raises(StrategyError, match="infinite risk"):
        fit(cart(prune=CostComplexity(0.1)), dataset(TABLE, Shifted("y", shift=-np.inf)))


@pytest.mark.parametrize("levels", [[0.1, 0.9], np.array([0.1, 0.9])])
def test_a_field_that_can_change_is_refused(levels):
    with pytest.raises(StrategyError, match="Give it a tuple"):
        dataset(TABLE, Remembering("y", levels))
