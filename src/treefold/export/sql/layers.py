"""Expressions that stay within what a database can parse, and the layered query that holds them.

SQL has no `let`. To use a result twice, or to cut an expression that nests too deeply, we name it
as a column of an inner query, and each layer hands on the columns that later ones still need.
"""

from collections.abc import Iterable, Mapping, Sequence
from itertools import chain

import attrs
from toolz import partition_all

from treefold.errors import FormatError
from treefold.export.sql.dialects import Dialect

MAX_NESTING = 56  # of the 100 places on SQLite's parser stack; the query round it takes the rest
MAX_HEIGHT = 200  # SQLite and DuckDB refuse an expression tree 1,000 high
LAYER_WIDTH = 400
BREAK = "\0"
"""A line break until the query is complete, so that indenting leaves the user's own text alone."""


@attrs.frozen
class Sql:
    """An expression, how deeply it nests and how high its tree is, and the named results in it."""

    text: str
    nesting: int = 0
    height: int = 0
    uses: frozenset[str] = frozenset()


def indented(text: str) -> str:
    return (BREAK + text).replace(BREAK, BREAK + "  ")


@attrs.define
class Layers:
    """The named results of one query, gathered while its last expression is built."""

    dialect: Dialect
    prefix: str
    layers: list[dict[str, Sql]] = attrs.field(factory=list)
    layer_of: dict[str, int] = attrs.field(factory=dict)

    def named(self, sql: Sql) -> Sql:
        """A column that holds `sql`, in the first layer that has what it uses, and room."""
        if sql.text in self.layer_of:
            return sql
        layer = max((self.layer_of[name] + 1 for name in sql.uses), default=0)
        while layer < len(self.layers) and len(self.layers[layer]) >= LAYER_WIDTH:
            layer += 1
        if layer == len(self.layers):
            self.layers.append({})
        name = f"{self.prefix}{len(self.layer_of)}"
        self.layers[layer][name], self.layer_of[name] = sql, layer
        return Sql(name, uses=frozenset([name]))

    def around(self, text: str, parts: Sequence[Sql], *, nesting: int, height: int = 1) -> Sql:
        """The expression `text`, which puts `parts` so much deeper; named if that is too deep."""
        nesting += max(part.nesting for part in parts)
        height += max(part.height for part in parts)
        sql = Sql(text, nesting, height, frozenset().union(*(part.uses for part in parts)))
        return self.named(sql) if nesting > MAX_NESTING or height > MAX_HEIGHT else sql

    def formed(self, template: str, *parts: Sql, nesting: int = 6) -> Sql:
        """`parts` in a template that holds none of the user's text."""
        return self.around(template.format(*(part.text for part in parts)), parts, nesting=nesting)

    def total(self, terms: Sequence[Sql]) -> Sql:
        """The sum of products or tighter terms, added from the first to the last."""
        longest = self.dialect.longest_term
        total, *rest = (self.named(term) if len(term.text) > longest else term for term in terms)
        for some in partition_all(MAX_HEIGHT // 2, rest):
            # While the parser reads any term but the first, it also holds the sum so far and "+".
            parts = [total, *(attrs.evolve(term, nesting=term.nesting + 2) for term in some)]
            text = f"{BREAK}+ ".join(part.text for part in parts)
            total = self.around(text, parts, nesting=0, height=len(some))
        return total

    def greatest(self, terms: Sequence[Sql]) -> Sql:
        """The largest term. SQLite's functions take at most 127 arguments."""
        best, *rest = terms
        for some in partition_all(100, rest):
            call = f"{self.dialect.greatest}({', '.join(['{}'] * (1 + len(some)))})"
            best = self.named(self.formed(call, best, *some))
        return best

    def query(self, table: str, inputs: Mapping[str, str], results: Mapping[str, Sql]) -> str:
        """The whole query: `inputs` read from the table, each layer, then the named `results`."""
        self._require(len(self.layers), self.dialect.most_layers, "layers of subqueries")
        self._require(len(results), self.dialect.width, "columns at once")
        live = self._live(results.values())
        reads = [f"{source} AS {name}" for name, source in inputs.items()] or ["1"]
        selects = [self._inner(reads, f"{table} AS source")]
        for index, (layer, handed_on) in enumerate(zip(self.layers, live, strict=True)):
            made = [f"{sql.text} AS {name}" for name, sql in layer.items()]
            selects.append(self._inner([*inputs, *handed_on, *made], self._step(index)))
        *earlier, final = selects
        steps = [f"{self._step(i)} AS ({indented(s)}{BREAK})" for i, s in enumerate(earlier)]
        inner = (f"WITH {', '.join(steps)}{BREAK}" if steps else "") + final
        source = f"({indented(inner)}{BREAK}) AS inputs"
        returned = [f"{sql.text} AS {name}" for name, sql in results.items()]
        return _select(returned, source).replace(BREAK, "\n")

    def _step(self, index: int) -> str:
        return f"{self.prefix}step{index}"

    def _live(self, results: Iterable[Sql]) -> list[list[str]]:
        """For each layer, the results from earlier ones that later ones use."""
        wanted, live = {name for sql in results for name in sql.uses}, []
        for layer in reversed(self.layers):
            wanted -= layer.keys()
            live.append(sorted(wanted))
            wanted.update(chain.from_iterable(sql.uses for sql in layer.values()))
        return live[::-1]

    def _inner(self, columns: Sequence[str], source: str) -> str:
        self._require(len(columns), self.dialect.width, "columns at once")
        return _select(columns, source) + self.dialect.fence

    def _require(self, count: int, most: float, what: str) -> None:
        if count > most:
            raise FormatError(
                f"The query needs {count:,} {what}, and {self.dialect.title} allows {most:,}. Use "
                "a smaller model, or the dialect 'duckdb', to_python or to_onnx."
            )


def _select(columns: Sequence[str], source: str) -> str:
    return "SELECT" + indented(f",{BREAK}".join(columns)) + f"{BREAK}FROM {source}"
