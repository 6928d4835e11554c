"""Where the tests find their tables and reference answers."""

import json
from functools import cache
from pathlib import Path

import pytest

import treefold

ROOT = Path(__file__).parent.parent
SHARED = ROOT.parent / "shared"
FOLDERS = (ROOT / "tests/tables", Path(treefold.__file__).parent / "data/tables", SHARED / "data")

# Columns of digits that are categories.
NOMINAL = {
    "breast_cancer": ["deg-malig"],
    "fish": ["no surfacing", "flippers"],
}


def table_path(name):
    """The file of a named table. The test is skipped if the table cannot ship and is absent."""
    for folder in FOLDERS:
        for path in (folder / f"{name}.csv", folder / f"{name}.csv.gz"):
            if path.exists():
                return path
    pytest.skip(f"the table {name} is not here")


@cache
def table(name):
    task = "regression" if name in ("cpu", "diamonds") else "classification"
    return treefold.read_csv(table_path(name), categorical=NOMINAL.get(name, ()), task=task)


@cache
def reference(name):
    """The answers of a textbook, Weka or rpart: "textbook", "j48" or "rpart"."""
    path = SHARED / "reference" / f"{name}.json"
    if not path.exists():
        pytest.skip(f"the {name} reference answers are not here")
    return json.loads(path.read_text(encoding="utf-8"))
