"""A fitted model's features for any network, reading only the nodes they need."""

from typing import NamedTuple

import numpy as np
import scipy.sparse as sp

from .._graph import Network
from .._learning.unit_rows import centre_and_scale
from .._pairing import pair_matrix
from .inputs import neighbour_lists, no_links
from .readout import Readout
from .refinement import Refinement
from .representation import Encoder, Region


class FeatureMap(NamedTuple):
    """All that `transform` needs. `known` is the fitted network, if there was one."""

    encoder: Encoder
    readout: Readout
    known: Network | None
    is_signed: bool

    def features(self, network: Network, rows: np.ndarray | None) -> np.ndarray:
        """Return the features of these rows, or of all."""
        smoothed, refinement = self._smoothed(network, rows), self.readout.refinement
        return Refinement(**refinement).apply(smoothed) if refinement else smoothed

    def link_vectors(self, network: Network) -> np.ndarray:
        """Return unit vectors for a network that starts with the fitted nodes."""
        # Only the fitted network outlives the call, and it is this model's alone.
        if "vectors" not in network.cache:
            vectors = self._smoothed(network, None)
            if self.readout.refinement:
                vectors = Refinement(**self.readout.refinement).project(vectors)
            elif self.readout.centres is None:
                centre_and_scale(vectors, vectors[: len(self.known or ())].mean(axis=0))
            network.cache["vectors"] = vectors
        return network.cache["vectors"]

    def _smoothed(self, network: Network, rows: np.ndarray | None) -> np.ndarray:
        readout = self.readout
        pairs = pair_matrix(network) if readout.uses_links else no_links(len(network))
        depth = len(readout.hop_weights) + 1
        if rows is None:
            region = Region.whole(pairs, depth)
        else:
            rows, order = np.unique(rows, return_inverse=True)
            region = Region.around(pairs, rows, depth)
        visible = self._visible(network, region.nodes)
        smoothed = readout.smoothed(self.encoder, *visible, region)
        return smoothed if rows is None else smoothed[order]

    def _visible(
        self, network: Network, nodes: np.ndarray
    ) -> tuple[sp.csr_array, np.ndarray]:
        """Return a matrix of visible data, and the rows that these nodes have in it."""
        if network.features is not None or self.known is None:
            return network.features, nodes
        lists = neighbour_lists(network, nodes, self.known, self.is_signed)
        return lists, np.arange(len(nodes))
