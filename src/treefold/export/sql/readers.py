"""How each database brings a cell of any type to text, a number or a time.

In these templates `$cell` is the table's column, `$text` and `$trimmed` are its readings of those
names, and `$refusal` stops the query with a message that names the column.
"""

from string import Template

import attrs

from treefold.data.matching import NUMERAL, SPELLED_NUMBER


@attrs.frozen(kw_only=True)
class Readers:
    """One database's templates.

    Attributes:
        text: The cell as text.
        trimmed: That text without the white space round it.
        exact: Makes the text `{}` compare byte by byte, whatever the collation.
        number: A number as a double; NaN becomes NULL.
        numeral: The number that a category of any type spells, or NULL. The code 12E4 is none.
        seconds: A time as POSIX seconds.
        moment: The time that a cell of any type spells, or NULL.
        is_boolean: Whether the cell has the type in which booleans are stored.
        refusal: A number that raises an error with `$message` if it is evaluated.
    """

    text: str
    trimmed: str
    exact: str
    number: str
    numeral: str
    seconds: str
    moment: str
    is_boolean: str
    refusal: str

    def read(self, template: str, cell: str, message: str) -> str:
        """A template with everything filled in, given the SQL of a column and of a message."""
        parts = {"cell": cell, "message": message}
        for name in ("text", "trimmed", "refusal"):
            parts[name] = Template(getattr(self, name)).safe_substitute(parts)
        return Template(template).safe_substitute(parts)


def _portable(pattern: str) -> str:
    """With no backslash, whose meaning in a string depends on the server's settings."""
    return "^" + pattern.replace(r"\d", "[0-9]").replace(r"\.", "[.]") + "$"


_NUMERAL = _portable(SPELLED_NUMBER.pattern)
_SMALL_NUMERAL = _NUMERAL.replace("[-+]?[0-9]+)$", "[-+]?[0-9][0-9]?)$")  # it cannot overflow
_DATE = "^[0-9]{4}-[0-9]{2}-[0-9]{2}"
_CLOCK = "[T ][0-9]{2}:[0-9]{2}(:[0-9]{2}([.][0-9]+)?)?"
_NO_ZONE, _ZONE = f"{_DATE}({_CLOCK})?$", f"{_DATE}{_CLOCK}(Z| ?UTC|[-+][0-9:]+)$"
_OTHER_TIME = f"{_DATE}[T ][0-9]{{2}}"


def _sqlite_seconds(unread: str) -> str:
    """ISO 8601 text as seconds. Other text is refused if it matches the pattern `unread`.

    SQLite's own functions know only the zones Z and +01:00, and they round to milliseconds.
    """
    zoned = (
        "SELECT CASE WHEN t GLOB '*:*[+-]??' THEN t || ':00' WHEN t GLOB '*:*[+-]????' "
        "THEN substr(t, 1, length(t) - 2) || ':' || substr(t, -2) ELSE t END AS t "
        "FROM (SELECT replace(replace($trimmed, 'UTC', 'Z'), ',', '.') AS t)"
    )
    return (
        "(SELECT COALESCE(CASE WHEN t NOT GLOB '[0-9]???-??-??*' THEN NULL "
        "WHEN substr(t, 20, 1) <> '.' THEN strftime('%s', t) * 1.0 "
        "ELSE (strftime('%s', substr(t, 1, 19) || ltrim(substr(t, 21), '0123456789')) * 1000000 "
        "+ CAST(round(substr(t, 20, 7) * 1000000) AS INTEGER)) / 1000000.0 END, "
        f"CASE WHEN t GLOB '{unread}' THEN $refusal END) FROM ({zoned}))"
    )


# A bare cast would turn text that is no number, such as an empty cell, into 0.
_SQLITE_NUMBER = "CASE WHEN $cell = CAST($cell AS NUMERIC) THEN CAST($cell AS REAL)"

SQLITE = Readers(
    text="CAST($cell AS TEXT)",
    trimmed="trim($cell, char(9, 10, 13, 32, 160, 8201, 8239, 12288))",
    exact="{} COLLATE BINARY",
    number=f"{_SQLITE_NUMBER} WHEN $cell GLOB '*[0-9]*' THEN $refusal END",
    numeral=f"CASE WHEN $cell NOT GLOB '[0-9][0-9]*[eE]*' THEN {_SQLITE_NUMBER} END END",
    # The numbers refused are dates such as 20240601, and counts of milliseconds.
    seconds=f"CASE WHEN typeof($cell) = 'text' THEN {_sqlite_seconds('*[0-9]*')} WHEN $cell "
    "BETWEEN 18000101 AND 21991231 OR abs($cell) >= 18e10 THEN $refusal ELSE $cell END",
    moment=_sqlite_seconds("[0-9]???-??-??[T ][0-9][0-9]*"),
    is_boolean="typeof($cell) = 'integer'",
    refusal="json_extract('{}', $message || quote($cell))",
)

