"""Decorators that compile kernels, and the argument types they accept.

A kernel's annotations are its one numba signature, so it compiles once whatever the
caller's index width or read-only flags. Arrays must be C-contiguous.
"""

import hashlib
import inspect
from collections.abc import Callable
from functools import cache, wraps
from pathlib import Path
from types import FunctionType
from typing import Annotated, Any, TypeVar, cast

import numba
import numpy as np
from numba import types
from numba.core.errors import NumbaError
from numba.core.event import Event, Listener, install_listener

from .._utils.progress import status_line
from .threads import kernel_turn, must_run_serially

_Function = TypeVar("_Function", bound=Callable[..., Any])


def _reads(dtype: Any, ndim: int) -> Any:
    return types.Array(dtype, ndim, "C", readonly=True)


Int = Annotated[int, types.int64]
Float = Annotated[float, types.float32]
Double = Annotated[float, types.float64]
Bool = Annotated[bool, types.boolean]
Indices = Annotated[np.ndarray, _reads(types.int32, 1)]
IndexMatrix = Annotated[np.ndarray, _reads(types.int32, 2)]
Flags = Annotated[np.ndarray, _reads(types.boolean, 1)]
Vector = Annotated[np.ndarray, _reads(types.float32, 1)]
DoubleVector = Annotated[np.ndarray, _reads(types.float64, 1)]
Matrix = Annotated[np.ndarray, _reads(types.float32, 2)]
OutIndices = Annotated[np.ndarray, types.int32[::1]]
OutIndexMatrix = Annotated[np.ndarray, types.int32[:, ::1]]
OutVector = Annotated[np.ndarray, types.float32[::1]]
OutMatrix = Annotated[np.ndarray, types.float32[:, ::1]]

prange: Callable[..., range] = numba.prange  # type: ignore[assignment]

# Loops vectorize only without the division check. NaN and infinity keep their
# meaning, so divergence stays visible and minus infinity can mask a score.
_OPTIONS: dict[str, Any] = {
    "error_model": "numpy",
    "fastmath": {"nsz", "arcp", "contract", "reassoc"},
    "no_cfunc_wrapper": True,
}
# Only explicit `prange` loops run in parallel, which also shortens compilation.
_PRANGE_ONLY = dict.fromkeys(
    ("comprehension", "reduction", "inplace_binop", "setitem", "numpy", "stencil"),
    False,
)


def helper(function: _Function) -> _Function:
    """Compile a serial function that only kernels call."""
    # A call left in place could reach one of several copies, which round differently:
    # a process that compiles would then disagree with those that load the cache.
    options = {**_OPTIONS, "no_cpython_wrapper": True, "forceinline": True}
    return cast(_Function, numba.njit(**options)(function))


@cache
def _helpers_digest() -> str:
    sources = sorted(Path(__file__).parent.glob("*.py"))
    # Nothing in threads.py is compiled, so an edit there keeps the cache.
    content = b"".join(p.read_bytes() for p in sources if p.name != "threads.py")
    return hashlib.sha256(content).hexdigest()[:8]


@cache
def _compile(function: FunctionType, parallel: bool) -> Callable[..., Any]:
    # Numba's cache goes by name and sees neither `parallel` nor edits to the shared
    # helpers, so both go into the name of a copy.
    renamed = FunctionType(function.__code__, function.__globals__, function.__name__)
    renamed.__qualname__ = f"{function.__name__}_{int(parallel)}_{_helpers_digest()}"
    signature = tuple(
        parameter.annotation.__metadata__[0]
        for parameter in inspect.signature(function).parameters.values()
    )

    mode: Any = {**_PRANGE_ONLY, "prange": True} if parallel else False

    def build(cached: bool) -> Callable[..., Any]:
        jit = numba.njit(parallel=mode, nogil=True, cache=cached, **_OPTIONS)
        dispatcher = jit(renamed)
        try:
            dispatcher.compile(signature)
        except NumbaError:
            raise
        except Exception:  # a cache file that is empty or cut short
            dispatcher.recompile()  # empties this kernel's cache
            dispatcher.compile(signature)
        dispatcher.disable_compile()
        return dispatcher

    with status_line() as show, install_listener("numba:compile", _Notice(show)):
        try:
            return build(cached=True)
        except (RuntimeError, OSError):  # nowhere to write a cache
            return build(cached=False)


class _Notice(Listener):
    """Says why the user waits. Numba calls it only if a kernel is not cached."""

    def __init__(self, show: Callable[[str], None]) -> None:
        self._show = show

    def on_start(self, event: Event) -> None:
        name = event.data["dispatcher"].__name__.strip("_")
        self._show(f"sklearn_linked: compiling {name}, for the first run only")

    def on_end(self, event: Event) -> None:
        pass


def kernel(function: _Function) -> _Function:
    """Compile `function` on its first call, with `prange` loops in parallel.

    Call it inside `kernel_threads`. Its result must not depend on the thread count.
    """
    has_parallel_loop = "prange" in function.__code__.co_names

    @wraps(function)
    def call(*arguments: Any) -> Any:
        if not has_parallel_loop or must_run_serially():
            return _compile(function, False)(*arguments)
        compiled = _compile(function, True)
        with kernel_turn():
            return compiled(*arguments)

    return cast(_Function, call)
