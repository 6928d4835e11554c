"""Trees laid end to end in the arrays that the kernels walk.

Most splits are a *step*: `node = second - (cell <= threshold)`, which needs no jump. NaN fails the
test, so a missing value takes the second branch. A step that sends it down the first reads another
slot of the block of rows, which holds the same feature with -inf for NaN.

A step on categories has a NaN threshold and a *set*, a run of bits that says which codes take the
first branch. Its last bit stands for all higher codes, and for a missing value:

    Branch({1, 4}), Branch({0, 2, 3, 5, 6}), missing=1      code  0 1 2 3 4 others
                                                            bit   0 1 0 0 1 0

A leaf's threshold is NaN and its `second` is itself, so rows stay there. So they do at a *fork*,
any split that is not a step: multiway, blending, or with no room for its set. Slower loops pass
those.
"""

from collections.abc import Sequence
from functools import cached_property

import attrs
import numpy as np

from treefold._basics.arrays import Array, Bools, Floats, Ints, offsets
from treefold.data.schema import Value
from treefold.model.flat import BLEND, Flat, Rules
from treefold.model.tree import Tree, flat_form
from treefold.prediction.sweep import Sweep, is_worth_sweeping, sweep_of

STEP = np.dtype([("threshold", "f8"), ("slot", "u4"), ("second", "u4")], align=True)
SET = np.dtype([("start", "u4"), ("size", "f4")], align=True)  # in bits, less the last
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
SET_BITS = 2**29  # 64 MiB for all the sets of a model


@attrs.frozen(eq=False)
class Walker:
    """The splits of some trees.

    Attributes:
        roots: Where each tree starts.
        passes: (tree, [the levels that most rows go down, those below]).
        features: The feature in each slot.
        for_missing: What stands for a missing value in each slot.
        steps: A STEP for each node.
        sets: A SET for each node; empty if no step is on categories.
        bits: The sets end to end, in words of 64 bits. The first word is the empty set.
        forks: A FORK for each node; empty if all splits are steps.
        listed: (category, [code, branch]) of the nodes in `forks`, end to end.
        blend_room: The most branches that can wait while a row is blended; 0 if none ever is.
        sweep: A faster way for many rows, if the trees are many and small and have only thresholds.
    """

    roots: Ints
    passes: Ints
    features: Ints
    for_missing: Floats
    steps: Array
    sets: Array
    bits: Ints
    forks: Array
    listed: Ints
    blend_room: int
    sweep: Sweep | None

    @cached_property
    def levels(self) -> int:
        """The most steps that a row takes, over all the trees."""
        return int(self.passes.sum())


def walker_of(trees: Sequence[Tree[Value]]) -> Walker:
    """The walking form of one or more trees over the same features."""
    rules, roots, first = joined_rules(trees)
    plain = (rules.branches == 2) & (rules.missing != BLEND)
    compared = plain & ~np.isnan(rules.threshold)
    tabled, sets, bits = _sets(rules, plain & ~compared)
    stepping = compared | tabled
    forked = np.count_nonzero(rules.branches) > np.count_nonzero(stepping)

    steps = np.empty(len(first), STEP)
    steps["threshold"] = np.where(compared, rules.threshold, np.nan)
    steps["second"] = np.where(stepping, first + 1, np.arange(len(first)))
    lowest = compared & (rules.missing == 0)
    features, for_missing, steps["slot"] = _slots(rules, lowest, len(trees[0].schema.features))

    forks, listed = forks_of(trees, rules, first) if forked else _NO_FORKS
    blends = forked and (rules.missing == BLEND).any()
    room = max(len(flat_form(tree)) for tree in trees) if blends else 0
    passes = np.array([_passes(flat_form(tree)) for tree in trees], np.int64)
    sweeps = not forked and not len(sets) and is_worth_sweeping(rules, roots, passes[:, 0].sum())
    sweep = sweep_of(rules, roots, first) if sweeps else None
    return Walker(
        roots, passes, features, for_missing, steps, sets, bits, forks, listed, room, sweep
    )


