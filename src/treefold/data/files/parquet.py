"""Parquet files, whose columns have their types already and are read like any frame's."""

from pathlib import Path
from typing import Any

import attrs

from treefold.data.files.text import Bytes
from treefold.data.sources import Source, source_of
from treefold.errors import DataError


def parquet_source(stored: Bytes | Path) -> Source:
    """The columns of one file's bytes, or of a folder of parts."""
    import pyarrow as pa
    import pyarrow.parquet as pq

    try:
        if isinstance(stored, Path):
            table = pq.read_table(stored.resolve())
        else:
            table = pq.ParquetFile(pa.py_buffer(stored)).read()
        table.validate(full=True)
        index = (table.schema.pandas_metadata or {}).get("index_columns", [])
        names = table.column_names
    except (pa.ArrowException, OSError, ValueError) as error:
        reason = " ".join(str(error).split()).rstrip(".")
        raise DataError(f"Cannot read the Parquet file: {reason}. Get a whole one.") from None
    # pandas stores its index last, where it would be the target. As in CSV, it goes first if it
    # has a name, and is otherwise left out.
    kept = [at for at, name in enumerate(names) if not name.startswith("__index_level_")]
    table = table.select(sorted(kept, key=lambda at: names[at] not in index))
    return attrs.evolve(source_of(table), fetch=lambda at: _column(table, at))


def _column(table: Any, at: int) -> Any:
    """Arrow knows a type of pandas only once pandas has told it, and until then keeps its name."""
    field = table.field(at)
    stored = (field.metadata or {}).get(b"ARROW:extension:name", b"")
    if stored == b"pandas.period" or getattr(field.type, "extension_name", "") == "pandas.period":
        raise DataError(
            f"Column {field.name!r} has periods, which the file holds as bare counts. Save them "
            "as times, with .dt.to_timestamp(), or as text, with .astype(str)."
        )
    return table.column(at)
