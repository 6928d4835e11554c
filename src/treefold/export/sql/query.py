"""The whole SELECT."""

from collections.abc import Collection, Mapping, Sequence

from toolz import groupby

from treefold.data.advice import listed, worded
from treefold.data.schema import L, Label, Value
from treefold.errors import DataError, FormatError, StrategyError
from treefold.export.members import exportable, spare_prefix, used_columns
from treefold.export.sql.cells import Cells
from treefold.export.sql.columns import input_of
from treefold.export.sql.dialects import DIALECTS, Dialect, DialectName
from treefold.export.sql.layers import Layers, Sql
from treefold.export.sql.models import Translator
from treefold.model.ensembles import Model
from treefold.model.tree import Tree
from treefold.prediction.routing import trees_of


def to_sql(
    model: Model[Value],
    *,
    table: str | Sequence[str],
    dialect: DialectName,
    keep: str | Sequence[str] = (),
    probabilities: bool | Mapping[L, str] = False,
    leaf: bool | str = False,
) -> str:
    """A SELECT whose `prediction` column is what `predict` gives for each row of a table.

    Args:
        model: A tree, a forest or a boosted model.
        table: The name of a table or view, or its parts, such as `("sales", "orders")`.
        dialect: "sqlite", "duckdb", "postgresql", or "mysql" or "mariadb", which are the same.
        keep: Columns of the table, such as its key, to return before the prediction.
        probabilities: Add `predict_proba`'s columns, each named `probability_<class>`. A mapping
            such as `{"bad": "risk"}` chooses the classes and names their columns.
        leaf: Add `leaf_numbers` as the column `leaf`, or for an ensemble `leaf_0`, `leaf_1` and
            so on. Text gives another name.

    >>> import sqlite3
    >>> from treefold import from_dict
    >>> tree = from_dict({"age": {"<= 17": "minor", "> 17": "adult"}})
    >>> database = sqlite3.connect(":memory:")
    >>> _ = database.execute("CREATE TABLE people AS SELECT 'Ann' AS name, 30 AS age")
    >>> database.execute(to_sql(tree, table="people", dialect="sqlite", keep="name")).fetchall()
    [('Ann', 'adult')]
    >>> database.close()
    """
    given, model = model, exportable(model, "to_sql")
    if probabilities and (estimator := given.schema.estimator) is not None:
        raise DataError(f"to_sql gives no probabilities for {estimator!r}. Leave them out.")
    columns, spelling = used_columns(model), _dialect(dialect)
    path, keep = _names("table", table), _names("keep", keep)
    if not path:
        raise StrategyError("to_sql: table is empty. Give the name of a table or view.")
    used = [column.name for column in columns]
    names = list(dict.fromkeys([*model.schema.names, *used]))
    _require_distinct(names, set(used), spelling, "Rename one of them.")
    probable, numbered = _probability_names(model, probabilities), leaf_names(model, leaf)
    added = [*probable.values(), *numbered]
    _require_result_names(keep, added, spelling)

    layers, quoted = Layers(spelling, spare_prefix([*names, *path, *added])), spelling.identifier
    inputs = {
        name: input_of(
            column, name if spelling.holds_name(name) else f"{layers.prefix}x{i}", spelling
        )
        for i, (name, column) in enumerate(zip(used, columns, strict=True))
    }
    kept = {f"{layers.prefix}kept{i}": Cells(name, spelling).read() for i, name in enumerate(keep)}
    translator = Translator(inputs, layers)
    values = [*map(Sql, kept), *translator.outputs(model, list(probable))]
    values += map(translator.leaf_number, trees_of(model) if numbered else ())
    headings = [*map(quoted, keep), "prediction", *map(quoted, added)]
    reads = {each.name: each.source for each in inputs.values()} | kept
    return layers.query(
        ".".join(map(quoted, path)), reads, dict(zip(headings, values, strict=True))
    )


def _probability_names(model: Model[Value], asked: bool | Mapping[Value, str]) -> dict[Label, str]:
    if asked and not model.classes:
        raise DataError(
            f"Target {model.schema.target!r} is a number, so it has no probabilities. Leave "
            "them out, or build the data with task='classification'."
        )
    if isinstance(asked, bool):
        return {label: f"probability_{label}" for label in model.classes if asked}
    if isinstance(asked, Mapping) and all(
        label in model.classes and isinstance(name, str) for label, name in asked.items()
    ):
        return dict(asked.items())
    raise StrategyError(
        "to_sql: probabilities must be True, False or {class: column name} for some of the "
        f"classes {listed(model.classes, 6)}, not {asked!r}."
    )


def leaf_names(model: Model[Value], asked: bool | str) -> list[str]:
    if not isinstance(asked, bool | str):
        raise StrategyError(f"to_sql: leaf must be True, False or a column name, not {asked!r}.")
    if asked is False:
        return []
    name = "leaf" if asked is True else asked
    return [name] if isinstance(model, Tree) else [f"{name}_{i}" for i in range(len(model.trees))]


def _require_result_names(keep: Sequence[str], added: Sequence[str], dialect: Dialect) -> None:
    way_out = worded(
        "Give other names, as in probabilities={class: 'risk'} or leaf='segment'.",
        "Give a probability another name with --probability CLASS=NAME, or leave a column out.",
    )
    for name in (name for name in added if name and not dialect.holds_name(name)):
        raise FormatError(
            f"{dialect.title} cannot name a column {name!r}: a name has {dialect.name_rule}. "
            + way_out
        )
    own = [*keep, "prediction"]
    _require_distinct(own, own, dialect, "Rename one of them.")
    _require_distinct([*own, *added], added, dialect, way_out)


def _dialect(name: str) -> Dialect:
    if name not in list(DIALECTS):
        choices = " or ".join(map(repr, DIALECTS))
        raise StrategyError(f"to_sql: dialect must be {choices}, not {name!r}.")
    return DIALECTS[name]


def _names(option: str, names: str | Sequence[str]) -> Sequence[str]:
    if not isinstance(names, Sequence) or not all(isinstance(name, str) for name in names):
        raise StrategyError(f"to_sql: {option} must be a name or a list of names, not {names!r}.")
    return [names] if isinstance(names, str) else names


def _require_distinct(
    names: Sequence[str], used: Collection[str], dialect: Dialect, way_out: str
) -> None:
    """Refuse names that the database would take for one another, if the query needs either."""
    for alike in groupby(dialect.name_key, names).values():
        if len(alike) > 1 and any(name in used for name in alike):
            raise FormatError(
                f"{dialect.title} cannot tell the columns {alike[0]!r} and {alike[1]!r} apart. "
                + way_out
            )
