"""Running independent batches side by side, each on a thread of its own."""

from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

from .threads import kernel_threads, thread_count

_Batch = TypeVar("_Batch")
_Result = TypeVar("_Result")

# With fewer batches, threads would stand idle at the end for too long.
_MIN_BATCHES_PER_THREAD = 4


def map_batches(
    function: Callable[[_Batch], _Result], batches: Iterable[_Batch]
) -> list[_Result]:
    """Return `function` of each batch, in order. Call it inside `kernel_threads`.

    Sharing out whole batches beats sharing out each kernel: the NumPy code between the
    kernels runs in parallel too, and no thread waits for another.
    """
    batches, n_threads = list(batches), thread_count()
    if n_threads == 1 or len(batches) < _MIN_BATCHES_PER_THREAD * n_threads:
        return list(map(function, batches))

    results = {0: function(batches[0])}  # alone, since it fills the shared caches
    waiting = iter(range(1, len(batches)))

    def work() -> None:
        try:
            with kernel_threads(1):
                for index in waiting:
                    results[index] = function(batches[index])
        finally:
            list(waiting)  # empties the queue, so that an error stops the others too

    # The caller works too, since each new thread keeps memory of its own.
    with ThreadPoolExecutor(n_threads - 1) as pool:
        others = [pool.submit(work) for _ in range(n_threads - 1)]
        work()
    for other in others:
        other.result()
    return [results[index] for index in range(len(batches))]
