"""Results that print as an aligned table and convert to a data frame."""

import html
from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from itertools import chain, islice, repeat
from numbers import Real
from typing import TYPE_CHECKING, Literal

from treefold._display.abridging import Abridger
from treefold._display.text import one_line, text_width
from treefold.errors import MissingExtraError

if TYPE_CHECKING:
    from narwhals.typing import IntoDataFrame

_MOST_ROWS, _MOST_COLUMNS = 500, 50  # of a larger table, a fifth as many are shown


class Tabular(ABC):
    """A result with named columns. `str` aligns them, and a notebook shows an HTML table.

    Both shorten a very large table, and very long text. `columns` and `to_frame` never do.
    """

    __slots__ = ()

    @abstractmethod
    def columns(self) -> Mapping[str, Sequence[object]]:
        """The result as equally long columns of plain values."""

    def to_frame(
        self, library: Literal["pandas", "polars", "pyarrow"] = "pandas"
    ) -> "IntoDataFrame":
        """The columns as a data frame of the named library."""
        import narwhals

        try:
            frame = narwhals.from_dict(self.columns(), backend=library)
        except ModuleNotFoundError as error:
            raise MissingExtraError(f"to_frame needs {library}: pip install {library}") from error
        native: IntoDataFrame = frame.to_native()
        return native

    def __str__(self) -> str:
        columns, notes = _abridged(self.columns())
        return "\n".join([_lined_up(columns), *notes])

    def _repr_html_(self) -> str:
        columns, notes = _abridged(self.columns())
        return html_table(columns, notes)


def _abridged(columns: Mapping[str, Sequence[object]]) -> tuple[list[Sequence[object]], list[str]]:
    """As much as is shown of each column, headed by its name, and notes on the rest."""
    short, height = Abridger(), max(map(len, columns.values()), default=0)
    rows = _MOST_ROWS // 5 if short.cuts(height, _MOST_ROWS) else height
    width = _MOST_COLUMNS // 5 if short.cuts(len(columns), _MOST_COLUMNS) else len(columns)
    shown: list[Sequence[object]] = [
        [short.name(name), *(short.passage(v) if isinstance(v, str) else v for v in values[:rows])]
        for name, values in islice(columns.items(), width)
    ]
    left = {"rows": height - rows, "columns": len(columns) - width}
    notes = [f"… {count:,} more {noun}" for noun, count in left.items() if count]
    return shown, notes + short.note("to_frame()")


def html_table(columns: Iterable[Sequence[object]], notes: Iterable[str]) -> str:
    """Columns, each headed by its name, and a paragraph for each note."""
    rows = (
        "".join(f"<{tag}>{html.escape(_cell(value))}</{tag}>" for value in values)
        for tag, values in zip(
            chain(["th"], repeat("td")), zip(*columns, strict=True), strict=False
        )
    )
    table = "<table>" + "".join(f"<tr>{row}</tr>" for row in rows) + "</table>"
    return table + "".join(f"<p>{html.escape(note)}</p>" for note in notes)


def aligned(columns: Mapping[str, Sequence[object]]) -> str:
    """Columns under their names, numbers to the right, lined up in a terminal."""
    return _lined_up([name, *values] for name, values in columns.items())


def _lined_up(columns: Iterable[Sequence[object]]) -> str:
    return "\n".join("  ".join(row).rstrip() for row in zip(*map(_padded, columns), strict=True))


def _padded(column: Sequence[object]) -> list[str]:
    cells, values = list(map(_cell, column)), column[1:]
    width = max(map(text_width, cells))
    numbers = all(v is None or (isinstance(v, Real) and not isinstance(v, bool)) for v in values)
    gaps = (" " * (width - text_width(cell)) for cell in cells)
    return [gap + cell if numbers else cell + gap for cell, gap in zip(cells, gaps, strict=True)]


def _cell(value: object) -> str:
    if isinstance(value, float):
        return f"{value:.4f}" if value == 0 or 1e-3 <= abs(value) < 1e9 else f"{value:.3e}"
    return "" if value is None else one_line(str(value))
