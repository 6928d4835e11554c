"""The whole SELECT."""

from collections.abc import Collection, Sequence

from toolz import groupby

from treefold.data.schema import Label
from treefold.errors import FormatError, StrategyError
from treefold.export.members import spare_prefix, used_columns
from treefold.export.sql.columns import input_of, source_column
from treefold.export.sql.dialects import DIALECTS, Dialect, DialectName, identifier
from treefold.export.sql.layers import Layers
from treefold.export.sql.models import Translator
from treefold.model.ensembles import Model


def to_sql(
    model: Model[Label],
    *,
    table: str | Sequence[str],
    dialect: DialectName,
    keep: str | Sequence[str] = (),
) -> str:
    """A SELECT whose `prediction` column is what `predict` gives for each row of a table.

    Args:
        model: A tree, a forest or a boosted model.
        table: The name of a table or view, or its parts, such as `("sales", "orders")`.
        dialect: "sqlite", "duckdb" or "postgresql".
        keep: Columns of the table, such as its key, to return before the prediction.

    >>> import sqlite3
    >>> from treefold import from_dict
    >>> tree = from_dict({"age": {"<= 17": "minor", "> 17": "adult"}})
    >>> database = sqlite3.connect(":memory:")
    >>> _ = database.execute("CREATE TABLE people AS SELECT 'Ann' AS name, 30 AS age")
    >>> database.execute(to_sql(tree, table="people", dialect="sqlite", keep="name")).fetchall()
    [('Ann', 'adult')]
    >>> database.close()
    """
    columns, spelling = used_columns(model), _dialect(dialect)
    path, keep = _names("table", table), _names("keep", keep)
    if not path:
        raise StrategyError("to_sql: table is empty. Give the name of a table or view.")
    used = [column.name for column in columns]
    names = list(dict.fromkeys([*model.schema.names, *used]))
    _require_distinct(names, set(used), spelling)
    _require_distinct([*keep, "prediction"], {*keep, "prediction"}, spelling)

    layers = Layers(spelling, spare_prefix([*names, *path]))
    inputs = {column.name: input_of(column, spelling) for column in columns}
    kept = {f"{layers.prefix}kept{position}": name for position, name in enumerate(keep)}
    reads = {each.name: each.source for each in inputs.values()}
    reads |= {alias: source_column(name) for alias, name in kept.items()}
    returned = [f"{alias} AS {identifier(name)}" for alias, name in kept.items()]
    prediction = Translator(inputs, layers).prediction(model)
    return layers.query(".".join(map(identifier, path)), reads, returned, prediction)


def _dialect(name: str) -> Dialect:
    if name not in list(DIALECTS):
        choices = " or ".join(map(repr, DIALECTS))
        raise StrategyError(f"to_sql: dialect must be {choices}, not {name!r}.")
    return DIALECTS[name]


def _names(option: str, names: str | Sequence[str]) -> Sequence[str]:
    if not isinstance(names, Sequence) or not all(isinstance(name, str) for name in names):
        raise StrategyError(f"to_sql: {option} must be a name or a list of names, not {names!r}.")
    return [names] if isinstance(names, str) else names


def _require_distinct(names: Sequence[str], used: Collection[str], dialect: Dialect) -> None:
    """Refuse names that the database would take for one another, if the query needs either."""
    for alike in groupby(dialect.name_key, names).values():
        if len(alike) > 1 and any(name in used for name in alike):
            raise FormatError(
                f"{dialect.title} cannot tell the columns {alike[0]!r} and {alike[1]!r} apart. "
                "Rename one of them."
            )
