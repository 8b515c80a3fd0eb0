"""Measurements as sparse rows, so that paths can lead to nodes with similar values.

A path through a numeric column would reach every node, since all have a value there.
So each node is described by its nearest landmarks, which are some of the fitted nodes
(Liu, He and Chang, 2010, call them anchors).
"""

from typing import Any, NamedTuple

import numpy as np
import scipy.sparse as sp

from .._graph import GraphData
from .._propagation.operator import walk
from .._scoring.kernels import rank_listed
from .._scoring.scores import empty_ranking
from .._training.node_sets import measurements_of
from .._training.statistics import node_pieces
from .._training.visible import VisibleUnits
from .._utils.sparse import row_counts, to_canonical_csr

_NODES_PER_LANDMARK = 2
_MAX_LANDMARKS = 1024
_N_NEAREST = 32
# With more nodes, too many would share the same nearest landmarks.
_MAX_NODES = 100_000
_MAX_PAIRS, _MAX_ENTRIES = 20_000, 2**22
# The least signal-to-noise ratio of a column, and the inverse of the greatest.
_MIN_RELEVANCE = 0.01


class Landmarks(NamedTuple):
    """One node set's landmarks, with their standardized `values`. Stored as a dict."""

    columns: np.ndarray
    units: dict[str, Any]
    nodes: np.ndarray
    values: np.ndarray
    n_nearest: int = _N_NEAREST

    def among(self, rows: np.ndarray) -> "Landmarks":
        """Return the landmarks that belong to these ascending nodes."""
        is_kept = np.isin(self.nodes, rows)
        nodes = np.searchsorted(rows, self.nodes[is_kept])
        return self._replace(nodes=nodes, values=self.values[is_kept])

    def closeness(self, features: sp.csr_array) -> sp.csr_array:
        """Return each node's closeness to its nearest landmarks.

        It is how much nearer they are than the first one left out, in squared distance.
        """
        measured = to_canonical_csr(features[:, self.columns])
        rows = np.flatnonzero(row_counts(measured))
        shape = measured.shape[0], len(self.nodes)
        count = min(self.n_nearest + 1, len(self.nodes))
        if not count or not len(rows):
            return sp.csr_array(shape, dtype=np.float32)
        units, nearest = VisibleUnits(**self.units), empty_ranking(len(rows), count)
        columns = np.arange(len(self.nodes), dtype=np.int32)
        for piece in node_pieces(measured, len(rows)):
            # Minus half the squared distance, but for a constant in each row.
            block = units.matrix(measured, rows[piece]).toarray() @ self.values.T
            block -= np.sum(self.values**2, axis=1) / 2
            rank_listed(
                columns[None], block, nearest.nodes[piece], nearest.scores[piece]
            )
        margins = nearest.scores - nearest.scores[:, -1:]
        entries = margins.ravel(), (rows.repeat(count), nearest.nodes.ravel())
        matrix = sp.csr_array(entries, shape)
        matrix.eliminate_zeros()
        return matrix


def fit_landmarks(graph_data: GraphData) -> list[Landmarks]:
    """Return the landmarks of each node set that has measurements."""
    features, found = graph_data.features, []
    assert features is not None
    for members in graph_data.nodes.sets:
        if len(members) > _MAX_NODES:
            continue
        columns, sample = measurements_of(features, members)
        if not len(columns):
            continue
        units = VisibleUnits.fit(sample, "gaussian").with_normal_tails(sample)
        measured = to_canonical_csr(features[:, columns])
        members = members[row_counts(measured)[members] > 0]
        units = units.scaled(_relevances(graph_data, units, measured, members))
        count = min(len(members) // _NODES_PER_LANDMARK + 1, _MAX_LANDMARKS)
        nodes = members[np.linspace(0, len(members) - 1, count).astype(int)]
        values = units.matrix(measured, nodes).toarray()
        # Equal landmarks could tie with the first one left out, for a closeness of 0.
        values, first = np.unique(values, axis=0, return_index=True)
        found.append(Landmarks(columns, units._asdict(), nodes[first], values))
    return found


def _relevances(
    graph_data: GraphData,
    units: VisibleUnits,
    measured: sp.csr_array,
    members: np.ndarray,
) -> np.ndarray:
    """Weigh each column by its correlation between linked nodes.

    With two node sets, the correlation is between nodes that share a neighbor. Without
    these weights, age and income would blur a location that decides the links.
    """
    links, rng = graph_data.adjacency, np.random.default_rng(0)
    linked = members[row_counts(links)[members] > 0]
    if not len(linked):
        return np.ones(measured.shape[1])
    count = min(_MAX_PAIRS, _MAX_ENTRIES // measured.shape[1])
    starts = ends = rng.choice(linked, count)
    for _ in graph_data.nodes.sets:
        ends = walk(links, ends, rng, by_weight=False)[0]
    is_pair = (starts != ends) & np.isin(ends, members)
    if not is_pair.any():
        return np.ones(measured.shape[1])
    here, there = (units.matrix(measured, x[is_pair]).toarray() for x in (starts, ends))
    by_chance = here.var(axis=0, dtype=float) + there.var(axis=0, dtype=float)
    # Opposite values, as of buyers and sellers, tell as much as equal ones.
    found = np.minimum((here - there).var(axis=0), (here + there).var(axis=0))
    ratios = by_chance / np.maximum(found, _MIN_RELEVANCE * by_chance + 1e-30) - 1
    weights = np.sqrt(np.maximum(ratios, _MIN_RELEVANCE))
    return weights / weights.max()
