"""Generated graphs with planted groups, each with settings of its own, drawn at random.

Cases written by hand cover only what their author thought of. These vary the size, the
groups, density, homophily, hubs, link types, and the kind and noise of attributes.
"""

import numpy as np
import planted
import scipy.sparse as sp

SUBGROUPS_PER_GROUP = 6


def log_uniform(rng, low, high):
    return float(np.exp(rng.uniform(np.log(low), np.log(high))))


def random_links(rng, groups, subgroups, strength):
    """Return links whose groups stand out from `strength` 1 up, without attributes."""
    degree = int(log_uniform(rng, 3, 50))
    signal = min(strength / np.sqrt(degree), 0.9)
    activity = rng.lognormal(0, rng.uniform(0.3, 1.4), len(groups))
    count = degree * len(groups) // 4
    halves = []
    for blocks in groups, subgroups:
        owners = rng.choice(len(groups), count, p=activity / activity.sum())
        halves.append(planted.choices(rng, owners, blocks, blocks, signal, activity))
    return planted.symmetric(sum(halves))


def random_words(rng, groups, subgroups):
    """Return bags of words. In half of the graphs they also have other topics."""
    n_words, length = int(log_uniform(rng, 300, 4000)), int(log_uniform(rng, 12, 80))
    signal = log_uniform(rng, 0.7, 1.7) / np.sqrt(length) * (n_words / 500) ** 0.15
    bags = planted.words(rng, signal, groups, n_words, length)
    if rng.random() < 0.5:
        signal = log_uniform(rng, 0.2, 0.6)
        others = planted.words(rng, signal, subgroups, n_words, length // 2)
        bags = bags + others[:, rng.permutation(n_words)]
    return bags


def random_numbers(rng, groups):
    """Return measurements, which in a quarter of the graphs have heavy tails."""
    n_columns = int(log_uniform(rng, 4, 40))
    separation = log_uniform(rng, 1.2, 3.2) / np.sqrt(n_columns)
    values = planted.numbers(rng, separation, n_columns, groups)
    return sp.csr_array(np.exp(values) if rng.random() < 0.25 else values)


def random_graph(seed):
    """Return the links or link types, the attributes and the groups."""
    rng = np.random.default_rng(seed)
    n_nodes, n_groups = int(log_uniform(rng, 1000, 4000)), rng.choice([3, 5, 8, 12])
    groups = rng.choice(n_groups, n_nodes, p=rng.dirichlet(np.full(n_groups, 6)))
    subgroups = groups
    if rng.random() < 0.5:
        parts = rng.integers(SUBGROUPS_PER_GROUP, size=n_nodes)
        _, subgroups = np.unique(groups + n_groups * parts, return_inverse=True)

    links = random_links(rng, groups, subgroups, log_uniform(rng, 0.45, 1.9))
    if rng.random() < 0.2:
        strengths = rng.uniform(0, 1.5, rng.integers(1, 3))
        others = [random_links(rng, groups, subgroups, x) for x in strengths]
        links = dict(zip("abc", [links, *others], strict=False))

    if rng.random() < 0.3:
        attributes = random_numbers(rng, groups)
    else:
        attributes = random_words(rng, groups, subgroups)
    noise = rng.choice(["none", "category", "numbers"], p=[0.7, 0.15, 0.15])
    if noise == "category":
        attributes = planted.joined(attributes, planted.category(rng, 6, n_nodes))
    elif noise == "numbers":
        attributes = planted.joined(attributes, rng.normal(size=(n_nodes, 30)))
    return links, attributes, groups
