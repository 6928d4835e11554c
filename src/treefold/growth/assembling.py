"""Building a level's nodes from its decisions and the subtrees beneath it."""

from collections.abc import Callable, Sequence
from typing import Generic, NamedTuple, Never, TypeAlias, TypeVar

import numpy as np

from treefold._basics.arrays import Floats, Ints, offsets
from treefold.data.schema import L, Schema
from treefold.growth.level import Decisions
from treefold.growth.routing import HEAVIEST
from treefold.model.assembly import nodes_of
from treefold.model.flat import Flat, leaf_rules
from treefold.model.nodes import Node

N = TypeVar("N")


class Subtrees(NamedTuple, Generic[N]):
    """The subtrees that hang from one level: their roots, and each depth in flat form."""

    nodes: Sequence[N]
    levels: tuple[Flat, ...]


Assemble: TypeAlias = Callable[[Decisions, Subtrees[N]], Subtrees[N]]


def as_nodes(schema: Schema[L]) -> Assemble[Node[L]]:
    """Assemble frozen nodes, bottom up."""

    def assemble(decisions: Decisions, below: Subtrees[Node[L]]) -> Subtrees[Node[L]]:
        level = _flat_level(decisions, below.levels)
        return Subtrees(nodes_of(level, below.nodes, schema), (level, *below.levels))

    return assemble


def as_packed(decisions: Decisions, below: Subtrees[Never]) -> Subtrees[Never]:
    """Assemble the flat form only. An ensemble's trees build their nodes when asked for them."""
    return Subtrees((), (_flat_level(decisions, below.levels), *below.levels))


def separated(levels: Sequence[Flat]) -> list[Flat]:
    """The flat form of each of the trees that were grown together."""
    whole = Flat.joined(levels)
    if len(levels[0]) == 1:
        return [whole]
    owners = [np.arange(len(levels[0]), dtype=np.int32)]
    for level in levels[:-1]:
        owners.append(owners[-1].repeat(level.rules.branches))
    owner = np.concatenate(owners)
    members = np.split(owner.argsort(kind="stable"), np.bincount(owner).cumsum()[:-1])
    return list(map(whole.take, members))


def _flat_level(decisions: Decisions, below: Sequence[Flat]) -> Flat:
    summaries, nodes, chosen = decisions
    if HEAVIEST in chosen.missing:
        heaviest = _heaviest(below[0].summaries.weight, chosen.branches)
        chosen = chosen._replace(
            missing=np.where(chosen.missing == HEAVIEST, heaviest, chosen.missing)
        )
    rules = leaf_rules(len(summaries.rows))._replace(
        codes=chosen.codes, code_branch=chosen.code_branch
    )
    for every_node, splitting in zip(rules[:6], chosen[:6], strict=True):
        every_node[nodes] = splitting
    return Flat(rules, summaries)


def _heaviest(weights: Floats, branches: Ints) -> Ints:
    """The first heaviest child of each split, allowing for rounding."""
    first = offsets(branches)[:-1]
    heavy = (
        weights >= np.maximum.reduceat(weights, first).repeat(branches) * (1 - 1e-11)
    ).nonzero()[0]
    return heavy[heavy.searchsorted(first)] - first
