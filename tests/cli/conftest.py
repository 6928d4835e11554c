from typing import NamedTuple

import numpy as np
import pandas as pd
import pytest

from treefold import read_table
from treefold.cli import main

SALES = "city,price,sold\nOslo,1.5,no\nBern,2.5,no\nOslo,7,yes\nBern,9,yes\n"


class Result(NamedTuple):
    status: int
    out: str
    err: str


@pytest.fixture
def treefold(tmp_path, monkeypatch, capsysbinary):
    """Run the command in a folder that holds sales.csv. A string is split at its spaces."""
    monkeypatch.chdir(tmp_path)
    (tmp_path / "sales.csv").write_text(SALES)

    def run(words, *more):
        status = main([*words.split(), *more])
        return Result(status, *(data.decode() for data in capsysbinary.readouterr()))

    return run


@pytest.fixture
def loans(treefold):
    """The data of loans.csv, without its id. The share of bad ones rises with the rate, to 30%."""
    random, rows = np.random.default_rng(0), np.arange(400)
    rate, grade = random.integers(0, 30, 400) + 0.5, random.choice([*"ABCDEF"], 400)
    status = np.where(random.random(400) < 0.3 * (rate / 30) ** 2, "bad", "good")
    table = {"id": rows, "month": rows // 50, "grade": grade, "rate": rate, "status": status}
    pd.DataFrame(table).to_csv("loans.csv", index=False)
    return read_table("loans.csv", ignore="id")


def figures(text):
    """The numbers on each line of a table, by the line's first word."""
    lines = [line.split() for line in text.splitlines() if line]
    return {first: [float(w) for w in rest if w[-1].isdigit()] for first, *rest in lines}
