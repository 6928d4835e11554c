"""Blocks of rows by pyarrow's reader against the csv module and `float`."""

import gzip
import math
import mmap
import subprocess
import sys
import warnings
from decimal import Decimal

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from treefold import DataError, Dataset, read_csv, read_table
from treefold.data.files import scanning, stored
from treefold.data.files.arrow import Wanted, regular_block
from treefold.data.files.layout import Layout
from treefold.data.matching import GAPS
from treefold.data.numerals import plain_numbers


def outcome(path, *, block=None):
    """With no size of block, the file is copied and the csv module reads every row."""
    with pytest.MonkeyPatch.context() as patch, warnings.catch_warnings(action="ignore"):
        if block is None:
            patch.setattr(scanning, "regular_block", lambda *_: None)
        else:
            patch.setattr(stored, "_MAPPED_BYTES", 1)
            patch.setattr(scanning, "_BLOCK_BYTES", block)
            patch.setattr(scanning, "_BYTES_PER_COLUMN", 0)
        try:
            return read_csv(path)
        except DataError as error:
            return str(error)


NUMBERS = st.sampled_from(["1", "-2.5", "", "NA", " 3 ", '"4"', "1e3", ".5", "inf", "1e", '""'])
TEXTS = st.sampled_from(
    [
        "\ufeffa",
        "a\0",
        "a",
        " b ",
        "",
        "é",
        "あ",
        '"c,d"',
        '"e""f"',
        '"g\nh"',
        '"\n1,a,u\n"',
        ' "i"',
        'j"k',
        '"l"m',
    ]
)
ROWS = st.tuples(NUMBERS, TEXTS, st.sampled_from(["u", "v", '"u"'])).map(",".join)
ODD_ROWS = st.sampled_from(["", ",,", '"",\u00a0, ', "1,a", "1,a,u,", "1,a,u,v", '1,a,"u', "x,a,u"])


@settings(max_examples=200)
@given(st.lists(st.one_of(*[ROWS.map(str) for _ in range(7)], ODD_ROWS)), st.integers(0, 40))
def test_blocks_of_either_kind_give_one_result(tmp_path_factory, rows, block):
    path = tmp_path_factory.getbasetemp() / "blocks.csv"
    path.write_text("\n".join(["n,t,y", "0,a,u", *rows]), encoding="utf-8")
    expected = outcome(path)
    assert outcome(path, block=block) == expected


def test_a_damaged_file_is_read_or_refused_alike_by_both(tmp_path):
    random = np.random.default_rng(0)
    whole = b'n;day;t;y\n1,5;2024-01-31;"a;b";u\n-2e3;2024-02-01;\xc3\xa9;v\nNA;;"c""d";u\n7;;e;v\n'
    spare = list(b';;,,""\n\n\r .-+eE09a\0\xff')
    path, kinds = tmp_path / "damaged.csv", set()
    for _ in range(300):
        damaged = bytearray(whole)
        for at in random.integers(0, len(whole), random.integers(1, 4)).tolist():
            damaged[at : at + random.integers(3)] = random.choice(
                spare, random.integers(3)
            ).tolist()
        path.write_bytes(damaged)
        expected = outcome(path)
        assert outcome(path, block=int(random.integers(60))) == expected
        kinds.add(type(expected))
    assert kinds == {str, Dataset}


def parsed(texts, decimal="."):
    lines = memoryview("".join(f"{text};x\n" for text in texts).encode())
    layout = Layout(";", ["n", "t"], 0, 1, [])
    return regular_block(lines, layout, Wanted([0], [], decimal)).numbers[0]


@settings(max_examples=200)
@given(
    st.text("0123456789.,eE+-_x ", min_size=1, max_size=7)
    | st.floats().map(repr)
    | st.sampled_from(["nan(1)", "0x10", "1d3", "Infinity", "1e999", "-0"]),
    st.sampled_from(".,"),
)
def test_a_cell_is_what_float_gives_or_is_declined(text, decimal):
    if (found := parsed([text], decimal)) is not None and text.strip() not in GAPS:
        assert float(found[0]).hex() == float(plain_numbers([text], decimal)[0]).hex()


