"""Setting links aside, so that a model can tune itself on links it has not seen."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from .link_table import LinkTable, hash_keys, pair_keys
from .links import Links
from .relations import Relation

Random = np.random.Generator | np.random.RandomState
_MIN_SESSION_SHARE = 2 / 3


class Split(NamedTuple):
    """The links that stay, and the rows set aside. Held events may repeat links."""

    rest: Links
    held: LinkTable


def split_links(
    links: Links,
    share: float,
    rng: Random,
    *,
    most: int | None = None,
    n_folds: int = 1,
) -> Iterator[Split]:
    """Yield up to `n_folds` disjoint splits, each of `share` of the links or `most`.

    Each type gives its own share. Timed links give up their latest events, and each
    further fold steps back in time.
    """
    table = links.unordered_table() if links.events is None else links.events
    if links.events is None:
        yield from _random_splits(links, table, share, rng, most, n_folds)
        return

    size = _fold_size(table.n_rows, share, most)
    stop = table.n_rows
    for _ in range(n_folds):
        # Events of one moment stay together, as none of them came before another.
        start = int(np.searchsorted(table.times, table.times[max(stop - size, 0)]))  # type: ignore[arg-type,index]
        if start == 0 or stop - start > table.n_rows // 2:
            break
        earlier, latest = table.take(slice(start)), table.take(slice(start, stop))
        yield Split(links.with_events(earlier), latest)
        stop = start
    if stop == table.n_rows:  # the times are too coarse to split by
        untimed = links.with_table(links.unordered_table())
        yield from split_links(untimed, share, rng, most=most, n_folds=n_folds)


def _fold_size(n_rows: int, share: float, most: int | None) -> int:
    return min(max(int(share * n_rows), 1), most or n_rows)


def _random_splits(
    links: Links,
    table: LinkTable,
    share: float,
    rng: Random,
    most: int | None,
    n_folds: int,
) -> Iterator[Split]:
    folds = np.empty(table.n_rows, np.int32)
    for code in range(links.n_types):
        rows = np.arange(table.n_rows)
        if table.types is not None:
            rows = rows[table.types == code]
        if len(rows):
            folds[rows] = rng.permutation(len(rows)) // _fold_size(
                len(rows), share, most
            )
    for fold in range(min(n_folds, folds.max(initial=-1) + 1)):
        is_held = folds == fold
        yield Split(links.with_table(table.take(~is_held)), table.take(is_held))


def split_sessions(
    links: Links, relation: Relation, share: float, most: int
) -> Split | None:
    """Set aside the ends of the latest sources; None unless these are sessions.

    They are if most of the latest events' sources start among those events. Held out
    whole, such sources would have no history to predict from. A session's end starts
    at its last event of a type, drawn by a hash, so that every type gets examples.
    """
    if links.events is None or relation.is_symmetric:
        return None
    events = links.events
    sources = relation.oriented(events).sources
    moments = np.searchsorted(events.times, events.times)  # type: ignore[arg-type]
    first = np.full(links.n_nodes, events.n_rows)
    last, cuts = np.zeros((2, links.n_nodes), int)
    np.minimum.at(first, sources, moments)
    np.maximum.at(last, sources, moments)
    size = _fold_size(events.n_rows, share, most)
    cutoff = moments[-size]
    goes_on = (first < last) & (last >= cutoff)
    if not goes_on.any() or np.mean(first[goes_on] >= cutoff) < _MIN_SESSION_SHARE:
        return None

    draws = hash_keys(pair_keys(sources, events.type_codes, directed=True))
    draws[moments == first[sources]] = 0
    highest = np.zeros(links.n_nodes, np.uint64)
    np.maximum.at(highest, sources, draws)
    np.maximum.at(cuts, sources, moments * (draws == highest[sources]))
    is_end = moments >= cuts[sources]
    is_held = is_end & (last[sources] >= np.sort(last[sources[is_end]])[-size:][0])
    return Split(links.with_events(events.take(~is_held)), events.take(is_held))


def split_targets(links: Links, nodes: np.ndarray) -> Split:
    """Set aside all the links, or events, of these nodes."""
    table = links.unordered_table() if links.events is None else links.events
    is_held = np.isin(table.sources, nodes) | np.isin(table.targets, nodes)
    build = links.with_table if links.events is None else links.with_events
    return Split(build(table.take(~is_held)), table.take(is_held))
