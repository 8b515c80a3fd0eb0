"""The graph, features and cluster labels that explanations and plots start from."""

from typing import Any, NamedTuple

import numpy as np
import scipy.sparse as sp
from sklearn.base import is_classifier, is_clusterer

from .._database import Rows
from .._database.index_order import check_index_order
from .._database.row_graph import rows_as_graph
from .._graph.nodes import is_missing
from .._node_models import LinkedClustering
from .._node_models.inputs import as_nodes
from .._scoring.nested import flat_steps
from .._serving.nesting import fitted_labels, kept_graph
from .._views import Graph, RowView


def node_view(graph: Any) -> Graph:
    """Return the nodes of either view; those of an edges view have only its links."""
    if isinstance(graph, Rows):
        graph = rows_as_graph(graph)
    if not isinstance(graph, RowView):
        raise TypeError(
            f"Expected a Graph or its edges; got a {type(graph).__name__}. Pass "
            "Graph(adjacency, attributes)."
        )
    return as_nodes(graph)


def check_labels(
    labels: Any, n_nodes: int, view: object = None
) -> tuple[np.ndarray, np.ndarray]:
    """Return the distinct labels in order, and each node's place among them.

    A Series must be in the order of the `view`.
    """
    check_index_order(view, labels, "labels")
    # Among text, NumPy would turn a gap into "nan".
    cells, labels = np.asarray(labels, object), np.asarray(labels)
    if labels.shape != (n_nodes,):
        raise ValueError(
            f"labels needs one value for each of the {n_nodes:,} nodes, in the "
            f"graph's order; got shape {labels.shape}."
        )
    if labels.dtype.kind in "fOU" and any(map(is_missing, cells)):
        raise ValueError(
            "Some labels are missing (None or NaN). Give those nodes a label of their "
            "own, or leave them out with graph[has_label]."
        )
    try:
        return np.unique(labels, return_inverse=True)
    except TypeError as error:
        raise ValueError(
            "The labels mix types that cannot be ordered. Use all text or all numbers."
        ) from error


def gives_labels(model: Any) -> bool:
    """Tell whether a model ends in a clusterer, a mixture or a classifier."""
    last = flat_steps(model)[-1]
    return is_clusterer(last) or is_classifier(last) or hasattr(last, "fit_predict")


class Embedding(NamedTuple):
    """A model's features for some nodes, and the position of the step that follows."""

    model: Any
    steps: list[Any]
    graph: Graph
    output: Any
    next_step: int

    @classmethod
    def of(cls, model: Any, X: Any, rows: np.ndarray | None = None) -> "Embedding":
        """Run a model's steps on some rows, up to the first that returns a matrix."""
        steps, graph = flat_steps(model), node_view(X)
        output = X if isinstance(X, Rows) else graph
        if rows is not None:
            graph, output = graph[rows], output[rows]
        for index, step in enumerate(steps):
            if isinstance(step, LinkedClustering):
                return cls(model, steps, graph, step._embed(output), index)
            if not hasattr(step, "transform"):
                break
            output = step.transform(output)
            if not isinstance(output, RowView):
                return cls(model, steps, graph, output, index + 1)
        raise TypeError(
            f"None of {[type(step).__name__ for step in steps]} turns a graph into "
            "features. Use PairedRBM, DropoutMFAE or LinkedClustering, alone or in a "
            "pipeline; of a StackedLinkPredictor, pass its estimator_."
        )

    @property
    def features(self) -> np.ndarray:
        """The features, one row a node."""
        if sp.issparse(self.output):
            raise TypeError(
                f"The step {type(self.steps[self.next_step - 1]).__name__} returns "
                "sparse features. Pass the PairedRBM or DropoutMFAE in it instead."
            )
        return np.asarray(self.output)

    @property
    def is_plain_table(self) -> bool:
        """Whether the features are only a table's standardized columns."""
        later = self.steps[self.next_step :][:1]
        return any(isinstance(x, LinkedClustering) and x._columns for x in later)

    def labels(self) -> np.ndarray:
        """Return the labels that the last step gives the nodes."""
        *between, last = self.steps[self.next_step :]
        if isinstance(last, LinkedClustering) and not between:
            return last._nearest(self.output)
        if not hasattr(last, "predict"):
            return self._fitted_labels()
        output = self.output
        for step in between:
            output = step.transform(output)
        return np.asarray(last.predict(output))

    def _fitted_labels(self) -> np.ndarray:
        last, fitted = self.steps[-1], kept_graph(self.steps[self.next_step - 1])
        if fitted is not None:
            labels = fitted_labels(self.model, len(fitted))
            positions = fitted.nodes.match(self.graph._nodes)
            if labels is not None and (positions >= 0).all():
                return labels[positions]
        raise ValueError(
            f"{type(last).__name__} has no predict method, so it can label only the "
            "nodes that all steps were fitted on. Pass labels=, one for each node."
        )
