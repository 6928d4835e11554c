"""How each database spells names, values and the reading of a column."""

import math
from collections.abc import Callable, Mapping, Sequence
from decimal import Decimal
from fractions import Fraction
from typing import Literal, TypeAlias

import attrs

from treefold.data.schema import Label
from treefold.errors import FormatError

DialectName: TypeAlias = Literal["sqlite", "duckdb", "postgresql"]


@attrs.frozen(kw_only=True)
class Dialect:
    """One database's spellings.

    Attributes:
        title: Its name in messages.
        number: A literal that the database reads as exactly this float.
        text: A string literal.
        truths: False and true.
        name_key: Two names with the same key are the same name.
        readers: For each type of column, how `{0}` is brought to that type; NaN becomes NULL.
        seconds: How the time in `{0}` becomes POSIX seconds.
        long_list: Whether `{0}` is among many values, `{1}`.
        greatest: The function that gives the largest of its arguments.
        fence: Ends a subquery that must not be merged into its caller, which would repeat the
            work of a column at every use.
        width: The most columns that a subquery may have.
        longest_term: The most characters in a sum's term, beyond which it becomes a column.
    """

    title: str
    number: Callable[[float], str]
    text: Callable[[str], str]
    truths: tuple[str, str] = ("FALSE", "TRUE")
    name_key: Callable[[str], bytes]
    readers: Mapping[type, str]
    seconds: str
    long_list: str = "{0} IN ({1})"
    greatest: str = "GREATEST"
    fence: str
    width: float
    longest_term: float = math.inf

    def literal(self, value: Label, kind: type) -> str:
        if kind is str:
            return self.text(str(value))
        if kind is float:
            return self.number(float(value))
        return self.truths[bool(value)] if kind is bool else str(int(value))

    def is_among(self, column: str, literals: Sequence[str]) -> str:
        if len(literals) == 1:
            return f"{column} = {literals[0]}"
        form = self.long_list if len(literals) > 4 else "{0} IN ({1})"
        return form.format(column, ", ".join(literals))


def _quoted(text: str, mark: str) -> str:
    if "\0" in text:
        raise FormatError(f"SQL cannot hold the NUL character in {text!r}. Remove it and refit.")
    return mark + text.replace(mark, mark * 2) + mark


def identifier(name: str) -> str:
    if not name:
        raise FormatError("SQL cannot refer to a column or table with an empty name. Rename it.")
    return _quoted(name, '"')


def _string(text: str) -> str:
    return _quoted(text, "'")


def _postgresql_string(text: str) -> str:
    """A backslash in E'…' means the same whatever `standard_conforming_strings` is."""
    return "E" + _string(text.replace("\\", "\\\\")) if "\\" in text else _string(text)


def _postgresql_number(number: float) -> str:
    return f"{number!r}::float8" if math.isfinite(number) else f"'{number}'::float8"


def _duckdb_number(number: float) -> str:
    """Without an exponent, a literal would be a DECIMAL."""
    if math.isinf(number):
        return f"'{number}'::DOUBLE"
    return repr(number) if "e" in repr(number) else repr(number).removesuffix(".0") + "e0"


def _sqlite_number(number: float) -> str:
    """SQLite misreads some decimals by one bit, so those are written as exact binary fractions."""
    if math.isinf(number):
        return "9e999" if number > 0 else "-9e999"
    if _is_plain_decimal(number):
        return repr(number)
    fraction, exponent = math.frexp(number)
    words, rest = divmod(abs(exponent - 53), 62)
    operator = " * " if exponent > 53 else " / "
    scales = [str(2**bits) for bits in [62] * words + [rest]]
    return "(" + operator.join([f"{int(fraction * 2**53)} * 1.0", *scales]) + ")"


def _is_plain_decimal(number: float) -> bool:
    """Whether digits and power of ten are both exact floats, and rounding twice does no harm."""
    decimal = Decimal(repr(number))
    _, digits, exponent = decimal.as_tuple()
    error = abs(Fraction(decimal) - Fraction(number))
    gap = abs(number) - math.nextafter(abs(number), -1.0)
    return len(digits) <= 15 and -22 <= int(exponent) <= 0 and error <= 0.49 * gap


def _ascii_folded(name: str) -> bytes:
    return name.encode("utf-8", "surrogatepass").lower()


def _sqlite_cast(kind: str) -> str:
    """A bare cast would turn text that is no number, such as an empty cell, into 0."""
    return f"CASE WHEN {{0}} = CAST({{0}} AS NUMERIC) THEN CAST({{0}} AS {kind}) END"


# SQLite's own functions round to milliseconds, so the fraction of a second is read apart.
_SQLITE_SECONDS = (
    "CASE WHEN typeof({0}) <> 'text' THEN {0} ELSE "
    "(strftime('%s', CASE WHEN substr({0}, 20, 1) = '.' "
    "THEN substr({0}, 1, 19) || ltrim(substr({0}, 21), '0123456789') ELSE {0} END) * 1000000 + "
    "CASE WHEN substr({0}, 20, 1) = '.' "
    "THEN CAST(round(substr({0}, 20, 7) * 1000000) AS INTEGER) ELSE 0 END) / 1000000.0 END"
)

DIALECTS: Mapping[str, Dialect] = {
    "sqlite": Dialect(
        title="SQLite",
        number=_sqlite_number,
        text=_string,
        truths=("0", "1"),
        name_key=_ascii_folded,
        readers={
            float: _sqlite_cast("REAL"),
            str: "CAST({0} AS TEXT) COLLATE BINARY",
            bool: "CASE lower({0}) WHEN 'true' THEN 1 WHEN 'false' THEN 0 "
            f"ELSE {_sqlite_cast('NUMERIC')} END",
            int: _sqlite_cast("NUMERIC"),
        },
        seconds=_SQLITE_SECONDS,
        greatest="max",
        fence=" LIMIT -1 OFFSET 0",
        width=2000,
    ),
    "duckdb": Dialect(
        title="DuckDB",
        number=_duckdb_number,
        text=_string,
        name_key=_ascii_folded,
        readers={
            float: "NULLIF(CAST({0} AS DOUBLE), 'NaN'::DOUBLE)",
            str: 'CAST({0} AS VARCHAR) COLLATE "C"',
            bool: "CAST({0} AS BOOLEAN)",
            int: "{0}",
        },
        seconds="epoch_us({0}) / 1e6",
        long_list="list_contains([{1}], {0})",  # DuckDB would turn each long IN into a join
        fence="",
        width=math.inf,
        longest_term=1000,  # DuckDB's planner goes through a term again at every later "+"
    ),
    "postgresql": Dialect(
        title="PostgreSQL",
        number=_postgresql_number,
        text=_postgresql_string,
        name_key=lambda name: name.encode("utf-8", "surrogatepass")[:63],
        readers={
            float: "NULLIF({0}::float8, 'NaN')",
            str: '{0}::text COLLATE "C"',
            bool: "{0}::boolean",
            int: "{0}",
        },
        seconds="(EXTRACT(EPOCH FROM {0}) * 1000000)::float8 / 1000000",
        fence=" OFFSET 0",
        width=1664,
    ),
}
