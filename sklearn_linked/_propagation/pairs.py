"""Working out an `EdgePairer`'s pairs on one graph."""

from collections.abc import Hashable
from dataclasses import replace
from zlib import crc32

import numpy as np
import scipy.sparse as sp
from sklearn.preprocessing import normalize

from .._graph import GraphData
from .._graph.link_table import hash_keys, pair_keys
from .._graph.links import Direction, Links
from .._training.statistics import ColumnStatistics
from .._training.visible import VisibleUnits
from .._utils.limits import check_memory
from .._utils.sparse import entry_rows, strengths, to_canonical_csr, with_values
from .units import winsorized

# The search compares every node with every other, a block at a time.
MAX_NODES_FOR_SIMILAR = 200_000
_SIMILARITIES_PER_BLOCK = 2**21

TypeWeights = dict[Hashable, float]


def paired_links(graph_data: GraphData) -> Links:
    """Return the links as an `EdgePairer` has weighted them, by direction and type.

    Under a rule they have no events, since those would no longer add up to them.
    """
    if graph_data.pairing is None:
        return graph_data.links
    if "paired_links" not in graph_data.cache:
        graph_data.cache["paired_links"] = _apply(graph_data, **graph_data.pairing)
    return graph_data.cache["paired_links"]


def paired_events(graph_data: GraphData) -> Links:
    """Return the links that an `EdgePairer` keeps, with their events."""
    links, pairing = graph_data.links, graph_data.pairing
    if pairing is None or links.events is None:
        return links
    if "paired_events" not in graph_data.cache:
        events = links.events
        if pairing["max_pairs"] or 0 in pairing.get("link_type_weights", {}).values():
            events = events.take(paired_links(graph_data).weights_at(events) != 0)
        if pairing["weighting"] == "binary":
            events = events._replace(weights=np.sign(events.weights))
        graph_data.cache["paired_events"] = links.with_events(events)
    return graph_data.cache["paired_events"]


def recent_pairs(graph_data: GraphData, half_life: float) -> Links:
    """Return the links that an `EdgePairer` keeps, as it weighs them at a half-life."""
    links = paired_events(graph_data)
    if links.events is None:
        return paired_links(graph_data)
    recent = replace(links, known_until=graph_data.links.now).decayed(half_life)
    if graph_data.pairing is None:
        return recent
    matrices = tuple(
        _weighted(part, graph_data.pairing["weighting"], whole, is_decayed=True)
        for part, whole in zip(recent.matrices, links.matrices, strict=True)
    )
    return replace(recent, matrices=matrices)


def pair_weights(graph_data: GraphData) -> sp.csr_array:
    """Return the symmetric weights of the pairs: the links, unless a rule says more."""
    links = paired_links(graph_data)
    if graph_data.pairing is None or links.n_types == 1:
        return links.matrix("both")
    if "pairs" not in graph_data.cache:
        shares = given_type_weights(graph_data) or {}
        scales = type_scales(links, shares)
        graph_data.cache["pairs"] = merge_types(links, scales)
    return graph_data.cache["pairs"]


def given_type_weights(graph_data: GraphData) -> TypeWeights | None:
    """Return the weight of every link type, if an `EdgePairer` has set any by hand."""
    given = (graph_data.pairing or {}).get("link_type_weights")
    if given is None:
        return None
    return {name: given.get(name, 1.0) for name in graph_data.links.type_names or ()}


def aged_type_weights(graph_data: GraphData, weights: TypeWeights) -> TypeWeights:
    """Scale each type's share by what a half-life leaves of it, keeping a sum of 1."""
    links, half_life = graph_data.links, (graph_data.pairing or {}).get("half_life")
    if half_life is None:
        return weights
    aged = np.array(list(weights.values()))
    for code, recent in enumerate(links.decayed(half_life).matrices):
        total = strengths(links.matrices[code]).sum()
        aged[code] *= strengths(recent).sum() / (total or 1)
    if not aged.any():
        return weights
    return dict(zip(weights, (aged / aged.sum()).tolist(), strict=True))


def type_scales(links: Links, type_weights: TypeWeights) -> TypeWeights:
    """Return the factors that give each type its weight's share of all the links.

    So neither a type's unit nor its density matters. Types left out have weight 1.
    """
    scales = {}
    for code, name in enumerate(links.type_names or ()):
        total = float(strengths(winsorized(links.matrix("both", code))).sum())
        scales[name] = type_weights.get(name, 1.0) * links.n_nodes / (total or np.inf)
    return scales


def merge_types(
    links: Links, scales: TypeWeights, direction: Direction = "both"
) -> sp.csr_array:
    """Return the sum of the types' matrices, each times its scale by name."""
    if links.type_names is None:
        return links.matrix(direction)
    total = Links.empty(links.n_nodes).matrix()
    for code, name in enumerate(links.type_names):
        if scales[name]:
            part = _times(links.matrix(direction, code), scales[name])
            total = to_canonical_csr(total + part) if total.nnz else part
    return total


