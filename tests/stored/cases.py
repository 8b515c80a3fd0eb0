"""Every estimator on every kind of graph, to be stored with its answers.

samples.py writes them.
"""

import lzma
import pickle

import numpy as np
import pandas as pd
import scipy.sparse as sp
from database_helpers import shop, shop_tables
from sklearn.base import clone
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import Pipeline, make_pipeline

from sklearn_linked import (
    DropoutMFAE,
    EdgePairer,
    Graph,
    HeuristicLinkPredictor,
    LinkedClassifier,
    LinkedClustering,
    LinkedRegressor,
    NeighborFeatures,
    PairedRBM,
    StackedLinkPredictor,
    recommend,
)
from sklearn_linked.datasets import make_linked_blobs
from sklearn_linked.io import write_graph

N_NODES = 80
N_FITTED = 72
SMALL = {"n_components": 6, "max_iter": 5, "random_state": 0}


def graphs():
    rng = np.random.RandomState(0)
    blobs, y = make_linked_blobs(
        N_NODES, 16, mean_degree=24, homophily=0.9, attribute_signal=0.7, random_state=0
    )
    links, words = blobs.adjacency, blobs.attributes
    numbers = rng.normal(size=(N_NODES, 3)) + y[:, None]
    same_class = np.where(y[:, None] % 2 == y % 2, 1, -1)
    unlike = np.triu((same_class < 0) & (rng.rand(N_NODES, N_NODES) < 0.3))
    return {
        "words": blobs,
        "two_sets": Graph.from_biadjacency(links[:40, 40:], None, words[40:]),
        "signed": Graph(links.multiply(same_class)),
        "gaussian": Graph(links, numbers),
        "mixed": Graph(links, sp.hstack([words, sp.csr_array(numbers)])),
        "no_attributes": Graph(links),
        "opposed": Graph(unlike, np.eye(2)[y % 2] + 0.1 * numbers[:, :2]),
        "timed": timed_graphs()["numbers"],
        "directed": Graph(sp.triu(links) + sp.tril(links, -30), words, directed=True),
        "typed": Graph({"many": links, "few": sp.triu(links, 50)}, words),
        "all_three": timed_graphs()["all_three"],
    }


def timed_graphs():
    rng = np.random.RandomState(0)
    sources = rng.randint(N_NODES, size=600)
    table = pd.DataFrame(
        {
            "source": sources,
            "target": (sources + rng.randint(1, 9, size=600)) % N_NODES,
            "weight": rng.randint(1, 4, size=600),
            "time": rng.randint(200, size=600),
        }
    )
    dates = pd.Timestamp("2024-01-01") + pd.to_timedelta(table["time"], unit="D")
    return {
        "numbers": Graph.from_edgelist(table),
        "dates": Graph.from_edgelist(table.assign(time=dates)),
        "two_sets": Graph.from_edgelist(table, bipartite=True),
        "all_three": Graph.from_edgelist(
            table.assign(kind=rng.choice(["call", "mail"], size=600)),
            directed=True,
            link_type="kind",
        ),
    }


