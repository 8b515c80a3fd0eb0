"""What the classifier, the regressor and the clustering share: an inner `PairedRBM`."""

import warnings

import numpy as np
from sklearn.callback import CallbackSupportMixin

from .._base import LinkedEstimator, check_graph
from .._base.inputs import check_columns
from .._graph import GraphData
from .._graph.overlay import Overlay
from .._rbm import PairedRBM
from .._scoring.later import with_known_attributes
from .._views import Graph, GraphLike, RowView
from .inputs import as_nodes


class NodeModel(CallbackSupportMixin, LinkedEstimator):
    """Uses the graph that `rbm_` stores, until an update gives it one of its own."""

    n_jobs: int | None
    n_features_in_: int
    rbm_: PairedRBM | None

    def _fit_rbm(self, graph_data: GraphData, seed: int) -> PairedRBM:
        rbm = PairedRBM(n_jobs=self.n_jobs, random_state=seed)
        with warnings.catch_warnings():
            # This warning names a parameter that these estimators do not have.
            warnings.filterwarnings("ignore", "PairedRBM does not smooth")
            return rbm.set_output(transform="default").fit(Graph._of(graph_data))

    def _read_nodes(self, X: GraphLike) -> Graph:
        """Return the nodes asked about, if they have the attributes seen in `fit`."""
        X = with_known_attributes(X, self._known_graph())
        nodes = as_nodes(check_graph(X, fitted=self))
        if isinstance(X, RowView):
            names = getattr(self, "feature_names_in_", None)
            nodes = check_columns(nodes, self.n_features_in_, names)
        return nodes

    def _known_graph(self) -> GraphData | None:
        own = super()._known_graph()
        rbm = getattr(self, "rbm_", None)
        return own if own is not None or rbm is None else rbm._known_graph()

    def _embed_newcomers(self, overlay: Overlay) -> np.ndarray | None:
        """Return the RBM's features of new nodes; None if it needs the whole graph."""
        if self.rbm_ is None or self.rbm_._known_graph() is not overlay.known:
            return None
        return self.rbm_._answer_newcomers("transform", overlay)
