"""Public graphs of users and items, with their published splits."""

from __future__ import annotations

from pathlib import Path

import numpy as np
import scipy.sparse as sp
from sklearn.utils import Bunch

from .._views import Graph
from ._downloads import Cache, DataHome, DataSet, as_requested, validate_fetcher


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


@validate_fetcher
def fetch_lastfm(
    *,
    data_home: DataHome = None,
    download_if_missing: bool = True,
    return_X_y: bool = False,
) -> DataSet:
    """Load Last.fm: users and the artists that they listened to.

    It has 1,892 users, 4,489 artists and 52,668 links, of which 10,533 are for testing.

    Parameters
    ----------
    data_home : str or path-like, default=None
        The cache folder; by default scikit-learn's, ``~/scikit_learn_data``.
    download_if_missing : bool, default=True
        If False, raise an OSError instead of downloading.
    return_X_y : bool, default=False
        If True, return ``(graph, target)``.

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
    cache = Cache(data_home, download_if_missing)
    train, test = (
        np.loadtxt(cache.file(name), dtype=np.int64, usecols=(0, 1), ndmin=2) - 1
        for name in ("lastfm/data1.txt", "lastfm/test1.txt")
    )
    description = (
        "Last.fm: users and the artists that they listened to, numbered from 0, "
        "without play counts. Credit: Last.fm; Cantador, Brusilovsky and Kuflik "
        "(2011).\n\nThis is the copy and split in the GitHub repository "
        "gusye1234/LightGCN-PyTorch."
    )
    bunch = _split_bunch(train, test, description)
    return as_requested(bunch, return_X_y)


@validate_fetcher
def fetch_gowalla(
    *,
    data_home: DataHome = None,
    download_if_missing: bool = True,
    return_X_y: bool = False,
) -> DataSet:
    """Load Gowalla: users and the places where they checked in.

    It has 29,858 users, 40,981 places and 1,027,370 links, of which 217,242 are for
    testing.

    Parameters
    ----------
    data_home : str or path-like, default=None
        The cache folder; by default scikit-learn's, ``~/scikit_learn_data``.
    download_if_missing : bool, default=True
        If False, raise an OSError instead of downloading.
    return_X_y : bool, default=False
        If True, return ``(graph, target)``.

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
    cache = Cache(data_home, download_if_missing)
    train = np.column_stack(
        sp.load_npz(cache.file("gowalla/gowalla_train.npz")).nonzero()
    )
    test = _read_item_lists(cache.file("gowalla/test.txt"))
    description = (
        "Gowalla: users and the places where they checked in. Credit: Cho, Myers and "
        "Leskovec (2011); Liang et al. (2016). Split: Wang et al. (2019); He et al. "
        "(2020).\n\nThese are the copies in the GitHub repositories jindeok/Turbo-CF "
        "and gusye1234/LightGCN-PyTorch."
    )
    bunch = _split_bunch(train, test, description)
    return as_requested(bunch, return_X_y)
