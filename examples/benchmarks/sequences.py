"""The next item, the next basket, and items without links, with default settings.

The next item is the mean of three seeds, and the other tables have one.
"""

import numpy as np
import pandas as pd
import scipy.sparse as sp
from common import SEEDS
from real_data import DATA, MissingDataError, arrays_of, available
from results import figures
from sklearn.feature_extraction.text import TfidfTransformer
from sklearn.pipeline import make_pipeline

from sklearn_linked import (
    AttributeTransformer,
    DropoutMFAE,
    Graph,
    HeuristicLinkPredictor,
)
from sklearn_linked.metrics import ndcg_at_k, ranking_report

SETS = "beauty", "sports", "lastfm"
# Hit rate at 10, without attributes: BSARec (Shin et al., 2024).
PUBLISHED = {"beauty": 0.101, "sports": 0.061, "lastfm": 0.081}


def timed_events(table, attributes=None):
    """Return the events of a table whose users and items count from 0."""
    items = None
    if attributes is not None:
        words = np.split(attributes.indices, attributes.indptr[1:-1])
        text = [" ".join(f"w{word}" for word in row) for row in words]
        items = pd.DataFrame({"id": np.arange(len(text)), "text": text})
    nodes = None if items is None else (None, items)
    return Graph.from_edgelist(table, nodes, bipartite=True).events


def leave_last_out(name):
    """Return each user's earlier events, and the last one."""
    arrays = arrays_of(f"sequences/{name}")
    table = pd.DataFrame({key: arrays[key] for key in ("source", "target")})
    positions = pd.Series(arrays["position"])
    table["time"] = positions - positions.groupby(table["source"]).transform("max")
    events = timed_events(table, arrays["item_attr"])
    return events[events.times < 0], events[events.times == 0]


def with_text(model):
    return make_pipeline(AttributeTransformer(), model)


def transition_scores(train, test):
    """Return the hit rate and NDCG at 10 of counting which items follow each other.

    An event's weight, in the counts and in a user's history, decays by 0.6 a step.
    """
    (users, items), times = train.pairs.T, train.times
    shape = max(users.max(), test.pairs[:, 0].max()) + 1, len(train._data)
    order = np.lexsort((times, users))
    users, items, times = users[order], items[order], times[order]
    counts = sp.csr_array((shape[1], shape[1]))
    for step in range(1, 7):
        is_same = users[step:] == users[:-step]
        ends = items[:-step][is_same], items[step:][is_same]
        counts += sp.csr_array((np.full(is_same.sum(), 0.6**step), ends), counts.shape)
    counts = counts + 0.5 * counts.T
    scales = sp.diags_array(np.maximum(counts.sum(axis=1), 1e-9) ** -0.25)
    history = sp.csr_array((0.6 ** (-1.0 - times), (users, items)), shape)
    scores = history @ (scales @ counts @ scales)
    scores = sp.csr_array(scores - scores.multiply(history != 0))[test.pairs[:, 0]]
    own = scores[np.arange(len(test)), test.pairs[:, 1]]
    rows = np.repeat(np.arange(len(test)), np.diff(scores.indptr))
    ranks = np.bincount(rows, scores.data >= own[rows], len(test))
    is_hit = (own > 0) & (ranks <= 10)
    return is_hit.mean(), np.mean(is_hit / np.log2(ranks.clip(min=1) + 1))


def next_item():
    for name in available("sequences", SETS):
        train, test = leave_last_out(name)
        models = {
            "DropoutMFAE": [with_text(DropoutMFAE(random_state=s)) for s in SEEDS],
            "Recent popularity": [HeuristicLinkPredictor("popularity")],
        }
        cells = {}
        for title, group in models.items():
            reports = [ranking_report(m.fit(train), test, 10)["all"] for m in group]
            scores = [report[["hit_rate_at_k", "ndcg_at_k"]] for report in reports]
            cells[title] = figures(np.mean(scores, axis=0))
        cells["Item transitions"] = figures(transition_scores(train, test))
        yield name, cells | {"BSARec, published": figures(PUBLISHED[name])}


