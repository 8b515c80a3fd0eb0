"""Labels, numbers and segments: the defaults beside simple rivals, and their cost.

A task with ten published splits runs each once; any other runs with three seeds.
"""

import random
from contextlib import nullcontext
from functools import cache, partial
from typing import NamedTuple
from unittest.mock import patch

import numpy as np
import scipy.sparse as sp
from common import SEEDS, linear_recipe
from processes import GB, in_new_process, memory, timed
from real_data import available, load, load_labeled
from results import figures
from sklearn.cluster import KMeans
from sklearn.decomposition import TruncatedSVD
from sklearn.ensemble import (
    HistGradientBoostingClassifier,
    HistGradientBoostingRegressor,
)
from sklearn.feature_extraction.text import TfidfTransformer
from sklearn.linear_model import RidgeCV
from sklearn.metrics import (
    average_precision_score,
    log_loss,
    normalized_mutual_info_score,
    r2_score,
    roc_auc_score,
)
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import StandardScaler, normalize

from sklearn_linked import (
    AttributeTransformer,
    Graph,
    LinkedClassifier,
    LinkedClustering,
    LinkedRegressor,
    NeighborFeatures,
    PairedRBM,
)
from sklearn_linked._node_models import base, ensemble, supervised
from sklearn_linked._utils.sklearn import logistic_regression
from sklearn_linked.datasets import make_linked_blobs

PUBLISHED = (
    *("cora", "citeseer", "pubmed"),
    *("tolokers", "minesweeper", "chameleon", "us_county"),
)
ABLATED = "cora", "citeseer", "minesweeper", "chameleon", "us_county", "pubmed 60%"
MOSTLY_LABELED = "cora 60%", "amazon_photo 60%", "pubmed 60%"
CLUSTERED = (
    *("blogcatalog", "flickr", "cora", "citeseer", "pubmed"),
    *("wiki", "amazon_photo", "acm", "email_eu_core"),
)


class Run(NamedTuple):
    graph: Graph
    y: np.ndarray
    train: np.ndarray
    test: np.ndarray
    seed: int
    validation: np.ndarray | None = None

    @property
    def is_regression(self):
        return self.y.dtype.kind == "f"

    def score(self, predicted):
        """Return R² for numbers, AUC for two classes, and otherwise accuracy."""
        truth = self.y[self.test]
        if self.is_regression:
            return r2_score(truth, predicted.ravel())
        if predicted.shape[1] == 2:
            return roc_auc_score(truth, predicted[:, 1])
        return np.mean(predicted.argmax(axis=1) == truth)

    def answer(self, model, X):
        model.fit(X[self.train], self.y[self.train])
        method = model.predict if self.is_regression else model.predict_proba
        return method(X[self.test])


def random_runs(graph, y, is_known):
    masks = [np.random.default_rng(seed).random(len(y)) < 0.6 for seed in SEEDS]
    return [
        Run(graph, y, mask & is_known, ~mask & is_known, seed)
        for seed, mask in zip(SEEDS, masks, strict=True)
    ]


@cache
def runs_of(name):
    if name in MOSTLY_LABELED:
        return random_runs(*load(name.split()[0]), is_known=True)
    graph, arrays = load_labeled(name)
    if "y" in arrays:
        return random_runs(graph, arrays["y"], arrays["y_known"])
    masks = (np.atleast_2d(arrays[f"{part}_mask"]) for part in ("train", "test", "val"))
    splits = list(zip(*masks, strict=True))
    splits = splits * len(SEEDS) if len(splits) == 1 else splits
    return [
        Run(graph, arrays["labels"], train, test, SEEDS[i % len(SEEDS)], validation)
        for i, (train, test, validation) in enumerate(splits)
    ]


def tasks():
    names = available("graphs", [name.split()[0] for name in MOSTLY_LABELED])
    return available("labelled", PUBLISHED) + [f"{name} 60%" for name in names]


class SharedRBM:
    """PairedRBM reads no labels, so one fit serves every split of a graph and seed."""

    features = {}

    def __init__(self, **settings):
        self.settings = settings

    def set_output(self, transform):
        return self

    def _known_graph(self):
        return self._graph._data

    def fit(self, graph):
        self._graph = graph
        self.key = repr(graph), self.settings["random_state"]
        if self.key not in self.features:
            self.features[self.key] = PairedRBM(**self.settings).fit_transform(graph)
        return self

    def transform(self, graph):
        return self.features[self.key]


