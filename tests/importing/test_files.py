"""Damaged and foreign files, and what can be done with a sound one."""

import json
import pickle
import re
import subprocess
import sys

import numpy as np
import pytest
from numpy.testing import assert_allclose

from tests.export.targets import connected, in_database, in_onnx, in_python
from tests.importing.tables import FRAME, SALES
from treefold import DataError, FormatError, load, predict, save, to_html, to_svg, to_text
from treefold.importing import from_lightgbm, from_xgboost, ubjson

xgb, lgb = pytest.importorskip("xgboost"), pytest.importorskip("lightgbm")
XGBOOST = xgb.XGBRegressor(n_estimators=2, max_depth=3, enable_categorical=True, n_jobs=1)
LIGHTGBM = lgb.LGBMRegressor(n_estimators=2, num_leaves=8, verbose=-1, n_jobs=1)
LIGHTGBM.set_params(zero_as_missing=True, min_data_per_group=5)
JSON, UBJSON = (bytes(XGBOOST.fit(FRAME, SALES).get_booster().save_raw(f)) for f in ("json", "ubj"))
TEXT = LIGHTGBM.fit(FRAME, SALES).booster_.model_to_string().encode()
FILES = pytest.mark.parametrize(
    ("read", "data"),
    [(from_xgboost, JSON), (from_xgboost, UBJSON), (from_lightgbm, TEXT)],
    ids=["json", "ubjson", "text"],
)


@pytest.mark.parametrize(("read", "fitted"), [(from_xgboost, XGBOOST), (from_lightgbm, LIGHTGBM)])
def test_an_imported_model_is_saved_exported_and_drawn(read, fitted, tmp_path):
    model, expected = read(fitted), fitted.predict(FRAME)
    save(model, tmp_path / "model.json")
    assert load(tmp_path / "model.json") == model
    rows = FRAME.astype(object).where(FRAME.notna(), None).to_dict("records")
    with connected("sqlite") as connection:
        assert_allclose(in_database(connection, "sqlite", model, rows), expected, rtol=1e-5)
    assert_allclose(in_python(model, rows), expected, rtol=1e-5)
    assert_allclose(in_onnx(model, rows), expected, rtol=1e-5)
    for view in (to_text, to_svg, to_html):
        assert "green" in view(model)


def test_a_file_needs_neither_library(tmp_path):
    (tmp_path / "x").write_bytes(UBJSON)
    (tmp_path / "l").write_bytes(TEXT)
    code = (
        "import sys; sys.modules.update(xgboost=None, lightgbm=None, sklearn=None, pandas=None)\n"
        "from treefold.importing import *\n"
        f"print(from_xgboost({str(tmp_path / 'x')!r}).rounds)\n"
        f"print(from_lightgbm({str(tmp_path / 'l')!r}).rounds)"
    )
    assert subprocess.check_output([sys.executable, "-c", code]).split() == [b"2", b"2"]


def test_ubjson_holds_what_json_does():
    def single(text):
        return float(np.float32(text))

    assert ubjson.decoded(UBJSON) == json.loads(JSON, parse_float=single)


@pytest.mark.parametrize(
    ("read", "data", "words"),
    [
        (from_xgboost, pickle.dumps(XGBOOST), "pickle"),
        (from_lightgbm, pickle.dumps(LIGHTGBM), "pickle"),
        (from_xgboost, TEXT, "not a model in XGBoost's"),
        (from_xgboost, b"", "not a model in XGBoost's"),
        (from_xgboost, b'{"format": "treefold"}', "not a model in XGBoost's"),
        (from_xgboost, XGBOOST.get_booster().save_config().encode(), "not a model in XGBoost's"),
        (from_xgboost, b'{"a":' + b"[" * 100_000, "damaged"),
        (from_xgboost, b"{i\x01a[$d#L\x7f" + b"\xff" * 7, "ends too soon"),
        (from_xgboost, JSON.replace(b'"left_children":[1,', b'"left_children":[0,'), "form a tree"),
        (from_xgboost, re.sub(rb'hessian":\[', b'hessian":[-', JSON), "negative"),
        (from_lightgbm, JSON, "not a model in LightGBM's"),
        (from_lightgbm, re.sub(rb"split_feature=\d", b"split_feature=-1", TEXT), "out of range"),
        (from_lightgbm, re.sub(rb"leaf_value=\S+", b"leaf_value=nan", TEXT), "nan"),
        (from_lightgbm, re.sub(rb"(?s)Tree=0.*Tree=1", b"Tree=1", TEXT), "trees are absent"),
        (from_lightgbm, TEXT[:-9], "cut short"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_foreign_or_damaged_file_is_named(read, data, words, tmp_path):
    (path := tmp_path / "their.model").write_bytes(data)
    with pytest.raises(FormatError, match=rf"Cannot import '.*their\.model'\. .*{words}"):
        read(path)


@FILES
def test_a_file_cut_short_is_refused(read, data):
    for end in range(0, len(data) - 100, 53):
        with pytest.raises(FormatError):
            read(data[:end])


@FILES
def test_a_changed_byte_gives_a_model_that_runs_or_an_error_of_ours(read, data):
    random, refused = np.random.default_rng(0), 0
    for place in random.integers(0, data.find(b"end of trees") % len(data), 100):
        changed = data[:place] + bytes([random.choice(list(b"-09e \x7f\xff"))]) + data[place + 1 :]
        try:
            model = read(changed)
        except (FormatError, DataError):
            refused += 1
        else:
            assert np.isfinite(predict(model, [dict.fromkeys(model.schema.names)])).all()
    assert refused > 20


@pytest.mark.parametrize("read", [from_xgboost, from_lightgbm])
@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"features": ["a"]}, "has 4 features, but `features` has 1"),
        ({"features": list("aabc")}, "'a' twice"),
        ({"features": 4}, "Give features as a list"),
        ({"classes": ["no", "yes"]}, "predicts a number"),
        ({"categories": {"color": ["red"]}}, "names 'color'"),
        ({"categories": {"colour": {"red"}}}, "as a list"),
        ({"categories": {"colour": ["red"]}}, "uses the code"),
        ({"categories": {"shop": [300, 10, 20]}}, "another order"),
        ({"categories": {"colour": ["red", None]}}, "None is among"),
    ],
)
def test_bad_arguments_are_not_blamed_on_the_file(read, options, words):
    with pytest.raises(DataError, match=words):
        read(JSON if read is from_xgboost else TEXT, **options)


def test_the_wrong_source_is_named(tmp_path):
    with pytest.raises(DataError, match="not a LGBMRegressor"):
        from_xgboost(LIGHTGBM)
    with pytest.raises(DataError, match="not a Booster"):
        from_lightgbm(XGBOOST.get_booster())
    with pytest.raises(DataError, match="not fitted"):
        from_lightgbm(lgb.LGBMRegressor())
    with pytest.raises(FormatError, match="folder"):
        from_xgboost(tmp_path)
    with pytest.raises(FileNotFoundError):
        from_lightgbm(tmp_path / "absent.txt")
