"""Node names, and finding a node by its name."""

import itertools
import re
from collections import Counter
from collections.abc import Hashable, Iterable
from dataclasses import dataclass
from functools import cached_property
from numbers import Integral
from typing import Any, TypeAlias, cast

import numpy as np
from numpy.typing import ArrayLike

from .._utils.sparse import read_only, refuse_masked

NamesLike: TypeAlias = Hashable | Iterable[Hashable] | ArrayLike
# Only such text survives the trip to int64 and back: 007, +7 and 1e5 do not.
PLAIN_INTEGER = re.compile(r"0|-?[1-9][0-9]{0,17}")


def as_names(given: NamesLike) -> np.ndarray:
    """Return a 1-D array of names: int64 if they are all integers, else objects."""
    names: Iterable = [given]
    if np.iterable(given) and not isinstance(given, str | bytes):
        names = cast(Iterable, given)
    refuse_masked(names, "node names")
    if hasattr(names, "to_numpy"):
        names = names.to_numpy()
    if isinstance(names, np.ndarray):
        _refuse_rounded_ids(names)
        if names.ndim > 1:
            raise ValueError(f"Node names must be 1-D; got shape {names.shape}.")
        if np.can_cast(names.dtype, np.int64) and names.dtype != bool:
            return names.astype(np.int64)
        names = names.tolist() if names.dtype.kind in "UT" else names
    values = [
        name.item() if isinstance(name, np.number | np.str_ | np.bool_) else name
        for name in names
    ]
    if all(type(name) is int and abs(name) < 2**63 for name in values):
        return np.array(values, dtype=np.int64)
    return np.fromiter(values, dtype=object, count=len(values))


def _refuse_rounded_ids(names: np.ndarray) -> None:
    """Refuse floats so large that neighboring integers have merged."""
    if names.dtype.kind != "f":
        return
    exact_below = 2.0 ** (np.finfo(names.dtype).nmant + 1)
    if (np.abs(names) >= exact_below).any():
        raise ValueError(
            f"The node names are {names.dtype}, which cannot tell ids from "
            f"{exact_below:,.0f} on apart. Load them as integers or as text."
        )


def is_missing(name: object) -> bool:
    """Tell whether a value is None, NaN, NaT or pandas.NA."""
    # pandas.NA compares as NA, which is not False either.
    differs = name != name
    return name is None or (differs is not False and differs is not np.False_)


class _Lookup:
    """Positions by name within one node set."""

    def __init__(self, names: np.ndarray, positions: np.ndarray) -> None:
        self.by_name: dict[Hashable, int] | None = None
        if names.dtype == object or not len(names):
            self.by_name = dict(zip(names.tolist(), positions.tolist(), strict=True))
            self.is_unique = len(self.by_name) == len(names)
        else:
            order = np.argsort(names, kind="stable")
            self.names, self.positions = names[order], positions[order]
            self.is_unique = bool((self.names[1:] != self.names[:-1]).all())

    def find(self, names: np.ndarray) -> np.ndarray:
        if self.by_name is not None:
            found = (self.by_name.get(name, -1) for name in names.tolist())
            return np.fromiter(found, dtype=np.int32, count=len(names))
        is_match = np.ones(len(names), dtype=bool)
        if names.dtype == object:
            is_match[:] = [_is_whole_number(name) for name in names]
            names = np.where(is_match, names, 0).astype(np.int64)
        slots = np.searchsorted(self.names, names).clip(max=len(self.names) - 1)
        is_match &= self.names[slots] == names
        return np.where(is_match, self.positions[slots], -1).astype(np.int32)


def respelled(name: object) -> object:
    """Return "7" for 7, and 7 for "7": one text id in a file makes text of them all."""
    if isinstance(name, str) and PLAIN_INTEGER.fullmatch(name):
        return int(name)
    return str(name) if type(name) is int else name


def _is_whole_number(name: object) -> bool:
    if isinstance(name, float):
        return name.is_integer() and abs(name) < 2**53
    return (
        isinstance(name, Integral) and type(name) is not bool and abs(int(name)) < 2**63
    )