DUCKDB = Readers(
    text="CAST($cell AS VARCHAR)",
    trimmed=r"regexp_replace($text, '^[\s\pZ]+|[\s\pZ]+$', '', 'g')",
    exact='{} COLLATE "C"',
    number="NULLIF(CAST($cell AS DOUBLE), 'NaN'::DOUBLE)",
    numeral=f"CASE WHEN regexp_matches($trimmed, '{_NUMERAL}') THEN CAST($trimmed AS DOUBLE) END",
    seconds="CASE WHEN isinf($cell) THEN CAST($text AS DOUBLE) ELSE epoch_us($cell) / 1e6 END",
    moment=f"CASE WHEN regexp_matches($trimmed, '{_NO_ZONE}') "
    "THEN epoch_us(CAST($trimmed AS TIMESTAMP)) / 1e6 "
    f"WHEN regexp_matches($trimmed, '{_ZONE}') THEN epoch_us(CAST($trimmed AS TIMESTAMPTZ)) / 1e6 "
    f"WHEN regexp_matches($trimmed, '{_OTHER_TIME}') THEN $refusal END",
    is_boolean="typeof($cell) = 'BOOLEAN'",
    refusal="CAST(error($message || $text) AS DOUBLE)",
)

_POSTGRESQL_SPACES = r"[\\s\\u00a0\\u2000-\\u200a\\u202f\\u3000]+"
_POSTGRESQL_SECONDS = "(EXTRACT(EPOCH FROM {}) * 1000000)::float8 / 1000000"
_POSTGRESQL_ISO = """btrim(to_json($cell) #>> '{}') COLLATE "C\""""  # whatever DateStyle is

POSTGRESQL = Readers(
    text='$cell::text COLLATE "C"',
    trimmed=f"regexp_replace($text, E'^{_POSTGRESQL_SPACES}|{_POSTGRESQL_SPACES}$', '', 'g')",
    exact="{}",
    number="NULLIF($cell::float8, 'NaN')",
    numeral=f"CASE WHEN $trimmed ~ '{_SMALL_NUMERAL}' THEN $trimmed::float8 END",
    seconds=_POSTGRESQL_SECONDS.format("$cell"),
    moment=f"(SELECT CASE WHEN t ~ '{_NO_ZONE}' THEN {_POSTGRESQL_SECONDS.format('t::timestamp')} "
    f"WHEN t ~ '{_ZONE}' THEN {_POSTGRESQL_SECONDS.format('t::timestamptz')} "
    f"WHEN t ~ '{_OTHER_TIME}' THEN $refusal END FROM (SELECT {_POSTGRESQL_ISO} AS t) AS iso)",
    is_boolean="pg_typeof($cell) = 'boolean'::regtype",
    refusal="($message || $cell::text)::float8",
)

# A cast would turn any text into a number, an ENUM into its position, and would drop a time's zone.
_MYSQL_IS_NUMBER = "CHARSET($cell) = 'binary'"
_MYSQL_NUMBER = (
    f"CASE WHEN {_MYSQL_IS_NUMBER} THEN CAST($cell AS DOUBLE) "
    "WHEN $trimmed REGEXP '{}' THEN CAST($trimmed AS DOUBLE)"
)
_MYSQL_SECONDS = (
    f"CASE WHEN $trimmed REGEXP '{_NO_ZONE}' "
    "THEN TIMESTAMPDIFF(MICROSECOND, '1970-01-01', $trimmed) / 1e6"
)

MYSQL = Readers(
    text="CONVERT($cell USING utf8mb4)",
    trimmed="REGEXP_REPLACE($text, '^[[:space:]]+|[[:space:]]+$', '')",
    exact="CAST({} AS BINARY)",  # even the collation utf8mb4_bin ignores trailing spaces
    number=f"{_MYSQL_NUMBER.format(_portable(NUMERAL.pattern))} "
    "WHEN $text REGEXP '[0-9]' THEN $refusal END",
    numeral=f"{_MYSQL_NUMBER.format(_NUMERAL)} END",
    seconds=f"{_MYSQL_SECONDS} WHEN $text REGEXP '[0-9]' THEN $refusal END",
    moment=f"{_MYSQL_SECONDS} WHEN $trimmed REGEXP '{_OTHER_TIME}' THEN $refusal END",
    is_boolean=_MYSQL_IS_NUMBER,
    refusal="exp(LENGTH(CONCAT($message, $text)) + 710)",  # the overflow's error quotes this call
)