def fitted_models(graphs):
    """Yield each case's name, its graph's name, and the model."""
    mfae = DropoutMFAE(**SMALL)
    models = {
        "rbm": PairedRBM(**SMALL),
        "mfae": mfae,
        "heuristic": HeuristicLinkPredictor(),
        "stack": StackedLinkPredictor(mfae, LogisticRegression(), random_state=0),
    }
    variants = {
        "paper_rbm": PairedRBM(visible="bernoulli", n_hops=0, normalize=False, **SMALL),
        "raw_hops_rbm": PairedRBM(n_hops=2, normalize=False, **SMALL),
        "unrefined_rbm": PairedRBM(refine=False, **SMALL),
        "plain_mfae": DropoutMFAE(loss="plain", **SMALL),
        "mf": DropoutMFAE(views="mf", **SMALL),
        "filter": HeuristicLinkPredictor("graph_filter"),
        "walk": HeuristicLinkPredictor("random_walk"),
    }
    for kind, graph in graphs.items():
        for name, model in models.items():
            if kind != "signed" or name == "rbm":
                yield f"{name}-{kind}", kind, clone(model).fit(graph[:N_FITTED])
    graph = graphs["words"]
    for name, model in variants.items():
        yield name, "words", model.fit(graph[:N_FITTED])
    for name, model in models.items():
        pairer = EdgePairer(weighting="log", max_pairs=6, n_similar=2)
        pipeline = make_pipeline(pairer, clone(model))
        yield f"{name}-paired", "words", pipeline.fit(graph[:N_FITTED])
    for name in "rbm", "mfae":
        for kind in "words", "no_attributes":
            model = clone(models[name]).fit(graphs[kind][:64])
            model.partial_fit(graphs[kind][64:N_FITTED])
            yield f"{name}-{kind}-updated", kind, model
    decaying = clone(mfae).set_params(half_life=30)
    yield "mfae-decayed", "all_three", decaying.fit(graphs["all_three"].before(180))
    recency = HeuristicLinkPredictor("recency", half_life=30)
    yield "recency", "all_three", recency.fit(graphs["all_three"].before(180))
    y = (graph.attributes @ np.arange(graph.shape[1]))[:N_FITTED]
    for name, model, targets in [
        ("classifier", LinkedClassifier(random_state=0), y > np.median(y)),
        ("regressor", LinkedRegressor(random_state=0), y),
        ("clustering", LinkedClustering(3, random_state=0), None),
        ("neighbors", NeighborFeatures(), None),
    ]:
        yield name, "words", model.fit(graph[:N_FITTED], targets)
    rows = graph.attributes
    model = clone(models["rbm"]).partial_fit(rows[:40]).partial_fit(rows[40:])
    yield "rbm-plain_rows", "words", model


def models_of_tables():
    """Yield each case's name, the model, and the input to ask it about."""
    X, orders = shop(shop_tables(40)).targets("customers", "orders", horizon="56D")
    yield "churn", LinkedClassifier(random_state=0).fit(X, orders == 0), X[-20:]
    ratings = graphs()["two_sets"].edges
    y = ratings.pairs.sum(axis=1) % 5
    yield "ratings", LinkedRegressor(random_state=0).fit(ratings, y), ratings[:20]
    purchases = timed_graphs()["two_sets"]
    yield "mfae-order", DropoutMFAE(**SMALL).fit(purchases), purchases
    unordered = DropoutMFAE(half_life=None, **SMALL)
    yield "mfae-ranking", unordered.fit(purchases), purchases


def answers(name, model, graph):
    """Return what a model says of fitted nodes and of later ones."""
    if name.endswith("plain_rows"):
        return {"transform": model.transform(graph.attributes)}
    last = model[-1] if isinstance(model, Pipeline) else model
    for method in "predict_proba", "predict", "transform":
        if hasattr(last, method) and not hasattr(last, "score_pairs"):
            answer = getattr(last, method)(graph)
            return {method: answer.toarray() if sp.issparse(answer) else answer}
    pairs = [(0, 1), (2, 30), (5, 19)]
    found = {
        "score_pairs": last.score_pairs(pairs),
        "score_candidates": last.score_candidates([0, 7]),
        "recommend": recommend(model, [0, 3], k=3)[1],
        "recommend_later": recommend(model, None, k=3, graph=graph)[1],
    }
    if hasattr(last, "transform"):
        found["transform"] = model.transform(graph)
    if hasattr(last, "score_signs"):
        found["score_signs"] = last.score_signs(pairs)
    return found


def contents(graph):
    edges = graph.edges
    return {"pairs": edges.pairs, "weights": edges.weights, "times": edges.times}


def write(folder):
    kinds = graphs()
    cases = {
        name: (model, kinds[kind], answers(name, model, kinds[kind]))
        for name, kind, model in fitted_models(kinds)
    }
    for name, model, X in models_of_tables():
        cases[name] = model, X, answers(name, model, X)
    timed = {name: (graph, contents(graph)) for name, graph in timed_graphs().items()}
    with lzma.open(folder / "cases.pickle.xz", "xb") as file:
        pickle.dump({"models": cases, "timed": timed}, file, protocol=5)
    for name, (graph, _) in timed.items():
        write_graph(graph, folder / f"timed_{name}.graph")
