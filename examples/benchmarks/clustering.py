"""Accuracy/NMI of the default pipeline beside its baselines, and its ablations.

A figure comes from KMeans(n_init=10). It is the mean of three seeds in `clusters`,
`clusters_with_noise` and `clusters_in_other_forms`, and from one seed in the others.
"""

from functools import cache
from unittest.mock import patch

import numpy as np
import planted
import random_graphs
import scipy.sparse as sp
from common import SEEDS, cluster_scores, linear_recipe
from real_data import available, load
from results import figures
from sklearn.decomposition import PCA
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import normalize, scale

from sklearn_linked import EdgePairer, Graph, PairedRBM
from sklearn_linked._rbm.training import Trainer

GRAPHS = (
    *("blogcatalog", "flickr", "cora", "citeseer", "pubmed"),
    *("wiki", "amazon_photo", "acm", "wisconsin"),
)
ABLATED_GRAPHS = GRAPHS[:-1]
STEPS = {"weighting", "pooling", "projection", "embedding", "diffusion"}
MAX_NOISE_ENTRIES = 4_000_000
# The constants were chosen on seeds below 3,000.
FRESH_SEEDS = range(5000, 5060)
load = cache(load)


def mean_scores(name, features_of, seeds=SEEDS):
    graph, y = load(name)
    return np.mean([cluster_scores(features_of(graph, s), y, s) for s in seeds], axis=0)


def pipeline(pairer=None, **settings):
    def features_of(graph, seed):
        steps = pairer or EdgePairer(), PairedRBM(random_state=seed, **settings)
        return make_pipeline(*steps).fit_transform(graph)

    return features_of


def without_links(graph, seed):
    return PairedRBM(random_state=seed).fit_transform(graph.attributes)


def without_metric(graph, seed):
    model = PairedRBM(random_state=seed).fit(graph)
    model.metric_[:] = 0
    return model.transform(graph)


def on_single_nodes(refine):
    """Train the machine without partners; `refine` may still learn from the pairs."""
    run_epoch = Trainer.run_epoch

    def without_pairs(trainer, visible, pairs, *schedule):
        return run_epoch(trainer, visible, None, *schedule)

    def features_of(graph, seed):
        with patch.object(Trainer, "run_epoch", without_pairs):
            return pipeline(refine=refine)(graph, seed)

    return features_of


def two_layers(graph, seed):
    first = PairedRBM(refine=False, output="graph", random_state=seed)
    return make_pipeline(first, PairedRBM(random_state=seed)).fit_transform(graph)


def linear_without_links(graph, seed):
    return linear_recipe(graph, seed, n_hops=0)


def clusters():
    methods = {
        "PairedRBM": pipeline(),
        "without links": without_links,
        "Linear recipe": linear_recipe,
        "SVD alone": linear_without_links,
    }
    for name in available("graphs", GRAPHS):
        # On wisconsin's 251 nodes, three seeds cannot tell the methods apart.
        seeds = range(30) if name == "wisconsin" else SEEDS
        yield (
            name,
            {t: figures(mean_scores(name, m, seeds)) for t, m in methods.items()},
        )


def clusters_by_autoencoder():
    from peers.gae import tuned_autoencoder

    for name in available("graphs", GRAPHS):
        graph, y = load(name)
        features = tuned_autoencoder(graph, y, seed=0)
        yield name, {"Tuned GAE": figures(cluster_scores(features, y, 0))}


def cluster_ablations():
    variants = {
        "Default": pipeline(),
        "Untrained": pipeline(max_iter=1, learning_rate=1e-6),
        "M set to 0": without_metric,
        "RBM trained on single nodes": on_single_nodes(True),
        "Nothing trained on pairs": on_single_nodes(["diffusion"]),
        **{
            f"No {step}": pipeline(refine=STEPS - {step})
            for step in ("weighting", "pooling", "projection", "diffusion")
        },
        "``refine=False``": pipeline(refine=False),
        "Two layers": two_layers,
    }
    names = available("graphs", ABLATED_GRAPHS)
    for title, variant in variants.items():
        scores = {name: mean_scores(name, variant, SEEDS[:1])[1] for name in names}
        scores["Mean"] = np.mean(list(scores.values()))
        yield title, {name: figures(score) for name, score in scores.items()}


def nmi(graph, y, seed=0):
    """Return the default model's NMI on the first `len(y)` nodes."""
    features = PairedRBM(random_state=seed).fit_transform(graph)
    return cluster_scores(features[: len(y)], y, seed)[1]


def linear_rival(graph):
    """Return the linear recipe; a table of numbers needs no TF-IDF and no SVD."""
    attributes = sp.csr_array(graph.attributes)
    if attributes.shape[1] > 128:
        return linear_recipe(graph, 0)
    total = hop = normalize(scale(attributes.toarray().astype(float), with_std=False))
    for _ in range(3):
        hop = normalize(graph.adjacency, norm="l1") @ hop
        total = total + hop
    return normalize(scale(total, with_std=False))


