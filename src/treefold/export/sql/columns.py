"""The table's columns as a query's inputs, and their tests at a split.

The innermost query turns NaN and unseen categories into NULL, so later tests ask only for that.
"""

import math
from collections.abc import Collection, Mapping, Sequence
from typing import assert_never

import attrs

from treefold.data.matching import EXACT_INTEGERS
from treefold.data.schema import Categorical, Column, Label, Numeric, Time, Value
from treefold.export.members import common_type
from treefold.export.sql.cells import CategoryCells, Cells
from treefold.export.sql.dialects import Dialect
from treefold.model.nodes import Split, ThresholdSplit
from treefold.model.wording import in_order


@attrs.frozen
class Input:
    """A feature in a query: its name there, how it is read, and its categories' literals."""

    column: Column
    dialect: Dialect
    name: str
    source: str
    literals: Mapping[Label, str] = attrs.field(factory=dict)

    def tests(self, node: ThresholdSplit[Value] | Split[Value]) -> tuple[list[str], str]:
        """What a value must be for each branch ("" if none will do), and to count as missing."""
        is_null = f"{self.name} IS NULL"
        match node:
            case ThresholdSplit(_, math.inf):
                return [f"{self.name} IS NOT NULL", ""], is_null
            case ThresholdSplit(_, threshold) if (
                threshold == -math.inf and not self.dialect.has_infinity
            ):
                return ["", f"{self.name} IS NOT NULL"], is_null
            case ThresholdSplit(_, threshold):
                number = self.dialect.number(threshold)
                return [f"{self.name} <= {number}", f"{self.name} > {number}"], is_null
            case Split(_, branches):
                listed = frozenset().union(*(branch.values for branch in branches))
                tests = [self._is_among(branch.values) for branch in branches]
                if listed and 2 * len(listed) < len(self.literals):
                    return tests, either([is_null, f"NOT {self._is_among(listed)}"])
                return tests, either([is_null, self._is_among(self.literals.keys() - listed)])
            case _:
                assert_never(node)

    def _is_among(self, values: Collection[Label]) -> str:
        literals = [self.literals[value] for value in in_order(self.column, values)]
        return self.dialect.is_among(self.name, literals) if literals else ""


def either(tests: Sequence[str]) -> str:
    return " OR ".join(filter(None, tests))


def input_of(column: Column, alias: str, dialect: Dialect) -> Input:
    name, cells = dialect.identifier(alias), Cells(column.name, dialect)
    match column:
        case Numeric():
            return Input(column, dialect, name, cells.read(dialect.readers.number))
        case Time():
            return Input(column, dialect, name, cells.read(dialect.readers.seconds))
        case Categorical(_, values):
            kind = common_type(column.name, values, dialect.title)
            if kind is int and any(abs(int(value)) >= EXACT_INTEGERS for value in values):
                kind = str  # a cell's number is read as a double, which would round these
            literals = {value: dialect.literal(value, kind) for value in values}
            category = CategoryCells(column.name, dialect, literals, kind).category()
            return Input(column, dialect, name, category, literals)
        case _:
            assert_never(column)
