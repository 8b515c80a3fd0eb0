"""Decorators that compile kernels, and the argument types they accept.

A kernel's annotations are its one numba signature, so it compiles once whatever the
caller's index width or read-only flags. Arrays must be C-contiguous. A parallel kernel
is compiled as serial code, and one shared launcher runs it on the threads.
"""

import gc
import hashlib
import inspect
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache, wraps
from pathlib import Path
from types import FunctionType
from typing import Annotated, Any, Concatenate, ParamSpec, TypeVar, cast

import numba
import numpy as np
from llvmlite.binding import add_symbol
from numba import types
from numba.core.dispatcher import Dispatcher
from numba.core.errors import NumbaError
from numba.core.event import Event, Listener, install_listener
from numba.extending import register_jitable

from .._utils.progress import status_line
from .pointers import PART, address_of, bind, call, caller_of
from .threads import kernel_turn, report_late_thread, threads_for_call

_Function = TypeVar("_Function", bound=Callable[..., Any])
_Arguments = ParamSpec("_Arguments")
_Built = TypeVar("_Built")


def _reads(dtype: Any, ndim: int, layout: Any = "C") -> Any:
    return types.Array(dtype, ndim, layout, readonly=True)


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
StridedMatrix = Annotated[np.ndarray, _reads(types.float32, 2, "A")]
OutIndices = Annotated[np.ndarray, types.int32[::1]]
OutIndexMatrix = Annotated[np.ndarray, types.int32[:, ::1]]
OutVector = Annotated[np.ndarray, types.float32[::1]]
OutMatrix = Annotated[np.ndarray, types.float32[:, ::1]]
OutDoubleMatrix = Annotated[np.ndarray, types.float64[:, ::1]]
OutStridedMatrix = Annotated[np.ndarray, types.float32[:, :]]
# A thread's index, the number of threads, and where its scratch arrays are listed.
Part = Annotated[tuple[int, int, int], PART]

