"""The compiled reader of large files against the csv module and `float`."""

import math
import warnings
from decimal import Decimal

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from treefold import DataError, Dataset, read_csv
from treefold.data.files import blocks, kernels


def outcome(path, *, compiled_from, block):
    with pytest.MonkeyPatch.context() as patch, warnings.catch_warnings(action="ignore"):
        patch.setattr(blocks, "_WORTH_COMPILING", compiled_from)
        patch.setattr(blocks, "_BLOCK_CHARACTERS", block)
        patch.setattr(blocks, "_CHARACTERS_PER_COLUMN", 0)
        try:
            return read_csv(path)
        except DataError as error:
            return str(error)


NUMBERS = st.sampled_from(["1", "-2.5", "", "NA", " 3 ", '"4"', "1e3", ".5", "inf", "1e", '""'])
TEXTS = st.sampled_from(
    ["a", " b ", "", "é", "あ", '"c,d"', '"e""f"', '"g\nh"', '"\n1,a,u\n"', ' "i"', 'j"k', '"l"m']
)
ROWS = st.tuples(NUMBERS, TEXTS, st.sampled_from(["u", "v", '"u"'])).map(",".join)
ODD_ROWS = st.sampled_from(["", ",,", '"",\u00a0, ', "1,a", "1,a,u,", "1,a,u,v", '1,a,"u', "x,a,u"])


@settings(max_examples=200)
@given(st.lists(st.one_of(*[ROWS.map(str) for _ in range(7)], ODD_ROWS)), st.integers(0, 40))
def test_blocks_of_either_kind_give_one_result(tmp_path_factory, rows, block):
    path = tmp_path_factory.getbasetemp() / "blocks.csv"
    path.write_text("\n".join(["n,t,y", "0,a,u", *rows]), encoding="utf-8")
    expected = outcome(path, compiled_from=math.inf, block=10**9)
    assert outcome(path, compiled_from=0, block=block) == expected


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
        expected = outcome(path, compiled_from=math.inf, block=10**9)
        assert outcome(path, compiled_from=0, block=int(random.integers(60))) == expected
        kinds.add(type(expected))
    assert kinds == {str, Dataset}


def parsed(texts):
    data = np.frombuffer("".join(f"{text},x\n" for text in texts).encode(), np.uint8)
    starts, ends = np.empty((2, len(texts), 2), np.int64)
    assert kernels.cut_cells(data, ord(","), starts, ends)
    out = np.empty((1, len(texts)))
    columns = np.zeros(1, np.intp)
    kernels.parse_numbers(data, starts, ends, columns, ord("."), kernels.powers_of_ten(), out)
    return out[0]


@settings(max_examples=200)
@given(st.text("0123456789.eE+-", min_size=1, max_size=7) | st.floats().map(repr))
def test_a_cell_is_what_float_gives_or_is_declined(text):
    (number,) = parsed([text])
    assert number == kernels.DECLINED or float(number).hex() == float(text).hex()


@pytest.mark.parametrize("style", ["", ".3f", ".6g", ".18e", ".30e"])
def test_numbers_are_exact_and_seldom_declined(style):
    random = np.random.default_rng(0)
    numbers = random.normal(size=20_000) * 10.0 ** random.integers(-200, 200, 20_000)
    texts = [format(number, style) for number in numbers.tolist()]
    found = parsed(texts)
    taken = found != kernels.DECLINED
    assert taken.mean() > 0.99
    assert (found[taken] == np.array(list(map(float, texts)))[taken]).all()


def test_numbers_next_to_a_tie_are_never_rounded_wrongly():
    lows = np.random.default_rng(0).uniform(1, 1e6, 2_000).tolist()
    ties = [Decimal(low) + Decimal(math.ulp(low)) / 2 for low in lows]
    texts = [f"{tie:.{digits}e}" for tie in ties for digits in (17, 20, 24, 27)]
    texts += ["9007199254740993", "9007199254740993.0000000000000000000001"]
    for text, number in zip(texts, parsed(texts), strict=True):
        assert number in (kernels.DECLINED, float(text))


def test_a_large_file_is_read_by_the_kernels_alone(tmp_path, monkeypatch):
    rows = [f'{i / 7:.5f};{"" if i % 9 else i};"c{i % 500}";{i * 1.5}' for i in range(20_000)]
    path = tmp_path / "large.csv"
    path.write_text("a;b;c;y\n" + "\n".join(rows).replace(".", ","))
    expected = outcome(path, compiled_from=math.inf, block=10**9)
    monkeypatch.delattr(blocks, "_careful")
    assert outcome(path, compiled_from=0, block=2**17) == expected
    assert expected.y[-1] == 19_999 * 1.5
