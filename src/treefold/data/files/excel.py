"""A sheet of a workbook as CSV, so that titles, gaps and totals are treated as in any file."""

import csv
import io
from contextlib import suppress
from datetime import timedelta
from typing import Any

from treefold._checks.extras import needs_extra
from treefold.data.advice import listed, option, shown, warn
from treefold.data.matching import EXACT_INTEGERS
from treefold.errors import DataError


def sheet_as_csv(data: bytes, sheet: str | int | None, decimal: str) -> bytes:
    """The cells' values, whatever their display format. Line 1 is the sheet's row 1."""
    with needs_extra("excel", "Reading a workbook"):
        from python_calamine import CalamineError, CalamineWorkbook

    try:
        chosen = _chosen(CalamineWorkbook.from_filelike(io.BytesIO(data)), sheet)
        rows = chosen.to_python()
        merged: Any = []
        with suppress(CalamineError):  # those of an .ods file are not known
            merged = chosen.merged_cell_ranges or []
    except (CalamineError, OSError) as error:
        raise DataError(
            f"Cannot read the workbook: {error}. Save it again as .xlsx, with no password and "
            "no stray cells far from the table."
        ) from None
    top, left = chosen.start or (0, 0)
    for (first, column), (last, _) in merged:  # a cell that spans rows holds for each of them
        if first >= top and rows and 0 <= column - left < len(rows[0]):
            for row in rows[first - top + 1 : last - top + 1]:
                row[column - left] = rows[first - top][column - left]
    text = io.StringIO()
    text.write("\n" * top)
    writer = csv.writer(text, lineterminator="\n", quoting=csv.QUOTE_ALL)
    writer.writerows([_written(cell, decimal) for cell in row] for row in rows)
    return text.getvalue().encode()


def _chosen(book: Any, sheet: str | int | None) -> Any:
    names = book.sheet_names
    if sheet is None:
        visible = [s.name for s in book.sheets_metadata if s.visible == type(s.visible).Visible]
        filled = (found for name in visible if (found := _loaded(book, name)).height)
        if (first := next(filled, None)) is None:
            raise DataError("The workbook is empty. It needs a header and at least one row.")
        if second := next(filled, None):
            warn(
                f"The workbook has several sheets ({listed(visible)}), and {first.name!r} is read. "
                f"Pass {option('sheet', first.name)} to confirm, or another, such as "
                f"{option('sheet', second.name)}."
            )
        return first
    if isinstance(sheet, str):
        for name in names:
            if name.strip().casefold() == sheet.strip().casefold():
                return _loaded(book, name)
    elif isinstance(sheet, int) and -len(names) <= sheet < len(names):
        return _loaded(book, names[sheet])
    raise DataError(f"The workbook has no sheet {shown(sheet)}. Use one of {listed(names)}.")


def _loaded(book: Any, name: str) -> Any:
    """A sheet, with its merged cells if its format has them."""
    from python_calamine import CalamineError

    try:
        return book.get_sheet_by_name(name, load_merged_cells=True)
    except CalamineError:
        return book.get_sheet_by_name(name, load_merged_cells=False)


def _written(cell: object, decimal: str) -> str:
    match cell:
        case bool():
            return str(cell).upper()
        case float() if cell.is_integer() and abs(cell) < EXACT_INTEGERS:
            return str(int(cell))  # a workbook keeps every number as a float
        case float():
            return repr(cell).replace(".", decimal)
        case timedelta():
            return _written(cell.total_seconds(), decimal)
    # A break inside a cell must not count as a line; `cell_text` turns it back.
    return str(cell).replace("\r\n", "\r").replace("\n", "\r")
