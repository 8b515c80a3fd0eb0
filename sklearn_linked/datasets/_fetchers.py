"""Public graphs, downloaded once and then read from a cache."""

from pathlib import Path

import numpy as np
import scipy.io
import scipy.sparse as sp
from sklearn.utils import Bunch

from .._views import Graph
from ._downloads import Cache, fetcher

_PARTS = "train", "val", "test"
_PROVENANCE = (
    "The attributes are binary, and the links undirected and unweighted. This is the "
    "copy in the GitHub repository mengzaiqiao/CAN (Meng, Liang, Bao and Zhang, 2019)."
)


def _load(stem: str, credit: str, cache: Cache, has_labels: bool = True) -> Bunch:
    adjacency = _read_pairs(cache.file(f"{stem}.edge"), is_square=True)
    attributes = _read_pairs(cache.file(f"{stem}.node"), is_square=False)
    target = None
    if has_labels:
        target = np.loadtxt(cache.file(f"{stem}.label"), dtype=np.int64) - 1
    description = f"Credit: {credit}\n\n{_PROVENANCE}"
    return Bunch(graph=Graph(adjacency, attributes), target=target, DESCR=description)


def _read_pairs(path: Path, *, is_square: bool) -> sp.coo_array:
    """Read two lines of counts, then the row and column of each non-zero."""
    with path.open(encoding="ascii") as file:
        n_nodes, count = (int(file.readline().split()[1]) for _ in range(2))
        rows, columns = np.loadtxt(file, dtype=np.int32, ndmin=2).T
    shape = n_nodes, n_nodes if is_square else count
    return sp.coo_array((np.ones(len(rows), dtype=bool), (rows, columns)), shape=shape)


@fetcher
def fetch_blogcatalog(cache: Cache) -> Bunch:
    """Load BlogCatalog: bloggers, their friendships and their keywords.

    It has 5,196 nodes, 171,743 links, 8,189 attributes and 6 classes.

    Returns
    -------
    Bunch or tuple
        ``graph``, ``target`` (each node's class, from 0) and ``DESCR``.

    Examples
    --------
    >>> from sklearn_linked.datasets import fetch_blogcatalog
    >>> fetch_blogcatalog().graph.shape  # doctest: +SKIP
    (5196, 8189)
    """
    credit = "Tang and Liu (2009); Huang, Li and Hu (2017)."
    return _load("BlogCatalog", credit, cache)


@fetcher
def fetch_flickr(cache: Cache) -> Bunch:
    """Load Flickr: photographers, their contacts and their tags.

    It has 7,575 nodes, 239,738 links, 12,047 attributes and 9 classes.

    Returns
    -------
    Bunch or tuple
        ``graph``, ``target`` (each node's class, from 0) and ``DESCR``.

    Examples
    --------
    >>> from sklearn_linked.datasets import fetch_flickr
    >>> fetch_flickr().graph.shape  # doctest: +SKIP
    (7575, 12047)
    """
    credit = "Huang, Li and Hu (2017)."
    return _load("Flickr", credit, cache)


@fetcher
def fetch_cora(cache: Cache) -> Bunch:
    """Load Cora: papers, their citations and their words.

    It has 2,708 nodes, 5,278 links, 1,433 attributes and 7 classes.

    Returns
    -------
    Bunch or tuple
        ``graph``, ``target`` (each node's class, from 0) and ``DESCR``.

    Examples
    --------
    >>> from sklearn_linked.datasets import fetch_cora
    >>> fetch_cora().graph.shape  # doctest: +SKIP
    (2708, 1433)
    """
    credit = "McCallum et al. (2000); Sen et al. (2008)."
    return _load("cora", credit, cache)


@fetcher
def fetch_citeseer(cache: Cache) -> Bunch:
    """Load CiteSeer: papers, their citations and their words.

    It has 3,312 nodes, 4,536 links, 3,703 attributes and 6 classes.

    Returns
    -------
    Bunch or tuple
        ``graph``, ``target`` (each node's class, from 0) and ``DESCR``.

    Examples
    --------
    >>> from sklearn_linked.datasets import fetch_citeseer
    >>> fetch_citeseer().graph.shape  # doctest: +SKIP
    (3312, 3703)
    """
    credit = "Giles et al. (1998); Sen et al. (2008)."
    return _load("citeseer", credit, cache)


