"""Public graphs with classes and published splits of their nodes."""

from __future__ import annotations

import numpy as np
import scipy.io
import scipy.sparse as sp
from sklearn.utils import Bunch

from .._views import Graph
from ._downloads import Cache, DataHome, DataSet, as_requested, validate_fetcher

_PARTS = "train", "val", "test"


@validate_fetcher
def fetch_acm(
    *,
    data_home: DataHome = None,
    download_if_missing: bool = True,
    return_X_y: bool = False,
) -> DataSet:
    """Load ACM: papers, their words and two types of link between them.

    It has 3,025 nodes, 1,870 attributes and 3 classes. Papers that share an author are
    joined by 13,128 links of type "author", and those that share a subject by
    1,103,868 of type "subject".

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
        ``graph``, ``target`` (each node's class, from 0), ``DESCR``, and the published
        split as ``train_mask``, ``val_mask`` and ``test_mask``.

    Examples
    --------
    >>> from sklearn_linked.datasets import fetch_acm
    >>> fetch_acm().graph.link_types  # doctest: +SKIP
    ['author', 'subject']
    """
    cache = Cache(data_home, download_if_missing)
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
        "ACM: papers, their words, and whether they share an author or a subject. "
        "Credit: Wang et al. (2019).\n\nThis is the copy in the GitHub repository "
        "googlebaba/WWW2020-O2MAC (Fan et al., 2020)."
    )
    target = arrays["label"].argmax(axis=1)
    bunch = Bunch(graph=graph, target=target, DESCR=description, **masks)
    return as_requested(bunch, return_X_y)


@validate_fetcher
def fetch_tolokers(
    *,
    data_home: DataHome = None,
    download_if_missing: bool = True,
    return_X_y: bool = False,
) -> DataSet:
    """Load Tolokers: workers of a crowdsourcing platform, and their profiles.

    It has 11,758 nodes, 519,000 links, 10 numeric attributes and 2 classes.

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
        ``graph``, ``target`` (0 or 1), ``DESCR``, and the ten published splits as
        ``train_mask``, ``val_mask`` and ``test_mask``, each of shape (10, n_nodes).

    Examples
    --------
    >>> from sklearn_linked.datasets import fetch_tolokers
    >>> fetch_tolokers().graph.shape  # doctest: +SKIP
    (11758, 10)
    """
    cache = Cache(data_home, download_if_missing)
    with np.load(cache.file("tolokers.npz")) as arrays:
        attributes, target = arrays["node_features"], arrays["node_labels"]
        sources, targets = arrays["edges"].T
        masks = {f"{part}_mask": arrays[f"{part}_masks"] for part in _PARTS}
    entries = np.ones(len(sources), bool), (sources, targets)
    adjacency = sp.coo_array(entries, shape=(len(target), len(target)))
    description = (
        "Tolokers: workers of a crowdsourcing platform, and their profiles. Credit: "
        "Toloka; Platonov et al. (2023).\n\nThis is the copy in the GitHub repository "
        "yandex-research/heterophilous-graphs."
    )
    graph = Graph(adjacency, attributes)
    bunch = Bunch(graph=graph, target=target, DESCR=description, **masks)
    return as_requested(bunch, return_X_y)
