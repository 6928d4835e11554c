"""Trees laid end to end in the arrays that the kernels walk.

Most splits are a *step*: `node = second - (cell <= threshold)`, which needs no jump. A block of
rows holds each feature in one slot for every form that the steps ask for:

    AS_IS           NaN fails the test, so a missing value takes the second branch
    MISSING_LOWEST  -inf passes it, so a missing value takes the first
    ONE_BIT         1 << code, tested against a mask of the categories that take the first

A leaf's threshold is NaN and its `second` is itself, so rows stay there. So they do at a *fork*,
any split that is not a step: multiway, over many categories, or blending. Slower loops pass those.
"""

from collections.abc import Sequence

import attrs
import numpy as np

from treefold._basics.arrays import Array, Bools, Floats, Ints, offsets
from treefold.data.schema import Categorical, Label, Schema
from treefold.model.flat import BLEND, Flat, Rules
from treefold.model.tree import Tree, flat_form
from treefold.prediction.kernels import AS_IS, MISSING_BIT, MISSING_LOWEST, ONE_BIT

STEP = np.dtype([("threshold", "f8"), ("slot", "u4"), ("second", "u4")], align=True)
FORK = np.dtype(
    [
        ("threshold", "f8"),
        ("weight", "f8"),
        ("start", "i8"),  # of the node's rows in `listed`
        ("size", "i4"),
        ("first", "i4"),  # child
        ("branches", "i4"),
        ("missing", "i4"),
    ],
    align=True,
)
_FORMS = 3


@attrs.frozen(eq=False)
class Walker:
    """The splits of some trees.

    Attributes:
        roots: Where each tree starts.
        passes: (tree, [the levels that most rows go down, those below]).
        slots: (slot, [feature, form]).
        steps: A STEP for each node.
        masks: A mask for each node; empty if no step is on categories.
        forks: A FORK for each node; empty if all splits are steps.
        listed: (category, [code, branch]) of the nodes in `forks`, end to end.
        blend_room: The most branches that can wait while a row is blended; 0 if none ever is.
    """

    roots: Ints
    passes: Ints
    slots: Ints
    steps: Array
    masks: Ints
    forks: Array
    listed: Ints
    blend_room: int


def walker_of(trees: Sequence[Tree[Label]]) -> Walker:
    """The walking form of one or more trees over the same features."""
    rules, roots, first = joined_rules(trees)
    schema = trees[0].schema
    plain = (rules.branches == 2) & (rules.missing != BLEND)
    compared = plain & ~np.isnan(rules.threshold)
    masked = plain & ~compared
    if masked.any():
        masked &= _has_few_categories(schema)[rules.feature]
    stepping = compared | masked
    forked = np.count_nonzero(rules.branches) > np.count_nonzero(stepping)

    steps = np.empty(len(first), STEP)
    steps["threshold"] = np.where(compared, rules.threshold, np.nan)
    steps["second"] = np.where(stepping, first + 1, np.arange(len(first)))
    forms = np.where(masked, ONE_BIT, np.where(rules.missing == 0, MISSING_LOWEST, AS_IS))
    slots, steps["slot"] = _slots(rules, np.where(stepping, forms, AS_IS), len(schema.features))

    masks = _masks(rules, masked) if masked.any() else np.zeros(0, np.uint64)
    forks, listed = forks_of(trees, rules, first) if forked else _NO_FORKS
    blends = forked and (rules.missing == BLEND).any()
    room = max(len(flat_form(tree)) for tree in trees) if blends else 0
    passes = np.array([_passes(flat_form(tree)) for tree in trees], np.int64)
    return Walker(roots, passes, slots, steps, masks, forks, listed, room)


def joined_rules(trees: Sequence[Tree[Label]]) -> tuple[Rules, Ints, Ints]:
    """The trees' rules end to end, where each tree starts, and each node's first child."""
    each = [flat_form(tree).rules for tree in trees]
    if len(each) == 1:
        return each[0], np.zeros(1, np.int64), flat_form(trees[0]).first_child[:-1]
    rules = Rules._make(map(np.concatenate, zip(*each, strict=True)))
    sizes = np.array([len(part.feature) for part in each])
    roots_so_far = np.arange(1, len(sizes) + 1).repeat(sizes)  # the nodes that are nobody's child
    return rules, offsets(sizes)[:-1], offsets(rules.branches)[:-1] + roots_so_far


def forks_of(trees: Sequence[Tree[Label]], rules: Rules, first: Ints) -> tuple[Array, Ints]:
    """Every node as a FORK, and the categories that they list."""
    forks = np.empty(len(first), FORK)
    forks["threshold"], forks["first"] = rules.threshold, first
    forks["branches"], forks["missing"] = rules.branches, rules.missing
    forks["start"], forks["size"] = offsets(rules.listed)[:-1], rules.listed
    forks["weight"] = np.concatenate([flat_form(tree).summaries.weight for tree in trees])
    return forks, np.column_stack([rules.codes, rules.code_branch]).astype(np.int32, copy=False)


_NO_FORKS = np.zeros(0, FORK), np.zeros((0, 2), np.int32)


def _passes(flat: Flat) -> tuple[int, int]:
    usual = min(flat.depth, len(flat).bit_length())
    return usual, flat.depth - usual


def _has_few_categories(schema: Schema[Label]) -> Bools:
    return np.array(
        [isinstance(c, Categorical) and len(c.values) <= MISSING_BIT for c in schema.features]
    )


def _slots(rules: Rules, forms: Ints, features: int) -> tuple[Ints, Ints]:
    """The (feature, form) pairs that the splits ask for, and each node's place among them."""
    keys = rules.feature * _FORMS + forms  # a leaf's is negative, and falls in the spare end
    asked = np.zeros((features + 1) * _FORMS, np.bool_)
    asked[keys] = True
    pairs = np.flatnonzero(asked[:-_FORMS])
    place = np.zeros(len(asked), np.uint32)
    place[pairs] = np.arange(len(pairs))
    return np.column_stack(np.divmod(pairs, _FORMS)), place[keys]


def _masks(rules: Rules, masked: Bools) -> Ints:
    """Whatever is not listed on the branch that missing values avoid goes along with them."""
    owner = np.arange(len(masked)).repeat(rules.listed)
    apart = masked[owner] & (rules.code_branch != rules.missing[owner])
    masks = np.zeros(len(masked), np.uint64)
    np.bitwise_or.at(masks, owner[apart], np.uint64(1) << rules.codes[apart].astype(np.uint64))
    return np.where(masked & (rules.missing == 0), ~masks, masks)


def node_outputs(tree: Tree[Label]) -> Floats:
    """(node, class) probabilities, or (node, 1) values."""
    summaries = flat_form(tree).summaries
    if not tree.classes:
        return summaries.value[:, None]
    totals = summaries.target.sum(axis=1, keepdims=True)
    shares: Floats = summaries.target / np.where(totals > 0, totals, 1.0)
    return shares