# Loops vectorize only without the division check. NaN and infinity keep their
# meaning, so divergence stays visible and minus infinity can mask a score.
_OPTIONS: dict[str, Any] = {
    "error_model": "numpy",
    "fastmath": {"nsz", "arcp", "contract", "reassoc"},
    "no_cfunc_wrapper": True,
    "_nrt": False,  # no reference counts; see scratch.py
}
# Only the explicit loop runs in parallel, which also shortens compilation.
_PRANGE_ONLY = {"prange": True} | dict.fromkeys(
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
    # Nothing in these two is compiled, so an edit there keeps the cache.
    plain = "pool.py", "threads.py"
    content = b"".join(p.read_bytes() for p in sources if p.name not in plain)
    return hashlib.sha256(content).hexdigest()[:8]


def _link_subroutines(function: Any) -> None:
    """Compile or load each subroutine that a function or its helpers call."""
    for name in function.__code__.co_names:
        used = function.__globals__.get(name)
        if isinstance(used, Dispatcher):
            _link_subroutines(used.py_func)
        elif hasattr(used, "link"):
            used.link()


def _compile(function: Any, name: str, signature: Any, **options: Any) -> Any:
    _link_subroutines(function)
    # Numba's cache goes by name and sees neither options nor edits to the shared
    # helpers, so these go into the name of a copy.
    renamed = FunctionType(function.__code__, function.__globals__, name)
    renamed.__qualname__ = f"{name}_{_helpers_digest()}"

    def build(cached: bool) -> Any:
        jit = numba.njit(nogil=True, cache=cached, **_OPTIONS, **options)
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

    with (
        status_line() as show,
        install_listener("numba:compile", _Notice(show)),
        _without_garbage_collection(),
    ):
        try:
            return build(cached=True)
        except (RuntimeError, OSError):  # nowhere to write a cache
            return build(cached=False)


@contextmanager
def _without_garbage_collection() -> Iterator[None]:
    """Numba makes so many objects that collecting would take a tenth of its time."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


class _Notice(Listener):
    """Says why the user waits. Numba calls it only if a kernel is not cached."""

    def __init__(self, show: Callable[[str], None]) -> None:
        self._show = show

    def on_start(self, event: Event) -> None:
        name = event.data["dispatcher"].__name__.rpartition(".")[2].strip("_")
        self._show(f"sklearn_linked: compiling {name}, for the first run only")

    def on_end(self, event: Event) -> None:
        pass


def _signature(function: Any) -> tuple:
    parameters = inspect.signature(function).parameters.values()
    return tuple(parameter.annotation.__metadata__[0] for parameter in parameters)


def _once(build: Callable[[], _Built]) -> Callable[[], _Built]:
    """Keep what `build` first returns, even if two threads ask at the same time."""
    built: dict[None, _Built] = {}
    return lambda: built[None] if built else built.setdefault(None, build())


def subroutine(function: _Function) -> _Function:
    """Compile a large function once, where a `helper` is copied into each caller."""
    name, arguments = function.__name__, _signature(function)
    annotation = function.__annotations__["return"]
    returned = types.none if annotation is None else annotation.__metadata__[0]
    symbol, signature = f"{function.__module__}.{name}", returned(*arguments)
    body = _once(lambda: _compile(function, name, signature, no_cpython_wrapper=True))
    caller = caller_of(symbol, returned, arguments)
    caller.link = _once(lambda: add_symbol(symbol, address_of(body())))
    return cast(_Function, caller)


def kernel(function: _Function) -> _Function:
    """Compile `function` on its first call. It runs on the calling thread."""
    name, signature = function.__name__, _signature(function)
    compiled = _once(lambda: _compile(function, name, signature))

    @wraps(function)
    def run(*arguments: Any) -> Any:
        return compiled()(*arguments)

    return cast(_Function, run)


@helper
def share(part: Any, count: Any) -> range:
    """Return the piece of `range(count)` that falls to one thread."""
    index, n_parts, _ = part
    # Rounding up gives the calling thread, which has part 0, the first item.
    start = (count * index + n_parts - 1) // n_parts
    return range(start, (count * (index + 1) + n_parts - 1) // n_parts)


@helper
def interleaved(part: Any, count: Any) -> range:
    """Like `share`, but threads take turns, which evens out rows of unequal cost."""
    index, n_parts, _ = part
    return range(index, count, n_parts)


# How a part went. The first one is marked late if another had not begun by its end, or
# if all others had ended before it began.
_UNDONE, _STARTED, _DONE, _LATE = range(4)


@register_jitable
def _count(states: np.ndarray, state: int) -> int:
    total = 0
    for index in range(len(states)):  # NumPy's reductions take long to compile
        total += states[index] == state
    return total


def _launch(function: Int, frame: Int, states: OutIndices) -> None:
    """Run one part for each of `states`, and record there how it went."""
    n_parts = len(states)
    for index in numba.prange(n_parts):
        is_last = _count(states, _DONE) == n_parts - 1
        states[index] = _STARTED
        if call(function, (frame, np.int64(index), n_parts)):
            states[index] = _UNDONE
        elif index == 0 and (is_last or _count(states, _UNDONE)):
            states[index] = _LATE
        else:
            states[index] = _DONE


def _enter(launch: int, body: int, states: np.ndarray, arguments: tuple) -> None:
    function, frame = bind(body, arguments)
    call(launch, (function, frame, states))


def _launcher(name: str, **options: Any) -> Callable[[], int]:
    signature = _signature(_launch)
    compiled = _once(lambda: _compile(_launch, name, signature, **options))
    return _once(lambda: address_of(compiled()))


_serial_launcher = _launcher("serial_launch")
_parallel_launcher = _launcher("parallel_launch", parallel=_PRANGE_ONLY.copy())


def parallel_kernel(
    function: Callable[Concatenate[Part, _Arguments], None],
) -> Callable[_Arguments, None]:
    """Compile `function` on its first call, and run it on every thread at once.

    Callers leave out the first argument, with which each thread finds its work:
    ``for row in share(part, n_rows)``. Call it inside `kernel_threads`. Its result
    must not depend on the thread count, which may change from call to call.
    """
    name, signature = function.__name__, _signature(function)
    own = types.intp, types.intp, types.int32[::1], types.Tuple(signature[1:])
    body = _once(lambda: _compile(function, name, signature, no_cpython_wrapper=True))
    address = _once(lambda: address_of(body()))
    entry_name = f"{function.__module__}.{name}"
    entry = _once(lambda: _compile(_enter, entry_name, own))

    @wraps(function)
    def run(*arguments: Any) -> None:
        n_threads, enter, target = threads_for_call(), entry(), address()
        states = np.zeros(n_threads, np.int32)
        if n_threads == 1:
            enter(_serial_launcher(), target, states, arguments)
        else:
            launch = _parallel_launcher()
            with kernel_turn(n_threads):
                started = time.perf_counter()
                enter(launch, target, states, arguments)
            if states[0] == _LATE:
                report_late_thread(time.perf_counter() - started)
        if _UNDONE in states.tolist():  # allocations are all that can raise
            raise MemoryError(f"The kernel {name} ran out of memory.")

    return cast(Callable[_Arguments, None], run)
