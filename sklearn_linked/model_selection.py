"""Cross-validation forward in time."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import pairwise
from numbers import Integral
from typing import Any

import numpy as np
from sklearn.model_selection import BaseCrossValidator

from ._database import Rows

__all__ = ["HorizonSplit"]

# Rows with more distinct times than this are split into blocks of time.
_MAX_CUTOFFS = 30


class HorizonSplit(BaseCrossValidator):
    """Test on later cutoffs, and train on the rows whose horizon had ended by then.

    Each of the last `n_splits` cutoffs is a test set. If the rows have many times, as
    events do, neighboring times are joined until a test set holds about a tenth of the
    rows. Rows without a horizon train if they are earlier than the test set.

    Parameters
    ----------
    n_splits : int, default=3
        The number of test sets.

    Examples
    --------
    >>> import pandas as pd
    >>> from sklearn_linked import Database
    >>> from sklearn_linked.model_selection import HorizonSplit
    >>> shops = pd.DataFrame({"opened": [0]})
    >>> db = Database({"shops": shops}, times={"shops": "opened"})
    >>> X = db.rows("shops", [0, 0, 0, 0], at=[10, 20, 30, 40], horizon=15)
    >>> [(train.tolist(), test.tolist()) for train, test in HorizonSplit(2).split(X)]
    [([0], [2]), ([0, 1], [3])]
    """

    n_splits: int

    def __init__(self, n_splits: int = 3) -> None:
        if not isinstance(n_splits, Integral) or n_splits < 1:
            raise ValueError(f"n_splits must be a positive integer; got {n_splits!r}.")
        self.n_splits = n_splits

    def get_n_splits(self, X: Any = None, y: Any = None, groups: Any = None) -> int:
        """Return the number of splits.

        Parameters
        ----------
        X, y, groups : object
            Ignored.

        Returns
        -------
        int
            `n_splits`.

        Examples
        --------
        >>> from sklearn_linked.model_selection import HorizonSplit
        >>> HorizonSplit().get_n_splits()
        3
        """
        return self.n_splits

    def split(
        self, X: Rows, y: Any = None, groups: Any = None
    ) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """Generate the training and test rows, the earliest test set first.

        Parameters
        ----------
        X : Rows
            Rows with times, from :meth:`~sklearn_linked.Database.targets` or
            :meth:`~sklearn_linked.Database.rows`.
        y, groups : object
            Ignored.

        Yields
        ------
        train, test : ndarray of int
            Positions in `X`.

        Examples
        --------
        >>> import pandas as pd
        >>> from sklearn_linked import Database
        >>> from sklearn_linked.model_selection import HorizonSplit
        >>> db = Database({"shops": pd.DataFrame({"day": [0]})}, times={"shops": "day"})
        >>> next(HorizonSplit(1).split(db.rows("shops", [0, 0], at=[10, 20])))
        (array([0]), array([1]))
        """
        if not isinstance(X, Rows) or X._query.at is None:
            raise ValueError(
                "HorizonSplit needs rows with times, from db.targets(...) or "
                "db.rows(..., at=...). For a graph's events, use TimeSeriesSplit."
            )
        at, horizon = X._query.at, X._query.horizon or 0.0
        starts = np.unique(at)
        if len(starts) > _MAX_CUTOFFS:
            n_blocks = max(10, 2 * self.n_splits)
            shares = np.arange(n_blocks) / n_blocks
            starts = np.unique(np.quantile(at, shares, method="lower"))
        # Cutoffs that step back by a fractional horizon differ from it by rounding.
        known_from = X._query.store.clock.after(at, horizon) - 1e-12 * horizon
        starts = starts[1:][starts[1:] >= known_from.min(initial=np.inf)]
        if len(starts) < self.n_splits:
            raise ValueError(
                f"n_splits={self.n_splits}, but only {len(starts)} cutoff(s) come "
                "after the first one's horizon. Lower n_splits, or add cutoffs."
            )
        bounds = np.append(starts[-self.n_splits :], np.inf)
        for start, stop in pairwise(bounds):
            train = np.flatnonzero((at < start) & (known_from <= start))
            yield train, np.flatnonzero((at >= start) & (at < stop))
