"""The `score` method of estimators that read a plain matrix as links."""

from __future__ import annotations

import numpy as np
import scipy.sparse as sp
from sklearn.metrics import roc_auc_score

from .._base.inputs import check_plain
from .._base.snapshots import on_snapshot
from .._graph import GraphData
from .._graph.link_table import LinkTable, hash_keys, pair_keys
from .._graph.links import Links
from .._graph.negatives import draw_negatives
from .._utils.sparse import check_matrix, entry_rows, row_counts, with_values
from .._utils.typing import MatrixLike
from .._utils.warnings import warn
from .._views import Graph, GraphLike, RowView
from .held_out import HeldOut, NothingToScoreError
from .later import are_other_nodes, data_with_rows
from .predictor import LinkPredictorMixin

_CHANCE = 0.5
# Of a new node's links, one in this many is held out.
_HIDDEN_ONE_IN = 5
_SAMPLED_LINKS = 2000
# In standard errors.
_SIGNIFICANCE = 3


class LinkAUCScoreMixin(LinkPredictorMixin):
    """A link predictor whose plain input is links, and whose `score` is link AUC."""

    n_features_in_: int

    @on_snapshot
    def score(self, X: GraphLike, y: object = None) -> float:
        """Return the AUC of held-out links against as many seeded non-links.

        Parameters
        ----------
        X : Edges or matrix
            Held-out links: an edges view, or a matrix of the fitted shape. In a
            matrix with another number of rows, each row holds the links of a new
            node, and a fifth of them is hidden and scored. A matrix of the fitted shape
            is read so only if it looks like the other half of ``cv=2``: it repeats
            fitted links as often as chance would, and its links suit their own rows no
            better than other rows.
        y : None
            Ignored.

        Returns
        -------
        float
            As :func:`~sklearn_linked.metrics.link_auc`, or 0.5 with a warning if
            there is nothing to score.

        Examples
        --------
        >>> from sklearn_linked import HeuristicLinkPredictor
        >>> from sklearn_linked.datasets import make_linked_blobs
        >>> edges = make_linked_blobs(200, mean_degree=30, random_state=0)[0].edges
        >>> HeuristicLinkPredictor().fit(edges[300:]).score(edges[:300]) > 0.6
        True
        """
        known = self._known_data()
        try:
            if not isinstance(X, RowView):
                matrix = self._check_rows(X)
                if self._holds_new_nodes(matrix):
                    return self._score_new_rows(matrix)
                X = Graph._of(_in_fitted_order(known, matrix)).edges
            return float(roc_auc_score(*HeldOut(self, X).against_negatives()))
        except NothingToScoreError as reason:
            warn(f"The score is {_CHANCE}, chance. {reason}")
            return _CHANCE

    def _holds_new_nodes(self, matrix: sp.csr_array) -> bool:
        """Tell whether the rows are new nodes, or further links of the fitted nodes."""
        known = self._known_data()
        relation = known.relation()
        if matrix.shape[0] != len(relation.sources):
            return True
        if not are_other_nodes(known, matrix):
            return False
        rng = np.random.default_rng(0)
        links = rng.permutation(matrix.nnz)[:_SAMPLED_LINKS]
        sources = relation.sources[entry_rows(matrix)[links]]
        targets = relation.targets[matrix.indices[links]]
        own = self._score_positions(known, sources, targets)
        shuffled = self._score_positions(known, rng.permutation(sources), targets)
        # This is a sign test of whether links score higher in their own rows. One
        # row's links are correlated, so the standard error is clustered by row.
        net_wins = np.bincount(sources, np.sign(own - shuffled))
        return bool(net_wins.sum() <= _SIGNIFICANCE * np.linalg.norm(net_wins))

    def _check_rows(self, X: MatrixLike) -> sp.csr_array:
        """Check plain rows of links to the fitted nodes, or to their second set."""
        n_columns = len(self._known_data().nodes.sets[-1])
        if self.n_features_in_ == n_columns:
            return check_plain(X, self)
        matrix = check_matrix(X, "input X")
        if matrix.shape[1] != n_columns:
            raise ValueError(
                f"X has {matrix.shape[1]} columns, but a row of links needs one for "
                f"each of {n_columns} fitted nodes. Pass a Graph or its edges instead."
            )
        return matrix

    def _score_new_rows(self, rows: sp.csr_array) -> float:
        """Hold out some links of each new node, and return their AUC."""
        known, rng = self._known_data(), np.random.RandomState(0)
        rows = self._rules.rows_with_default_weights(rows, known)
        columns, owners = known.nodes.sets[-1], entry_rows(rows)
        degrees = row_counts(rows)
        order = np.lexsort((hash_keys(pair_keys(owners, rows.indices)), owners))
        ranks = np.empty(rows.nnz, np.int64)
        ranks[order] = np.arange(rows.nnz) - rows.indptr[owners]
        is_hidden = (ranks * _HIDDEN_ONE_IN < degrees[owners]) & (degrees[owners] > 1)
        sources = len(known) + owners[is_hidden]
        targets = columns[rows.indices[is_hidden]]
        all_links = data_with_rows(known, rows).adjacency
        drawn, is_negative = draw_negatives(all_links, sources, columns, rng)
        if not is_negative.any():
            raise NothingToScoreError("The rows have too few links, or too many.")
        graph_data = data_with_rows(known, with_values(rows, rows.data * ~is_hidden))
        scores = self._score_positions(
            graph_data,
            np.append(sources, sources[is_negative[:, 0]]),
            np.append(targets, drawn[is_negative]),
        )
        return float(roc_auc_score(np.arange(len(scores)) < len(sources), scores))


def _in_fitted_order(known: GraphData, matrix: sp.csr_array) -> GraphData:
    """Read a matrix of the fitted shape as other links among the fitted nodes."""
    relation = known.relation()
    if not relation.is_bipartite:
        graph = Graph(matrix, directed=relation.directed)
        return GraphData(known.nodes, graph._data.links)
    sources = relation.sources[entry_rows(matrix)]
    table = LinkTable(sources, relation.targets[matrix.indices], matrix.data)
    return GraphData(known.nodes, Links.empty(len(known)).with_table(table))