class NoRBM(SharedRBM):
    def transform(self, graph):
        return np.zeros((len(graph), 1), np.float32)


def default_model(run):
    kind = LinkedRegressor if run.is_regression else LinkedClassifier
    return kind(random_state=run.seed)


def ours(run, rbm=SharedRBM):
    with patch.object(base, "PairedRBM", rbm):
        return run.answer(default_model(run), run.graph)


def tuned_linear(run):
    if run.is_regression:
        return RidgeCV(np.logspace(-2, 3, 6))
    models = [logistic_regression(10.0**power) for power in (1, 0, -1, -2)]
    grid = {"model": [model.set_params(max_iter=300) for model in models]}
    return GridSearchCV(Pipeline([("model", models[0])]), grid, cv=3)


def stock_trees(run):
    if run.is_regression:
        return HistGradientBoostingRegressor(random_state=run.seed)
    return HistGradientBoostingClassifier(random_state=run.seed)


def rbm_and_linear(run):
    seed = np.random.RandomState(run.seed).randint(2**31 - 1)  # as ours draws it
    features = SharedRBM(random_state=seed).fit(run.graph).transform(run.graph)
    return run.answer(tuned_linear(run), features)


@cache
def neighbor_means(graph, seed):
    steps = [NeighborFeatures()]
    if graph.shape[1] > 128:
        words = make_pipeline(TfidfTransformer(), TruncatedSVD(32, random_state=seed))
        steps.insert(0, AttributeTransformer(words))
    table = make_pipeline(*steps).fit_transform(graph)
    return table.toarray() if sp.issparse(table) else table


@cache
def recipe_features(graph, seed):
    if graph.shape[1] > 128:
        return linear_recipe(graph, seed)
    return StandardScaler().fit_transform(neighbor_means(graph, seed))


def recipe(run):
    return run.answer(tuned_linear(run), recipe_features(run.graph, run.seed))


def trees_on_means(run):
    return run.answer(stock_trees(run), neighbor_means(run.graph, run.seed))


def label_propagation(run):
    targets = run.y[:, None] if run.is_regression else np.eye(run.y.max() + 1)[run.y]
    mean = targets[run.train].mean(axis=0)
    links = run.graph.adjacency
    walk = normalize(links.maximum(links.T), norm="l1")
    spread = np.zeros(targets.shape)
    for _ in range(30):
        spread = walk @ np.where(run.train[:, None], targets - mean, spread)
    return (spread + mean)[run.test]


def mean_score(method, runs):
    return np.mean([run.score(method(run)) for run in runs])


def node_labels():
    methods = {
        "Default": ours,
        "PairedRBM + linear": rbm_and_linear,
        "Linear recipe": recipe,
        "Trees on means": trees_on_means,
        "Label propagation": label_propagation,
    }
    for name in tasks():
        runs = runs_of(name)
        yield name, {t: figures(mean_score(m, runs)) for t, m in methods.items()}


def node_labels_by_network():
    from peers.gnn import tuned_answers

    # The search takes too long on tolokers, whose published figure stands in.
    for name in available("labelled", [n for n in PUBLISHED if n != "tolokers"]):
        runs = runs_of(name)[:3]
        scores = list(map(Run.score, runs, tuned_answers(runs)))
        yield name, {"Tuned GNN": figures(np.mean(scores))}


def without_learner(learner):
    chosen = ensemble._learners
    return patch.object(
        ensemble, "_learners", lambda *args: [n for n in chosen(*args) if n != learner]
    )


def without_block(prefix):
    built = supervised.node_blocks

    def blocks(*args):
        return {n: v for n, v in built(*args).items() if not n.startswith(prefix)}

    return patch.object(supervised, "node_blocks", blocks)


def label_ablations():
    variants = {
        "Default": (nullcontext(), SharedRBM),
        "No neighbors' targets": (without_block(("targets", "products")), SharedRBM),
        "No products": (without_block("products"), SharedRBM),
        "No PairedRBM": (nullcontext(), NoRBM),
        "No self-training": (without_learner("self_training"), SharedRBM),
        "No words learner": (without_learner("words"), SharedRBM),
        "No trees": (without_learner("trees"), SharedRBM),
    }
    names = [name for name in tasks() if name in ABLATED]
    for title, (change, rbm) in variants.items():
        with change:
            method = partial(ours, rbm=rbm)
            scores = {name: mean_score(method, runs_of(name)[:1]) for name in names}
        yield title, {name: figures(score) for name, score in scores.items()}