@fetcher
def fetch_facebook(cache: Cache) -> Bunch:
    """Load Facebook: people, their friendships and their profiles.

    It has 4,039 nodes, 88,234 links, 1,406 attributes and no classes.

    Returns
    -------
    Bunch or tuple
        ``graph``, ``target`` (None, as there are no classes) and ``DESCR``.

    Examples
    --------
    >>> from sklearn_linked.datasets import fetch_facebook
    >>> fetch_facebook().graph.shape  # doctest: +SKIP
    (4039, 1406)
    """
    credit = "McAuley and Leskovec (2012)."
    return _load("facebook", credit, cache, has_labels=False)


@fetcher
def fetch_acm(cache: Cache) -> Bunch:
    """Load ACM: papers, their words and two types of link between them.

    It has 3,025 nodes, 1,870 attributes and 3 classes. Papers that share an author are
    joined by 13,128 links of type "author", and those that share a subject by
    1,103,868 of type "subject".

    Returns
    -------
    Bunch or tuple
        ``graph``, ``target`` (each node's class, from 0), ``DESCR``, and the published
        split as ``train_mask``, ``val_mask`` and ``test_mask``.

    Examples
    --------
    >>> from sklearn_linked.datasets import fetch_acm
    >>> fetch_acm().graph.link_types  # doctest: +SKIP
    ['author', 'subject']
    """
    wanted = ["PAP", "PLP", "feature", "label", *(f"{part}_idx" for part in _PARTS)]
    arrays = scipy.io.loadmat(cache.file("ACM3025.mat"), variable_names=wanted)
    # The matrices are symmetric, and link every paper to itself.
    adjacency = {
        "author": sp.triu(sp.coo_array(arrays["PAP"]), k=1),
        "subject": sp.triu(sp.coo_array(arrays["PLP"]), k=1),
    }
    graph = Graph(adjacency, sp.csr_array(arrays["feature"]))
    rows = np.arange(len(graph))
    masks = {f"{part}_mask": np.isin(rows, arrays[f"{part}_idx"]) for part in _PARTS}
    description = (
        "Credit: Wang et al. (2019).\n\nThis is the copy in the GitHub repository "
        "googlebaba/WWW2020-O2MAC (Fan et al., 2020)."
    )
    target = arrays["label"].argmax(axis=1)
    return Bunch(graph=graph, target=target, DESCR=description, **masks)


@fetcher
def fetch_tolokers(cache: Cache) -> Bunch:
    """Load Tolokers: workers of a crowdsourcing platform, and their profiles.

    It has 11,758 nodes, 519,000 links, 10 numeric attributes and 2 classes.

    Returns
    -------
    Bunch or tuple
        ``graph``, ``target`` (0 or 1), ``DESCR``, and the ten published splits as
        ``train_mask``, ``val_mask`` and ``test_mask``, each of shape (10, n_nodes).

    Examples
    --------
    >>> from sklearn_linked.datasets import fetch_tolokers
    >>> fetch_tolokers().graph.shape  # doctest: +SKIP
    (11758, 10)
    """
    with np.load(cache.file("tolokers.npz")) as arrays:
        attributes, target = arrays["node_features"], arrays["node_labels"]
        sources, targets = arrays["edges"].T
        masks = {f"{part}_mask": arrays[f"{part}_masks"] for part in _PARTS}
    entries = np.ones(len(sources), bool), (sources, targets)
    adjacency = sp.coo_array(entries, shape=(len(target), len(target)))
    description = (
        "Credit: Toloka; Platonov et al. (2023).\n\nThis is the copy in the GitHub "
        "repository yandex-research/heterophilous-graphs."
    )
    graph = Graph(adjacency, attributes)
    return Bunch(graph=graph, target=target, DESCR=description, **masks)


def _split_bunch(train: np.ndarray, test: np.ndarray, description: str) -> Bunch:
    """Build one graph from two arrays of (user, item) rows, and a view for each."""
    users, items = np.vstack([train, test]).T
    biadjacency = sp.csr_array((np.ones(len(users), bool), (users, items)))
    graph = Graph.from_biadjacency(biadjacency)
    shape = biadjacency.shape
    is_test = np.isin(
        np.ravel_multi_index(tuple(graph.edges.pairs.T), shape),
        np.ravel_multi_index(tuple(test.T), shape),
    )
    return Bunch(
        graph=graph,
        train=graph.edges[~is_test],
        test=graph.edges[is_test],
        target=None,
        DESCR=description,
    )


def _read_item_lists(path: Path) -> np.ndarray:
    """Read lines that hold a user and then its items, as (user, item) rows."""
    pairs: list[tuple[int, int]] = []
    for line in path.read_text("ascii").splitlines():
        user, *items = map(int, line.split())
        pairs.extend((user, item) for item in items)
    return np.array(pairs)


