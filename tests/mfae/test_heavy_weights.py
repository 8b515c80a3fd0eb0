"""Weights count as confidence, but a long tail must not drown the lighter links."""

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose
from sklearn.model_selection import train_test_split

from sklearn_linked import DropoutMFAE, Graph
from sklearn_linked.metrics import recall_at_k


def recall(links, weights):
    rows, columns = links.nonzero()
    is_held = np.random.default_rng(0).random(len(rows)) < 0.2
    shown = weights[~is_held], (rows[~is_held], columns[~is_held])
    graph = Graph.from_biadjacency(sp.csr_array(shown, links.shape))
    lists = DropoutMFAE(random_state=0).fit(graph).recommend(k=20)[0]
    return (lists[rows[is_held]] == columns[is_held, None]).any(axis=1).mean()


@pytest.mark.parametrize("kind", ["plays", "random"])
def test_heavy_tailed_weights_do_about_as_well_as_plain_links(data_dir, kind):
    users, artists, plays = np.loadtxt(data_dir / "upstream_more/lastfm/data1.txt").T
    links = sp.csr_array((plays, (users.astype(int), artists.astype(int))))
    weights = links.data
    if kind == "random":
        weights = np.random.default_rng(1).lognormal(4, 1.5, links.nnz)
    assert recall(links, weights) > 0.975 * recall(links, np.ones(links.nnz))


def test_so_do_the_counts_of_messages_within_one_node_set(data_dir):
    with np.load(data_dir / "events" / "collegemsg.npz") as file:
        ends = file["source"], file["target"]
    counts = sp.csr_array((np.ones(len(ends[0])), ends), (1900, 1900))
    counts += counts.T

    def recall_with(links):
        train, test = train_test_split(Graph(links).edges, random_state=0)
        return recall_at_k(DropoutMFAE(random_state=0).fit(train), test, k=20)

    assert recall_with(counts) > 0.975 * recall_with(counts.sign())


@pytest.mark.parametrize("extra", [{"time": 1}, {"link_type": "play"}])
def test_a_time_or_a_type_that_fit_did_not_see_changes_no_features(extra):
    rng = np.random.default_rng(0)
    users, items = np.nonzero(rng.random((80, 40)) < 0.2)
    plays = rng.lognormal(4, 1.5, len(users))
    table = pd.DataFrame({"user": users, "item": items, "weight": plays})
    graph = Graph.from_edgelist(table, bipartite=True)
    model = DropoutMFAE(8, max_iter=3, random_state=0).fit(graph)
    named = {role: role for role in extra}
    other = Graph.from_edgelist(table.assign(**extra), bipartite=True, **named)
    assert_allclose(model.transform(other), model.transform(graph), atol=1e-5)