@pytest.mark.parametrize("style", ["", ".3f", ".6g", ".18e", ".30e"])
def test_numbers_are_exact(style):
    random = np.random.default_rng(0)
    numbers = random.normal(size=20_000) * 10.0 ** random.integers(-200, 200, 20_000)
    texts = [format(number, style) for number in numbers.tolist()]
    assert parsed(texts).tolist() == list(map(float, texts))


def test_numbers_next_to_a_tie_are_never_rounded_wrongly():
    lows = np.random.default_rng(0).uniform(1, 1e6, 2_000).tolist()
    ties = [Decimal(low) + Decimal(math.ulp(low)) / 2 for low in lows]
    texts = [f"{tie:.{digits}e}" for tie in ties for digits in (17, 20, 24, 27)]
    texts += ["9007199254740993", "9007199254740993.0000000000000000000001"]
    assert parsed(texts).tolist() == list(map(float, texts))


def test_a_large_file_is_read_by_arrow_alone(tmp_path, monkeypatch):
    rows = [f'{i / 7:.5f};{"" if i % 9 else i};"c{i % 500}";{i * 1.5}' for i in range(20_000)]
    path = tmp_path / "large.csv"
    path.write_text("a;b;c;y\n" + "\n".join(rows).replace(".", ","))
    expected = outcome(path)
    monkeypatch.delattr(scanning, "_untidy_rows")
    assert outcome(path, block=2**17) == expected
    assert expected.y[-1] == 19_999 * 1.5


PLAIN = b"n,t,y\n1.5,a,u\n\n2.5,b,v\n"


def _saved_by_pandas(method):
    def save(path):
        pd = pytest.importorskip("pandas")
        getattr(pd.DataFrame({"n": [1.5, 2.5], "t": ["a", "b"], "y": ["u", "v"]}), method)(path)

    return save


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("t.csv", PLAIN),
        ("t.csv", PLAIN[:-1]),
        ("t.csv", PLAIN.replace(b"\n", b"\r\n")),
        ("t.csv", b"\xef\xbb\xbf" + PLAIN),
        ("t.csv", PLAIN + b"Total,c,v\n"),
        ("t.csv", b"t,y\na,u\nTotal,v\n"),
        ("t.csv", PLAIN + b"3,\xe9,v\n"),
        ("t.csv", b'{"n": 1}\n'),
        ("t.csv.gz", gzip.compress(PLAIN, mtime=0)),
        ("t.parquet", _saved_by_pandas("to_parquet")),
        ("t.xlsx", _saved_by_pandas("to_excel")),
    ],
)
def test_a_mapped_file_is_read_as_a_copied_one_and_then_let_go(tmp_path, name, content):
    def read():
        with warnings.catch_warnings(record=True, action="always") as given:
            try:
                return read_table(path), [str(warning.message) for warning in given]
            except DataError as error:
                return str(error)

    path = tmp_path / name
    content(path) if callable(content) else path.write_bytes(content)
    expected = read()
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(stored, "_MAPPED_BYTES", 1)
        assert isinstance(stored._contents(path), mmap.mmap)
        found = read()
    path.write_bytes(b"\0" * path.stat().st_size)
    assert found == expected


def test_reading_loads_neither_pandas_nor_a_compiler(tmp_path):
    path = tmp_path / "large.csv"
    path.write_text("a,b,c,y\n" + "1.5,,2024-01-31,u\n2.5,b,2024-02-01,v\n" * 250_000)
    code = f"""
import sys, treefold
assert "pyarrow" not in sys.modules
assert len(treefold.read_table({str(path)!r})) == 500_000
print(sorted({{"pandas", "numba", "llvmlite", "pyarrow"}} & set(sys.modules)))
"""
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "['pyarrow']\n"
