"""How kernels are compiled and cached.

Kernels are serial and release the GIL; a thread pool spreads them over the cores. They allocate nothing, so Numba's
reference counting, an atomic operation for each array at each call, is switched off.
"""

import hashlib
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from numba.core.caching import CompileResultCacheImpl, FunctionCache
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler
from numba.core.registry import cpu_target

from xnlp_kernels.compiling import watched

Function = TypeVar("Function", bound=Callable[..., Any])

_SHARED_SOURCES = {Path(__file__).with_name(name) for name in ("arrays.py", "jit.py", "simd.py")}


@cache
def _source_hash(folder: Path) -> str:
    """A kernel may call what is in its own folder, and in the shared sources."""
    sources = sorted({*folder.glob("*.py"), *_SHARED_SOURCES})
    return hashlib.sha256(b"".join(path.read_bytes() for path in sources)).hexdigest()


class _FilesForThisCpu(CompileResultCacheImpl):  # type: ignore[misc]
    """Machines that share a folder would otherwise race for the same numbered file, and run each other's code."""

    def get_filename_base(self, name: str, flags: str) -> str:
        cpu = hashlib.sha256(repr(cpu_target.target_context.codegen().magic_tuple()).encode()).hexdigest()
        return f"{super().get_filename_base(name, flags)}.{cpu[:12]}"


class _KernelCache(FunctionCache):  # type: ignore[misc]
    """Numba's cache, except that it notices a changed callee, and a damaged or full disk costs only a compilation."""

    _impl_class = _FilesForThisCpu

    def __init__(self, function: Callable[..., Any]) -> None:
        super().__init__(function)
        self._source_hash = _source_hash(Path(function.__code__.co_filename).parent)

    def _index_key(self, signature: Any, codegen: Any) -> tuple[Any, ...]:
        return (*super()._index_key(signature, codegen), self._source_hash)

    def load_overload(self, signature: Any, context: Any) -> Any:
        """Numba's own first imports all that a compiler needs, SciPy included, which takes half a second."""
        try:
            return self._load_overload(signature, context)
        except Exception:  # unpickling a damaged file can raise anything
            with suppress(OSError):
                self.flush()
            return None

    def save_overload(self, signature: Any, compiled: Any) -> None:
        with suppress(Exception):  # saving reads the index too
            super().save_overload(signature, compiled)


class _StepLibrary(JITCodeLibrary):  # type: ignore[misc]
    """A step only ever runs inlined. Optimising it alone, and making machine code of it, would slow the first use."""

    def _optimize_final_module(self) -> None:
        for function in self.get_defined_functions():
            if b"alwaysinline" in b" ".join(function.attributes):
                function.linkage = "available_externally"  # for inlining only


class _StepCompiler(Compiler):  # type: ignore[misc]
    def compile_extra(self, function: Callable[..., Any]) -> Any:
        self.state.library = _StepLibrary(self.state.targetctx.codegen(), function.__qualname__)
        return super().compile_extra(function)


def _compile(function: Function, **options: Any) -> Any:
    return numba.njit(nogil=True, error_model="numpy", _nrt=False, no_cfunc_wrapper=True, **options)(function)


def _cached(function: Function, **options: Any) -> Function:
    dispatcher = _compile(function, **options)
    dispatcher._compiler.compile = watched()(dispatcher._compiler.compile)
    with suppress(RuntimeError):  # raised where no folder is writable
        dispatcher._cache = _KernelCache(function)
    return cast(Function, dispatcher)


def kernel(function: Function) -> Function:
    """An entry point whose arithmetic runs in the order written."""
    return _cached(function)


def reordering_kernel(function: Function) -> Function:
    """An entry point whose sums may be reordered. For bounds, never for results; NaN and infinity keep their sense."""
    return _cached(function, fastmath={"reassoc", "contract"})


def inline(function: Function, **options: Any) -> Function:
    """A step of other kernels. It is not callable from Python."""
    step = _compile(function, forceinline=True, no_cpython_wrapper=True, pipeline_class=_StepCompiler, **options)
    return cast(Function, step)


def reordering_inline(function: Function) -> Function:
    """A step whose sums may be reordered."""
    return inline(function, fastmath={"reassoc", "contract"})