def _times(matrix: sp.csr_array, factor: float) -> sp.csr_array:
    return with_values(matrix, (matrix.data * np.float64(factor)).astype(np.float32))


def _apply(
    graph_data: GraphData,
    weighting: str,
    max_pairs: int | None,
    n_similar: int,
    half_life: float | None = None,
    link_type_weights: TypeWeights | None = None,
) -> Links:
    links = graph_data.links
    recent = links if half_life is None else links.decayed(half_life)
    similar = None
    if n_similar:
        similar = _similar(graph_data, n_similar)
        similar = similar - similar.multiply(graph_data.adjacency.astype(bool))

    matrices = []
    for code, name in enumerate(links.type_names or [None]):
        pairs = recent.matrices[code]
        if max_pairs is not None:
            either_way = recent.matrix("both", code)
            kept = _capped(either_way, graph_data.nodes.names, max_pairs)
            pairs = to_canonical_csr(pairs.multiply(kept.astype(bool)))
        pairs = _weighted(pairs, weighting, links.matrices[code], half_life is not None)
        # A type that joins two kinds of node, as purchases do, has no similar pairs.
        if similar is not None and code not in links.source_masks:
            typical = np.abs(pairs.data).mean() if pairs.nnz else 1
            pairs = to_canonical_csr(pairs + typical * similar)
        if (link_type_weights or {}).get(name) == 0:
            pairs = Links.empty(links.n_nodes).matrix()
        matrices.append(pairs)
    return Links(tuple(matrices), links.directed, links.type_names, links.source_masks)


def _weighted(
    pairs: sp.csr_array, weighting: str, undecayed: sp.csr_array, is_decayed: bool
) -> sp.csr_array:
    if weighting == "linear" or not pairs.nnz:
        return pairs
    magnitudes = np.abs(pairs.data)
    if weighting == "log":
        magnitudes = np.log1p(magnitudes)
    elif is_decayed:  # a link counts as 1 times the share of its weight that is left
        whole = np.abs(undecayed[entry_rows(pairs), pairs.indices])
        magnitudes = magnitudes / np.maximum(whole, magnitudes)
    else:
        magnitudes = np.ones_like(magnitudes)
    return with_values(pairs, np.sign(pairs.data) * magnitudes)


def _capped(links: sp.csr_array, names: np.ndarray, max_pairs: int) -> sp.csr_array:
    """Keep the links that are among the strongest of both their ends."""
    rows = entry_rows(links)
    # Ties go by name, so that the order of the rows does not matter.
    keys = np.array(
        [crc32(ascii(name).encode()) >> 1 for name in names.tolist()], np.int32
    )
    ties = hash_keys(pair_keys(keys[rows], keys[links.indices]))
    order = np.lexsort((ties, -np.abs(links.data), rows))
    is_wanted = np.empty(links.nnz, bool)
    is_wanted[order] = np.arange(links.nnz) - links.indptr[rows] < max_pairs
    wanted = with_values(links, links.data * is_wanted)
    return to_canonical_csr(wanted.multiply(wanted.T.astype(bool)))


def _similar(graph_data: GraphData, count: int) -> sp.csr_array:
    """Pair each node with its `count` nearest by cosine, which becomes the weight."""
    features, n_nodes = graph_data.features, len(graph_data)
    if features is None or graph_data.nodes.sides is not None:
        raise ValueError(
            "n_similar needs a graph with attributes and one node set. Set it to 0."
        )
    if n_nodes > MAX_NODES_FOR_SIMILAR:
        raise ValueError(
            f"n_similar is limited to {MAX_NODES_FOR_SIMILAR:,} nodes, as its time is "
            f"quadratic; this graph has {n_nodes:,}. Set it to 0."
        )
    count = min(count, n_nodes - 1)
    check_memory(60 * n_nodes * count, f"n_similar={count}", "Lower n_similar.")
    if count == 0:
        return sp.csr_array((n_nodes, n_nodes), dtype=np.float32)
    units = VisibleUnits.choose(ColumnStatistics.of(features), "auto")
    vectors = normalize(units.matrix(features, np.arange(n_nodes)))
    columns = vectors.T.tocsr()
    nearest = np.empty((n_nodes, count), np.int32)
    cosines = np.empty((n_nodes, count), np.float32)
    height = max(1, min(_SIMILARITIES_PER_BLOCK // n_nodes, n_nodes // 4))
    for start in range(0, n_nodes, height):
        rows = slice(start, start + height)
        block = (vectors[rows] @ columns).toarray()
        np.fill_diagonal(block[:, start:], -np.inf)
        nearest[rows] = np.argpartition(-block, count - 1, axis=1)[:, :count]
        cosines[rows] = np.take_along_axis(block, nearest[rows], axis=1).clip(0)
    parts = cosines.ravel(), nearest.ravel(), np.arange(n_nodes + 1) * count
    similar = sp.csr_array(parts, shape=(n_nodes, n_nodes))
    return similar.maximum(similar.T)
