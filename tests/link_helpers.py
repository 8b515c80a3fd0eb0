"""Small directed, timed and typed graphs with a known structure."""

import numpy as np
import pandas as pd
import pytest

from sklearn_linked import Graph


def event_table(n_nodes=60, n_events=900, seed=0):
    """Return random events with two types, whole weights and distinct times."""
    rng = np.random.default_rng(seed)
    sources = rng.integers(n_nodes, size=n_events)
    columns = {
        "source": sources,
        "target": (sources + rng.integers(1, n_nodes, size=n_events)) % n_nodes,
        "weight": rng.integers(1, 4, size=n_events),
        "time": rng.permutation(n_events),
        "kind": rng.choice(["call", "mail"], size=n_events),
    }
    return pd.DataFrame(columns)


def build(table, n_nodes=None, *, directed=False, timed=False, typed=False):
    dropped = ["time"] * (not timed) + ["kind"] * (not typed)
    return Graph.from_edgelist(
        table.drop(columns=dropped),
        None if n_nodes is None else list(range(n_nodes)),
        directed=directed,
        link_type="kind" if typed else None,
    )


def follows(n_nodes=200, reciprocity=0.8, seed=0):
    """Return random follows, of which a share is followed back."""
    rng = np.random.default_rng(seed)
    one_way = rng.random((n_nodes, n_nodes)) < 6 / n_nodes
    back = one_way.T & (rng.random(one_way.shape) < reciprocity)
    return Graph(one_way | back, directed=True)


def fashions(n_users=150, n_items=120, n_events=3000, seed=0):
    """Return purchases whose popular items drift with time."""
    rng = np.random.default_rng(seed)
    times = np.arange(n_events)
    items = times * (n_items - 20) // n_events + rng.integers(20, size=n_events)
    users = rng.integers(n_users, size=n_events)
    table = pd.DataFrame({"source": users, "target": items, "time": times})
    return Graph.from_edgelist(table, bipartite=True)


def shop(n_users=160, n_items=80, seed=0):
    """Return friendships and purchases, which both follow four tastes."""
    rng = np.random.default_rng(seed)
    users = rng.integers(n_users, size=900)
    friends = 4 * rng.integers(n_users // 4, size=900) + users % 4
    buyers = rng.integers(n_users, size=420)
    items = 4 * rng.integers(n_items // 4, size=420) + buyers % 4
    rows = [
        (f"u{a}", f"u{b}", "friend")
        for a, b in zip(users, friends, strict=True)
        if a != b
    ]
    rows += [(f"u{a}", f"i{b}", "buys") for a, b in zip(buyers, items, strict=True)]
    return pd.DataFrame(rows, columns=["source", "target", "kind"]).drop_duplicates()


# Guests are merged into a graph of under 5,000 nodes, and laid over a larger one.
merged_and_overlaid = pytest.mark.parametrize(
    "n_users", [300, 5000], ids=["merged", "overlaid"]
)


def with_idle_users(weights, n_users):
    """Return a graph of users and items, filled up with users who have no links."""
    return Graph.from_biadjacency(
        np.pad(weights, [(0, n_users - len(weights)), (0, 0)])
    )
