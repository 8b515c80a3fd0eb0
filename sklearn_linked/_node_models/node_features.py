"""What a supervised model knows of a node before it sees any target."""

from typing import NamedTuple

import numpy as np
import scipy.sparse as sp

from .._graph import GraphData
from .._propagation.operator import neighbor_sum, normalized, smooth
from .._rbm import PairedRBM
from .._utils.limits import check_memory
from .._utils.sparse import row_counts, strengths
from .._utils.unit_rows import center_and_scale
from .._views import Graph
from .columns import WIDTH, Columns

# Groups of columns by name, one row a node. Only "words" is sparse.
Blocks = dict[str, np.ndarray]

# A learner holds its table, and a fold of it, beside the blocks.
_BYTES_PER_CELL = 12
_HOP_WEIGHTS = [0.7**hop for hop in range(1, 7)]


class NodeFeatures(NamedTuple):
    """The fitted parts: `columns` if there are attributes, `rbm` if links."""

    columns: Columns | None
    rbm: PairedRBM | None

    def blocks(
        self,
        graph_data: GraphData,
        kinds: list[sp.csr_array],
        rows: np.ndarray,
        history: np.ndarray | None = None,
    ) -> Blocks:
        """Return these rows' own columns, their neighbors' means and embeddings."""
        own = self._own(graph_data)
        if self.rbm is not None:
            own["degrees"] = _degrees(graph_data, kinds)
        if history is not None:
            own["history"] = history
        blocks = {name: values[rows] for name, values in own.items()}
        if self.columns is not None and self.columns.plain_scales is not None:
            blocks["unclipped"] = self.columns.unclipped(graph_data.features[rows])  # type: ignore[index]
        if self.rbm is None:
            return blocks

        own.pop("words", None)
        if "topics" in own:
            blocks["smoothed topics"] = _smoothed(own["topics"], graph_data)[rows]
            # All kinds of link share one budget of columns; the strongest come first.
            own["topics"] = own["topics"][:, : max(2 * WIDTH // len(kinds), 8)]
        n_means = 2 * len(kinds) * sum(values.shape[1] for values in own.values())
        check_memory(
            _BYTES_PER_CELL * len(rows) * n_means,
            f"Averaging over {len(kinds)} kinds of link",
            "Merge some link types, or use fewer attributes.",
        )
        for index, links in enumerate(kinds):
            hop = normalized(links)
            for name, values in own.items():
                means = neighbor_sum(values, hop)
                blocks[f"{name}, kind {index}, hop 1"] = means[rows]
                if name != "topics":  # the smoothed topics reach farther
                    farther = neighbor_sum(means, hop)
                    blocks[f"{name}, kind {index}, hop 2"] = farther[rows]
        embedding = self.rbm.transform(Graph._of(graph_data))
        blocks["embedding"] = embedding[rows]
        return blocks

    def measurements(self, graph_data: GraphData) -> np.ndarray:
        """Return every node's standardized measurements, which may be none."""
        if self.columns is None or not self.columns.keeps_measurements:
            return np.zeros((len(graph_data), 0), np.float32)
        return self.columns.measurements(graph_data.features)

    def _own(self, graph_data: GraphData) -> Blocks:
        own = {}
        if self.columns is not None and self.columns.keeps_measurements:
            own["measurements"] = self.measurements(graph_data)
        if self.columns is not None and self.columns.topics is not None:
            own["words"] = self.columns.words(graph_data.features)
            own["topics"] = self.columns.topic_scores(own["words"])
            # Rows of length 1 no longer show how many words a node has.
            n_words = row_counts(own["words"])
            own["length"] = np.log1p(n_words, dtype=np.float32)[:, None]
        return own


def _degrees(graph_data: GraphData, kinds: list[sp.csr_array]) -> np.ndarray:
    """Return the log degree and log mean weight of each kind, and the node's side."""
    columns = []
    for links in kinds:
        degrees = row_counts(links)
        mean_weights = np.where(degrees, strengths(links) / np.maximum(degrees, 1), 1)
        columns += [np.log1p(degrees), np.log(mean_weights)]
    if graph_data.nodes.sides is not None:
        columns.append(graph_data.nodes.sides)
    return np.column_stack(columns).astype(np.float32)


def _smoothed(topics: np.ndarray, graph_data: GraphData) -> np.ndarray:
    adjacency = graph_data.adjacency
    smoothed = smooth(topics, adjacency, _HOP_WEIGHTS, normalization="symmetric")
    return center_and_scale(smoothed, 0.0)
