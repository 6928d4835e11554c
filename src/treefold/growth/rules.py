"""From a candidate that the search found to the rule that a node keeps."""

import numpy as np

from treefold._basics.arrays import Floats, Ints, offsets, spans
from treefold._checks.parts import blaming, keywords_wanted, name_of, shaped
from treefold.errors import StrategyError
from treefold.growth.entries import NO_KEY
from treefold.growth.level import Level
from treefold.growth.proposals import Found
from treefold.hooks import midpoint
from treefold.model.flat import Rules


def provisional_rules(level: Level, found: Found) -> Rules:
    """Rules that divide the nodes' own rows correctly, with no empty branch."""
    threshold, between, low, _ = _gaps(level, found)
    threshold[between] = low
    return found.rules._replace(threshold=threshold)


def final_rules(level: Level, found: Found) -> Rules:
    """Rules with thresholds placed by the hook, and with the categories that no row here has."""
    threshold, between, low, high = _gaps(level, found)
    if len(between):
        threshold[between] = _placed(level, found.rules.feature[between], low, high)
    rules = found.rules._replace(threshold=threshold)
    return _with_absent_categories(level, rules) if len(rules.codes) else rules


def _gaps(level: Level, found: Found) -> tuple[Floats, Ints, Floats, Floats]:
    """Thresholds with inf for every cut; which cuts lie between two values; and those values."""
    between = (found.after != NO_KEY).nonzero()[0]
    keys = found.before[between], found.after[between]
    low, high = level.search.gap(level.frontier, found.rules.feature[between], *keys)
    return found.rules.threshold.copy(), between, low, high


def _placed(level: Level, features: Ints, low: Floats, high: Floats) -> Floats:
    hook, meaning = level.plan.settings.threshold, "one cut for each gap"
    if hook is midpoint or not keywords_wanted(hook, ("values",)):
        cuts = shaped(hook, blaming(hook, hook, low, high), low.shape, meaning)
    else:
        cuts = np.empty_like(low)
        for feature in np.unique(features).tolist():
            own, values = features == feature, level.plan.sorted_values(feature)
            answer = blaming(hook, hook, low[own], high[own], values=values)
            cuts[own] = shaped(hook, answer, low[own].shape, meaning)
    if not (inside := (low <= cuts) & (cuts < high)).all():
        bad = inside.argmin()
        raise StrategyError(
            f"{name_of(hook)} put a cut at {cuts[bad]} between {low[bad]} and {high[bad]}. "
            "It must return low <= cut < high."
        )
    return cuts


def _with_absent_categories(level: Level, rules: Rules) -> Rules:
    """They get branches of their own, join "the rest", or count as "not missing".

    Under any other split they are left out, and so go the way of missing values.
    """
    settings, nodes = level.plan.settings, np.arange(len(rules.listed))
    multiway, owner = settings.categories == "multiway", nodes.repeat(rules.listed)
    on_presence = np.bincount(owner, rules.code_branch, len(nodes)) == 0
    everyone = settings.empty_branches if multiway else settings.categories == "one_hot"
    whole = (rules.listed > 0) & (on_presence | everyone)
    if not whole.any():
        return rules
    listed = np.where(whole, level.search.cells.widths[rules.feature], rules.listed).astype(
        np.int32
    )
    codes = spans(0 * listed, listed).astype(np.int32)
    branch = (~on_presence).astype(np.int32).repeat(listed)
    kept = offsets(listed)[owner] + np.where(
        whole[owner], rules.codes, spans(0 * listed, rules.listed)
    )
    codes[kept], branch[kept] = rules.codes, rules.code_branch
    rules = rules._replace(listed=listed, codes=codes, code_branch=branch)
    if not (multiway and everyone):
        return rules
    own = whole & (rules.missing >= 0)  # missing values have a last branch to themselves
    branches, missing = (
        np.where(whole, listed + own, rules.branches),
        np.where(own, listed, rules.missing),
    )
    return rules._replace(branches=branches, missing=missing, code_branch=codes)
