"""Gathering a file's blocks of rows into whole columns."""

from collections.abc import Mapping, Sequence
from itertools import accumulate
from typing import NamedTuple, TypeAlias

import numpy as np
from toolz import concat

from treefold._basics.arrays import Array, Floats, Ints
from treefold.data.cells import Coded, factorised, may_be_rounded
from treefold.data.files.blocks import Block, read_blocks
from treefold.data.files.layout import Layout

RawColumn: TypeAlias = Floats | Coded
"""Numbers, or raw text."""


class Scan(NamedTuple):
    """Columns by position, and the line on which each row starts."""

    columns: Mapping[int, RawColumn]
    lines: Ints


def scan(
    text: str, layout: Layout, decimal: str, numeric: Sequence[int], textual: Sequence[int]
) -> Scan:
    """Read some columns. One of the `numeric` that is not all plain numbers comes back as text."""

    def read(block: Block) -> tuple[list[Floats | None], list[tuple[Ints, list[str]]]]:
        return block.numbers(numeric, decimal), [block.texts(at) for at in textual]

    blocks = list(read_blocks(text, layout, read))
    columns: dict[int, RawColumn] = {
        at: _joined([texts[k] for _, (_, texts) in blocks]) for k, at in enumerate(textual)
    }
    for k, at in enumerate(numeric):
        parts = [part for _, (numbers, _) in blocks if (part := numbers[k]) is not None]
        if len(parts) == len(blocks) and not may_be_rounded(whole := _chained(parts, np.float64)):
            columns[at] = whole
    if others := [at for at in numeric if at not in columns]:
        columns |= scan(text, layout, decimal, (), others).columns
    return Scan(columns, _chained([lines for lines, _ in blocks], np.intp))


def _joined(parts: list[tuple[Ints, list[str]]]) -> Coded:
    """Blocks that each have their own codes, as one column."""
    recoded, texts = factorised(list(concat(texts for _, texts in parts)))
    starts = accumulate((len(texts) for _, texts in parts), initial=0)
    codes = [recoded[start:].take(codes) for start, (codes, _) in zip(starts, parts, strict=False)]
    return Coded(_chained(codes, np.int32), texts)


def _chained(parts: Sequence[Array], dtype: type) -> Array:
    return np.concatenate([np.empty(0, dtype), *parts])
