"""Results that print as an aligned table and convert to a data frame."""

import html
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from numbers import Real
from typing import TYPE_CHECKING, Literal

from treefold._display.text import one_line, text_width
from treefold.errors import MissingExtraError

if TYPE_CHECKING:
    from narwhals.typing import IntoDataFrame


class Tabular(ABC):
    """A result with named columns. `str` aligns them, and a notebook shows an HTML table."""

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
        return aligned(self.columns())

    def _repr_html_(self) -> str:
        columns = self.columns()
        lines = [
            ("th", list(columns)),
            *(("td", row) for row in zip(*columns.values(), strict=True)),
        ]
        rows = (
            "".join(f"<{tag}>{html.escape(_cell(value))}</{tag}>" for value in values)
            for tag, values in lines
        )
        return "<table>" + "".join(f"<tr>{row}</tr>" for row in rows) + "</table>"


def aligned(columns: Mapping[str, Sequence[object]]) -> str:
    """Columns under their names, numbers to the right, lined up in a terminal."""
    padded = [_padded(name, values) for name, values in columns.items()]
    return "\n".join("  ".join(row).rstrip() for row in zip(*padded, strict=True))


def _padded(name: str, values: Sequence[object]) -> list[str]:
    cells = [_cell(value) for value in (name, *values)]
    width = max(map(text_width, cells))
    numbers = all(v is None or (isinstance(v, Real) and not isinstance(v, bool)) for v in values)
    gaps = (" " * (width - text_width(cell)) for cell in cells)
    return [gap + cell if numbers else cell + gap for cell, gap in zip(cells, gaps, strict=True)]


def _cell(value: object) -> str:
    if isinstance(value, float):
        return f"{value:.4f}" if value == 0 or 1e-3 <= abs(value) < 1e9 else f"{value:.3e}"
    return "" if value is None else one_line(str(value))
