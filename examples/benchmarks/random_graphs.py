"""Generated graphs with planted groups, each with settings of its own, drawn at random.

Cases written by hand cover only what their author thought of. These vary the size, the
groups, density, homophily, hubs, link types, and the kind and noise of attributes.
"""

import numpy as np
import planted
import scipy.sparse as sp
from scipy.special import softmax
from scipy.stats import rankdata
from sklearn.preprocessing import scale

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


def random_table(rng, groups):
    """Return a few categories and numbers, each of which is noise at even odds."""
    columns = []
    for _ in range(rng.integers(1, 6)):
        n_values = int(log_uniform(rng, 2, 30))
        chances = rng.dirichlet(np.full(n_values, 2))
        values = rng.choice(n_values, len(groups), p=chances)
        favorites = rng.integers(n_values, size=groups.max() + 1)
        signal = rng.choice([0, rng.uniform(0.2, 0.7)])
        values = np.where(rng.random(len(groups)) < signal, favorites[groups], values)
        columns.append(np.eye(n_values)[values])
    for _ in range(rng.integers(7)):
        separation = rng.choice([0, rng.uniform(0.3, 1.2)])
        columns.append(planted.numbers(rng, separation, 1, groups))
    return planted.joined(*columns)


def random_groups(rng, min_nodes):
    """Return each node's group, and its subgroup, which in half the graphs is finer."""
    n_nodes = int(log_uniform(rng, min_nodes, 4000))
    n_groups = rng.choice([3, 5, 8, 12])
    groups = rng.choice(n_groups, n_nodes, p=rng.dirichlet(np.full(n_groups, 6)))
    if rng.random() >= 0.5:
        return groups, groups
    parts = rng.integers(SUBGROUPS_PER_GROUP, size=n_nodes)
    return groups, np.unique(groups + n_groups * parts, return_inverse=True)[1]


def random_link_types(rng, groups, subgroups, max_strength):
    """Return links, which in a fifth of the graphs are two or three types by name."""
    links = random_links(rng, groups, subgroups, log_uniform(rng, 0.45, max_strength))
    if rng.random() >= 0.2:
        return links
    strengths = rng.uniform(0, 1.5, rng.integers(1, 3))
    others = [random_links(rng, groups, subgroups, x) for x in strengths]
    return dict(zip("abc", [links, *others], strict=False))


def many_columns(rng):
    """Return links, words or measurements with or without noise, and the groups."""
    groups, subgroups = random_groups(rng, 1000)
    links = random_link_types(rng, groups, subgroups, 1.9)
    if rng.random() < 0.3:
        attributes = random_numbers(rng, groups)
    else:
        attributes = random_words(rng, groups, subgroups)
    noise = rng.choice(["none", "category", "numbers"], p=[0.7, 0.15, 0.15])
    if noise == "category":
        attributes = planted.joined(attributes, planted.category(rng, 6, len(groups)))
    elif noise == "numbers":
        attributes = planted.joined(attributes, rng.normal(size=(len(groups), 30)))
    return links, attributes, groups


def short_texts(rng):
    """Return links, a few words a node from a large vocabulary, and the groups."""
    n_nodes = int(log_uniform(rng, 3000, 20_000))
    groups = rng.integers(rng.choice([3, 5, 8, 12]), size=n_nodes)
    links = random_links(rng, groups, groups, log_uniform(rng, 0.45, 1.4))
    words_per_node, length = log_uniform(rng, 0.2, 3), int(log_uniform(rng, 10, 40))
    # From a strength of 1 up, the groups show in the words' principal components.
    signal = log_uniform(rng, 0.8, 1.7) * words_per_node**0.25 / np.sqrt(length)
    n_words, spread = int(words_per_node * n_nodes), rng.uniform(0, 1)
    return links, planted.words(rng, signal, groups, n_words, length, spread), groups


def small_table(rng):
    """Return links, a table such as that of customers, and the groups."""
    groups, subgroups = random_groups(rng, 400)
    links = random_link_types(rng, groups, subgroups, 3)
    return links, random_table(rng, groups), groups


