"""Recommendations with default settings, beside untrained rivals and tuned ALS.

Every figure covers all test nodes. It is the mean of three seeds, but the rivals get
one seed on the four largest sets.
"""

from collections import defaultdict
from functools import partial
from unittest.mock import patch

import numpy as np
from common import SEEDS, split_links
from peers.reciprocity import ReciprocityFirst
from real_data import available, load, load_events, load_users_and_items
from results import figures

from sklearn_linked import DropoutMFAE, HeuristicLinkPredictor
from sklearn_linked._blend import fitting
from sklearn_linked.metrics import ndcg_at_k, ranking_report

SETS = {
    "users_items": ("gowalla", "yelp2018", "movielens_1m", "lastfm_2k", "citeulike_a"),
    "graphs": ("facebook", "ca_hepph", "wiki_vote", "pb", "yeast"),
    "directed": ("wiki_vote", "bitcoin_otc"),
}
LARGE = "gowalla", "yelp2018", "movielens_1m", "citeulike_a"
TIMED = "collegemsg", "email_eu", "movielens_100k"
TASKS = {"new": {"k": 20}, "all": {"k": 10, "include_known": True}}
# With a network that learns nothing, the other terms are left to themselves. Its logits
# are near 0 under the balanced loss, whereas a cosine would add noise.
PATHS_ALONE = {
    "n_components": 1,
    "max_iter": 2,
    "learning_rate": 1e-9,
    "loss": "balanced",
}


def splits_of(folder, name, seeds):
    """Yield a seed, and its training and test links."""
    if folder == "users_items":
        links, test = load_users_and_items(name)
    else:
        links, test = load(name, attributes=False, folder=folder)[0], None
    for seed in seeds:
        yield seed, *(split_links(links, 0.8, seed) if test is None else (links, test))


def ranking_table(models_of, sets=SETS, of_rivals=False):
    """Score the fitted models, by title, that `models_of(train, seed, key)` yields."""
    for folder, names in sets.items():
        for name in available(folder, names):
            scores = defaultdict(list)
            seeds = SEEDS[:1] if of_rivals and name in LARGE else SEEDS
            for seed, train, test in splits_of(folder, name, seeds):
                for title, model in models_of(train, seed, (folder, name)):
                    report = ranking_report(model, test, 20)["all"]
                    scores[title].append(report[["recall_at_k", "ndcg_at_k"]])
            row = f"{name}, directed" if folder == "directed" else name
            yield row, {t: figures(np.mean(found, 0)) for t, found in scores.items()}


def recommendations():
    def models_of(train, seed, key):
        yield "DropoutMFAE", DropoutMFAE(random_state=seed).fit(train)

    return ranking_table(models_of)


def recommendations_without_network():
    def models_of(train, seed, key):
        def fitted():
            with patch.object(fitting, "is_worth_solving", return_value=False):
                return DropoutMFAE(random_state=seed, **PATHS_ALONE).fit(train)

        if key[0] != "users_items":
            yield "without its network", fitted()
            return
        # The balanced loss brings the low pass, which the default does not have here.
        with patch.object(fitting, "_MAX_VECTORS", 0):
            yield "without its network", fitted()
        yield "a low pass instead", fitted()

    return ranking_table(models_of)


def recommendations_by_network():
    def models_of(train, seed, key):
        model = DropoutMFAE(use_paths=False, random_state=seed)
        yield "``use_paths=False``", model.fit(train)

    return ranking_table(models_of, {"users_items": ("gowalla", "movielens_1m")})


def recommendations_untrained():
    def models_of(train, seed, key):
        model = HeuristicLinkPredictor("graph_filter").fit(train)
        yield "GF-CF", model
        model._adopt({"_vectors": [0 * vectors[:, :1] for vectors in model._vectors]})
        yield "Walk", model
        if key[0] != "users_items":
            yield "Allocation", HeuristicLinkPredictor("resource_allocation").fit(train)

    return ranking_table(models_of, of_rivals=True)


def recommendations_by_reciprocity():
    def models_of(train, seed, key):
        yield "Reciprocity", ReciprocityFirst("graph_filter").fit(train)

    return ranking_table(models_of, {"directed": SETS["directed"]})


def recommendations_by_als():
    from peers.als import ALS, tuned_settings

    settings = {}

    def models_of(train, seed, key):
        if key not in settings:
            settings[key] = tuned_settings(train, partial(ndcg_at_k, k=20))
        yield "Tuned ALS", ALS(**settings[key], random_state=seed).fit(train)

    return ranking_table(models_of, of_rivals=True)


def timed_tasks():
    """Yield the first 85% of the events, the rest, and each task's options."""
    for name in available("events", TIMED):
        events = load_events(name).events
        cut = int(0.85 * len(events))
        train, test = events[:cut], events[cut:]
        test = test[np.isin(test.pairs[:, 0], train.pairs[:, 0])]
        # Nobody rates a film twice.
        tasks = ["new"] if name == "movielens_100k" else TASKS
        yield train, test, {f"{name}, {task}": TASKS[task] for task in tasks}


def next_events():
    for train, test, tasks in timed_tasks():
        groups = {
            "DropoutMFAE": [DropoutMFAE(random_state=seed) for seed in SEEDS],
            "without decay": [
                DropoutMFAE(half_life=None, random_state=seed) for seed in SEEDS
            ],
            "Recent contacts": [HeuristicLinkPredictor("recency")],
            "Recent popularity": [HeuristicLinkPredictor("popularity")],
        }
        fitted = {t: [model.fit(train) for model in g] for t, g in groups.items()}
        for row, options in tasks.items():
            cells = {
                title: figures(np.mean([ndcg_at_k(m, test, **options) for m in models]))
                for title, models in fitted.items()
            }
            yield row, cells


def next_events_by_als():
    from peers.als import ALS, tuned_settings

    for train, test, tasks in timed_tasks():
        for row, options in tasks.items():
            metric = partial(ndcg_at_k, **options)
            settings = tuned_settings(train, metric, is_timed=True)
            model = ALS(**settings, random_state=0).fit(train)
            yield row, {"Tuned ALS": figures(metric(model, test))}


TABLES = (
    *(recommendations, recommendations_without_network, recommendations_untrained),
    *(
        recommendations_by_network,
        recommendations_by_reciprocity,
        recommendations_by_als,
    ),
    *(next_events, next_events_by_als),
)
