"""The one store of a graph's links, from which matrices, degrees and tables derive."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from functools import cached_property, reduce
from typing import Any, Literal

import numpy as np
import scipy.sparse as sp

from .._utils.sparse import (
    check_matrix,
    empty_csr,
    entry_rows,
    larger_magnitude,
    row_counts,
    signed_power,
    to_canonical_csr,
    undirected,
    with_values,
    wrap_csr,
)
from .link_table import LinkTable, hash_keys, is_among, pair_keys
from .times import ages, decay, without_final_gaps

Direction = Literal["out", "in", "both"]
Matrices = tuple[sp.csr_array, ...]
_ROUNDING_ERROR = 2 * float(np.finfo(np.float32).eps)


@dataclass(frozen=True, eq=False)
class Links:
    """One canonical matrix a link type, with entry (i, j) for the link from i to j.

    Unless `directed`, the matrices are symmetric. An undirected type whose sources and
    targets never overlap has their mask in `source_masks`, which the matrix cannot
    show.

    Links that came as rows keep what is needed to add further rows exactly. A timed
    graph keeps its `events` in time order, with dates in UTC and the name of their
    `time_zone`. An untimed, undirected graph keeps each direction's sums in `one_way`.
    The matrices are these sums, merged by `symmetrize`. A part of a timed graph may be
    `known_until` a time after its own last event, from which ages are then counted.
    Rows without a column of weights, and booleans, count 1: the graph `is_unweighted`.
    """

    matrices: Matrices
    directed: bool = False
    type_names: tuple[Any, ...] | None = None
    source_masks: dict[int, np.ndarray] = field(default_factory=dict)
    events: LinkTable | None = None
    symmetrize: str = "max"
    one_way: Matrices | None = None
    time_zone: str | None = None
    known_until: np.ndarray | None = None
    is_unweighted: bool = False
    _derived: dict[tuple, sp.csr_array] = field(
        default_factory=dict, init=False, repr=False
    )

    @classmethod
    def of(cls, adjacency: sp.csr_array) -> "Links":
        """Wrap one canonical, symmetric matrix."""
        return cls((adjacency,))

    @classmethod
    def empty(cls, n_nodes: int) -> "Links":
        """Return no links among this many nodes."""
        return cls.of(empty_csr((n_nodes, n_nodes)))

    @classmethod
    def from_rows(
        cls,
        rows: LinkTable,
        n_nodes: int,
        *,
        directed: bool = False,
        type_names: tuple[Any, ...] | None = None,
        symmetrize: str = "max",
        time_zone: str | None = None,
    ) -> "Links":
        """Build from a user's rows, which may repeat but hold no self loop."""
        codes = range(0 if directed else len(type_names or ()))
        masks = source_masks((rows.of_type(code)[:2] for code in codes), n_nodes)
        kind = cls((), directed, type_names, masks, None, symmetrize, None, time_zone)
        sums = kind._summed(rows, n_nodes)
        links = replace(kind, matrices=kind._symmetrized(sums, quiet=False))
        if rows.times is None:
            needs_directions = not directed and symmetrize != "sum"
            return replace(links, one_way=sums if needs_directions else None)
        if (rows.times[1:] < rows.times[:-1]).any():
            rows = rows.take(np.argsort(rows.times, kind="stable"))
        return replace(links, events=rows)

    def _summed(self, rows: LinkTable, n_nodes: int) -> Matrices:
        """Add up the rows of each type and direction."""
        matrices = []
        for code in range(self.n_types):
            part = rows.of_type(code)
            entries = part.weights, (part.sources, part.targets)
            summed = sp.csr_array(entries, shape=(n_nodes, n_nodes))
            if part.weights.min(initial=0) < 0:
                sizes = sp.csr_array((np.abs(part.weights), entries[1]), summed.shape)
                summed = without_rounding_errors(summed, sizes)
            matrices.append(check_matrix(summed, "weights"))
        return tuple(matrices)

    def _symmetrized(self, sums: Matrices, quiet: bool = True) -> Matrices:
        """Merge the two directions, if links have none."""
        if self.directed:
            return sums
        return tuple(undirected(part, self.symmetrize, quiet=quiet) for part in sums)

    def __len__(self) -> int:
        n_entries = sum(matrix.nnz for matrix in self.matrices)
        return n_entries if self.directed else n_entries // 2

    @property
    def n_records(self) -> int:
        """The number of events or, without times, of links."""
        return len(self) if self.events is None else self.events.n_rows

    @property
    def n_nodes(self) -> int:
        """The number of nodes."""
        return self.matrices[0].shape[0]

    @property
    def n_types(self) -> int:
        """The number of link types; 1 if there are none."""
        return 1 if self.type_names is None else len(self.type_names)

    @property
    def has_negative(self) -> bool:
        """Whether any weight is negative."""
        return any(matrix.data.min(initial=0) < 0 for matrix in self.matrices)

    @property
    def now(self) -> np.ndarray | None:
        """The latest time, as an array of one, or None without any."""
        if self.events is None or not self.events.n_rows:
            return self.known_until
        last = self.events.times[-1:].copy()  # type: ignore[index]
        return last if self.known_until is None else np.maximum(last, self.known_until)

    def type_code(self, name: Any) -> int | None:
        """Return the position of a user's `link_type`; None stands for all types."""
        if name is None:
            return None
        if self.type_names is None:
            raise ValueError(
                f"Got link_type={name!r}, but the graph has no link types. Build it "
                "with from_edgelist(link_type=...) or from a dict of matrices."
            )
        if name not in self.type_names:
            raise ValueError(
                f"Unknown link type {name!r}. Use one of {list(self.type_names)}."
            )
        return self.type_names.index(name)

    def matrix(
        self, direction: Direction = "out", link_type: int | None = None
    ) -> sp.csr_array:
        """Return the links that leave each row's node, that reach it, or both.

        "both" keeps the weight of larger magnitude. Weights of different types do not
        compare, so all types together give only each linked pair's sign.
        """
        if not self.directed:
            direction = "out"
        if self.n_types == 1:
            link_type = 0
        if direction == "out" and link_type is not None:
            return self.matrices[link_type]
        key = direction, link_type
        if key not in self._derived:
            self._derived[key] = self._derive(direction, link_type)
        return self._derived[key]

    def _derive(self, direction: Direction, link_type: int | None) -> sp.csr_array:
        if direction == "out":
            signs = [with_values(m, np.sign(m.data)) for m in self.matrices]
            return reduce(larger_magnitude, signs)
        outgoing = self.matrix("out", link_type)
        if direction == "in":
            return to_canonical_csr(outgoing.T)
        return undirected(outgoing, "max", quiet=True)

    def degree(
        self, direction: Direction = "both", link_type: int | None = None
    ) -> np.ndarray:
        """Return each node's number of neighbors."""
        return row_counts(self.matrix(direction, link_type))

    def _entries(self, matrix: sp.csr_array, code: int) -> LinkTable:
        """Return every entry of one type's matrix as a row."""
        types = None if self.type_names is None else np.full(matrix.nnz, code, np.int8)
        return LinkTable(entry_rows(matrix), matrix.indices, matrix.data, None, types)

    def unordered_table(self) -> LinkTable:
        """Return every link once, without times, in the matrices' order."""
        tables = []
        for code, matrix in enumerate(self.matrices):
            table = self._entries(matrix, code)
            if code in self.source_masks:
                table = table.take(self.source_masks[code][table.sources])
            elif not self.directed:
                table = table.take(table.sources < table.targets)
            tables.append(table)
        return tables[0] if len(tables) == 1 else LinkTable.concat(tables)

    def records(self) -> LinkTable:
        """Return the events or, without times, every link once."""
        return self.unordered_table() if self.events is None else self.events

    @cached_property
    def table(self) -> LinkTable:
        """Every link once: by its earliest time, or else in a fixed scrambled order."""
        table = self.unordered_table()
        if self.directed or self.type_names is not None:
            order = np.argsort(hash_keys(self.keys(table)))
        else:
            order = np.argsort(hash_keys(pair_keys(table.sources, table.targets)))
        if self.events is not None:
            keys, first_events = np.unique(self.keys(self.events), return_index=True)
            slots = np.searchsorted(keys, self.keys(table))
            times = self.events.times[first_events[slots]]  # type: ignore[index]
            table = table._replace(times=times)
            order = order[np.argsort(times[order], kind="stable")]
        return table.take(order)

    def keys(self, table: LinkTable) -> np.ndarray:
        """Return the key of the link that each row belongs to."""
        return table.keys(self.directed)

    def weights_at(self, table: LinkTable) -> np.ndarray:
        """Return the weight of each row's link here, or 0."""
        weights = np.zeros(table.n_rows, np.float32)
        for code, matrix in enumerate(self.matrices):
            rows = np.arange(table.n_rows)
            if table.types is not None:
                rows = rows[table.types == code]
            if len(rows):
                weights[rows] = matrix[table.sources[rows], table.targets[rows]]
        return weights

    def with_table(self, table: LinkTable) -> "Links":
        """Return untimed links of this kind, from rows that are distinct links."""
        matrices = tuple(
            table_matrix(table.of_type(code), self.n_nodes, self.directed)
            for code in range(self.n_types)
        )
        links = Links(matrices, self.directed, self.type_names, self.source_masks)
        return replace(links, is_unweighted=self.is_unweighted)

    def with_events(self, events: LinkTable) -> "Links":
        """Return links of this kind, from events that stand in time order."""
        matrices = self._symmetrized(self._summed(events, self.n_nodes))
        return replace(self, matrices=matrices, events=events, one_way=None)

    def with_one_way(self, sums: Matrices) -> "Links":
        """Return untimed links of this kind, from each direction's sums."""
        return replace(self, matrices=self._symmetrized(sums), one_way=sums)

    def select(self, rows: np.ndarray) -> "Links":
        """Return the links in these ascending, distinct rows of `table`.

        Events stop where the next link starts, so a time split never sees the future.
        """
        chosen = self.table.take(rows)
        if self.events is None:
            return self.with_table(chosen)
        events = self.events
        if len(rows) and rows[-1] + 1 < len(self):
            last, following = self.table.times[rows[-1] : rows[-1] + 2]  # type: ignore[index]
            events = events.take((events.times < following) | (events.times <= last))
        is_chosen = is_among(self.keys(events), np.sort(self.keys(chosen)))
        return self.with_events(events.take(is_chosen))

    def among(self, rows: np.ndarray) -> "Links":
        """Return the links among these distinct nodes, renumbered in that order."""
        events = self.events
        if events is not None:
            positions = np.full(self.n_nodes, -1, np.int32)
            positions[rows] = np.arange(len(rows))
            events = events.renumbered(positions)
            events = events.take((events.sources >= 0) & (events.targets >= 0))
        cut = self._mapped(lambda matrix, _: to_canonical_csr(matrix[rows][:, rows]))
        masks = {code: mask[rows] for code, mask in self.source_masks.items()}
        return replace(cut, source_masks=masks, events=events)

    def grown(self, n_nodes: int) -> "Links":
        """Return the same links among more nodes."""
        n_new = n_nodes - self.n_nodes
        if not n_new:
            return self

        def padded(matrix: sp.csr_array, _: int) -> sp.csr_array:
            indptr = np.pad(matrix.indptr, (0, n_new), mode="edge")
            return wrap_csr(matrix.data, matrix.indices, indptr, (n_nodes, n_nodes))

        masks = {code: np.pad(m, (0, n_new)) for code, m in self.source_masks.items()}
        return replace(self._mapped(padded), source_masks=masks)

    def _mapped(self, change: Callable[[sp.csr_array, int], sp.csr_array]) -> "Links":
        """Replace every stored matrix by `change(matrix, type_code)`."""
        codes = range(self.n_types)
        one_way = self.one_way and tuple(map(change, self.one_way, codes))
        matrices = tuple(map(change, self.matrices, codes))
        return replace(self, matrices=matrices, one_way=one_way)

    def without(self, is_dropped: Callable[[LinkTable], np.ndarray]) -> "Links":
        """Return the links without the rows that `is_dropped` marks in any table.

        For undirected links, it must mark both directions of a pair alike.
        """

        def cut(matrix: sp.csr_array, code: int) -> sp.csr_array:
            is_kept = ~is_dropped(self._entries(matrix, code))
            return with_values(matrix, matrix.data * is_kept)

        events = self.events
        if events is not None:
            events = events.take(~is_dropped(events))
        return replace(self._mapped(cut), events=events)

    def reweighted(self, change: Callable[..., np.ndarray]) -> "Links":
        """Return the links with the weights `change(weights, type_codes)`.

        Unless it is linear, it may change only types whose pairs have one event each.
        """

        def changed(matrix: sp.csr_array, code: int) -> sp.csr_array:
            return with_values(matrix, change(matrix.data, code))

        events = self.events
        if events is not None:
            events = events._replace(weights=change(events.weights, events.type_codes))
        return replace(self._mapped(changed), events=events, is_unweighted=False)

    def powered(self, powers: np.ndarray) -> "Links":
        """Raise each type's weights to a power from 0 to 1. At 0, events are counted.

        A fractional power drops the events, which would no longer sum to the weights.
        """
        events = self.events
        if events is not None and not (powers % 1).any():
            is_counted = (powers == 0)[events.type_codes]
            weights = np.where(is_counted, events.weights > 0, events.weights)
            return self.with_events(events._replace(weights=weights))
        matrices = tuple(map(signed_power, self.matrices, powers.tolist()))
        return replace(self, matrices=matrices, events=None, one_way=None)

    def latest(self, is_marked: np.ndarray) -> "Links":
        """Return the links with only each pair's last event, in the marked types."""
        events = self.events
        if events is None or events.n_rows == len(self):
            return self
        from_end = np.unique(self.keys(events)[::-1], return_index=True)[1]
        is_kept = ~is_marked[events.type_codes]
        is_kept[-1 - from_end] = True
        return self.with_events(events.take(is_kept))

    def decayed(self, half_life: float) -> "Links":
        """Return untimed links in which each event's weight has halved with its age.

        Links that have no times are taken to be new.
        """
        events = self.events
        if events is None or not events.n_rows:
            return replace(self, events=None, known_until=None)
        event_ages = ages(events.times, self.now)  # type: ignore[arg-type]
        event_ages = without_final_gaps(event_ages, half_life)
        weights = events.weights * decay(event_ages, half_life)
        rows = events._replace(weights=weights.astype(np.float32))
        return replace(self.with_events(rows), events=None, known_until=None)


def without_rounding_errors(sums: sp.csr_array, sizes: sp.csr_array) -> sp.csr_array:
    """Set sums to zero whose terms cancel up to rounding, as a sale and a refund do.

    `sizes` are the sums of the terms' magnitudes.
    """
    return sp.csr_array(sums - sums.multiply(abs(sums) < _ROUNDING_ERROR * sizes))


def source_masks(ends_by_type: Iterable[tuple], n_nodes: int) -> dict[int, np.ndarray]:
    """Return a mask of the sources for each type in which no source is a target."""
    masks = {}
    for code, (sources, targets) in enumerate(ends_by_type):
        is_source = np.zeros(n_nodes, bool)
        is_source[sources] = True
        if len(sources) and not is_source[targets].any():
            masks[code] = is_source
    return masks


def table_matrix(table: LinkTable, n_nodes: int, directed: bool) -> sp.csr_array:
    """Return the matrix of distinct links, none of which may have the weight 0.

    Undirected ones may stand either way.
    """
    ends = [end.astype(np.int32, copy=False) for end in (table.sources, table.targets)]
    matrix = sp.csr_array((table.weights, tuple(ends)), shape=(n_nodes, n_nodes))
    return to_canonical_csr(matrix if directed else matrix + matrix.T)
