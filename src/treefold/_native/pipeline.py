"""numba's compiler, without the work that kernels do not need, and with places to stop.

numba optimises each helper and makes machine code of it, then does both again in every caller.
Here a helper is only translated, and LLVM optimises it once, as part of its kernel.
"""

from collections import Counter
from typing import Any

from llvmlite.binding import Linkage
from numba import types
from numba.core import codegen, compiler, compiler_machinery, ir, lowering, typed_passes
from numba.extending import models, register_model

from treefold._native import indexing
from treefold._native.background import checkpoint

# numba's passes for closures, literals, array expressions and other things that kernels do not use.
_NEEDLESS = frozenset(
    {
        *("WithLifting", "InlineClosureLikes", "MakeFunctionToJitFunction", "InlineInlinables"),
        *(
            "RewriteSemanticConstants",
            "RewriteDynamicRaises",
            "NopythonRewrites",
        ),
        *("FindLiterallyCalls", "LiteralUnroll", "LiteralPropagationSubPipelinePass"),
    }
)


class _HelperLibrary(codegen.JITCodeLibrary):  # type: ignore[misc]
    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        self._finalized = True


class _KernelLibrary(codegen.JITCodeLibrary):  # type: ignore[misc]
    def _optimize_final_module(self) -> None:
        """One round of passes. numba has another before it, to remove reference counts."""
        for function in self._final_module.functions:
            if function.linkage == Linkage.linkonce_odr:
                function.linkage = Linkage.internal  # so that a helper can drop unused arguments
        checkpoint()
        passes, builder = self._codegen._module_pass_manager()
        passes.run(self._final_module, builder)
        checkpoint()


class _Whole(types.Type):  # type: ignore[misc]
    """An argument that is passed as one value. numba would pass seven or more for each array."""

    def __init__(self, kind: Any) -> None:
        self.kind = kind
        super().__init__(f"whole({kind})")

    @property
    def key(self) -> Any:
        return self.kind


class _WholeModel(models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, whole: _Whole) -> None:
        super().__init__(manager, whole, manager[whole.kind].get_value_type())


register_model(_Whole)(_WholeModel)


class _Lower(lowering.Lower):  # type: ignore[misc]
    """Writes less for LLVM to remove, above all where arguments are tuples of many arrays."""

    def init(self) -> None:
        super().init()
        self.arguments: dict[str, Any] = {}  # those that are never assigned, so need no variable
        if self.fndesc.inline:
            self.fndesc.argtypes = tuple(
                _Whole(kind) if isinstance(kind, types.BaseTuple | types.Array) else kind
                for kind in self.fndesc.argtypes
            )
        self.assignments = Counter(
            statement.target.name
            for block in self.blocks.values()
            for statement in block.find_insts(ir.Assign)
        )

    def storevar(self, value: Any, name: str, argidx: int | None = None) -> None:
        if argidx is not None and self.assignments[name] == 1:
            self.arguments[name] = value
        else:
            super().storevar(value, name, argidx)

    def loadvar(self, name: str) -> Any:
        return self.arguments[name] if name in self.arguments else super().loadvar(name)

    def lower_getitem(self, result: Any, expr: Any, array: Any, index: Any, signature: Any) -> Any:
        kinds = self.typeof(array.name), self.typeof(index.name), signature.return_type
        if isinstance(expr.index, slice) or not indexing.is_plain(*kinds):  # constants may wrap
            return super().lower_getitem(result, expr, array, index, signature)
        values = self.loadvar(array.name), self.loadvar(index.name)
        item = indexing.get(self.context, self.builder, kinds, *values)
        return self.context.cast(self.builder, item, signature.return_type, result)

    def lower_setitem(self, array: Any, index: Any, item: Any, signature: Any) -> Any:
        kinds = self.typeof(array.name), self.typeof(index.name), self.typeof(item.name)
        axes = len(kinds[1]) if isinstance(kinds[1], types.BaseTuple) else 1
        is_one = kinds[1] != types.slice2_type and axes == getattr(kinds[0], "ndim", None)
        if not (is_one and indexing.is_plain(*kinds)):
            return super().lower_setitem(array, index, item, signature)
        values = (self.loadvar(each.name) for each in (array, index, item))
        return indexing.put(self.context, self.builder, kinds, *values)

    def delvar(self, name: str) -> None:
        """Kernels count no references, so there is nothing to release."""

    def lower_block(self, block: Any) -> None:
        checkpoint()
        super().lower_block(block)


class _Lowering(typed_passes.NativeLowering):  # type: ignore[misc]
    _name = "treefold_lowering"
    lowering_class = _Lower


compiler_machinery.register_pass(mutates_CFG=True, analysis_only=False)(_Lowering)


class Pipeline(compiler.CompilerBase):  # type: ignore[misc]
    """Compiles a kernel, or with the flag `no_compile` translates a helper."""

    def define_pipelines(self) -> list[Any]:
        state = self.state
        library = _HelperLibrary if state.flags.no_compile else _KernelLibrary
        state.library = library(state.targetctx.codegen(), state.func_id.func_qualname)
        state.library.enable_object_caching()
        manager = compiler.DefaultPassBuilder.define_nopython_pipeline(state)
        manager.passes = [
            (_Lowering if step is typed_passes.NativeLowering else step, description)
            for step, description in manager.passes
            if step.__name__ not in _NEEDLESS
        ]
        manager.finalize()
        return [manager]