def numbers_and_categories(rng):
    """Return links, a table in which the numbers tell most, and the groups."""
    groups, subgroups = random_groups(rng, 600)
    links = random_links(rng, groups, subgroups, log_uniform(rng, 0.45, 2))
    numbers = planted.numbers(rng, rng.uniform(0.7, 2.5), rng.integers(2, 8), groups)
    return links, planted.joined(scale(numbers), random_table(rng, groups)), groups


def circles(rng):
    """Return strong links that mostly stay in small circles, words, and the groups.

    As with citations, some nodes link into another group, and words have other topics.
    """
    groups, _ = random_groups(rng, 1500)
    n_nodes, n_groups = len(groups), groups.max() + 1
    strays = rng.random(n_nodes) < rng.uniform(0.02, 0.15)
    homes = np.where(strays, rng.permutation(groups), groups)
    n_circles = max(int(n_nodes / n_groups / log_uniform(rng, 10, 100)), 1)
    parts = rng.integers(n_circles, size=n_nodes)
    members = np.unique(homes + n_groups * parts, return_inverse=True)[1]
    degree, share = log_uniform(rng, 3, 30), rng.uniform(0.4, 0.8)
    near = planted.links(rng, round(share * degree), 1, members)
    far = planted.links(rng, round((1 - share) * degree), rng.uniform(0.3, 0.8), homes)
    topics = rng.integers(int(log_uniform(rng, 4, 30)), size=n_nodes)
    bags = random_words(rng, groups, members)
    others = planted.words(rng, rng.uniform(0.1, 0.5), topics, bags.shape[1])
    bags = bags + others[:, rng.permutation(bags.shape[1])]
    return (near + far).sign(), bags, groups


def nuisance_factor(rng):
    """Return links, words that a language or an unrelated topic rules, and groups."""
    groups, subgroups = random_groups(rng, 1000)
    links = random_links(rng, groups, groups, log_uniform(rng, 0.8, 2.5))
    bags = random_words(rng, groups, subgroups)
    factor = rng.integers(rng.integers(2, 5), size=len(groups))
    if rng.random() < 0.4:
        languages = (bags * (factor == k)[:, None] for k in np.unique(factor))
        return links, planted.joined(*languages), groups
    length = int(bags.sum() / len(groups) * rng.uniform(0.3, 1))
    others = planted.words(rng, rng.uniform(0.4, 0.9), factor, bags.shape[1], length)
    return links, bags + others[:, rng.permutation(bags.shape[1])], groups


def random_buyers(rng, n_customers, max_spread):
    """Return the customer of each purchase, and their mean number of purchases."""
    n_bought = log_uniform(rng, 3, 40)
    activity = rng.lognormal(0, rng.uniform(0.3, max_spread), n_customers)
    counts = 1 + rng.poisson((n_bought - 1) * activity / activity.mean())
    return np.repeat(np.arange(n_customers), counts), n_bought


def random_purchases(rng, groups, weakest, strongest):
    """Return what customers buy, and the group that each product suits."""
    kinds = np.arange(int(log_uniform(rng, 100, 2000))) % (groups.max() + 1)
    owners, n_bought = random_buyers(rng, len(groups), 1.2)
    signal = min(log_uniform(rng, weakest, strongest) / np.sqrt(n_bought), 0.9)
    popularity = rng.lognormal(0, rng.uniform(0.5, 1.5), len(kinds))
    return planted.choices(rng, owners, groups, kinds, signal, popularity), kinds


def shop(rng):
    """Return purchases, the customers' and the products' tables, and the groups."""
    groups, _ = random_groups(rng, 400)
    bought, kinds = random_purchases(rng, groups, 0.8, 2.5)
    products = random_table(rng, kinds) if rng.random() < 0.5 else None
    return bought, (random_table(rng, groups), products), groups


