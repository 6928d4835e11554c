"""How each database spells names and values, and its limits."""

import math
from collections.abc import Callable, Mapping, Sequence
from decimal import Decimal
from fractions import Fraction
from typing import Literal, TypeAlias

import attrs

from treefold.data.schema import Label
from treefold.errors import FormatError
from treefold.export.sql import readers
from treefold.export.sql.readers import Readers

DialectName: TypeAlias = Literal["sqlite", "duckdb", "postgresql", "mysql", "mariadb"]


@attrs.frozen(kw_only=True)
class Dialect:
    """One database's spellings.

    Attributes:
        title: Its name in messages.
        number: A literal that the database reads as exactly this float.
        text: A string literal.
        truths: False and true.
        quote: The mark round a name.
        name_key: Two names with the same key are the same name.
        holds_name: Whether a result's column can have just this name, as `name_rule` puts it.
        readers: How a cell is read.
        has_infinity: Whether a double can be infinite.
        long_list: Whether `{0}` is among many values, `{1}`.
        greatest: The function that gives the largest of its arguments.
        fence: Ends a subquery that must not be merged into its caller, which would repeat the
            work of a column at every use.
        width: The most columns that a subquery may have.
        most_layers: The most subqueries that may be named.
        longest_term: The most characters in a sum's term, beyond which it becomes a column.
    """

    title: str
    number: Callable[[float], str]
    text: Callable[[str], str]
    truths: tuple[str, str] = ("FALSE", "TRUE")
    quote: str = '"'
    name_key: Callable[[str], bytes]
    holds_name: Callable[[str], bool] = bool
    name_rule: str = "any"
    readers: Readers
    has_infinity: bool = True
    long_list: str = "{0} IN ({1})"
    greatest: str = "GREATEST"
    fence: str
    width: float
    most_layers: float = math.inf
    longest_term: float = math.inf

    def identifier(self, name: str) -> str:
        if not name:
            raise FormatError(
                "SQL cannot refer to a column or table with an empty name. Rename it."
            )
        return _quoted(name, self.quote)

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


def _string(text: str) -> str:
    return _quoted(text, "'")


def _postgresql_string(text: str) -> str:
    """A backslash in E'…' means the same whatever `standard_conforming_strings` is."""
    return "E" + _string(text.replace("\\", "\\\\")) if "\\" in text else _string(text)


def _postgresql_number(number: float) -> str:
    return f"{number!r}::float8" if math.isfinite(number) else f"'{number}'::float8"


def _duckdb_number(number: float) -> str:
    return f"'{number}'::DOUBLE" if math.isinf(number) else _with_exponent(number)


def _with_exponent(number: float) -> str:
    """Without an exponent, a literal would be a DECIMAL."""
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


def _unicode_folded(name: str) -> bytes:
    return _ascii_folded("".join(letter.lower()[0] for letter in name))


def _mysql_string(text: str) -> str:
    """Hexadecimal means the same whether or not `sql_mode` has NO_BACKSLASH_ESCAPES."""
    plain = _string(text)
    if "\\" in text or not text.isprintable():
        return f"_utf8mb4 X'{text.encode().hex()}'"
    return plain if text.isascii() else f"_utf8mb4{plain}"


def _mysql_number(number: float) -> str:
    if math.isinf(number):
        raise FormatError(
            f"MySQL has no infinity, and the model holds {number}. Replace it and fit again, or "
            "use to_python."
        )
    return _with_exponent(number)


_MYSQL = Dialect(
    title="MySQL",
    number=_mysql_number,
    text=_mysql_string,
    quote="`",
    name_key=_unicode_folded,
    holds_name=lambda name: len(name) <= 64 and name == name.strip() and max(name) <= "\uffff",
    name_rule="at most 64 characters, with no emoji and no space at either end",
    readers=readers.MYSQL,
    has_infinity=False,
    fence=" LIMIT 18446744073709551615",
    width=4096,
    most_layers=64,  # MariaDB's limit on one WITH
)

DIALECTS: Mapping[str, Dialect] = {
    "sqlite": Dialect(
        title="SQLite",
        number=_sqlite_number,
        text=_string,
        truths=("0", "1"),
        name_key=_ascii_folded,
        readers=readers.SQLITE,
        greatest="max",
        fence=" LIMIT -1 OFFSET 0",
        width=2000,
    ),
    "duckdb": Dialect(
        title="DuckDB",
        number=_duckdb_number,
        text=_string,
        name_key=_ascii_folded,
        readers=readers.DUCKDB,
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
        holds_name=lambda name: len(name.encode("utf-8", "surrogatepass")) <= 63,
        name_rule="at most 63 bytes",
        readers=readers.POSTGRESQL,
        fence=" OFFSET 0",
        width=1664,
    ),
    "mysql": _MYSQL,
    "mariadb": _MYSQL,
}