def beside_simple_rivals(links, attributes, y):
    """Return the NMI of the default, and of each rival that this graph allows."""
    if isinstance(attributes, tuple):
        graph = Graph.from_biadjacency(links, *attributes)
        bare, own = Graph.from_biadjacency(links), attributes[0]
    else:
        graph, bare, own = Graph(links, attributes), Graph(links), attributes
    scores = {"PairedRBM": nmi(graph, y)}
    if own is not None:
        scores["Attributes alone"] = nmi(own, y)
    if graph.attributes is not None:
        scores["Links alone"] = nmi(bare, y)
        features = linear_rival(graph)[: len(y)]
        scores["Linear recipe"] = cluster_scores(features, y, 0)[1]
    if isinstance(links, dict):
        singles = (Graph(matrix, attributes) for matrix in links.values())
        scores["Best single type"] = max(nmi(single, y) for single in singles)
    return scores


def planted_clusters():
    """The default beside its simple rivals, on generated graphs."""
    for title, make in planted.CASES.items():
        scores = beside_simple_rivals(*make(np.random.default_rng(1)), planted.GROUPS)
        yield title, {column: figures(score) for column, score in scores.items()}


def weight_recipes(weights):
    """Yield PCAs of rows' shares, rooted or standardized, and of centered ratings."""
    weights = weights.toarray()
    shares, is_linked = normalize(weights, norm="l1"), weights > 0
    means = weights.sum(axis=1) / is_linked.sum(axis=1).clip(min=1)
    for table in np.sqrt(shares), scale(shares), is_linked * (weights - means[:, None]):
        pca = PCA(min(16, table.shape[1]), random_state=0)
        yield normalize(pca.fit_transform(table))


def random_clusters():
    """The same on graphs with random settings: means, and how often a rival wins."""
    for title, make in random_graphs.FAMILIES.items():
        graphs = (make(np.random.default_rng(seed)) for seed in FRESH_SEEDS)
        runs = []
        for links, attributes, y in graphs:
            runs.append(beside_simple_rivals(links, attributes, y))
            if title in ("Amounts", "Ratings"):
                found = (cluster_scores(x, y, 0)[1] for x in weight_recipes(links))
                runs[-1]["Linear recipe"] = max(found)
            if title == "Catalog":  # its last column is the price
                shares = normalize(links @ attributes[1].toarray()[:, :-1], norm="l1")
                runs[-1]["Linear recipe"] = cluster_scores(shares, y, 0)[1]
        columns = [key for key in runs[0] if all(key in run for run in runs)]
        row = {key: figures(np.mean([run[key] for run in runs])) for key in columns}
        gaps = np.array([max(run.values()) - run["PairedRBM"] for run in runs])
        for gap in 0.02, 0.1:
            row[f"Behind by over {gap}"] = f"{np.sum(gaps > gap)} of {len(runs)}"
        yield title, row


def noise_words(rng, attributes):
    """Return ten times the words, or as many as fit, each given to random nodes."""
    entries, copies = sp.coo_array(attributes), []
    for _ in range(min(10, MAX_NOISE_ENTRIES // entries.nnz)):
        rows = rng.integers(entries.shape[0], size=entries.nnz)
        copy = sp.csr_array((entries.data, (rows, entries.col)), entries.shape)
        copies.append(copy.minimum(entries.max()))
    return planted.joined(*copies)


def clusters_with_noise():
    """The default's NMI after adding columns, or a link type, of pure noise."""
    for name in available("graphs", ABLATED_GRAPHS):
        graph, y = load(name)
        rng, links, X = np.random.default_rng(0), graph.adjacency, graph.attributes
        noises = {
            "Categories": np.hstack(
                [planted.category(rng, k, len(y)) for k in (2, 6, 20)]
            ),
            "50 numbers": rng.normal(size=(len(y), 50)),
            "Words": noise_words(rng, X),
        }
        graphs = {"Clean": graph}
        graphs |= {
            title: Graph(links, planted.joined(X, noise))
            for title, noise in noises.items()
        }
        words = graphs["Words"].attributes
        order = rng.permutation(words.shape[1])
        graphs["Words, shuffled"] = Graph(links, words[:, order])
        random_links = planted.links(rng, 30, 0, np.zeros(len(y), int))
        graphs["A link type"] = Graph({"real": links, "random": random_links}, X)
        scores = {t: [nmi(noisy, y, s) for s in SEEDS] for t, noisy in graphs.items()}
        yield name, {title: figures(np.mean(found)) for title, found in scores.items()}


def clusters_in_other_forms():
    """The same data with its words as nodes, and with noise as its only columns."""
    for name in available("graphs", ABLATED_GRAPHS):
        graph, y = load(name)
        noise = planted.category(np.random.default_rng(0), 6, len(y))
        forms = {
            "Links alone": Graph(graph.adjacency),
            "Links and noise": Graph(graph.adjacency, noise),
            "Words as nodes": Graph.from_biadjacency(graph.attributes),
        }
        scores = {t: np.mean([nmi(g, y, s) for s in SEEDS]) for t, g in forms.items()}
        scores["Words by SVD"] = mean_scores(name, linear_without_links)[1]
        yield name, {title: figures(score) for title, score in scores.items()}


TABLES = (
    *(clusters, clusters_by_autoencoder, cluster_ablations),
    *(planted_clusters, random_clusters, clusters_with_noise, clusters_in_other_forms),
)
