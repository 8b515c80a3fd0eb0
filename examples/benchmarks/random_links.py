"""Recommendations on generated graphs, each with settings of its own, drawn at random.

Hidden traits decide the links, and attributes may describe the traits or be noise. The
chance of every next link is known, so a list's expected NDCG needs no test links. The
graphs are small, and the rivals dense.
"""

from typing import NamedTuple

import numpy as np
import scipy.sparse as sp
from random_graphs import log_uniform
from results import figures
from scipy.spatial.distance import cdist
from scipy.special import softmax
from sklearn.feature_extraction.text import TfidfTransformer
from sklearn.preprocessing import normalize, scale
from sklearn.utils.extmath import randomized_svd

from sklearn_linked import DropoutMFAE, Graph

# Constants were chosen on seeds below these.
FRESH_SEEDS = range(1000, 1060)
K = 10
DISCOUNTS = 1 / np.log2(np.arange(K) + 2)


class Case(NamedTuple):
    graph: Graph
    links: np.ndarray
    logits: np.ndarray
    source_attributes: object
    target_attributes: object

    @property
    def has_one_set(self):
        return self.graph.sides is None


def random_traits(rng, n_nodes):
    """Return the nodes' traits, and a function from two sets of them to logits."""
    kind = rng.choice(["groups", "factors", "places", "topics"])
    if kind == "groups":
        count = int(log_uniform(rng, 3, 60))
        gain = np.log(count * log_uniform(rng, 0.4, 6))
        traits = np.eye(count)[rng.integers(count, size=n_nodes)]
        return traits, lambda first, second: gain * first @ second.T
    if kind == "factors":
        count = int(log_uniform(rng, 2, 24))
        gain = np.sqrt(count) * log_uniform(rng, 0.8, 3.5)
        traits = normalize(rng.normal(size=(n_nodes, count)))
        return traits, lambda first, second: gain * first @ second.T
    if kind == "places":
        power, traits = rng.uniform(1.5, 3.5), rng.random((n_nodes, 2))
        return traits, lambda *both: -power * np.log(cdist(*both) + 0.02)
    count = int(log_uniform(rng, 8, 80))
    floor = log_uniform(rng, 0.02, 0.5) / count
    traits = rng.dirichlet(np.full(count, 1.2 / count), n_nodes)
    return traits, lambda first, second: np.log(first @ second.T + floor)


def random_attributes(rng, traits):
    """Return nothing, noise, measurements in several units, categories or words."""

    def projected(width):
        mixing = rng.normal(size=(traits.shape[1], width)) / np.sqrt(traits.shape[1])
        return scale(traits) @ mixing

    kinds = "none", "noise", "measurements", "categories", "words"
    kind, n_nodes = rng.choice(kinds, p=[0.4, 0.1, 0.17, 0.18, 0.15]), len(traits)
    if kind == "none":
        return None
    if kind == "noise":
        category = np.eye(8)[rng.integers(8, size=n_nodes)]
        return np.hstack([category, rng.normal(size=(n_nodes, 3))])
    if kind == "measurements":
        values = projected(int(log_uniform(rng, 2, 30)))
        values += rng.normal(0, log_uniform(rng, 0.1, 1.5), values.shape)
        return (values - values.min(axis=0) + 1) * 10 ** rng.integers(
            3, size=values.shape[1]
        )
    if kind == "categories":
        columns = []
        for _ in range(rng.integers(1, 5)):
            logits = log_uniform(rng, 1.5, 8) * projected(int(log_uniform(rng, 4, 50)))
            columns.append(draw(rng, logits, 1))
        return np.hstack(columns, dtype=float)
    logits = log_uniform(rng, 0.7, 2) * projected(int(log_uniform(rng, 200, 2000)))
    logits += rng.normal(size=logits.shape[1])
    return sp.csr_array(draw(rng, logits, int(log_uniform(rng, 5, 40))), dtype=float)


def draw(rng, logits, counts):
    """Mark `counts` columns of each row, drawn without replacement by their softmax."""
    noisy = logits + rng.gumbel(size=logits.shape)
    return noisy >= np.sort(noisy)[np.arange(len(noisy)), -counts][:, None]


