"""The pipeline step that decides which pairs a model learns from."""

from __future__ import annotations

from collections.abc import Hashable, Iterator, Mapping
from dataclasses import replace
from numbers import Integral, Real
from typing import Any, Self

import numpy as np
import scipy.sparse as sp
from sklearn.base import OneToOneFeatureMixin, TransformerMixin
from sklearn.callback import CallbackSupportMixin
from sklearn.utils import Tags, check_array, check_scalar
from sklearn.utils.validation import check_is_fitted

from .._base import (
    LinkedEstimator,
    OutputMixin,
    check_graph,
    input_features,
    join_links,
)
from .._graph.attributes import column_names, is_frame, take_rows
from .._graph.erasure import Erasure
from .._graph.links import Links
from .._graph.times import Duration, as_duration
from .._propagation.pairs import TypeWeights, pair_weights
from .._scoring.half_life import HALF_LIFE_CONSTRAINT, resolve_half_life
from .._utils.callbacks import single_task
from .._utils.chunks import chunks
from .._utils.sklearn import Interval, StrOptions, fit_context
from .._utils.sparse import check_matrix
from .._utils.typing import MatrixLike
from .._utils.warnings import warn
from .._views import GraphLike, RowView


class EdgePairer(
    OutputMixin,
    OneToOneFeatureMixin,
    TransformerMixin,
    CallbackSupportMixin,
    LinkedEstimator,
):
    """Decide which pairs of nodes the next model learns from, and their weights.

    The pairs travel beside the graph's links, which never change, and no attribute
    is copied. They are worked out on the nodes and links a model may see, so they
    cannot leak across a split. By default the pairs are the links.

    Parameters
    ----------
    adjacency : {sparse matrix, array-like} of shape (n_nodes, n_nodes), default=None
        Links to join to a plain matrix of attributes. Cross-validation cannot split
        them, and the nodes are named by position, not by a DataFrame's index. So
        prefer passing a :class:`Graph` as ``X``.
    weighting : {"linear", "log", "binary"}, default="linear"
        A pair counts as its link's weight w, as log(1 + w), or as 1. Signs are kept.
    max_pairs : int, default=None
        The most links a node is paired by. A link stays if it is among the strongest
        of both its ends.
    n_similar : int, default=0
        Also pair each node with this many nodes of the most similar attributes, at
        the mean weight times their cosine. It helps where links are very few. Its
        time is quadratic, so it is limited to 200,000 nodes.
    half_life : "auto", duration, float or None, default=None
        On a timed graph, the age at which an event counts half: a duration such as
        ``"7D"``, or a number in the graph's unit of time. "auto" chooses it on the
        latest events seen in `fit`. With None, age does not matter.
    link_type_weights : dict, default=None
        How much each link type counts as a whole, by name, whatever its unit and
        its number of links. A type left out has weight 1, and 0 drops a type. By
        default the next model learns the weights.

    Attributes
    ----------
    half_life_ : float, timedelta or None
        The half-life used.
    n_features_in_ : int
        The number of attributes seen in `fit`.
    feature_names_in_ : ndarray of shape (n_features_in_,)
        Their names, if they have any.

    Examples
    --------
    >>> from sklearn_linked import EdgePairer, Graph
    >>> graph = Graph([[0, 3, 1], [3, 0, 0], [1, 0, 0]], [[1, 0], [0, 1], [1, 1]])
    >>> v1, v2, a = next(EdgePairer(max_pairs=1).fit(graph).pairs(graph))
    >>> v1.tolist(), v2.tolist(), a.tolist()
    ([[1.0, 0.0]], [[0.0, 1.0]], [3.0])
    """

    _parameter_constraints = {
        "adjacency": ["array-like", "sparse matrix", None],
        "weighting": [StrOptions({"linear", "log", "binary"})],
        "max_pairs": [Interval(Integral, 1, None, closed="left"), None],
        "n_similar": [Interval(Integral, 0, None, closed="left")],
        "half_life": HALF_LIFE_CONSTRAINT,
        "link_type_weights": [Mapping, None],
    }

    _half_life: float | None

    def __init__(
        self,
        adjacency: MatrixLike | None = None,
        *,
        weighting: str = "linear",
        max_pairs: int | None = None,
        n_similar: int = 0,
        half_life: Duration | None = None,
        link_type_weights: Mapping[Hashable, float] | None = None,
    ) -> None:
        self.adjacency = adjacency
        self.weighting = weighting
        self.max_pairs = max_pairs
        self.n_similar = n_similar
        self.half_life = half_life
        self.link_type_weights = link_type_weights

    @fit_context(prefer_skip_nested_validation=True)
    @single_task
    def fit(self, X: GraphLike, y: object = None) -> Self:
        """Check the input and the settings, and choose the half-life.

        Parameters
        ----------
        X : Graph, Edges or matrix of shape (n_nodes, n_features)
            The data.
        y : None
            Ignored.

        Returns
        -------
        self : object
            This estimator.
        """
        X = join_links(X, self.adjacency)
        graph = check_graph(X)
        half_life = self._check_settings(graph)
        self._adopt(
            {
                "half_life_": as_duration(half_life, graph._data.links.now),
                "_half_life": half_life,
                **input_features(X),
            }
        )
        return self

    def transform(self, X: GraphLike) -> GraphLike:
        """Attach the pairs.

        Parameters
        ----------
        X : Graph, Edges or matrix of shape (n_nodes, n_features)
            The data.

        Returns
        -------
        Graph, Edges or matrix
            The same kind of view with the same rows. A plain matrix becomes a
            :class:`Graph` with `adjacency`, and without is passed on with a warning.
        """
        check_is_fitted(self)
        X = join_links(X, self.adjacency)
        if isinstance(X, RowView):
            return self._paired(X, self._half_life)
        check_graph(X, fitted=self)
        warn(
            "EdgePairer got no links, so it passes X on as it is. Pass "
            "Graph(adjacency, X) instead of X."
        )
        # If fit saw no column names, the output has the generated ones: x0, x1, ...
        is_renamed = column_names(X) is not None and not hasattr(
            self, "feature_names_in_"
        )
        if sp.issparse(X) or (is_frame(X) and not is_renamed):
            return X
        return self._wrap_output(check_array(X), X)

    def pairs(
        self, X: GraphLike, *, batch_size: int = 1024
    ) -> Iterator[tuple[MatrixLike, MatrixLike, np.ndarray]]:
        """Give the pairs among the rows in view, each once, in batches.

        Parameters
        ----------
        X : Graph, Edges or matrix of shape (n_nodes, n_features)
            The data.
        batch_size : int, default=1024
            The most pairs in a batch.

        Returns
        -------
        iterator of (v1, v2, a)
            The attributes of each pair's two ends, and its weight. In a graph without
            attributes, a node's links stand for them.

        Examples
        --------
        >>> from sklearn_linked import EdgePairer
        >>> from sklearn_linked.datasets import make_linked_blobs
        >>> graph, _ = make_linked_blobs(random_state=0)
        >>> sum(len(a) for _, _, a in EdgePairer().pairs(graph)) == len(graph.edges)
        True
        """
        self._validate_params()
        check_scalar(batch_size, "batch_size", Integral, min_val=1)
        X = join_links(X, self.adjacency)
        if not isinstance(X, RowView):
            raise ValueError("There are no links to pair. Pass Graph(adjacency, X).")
        is_fitted = hasattr(self, "_half_life")
        half_life = self._half_life if is_fitted else self._check_settings(X)
        graph_data = self._paired(X, half_life)._for_fit()
        table = Links.of(pair_weights(graph_data)).table
        ends = graph_data.attributes
        if ends is None:
            ends = graph_data.adjacency
        batches = map(table.take, chunks(table.n_rows, batch_size))
        return (
            (take_rows(ends, part.sources), take_rows(ends, part.targets), part.weights)
            for part in batches
        )

    def _check_settings(self, view: RowView) -> float | None:
        """Check the link types, and return the half-life in the graph's time unit."""
        links, weights = view._data.links, self._type_weights()
        for name in weights:
            links.type_code(name)
        if weights and not any(weights.get(name, 1) for name in links.type_names or ()):
            raise ValueError(
                "link_type_weights drops every link type. Give one a positive weight."
            )
        if self.half_life is None:
            return None
        return resolve_half_life(self.half_life, view._for_fit())

    def _type_weights(self) -> TypeWeights:
        weights = self.link_type_weights or {}
        for name, weight in weights.items():
            if not isinstance(weight, Real) or not 0 <= float(weight) < np.inf:
                raise ValueError(
                    f"link_type_weights gives {name!r} the weight {weight!r}. Use a "
                    "finite number that is 0 or more."
                )
        return {name: float(weight) for name, weight in weights.items()}

    def _paired(self, view: RowView, half_life: float | None) -> RowView:
        rule: dict[str, Any] = {
            "weighting": self.weighting,
            "max_pairs": self.max_pairs,
            "n_similar": self.n_similar,
        }
        if half_life is not None:
            rule["half_life"] = half_life
        if self.link_type_weights:
            rule["link_type_weights"] = self._type_weights()
        is_default = rule == {"weighting": "linear", "max_pairs": None, "n_similar": 0}
        pairing = None if is_default else rule
        if pairing == view._data.pairing:
            return view
        return type(view)._of(replace(view._data, pairing=pairing), view._rows)

    def _forget(self, erasure: Erasure) -> dict[str, Any]:
        if self.adjacency is None:
            return {}
        # The shape must go on matching X, so rows and columns are only emptied.
        matrix = check_matrix(self.adjacency, "adjacency")
        return {"adjacency": erasure.blank_adjacency(matrix)}

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.transformer_tags.preserves_dtype = ["float32", "float64"]
        return tags
