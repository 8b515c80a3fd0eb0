"""Setting links aside, so that a model can tune itself on links it has not seen."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from .link_table import LinkTable, hash_keys, is_among, pair_keys
from .links import Links
from .relations import Relation
from .times import ages

Random = np.random.Generator | np.random.RandomState
_MIN_SESSION_SHARE = 2 / 3
# A window of 1% of the events is a burst if its rate is five times the median rate.
_N_RUNS, _MIN_RUN, _BURST_FACTOR = 100, 20, 5
# Bursts that exceed these shares of the events or of the time count as normal activity.
_MAX_BURST_SHARE, _MAX_BURST_TIME = 1 / 3, 0.02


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
    whole_links: bool = False,
) -> Iterator[Split]:
    """Yield up to `n_folds` disjoint splits, each of `share` of the links or `most`.

    Each type gives its own share. Timed links give up their latest events, and each
    further fold steps back in time. Bursts of events are passed over. Where times are
    too coarse for that, random links give up their events of the latest moments, or
    with `whole_links` all their events.
    """
    if links.events is None:
        yield from _random_splits(links, share, rng, most, n_folds)
        return

    table = links.events
    size = _fold_size(table.n_rows, share, most)
    stop, usual = table.n_rows, _outside_bursts(table.times)  # type: ignore[arg-type]
    for _ in range(n_folds):
        first = usual[max(int(np.searchsorted(usual, stop)) - size, 0)]
        # Events of one moment stay together, as none of them came before another.
        start = int(np.searchsorted(table.times, table.times[first]))  # type: ignore[arg-type,index]
        latest = usual[(start <= usual) & (usual < stop)]
        if start == 0 or not 0 < len(latest) <= table.n_rows // 2:
            break
        yield Split(links.with_events(table.take(slice(start))), table.take(latest))
        stop = start
    if stop < table.n_rows:
        return
    # The rest keeps its events, so that a model still learns from order and recency.
    keys = links.keys(table)
    recent = table.take(start + np.unique(keys[start:], return_index=True)[1])
    untimed = links.with_table(recent._replace(weights=np.ones_like(recent.weights)))
    share *= table.n_rows / (table.n_rows - start)
    for _, held in _random_splits(untimed, share, rng, most, n_folds):
        is_held = is_among(keys, np.sort(links.keys(held)))
        is_held[:start] &= whole_links
        yield _set_aside(links, table, is_held)


def _outside_bursts(times: np.ndarray) -> np.ndarray:
    """Return the positions of the events outside bursts of activity, such as a sale.

    A burst is unlike the events that follow it, so it makes a poor validation set.
    """
    size = max(len(times) // _N_RUNS, _MIN_RUN)
    gaps = ages(times[:-1], times[1:])
    if len(times) <= size or not gaps.any():
        return np.arange(len(times))
    spans = ages(times[:-size], times[size:])
    # With dates alone, the events of one day may have taken all of it.
    resolution = gaps[gaps > 0].min()
    is_fast = _BURST_FACTOR * (spans + resolution) < np.median(spans)
    # Each event belongs to the runs that start among the `size` before it.
    n_fast = np.append(0, np.cumsum(np.pad(is_fast, size)))
    is_in_burst = n_fast[size + 1 :] > n_fast[: -size - 1]
    is_long = gaps[is_in_burst[1:]].sum() > _MAX_BURST_TIME * gaps.sum()
    is_normal = is_long or is_in_burst.mean() > _MAX_BURST_SHARE
    return np.flatnonzero(~is_in_burst | is_normal)


def _fold_size(n_rows: int, share: float, most: int | None) -> int:
    return min(max(int(share * n_rows), 1), most or n_rows)


def _random_splits(
    links: Links, share: float, rng: Random, most: int | None, n_folds: int
) -> Iterator[Split]:
    table = links.unordered_table()
    folds = np.full(table.n_rows, -1, np.int32)
    for code in range(links.n_types):
        rows = np.flatnonzero(table.type_codes == code)
        if len(rows):
            size = _fold_size(len(rows), share, most)
            held = rng.choice(rows, min(n_folds * size, len(rows)), replace=False)
            folds[held] = np.arange(len(held)) // size
    for fold in range(folds.max(initial=-1) + 1):
        yield _set_aside(links, table, folds == fold)


def split_sessions(
    links: Links, relation: Relation, share: float, most: int
) -> Split | None:
    """Set aside the ends of the latest sources; None unless these are sessions.

    Sources count as sessions if most of the latest ones also started recently. A split
    by time would leave them no history. Each session is cut at its last event of one
    type, which a hash chooses, so that every type gets examples.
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
    return _set_aside(links, events, is_held)


def split_targets(links: Links, nodes: np.ndarray) -> Split:
    """Set aside all the links, or events, of these nodes."""
    table = links.records()
    is_held = np.isin(table.sources, nodes) | np.isin(table.targets, nodes)
    return _set_aside(links, table, is_held)


def _set_aside(links: Links, records: LinkTable, is_held: np.ndarray) -> Split:
    build = links.with_table if links.events is None else links.with_events
    return Split(build(records.take(~is_held)), records.take(is_held))