def catalog(rng):
    """Return a shop with many rare products in a few departments, and the groups."""
    groups, _ = random_groups(rng, 400)
    n_groups = groups.max() + 1
    n_departments = n_groups * rng.choice([1, 1, 3])
    departments = np.arange(int(log_uniform(rng, 500, 20_000))) % n_departments
    owners, n_bought = random_buyers(rng, len(groups), 1)
    signal = min(log_uniform(rng, 1, 2.5) / np.sqrt(n_bought), 0.9)
    popularity = rng.lognormal(0, rng.uniform(0.3, 1.5), len(departments))
    kinds = departments % n_groups
    bought = planted.choices(rng, owners, groups, kinds, signal, popularity)
    prices = rng.normal(size=(len(departments), 1))
    products = planted.joined(np.eye(n_departments)[departments], prices)
    return bought, (random_table(rng, groups), products), groups


def distinct_profiles(rng):
    """Return weak purchases, a few measurements that tell much, and the groups."""
    n_groups, width = rng.choice([3, 4, 6]), rng.integers(2, 8)
    groups, kinds = np.arange(600) % n_groups, np.arange(120) % n_groups
    chances = np.where(groups[:, None] == kinds, rng.uniform(0.08, 0.14), 0.04)
    bought = sp.csr_array(rng.random(chances.shape) < chances, dtype=float)
    centers = rng.uniform(1.5, 4) * rng.normal(size=(n_groups, width))
    if rng.random() < 0.5:  # tiers along one line
        centers = rng.uniform(2, 5) * np.arange(n_groups)[:, None]
    return bought, (centers[groups] + rng.normal(size=(600, width)), None), groups


def telling_profiles(rng):
    """Return purchases of any worth, a table with telling numbers, and the groups."""
    groups, _ = random_groups(rng, 600)
    bought, kinds = random_purchases(rng, groups, 0.5, 2)
    numbers = planted.numbers(rng, rng.uniform(1, 3), rng.integers(2, 8), groups)
    customers = planted.joined(scale(numbers), random_table(rng, groups))
    products = sp.csr_array(np.eye(kinds.max() + 1)[kinds])
    return bought, (customers, products if rng.random() < 0.5 else None), groups


def few_purchases(rng):
    """Return about one to ten purchases a customer, telling numbers, and the groups."""
    n_nodes, n_groups = int(log_uniform(rng, 800, 4000)), rng.choice([3, 4, 6])
    groups = rng.integers(n_groups, size=n_nodes)
    kinds = np.arange(int(log_uniform(rng, 40, 1500))) % n_groups
    counts = 1 + rng.poisson(log_uniform(rng, 1.3, 10) - 1, n_nodes)
    owners, signal = np.arange(n_nodes).repeat(counts), rng.uniform(0.2, 0.7)
    popularity = rng.lognormal(0, rng.uniform(0.3, 1.2), len(kinds))
    bought = planted.choices(rng, owners, groups, kinds, signal, popularity).sign()
    numbers = planted.numbers(rng, rng.uniform(0.7, 2.5), rng.integers(2, 8), groups)
    products = np.eye(n_groups)[kinds] if rng.random() < 0.7 else None
    return bought, (scale(numbers), products), groups


def repeat_purchases(rng):
    """Return a shop whose customers buy some things again and again, and the groups."""
    bought, tables, groups = shop(rng)
    bought.data *= rng.geometric(1 / rng.uniform(1.5, 8), bought.nnz)
    return bought, tables if rng.random() < 0.5 else (None, None), groups


def households(rng):
    """Return friends and housemates, a table with what the latter share, and groups."""
    groups, subgroups = random_groups(rng, 600)
    n_nodes = len(groups)
    friends = random_links(rng, groups, subgroups, log_uniform(rng, 0.8, 3))
    n_homes = int(n_nodes / log_uniform(rng, 2, 50))
    homes = rng.integers(n_homes, size=n_nodes)
    members = sp.csr_array((np.ones(n_nodes), (np.arange(n_nodes), homes)))
    together = sp.triu(members @ members.T, 1, format="csr")
    together.data *= rng.random(together.nnz) < rng.choice([0.5, 1])
    together.eliminate_zeros()
    shared = planted.category(rng, int(log_uniform(rng, 3, 40)), n_homes)
    if rng.random() < 0.3:
        shared = rng.normal(size=(n_homes, rng.integers(1, 3)))
    own = random_numbers if rng.random() < 0.5 else random_table
    table = planted.joined(own(rng, groups), shared[homes])
    return {"friend": friends, "home": planted.symmetric(together)}, table, groups


