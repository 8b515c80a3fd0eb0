"""Generated graphs with planted groups, on which PairedRBM's constants are chosen.

A case returns its link matrices by type, its attributes or None, and the groups. With
two node sets it returns a biadjacency, and the first set's groups.
"""

import numpy as np
import scipy.sparse as sp

N_NODES = 1500
N_GROUPS = 5
GROUPS = np.arange(N_NODES) % N_GROUPS


def draw_from_groups(rng, wanted, groups, popularity):
    """Draw one member of each wanted group, in proportion to its popularity."""
    drawn = np.empty(len(wanted), int)
    for group in np.unique(wanted):
        members = np.flatnonzero(groups == group)
        chances = popularity[members] / popularity[members].sum()
        drawn[wanted == group] = rng.choice(members, np.sum(wanted == group), p=chances)
    return drawn


def choices(rng, owners, row_groups, column_groups, signal, popularity):
    """Count each owner's choices: from its own group at rate `signal`, else any."""
    own = draw_from_groups(rng, row_groups[owners], column_groups, popularity)
    others = rng.choice(len(popularity), len(owners), p=popularity / popularity.sum())
    chosen = np.where(rng.random(len(owners)) < signal, own, others)
    shape = len(row_groups), len(column_groups)
    return sp.csr_array((np.ones(len(owners)), (owners, chosen)), shape)


def symmetric(matrix):
    upper = sp.triu(matrix + matrix.T, 1).sign()
    return sp.csr_array(upper + upper.T)


def links(rng, degree, signal, groups=GROUPS, spread=0.5):
    """Return links of which the share `signal` is bound to stay within a group."""
    activity = rng.lognormal(0, spread, len(groups))
    count = degree * len(groups) // 2
    owners = rng.choice(len(groups), count, p=activity / activity.sum())
    return symmetric(choices(rng, owners, groups, groups, signal, activity))


def cliques(rng, count, signal, groups=GROUPS, memberships=1):
    """Link the nodes that share one of `count` venues, each of which suits a group."""
    owners = np.repeat(np.arange(len(groups)), memberships)
    suited = np.arange(count) % (groups.max() + 1)
    visits = choices(rng, owners, groups, suited, signal, rng.lognormal(0, 0.5, count))
    return symmetric(visits @ visits.T)


def words(rng, signal, groups=GROUPS, n_words=500, length=25, spread=1):
    """Return bags of words, of which the share `signal` is from the group's topic."""
    owners = np.repeat(np.arange(len(groups)), length)
    topics = np.arange(n_words) % (groups.max() + 1)
    popularity = rng.lognormal(0, spread, n_words)
    return choices(rng, owners, groups, topics, signal, popularity)


def numbers(rng, separation, n_columns=8, groups=GROUPS):
    centers = rng.normal(0, separation, (groups.max() + 1, n_columns))
    return centers[groups] + rng.normal(size=(len(groups), n_columns))


def category(rng, count=6, n_nodes=N_NODES):
    return np.eye(count)[rng.integers(count, size=n_nodes)]


def joined(*blocks):
    return sp.hstack([sp.csr_array(block) for block in blocks], format="csr")


def shuffled(rng, count=N_GROUPS):
    return rng.integers(count, size=N_NODES)


def heavy_weights(rng, matrix):
    upper = sp.triu(matrix, format="csr")
    upper.data = rng.lognormal(0, 3, upper.nnz)
    return upper + upper.T


def coauthors(rng):
    """Small teams share their words, but venues tell more of the field."""
    teams = rng.integers(N_NODES, size=N_NODES)
    is_in_field = rng.random(N_NODES) < 0.7
    teams[is_in_field] += (GROUPS - teams % N_GROUPS)[is_in_field]
    entries = np.ones(N_NODES), (np.arange(N_NODES), teams)
    members = sp.csr_array(entries, (N_NODES, N_NODES))
    # The first rows are the teams' words, and the others the nodes' own.
    bags = words(rng, 0.27, np.tile(GROUPS, 3), n_words=200, length=6)
    shared, first, second = (bags[k * N_NODES : (k + 1) * N_NODES] for k in range(3))
    attributes = members @ shared + first + second
    types = {
        "team": symmetric(members @ members.T),
        "venue": cliques(rng, 20, 0.92, memberships=2),
        "term": links(rng, 300, 0.03),
    }
    return types, attributes


