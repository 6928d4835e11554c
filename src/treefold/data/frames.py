"""Columns of data frames: pandas and Arrow directly, polars and others through narwhals."""

from collections.abc import Sequence
from itertools import compress
from typing import TYPE_CHECKING, Any

import attrs
import numpy as np

from treefold._basics.arrays import Ints
from treefold.data.advice import Origin
from treefold.data.cells import (
    Cells,
    Coded,
    coded,
    each_value,
    from_array,
    from_objects,
    may_be_rounded,
)
from treefold.data.matching import Misfit
from treefold.data.values import Plain, as_label, plain

if TYPE_CHECKING:
    import narwhals.stable.v2 as nw


def from_pandas(series: Any, origin: Origin) -> Cells:
    """The cells of a pandas series, index or extension array, whatever its storage."""
    dtype = series.dtype
    if isinstance(dtype, np.dtype):
        return from_array(series.to_numpy(), origin)
    array = getattr(series, "array", series)
    if hasattr(dtype, "pyarrow_dtype"):
        return from_arrow(array.__arrow_array__(), origin)
    if dtype.name == "category":
        return _declared(
            array.codes, array.categories.to_numpy(object).tolist(), ordered=dtype.ordered
        )
    if dtype.kind == "M" and getattr(dtype, "tz", None):
        return from_array(array.tz_convert(None).to_numpy(), origin)
    if dtype.kind == "f":
        return from_array(array.to_numpy(np.float64, na_value=np.nan), origin)
    if dtype.kind in "iu" and not array.isna().any():
        return from_array(np.asarray(array), origin)
    try:
        codes, values = array.factorize()
    except (TypeError, NotImplementedError):  # another library's type, refused cell by cell
        return from_objects(array.tolist(), origin)
    return _plain(codes, values.tolist(), origin)


def from_arrow(column: Any, origin: Origin) -> Cells:
    """The cells of an Arrow array or chunked array, in any layout."""
    import pyarrow as pa

    column = pa.chunked_array([column]) if isinstance(column, pa.Array) else column
    kind, types = column.type, pa.types
    if types.is_dictionary(kind):
        codes, values = _dictionary(column)
        if kind.ordered:
            return _declared(codes, values, ordered=True)
        return _in_sorted_order(_declared(codes, values, ordered=False))
    if kind in (pa.string(), pa.large_string(), pa.string_view()):
        return _plain(*_dictionary(column.dictionary_encode()), origin)
    if types.is_boolean(kind):
        return Coded(column.cast(pa.int8()).fill_null(-1).to_numpy(), [False, True])
    is_time = types.is_timestamp(kind) or types.is_date(kind) or types.is_duration(kind)
    if is_time or types.is_floating(kind) or types.is_integer(kind):
        array = column.to_numpy()
        if not (types.is_integer(kind) and may_be_rounded(array)):  # nulls make integers floats
            return from_array(array, origin)
    return from_objects(column.to_pylist(), origin)


def _dictionary(column: Any) -> tuple[Ints, list[Any]]:
    """The codes and values of a dictionary column, whose chunks may each have their own."""
    codes = [np.empty(0, np.int32)]
    values: list[Any] = []
    for number, chunk in enumerate(column.chunks):
        if not number or not chunk.dictionary.equals(column.chunk(number - 1).dictionary):
            start = len(values)
            values += chunk.dictionary.to_pylist()
        own = chunk.indices.cast("int32").fill_null(-1).to_numpy()
        codes.append(np.where(own < 0, own, own + start) if start else own)
    return np.concatenate(codes), values


def from_narwhals(series: "nw.Series[Any]", origin: Origin) -> Cells:
    """The cells of a polars column, or of another library's."""
    import narwhals.stable.v2 as nw

    dtype = series.dtype
    if isinstance(dtype, nw.Datetime) and dtype.time_zone:
        series = series.dt.convert_time_zone("UTC").dt.replace_time_zone(None)
    if dtype in (nw.Int128, nw.UInt128):  # wider than any of NumPy's
        return from_objects(series.to_list(), origin)
    if dtype.is_float() or dtype.is_integer() or dtype in (nw.Datetime, nw.Date, nw.Duration):
        array = series.to_numpy()
        if not (dtype.is_integer() and may_be_rounded(array)):  # nulls make integers floats
            return from_array(array, origin)
    elif dtype == nw.Boolean:
        return Coded(series.cast(nw.Int8).fill_null(-1).to_numpy(), [False, True])
    elif dtype in (nw.Categorical, nw.Enum):
        values = _categories(series)
        return _declared(_codes(series, values), values, ordered=nw.is_ordered_categorical(series))
    elif dtype == nw.String:
        values = series.unique().drop_nulls().to_list()
        return _plain(_codes(series, values), values, origin)
    return from_objects(series.to_list(), origin)


def _categories(series: "nw.Series[Any]") -> list[Any]:
    """In the declared order if there is one, and otherwise sorted."""
    import narwhals.stable.v2 as nw

    if isinstance(series.dtype, nw.Enum):
        return list(series.dtype.categories)
    if nw.is_ordered_categorical(series):
        return series.cat.get_categories().to_list()
    return sorted(series.unique().drop_nulls().to_list())


def _codes(series: "nw.Series[Any]", values: list[Any]) -> Ints:
    import narwhals.stable.v2 as nw

    if not values:
        return np.full(len(series), -1)
    codes = series.replace_strict(values, list(range(len(values))), return_dtype=nw.Int32)
    return codes.fill_null(-1).to_numpy()


def _plain(codes: Ints, values: Sequence[object], origin: Origin) -> Coded:
    return coded(codes, each_value(plain, codes, values, origin))


def _in_sorted_order(cells: Coded) -> Coded:
    """Declared cells with only the categories in use, since a dictionary's order is chance."""
    order = sorted(set(compress(cells.values, cells.counts().tolist())), key=as_label)
    position = {value: code for code, value in enumerate(order)}
    codes = cells.spread([position.get(value, -1) for value in cells.values], -1, np.int32)
    return Coded(codes, order, declared=True)


def _declared(codes: Ints, categories: Sequence[object], *, ordered: bool) -> Coded:
    cells = coded(codes, [_category(value) for value in categories], declared=True)
    return attrs.evolve(cells, ordered=bool(ordered))


def _category(value: object) -> Plain | None:
    """A declared category; one with no plain form, such as a tuple, goes by its text."""
    try:
        return plain(value)
    except Misfit:
        return str(value)
