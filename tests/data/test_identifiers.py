import numpy as np
import pytest

from treefold import DataWarning, dataset, read_csv

ROWS = np.arange(40)
NOISE = np.random.default_rng(0).normal(size=40)
SORTED, MIXED = ROWS >= 20, ROWS % 2 == 0


@pytest.mark.parametrize(
    ("name", "values", "y"),
    [
        ("customer_id", 1000 + ROWS, SORTED),
        ("customer_id", [3, 8, 9, 20], [0, 0, 1, 1]),
        ("PassengerId", ROWS * 7 % 40, MIXED),
        ("ID", ROWS[::-1] * 1.0, NOISE),
        ("order number", ROWS**2, MIXED),
        ("Unnamed: 0", ROWS, NOISE),
        ("customer", 1 + ROWS, SORTED),
        ("x0", 100_000 + ROWS, SORTED),
    ],
)
def test_a_column_that_numbers_the_rows_gets_a_warning(name, values, y):
    with pytest.warns(DataWarning, match=rf"by heart.*ignore=\['{name}'\]"):
        dataset({name: values, "size": NOISE[: len(y)], "y": y})


@pytest.mark.parametrize(
    ("name", "values", "y"),
    [
        ("x", ROWS, SORTED),
        ("year", 1980 + ROWS, SORTED),
        ("age", 18 + ROWS, SORTED),
        ("income", ROWS**2, SORTED),
        ("dose", ROWS, MIXED),
        ("dose", ROWS, NOISE),
        ("humid", ROWS * 2, SORTED),
        ("shop_id", ROWS % 7, SORTED),
        ("price_index", ROWS + 0.5, SORTED),
        ("id", np.where(ROWS > 9, np.nan, ROWS), SORTED),
    ],
)
@pytest.mark.filterwarnings("error")
def test_an_ordinary_column_gets_none(name, values, y):
    assert dataset({name: values, "size": NOISE, "y": y}).schema.names == (name, "size")


def test_a_file_gets_the_warning_too(tmp_path):
    (tmp_path / "rows.csv").write_text("id,y\n1,a\n2,a\n3,b\n4,b\n")
    with pytest.warns(DataWarning, match="'id'"):
        read_csv(tmp_path / "rows.csv")
