"""Drawing the few columns that stand for all in a batch's negative phase."""

import numpy as np

_GOLDEN = (5**0.5 - 1) / 2
# Searching for many draws at once, in order, is several times quicker for each.
_DRAWS_AHEAD = 128


class ColumnSampler:
    """Draws `size` distinct `columns`, each with a chance set by its frequency.

    Draws are evenly spaced and shift by the golden ratio, so every column returns at
    steady intervals. That is unbiased, and far less noisy than independent draws.
    """

    def __init__(
        self,
        columns: np.ndarray,
        frequencies: np.ndarray,
        size: int,
        rng: np.random.Generator,
    ) -> None:
        self.is_exact = len(columns) <= size
        order = np.arange(len(columns))
        chances = np.ones(len(columns))
        if not self.is_exact:
            order = rng.permutation(order)
            chances = _inclusion_chances(frequencies[order].astype(float), size)
        self._columns = columns[order].astype(np.int32)
        self._weights = (1 / chances).astype(np.float32)
        self._ends = np.cumsum(chances)
        self._size = min(size, len(columns))
        self._shift = rng.random()
        self._slots = np.empty((0, self._size), np.intp)

    def draw(self, count: int = 1) -> tuple[np.ndarray, np.ndarray]:
        """Return `count` rows of columns, and how many columns each stands for."""
        if self.is_exact:
            slots = np.tile(np.arange(self._size), (count, 1))
        else:
            if len(self._slots) < count:
                more = self._next_slots(max(count, _DRAWS_AHEAD))
                self._slots = np.vstack([self._slots, more])
            slots, self._slots = self._slots[:count], self._slots[count:]
        return self._columns[slots], self._weights[slots]

    def _next_slots(self, count: int) -> np.ndarray:
        """Return the places of the next draws' columns, a row for each draw."""
        # Each column covers a stretch of a line, as long as its chance.
        starts = (self._shift + _GOLDEN * np.arange(1, count + 1)) % 1
        self._shift = starts[-1]
        points = np.arange(self._size)[:, None] + np.sort(starts)
        slots = np.searchsorted(self._ends[:-1], points, "right")
        return slots.T[starts.argsort().argsort()]  # back in the order of the draws


def _inclusion_chances(frequencies: np.ndarray, size: int) -> np.ndarray:
    """Return chances proportional to frequency, capped at 1, that sum to `size`."""
    descending = np.sort(frequencies)[::-1]
    rest = np.cumsum(descending[::-1])[::-1][:size]
    scales = (size - np.arange(size)) / rest
    first_uncapped = np.argmax(scales * descending[:size] <= 1 + 1e-12)
    return np.minimum(1, scales[first_uncapped] * frequencies)
