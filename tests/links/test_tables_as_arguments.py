"""Users' own tables and dicts, given where pairs, lists or a matrix are expected."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from sklearn_linked import DropoutMFAE, Graph, HeuristicLinkPredictor, forget

RNG = np.random.default_rng(0)
LOG = pd.DataFrame(RNG.integers(30, size=(200, 2)), columns=["user", "item"])


def fitted(log=LOG, **options):
    return HeuristicLinkPredictor().fit(Graph.from_edgelist(log, **options))


@pytest.mark.parametrize("side", [0, 1])
def test_a_dict_excludes_each_nodes_own_list(side):
    model = fitted()
    before = model.recommend([1, 2], k=6, side=side)[0]
    after = model.recommend([1, 2], k=3, side=side, exclude={1: before[0, :3]})[0]
    assert_array_equal(after, [before[0, 3:], before[1, :3]])


def test_pairs_with_the_items_first_are_refused_where_ids_could_be_either():
    model, swapped = fitted(), LOG[["item", "user"]][:3]
    with pytest.raises(ValueError, match="target before its source"):
        model.score_pairs(swapped)
    with pytest.raises(ValueError, match="target before its source"):
        forget(model, links=swapped)


def test_in_one_node_set_the_order_matters_only_if_links_have_a_direction():
    log = LOG[LOG.user != LOG.item].set_axis(["target", "source"], axis=1)
    model = fitted(log)
    assert_array_equal(model.score_pairs(log), model.score_pairs(log.to_numpy()))
    with pytest.raises(ValueError, match="target before its source"):
        fitted(log, directed=True).recommend(exclude=log)


def test_nodes_of_an_adjacency_may_be_named_like_the_ends_of_a_link():
    names = ["t", "u", "v"]
    adjacency = pd.DataFrame([[0, 1, 0], [1, 0, 1], [0, 1, 0]], names, names)
    assert HeuristicLinkPredictor().fit(adjacency).score_pairs([(0, 2)])[0] > 0


@pytest.mark.parametrize("kind", [DropoutMFAE, HeuristicLinkPredictor])
def test_a_table_of_links_is_no_matrix(kind):
    with pytest.raises(ValueError, match=r"Pass Graph.from_edgelist\(X\)"):
        kind().fit(LOG)


def test_one_mistyped_year_leaves_the_other_events_recent():
    log = LOG.assign(time=np.arange(200.0))
    stray = pd.DataFrame({"user": [99], "item": [99], "time": [5000.0]})
    clean, mistyped = (
        HeuristicLinkPredictor("recency", half_life=20).fit(Graph.from_edgelist(table))
        for table in (log, pd.concat([log, stray]))
    )
    assert_allclose(mistyped.score_pairs(LOG), clean.score_pairs(LOG), rtol=1e-5)


def test_a_node_table_may_list_only_items_that_have_not_sold():
    launched = pd.DataFrame({"item": [50, 51], "price": [3.0, 4.0]})
    with pytest.warns(UserWarning, match="missing from the node table"):
        graph = Graph.from_edgelist(LOG, (None, launched), node_id="item")
    assert {50, 51} <= set(graph.names[graph.sides == 1])
