"""From splits as the scan found them to the rules of the flat form."""

import numpy as np

from treefold._basics.arrays import Floats, Ints, offsets, spans
from treefold._checks.parts import blaming, keywords_wanted, name_of, shaped
from treefold.criteria.criterion import TOLERANCE
from treefold.errors import StrategyError
from treefold.growth.plan import Plan
from treefold.growth.splits import Found
from treefold.hooks import midpoint
from treefold.model.flat import Rules


def rules_of(plan: Plan, found: Found, gains: Floats, impurity: Floats) -> Rules:
    """Rules with thresholds placed by the hook, and with the categories that no row here has."""
    splits, tolerance = found.splits, plan.settings.tolerance
    slack = TOLERANCE * abs(impurity) if tolerance is None else tolerance
    feature, branches, missing, listed, threshold, high = (
        splits[name].copy() for name in ("feature", "branches", "missing", "listed", "low", "high")
    )
    if (between := (high == high).nonzero()[0]).size:
        threshold[between] = _placed(plan, feature[between], threshold[between], high[between])
    gains = np.where(abs(gains) <= slack, 0.0, gains)
    rules = Rules(feature, threshold, branches, missing, gains, listed, *found.listed.T.copy())
    return _with_absent_categories(plan, rules) if found.listed.size else rules


def _placed(plan: Plan, features: Ints, low: Floats, high: Floats) -> Floats:
    """A random cut has no gap to be placed in, and one between categories no scale."""
    hook, meaning = plan.settings.threshold, "one cut for each gap"
    if hook is midpoint or plan.settings.random_cuts:
        return midpoint(low, high)
    measured = plan.columns.info["measured"][features] > 0
    cuts, by_feature = midpoint(low, high), keywords_wanted(hook, ("values",))
    for feature in np.unique(features[measured])[: None if by_feature else 1].tolist():
        own = features == feature if by_feature else measured
        values = {"values": _distinct(plan, feature)} if by_feature else {}
        answer = blaming(hook, hook, low[own], high[own], **values)
        cuts[own] = shaped(hook, answer, low[own].shape, meaning)
    if not (inside := (low <= cuts) & (cuts < high)).all():
        bad = inside.argmin()
        raise StrategyError(
            f"{name_of(hook)} put a cut at {cuts[bad]} between {low[bad]} and {high[bad]}. "
            "It must return low <= cut < high."
        )
    return cuts


def _distinct(plan: Plan, feature: int) -> Floats:
    """A feature's training values, sorted once for all the levels. A hook gets its own copy."""
    if feature not in plan.distinct:
        column = plan.table.matrix[feature]
        plan.distinct[feature] = np.unique(column[~np.isnan(column)])
    return plan.distinct[feature].copy()


def _with_absent_categories(plan: Plan, rules: Rules) -> Rules:
    """They get branches of their own, join "the rest", or count as "not missing".

    Under any other split they are left out, and so go the way of missing values.
    """
    settings, nodes = plan.settings, np.arange(len(rules.listed))
    multiway, owner = settings.categories == "multiway", nodes.repeat(rules.listed)
    on_presence = np.bincount(owner, rules.code_branch, len(nodes)) == 0
    everyone = settings.empty_branches if multiway else settings.categories == "one_hot"
    whole = (rules.listed > 0) & (on_presence | everyone)
    if not whole.any():
        return rules
    widths = plan.columns.info["width"][rules.feature]
    listed = np.where(whole, widths, rules.listed).astype(np.int32)
    codes = spans(0 * listed, listed).astype(np.int32)
    branch = (~on_presence).astype(np.int32).repeat(listed)
    place = np.where(whole[owner], rules.codes, spans(0 * listed, rules.listed))
    kept = offsets(listed)[owner] + place
    codes[kept], branch[kept] = rules.codes, rules.code_branch
    branch = codes if multiway and everyone else branch
    return rules._replace(listed=listed, codes=codes, code_branch=branch)
