"""Seeds, starting weights, and the batches and learning rate of each pass."""

from collections.abc import Iterator

import numpy as np
from sklearn.utils import check_random_state

from .._kernels.products import aligned_empty
from .._utils.typing import Seed


def make_rng(random_state: Seed, n_epochs_done: int = 0) -> np.random.Generator:
    """Return a generator seeded from scikit-learn's `random_state`.

    It depends on `n_epochs_done`, so that no `partial_fit` replays an earlier call.
    """
    seed = check_random_state(random_state).randint(2**31 - 1)
    return np.random.default_rng([seed, n_epochs_done] if n_epochs_done else seed)


def draw_seed(rng: np.random.Generator) -> int:
    """Return a seed for a kernel's random stream."""
    return int(rng.integers(2**62))


def initial_weights(
    n_rows: int, width: int, spread: float, rng: np.random.Generator
) -> np.ndarray:
    """Return small random weights of the given standard deviation."""
    weights = rng.random(dtype=np.float32, out=aligned_empty(n_rows, width))
    weights -= 0.5
    weights *= spread * 12**0.5
    return weights


class Schedule:
    """Shuffled batches of `rows`, at a rate that falls linearly to zero."""

    def __init__(
        self, rows: np.ndarray, batch_size: int, n_epochs: int, rate: float
    ) -> None:
        self.rows = rows.astype(np.int32)
        self.n_batches = -(-len(rows) // batch_size)
        self.n_epochs = n_epochs
        self.rate = rate

    def batches(
        self, index: int, rng: np.random.Generator
    ) -> Iterator[tuple[np.ndarray, float]]:
        """Yield the rows and learning rate of each batch of pass number `index`."""
        parts = np.array_split(rng.permutation(self.rows), self.n_batches)
        for step, rows in enumerate(parts):
            done = (index + step / self.n_batches) / self.n_epochs
            yield rows, self.rate * (1 - done)