def purchases(rng, signal=0.6, per_customer=12, n_products=400):
    """Return a biadjacency of customers and products, and the products' groups."""
    counts = rng.poisson(per_customer - 1, N_NODES) + 1
    owners = np.repeat(np.arange(N_NODES), counts)
    kinds = np.arange(n_products) % N_GROUPS
    popularity = rng.lognormal(0, 1, n_products)
    return choices(rng, owners, GROUPS, kinds, signal, popularity), kinds


def shop(rng, customers=None, has_categories=False):
    bought, kinds = purchases(rng)
    products = None
    if has_categories:
        is_apt = rng.random(len(kinds)) < 0.5
        categories = np.where(is_apt, kinds, rng.integers(8, size=len(kinds)))
        products = np.column_stack([np.eye(8)[categories], rng.normal(size=len(kinds))])
    return bought, (customers, products)


CASES = {
    "sparse links": lambda r: (links(r, 3, 0.8), words(r, 0.25)),
    "dense links": lambda r: (links(r, 60, 0.2), words(r, 0.2)),
    "weak links": lambda r: (links(r, 10, 0.2), words(r, 0.35)),
    "random links": lambda r: (links(r, 10, 0), words(r, 0.3)),
    "random links, numbers": lambda r: (links(r, 10, 0), numbers(r, 1)),
    "links of other groups": lambda r: (
        links(r, 6, 0.3) + links(r, 6, 0.8, shuffled(r, 30)),
        words(r, 0.3),
    ),
    "hubs": lambda r: (links(r, 10, 0.5, spread=1.5), words(r, 0.2)),
    "weak words": lambda r: (links(r, 10, 0.55), words(r, 0.1)),
    "random words": lambda r: (links(r, 10, 0.55), words(r, 0)),
    "weak numbers": lambda r: (links(r, 10, 0.55), numbers(r, 0.25)),
    "one number": lambda r: (links(r, 10, 0.55), numbers(r, 2, 1)),
    "numbers": lambda r: (links(r, 6, 0.5), numbers(r, 0.7)),
    "a city alone": lambda r: (links(r, 10, 0.55), category(r)),
    "numbers and a city": lambda r: (
        links(r, 6, 0.5),
        joined(numbers(r, 0.7), category(r)),
    ),
    "words and a city": lambda r: (
        links(r, 6, 0.5),
        joined(words(r, 0.25), category(r), category(r, 2)),
    ),
    "noise numbers": lambda r: (
        links(r, 6, 0.5),
        joined(numbers(r, 0.7), numbers(r, 0, 80)),
    ),
    "noise words": lambda r: (
        links(r, 6, 0.5),
        joined(words(r, 0.25), words(r, 0, n_words=5000, length=250)),
    ),
    "rare words and noise words": lambda r: (
        links(r, 6, 0.5),
        joined(words(r, 0.45, n_words=4000), words(r, 0, n_words=40000, length=250)),
    ),
    "rare words": lambda r: (links(r, 6, 0.4), words(r, 0.45, n_words=6000)),
    "words of other topics": lambda r: (
        links(r, 6, 0.5),
        joined(words(r, 0.25), words(r, 0.6, shuffled(r))),
    ),
    "heavy-tailed numbers": lambda r: (links(r, 6, 0.5), np.exp(2 * numbers(r, 1))),
    "heavy-tailed weights": lambda r: (
        heavy_weights(r, links(r, 10, 0.55)),
        words(r, 0.2),
    ),
    "a random type": lambda r: (
        {"good": links(r, 6, 0.6), "random": links(r, 100, 0)},
        words(r, 0.2),
    ),
    "a dense, telling type": coauthors,
    "a dense, coarse type": lambda r: (
        {"fine": links(r, 8, 0.65), "coarse": cliques(r, 8, 0.6, GROUPS // 3)},
        words(r, 0.25),
    ),
    "types that each tell half": lambda r: (
        {"a": links(r, 10, 0.7, GROUPS // 2), "b": links(r, 30, 0.5, GROUPS % 2)},
        words(r, 0.15),
    ),
    "types, no attributes": lambda r: (
        {
            "actor": cliques(r, 1000, 0.7, memberships=3),
            "director": cliques(r, 700, 0.8),
            "studio": cliques(r, 30, 0.4),
        },
        None,
    ),
    "a random type, no attributes": lambda r: (
        {"good": links(r, 10, 0.55), "random": links(r, 100, 0)},
        None,
    ),
    "shop": shop,
    "shop with a city": lambda r: shop(r, category(r)),
    "shop with a city and categories": lambda r: shop(r, category(r), True),
    "shop with telling numbers": lambda r: shop(r, numbers(r, 0.7), True),
}