@fetcher
def fetch_lastfm(cache: Cache) -> Bunch:
    """Load Last.fm: users and the artists that they listened to.

    It has 1,892 users, 4,489 artists and 52,668 links, of which 10,533 are for testing.

    Returns
    -------
    Bunch or tuple
        ``graph``, ``train`` and ``test`` (its edges, in the published split),
        ``target`` (None) and ``DESCR``.

    Examples
    --------
    >>> from sklearn_linked.datasets import fetch_lastfm
    >>> len(fetch_lastfm().test)  # doctest: +SKIP
    10533
    """
    train, test = (
        np.loadtxt(cache.file(name), dtype=np.int64, usecols=(0, 1), ndmin=2) - 1
        for name in ("lastfm/data1.txt", "lastfm/test1.txt")
    )
    description = (
        "Both are numbered from 0, without play counts. Credit: Last.fm; Cantador, "
        "Brusilovsky and Kuflik (2011).\n\nThis is the copy and split in the GitHub "
        "repository gusye1234/LightGCN-PyTorch."
    )
    return _split_bunch(train, test, description)


@fetcher
def fetch_gowalla(cache: Cache) -> Bunch:
    """Load Gowalla: users and the places where they checked in.

    It has 29,858 users, 40,981 places and 1,027,370 links, of which 217,242 are for
    testing.

    Returns
    -------
    Bunch or tuple
        ``graph``, ``train`` and ``test`` (its edges, in the published split),
        ``target`` (None) and ``DESCR``.

    Examples
    --------
    >>> from sklearn_linked.datasets import fetch_gowalla
    >>> len(fetch_gowalla().test)  # doctest: +SKIP
    217242
    """
    train = np.column_stack(
        sp.load_npz(cache.file("gowalla/gowalla_train.npz")).nonzero()
    )
    test = _read_item_lists(cache.file("gowalla/test.txt"))
    description = (
        "Credit: Cho, Myers and Leskovec (2011); Liang et al. (2016). Split: Wang et "
        "al. (2019); He et al. (2020).\n\nThese are the copies in the GitHub "
        "repositories jindeok/Turbo-CF and gusye1234/LightGCN-PyTorch."
    )
    return _split_bunch(train, test, description)


@fetcher
def fetch_wiki_vote(cache: Cache) -> Bunch:
    """Load Wiki-Vote: who voted on whose promotion to Wikipedia administrator.

    It has 7,115 nodes, named by their published ids, and 103,689 directed links.

    Returns
    -------
    Bunch or tuple
        ``graph``, ``target`` (None, as there are no classes) and ``DESCR``.

    Examples
    --------
    >>> from sklearn_linked.datasets import fetch_wiki_vote
    >>> len(fetch_wiki_vote().graph.edges)  # doctest: +SKIP
    103689
    """
    votes = np.loadtxt(cache.file("wiki-Vote.txt"), dtype=np.int64, ndmin=2)
    description = (
        "The votes end in January 2008. Credit: Leskovec, Huttenlocher and Kleinberg "
        "(2010); SNAP.\n\nThis is the copy in the GitHub repository "
        "networkit/networkit."
    )
    graph = Graph.from_edgelist(votes, directed=True)
    return Bunch(graph=graph, target=None, DESCR=description)


@fetcher
def fetch_college_msg(cache: Cache) -> Bunch:
    """Load CollegeMsg: who wrote to whom in a campus social network, and when.

    It has 1,899 nodes, named by their published ids, and 59,835 events on 20,296
    directed links. The times are dates in UTC.

    Returns
    -------
    Bunch or tuple
        ``graph``, ``target`` (None, as there are no classes) and ``DESCR``.

    Examples
    --------
    >>> from sklearn_linked.datasets import fetch_college_msg
    >>> len(fetch_college_msg().graph.events)  # doctest: +SKIP
    59835
    """
    messages = np.loadtxt(cache.file("CollegeMsg.txt"), dtype=np.int64, ndmin=2)
    times = messages[:, 2].astype("datetime64[s]")
    description = (
        "The messages were sent at the University of California, Irvine, in 2004. "
        "Credit: Panzarasa, Opsahl and Carley (2009); SNAP.\n\nThis is the copy in the "
        "GitHub repository wyd1502/DGNN."
    )
    events = {"source": messages[:, 0], "target": messages[:, 1], "time": times}
    graph = Graph.from_edgelist(events, directed=True)
    return Bunch(graph=graph, target=None, DESCR=description)
