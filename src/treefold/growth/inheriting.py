"""Applying a fit's constraints: the states of a level's nodes, and what follows from them."""

from collections.abc import Iterator, Sequence
from typing import Self, TypeAlias

import attrs
import numpy as np

from treefold._basics.arrays import Bools, Floats, Ints, offsets, read_only, spans
from treefold._checks.parts import blaming, decided, shaped
from treefold.constraints import Constraint
from treefold.data.schema import Column, Schema, Value
from treefold.errors import StrategyError

NO_STATE: Floats = np.zeros((0, 0))
_Part: TypeAlias = tuple[Constraint, Floats]


@attrs.frozen(eq=False)
class Heritage:
    """Constraints bound to a schema. Their states lie side by side in a (node, number) array.

    Those that judge candidates come first, so that the scan need carry only their numbers.
    """

    constraints: Sequence[Constraint]
    schema: Schema[Value]
    root: Floats
    bounds: Sequence[int]  # where each one's state starts, then where the last ends
    judges: int

    @classmethod
    def of(cls, constraints: Sequence[Constraint], schema: Schema[Value]) -> Self:
        judges = [c for c in constraints if type(c).allows is not Constraint.allows]
        ordered = [*judges, *(c for c in constraints if type(c).allows is Constraint.allows)]
        starts = [blaming(c, c.start, schema) for c in ordered]
        roots = [
            shaped(c, start, (np.size(start),), "a vector of numbers")
            for c, start in zip(ordered, starts, strict=True)
        ]
        bounds = offsets(np.array(list(map(len, roots)))).tolist()
        return cls(ordered, schema, np.concatenate(roots)[None], bounds, len(judges))

    @property
    def judged(self) -> int:
        """How many of a state's numbers the candidates are judged by."""
        return self.bounds[self.judges]

    def below(self, state: Floats, feature: Ints, branches: Ints, values: Floats) -> Floats:
        """The children's states, from their parents' (split, number) and their own values."""
        cell = spans(0 * branches, branches), np.arange(len(branches)).repeat(branches)
        padded = np.full((branches.max(), len(branches)), np.nan)
        padded[cell] = self.values(state.repeat(branches, axis=0), values)
        states = []
        for own, above in self._each(state.T):
            answer = blaming(own, own.inherit, above, feature, read_only(padded), self.schema)
            shape = above.shape if np.ndim(answer) == 2 else (len(padded), *above.shape)
            below = shaped(own, answer, shape, "each child's (branch, state, split)")
            states.append(below.T[cell[1]] if below.ndim == 2 else below[cell[0], :, cell[1]])
        return np.hstack(states)

    def features(self, state: Floats) -> Bools:
        """(node, feature)."""
        shape = len(self.schema.features), len(state)
        allowed = np.ones(shape, bool)
        for own, part in self._each(state.T):
            if (answer := blaming(own, own.features, part, self.schema)) is not None:
                allowed &= decided(own, answer, shape, "True or False for each (feature, node)")
        return allowed.T

    def verdicts(self, state: Floats, column: Column, values: Floats) -> Iterator[Bools]:
        """From (number, candidate) states, real or stand-in."""
        for own, part in self._each(state, self.judges):
            if (answer := blaming(own, own.allows, part, column, values)) is not None:
                yield decided(own, answer, values.shape[1:], "True or False for each candidate")

    def values(self, state: Floats, values: Floats) -> Floats:
        for own, part in self._each(state.T):
            answer = blaming(own, own.value, part, read_only(values))
            limited = shaped(own, answer, values.shape, "a value for each node")
            if (np.isfinite(values) & ~np.isfinite(limited)).any():
                raise StrategyError(f"{own!r} gave a value that is not finite. Give a number.")
            values = limited
        return values

    def _each(self, state: Floats, count: int | None = None) -> Iterator[_Part]:
        for index, own in enumerate(self.constraints[:count]):
            part = state[self.bounds[index] : self.bounds[index + 1]]
            yield own, read_only(part) if type(part) is np.ndarray else part
