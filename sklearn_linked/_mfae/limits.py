"""The input that MF+AE refuses or warns of, before any work is done."""

import scipy.sparse as sp

from .._graph import GraphData
from .._propagation.pairs import pair_weights
from .._scoring.later import are_other_nodes
from .._utils.sparse import row_counts
from .._utils.warnings import warn

_MAX_NODES_FOR_EXACT = 50_000
_MAX_INPUTS_FOR_PENALTY = 5000


def check_trainable(graph_data: GraphData, n_negatives: object, mode: str) -> None:
    """Refuse a graph on which these settings cannot work, or would take too long."""
    if n_negatives is None and len(graph_data) > _MAX_NODES_FOR_EXACT:
        raise ValueError(
            f"n_negatives=None is limited to {_MAX_NODES_FOR_EXACT:,} nodes; this "
            f"graph has {len(graph_data):,}. Set n_negatives to a number, such as 256."
        )
    refuse_negative(*graph_data.links.matrices)
    if mode == "penalty":
        lengths = row_counts(pair_weights(graph_data))
        if graph_data.features is not None:
            lengths = lengths + row_counts(graph_data.features)
        if lengths.max() > _MAX_INPUTS_FOR_PENALTY:
            raise ValueError(
                f'dropout_mode="penalty" is limited to {_MAX_INPUTS_FOR_PENALTY:,} '
                "links and attributes a node, as its time is quadratic in them; one "
                f'node has {lengths.max():,}. Use "sampled", or '
                "EdgePairer(max_pairs=...)."
            )


def warn_of_other_nodes(known: GraphData, rows: sp.csr_array) -> None:
    """Warn if the rows of an update seem to be meant as new nodes."""
    if are_other_nodes(known, rows):
        warn(
            "Rows of a plain matrix are named by position, so these add links to the "
            "first fitted rows. If they are new nodes, pass "
            "Graph.from_biadjacency(X, row_names=...)."
        )


def refuse_negative(*matrices: sp.csr_array) -> None:
    """Refuse negative link weights."""
    if any(matrix.data.min(initial=0) < 0 for matrix in matrices):
        raise ValueError(
            "Negative values in data passed to DropoutMFAE: it reads link weights as "
            "confidence. Give thumbs down and up as the ratings 1 and 5, use PairedRBM "
            "for signed links, or drop the negative ones, such as lone refunds."
        )