def joined_rules(trees: Sequence[Tree[Value]]) -> tuple[Rules, Ints, Ints]:
    """The trees' rules end to end, where each tree starts, and each node's first child."""
    each = [flat_form(tree).rules for tree in trees]
    if len(each) == 1:
        return each[0], np.zeros(1, np.int64), flat_form(trees[0]).first_child[:-1]
    rules = Rules.joined(each)
    sizes = np.array([len(part.feature) for part in each])
    roots_so_far = np.arange(1, len(sizes) + 1).repeat(sizes)  # the nodes that are nobody's child
    return rules, offsets(sizes)[:-1], offsets(rules.branches)[:-1] + roots_so_far


def forks_of(trees: Sequence[Tree[Value]], rules: Rules, first: Ints) -> tuple[Array, Ints]:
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


def _slots(rules: Rules, lowest: Bools, features: int) -> tuple[Ints, Floats, Ints]:
    """The slots that the splits ask for, as features and stand-ins, and each node's slot."""
    keys = rules.feature * 2 + lowest  # a leaf's is negative, and falls in the spare end
    asked = np.zeros((features + 1) * 2, np.bool_)
    asked[keys] = True
    slots = np.flatnonzero(asked[:-2])
    place = np.zeros(len(asked), np.uint32)
    place[slots] = np.arange(len(slots))
    return slots // 2, np.where(slots % 2, -np.inf, np.nan), place[keys]


def _sets(rules: Rules, wanted: Bools) -> tuple[Bools, Array, Ints]:
    """Which of the `wanted` nodes have room for a set, every node's SET, and their bits.

    A set is filled with the branch that missing values take, and then flipped at the codes that
    take the other.
    """
    if not wanted.any():
        return wanted, np.zeros(0, SET), np.zeros(1, np.uint64)
    owner = np.arange(len(wanted), dtype=np.int32).repeat(rules.listed)
    flipped = wanted[owner] & (rules.code_branch != rules.missing[owner])
    sizes = np.zeros(len(wanted), np.int32)
    np.maximum.at(sizes, owner[flipped], rules.codes[flipped] + 1)
    words = np.where(wanted, sizes // 64 + 1, 0)
    tabled = _with_room(words, rules.listed)
    words, sizes, flipped = words * tabled, sizes * tabled, flipped & tabled[owner]

    sets = np.empty(len(wanted), SET)
    sets["start"], sets["size"] = (offsets(words)[:-1] + 1) * tabled * 64, sizes
    filling = np.where(rules.missing == 0, ~np.uint64(0), np.uint64(0))
    bits = np.append(np.uint64(0), filling).repeat(np.append(1, words))
    word, bit = np.divmod(sets["start"][owner[flipped]] + rules.codes[flipped], 64)
    np.bitwise_xor.at(bits, word, np.uint64(1) << bit.astype(np.uint64))
    return tabled, sets, bits


def _with_room(words: Ints, listed: Ints) -> Bools:
    """The sets that fit in SET_BITS. Those that spend most on each listed category give way."""
    fits = words > 0
    if words.sum() * 64 > SET_BITS:
        order = np.argsort(words / (listed + 1), kind="stable")
        fits[order] &= words[order].cumsum() * 64 <= SET_BITS
    return fits


def node_outputs(tree: Tree[Value]) -> Floats:
    """(node, class) probabilities, (node, 1) values, or (node, number) estimates."""
    summaries = flat_form(tree).summaries
    if tree.schema.estimator is not None:
        return summaries.target[:, :-1]
    if not tree.classes:
        return summaries.value[:, None]
    totals = summaries.target.sum(axis=1, keepdims=True)
    shares: Floats = summaries.target / np.where(totals > 0, totals, 1.0)
    return shares
