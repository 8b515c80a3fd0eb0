import numpy as np
import pytest
import scipy.sparse as sp
from links.cases import METHODS, AttributeProduct, random_adjacency, random_graph
from sklearn.metrics import average_precision_score
from sklearn.model_selection import cross_val_score

from sklearn_linked import Graph, HeuristicLinkPredictor
from sklearn_linked.metrics import link_auc, link_average_precision, sign_auc


def test_metrics_match_brute_force_when_every_non_link_is_drawn():
    graph = random_graph(14, 0.7)
    non_links = np.argwhere(np.triu(graph.adjacency.toarray() == 0, 1))
    count = len(non_links)
    # The last links are in neither part, and must not pass for non-links.
    test, train = graph.edges[:count], graph.edges[count:-5]
    model = HeuristicLinkPredictor("common_neighbors").fit(train)
    links, others = model.score_pairs(test), model.score_pairs(non_links)
    wins = (np.sign(links[:, None] - others) + 1) / 2
    assert link_auc(model, test) == pytest.approx(wins.mean())
    expected = average_precision_score(np.repeat([1, 0], count), [*links, *others])
    assert link_average_precision(model, test) == pytest.approx(expected)


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("negatives", ["uniform", "degree"])
def test_auc_is_chance_on_a_random_graph(method, negatives):
    def scoring(model, held_out):
        return link_auc(model, held_out, negatives=negatives)

    edges = Graph(random_adjacency(400, 0.04)).edges
    scores = cross_val_score(HeuristicLinkPredictor(method), edges, scoring=scoring)
    assert scores.mean() == pytest.approx(0.5, abs=0.025)


def test_degree_matched_non_links_take_away_the_reward_for_popularity():
    rng = np.random.default_rng(0)
    ends = (2000 * rng.random((2, 8000)) ** 2).astype(int)
    edges = Graph(sp.coo_array((np.ones(8000), tuple(ends)), (2000, 2000))).edges
    model = HeuristicLinkPredictor("preferential_attachment").fit(edges[2000:])
    assert link_auc(model, edges[:2000]) > 0.65
    matched = link_auc(model, edges[:2000], negatives="degree")
    assert matched == pytest.approx(0.5, abs=0.03)


def test_non_links_are_seeded():
    edges = random_graph().edges
    model, test = AttributeProduct().fit(edges[30:]), edges[:30]
    assert link_auc(model, test) == link_auc(model, test) == model.score(test)
    assert link_auc(model, test) != link_auc(model, test, random_state=1)


def test_a_complete_graph_is_too_dense():
    edges = Graph(np.ones((5, 5))).edges
    model = HeuristicLinkPredictor().fit(edges[2:])
    with pytest.raises(ValueError, match="too dense"):
        link_auc(model, edges[:2])


class SignsFromAttributes(AttributeProduct):
    def score_signs(self, pairs, *, graph=None):
        network, first, second = self._resolve_pairs(pairs, graph)
        camps = network.features.toarray().ravel()
        return camps[first] * camps[second]


def test_sign_auc_scores_signs_of_new_nodes_too():
    camps = np.tile([1, -1], 6)
    for sign, expected in [(1, 1), (-1, 0)]:
        graph = Graph(sign * np.outer(camps, camps), camps[:, None])
        model = SignsFromAttributes().fit(graph.subgraph(slice(6)))
        test = graph.edges[graph.edges.pairs.max(axis=1) >= 6]
        assert sign_auc(model, test) == expected


def test_sign_auc_explains_what_it_needs():
    edges = random_graph().edges
    with pytest.raises(TypeError, match="AttributeProduct cannot predict the sign"):
        sign_auc(AttributeProduct().fit(edges[9:]), edges[:9])
    with pytest.raises(ValueError, match="both positive and negative"):
        sign_auc(SignsFromAttributes().fit(edges[9:]), edges[:9])
