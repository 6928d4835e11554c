"""From grown layers to trees in flat form: all that no level needed is worked out here, once."""

from collections.abc import Iterator, Sequence

import numpy as np

from treefold._basics.arrays import Floats, Ints, offsets, spans
from treefold._checks.parts import blaming, keywords_wanted, name_of, shaped
from treefold.criteria import Rows
from treefold.criteria.criterion import TOLERANCE
from treefold.errors import StrategyError
from treefold.growth.formulas import Disagreement, scored
from treefold.growth.level import Layer
from treefold.growth.plan import Plan
from treefold.growth.splits import HEAVIEST, Found
from treefold.hooks import midpoint
from treefold.model.flat import Flat, Rules, Summaries, leaf_rules

_AGREEMENT = 1e-6  # between native and NumPy scores, as a share of the largest
_NUMBERS = 2**17  # that NumPy scores again at a time


def finished(plan: Plan, growths: Sequence[Sequence[Layer]]) -> list[Flat]:
    """The trees of some growths. One growth may have several roots, or several have one each."""
    layers = [layer for growth in growths for layer in growth]
    plain, impurity, values, found, _ = zip(*layers, strict=True)
    summaries = plan.objective.summaries(*map(np.concatenate, (plain, impurity, values)))
    starts, best = offsets(np.array([len(own) for own in plain])), Found.joined(found)
    nodes = best.splits["node"] + starts[:-1].repeat([own.splits.size for own in found])
    first_layers = offsets(np.array([len(growth) for growth in growths]))
    is_child = np.ones(starts[-1], bool)
    is_child[spans(starts[first_layers[:-1]], np.diff(starts)[first_layers[:-1]])] = False
    children = is_child.nonzero()[0]

    gains = _rescored(plan, best, summaries.impurity[nodes])
    chosen = rules_of(plan, best, gains, summaries.impurity[nodes])
    heaviest = _heaviest(summaries.weight[children], chosen.branches)
    chosen = chosen._replace(missing=np.where(chosen.missing == HEAVIEST, heaviest, chosen.missing))
    rules = leaf_rules(starts[-1])._replace(codes=chosen.codes, code_branch=chosen.code_branch)
    for every_node, splitting in zip(rules[:6], chosen[:6], strict=True):
        every_node[nodes] = splitting
    if not summaries.rows.all():
        _inherit(summaries, children, nodes.repeat(chosen.branches))
    whole = Flat(rules, summaries)
    if len(plain[0]) > 1:
        return _separated(whole, growths[0])
    return list(whole.parts(starts[first_layers].tolist()))


def rules_of(plan: Plan, found: Found, gains: Floats, impurity: Floats) -> Rules:
    """Rules with thresholds placed by the hook, and with the categories that no row here has."""
    splits, tolerance = found.splits, plan.settings.tolerance
    slack = TOLERANCE * abs(impurity) if tolerance is None else tolerance
    gains = np.where(abs(gains) <= slack, 0.0, gains)
    threshold, between = splits["low"].copy(), (splits["high"] == splits["high"]).nonzero()[0]
    if between.size:
        gaps = threshold[between], splits["high"][between]
        threshold[between] = _placed(plan, splits["feature"][between], *gaps)
    feature, branches, missing, listed = (
        splits[name].copy() for name in ("feature", "branches", "missing", "listed")
    )
    rules = Rules(feature, threshold, branches, missing, gains, listed, *found.listed.T.copy())
    return _with_absent_categories(plan, rules) if found.listed.size else rules


def _rescored(plan: Plan, found: Found, impurity: Floats) -> Floats:
    """NumPy has the last word on each split whose formula was traced. Its scores are the gains."""
    splits, scorer, width = found.splits, plan.scorer, plan.objective.layout.width
    gains, feature = splits["score"].copy(), splits["feature"]
    kinds = np.where(plan.traced[feature], scorer.kinds(feature, np.isnan(splits["low"])), -1)
    step = max(_NUMBERS // width, 2)
    for kind in np.bincount(kinds + 1)[1:].nonzero()[0]:
        alike = (kinds == kind).nonzero()[0]
        for own in (alike[first : first + step] for first in range(0, alike.size, step)):
            sums, swapped = found.sums.take(own, axis=0), splits["swapped"][own] > 0
            branches = sums[:, : 2 * width].T.reshape(2, width, -1)
            branches = np.where(swapped, branches[::-1], branches).copy()
            runs, shared = np.ones(own.size, np.int64), sums[:, 2 * width :]
            candidates = scorer.candidates(branches, runs, shared, feature[own[0]], _no_rows)
            with np.errstate(all="ignore"):
                gains[own] = scored(plan.objective.criterion, candidates)
    scale = np.fmax(abs(impurity), abs(splits["score"]).max(initial=0.0))
    slack = _AGREEMENT * scale + (plan.settings.tolerance or 0.0)
    if plan.native and not (abs(gains - splits["score"]) <= slack).all():
        raise Disagreement
    return gains


def _no_rows(positions: Ints) -> Iterator[tuple[Rows, ...]]:
    raise Disagreement  # a formula that was traced did not ask for them then


def _placed(plan: Plan, features: Ints, low: Floats, high: Floats) -> Floats:
    hook, meaning = plan.settings.threshold, "one cut for each gap"
    if hook is midpoint or not keywords_wanted(hook, ("values",)):
        cuts = shaped(hook, blaming(hook, hook, low, high), low.shape, meaning)
    else:
        cuts = np.empty_like(low)
        for feature in np.unique(features).tolist():
            own, column = features == feature, plan.data.x[feature]
            values = np.unique(column[~np.isnan(column)])
            answer = blaming(hook, hook, low[own], high[own], values=values)
            cuts[own] = shaped(hook, answer, low[own].shape, meaning)
    if not (inside := (low <= cuts) & (cuts < high)).all():
        bad = inside.argmin()
        raise StrategyError(
            f"{name_of(hook)} put a cut at {cuts[bad]} between {low[bad]} and {high[bad]}. "
            "It must return low <= cut < high."
        )
    return cuts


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


def _heaviest(weights: Floats, branches: Ints) -> Ints:
    """The first heaviest child of each split, allowing for rounding."""
    first = offsets(branches)[:-1]
    most = np.maximum.reduceat(weights, first).repeat(branches)
    heavy = (weights >= most * (1 - 1e-11)).nonzero()[0]
    return heavy[heavy.searchsorted(first)] - first


def _inherit(summaries: Summaries, children: Ints, parents: Ints) -> None:
    """An empty child predicts as its parent does."""
    empty = summaries.rows[children] == 0
    for field in (summaries.value, summaries.target):
        field[children[empty]] = field[parents[empty]]


def _separated(whole: Flat, layers: Sequence[Layer]) -> list[Flat]:
    """Each of the trees that were grown together."""
    owners = [np.arange(len(layers[0].plain), dtype=np.min_scalar_type(len(layers[0].plain)))]
    for layer in layers[:-1]:
        splits = layer.found.splits
        owners.append(owners[-1][splits["node"]].repeat(splits["branches"]))
    owner = np.concatenate(owners)
    ordered = whole.take(owner.argsort(kind="stable"))
    return list(ordered.parts(offsets(np.bincount(owner)).tolist()))
