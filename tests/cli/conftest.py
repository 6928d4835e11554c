from typing import NamedTuple

import pytest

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
