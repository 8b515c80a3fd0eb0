"""Signed links, uncertainty, and partial_fit against a full refit.

Every figure is the mean of three seeds, with default settings.
"""

import numpy as np
from common import SEEDS, cluster_scores, split_links
from processes import timed
from real_data import available, load
from results import figures
from sklearn.metrics import roc_auc_score

from sklearn_linked import DropoutMFAE, Graph, PairedRBM
from sklearn_linked.metrics import precision_at_k, sign_auc


def signs():
    graph, scores = load("bitcoin_alpha")[0], []
    for seed in SEEDS:
        train, test = split_links(graph, 0.8, seed)
        scores.append(sign_auc(PairedRBM(random_state=seed).fit(train), test))
    yield "bitcoin_alpha", {"AUC": figures(np.mean(scores))}


def mistakes_by_spread(graph, seed):
    """Return the share of wrong recommendations in each third by spread, and an AUC.

    Thirds are cut within deciles of the score, so the spread must add to the score.
    """
    train, test = split_links(graph, 0.1, seed)
    model = DropoutMFAE(use_paths=False, random_state=seed).fit(train)
    nodes = np.unique(test.pairs)
    pairs = np.column_stack([nodes.repeat(10), model.recommend(nodes)[0].ravel()])
    scores, spread = model.score_pairs(pairs, return_std=True)
    is_wrong = graph.adjacency[pairs[:, 0], pairs[:, 1]] == 0
    rank = np.empty(len(pairs))
    for decile in np.array_split(np.argsort(scores), 10):
        rank[decile] = spread[decile].argsort().argsort() / len(decile)
    thirds = [is_wrong[(3 * rank).astype(int) == third].mean() for third in range(3)]
    return [*thirds, roc_auc_score(is_wrong, spread)]


def uncertainty():
    columns = "Low spread", "Middle", "High", "AUC of the spread alone"
    for name in available("graphs", ("facebook", "email_eu_core", "pb")):
        graph, _ = load(name, attributes=False)
        means = np.mean([mistakes_by_spread(graph, seed) for seed in SEEDS], axis=0)
        yield name, dict(zip(columns, map(figures, means), strict=True))


def update_and_refit(model, before, after, score):
    """Return the scores before and after an update and of a refit, and a time ratio."""
    stale = score(model.fit(before))
    update_seconds = timed(model.partial_fit, after, replace=True)[1]
    updated = score(model)
    refit_seconds = timed(model.fit, after)[1]
    return stale, updated, score(model), update_seconds / refit_seconds


def grow_blogcatalog(seed):
    graph, y = load("blogcatalog")
    early = np.random.default_rng(seed).permutation(len(y))[: int(0.9 * len(y))]

    def nmi(model):
        return cluster_scores(model.transform(graph), y, seed)[1]

    return update_and_refit(PairedRBM(random_state=seed), graph[early], graph, nmi)


def grow_facebook(seed, share):
    graph, _ = load("facebook", attributes=False)
    train, test = split_links(graph, share, seed)
    known = Graph.from_edgelist(train.pairs, graph.names)
    early = np.random.default_rng(seed).permutation(len(graph))[: int(0.9 * len(graph))]

    def precision(model):
        return precision_at_k(model, test)

    return update_and_refit(
        DropoutMFAE(random_state=seed), known[early], known, precision
    )


def growth():
    cases = {
        "PairedRBM on blogcatalog, NMI": grow_blogcatalog,
        "DropoutMFAE on 10% of facebook, Prec@10": lambda s: grow_facebook(s, 0.1),
        "DropoutMFAE on 80% of facebook, Prec@10": lambda s: grow_facebook(s, 0.8),
    }
    columns = "No update", "``partial_fit``", "Refit"
    for title, case in cases.items():
        *scores, share = np.mean([case(seed) for seed in SEEDS], axis=0)
        cells = dict(zip(columns, map(figures, scores), strict=True))
        yield title, cells | {"Share of the refit's time": f"{share:.0%}"}


TABLES = signs, uncertainty, growth
