"""What the classifier knows of a pair: the base's score, paths, degrees, attributes.

Links count alike whatever their weight. Every column is on a scale that a smooth
classifier can use as it is. Stored classifiers depend on these exact definitions.
"""

import numpy as np
import scipy.sparse as sp
from scipy.sparse.csgraph import connected_components

from .._blend.walk import Frontier, advance
from .._graph import GraphData
from .._graph.relations import Relation
from .._scoring import LinkScores
from .._scoring.kernels import row_products
from .._scoring.scores import by_source, is_only_source
from .._training.statistics import inverse_document_frequency
from .._utils.sparse import entry_rows, row_counts, with_values
from .._utils.unit_rows import unit_sparse_rows
from . import kernels

Columns = dict[str, np.ndarray]

# Log odds beyond this are compressed.
LARGE_LOG_ODDS = 10.0
# Walks of two to six steps. Longer ones cost most, and add about .001 of AUC.
N_WALKS = 5
_MANY_NEIGHBORS = 512
# A step follows at most this many links, as it drops values below the reciprocal.
MAX_LINKS_PER_STEP = 10_000
_SOURCES_PER_BATCH = 256
# Added before a logarithm, to keep it finite at zero.
_LOG_OFFSET = 0.01


def attribute_weights(features: sp.csr_array | None) -> np.ndarray | None:
    """Return column weights that even out scales, and favor rare attributes."""
    if features is None:
        return None
    n_rows, n_columns = features.shape
    counts = np.bincount(features.indices, minlength=n_columns)
    squares = np.bincount(features.indices, features.data.astype(float) ** 2, n_columns)
    scales = np.sqrt(np.where(squares > 0, squares, 1) / np.maximum(counts, 1))
    return inverse_document_frequency(counts, n_rows) / scales


def _sampled_neighbors(links: sp.csr_array, limit: int) -> sp.csr_array:
    """Keep at most `limit` evenly spaced links a row, with values that sum to 1."""
    rows, degrees = entry_rows(links), np.maximum(row_counts(links), 1)
    strides = np.ceil(degrees / limit).astype(np.int32)
    is_kept = (np.arange(links.nnz) - links.indptr[rows]) % strides[rows] == 0
    return with_values(links, is_kept / np.ceil(degrees / strides)[rows])