@dataclass(frozen=True, eq=False)
class Nodes:
    """The names of a graph's nodes and, with two node sets, each one's side (0, 1)."""

    names: np.ndarray
    sides: np.ndarray | None = None

    def __post_init__(self) -> None:
        self.names.flags.writeable = False
        if self.sides is not None:
            object.__setattr__(self, "sides", read_only(self.sides.astype(np.int8)))

    @classmethod
    def checked(
        cls, names: NamesLike, n_nodes: int, sides: np.ndarray | None = None
    ) -> "Nodes":
        """Build from a user's names (None: positions), one for each node."""
        if names is None:
            return cls(np.arange(n_nodes, dtype=np.int64), sides)
        nodes = cls(as_names(names), sides)
        if len(nodes) != n_nodes:
            raise ValueError(f"Got {len(nodes)} names for {n_nodes} nodes.")
        if nodes.names.dtype == object and any(map(is_missing, nodes.names)):
            raise ValueError("A node name is missing (None or NaN). Name every node.")
        for side, lookup in enumerate(nodes._lookups):
            if not lookup.is_unique:
                counts = Counter(nodes.names[nodes.sets[side]].tolist())
                raise ValueError(
                    f"Node names must be unique, but {counts.most_common(1)[0][0]!r} "
                    "is repeated. Merge or rename those nodes."
                )
        return nodes

    def __len__(self) -> int:
        return len(self.names)

    def take(self, rows: np.ndarray) -> "Nodes":
        """Return the nodes at these positions."""
        return Nodes(self.names[rows], None if self.sides is None else self.sides[rows])

    @cached_property
    def sets(self) -> list[np.ndarray]:
        """The positions of each node set: one list, or two."""
        if self.sides is None:
            return [read_only(np.arange(len(self), dtype=np.int32))]
        masks = self.sides == 0, self.sides == 1
        return [read_only(np.flatnonzero(mask).astype(np.int32)) for mask in masks]

    @cached_property
    def _lookups(self) -> list[_Lookup]:
        return [_Lookup(self.names[positions], positions) for positions in self.sets]

    @cached_property
    def name_ranks(self) -> np.ndarray:
        """Each node's place if sorted by name, with 7 and "7" among the integers."""
        keys: Any = self.names
        if keys.dtype == object:
            names = (respelled(x) if isinstance(x, str) else x for x in keys.tolist())
            keys = [(0, x) if type(x) is int else (1, str(x)) for x in names]
            return np.argsort(sorted(range(len(keys)), key=keys.__getitem__))
        return keys.argsort().argsort()

    @cached_property
    def sides_share_names(self) -> bool:
        """Whether some name stands for a node in each of two sets."""
        if self.sides is None:
            return False
        return bool((self._lookups[0].find(self.names[self.sets[-1]]) >= 0).any())

    def find(self, names: np.ndarray, side: int = 0, exact: bool = False) -> np.ndarray:
        """Return the positions of `names` on one side, with -1 for the unknown.

        Unless `exact`, 7 and "7" stand for each other where no node has the very name.
        """
        lookup = self._lookups[0 if self.sides is None else side]
        found = lookup.find(names)
        if exact or object not in (names.dtype, self.names.dtype):
            return found
        rows = np.flatnonzero(found < 0)
        if not len(rows):
            return found
        found[rows] = lookup.find(as_names(map(respelled, names[rows].tolist())))
        return found

    def find_given(self, names: np.ndarray, side: int | None) -> np.ndarray:
        """Like `find`; None means the first set, or either if they share no name."""
        if side is not None or self.sides is None or self.sides_share_names:
            return self.find(names, side or 0)
        found = np.full(len(names), -1, np.int32)
        for exact, searched in itertools.product((True, False), (0, 1)):
            missing = np.flatnonzero(found < 0)
            found[missing] = self.find(names[missing], searched, exact)
        return found

    def extended(self, new: "Nodes") -> "Nodes":
        """Append unknown nodes, whose integer names take the type of their set's."""
        if not len(new):
            return self
        names = new.names.tolist()
        if len(self) and object in (self.names.dtype, new.names.dtype):
            kinds = [{*map(type, self.names[part[:1]].tolist())} for part in self.sets]
            sides = np.zeros(len(new), int) if new.sides is None else new.sides
            taken = set(names)
            # If the new graph has both 7 and "7", they stay two nodes.
            is_free = self.match(new) < 0
            for row, other_spelling in enumerate(map(respelled, names)):
                is_usable = is_free[row] and other_spelling not in taken
                if is_usable and type(other_spelling) in kinds[sides[row]]:
                    names[row] = other_spelling
        joined = np.concatenate([self.names, as_names(names)])
        if self.sides is None or new.sides is None:
            return Nodes(joined)
        return Nodes(joined, np.concatenate([self.sides, new.sides]))

    def with_unnamed(self, sides: np.ndarray) -> "Nodes":
        """Append a node on each of these `sides`, with a name that no other has."""
        if self.names.dtype != object and (last := self.names.max(initial=0)) < 2**62:
            fresh = last + 1 + np.arange(len(sides))
        else:
            fresh = as_names(object() for _ in sides)
        names = np.concatenate([self.names, fresh])
        return Nodes(
            names, None if self.sides is None else np.append(self.sides, sides)
        )

    def match(self, other: "Nodes") -> np.ndarray:
        """Return the position here of each of `other`'s nodes, or -1."""
        if (self.sides is None) != (other.sides is None):
            raise ValueError(
                "One graph has two node sets and the other has one, so their nodes "
                "cannot be matched. Build both graphs in the same way."
            )
        if other is self:
            return np.arange(len(self), dtype=np.int32)
        found = self.find(other.names, 0)
        if other.sides is not None:
            second = other.sets[-1]
            found[second] = self.find(other.names[second], 1)
        if other.names.dtype == object:  # it may hold 7 and "7" as two nodes
            positions, counts = np.unique(found[found >= 0], return_counts=True)
            rows = np.flatnonzero(np.isin(found, positions[counts > 1]))
            found[rows[self.names[found[rows]] != other.names[rows]]] = -1
        return found

    def positions(self, names: NamesLike, side: int | None = None) -> np.ndarray:
        """Return the positions of a user's names by `find_given`, or refuse them."""
        if side not in (None, 0, 1):
            raise ValueError(f"side must be 0, 1 or None; got {side!r}.")
        names = as_names(names)
        found = self.find_given(names, side)
        if (found < 0).any():
            unknown = names[found < 0]
            raise ValueError(
                f"Unknown node(s) {unknown[:5].tolist()} ({len(unknown)} in all). "
                f"Nodes go by name, such as {self.names[:3].tolist()}. To ask a model "
                "about nodes that arrived after fit, pass graph=."
            )
        return found