def next_basket():
    """Rank all products, bought before or not, for each household's next basket.

    Training stops 28 days before the end of the data.
    """
    path = DATA / "databases" / "complete_journey" / "transactions.parquet"
    if not path.exists():
        raise MissingDataError(f"{path.name} is missing. Set SKLEARN_LINKED_TEST_DATA.")
    columns = {
        "household_id": "source",
        "product_id": "target",
        "transaction_timestamp": "time",
    }
    table = pd.read_parquet(path, columns=list(columns)).rename(columns=columns)
    cutoff = table["time"].max() - pd.Timedelta(days=28)
    past, future = table[table["time"] < cutoff], table[table["time"] >= cutoff]
    is_next = future["time"] == future.groupby("source")["time"].transform("min")
    is_known = future["source"].isin(past["source"])
    events = timed_events(pd.concat([past, future[is_next & is_known]]))
    train, test = events[: len(past)], events[len(past) :]
    models = {
        "DropoutMFAE": DropoutMFAE(random_state=0),
        "Own most frequent": HeuristicLinkPredictor("recency", half_life=None),
        "Own most recent": HeuristicLinkPredictor("recency", half_life="7D"),
        "Own, with a chosen half-life": HeuristicLinkPredictor("recency"),
    }
    yield (
        "complete_journey",
        {
            title: figures(ndcg_at_k(model.fit(train), test, k=20, include_known=True))
            for title, model in models.items()
        },
    )


def links_and_attributes(name):
    if name == "citeulike_a":
        arrays = arrays_of(f"users_items/{name}")
        return arrays["adj"].tocoo(), arrays["item_attr"]
    arrays = arrays_of(f"sequences/{name}")
    ends = arrays["source"], arrays["target"]
    return sp.coo_array((np.ones(len(ends[0])), ends)), arrays["item_attr"]


def recall(listed, links):
    """Return the mean share of a user's `links` that are in the user's list."""
    hits = links[np.arange(len(listed))[:, None], listed].sum(axis=1)
    counts = links.sum(axis=1)
    return np.mean(hits[counts > 0] / counts[counts > 0])


def cosine_lists(train, attributes, users, items):
    """Return the 20 `items` whose TF-IDF is nearest to that of each user's links."""
    vectors = TfidfTransformer().fit_transform(attributes).astype(np.float32)
    lists = []
    for part in np.array_split(users, 10):
        scores = (train[part] @ vectors @ vectors[items].T).toarray()
        scores[train[part][:, items].nonzero()] = -1
        lists.append(items[np.argpartition(-scores, 20)[:, :20]])
    return np.vstack(lists)


def items_without_links():
    """Hold out a fifth of the links, and all those of a tenth of the items.

    Recall@20 is measured for 3,000 users.
    """
    for name in "citeulike_a", "beauty":
        links, attributes = links_and_attributes(name)
        rng = np.random.default_rng(0)
        # Ties go to the earlier item, and early ids are the popular ones.
        order = rng.permutation(links.shape[1])
        links, attributes = links.tocsr()[:, order], attributes[order]
        is_new = rng.random(links.shape[1]) < 0.1
        test = links.copy()
        test.data *= is_new[links.indices] | (rng.random(links.nnz) < 0.2)
        train = links - test
        users, new = rng.permutation(links.shape[0])[:3000], np.flatnonzero(is_new)
        of_all = test[users]
        of_new = sp.csr_array(of_all.multiply(is_new))

        lists = {}
        for title, given in {"DropoutMFAE": attributes, "links alone": None}.items():
            graph = Graph.from_biadjacency(train, None, given)
            model = DropoutMFAE(random_state=0).fit(graph)
            lists[title] = [
                model.recommend(users, 20, candidates=items)[0] for items in (None, new)
            ]
        lists["cosine of attributes"] = [
            cosine_lists(train, attributes, users, items)
            for items in (np.arange(len(is_new)), new)
        ]
        for title, (among_all, among_new) in lists.items():
            cells = {
                "All items": recall(among_all, of_all),
                "New items": recall(among_all, of_new),
                "New items, ranked apart": recall(among_new, of_new),
            }
            yield f"{name}, {title}", {t: figures(s) for t, s in cells.items()}


TABLES = next_item, next_basket, items_without_links
