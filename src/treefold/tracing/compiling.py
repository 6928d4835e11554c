"""Machine code for a record. Only this module uses llvmlite, and only when it must compile."""

import ctypes
import functools
from typing import Any

import attrs
import numpy as np

from treefold._basics.arrays import Floats
from treefold._native.background import in_background
from treefold.tracing.loop import loop_text
from treefold.tracing.steps import Record

OVERRUN = 8
"""How many candidates past the last the code may read and write."""

_SIGNATURE = ctypes.CFUNCTYPE(None, *[ctypes.c_void_p] * 4, ctypes.c_int64)


@attrs.frozen(eq=False)
class Compiled:
    """`void score(double *below, double *above, double *shared, double *out, int64 n)`.

    `below` and `above` are (candidate, width). The code lives as long as this object does.
    """

    address: int
    width: int
    _engine: object

    def __call__(self, below: Floats, above: Floats, shared: Floats) -> Floats:
        """Run the code from Python, on copies that leave it room."""
        count, shared = len(below), np.ascontiguousarray(shared, np.float64)
        tallies, out = np.zeros((2, count + OVERRUN, self.width)), np.zeros(count + OVERRUN)
        tallies[:, :count] = below, above
        _SIGNATURE(self.address)(*(a.ctypes.data for a in (*tallies, shared, out)), count)
        return out[:count]


@functools.lru_cache(maxsize=256)
def compiled(record: Record) -> Compiled:
    """The code for a record. The latest records are remembered."""
    return in_background(functools.partial(compile_afresh, record))


def compile_afresh(record: Record, most_lanes: int | None = None) -> Compiled:
    """Compile for this processor, by default with vectors up to the widest that it has."""
    llvm, processor, features = _host()
    text = loop_text(record, most_lanes or (8 if "+avx512f" in features else 4))
    target = llvm.Target.from_default_triple()
    machine = target.create_target_machine(processor, features, opt=1, jit=True)
    engine = llvm.create_mcjit_compiler(llvm.parse_assembly(text), machine)
    engine.finalize_object()
    return Compiled(engine.get_function_address("score"), record.width, engine)


@functools.cache
def _host() -> tuple[Any, str, str]:
    import llvmlite.binding as llvm

    llvm.initialize_native_target()
    llvm.initialize_native_asmprinter()
    try:
        features = llvm.get_host_cpu_features().flatten()
    except RuntimeError:  # LLVM cannot list them on every system
        features = ""
    return llvm, llvm.get_host_cpu_name(), features