def types_alone(rng):
    """Return link types, of which some are noise or shared venues, and the groups."""
    groups, _ = random_groups(rng, 400)
    others = [rng.choice([0, rng.uniform(0.3, 2)]) for _ in range(rng.integers(1, 4))]
    types = {}
    for code, strength in enumerate([log_uniform(rng, 0.9, 3), *others]):
        if rng.random() < 0.7:
            degree = int(log_uniform(rng, 2, 120))
            signal, spread = min(strength / np.sqrt(degree), 0.9), rng.uniform(0.3, 1.2)
            types[code] = planted.links(rng, degree, signal, groups, spread)
        else:
            count, signal = int(log_uniform(rng, 25, 500)), min(strength / 3, 0.9)
            types[code] = planted.cliques(
                rng, count, signal, groups, rng.integers(1, 4)
            )
    return types, None, groups


def amounts(rng):
    """Return what customers buy, or spend, in a few departments, and the groups."""
    groups, _ = random_groups(rng, 400)
    width, n_bought = int(log_uniform(rng, 5, 150)), log_uniform(rng, 8, 300)
    tastes = rng.normal(size=(groups.max() + 1, width))[groups]
    tastes += rng.choice([0, 0.5]) * rng.normal(size=tastes.shape)
    tastes *= log_uniform(rng, 1.2, 4.5) / np.sqrt(n_bought)
    rates = softmax(tastes + rng.normal(0, rng.uniform(0.3, 1.2), width), axis=1)
    activity = rng.lognormal(0, rng.uniform(0.2, 1), (len(groups), 1))
    bought = rng.poisson(n_bought * activity * rates).astype(float)
    if rng.random() < 0.4:
        bought *= rng.lognormal(2, 1, width) * rng.lognormal(0, 0.2, bought.shape)
    return sp.csr_array(bought), (None, None), groups


def ratings(rng):
    """Return stars and the groups. In half of the graphs, taste picks films too."""
    groups, _ = random_groups(rng, 400)
    width = int(log_uniform(rng, 30, 600))
    tastes = rng.normal(size=(groups.max() + 1, width))[groups]
    appeal = rng.normal(0, 0.8, width) + rng.gumbel(size=tastes.shape)
    appeal += rng.choice([0, rng.uniform(0.1, 0.5)]) * tastes
    n_rated = log_uniform(rng, 10, min(0.8 * width, 100))
    n_rated = n_rated * rng.lognormal(0, 0.4, (len(groups), 1))
    biases = rng.normal(0, 0.4, width) + rng.normal(0, 0.4, (len(groups), 1))
    stars = rng.normal(3.4 + biases + rng.uniform(0.5, 1.2) * tastes, 0.7)
    is_rated = rankdata(-appeal, axis=1) <= n_rated
    return sp.csr_array(is_rated * stars.round().clip(1, 5)), (None, None), groups


FAMILIES = {
    "Many columns": many_columns,
    "Short texts": short_texts,
    "A small table": small_table,
    "Numbers and categories": numbers_and_categories,
    "Circles": circles,
    "A nuisance factor": nuisance_factor,
    "Shop": shop,
    "Distinct profiles": distinct_profiles,
    "Telling profiles": telling_profiles,
    "Few purchases": few_purchases,
    "Repeat purchases": repeat_purchases,
    "Households": households,
    "Link types alone": types_alone,
    "Amounts": amounts,
    "Ratings": ratings,
    "Catalog": catalog,
}
