"""`to_onnx`, which imports the optional package only when it is called."""

from typing import TYPE_CHECKING

from treefold.data.schema import Value
from treefold.export.members import exportable
from treefold.model.ensembles import Model

if TYPE_CHECKING:
    from onnx import ModelProto


def to_onnx(model: Model[Value]) -> "ModelProto":
    """The model as an ONNX graph in double precision. Needs the `onnx` extra.

    Each column that the model splits on is an input vector of that name: strings for text, and
    otherwise doubles, with NaN for missing and POSIX seconds for times. The outputs are
    `prediction` and, for classes, `probabilities`.

    >>> import numpy as np, onnxruntime
    >>> from treefold import from_dict
    >>> graph = to_onnx(from_dict({"age": {"<= 17": "minor", "> 17": "adult"}}))
    >>> session = onnxruntime.InferenceSession(graph.SerializeToString())
    >>> session.run(["prediction"], {"age": np.array([12.0, 30.0])})[0].tolist()
    ['minor', 'adult']
    """
    from treefold.export.onnx.model import onnx_model

    return onnx_model(exportable(model, "to_onnx"))
