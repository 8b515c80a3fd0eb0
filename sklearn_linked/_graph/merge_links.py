"""Adding links that arrived later to those that a model knows."""

from dataclasses import replace

import numpy as np
import scipy.sparse as sp

from .._utils.sparse import check_matrix, empty_csr, entry_rows, to_canonical_csr
from .link_table import LinkTable, is_among
from .links import Links, Matrices, without_rounding_errors
from .times import are_dates

# Sums of the same float32 weights, taken in another order, differ by less than this.
_ROUNDING = 1e-4


def merge_links(
    known: Links, later: Links, positions: np.ndarray, n: int, replaces: bool = False
) -> Links:
    """Return the links among n nodes that one graph of both inputs would have.

    `later`'s nodes stand at `positions`. Its weights and events add to the known ones,
    unless it `replaces` the links that it has.
    """
    known = known.grown(n)
    if _is_empty(later):
        return known
    arrivals = as_kind_of(known, later, positions, n)
    masks = _merge_masks(known, arrivals)
    is_timed = arrivals.events is not None
    if replaces:
        if not is_timed:  # untimed rows get the latest time, even if that event goes
            known = replace(known, known_until=known.now)
        keys = np.sort(known.keys(_input_rows(arrivals)))
        known = known.without(lambda rows: is_among(known.keys(rows), keys))
    if known.events is not None and (known.now is not None or is_timed):
        merged = known.with_events(_merge_events(known, arrivals))
    elif _is_empty(known):
        merged = arrivals
    elif known.one_way is not None:
        added = _one_way(arrivals) or arrivals.matrices
        merged = known.with_one_way(_added(known.one_way, added))
    else:
        merged = replace(known, matrices=_added(known.matrices, arrivals.matrices))
    return replace(merged, source_masks=masks)


def holds_all(later: Links, known: Links, positions: np.ndarray) -> bool:
    """Tell whether `later` has every known link, with at least its known weight.

    `positions` says where each known node is in `later`, or -1.
    """
    if not 0 < len(known) <= len(later) or known.directed != later.directed:
        return False
    if not set(known.type_names or [None]) <= set(later.type_names or [None]):
        return False
    table = _with_types_of(later, known, known.unordered_table()).renumbered(positions)
    if min(table.sources.min(), table.targets.min()) < 0:
        return False
    if known.now is not None and later.events is not None:
        _check_same_clock(known, later)
        later = later.with_events(later.events.take(later.events.times <= known.now))  # type: ignore[operator]
    return bool((later.weights_at(table) / table.weights >= 1 - _ROUNDING).all())


def as_kind_of(known: Links, later: Links, positions: np.ndarray, n: int) -> Links:
    """Renumber `later`'s nodes to `positions` among n, and its types as `known`'s."""
    check_same_kind(known, later)
    codes = [known.type_code(name) or 0 for name in later.type_names or [None]]

    def moved(matrices: Matrices) -> Matrices:
        placed = [empty_csr((n, n))] * known.n_types
        for code, matrix in zip(codes, matrices, strict=True):
            ends = positions[entry_rows(matrix)], positions[matrix.indices]
            renumbered = sp.csr_array((matrix.data, ends), shape=(n, n))
            placed[code] = to_canonical_csr(renumbered)
        return tuple(placed)

    masks = {
        codes[code]: np.isin(np.arange(n), positions[mask])
        for code, mask in later.source_masks.items()
    }
    events = later.events
    if events is not None:
        events = _with_types_of(known, later, events).renumbered(positions)
    return replace(
        later,
        matrices=moved(later.matrices),
        type_names=known.type_names,
        source_masks=masks,
        events=events,
        one_way=later.one_way and moved(later.one_way),
    )


def check_same_kind(known: Links, later: Links) -> None:
    """Refuse links that differ from the fitted ones in direction or in having types."""
    if known.directed != later.directed:
        raise ValueError(
            "One graph is directed and the other is not, so their links cannot be "
            f"matched. Build both with directed={known.directed}."
        )
    if (known.type_names is None) != (later.type_names is None):
        raise ValueError(
            "One graph has link types and the other has none, so their links cannot "
            "be matched. Build both with link_type=, or neither."
        )


def _with_types_of(wanted: Links, given: Links, rows: LinkTable) -> LinkTable:
    """Renumber the types of `given`'s rows as `wanted` numbers them."""
    if rows.types is None:
        return rows
    codes = np.array([wanted.type_code(n) for n in given.type_names or ()], np.int8)
    return rows._replace(types=codes[rows.types])


def _is_empty(links: Links) -> bool:
    """Tell whether there are no rows at all; one-way rows may make no mutual link."""
    has_events = links.events is not None and links.events.n_rows > 0
    has_sums = any(matrix.nnz for matrix in links.one_way or links.matrices)
    return not (has_events or has_sums)


def _one_way(links: Links) -> Matrices | None:
    if links.events is None or links.symmetrize == "sum":
        return links.one_way
    return links._summed(links.events, links.n_nodes)


def _input_rows(links: Links) -> LinkTable:
    """Return the rows that the links were built from, as far as they are kept."""
    if links.events is not None:
        return links.events
    if links.one_way is None:
        return links.unordered_table()
    return replace(links, matrices=links.one_way, directed=True, source_masks={}).table


def _added(first: Matrices, second: Matrices) -> Matrices:
    sums = []
    for old, new in zip(first, second, strict=True):
        total = old + new
        if min(old.data.min(initial=0), new.data.min(initial=0)) < 0:
            total = without_rounding_errors(total, abs(old) + abs(new))
        sums.append(check_matrix(total, "weights"))
    return tuple(sums)


def _merge_events(known: Links, arrivals: Links) -> LinkTable:
    """Return all events in time order. Rows without a time count as the newest."""
    assert known.events is not None
    rows = _input_rows(arrivals)
    if rows.times is None:
        rows = rows._replace(times=np.repeat(known.now, rows.n_rows))  # type: ignore[arg-type]
    else:
        _check_same_clock(known, arrivals)
    events = LinkTable.concat([known.events, rows])
    return events.take(np.argsort(events.times, kind="stable"))  # type: ignore[arg-type]


def _check_same_clock(known: Links, later: Links) -> None:
    if are_dates(later.events.times) != are_dates(known.events.times):  # type: ignore[arg-type,union-attr]
        raise ValueError(
            "One graph's times are dates and the other's are numbers. Give both the "
            "same kind of time."
        )
    if known.time_zone not in (None, "UTC") and later.time_zone is None:
        raise ValueError(
            f"The model's times are in the zone {known.time_zone!r}, but the new ones "
            "have no zone. Say which it is with Series.dt.tz_localize."
        )


def _merge_masks(known: Links, arrivals: Links) -> dict[int, np.ndarray]:
    """Return the source masks of the types whose sources are still never targets."""
    masks = {}
    for code in range(known.n_types):
        is_linked = known.degree("both", code) > 0
        is_source = known.source_masks.get(code)
        if is_source is None and is_linked.any():
            continue
        if code in arrivals.source_masks:
            is_old_source = False if is_source is None else is_source
            is_source = np.where(is_linked, is_old_source, arrivals.source_masks[code])
        if is_source is None:
            continue
        new = arrivals.matrices[code]
        if (is_source[entry_rows(new)] != is_source[new.indices]).all():
            masks[code] = is_source
    return masks
