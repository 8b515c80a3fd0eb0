"""Each parent's children in time order, and statistics over windows of them."""

from typing import NamedTuple

import numpy as np
import scipy.sparse as sp

from .._kernels import scratch
from .._kernels.heap import lower_bound
from .._kernels.jit import (
    DoubleVector,
    IndexMatrix,
    Indices,
    Int,
    OutIndices,
    OutMatrix,
    Part,
    kernel,
    parallel_kernel,
    share,
)
from .clock import Clock
from .store import Store, cached

# Steps down from a parent, each a child table and its foreign key.
Path = tuple[tuple[str, str], ...]
STATISTICS = "sum", "mean", "std", "min", "max"


class History(NamedTuple):
    """Group g's rows are ``order[indptr[g]:indptr[g + 1]]``, which have `times`.

    Within a group they are sorted by `known_times`, after which a row is visible. A
    position in `order` is called a slot.
    """

    order: np.ndarray
    indptr: np.ndarray
    times: np.ndarray
    known_times: np.ndarray

    @classmethod
    def of(
        cls,
        groups: np.ndarray,
        times: np.ndarray,
        n_groups: int,
        known_times: np.ndarray | None = None,
    ) -> "History":
        """Index rows by group and time. Rows of a negative group are left out."""
        known_times = times if known_times is None else known_times
        order = np.argsort(known_times, kind="stable").astype(np.int32)
        order = order[groups[order] >= 0]
        # Building a sparse matrix is a stable counting sort.
        places = groups[order], np.arange(len(order))
        matrix = sp.csr_array((order, places), shape=(n_groups, len(order)))
        order, indptr = matrix.data, matrix.indptr.astype(np.int32)
        ordered = times[order]
        known_times = ordered if known_times is times else known_times[order]
        return cls(order, indptr, ordered, known_times)

    def find(self, groups: np.ndarray, at: np.ndarray) -> np.ndarray:
        """Return the slot of each group's first row that is not before `at`."""
        slots = np.empty(len(groups), np.int32)
        at = np.ascontiguousarray(at)
        bounds = self.indptr[groups], self.indptr[groups + 1]
        _search(self.known_times, *bounds, at, slots)
        return slots

    def latest(
        self, groups: np.ndarray, at: np.ndarray, n: int
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return each query's n latest rows, as arrays of query indices and of rows."""
        stops = self.find(groups, at)
        sizes = np.minimum(stops - self.indptr[groups], n)
        owners = np.repeat(np.arange(len(groups)), sizes)
        slots = np.arange(len(owners)) + np.repeat(stops - np.cumsum(sizes), sizes)
        return owners, self.order[slots]


@cached
def history(store: Store, path: Path) -> History:
    """Index the rows at the end of a path by their ancestor at its start."""
    groups, times, known_times = _ancestors(store, path)
    top = store.tables[path[0][0]].keys[path[0][1]].parent
    return History.of(groups, times, store.tables[top].n_rows, known_times)


@cached
def closings(store: Store, path: Path, column: str) -> History:
    """Index the same rows by when they are visible and a column's date has passed."""
    index = history(store, path)
    dates = store.tables[path[-1][0]].columns[column].known_times[index.order]
    times = np.maximum(index.known_times, np.where(np.isnan(dates), np.inf, dates))
    n_groups = len(index.indptr) - 1
    return History.of(
        np.arange(n_groups).repeat(np.diff(index.indptr)), times, n_groups
    )


def _ancestors(store: Store, path: Path) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return the ancestor, time and known time of each row at the end of a path."""
    table, column = path[-1]
    groups = store.tables[table].keys[column].positions
    times = store.times(table, column)
    known_times = store.known_times(table, column)
    if len(path) == 1:
        return groups, times, known_times
    above, above_times, above_known_times = _ancestors(store, path[:-1])
    parents = np.maximum(groups, -1)
    return (
        np.append(above, -1)[parents],
        np.maximum(times, np.append(above_times, np.inf)[parents]),
        np.maximum(known_times, np.append(above_known_times, np.inf)[parents]),
    )


class Windows(NamedTuple):
    """The slots that some queries read, and each query's windows among those slots.

    `order` sorts the queries by group and time. `bounds` has one row per query: where
    its group begins, where its past ends, and where each window starts.
    """

    shifts: np.ndarray
    sizes: np.ndarray
    order: np.ndarray
    bounds: np.ndarray

    @classmethod
    def of(
        cls,
        index: History,
        groups: np.ndarray,
        at: np.ndarray,
        lengths: list[float],
        clock: Clock,
    ) -> "Windows":
        """Find the windows of these lengths that end just before `at`."""
        stops = index.find(groups, at)
        order = np.lexsort([stops, groups]).astype(np.int32)
        groups, at, stops = groups[order], at[order], stops[order]
        firsts = index.indptr[groups]
        starts = [index.find(groups, clock.after(at, -length)) for length in lengths]
        is_last = np.append(groups[1:] != groups[:-1], True)
        sizes = (stops - firsts)[is_last]
        shifts = firsts[is_last] - (np.cumsum(sizes) - sizes)
        group_of_query = np.cumsum(is_last) - is_last
        bounds = np.column_stack([firsts, stops, *starts])
        bounds = bounds - shifts[group_of_query, None]
        return cls(shifts, sizes, order, bounds.astype(np.int32))

    def slots(self) -> np.ndarray:
        """Return the slots of the `History` that the queries read."""
        return np.arange(self.sizes.sum()) + np.repeat(self.shifts, self.sizes)

    def counts(self) -> np.ndarray:
        """Return the number of rows, by query and window."""
        counts = np.empty((len(self.order), self.bounds.shape[1] - 2))
        counts[self.order] = self.bounds[:, 1:2] - self.bounds[:, 2:]
        return counts

    def statistics(self, values: np.ndarray) -> np.ndarray:
        """Return the `STATISTICS` of the slots' values, by query, window and statistic.

        Gaps are skipped. "min" and "max" cover the whole past, whatever the window.
        """
        shape = len(self.order), self.bounds.shape[1] - 2, len(STATISTICS)
        found = np.empty(shape, np.float32)
        longest = int((self.bounds[:, 1] - self.bounds[:, 0]).max())
        values = np.ascontiguousarray(values, np.float64)
        flat = found.reshape(len(found), -1)
        _window_statistics(values, self.order, self.bounds, longest, flat)
        return found


@kernel
def _search(
    times: DoubleVector,
    lows: Indices,
    highs: Indices,
    at: DoubleVector,
    out: OutIndices,
) -> None:
    for query in range(len(at)):
        out[query] = lower_bound(times, lows[query], highs[query], at[query])


@parallel_kernel
def _window_statistics(
    part: Part,
    values: DoubleVector,
    order: Indices,
    bounds: IndexMatrix,
    longest: Int,
    out: OutMatrix,
) -> None:
    # Prefix sums restart in each group, so no other row can change even the rounding.
    prefix = scratch.empty(part, (longest + 1, 3), np.float64)
    prefix[0, 0], prefix[0, 1], prefix[0, 2] = 0.0, 0.0, 0.0
    first, done, low, high = -1, 0, np.inf, -np.inf
    for query in share(part, len(order)):
        if bounds[query, 0] != first:
            first, done, low, high = bounds[query, 0], 0, np.inf, -np.inf
        stop = bounds[query, 1] - first
        count, total, squares = prefix[done, 0], prefix[done, 1], prefix[done, 2]
        for slot in range(np.uintp(done), np.uintp(stop)):
            value = values[np.uintp(first) + slot]
            if not np.isnan(value):
                low, high = min(low, value), max(high, value)
                count += 1.0
                total += value
                squares += value * value
            sums = prefix[slot + np.uintp(1)]
            sums[0], sums[1], sums[2] = count, total, squares
        done = stop
        row = order[query]
        for window in range(bounds.shape[1] - 2):
            start = bounds[query, window + 2] - first
            count = prefix[stop, 0] - prefix[start, 0]
            total = prefix[stop, 1] - prefix[start, 1]
            squares = prefix[stop, 2] - prefix[start, 2]
            mean = total / count if count else np.nan
            variance = max(squares / count - mean * mean, 0.0) if count > 1 else np.nan
            out[row, 5 * window] = total
            out[row, 5 * window + 1] = mean
            out[row, 5 * window + 2] = np.sqrt(variance)
            out[row, 5 * window + 3] = low if low <= high else np.nan
            out[row, 5 * window + 4] = high if low <= high else np.nan
