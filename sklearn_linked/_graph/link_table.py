"""Links or events as rows, and the integer keys that identify them."""

from typing import NamedTuple

import numpy as np

# A link's key packs two positions of 29 bits and a type of 5.
_POSITION_BITS = 29
MAX_LINK_TYPES = 32


class LinkTable(NamedTuple):
    """One row a link or an event, by node position. `types` index the type names."""

    sources: np.ndarray
    targets: np.ndarray
    weights: np.ndarray
    times: np.ndarray | None = None
    types: np.ndarray | None = None

    @classmethod
    def concat(cls, tables: "list[LinkTable]") -> "LinkTable":
        """Return the rows of all tables; a column that any lacks is left out."""
        columns = [
            None if any(part is None for part in parts) else np.concatenate(parts)
            for parts in zip(*tables, strict=True)
        ]
        return cls(*columns)  # type: ignore[arg-type]

    @property
    def n_rows(self) -> int:
        """The number of rows."""
        return len(self.sources)

    @property
    def type_codes(self) -> np.ndarray:
        """Each row's type, which is 0 in a graph without types."""
        return np.zeros(self.n_rows, np.int8) if self.types is None else self.types

    def take(self, rows: np.ndarray | slice) -> "LinkTable":
        """Return these rows."""
        columns = [None if column is None else column[rows] for column in self]
        return LinkTable(*columns)  # type: ignore[arg-type]

    def of_type(self, link_type: int | None) -> "LinkTable":
        """Return the rows of one type, or with None all."""
        if link_type is None or self.types is None:
            return self
        return self.take(self.types == link_type)

    def renumbered(self, positions: np.ndarray) -> "LinkTable":
        """Return the rows with each node replaced by its entry in `positions`."""
        return self._replace(
            sources=positions[self.sources], targets=positions[self.targets]
        )

    def flipped(self, is_flipped: np.ndarray | bool = True) -> "LinkTable":
        """Return the rows with the ends of some, or all, swapped."""
        return self._replace(
            sources=np.where(is_flipped, self.targets, self.sources),
            targets=np.where(is_flipped, self.sources, self.targets),
        )

    def both_ways(self) -> "LinkTable":
        """Return the rows, followed by the same with their ends swapped."""
        return LinkTable.concat([self, self.flipped()])

    def keys(self, directed: bool) -> np.ndarray:
        """Return one int64 a row, equal where two rows stand for the same link."""
        first, second = self.sources, self.targets
        if not directed:
            first, second = np.minimum(first, second), np.maximum(first, second)
        keys = (first.astype(np.int64) << _POSITION_BITS) | second
        if self.types is not None:
            keys |= self.types.astype(np.int64) << 2 * _POSITION_BITS
        return keys

    def n_zero_totals(self) -> int:
        """Count the ordered pairs whose weights add up to zero, which is no link."""
        if self.weights.min(initial=1) > 0:
            return 0
        keys = self.keys(directed=True)
        may_cancel = is_among(keys, np.sort(keys[self.weights <= 0]))
        places = np.unique(keys[may_cancel], return_inverse=True)[1]
        totals = np.bincount(places, self.weights[may_cancel])
        return int(np.count_nonzero(totals == 0))


def pair_keys(
    first: np.ndarray, second: np.ndarray, directed: bool = False
) -> np.ndarray:
    """Return one int64 a pair of positions; unless `directed`, the same either way."""
    if not directed:
        first, second = np.minimum(first, second), np.maximum(first, second)
    return (first.astype(np.int64) << 32) | second


def key_ends(keys: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Undo `pair_keys`."""
    return (keys >> 32).astype(np.int32), (keys & 0xFFFFFFFF).astype(np.int32)


def hash_keys(keys: np.ndarray) -> np.ndarray:
    """Hash integers one to one. Users' folds depend on it: never change it."""
    z = keys.astype(np.uint64)
    for multiplier in (0xFF51AFD7ED558CCD, 0xC4CEB9FE1A85EC53):
        z = (z ^ (z >> np.uint64(33))) * np.uint64(multiplier)
    return z ^ (z >> np.uint64(33))


def is_among(keys: np.ndarray, sorted_keys: np.ndarray) -> np.ndarray:
    """Tell which of `keys` are in `sorted_keys`."""
    if not len(sorted_keys):
        return np.zeros(len(keys), dtype=bool)
    slots = np.searchsorted(sorted_keys, keys).clip(max=len(sorted_keys) - 1)
    return sorted_keys[slots] == keys
