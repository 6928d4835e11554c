"""scikit-learn's `monotonic_cst` and `interaction_cst`, as treefold's constraints."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations
from typing import Any, Literal

from treefold._basics.arrays import Array
from treefold._checks.settings import is_whole
from treefold.constraints import Constraint, constraints_from
from treefold.errors import StrategyError
from treefold.sklearn.base import Estimator


@dataclass(kw_only=True, eq=False, repr=False)
class Constrained(Estimator):
    """The limits on a whole tree, which trees, forests and boosting share."""

    max_leaf_nodes: int | None = None
    monotonic_cst: Sequence[int] | Array | Mapping[str, int] | None = None
    interaction_cst: Sequence[Iterable[int]] | Literal["pairwise", "no_interactions"] | None = None

    def _constraints(self, names: Sequence[str]) -> tuple[Constraint, ...]:
        """For features that the model knows by `names`."""
        monotone, groups = self.monotonic_cst, self.interaction_cst
        return constraints_from(
            (),
            None if monotone is None else _directions(monotone, names) or None,
            None if groups is None else _groups(groups, names),
        )


def _directions(given: Any, names: Sequence[str]) -> dict[str, int]:
    if not isinstance(given, Mapping):
        listed = _listed(given)
        if listed is None or len(listed) != len(names):
            raise StrategyError(
                f"monotonic_cst is {given!r:.60}. Give 1, 0 or -1 for each of the "
                f"{len(names):,} features, or a dict by their names."
            )
        given = dict(zip(names, listed, strict=True))
    for name, direction in given.items():
        if name not in names:
            raise StrategyError(
                f"monotonic_cst names {name!r}, which is not a column of X. Use the names of a "
                "data frame's columns, or give a direction for each feature in order."
            )
        if isinstance(direction, Iterable) or direction not in (1, 0, -1):
            raise StrategyError(f"monotonic_cst has {direction!r} for {name!r}. Give 1, 0 or -1.")
    return {name: int(direction) for name, direction in given.items() if direction}


def _groups(given: Any, names: Sequence[str]) -> Iterable[Iterable[str]]:
    if isinstance(given, str) and given in ("no_interactions", "pairwise"):
        return combinations(names, 2 if given == "pairwise" else 1)

    def named(group: Any) -> list[str]:
        positions = _listed(group)
        if positions is None or not all(is_whole(at, 0) and at < len(names) for at in positions):
            raise StrategyError(
                f"interaction_cst is {given!r:.60}. Give 'pairwise', 'no_interactions', or lists "
                f"of the features' positions, from 0 to {len(names) - 1}."
            )
        return [names[at] for at in sorted(positions)]

    groups = _listed(given)
    return list(map(named, [given] if groups is None else groups))


def _listed(given: Any) -> list[Any] | None:
    return list(given) if isinstance(given, Iterable) and not isinstance(given, str) else None
