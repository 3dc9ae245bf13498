"""How kernels are compiled and cached.

Kernels are serial and release the GIL; a thread pool spreads them over the cores. They allocate nothing, so Numba's
reference counting, an atomic operation for each array at each call, is switched off.
"""

import hashlib
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from numba.core.caching import FunctionCache

Function = TypeVar("Function", bound=Callable[..., Any])

_SOURCES = sorted(Path(__file__).parent.glob("*.py"))
_SOURCE_HASH = hashlib.sha256(b"".join(path.read_bytes() for path in _SOURCES)).hexdigest()


class _KernelCache(FunctionCache):  # type: ignore[misc]
    """Numba's cache, except that it notices a changed callee, and a damaged or full disk costs only a compilation."""

    def _index_key(self, signature: Any, codegen: Any) -> tuple[Any, ...]:
        return (*super()._index_key(signature, codegen), _SOURCE_HASH)

    def load_overload(self, signature: Any, context: Any) -> Any:
        try:
            return super().load_overload(signature, context)
        except Exception:  # unpickling a damaged file can raise anything
            with suppress(OSError):
                self.flush()
            return None

    def save_overload(self, signature: Any, compiled: Any) -> None:
        with suppress(Exception):  # saving reads the index too
            super().save_overload(signature, compiled)


def _compile(function: Function, **options: Any) -> Any:
    return numba.njit(nogil=True, error_model="numpy", _nrt=False, **options)(function)


def _cached(function: Function, **options: Any) -> Function:
    dispatcher = _compile(function, **options)
    with suppress(RuntimeError):  # raised where no folder is writable
        dispatcher._cache = _KernelCache(function)
    return cast(Function, dispatcher)


def kernel(function: Function) -> Function:
    """An entry point whose arithmetic runs in the order written."""
    return _cached(function)


def reordering_kernel(function: Function) -> Function:
    """An entry point whose sums may be reordered. For bounds, never for results; NaN and infinity keep their sense."""
    return _cached(function, fastmath={"reassoc", "contract"})


def inline(function: Function) -> Function:
    """A step of other kernels. It is not callable from Python."""
    return cast(Function, _compile(function, forceinline=True, no_cpython_wrapper=True, no_cfunc_wrapper=True))
