"""A row means the same in every form that it can take."""

import math
from collections import defaultdict

import numpy as np
import pytest

from treefold import Categorical, DataError, Numeric, Schema
from treefold.data.encoding import encode_row

SCHEMA = Schema([Numeric("a"), Numeric("b"), Categorical("c", [1, 2])])
FORMS = [
    list,
    tuple,
    iter,
    np.array,
    lambda values: np.array(values, np.float32),
    lambda values: dict(zip("abc", values, strict=True)),
    lambda values: dict(zip("abc", np.array(values), strict=True)),
    lambda values: defaultdict(float, zip("abc", values, strict=True)),
]


@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_built_in_values(form):
    encoded = encode_row(form([0.5, math.nan, 2.0]), SCHEMA)
    assert repr(encoded) == "{'a': 0.5, 'b': None, 'c': 2}"


@pytest.mark.parametrize("form", FORMS)
def test_every_form_is_checked(form):
    with pytest.raises(DataError, match=r"Column 'c' has .*3\.0.*not among its categories"):
        encode_row(form([0.5, 1.0, 3.0]), SCHEMA, unseen="error")


def test_a_mapping_with_defaults_must_still_hold_every_column():
    with pytest.raises(DataError, match="no column 'b'"):
        encode_row(defaultdict(float, a=1.0, c=1), SCHEMA)
