"""What is particular to ONNX: validity, probabilities, ports, and refusals."""

import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given, settings

from tests.export import models
from tests.export.targets import onnx_outputs
from treefold import FormatError, from_dict, predict_proba, to_onnx

onnx = pytest.importorskip("onnx")


@pytest.mark.parametrize("kind", models.GENERATED)
def test_graphs_are_valid_and_probabilities_agree(kind):
    @settings(max_examples=15)
    @given(models.with_rows(models.GENERATED[kind]))
    def agrees(case):
        model, rows = case
        onnx.checker.check_model(to_onnx(model), full_check=True)
        if model.classes:
            found = onnx_outputs(model, rows)[1]
            np.testing.assert_allclose(found, predict_proba(model, rows), rtol=1e-12)

    agrees()


def test_the_ports_are_named_and_typed_after_the_columns():
    flag = {"flag": {True: 1, False: 0}}
    graph = to_onnx(
        from_dict({"colour": {"red": flag, "blue": {"x": {"<= 1": 0, "> 1": 2}}}})
    ).graph
    ports = [*graph.input, *graph.output]
    assert {
        p.name: onnx.TensorProto.DataType.Name(p.type.tensor_type.elem_type) for p in ports
    } == {
        "colour": "STRING",
        "flag": "DOUBLE",
        "x": "DOUBLE",
        "prediction": "INT64",
        "probabilities": "DOUBLE",
    }


@pytest.mark.parametrize(
    ("nested", "message"),
    [
        ("a", "needs an input"),
        ({"prediction": {0: "a", 1: "b"}}, "cannot be called 'prediction'"),
        ({"x": {"a": "a", 1: "b"}}, "'x' mixes text with numbers"),
        ({"x": {2**53: "a", 2**53 + 1: "b"}}, "integers too large for ONNX"),
        ({"x": {0: "a", 1: 1}}, "'target' mixes text with numbers"),
    ],
)
def test_what_onnx_cannot_say_is_refused(nested, message):
    with pytest.raises(FormatError, match=message):
        to_onnx(from_dict(nested))


def test_a_model_past_the_size_limit_is_refused(monkeypatch):
    monkeypatch.setattr("treefold.export.onnx.graph.MAX_BYTES", 1000)
    with pytest.raises(FormatError, match="at most 2 GiB"):
        to_onnx(models.staircase(range(50)))


def test_without_the_extra_only_the_call_fails_and_says_what_to_install():
    script = "import sys; sys.modules['onnx'] = None; from treefold import to_onnx; to_onnx(None)"
    result = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert "MissingExtraError: to_onnx needs the package 'onnx'" in result.stderr