def random_choices(rng, logits, mean_count):
    activity = rng.lognormal(0, rng.uniform(0.3, 1.2), len(logits))
    counts = 1 + rng.poisson((mean_count - 1) * activity / activity.mean())
    return draw(rng, logits, np.minimum(counts, logits.shape[1] // 2))


def shop(rng):
    """Return purchases from a catalog, in which many items may never have sold."""
    n_users, n_items = int(log_uniform(rng, 200, 4000)), int(log_uniform(rng, 40, 3000))
    traits, affinity = random_traits(rng, n_users + n_items)
    users, items = np.split(traits, [n_users])
    logits = affinity(users, items) + rng.normal(0, rng.uniform(0.2, 1.6), n_items)
    links = random_choices(rng, logits, min(log_uniform(rng, 2, 50), n_items / 8))
    attributes = random_attributes(rng, users), random_attributes(rng, items)
    return Case(Graph.from_biadjacency(links, *attributes), links, logits, *attributes)


def network(rng):
    """Return links within one node set, which in a third of the graphs are directed."""
    n_nodes, is_directed = int(log_uniform(rng, 200, 3000)), rng.random() < 1 / 3
    traits, affinity = random_traits(rng, n_nodes)
    popularity = rng.normal(0, rng.uniform(0.2, 1.3), n_nodes)
    logits = affinity(traits, traits) + popularity + popularity[:, None]
    np.fill_diagonal(logits, -np.inf)
    mean_count = log_uniform(rng, 1.5, 25)
    if is_directed:
        links = random_choices(rng, logits, mean_count)
    else:
        rates = 2 * mean_count * n_nodes * softmax(logits)
        links = np.triu(rng.poisson(rates) > 0)
        links |= links.T
    attributes = random_attributes(rng, traits)
    graph = Graph(links, attributes, directed=bool(is_directed))
    return Case(graph, links, logits, attributes, attributes)


def similarities(attributes):
    """Return the cosines of words, or else a Gaussian kernel."""
    if sp.issparse(attributes):
        vectors = TfidfTransformer().fit_transform(attributes)
        return (vectors @ vectors.T).toarray()
    values = np.where(attributes.max(axis=0) == 1, attributes, scale(attributes))
    squares = cdist(values, values, "sqeuclidean")
    return np.exp(-squares / np.quantile(squares[squares > 0], 0.05))


def rival_scores(case):
    """Yield the scores of each simple method, under each of its settings."""
    links = sp.csr_array(case.links, dtype=float)
    sent, received = (np.maximum(links.sum(axis=axis), 1) for axis in (1, 0))
    yield np.broadcast_to(received, links.shape)
    gram = (links.T @ links).toarray()
    for power in 0.25, 0.5:  # nearest items
        yield links @ (gram / np.sqrt(received)[:, None] / received**power)
    for ridge in 10, 100, 1000:  # EASE
        inverse = np.linalg.inv(gram + ridge * np.eye(len(gram)))
        yield links @ (-inverse / inverse.diagonal())
    scaled = sp.csr_array(links / np.sqrt(received))
    vectors = randomized_svd(scaled / np.sqrt(sent)[:, None], 32, random_state=0)[2]
    for rank in 4, 8, 16, 32:
        yield scaled @ vectors[:rank].T @ vectors[:rank] * np.sqrt(received)
    if case.has_one_set:  # resource allocation
        both = links.maximum(links.T)
        yield (both @ normalize(both, "l1")).toarray()
    if case.source_attributes is not None:
        yield similarities(case.source_attributes) @ links
    if case.target_attributes is not None:
        alike = similarities(case.target_attributes)
        for power in 0, 0.5, 1:
            yield links @ alike * received**power
            if case.has_one_set:
                yield alike * received**power


def best_lists(case, scores):
    # Popularity breaks ties.
    scores = scores + 1e-9 * np.abs(scores).max() * case.links.mean(axis=0)
    scores[case.links] = -np.inf
    if case.has_one_set:
        np.fill_diagonal(scores, -np.inf)
    best = np.argpartition(-scores, K)[:, :K]
    order = np.argsort(-np.take_along_axis(scores, best, axis=1))
    return np.take_along_axis(best, order, axis=1)


def expected_ndcg(case, lists):
    chances = softmax(np.where(case.links, -np.inf, case.logits), axis=1)
    return np.mean(np.take_along_axis(chances, lists, axis=1) @ DISCOUNTS)


def beside_the_best_rival(case):
    """Return our expected NDCG, and that of the rival which turns out best."""
    lists = DropoutMFAE(random_state=0).fit(case.graph).recommend(k=K)[0]
    rivals = (best_lists(case, scores) for scores in rival_scores(case))
    return expected_ndcg(case, lists), max(expected_ndcg(case, r) for r in rivals)


def random_recommendations():
    for title, make in {"Users and items": shop, "One node set": network}.items():
        cases = (make(np.random.default_rng(seed)) for seed in FRESH_SEEDS)
        ours, best = np.transpose([beside_the_best_rival(case) for case in cases])
        row = {"DropoutMFAE": figures(ours.mean()), "Best rival": figures(best.mean())}
        for gap in 0.05, 0.2:
            n_behind = np.sum(ours < (1 - gap) * best)
            row[f"Behind by over {gap:.0%}"] = f"{n_behind} of {len(ours)}"
        yield title, row


TABLES = (random_recommendations,)