class PairFeatures:
    """Describes pairs of nodes, the same in either order unless directed.

    `weights` are the attributes', and `n_walks` is how many lengths of walk to follow.
    The base's scores go through the polynomial `rescaling`, highest power first.
    """

    def __init__(
        self,
        base_scores: LinkScores,
        graph_data: GraphData,
        relation: Relation,
        weights: np.ndarray | None,
        n_walks: int = N_WALKS,
        rescaling: tuple[float, float] = (1.0, 0.0),
    ) -> None:
        self.base_scores, self.relation = base_scores, relation
        self.graph_data, self._n_walks = graph_data, n_walks
        self._rescaling = rescaling
        adjacency, features = graph_data.adjacency, graph_data.features
        self._links = with_values(adjacency, np.ones(adjacency.nnz, np.float32))
        self._indices = adjacency.indptr, adjacency.indices
        self._many = _sampled_neighbors(adjacency, _MANY_NEIGHBORS)
        self._few = _sampled_neighbors(adjacency, kernels.FEW_NEIGHBORS)
        self._degrees = row_counts(adjacency)
        self._inverse_degrees = 1 / np.maximum(self._degrees, 1).astype(np.float32)
        self._neighbor_degrees = self._links @ np.log1p(self._degrees)
        self._neighbor_degrees *= self._inverse_degrees
        self._components = connected_components(adjacency, directed=False)[1]
        self._component_sizes = np.bincount(self._components)[self._components]
        self._attributes = None
        if weights is not None and features is not None:
            weighted = with_values(features, features.data * weights[features.indices])
            self._attributes = unit_sparse_rows(weighted)

    def table(self, first: np.ndarray, second: np.ndarray) -> np.ndarray:
        """Return the classifier's input for checked int32 positions, a row a pair."""
        base = self.base_scores._score_links(first, second, self.relation)
        base = np.polyval(self._rescaling, base)
        # Log odds stay almost as they are, and counts lose their long tail.
        base = LARGE_LOG_ODDS * np.arcsinh(base / LARGE_LOG_ODDS)
        columns = self.columns(first, second)
        return np.stack([base, *columns.values()], axis=1, dtype=np.float64)

    def columns(self, first: np.ndarray, second: np.ndarray) -> Columns:
        """Return the features by name.

        End 0 of a pair has the smaller degree, or is the source if roles differ.
        """
        low, high = np.minimum(first, second), np.maximum(first, second)
        is_turned = self._degrees[low] > self._degrees[high]
        small, large = np.where(is_turned, (high, low), (low, high))
        if self.relation.directed:
            is_turned = first > second
        elif self.relation.is_bipartite:
            is_turned = self.relation.is_target[low]
            is_turned |= is_only_source(high, low, self.relation)
        ends = np.where(is_turned, (high, low), (low, high))
        # Both directions of every pair, sorted so that each source is explored once.
        order = np.argsort(ends, axis=None, kind="stable")
        sources, targets = ends.ravel()[order], ends[::-1].ravel()[order]
        by_end = np.argsort(order).reshape(ends.shape)

        columns = self._distances(small, large)
        for step, flows in enumerate(self._walks(sources, targets)):
            columns[f"walks_{step + 2}"] = np.log(
                flows[by_end].mean(axis=0) + _LOG_OFFSET
            )
        if not self.graph_data.relation().is_bipartite:
            columns |= self._shared_neighbors(small, large)
        if self.relation.directed:
            columns |= self._directions(first, second)
        of_ends = self._nodes(sources) | self._cosines(sources, targets)
        for name, values in of_ends.items():
            columns[f"{name}_0"], columns[f"{name}_1"] = values[by_end]
        return columns

    def _distances(self, small: np.ndarray, large: np.ndarray) -> Columns:
        is_connected = self._components[small] == self._components[large]
        ends = small[is_connected], large[is_connected]
        found = np.empty(len(ends[0]), np.float32)
        kernels.distances(*self._indices, *ends, found)
        closeness = np.zeros(len(small))
        closeness[is_connected] = np.maximum(found, 2) ** -0.5
        return {"is_connected": is_connected, "closeness": closeness}

    def _walks(self, sources: np.ndarray, targets: np.ndarray) -> np.ndarray:
        """Return the chance of arriving in 2, 3, ... steps, over its long-run value.

        The frontier holds the chance of being at each node, divided by its degree. The
        chance that pruning drops is taken to be spread evenly over the links. The last
        step is a mean over the target's neighbors, and prunes nothing.
        """
        links, scales = self._links, self._inverse_degrees
        width = min(MAX_LINKS_PER_STEP + 1, len(scales))
        chances = np.empty((self._n_walks, len(sources)), np.float32)
        for rows, members, slots in by_source(sources, _SOURCES_PER_BATCH):
            frontier = Frontier.at(rows)._replace(values=scales[rows, None])
            for step in range(self._n_walks):
                frontier = advance(
                    frontier,
                    links,
                    width,
                    target_scales=scales,
                    min_value=1 / MAX_LINKS_PER_STEP,
                )
                flows = frontier.to_csr(len(scales))
                dropped = np.maximum(1 - flows @ self._degrees, 0)
                arrivals = row_products(flows, self._many, slots, targets[members])
                chances[step, members] = links.nnz * arrivals + dropped[slots]
        return chances

    def _shared_neighbors(self, small: np.ndarray, large: np.ndarray) -> Columns:
        sums = np.empty((len(small), 4), np.float32)
        sample = self._many.indptr, self._many.indices
        kernels.common_neighbors(*self._indices, *sample, small, large, sums)
        count, adamic_adar, allocation, cohesion = sums.T
        fewer, more = self._degrees[small], self._degrees[large]
        return {
            "common_neighbors": np.log1p(count),
            "adamic_adar": np.log1p(adamic_adar),
            "resource_allocation": np.log(allocation + _LOG_OFFSET),
            "cohesion": cohesion,
            "jaccard": np.sqrt(count / np.maximum(fewer + more - count, 1)),
            "overlap": count / np.maximum(fewer, 1),
        }

    def _directions(self, sources: np.ndarray, targets: np.ndarray) -> Columns:
        links, code = self.graph_data.links, self.relation.link_type
        return {
            "is_reciprocal": links.matrix("out", code)[targets, sources] != 0,
            "sent": np.log1p(links.degree("out", code)[sources]),
            "received": np.log1p(links.degree("in", code)[targets]),
        }

    def _nodes(self, nodes: np.ndarray) -> Columns:
        distinct, slots = np.unique(nodes, return_inverse=True)
        sample, clustering = self._few[distinct], np.empty(len(distinct), np.float32)
        kernels.clustering(*self._indices, sample.indptr, sample.indices, clustering)
        return {
            "degree": np.log1p(self._degrees[nodes]),
            "is_isolated": self._degrees[nodes] == 0,
            "clustering": clustering[slots],
            "neighbor_degree": self._neighbor_degrees[nodes],
            "component_size": np.log(self._component_sizes[nodes]),
        }

    def _cosines(self, sources: np.ndarray, targets: np.ndarray) -> Columns:
        """Compare a source's attributes with its target's and its neighbors'."""
        if (rows := self._attributes) is None:
            return {}
        neighbors = self._few[targets]
        pairs = entry_rows(neighbors)
        cosines = row_products(rows, rows, sources[pairs], neighbors.indices)
        mean = np.bincount(pairs, neighbors.data * cosines, len(sources))
        best = np.zeros(len(sources), np.float32)
        np.maximum.at(best, pairs, cosines)
        return {
            "cosine": np.cbrt(row_products(rows, rows, sources, targets)),
            "mean_cosine": np.cbrt(mean),
            "best_cosine": np.cbrt(best),
        }
