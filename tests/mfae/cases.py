"""Users who rate or buy items of six genres."""

import numpy as np
import pandas as pd

from sklearn_linked import Graph

GENRES = np.arange(120) % 6


def weights(kind, n_users=300):
    """Each user often meets two genres: a favorite, and the one after it."""
    rng = np.random.default_rng(0)
    offsets = (GENRES - np.arange(n_users)[:, None]) % 6
    is_met = rng.random(offsets.shape) < np.where(offsets < 2, 0.4, 0.01)
    values = {
        "ratings": np.where(offsets == 0, 4, 1) + rng.integers(2, size=offsets.shape),
        "counts": rng.geometric(np.where(offsets == 0, 0.3, 0.7)),
        "noise": rng.integers(1, 6, size=offsets.shape),
    }
    return is_met * values[kind]


def rating_table():
    ratings = weights("ratings")
    users, items = np.nonzero(ratings)
    table = pd.DataFrame({"user": users, "item": items, "stars": ratings[users, items]})
    return table.assign(time=np.random.default_rng(0).random(len(table)))


def rated(table, **options):
    options = {"weight": "stars", "bipartite": True} | options
    return Graph.from_edgelist(table, source="user", target="item", **options)
