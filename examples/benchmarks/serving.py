"""What a model costs behind a service: new nodes, known nodes, and lists for all.

Models that are only timed train for two epochs.
"""

from functools import partial
from unittest.mock import patch

import numpy as np
import pandas as pd
import scipy.sparse as sp
from common import split_links
from processes import timed
from real_data import available, load, load_users_and_items
from results import figures
from sklearn.pipeline import make_pipeline

from sklearn_linked import (
    AttributeTransformer,
    DropoutMFAE,
    Graph,
    LinkedClassifier,
    PairedRBM,
    predict,
    recommend,
    transform,
)
from sklearn_linked.datasets import make_linked_blobs

MODELS = DropoutMFAE, PairedRBM
# Past any graph's size, these settings switch the overlay and the shortlist off.
full_merge = partial(patch, "sklearn_linked._graph.overlay.MIN_FITTED_NODES", 2**31)
exact = partial(patch, "sklearn_linked._blend.shortlist.MIN_CANDIDATES", 2**31)


def generated(n_nodes):
    return make_linked_blobs(n_nodes, 0, n_classes=n_nodes // 100, random_state=0)[0]


def quick(kind, graph):
    return kind(max_iter=2, random_state=0).fit(graph)


def milliseconds(function, *args, repeats=30, **kwargs):
    """Return the median time of a call, after one to warm up."""
    function(*args, **kwargs)
    times = [timed(function, *args, **kwargs)[1] for _ in range(repeats)]
    return 1000 * np.median(times)


def newcomer():
    for kind in MODELS:
        for n_nodes in 10_000, 100_000:
            model = quick(kind, generated(n_nodes))
            later = Graph.from_edgelist([(n_nodes, 1), (n_nodes, 2)])
            pair = [(n_nodes, 3)]
            cells = {
                "New node: a pair": milliseconds(model.score_pairs, pair, graph=later),
                "its list": milliseconds(model.recommend, [n_nodes], graph=later),
                "its features": milliseconds(transform, model, [n_nodes], later),
                "Known: 10 features": milliseconds(transform, model, range(10)),
                "a list": milliseconds(model.recommend, [5], repeats=100),
            }
            cells["its ratio to NumPy"] = cells["a list"] / numpy_milliseconds(model)
            yield f"{kind.__name__}, {n_nodes:,}", cells


def numpy_milliseconds(model):
    """Time a product and a partition over the model's factors."""
    known = model._known_data()
    scores = model._link_scores(known, known.relation())
    parts = [scores]
    if hasattr(scores, "terms"):
        factored = scores.terms.model, scores.terms.low_pass
        parts = [part for part in factored if part is not None]
    left = np.hstack([part.left[5] for part in parts])
    right = np.hstack([part.right for part in parts])
    return milliseconds(lambda: np.argpartition(right @ left, -10)[-10:], repeats=100)


def shop(n_customers):
    """Return purchases, with a raw table of the customers and one of the products."""
    rng = np.random.default_rng(0)
    n_products = n_customers // 10
    customers = pd.DataFrame(
        {"id": range(n_customers), "age": rng.normal(40, 10, n_customers)}
    )
    products = pd.DataFrame(
        {"id": range(n_products), "aisle": rng.choice(list("abcdefgh"), n_products)}
    )
    pairs = rng.integers([n_customers, n_products], size=(5 * n_customers, 2))
    return Graph.from_edgelist(pairs, (customers, products), bipartite=True)


def through_pipelines():
    """One question to a pipeline that starts with an AttributeTransformer."""
    for n_nodes in 10_000, 100_000:
        steps = AttributeTransformer(), DropoutMFAE(max_iter=2, random_state=0)
        lister = make_pipeline(*steps).fit(shop(n_nodes))
        basket = Graph.from_edgelist([(n_nodes, 1), (n_nodes, 2)], bipartite=True)
        graph, y = make_linked_blobs(n_nodes, 20, random_state=0)
        steps = AttributeTransformer(), LinkedClassifier(random_state=0)
        labeler = make_pipeline(*steps).fit(graph[:1000], y[:1000])
        cells = {
            "A new basket's list": milliseconds(
                recommend, lister, [n_nodes], graph=basket
            ),
            "A node's label": milliseconds(labeler.predict, graph[[5000]], repeats=5),
            "by name": milliseconds(predict, labeler, [5000]),
        }
        yield f"{n_nodes:,}", cells


def recall(names, nodes, test):
    hits = (test[nodes[:, None], names] != 0).sum(axis=1)
    return np.mean(hits / np.diff(test.indptr)[nodes])


def newcomer_accuracy():
    """Hold nodes out, show two links of each, and look for their other links."""
    for name in available("graphs", ("pubmed", "ca_hepph", "wiki_vote")):
        graph = load(name)[0]
        adjacency, rng = graph.adjacency, np.random.default_rng(0)
        new = rng.permutation(np.flatnonzero(np.diff(adjacency.indptr) >= 6))[:300]
        is_fitted = ~np.isin(graph.names, new)
        hidden, shown = (adjacency * is_fitted).tolil(), sp.lil_array(adjacency.shape)
        for node in new:
            neighbors = rng.permutation(hidden[[node]].nonzero()[1])[:2]
            shown[node, neighbors], hidden[node, neighbors] = 1, 0
        later, hidden = Graph(shown, graph.attributes), sp.csr_array(hidden)
        hidden.eliminate_zeros()
        batches = np.array_split(new[np.diff(hidden.indptr)[new] > 0], 6)

        def score(model, later=later, hidden=hidden, batches=batches):
            lists = [
                model.recommend(part, 20, graph=later[part])[0] for part in batches
            ]
            return recall(np.vstack(lists), np.concatenate(batches), hidden)

        for kind in MODELS:
            model = kind(random_state=0).fit(graph.subgraph(is_fitted))
            cells = {"Laid over": figures(score(model))}
            with full_merge():
                cells["Merged"] = figures(score(model))
            yield f"{kind.__name__}, {name}", cells


def shortlist_row(train, test):
    model = DropoutMFAE(random_state=0).fit(train)
    nodes = np.random.default_rng(0).permutation(np.unique(test.pairs[:, 0]))[:5000]
    model.recommend(nodes[:2])
    (short, _), short_seconds = timed(model.recommend, nodes)
    with exact():
        (full, _), full_seconds = timed(model.recommend, nodes)
    found = (short[:, :, None] == full[:, None]).any(axis=2).mean()
    return {
        "Share of the exact top 10": figures(found),
        "Share of its time": short_seconds / full_seconds,
    }


def shortlist():
    yield "gowalla", shortlist_row(*load_users_and_items("gowalla"))
    for name in available("graphs", ["ego_twitter"]):
        yield name, shortlist_row(*split_links(load(name, attributes=False)[0], 0.8, 0))


def lists_for_all():
    for n_nodes in 100_000, 1_000_000:
        model = quick(DropoutMFAE, generated(n_nodes))
        with exact():
            full = model.recommend(range(200))[0]
        (names, _), seconds = timed(model.recommend)
        found = (names[:200, :, None] == full[:, None]).any(axis=2).mean()
        cells = {"Seconds": seconds, "Share of the exact top 10": figures(found)}
        yield f"{n_nodes:,}", cells


TABLES = newcomer, through_pipelines, newcomer_accuracy, shortlist, lists_for_all
