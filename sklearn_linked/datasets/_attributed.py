"""Five public attributed graphs, downloaded once and then read from a cache."""

from __future__ import annotations

from pathlib import Path

import numpy as np
import scipy.sparse as sp
from sklearn.utils import Bunch

from .._views import Graph
from ._downloads import Cache, DataHome, DataSet, as_requested, validate_fetcher

_PROVENANCE = (
    "The attributes are binary, and the links undirected and unweighted. This is the "
    "copy in the GitHub repository mengzaiqiao/CAN (Meng, Liang, Bao and Zhang, 2019)."
)


def _load(stem: str, description: str, cache: Cache, has_labels: bool = True) -> Bunch:
    adjacency = _read_pairs(cache.file(f"{stem}.edge"), is_square=True)
    attributes = _read_pairs(cache.file(f"{stem}.node"), is_square=False)
    target = None
    if has_labels:
        target = np.loadtxt(cache.file(f"{stem}.label"), dtype=np.int64) - 1
    return Bunch(
        graph=Graph(adjacency, attributes),
        target=target,
        DESCR=f"{description}\n\n{_PROVENANCE}",
    )


def _read_pairs(path: Path, *, is_square: bool) -> sp.coo_array:
    """Read two lines of counts, then the row and column of each non-zero."""
    with path.open(encoding="ascii") as file:
        n_nodes, count = (int(file.readline().split()[1]) for _ in range(2))
        rows, columns = np.loadtxt(file, dtype=np.int32, ndmin=2).T
    shape = n_nodes, n_nodes if is_square else count
    return sp.coo_array((np.ones(len(rows), dtype=bool), (rows, columns)), shape=shape)


@validate_fetcher
def fetch_blogcatalog(
    *,
    data_home: DataHome = None,
    download_if_missing: bool = True,
    return_X_y: bool = False,
) -> DataSet:
    """Load BlogCatalog: bloggers, their friendships and their keywords.

    It has 5,196 nodes, 171,743 links, 8,189 attributes and 6 classes.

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
        ``graph``, ``target`` (each node's class, from 0) and ``DESCR``.

    Examples
    --------
    >>> from sklearn_linked.datasets import fetch_blogcatalog
    >>> fetch_blogcatalog().graph.shape  # doctest: +SKIP
    (5196, 8189)
    """
    description = (
        "BlogCatalog: bloggers, their friendships and their keywords. "
        "Credit: Tang and Liu (2009); Huang, Li and Hu (2017)."
    )
    cache = Cache(data_home, download_if_missing)
    bunch = _load("BlogCatalog", description, cache)
    return as_requested(bunch, return_X_y)


@validate_fetcher
def fetch_flickr(
    *,
    data_home: DataHome = None,
    download_if_missing: bool = True,
    return_X_y: bool = False,
) -> DataSet:
    """Load Flickr: photographers, their contacts and their tags.

    It has 7,575 nodes, 239,738 links, 12,047 attributes and 9 classes.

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
        ``graph``, ``target`` (each node's class, from 0) and ``DESCR``.

    Examples
    --------
    >>> from sklearn_linked.datasets import fetch_flickr
    >>> fetch_flickr().graph.shape  # doctest: +SKIP
    (7575, 12047)
    """
    description = (
        "Flickr: photographers, their contacts and their tags. "
        "Credit: Huang, Li and Hu (2017)."
    )
    cache = Cache(data_home, download_if_missing)
    bunch = _load("Flickr", description, cache)
    return as_requested(bunch, return_X_y)


@validate_fetcher
def fetch_cora(
    *,
    data_home: DataHome = None,
    download_if_missing: bool = True,
    return_X_y: bool = False,
) -> DataSet:
    """Load Cora: papers, their citations and their words.

    It has 2,708 nodes, 5,278 links, 1,433 attributes and 7 classes.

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
        ``graph``, ``target`` (each node's class, from 0) and ``DESCR``.

    Examples
    --------
    >>> from sklearn_linked.datasets import fetch_cora
    >>> fetch_cora().graph.shape  # doctest: +SKIP
    (2708, 1433)
    """
    description = (
        "Cora: papers, their citations and their words. "
        "Credit: McCallum et al. (2000); Sen et al. (2008)."
    )
    cache = Cache(data_home, download_if_missing)
    bunch = _load("cora", description, cache)
    return as_requested(bunch, return_X_y)


@validate_fetcher
def fetch_citeseer(
    *,
    data_home: DataHome = None,
    download_if_missing: bool = True,
    return_X_y: bool = False,
) -> DataSet:
    """Load CiteSeer: papers, their citations and their words.

    It has 3,312 nodes, 4,536 links, 3,703 attributes and 6 classes.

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
        ``graph``, ``target`` (each node's class, from 0) and ``DESCR``.

    Examples
    --------
    >>> from sklearn_linked.datasets import fetch_citeseer
    >>> fetch_citeseer().graph.shape  # doctest: +SKIP
    (3312, 3703)
    """
    description = (
        "CiteSeer: papers, their citations and their words. "
        "Credit: Giles et al. (1998); Sen et al. (2008)."
    )
    cache = Cache(data_home, download_if_missing)
    bunch = _load("citeseer", description, cache)
    return as_requested(bunch, return_X_y)


@validate_fetcher
def fetch_facebook(
    *,
    data_home: DataHome = None,
    download_if_missing: bool = True,
    return_X_y: bool = False,
) -> DataSet:
    """Load Facebook: people, their friendships and their profiles.

    It has 4,039 nodes, 88,234 links, 1,406 attributes and no classes.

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
        ``graph``, ``target`` (None, as there are no classes) and ``DESCR``.

    Examples
    --------
    >>> from sklearn_linked.datasets import fetch_facebook
    >>> fetch_facebook().graph.shape  # doctest: +SKIP
    (4039, 1406)
    """
    description = (
        "Facebook: people, their friendships and their profiles. "
        "Credit: McAuley and Leskovec (2012)."
    )
    cache = Cache(data_home, download_if_missing)
    bunch = _load("facebook", description, cache, has_labels=False)
    return as_requested(bunch, return_X_y)
