"""Public graphs whose links have a direction, one of them also times."""

from __future__ import annotations

import numpy as np
from sklearn.utils import Bunch

from .._graph import GraphData
from .._graph.link_table import LinkTable
from .._graph.links import Links
from .._graph.nodes import Nodes
from .._views import Graph
from ._downloads import Cache, DataHome, DataSet, as_requested, validate_fetcher


def _directed_graph(ends: np.ndarray, times: np.ndarray | None = None) -> Graph:
    """Build from (source id, target id) rows, with dates but without pandas."""
    names, positions = np.unique(ends, return_inverse=True)
    sources, targets = positions.reshape(-1, 2).T.astype(np.int32, order="C")
    rows = LinkTable(sources, targets, np.ones(len(ends), np.float32), times)
    links = Links.from_rows(rows, len(names), directed=True)
    return Graph._of(GraphData(Nodes.checked(names, len(names)), links))


@validate_fetcher
def fetch_wiki_vote(
    *,
    data_home: DataHome = None,
    download_if_missing: bool = True,
    return_X_y: bool = False,
) -> DataSet:
    """Load Wiki-Vote: who voted on whose promotion to Wikipedia administrator.

    It has 7,115 nodes, named by their published ids, and 103,689 directed links.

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
    >>> from sklearn_linked.datasets import fetch_wiki_vote
    >>> len(fetch_wiki_vote().graph.edges)  # doctest: +SKIP
    103689
    """
    cache = Cache(data_home, download_if_missing)
    votes = np.loadtxt(cache.file("wiki-Vote.txt"), dtype=np.int64, ndmin=2)
    description = (
        "Wiki-Vote: who voted on whose promotion to Wikipedia administrator, until "
        "January 2008. Credit: Leskovec, Huttenlocher and Kleinberg (2010); SNAP.\n\n"
        "This is the copy in the GitHub repository networkit/networkit."
    )
    bunch = Bunch(graph=_directed_graph(votes), target=None, DESCR=description)
    return as_requested(bunch, return_X_y)


@validate_fetcher
def fetch_college_msg(
    *,
    data_home: DataHome = None,
    download_if_missing: bool = True,
    return_X_y: bool = False,
) -> DataSet:
    """Load CollegeMsg: who wrote to whom in a campus social network, and when.

    It has 1,899 nodes, named by their published ids, and 59,835 events on 20,296
    directed links. The times are dates in UTC.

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
    >>> from sklearn_linked.datasets import fetch_college_msg
    >>> len(fetch_college_msg().graph.events)  # doctest: +SKIP
    59835
    """
    cache = Cache(data_home, download_if_missing)
    messages = np.loadtxt(cache.file("CollegeMsg.txt"), dtype=np.int64, ndmin=2)
    times = messages[:, 2].astype("datetime64[s]")
    description = (
        "CollegeMsg: private messages in a social network at the University of "
        "California, Irvine, in 2004. Credit: Panzarasa, Opsahl and Carley (2009); "
        "SNAP.\n\nThis is the copy in the GitHub repository wyd1502/DGNN."
    )
    graph = _directed_graph(messages[:, :2], times)
    bunch = Bunch(graph=graph, target=None, DESCR=description)
    return as_requested(bunch, return_X_y)