def thinned(run, share):
    """Drop positives from both sides of the split, until they are this share."""
    odds = np.mean(run.y == 1) / np.mean(run.y == 0)
    draws = np.random.default_rng(run.seed).random(len(run.y))
    is_kept = (run.y == 0) | (draws < share / (1 - share) / odds)
    return run._replace(train=run.train & is_kept, test=run.test & is_kept)


def base_rate(run):
    shares = np.bincount(run.y[run.train]) / run.train.sum()
    return np.tile(shares, (run.test.sum(), 1))


def rare_classes():
    def measures(method, run):
        truth, found = run.y[run.test], method(run)[:, 1]
        return log_loss(truth, found), average_precision_score(truth, found)

    methods = {
        "Default": ours,
        "Linear recipe": recipe,
        "Trees on means": trees_on_means,
        "Base rate": base_rate,
    }
    for name in available("labelled", ("tolokers", "minesweeper")):
        given = runs_of(name)[:3]
        rare = [thinned(run, 0.02) for run in given]
        for title, runs in {name: given, f"{name} 2%": rare}.items():
            cells = {
                column: figures(np.mean([measures(method, r) for r in runs], axis=0))
                for column, method in methods.items()
            }
            yield title, cells


def leiden(graph, seed):
    import igraph

    random.seed(seed)
    peer = igraph.Graph(len(graph), graph.edges.pairs.tolist())
    return peer.community_leiden("modularity", n_iterations=-1).membership


def numbers_of_clusters():
    columns, rows = ("LinkedClustering", "k-means, told the number", "Leiden"), []
    for name in available("graphs", CLUSTERED):
        graph, y = load(name)
        n_classes, counts, scores = len(np.unique(y)), [], []
        for seed in SEEDS:
            model = LinkedClustering(random_state=seed).fit(graph)
            kmeans = KMeans(n_classes, n_init=10, random_state=seed)
            told = kmeans.fit_predict(model.rbm_.transform(graph))
            counts.append(str(model.n_clusters_))
            scores.append(
                [
                    normalized_mutual_info_score(y, labels, average_method="max")
                    for labels in (model.labels_, told, leiden(graph, seed))
                ]
            )
        rows.append(np.mean(scores, axis=0))
        cells = dict(zip(columns, map(figures, rows[-1]), strict=True))
        yield name, {"Classes": n_classes, "Found": ", ".join(counts), **cells}
    yield "Mean", dict(zip(columns, map(figures, np.mean(rows, axis=0)), strict=True))


def fit_rbm_and_trees(run):
    features = PairedRBM(random_state=0).fit_transform(run.graph)
    stock_trees(run).fit(features[run.train], run.y[run.train])


def warm_up():
    graph, y = make_linked_blobs(500, 200, random_state=0)
    LinkedClassifier().fit(graph[:200], y[:200])
    LinkedClustering().fit(graph)


def label_times():
    warm_up()
    for name in available("labelled", PUBLISHED):
        run = runs_of(name)[0]
        peer = timed(fit_rbm_and_trees, run)[1]
        fit = timed(default_model(run).fit, run.graph[run.train], run.y[run.train])[1]
        clustering = timed(LinkedClustering(random_state=0).fit, run.graph)[1]
        cells = {
            "PairedRBM + trees, s": peer,
            "Labels, ratio": fit / peer,
            "LinkedClustering, ratio": clustering / peer,
        }
        yield name, cells


def fit_large(kind, n_labeled):
    graph, y = make_linked_blobs(100_000, random_state=0)
    model, fitting = timed(kind(random_state=0).fit, graph[:n_labeled], y[:n_labeled])
    predicting = timed(model.predict, graph)[1]
    return {"Fit, s": fitting, "Predict, s": predicting, "Peak GB": memory() / GB}


def label_memory():
    for kind, n_labeled in (LinkedClassifier, 60_000), (LinkedClustering, 100_000):
        yield kind.__name__, in_new_process(fit_large, kind, n_labeled)


TABLES = (
    *(node_labels, node_labels_by_network, label_ablations, rare_classes),
    *(numbers_of_clusters, label_times, label_memory),
)
