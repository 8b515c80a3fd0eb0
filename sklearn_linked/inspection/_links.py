"""Why a link scores as it does, and what its two ends have in common."""

from __future__ import annotations

from collections.abc import Hashable
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.utils import Bunch

from .._blend.sum_scores import SumScores
from .._graph import GraphData
from .._graph.relations import Relation
from .._heuristics import HeuristicLinkPredictor
from .._kernels.threads import kernel_threads
from .._scoring.nested import Nested
from .._scoring.queries import pair_positions
from .._scoring.ranking import check_k
from .._views import GraphLike
from ._moments import column_moments
from ._naming import attribute_keys, strongest


def explain_link(
    model: BaseEstimator,
    pair: tuple[Hashable, Hashable],
    k: int = 10,
    *,
    graph: GraphLike | None = None,
    link_type: Hashable = None,
) -> Bunch:
    """Divide a link's score among its terms, and name the evidence behind them.

    The evidence is the known links and the attributes that the two ends share, with
    rare things first, as the path terms weigh them.

    Parameters
    ----------
    model : fitted estimator
        A link predictor, or a pipeline or search that holds one.
    pair : (name, name)
        The two nodes. With two node sets, (first set, second set).
    k : int, default=10
        The most neighbors, and the most attributes, to name.
    graph : Graph, Edges or matrix, default=None
        Nodes and links that arrived after `fit`. The earlier steps run on it.
    link_type : str, default=None
        The type of link to explain; by default a link of any type.

    Returns
    -------
    Bunch
        A dict whose keys are also attributes.

        score : float
            The pair's score, as from `score_pairs`.
        terms : dict
            What each term adds to the score, the most first. They sum to the score,
            which is the only term of a model that has no others.
        neighbors : dict
            Each shared neighbor and one over its degree, which is negative if the
            two links to it differ in sign. Two node sets share no neighbor, so there
            these are the first node's neighbors that reach the second in two more
            links; each path counts one over the product of its inner nodes' degrees.
        attributes : dict
            The attributes in which both nodes are above the mean, and the product of
            their standard scores. It is empty if the model reads no attributes.

    Examples
    --------
    >>> from sklearn_linked import Graph, HeuristicLinkPredictor
    >>> from sklearn_linked.inspection import explain_link
    >>> links = [("a", "hub"), ("b", "hub"), ("c", "hub"), ("d", "hub")]
    >>> graph = Graph.from_edgelist([*links, ("a", "niche"), ("b", "niche")])
    >>> model = HeuristicLinkPredictor("resource_allocation").fit(graph)
    >>> why = explain_link(model, ("a", "b"))
    >>> why.score, why.neighbors
    (0.75, {'niche': 0.5, 'hub': 0.25})
    """
    check_k(k)
    if not isinstance(pair, tuple | list | np.ndarray) or len(pair) != 2:
        raise ValueError(f"pair must be two node names, such as (0, 1); got {pair!r}.")
    nested = Nested.inside(model)
    graph = nested.prepare(graph)
    graph_data = nested.predictor._known_data(graph)
    (first,), (second,) = pair_positions(graph_data.nodes, [pair])
    if first == second:
        raise ValueError("A node has no link to itself. Give two different nodes.")
    relation = graph_data.relation(graph_data.links.type_code(link_type))
    ends = np.array([first]), np.array([second])
    with kernel_threads(nested.predictor.n_jobs):
        # As in score_pairs, a few new nodes are laid over the fitted graph.
        scored = nested.predictor._graph_to_score(graph)
        link_scores = nested.predictor._link_scores(scored, relation)
        score = float(link_scores._score_links(*ends, relation)[0])
        terms = {"score": score}
        if isinstance(link_scores, SumScores):
            terms = _term_shares(
                link_scores, *link_scores._points_of_view(*ends, relation)
            )
    is_heuristic = isinstance(nested.predictor, HeuristicLinkPredictor)
    return Bunch(
        score=score,
        terms=terms,
        neighbors=_shared_neighbors(
            graph_data, relation, first, second, k, is_heuristic
        ),
        attributes=_shared_attributes(graph_data, first, second, k),
    )


def _term_shares(
    scores: SumScores, sources: np.ndarray, targets: np.ndarray
) -> dict[str, float]:
    """Return each term's mean over the points of view, the largest first."""
    parts = scores.shares(sources.ravel(), np.arange(sources.size), targets.ravel())
    shares = {name: float(part.mean()) for name, part in parts.items()}
    return dict(sorted(shares.items(), key=lambda item: -item[1]))


def _shared_neighbors(
    graph_data: GraphData,
    relation: Relation,
    first: int,
    second: int,
    k: int,
    is_heuristic: bool,
) -> dict[Any, float]:
    # A heuristic reads only the type that it is asked about, and follows directions.
    links, code = graph_data.links, relation.link_type if is_heuristic else None
    outgoing = incoming = adjacency = links.matrix("both", code)
    if is_heuristic and not relation.is_bipartite:
        outgoing, incoming = links.matrix("out", code), links.matrix("in", code)
    degrees = np.maximum(links.degree("both", code), 1)
    from_first = np.sign(outgoing[[first]].toarray()[0])
    from_second = np.sign(incoming[[second]].toarray()[0])
    if relation.is_bipartite:
        # If the pair is linked already, that link is no evidence for itself.
        from_first[second] = from_second[first] = 0
        inner = np.flatnonzero(from_second)
        from_second = (from_second / degrees)[inner] @ adjacency[inner].sign()
    shares = from_first * from_second / degrees
    return strongest(graph_data.nodes.names, shares, k, np.abs(shares))


def _shared_attributes(
    graph_data: GraphData, first: int, second: int, k: int
) -> dict[Any, float]:
    features = graph_data.features
    if features is None:
        return {}
    means, deviations = column_moments(features)
    above = np.maximum(features[[first, second]].toarray() - means, 0) / deviations
    keys = attribute_keys(graph_data.attribute_names, features.shape[1])
    return strongest(keys, above[0] * above[1], k)
