"""A tree's flat form as base64 columns, which are quick enough for millions of nodes."""

import base64
from typing import Any

import numpy as np

from treefold._basics.arrays import Array
from treefold.data.schema import Schema, Value
from treefold.errors import FormatError
from treefold.export.saved import fields
from treefold.export.saved.soundness import faults
from treefold.model.assembly import root_of, summaries_of
from treefold.model.flat import Flat, Rules, Summaries, packed_details
from treefold.model.tree import Tree, flat_form, is_packed

_INTEGERS = ("int8", "int16", "int32", "int64")  # each holds all that the ones before it do
_WIDEST = {
    "feature": "int32",
    "threshold": "float64",
    "branches": "int32",
    "missing": "int32",
    "gain": "float64",
    "listed": "int32",
    "codes": "int32",
    "code_branch": "int32",
    "value": "float64",
    "rows": "int64",
    "weight": "float64",
    "impurity": "float64",
    "target": "float64",
}


def fits_columns(tree: Tree[Value]) -> bool:
    """Whether the flat form says all that the nodes do. Hand-written summaries may say more."""
    return is_packed(tree) or root_of(flat_form(tree), tree.schema) == tree.root


def column_records(flat: Flat) -> dict[str, object]:
    """Each array of the flat form in the narrowest type that holds it exactly."""
    arrays = flat.rules._asdict() | flat.summaries._asdict()
    if (details := flat.summaries.value).dtype == object:
        arrays["value"] = np.array(list(map(len, details))) // 8
        arrays["details"] = np.frombuffer(b"".join(details), "<f8")
    elif np.isnan(details).all():
        arrays["value"] = np.zeros(len(flat))
    return {name: _column_record(_narrowed(array)) for name, array in arrays.items()}


def _narrowed(array: Array) -> Array:
    """Most of a forest's floats are counts, and most counts are small."""
    low, high = array.min(initial=0), array.max(initial=0)
    for kind in _INTEGERS[:-1]:
        if np.iinfo(kind).min <= low and high <= np.iinfo(kind).max:
            narrow = array.astype(kind)
            return narrow if (narrow == array).all() else array
    return array


def _column_record(array: Array) -> dict[str, str]:
    little_endian = np.ascontiguousarray(array, array.dtype.newbyteorder("<"))
    return {"type": array.dtype.name, "data": base64.b64encode(little_endian.tobytes()).decode()}


def _column(widest: str) -> fields.Reader[Array]:
    kinds = [kind for kind in _INTEGERS[:-1] if kind != widest] + [widest]
    read_record = fields.record({"type": fields.choice(*kinds), "data": fields.text})

    def read(value: object, place: str) -> Array:
        record = read_record(value, place)
        stored = np.dtype(record["type"]).newbyteorder("<")
        try:
            array = np.frombuffer(base64.b64decode(record["data"], validate=True), stored)
        except ValueError as error:
            raise FormatError(f"{place}.data is not base64 of {stored.name} ({error}).") from None
        # A copy in the engine's own type, writable, so that the compiled kernels take it as it is.
        return array.astype(widest)

    return read


_READERS = {name: _column(widest) for name, widest in _WIDEST.items()}
_columns = fields.record(_READERS)
_with_details = fields.record(_READERS, {"details": _column("float64")})


def read_flat(value: object, place: str, schema: Schema[Value]) -> Flat:
    """Undo `column_records`, and refuse whatever is not a sound tree on `schema`."""
    arrays: dict[str, Any] = (_with_details if schema.outcomes else _columns)(value, place)
    nodes, width = len(arrays["feature"]), len(schema.classes) or 2
    if schema.outcomes:
        width = max(len(arrays["target"]) // max(nodes, 1), 2)
        arrays["value"] = _details(arrays["value"], arrays.pop("details", np.zeros(0)), place)
    listed = int(arrays["listed"].sum(dtype=np.int64))
    sizes = {"codes": listed, "code_branch": listed, "target": nodes * width}
    for name, array in arrays.items():
        if len(array) != (size := sizes.get(name, nodes)):
            raise FormatError(f"{place}.{name} must have {size:,} items, not {len(array):,}.")
    arrays["target"] = arrays["target"].reshape(nodes, width)
    rules = Rules._make(arrays[name] for name in Rules._fields)
    flat = Flat(rules, Summaries._make(arrays[name] for name in Summaries._fields))
    with np.errstate(all="ignore"):
        fault = next(faults(flat, schema), None)
    if fault:
        raise FormatError(f"In {place}, {fault}.")
    if schema.outcomes:
        summaries_of(flat.summaries.take(np.zeros(1, np.intp)), schema)  # or the estimator objects
    return flat


def _details(counts: Array, details: Array, place: str) -> Array:
    """Under an estimator, `value` counts each node's details."""
    if not ((counts >= 0) & (counts == np.floor(counts))).all() or counts.sum() != len(details):
        raise FormatError(f"{place}.value must count the {len(details):,} details of the nodes.")
    parts = np.split(details, counts.cumsum()[:-1].astype(np.intp))
    return packed_details(parts) if len(details) else counts * np.nan
