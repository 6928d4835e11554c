"""numba's compiler, without the work that kernels do not need, and with places to stop.

numba optimises each helper and makes machine code of it, then does both again in every caller.
Here a helper is only translated, and LLVM optimises it once, as part of its kernel.
"""

from typing import Any

from llvmlite.binding import Linkage
from numba.core import codegen, compiler, compiler_machinery, lowering, typed_passes

from treefold._native.background import checkpoint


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


class _Lower(lowering.Lower):  # type: ignore[misc]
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
        ]
        manager.finalize()
        return [manager]
