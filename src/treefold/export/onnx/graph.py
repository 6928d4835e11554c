"""Writing an ONNX graph as nested calls. Only this module imports `onnx`."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import count
from typing import TypeAlias

import attrs
import numpy as np

from treefold._basics.arrays import Array
from treefold._checks.extras import needs_extra
from treefold.errors import FormatError

with needs_extra("onnx", "to_onnx"):
    import onnx
    from onnx import ModelProto as ModelProto
    from onnx import helper, numpy_helper

OPSETS = {"": 18, "ai.onnx.ml": 4}
IR_VERSION = 9
MAX_BYTES = 2**31 - 2**24  # what one protocol buffer holds, less room for the operators

Operand: TypeAlias = str | Array | float | Sequence[int]
"""The name of a value in the graph, or a constant: a Python int is int64, and a float double."""

Shape: TypeAlias = Sequence[int | str | None]


def _element_type(kind: type) -> int:
    dtype = np.dtype({str: object, int: np.int64}.get(kind, kind))
    return int(helper.np_dtype_to_tensor_dtype(dtype))


def _port(name: str, kind: type, shape: Shape) -> onnx.ValueInfoProto:
    return helper.make_tensor_value_info(name, _element_type(kind), shape)


@attrs.define
class Graph:
    """Operators, gathered as they are called: `graph("Add", a, 1)` gives the name of the sum."""

    prefix: str
    serial: Iterator[int] = attrs.field(factory=count)
    constants: dict[str, Array] = attrs.field(factory=dict)
    nodes: list[onnx.NodeProto] = attrs.field(factory=list)

    def __call__(self, operator: str, *operands: Operand, **attributes: int | str) -> str:
        return self._add(operator, operands, [self._name()], attributes)[0]

    def cast(self, value: str, kind: type) -> str:
        return self("Cast", value, to=_element_type(kind))

    def looked_up(self, value: str, keys: Array, results: Array, default: float) -> str:
        """The result for each key in `value`, from a hash table."""
        arrays = {"keys": keys, "values": results, "default": np.array([default], results.dtype)}
        tensors = {f"{name}_tensor": numpy_helper.from_array(a) for name, a in arrays.items()}
        return self._add("LabelEncoder", [value], [self._name()], tensors, "ai.onnx.ml")[0]

    def repeated(
        self,
        times: int,
        step: Callable[["Graph", Sequence[str]], Sequence[str]],
        state: Sequence[tuple[str, type]],
    ) -> Sequence[str]:
        """The vectors of `state` after `step` has been applied to them so many times."""
        body = attrs.evolve(self, nodes=[])
        before = [self._name() for _ in range(2 + len(state))]  # the count and condition lead
        after = [body("Identity", value) for value in (before[1], *step(body, before[2:]))]
        types: list[tuple[type, Shape]] = [(int, []), (bool, [])]
        types += [(kind, [None]) for _, kind in state]
        inputs = [_port(name, *typed) for name, typed in zip(before, types, strict=True)]
        outputs = [_port(name, *typed) for name, typed in zip(after, types[1:], strict=True)]
        attributes = {"body": helper.make_graph(body.nodes, "step", inputs, outputs)}
        operands: list[Operand] = [times, True, *(value for value, _ in state)]
        return self._add("Loop", operands, [self._name() for _ in state], attributes)

    def model(
        self, inputs: Mapping[str, type], outputs: Mapping[str, tuple[str, type, Shape]]
    ) -> ModelProto:
        """The finished model. Inputs are vectors, and outputs have rows and then their `Shape`."""
        for name, (value, _, _) in outputs.items():
            self._add("Identity", [value], [name], {})
        size = sum(a.nbytes for a in self.constants.values())
        if size + sum(node.ByteSize() for node in self.nodes) > MAX_BYTES:
            raise FormatError("An ONNX model holds at most 2 GiB. Use fewer or smaller trees.")
        graph = helper.make_graph(
            self.nodes,
            "treefold",
            [_port(name, kind, ["rows"]) for name, kind in inputs.items()],
            [_port(name, kind, ["rows", *shape]) for name, (_, kind, shape) in outputs.items()],
            [numpy_helper.from_array(array, name) for name, array in self.constants.items()],
        )
        opsets = [helper.make_opsetid(domain, version) for domain, version in OPSETS.items()]
        return helper.make_model(
            graph, opset_imports=opsets, ir_version=IR_VERSION, producer_name="treefold"
        )

    def _name(self) -> str:
        return f"{self.prefix}{next(self.serial)}"

    def _operand(self, operand: Operand) -> str:
        if isinstance(operand, str):
            return operand
        array, name = np.asarray(operand), self._name()
        self.constants[name] = array.astype(np.int64) if array.dtype.kind == "i" else array
        return name

    def _add(
        self,
        operator: str,
        operands: Sequence[Operand],
        results: list[str],
        attributes: Mapping[str, object],
        domain: str = "",
    ) -> list[str]:
        node = helper.make_node(
            operator, list(map(self._operand, operands)), results, domain=domain
        )
        node.attribute.extend(helper.make_attribute(*each) for each in attributes.items())
        self.nodes.append(node)
        return results
